/* The label that each thread has at the present moment of a pass through a recording. */
#ifndef PSC_RECORDING_LABELS_H
#define PSC_RECORDING_LABELS_H

#include "base/map.h"
#include "recording/bytes.h"

#include <sys/types.h>

struct psc_thread_label {
    pid_t thread_id;
    struct psc_buffer text; /* empty for none */
};

/* Zero is an empty one. */
struct psc_labels {
    PSC_ARRAY(struct psc_thread_label) threads;
    struct psc_map map;
};

/* Whether `label`, which may be NULL, is `wanted` or has it among its parts, as "solve > assemble" has
 * "solve". */
bool psc_label_matches(const char *label, const char *wanted);

/* "" for none. */
int psc_labels_set(struct psc_labels *labels, pid_t thread_id, const char *label);

/* NULL for none. Valid until the next change. */
const char *psc_labels_get(const struct psc_labels *labels, pid_t thread_id);
void psc_labels_release(struct psc_labels *labels);

#endif
