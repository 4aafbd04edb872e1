/*
 * Making a recording from the bytes of the kernel's rings. One thread at a time may use a builder.
 *
 * First describe the events and counters. Then, in each pass over the rings, append what they hold
 * and end the round. Records may come in any order: readers sort them by time.
 */
#ifndef PSC_RECORDING_BUILDER_H
#define PSC_RECORDING_BUILDER_H

#include "kernel/abi.h"

#include <perfscope/catalog.h>
#include <perfscope/recording.h>

#define PSC_DEFAULT_MAX_BYTES (UINT64_C(1) << 30)
#define PSC_DEFAULT_MAX_BACKLOG (UINT64_C(32) << 20)

enum { PSC_MAX_LABEL_LENGTH = 4095 };

struct psc_builder;
struct psc_record;

struct psc_builder_options {
    const psc_host *host; /* retained; NULL for a machine of which nothing is known */
    uint64_t values;      /* as they were asked for: the default columns */
    uint64_t max_bytes;   /* in memory or in a sink's backlog; samples past it are lost. 0 for the default */
    bool discard;         /* keep no records: they are only counted and given to `consume` */

    /* Called by psc_builder_end_round() and psc_builder_finish(), in time order. May be NULL. */
    void (*consume)(void *context, const psc_sample *sample);
    void *context;
    unsigned kinds; /* what `consume` gets; 0 for samples only */

    /* Sees each record first, and may give a sample other bytes after its head. May be NULL. */
    int (*rewrite)(void *context, const psc_recording *recording, struct psc_record *record);
};

/*
 * One perf_event_attr with the ids (PERF_EVENT_IOC_ID) of all its descriptors. Members of a group
 * that are only counted are events too. With more than one event, each that writes to a ring needs
 * PERF_SAMPLE_IDENTIFIER and sample_id_all. PERF_SAMPLE_READ needs PERF_FORMAT_ID, and perf wants
 * one read_format for all.
 */
struct psc_builder_event {
    const struct perf_event_attr *attr; /* as it was opened */
    const char *name;
    const char *counter; /* the counter that its readings add to, or NULL */
    const uint64_t *ids;
    size_t id_count;
    uint64_t unwinding_registers; /* for a recorder: those of `attr` that nobody has asked for */
};

/* A `counter_NAME` column, or an input of one. Columns are in the order in which they are added. */
struct psc_builder_counter {
    const char *name;
    const char *unit;           /* may be NULL */
    double scale;               /* from counts, or for a time from nanoseconds, to `unit`; 0 for 1 */
    psc_value_kind kind;        /* a time is how long the group has run */
    const psc_catalog *catalog; /* of a metric. Each of its inputs must be a counter too */
    bool is_hidden;             /* only an input of a metric */
};

/* Who and when, for a record that the kernel did not write. */
struct psc_record_origin {
    pid_t process_id, thread_id;
    uint64_t time; /* 0 for "before everything" */
    uint32_t cpu;
    uint32_t event; /* an index, in the order of psc_builder_add_event() */
};

/* Where records go instead of staying in memory. See psc_perfdata_stream(). */
struct psc_record_sink {
    int (*write)(struct psc_record_sink *sink, const psc_recording *recording, const void *bytes,
                 size_t size);
    int (*finish)(struct psc_record_sink *sink, const psc_recording *recording);
    void (*free)(struct psc_record_sink *sink);
    size_t backlog;    /* bytes that its reader has yet to take */
    bool is_cancelled; /* nobody wants what it has written */
};

struct psc_builder *psc_builder_new(const struct psc_builder_options *options);
void psc_builder_free(struct psc_builder *builder);

/* These three come before the first record. The builder owns the sink. */
int psc_builder_add_event(struct psc_builder *builder, const struct psc_builder_event *event);
int psc_builder_add_counter(struct psc_builder *builder, const struct psc_builder_counter *counter);
void psc_builder_set_sink(struct psc_builder *builder, struct psc_record_sink *sink);

/* For a recording that is made on this machine. */
int psc_builder_add_memory_nodes(struct psc_builder *builder);

/* One record, as the kernel wrote it. */
int psc_builder_append(struct psc_builder *builder, const void *record, size_t size);

/* What was there before the events were. The kernel's mappings have the process -1. */
int psc_builder_add_mapping(struct psc_builder *builder, const psc_mapping *mapping, uint64_t time);
int psc_builder_add_task(struct psc_builder *builder, const psc_task *task, uint64_t time);
int psc_builder_add_cgroup(struct psc_builder *builder, const psc_cgroup *cgroup, uint64_t time);

/* A loss that no record in a ring has told. */
int psc_builder_add_loss(struct psc_builder *builder, uint64_t count, const struct psc_record_origin *origin);

/* From `time` on, the thread's samples have this label; none for NULL or "". Cut to the longest. */
int psc_builder_add_label(struct psc_builder *builder, pid_t thread_id, uint64_t time, const char *label);

/* What went wrong, what else a reader should know, and how the samples were taken if not by events. */
int psc_builder_warn(struct psc_builder *builder, const char *message);
int psc_builder_remark(struct psc_builder *builder, const char *message);
int psc_builder_set_method(struct psc_builder *builder, const char *method);

/*
 * Every ring and label has been drained once, in a pass that began at `time` on the events' clock.
 * Gives `consume` the records up to then, and the sink all of them.
 */
int psc_builder_end_round(struct psc_builder *builder, uint64_t time);

/* Lets psc_builder_free() remove an unfinished file, which otherwise stays for the sake of its samples. */
void psc_builder_cancel(struct psc_builder *builder);

/* Whether the sink has more to write, and so needs another round soon. */
bool psc_builder_has_backlog(const struct psc_builder *builder);

/* The totals so far. `lost` includes what did not fit into `max_bytes`. */
const psc_recording_facts *psc_builder_facts(const struct psc_builder *builder);
uint64_t psc_builder_event_samples(const struct psc_builder *builder, size_t event);

/*
 * Ends the last round and the sink. Only psc_builder_free() may follow. With a sink or `discard`, the
 * recording has its facts, events and warnings but no records: open the file for those.
 */
psc_recording *psc_builder_finish(struct psc_builder *builder);

#endif
