/* A sampler in a host that closes descriptors, cancels threads, stalls, forks and exits at any time. */
#include "base/clock.h"
#include "sampling.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PAGES = 2000 };

#define OPTIONS(...) PSC_OPTS(psc_sampler_options, __VA_ARGS__)

static psc_sampler *sampler;

/* exit() in a signal handler is the host's choice, and what is being tested. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name */
const char *__tsan_default_options(void)
{
    return "report_signal_unsafe=0";
}

/* Low, so that a host soon reaches our numbers. */
static int file_limit(void)
{
    return 256 + 8 * (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static void start(const psc_sampler_options *options)
{
    sampler = fault_sampler(NULL, options, 0);
    assert_ok(psc_sampler_start(sampler));
}

/* The samples in a file, which must be whole. */
static uint64_t samples_of_file(const char *path)
{
    psc_recording *recording = psc_recording_open(path);
    assert_made(recording);
    const psc_recording_facts facts = *psc_recording_describe(recording);
    psc_recording_free(recording);
    assert_false(facts.is_truncated);
    return facts.samples;
}

/* Hosts that end their process, each run as a program of its own. They abort on a failed assertion. */

static void take_every_number(void)
{
    closefrom(3);
    const int log = open("host.log", O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(log, "precious", 8), 8);
    lseek(log, 0, SEEK_SET);
    for (int fd = log + 1; fd < file_limit() - 8; fd++)
        assert_int_equal(dup2(log, fd), fd);
}

static void close_descriptors(const psc_sampler_options *options)
{
    const struct pages pages = fresh_pages(PAGES);
    start(options);
    fault(pages);
    usleep(30000); /* between two passes: nobody can guard the moment between a check and its use */
    take_every_number();
    fault(pages);
    const uint64_t time = psc_now(CLOCK_PROCESS_CPUTIME_ID);
    usleep(250000);
    assert_true(psc_now(CLOCK_PROCESS_CPUTIME_ID) - time < 125000000);
    assert_fails(psc_sampler_stop(sampler), EBADF, "the program closed a file descriptor");
    assert_fails(psc_sampler_start(sampler), EBADF, "open it again");
    psc_sampler_free(sampler);

    for (int fd = 3; fd < file_limit() - 8; fd++)
        assert_int_equal(lseek(fd, 0, SEEK_CUR), 0);
    assert_int_equal(lseek(3, 0, SEEK_END), 8);
}

static void close_descriptors_of_file(void)
{
    close_descriptors(OPTIONS(.path = "closed.data"));
}

static void close_descriptors_of_stream(void)
{
    close_descriptors(OPTIONS(.stream = fopen("closed.data", "w")));
}

static void close_descriptors_before_open(void)
{
    const struct pages pages = fresh_pages(PAGES);
    sampler = fault_sampler(NULL, NULL, 0);
    usleep(30000);
    closefrom(3);
    sample_faults(sampler, pages);
    assert_int_equal(samples_in(sampler, pages), PAGES);
    psc_sampler_free(sampler);
}

static void *fault_later(void *argument)
{
    usleep(50000);
    fault(fresh_pages(PAGES));
    return argument;
}

static void stop_and_free(void)
{
    if (psc_sampler_stop(sampler) < 0)
        _exit(1);
    psc_sampler_free(sampler);
}

static void end_main_thread(void)
{
    static psc_sampler *volatile unopened;
    unopened = psc_sampler_new(NULL);
    assert_made(unopened);
    start(OPTIONS(.path = "exit.data"));
    atexit(stop_and_free);
    pthread_t thread;
    pthread_create(&thread, NULL, fault_later, NULL);
    pthread_detach(thread);
    pthread_exit(NULL);
}

static void exit_from_handler(int number)
{
    (void)number;
    exit(0); /* NOLINT(bugprone-signal-handler,cert-sig30-c): as many programs do */
}

static void exit_during_calls(void)
{
    start(OPTIONS(.path = "exit.data"));
    fault(fresh_pages(PAGES));
    signal(SIGALRM, exit_from_handler);
    ualarm(2000, 0);
    for (;;)
        psc_sampler_status(sampler);
}

static void exit_during_calls_and_stop(void)
{
    atexit(stop_and_free);
    exit_during_calls();
}

static void exit_with_stalled_reader(void)
{
    int ends[2];
    assert_ok(pipe(ends));
    start(OPTIONS(.stream = fdopen(ends[1], "w"), .wait_for_reader = true));
    fault(fresh_pages(5 * PAGES));
}

static void fork_children_that_exit(void)
{
    const struct pages pages = fresh_pages(100);
    FILE *stream = fopen("forks.data", "w");
    start(OPTIONS(.stream = stream, .ring_pages = 16));
    for (int i = 0; i < (is_sanitized() ? 20 : 300); i++) {
        fault(pages);
        const pid_t child = fork();
        if (child == 0) {
            fflush(NULL); /* what exit() does to streams */
            _exit(0);
        }
        assert_child_succeeds(child);
    }
    assert_ok(psc_sampler_stop(sampler));
    assert_ok(fclose(stream));
    assert_int_equal(samples_of_file("forks.data"), psc_sampler_status(sampler)->samples);
    psc_sampler_free(sampler);
}

#define HOST(name) \
    { \
#name, name \
    }
static const struct {
    const char *name;
    void (*run)(void);
} hosts[] = {
    HOST(close_descriptors_of_file), HOST(close_descriptors_of_stream), HOST(close_descriptors_before_open),
    HOST(end_main_thread),           HOST(exit_during_calls),           HOST(exit_during_calls_and_stop),
    HOST(exit_with_stalled_reader),  HOST(fork_children_that_exit),
};

static void run_host(const char *name)
{
    unlink("exit.data");
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)file_limit(), (rlim_t)file_limit()});
        execl("/proc/self/exe", "host", name, NULL);
        _exit(127);
    }
    int status = 0;
    for (int waited = 0; waitpid(child, &status, WNOHANG) == 0; waited++) {
        if (waited == 60000)
            kill(child, SIGKILL);
        usleep(1000);
    }
    assert_int_equal(status, 0);
}

TEST(a_host_that_closes_every_descriptor_gets_an_error_and_keeps_its_files)
{
    run_host("close_descriptors_of_file");
    run_host("close_descriptors_of_stream");
}

TEST(a_sampler_that_was_not_open_yet_works_after_that)
{
    run_host("close_descriptors_before_open");
}

TEST(the_process_ends_with_the_hosts_last_thread)
{
    const char *sanitizers = getenv("PERFSCOPE_SANITIZE");
    if (sanitizers && strstr(sanitizers, "thread"))
        skip_because("ThreadSanitizer's own thread keeps any such process alive");
    run_host("end_main_thread");
    assert_true(samples_of_file("exit.data") >= PAGES);
}

TEST(exit_from_a_signal_handler_leaves_a_whole_file)
{
    for (int i = 0; i < 6; i++) {
        run_host(i % 3 ? "exit_during_calls_and_stop" : "exit_during_calls");
        assert_true(samples_of_file("exit.data") >= PAGES);
    }
}

TEST(exit_does_not_wait_for_ever_for_a_reader)
{
    run_host("exit_with_stalled_reader");
}

TEST(a_forked_childs_stdio_does_not_damage_a_stream)
{
    run_host("fork_children_that_exit");
}

struct cancelled_call {
    int (*call)(psc_sampler *sampler);
    int result;
};

static void *call_while_cancelled(void *argument)
{
    struct cancelled_call *call = argument;
    pthread_cancel(pthread_self());
    call->result = call->call(sampler);
    pthread_testcancel();
    return NULL;
}

static int take_result(psc_sampler *of)
{
    psc_recording *recording = psc_sampler_result(of);
    psc_recording_free(recording);
    return recording ? 0 : -1;
}

static int make_another(psc_sampler *unused)
{
    (void)unused;
    psc_sampler *another = psc_sampler_new(NULL);
    const int error = psc_sampler_trigger(another, "cpu-clock", NULL);
    psc_sampler_free(another);
    return error;
}

TEST(no_call_is_a_cancellation_point)
{
    int (*const calls[])(psc_sampler *) = {make_another,      psc_sampler_open,   psc_sampler_start,
                                           psc_sampler_join,  psc_sampler_stop,   take_result,
                                           psc_sampler_start, psc_sampler_cancel, psc_sampler_close};
    sampler = fault_sampler(NULL, OPTIONS(.path = "cancel.data"), 0);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        struct cancelled_call call = {calls[i], 1};
        pthread_t thread;
        void *outcome;
        assert_ok(pthread_create(&thread, NULL, call_while_cancelled, &call));
        pthread_join(thread, &outcome);
        assert_ptr_equal(outcome, PTHREAD_CANCELED);
        assert_int_equal(call.result, 0);
    }
    psc_sampler_free(sampler);
}

static void wait_for_losses(struct pages pages)
{
    for (int round = 0; psc_sampler_status(sampler)->lost == 0; round++) {
        assert_true(round < 5000);
        fault(pages);
        usleep(10000);
    }
}

static void *copy_pipe(void *fd)
{
    FILE *out = fopen("piped.data", "w");
    char bytes[4096];
    for (ssize_t length; (length = read(*(int *)fd, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, (size_t)length, out);
    fclose(out);
    return NULL;
}

TEST(a_stalled_reader_costs_counted_samples_and_holds_nobody_up)
{
    const struct pages pages = fresh_pages(PAGES);
    int ends[2];
    assert_ok(pipe(ends));
    FILE *stream = fdopen(ends[1], "w");
    start(OPTIONS(.stream = stream, .memory_limit = 100000));
    wait_for_losses(pages);
    assert_ok(psc_sampler_join(sampler));

    pthread_t reader;
    assert_ok(pthread_create(&reader, NULL, copy_pipe, &ends[0]));
    assert_ok(psc_sampler_stop(sampler));
    fclose(stream);
    pthread_join(reader, NULL);
    close(ends[0]);
    assert_int_equal(samples_of_file("piped.data"), psc_sampler_status(sampler)->samples);
    assert_true(has_warning(sampler, "reader of the recording fell"));
    psc_sampler_free(sampler);
}

TEST(a_reader_that_never_comes_back_fails_the_stop_but_not_a_cancel)
{
    const struct pages pages = fresh_pages(PAGES);
    assert_ok(mkfifo("fifo", 0600));
    const int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    start(OPTIONS(.path = "fifo", .memory_limit = 100000));
    wait_for_losses(pages);
    assert_ok(psc_sampler_cancel(sampler));
    assert_ok(psc_sampler_start(sampler));
    assert_fails(psc_sampler_stop(sampler), ETIMEDOUT, "its reader has taken nothing");

    close(reader);
    assert_fails(psc_sampler_start(sampler), ENXIO, "nothing reads from it");
    psc_sampler_free(sampler);
}

TEST(a_relative_path_means_what_it_meant_when_it_was_given)
{
    const struct pages pages = fresh_pages(PAGES);
    sampler = fault_sampler(NULL, OPTIONS(.path = "moved.data"), 0);
    assert_ok(mkdir("elsewhere", 0700) || chdir("elsewhere"));
    write_file("moved.data", "another file");
    sample_faults(sampler, pages);
    assert_int_equal(samples_in(sampler, pages), PAGES);

    assert_ok(rename("moved.data", "../moved.data") || chdir(".."));
    assert_null(psc_sampler_result(sampler));
    assert_contains(psc_last_error(), "no longer the sampler's recording");
    psc_sampler_free(sampler);
}

TEST(a_file_that_is_being_replaced_has_nothing_beside_it)
{
    assert_ok(mkdir("alone", 0700));
    write_file("alone/perf.data", "precious");
    start(OPTIONS(.path = "alone/perf.data"));
    const int unnamed = open("alone", O_TMPFILE | O_WRONLY, 0600);
    assert_int_equal(count_entries("alone"), unnamed < 0 ? 2 : 1);
    close(unnamed);
    psc_sampler_free(sampler);
    assert_int_equal(count_entries("alone"), 1);
    samples_of_file("alone/perf.data");
}

TEST(cancelling_puts_the_old_file_back)
{
    write_file("kept.data", "precious");
    start(OPTIONS(.path = "kept.data", .keep_old_file = true));
    for (int waited = 0; access("kept.data.old", F_OK) != 0; waited++) {
        assert_true(waited < 6000);
        fault(fresh_pages(1));
        usleep(10000);
    }
    assert_ok(psc_sampler_cancel(sampler));
    char *text = read_file("kept.data");
    assert_string_equal(text, "precious");
    free(text);
    psc_sampler_free(sampler);
}

TEST(a_null_sampler_fails_with_the_cause)
{
    psc_sampler *none = psc_sampler_new(PSC_OPTS(psc_config, .accumulate = true));
    assert_fails(psc_sampler_trigger(none, "cpu-clock", NULL), EINVAL, "accumulate");
    assert_fails(psc_sampler_values(none, 0), EINVAL, "accumulate");
    assert_fails(psc_sampler_configure(none, NULL), EINVAL, "accumulate");
    int (*const calls[])(psc_sampler *) = {psc_sampler_open, psc_sampler_join,   psc_sampler_start,
                                           psc_sampler_stop, psc_sampler_cancel, psc_sampler_close};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        assert_fails(calls[i](none), EINVAL, "the sampler is NULL");
    assert_null(psc_sampler_result(none));
    assert_null(psc_sampler_source(none, 0));
    assert_null(psc_sampler_warning(none, 0));
    assert_int_equal(psc_sampler_status(none)->error, -EINVAL);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof hosts / sizeof *hosts; i++) {
        if (strcmp(argv[1], hosts[i].name) != 0)
            continue;
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        hosts[i].run();
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_closes_every_descriptor_gets_an_error_and_keeps_its_files),
        cmocka_unit_test(a_sampler_that_was_not_open_yet_works_after_that),
        cmocka_unit_test(the_process_ends_with_the_hosts_last_thread),
        cmocka_unit_test(exit_from_a_signal_handler_leaves_a_whole_file),
        cmocka_unit_test(exit_does_not_wait_for_ever_for_a_reader),
        cmocka_unit_test(a_forked_childs_stdio_does_not_damage_a_stream),
        cmocka_unit_test(no_call_is_a_cancellation_point),
        cmocka_unit_test(a_stalled_reader_costs_counted_samples_and_holds_nobody_up),
        cmocka_unit_test(a_reader_that_never_comes_back_fails_the_stop_but_not_a_cancel),
        cmocka_unit_test(a_relative_path_means_what_it_meant_when_it_was_given),
        cmocka_unit_test(a_file_that_is_being_replaced_has_nothing_beside_it),
        cmocka_unit_test(cancelling_puts_the_old_file_back),
        cmocka_unit_test(a_null_sampler_fails_with_the_cause),
    };
    return argc > 1 ? 1 : cmocka_run_group_tests(tests, NULL, NULL);
}
