/* perf.data, from its header to its closing sections. */
#ifndef PSC_PERFDATA_WRITER_H
#define PSC_PERFDATA_WRITER_H

#include "perfdata/format.h"
#include "recording/recording.h"

struct psc_perfdata_writer {
    FILE *out;
    bool is_pipe_form; /* set it beforehand to get that form even in a regular file */
    struct psc_perfdata_header header;
    uint64_t size; /* of all that has been written */
};

/* Until psc_writer_end(), the header says that there are no records: the mark of an unfinished file. */
int psc_writer_begin(struct psc_perfdata_writer *writer, FILE *out, const psc_recording *recording);
int psc_writer_put(struct psc_perfdata_writer *writer, const void *records, size_t size);
int psc_writer_end(struct psc_perfdata_writer *writer, const psc_recording *recording);

#endif
