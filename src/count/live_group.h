/* One group of the plan, opened at one place: a task, a CPU, or a task on a CPU. */
#ifndef PSC_COUNT_LIVE_GROUP_H
#define PSC_COUNT_LIVE_GROUP_H

#include "base/strset.h"
#include "count/plan.h"
#include "count/usage.h"
#include "kernel/user_read.h"

/* A group's words in a reading, laid out as read() delivers them. */
enum {
    VALID_WORD,                /* in a reading: 0 if the group had lost its counters */
    SPOILED_WORD = VALID_WORD, /* in a sum of intervals: in how many of them that happened */
    ENABLED_WORD,
    RUNNING_WORD,
    COUNT_WORDS, /* one for each event from here on */
};

struct psc_live_event {
    int fd;
    size_t entry; /* of the evlist, or NO_ENTRY */
    double scale;
    bool is_software;
    bool is_clock; /* it counts nanoseconds on the CPU */
    bool is_user_only;
    const char *caveat; /* about what it covers, or NULL */

    /* In a usage group. */
    enum psc_usage_field field;
    bool is_spare;    /* a perf event counts the entry too, and this is in case that misses something */
    uint64_t highest; /* of its readings */
};

enum psc_usage_scope { USAGE_UNUSED, USAGE_OF_THREAD, USAGE_OF_PROCESS };

struct psc_live_group {
    int fd;                              /* the leader's */
    uint32_t first_word, word_count;     /* in a reading */
    uint32_t read_size;                  /* of what read() delivers */
    enum psc_usage_scope usage_scope;    /* set in a usage group, which has no descriptors */
    struct perf_event_mmap_page **pages; /* one for each event and then NULL; or NULL to use read() */
    PSC_ARRAY(struct psc_live_event) events;
    const struct psc_pmu *pmu; /* NULL for software */
    struct psc_target_place place;
    size_t part; /* of the result */
    bool is_on, is_costly;
    bool is_own_thread;      /* counts the thread that opened it, from the first start on */
    bool is_single;          /* read as an event and not as a group, which spares the kernel an allocation */
    bool is_confined;        /* to a CPU or core type that its task may leave */
    bool is_dummy;           /* a dummy event, whose times tell how long its task was on its CPU */
    unsigned wanted_fields;  /* of a usage group */
    psc_value_source source; /* of its last reading */
};

/* The entries that perf events do not count. One that is refused at any place is not opened at the next. */
struct psc_refusals {
    const char **reasons;   /* for each entry: NULL, or why it is unavailable */
    const char **stand_ins; /* for each entry: NULL, or why a usage group counts it; "" if one always does */
    struct psc_strset *strings; /* keeps the text */
    const struct psc_count_plan *plan;
};

/* Why a usage group stands in for an event that does open. */
extern const char psc_kernel_hidden_note[];

static inline bool psc_is_refused(const struct psc_refusals *refusals, size_t entry)
{
    return entry != NO_ENTRY && (refusals->reasons[entry] || refusals->stand_ins[entry]);
}

/* Marks `entry` unavailable if the config keeps going. Otherwise it fails with the errno `code`. */
int psc_refuse(struct psc_refusals *refusals, size_t entry, int code, const char *cause);

/* If every member is refused, it succeeds without events. Then, as on a failure, nothing needs release. */
int psc_live_group_open(struct psc_live_group *group, const struct psc_count_plan *plan,
                        const struct psc_group *planned, struct psc_target_place place,
                        struct psc_refusals *refusals);

/*
 * It frees nothing and takes no lock, so that a forked child can call it. That has the descriptors, but not
 * the mappings: their addresses may be in other use.
 */
void psc_live_group_close(struct psc_live_group *group, bool is_mapped);
void psc_live_group_release(struct psc_live_group *group);

/* Closes and releases it, in the process that opened it. */
void psc_live_group_discard(struct psc_live_group *group);

#endif
