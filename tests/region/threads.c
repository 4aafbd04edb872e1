/* Regions in programs with threads and children. Page faults are the known amount of work. */
#include "regions.h"

enum { PAGES = 4000, WORKERS = 3 };

static pthread_barrier_t barrier;

static void *work(void *argument)
{
    fault(PAGES);
    return argument;
}

REGION_TEST(threads_that_a_region_starts_are_counted)
{
    assert_ok(psc_region_begin("solve"));
    run_threads(WORKERS, work);
    fault(2 * PAGES);
    assert_ok(psc_region_end("solve"));
    run_threads(1, work);

    const psc_region_value *faults = value_now("solve", "page-faults");
    assert_int_equal(faults->total->status, PSC_VALUE_EXACT);
    assert_false(faults->total->this_thread_only);
    assert_about(faults->total->value, (WORKERS + 2) * PAGES);
    assert_near(faults->all_threads->value, faults->total->value, 0);
    assert_near(faults->max, faults->total->value, 0);
    assert_about(faults->own->value, 2 * PAGES);
    assert_true(faults->own->this_thread_only);

    const psc_region_thread *rest = psc_region_thread_at(region_now("solve"), 1);
    for (size_t i = 2; rest->tid != PSC_UNKNOWN; i++) /* a thread is still listed just after its join */
        assert_made(rest = psc_region_thread_at(region_now("solve"), i));
    assert_true(psc_region_thread_value(rest, "page-faults")->value > PAGES);
}

REGION_TEST(children_are_counted)
{
    assert_ok(psc_region_begin("solve"));
    for (int i = 0; i < 2; i++) {
        if (fork() == 0) {
            fault(3 * PAGES);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
    assert_ok(psc_region_end("solve"));
    assert_about(value_now("solve", "page-faults")->total->value, 6 * PAGES);
}

static size_t pool_pages = PAGES;

/* Worker number n takes n + 1 times the faults of the first, each time that it is let go. */
static void *serve_in_pool(void *number)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        fault(((size_t)number + 1) * pool_pages);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void start_pool(void)
{
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (size_t i = 0; i < WORKERS; i++)
        pthread_create(&(pthread_t){0}, NULL, serve_in_pool, (void *)i);
}

static void use_pool(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

REGION_TEST(a_pool_that_was_there_before_has_rows_and_an_imbalance)
{
    start_pool();
    for (int call = 0; call < 2; call++) {
        use_pool();
        assert_ok(psc_region_begin("query"));
        use_pool();
        assert_ok(psc_region_end("query"));
    }
    const psc_region_value *faults = value_now("query", "page-faults");
    assert_about(faults->total->value, 2 * (1 + 2 + 3) * PAGES);
    assert_about(faults->min, (1 + 2 + 3) * PAGES);
    assert_about(faults->thread_min, 2 * PAGES);
    assert_about(faults->thread_max, 2 * 3 * PAGES);
    assert_near(faults->thread_imbalance, 0.5, is_sanitized() ? 0.3 : 0.02); /* the caller only waits */
    assert_int_equal(psc_region_thread_at(region_now("query"), 0)->calls, 2);
    assert_int_equal(psc_region_thread_at(region_now("query"), WORKERS)->calls, 0);
}

/* The first call is too short to pay for a look at each worker in the second, which faults more often. */
REGION_TEST(the_rows_of_a_pool_add_up_when_its_calls_differ)
{
    start_pool();
    use_pool();
    for (int call = 0; call < 2; call++) {
        pool_pages = call == 0 ? PAGES / 8 : PAGES / 2;
        assert_ok(psc_region_begin("query"));
        use_pool();
        usleep(call == 0 ? 3000 : 0);
        assert_ok(psc_region_end("query"));
    }
    const psc_region_value *faults = value_now("query", "page-faults");
    const size_t first_worker = PAGES / 8 + PAGES / 2;
    assert_about(faults->total->value, (1 + 2 + 3) * first_worker);
    assert_about(faults->thread_max, 3 * first_worker);

    size_t workers = 0;
    const psc_region *query = region_now("query");
    for (size_t i = 0; psc_region_thread_at(query, i); i++) {
        const double count = psc_region_thread_value(psc_region_thread_at(query, i), "page-faults")->value;
        if (count < 100) /* the caller, or a sanitizer's own thread */
            continue;
        workers++;
        assert_about(count, workers * first_worker);
    }
    assert_int_equal(workers, WORKERS);
}

static void *enter_and_work(void *number)
{
    psc_region_begin("kernel");
    pthread_barrier_wait(&barrier);
    fault(((size_t)number + 1) * PAGES);
    pthread_barrier_wait(&barrier);
    psc_region_end("kernel");
    return NULL;
}

REGION_TEST(a_region_that_every_worker_enters_counts_nothing_twice)
{
    pthread_barrier_init(&barrier, NULL, WORKERS);
    const double start = seconds_on(CLOCK_MONOTONIC);
    assert_ok(psc_region_begin("solve"));
    run_threads(WORKERS, enter_and_work);
    assert_ok(psc_region_end("solve"));
    const double elapsed = seconds_on(CLOCK_MONOTONIC) - start;

    const psc_region_value *faults = value_now("kernel", "page-faults");
    assert_about(faults->total->value, (1 + 2 + 3) * PAGES);
    assert_about(faults->all_threads->value, (1 + 2 + 3) * PAGES);
    assert_near(faults->thread_imbalance, 0.5, is_sanitized() ? 0.3 : 0.02);
    const psc_region_value *seconds = value_now("kernel", "seconds");
    assert_true(seconds->max <= seconds->total->value && seconds->total->value <= elapsed);

    /* With several threads in regions, each region leads with its own. */
    faults = value_now("solve", "page-faults");
    assert_true(faults->total->value < PAGES && faults->total->this_thread_only);
    assert_about(faults->all_threads->value, (1 + 2 + 3) * PAGES);
}

static void *enter_and_start_threads(void *argument)
{
    psc_region_begin("job");
    pthread_barrier_wait(&barrier);
    run_threads(2, work);
    psc_region_end("job");
    return argument;
}

REGION_TEST(the_workers_of_overlapping_calls_are_counted_once)
{
    pthread_barrier_init(&barrier, NULL, 2);
    run_threads(2, enter_and_start_threads);
    assert_about(value_now("job", "page-faults")->all_threads->value, 4 * PAGES);
}

REGION_TEST(short_calls_go_without_the_other_threads_and_say_so)
{
    assert_ok(psc_region_begin("loop"));
    for (int i = 0; i < 20000; i++) {
        assert_ok(psc_region_begin("short"));
        assert_ok(psc_region_end("short"));
    }
    const psc_region_value *alone = value_now("short", "page-faults");
    assert_int_equal(alone->all_threads->status, PSC_VALUE_EXACT);
    assert_false(alone->total->this_thread_only);

    run_threads(2, work);
    assert_ok(psc_region_end("loop"));
    const psc_region_value *faults = value_now("short", "page-faults");
    assert_unknown(faults->all_threads, PSC_VALUE_NOT_COUNTED, "over 1% of the region");
    assert_true(faults->total->status == PSC_VALUE_EXACT && faults->total->this_thread_only);
    assert_true(value_now("loop", "page-faults")->total->value >= 2 * PAGES);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void *take_turns(void *argument)
{
    for (int i = 0; i < 5; i++) {
        pthread_mutex_lock(&turn);
        psc_region_begin("step");
        spin(0.002);
        psc_region_end("step");
        pthread_mutex_unlock(&turn);
        sched_yield();
    }
    return argument;
}

REGION_TEST(the_wall_times_of_threads_that_take_turns_add_up)
{
    run_threads(1, take_turns);
    run_threads(WORKERS, take_turns);
    double sum = 0;
    const psc_region *step = region_now("step");
    for (size_t i = 0; psc_region_thread_at(step, i); i++)
        sum += psc_region_thread_value(psc_region_thread_at(step, i), "seconds")->value;
    assert_int_equal(step->threads, WORKERS + 1);
    assert_true(sum >= (WORKERS + 1) * 5 * 0.002);
    assert_near(psc_region_value_find(step, "seconds")->total->value, sum, sum / 1000);
    assert_true(psc_region_value_find(step, "cpus-utilized")->total->value <= 1.001);
}

static void *make_short_calls(void *argument)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 30000; i++) {
        psc_region_begin("crowded");
        psc_region_end("crowded");
    }
    return argument;
}

REGION_TEST(threads_that_keep_meeting_lose_no_call)
{
    pthread_barrier_init(&barrier, NULL, WORKERS);
    const double start = seconds_on(CLOCK_MONOTONIC);
    run_threads(WORKERS, make_short_calls);
    const double elapsed = seconds_on(CLOCK_MONOTONIC) - start;
    assert_int_equal(region_now("crowded")->calls, WORKERS * 30000);
    const psc_region_value *seconds = value_now("crowded", "seconds");
    assert_true(seconds->thread_max <= seconds->total->value && seconds->total->value <= elapsed);
}

static void *enter_once(void *argument)
{
    psc_region_begin("request");
    psc_region_end("request");
    return argument;
}

REGION_TEST(threads_that_come_and_go_share_a_row_past_a_limit)
{
    for (int i = 0; i < 1030; i++)
        run_threads(1, enter_once);
    const psc_region *request = region_now("request");
    assert_true(request->threads == 1030 && request->calls == 1030);
    assert_int_equal(psc_region_thread_at(request, 1024)->calls, 6);
    assert_null(psc_region_thread_at(request, 1025));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_a_region_starts_are_counted),
        cmocka_unit_test(children_are_counted),
        cmocka_unit_test(a_pool_that_was_there_before_has_rows_and_an_imbalance),
        cmocka_unit_test(the_rows_of_a_pool_add_up_when_its_calls_differ),
        cmocka_unit_test(a_region_that_every_worker_enters_counts_nothing_twice),
        cmocka_unit_test(the_workers_of_overlapping_calls_are_counted_once),
        cmocka_unit_test(short_calls_go_without_the_other_threads_and_say_so),
        cmocka_unit_test(the_wall_times_of_threads_that_take_turns_add_up),
        cmocka_unit_test(threads_that_keep_meeting_lose_no_call),
        cmocka_unit_test(threads_that_come_and_go_share_a_row_past_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
