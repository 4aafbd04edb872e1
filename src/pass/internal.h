/* The inside of a pass. */
#ifndef PSC_PASS_INTERNAL_H
#define PSC_PASS_INTERNAL_H

#include "base/strset.h"
#include "pass/commands.h"
#include "pass/filter.h"
#include "pass/pass.h"

struct psc_pass {
    psc_cursor *cursor;
    const psc_sample *held;          /* read from the cursor, but past `last_time` */
    const psc_sample *change;        /* a mapping or task that has been given out, and has not taken effect */
    uint64_t first_time, last_time;  /* of the slice that is being read */
    const struct psc_filter *filter; /* its own, or that of the pass that it helps */
    uint64_t sample_count;           /* those given out */
    int error;
    bool gives_rejected;

    struct psc_pass_needs needs;
    psc_recording *recording;
    struct psc_resolver *resolver;
    struct psc_commands commands;
    struct psc_strset strings;

    struct psc_filter own_filter;
    psc_progress_fn *progress;
    void *progress_context;
    uint32_t max_threads;
    struct psc_warnings helpers_warnings;
};

/* Limits what psc_pass_next() gives to these times, which lie after those of the slice before. */
void psc_pass_set_slice(struct psc_pass *pass, uint64_t first_time, uint64_t last_time);

/* What the minimal build lacks. resolver_full.c and resolver_minimal.c each have a version. */
struct psc_resolver_calls {
    struct psc_resolver *(*create)(const psc_recording *recording, const struct psc_symbols_options *options);
    void (*free)(struct psc_resolver *resolver);
    int (*update)(struct psc_resolver *resolver, const psc_sample *record);
    void (*rewind)(struct psc_resolver *resolver);
    const struct psc_symbols_options *(*options)(const struct psc_resolver *resolver);
    const struct psc_warnings *(*warnings)(const struct psc_resolver *resolver);
    const psc_frame *(*sampled_frame)(struct psc_resolver *resolver, const psc_sample *sample);
};

extern const struct psc_resolver_calls psc_resolver_calls;

#endif
