# Compiles the kernels once for an instruction set, into `library`.
#
# Each copy gets its own name for Eigen's namespace, and is optimised and kept out of link-time
# optimisation in every build type. Otherwise the linker could merge two copies of an inline
# function and run AVX-512 code on a processor without it.
function(tandem_kernel_set library set)
  set(target tandem_kernels_${set})
  add_library(${target} OBJECT ${PROJECT_SOURCE_DIR}/src/math/kernels/table.cpp)
  tandem_own_code(${target})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    Eigen=tandem_eigen_${set} TANDEM_SET=${set} TANDEM_TABLE=kernels_${set}
    EIGEN_NO_DEBUG EIGEN_NO_IO EIGEN_FAST_MATH=0 EIGEN_USE_AVX512_GEMM_KERNELS=0)
  target_compile_options(${target} PRIVATE
    -O2 -fno-lto -fno-fast-math -fno-math-errno -Wno-ignored-attributes ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY TANDEM_KERNEL_SETS ${set})
endfunction()

function(tandem_add_kernels library)
  tandem_kernel_set(${library} baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    tandem_kernel_set(${library} avx2 -mavx2 -mfma)
    # GCC's own AVX-512 intrinsics trip its warnings about uninitialised values.
    tandem_kernel_set(${library} avx512 -mavx512f -mavx512dq -mfma
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
    target_compile_definitions(${library} PRIVATE TANDEM_X86_KERNELS)
  endif()
endfunction()
