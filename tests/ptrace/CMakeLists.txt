# The programs are sampled from outside, so a sanitizer would only be in the way.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror" LINK_OPTIONS "")
add_executable(ptrace_programs programs.c)
target_compile_definitions(ptrace_programs PRIVATE _GNU_SOURCE)
target_link_libraries(ptrace_programs PRIVATE pthread dl)
add_library(ptrace_plugin MODULE plugin.c)
target_compile_definitions(ptrace_plugin PRIVATE _GNU_SOURCE)

perfscope_test(tracer LABELS guest)
if(NOT PERFSCOPE_MINIMAL)
  perfscope_pytest(record LABELS forbidden)
endif()
