/** @file
 * What works on this machine for this user, what does not, and the fix: `perfscope doctor` as a call.
 */
#ifndef PERFSCOPE_CHECKUP_H
#define PERFSCOPE_CHECKUP_H

#include <perfscope/output.h>

PSC_BEGIN_API

/** It never changes, and owns its findings. */
typedef struct psc_checkup psc_checkup;

typedef struct psc_checkup_options {
    size_t size;
    const struct psc_catalog *catalog; /**< Where names are looked up. Default: this machine's built-ins. */
    bool verify; /**< Also run known loops and whole jobs. It takes a few seconds, and 64 MiB. */
    uint8_t reserved[7];
} psc_checkup_options;

typedef enum psc_verdict {
    PSC_VERDICT_OK,
    PSC_VERDICT_LIMITED,     /**< It works, but less well than it could. */
    PSC_VERDICT_UNAVAILABLE, /**< This machine or user cannot have it. */
    PSC_VERDICT_WRONG,       /**< An event gave another answer than its name promises. */
} psc_verdict;

typedef struct psc_finding {
    const char *name;   /**< Such as "hardware events", or "verify branches". */
    const char *detail; /**< What was found; unless it is fine, also why and what to do. */
    double expected;    /**< The answer of a verifying loop. NaN in other findings. */
    double measured;    /**< What was counted in that loop, or NaN. */
    psc_verdict verdict;
    uint8_t reserved[4];
    const char
        *method; /**< What it works by, such as "perf_event_open", "getrusage" or "ptrace timer"; or "". */
} psc_finding;

/** Try each capability in the calling thread. What does not work is a finding, not a failure. */
psc_checkup *psc_checkup_new(const psc_checkup_options *options);

/** NULL past the end. */
const psc_finding *psc_checkup_at(const psc_checkup *checkup, size_t index);
size_t psc_checkup_count(const psc_checkup *checkup);

/** Write a table (the default), CSV or JSON, with the fields of psc_finding. */
int psc_checkup_write(const psc_checkup *checkup, FILE *out, const psc_output *options);

void psc_checkup_free(psc_checkup *checkup);

PSC_END_API

#endif
