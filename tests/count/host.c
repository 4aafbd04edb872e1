/* A counter in a host that closes descriptors, runs short of them, cancels threads or checks nothing. */
#include "counting.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static bool is_event(int fd)
{
    char path[32], target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, "perf_event");
}

static int descriptor_of_the_event(void)
{
    int fd = 0;
    while (fd < 8192 && !is_event(fd))
        fd++;
    assert_in_range(fd, 64, 8191);
    return fd;
}

TEST(a_number_that_the_host_has_reused_is_left_alone)
{
    psc_counter *counter = counter_of("page-faults", NULL);
    count_faults(counter, 1);
    const int number = descriptor_of_the_event();
    write_file("host.txt", "the host's own data, longer than a reading of one event");
    const int file = open("host.txt", O_RDWR);
    assert_int_equal(dup2(file, number), number);
    usleep(30 * 1000);

    assert_fails(psc_counter_start(counter), EBADF, "the program closed");
    psc_counter_close(counter);
    count_faults(counter, 100);
    assert_faults(exact_now(counter, "page-faults"), 100);
    psc_counter_free(counter);
    assert_int_equal(lseek(number, 0, SEEK_CUR), 0);
    close(number);
    close(file);
}

TEST(the_host_keeps_half_of_its_descriptors)
{
    enum { LIMIT = 64 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, limit.rlim_max});
    const size_t before = open_descriptors();
    psc_counter *counters[LIMIT];
    for (size_t i = 0; i < LIMIT; i++) {
        counters[i] = counter_of("alignment-faults", PSC_OPTS(psc_config, .keep_going = true));
        count_faults(counters[i], 1);
    }
    const size_t taken = open_descriptors() - before;
    setrlimit(RLIMIT_NOFILE, &limit);

    assert_in_range(taken, 1, LIMIT / 2);
    psc_result *last = result_of(counters[LIMIT - 1]);
    assert_unknown(value_of(last, "alignment-faults"), PSC_VALUE_UNAVAILABLE, "ulimit -n");
    psc_result_free(last);
    for (size_t i = 0; i < LIMIT; i++)
        psc_counter_free(counters[i]);
}

static void *count_while_cancelled(void *has_finished)
{
    pthread_cancel(pthread_self());
    psc_counter *counter = counter_of("page-faults,context-switches,task-clock,cpus-utilized", NULL);
    count_faults(counter, 1);
    count_faults(counter, 1);
    psc_result *result = result_of(counter);
    struct capture capture;
    assert_ok(psc_result_write(result, capture_begin(&capture), NULL));
    free(capture_end(&capture));
    psc_result_free(result);
    assert_ok(psc_counter_reset(counter));
    assert_ok(psc_counter_pause(counter));
    psc_counter_close(counter);
    psc_counter_free(counter);
    *(bool *)has_finished = true;
    return NULL;
}

TEST(no_call_is_a_cancellation_point)
{
    bool has_finished = false;
    pthread_t thread;
    pthread_create(&thread, NULL, count_while_cancelled, &has_finished);
    pthread_join(thread, NULL);
    assert_true(has_finished);
}

TEST(every_call_refuses_null)
{
    assert_fails(psc_counter_add(NULL, "cycles", PSC_SCHEDULE_APPEND), EINVAL, "NULL");
    int (*const calls[])(psc_counter *) = {psc_counter_open, psc_counter_start, psc_counter_stop,
                                           psc_counter_pause, psc_counter_reset};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        assert_fails(calls[i](NULL), EINVAL, "the counter is NULL");
    assert_fails(psc_counter_start_slot(NULL, 0), EINVAL, "NULL");
    assert_fails(psc_counter_stop_slot(NULL, 0), EINVAL, "NULL");
    assert_fails(psc_counter_read(NULL, NULL, 0), EINVAL, "NULL");
    assert_fails(psc_result_add_warning(NULL, ""), EINVAL, "NULL");
    assert_true(!psc_counter_result(NULL, 1) && !psc_counter_lap(NULL, 1) && !psc_counter_value_count(NULL));
    assert_true(!psc_result_count(NULL) && !psc_result_at(NULL, 0) && !psc_result_find(NULL, "cycles"));
    assert_true(!psc_result_part_count(NULL) && !psc_result_part(NULL, 0) && !psc_result_describe(NULL));
    assert_null(psc_result_warning(NULL, 0));
    psc_counter_close(NULL);
}

static void assert_unchecked_program_shows(const psc_config *config, const char *names, const char *cause)
{
    psc_counter *counter = psc_counter_new(config);
    psc_counter_add(counter, names, PSC_SCHEDULE_APPEND);
    psc_counter_start(counter);
    psc_counter_stop(counter);
    struct capture capture;
    assert_int_equal(psc_result_write(psc_counter_result(counter, 1), capture_begin(&capture), NULL),
                     -EINVAL);
    char *text = capture_end(&capture);
    assert_contains(text, cause);
    free(text);
    psc_counter_free(counter);
}

TEST(a_program_that_checks_nothing_shows_the_first_cause)
{
    assert_unchecked_program_shows(NULL, "page-fualts", "page-fualts");
    assert_unchecked_program_shows(PSC_OPTS(psc_config, .cpus = "9999"), "page-faults", "9999");
    assert_unchecked_program_shows(PSC_OPTS(psc_config, .split = PSC_SPLIT_CORE), "page-faults",
                                   "all_processes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_that_the_host_has_reused_is_left_alone),
        cmocka_unit_test(the_host_keeps_half_of_its_descriptors),
        cmocka_unit_test(no_call_is_a_cancellation_point),
        cmocka_unit_test(every_call_refuses_null),
        cmocka_unit_test(a_program_that_checks_nothing_shows_the_first_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
