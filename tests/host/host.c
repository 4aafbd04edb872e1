#include "host/host.h"

#include "support/testing.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static psc_host *host_of(const psc_host_options *options)
{
    psc_host *host = psc_host_new(options);
    assert_made(host);
    return host;
}

/* The number after `label` at the start of a line, or `fallback`. */
static long number_in(const char *path, const char *label, long fallback)
{
    FILE *file = fopen(path, "re");
    long number = fallback;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, label, strlen(label)) == 0) {
            number = strtol(line + strlen(label), NULL, 10);
            break;
        }
    }
    if (file)
        fclose(file);
    return number;
}

TEST(this_machine_is_as_the_kernel_describes_it)
{
    psc_host *host = host_of(NULL);
    const psc_host_facts *facts = psc_host_describe(host);
    struct utsname system;
    assert_int_equal(uname(&system), 0);
    assert_string_equal(facts->architecture, system.machine);
    assert_string_equal(facts->kernel, system.release);
    assert_int_equal(facts->cpu_count, sysconf(_SC_NPROCESSORS_ONLN));
    assert_int_equal(facts->page_size, sysconf(_SC_PAGESIZE));
    assert_int_equal(facts->paranoid, number_in("/proc/sys/kernel/perf_event_paranoid", "", INT32_MAX));
    assert_int_equal(facts->max_stack_depth, number_in("/proc/sys/kernel/perf_event_max_stack", "", -1));
    assert_int_equal(facts->nmi_watchdog.yes, number_in("/proc/sys/kernel/nmi_watchdog", "", -1) == 1);
    assert_int_equal(facts->nmi_watchdog.no, number_in("/proc/sys/kernel/nmi_watchdog", "", -1) == 0);
    assert_int_equal(facts->ring_budget,
                     number_in("/proc/sys/kernel/perf_event_mlock_kb", "", 0) * 1024 * facts->cpu_count);
    assert_true(facts->max_sample_rate > 0); /* the kernel may lower it at any time */
    assert_int_equal(facts->has_ibs_op, access("/sys/bus/event_source/devices/ibs_op", F_OK) == 0);
    if (facts->vendor == PSC_VENDOR_INTEL || facts->vendor == PSC_VENDOR_AMD) {
        assert_int_equal(facts->family, number_in("/proc/cpuinfo", "cpu family\t:", -1));
        assert_int_equal(facts->model, number_in("/proc/cpuinfo", "model\t\t:", -1));
    }
    if (!facts->has_core_pmu)
        assert_int_equal(facts->general_counters, 0);
    psc_host_free(host);
}

TEST(a_model_has_its_makers_counters_and_features)
{
    static const struct {
        const char *cpu;
        psc_vendor vendor;
        int general, fixed;
        bool is_hybrid, needs_aux, has_ibs, has_l3_filter;
    } models[] = {
        {"SNB", PSC_VENDOR_INTEL, 4, 3, false, false, false, false},
        {"spr", PSC_VENDOR_INTEL, 8, 4, false, true, false, false},
        {"gnr", PSC_VENDOR_INTEL, 8, 4, false, false, false, false},
        {"adl", PSC_VENDOR_INTEL, 6, 3, true, true, false, false},
        {"amd64_fam10h_barcelona", PSC_VENDOR_AMD, 4, 0, false, false, true, false},
        {"zen3", PSC_VENDOR_AMD, 6, 0, false, false, true, false},
        {"amd64_fam19h_zen4", PSC_VENDOR_AMD, 6, 0, false, false, true, true},
        {"arm_n1", PSC_VENDOR_ARM, 6, 1, false, false, false, false},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(models); i++) {
        psc_host *host = host_of(PSC_OPTS(psc_host_options, .cpu = models[i].cpu));
        const psc_host_facts *facts = psc_host_describe(host);
        assert_int_equal(facts->vendor, models[i].vendor);
        assert_int_equal(facts->general_counters, models[i].general);
        assert_int_equal(facts->fixed_counters, models[i].fixed);
        assert_int_equal(facts->is_hybrid, models[i].is_hybrid);
        assert_int_equal(facts->has_pebs, models[i].vendor == PSC_VENDOR_INTEL);
        assert_int_equal(facts->needs_mem_loads_aux, models[i].needs_aux);
        assert_int_equal(facts->has_ibs_op && facts->has_ibs_fetch, models[i].has_ibs);
        assert_int_equal(facts->has_ibs_l3_miss_filter, models[i].has_l3_filter);
        assert_int_equal(facts->max_sample_rate, PSC_UNKNOWN);
        assert_false(facts->nmi_watchdog.yes || facts->nmi_watchdog.no);
        psc_host_free(host);
    }
}

TEST(a_cpu_id_tells_the_model)
{
    static const char *const ids[][2] = {
        {"GenuineIntel,6,85,4", "skx"},   {"GenuineIntel,6,85,7", "clx"},    {"GenuineIntel,6,183,1", "adl"},
        {"AuthenticAMD,23,8,2", "zen1"},  {"AuthenticAMD,23,113,0", "zen2"}, {"AuthenticAMD,25,80,0", "zen3"},
        {"AuthenticAMD,25,97,2", "zen4"}, {"AuthenticAMD,26,68,0", "zen5"},  {"0x00000000413fd0c1", "arm_n1"},
        {"GenuineIntel,19,1,0", ""},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(ids); i++) {
        psc_host *host = psc_host_from_header(&(struct psc_host_header){.cpu_id = ids[i][0]});
        assert_made(host);
        assert_string_equal(psc_host_describe(host)->cpu_model, ids[i][1]);
        psc_host_free(host);
    }
}

TEST(a_sysfs_tree_tells_the_vendor_and_the_cpus)
{
    psc_host *host =
        host_of(PSC_OPTS(psc_host_options, .sysfs = test_data("data/sysfs/alderlake-hybrid-reconstructed")));
    const psc_host_facts *facts = psc_host_describe(host);
    assert_string_equal(facts->cpu_model, "adl");
    assert_string_equal(facts->online_cpus, "0-11");
    assert_true(facts->is_hybrid && facts->needs_mem_loads_aux && !facts->has_ibs_op);
    psc_host_free(host);

    host = host_of(PSC_OPTS(psc_host_options, .sysfs = test_data("data/sysfs/zen4-reconstructed")));
    facts = psc_host_describe(host);
    assert_int_equal(facts->vendor, PSC_VENDOR_AMD);
    assert_true(facts->has_ibs_op && facts->has_ibs_l3_miss_filter && !facts->has_pebs);
    psc_host_free(host);
}

static int error_of(const psc_host_options *options)
{
    assert_null(psc_host_new(options));
    return -errno;
}

TEST(a_wrong_option_names_what_is_right)
{
    assert_fails(error_of(PSC_OPTS(psc_host_options, .cpu = "z80")), EINVAL, " zen5 ");
    assert_fails(error_of(PSC_OPTS(psc_host_options, .kernel = "new")), EINVAL, "such as 6.1");
    assert_fails(error_of(PSC_OPTS(psc_host_options, .sysfs = "absent")), ENOENT, "no PMU in 'absent'");
    assert_int_equal(mkdir("cpu", 0700), 0);
    write_file("cpu/type", "four\n");
    assert_fails(error_of(PSC_OPTS(psc_host_options, .sysfs = ".")), EINVAL, "./cpu/type");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_machine_is_as_the_kernel_describes_it),
        cmocka_unit_test(a_model_has_its_makers_counters_and_features),
        cmocka_unit_test(a_cpu_id_tells_the_model),
        cmocka_unit_test(a_sysfs_tree_tells_the_vendor_and_the_cpus),
        cmocka_unit_test(a_wrong_option_names_what_is_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
