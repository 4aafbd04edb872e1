/* Callchains that are unwound while recording. This file is built without frame pointers. */
#include "sampling.h"

#include <execinfo.h>
#include <pthread.h>
#include <unistd.h>

enum { DEPTH = 200, MAX_FRAMES = 300 };

#define OPTIONS(...) PSC_OPTS(psc_sampler_options, __VA_ARGS__)

/* The C library's own unwinder is the judge. */
static void *expected[MAX_FRAMES];
static size_t expected_count;
static struct pages page;

/* A sanitizer would make its frames too large for the copy of the stack. */
__attribute__((noinline, no_sanitize("address", "undefined"))) static int descend(int depth)
{
    volatile int kept = depth; /* so that the call is no jump */
    if (depth)
        return descend(depth - 1) + kept;
    expected_count = (size_t)backtrace(expected, MAX_FRAMES);
    *(volatile char *)page.start = 1;
    return kept;
}

static void *descend_in_thread(void *unused)
{
    descend(DEPTH);
    return unused;
}

static psc_sampler *sample_descent(const psc_sampler_options *options, bool in_thread)
{
    page = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(NULL, options, PSC_CALLCHAIN);
    assert_ok(psc_sampler_start(sampler));
    pthread_t thread;
    if (in_thread)
        assert_ok(pthread_create(&thread, NULL, descend_in_thread, NULL) || pthread_join(thread, NULL));
    else
        descend(DEPTH);
    assert_ok(psc_sampler_stop(sampler));
    return sampler;
}

static const psc_sample *find_sample(psc_cursor *cursor)
{
    EACH_SAMPLE (sample, cursor) {
        if (is_in(sample, page))
            return sample;
    }
    fail_msg("the fault has no sample");
    abort();
}

/* Both chains end at the thread's start. A sanitizer's backtrace() adds a frame at the other end. */
static void check_callers(const psc_callchain *chain)
{
    assert_in_range(chain->count, expected_count - is_sanitized(), expected_count);
    for (size_t i = 1; i < chain->count; i++)
        assert_int_equal(chain->addresses[chain->count - i], (uintptr_t)expected[expected_count - i]);
}

TEST(callers_are_true_without_frame_pointers_and_no_stack_is_kept)
{
    for (int in_thread = 0; in_thread < 2; in_thread++) {
        psc_sampler *sampler = sample_descent(in_thread ? OPTIONS(.path = "chains.data") : NULL, in_thread);
        psc_cursor *cursor = result_cursor(sampler);
        const psc_sample *sample = find_sample(cursor);
        check_callers(sample->callchain);
        assert_null(sample->user_stack);
        assert_null(sample->user_registers);
        const psc_sampler_totals *totals = psc_sampler_status(sampler);
        assert_true(totals->bytes < 20000 + totals->samples * MAX_FRAMES * sizeof(uint64_t));
        psc_cursor_free(cursor);
        psc_sampler_free(sampler);
    }
}

TEST(the_values_around_the_stack_stay_as_they_were_asked_for)
{
#ifdef __aarch64__
    const char *name = "x1";
#else
    const char *name = "cx";
#endif
    psc_sampler *sampler = sample_descent(
        OPTIONS(.user_registers = name, .kernel_registers = "sp", .counters = "faults"), false);
    psc_cursor *cursor = result_cursor(sampler);
    const psc_sample *sample = find_sample(cursor);
    check_callers(sample->callchain);
    assert_int_equal(__builtin_popcountll(sample->user_registers->mask), 1);
    assert_true(sample->counters->values[0]->value < 1000);

    const psc_registers *at_fault = sample->kernel_registers;
    const uint64_t stack_pointer = at_fault->values[__builtin_ctzll(at_fault->mask)];
    assert_in_range((uintptr_t)__builtin_frame_address(0) - stack_pointer, DEPTH * 16, DEPTH * 1024);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(a_depth_keeps_the_innermost_frames)
{
    psc_sampler *sampler = sample_descent(OPTIONS(.callchain_depth = 10), false);
    psc_cursor *cursor = result_cursor(sampler);
    const psc_callchain *chain = find_sample(cursor)->callchain;
    assert_int_equal(chain->count, 10);
    assert_int_equal(chain->addresses[9], (uintptr_t)expected[9]);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(frame_pointers_and_kept_stacks_are_the_kernels_as_before)
{
    const psc_sampler_options *const options[] = {OPTIONS(.frame_pointer_callchain = true),
                                                  OPTIONS(.user_stack_size = 64)};
    for (size_t i = 0; i < 2; i++) {
        psc_sampler *sampler = sample_descent(options[i], false);
        psc_cursor *cursor = result_cursor(sampler);
        const psc_sample *sample = find_sample(cursor);
        assert_true(sample->callchain->count < DEPTH);
        assert_int_equal(sample->user_stack != NULL, i);
        psc_cursor_free(cursor);
        psc_sampler_free(sampler);
    }
}

static uint64_t frequency_with(uint32_t ring_kib, const psc_trigger *trigger)
{
    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .calling_thread = true));
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", trigger));
    assert_ok(psc_sampler_values(sampler, PSC_CALLCHAIN));
    assert_ok(
        psc_sampler_configure(sampler, OPTIONS(.ring_pages = ring_kib * 1024 / (uint32_t)getpagesize())));
    assert_ok(psc_sampler_open(sampler));
    const uint64_t frequency = psc_sampler_source(sampler, 0)->frequency;
    psc_sampler_free(sampler);
    return frequency;
}

TEST(a_small_ring_lowers_only_the_default_frequency)
{
    assert_int_equal(frequency_with(256, NULL), 1000);
    assert_int_equal(frequency_with(256, PSC_OPTS(psc_trigger, .frequency = 1500)), 1500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_are_true_without_frame_pointers_and_no_stack_is_kept),
        cmocka_unit_test(the_values_around_the_stack_stay_as_they_were_asked_for),
        cmocka_unit_test(a_depth_keeps_the_innermost_frames),
        cmocka_unit_test(frame_pointers_and_kept_stacks_are_the_kernels_as_before),
        cmocka_unit_test(a_small_ring_lowers_only_the_default_frequency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
