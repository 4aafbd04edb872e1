/* The tracer through the library, on whichever architecture this runs. */
#include "spin.h"
#include "support/testing.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 256 * 1024, BLOCKS = 40 };

static char block[BLOCK];

static __attribute__((noinline)) int burn(void)
{
    spin(0.2);
    return 0;
}

static int wait_and_write(void)
{
    int ends[2];
    if (pipe(ends) != 0)
        return 1;
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], block, BLOCK) > 0) {
        }
        _exit(0);
    }
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 50 * BLOCKS; i++) {
        if (sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 5000}) >= 0 || errno != EAGAIN)
            return 2;
        if (i % 50 == 0 && write(ends[1], block, BLOCK) != BLOCK)
            return 3;
    }
    /* A thread that only sleeps and wakes need not get any sample. */
    spin(0.02);
    return 0;
}

static psc_recording *trace(int (*work)(void), uint64_t frequency)
{
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        _exit(work());
    }
    waitpid(child, NULL, WUNTRACED);
    psc_tracer *tracer =
        psc_tracer_new(PSC_OPTS(psc_config, .pids = &child, .pid_count = 1, .child_threads = true),
                       PSC_OPTS(psc_trigger, .frequency = frequency),
                       PSC_PERIOD | PSC_LOGICAL_INSTRUCTION_POINTER | PSC_USER_REGISTERS, NULL);
    kill(child, SIGCONT);
    assert_made(tracer);
    for (siginfo_t event = {0}; !event.si_pid || event.si_code == CLD_TRAPPED;) {
        assert_ok(psc_tracer_run(tracer, 10));
        event.si_pid = 0;
        assert_ok(waitid(P_PID, child, &event, WEXITED | WNOHANG | WNOWAIT));
    }
    assert_ok(psc_tracer_stop(tracer));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    psc_recording *recording = psc_tracer_result(tracer);
    assert_made(recording);
    psc_tracer_free(tracer);
    return recording;
}

TEST(samples_add_up_to_the_cpu_time_and_have_their_registers)
{
    psc_recording *recording = trace(burn, 0);
    assert_contains(psc_recording_describe(recording)->method, "ptrace");
    psc_cursor *cursor = psc_cursor_new(recording);
    double seconds = 0, in_spin = 0;
    for (const psc_sample *sample; (sample = psc_cursor_next(cursor));) {
        uint64_t ip = 0;
        assert_true(psc_registers_get(sample->user_registers, "ip", &ip) ||
                    psc_registers_get(sample->user_registers, "pc", &ip));
        assert_int_equal(ip, sample->logical_instruction_pointer);
        seconds += 1e-9 * (double)sample->period;
        in_spin += ip - (uintptr_t)burn < 1024 ? 1e-9 * (double)sample->period : 0;
    }
    assert_near(seconds, 0.2, 0.04);
    assert_true(in_spin > 0.7 * seconds);
    psc_cursor_free(cursor);
    psc_recording_free(recording);
}

TEST(system_calls_do_not_notice)
{
    psc_recording *recording = trace(wait_and_write, 10000);
    assert_true(psc_recording_describe(recording)->samples > 0);
    psc_recording_free(recording);
}

TEST(only_other_processes_can_be_traced)
{
    const pid_t self = getpid();
    assert_null(psc_tracer_new(NULL, NULL, 0, NULL));
    assert_contains(psc_last_error(), "pids or tids");
    assert_null(psc_tracer_new(PSC_OPTS(psc_config, .pids = &self, .pid_count = 1), NULL, 0, NULL));
    assert_contains(psc_last_error(), "own process");
    assert_fails(psc_tracer_run(NULL, 1), EINVAL, "NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_add_up_to_the_cpu_time_and_have_their_registers),
        cmocka_unit_test(system_calls_do_not_notice),
        cmocka_unit_test(only_other_processes_can_be_traced),
    };
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
