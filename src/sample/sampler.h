#ifndef PSC_SAMPLE_SAMPLER_H
#define PSC_SAMPLE_SAMPLER_H

#include "sample/run.h"

#include <sys/stat.h>

enum psc_sampler_state { SAMPLER_CLOSED, SAMPLER_OPEN, SAMPLER_RUNNING };

/* The lock is the drainer's. `state` changes under it, because other threads may be joining. */
struct psc_sampler {
    psc_config config;
    struct psc_sample_settings settings;
    struct psc_trigger_list triggers;
    uint64_t values;
    bool covers_process; /* no target was named: `config` has been given the one that this means */

    enum psc_sampler_state state;
    bool has_run; /* since it was opened */
    struct psc_drainer drainer;
    struct psc_sampling_plan plan;
    struct psc_evlist evlist;
    size_t ring_pages; /* as planned at open */
    struct psc_run run;

    psc_recording *recording; /* of the latest run; only its facts, unless `is_recording_whole` */
    bool is_recording_whole;
    struct stat file; /* at the options' path, as the latest run left it */
    psc_sampler_totals status;
};

/* The work of psc_sampler_open() and psc_sampler_join(), with the lock held. */
int psc_sampler_open_events(psc_sampler *sampler);
int psc_sampler_add_caller(psc_sampler *sampler);

#endif
