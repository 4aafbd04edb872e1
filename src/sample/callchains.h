/* Unwinding while recording: each sample's copy of the stack is replaced by a plain callchain. */
#ifndef PSC_SAMPLE_CALLCHAINS_H
#define PSC_SAMPLE_CALLCHAINS_H

#include "recording/record.h"

struct psc_callchains;

struct psc_callchains *psc_callchains_new(void);
void psc_callchains_free(struct psc_callchains *callchains);

/*
 * For each event of the recording in turn. If its samples have a callchain and a stack, this changes `attr`
 * to what they are stored as: no stack, and of the user registers only `kept_registers`.
 */
int psc_callchains_add_event(struct psc_callchains *callchains, struct perf_event_attr *attr,
                             uint64_t kept_registers);

/* Takes every record in time order, and points a sample at its new bytes, which last until the next call. */
int psc_callchains_rewrite(struct psc_callchains *callchains, const psc_recording *recording,
                           struct psc_record *record);

#endif
