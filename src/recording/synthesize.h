/* Records that the kernel did not write, in its encoding. */
#ifndef PSC_RECORDING_SYNTHESIZE_H
#define PSC_RECORDING_SYNTHESIZE_H

#include "recording/builder.h"
#include "recording/recording.h"

/* Each appends one record with the trailer of `event`. */
void psc_put_mapping(struct buffer *out, const struct recorded_event *event, const psc_mapping *mapping,
                     uint64_t time);
void psc_put_task(struct buffer *out, const struct recorded_event *event, const psc_task *task,
                  uint64_t time);
void psc_put_cgroup(struct buffer *out, const struct recorded_event *event, const psc_cgroup *cgroup,
                    uint64_t time);
void psc_put_loss(struct buffer *out, const struct recorded_event *event, uint64_t count,
                  const struct psc_record_origin *origin);

#endif
