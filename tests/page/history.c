/* What the page keeps of a recording that is too large to keep whole. */
#include "profile/history.h"
#include "support/records.h"
#include "support/testing.h"

#include <math.h>

static void add(struct psc_tracks *tracks, uint32_t thread, uint32_t tick, uint32_t node, uint64_t weight)
{
    struct psc_kept_sample *kept;
    const int is_kept = psc_tracks_add(tracks, (struct psc_track_key){.thread = thread}, tick, weight, &kept);
    if (is_kept < 0)
        fail_msg("%s", psc_last_error());
    if (is_kept)
        kept->node = node;
}

struct sums {
    uint64_t count, weight, weight_of_node;
};

static struct sums sums_of(const struct psc_track *track, uint32_t node)
{
    struct sums sums = {0};
    PSC_EACH (kept, &track->kept) {
        if (kept > track->kept.items && kept->tick < kept[-1].tick)
            fail_msg("the samples are out of order");
        sums.count += kept->count;
        sums.weight += kept->weight;
        sums.weight_of_node += kept->node == node ? kept->weight : 0;
    }
    return sums;
}

/* Every fourth sample is heavy: keeping every n-th would give it all or nothing, and ignoring weights a
 * quarter. */
TEST(thinning_keeps_sums_exact_shares_close_and_quiet_threads_whole)
{
    enum { SAMPLES = 4 * PSC_MAX_KEPT_SAMPLES, QUIET_EVERY = 10000 };
    struct psc_tracks tracks = {0};
    for (uint32_t i = 0; i < SAMPLES; i++) {
        add(&tracks, 0, i / 100, i % 4, i % 4 == 1 ? 7 : 1);
        if (i % QUIET_EVERY == 0)
            add(&tracks, 1, i / 100, 0, 1);
    }
    const struct sums busy = sums_of(&tracks.items[0], 1);
    assert_in_range(tracks.kept_count, PSC_MAX_KEPT_SAMPLES / 3, PSC_MAX_KEPT_SAMPLES + 4);
    assert_int_equal(busy.count, SAMPLES);
    assert_int_equal(busy.weight, SAMPLES / 4 * 10);
    assert_float_equal((double)busy.weight_of_node / (double)busy.weight, 0.7, 0.003);
    assert_int_equal(tracks.items[1].kept.count, SAMPLES / QUIET_EVERY);
    psc_tracks_release(&tracks);
}

/* The thread runs at 2.5 GHz, and sleeps before every third sample. */
static double time_scale_of(const char *event)
{
    enum { PERIOD = 1000000, RUNNING = 400000, SLEEPING = 9000000 };
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, event, (struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD});
    for (uint64_t i = 0, time = 1; i < 90; i++, time += RUNNING + (i % 3 ? 0 : SLEEPING))
        fake_sample(&fake, (struct fake_sample){.pid = 1, .tid = 1, .ip = 1, .time = time, .period = PERIOD});
    psc_recording *recording = fake_finish(&fake);
    psc_profile *profile = psc_profile_new(recording, NULL);
    assert_made(profile);
    struct psc_history history = {profile, profile->events.items, .event_count = 1};
    assert_ok(psc_history_read(&history));
    const double scale = psc_history_time_scale(&history, history.events);
    psc_history_release(&history);
    psc_profile_free(profile);
    psc_recording_free(recording);
    return scale;
}

TEST(cycles_tell_the_time_on_a_cpu_and_other_events_do_not)
{
    assert_float_equal(time_scale_of("cycles"), 0.4, 1e-6);
    assert_float_equal(time_scale_of("cpu_core/cpu-cycles/P"), 0.4, 1e-6);
    assert_true(isnan(time_scale_of("instructions")));
    assert_true(isnan(time_scale_of("cycles_stalled")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinning_keeps_sums_exact_shares_close_and_quiet_threads_whole),
        cmocka_unit_test(cycles_tell_the_time_on_a_cpu_and_other_events_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
