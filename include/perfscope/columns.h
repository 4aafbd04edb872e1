/** @file
 * The samples of a recording as typed columns, through the Arrow C stream interface.
 *
 * pandas, Polars, DuckDB, R and every Arrow library take such a stream, and plain C can index its buffers.
 * No Arrow library is needed.
 */
#ifndef PERFSCOPE_COLUMNS_H
#define PERFSCOPE_COLUMNS_H

#include <perfscope/recording.h>

PSC_BEGIN_API

/** @cond */
/* Arrow's ABI. Its specification fixes these names and guards, so that several libraries can declare it. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif
/** @endcond */

/**
 * Fill `stream` with the rows and columns that psc_recording_write() would write as CSV for `output`.
 *
 * Addresses, times and counts are uint64; what is signed in #psc_sample is int32 or int64; flags are
 * booleans; metrics are doubles; text is dictionary-encoded; a callchain is a list of uint64. What is
 * unknown is null.
 *
 * psc_output::max_rows is the most rows in one batch; by default one batch has them all. Each batch is read
 * when it is asked for, by the thread that asks. psc_output::warn is told at the end, so its context must
 * last until then. Where a record is damaged, the rows before it arrive, and the next call gives EBADMSG.
 *
 * End with `stream->release(stream)`. The stream outlives `recording`, and its batches outlive the stream.
 */
int psc_recording_columns(const psc_recording *recording, const psc_output *output,
                          struct ArrowArrayStream *stream);

PSC_END_API

#endif
