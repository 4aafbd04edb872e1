/* A stdio stream over one of our descriptors, which cannot harm the host whatever becomes of its file. */
#ifndef PSC_BASE_STREAM_H
#define PSC_BASE_STREAM_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Set the first three and leave the rest zero. It must not move while its FILE is open. */
struct psc_stream {
    int fd;          /* from psc_descriptor_adopt(); closing the FILE leaves it open */
    int patience_ms; /* a pipe that takes nothing for this long fails with ETIMEDOUT; 0 waits for ever */
    pid_t writer;    /* if not 0, the one process whose writes count: exit() in a child flushes every FILE */
    int error;       /* of the first write that failed */
    bool is_pipe;
};

/* Its writes raise no signal and are no cancellation points. It has no fileno(). NULL without a message. */
FILE *psc_stream_open(struct psc_stream *stream);

/* Whether `out`, one of these streams or any other, is at the start of a regular file and can go back there.
 */
bool psc_stream_can_rewind(FILE *out);

#endif
