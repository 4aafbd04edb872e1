perfscope_test(counters LIBRARIES scripted_kernel)
perfscope_test(triggers SOURCES ../sample/sampling.c LIBRARIES scripted_kernel)
perfscope_test(vendor_tables LIBRARIES -Wl,--wrap=pfm_get_pmu_info,--wrap=psc_host_is_this_machine)
