/* From start to stop: moving records from the rings into a recording. All of it needs the lock. */
#ifndef PSC_SAMPLE_RUN_H
#define PSC_SAMPLE_RUN_H

#include "sample/child_labels.h"
#include "sample/evlist.h"
#include "sample/label.h"
#include "sample/recorder.h"
#include "sample/rescan.h"
#include "sample/threads.h"

struct psc_run {
    struct psc_evlist *evlist;
    const struct psc_sample_settings *settings;

    struct psc_recorder *recorder;
    struct psc_builder *builder; /* the recorder's. NULL between runs, when records are thrown away */
    uint64_t round_time;         /* records up to then have been passed on */
    uint64_t next_round;         /* on the monotonic clock: no round ends sooner */
    psc_sampler_totals totals;
    char message[PSC_MESSAGE_SIZE]; /* of `totals.error` */
    bool holds_up_exit;             /* it has a file to finish */
    bool has_overflowed;
    bool knows_own_process;
    bool needs_aliases;
    size_t place_hint;

    struct psc_sampled_threads threads;   /* followed only where events are inherited */
    struct psc_event_total *event_totals; /* one for each event of the plan */
    struct psc_rescan rescan;
    pid_t latest_task;      /* when all processes were listed; 0 once the younger ones are described too */
    bool may_have_children; /* that inherited the events before the run */

    struct psc_label_reader labels;
    struct psc_child_labels child_labels;
    uint64_t forgotten_labels;
    struct psc_warnings warnings; /* that arise while it runs */

    uint64_t drainer_cursor;
    PSC_ARRAY(struct foreign_drainer) foreign_drainers;

    struct psc_ring_scratch scratch;
};

/* On the draining thread. */
int psc_run_begin(struct psc_run *run);
void psc_run_drain(struct psc_run *run);
psc_recording *psc_run_finish(struct psc_run *run);

/* The first `error` that is not 0 ends the sampling, and waits with its message for the finish. */
void psc_run_note(struct psc_run *run, int error);

/* Takes in the places from `first` on, which a thread of this process has just opened on itself. */
int psc_run_admit(struct psc_run *run, size_t first);

void psc_run_release(struct psc_run *run);

/* Whether other threads than the sampled ones can map code that those run. */
bool psc_run_misses_mappings(const struct psc_run *run);

/* Between run.c and describe.c: a builder that knows the events, and what was there before them. */
int psc_run_describe(struct psc_run *run);

/* On whole CPUs, no event has told of the processes that started between that and the enabling. */
int psc_run_describe_young_processes(struct psc_run *run);

#endif
