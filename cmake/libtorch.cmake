# Defines the target `torch`. The package of a CUDA build insists on the CUDA toolkit, which Tandem has
# no use for, so TANDEM_LIBTORCH names the libraries' folder instead.
if(NOT TANDEM_LIBTORCH OR TARGET torch)
  tandem_require(torch Torch)
  return()
endif()

add_library(torch INTERFACE IMPORTED GLOBAL)
target_include_directories(torch INTERFACE ${TANDEM_LIBTORCH}/include ${TANDEM_LIBTORCH}/include/torch/csrc/api/include)
foreach(name torch_cpu c10 torch_cuda)
  find_library(path_of_${name} ${name} PATHS ${TANDEM_LIBTORCH}/lib NO_DEFAULT_PATH NO_CACHE)
endforeach()
if(NOT path_of_torch_cpu OR NOT path_of_c10)
  message(FATAL_ERROR "TANDEM_LIBTORCH is ${TANDEM_LIBTORCH}, whose lib/ has no LibTorch")
endif()
target_link_libraries(torch INTERFACE ${path_of_torch_cpu} ${path_of_c10})
if(path_of_torch_cuda)
  # Nothing calls it by name. It registers its kernels when it is loaded.
  target_link_libraries(torch INTERFACE "-Wl,--no-as-needed,${path_of_torch_cuda},--as-needed")
endif()
# What they need in turn is found at run time, through their own search paths.
target_link_options(torch INTERFACE LINKER:--allow-shlib-undefined)
