/* Planning and scaling on the scripted kernel. */
#include "machines.h"

static const psc_config defaults;

/* The sizes of the open groups, such as "4 2". */
static const char *group_sizes(void)
{
    static char text[256];
    size_t length = 0;
    const struct scripted_event *leader, *member;
    for (size_t i = 0; (leader = scripted_event_at(i)); i++) {
        int size = 0;
        for (size_t k = 0; (member = scripted_event_at(k)); k++)
            size += member->leader == leader;
        if (size)
            length += (size_t)snprintf(text + length, sizeof text - length, length ? " %d" : "%d", size);
    }
    return length ? text : "";
}

static const struct scripted_event *event_with(uint64_t config)
{
    const struct scripted_event *event;
    for (size_t i = 0; (event = scripted_event_at(i)); i++) {
        if (event->attr.config == config && event->attr.type != PERF_TYPE_SOFTWARE)
            break;
    }
    assert_non_null(event);
    return event;
}

TEST(skylake_fills_its_fixed_and_general_counters)
{
    psc_counter *counter =
        counter_on(SKYLAKE(), "cycles,instructions,ref-cycles,r1,r2,r3,r4,page-faults", defaults);
    psc_result *result = run(counter, 10, 0);
    assert_string_equal(group_sizes(), "7 1");
    assert_near(exact(result, "cycles"), 10 * MILLION, 0);
    assert_near(exact(result, "r4"), 40 * MILLION, 0);
    finish(counter, result);
}

TEST(skylake_splits_a_group_that_the_watchdog_would_starve)
{
    psc_counter *counter =
        counter_on(SKYLAKE(.has_watchdog = true), "cycles,r1,r2,r3,r4,page-faults", defaults);
    psc_result *result = run(counter, 10, 0);
    assert_string_equal(group_sizes(), "4 1 1");
    assert_scaled(value_of(result, "r3"), 30 * MILLION, 0.5);
    assert_scaled(value_of(result, "r4"), 40 * MILLION, 0.5);
    assert_int_equal(value_of(result, "r4")->raw, 20 * MILLION);
    assert_near(exact(result, "page-faults"), 10 * MILLION, 0); /* software never takes turns */
    finish(counter, result);
}

TEST(a_group_that_could_never_run_is_refused)
{
    psc_counter *counter = counter_on(SKYLAKE(.has_watchdog = true), "page-faults", defaults);
    assert_fails(psc_counter_add(counter, "cycles,r1,r2,r3,r4", PSC_SCHEDULE_GROUP), ENOSPC, "NMI watchdog");
    assert_fails(psc_counter_add(counter, "{r1,r2,r3,r4,r5}", PSC_SCHEDULE_APPEND), ENOSPC,
                 "too few counters");
    assert_fails(psc_counter_add(counter, "{r1,power/energy-pkg/}", PSC_SCHEDULE_APPEND), EINVAL,
                 "'cpu' and 'power'");
    assert_ok(psc_counter_add(counter, "page-faults,cycles,r1,r2,r3", PSC_SCHEDULE_GROUP));
    psc_result *result = run(counter, 3, 0);
    assert_string_equal(group_sizes(), "5");
    assert_near(exact(result, "r3"), 9 * MILLION, 0);
    finish(counter, result);
}

TEST(zen_4_has_five_counters_beside_the_watchdog)
{
    psc_counter *counter = counter_on(ZEN_4(.has_watchdog = true), "r1,r2,r7,r4,r5,r6", defaults);
    psc_result *result = run(counter, 1, 0);
    assert_string_equal(group_sizes(), "5 1");
    const bool first_ran = value_of(result, "r1")->status == PSC_VALUE_EXACT;
    assert_unknown(value_of(result, first_ran ? "r6" : "r1"), PSC_VALUE_NOT_COUNTED, "count for longer");
    psc_result_free(result);

    result = run(counter, 20, 0); /* scaled by this interval alone, not by the time since open */
    assert_scaled(value_of(result, "r1"), 20 * MILLION, 0.5);
    assert_scaled(value_of(result, "r6"), 120 * MILLION, 0.5);
    finish(counter, result);
}

TEST(separate_and_the_manual_limits)
{
    psc_counter *counter =
        counter_on(ZEN_4(), "r1,r2,r7", (psc_config){.max_group_size = 2, .max_groups = 4});
    assert_fails(psc_counter_add(counter, "r4,r5,r6", PSC_SCHEDULE_GROUP), ENOSPC, "max_group_size");
    assert_fails(psc_counter_add(counter, "r4,r5,r6", PSC_SCHEDULE_SEPARATE), ENOSPC, "max_groups is 4");
    assert_ok(psc_counter_add(counter, "r4,r5", PSC_SCHEDULE_SEPARATE));
    psc_result *result = run(counter, 2, 0);
    assert_string_equal(group_sizes(), "2 1 1 1");
    assert_near(exact(result, "r5"), 10 * MILLION, 0);
    finish(counter, result);
}

TEST(the_inputs_of_a_metric_share_a_group_and_its_standing)
{
    psc_catalog *catalog = scripted_boot(SKYLAKE());
    assert_ok(
        psc_catalog_define_metric(catalog, "share", PSC_OPTS(psc_metric_definition, .formula = "r1 / r5")));
    psc_counter *counter = counter_of("r1,r2,r3,r4,r6,share", PSC_OPTS(psc_config, .catalog = catalog));
    psc_result *result = run(counter, 10, 0);
    assert_ptr_equal(event_with(1)->leader, event_with(5)->leader);
    assert_int_equal(psc_result_count(result), 6);
    assert_scaled(value_of(result, "share"), 0.2, 0.5);
    finish(counter, result);
}

TEST(a_pinned_event_without_a_counter_says_so_and_recovers)
{
    psc_catalog *catalog = scripted_boot(SKYLAKE());
    psc_counter *hog = counter_of("r1,r2,r3,r4", PSC_OPTS(psc_config, .catalog = catalog, .pinned = true));
    psc_counter *counter = counter_of("r5", PSC_OPTS(psc_config, .catalog = catalog, .pinned = true));
    assert_ok(psc_counter_start(hog));
    psc_result *result = run(counter, 5, 0);
    assert_unknown(value_of(result, "r5"), PSC_VALUE_NOT_COUNTED, "pinned");
    psc_result_free(result);

    assert_ok(psc_counter_pause(hog));
    result = run(counter, 5, 0);
    assert_near(exact(result, "r5"), 25 * MILLION, 0);
    psc_counter_free(hog);
    finish(counter, result);
}

TEST(only_what_costs_is_turned_off_at_stop)
{
    for (int pauses = 0; pauses < 2; pauses++) {
        psc_counter *counter =
            counter_on(SKYLAKE(), "r1,mem:0x1000/8:w", (psc_config){.pause_at_stop = pauses});
        psc_result *result = run(counter, 1, 0);
        assert_int_equal(event_with(1)->is_on_pmu, !pauses);
        assert_false(event_with(0)->is_on_pmu);
        finish(counter, result);
    }
}

TEST(bound_to_a_cpu_only_multiplexing_is_extrapolated)
{
    psc_counter *counter = counter_on(SKYLAKE(), "r1,r2,r3,r4,r5", (psc_config){.cpus = "0"});
    psc_result *result = run(counter, 10, 30);
    assert_scaled(value_of(result, "r5"), 50 * MILLION, 5.0 / 40);
    finish(counter, result);
}

TEST(alder_lake_adds_its_core_types_unscaled)
{
    psc_counter *counter = counter_on(ALDER_LAKE(.has_watchdog = true),
                                      "{cycles,instructions,page-faults,cpu_core/event=3/}", defaults);
    psc_result *result = run(counter, 10, 30);
    assert_string_equal(group_sizes(), "2 3 1");
    assert_near(exact(result, "instructions"), 40 * MILLION, 0);
    assert_near(value_of(result, "instructions")->coverage, 1, 0);
    assert_near(exact(result, "page-faults"), 40 * MILLION, 0);
    assert_near(exact(result, "cpu_core/event=3/"), 30 * MILLION, 0);
    assert_near(value_of(result, "cpu_core/event=3/")->coverage, 0.25, 0);
    assert_contains(value_of(result, "cpu_core/event=3/")->note, "only on the cores of cpu_core");
    psc_result_free(result);

    result = run(counter, 0, 5);
    assert_near(exact(result, "cycles"), 5 * MILLION, 0);
    assert_unknown(value_of(result, "cpu_core/event=3/"), PSC_VALUE_NOT_COUNTED, "never ran on the CPUs");
    finish(counter, result);
}

TEST(alder_lake_scales_each_core_type_by_its_own_turns)
{
    psc_counter *counter = counter_on(ALDER_LAKE(.general_counters = 2),
                                      "cpu_core/event=1/,cpu_core/event=2/,branches", defaults);
    psc_result *result = run(counter, 10, 30);
    assert_scaled(value_of(result, "cpu_core/event=2/"), 20 * MILLION, 5.0 / 40);
    assert_scaled(value_of(result, "branches"), 40 * MILLION, 35.0 / 40);
    finish(counter, result);
}

static int refuse_branch_misses_on_atom(const struct scripted_event *event)
{
    const bool is_atom = event->pmu && strcmp(event->pmu->name, "cpu_atom") == 0;
    return is_atom && (uint32_t)event->attr.config == PERF_COUNT_HW_BRANCH_MISSES ? -ENOENT : 0;
}

TEST(alder_lake_opens_on_each_cpu_what_that_cpu_has)
{
    psc_counter *counter =
        counter_on(ALDER_LAKE(.rule = refuse_branch_misses_on_atom), "cycles,branch-misses",
                   (psc_config){.all_processes = true, .cpus = "2-5"});
    psc_result *result = run(counter, 10, 0);
    assert_near(exact(result, "cycles"), 40 * MILLION, 0);
    assert_near(exact(result, "branch-misses"), 20 * MILLION, 0);
    assert_contains(value_of(result, "branch-misses")->note, "only on the cores of cpu_core");
    assert_unknown(value_of(psc_result_part(result, 3), "branch-misses"), PSC_VALUE_NOT_COUNTED, "this CPU");
    finish(counter, result);
}

TEST(alder_lake_plans_for_a_core_type_that_it_is_not_on)
{
    psc_counter *counter = counter_on(ALDER_LAKE(.has_watchdog = true), "cpu_atom/event=0x3c/", defaults);
    assert_ok(psc_counter_add(counter,
                              "cpu_atom/event=1/,cpu_atom/event=2/,cpu_atom/event=3/,cpu_atom/event=4/,"
                              "cpu_atom/event=5/,cpu_atom/event=6/",
                              PSC_SCHEDULE_APPEND));
    psc_result *result = run(counter, 0, 10);
    assert_scaled(value_of(result, "cpu_atom/event=6/"), 60 * MILLION, 0.5);
    finish(counter, result);
}

TEST(sapphire_rapids_leads_top_down_with_slots)
{
    for (int names_slots = 0; names_slots < 2; names_slots++) {
        psc_counter *counter = counter_on(SAPPHIRE_RAPIDS(.has_watchdog = true, .allows_user_reads = true),
                                          "r1,topdown-retiring,topdown-be-bound", defaults);
        assert_ok(psc_counter_add(counter, names_slots ? "slots" : "r1", PSC_SCHEDULE_APPEND));
        psc_result *result = run(counter, 1, 0);
        assert_string_equal(group_sizes(), "4");
        assert_ptr_equal(event_with(0x8300)->leader, event_with(0x400));
        assert_null(event_with(0x8300)->page); /* its register holds packed fractions */
        assert_int_equal(psc_result_count(result), 3 + names_slots);
        assert_near(exact(result, "topdown-retiring"), 0x8000 * MILLION, 0);
        finish(counter, result);
    }
}

static double packages_of(const char *pmu)
{
    return scripted_pmu_named(pmu)->cpu_count;
}

TEST(package_events_count_once_each_and_boxes_add_up)
{
    psc_catalog *catalog = scripted_boot(SKYLAKE());
    psc_counter *counter = counter_of("r1,power/energy-pkg/,uncore_imc/cas_count_read/",
                                      PSC_OPTS(psc_config, .catalog = catalog, .exclude_kernel = true));
    psc_result *result = run(counter, 10, 0);
    const double energy = 2 * 10 * MILLION * 0x1p-32, lines = 0x304 * 10 * MILLION;
    assert_near(exact(result, "power/energy-pkg/"), energy * packages_of("power"), 1e-12);
    assert_string_equal(value_of(result, "power/energy-pkg/")->unit, "Joules");
    assert_near(exact(result, "uncore_imc/cas_count_read/"),
                2 * packages_of("uncore_imc_0") * lines * 64 / 0x1p20, 1e-3);
    assert_false(value_of(result, "power/energy-pkg/")->user_only);
    assert_int_equal(psc_result_describe(psc_result_part(result, 1))->cpu, 0);
    assert_near(exact(psc_result_part(result, 1), "power/energy-pkg/"), energy, 1e-12);
    finish(counter, result);
}

TEST(an_ordinary_user_gets_user_counts_and_no_package)
{
    psc_counter *counter = counter_on(ZEN_4(.is_unprivileged = true), "cycles,power/energy-pkg/",
                                      (psc_config){.keep_going = true});
    psc_result *result = run(counter, 10, 0);
    assert_near(exact(result, "cycles"), 10 * MILLION, 0);
    assert_true(value_of(result, "cycles")->user_only);
    assert_unknown(value_of(result, "power/energy-pkg/"), PSC_VALUE_UNAVAILABLE, "CAP_PERFMON");
    finish(counter, result);
}

TEST(slots_cannot_count_a_package)
{
    psc_counter *counter = counter_on(ZEN_4(), "power/energy-pkg/", (psc_config){.thread_slots = 2});
    assert_fails(psc_counter_open(counter), ENOTSUP, "whole package");
    finish(counter, NULL);
}

TEST(a_misleading_name_carries_its_warning)
{
    psc_counter *counter = counter_on(ZEN_4(), "cache-misses", defaults);
    psc_result *result = run(counter, 1, 0);
    assert_contains(value_of(result, "cache-misses")->note, "level 2 cache");
    finish(counter, result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skylake_fills_its_fixed_and_general_counters),
        cmocka_unit_test(skylake_splits_a_group_that_the_watchdog_would_starve),
        cmocka_unit_test(a_group_that_could_never_run_is_refused),
        cmocka_unit_test(zen_4_has_five_counters_beside_the_watchdog),
        cmocka_unit_test(separate_and_the_manual_limits),
        cmocka_unit_test(the_inputs_of_a_metric_share_a_group_and_its_standing),
        cmocka_unit_test(a_pinned_event_without_a_counter_says_so_and_recovers),
        cmocka_unit_test(only_what_costs_is_turned_off_at_stop),
        cmocka_unit_test(bound_to_a_cpu_only_multiplexing_is_extrapolated),
        cmocka_unit_test(alder_lake_adds_its_core_types_unscaled),
        cmocka_unit_test(alder_lake_scales_each_core_type_by_its_own_turns),
        cmocka_unit_test(alder_lake_opens_on_each_cpu_what_that_cpu_has),
        cmocka_unit_test(alder_lake_plans_for_a_core_type_that_it_is_not_on),
        cmocka_unit_test(sapphire_rapids_leads_top_down_with_slots),
        cmocka_unit_test(package_events_count_once_each_and_boxes_add_up),
        cmocka_unit_test(an_ordinary_user_gets_user_counts_and_no_package),
        cmocka_unit_test(slots_cannot_count_a_package),
        cmocka_unit_test(a_misleading_name_carries_its_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
