/* The codes here are those of Intel's and AMD's manuals. */
#include "base/alloc.h"
#include "metrics.h"

#include <sys/stat.h>

#define CODE(event, mask) "cpu/event=" #event ",umask=" #mask "/"

TEST(the_portable_metrics)
{
    static const psc_value counts[] = {
        COUNT("cycles", 6e9),         COUNT("instructions", 3e9),   COUNT("seconds", 2),
        COUNT("nanoseconds", 2e9),    COUNT("task-clock", 3e9),     COUNT("cache-references", 80),
        COUNT("cache-misses", 20),    COUNT("branches", 1000),      COUNT("branch-misses", 5),
        COUNT("dTLB-loads", 10),      COUNT("dTLB-load-misses", 1), COUNT("iTLB-loads", 10),
        COUNT("iTLB-load-misses", 2), COUNT("L1-dcache-loads", 10), COUNT("L1-dcache-load-misses", 3),
        COUNT("LLC-loads", 10),       COUNT("LLC-load-misses", 4),  {0},
    };
    static const psc_value expected[] = {
        COUNT("gigahertz", 2),
        COUNT("cycles-per-instruction", 2),
        COUNT("instructions-per-cycle", 0.5),
        COUNT("cache-hit-ratio", 0.75),
        COUNT("cache-miss-ratio", 0.25),
        COUNT("dTLB-miss-ratio", 0.1),
        COUNT("iTLB-miss-ratio", 0.2),
        COUNT("L1-data-miss-ratio", 0.3),
        COUNT("LLC-miss-ratio", 0.4),
        COUNT("branch-miss-ratio", 0.005),
        COUNT("cpus-utilized", 1.5),
    };
    psc_catalog *catalog = catalog_of("skx", NULL);
    for (size_t i = 0; i < PSC_COUNT_OF(expected); i++)
        assert_near(compute(catalog, expected[i].name, counts).value, expected[i].value, 1e-12);
    psc_catalog_free(catalog);
}

TEST(flops_weigh_each_width_by_its_lanes)
{
    const psc_value counts[] = {COUNT(CODE(0xc7, 0x03), 1),
                                COUNT(CODE(0xc7, 0x04), 10),
                                COUNT(CODE(0xc7, 0x18), 100),
                                COUNT(CODE(0xc7, 0x60), 1000),
                                COUNT(CODE(0xc7, 0x80), 10000),
                                COUNT("seconds", 0.5),
                                {0}};
    psc_catalog *catalog = catalog_of("skx", NULL);
    assert_near(compute(catalog, "flops", counts).value, 2 * 168421, 0);
    psc_catalog_free(catalog);
}

TEST(power_and_bandwidth_come_from_the_pmus_in_sysfs)
{
    const psc_value counts[] = {COUNT("power/energy-pkg/", 90),
                                COUNT("power/energy-ram/", 10),
                                COUNT("uncore_imc/cas_count_read/", 6),
                                COUNT("uncore_imc/cas_count_write/", 2),
                                COUNT("seconds", 2),
                                {0}};
    psc_catalog *catalog = catalog_of(NULL, test_data("data/sysfs/skylake-server-reconstructed"));
    assert_near(compute(catalog, "watts-pkg", counts).value, 45, 0);
    assert_near(compute(catalog, "watts-ram", counts).value, 5, 0);
    assert_near(compute(catalog, "memory-bandwidth", counts).value, 4 << 20, 0);
    assert_contains(compute(catalog, "watts-cores", counts).note, "power/energy-cores/");
    psc_catalog_free(catalog);
}

static void write_subchannel(int number)
{
    const char *const files[][2] = {{"", number ? "event=0x06,umask=0xcf\n" : "event=0x05,umask=0xcf\n"},
                                    {".scale", "6.103515625e-5\n"},
                                    {".unit", "MiB\n"}};
    for (size_t i = 0; i < PSC_COUNT_OF(files); i++) {
        char path[80];
        snprintf(path, sizeof path, "gnr/uncore_imc_0/events/cas_count_read_sch%d%s", number, files[i][0]);
        write_file(path, files[i][1]);
    }
}

/* One memory controller, as the kernel's arch/x86/events/intel/uncore_snbep.c shows it in sysfs. */
static const char *write_granite_rapids_sysfs(void)
{
    assert_ok(mkdir("gnr", 0700) || mkdir("gnr/uncore_imc_0", 0700) ||
              mkdir("gnr/uncore_imc_0/format", 0700) || mkdir("gnr/uncore_imc_0/events", 0700));
    write_file("gnr/uncore_imc_0/type", "20\n");
    write_file("gnr/uncore_imc_0/cpumask", "0\n");
    write_file("gnr/uncore_imc_0/format/event", "config:0-7\n");
    write_file("gnr/uncore_imc_0/format/umask", "config:8-15\n");
    write_subchannel(0);
    write_subchannel(1);
    return "gnr";
}

TEST(granite_rapids_has_two_subchannels)
{
    const psc_value counts[] = {COUNT("uncore_imc/cas_count_read_sch0/", 6),
                                COUNT("uncore_imc/cas_count_read_sch1/", 2),
                                COUNT("seconds", 2),
                                {0}};
    psc_catalog *catalog = catalog_of("gnr", write_granite_rapids_sysfs());
    assert_near(compute(catalog, "memory-read-bandwidth", counts).value, 4 << 20, 0);
    psc_catalog_free(catalog);
}

TEST(a_metric_that_the_cpu_cannot_have_says_so)
{
    static const char *const cases[][3] = {{"hsw", "flops", "floating-point"},
                                           {"zen2", "retiring", "issue slots"},
                                           {"zen2", "memory-bound", "level 2"},
                                           {"snb", "memory-bandwidth", "memory controllers"}};
    for (size_t i = 0; i < PSC_COUNT_OF(cases); i++) {
        psc_catalog *catalog = catalog_of(cases[i][0], NULL);
        const psc_value value = compute(catalog, cases[i][1], &(psc_value){0});
        assert_int_equal(value.status, PSC_VALUE_UNAVAILABLE);
        assert_contains(value.note, cases[i][2]);
        psc_catalog_free(catalog);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portable_metrics),
        cmocka_unit_test(granite_rapids_has_two_subchannels),
        cmocka_unit_test(flops_weigh_each_width_by_its_lanes),
        cmocka_unit_test(power_and_bandwidth_come_from_the_pmus_in_sysfs),
        cmocka_unit_test(a_metric_that_the_cpu_cannot_have_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
