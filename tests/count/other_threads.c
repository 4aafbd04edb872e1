/* The threads and children that a counter leaves out, and those that appear while it opens. */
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

static void run_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work, argument), 0);
    pthread_join(thread, NULL);
    wait_until_alone();
}

static bool says_this_thread_only(psc_counter *counter)
{
    psc_result *result = result_of(counter);
    const bool is_said = value_of(result, "faults")->this_thread_only;
    for (psc_format format = PSC_FORMAT_TABLE; format <= PSC_FORMAT_JSON; format++) {
        struct capture capture;
        assert_ok(psc_result_write(result, capture_begin(&capture), PSC_OPTS(psc_output, .format = format)));
        char *text = capture_end(&capture);
        assert_int_equal(strstr(text, "this thread only") != NULL, is_said);
        free(text);
    }
    assert_int_equal(psc_result_warning(result, 0) != NULL, is_said);
    psc_result_free(result);
    return is_said;
}

TEST(every_format_tells_of_a_thread_that_came_and_went)
{
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        psc_counter *counter =
            counter_of("faults,seconds,cpus-utilized", PSC_OPTS(psc_config, .child_threads = is_counted));
        assert_ok(psc_counter_start(counter));
        run_thread(take_faults, NULL);
        assert_ok(psc_counter_stop(counter));
        assert_int_equal(says_this_thread_only(counter), !is_counted);

        psc_result *result = last_result_of(counter);
        assert_int_equal(exact(result, "faults") >= 1000, is_counted);
        assert_int_equal(value_of(result, "cpus-utilized")->this_thread_only, !is_counted);
        assert_false(value_of(result, "seconds")->this_thread_only);
        psc_result_free(result);
    }
}

TEST(work_before_the_start_or_after_the_stop_does_not_matter)
{
    psc_counter *counter = counter_of("faults", NULL);
    assert_ok(psc_counter_open(counter));
    run_thread(take_faults, NULL);
    count_faults(counter, 1000);
    run_thread(take_faults, NULL);
    assert_false(says_this_thread_only(counter));

    count_faults(counter, 1);
    assert_ok(psc_counter_start(counter)); /* a second interval, on the fast path */
    run_thread(take_faults, NULL);
    assert_ok(psc_counter_stop(counter));
    assert_true(says_this_thread_only(counter));

    count_faults(counter, 1000);
    assert_false(says_this_thread_only(counter));
    psc_counter_free(counter);
}

TEST(a_child_counts_as_other_work_before_it_is_waited_for)
{
    psc_counter *counter = counter_of("faults", NULL);
    for (int flags = 0; flags <= WNOWAIT; flags += WNOWAIT) {
        assert_ok(psc_counter_start(counter));
        const pid_t child = fork();
        if (child == 0)
            _exit(take_faults(NULL) != NULL);
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | flags);
        assert_ok(psc_counter_stop(counter));
        assert_true(says_this_thread_only(counter));
        count_faults(counter, 1000);
        assert_false(says_this_thread_only(counter));
        waitpid(child, NULL, 0);
    }
    psc_counter_free(counter);
}

static void *work_once_when_told(void *argument)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    take_faults(NULL);
    pthread_barrier_wait(&barrier);
    return wait_at_barrier(argument);
}

TEST(a_pool_matters_only_when_it_works)
{
    for (int inherits = 0; inherits < 2; inherits++) {
        pthread_t thread;
        pthread_barrier_init(&barrier, NULL, 2);
        pthread_create(&thread, NULL, work_once_when_told, NULL);
        pthread_barrier_wait(&barrier);
        psc_counter *counter = counter_of("faults", PSC_OPTS(psc_config, .child_threads = inherits));
        count_faults(counter, 10000);
        assert_false(says_this_thread_only(counter));

        assert_ok(psc_counter_start(counter));
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        assert_ok(psc_counter_stop(counter));
        assert_true(says_this_thread_only(counter));
        pthread_barrier_wait(&barrier);
        pthread_join(thread, NULL);
        psc_counter_free(counter);
    }
}

static void *count_own_faults(void *counter)
{
    count_faults(counter, 1000);
    return NULL;
}

TEST(a_counter_counts_the_thread_that_starts_it)
{
    for (int accumulates = 0; accumulates < 2; accumulates++) {
        psc_counter *counter = counter_of("faults", PSC_OPTS(psc_config, .accumulate = accumulates));
        assert_ok(psc_counter_open(counter));
        run_thread(count_own_faults, counter);
        assert_faults(exact_now(counter, "faults"), 1000);
        count_faults(counter, 500);
        psc_result *result = last_result_of(counter);
        assert_faults(exact(result, "faults"), accumulates ? 1500 : 500);
        assert_faults(exact(psc_result_part(result, 0), "faults"), accumulates ? 1500 : 500);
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
        cmocka_unit_test(every_format_tells_of_a_thread_that_came_and_went),
        cmocka_unit_test(work_before_the_start_or_after_the_stop_does_not_matter),
        cmocka_unit_test(a_child_counts_as_other_work_before_it_is_waited_for),
        cmocka_unit_test(a_pool_matters_only_when_it_works),
        cmocka_unit_test(a_counter_counts_the_thread_that_starts_it),
        cmocka_unit_test(a_new_thread_of_a_counted_process_gets_a_warning),
        cmocka_unit_test(a_group_opens_whole_on_a_thread_that_keeps_creating_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
