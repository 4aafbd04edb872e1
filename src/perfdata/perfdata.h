/* perf.data out. Reading is psc_recording_open(). */
#ifndef PSC_PERFDATA_PERFDATA_H
#define PSC_PERFDATA_PERFDATA_H

#include "recording/builder.h"

struct psc_perfdata_options {
    int patience_ms;       /* for a pipe's reader to come, and to take the last records; 0 waits for ever */
    int compression_level; /* zstd's, or 0 */
    bool keeps_old;
};

/*
 * Makes `builder` write to `path` (mode 0600) at the end of each round, in constant memory. A new file
 * grows in place, so that a killed recorder leaves what is whole. So does one whose predecessor is kept as
 * PATH.old; any other is replaced only by psc_builder_finish(). A pipe or a device gets perf's pipe form.
 */
int psc_perfdata_stream(struct psc_builder *builder, const char *path,
                        const struct psc_perfdata_options *options);

/* The same in pipe form, to a stream that stays the caller's. */
int psc_perfdata_pipe(struct psc_builder *builder, FILE *out, const struct psc_perfdata_options *options);

/* In file form at the start of a regular file, else in pipe form. */
int psc_perfdata_write(const psc_recording *recording, FILE *out, const psc_output *output);

#endif
