#include "recording/builder.h"

#include "host/host.h"
#include "recording/live.h"
#include "recording/notes.h"
#include "recording/numa.h"
#include "recording/synthesize.h"
#include "recording/tracing.h"

enum { SINK_BATCH_SIZE = 256 << 10 };

struct psc_builder {
    struct psc_builder_options options;
    psc_recording *recording;
    struct psc_live *live;
    struct psc_record_sink *sink;
    bool has_begun;
    bool has_news; /* since the last round */

    struct psc_record record;   /* the latest */
    struct psc_buffer scratch;  /* one that we make up */
    struct psc_buffer outgoing; /* for the sink */
    uint64_t dropped;           /* for want of room */
};

struct psc_builder *psc_builder_new(const struct psc_builder_options *options)
{
    struct psc_builder *builder = psc_calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    builder->options = *options;

    builder->recording = psc_recording_new();
    if (!builder->recording ||
        psc_recording_set_host(builder->recording, options->host ? psc_host_retain(options->host) : NULL) <
            0) {
        psc_builder_free(builder);
        return NULL;
    }
    builder->recording->facts.values = options->values;
    builder->recording->has_asked_values = true;
    return builder;
}

void psc_builder_free(struct psc_builder *builder)
{
    if (!builder)
        return;
    if (builder->sink)
        builder->sink->free(builder->sink);
    psc_live_free(builder->live);
    psc_recording_free(builder->recording);
    free(builder->scratch.items);
    free(builder->outgoing.items);
    free(builder);
}

int psc_builder_add_event(struct psc_builder *builder, const struct psc_builder_event *event)
{
    struct psc_evsel *added = psc_recording_add_event(builder->recording, event->attr, sizeof *event->attr);
    if (!added || psc_replace_string(&added->name, event->name) < 0 ||
        psc_replace_string(&added->counter_name, event->counter) < 0)
        return psc_negative_errno();
    for (size_t i = 0; i < event->id_count; i++) {
        if (psc_recording_add_id(builder->recording, added, event->ids[i]) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_builder_add_counter(struct psc_builder *builder, const struct psc_builder_counter *counter)
{
    struct psc_recorded_counter *added = psc_recording_add_counter(builder->recording, counter->name);
    if (!added || psc_replace_string(&added->unit, counter->unit) < 0)
        return psc_negative_errno();
    added->scale = counter->scale != 0 ? counter->scale : 1;
    added->kind = counter->kind;
    added->is_hidden = counter->is_hidden;
    return counter->kind == PSC_KIND_METRIC ? psc_counter_use_catalog(added, counter->catalog) : 0;
}

int psc_builder_add_memory_nodes(struct psc_builder *builder)
{
    psc_recording *recording = builder->recording;
    return psc_put_numa_topology(&recording->features[PSC_FEATURE_NUMA_TOPOLOGY],
                                 psc_host_describe(recording->host)->online_cpus);
}

void psc_builder_set_sink(struct psc_builder *builder, struct psc_record_sink *sink)
{
    builder->sink = sink;
}

/* The description is complete. */
static int begin(struct psc_builder *builder)
{
    if (builder->has_begun)
        return 0;
    if (!builder->recording->events.count)
        return psc_fail(EINVAL, "a recording needs an event before its records");
    psc_recording_align_events(builder->recording);
    if (psc_recording_prepare(builder->recording) < 0 ||
        psc_recording_add_tracing_data(builder->recording) < 0)
        return -ENOMEM;
    if (builder->options.consume && !(builder->live = psc_live_new(builder->recording, &builder->options)))
        return -ENOMEM;
    builder->has_begun = true;
    return 0;
}

static int flush_to_sink(struct psc_builder *builder)
{
    struct psc_buffer *outgoing = &builder->outgoing;
    int error = psc_buffer_status(outgoing);
    if (!error)
        error = builder->sink->write(builder->sink, builder->recording, outgoing->items, outgoing->count);
    outgoing->count = 0;
    return error;
}

static int keep(struct psc_builder *builder, const struct psc_record *record)
{
    psc_recording *recording = builder->recording;
    int error = 0;
    if (builder->sink) {
        psc_buffer_put(&builder->outgoing, record->bytes, record->size);
        error = builder->outgoing.count >= SINK_BATCH_SIZE ? flush_to_sink(builder) : 0;
    } else if (!builder->options.discard) {
        error = psc_record_keep(record, &recording->store, &recording->extents);
    }
    if (!error)
        psc_recording_count(recording, record);
    builder->has_news = true;
    return error;
}

static uint64_t max_bytes(const struct psc_builder *builder)
{
    if (builder->options.max_bytes)
        return builder->options.max_bytes;
    return builder->sink ? PSC_DEFAULT_MAX_BACKLOG : PSC_DEFAULT_MAX_BYTES;
}

/* Samples stop a little early, which leaves room for the mappings and labels that explain them. */
static bool has_room(const struct psc_builder *builder, const struct psc_record *record)
{
    if (builder->options.discard || (builder->sink && !builder->sink->backlog))
        return true;
    const uint64_t all = max_bytes(builder);
    const uint64_t room = record->type == PERF_RECORD_SAMPLE ? all - all / 32 : all;
    return (builder->sink ? builder->sink->backlog : builder->recording->store.size) + record->size <= room;
}

static void drop(struct psc_builder *builder, const struct psc_record *record)
{
    const uint64_t count = record->type == PERF_RECORD_SAMPLE ? 1 : psc_record_lost(record);
    builder->dropped += count;
    builder->recording->totals.ring_lost += count;
    builder->recording->facts.lost += count;
}

static int refuse_ring(void)
{
    return psc_fail(EBADMSG, "a ring holds a record that is cut short or does not fit its event");
}

static int take_record(struct psc_builder *builder, const uint8_t *bytes)
{
    struct psc_record *record = &builder->record;
    if (!psc_record_open(builder->recording, bytes, record))
        return refuse_ring();
    const int error = builder->options.rewrite
                          ? builder->options.rewrite(builder->options.context, builder->recording, record)
                          : 0;
    if (error)
        return error;
    if (builder->live && psc_live_add(builder->live, record) < 0)
        return -ENOMEM;
    if (has_room(builder, record))
        return keep(builder, record);
    drop(builder, record);
    return 0;
}

static int take_scratch(struct psc_builder *builder)
{
    int error = psc_buffer_status(&builder->scratch);
    if (!error)
        error = take_record(builder, builder->scratch.items);
    builder->scratch.count = 0;
    builder->scratch.is_incomplete = false;
    return error;
}

int psc_builder_append(struct psc_builder *builder, const void *record, size_t size)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    const bool is_whole = size >= RECORD_HEADER_SIZE && psc_record_size(record) == size;
    return is_whole ? take_record(builder, record) : refuse_ring();
}

int psc_builder_add_mapping(struct psc_builder *builder, const psc_mapping *mapping, uint64_t time)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    psc_put_mapping(&builder->scratch, builder->recording->events.items, mapping, time);
    return take_scratch(builder);
}

int psc_builder_add_task(struct psc_builder *builder, const psc_task *task, uint64_t time)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    psc_put_task(&builder->scratch, builder->recording->events.items, task, time);
    return take_scratch(builder);
}

int psc_builder_add_cgroup(struct psc_builder *builder, const psc_cgroup *cgroup, uint64_t time)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    psc_put_cgroup(&builder->scratch, builder->recording->events.items, cgroup, time);
    return take_scratch(builder);
}

int psc_builder_add_loss(struct psc_builder *builder, uint64_t count, const struct psc_record_origin *origin)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    psc_put_loss(&builder->scratch, &builder->recording->events.items[origin->event], count, origin);
    return take_scratch(builder);
}

int psc_builder_add_label(struct psc_builder *builder, pid_t thread_id, uint64_t time, const char *label)
{
    if (begin(builder) < 0)
        return psc_negative_errno();
    psc_note_put_label(&builder->scratch, &(struct psc_label_change){time, thread_id, label});
    return take_scratch(builder);
}

int psc_builder_warn(struct psc_builder *builder, const char *message)
{
    return psc_warn(&builder->recording->warnings, "%s", message);
}

int psc_builder_remark(struct psc_builder *builder, const char *message)
{
    return psc_recording_add_remark(builder->recording, "%s", message);
}

int psc_builder_set_method(struct psc_builder *builder, const char *method)
{
    return psc_recording_set_method(builder->recording, method);
}

int psc_builder_end_round(struct psc_builder *builder, uint64_t time)
{
    int error = begin(builder);
    if (!error && builder->live)
        error = psc_live_deliver(builder->live, time);
    if (error || !builder->sink)
        return error;
    if (!builder->has_news)
        return builder->sink->backlog ? flush_to_sink(builder) : 0;
    builder->has_news = false;
    psc_buffer_end_record(&builder->outgoing,
                          psc_buffer_begin_record(&builder->outgoing, RECORD_FINISHED_ROUND, 0));
    return flush_to_sink(builder);
}

void psc_builder_cancel(struct psc_builder *builder)
{
    if (builder->sink)
        builder->sink->is_cancelled = true;
}

bool psc_builder_has_backlog(const struct psc_builder *builder)
{
    return builder->sink && builder->sink->backlog;
}

const psc_recording_facts *psc_builder_facts(const struct psc_builder *builder)
{
    return &builder->recording->facts;
}

uint64_t psc_builder_event_samples(const struct psc_builder *builder, size_t event)
{
    return builder->recording->events.items[event].facts.samples;
}

static int warn_of_dropped(const struct psc_builder *builder)
{
    struct psc_warnings *warnings = &builder->recording->warnings;
    if (builder->sink)
        return psc_warn(warnings,
                        "the reader of the recording fell %lu bytes behind, and %lu samples were lost; "
                        "read faster, sample less often, or record to a file",
                        max_bytes(builder), builder->dropped);
    return psc_warn(
        warnings,
        "the recording reached its limit of %lu bytes, and %lu later samples were lost; raise the "
        "limit, sample less often, or record to a file",
        max_bytes(builder), builder->dropped);
}

/* The totals have these losses already. The records get them as one loss at their end. */
static int record_dropped(struct psc_builder *builder)
{
    psc_recording *recording = builder->recording;
    const struct psc_record_origin origin = {-1, -1, builder->record.time, UINT32_MAX, 0};
    psc_put_loss(&builder->scratch, recording->events.items, builder->dropped, &origin);
    recording->totals.ring_lost -= builder->dropped;
    if (psc_buffer_status(&builder->scratch) < 0 || warn_of_dropped(builder) < 0)
        return -ENOMEM;
    psc_record_open(recording, builder->scratch.items, &builder->record);
    return keep(builder, &builder->record);
}

psc_recording *psc_builder_finish(struct psc_builder *builder)
{
    psc_recording *recording = builder->recording;
    if ((builder->dropped && record_dropped(builder) < 0) ||
        psc_builder_end_round(builder, PSC_END_OF_TIME) < 0 || psc_recording_seal(recording) < 0 ||
        (builder->sink && builder->sink->finish(builder->sink, recording) < 0))
        return NULL;
    return psc_recording_retain(recording);
}
