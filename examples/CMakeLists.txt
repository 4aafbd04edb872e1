add_custom_target(examples)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/particles\\.c$")
if(PERFSCOPE_DEVELOPER) # the only build that needs a C++ compiler
  list(APPEND sources walkthroughs.cpp)
endif()
if(PERFSCOPE_MINIMAL)
  list(FILTER sources EXCLUDE REGEX "(^|/)(binary_tree|false_sharing|symbols|top_functions|walkthroughs)\\.")
endif()

foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE perfscope_static m pthread)
  add_dependencies(examples example_${name})
endforeach()

# The demo's program is an ordinary one: optimized, with debug information, and without the library.
foreach(name particles particles_advised)
  add_executable(example_${name} particles.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(example_${name} PRIVATE -O2 -g)
  add_dependencies(examples example_${name})
endforeach()
target_compile_definitions(example_particles_advised PRIVATE ADVISED)
