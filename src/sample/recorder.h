/*
 * Records in, a finished recording out, wherever the sampler's options send it. It knows nothing of rings,
 * so any source of records can use it. One thread at a time.
 */
#ifndef PSC_SAMPLE_RECORDER_H
#define PSC_SAMPLE_RECORDER_H

#include "recording/builder.h"
#include "sample/settings.h"

struct psc_recorder;

/* Opens the file, if there is one. `settings` must outlive the recorder. */
struct psc_recorder *psc_recorder_new(const psc_host *host, const struct psc_sample_settings *settings,
                                      uint64_t values);
void psc_recorder_free(struct psc_recorder *recorder);

/*
 * In place of psc_builder_add_event(). `event->attr` describes the samples as they are going to come. Where
 * psc_settings_unwinds(), those with a callchain, registers and a stack are stored with a plain callchain.
 */
int psc_recorder_add_event(struct psc_recorder *recorder, const struct psc_builder_event *event);

/* Takes everything else, up to the finish. Records should come in the order of their times. */
struct psc_builder *psc_recorder_builder(const struct psc_recorder *recorder);

/* In place of psc_builder_finish(). It also caches the sampled binaries, if the options say so. */
psc_recording *psc_recorder_finish(struct psc_recorder *recorder);

#endif
