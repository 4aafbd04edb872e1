/* The inside of a recording: the kernel's records as they came, an index of them, and what they mean. */
#ifndef PSC_RECORDING_RECORDING_H
#define PSC_RECORDING_RECORDING_H

#include "base/map.h"
#include "recording/access.h"
#include "recording/store.h"

#include <perfscope/catalog.h>

#include <stdatomic.h>

enum { PSC_MAX_EVENTS = 16384, PSC_MAX_COUNTERS = 1024, PSC_FEATURE_COUNT = 32 };

/* The sections of a perf.data header that matter here. */
enum psc_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_KERNEL = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_EVENTS = 12,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_PMUS = 16,
    FEATURE_GROUPS = 17,
    FEATURE_CLOCK = 23,
    FEATURE_DIRECTORY = 24,
    FEATURE_CPU_CAPABILITIES = 28,
};

struct psc_evsel {
    psc_recorded_event facts;
    struct perf_event_attr attr;
    char *name;
    char *counter_name; /* NULL unless its readings add to a counter */
    uint32_t counter;   /* that counter's index, or PSC_MAP_NONE */
    uint32_t index;
    PSC_ARRAY(uint64_t) ids;

    /* A sample starts with a head of fixed layout, up to its period. The rest is its tail. */
    uint64_t head_values, tail_values;
    bool is_tail_a_callchain; /* and nothing else */
    uint16_t head_size;
    uint16_t time_offset; /* 0 for none */

    /* Other records end in a trailer that says who and when. */
    uint16_t trailer_size;
    uint16_t time_from_end; /* 0 for none */
};

struct psc_event_id {
    uint64_t id;
    uint32_t event;
};

/* A filtered copy shares its original's metrics, since a callback has no formula to copy. */
struct psc_shared_metric {
    atomic_size_t references;
    struct psc_metric *metric;
    bool is_bound;
    uint32_t inputs[]; /* once bound: counters, or PSC_MAP_NONE */
};

struct psc_recorded_counter {
    char *name, *unit;
    double scale;
    psc_value_kind kind;
    bool is_hidden;
    char *formula;                    /* of a metric, for a reader that lacks the catalog; or NULL */
    struct psc_shared_metric *shared; /* NULL unless it is a metric that can be computed */
};

/*
 * Adjacent records that begin in one block of EXTENT_BLOCK_SIZE bytes. Time order is a merge of these, and
 * a reader can begin at any of them.
 */
struct psc_extent {
    uint64_t begin, end;
    uint64_t first_time, earliest_time, latest_time;
    bool is_mixed;     /* its times fall somewhere */
    bool has_sideband; /* it has records that change the meaning of later ones, such as mappings */
};

struct psc_extents {
    struct psc_extent *items;
    size_t count, capacity;
    uint64_t last_time;
};

/* The user part of a callchain, which the kernel wrote after its samples, on the way back to user space. */
struct psc_deferred_callchain {
    uint64_t cookie; /* stands for it in the samples */
    uint64_t offset; /* of its addresses in the store */
    uint64_t count;
};

struct psc_build_id_entry {
    const char *path;
    const uint8_t *bytes;
    size_t size;
};

/* What was seen in the records, beyond the public facts. */
struct psc_record_totals {
    uint64_t values;                /* those that come from records other than samples */
    uint64_t ring_lost;             /* told by the rings */
    uint64_t summary_lost;          /* told once more, by perf at its end */
    uint64_t hardware_lost;         /* dropped before a ring */
    uint64_t strays;                /* samples of no known event */
    uint64_t deferred;              /* callchains */
    uint64_t first_time, last_time; /* at which a task began, called exec or ended; or 0 */
};

struct psc_recording {
    atomic_size_t references;
    psc_recording_facts facts;
    struct psc_record_totals totals;
    struct psc_warnings warnings;
    struct psc_warnings remarks;
    char *method;
    bool has_asked_values; /* `facts.values` is what somebody asked for */
    bool is_from_pipe;
    mode_t shared_mode; /* what its file lets the group and others do */

    struct psc_store store;
    struct psc_extents extents;
    PSC_ARRAY(struct psc_deferred_callchain) deferred; /* by cookie */

    PSC_ARRAY(struct psc_evsel) events;
    PSC_ARRAY(struct psc_event_id) ids;
    struct psc_map id_map;
    uint16_t id_offset, id_from_end; /* in samples and in trailers; 0 where one event needs no id */
    PSC_ARRAY(struct psc_recorded_counter) counters;

    psc_host *host;
    psc_architecture architecture;
    struct psc_buffer features[PSC_FEATURE_COUNT]; /* sections of the source file, kept for saving it again */
    PSC_ARRAY(struct psc_build_id_entry) build_ids; /* they point into `features` */
    struct psc_map build_id_map;
};

psc_recording *psc_recording_new(void);

/* All but the records and what was counted in them. */
psc_recording *psc_recording_copy_description(const psc_recording *recording);

/* Takes the reference, or for NULL describes a machine of which nothing is known. */
int psc_recording_set_host(psc_recording *recording, psc_host *host);

/* For psc_recording_facts::method and psc_recording_remark(). Both are stored with the recording. */
int psc_recording_set_method(psc_recording *recording, const char *method);
#define psc_recording_add_remark(recording, ...) psc_warn(&(recording)->remarks, __VA_ARGS__)

/* Fills in `deferred`, once the store is sealed. */
int psc_recording_index_deferred(psc_recording *recording);

/* NULL if the recording lacks it: the thread ended in the kernel, or the record was lost. */
const struct psc_deferred_callchain *psc_recording_find_deferred(const psc_recording *recording,
                                                                 uint64_t cookie);

/* Of `features`' table. */
int psc_recording_index_build_ids(psc_recording *recording);

/* Works out what depends on the whole description: names, mechanisms, values and counters. */
int psc_recording_prepare(psc_recording *recording);

/* After the last record. */
int psc_recording_seal(psc_recording *recording);

/* Returns the new last event, with no name and no ids yet. `attr` may be of any size. */
struct psc_evsel *psc_recording_add_event(psc_recording *recording, const void *attr, size_t attr_size);
int psc_recording_add_id(psc_recording *recording, struct psc_evsel *event, uint64_t id);
void psc_recording_align_events(psc_recording *recording);
int psc_event_prepare(const psc_recording *recording, struct psc_evsel *event);

/* NULL if there is none. */
const struct psc_evsel *psc_recording_find_event(const psc_recording *recording, uint64_t id);

/* Returns the new last counter: a plain count. */
struct psc_recorded_counter *psc_recording_add_counter(psc_recording *recording, const char *name);

/* The index of an event or a time, or PSC_MAP_NONE. */
uint32_t psc_recording_find_counter(const psc_recording *recording, const char *name);
int psc_counters_prepare(psc_recording *recording);

/* Makes `counter` compute a metric of `catalog`. */
int psc_counter_use_catalog(struct psc_recorded_counter *counter, const psc_catalog *catalog);
int psc_recording_copy_counter(psc_recording *copy, const struct psc_recorded_counter *counter);
void psc_counter_release(struct psc_recorded_counter *counter);

/* Frees `*slot` and puts a copy of `text` there, which may be NULL. */
int psc_replace_string(char **slot, const char *text);

#endif
