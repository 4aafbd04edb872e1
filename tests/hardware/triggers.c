/* What triggers deliver on each kind of machine, judged by the samples that the scripted kernel writes. */
#include "sample/sampling.h"
#include "support/scripted.h"

static const uint64_t datum;

#define MACHINE(...) (&(struct scripted_machine){.sampled_address = &datum, __VA_ARGS__})
#define TRIGGER(name, ...) assert_ok(psc_sampler_trigger(sampler, name, PSC_OPTS(psc_trigger, __VA_ARGS__)))
#define CONFIGURE(...) assert_ok(psc_sampler_configure(sampler, PSC_OPTS(psc_sampler_options, __VA_ARGS__)))
#define assert_warns(part) assert_contains(warnings(), part)

static psc_sampler *sampler;

static struct {
    size_t count;
    uint64_t values; /* that any sample has */
} taken;

static void boot_with(const struct scripted_machine *machine, psc_config config, uint64_t values)
{
    config.size = sizeof config;
    config.catalog = scripted_boot(machine);
    config.calling_thread = !config.all_processes;
    sampler = psc_sampler_new(&config);
    assert_made(sampler);
    assert_ok(psc_sampler_values(sampler, PSC_TIMESTAMP | values));
}

static void boot(const struct scripted_machine *machine, uint64_t values)
{
    boot_with(machine, (psc_config){0}, values);
}

/* For 5 ms on each core type. */
static void sample(void)
{
    assert_ok(psc_sampler_start(sampler));
    scripted_run_on_each_core_type(5);
    assert_ok(psc_sampler_stop(sampler));
    taken.count = taken.values = 0;
    psc_cursor *cursor = result_cursor(sampler);
    EACH_SAMPLE (sample, cursor) {
        const psc_data_access *access = sample->data_access;
        const bool tells_source = access && (access->is_l1d_hit.yes || access->is_l1d_hit.no);
        taken.count++;
        taken.values |= sample->values & ~(tells_source ? 0 : PSC_DATA_SOURCE);
    }
    psc_cursor_free(cursor);
}

static const char *warnings(void)
{
    static char text[8192];
    char *end = text;
    *end = '\0';
    for (size_t i = 0; psc_sampler_warning(sampler, i); i++)
        end = stpcpy(stpcpy(end, psc_sampler_warning(sampler, i)), "\n");
    return text;
}

static void shut_down(void)
{
    psc_sampler_free(sampler);
    scripted_shutdown();
}

static const psc_source *source(void)
{
    return psc_sampler_source(sampler, 0);
}

TEST(alder_lake_without_e_cores_samples)
{
    boot(MACHINE(.cpu = "adl", .lacks_e_cores = true), 0);
    TRIGGER("cycles,memory", .period = 100000);
    sample();
    assert_int_equal(taken.count, 3 * 5);
    assert_string_equal(warnings(), "");
    shut_down();
}

TEST(an_ordinary_user_gets_the_data_source_of_cycles_through_swfilt)
{
    boot(MACHINE(.cpu = "zen4", .kernel = "6.15", .is_unprivileged = true), PSC_DATA_SOURCE);
    TRIGGER("cycles", .period = 50000);
    sample();
    assert_string_equal(scripted_event_at(0)->pmu->name, "ibs_op");
    assert_true(taken.values & PSC_DATA_SOURCE);
    shut_down();
}

static void check_no_data_source(const struct scripted_machine *machine, const char *cause,
                                 const char *remedy)
{
    boot(machine, PSC_DATA_SOURCE);
    TRIGGER("cycles", .period = 50001);
    sample();
    assert_int_equal(taken.count, 5);
    assert_false(taken.values & PSC_DATA_SOURCE);
    assert_int_equal(source()->period, 50001);
    assert_int_equal(source()->precision, PSC_PRECISION_ARBITRARY_SKID);
    assert_warns("'cycles' cannot deliver data_source");
    assert_warns(cause);
    assert_warns(remedy);
    assert_null(strstr(warnings(), "period"));
    shut_down();
}

TEST(cycles_without_a_data_source_say_why_and_what_has_one)
{
    check_no_data_source(MACHINE(.cpu = "zen4", .is_unprivileged = true), "before Linux 6.14",
                         "perf_event_paranoid=1");
    check_no_data_source(MACHINE(.cpu = "zen2", .kernel = "6.1"), "before Linux 6.2", "-a");
    check_no_data_source(MACHINE(.cpu = "zen2", .kernel = "6.1", .is_unprivileged = true), "before Linux 6.2",
                         "perf_event_paranoid=0");
    check_no_data_source(MACHINE(.cpu = "icx"), "only PEBS", "'mem-loads'");
    check_no_data_source(MACHINE(.cpu = "icx", .is_guest = true), "virtual machine has no PEBS",
                         "bare-metal");
    check_no_data_source(MACHINE(.cpu = "arm_v2"), "neither", "PEBS");
}

TEST(ibs_samples_whole_cpus_on_linux_6_1)
{
    boot_with(MACHINE(.cpu = "zen2", .kernel = "6.1"), (psc_config){.all_processes = true}, PSC_DATA_SOURCE);
    TRIGGER("cycles", .period = 50000);
    sample();
    assert_true(taken.values & PSC_DATA_SOURCE);
    shut_down();
}

TEST(skylake_samples_an_event_without_pebs_imprecisely)
{
    static const char *const names[] = {"cache-misses", "cache-misses:pp", "cache-misses:P"};
    for (size_t i = 0; i < 3; i++) {
        boot(MACHINE(.cpu = "skx"), PSC_LOGICAL_MEMORY_ADDRESS);
        TRIGGER(names[i], .period = 1000);
        sample();
        assert_int_equal(taken.count, 5);
        assert_warns("cannot deliver logical_memory_address");
        assert_int_equal(has_warning(sampler, "precision 0 instead of 2: before Ice Lake"), i == 1);
        shut_down();
    }
}

TEST(an_event_that_e_cores_lack_is_sampled_or_read_on_p_cores)
{
    boot(MACHINE(.cpu = "adl"), 0);
    TRIGGER("L1-dcache-load-misses", .period = 1000);
    sample();
    assert_int_equal(taken.count, 5);
    assert_warns("the cores of cpu_atom do not have 'L1-dcache-load-misses'");
    shut_down();

    boot(MACHINE(.cpu = "adl"), 0);
    TRIGGER("cycles", .period = 1000);
    CONFIGURE(.counters = "L1-dcache-load-misses");
    sample();
    assert_int_equal(taken.count, 10);
    assert_warns("the cores of cpu_atom do not have 'L1-dcache-load-misses'");
    shut_down();
}

TEST(big_little_samples_both_core_types_on_linux_6_1)
{
    boot(MACHINE(.cpu = "pmuv3", .kernel = "6.1"), 0);
    TRIGGER("cycles", .period = 1000);
    sample();
    assert_int_equal(taken.count, 10);
    shut_down();
}

static void check_ibs_refusal(const struct scripted_machine *machine, const char *name, const char *cause)
{
    boot(machine, 0);
    TRIGGER(name, .period = 1600);
    assert_true(psc_sampler_open(sampler) < 0);
    assert_contains(psc_last_error(), cause);
    shut_down();
}

TEST(a_refusal_of_ibs_names_its_cause)
{
    check_ibs_refusal(MACHINE(.cpu = "zen2", .kernel = "6.1"), "ibs_op", "before Linux 6.2");
    check_ibs_refusal(MACHINE(.cpu = "zen2"), "ibs_op//u", "before Linux 6.14");
    check_ibs_refusal(MACHINE(.cpu = "zen2", .is_unprivileged = true), "ibs_fetch", "before Linux 6.14");
    check_ibs_refusal(MACHINE(.cpu = "zen4", .kernel = "6.15"), "ibs_op//H", "guests");
}

TEST(cycles_stay_on_the_core_pmu_for_the_counters_of_their_group)
{
    boot(MACHINE(.cpu = "zen4"), 0);
    TRIGGER("cycles:p", .period = 1001);
    CONFIGURE(.counters = "instructions");
    sample();
    assert_true(taken.values & PSC_COUNTER);
    assert_int_equal(source()->period, 1001);
    assert_warns(
        "precision 0 instead of 1: AMD samples precisely only through IBS, which cannot share a group");
    shut_down();
}

TEST(a_period_is_rounded_only_for_ibs)
{
    boot(MACHINE(.cpu = "zen4"), PSC_LOGICAL_MEMORY_ADDRESS);
    TRIGGER("cache-misses,instructions:p", .period = 1001);
    sample();
    assert_int_equal(source()->period, 1001);
    assert_int_equal(psc_sampler_source(sampler, 1)->period, 1001);
    assert_null(strstr(warnings(), "period"));
    shut_down();
}

TEST(memory_on_zen_5_keeps_ibs_whatever_the_threshold)
{
    static const uint32_t asked[] = {50, 128, 200, 5000}, given[] = {0, 128, 200, 2048};
    for (size_t i = 0; i < 4; i++) {
        boot(MACHINE(.cpu = "zen5", .kernel = "6.15"), 0);
        TRIGGER("memory", .min_latency = asked[i]);
        sample();
        assert_string_equal(source()->pmu, "ibs_op");
        assert_int_equal(scripted_event_at(0)->attr.config1, given[i]);
        assert_int_equal(has_warning(sampler, "min_latency"), asked[i] != given[i]);
        shut_down();
    }
}

TEST(arm_claims_no_precision)
{
    boot(MACHINE(.cpu = "arm_n1"), 0);
    TRIGGER("cycles:pp", .period = 1000);
    sample();
    assert_int_equal(source()->precision, PSC_PRECISION_ARBITRARY_SKID);
    assert_warns("precision 0 instead of 2");
    shut_down();
}

TEST(linux_5_10_gives_the_latency_as_a_plain_weight_and_no_page_sizes)
{
    boot(MACHINE(.cpu = "skx", .kernel = "5.10"), PSC_DATA_PAGE_SIZE);
    TRIGGER("memory", .period = 1000);
    sample();
    assert_true(taken.values & PSC_DATA_ACCESS_LATENCY);
    assert_warns("cannot deliver data_page_size: that takes Linux 5.11");
    shut_down();
}

TEST(a_forbidden_sampler_names_the_tool_and_the_fix)
{
    boot(MACHINE(.cpu = "skx", .is_unprivileged = true, .paranoid = 3), 0);
    TRIGGER("memory", .period = 100000);
    assert_fails(psc_sampler_open(sampler), EACCES, "`perfscope record`");
    assert_contains(psc_last_error(), "kernel.perf_event_paranoid=2");
    shut_down();
}

/* The scripted access is a load that misses and aborts no transaction, and its op is no branch. */
#define TESTABLE_VALUES \
    (PSC_INSTRUCTION_TYPE | PSC_PHYSICAL_INSTRUCTION_POINTER | PSC_INSTRUCTION_CACHE | PSC_INSTRUCTION_TLB | \
     PSC_INSTRUCTION_LATENCY | PSC_INSTRUCTION_FETCH | PSC_DATA_SOURCE | PSC_LOGICAL_MEMORY_ADDRESS | \
     PSC_MHB_ALLOCATIONS | PSC_DATA_TLB_PAGE_SIZE | PSC_DATA_ACCESS_LATENCY | PSC_DATA_TLB_LATENCY | \
     PSC_DATA_ACCESS_MISALIGNED | PSC_DATA_ACCESS_WIDTH | PSC_DATA_PAGE_SIZE | PSC_CODE_PAGE_SIZE | \
     PSC_CPU_ID)

/* False for a trigger that the machine refuses. */
static bool check_each_value(const struct scripted_machine *machine, const char *name)
{
    boot(machine, TESTABLE_VALUES);
    const bool opens = psc_sampler_trigger(sampler, name, NULL) == 0 && psc_sampler_open(sampler) == 0;
    if (opens)
        sample();
    uint64_t missing = TESTABLE_VALUES;
    for (size_t i = 0; opens && psc_sampler_source(sampler, i); i++)
        missing &= psc_sampler_source(sampler, i)->missing_values;
    for (uint64_t value = 1; opens && value; value <<= 1) {
        const bool is_absent = value & TESTABLE_VALUES & ~taken.values;
        if (value & TESTABLE_VALUES &&
            (is_absent != has_warning(sampler, psc_values_name(value)) || is_absent != !!(missing & value)))
            fail_msg("%s on %s: %s is %s, with the warnings:\n%s", name, machine->cpu, psc_values_name(value),
                     is_absent ? "absent" : "present", warnings());
    }
    shut_down();
    return opens;
}

TEST(each_value_is_either_in_the_samples_or_in_a_warning)
{
    const struct scripted_machine *machines[] = {
        MACHINE(.cpu = "skx"),
        MACHINE(.cpu = "icx"),
        MACHINE(.cpu = "spr"),
        MACHINE(.cpu = "adl"),
        MACHINE(.cpu = "icx", .is_guest = true),
        MACHINE(.cpu = "zen2"),
        MACHINE(.cpu = "zen4", .is_unprivileged = true),
        MACHINE(.cpu = "zen5", .kernel = "6.15", .is_unprivileged = true),
        MACHINE(.cpu = "arm_v2")};
    static const char *const names[] = {"cpu-clock",    "page-faults",     "mem:0x1000/8:w", "cycles",
                                        "cache-misses", "L1-dcache-loads", "mem-loads",      "mem-stores",
                                        "ibs_op",       "ibs_fetch",       "memory"};
    size_t opened = 0;
    for (size_t m = 0; m < sizeof machines / sizeof(void *); m++) {
        for (size_t n = 0; n < sizeof names / sizeof *names; n++)
            opened += check_each_value(machines[m], names[n]);
    }
    assert_int_equal(opened, 9 * 7 + 4 * 2 + 2 * 2); /* PEBS on four of them, and IBS on two */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alder_lake_without_e_cores_samples),
        cmocka_unit_test(an_ordinary_user_gets_the_data_source_of_cycles_through_swfilt),
        cmocka_unit_test(cycles_without_a_data_source_say_why_and_what_has_one),
        cmocka_unit_test(ibs_samples_whole_cpus_on_linux_6_1),
        cmocka_unit_test(skylake_samples_an_event_without_pebs_imprecisely),
        cmocka_unit_test(an_event_that_e_cores_lack_is_sampled_or_read_on_p_cores),
        cmocka_unit_test(big_little_samples_both_core_types_on_linux_6_1),
        cmocka_unit_test(a_refusal_of_ibs_names_its_cause),
        cmocka_unit_test(cycles_stay_on_the_core_pmu_for_the_counters_of_their_group),
        cmocka_unit_test(a_period_is_rounded_only_for_ibs),
        cmocka_unit_test(memory_on_zen_5_keeps_ibs_whatever_the_threshold),
        cmocka_unit_test(arm_claims_no_precision),
        cmocka_unit_test(linux_5_10_gives_the_latency_as_a_plain_weight_and_no_page_sizes),
        cmocka_unit_test(a_forbidden_sampler_names_the_tool_and_the_fix),
        cmocka_unit_test(each_value_is_either_in_the_samples_or_in_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
