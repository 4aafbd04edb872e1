include(${CMAKE_CURRENT_LIST_DIR}/perfscope-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Fortran.cmake)

get_target_property(perfscope_INCLUDE_DIR perfscope::perfscope INTERFACE_INCLUDE_DIRECTORIES)
list(GET perfscope_INCLUDE_DIR 0 perfscope_INCLUDE_DIR)
perfscope_add_fortran_module(${perfscope_INCLUDE_DIR}/perfscope/perfscope.f90)
