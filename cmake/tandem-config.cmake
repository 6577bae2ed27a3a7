# find_package(tandem [COMPONENTS torch]) gives tandem::policy, tandem::tandem and tandem::torch.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(spdlog)
include(${CMAKE_CURRENT_LIST_DIR}/tandem-targets.cmake)

if("torch" IN_LIST tandem_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/tandem-torch-targets.cmake)
  find_dependency(Torch)
  include(${CMAKE_CURRENT_LIST_DIR}/tandem-torch-targets.cmake)
endif()

foreach(component IN LISTS tandem_FIND_COMPONENTS)
  if(TARGET tandem::${component})
    set(tandem_${component}_FOUND TRUE)
  elseif(tandem_FIND_REQUIRED_${component})
    set(tandem_FOUND FALSE)
    set(tandem_NOT_FOUND_MESSAGE "This install of Tandem has no component '${component}'.")
  endif()
endforeach()
