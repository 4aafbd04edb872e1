/* Threads that come into being while a counter opens or runs.  */
#include "counting.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void *take_faults(void *argument)
{
    fault(1000);
    return argument;
}

static void *wait_at_barrier(void *argument)
{
    pthread_barrier_wait(&barrier);
    return argument;
}

/* A thread is still listed for a moment after it has been joined. */
static void wait_until_alone(void)
{
    struct stat tasks;
    while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3)
        sched_yield();
}

TEST(a_lone_thread_gets_no_warning)
{
    psc_counter *counter = counter_of("faults", NULL);
    for (int i = 0; i < 100; i++) {
        count_faults(counter, 1);
        psc_result *result = result_of(counter);
        assert_null(psc_result_warning(result, 0));
        psc_result_free(result);
    }
    psc_counter_free(counter);
}

TEST(a_thread_that_came_and_went_gets_a_warning_in_the_table)
{
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        psc_counter *counter = counter_of("faults", PSC_OPTS(psc_config, .child_threads = is_counted));
        assert_ok(psc_counter_start(counter));
        pthread_t thread;
        pthread_create(&thread, NULL, take_faults, NULL);
        pthread_join(thread, NULL);
        wait_until_alone();
        assert_ok(psc_counter_stop(counter));
        psc_result *result = last_result_of(counter);

        struct capture capture;
        assert_ok(psc_result_write(result, capture_begin(&capture), NULL));
        char *table = capture_end(&capture);
        assert_int_equal(exact(result, "faults") >= 1000, is_counted);
        assert_int_equal(strstr(table, "(this thread only)") == NULL, is_counted);
        free(table);
        psc_result_free(result);
    }
}

TEST(a_new_thread_of_a_counted_process_gets_a_warning)
{
    const pid_t self = getpid();
    psc_counter *counter = counter_of("faults", PSC_OPTS(psc_config, .pids = &self, .pid_count = 1));
    count_faults(counter, 1);
    psc_result *before = result_of(counter);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, wait_at_barrier, NULL);
    psc_result *after = last_result_of(counter);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);

    assert_null(psc_result_warning(before, 0));
    assert_contains(psc_result_warning(after, 0), "set child_threads");
    psc_result_free(before);
    psc_result_free(after);
}

static void *linger(void *argument)
{
    usleep(2000);
    return argument;
}

static _Noreturn void create_threads_for_ever(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, linger, NULL) == 0)
            pthread_detach(thread);
        usleep(200);
    }
}

TEST(a_group_opens_whole_on_a_thread_that_keeps_creating_others)
{
    wait_until_alone();
    const pid_t child = fork();
    if (child == 0)
        create_threads_for_ever();
    psc_counter *counter =
        counter_of("faults,minor-faults,major-faults,task-clock,cpu-clock",
                   PSC_OPTS(psc_config, .tids = &child, .tid_count = 1, .child_threads = true));
    int failures = 0;
    for (int i = 0; i < 100; i++) {
        usleep(300);
        if (psc_counter_start(counter) < 0 || psc_counter_stop(counter) < 0) {
            print_message("%s\n", psc_last_error());
            failures++;
        }
        psc_counter_close(counter);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    psc_counter_free(counter);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_thread_gets_no_warning),
        cmocka_unit_test(a_thread_that_came_and_went_gets_a_warning_in_the_table),
        cmocka_unit_test(a_new_thread_of_a_counted_process_gets_a_warning),
        cmocka_unit_test(a_group_opens_whole_on_a_thread_that_keeps_creating_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
