/* What the sampler asks of PEBS, IBS and hybrid PMUs, and how it takes their refusals. */
#include "sampling.h"
#include "support/scripted.h"

#define BIT(number) (UINT64_C(1) << (number))
#define TRIGGER(name, ...) psc_sampler_trigger(sampler, name, PSC_OPTS(psc_trigger, __VA_ARGS__))
#define CONFIGURE(...) psc_sampler_configure(sampler, PSC_OPTS(psc_sampler_options, __VA_ARGS__))

static const struct scripted_machine skylake = {.sysfs = "skylake-server-reconstructed", .cpu = "skx"},
                                     sapphire = {.sysfs = "sapphirerapids-reconstructed", .cpu = "spr"},
                                     alder = {.sysfs = "alderlake-hybrid-reconstructed", .cpu = "adl"},
                                     zen2 = {.sysfs = "zen2-reconstructed", .cpu = "zen2"},
                                     zen4 = {.sysfs = "zen4-reconstructed", .cpu = "zen4"};

static psc_sampler *sampler;

static void boot_with(const struct scripted_machine *machine, psc_config config)
{
    config.size = sizeof config;
    config.catalog = scripted_boot(machine);
    config.calling_thread = !config.child_threads && !config.all_processes;
    sampler = psc_sampler_new(&config);
    assert_made(sampler);
}

static void boot(const struct scripted_machine *machine)
{
    boot_with(machine, (psc_config){0});
}

static void shut_down(void)
{
    psc_sampler_free(sampler);
    scripted_shutdown();
}

static const struct perf_event_attr *attr_at(size_t index)
{
    assert_non_null(scripted_event_at(index));
    return &scripted_event_at(index)->attr;
}

static void check_pebs(size_t index, uint64_t code, uint64_t latency)
{
    const uint64_t needed = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT;
    assert_int_equal(attr_at(index)->config, code);
    assert_int_equal(attr_at(index)->config1, latency);
    assert_int_equal(attr_at(index)->precise_ip, 2);
    assert_int_equal(attr_at(index)->sample_type & needed, needed);
}

TEST(memory_on_skylake_is_loads_and_stores_in_one_ring)
{
    boot(&skylake);
    assert_ok(TRIGGER("memory", .period = 2003));
    assert_ok(psc_sampler_open(sampler));
    check_pebs(0, 0x01cd, 30);
    check_pebs(1, 0x82d0, 0);
    assert_int_equal(attr_at(1)->sample_period, 2003);
    assert_ptr_equal(scripted_event_at(1)->output, scripted_event_at(0));
    assert_null(scripted_event_at(2));
    assert_true(attr_at(0)->mmap_data && !attr_at(1)->mmap);
    assert_null(psc_sampler_warning(sampler, 0));
    shut_down();
}

TEST(loads_on_sapphire_rapids_follow_the_auxiliary_event_and_have_the_ring)
{
    static const char *const spellings[] = {"mem-loads", "cpu/event=0xcd,umask=1/",
                                            "{cpu/mem-loads-aux/,cpu/mem-loads/}"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        boot(&sapphire);
        assert_ok(TRIGGER(spellings[i], .min_latency = 1));
        assert_ok(psc_sampler_values(sampler,
                                     PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE | PSC_DATA_ACCESS_LATENCY));
        assert_ok(psc_sampler_start(sampler));

        const struct scripted_event *auxiliary = scripted_event_at(0), *loads = scripted_event_at(1);
        check_pebs(1, 0x01cd, 3);
        assert_int_equal(auxiliary->attr.config, 0x8203);
        assert_true(!auxiliary->attr.sample_period && !auxiliary->page && loads->page);
        assert_ptr_equal(loads->leader, auxiliary);
        assert_true(loads->is_on_pmu);
        assert_ok(psc_sampler_stop(sampler));
        assert_false(loads->is_on_pmu);
        assert_null(psc_sampler_source(sampler, 1));
        shut_down();
    }
}

TEST(each_precision_is_lowered_only_as_far_as_its_event_needs)
{
    boot(&sapphire);
    assert_ok(TRIGGER("mem-loads,instructions", .precision = PSC_PRECISION_ZERO_SKID));
    assert_ok(TRIGGER("cycles", .precision = PSC_PRECISION_CONSTANT_SKID));
    assert_ok(TRIGGER("branches:pp,branch-misses", .period = 1000));
    assert_ok(psc_sampler_open(sampler));

    static const int levels[] = {2, 3, 1, 2, 0};
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(attr_at(i)->precise_ip, levels[i]);
        assert_int_equal(psc_sampler_source(sampler, i)->precision, PSC_PRECISION_ARBITRARY_SKID + levels[i]);
    }
    assert_contains(psc_sampler_warning(sampler, 0), "'mem-loads' has precision 2 instead of 3");
    assert_null(psc_sampler_warning(sampler, 1));
    shut_down();
}

TEST(a_vector_register_is_asked_for_by_its_name_and_takes_two_bits)
{
    boot(&sapphire);
    assert_ok(TRIGGER("cycles:pp", .period = 1000));
    assert_ok(CONFIGURE(.kernel_registers = "AX,xmm1"));
    assert_ok(psc_sampler_open(sampler));
    assert_int_equal(attr_at(0)->sample_regs_intr, BIT(0) | BIT(34) | BIT(35));
    shut_down();
}

TEST(memory_on_alder_lake_covers_both_core_types)
{
    boot(&alder);
    assert_ok(TRIGGER("memory", .min_latency = 50));
    assert_ok(psc_sampler_open(sampler));

    static const struct {
        const char *pmu;
        uint64_t code, latency;
    } expected[] = {{"cpu_core", 0x8203, 0},
                    {"cpu_core", 0x01cd, 50},
                    {"cpu_atom", 0x05d0, 50},
                    {"cpu_core", 0x02cd, 0},
                    {"cpu_atom", 0x06d0, 0}};
    for (size_t i = 0; i < 5; i++) {
        size_t at = 0;
        while (attr_at(at)->config != expected[i].code)
            at++;
        assert_string_equal(scripted_event_at(at)->pmu->name, expected[i].pmu);
        assert_false(attr_at(at)->task);
        if (i > 0)
            check_pebs(at, expected[i].code, expected[i].latency);
    }
    assert_int_equal(attr_at(5)->config, PERF_COUNT_SW_DUMMY); /* which runs on either type */
    assert_true(attr_at(5)->mmap2 && attr_at(5)->task);
    assert_null(scripted_event_at(6));
    shut_down();
}

TEST(each_hybrid_cpu_gets_the_events_of_its_own_type_and_one_ring)
{
    boot_with(&alder, (psc_config){.child_threads = true});
    assert_ok(psc_sampler_trigger(sampler, "cycles", NULL));
    assert_ok(CONFIGURE(.counters = "instructions"));
    assert_ok(psc_sampler_open(sampler));

    size_t rings = 0, count = 0;
    for (const struct scripted_event *event; (event = scripted_event_at(count)); count++) {
        rings += event->page != NULL;
        if (event->attr.type == PERF_TYPE_SOFTWARE)
            continue;
        assert_string_equal(event->pmu->name, event->cpu < 4 ? "cpu_core" : "cpu_atom");
        assert_int_equal(event->leader == event, (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES);
    }
    assert_int_equal(rings, 12);
    assert_int_equal(count, 3 * 12 + 1); /* and the dummy that keeps the thread its periods */
    shut_down();
}

TEST(hybrid_cpus_that_lack_the_event_or_cannot_share_a_group_are_explained)
{
    boot_with(&alder, (psc_config){.cpus = "4-5"});
    assert_ok(psc_sampler_trigger(sampler, "cycles", NULL));
    assert_ok(psc_sampler_open(sampler));
    assert_string_equal(psc_sampler_source(sampler, 0)->pmu, "cpu_atom");
    assert_null(psc_sampler_source(sampler, 1));
    assert_ok(psc_sampler_close(sampler));
    assert_ok(psc_sampler_trigger(sampler, "cpu_core/instructions/", NULL));
    assert_fails(psc_sampler_open(sampler), ENODEV, "none of the chosen CPUs");
    shut_down();

    boot(&alder);
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", NULL));
    assert_ok(CONFIGURE(.counters = "instructions"));
    assert_fails(psc_sampler_open(sampler), EINVAL, "cannot share a group");
    shut_down();
}

TEST(ibs_takes_its_options_and_a_rounded_period)
{
    boot(&zen4);
    assert_ok(TRIGGER("ibs_op", .period = 100003, .ibs_count_uops = true, .ibs_l3_miss_only = true));
    assert_ok(TRIGGER("ibs_op_uops", .period = 1));
    assert_ok(TRIGGER("ibs_fetch", .period = 1, .ibs_l3_miss_only = true));
    assert_ok(TRIGGER("ibs_fetch", .frequency = 999, .ibs_exclude_random = true));
    assert_ok(TRIGGER("ibs_fetch/rand_en=0/", .period = 1600));
    assert_ok(TRIGGER("cycles:p", .period = 1001));
    assert_ok(psc_sampler_values(sampler, PSC_INSTRUCTION_LATENCY));
    assert_ok(psc_sampler_open(sampler));

    static const uint64_t configs[] = {BIT(19) | BIT(16), BIT(19), BIT(57) | BIT(59), 0, 0, 0};
    static const uint64_t periods[] = {100000, 144, 16, 999, 1600, 1008};
    for (size_t i = 0; i < 6; i++) {
        assert_int_equal(attr_at(i)->config, configs[i]);
        assert_int_equal(attr_at(i)->sample_period, periods[i]);
        assert_true(attr_at(i)->sample_type & PERF_SAMPLE_RAW);
    }
    assert_int_equal(attr_at(5)->precise_ip, 1);
    assert_true(has_warning(sampler, "100000 instead of 100003"));
    shut_down();
}

TEST(options_and_events_of_other_hardware_are_refused)
{
    boot(&zen2);
    assert_fails(TRIGGER("ibs_op", .ibs_l3_miss_only = true), EOPNOTSUPP, "Zen 4");
    assert_fails(TRIGGER("ibs_op", .min_latency = 128), EINVAL, "Zen 5");
    assert_fails(TRIGGER("ibs_fetch", .ibs_count_uops = true), EINVAL, "option of ibs_op");
    assert_fails(TRIGGER("mem-loads:u", .period = 1000), ENOENT, "the trigger 'memory'");
    assert_ok(psc_sampler_trigger(sampler, "ibs_op", NULL));
    assert_ok(CONFIGURE(.branch_filter = "any"));
    assert_fails(psc_sampler_open(sampler), EOPNOTSUPP, "branch stacks");
    shut_down();

    boot(&skylake);
    assert_fails(TRIGGER("mem-loads", .min_latency = 65536), EINVAL, "at most 65535");
    assert_fails(TRIGGER("mem-stores", .min_latency = 30), EINVAL, "no latency threshold");
    assert_fails(TRIGGER("power/energy-pkg/", .period = 1), EOPNOTSUPP, "count it instead");
    assert_ok(psc_sampler_trigger(sampler, "cycles,ibs_op", NULL));
    assert_fails(psc_sampler_open(sampler), ENOENT, "no PMU 'ibs_op'");
    assert_ok(CONFIGURE(.clock = PSC_CLOCK_REALTIME));
    assert_fails(psc_sampler_open(sampler), EINVAL, "monotonic");
    shut_down();
}

TEST(memory_on_zen_is_ibs_op)
{
    boot(&zen2);
    assert_ok(TRIGGER("memory", .min_latency = 30, .ibs_l3_miss_only = true)); /* neither applies here */
    assert_ok(psc_sampler_open(sampler));
    const uint64_t needed = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_RAW;
    assert_string_equal(psc_sampler_source(sampler, 0)->pmu, "ibs_op");
    assert_int_equal(attr_at(0)->sample_type & needed, needed);
    assert_int_equal(attr_at(0)->config | attr_at(0)->config1, 0);
    assert_null(scripted_event_at(1));
    shut_down();
}

TEST(memory_can_have_a_timer_beside_the_hardware)
{
    boot(&zen2);
    assert_ok(TRIGGER("memory", .with_timer = true));
    assert_ok(psc_sampler_open(sampler));
    assert_string_equal(psc_sampler_source(sampler, 0)->pmu, "ibs_op");
    assert_string_equal(psc_sampler_source(sampler, 1)->event, "cpu-clock");
    assert_int_equal(attr_at(1)->sample_regs_user, 0xff0fff);
    assert_null(scripted_event_at(2));
    shut_down();
}

static void check_timer_instead(struct scripted_machine machine, const char *reason)
{
    boot(&machine);
    assert_ok(psc_sampler_trigger(sampler, "memory", NULL));
    assert_ok(psc_sampler_open(sampler));
    assert_string_equal(psc_sampler_source(sampler, 0)->event, "cpu-clock");
    assert_int_equal(attr_at(0)->sample_regs_user, 0xff0fff);
    assert_false(attr_at(0)->sample_type & PERF_SAMPLE_DATA_SRC);
    assert_null(scripted_event_at(1));
    assert_true(has_warning(sampler, "'memory' uses a timer") && has_warning(sampler, reason));
    shut_down();
}

TEST(memory_falls_back_to_the_timer_and_says_why)
{
    struct scripted_machine unprivileged = zen4, virtual = skylake;
    unprivileged.is_unprivileged = true;
    virtual.is_guest = true;
    check_timer_instead(unprivileged, "perf_event_paranoid");
    check_timer_instead(virtual, "mem-loads");
}

TEST(an_ordinary_user_gets_pebs_and_branches_in_user_space)
{
    struct scripted_machine machine = sapphire;
    machine.is_unprivileged = true;
    boot(&machine);
    assert_ok(psc_sampler_trigger(sampler, "memory", NULL));
    assert_ok(CONFIGURE(.branch_filter = "u,save_type", .callchain_depth = 8));
    assert_ok(psc_sampler_open(sampler));
    check_pebs(1, 0x01cd, 30);
    assert_int_equal(attr_at(1)->branch_sample_type,
                     PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_TYPE_SAVE);
    assert_true(psc_sampler_source(sampler, 0)->user_only && has_warning(sampler, "user space only"));
    shut_down();
}

TEST(all_rings_halve_until_they_fit_and_wake_before_they_are_full)
{
    const size_t page = (size_t)getpagesize();
    struct scripted_machine machine = alder;
    machine.map_budget = 12 * (4 + 1) * page + page;
    boot_with(&machine, (psc_config){.all_processes = true});
    assert_ok(psc_sampler_trigger(sampler, "cycles", NULL));
    assert_ok(psc_sampler_open(sampler));
    assert_int_equal(psc_sampler_status(sampler)->ring_pages, 4);
    assert_int_equal(attr_at(0)->wakeup_watermark, page);
    assert_true(has_warning(sampler, "rings have shrunk to 4 pages"));
    shut_down();

    machine.map_budget = 12 * page;
    boot_with(&machine, (psc_config){.all_processes = true});
    assert_ok(psc_sampler_trigger(sampler, "cycles", NULL));
    assert_fails(psc_sampler_open(sampler), EPERM, "ulimit -l");
    shut_down();
}

TEST(a_trigger_that_waits_for_a_counter_is_reported)
{
    struct scripted_machine machine = zen4;
    machine.general_counters = 2;
    machine.has_watchdog = true;
    for (int is_grouped = 0; is_grouped < 2; is_grouped++) {
        boot(&machine);
        assert_ok(psc_sampler_trigger(sampler, is_grouped ? "branches" : "branches,instructions", NULL));
        assert_ok(CONFIGURE(.counters = is_grouped ? "instructions" : NULL));
        assert_ok(psc_sampler_start(sampler));
        scripted_run(0, 10);
        assert_ok(psc_sampler_stop(sampler));
        assert_true(
            has_warning(sampler, is_grouped ? "'branches' never got onto the PMU" : "only during its turns"));
        shut_down();
    }
}

TEST(an_old_kernel_cannot_count_the_last_losses_and_the_warning_says_so)
{
    struct scripted_machine machine = skylake;
    machine.kernel = "5.15";
    boot(&machine);
    assert_ok(TRIGGER("cycles", .period = 1000));
    assert_ok(CONFIGURE(.ring_pages = 1));
    assert_ok(psc_sampler_start(sampler));

    struct perf_event_mmap_page *page = scripted_event_at(0)->page;
    const struct {
        struct perf_event_header header;
        uint64_t ip, thread, time;
    } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample}, 0x1000, 1, 1};
    for (size_t at = 0; at < page->data_size; at += sizeof sample)
        memcpy((char *)page + page->data_offset + at, &sample, sizeof sample);
    __atomic_store_n(&page->data_head, page->data_size, __ATOMIC_RELEASE);
    assert_ok(psc_sampler_stop(sampler));

    assert_int_equal(psc_sampler_status(sampler)->samples, page->data_size / sizeof sample);
    assert_true(has_warning(sampler, "before Linux 6.0"));
    shut_down();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_on_skylake_is_loads_and_stores_in_one_ring),
        cmocka_unit_test(loads_on_sapphire_rapids_follow_the_auxiliary_event_and_have_the_ring),
        cmocka_unit_test(each_precision_is_lowered_only_as_far_as_its_event_needs),
        cmocka_unit_test(a_vector_register_is_asked_for_by_its_name_and_takes_two_bits),
        cmocka_unit_test(memory_on_alder_lake_covers_both_core_types),
        cmocka_unit_test(each_hybrid_cpu_gets_the_events_of_its_own_type_and_one_ring),
        cmocka_unit_test(hybrid_cpus_that_lack_the_event_or_cannot_share_a_group_are_explained),
        cmocka_unit_test(ibs_takes_its_options_and_a_rounded_period),
        cmocka_unit_test(options_and_events_of_other_hardware_are_refused),
        cmocka_unit_test(memory_on_zen_is_ibs_op),
        cmocka_unit_test(memory_can_have_a_timer_beside_the_hardware),
        cmocka_unit_test(memory_falls_back_to_the_timer_and_says_why),
        cmocka_unit_test(an_ordinary_user_gets_pebs_and_branches_in_user_space),
        cmocka_unit_test(all_rings_halve_until_they_fit_and_wake_before_they_are_full),
        cmocka_unit_test(a_trigger_that_waits_for_a_counter_is_reported),
        cmocka_unit_test(an_old_kernel_cannot_count_the_last_losses_and_the_warning_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
