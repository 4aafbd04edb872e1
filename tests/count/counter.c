/* One thread's counter on the real kernel. */
#include "counting.h"

#include <time.h>

static volatile long watched;

TEST(each_start_begins_a_new_interval)
{
    psc_counter *counter = counter_of("page-faults", NULL);
    count_faults(counter, 1000);
    assert_faults(exact_now(counter, "page-faults"), 1000);
    fault(500);
    count_faults(counter, 300);
    fault(500);
    assert_faults(exact_now(counter, "page-faults"), 300);
    psc_counter_free(counter);
}

TEST(accumulating_adds_intervals_until_reset)
{
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .accumulate = true));
    count_faults(counter, 400);
    fault(500);
    count_faults(counter, 300);
    assert_faults(exact_now(counter, "page-faults"), 700);

    assert_ok(psc_counter_reset(counter));
    psc_result *result = result_of(counter);
    assert_unknown(value_of(result, "page-faults"), PSC_VALUE_NOT_COUNTED, "never started");
    psc_result_free(result);

    assert_ok(psc_counter_start(counter));
    fault(200);
    assert_ok(psc_counter_reset(counter));
    fault(100);
    assert_ok(psc_counter_stop(counter));
    assert_faults(exact_now(counter, "page-faults"), 100);
    psc_counter_free(counter);
}

TEST(a_watchpoint_counts_exactly_under_every_schedule)
{
    for (psc_schedule schedule = PSC_SCHEDULE_APPEND; schedule <= PSC_SCHEDULE_GROUP; schedule++) {
        char names[128];
        snprintf(names, sizeof names, "task-clock,%s,page-faults,seconds", writes_to(&watched));
        psc_counter *counter = psc_counter_new(NULL);
        assert_ok(psc_counter_add(counter, names, schedule));
        for (int round = 1; round <= 2; round++) {
            write_times(&watched, 7);
            assert_ok(psc_counter_start(counter));
            write_times(&watched, 100 * round);
            fault(200);
            assert_ok(psc_counter_stop(counter));
            assert_near(exact_now(counter, writes_to(&watched)), 100 * round, 0);
            assert_faults(exact_now(counter, "page-faults"), 200);
            assert_true(exact_now(counter, "task-clock") > 0);
        }
        psc_counter_free(counter);
    }
}

TEST(values_keep_their_order_and_come_once)
{
    psc_counter *counter = counter_of("minor-faults,seconds,faults,minor-faults", NULL);
    assert_ok(
        psc_counter_add(counter, "seconds,{faults,major-faults},{faults,cpu-clock}", PSC_SCHEDULE_APPEND));
    assert_int_equal(psc_counter_value_count(counter), 6);
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);

    const char *const names[] = {"minor-faults", "seconds",  "faults",
                                 "major-faults", "faults#2", "cpu-clock"};
    assert_int_equal(psc_result_count(result), 6);
    for (size_t i = 0; i < 6; i++)
        assert_string_equal(psc_result_at(result, i)->name, names[i]);
    assert_null(psc_result_at(result, 6));
    assert_faults(exact(result, "faults#2"), 100);
    assert_null(psc_result_find(result, "page-faults"));
    assert_contains(psc_last_error(), "no value 'page-faults'");
    psc_result_free(result);
}

TEST(times_are_wall_time_in_their_units)
{
    psc_counter *counter = counter_of("seconds,ms,microseconds,ns", NULL);
    assert_ok(psc_counter_start(counter));
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    assert_ok(psc_counter_stop(counter));
    psc_result *result = last_result_of(counter);
    const double nanoseconds = exact(result, "ns");
    assert_true(nanoseconds >= 2e7);
    assert_near(exact(result, "seconds"), nanoseconds / 1e9, 0);
    assert_near(exact(result, "ms"), nanoseconds / 1e6, 0);
    assert_near(exact(result, "microseconds"), nanoseconds / 1e3, 0);
    assert_int_equal(value_of(result, "ms")->kind, PSC_KIND_TIME);
    psc_result_free(result);
}

TEST(a_divisor_applies_to_events_and_times_but_not_metrics)
{
    psc_catalog *catalog = psc_catalog_new(NULL);
    assert_ok(psc_catalog_define_metric(catalog, "twice",
                                        PSC_OPTS(psc_metric_definition, .formula = "2 * 'minor-faults'")));
    psc_counter *counter = counter_of("twice,page-faults,ns", PSC_OPTS(psc_config, .catalog = catalog));
    psc_catalog_free(catalog);
    count_faults(counter, 1000);

    psc_result *whole = result_of(counter), *each = psc_counter_result(counter, 8);
    assert_int_equal(psc_result_count(whole), 3); /* the metric's input stays unseen */
    assert_faults(exact(whole, "twice") / 2, 1000);
    assert_near(exact(each, "twice"), exact(whole, "twice"), 0);
    assert_near(exact(each, "page-faults"), exact(whole, "page-faults") / 8, 0);
    assert_near(exact(each, "ns"), exact(whole, "ns") / 8, 0);
    assert_int_equal(value_of(each, "page-faults")->raw, exact(whole, "page-faults"));
    assert_null(psc_counter_result(counter, 0));
    assert_null(psc_counter_result(counter, NAN));
    assert_contains(psc_last_error(), "above 0");
    psc_result_free(whole);
    psc_result_free(each);
    psc_counter_free(counter);
}

TEST(a_running_counter_can_be_read)
{
    psc_counter *counter = counter_of(writes_to(&watched), PSC_OPTS(psc_config, .keep_going = true));
    assert_ok(psc_counter_add(counter, "instructions", PSC_SCHEDULE_APPEND));
    double values[3];
    assert_ok(psc_counter_start(counter));
    write_times(&watched, 10);
    assert_ok(psc_counter_read(counter, values, 2));
    assert_near(values[0], 10, 0);
    assert_true(machine_has_pmu() || isnan(values[1]));
    write_times(&watched, 5);
    assert_near(exact_now(counter, writes_to(&watched)), 15, 0);
    assert_fails(psc_counter_read(counter, values, 3), EINVAL, "the counter has 2");
    psc_counter_free(counter);
}

TEST(laps_add_up_to_the_whole)
{
    psc_counter *counter = counter_of(writes_to(&watched), NULL);
    assert_ok(psc_counter_add(counter, "seconds", PSC_SCHEDULE_APPEND));
    assert_null(psc_counter_lap(counter, 1));
    assert_ok(psc_counter_start(counter));
    double elapsed = 0;
    for (int i = 1; i <= 3; i++) {
        write_times(&watched, 10 * i);
        psc_result *lap = psc_counter_lap(counter, 1);
        assert_near(exact(lap, writes_to(&watched)), 10 * i, 0);
        elapsed += exact(lap, "seconds");
        assert_near(psc_result_describe(lap)->elapsed, elapsed, 1e-12);
        psc_result_free(lap);
    }
    assert_ok(psc_counter_stop(counter));
    assert_near(exact_now(counter, writes_to(&watched)), 60, 0);
    psc_counter_free(counter);
}

TEST(pause_and_close_stop_the_interval_and_keep_the_result)
{
    const size_t descriptors = open_descriptors();
    psc_counter *counter = counter_of("page-faults", NULL);
    assert_ok(psc_counter_start(counter));
    fault(100);
    assert_ok(psc_counter_pause(counter));
    fault(500);
    assert_faults(exact_now(counter, "page-faults"), 100);

    assert_ok(psc_counter_start(counter));
    fault(200);
    psc_counter_close(counter);
    assert_int_equal(open_descriptors(), descriptors);
    assert_faults(exact_now(counter, "page-faults"), 200);

    count_faults(counter, 300);
    assert_faults(exact_now(counter, "page-faults"), 300);
    psc_counter_free(counter);
    assert_int_equal(open_descriptors(), descriptors);
}

TEST(time_on_another_cpu_is_not_extrapolated)
{
    cpu_set_t allowed;
    int cpus[2];
    if (!find_two_cpus(&allowed, cpus))
        skip_because("it needs two CPUs");
    char list[16];
    snprintf(list, sizeof list, "%d", cpus[0]);
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .cpus = list));

    move_to(cpus[1]);
    count_faults(counter, 500);
    psc_result *never = result_of(counter);
    assert_ok(psc_counter_start(counter));
    fault(2000);
    move_to(cpus[0]);
    fault(300);
    assert_ok(psc_counter_stop(counter));
    sched_setaffinity(0, sizeof allowed, &allowed);
    psc_result *partly = last_result_of(counter);

    assert_unknown(value_of(never, "page-faults"), PSC_VALUE_NOT_COUNTED, "never ran on the CPUs");
    assert_faults(exact(partly, "page-faults"), 300);
    assert_true(value_of(partly, "page-faults")->coverage < 1);
    assert_contains(value_of(partly, "page-faults")->note, "not extrapolated");
    assert_int_equal(psc_result_describe(psc_result_part(partly, 0))->cpu, cpus[0]);
    psc_result_free(never);
    psc_result_free(partly);
}

TEST(without_the_kernel_values_say_so)
{
    psc_counter *counter =
        counter_of("page-faults,cpu-migrations", PSC_OPTS(psc_config, .exclude_kernel = may_count_kernel()));
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_faults(exact(result, "page-faults"), 100);
    assert_true(value_of(result, "page-faults")->user_only);
    if (!may_count_kernel())
        assert_contains(value_of(result, "page-faults")->note, "perf_event_paranoid");
    assert_unknown(value_of(result, "cpu-migrations"), PSC_VALUE_UNAVAILABLE, "only in the kernel");
    psc_result_free(result);
}

TEST(a_clock_never_claims_to_leave_out_the_kernel)
{
    psc_counter *counter = counter_of("task-clock,task-clock:u", NULL);
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_false(value_of(result, "task-clock")->user_only || value_of(result, "task-clock:u")->user_only);
    assert_string_equal(value_of(result, "task-clock")->note, "");
    assert_contains(value_of(result, "task-clock:u")->note, "whichever is excluded");
    psc_result_free(result);
}

TEST(nothing_is_counted_before_the_exec)
{
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .start_on_exec = true));
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_unknown(value_of(result, "page-faults"), PSC_VALUE_NOT_COUNTED, "never ran");
    psc_result_free(result);
}

TEST(debug_prints_the_attributes)
{
    struct capture capture;
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .debug = capture_begin(&capture)));
    assert_ok(psc_counter_open(counter));
    psc_counter_free(counter);
    char *text = capture_end(&capture);
    assert_contains(text, "page-faults");
    assert_contains(text, "config");
    free(text);
}

TEST(ten_thousand_cycles_leak_no_descriptor)
{
    if (is_guest())
        skip_because("it is slow under emulation, which adds nothing to it");
    const size_t descriptors = open_descriptors();
    psc_counter *counter = counter_of("page-faults,task-clock", NULL);
    psc_counter *keeper =
        counter_of("page-faults,task-clock", NULL); /* spares the kernel patching its code each time */
    assert_ok(psc_counter_open(keeper));
    for (int i = 0; i < 10000; i++) {
        assert_ok(psc_counter_start(counter));
        assert_ok(psc_counter_stop(counter));
        psc_counter_close(counter);
    }
    count_faults(counter, 100);
    assert_faults(exact_now(counter, "page-faults"), 100);
    psc_counter_free(counter);
    psc_counter_free(keeper);
    assert_int_equal(open_descriptors(), descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_start_begins_a_new_interval),
        cmocka_unit_test(accumulating_adds_intervals_until_reset),
        cmocka_unit_test(a_watchpoint_counts_exactly_under_every_schedule),
        cmocka_unit_test(values_keep_their_order_and_come_once),
        cmocka_unit_test(times_are_wall_time_in_their_units),
        cmocka_unit_test(a_divisor_applies_to_events_and_times_but_not_metrics),
        cmocka_unit_test(a_running_counter_can_be_read),
        cmocka_unit_test(laps_add_up_to_the_whole),
        cmocka_unit_test(pause_and_close_stop_the_interval_and_keep_the_result),
        cmocka_unit_test(time_on_another_cpu_is_not_extrapolated),
        cmocka_unit_test(without_the_kernel_values_say_so),
        cmocka_unit_test(a_clock_never_claims_to_leave_out_the_kernel),
        cmocka_unit_test(nothing_is_counted_before_the_exec),
        cmocka_unit_test(debug_prints_the_attributes),
        cmocka_unit_test(ten_thousand_cycles_leak_no_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
