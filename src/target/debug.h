#ifndef PSC_TARGET_DEBUG_H
#define PSC_TARGET_DEBUG_H

#include "target/open.h"

/* Prints one call of perf_event_open, with the descriptor or negative errno that it gave. */
void psc_request_print(const struct psc_open_request *request, int outcome, FILE *out);

#endif
