# perfscope_embed(NAME FILE...) joins the files into NAME.inc: their bytes and a NUL, as a C initializer. CMake
# does it alone, and again whenever a file changes, so nothing has to be built for the build machine.
#
# Joined scripts are one module, so their imports from each other are left out.
function(perfscope_embed name)
  set(joined "")
  foreach(file ${ARGN})
    file(READ ${file} text)
    string(APPEND joined "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" joined "${joined}")
  string(HEX "${joined}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc CONTENT "${bytes}0\n")
  target_include_directories(perfscope_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
