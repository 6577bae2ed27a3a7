# CMAKE_SYSTEM_PROCESSOR is the host's where Xcode or Visual Studio builds for another.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !(defined(_M_X64) && !defined(_M_ARM64EC))
  #error
  #endif
  int main() {}" TANDEM_TARGETS_X86_64)

# Compiles `source` once for an instruction set, into `library`, as the table <table>_<set>.
#
# Each copy gets a namespace of its own and its own name for Eigen's, and is optimised and kept out of link-time
# optimisation in every build type but MSVC's Debug. Otherwise the linker could merge two copies of an inline
# function and run AVX-512 code on a processor without it.
function(tandem_kernel_set library table source set)
  set(target tandem_${table}_${set})
  add_library(${target} OBJECT ${source})
  tandem_library_code(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  target_compile_definitions(${target} PRIVATE
    Eigen=tandem_eigen_${set} TANDEM_SET=${set} TANDEM_TABLE=${table}_${set}
    EIGEN_NO_DEBUG EIGEN_NO_IO EIGEN_FAST_MATH=0 EIGEN_USE_AVX512_GEMM_KERNELS=0)
  target_compile_options(${target} PRIVATE ${TANDEM_KERNEL_FLAGS} ${TANDEM_KERNEL_FLAGS_${set}} ${ARGN})
  # Checking the scopes of variables would pin every packet to memory.
  if(TANDEM_LIGHTER_CHECKS)
    target_compile_options(${target} PRIVATE ${TANDEM_LIGHTER_CHECKS} -fno-sanitize-address-use-after-scope)
  endif()
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY TANDEM_KERNEL_OBJECTS ${table}_${set})
endfunction()

# Further arguments are flags for the AVX-512 copy.
function(tandem_add_kernels library table source)
  tandem_kernel_set(${library} ${table} ${source} baseline)
  if(TANDEM_TARGETS_X86_64)
    tandem_kernel_set(${library} ${table} ${source} avx2)
    tandem_kernel_set(${library} ${table} ${source} avx512 ${ARGN})
    target_compile_definitions(${library} PRIVATE TANDEM_X86_KERNELS)
  endif()
endfunction()
