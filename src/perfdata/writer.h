/* perf.data, from its header to its closing sections. */
#ifndef PSC_PERFDATA_WRITER_H
#define PSC_PERFDATA_WRITER_H

#include "perfdata/format.h"
#include "recording/recording.h"

/* Set `queue` and `compression_level` beforehand, or leave them 0. */
struct psc_perfdata_writer {
    struct psc_buffer *queue; /* takes the pipe form, in place of `out` */
    int compression_level;

    FILE *out;
    bool is_pipe_form;
    struct psc_perfdata_header header;
    uint64_t size; /* of all that has been written */

    struct psc_packer *packer;
    struct psc_buffer packed;
    uint64_t unpacked_size;
};

/* Until psc_writer_end(), the header says that there are no records: the mark of an unfinished file. */
int psc_writer_begin(struct psc_perfdata_writer *writer, FILE *out, const psc_recording *recording);
int psc_writer_put_records(struct psc_perfdata_writer *writer, const void *records, size_t size);
int psc_writer_end(struct psc_perfdata_writer *writer, const psc_recording *recording);

/* Needed only after compressing. */
void psc_writer_release(struct psc_perfdata_writer *writer);

#endif
