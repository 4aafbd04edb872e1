/* A tracepoint's raw data as text, by the format that the recording holds for it. */
#ifndef PSC_EXPORT_TRACEPOINTS_H
#define PSC_EXPORT_TRACEPOINTS_H

#include "base/text.h"
#include "symbol/resolver.h"

struct psc_tracepoints;

/* `resolver` names the kernel's functions, and must outlive the result. */
struct psc_tracepoints *psc_tracepoints_new(const psc_recording *recording, struct psc_resolver *resolver);
void psc_tracepoints_free(struct psc_tracepoints *tracepoints);

/* `id` is the event's config. 0 or -ENOMEM. */
int psc_tracepoint_write(struct psc_tracepoints *tracepoints, struct psc_text *text, uint64_t id,
                         psc_bytes raw);

#endif
