# Each compiler's flags for what Tandem needs of it. MSVC's have not been tried.
#
#   TANDEM_WARNING_FLAGS, TANDEM_ERROR_FLAG   For Tandem's own code
#   TANDEM_LIBRARY_FLAGS                      For the libraries, whatever a host has set for its whole build
#   TANDEM_KERNEL_FLAGS, and _<set> after it  For the kernels, and for one instruction set of them
#   TANDEM_OPTIMIZE_<level>                   In place of the build's own level
if(MSVC)
  set(TANDEM_WARNING_FLAGS /W3 /wd4244 /wd4267 /wd4996 /utf-8 /bigobj)
  set(TANDEM_ERROR_FLAG /WX)
  set(TANDEM_LIBRARY_FLAGS /EHsc /GR /fp:precise /Gy /permissive-)
  set(TANDEM_KERNEL_FLAGS $<$<NOT:$<CONFIG:Debug>>:/O2> /GL-)
  set(TANDEM_KERNEL_FLAGS_avx2 /arch:AVX2)
  set(TANDEM_KERNEL_FLAGS_avx512 /arch:AVX512)
  set(TANDEM_OPTIMIZE_size /O1)
  set(TANDEM_OPTIMIZE_little /O1)
  set(TANDEM_OPTIMIZE_nothing /Od)
  return()
endif()

set(TANDEM_WARNING_FLAGS -Wall -Wextra -Wpedantic -Wshadow -Wfloat-conversion $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor>)
set(TANDEM_ERROR_FLAG -Werror)
# Fast-math would drop the checks for NaN, and contraction would make results depend on -march.
set(TANDEM_LIBRARY_FLAGS -frtti -fno-fast-math -ffp-contract=off -ffunction-sections -fdata-sections)
set(TANDEM_KERNEL_FLAGS -O2 -fno-lto -fno-math-errno -Wno-ignored-attributes)
set(TANDEM_KERNEL_FLAGS_avx2 -mavx2 -mfma)
set(TANDEM_KERNEL_FLAGS_avx512 -mavx512f -mavx512dq -mfma)
set(TANDEM_KERNEL_FLAGS_bfloat16 -mavx512bf16 -mavx512bw)
set(TANDEM_OPTIMIZE_size -Os)
set(TANDEM_OPTIMIZE_little -Og)
set(TANDEM_OPTIMIZE_nothing -O0)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC's own AVX-512 intrinsics trip its warnings about uninitialised values.
  list(APPEND TANDEM_KERNEL_FLAGS_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    list(APPEND TANDEM_LIBRARY_FLAGS -fno-gnu-unique) # A plug-in with one such symbol can never be unloaded.
  elseif(MINGW)
    # There GCC spills wide vectors to a stack that it has aligned to only 16 bytes.
    list(APPEND TANDEM_KERNEL_FLAGS -Wa,-muse-unaligned-vector-move)
    list(APPEND TANDEM_WARNING_FLAGS -Wa,-mbig-obj) # A unity file has more sections than plain COFF can count.
  endif()
endif()

if(EMSCRIPTEN)
  # Eigen has no code for WebAssembly's vectors, but Emscripten turns SSE into them.
  set(TANDEM_KERNEL_FLAGS_baseline -msimd128 -msse4.1)
  # Whoever links the libraries has to handle exceptions in the same way.
  set(TANDEM_HOST_FLAGS -fwasm-exceptions)
  list(APPEND TANDEM_LIBRARY_FLAGS ${TANDEM_HOST_FLAGS})
else()
  list(APPEND TANDEM_LIBRARY_FLAGS -fexceptions)
endif()
