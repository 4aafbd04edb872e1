#include "sample/run.h"

#include "base/clock.h"
#include "sample/gaps.h"
#include "sample/rewrite.h"
#include "sample/ring_merge.h"
#include "target/own_threads.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LIVE_MILLISECONDS = 10, /* between passes, for a callback or a backlog, and before label histories wrap */
    ALERT_MILLISECONDS = 25,       /* while a child may begin to change its labels */
    PASS_MILLISECONDS = 100,       /* otherwise, so that a killed recorder leaves its samples behind */
    ROUND_NANOSECONDS = 50000000,  /* at least, where copies of the stack fill the rings much sooner */
    WRITING_NANOSECONDS = 1000000, /* a record shows in its ring a little after its timestamp */
};

/* Another sampler's thread, which may have inherited our events. */
struct foreign_drainer {
    pid_t thread;
    uint64_t gone_by; /* 0 while it lives */
};

/* How each of our samples starts, after its identifier if it has one. */
struct sample_start {
    uint64_t instruction_pointer;
    pid_t process, thread;
    uint64_t time;
};

struct loss_record {
    struct perf_event_header header;
    uint64_t id, count;
    uint64_t sample_id[6];
};

static int follow_foreign_drainers(struct psc_run *run, uint64_t now)
{
    for (pid_t thread; (thread = psc_drainer_next_thread(&run->drainer_cursor));) {
        if (psc_array_push(&run->foreign_drainers, (struct foreign_drainer){.thread = thread}) < 0)
            return -ENOMEM;
    }
    size_t kept = 0;
    PSC_EACH (drainer, &run->foreign_drainers) {
        if (drainer->gone_by && drainer->gone_by < run->round_time)
            continue;
        if (!drainer->gone_by && tgkill(run->evlist->drainer->process, drainer->thread, 0) < 0)
            drainer->gone_by = now;
        run->foreign_drainers.items[kept++] = *drainer;
    }
    run->foreign_drainers.count = kept;
    return 0;
}

static bool is_foreign_drainer(const struct psc_run *run, pid_t thread)
{
    PSC_EACH (drainer, &run->foreign_drainers) {
        if (drainer->thread == thread)
            return true;
    }
    return false;
}

static int label_sample(struct psc_run *run, const struct sample_start *sample)
{
    union psc_label_text label;
    uint64_t since = sample->time;
    const enum psc_label_finding finding = psc_label_find(&run->labels, sample->thread, &since, &label);
    if (finding == LABEL_NO_NEWS)
        return 0;
    run->forgotten_labels += finding == LABEL_FORGOTTEN;

    /* No sample has hit it before, so it may as well begin in this round. */
    if (since < run->round_time)
        since = run->round_time < sample->time ? run->round_time : sample->time;
    return psc_builder_add_label(run->builder, sample->thread, since,
                                 finding == LABEL_CHANGED ? label.text : NULL);
}

static const struct sample_start *start_of(const struct psc_run *run, const struct perf_event_header *sample)
{
    const bool has_identifier = run->evlist->plan->events.items[0].attr.sample_type & PERF_SAMPLE_IDENTIFIER;
    return (const void *)((const uint64_t *)(sample + 1) + has_identifier);
}

static int take_sample(struct psc_run *run, const struct perf_event_header *record)
{
    const struct sample_start *sample = start_of(run, record);
    if (is_foreign_drainer(run, sample->thread))
        return 0;
    psc_sampled_threads_see_sample(&run->threads, sample->thread);
    int error = run->labels.is_reading ? label_sample(run, sample) : 0;
    if (!error && run->settings->clock == CLOCK_MONOTONIC)
        error = psc_child_labels_apply(&run->child_labels, run->builder, sample->process, sample->thread,
                                       sample->time);
    return error ? error : psc_builder_append(run->builder, record, record->size);
}

static bool is_recording(const struct psc_run *run)
{
    return run->builder && !run->totals.error;
}

static bool is_inherited(const struct psc_run *run)
{
    return run->evlist->plan->events.items[0].attr.inherit;
}

/* NULL without memory. */
static const struct perf_event_header *adjust_readings(struct psc_run *run,
                                                       const struct perf_event_header *sample)
{
    if (run->evlist->has_stale_times)
        return psc_rebase_times(run->evlist, sample, &run->scratch, &run->place_hint);
    if (!is_inherited(run))
        return sample;
    struct psc_sampled_thread *thread = psc_sampled_threads_get(&run->threads, start_of(run, sample)->thread);
    return thread ? psc_sum_readings(run->evlist, thread, sample, &run->scratch, &run->place_hint) : NULL;
}

static int take_loss(struct psc_run *run, struct psc_shared_ring *shared,
                     const struct perf_event_header *record)
{
    struct loss_record loss = {0};
    const size_t size = record->size < sizeof loss ? record->size : sizeof loss;
    memcpy(&loss, record, size);

    const uint64_t known = loss.count < shared->prepaid ? loss.count : shared->prepaid;
    shared->prepaid -= known;
    loss.count -= known;
    shared->unreported -= (int64_t)loss.count;
    run->has_overflowed |= loss.count != 0;
    return loss.count && is_recording(run) ? psc_builder_append(run->builder, &loss, size) : 0;
}

static int take_record(struct psc_run *run, struct psc_shared_ring *shared,
                       const struct perf_event_header *record)
{
    if (run->evlist->plan->counters.count && record->type == PERF_RECORD_SAMPLE &&
        !(record = adjust_readings(run, record)))
        return -ENOMEM;
    if (run->needs_aliases)
        record = psc_alias_record(run->evlist, record, &run->scratch, &run->place_hint);
    if (record->type == PERF_RECORD_LOST)
        return take_loss(run, shared, record);
    if (!is_recording(run))
        return 0;
    if (record->type == PERF_RECORD_SAMPLE)
        return take_sample(run, record);
    const int error = is_inherited(run) ? psc_sampled_threads_see(&run->threads, record) : 0;
    return error ? error : psc_builder_append(run->builder, record, record->size);
}

void psc_run_note(struct psc_run *run, int error)
{
    if (!error || !is_recording(run))
        return;
    run->totals.error = error;
    snprintf(run->message, sizeof run->message, "%s", psc_last_error());
    psc_evlist_control(run->evlist, 0, PERF_EVENT_IOC_DISABLE);
    run->evlist->drainer->interval = 0;
}

static void take_from_ring(void *run, struct psc_shared_ring *shared, const struct perf_event_header *record)
{
    psc_run_note(run, take_record(run, shared, record));
}

/* A ring tells of a loss only with its next record, which may never come. */
static void settle_losses(struct psc_run *run, struct psc_place_events *opened, uint64_t now)
{
    psc_run_note(run, psc_evlist_read(run->evlist, opened, run->event_totals, &run->warnings));
    for (size_t i = 0; i < run->evlist->plan->events.count; i++) {
        struct psc_shared_ring *shared = opened->descriptors[i].shared;
        if (!shared || shared->unreported <= 0)
            continue;
        const struct psc_record_origin origin = {
            .process_id = opened->place.process,
            .thread_id = opened->place.is_cgroup ? -1 : opened->place.pid,
            .time = now,
            .cpu = (uint32_t)opened->place.cpu,
            .event = (uint32_t)i,
        };
        if (is_recording(run))
            psc_run_note(run, psc_builder_add_loss(run->builder, (uint64_t)shared->unreported, &origin));
        run->has_overflowed |= shared->was_full; /* the kernel also drops a few for reasons of its own */
        shared->prepaid += (uint64_t)shared->unreported;
        shared->unreported = 0;
    }
}

static void take_totals(struct psc_run *run, const psc_recording_facts *facts)
{
    run->totals.samples = facts->samples;
    run->totals.lost = facts->lost;
    run->totals.bytes = facts->bytes;
}

bool psc_run_misses_mappings(const struct psc_run *run)
{
    const psc_config *config = run->evlist->config;
    if (config->all_processes || config->cgroup || config->cgroup_fd)
        return false;
    const bool has_all_threads =
        config->child_threads && !config->tids && (config->pids || config->existing_threads);
    return !has_all_threads || config->cpus;
}

/* Where all threads are sampled, one scan finds what they mapped between the snapshot and the start. */
static void find_unreported_code(struct psc_run *run, uint64_t now, bool is_last)
{
    if (is_recording(run) && run->latest_task)
        psc_run_note(run, psc_run_describe_young_processes(run));
    if (!is_recording(run) || run->rescan.processes.count == 0)
        return;
    psc_run_note(run, psc_rescan(&run->rescan, run->builder, now, is_last));
    if (!psc_run_misses_mappings(run))
        psc_rescan_release(&run->rescan);
}

/* Labels, mappings and threads are looked at after the rings, so that they are known for every sample seen.
 */
static void drain_rings(struct psc_run *run, bool is_last)
{
    struct psc_evlist *evlist = run->evlist;
    const uint64_t now = psc_now(run->settings->clock);
    psc_evlist_find_ended(evlist);
    psc_rings_refresh(evlist);
    find_unreported_code(run, now, is_last);
    if (run->labels.is_reading)
        psc_run_note(run, psc_label_reader_refresh(&run->labels));
    if (evlist->config->child_threads)
        psc_run_note(run, follow_foreign_drainers(run, now));
    psc_rings_merge(evlist, &run->scratch, take_from_ring, run);

    for (size_t i = evlist->open.count; i-- > 0;) {
        if (is_last || evlist->open.items[i]->has_ended)
            settle_losses(run, evlist->open.items[i], now);
        if (evlist->open.items[i]->has_ended)
            psc_evlist_remove(evlist, i);
    }
    run->round_time = now - WRITING_NANOSECONDS;
}

static void choose_interval(struct psc_run *run)
{
    if (!is_recording(run))
        return;
    const bool is_live = run->labels.is_reading || psc_child_labels_are_in_use() ||
                         run->settings->options.callback || psc_builder_has_backlog(run->builder);
    run->evlist->drainer->interval = is_live                           ? LIVE_MILLISECONDS
                                     : psc_child_labels_are_followed() ? ALERT_MILLISECONDS
                                                                       : PASS_MILLISECONDS;
}

/* Each round ends with a write. For the few bytes that a ring of stacks leaves, that is a third of the cost.
 */
static int end_round_if_due(struct psc_run *run)
{
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    if (now < run->next_round)
        return 0;
    if (run->evlist->drainer->interval != LIVE_MILLISECONDS &&
        psc_settings_unwinds(run->settings, run->evlist->plan->values))
        run->next_round = now + ROUND_NANOSECONDS;
    return psc_builder_end_round(run->builder, run->round_time);
}

void psc_run_drain(struct psc_run *run)
{
    if (is_recording(run))
        psc_run_note(run, psc_drainer_check(run->evlist->drainer));
    drain_rings(run, false);
    if (!is_recording(run))
        return;
    psc_run_note(run, end_round_if_due(run));
    take_totals(run, psc_builder_facts(run->builder));
    choose_interval(run);
}

static void end_run(struct psc_run *run)
{
    psc_recorder_free(run->recorder);
    run->recorder = NULL;
    run->builder = NULL;
    free(run->event_totals);
    run->event_totals = NULL;
    psc_rescan_release(&run->rescan);
    psc_label_reader_end(&run->labels);
    psc_child_labels_release(&run->child_labels);
    run->evlist->drainer->interval = 0;
}

int psc_run_begin(struct psc_run *run)
{
    const psc_sampler_options *options = &run->settings->options;
    const bool has_labels = run->evlist->plan->values & PSC_LABEL;
    drain_rings(run, false); /* of what came between runs */
    if (run->evlist->open.count == 0 && !run->evlist->config->thread_slots)
        return psc_fail(ESRCH, "cannot start: every thread that the sampler observed has exited");

    psc_warnings_release(&run->warnings);
    run->totals = (psc_sampler_totals){0};
    run->forgotten_labels = 0;
    run->has_overflowed = false;
    psc_sampled_threads_begin_run(&run->threads, psc_longest_remainder(run));
    run->event_totals = psc_calloc(run->evlist->plan->events.count, sizeof *run->event_totals);
    const int error = run->event_totals ? psc_run_describe(run) : -ENOMEM;
    if (error) {
        end_run(run);
        return error;
    }
    if (has_labels)
        psc_label_reader_begin(&run->labels);
    choose_interval(run);

    /* A stream without a descriptor may be gone by the end of exit(). */
    run->holds_up_exit = options->path || (options->stream && fileno(options->stream) >= 0);
    psc_own_thread_hold_up_exit(run->holds_up_exit);
    return 0;
}

static int pass_on_warnings(struct psc_run *run)
{
    int error = psc_report_gaps(run);
    if (!error)
        error = psc_child_labels_finish(&run->child_labels, run->builder);
    const struct psc_warnings *lists[] = {&run->evlist->plan->warnings, &run->warnings};
    for (size_t list = 0; list < PSC_COUNT_OF(lists); list++) {
        for (size_t i = 0; !error && i < lists[list]->count; i++)
            error = psc_builder_warn(run->builder, lists[list]->items[i]);
    }
    return error;
}

psc_recording *psc_run_finish(struct psc_run *run)
{
    drain_rings(run, true);
    if (is_recording(run))
        psc_run_note(run, pass_on_warnings(run));
    psc_recording *recording = is_recording(run) ? psc_recorder_finish(run->recorder) : NULL;
    if (recording)
        take_totals(run, psc_recording_describe(recording));
    else
        psc_run_note(run, psc_negative_errno());
    end_run(run);
    psc_own_thread_hold_up_exit(false);
    return recording ? recording : psc_fail_null(-run->totals.error, "%s", run->message);
}

void psc_run_release(struct psc_run *run)
{
    end_run(run); /* which only a forked child's copy still needs */
    psc_warnings_release(&run->warnings);
    psc_array_release(&run->foreign_drainers);
    psc_sampled_threads_release(&run->threads);
}
