/* A stream for one thread of a split pass. What it writes for a slice arrives after the earlier slices. */
#ifndef PSC_EXPORT_SLICE_STREAM_H
#define PSC_EXPORT_SLICE_STREAM_H

#include "base/text.h"
#include "pass/split.h"
#include "recording/bytes.h"

struct psc_slice_stream {
    struct psc_text *text; /* write here */
    FILE *out, *own;
    struct psc_pass_split *split;
    size_t slice;
    bool has_turn;
    struct psc_buffer waiting;
};

/* Fills a zeroed stream, which must not move, and needs releasing even after a failure. */
int psc_slice_stream_init(struct psc_slice_stream *stream, FILE *out, struct psc_pass_split *split);
void psc_slice_stream_release(struct psc_slice_stream *stream);

void psc_slice_stream_begin(struct psc_slice_stream *stream, size_t slice);

/* Waits for the slice's turn and writes the rest of it. 0, or the failure of a write. */
int psc_slice_stream_end(struct psc_slice_stream *stream);

#endif
