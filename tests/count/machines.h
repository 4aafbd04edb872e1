/* Machines for the scripted kernel, on which a raw event counts its own code each nanosecond. */
#ifndef PSC_TESTS_MACHINES_H
#define PSC_TESTS_MACHINES_H

#include "counting.h"
#include "support/scripted.h"

#define MILLION 1e6 /* nanoseconds in a millisecond */

enum { P_CORE = 0, E_CORE = 4 }; /* on Alder Lake */

static inline uint64_t rate_by_code(const struct scripted_event *event, int cpu)
{
    (void)cpu;
    const bool is_generic = event->attr.type == PERF_TYPE_HARDWARE ||
                            event->attr.type == PERF_TYPE_HW_CACHE || event->attr.type == PERF_TYPE_SOFTWARE;
    return is_generic ? 1 : event->attr.config;
}

#define MACHINE(...) (&(struct scripted_machine){.rate = rate_by_code, __VA_ARGS__})
#define SKYLAKE(...) MACHINE(.sysfs = "skylake-server-reconstructed", .cpu = "skx", __VA_ARGS__)
#define SAPPHIRE_RAPIDS(...) MACHINE(.sysfs = "sapphirerapids-reconstructed", .cpu = "spr", __VA_ARGS__)
#define ALDER_LAKE(...) MACHINE(.sysfs = "alderlake-hybrid-reconstructed", .cpu = "adl", __VA_ARGS__)
#define ZEN_4(...) MACHINE(.sysfs = "zen4-reconstructed", .cpu = "zen4", __VA_ARGS__)

static inline psc_counter *counter_on(const struct scripted_machine *machine, const char *names,
                                      psc_config config)
{
    config.size = sizeof config;
    config.catalog = scripted_boot(machine);
    return counter_of(names, &config);
}

/* Runs for so many milliseconds on CPU 0, and then on CPU 4. */
static inline psc_result *run(psc_counter *counter, unsigned first, unsigned second)
{
    scripted_run(P_CORE, 0);
    assert_ok(psc_counter_start(counter));
    scripted_run(P_CORE, first);
    if (second)
        scripted_run(E_CORE, second);
    assert_ok(psc_counter_stop(counter));
    return result_of(counter);
}

static inline void finish(psc_counter *counter, psc_result *result)
{
    psc_result_free(result);
    psc_counter_free(counter);
    scripted_shutdown();
}

static inline void assert_scaled(const psc_value *value, double expected, double coverage)
{
    assert_string_equal(psc_status_name(value->status), "scaled");
    assert_near(value->value, expected, 1e-9 * expected);
    assert_near(value->coverage, coverage, 1e-9);
}

#endif
