/* Records on their way to a callback. They wait until no earlier one can still arrive. */
#ifndef PSC_RECORDING_LIVE_H
#define PSC_RECORDING_LIVE_H

#include "recording/builder.h"
#include "recording/decode.h"

struct psc_live {
    struct psc_builder_options options;
    struct psc_decoder decoder;
    struct psc_store store;
    struct psc_extents extents;
};

struct psc_live *psc_live_new(const psc_recording *recording, const struct psc_builder_options *options);
void psc_live_free(struct psc_live *live);
int psc_live_add(struct psc_live *live, const struct psc_record *record);

/* Those up to `time`, in their order. */
int psc_live_deliver(struct psc_live *live, uint64_t time);

#endif
