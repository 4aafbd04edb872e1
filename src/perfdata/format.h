/* The layout of a perf.data file. */
#ifndef PSC_PERFDATA_FORMAT_H
#define PSC_PERFDATA_FORMAT_H

#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

struct psc_perfdata_section {
    uint64_t offset, size;
};

/* The pipe form has only the first two fields. All else comes as records there. */
struct psc_perfdata_header {
    uint64_t magic, size;
    uint64_t attr_size; /* of an entry: attributes, then the section of their ids */
    struct psc_perfdata_section attrs, data, event_types;
    uint64_t features[4]; /* each bit has a section, in a table that follows the data */
};

enum { PIPE_HEADER_SIZE = 2 * sizeof(uint64_t) };

#endif
