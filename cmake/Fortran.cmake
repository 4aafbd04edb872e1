# perfscope::fortran, for a project that has enabled Fortran. That project's own compiler builds the module
# from `source`, since a compiled module fits no other.
function(perfscope_add_fortran_module source)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET perfscope::fortran)
    return()
  endif()
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/perfscope_fortran)
  add_library(perfscope_fortran STATIC EXCLUDE_FROM_ALL ${source})
  set_target_properties(perfscope_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
  target_include_directories(perfscope_fortran INTERFACE ${modules})
  target_link_libraries(perfscope_fortran PUBLIC perfscope::perfscope)
  add_library(perfscope::fortran ALIAS perfscope_fortran)
endfunction()
