#include "sample/gaps.h"

#include <inttypes.h>

/* A smaller gap is a remark, and no warning. */
enum { NOTABLE_PERCENT = 1, NOTABLE_PERIODS = 5 };

static uint64_t online_cpus(const struct psc_run *run)
{
    return psc_host_online_cpus(psc_catalog_host(run->evlist->config->catalog))->count;
}

uint64_t psc_longest_remainder(const struct psc_run *run)
{
    /* A thread begins a period on each CPU. Without the kernel, a wide bound would take in system time. */
    uint64_t longest = 0;
    PSC_EACH (event, &run->evlist->plan->events) {
        const uint64_t remainder =
            psc_event_time_period(event) * (event->attr.exclude_kernel ? 1 : online_cpus(run));
        longest = remainder > longest ? remainder : longest;
    }
    return longest;
}

struct gap {
    double missed, total, period;
};

/* What an event has counted beyond its samples, as far as the threads that ended can explain it. */
static struct gap measure_gap(const struct psc_run *run, size_t index)
{
    const struct psc_planned_event *event = &run->evlist->plan->events.items[index];
    const struct psc_event_total *total = &run->event_totals[index];
    const bool is_timed = psc_event_time_period(event) != 0;
    struct gap gap = {.total = (double)(is_timed ? total->running : total->count),
                      .period = (double)(is_timed ? psc_event_time_period(event) : event->source.period)};
    if (gap.period <= 1)
        return (struct gap){0};

    const uint64_t samples =
        psc_builder_event_samples(run->builder, index) + psc_builder_facts(run->builder)->lost;
    const double bound = is_timed ? (double)run->threads.remainders
                                  : (double)(run->threads.ended * online_cpus(run)) * gap.period;
    gap.missed = gap.total - (double)samples * gap.period;
    if (gap.missed > bound)
        gap.missed = bound;
    return gap;
}

/* A new thread starts with a whole period, and the kernel forgets what is left of it at the exit. */
static int report_short_threads(struct psc_run *run, size_t index)
{
    const struct psc_planned_event *event = &run->evlist->plan->events.items[index];
    const struct psc_sampled_threads *threads = &run->threads;
    const struct gap gap = measure_gap(run, index);
    if (gap.total <= 0 || gap.missed < gap.period)
        return 0;
    const double percent = 100 * gap.missed / gap.total;
    const bool is_notable = percent >= NOTABLE_PERCENT && gap.missed >= NOTABLE_PERIODS * gap.period;
    if (!is_notable && !threads->ended_without_sample)
        return 0;

    const bool is_timed = psc_event_time_period(event) != 0;
    const double amount = is_timed ? gap.missed / 1e6 : gap.missed;
    char message[PSC_MESSAGE_SIZE];
    snprintf(message, sizeof message,
             "short threads left %s %.0f%% of '%s' unsampled (%.*f %s): %" PRIu64
             " thread%s ended in the middle of a period, %" PRIu64 " of them before their first sample%s",
             percent < 1 ? "less than" : "about", percent < 1 ? 1 : percent, event->name,
             is_timed && amount < 10, amount, is_timed ? "ms of CPU time" : "events", threads->ended,
             threads->ended == 1 ? "" : "s", threads->ended_without_sample,
             is_notable ? "; sample more often" : "");
    return is_notable ? psc_warn(&run->warnings, "%s", message) : psc_builder_remark(run->builder, message);
}

static int report_dropped_events(struct psc_run *run)
{
    /* The sign is a mapping that does not come, which a loss or another CPU would explain too. */
    if (!run->threads.dropped_program[0] || run->has_overflowed || run->evlist->config->cpus)
        return 0;
    return psc_warn(
        &run->warnings,
        "'%s' has no samples: the kernel drops all events at the exec of a program that is "
        "set-uid, has capabilities or is unreadable; sample a plain copy, or record as root with -a",
        run->threads.dropped_program);
}

static int report_losses(struct psc_run *run)
{
    struct psc_warnings *warnings = &run->warnings;
    const uint64_t throttled = psc_builder_facts(run->builder)->throttled;
    if (run->has_overflowed && psc_warn(warnings,
                                        "samples were lost to a full ring; sample less often, %s, or raise "
                                        "ring_pages (perfscope record -m)",
                                        psc_settings_unwinds(run->settings, run->evlist->plan->values)
                                            ? "set frame_pointer_callchain (--call-graph fp)"
                                            : "put less into each sample") < 0)
        return -ENOMEM;
    if (throttled && psc_warn(warnings,
                              "the kernel paused the sampling %" PRIu64 " times, so samples are missing; "
                              "sample less often, or raise kernel.perf_event_max_sample_rate",
                              throttled) < 0)
        return -ENOMEM;
    if (run->labels.is_reading && run->evlist->config->pids && !run->knows_own_process &&
        !psc_child_labels_are_followed())
        return psc_warn(warnings, "the samples have no labels: those of another process can be read only if "
                                  "the recorder starts it");
    if (!run->forgotten_labels)
        return 0;
    return psc_warn(warnings,
                    "%" PRIu64 " samples lack their label: it was changed %d more times before they were "
                    "read; label longer pieces of work",
                    run->forgotten_labels, PSC_LABEL_HISTORY);
}

int psc_report_gaps(struct psc_run *run)
{
    int error = report_losses(run);
    if (!error)
        error = report_dropped_events(run);
    for (size_t i = 0; !error && run->threads.ended && i < run->evlist->plan->events.count; i++)
        error = report_short_threads(run, i);
    return error;
}
