perfscope_test(counters LIBRARIES scripted_kernel)
perfscope_test(triggers SOURCES ../sample/sampling.c LIBRARIES scripted_kernel)
perfscope_test(vendor_tables LIBRARIES -Wl,--wrap=pfm_get_pmu_info,--wrap=psc_host_is_this_machine)

# The tool and a few small programs, each on the scripted machine that the environment names.
get_target_property(tool_sources perfscope_tool SOURCES)
list(TRANSFORM tool_sources PREPEND ${PROJECT_SOURCE_DIR}/cli/)
add_executable(scripted_perfscope machine.c ${tool_sources})
add_executable(scripted_jobs machine.c jobs.c)
foreach(program scripted_perfscope scripted_jobs)
  target_link_libraries(${program} PRIVATE scripted_kernel -Wl,--wrap=psc_host_new)
endforeach()
perfscope_pytest(scenarios LABELS once)
perfscope_pytest(old_headers LABELS once)
