/* A plan's events as they are open at each place, and the rings into which they write. */
#ifndef PSC_SAMPLE_EVLIST_H
#define PSC_SAMPLE_EVLIST_H

#include "kernel/ring.h"
#include "sample/drainer.h"
#include "sample/plan.h"

/* A ring, shared by all events on one CPU or else by all events of one thread. */
struct psc_shared_ring {
    struct psc_ring ring;
    int fd; /* of the event that it was mapped from; it stays open for as long as the ring */
    struct psc_target_place place;
    size_t users;
    int64_t unreported; /* losses that events have admitted to, less those that records have told */
    uint64_t prepaid;   /* losses that were recorded before the ring had room to tell them */
    bool was_full;      /* when it was last read */
    uint64_t room, due, next_time; /* during a merge: free bytes, the head to reach, the next record's time */
};

struct psc_event_fd {
    int fd; /* -1 where the event does not run */
    bool is_watched;
    uint64_t id;
    uint64_t count, lost, enabled, running; /* by the end of the latest run */
    struct psc_shared_ring *shared;         /* NULL unless it writes records */
    struct psc_place_events *opened;
};

struct psc_place_events {
    struct psc_target_place place;
    int guard_fd;                      /* -1, or a thread's dummy event: see open_guard() */
    bool is_late;                      /* it was opened during the run: see rewrite.h */
    bool has_ended;                    /* its task has exited, as have those that inherited from it */
    struct psc_event_fd descriptors[]; /* one for each event of the plan */
};

struct psc_evlist {
    const psc_config *config;
    struct psc_sampling_plan *plan;
    struct psc_drainer *drainer;
    PSC_ARRAY(struct psc_place_events *) open;
    PSC_ARRAY(struct psc_shared_ring *) rings;
    size_t smallest_ring;   /* pages */
    bool inherits_readings; /* the kernel takes PERF_SAMPLE_READ on inherited events */
    bool has_stale_times;   /* the times in samples include earlier runs: see rewrite.h */
};

/* What one event of the plan has counted in a run, at all places together. */
struct psc_event_total {
    uint64_t count, running;
};

/* In nanoseconds; 0 for an event that does not fire by the time. */
uint64_t psc_event_time_period(const struct psc_planned_event *event);

/* Opens at all the places or at none, halving the rings from `pages` until they fit. */
int psc_evlist_add(struct psc_evlist *evlist, const struct psc_target *target, size_t pages);

/* From `first` on. `request` is one of PERF_EVENT_IOC_ENABLE, _DISABLE and _RESET. */
int psc_evlist_control(const struct psc_evlist *evlist, size_t first, unsigned long request);

/* Whether a restart leaves the counters going, because they include a time that children have a part in. */
bool psc_evlist_keeps_counting(const struct psc_evlist *evlist);

/* Lets every trigger begin a whole period, and other counters than those begin at 0. */
int psc_evlist_rearm(struct psc_evlist *evlist);

/* Sets `has_ended`. Records may remain in the rings. */
void psc_evlist_find_ended(struct psc_evlist *evlist);

/* Adds to each ring's `unreported` and each event's `totals`, and warns of a trigger that never ran. */
int psc_evlist_read(struct psc_evlist *evlist, struct psc_place_events *opened,
                    struct psc_event_total *totals, struct psc_warnings *warnings);

/* The last place takes its index. */
void psc_evlist_remove(struct psc_evlist *evlist, size_t index);

/* After a fork the rings are not `mapped`, and their addresses may have been given to others. */
void psc_evlist_release(struct psc_evlist *evlist, bool mapped);

#endif
