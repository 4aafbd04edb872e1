/* Other processes: as heirs of a counter, and as its targets. */
#include "counting.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long watched;

static void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool misuse(psc_counter *counter)
{
    double value;
    const bool is_refused = psc_counter_stop(counter) == -EPERM && strstr(psc_last_error(), "forked child") &&
                            psc_counter_pause(counter) == -EPERM && psc_counter_reset(counter) == -EPERM &&
                            psc_counter_start(counter) == -EPERM &&
                            psc_counter_read(counter, &value, 1) == -EPERM && !psc_counter_result(counter, 1);
    psc_counter_close(counter);

    /* Once closed, it can count the child. */
    const bool has_started = psc_counter_start(counter) == 0;
    write_times(&watched, 5);
    const bool counts = has_started && psc_counter_read(counter, &value, 1) == 0 && value == 5;
    psc_counter_free(counter);
    return is_refused && counts;
}

TEST(a_child_cannot_disturb_the_parent)
{
    psc_counter *counter = counter_of(writes_to(&watched), PSC_OPTS(psc_config, .pause_at_stop = true));
    assert_ok(psc_counter_add(counter, "page-faults", PSC_SCHEDULE_APPEND));
    assert_ok(psc_counter_start(counter));
    write_times(&watched, 100);
    for (int only_frees = 0; only_frees < 2; only_frees++) {
        const pid_t child = fork();
        if (child == 0 && only_frees)
            psc_counter_free(counter);
        if (child == 0)
            _exit(only_frees || misuse(counter) ? 0 : 1);
        assert_child_succeeds(child);
    }
    write_times(&watched, 23);
    fault(1000);
    assert_ok(psc_counter_stop(counter));
    assert_near(exact_now(counter, writes_to(&watched)), 123, 0);
    assert_true(exact_now(counter, "page-faults") >= 1000);
    psc_counter_free(counter);
}

TEST(a_child_cannot_disturb_a_slot)
{
    psc_counter *counter = counter_of(writes_to(&watched), PSC_OPTS(psc_config, .thread_slots = 1));
    assert_ok(psc_counter_start_slot(counter, 0));
    const pid_t child = fork();
    if (child == 0) {
        const int error = psc_counter_stop_slot(counter, 0);
        psc_counter_free(counter);
        _exit(error != -EPERM);
    }
    assert_child_succeeds(child);
    write_times(&watched, 9);
    assert_ok(psc_counter_stop_slot(counter, 0));
    assert_near(exact_now(counter, writes_to(&watched)), 9, 0);
    psc_counter_free(counter);
}

/* A child that waits for SIGCONT, takes so many faults, and stops again. */
static pid_t stopped_child(size_t faults)
{
    const pid_t child = fork();
    if (child == 0) {
        char *pages = map_fresh_pages(faults);
        raise(SIGSTOP);
        touch_pages(pages, faults);
        raise(SIGSTOP);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    return child;
}

TEST(processes_are_each_counted_even_if_they_die)
{
    enum { CHILDREN = 8 };
    pid_t children[CHILDREN + 1];
    for (size_t i = 0; i <= CHILDREN; i++)
        children[i] = stopped_child(200 * (i + 1));
    psc_counter *counter =
        counter_of("faults,minor-faults", PSC_OPTS(psc_config, .pids = children, .pid_count = CHILDREN + 1));
    assert_ok(psc_counter_start(counter));
    for (size_t i = 0; i < CHILDREN; i++) { /* the last one never runs */
        kill(children[i], SIGCONT);
        waitpid(children[i], NULL, WUNTRACED);
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
    assert_ok(psc_counter_stop(counter));
    kill(children[CHILDREN], SIGKILL);
    waitpid(children[CHILDREN], NULL, 0);

    psc_result *result = last_result_of(counter);
    assert_int_equal(psc_result_part_count(result), CHILDREN + 1);
    for (size_t i = 0; i <= CHILDREN; i++) {
        const psc_result *part = psc_result_part(result, i);
        size_t child = 0;
        while (children[child] != psc_result_describe(part)->process)
            child++;
        if (child == CHILDREN)
            assert_unknown(value_of(part, "faults"), PSC_VALUE_NOT_COUNTED, "never ran");
        else
            assert_faults(exact(part, "minor-faults"), 200 * (child + 1));
    }
    assert_faults(exact(result, "faults") / CHILDREN, 900);
    psc_result_free(result);
}

TEST(a_target_that_is_gone_is_an_error)
{
    const pid_t child = stopped_child(1);
    psc_counter *counter =
        counter_of("faults", PSC_OPTS(psc_config, .pids = &child, .pid_count = 1, .keep_going = true));
    kill(child, SIGKILL);
    siginfo_t info;
    waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT);
    assert_int_not_equal(psc_counter_open(counter), 0); /* a zombie */
    waitpid(child, NULL, 0);
    assert_fails(psc_counter_open(counter), ESRCH, "exited");
    psc_counter_free(counter);
}

static uint64_t calls_of(const char *name, double *writes)
{
    psc_region_report *report = psc_region_report_new();
    const psc_region *region = psc_region_report_find(report, name);
    const uint64_t calls = region ? region->calls : 0;
    if (region)
        *writes = psc_region_value_at(region, 0)->own->value;
    psc_region_report_free(report);
    return calls;
}

TEST(a_child_has_regions_of_its_own)
{
    setenv("PERFSCOPE_EVENTS", writes_to(&watched), 1);
    setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
    double writes = 0;
    assert_ok(psc_region_begin("parent"));
    write_times(&watched, 10);
    const pid_t child = fork();
    if (child == 0) {
        const bool is_fresh = psc_region_end("parent") == -EINVAL && psc_region_begin("child") == 0;
        write_times(&watched, 77);
        _exit(!(is_fresh && psc_region_end("child") == 0 && calls_of("parent", &writes) == 0 &&
                calls_of("child", &writes) == 1 && writes == 77));
    }
    assert_child_succeeds(child);
    write_times(&watched, 5);
    assert_ok(psc_region_end("parent"));
    assert_int_equal(calls_of("child", &writes), 0);
    assert_int_equal(calls_of("parent", &writes), 1);
    assert_near(writes, 15, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_cannot_disturb_the_parent),
        cmocka_unit_test(a_child_cannot_disturb_a_slot),
        cmocka_unit_test(processes_are_each_counted_even_if_they_die),
        cmocka_unit_test(a_target_that_is_gone_is_an_error),
        cmocka_unit_test(a_child_has_regions_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
