/* Named regions in one process. A watchpoint gives them exact counts. */
#include "count/counting.h"

#include <pthread.h>
#include <stdatomic.h>

static volatile long watched;
static psc_region_report *report;
static atomic_int failures;

static const psc_region *region_now(const char *name)
{
    psc_region_report_free(report);
    report = psc_region_report_new();
    assert_made(report);
    const psc_region *region = psc_region_report_find(report, name);
    assert_made(region);
    return region;
}

static void assert_writes(const char *name, uint64_t calls, double total, double min, double max)
{
    const psc_region *region = region_now(name);
    const psc_region_value *writes = psc_region_value_at(region, 0);
    assert_int_equal(region->calls, calls);
    assert_int_equal(writes->total->status, PSC_VALUE_EXACT);
    assert_near(writes->total->value, total, 0);
    assert_near(writes->min, min, 0);
    assert_near(writes->max, max, 0);
}

static bool warns_of(const char *part)
{
    for (size_t i = 0; psc_region_report_warning(report, i); i++) {
        if (strstr(psc_region_report_warning(report, i), part))
            return true;
    }
    return false;
}

static void call(const char *name, int writes)
{
    failures += psc_region_begin(name) != 0;
    write_times(&watched, writes);
    failures += psc_region_end(name) != 0;
}

TEST(nested_regions_have_calls_total_min_and_max)
{
    assert_ok(psc_region_begin("outer"));
    write_times(&watched, 1000);
    call("inner", 20);
    call("inner", 5);
    call("inner", 11);
    assert_ok(psc_region_end("outer"));
    write_times(&watched, 3);
    assert_writes("inner", 3, 36, 5, 20);
    assert_writes("outer", 1, 1036, 1036, 1036);

    const psc_region_value *seconds = psc_region_value_find(region_now("inner"), "seconds");
    assert_true(0 < seconds->min && seconds->min <= seconds->max && seconds->max < seconds->total->value);
    assert_null(psc_region_value_at(region_now("inner"), 3));
}

TEST(regions_may_overlap_and_recurse)
{
    assert_ok(psc_region_begin("first"));
    write_times(&watched, 1);
    assert_ok(psc_region_begin("second"));
    call("first", 10);
    assert_ok(psc_region_end("first"));
    write_times(&watched, 100);
    assert_ok(psc_region_end("second"));
    assert_writes("first", 1, 11, 11, 11);
    assert_writes("second", 1, 110, 110, 110);
}

TEST(names_may_come_from_one_buffer)
{
    if (is_guest())
        skip_because("it is slow under emulation, which adds nothing to it");
    char name[32];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 1000; i++) {
            snprintf(name, sizeof name, "step %d", i);
            assert_ok(psc_region_begin(name));
            write_times(&watched, i % 3);
            char copy[sizeof name];
            assert_ok(psc_region_end(memcpy(copy, name, sizeof name)));
        }
    }
    assert_writes("step 0", 2, 0, 0, 0);
    assert_writes("step 998", 2, 4, 2, 2);
}

TEST(mistakes_are_errors_and_reach_the_report)
{
    char long_name[257] = "";
    assert_fails(psc_region_end("never begun"), EINVAL, "this thread is not in it");
    assert_fails(psc_region_end(NULL), EINVAL, "NULL");
    assert_fails(psc_region_begin(NULL), EINVAL, "1 to 255 bytes");
    assert_fails(psc_region_begin(""), EINVAL, "1 to 255 bytes");
    assert_fails(psc_region_begin(memset(long_name, 'x', 256)), EINVAL, "1 to 255 bytes");

    assert_ok(psc_region_begin("open"));
    assert_unknown(psc_region_value_at(region_now("open"), 0)->total, PSC_VALUE_NOT_COUNTED,
                   "never finished");
    assert_true(warns_of("'open' leaves out 1 call that had not ended"));
    assert_true(warns_of("failed 5 times, first with: cannot end the region 'never begun'"));
    assert_ok(psc_region_end("open"));
}

static void *take_faults(void *argument)
{
    const size_t count = *(const size_t *)argument;
    char *pages = map_fresh_pages(count);
    failures += psc_region_begin("threaded") != 0;
    touch_pages(pages, count);
    failures += psc_region_end("threaded") != 0;
    unmap_pages(pages, count);
    failures += psc_region_begin("left open") != 0;
    return NULL;
}

TEST(threads_that_have_exited_keep_their_counts_but_no_descriptors)
{
    enum { THREADS = 8 };
    const size_t descriptors = open_descriptors();
    pthread_t threads[THREADS];
    size_t faults[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        faults[i] = 200 * (i + 1);
        pthread_create(&threads[i], NULL, take_faults, &faults[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(failures, 0);
    assert_int_equal(open_descriptors(), descriptors);

    const psc_region *region = region_now("threaded");
    const psc_region_value *value = psc_region_value_find(region, "page-faults");
    const psc_region_value *seconds = psc_region_value_find(region, "seconds");
    assert_int_equal(region->threads, THREADS);
    assert_faults(value->total->value / THREADS, 900);
    assert_faults(value->min, 200);
    assert_faults(value->max, 1600);
    assert_true(seconds->max <= seconds->total->value);
    assert_true(warns_of("'left open' leaves out 8 calls"));
}

static void *begin_when_cancelled(void *argument)
{
    pthread_cancel(pthread_self());
    psc_region_begin("cancelled");
    pthread_testcancel();
    return argument;
}

TEST(a_cancelled_thread_does_not_keep_the_lock)
{
    pthread_t thread;
    void *outcome;
    pthread_create(&thread, NULL, begin_when_cancelled, NULL);
    pthread_join(thread, &outcome);
    assert_ptr_equal(outcome, PTHREAD_CANCELED);
    assert_int_equal(region_now("cancelled")->threads, 1);
}

static atomic_bool is_done;

static void *call_until_done(void *argument)
{
    while (!is_done)
        call("busy", 2);
    return argument;
}

TEST(a_report_is_consistent_while_a_thread_goes_on)
{
    call("busy", 2);
    pthread_t thread;
    pthread_create(&thread, NULL, call_until_done, NULL);
    int inconsistent = 0;
    for (int i = 0; i < 20 || region_now("busy")->calls < 100; i++) {
        const psc_region *region = region_now("busy");
        inconsistent += psc_region_value_at(region, 0)->total->raw != 2 * region->calls;
    }
    is_done = true;
    pthread_join(thread, NULL);
    assert_int_equal(inconsistent + failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_regions_have_calls_total_min_and_max),
        cmocka_unit_test(regions_may_overlap_and_recurse),
        cmocka_unit_test(names_may_come_from_one_buffer),
        cmocka_unit_test(mistakes_are_errors_and_reach_the_report),
        cmocka_unit_test(threads_that_have_exited_keep_their_counts_but_no_descriptors),
        cmocka_unit_test(a_cancelled_thread_does_not_keep_the_lock),
        cmocka_unit_test(a_report_is_consistent_while_a_thread_goes_on),
    };
    char events[128];
    snprintf(events, sizeof events, "%s,page-faults,seconds", writes_to(&watched));
    setenv("PERFSCOPE_EVENTS", events, 1);
    setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
