/* Each way to fail has its own message, with a cause and a remedy. */
#include "counting.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_mistyped_name_gets_near_matches_and_adds_nothing)
{
    psc_counter *counter = counter_of("task-clock", NULL);
    assert_fails(psc_counter_add(counter, "{task-clock,minor-faults},page-fualts", PSC_SCHEDULE_APPEND),
                 ENOENT, "page-faults");
    assert_int_equal(psc_counter_value_count(counter), 1);
    assert_ok(psc_counter_add(counter, "{task-clock,faults}", PSC_SCHEDULE_APPEND));
    assert_int_equal(psc_counter_value_count(counter), 2);
    assert_fails(psc_counter_add(counter, NULL, PSC_SCHEDULE_APPEND), EINVAL, "NULL");
    assert_fails(psc_counter_add(counter, "faults", (psc_schedule)7), EINVAL, "not a schedule");
    psc_counter_free(counter);
}

TEST(calls_out_of_order)
{
    psc_counter *counter = psc_counter_new(NULL);
    assert_fails(psc_counter_start(counter), EINVAL, "no events; add some");
    assert_ok(psc_counter_add(counter, "page-faults", PSC_SCHEDULE_APPEND));
    assert_null(psc_counter_result(counter, 1));
    assert_contains(psc_last_error(), "has not been opened");
    assert_fails(psc_counter_stop(counter), EINVAL, "not running; start it first");
    assert_ok(psc_counter_start(counter));
    assert_fails(psc_counter_start(counter), EALREADY, "already running; stop it first");
    assert_fails(psc_counter_add(counter, "task-clock", PSC_SCHEDULE_APPEND), EBUSY, "before the first open");
    assert_fails(psc_counter_start_slot(counter, 0), EINVAL, "set thread_slots");
    assert_ok(psc_counter_stop(counter));
    assert_fails(psc_counter_stop(counter), EINVAL, "not running");
    psc_counter_free(counter);
}

TEST(slots_out_of_order)
{
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .thread_slots = 2));
    assert_fails(psc_counter_start(counter), EINVAL, "psc_counter_start_slot");
    assert_fails(psc_counter_start_slot(counter, 2), EINVAL, "the counter has 2");
    assert_fails(psc_counter_stop_slot(counter, 1), EINVAL, "slot 1: it is not running");
    assert_ok(psc_counter_start_slot(counter, 1));
    assert_fails(psc_counter_start_slot(counter, 1), EALREADY, "already running");
    psc_counter_free(counter);
}

TEST(cycles_without_a_pmu)
{
    if (machine_has_pmu())
        skip_because("this machine has a PMU");
    psc_counter *counter = counter_of("page-faults,cycles", NULL);
    assert_fails(psc_counter_open(counter), ENOENT, "PMU");
    assert_contains(psc_last_error(), "'cycles'");
    psc_counter_free(counter);

    counter =
        counter_of("{cycles,page-faults},cycles-per-instruction", PSC_OPTS(psc_config, .keep_going = true));
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_faults(exact(result, "page-faults"), 100);
    assert_unknown(value_of(result, "cycles"), PSC_VALUE_UNAVAILABLE, "PMU");
    assert_unknown(value_of(result, "cycles-per-instruction"), PSC_VALUE_UNAVAILABLE, "PMU");
    psc_result_free(result);
}

TEST(a_metric_that_the_machine_cannot_have)
{
    if (access("/sys/bus/event_source/devices/power", F_OK) == 0)
        skip_because("this machine measures power");
    psc_counter *counter = counter_of("page-faults,watts-pkg", NULL);
    assert_fails(psc_counter_open(counter), ENOTSUP, "cannot compute 'watts-pkg'");
    psc_counter_free(counter);

    counter = counter_of("page-faults,watts-pkg", PSC_OPTS(psc_config, .keep_going = true));
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_unknown(value_of(result, "watts-pkg"), PSC_VALUE_UNAVAILABLE, "energy-pkg");
    psc_result_free(result);
}

TEST(one_watchpoint_too_many)
{
    static volatile long words[17]; /* x86 has 4 registers, and Arm at most 16 */
    const size_t descriptors = open_descriptors();
    psc_counter *counter = psc_counter_new(NULL);
    for (size_t i = 0; i < 17; i++)
        assert_ok(psc_counter_add(counter, writes_to(&words[i]), PSC_SCHEDULE_APPEND));
    assert_fails(psc_counter_open(counter), ENOSPC, "watchpoint");
#ifdef __x86_64__
    assert_contains(psc_last_error(), writes_to(&words[4]));
#endif
    assert_int_equal(open_descriptors(), descriptors);
    psc_counter_free(counter);
}

static int open_without_descriptors(psc_counter *counter)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    const int lowest_free = dup(0);
    close(lowest_free);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free + 1, limit.rlim_max});
    const int error = psc_counter_open(counter);
    setrlimit(RLIMIT_NOFILE, &limit);
    return error;
}

TEST(too_many_open_files)
{
    psc_counter *counter = counter_of("alignment-faults,emulation-faults", NULL);
    assert_fails(open_without_descriptors(counter), EMFILE, "ulimit -n");
    assert_ok(psc_counter_open(counter));
    psc_counter_free(counter);

    counter =
        counter_of("alignment-faults,emulation-faults,page-faults", PSC_OPTS(psc_config, .keep_going = true));
    assert_ok(open_without_descriptors(counter));
    count_faults(counter, 100);
    psc_result *result = last_result_of(counter);
    assert_unknown(value_of(result, "emulation-faults"), PSC_VALUE_UNAVAILABLE, "ulimit -n");
    assert_faults(exact(result, "page-faults"), 100);
    assert_int_equal(value_of(result, "page-faults")->source, PSC_FROM_GETRUSAGE);
    psc_result_free(result);
}

TEST(too_many_names)
{
    psc_counter *counter = psc_counter_new(NULL);
    int error = 0;
    for (int i = 1; !error; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%x", i);
        error = psc_counter_add(counter, name, PSC_SCHEDULE_APPEND);
    }
    assert_fails(error, E2BIG, "at most 1024");
    assert_int_equal(psc_counter_value_count(counter), 1024);
    psc_counter_free(counter);
}

/* Opens a strict counter in a child that has restricted itself for good. */
static void assert_refused_after(bool (*restrict_self)(void), int code, const char *part)
{
    psc_counter *counter = counter_of("page-faults", PSC_OPTS(psc_config, .strict = true));
    const pid_t child = fork();
    if (child == 0) {
        const bool is_right =
            restrict_self() && psc_counter_open(counter) == -code && strstr(psc_last_error(), part);
        if (!is_right)
            fprintf(stderr, "the message was: %s\n", psc_last_error());
        _exit(!is_right);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    psc_counter_free(counter);
}

static bool become_nobody(void)
{
    return geteuid() != 0 || setuid(65534) == 0;
}

TEST(paranoid_refusal)
{
    char *level = read_file("/proc/sys/kernel/perf_event_paranoid");
    const bool is_strict_enough = strtol(level, NULL, 10) >= 2;
    free(level);
    if (!is_strict_enough || (geteuid() != 0 && may_count_kernel()))
        skip_because("an ordinary user may count the kernel here");
    assert_refused_after(become_nobody, EACCES, "perf_event_paranoid");
}

static bool filter_perf_event_open(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) == 0;
}

TEST(a_seccomp_filter)
{
    assert_refused_after(filter_perf_event_open, EPERM, "seccomp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistyped_name_gets_near_matches_and_adds_nothing),
        cmocka_unit_test(calls_out_of_order),
        cmocka_unit_test(slots_out_of_order),
        cmocka_unit_test(cycles_without_a_pmu),
        cmocka_unit_test(a_metric_that_the_machine_cannot_have),
        cmocka_unit_test(one_watchpoint_too_many),
        cmocka_unit_test(too_many_open_files),
        cmocka_unit_test(too_many_names),
        cmocka_unit_test(paranoid_refusal),
        cmocka_unit_test(a_seccomp_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
