/* What the hot paths call. The linker sends the library's calls through the wrappers below. */
#include "counting.h"

static struct calls {
    size_t allocations, reads, other_system_calls;
} calls;

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define COUNT_CALLS(tally, type, name, parameters, arguments) \
    type __real_##name parameters; \
    type __wrap_##name parameters \
    { \
        calls.tally++; \
        return __real_##name arguments; \
    }

COUNT_CALLS(allocations, void *, malloc, (size_t size), (size))
COUNT_CALLS(allocations, void *, calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(allocations, void *, realloc, (void *old, size_t size), (old, size))
COUNT_CALLS(reads, ssize_t, psc_kernel_read, (int fd, void *to, size_t size), (fd, to, size))
COUNT_CALLS(other_system_calls, int, psc_kernel_ioctl, (int fd, unsigned long what, unsigned long with),
            (fd, what, with))
COUNT_CALLS(other_system_calls, pid_t, getpid, (void), ())
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

static const char events[] = "page-faults,minor-faults,major-faults,task-clock,seconds";

static void assert_only_reads(size_t reads)
{
    assert_int_equal(calls.allocations, 0);
    assert_int_equal(calls.other_system_calls, 0);
    assert_int_equal(calls.reads, reads);
}

TEST(start_stop_and_a_live_read_are_one_read_each)
{
    psc_counter *counter = counter_of(events, NULL);
    count_faults(counter, 1);
    assert_true(calls.allocations > 0 && calls.other_system_calls > 0); /* so the wrappers do see them */
    calls = (struct calls){0};
    double values[5];
    assert_ok(psc_counter_start(counter));
    assert_ok(psc_counter_read(counter, values, 5));
    assert_ok(psc_counter_stop(counter));
    assert_only_reads(3);
    psc_counter_free(counter);
}

TEST(a_slot_is_two_reads)
{
    psc_counter *counter = counter_of(events, PSC_OPTS(psc_config, .thread_slots = 2));
    for (int round = 0; round < 2; round++) {
        calls = (struct calls){0};
        assert_ok(psc_counter_start_slot(counter, 1));
        assert_ok(psc_counter_stop_slot(counter, 1));
    }
    assert_only_reads(2);
    psc_counter_free(counter);
}

TEST(a_region_is_two_reads)
{
    setenv("PERFSCOPE_EVENTS", events, 1);
    setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
    for (int round = 0; round < 20000; round++) { /* its first calls read the whole process too */
        calls = (struct calls){0};
        assert_ok(psc_region_begin("empty"));
        assert_ok(psc_region_end("empty"));
    }
    assert_only_reads(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(start_stop_and_a_live_read_are_one_read_each),
        cmocka_unit_test(a_slot_is_two_reads),
        cmocka_unit_test(a_region_is_two_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
