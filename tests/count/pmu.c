/* A real PMU driver: the emulated one of the guest, or the machine's own where a test holds there too. */
#include "counting.h"

#include <sys/wait.h>
#include <unistd.h>

#define need_guest() \
    if (!is_guest()) \
    skip_because("it needs the emulated PMU, whose counts and counters are known")

/* Exactly twice as many instructions as turns. */
static inline __attribute__((always_inline)) void spin(uint64_t turns)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
    (void)turns;
    skip_because("there is no loop of known length for this architecture");
#endif
}

static __attribute__((noinline)) psc_result *count_loop(psc_counter *counter, uint64_t instructions)
{
    const int start_error = psc_counter_start(counter);
    spin(instructions / 2);
    assert_ok(psc_counter_stop(counter) | start_error);
    return result_of(counter);
}

static double loop_count(psc_counter *counter, uint64_t instructions)
{
    psc_result *result = count_loop(counter, instructions);
    const double count = exact(result, psc_result_at(result, 0)->name);
    psc_result_free(result);
    return count;
}

static void allow_user_reads(bool allowed)
{
    if (is_guest())
        write_file("/proc/sys/kernel/perf_user_access", allowed ? "1" : "0");
}

/* Distinct names for the event that counts instructions: r8, r08, r008 and so on. */
static const char *instruction_events(int count)
{
    static char names[512];
    size_t length = 0;
    for (int i = 1; i <= count; i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%sr%0*x", i > 1 ? "," : "", i, 8);
    return names;
}

static psc_counter *user_counter(const char *names)
{
    return counter_of(names, PSC_OPTS(psc_config, .exclude_kernel = true));
}

TEST(a_loop_counts_as_its_length_plus_a_constant)
{
    if (!machine_has_pmu())
        skip_because("this machine has no PMU");
    for (int allowed = 0; allowed < 2; allowed++) {
        allow_user_reads(allowed);
        psc_counter *counter = user_counter("instructions");
        double constant = INFINITY, counted = INFINITY;
        for (int i = 0; i < 5; i++) { /* real CPUs add one for each interrupt */
            constant = fmin(constant, loop_count(counter, 2) - 2);
            counted = fmin(counted, loop_count(counter, 2000000));
        }
        assert_near(counted, 2000000 + constant, is_guest() ? 0 : 2000);
        if (is_guest()) /* before a read(), the library makes sure that the descriptor is still its own */
            assert_in_range(constant, 0, allowed ? 150 : 250);
        psc_counter_free(counter);
    }
}

TEST(twelve_events_on_six_counters_are_estimated_within_a_percent)
{
    need_guest();
    for (int allowed = 0; allowed < 2; allowed++) {
        allow_user_reads(allowed);
        psc_counter *counter = user_counter(instruction_events(12));
        psc_result *result = count_loop(counter, 200000000);
        assert_int_equal(psc_result_count(result), 12);
        for (size_t i = 0; i < 12; i++) {
            const psc_value *value = psc_result_at(result, i);
            assert_int_equal(value->status, PSC_VALUE_SCALED);
            assert_near(value->value, 2e8, 2e6);
            assert_near(value->coverage, 0.5, 0.05);
        }
        psc_result_free(result);
        psc_counter_free(counter);
    }
}

TEST(a_short_run_reports_the_events_that_never_ran)
{
    need_guest();
    psc_counter *counter = user_counter(instruction_events(12));
    size_t most_left_out = 0;
    for (int attempt = 0; attempt < 3; attempt++) { /* a tick may rotate the groups in one of them */
        psc_result *result = count_loop(counter, 100000);
        size_t left_out = 0;
        for (size_t i = 0; i < 12; i++) {
            const psc_value *value = psc_result_at(result, i);
            if (value->status == PSC_VALUE_NOT_COUNTED && ++left_out)
                assert_unknown(value, PSC_VALUE_NOT_COUNTED, "count for longer");
            else if (value->status ==
                     PSC_VALUE_EXACT) /* the first group also counts the reads of the second */
                assert_near(value->value, 100500, 500);
        }
        most_left_out = left_out > most_left_out ? left_out : most_left_out;
        psc_result_free(result);
    }
    assert_int_equal(most_left_out, 6);
    psc_counter_free(counter);
}

TEST(seven_events_all_count_when_appended_and_are_refused_as_a_group)
{
    need_guest();
    psc_counter *counter = psc_counter_new(PSC_OPTS(psc_config, .exclude_kernel = true));
    assert_fails(psc_counter_add(counter, instruction_events(7), PSC_SCHEDULE_GROUP), ENOSPC,
                 "could never run");
    assert_ok(psc_counter_add(counter, instruction_events(7), PSC_SCHEDULE_APPEND));
    psc_result *result = count_loop(counter, 100000000);
    for (size_t i = 0; i < 7; i++)
        assert_near(psc_result_at(result, i)->value, 1e8, 1e6);
    psc_result_free(result);
    psc_counter_free(counter);
}

TEST(every_register_can_be_read)
{
    need_guest();
    allow_user_reads(true);
    psc_counter *counter = user_counter("cycles");
    assert_ok(psc_counter_add(counter, instruction_events(6), PSC_SCHEDULE_APPEND));
    psc_result *result = count_loop(counter, 100000);
    for (size_t i = 0; i < 7; i++)
        assert_near(exact(result, psc_result_at(result, i)->name), 100150, 150);
    psc_result_free(result);
    psc_counter_free(counter);
}

TEST(a_count_survives_the_32_bit_wrap)
{
    need_guest();
    allow_user_reads(true);
    psc_counter *by_register = user_counter("instructions");
    psc_counter *by_kernel = counter_of("instructions:u", PSC_OPTS(psc_config, .exclude_user_reads = true));
    assert_ok(psc_counter_open(by_register));
    assert_ok(psc_counter_start(by_kernel));
    assert_near(loop_count(by_register, 4400000000), 4400000050, 50);
    assert_ok(psc_counter_stop(by_kernel));
    assert_near(exact_now(by_kernel, "instructions:u"), 4400000000, 1e6);
    psc_counter_free(by_register);
    psc_counter_free(by_kernel);
}

TEST(pinned_events_past_the_last_counter_say_so)
{
    need_guest();
    psc_counter *counter = psc_counter_new(PSC_OPTS(psc_config, .pinned = true, .exclude_kernel = true));
    assert_ok(psc_counter_add(counter, instruction_events(8), PSC_SCHEDULE_SEPARATE));
    psc_result *result = count_loop(counter, 1000000);
    assert_near(exact(result, "r8"), 1000000, 2000);
    assert_unknown(psc_result_at(result, 7), PSC_VALUE_NOT_COUNTED, "pinned");
    psc_result_free(result);
    psc_counter_free(counter);
}

TEST(an_empty_region_makes_no_system_call_and_adds_at_most_60_instructions)
{
    need_guest();
    allow_user_reads(true);
    psc_counter *counter = counter_of("instructions", NULL), *kernel = counter_of("instructions:k", NULL);
    assert_ok(psc_counter_open(counter));
    double added = INFINITY, in_kernel = INFINITY;
    for (int i = 0; i < 10; i++) {
        /* The first interval after a result also looks at the CPU time of other threads. */
        int error = psc_counter_start(counter);
        error |= psc_counter_stop(counter);
        error |= psc_counter_start(kernel);
        error |= psc_counter_start(counter);
        error |= psc_counter_stop(counter);
        assert_ok(psc_counter_stop(kernel) | error);
        added = fmin(added, exact_now(counter, "instructions"));
        in_kernel = fmin(in_kernel, exact_now(kernel, "instructions:k"));
    }
    assert_near(in_kernel, 0, 0);
    assert_in_range(added, 1, 60);
    psc_counter_free(counter);
    psc_counter_free(kernel);
}

TEST(a_forked_child_never_touches_the_missing_pages)
{
    if (!machine_has_pmu())
        skip_because("this machine has no PMU");
    allow_user_reads(true);
    psc_counter *counter = user_counter("instructions");
    assert_ok(psc_counter_start(counter));
    const pid_t child = fork();
    if (child == 0) {
        const int error = psc_counter_stop(counter);
        psc_counter_free(counter);
        _exit(error != -EPERM);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    spin(5000000);
    assert_ok(psc_counter_stop(counter));
    assert_near(exact_now(counter, "instructions"), 10500000, 500000);
    psc_counter_free(counter);
}

TEST(a_named_region_adds_at_most_150_instructions)
{
    need_guest();
    allow_user_reads(true);
    setenv("PERFSCOPE_EVENTS", "instructions,cycles-per-instruction", 1);
    setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
    for (int i = 0; i < 10; i++) {
        psc_region_begin("loop");
        spin(5000);
        psc_region_end("loop");
    }
    psc_region_report *report = psc_region_report_new();
    const psc_region *region = psc_region_report_find(report, "loop");
    assert_int_equal(region->calls, 10);
    assert_in_range(psc_region_value_at(region, 0)->min, 10000, 10150);
    assert_near(psc_region_value_at(region, 1)->total->value, 1, 0.01);
    psc_region_report_free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_counts_as_its_length_plus_a_constant),
        cmocka_unit_test(twelve_events_on_six_counters_are_estimated_within_a_percent),
        cmocka_unit_test(a_short_run_reports_the_events_that_never_ran),
        cmocka_unit_test(seven_events_all_count_when_appended_and_are_refused_as_a_group),
        cmocka_unit_test(every_register_can_be_read),
        cmocka_unit_test(a_count_survives_the_32_bit_wrap),
        cmocka_unit_test(pinned_events_past_the_last_counter_say_so),
        cmocka_unit_test(an_empty_region_makes_no_system_call_and_adds_at_most_60_instructions),
        cmocka_unit_test(a_forked_child_never_touches_the_missing_pages),
        cmocka_unit_test(a_named_region_adds_at_most_150_instructions),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    allow_user_reads(false);
    return failed;
}
