/* Threads that join, and the callback. */
#include "sampling.h"

#include <pthread.h>
#include <stdatomic.h>

enum { PAGES = 20, MANY = 256 };

struct joiner {
    pthread_t thread;
    psc_sampler *sampler;
    pthread_barrier_t *all_joined;
    struct pages pages;
    int error;
};

static void *join_and_fault(void *argument)
{
    struct joiner *joiner = argument;
    joiner->error = psc_sampler_join(joiner->sampler);
    if (!joiner->error)
        joiner->error = psc_sampler_join(joiner->sampler); /* which must not sample it twice */
    if (joiner->all_joined)
        pthread_barrier_wait(joiner->all_joined);
    fault(joiner->pages);
    return NULL;
}

static void begin_joiner(struct joiner *joiner, psc_sampler *sampler, pthread_barrier_t *all_joined,
                         struct pages pages)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1024 * 1024);
    *joiner = (struct joiner){.sampler = sampler, .all_joined = all_joined, .pages = pages};
    assert_int_equal(pthread_create(&joiner->thread, &small, join_and_fault, joiner), 0);
    pthread_attr_destroy(&small);
}

static void finish_joiner(struct joiner *joiner)
{
    pthread_join(joiner->thread, NULL);
    assert_int_equal(joiner->error, 0);
}

static void check_many_joiners(const psc_config *config)
{
    static struct joiner joiners[MANY];
    const struct pages all = fresh_pages(MANY * PAGES), own = fresh_pages(PAGES);
    pthread_barrier_t all_joined;
    pthread_barrier_init(&all_joined, NULL, MANY);
    psc_sampler *sampler = fault_sampler(config, NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    for (size_t i = 0; i < MANY; i++)
        begin_joiner(&joiners[i], sampler, &all_joined,
                     (struct pages){all.start + i * PAGES * (size_t)getpagesize(), PAGES});
    fault(own);
    for (size_t i = 0; i < MANY; i++)
        finish_joiner(&joiners[i]);
    assert_ok(psc_sampler_stop(sampler));

    /* A sanitizer's own faults can overflow the smallest rings. */
    const uint64_t excused = is_sanitized() ? psc_sampler_status(sampler)->lost : 0;
    assert_true(samples_in(sampler, all) + excused >= MANY * PAGES &&
                samples_in(sampler, all) <= MANY * PAGES);
    assert_int_equal(samples_in(sampler, own), config && config->thread_slots ? 0 : PAGES);
    psc_sampler_free(sampler);
    pthread_barrier_destroy(&all_joined);
    free_pages(all);
}

TEST(many_threads_join_a_running_sampler_and_exit_without_stopping)
{
    check_many_joiners(CALLING_THREAD);
    check_many_joiners(NULL);
}

TEST(with_slots_only_the_threads_that_join_are_sampled)
{
    check_many_joiners(PSC_OPTS(psc_config, .thread_slots = MANY));
}

TEST(the_events_of_an_ended_thread_are_given_back_while_it_runs)
{
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(CALLING_THREAD, NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    const size_t descriptors = count_entries("/proc/self/fd");
    for (int i = 0; i < 50; i++) {
        struct joiner joiner;
        begin_joiner(&joiner, sampler, NULL, pages);
        finish_joiner(&joiner);
    }
    for (int waited = 0; count_entries("/proc/self/fd") > descriptors; waited++) {
        assert_true(waited < 10000);
        usleep(1000);
    }
    assert_ok(psc_sampler_stop(sampler));
    assert_int_equal(samples_in(sampler, pages), 50 * PAGES);
    psc_sampler_free(sampler);
}

TEST(a_late_thread_is_told_apart_by_trigger_in_a_file)
{
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler =
        fault_sampler(PSC_OPTS(psc_config, .thread_slots = 1),
                      PSC_OPTS(psc_sampler_options, .path = "late.data", .counters = "faults"), 0);
    assert_ok(psc_sampler_trigger(sampler, "minor-faults", NULL));
    assert_ok(psc_sampler_start(sampler));
    struct joiner joiner;
    begin_joiner(&joiner, sampler, NULL, pages);
    finish_joiner(&joiner);
    assert_ok(psc_sampler_stop(sampler));

    size_t counts[2] = {0};
    psc_cursor *cursor = result_cursor(sampler);
    EACH_SAMPLE (sample, cursor) {
        size_t *count = &counts[strcmp(sample->event_name, "minor-faults") == 0];
        assert_true(sample->counters->values[0]->value >= (double)*count);
        *count += is_in(sample, pages);
    }
    assert_int_equal(counts[0], PAGES);
    assert_int_equal(counts[1], PAGES);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(threads_join_while_the_sampler_starts_and_stops)
{
    struct joiner joiners[16];
    const struct pages pages = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(CALLING_THREAD, NULL, 0);
    assert_ok(psc_sampler_trigger(sampler, "minor-faults", NULL));
    assert_ok(psc_sampler_open(sampler));
    for (size_t i = 0; i < 16; i++) {
        begin_joiner(&joiners[i], sampler, NULL, (struct pages){0});
        sample_faults(sampler, pages);
        assert_int_equal(samples_in(sampler, pages), 2);
    }
    for (size_t i = 0; i < 16; i++)
        finish_joiner(&joiners[i]);
    psc_sampler_free(sampler);
}

struct consumer {
    psc_sampler *sampler;
    struct pages pages;
    _Atomic size_t count;
    uint64_t time;
    bool is_disordered;
    int error_of_stop;
};

static void consume(void *context, const psc_sample *sample)
{
    struct consumer *consumer = context;
    consumer->is_disordered |= sample->timestamp < consumer->time;
    consumer->time = sample->timestamp;
    if (consumer->count == 0)
        consumer->error_of_stop = psc_sampler_stop(consumer->sampler);
    consumer->count += is_in(sample, consumer->pages);
}

TEST(the_callback_gets_samples_while_it_runs)
{
    struct consumer consumer = {.pages = fresh_pages(PAGES)};
    consumer.sampler = fault_sampler(NULL,
                                     PSC_OPTS(psc_sampler_options, .callback = consume,
                                              .callback_context = &consumer, .callback_only = true),
                                     0);
    assert_ok(psc_sampler_start(consumer.sampler));
    fault(consumer.pages);
    for (int waited = 0; consumer.count < PAGES; waited++) {
        assert_true(waited < 10000);
        usleep(1000);
    }
    fault(consumer.pages);
    assert_ok(psc_sampler_stop(consumer.sampler));

    assert_int_equal(consumer.count, 2 * PAGES);
    assert_false(consumer.is_disordered);
    assert_int_equal(consumer.error_of_stop, -EDEADLK);
    assert_null(psc_sampler_result(consumer.sampler));
    psc_sampler_free(consumer.sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_join_a_running_sampler_and_exit_without_stopping),
        cmocka_unit_test(with_slots_only_the_threads_that_join_are_sampled),
        cmocka_unit_test(the_events_of_an_ended_thread_are_given_back_while_it_runs),
        cmocka_unit_test(a_late_thread_is_told_apart_by_trigger_in_a_file),
        cmocka_unit_test(threads_join_while_the_sampler_starts_and_stops),
        cmocka_unit_test(the_callback_gets_samples_while_it_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
