/* Regions in a host that closes descriptors, cancels threads, has small stacks and forks. */
#include "regions.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>

static int call(const char *name)
{
    const int error = psc_region_begin(name);
    return error ? error : psc_region_end(name);
}

static bool has_descriptors(void)
{
    return !value_now("first", "page-faults")->total->source;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 8192; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void close_all(void)
{
    for (int fd = 3; fd < 8192; fd++)
        close(fd);
}

REGION_TEST(closed_descriptors_are_one_error_and_then_counting_goes_on)
{
    assert_ok(call("first"));
    close_all();
    write_file("host.txt", "the host's own data, which is longer than any reading of ours would be\n");
    const int file = open("host.txt", O_RDWR);
    int sockets[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    if (has_descriptors())
        assert_fails(call("work"), EBADF, "the program closed a file descriptor");
    for (int i = 0; i < 2; i++) {
        assert_ok(psc_region_begin("later"));
        fault(5000);
        assert_ok(psc_region_end("later"));
    }
    assert_about(value_now("later", "page-faults")->total->value, 10000);
    assert_int_equal(region_now("later")->threads, 1);
    assert_int_equal(lseek(file, 0, SEEK_CUR), 0);
}

REGION_TEST(a_child_keeps_the_hosts_files_that_took_our_numbers)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    assert_ok(call("first"));
    close_all();
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    if (fork() == 0)
        _exit(count_descriptors() != 64);
    int status;
    wait(&status);
    assert_int_equal(status, 0);
}

static pthread_barrier_t barrier;
static atomic_int failures;

static void *use_names_and_wait(void *count)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %zu", i);
        failures += call(name) != 0;
    }
    pthread_barrier_wait(&barrier);
    pause();
    return NULL;
}

static void start_waiting_threads(unsigned count, size_t names)
{
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        assert_int_equal(pthread_create(&(pthread_t){0}, NULL, use_names_and_wait, (void *)names), 0);
    pthread_barrier_wait(&barrier);
    assert_int_equal(failures, 0);
}

REGION_TEST(the_host_keeps_half_of_its_descriptors)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128});
    const int before = count_descriptors();
    start_waiting_threads(60, 1);
    assert_in_range(count_descriptors() - before, 0, 64);
    assert_int_equal(region_now("name 0")->calls, 60);
}

static long faults_of_fork(void)
{
    if (fork() == 0)
        _exit(0);
    struct rusage usage;
    wait3(NULL, 0, &usage);
    return usage.ru_minflt;
}

REGION_TEST(a_fork_copies_nothing_for_each_thread_or_name)
{
    const int descriptors = count_descriptors();
    const long alone = faults_of_fork();
    start_waiting_threads(30, 200);
    assert_in_range(faults_of_fork(), 0, is_sanitized() ? 10 * alone + 2000 : alone + 100);
    if (fork() == 0)
        _exit(count_descriptors() != descriptors);
    int status;
    wait(&status);
    assert_int_equal(status, 0);
}

static void *call_while_cancelled(void *argument)
{
    pthread_cancel(pthread_self());
    for (int i = 0; i < 1000; i++)
        failures += call("cancelled") != 0;
    psc_region_report_free(psc_region_report_new());
    *(bool *)argument = true;
    pthread_testcancel();
    return NULL;
}

REGION_TEST(no_call_is_a_cancellation_point)
{
    pthread_t thread;
    bool has_finished = false;
    void *outcome;
    pthread_create(&thread, NULL, call_while_cancelled, &has_finished);
    pthread_join(thread, &outcome);
    assert_true(has_finished && outcome == PTHREAD_CANCELED && !failures);
    assert_int_equal(region_now("cancelled")->calls, 1000);
}

static pthread_key_t key;

/* ThreadSanitizer ends its own record of a thread in the last round. */
static void destroy(void *round)
{
    failures += call("destructor") != 0;
    if ((size_t)round < (is_sanitized() ? 2 : 4))
        pthread_setspecific(key, (char *)round + 1);
}

static void *leave_destructor(void *argument)
{
    failures += call("body") != 0;
    pthread_setspecific(key, (void *)1);
    return argument;
}

REGION_TEST(regions_in_thread_destructors_leak_nothing)
{
    assert_ok(call("first"));
    pthread_key_create(&key, destroy);
    const int descriptors = count_descriptors();
    for (int i = 0; i < 20; i++)
        run_threads(1, leave_destructor);
    assert_int_equal(count_descriptors(), descriptors);
    assert_int_equal(failures, 0);
    assert_int_equal(region_now("destructor")->calls, 20 * (is_sanitized() ? 2 : 4));
    assert_int_equal(region_now("destructor")->threads, 20);
}

REGION_TEST(errno_is_kept)
{
    errno = EDOM;
    for (int i = 0; i < 1000; i++)
        call("first");
    psc_region_end("never begun");
    psc_region_begin("");
    assert_int_equal(errno, EDOM);
}

enum { STACK_SIZE = 2 << 20, PAINT = 0xaa };
static unsigned char *stack;

static void *measure_stack(void *used)
{
    psc_region_begin("outer");
    call("outer");
    psc_region_end("outer");
    psc_region_end("a mistake");
    psc_region_report_free(psc_region_report_new());
    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    *(size_t *)used = (size_t)((unsigned char *)__builtin_frame_address(0) - (stack + untouched));
    return NULL;
}

static void use_a_painted_stack(void)
{
    stack = memset(map_fresh_pages(STACK_SIZE / 4096), PAINT, STACK_SIZE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_t thread;
    size_t used = 0;
    pthread_create(&thread, &attributes, measure_stack, &used);
    pthread_join(thread, NULL);
    assert_in_range(used, 1, 7 * 1024);
}

TEST(the_first_region_and_a_mistake_fit_in_8_kib_of_stack)
{
    if (is_sanitized())
        skip_because("a sanitizer's frames are larger");
    run_in_child(use_a_painted_stack, "seconds,task-clock,page-faults,cycles");
    run_in_child(use_a_painted_stack, "no-such-event");
}

REGION_TEST(the_off_switch_opens_and_refuses_nothing)
{
    setenv("PERFSCOPE_REGIONS", "off", 1);
    const int descriptors = count_descriptors();
    assert_ok(psc_region_end("never begun"));
    assert_ok(call("first"));
    assert_int_equal(count_descriptors(), descriptors);
    assert_null(psc_region_report_at(psc_region_report_new(), 0));
}

TEST(no_call_crashes_on_null)
{
    assert_null(psc_region_report_at(NULL, 0));
    assert_null(psc_region_report_find(NULL, "a"));
    assert_null(psc_region_value_at(NULL, 0));
    assert_null(psc_region_value_find(NULL, "a"));
    assert_null(psc_region_thread_at(NULL, 0));
    assert_null(psc_region_thread_value(NULL, "a"));
    assert_null(psc_region_report_warning(NULL, 0));
    assert_fails(psc_region_report_write(NULL, stdout, NULL), EINVAL, "NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closed_descriptors_are_one_error_and_then_counting_goes_on),
        cmocka_unit_test(a_child_keeps_the_hosts_files_that_took_our_numbers),
        cmocka_unit_test(the_host_keeps_half_of_its_descriptors),
        cmocka_unit_test(a_fork_copies_nothing_for_each_thread_or_name),
        cmocka_unit_test(no_call_is_a_cancellation_point),
        cmocka_unit_test(regions_in_thread_destructors_leak_nothing),
        cmocka_unit_test(errno_is_kept),
        cmocka_unit_test(the_first_region_and_a_mistake_fit_in_8_kib_of_stack),
        cmocka_unit_test(the_off_switch_opens_and_refuses_nothing),
        cmocka_unit_test(no_call_crashes_on_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
