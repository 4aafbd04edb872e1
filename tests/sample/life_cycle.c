/* Starting, stopping, losing and keeping samples, on the real kernel. */
#include "sampling.h"

#include <linux/capability.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

TEST(a_thousand_faults_at_period_100_give_ten_samples)
{
    const struct pages pages = fresh_pages(1000);
    psc_sampler *sampler = psc_sampler_new(CALLING_THREAD);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)));
    sample_faults(sampler, pages);

    psc_cursor *cursor = result_cursor(sampler);
    size_t count = 0;
    EACH_SAMPLE (sample, cursor) {
        assert_true(psc_sample_has(sample, PSC_PERIOD | PSC_TIMESTAMP | PSC_LOGICAL_INSTRUCTION_POINTER));
        assert_int_equal(sample->period, 100);
        assert_int_equal(sample->thread_id, gettid());
        count++;
    }
    assert_int_equal(count, 10);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(each_run_begins_a_whole_period)
{
    const struct pages pages = fresh_pages(600);
    psc_sampler *sampler = psc_sampler_new(CALLING_THREAD);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 1000)));
    for (int run = 0; run < 3; run++) {
        sample_faults(sampler, pages);
        assert_int_equal(psc_sampler_status(sampler)->samples, 0);
    }
    psc_sampler_free(sampler);
    free_pages(pages);
}

/* On a crowded machine, the faults could outrun the sampler's thread. */
static void wait_for_samples(psc_sampler *sampler, int64_t count)
{
    for (int waited = 0; (int64_t)psc_sampler_status(sampler)->samples < count; waited++) {
        assert_true(waited < 30000);
        usleep(1000);
    }
}

TEST(a_run_many_times_longer_than_the_ring_loses_nothing)
{
    enum { PAGES = 5000, ROUNDS = 60 };
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(NULL, NULL, PSC_CPU_ID);
    assert_ok(psc_sampler_start(sampler));
    for (int64_t round = 0; round < ROUNDS; round++) {
        wait_for_samples(sampler, (round - 1) * PAGES);
        fault(pages);
    }
    assert_ok(psc_sampler_stop(sampler));

    const psc_sampler_totals *totals = psc_sampler_status(sampler);
    assert_true(totals->bytes > 3 * (uint64_t)totals->ring_pages * (uint64_t)getpagesize());
    assert_int_equal(totals->lost, 0);
    assert_int_equal(samples_in(sampler, pages), PAGES * ROUNDS);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(a_restart_discards_the_old_samples_but_not_a_result_that_was_taken)
{
    const struct pages first = fresh_pages(30), between = fresh_pages(10), second = fresh_pages(20);
    psc_sampler *sampler = fault_sampler(NULL, NULL, 0);
    sample_faults(sampler, first);
    psc_cursor *earlier = result_cursor(sampler);
    fault(between);
    sample_faults(sampler, second);
    assert_ok(psc_sampler_close(sampler));
    assert_int_equal(samples_in(sampler, first) + samples_in(sampler, between), 0);
    assert_int_equal(samples_in(sampler, second), 20);

    sample_faults(sampler, between); /* opens it again */
    assert_int_equal(samples_in(sampler, between), 10);
    psc_sampler_free(sampler);

    size_t count = 0;
    EACH_SAMPLE (sample, earlier)
        count += is_in(sample, first);
    assert_int_equal(count, 30);
    psc_cursor_free(earlier);
}

TEST(calls_out_of_order_say_what_to_do)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_fails(psc_sampler_start(sampler), EINVAL, "no trigger");
    assert_ok(psc_sampler_trigger(sampler, "page-faults", NULL));
    assert_fails(psc_sampler_stop(sampler), EINVAL, "not running");
    assert_fails(psc_sampler_join(sampler), EINVAL, "not open");
    assert_null(psc_sampler_result(sampler));
    assert_contains(psc_last_error(), "start and stop it first");

    assert_ok(psc_sampler_start(sampler));
    assert_fails(psc_sampler_start(sampler), EALREADY, "already running");
    assert_fails(psc_sampler_trigger(sampler, "cpu-clock", NULL), EBUSY, "close it first");
    assert_fails(psc_sampler_values(sampler, PSC_CPU_ID), EBUSY, "close it first");
    assert_fails(psc_sampler_configure(sampler, NULL), EBUSY, "close it first");
    assert_null(psc_sampler_result(sampler));
    assert_contains(psc_last_error(), "still running");
    psc_sampler_free(sampler);
    psc_sampler_free(NULL);
}

#define TRIGGER(name, ...) psc_sampler_trigger(sampler, name, PSC_OPTS(psc_trigger, __VA_ARGS__))
#define CONFIGURE(...) psc_sampler_configure(sampler, PSC_OPTS(psc_sampler_options, __VA_ARGS__))

TEST(bad_settings_are_refused_where_they_are_given)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_fails(psc_sampler_trigger(sampler, NULL, NULL), EINVAL, "NULL");
    assert_fails(psc_sampler_trigger(sampler, "cpu-clock,page-fualts", NULL), ENOENT, "page-faults");
    assert_fails(psc_sampler_trigger(sampler, "seconds", NULL), EINVAL, "is a time");
    assert_fails(TRIGGER("cpu-clock", .period = 1, .frequency = 1), EINVAL, "both");
    assert_fails(TRIGGER("page-faults", .period = UINT64_MAX), EINVAL, "too long");
    assert_fails(TRIGGER("page-faults", .precision = (psc_precision)9), EINVAL, "no precision 9");
    assert_fails(TRIGGER("page-faults", .min_latency = 30), EINVAL, "no latency threshold");
    assert_fails(TRIGGER("page-faults", .ibs_count_uops = true), EINVAL, "option of ibs_op");
    assert_fails(psc_sampler_open(sampler), EINVAL, "no trigger");

    assert_fails(psc_sampler_values(sampler, UINT64_C(1) << 63), EINVAL, "0x8000000000000000");
    assert_fails(CONFIGURE(.user_registers = "sp,nope"), EINVAL, "no register 'nope'");
    assert_fails(CONFIGURE(.branch_filter = "calls"), EINVAL, "any_call");
    assert_fails(CONFIGURE(.counters = "task-clok"), ENOENT, "task-clock");
    assert_fails(CONFIGURE(.user_stack_size = 65529), EINVAL, "at most 65528");
    assert_fails(CONFIGURE(.ring_pages = UINT32_MAX), EINVAL, "at most");
    assert_fails(CONFIGURE(.path = "a", .stream = stdout), EINVAL, "one place");
    assert_fails(CONFIGURE(.callback_only = true), EINVAL, "set a callback");

    assert_ok(TRIGGER("cpu-clock", .frequency = 1000000000));
    assert_fails(psc_sampler_open(sampler), EINVAL, "perf_event_max_sample_rate");
    psc_sampler_free(sampler);
}

TEST(keep_going_passes_over_a_trigger_that_cannot_fire)
{
    for (int keep_going = 0; keep_going < 2; keep_going++) {
        psc_sampler *sampler =
            psc_sampler_new(PSC_OPTS(psc_config, .keep_going = keep_going, .exclude_kernel = true));
        assert_ok(psc_sampler_trigger(sampler, "context-switches,page-faults", NULL));
        if (keep_going) {
            assert_ok(psc_sampler_open(sampler));
            assert_true(has_warning(sampler, "'context-switches': it happens only in the kernel"));
            assert_string_equal(psc_sampler_source(sampler, 0)->event, "page-faults");
            assert_null(psc_sampler_source(sampler, 1));
        } else {
            assert_fails(psc_sampler_open(sampler), EACCES, "only in the kernel");
        }
        psc_sampler_free(sampler);
    }
}

/* Holds the draining thread in its first callback, so that the ring is sure to overflow. */
struct gate {
    sem_t reached, opened;
    bool has_passed;
};

static void wait_at_gate(void *context, const psc_sample *sample)
{
    (void)sample;
    struct gate *gate = context;
    if (!gate->has_passed) {
        sem_post(&gate->reached);
        sem_wait(&gate->opened);
    }
    gate->has_passed = true;
}

static volatile uint64_t watched;

static void hit_watchpoint(struct pages pages)
{
    for (size_t i = 0; i < pages.count; i++)
        watched = i;
}

/* Without a second round of events, no record in the ring tells of the loss. */
static uint64_t overflow(psc_sampler *sampler, struct gate *gate, void (*cause)(struct pages),
                         struct pages pages, bool has_second_round)
{
    gate->has_passed = false;
    assert_ok(psc_sampler_start(sampler));
    cause(pages);
    sem_wait(&gate->reached);
    cause(pages);
    sem_post(&gate->opened);
    if (has_second_round)
        cause(pages);
    assert_ok(psc_sampler_stop(sampler));

    psc_recording *recording = psc_sampler_result(sampler);
    const psc_recording_facts *facts = psc_recording_describe(recording);
    const uint64_t total = facts->samples + facts->lost;
    assert_true(facts->lost >= pages.count / 2);
    assert_true(has_warning(sampler, "full ring"));
    psc_recording_free(recording);
    return total;
}

static void check_exact_losses(const char *trigger, void (*cause)(struct pages))
{
    const struct pages pages = fresh_pages(3000);
    struct gate gate;
    sem_init(&gate.reached, 0, 0);
    sem_init(&gate.opened, 0, 0);
    psc_sampler *sampler =
        psc_sampler_new(PSC_OPTS(psc_config, .calling_thread = true, .exclude_kernel = true));
    assert_ok(psc_sampler_trigger(sampler, trigger, NULL));
    assert_ok(CONFIGURE(.ring_pages = 1, .callback = wait_at_gate, .callback_context = &gate));
    if (psc_sampler_open(sampler) < 0 && cause == hit_watchpoint) {
        psc_sampler_free(sampler);
        skip_because("this machine has no watchpoints");
    }
    assert_int_equal(psc_sampler_status(sampler)->ring_pages, 1);

    overflow(sampler, &gate, cause, pages, true); /* the code's own faults happen here */
    assert_int_equal(overflow(sampler, &gate, cause, pages, false), 2 * pages.count);
    assert_int_equal(overflow(sampler, &gate, cause, pages, true), 3 * pages.count);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(with_a_one_page_ring_samples_and_losses_equal_the_faults)
{
    if (is_sanitized())
        skip_because("a sanitizer adds page faults");
    check_exact_losses("page-faults", fault);
}

TEST(with_a_one_page_ring_samples_and_losses_equal_the_watchpoint_hits)
{
    char name[64];
    snprintf(name, sizeof name, "mem:%p/8:w", (void *)&watched);
    check_exact_losses(name, hit_watchpoint);
}

TEST(samples_past_the_memory_limit_are_counted_as_lost)
{
    enum { LIMIT = 200000 };
    const struct pages pages = fresh_pages(20000);
    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .memory_limit = LIMIT), 0);
    sample_faults(sampler, pages);

    const psc_sampler_totals totals = *psc_sampler_status(sampler);
    assert_in_range(totals.bytes, LIMIT * 9 / 10, LIMIT * 11 / 10);
    assert_in_range(totals.samples + totals.lost, pages.count, pages.count + 100);
    assert_in_range(samples_in(sampler, pages), totals.samples - 100, totals.samples);
    psc_sampler_free(sampler);
    free_pages(pages);
}

static long resident_kilobytes(void)
{
    char *status = read_file("/proc/self/status");
    const long kilobytes = strtol(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
    free(status);
    return kilobytes;
}

TEST(recording_to_a_file_takes_constant_memory)
{
    enum { PAGES = 50, ROUNDS = 200, STACK = 4096 };
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(
        NULL,
        PSC_OPTS(psc_sampler_options, .path = "big.data", .user_stack_size = STACK, .memory_limit = 1000), 0);
    const long before = resident_kilobytes();
    assert_ok(psc_sampler_start(sampler));
    for (int round = 0; round < ROUNDS; round++) {
        fault(pages);
        wait_for_samples(sampler, ((int64_t)round - 1) * PAGES);
    }
    assert_true(is_sanitized() || resident_kilobytes() - before < 8000);
    assert_ok(psc_sampler_stop(sampler));

    struct stat status;
    assert_int_equal(stat("big.data", &status), 0);
    assert_true(status.st_size > PAGES * ROUNDS * STACK);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(samples_in(sampler, pages), PAGES * ROUNDS);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(a_stream_gets_the_pipe_form)
{
    const struct pages pages = fresh_pages(100);
    struct capture capture;
    psc_sampler *sampler =
        fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .stream = capture_begin(&capture)), 0);
    sample_faults(sampler, pages);
    assert_null(psc_sampler_result(sampler));
    assert_contains(psc_last_error(), "kept no recording");
    const uint64_t samples = psc_sampler_status(sampler)->samples;
    psc_sampler_free(sampler);

    char *bytes = capture_end(&capture);
    assert_memory_equal(bytes, "PERFILE2\x10\0\0\0\0\0\0\0", 16);
    FILE *in = fmemopen(bytes, capture.size, "r");
    psc_recording *recording = psc_recording_read(in, NULL);
    assert_made(recording);
    assert_true(samples >= 100);
    assert_int_equal(psc_recording_describe(recording)->samples, samples);
    psc_recording_free(recording);
    fclose(in);
    free(bytes);
}

TEST(cancelling_keeps_the_file_that_was_there)
{
    write_file("old.data", "precious");
    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .path = "old.data"), 0);
    assert_ok(psc_sampler_start(sampler));
    assert_ok(psc_sampler_cancel(sampler));
    assert_null(psc_sampler_result(sampler));
    assert_ok(psc_sampler_close(sampler));
    assert_ok(CONFIGURE(.path = "missing/new.data"));
    assert_fails(psc_sampler_start(sampler), ENOENT, "missing/new.data");
    psc_sampler_free(sampler);

    char *text = read_file("old.data");
    assert_string_equal(text, "precious");
    free(text);
}

TEST(cancelling_removes_a_new_file_that_has_grown)
{
    const struct pages pages = fresh_pages(100);
    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .path = "new.data"), 0);
    assert_ok(psc_sampler_start(sampler));
    fault(pages);
    for (int waited = 0; psc_sampler_status(sampler)->samples == 0; waited++) {
        assert_true(waited < 60000);
        usleep(1000);
    }
    assert_ok(mkdir("elsewhere", 0700) || chdir("elsewhere"));
    write_file("new.data", "another file");
    assert_ok(psc_sampler_cancel(sampler));
    assert_ok(access("new.data", F_OK) || chdir(".."));
    assert_int_equal(access("new.data", F_OK), -1);
    psc_sampler_free(sampler);
    free_pages(pages);
}

static bool is_small_ring_sampler(psc_sampler *sampler)
{
    return psc_sampler_status(sampler)->ring_pages * (unsigned)getpagesize() < 512 * 1024;
}

TEST(rings_shrink_to_fit_the_locked_memory)
{
    enum { SAMPLERS = 24 };
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2], reduced[2];
    assert_int_equal(syscall(SYS_capget, &header, sets), 0);
    memcpy(reduced, sets, sizeof sets);
    reduced[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
    assert_int_equal(syscall(SYS_capset, &header, reduced), 0);

    /* One asks for far too much, and then many share what there is. */
    const struct pages pages = fresh_pages(10);
    psc_sampler *samplers[SAMPLERS] = {
        fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .ring_pages = 1 << 16), 0)};
    assert_ok(psc_sampler_open(samplers[0]));
    const bool is_limited = psc_sampler_status(samplers[0])->ring_pages < 1 << 16;
    psc_sampler_free(samplers[0]);
    for (size_t i = 0; is_limited && i < SAMPLERS; i++) {
        samplers[i] = fault_sampler(NULL, NULL, 0);
        sample_faults(samplers[i], pages);
        assert_int_equal(samples_in(samplers[i], pages), 10);
        assert_int_equal(has_warning(samplers[i], "rings have shrunk"), is_small_ring_sampler(samplers[i]));
    }
    for (size_t i = 0; is_limited && i < SAMPLERS; i++)
        psc_sampler_free(samplers[i]);
    assert_int_equal(syscall(SYS_capset, &header, sets), 0);
    if (!is_limited)
        skip_because("locked memory is not limited here");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_faults_at_period_100_give_ten_samples),
        cmocka_unit_test(each_run_begins_a_whole_period),
        cmocka_unit_test(a_run_many_times_longer_than_the_ring_loses_nothing),
        cmocka_unit_test(a_restart_discards_the_old_samples_but_not_a_result_that_was_taken),
        cmocka_unit_test(calls_out_of_order_say_what_to_do),
        cmocka_unit_test(bad_settings_are_refused_where_they_are_given),
        cmocka_unit_test(keep_going_passes_over_a_trigger_that_cannot_fire),
        cmocka_unit_test(with_a_one_page_ring_samples_and_losses_equal_the_faults),
        cmocka_unit_test(with_a_one_page_ring_samples_and_losses_equal_the_watchpoint_hits),
        cmocka_unit_test(samples_past_the_memory_limit_are_counted_as_lost),
        cmocka_unit_test(recording_to_a_file_takes_constant_memory),
        cmocka_unit_test(a_stream_gets_the_pipe_form),
        cmocka_unit_test(cancelling_keeps_the_file_that_was_there),
        cmocka_unit_test(cancelling_removes_a_new_file_that_has_grown),
        cmocka_unit_test(rings_shrink_to_fit_the_locked_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
