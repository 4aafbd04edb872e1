/* Counts that need no perf event. These tests hold with perf_event_open, at any paranoia, and without it. */
#include "counting.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 10000 };

/* Asked of the kernel directly: an allowed call fails on its NULL argument. */
static bool is_forbidden(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 && errno != EFAULT;
}

static double cpu_time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void assert_source(const psc_value *value, psc_value_source source)
{
    assert_int_equal(value->source, source);
    if (source != PSC_FROM_DEFAULT)
        assert_contains(value->note, psc_value_source_name(source));
}

TEST(faults_and_the_clock_with_default_settings)
{
    psc_counter *counter = counter_of("page-faults,minor-faults,task-clock,user_time,system_time", NULL);
    char *pages = map_fresh_pages(PAGES);
    assert_ok(psc_counter_start(counter));
    const double start = cpu_time_now();
    touch_pages(pages, PAGES);
    const double spent = cpu_time_now() - start;
    assert_ok(psc_counter_stop(counter));
    unmap_pages(pages, PAGES);

    psc_result *result = last_result_of(counter);
    assert_faults(exact(result, "page-faults"), PAGES);
    assert_faults(exact(result, "minor-faults"), PAGES);
    assert_true(exact(result, "task-clock") >= 0.9 * spent);
    assert_near(exact(result, "user_time") + exact(result, "system_time"), spent, 0.1 * spent);
    assert_source(value_of(result, "page-faults"),
                  may_count_kernel() ? PSC_FROM_DEFAULT : PSC_FROM_GETRUSAGE);
    assert_source(value_of(result, "task-clock"), is_forbidden() ? PSC_FROM_CPU_CLOCK : PSC_FROM_DEFAULT);
    assert_false(value_of(result, "page-faults")->user_only);
    psc_result_free(result);
}

TEST(each_sleep_is_a_context_switch)
{
    psc_counter *counter = counter_of("context-switches", NULL);
    assert_ok(psc_counter_start(counter));
    for (int i = 0; i < 20; i++)
        usleep(1000);
    assert_ok(psc_counter_stop(counter));
    psc_result *result = last_result_of(counter);
    assert_in_range(exact(result, "context-switches"), 18, 60);
    assert_source(value_of(result, "context-switches"),
                  may_count_kernel() ? PSC_FROM_DEFAULT : PSC_FROM_GETRUSAGE);
    psc_result_free(result);
}

static void *take_faults(void *argument)
{
    fault(PAGES);
    return argument;
}

TEST(a_whole_process_with_its_threads_and_children)
{
    psc_counter *counter =
        counter_of("page-faults", PSC_OPTS(psc_config, .existing_threads = true, .child_threads = true));
    assert_ok(psc_counter_start(counter));
    pthread_t thread;
    pthread_create(&thread, NULL, take_faults, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(take_faults(NULL) != NULL);
    wait(NULL);
    assert_ok(psc_counter_stop(counter));
    assert_in_range(exact_now(counter, "page-faults"), 2 * PAGES, 2 * PAGES + 5 * STRAY_FAULTS);
    psc_counter_free(counter);
}

static void *stop(void *counter)
{
    take_faults(NULL);
    assert_ok(psc_counter_stop(counter));
    return NULL;
}

TEST(another_thread_may_stop_the_counter)
{
    psc_counter *counter = counter_of("page-faults,context-switches", NULL);
    assert_ok(psc_counter_start(counter));
    fault(500);
    pthread_t thread;
    pthread_create(&thread, NULL, stop, counter);
    pthread_join(thread, NULL);
    assert_faults(exact_now(counter, "page-faults"), 500);
    assert_in_range(exact_now(counter, "context-switches"), 0, 100);
    psc_counter_free(counter);
}

TEST(nothing_stands_in_for_another_quantity)
{
    psc_counter *counter =
        counter_of("page-faults:u,cpu-migrations,cycles", PSC_OPTS(psc_config, .keep_going = true));
    count_faults(counter, 1);
    psc_result *result = last_result_of(counter);
    for (size_t i = 0; i < psc_result_count(result); i++)
        assert_unknown(psc_result_at(result, i), PSC_VALUE_UNAVAILABLE, "PERFMON");
    psc_result_free(result);

    counter = counter_of("page-faults", PSC_OPTS(psc_config, .strict = true));
    assert_fails(psc_counter_open(counter), EPERM, "page-faults");
    psc_counter_free(counter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_and_the_clock_with_default_settings),
        cmocka_unit_test(each_sleep_is_a_context_switch),
        cmocka_unit_test(a_whole_process_with_its_threads_and_children),
        cmocka_unit_test(another_thread_may_stop_the_counter),
    };
    const struct CMUnitTest forbidden_tests[] = {cmocka_unit_test(nothing_stands_in_for_another_quantity)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures + (is_forbidden() ? cmocka_run_group_tests(forbidden_tests, NULL, NULL) : 0);
}
