/* Records that the kernel did not write, in its encoding. */
#ifndef PSC_RECORDING_SYNTHESIZE_H
#define PSC_RECORDING_SYNTHESIZE_H

#include "recording/builder.h"
#include "recording/recording.h"

/* Each appends one record with the trailer of `event`. */
void psc_put_mapping(struct psc_buffer *out, const struct psc_evsel *event, const psc_mapping *mapping,
                     uint64_t time);
void psc_put_task(struct psc_buffer *out, const struct psc_evsel *event, const psc_task *task, uint64_t time);
void psc_put_cgroup(struct psc_buffer *out, const struct psc_evsel *event, const psc_cgroup *cgroup,
                    uint64_t time);
void psc_put_loss(struct psc_buffer *out, const struct psc_evsel *event, uint64_t count,
                  const struct psc_record_origin *origin);

#endif
