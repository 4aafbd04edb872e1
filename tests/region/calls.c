/* Calls that are short, recursive, interleaved or never ended, in one thread. */
#include "regions.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

static char *pages;

/* Exactly one page fault each. */
static void take_faults(size_t count)
{
    touch_pages(pages, count);
    pages += count * (size_t)sysconf(_SC_PAGESIZE);
}

static void assert_calls(const char *name, uint64_t calls, double faults)
{
    assert_int_equal(region_now(name)->calls, calls);
    assert_about(value_now(name, "page-faults")->total->value, faults);
}

static jmp_buf escape;

static __attribute__((noinline)) void handle(bool escapes)
{
    psc_region_begin("request");
    if (escapes)
        longjmp(escape, 1);
    take_faults(2);
    psc_region_end("request");
    __asm__ volatile(""); /* no tail call */
}

static void try_to_handle(bool escapes)
{
    if (!setjmp(escape))
        handle(escapes);
}

REGION_TEST(missed_ends_hide_no_later_call_and_add_nothing)
{
    pages = map_fresh_pages(3 * 4000);
    for (int i = 0; i < 4000; i++) {
        try_to_handle(i % 10 == 3);
        take_faults(1);
    }
    assert_calls("request", 3600, 2 * 3600);
    assert_contains(psc_region_report_warning(psc_region_report_new(), 0), "leaves out 400 calls");
}

static __attribute__((noinline)) void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    psc_region_begin("tree");
    take_faults(10);
    if (depth > 1)
        descend(depth - 1);
    take_faults(10);
    psc_region_end("tree");
}

REGION_TEST(recursion_is_one_call_however_deep)
{
    pages = map_fresh_pages(20 * 1100);
    descend(1000);
    take_faults(100);
    descend(3);
    descend(1);
    assert_calls("tree", 3, 20 * 1004);
    assert_faults(value_now("tree", "page-faults")->min, 20);
}

enum { COROUTINES = 300, ROUNDS = 10, STACK_SIZE = 64 * 1024 };

static ucontext_t scheduler, coroutines[COROUTINES];
static size_t running;

static void serve(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        psc_region_begin("request");
        take_faults(3);
        swapcontext(&coroutines[running], &scheduler);
        psc_region_end("request");
    }
}

static void interleave(size_t count)
{
    char *stacks = map_fresh_pages(count * STACK_SIZE / 4096);
    memset(stacks, 0, count * STACK_SIZE);
    pages = map_fresh_pages(3 * ROUNDS * count);
    for (size_t i = 0; i < count; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = stacks + i * STACK_SIZE, .ss_size = STACK_SIZE};
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], serve, 0);
    }
    for (size_t step = 0; step < (ROUNDS + 1) * count; step++) {
        running = step % count;
        swapcontext(&scheduler, &coroutines[running]);
    }
}

REGION_TEST(each_call_of_two_coroutines_counts_and_their_work_once)
{
    interleave(2);
    assert_int_equal(region_now("request")->calls, 2 * ROUNDS);
    assert_faults(value_now("request", "page-faults")->total->value, 3 * 2 * ROUNDS);
}

REGION_TEST(so_it_is_with_more_coroutines_than_are_kept_track_of)
{
    const double start = seconds_on(CLOCK_MONOTONIC);
    interleave(COROUTINES);
    const double elapsed = seconds_on(CLOCK_MONOTONIC) - start;
    assert_calls("request", COROUTINES * ROUNDS, 3 * COROUTINES * ROUNDS);
    assert_true(value_now("request", "seconds")->total->value <= elapsed);
}

REGION_TEST(an_event_loop_has_a_call_for_each_request)
{
    pages = map_fresh_pages(6000);
    for (volatile int step = 0; step < 1004; step++) {
        if (step < 1000)
            psc_region_begin("request");
        take_faults(5);
        if (step >= 4)
            psc_region_end("request");
    }
    assert_calls("request", 1000, 5 * 1004);
}

static __attribute__((noinline)) void compute(int times)
{
    static volatile double sum;
    for (int i = 0; i < 100 * times; i++)
        sum = sum + i;
}

/* The least of several rounds has had the CPU to itself. Two reads take about three times the work. */
REGION_TEST(time_leaves_out_our_reads)
{
    enum { CALLS = 200 };
    for (int round = 0; round < 100; round++) {
        psc_region_begin("around");
        for (int i = 0; i < CALLS; i++) {
            psc_region_begin("many");
            compute(1);
            psc_region_end("many");
        }
        psc_region_end("around");
        psc_region_begin("one");
        compute(CALLS);
        psc_region_end("one");
    }
    const double one = value_now("one", "task-clock")->min;
    assert_true(value_now("many", "task-clock")->min * CALLS < 1.5 * one);
    assert_true(value_now("around", "task-clock")->min < 2 * one);
    assert_true(value_now("around", "seconds")->min < 2e-9 * one);
    assert_false(value_now("one", "task-clock")->total->includes_overhead);
}

REGION_TEST(what_remains_of_our_cost_is_in_the_standing)
{
    for (int i = 0; i < 1000; i++) {
        psc_region_begin("empty");
        psc_region_end("empty");
    }
    const psc_value *time = value_now("empty", "task-clock")->total;
    if (time->value < 1000 * 800) /* or else one of the calls was interrupted */
        assert_true(time->includes_overhead && strstr(time->note, "begin and end"));
    assert_false(value_now("empty", "page-faults")->total->includes_overhead);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missed_ends_hide_no_later_call_and_add_nothing),
        cmocka_unit_test(recursion_is_one_call_however_deep),
        cmocka_unit_test(each_call_of_two_coroutines_counts_and_their_work_once),
        cmocka_unit_test(so_it_is_with_more_coroutines_than_are_kept_track_of),
        cmocka_unit_test(an_event_loop_has_a_call_for_each_request),
        cmocka_unit_test(time_leaves_out_our_reads),
        cmocka_unit_test(what_remains_of_our_cost_is_in_the_standing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
