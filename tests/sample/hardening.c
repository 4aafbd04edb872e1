/* What a host program may do to a sampler. */
#include "base/clock.h"
#include "base/sysfile.h"
#include "sampling.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { PAGES = 2000 };

static void misuse_in_child(psc_sampler *sampler, struct pages pages)
{
    const bool is_refused = psc_sampler_stop(sampler) == -EPERM && strstr(psc_last_error(), "fork") &&
                            psc_sampler_close(sampler) == -EPERM && psc_sampler_join(sampler) == -EPERM;
    fault(pages);
    psc_sampler_free(sampler);
    fflush(NULL); /* as exit would */
    _exit(!is_refused);
}

static void check_fork(const psc_sampler_options *options)
{
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(CALLING_THREAD, options, 0);
    assert_ok(psc_sampler_start(sampler));
    for (int i = 0; i < 10; i++) {
        fault(pages);
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0)
            misuse_in_child(sampler, pages);
        assert_child_succeeds(child);
    }
    fault(pages);
    assert_ok(psc_sampler_stop(sampler));
    assert_int_equal(samples_in(sampler, pages), 11 * PAGES);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(a_forked_child_cannot_disturb_the_parents_run_or_file)
{
    check_fork(NULL);
    check_fork(PSC_OPTS(psc_sampler_options, .path = "fork.data"));
}

TEST(a_sampler_that_was_closed_at_the_fork_works_in_the_child)
{
    const struct pages pages = fresh_pages(10);
    psc_sampler *sampler = fault_sampler(NULL, NULL, PSC_LABEL);
    assert_ok(psc_label_set("inherited"));
    const pid_t child = fork();
    if (child == 0) {
        if (psc_sampler_start(sampler) < 0)
            _exit(1);
        fault(pages);
        psc_sampler_stop(sampler);
        size_t count = 0;
        psc_cursor *cursor = result_cursor(sampler);
        EACH_SAMPLE (sample, cursor)
            count += is_in(sample, pages) && sample->label && strcmp(sample->label, "inherited") == 0;
        _exit(count != 10);
    }
    assert_child_succeeds(child);
    psc_sampler_free(sampler);
}

TEST(exec_while_sampling_leaves_no_descriptor_behind)
{
    const pid_t child = fork();
    if (child == 0) {
        psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .path = "exec.data"), 0);
        if (psc_sampler_start(sampler) == 0)
            execlp("sh", "sh", "-c",
                   "! ls -l /proc/$$/fd/ | grep -E 'perf_event|eventfd|eventpoll|exec.data'", NULL);
        _exit(1);
    }
    assert_child_succeeds(child);
}

static uint64_t thread_status(pid_t thread, const char *key, int base)
{
    char status[4096];
    assert_ok(psc_sysfile_read(status, sizeof status, "/proc/self/task/%d/status", thread));
    return strtoull(strstr(status, key) + strlen(key), NULL, base);
}

static void *start_and_exit(void *sampler)
{
    return psc_sampler_start(sampler) == 0 ? sampler : NULL;
}

TEST(the_draining_thread_sleeps_after_its_target_has_exited)
{
    psc_sampler *sampler = fault_sampler(NULL, NULL, 0);
    pthread_t thread;
    void *started;
    pthread_create(&thread, NULL, start_and_exit, sampler);
    pthread_join(thread, &started);
    assert_non_null(started);

    const pid_t drainer = draining_thread();
    const uint64_t time = psc_now(CLOCK_PROCESS_CPUTIME_ID);
    const uint64_t wakings = thread_status(drainer, "\nvoluntary_ctxt_switches:", 10);
    usleep(300000);
    assert_true(psc_now(CLOCK_PROCESS_CPUTIME_ID) - time < 30000000);
    assert_true(thread_status(drainer, "\nvoluntary_ctxt_switches:", 10) - wakings < 10);
    assert_ok(psc_sampler_stop(sampler));
    psc_sampler_free(sampler);
}

static volatile sig_atomic_t signals_taken, taken_elsewhere;

static void take_signal(int number)
{
    (void)number;
    signals_taken++;
    taken_elsewhere |= gettid() != getpid();
}

TEST(a_storm_of_signals_interrupts_nothing_and_never_reaches_the_draining_thread)
{
    const struct pages pages = fresh_pages(PAGES);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_signal}, NULL); /* without SA_RESTART */
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 20; i++) {
        psc_sampler *sampler =
            fault_sampler(NULL, i % 2 ? PSC_OPTS(psc_sampler_options, .path = "storm.data") : NULL, 0);
        sample_faults(sampler, pages);
        assert_int_equal(samples_in(sampler, pages), PAGES);

        const uint64_t unblockable =
            1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1) | UINT64_C(3) << 31; /* libc's */
        const uint64_t sanitizers = is_sanitized() ? 1U << (SIGSEGV - 1) | 1U << (SIGSYS - 1) : 0;
        assert_int_equal(thread_status(draining_thread(), "SigBlk:", 16) | unblockable | sanitizers,
                         UINT64_MAX);
        psc_sampler_free(sampler);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_true(signals_taken > 100);
    assert_false(taken_elsewhere);
    free_pages(pages);
}

/* The failure may come at the start, with the header, or in the background. */
static int run_until_failure(const psc_sampler_options *options)
{
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(NULL, options, 0);
    int error = psc_sampler_start(sampler);
    for (int round = 0; !error && round < 1000 && !psc_sampler_status(sampler)->error; round++)
        fault(pages);
    if (!error) {
        const int foretold = psc_sampler_status(sampler)->error;
        error = psc_sampler_stop(sampler);
        assert_int_equal(error, foretold);
    }
    psc_sampler_free(sampler);
    free_pages(pages);
    return error;
}

TEST(a_full_disk_is_reported_and_destroys_nothing)
{
    assert_fails(run_until_failure(PSC_OPTS(psc_sampler_options, .path = "/dev/full")), ENOSPC,
                 "No space left");

    /* A limit on the file size fails a write half-way, and raises a signal that would end the test. */
    struct rlimit original;
    getrlimit(RLIMIT_FSIZE, &original);
    write_file("kept.data", "precious");
    const size_t files = count_entries(".");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, original.rlim_max});
    const int error = run_until_failure(PSC_OPTS(psc_sampler_options, .path = "kept.data"));
    setrlimit(RLIMIT_FSIZE, &original);
    assert_fails(error, EFBIG, "File too large");

    char *text = read_file("kept.data");
    assert_string_equal(text, "precious");
    assert_int_equal(count_entries("."), files);
    free(text);
}

TEST(a_closed_pipe_is_an_error_and_not_a_signal)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    FILE *stream = fdopen(ends[1], "w");
    signal(SIGPIPE, SIG_DFL);
    assert_fails(run_until_failure(PSC_OPTS(psc_sampler_options, .stream = stream)), EPIPE, "Broken pipe");
    fclose(stream);
}

static size_t count_rings(void)
{
    char *maps = read_file("/proc/self/maps");
    size_t count = 0;
    for (const char *at = maps; (at = strstr(at, "perf_event")); at++)
        count++;
    free(maps);
    return count;
}

TEST(a_thousand_openings_leave_nothing_behind)
{
    /* With another open, the kernel does not patch its code at each first and last event. */
    psc_sampler *keeper = fault_sampler(CALLING_THREAD, PSC_OPTS(psc_sampler_options, .ring_pages = 1), 0);
    assert_ok(psc_sampler_open(keeper));
    const size_t descriptors = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");

    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .ring_pages = 1), 0);
    for (int i = 0; i < 1000; i++) {
        assert_ok(i % 100 ? psc_sampler_open(sampler) : psc_sampler_start(sampler));
        assert_ok(psc_sampler_close(sampler));
    }
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_int_equal(count_rings(), 1);
    for (int waited = 0; count_entries("/proc/self/task") > threads; waited++) {
        assert_true(waited < 10000); /* a joined thread stays listed for a moment */
        usleep(1000);
    }
    psc_sampler_free(sampler);
    psc_sampler_free(keeper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forked_child_cannot_disturb_the_parents_run_or_file),
        cmocka_unit_test(a_sampler_that_was_closed_at_the_fork_works_in_the_child),
        cmocka_unit_test(exec_while_sampling_leaves_no_descriptor_behind),
        cmocka_unit_test(the_draining_thread_sleeps_after_its_target_has_exited),
        cmocka_unit_test(a_storm_of_signals_interrupts_nothing_and_never_reaches_the_draining_thread),
        cmocka_unit_test(a_full_disk_is_reported_and_destroys_nothing),
        cmocka_unit_test(a_closed_pipe_is_an_error_and_not_a_signal),
        cmocka_unit_test(a_thousand_openings_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
