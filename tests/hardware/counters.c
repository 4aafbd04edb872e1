/* Counting on machines whose drivers have rules of their own. */
#include "base/value.h"
#include "count/machines.h"

#include <unistd.h>

static const psc_config defaults;

TEST(alder_lake_without_e_cores_counts_on_its_p_cores)
{
    psc_counter *counter =
        counter_on(MACHINE(.cpu = "adl", .lacks_e_cores = true), "cycles,r1,L1-dcache-load-misses", defaults);
    psc_result *result = run(counter, 10, 0);
    assert_near(exact(result, "cycles"), 10 * MILLION, 0);
    assert_near(exact(result, "r1"), 10 * MILLION, 0);
    assert_null(strstr(value_of(result, "L1-dcache-load-misses")->note, "only on the cores"));
    finish(counter, result);
}

TEST(a_ratio_takes_only_the_core_types_that_count_all_its_inputs)
{
    psc_counter *counter = counter_on(MACHINE(.cpu = "adl"), "L1-dcache-loads,L1-data-miss-ratio", defaults);
    psc_result *result = run(counter, 10, 10);
    assert_near(exact(result, "L1-dcache-loads"), 20 * MILLION, 0);
    assert_near(value_of(result, "L1-data-miss-ratio")->value, 1, 0);
    finish(counter, result);
}

TEST(an_input_that_names_a_core_type_is_a_part_of_the_whole)
{
    static const unsigned times[][2] = {{10, 30}, {0, 10}};
    for (size_t i = 0; i < 2; i++) {
        psc_catalog *catalog = scripted_boot(MACHINE(.cpu = "adl"));
        assert_ok(psc_catalog_define_metric(
            catalog, "big", PSC_OPTS(psc_metric_definition, .formula = "'cpu_core/cycles/' / cycles")));
        psc_counter *counter = counter_of("big,frontend-bound", PSC_OPTS(psc_config, .catalog = catalog));
        psc_result *result = run(counter, times[i][0], times[i][1]);
        assert_near(exact(result, "big"), times[i][0] / 40.0, 1e-9);
        assert_true(psc_value_is_known(value_of(result, "frontend-bound")));
        finish(counter, result);
    }
}

TEST(a_preset_of_several_events_is_divided_like_an_event)
{
    psc_counter *counter = counter_on(MACHINE(.cpu = "spr"), "PAPI_DP_OPS:u", defaults);
    psc_result_free(run(counter, 10, 0));
    psc_result *result = psc_counter_result(counter, 10);
    assert_near(exact(result, "PAPI_DP_OPS:u"), (0x1c7 + 2 * 0x4c7 + 4 * 0x10c7 + 8 * 0x40c7) * MILLION, 1);
    assert_int_equal(value_of(result, "PAPI_DP_OPS:u")->kind, PSC_KIND_EVENT);
    assert_true(value_of(result, "PAPI_DP_OPS:u")->user_only);
    finish(counter, result);
}

TEST(top_down_counts_to_level_2)
{
    static const char *const cpus[] = {"skx", "icx", "spr", "adl", "zen4", "zen5"};
    for (size_t i = 0; i < sizeof cpus / sizeof *cpus; i++) {
        psc_counter *counter =
            counter_on(MACHINE(.cpu = cpus[i], .has_watchdog = true, .is_unprivileged = true),
                       "TopdownL1,TopdownL2", defaults);
        psc_result *result = run(counter, 20, 0);
        assert_int_equal(psc_result_count(result), 4 + 8);
        for (size_t k = 0; k < psc_result_count(result); k++)
            assert_true(psc_value_is_known(psc_result_at(result, k)));
        finish(counter, result);
    }
}

TEST(an_event_that_one_core_type_has_opens)
{
    psc_catalog *catalog = scripted_boot(MACHINE(.cpu = "adl"));
    assert_ok(psc_catalog_probe(catalog, "L1-dcache-load-misses"));
    assert_fails(psc_catalog_probe(catalog, "L1-dcache-store-misses"), ENOENT, "has no such event");
    scripted_shutdown();
}

static uint64_t rate_by_native_code(const struct scripted_event *event, int cpu)
{
    (void)cpu;
    return event->hardware.code;
}

TEST(big_little_counts_generic_events_on_both_core_types)
{
    static const char *const kernels[] = {"5.10", "6.1", "6.6", "6.12"};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        const struct scripted_machine machine = {
            .cpu = "pmuv3", .kernel = kernels[i], .rate = rate_by_native_code};
        psc_counter *counter =
            counter_on(&machine, "cycles,instructions,branches,L1-dcache-load-misses", defaults);
        psc_result *result = run(counter, 10, 30);
        assert_near(exact(result, "cycles"), 0x11 * 40 * MILLION, 0);
        assert_near(exact(result, "instructions"), 0x08 * 40 * MILLION, 0);
        assert_near(exact(result, "branches"), 0x21 * 40 * MILLION, 0);
        assert_near(exact(result, "L1-dcache-load-misses"), 0x03 * 40 * MILLION, 0);
        assert_contains(value_of(result, "L1-dcache-load-misses")->note, "stores");
        finish(counter, result);
    }
}

/* Each is counted at the rate of its code, whether or not it had to take turns. */
static void check_groups(const struct scripted_machine *machine, const char *names, double coverage)
{
    psc_counter *counter = counter_on(machine, names, defaults);
    psc_result *result = run(counter, 12, 0);
    for (size_t i = 0; i < psc_result_count(result); i++) {
        const psc_value *value = psc_result_at(result, i);
        const double rate = value->name[0] == 'r' ? (double)strtoull(value->name + 1, NULL, 16) : 1;
        assert_near(value->value, rate * 12 * MILLION, 1);
        assert_near(value->coverage, coverage, 1e-9);
    }
    finish(counter, result);
}

TEST(events_that_need_the_same_counters_or_registers_take_turns)
{
    check_groups(MACHINE(.cpu = "spr"), "r11,r12,r13,r14,r15", 0.5); /* only counters 0 to 3 */
    check_groups(MACHINE(.cpu = "spr"), "r91,r92,r93,r94,r95", 1);
    check_groups(MACHINE(.cpu = "skx"), "LLC-loads,LLC-load-misses,LLC-stores",
                 0.5);                                                /* two offcore registers */
    check_groups(MACHINE(.cpu = "zen2"), "r103,r203,r403,r803", 0.5); /* a pair of counters each */
    check_groups(MACHINE(.cpu = "zen2"), "r103,r203,r403", 1);
}

TEST(a_running_time_above_the_enabled_time_scales_nothing)
{
    psc_counter *counter = counter_on(MACHINE(.cpu = "skx", .running_excess = 1500), "r2", defaults);
    psc_result *result = run(counter, 10, 0);
    assert_near(exact(result, "r2"), 20 * MILLION, 0);
    assert_near(value_of(result, "r2")->coverage, 1, 0);
    finish(counter, result);
}

TEST(a_command_is_counted_from_its_exec_on)
{
    psc_counter *counter = counter_on(MACHINE(.cpu = "skx"), "r2", (psc_config){.start_on_exec = true});
    assert_ok(psc_counter_start(counter));
    scripted_run(0, 7);
    scripted_exec(gettid());
    scripted_run(0, 3);
    assert_ok(psc_counter_stop(counter));
    assert_near(exact_now(counter, "r2"), 6 * MILLION, 0);
    finish(counter, NULL);
}

/* The page is 8 ms old at the start, so these times come from the time stamp counter. */
TEST(reads_in_user_space_extend_the_times_of_a_stale_page)
{
    psc_counter *counter = counter_on(MACHINE(.cpu = "skx", .allows_user_reads = true), "r2", defaults);
    if (!scripted_trap_rdpmc(NULL))
        skip_because("rdpmc cannot be trapped here");
    psc_counter *rival =
        counter_of("r4,r5,r6,r7", PSC_OPTS(psc_config, .catalog = scripted_catalog(), .pinned = true));
    assert_ok(psc_counter_open(counter));
    scripted_run(0, 8);
    assert_ok(psc_counter_start(counter));
    scripted_run(0, 2);
    assert_ok(psc_counter_start(rival));
    scripted_run(0, 6);
    psc_counter_free(rival);
    scripted_run(0, 4);
    assert_ok(psc_counter_stop(counter));
    psc_result *result = result_of(counter);
    assert_near(value_of(result, "r2")->coverage, 0.5, 1e-6);
    assert_near(value_of(result, "r2")->value, 24 * MILLION, 10);
    finish(counter, result);
}

static void check_refusal(const struct scripted_machine *machine, const char *name, const char *cause,
                          const char *remedy)
{
    psc_counter *counter = counter_on(machine, name, (psc_config){.keep_going = true});
    psc_result *result = run(counter, 1, 0);
    assert_unknown(value_of(result, name), PSC_VALUE_UNAVAILABLE, cause);
    assert_contains(value_of(result, name)->note, remedy);
    finish(counter, result);
}

TEST(each_refusal_gives_its_cause_and_remedy)
{
    const char *sysctl = "`sudo sysctl kernel.perf_event_paranoid=2`";
    check_refusal(MACHINE(.cpu = "skx", .is_unprivileged = true, .paranoid = 3), "cycles", "paranoid is 3",
                  sysctl);
    check_refusal(MACHINE(.cpu = "skx", .is_unprivileged = true, .paranoid = 4), "cycles", "paranoid is 4",
                  sysctl);
    check_refusal(MACHINE(.cpu = "skx", .seccomp_error = EPERM), "cycles", "seccomp", "--cap-add PERFMON");
    check_refusal(MACHINE(.cpu = "skx", .seccomp_error = EPERM, .paranoid = 3), "cycles", "seccomp", sysctl);
    check_refusal(MACHINE(.cpu = "zen4"), "LLC-loads", "has no such event", "amd_l3");
    check_refusal(MACHINE(.cpu = "icx"), "iTLB-loads", "has no such event", "perfscope list");
    check_refusal(MACHINE(.cpu = "icx", .is_guest = true), "LLC-loads", "hypervisor", "bare-metal");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alder_lake_without_e_cores_counts_on_its_p_cores),
        cmocka_unit_test(a_ratio_takes_only_the_core_types_that_count_all_its_inputs),
        cmocka_unit_test(an_input_that_names_a_core_type_is_a_part_of_the_whole),
        cmocka_unit_test(a_preset_of_several_events_is_divided_like_an_event),
        cmocka_unit_test(top_down_counts_to_level_2),
        cmocka_unit_test(an_event_that_one_core_type_has_opens),
        cmocka_unit_test(big_little_counts_generic_events_on_both_core_types),
        cmocka_unit_test(events_that_need_the_same_counters_or_registers_take_turns),
        cmocka_unit_test(a_running_time_above_the_enabled_time_scales_nothing),
        cmocka_unit_test(a_command_is_counted_from_its_exec_on),
        cmocka_unit_test(reads_in_user_space_extend_the_times_of_a_stale_page),
        cmocka_unit_test(each_refusal_gives_its_cause_and_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
