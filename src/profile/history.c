/* Reading a history: the samples, and each thread's life and time on the CPU. */
#include "profile/history.h"

#include "profile/collect.h"
#include "profile/trie.h"

#include <math.h>
#include <string.h>

enum {
    MAX_TICKS = 100000,
    RUN_PIECES = 2000, /* time on the CPU is cut into pieces of at most this fraction of the history */
    MAX_RATES = 1 << 16,
};

struct reading {
    struct psc_history *history;
    struct psc_resolver *resolver;
    struct psc_trie trie; /* of the nodes */
    struct psc_map thread_index;
    PSC_ARRAY(uint32_t) wanted_events; /* for each of the recording's: its index, or PSC_MAP_NONE */
    uint32_t cycles_event;             /* the recording's index of the first that counts cycles */
    PSC_ARRAY(double) rates;           /* cycles a nanosecond, between two samples of a thread */
};

static bool is_recorded_as(const struct psc_event_profile *event, const psc_recorded_event *recorded)
{
    return strcmp(event->summary.name, recorded->name) == 0 &&
           event->summary.user_only == recorded->user_only &&
           event->summary.has_callers == !!(recorded->values & (PSC_CALLCHAIN | PSC_USER_STACK));
}

/* "cycles", "cpu-cycles:u" or "cpu_core/cycles/P", but not the cycles of some stall. */
static bool counts_cycles(const char *name)
{
    const char *slash = strchr(name, '/'), *own = slash && slash[1] ? slash + 1 : name;
    own += strncmp(own, "cpu-", strlen("cpu-")) == 0 ? strlen("cpu-") : 0;
    return strncmp(own, "cycles", strlen("cycles")) == 0 && strchr(":/,", own[strlen("cycles")]);
}

static int match_events(struct reading *reading)
{
    const struct psc_history *history = reading->history;
    const psc_recorded_event *recorded;
    for (uint32_t i = 0; (recorded = psc_recording_event(history->profile->recording, i)); i++) {
        uint32_t wanted = 0;
        while (wanted < history->event_count && !is_recorded_as(&history->events[wanted], recorded))
            wanted++;
        if (psc_array_push(&reading->wanted_events, wanted < history->event_count ? wanted : PSC_MAP_NONE) <
            0)
            return -ENOMEM;
        if (reading->cycles_event == PSC_MAP_NONE && recorded->samples && counts_cycles(recorded->name))
            reading->cycles_event = i;
    }
    return 0;
}

static void set_axis(struct psc_history *history)
{
    for (size_t i = 0; i < history->event_count; i++) {
        const psc_profile_event *summary = &history->events[i].summary;
        if (i == 0 || summary->first_time < history->start)
            history->start = summary->first_time;
        if (summary->last_time > history->end)
            history->end = summary->last_time;
    }
    if (history->end < history->start)
        history->end = history->start;
    for (history->tick = 1; (history->end - history->start) / history->tick > MAX_TICKS;)
        history->tick *= 10;
}

static uint64_t clamp_time(const struct psc_history *history, uint64_t time)
{
    return time < history->start ? history->start : time > history->end ? history->end : time;
}

static uint32_t tick_of(const struct psc_history *history, uint64_t time)
{
    return (uint32_t)((clamp_time(history, time) - history->start) / history->tick);
}

struct thread_key {
    const struct psc_history_thread *threads;
    pid_t process, thread;
};

static bool is_thread(const void *context, uint32_t index)
{
    const struct thread_key *key = context;
    return key->threads[index].process == key->process && key->threads[index].thread == key->thread;
}

/* NULL for lack of memory. */
static struct psc_history_thread *thread_of(struct reading *reading, pid_t process, pid_t thread)
{
    struct psc_history *history = reading->history;
    const uint32_t hash = psc_hash_u64((uint32_t)thread, (uint32_t)process);
    const uint32_t index = psc_map_find(&reading->thread_index, hash, is_thread,
                                        &(struct thread_key){history->threads.items, process, thread});
    if (index != PSC_MAP_NONE)
        return &history->threads.items[index];
    const struct psc_history_thread added = {process, thread, history->start, .end = history->end};
    if (psc_array_push(&history->threads, added) < 0 ||
        psc_map_add(&reading->thread_index, hash, history->threads.count - 1) < 0)
        return NULL;
    return &history->threads.items[history->threads.count - 1];
}

/* For what has no stack. */
static int add_amount(struct psc_history *history, struct psc_track_key key, uint64_t time, uint64_t amount)
{
    struct psc_kept_sample *kept;
    return amount && psc_tracks_add(&history->tracks, key, tick_of(history, time), amount, &kept) < 0
               ? -ENOMEM
               : 0;
}

static int end_run(struct psc_history *history, struct psc_history_thread *thread, uint64_t time)
{
    const struct psc_track_key key = {PSC_TRACK_RUNNING,
                                      .thread = (uint32_t)(thread - history->threads.items)};
    const uint64_t end = clamp_time(history, time),
                   longest = (history->end - history->start) / RUN_PIECES + 1;
    uint64_t at = thread->running_since ? clamp_time(history, thread->running_since) : end;
    thread->running_since = 0;
    while (at < end) {
        const uint64_t length = end - at < longest ? end - at : longest;
        if (add_amount(history, key, at += length, length) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool has_switches(const struct psc_history *history)
{
    return psc_recording_describe(history->profile->recording)->values & PSC_CONTEXT_SWITCH;
}

static int add_switch(struct reading *reading, const psc_sample *record)
{
    struct psc_history_thread *thread = thread_of(reading, record->process_id, record->thread_id);
    if (!thread)
        return -ENOMEM;
    if (record->context_switch->is_out)
        return end_run(reading->history, thread, record->timestamp);
    thread->running_since = record->timestamp;
    return 0;
}

static int add_task(struct reading *reading, const psc_sample *record)
{
    struct psc_history *history = reading->history;
    struct psc_history_thread *thread = thread_of(reading, record->task->process_id, record->task->thread_id);
    if (!thread)
        return -ENOMEM;
    if (record->task->change == PSC_TASK_FORK && !thread->has_samples)
        thread->start = clamp_time(history, record->timestamp);
    if (record->task->change == PSC_TASK_EXEC && !thread->running_since && has_switches(history))
        thread->running_since = record->timestamp;
    if (record->task->change != PSC_TASK_EXIT)
        return 0;
    thread->end = clamp_time(history, record->timestamp);
    return end_run(history, thread, record->timestamp);
}

static int find_node(struct reading *reading, const psc_sample *sample, uint32_t *node)
{
    struct psc_history *history = reading->history;
    struct psc_resolver *resolver = reading->resolver;
    const int error = psc_resolver_stack(resolver, sample);
    if (error)
        return error;
    if (history->profile->by_command) {
        const int64_t name =
            psc_strset_add(&history->names, psc_pass_command(history->pass, sample->thread_id));
        if (name < 0 || psc_array_push(&resolver->stack, PSC_CONTEXT_SITE | (uint32_t)name) < 0)
            return -ENOMEM;
    }
    *node = 0;
    for (size_t i = resolver->stack.count; i-- > 0;) {
        const struct psc_history_node call = {*node, resolver->stack.items[i]};
        const int is_new = psc_trie_descend(&reading->trie, node, call.key);
        if (is_new < 0 || (is_new && psc_array_push(&history->nodes, call) < 0))
            return -ENOMEM;
    }
    return 0;
}

static int note_activity(struct reading *reading, struct psc_history_thread *thread, const psc_sample *sample)
{
    const uint64_t time = clamp_time(reading->history, sample->timestamp), last = thread->last_sample;
    thread->has_samples = true;
    thread->end = time > thread->end ? time : thread->end;
    if (!thread->running_since && time < thread->end && has_switches(reading->history))
        thread->running_since = time;
    if (sample->event_index != reading->cycles_event || !psc_sample_has(sample, PSC_PERIOD))
        return 0;
    thread->last_sample = time;
    if (!last || time <= last || reading->rates.count == MAX_RATES)
        return 0;
    return psc_array_push(&reading->rates, (double)sample->period / (double)(time - last));
}

static int add_sample(struct reading *reading, const psc_sample *sample)
{
    struct psc_history *history = reading->history;
    const uint32_t event = reading->wanted_events.items[sample->event_index];
    const uint32_t tag = history->tag_of ? history->tag_of(history->tag_context, sample) : 0;
    if (event == PSC_MAP_NONE)
        return 0;
    const bool has_thread = psc_sample_has(sample, PSC_THREAD_ID);
    struct psc_history_thread *thread = thread_of(reading, has_thread ? sample->process_id : PSC_UNKNOWN,
                                                  has_thread ? sample->thread_id : PSC_UNKNOWN);
    const int64_t label = sample->label ? psc_strset_add(&history->labels, sample->label) : 0;
    if (!thread || label < 0 || note_activity(reading, thread, sample) < 0)
        return -ENOMEM;

    const struct psc_track_key key = {PSC_TRACK_SAMPLES, event, (uint32_t)(thread - history->threads.items),
                                      (uint32_t)label};
    struct psc_kept_sample *kept;
    uint64_t weight;
    psc_weigh_sample(history->events[event].weighting, sample, &weight);
    const int is_kept =
        psc_tracks_add(&history->tracks, key, tick_of(history, sample->timestamp), weight, &kept);
    if (is_kept <= 0)
        return is_kept;
    kept->tag = tag;
    return find_node(reading, sample, &kept->node);
}

static int add_record(struct reading *reading, const psc_sample *record)
{
    switch (record->kind) {
    case PSC_RECORD_SAMPLE:
        return add_sample(reading, record);
    case PSC_RECORD_TASK:
        return add_task(reading, record);
    case PSC_RECORD_CONTEXT_SWITCH:
        return add_switch(reading, record);
    case PSC_RECORD_LOSS:
        return add_amount(reading->history, (struct psc_track_key){.kind = PSC_TRACK_LOST}, record->timestamp,
                          record->loss->count);
    default:
        return add_amount(reading->history, (struct psc_track_key){.kind = PSC_TRACK_THROTTLED},
                          record->timestamp, record->throttle->is_throttle);
    }
}

static int compare_rates(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A thread that ran all the way from one sample to the next shows the clock; one that waited, less. */
static double estimate_clock_rate(struct reading *reading)
{
    const double slowest = 0.4, fastest = 7;
    if (reading->rates.count < 10)
        return 0;
    qsort(reading->rates.items, reading->rates.count, sizeof *reading->rates.items, compare_rates);
    const double rate = reading->rates.items[reading->rates.count * 4 / 5];
    return rate >= slowest && rate <= fastest ? rate : 0;
}

static int read_records(struct reading *reading)
{
    struct psc_history *history = reading->history;
    if (match_events(reading) < 0 || psc_trie_begin(&reading->trie) < 0 ||
        psc_array_push(&history->nodes, (struct psc_history_node){0}) < 0 ||
        psc_strset_add(&history->labels, "") < 0)
        return -ENOMEM;
    int error = 0;
    for (const psc_sample *record; !error && (record = psc_pass_next(history->pass));)
        error = add_record(reading, record);
    for (size_t i = 0; !error && i < history->threads.count; i++)
        error = end_run(history, &history->threads.items[i], history->threads.items[i].end);
    history->clock_rate = estimate_clock_rate(reading);
    return error ? error : psc_pass_error(history->pass);
}

int psc_history_read(struct psc_history *history)
{
    const struct psc_pass_needs needs = {
        PSC_RECORD_SAMPLE | PSC_RECORD_LOSS | PSC_RECORD_THROTTLE | PSC_RECORD_TASK |
            PSC_RECORD_CONTEXT_SWITCH,
        PSC_STACK_VALUES | PSC_LABEL | PSC_PERIOD | PSC_DATA_ACCESS_LATENCY | PSC_WEIGHT, true};
    if (!(history->pass = psc_pass_new_like(history->profile->pass, &needs)))
        return psc_negative_errno();
    set_axis(history);
    struct reading reading = {history, psc_pass_resolver(history->pass), .cycles_event = PSC_MAP_NONE};
    const int error = read_records(&reading);
    psc_trie_release(&reading.trie);
    psc_map_release(&reading.thread_index);
    psc_array_release(&reading.wanted_events);
    psc_array_release(&reading.rates);
    return error ? error : psc_history_fold(history);
}

double psc_history_time_scale(const struct psc_history *history, const struct psc_event_profile *event)
{
    const psc_recorded_event *recorded;
    if (strcmp(event->summary.unit, "nanoseconds") == 0)
        return 1;
    if (event->weighting == PSC_WEIGH_PERIOD && history->clock_rate > 0 && counts_cycles(event->summary.name))
        return 1 / history->clock_rate;
    for (size_t i = 0; (recorded = psc_recording_event(history->profile->recording, i)); i++) {
        if (event->weighting == PSC_WEIGH_SAMPLES && recorded->mechanism == PSC_MECHANISM_TIMER &&
            is_recorded_as(event, recorded))
            return recorded->frequency ? 1e9 / (double)recorded->frequency : (double)recorded->period;
    }
    return NAN;
}

void psc_history_release(struct psc_history *history)
{
    psc_pass_free(history->pass);
    psc_array_release(&history->threads);
    psc_tracks_release(&history->tracks);
    psc_array_release(&history->nodes);
    psc_array_release(&history->places);
    psc_array_release(&history->functions);
    psc_map_release(&history->function_index);
    psc_strset_release(&history->labels);
    psc_strset_release(&history->modules);
    psc_strset_release(&history->files);
    psc_strset_release(&history->names);
}
