/* One group of the plan, opened at one place: a task, a CPU, or a task on a CPU. */
#ifndef PSC_COUNT_LIVE_GROUP_H
#define PSC_COUNT_LIVE_GROUP_H

#include "count/plan.h"
#include "count/pool.h"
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
    bool is_user_only;
    const char *caveat; /* about the privilege levels that it covers, or NULL */
};

struct psc_live_group {
    int fd;                              /* the leader's */
    uint32_t first_word, word_count;     /* in a reading */
    uint32_t read_size;                  /* of what read() delivers */
    struct perf_event_mmap_page **pages; /* one for each event and then NULL; or NULL to use read() */
    PSC_ARRAY(struct psc_live_event) events;
    const struct pmu *pmu; /* NULL for software */
    struct place place;
    size_t part; /* of the result */
    bool is_on, is_costly;
    bool is_own_thread; /* counts the thread that opened it, from the first start on */
    bool is_single;     /* read as an event and not as a group, which spares the kernel an allocation */
    bool is_confined;   /* to a CPU or core type that its task may leave */
    bool is_dummy;      /* a dummy event, whose times tell how long its task was on its CPU */
};

/* The entries that are unavailable. One that is refused at any place is not opened at the next. */
struct psc_refusals {
    const char **reasons; /* for each entry, or NULL */
    struct pool *pool;    /* keeps the text */
    bool keeps_going;
};

/* Passes on `error`, whose message is set, or records it if the other events may go on without `entry`. */
int psc_refuse(struct psc_refusals *refusals, size_t entry, int error);

/* If every member is refused, it succeeds without events. Then, as on a failure, nothing needs release. */
int psc_live_group_open(struct psc_live_group *group, const struct psc_count_plan *plan,
                        const struct psc_group *planned, struct place place, struct psc_refusals *refusals);

/* A forked child has the descriptors, but not the mappings: their addresses may be in other use. */
void psc_live_group_close(struct psc_live_group *group, bool is_mapped);

/* Closes and releases it, in the process that opened it. */
void psc_live_group_discard(struct psc_live_group *group);

#endif
