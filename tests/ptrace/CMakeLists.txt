perfscope_test(tracer LABELS guest)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_pytest(record LABELS forbidden)
endif()

add_executable(ptrace_programs programs.c)
target_link_libraries(ptrace_programs PRIVATE pthread dl)
add_library(ptrace_plugin MODULE plugin.c)
# These are sampled from outside, so a sanitizer would only be in the way.
set_target_properties(ptrace_programs ptrace_plugin PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror"
                      LINK_OPTIONS "" COMPILE_DEFINITIONS _GNU_SOURCE)
