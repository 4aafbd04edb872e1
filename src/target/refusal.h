/* From an errno of perf_event_open to its cause and remedy. */
#ifndef PSC_TARGET_REFUSAL_H
#define PSC_TARGET_REFUSAL_H

#include "target/open.h"

/* Sets the message for the negative errno `error`, and returns the errno to report. */
int psc_explain_refusal(const struct psc_open_request *request, int error);

/* The IBS PMU that takes the request, or NULL. The kernel hands AMD's precise core events to ibs_op. */
const struct psc_pmu *psc_request_ibs(const struct psc_open_request *request);

/* Tries an event in the calling thread's user space. 0 or a negative errno. */
int psc_try_event(struct perf_event_attr attr);

/* Tries the settings of `attr` on an event that any user may open. 0 or a negative errno. */
int psc_try_dummy(struct perf_event_attr attr);

#endif
