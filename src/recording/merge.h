/*
 * Records in time order, and in stored order where times are equal. Only the extents that overlap the
 * present moment are open, so memory follows the number of rings and not the length of the recording.
 */
#ifndef PSC_RECORDING_MERGE_H
#define PSC_RECORDING_MERGE_H

#include "recording/record.h"

/* Records whose times never fall: an open extent, or a part of a mixed one. Its window is just past
 * `record`. */
struct psc_merge_input {
    struct psc_window window;
    struct psc_record record;
    uint64_t begin;
    struct psc_mixed_extent *source; /* holds the bytes of a part; else NULL */
};

struct psc_merge {
    struct psc_merge_input current;
    uint64_t rival_time; /* before it, no other extent has a record */
    const psc_recording *recording;
    const struct psc_store *store;
    const struct psc_extents *extents;
    size_t opened;                             /* how many of the extents */
    PSC_ARRAY(struct psc_merge_input) waiting; /* a heap, the earliest first */
    uint64_t from_time; /* earlier extents are passed over, unless they have sideband records */
    int error;

    uint64_t bytes_done, next_report;
    psc_progress_fn *progress;
    void *progress_context;
};

/* `extents` are sorted. */
void psc_merge_open(struct psc_merge *merge, const psc_recording *recording, const struct psc_store *store,
                    const struct psc_extents *extents);
void psc_merge_release(struct psc_merge *merge);

/* For psc_merge_next(). `is_loaded` says that the current input has already moved on. */
const struct psc_record *psc_merge_switch(struct psc_merge *merge, bool is_loaded);

/* FINISHED_ROUND records are among them. NULL at the end, or with `error` set. The record lasts until the
 * next call. */
static inline const struct psc_record *psc_merge_next(struct psc_merge *merge)
{
    struct psc_merge_input *input = &merge->current;
    if (!psc_window_has_record(&input->window) ||
        !psc_record_open(merge->recording, input->window.at, &input->record))
        return psc_merge_switch(merge, false);
    input->window.at += input->record.size;
    merge->bytes_done += input->record.size;
    return input->record.time < merge->rival_time ? &input->record : psc_merge_switch(merge, true);
}

/* Fails the merge, with the place of the record that it gave last. */
void psc_merge_reject(struct psc_merge *merge);

/* Stops the merge for a failure that has its message. */
void psc_merge_fail(struct psc_merge *merge, int error);

#endif
