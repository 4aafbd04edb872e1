/* What a file says about its recording, besides the records. */
#ifndef PSC_PERFDATA_DESCRIPTION_OUT_H
#define PSC_PERFDATA_DESCRIPTION_OUT_H

#include "recording/recording.h"

/* The notes that go before the records, and those that go after them. */
void psc_put_opening_notes(struct psc_buffer *out, const psc_recording *recording);
void psc_put_closing_notes(struct psc_buffer *out, const psc_recording *recording);

/* The body of one of perf's sections. False if the recording has none. */
bool psc_put_feature(struct psc_buffer *out, const psc_recording *recording, unsigned feature);

#endif
