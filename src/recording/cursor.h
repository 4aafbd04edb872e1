/* A merge and a decoder, joined. */
#ifndef PSC_RECORDING_CURSOR_H
#define PSC_RECORDING_CURSOR_H

#include "recording/decode.h"
#include "recording/merge.h"

struct psc_cursor {
    struct psc_sample_header
        last_header; /* of the last record, if that was a sample with only a head to decode */
    struct psc_merge merge;
    struct psc_decoder decoder;
    psc_recording *recording;
};

/* From now on, the records before `time` are left out, but for those that psc_is_sideband(). */
void psc_cursor_skip_to(psc_cursor *cursor, uint64_t time);

/* Where the latest record stands in time, even if it has no timestamp of its own. */
static inline uint64_t psc_cursor_time(const psc_cursor *cursor)
{
    return cursor->merge.current.record.time;
}

/* The stored form of the latest record, unless that is a sample with nothing after its period. */
static inline const struct psc_record *psc_cursor_record(const psc_cursor *cursor)
{
    return &cursor->merge.current.record;
}

/*
 * Decodes the record that `merge` gave last. NULL if it is not wanted, or has failed the merge.
 * Every record must pass through here: some change the meaning of later ones.
 */
psc_sample *psc_decode_merged(struct psc_decoder *decoder, struct psc_merge *merge);

#endif
