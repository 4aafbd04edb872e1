/* One zstd stream that arrives in pieces. The minimal build has a version that refuses. */
#ifndef PSC_PERFDATA_UNPACK_H
#define PSC_PERFDATA_UNPACK_H

#include "recording/bytes.h"

struct psc_unpacker;

struct psc_unpacker *psc_unpacker_new(void);
void psc_unpacker_free(struct psc_unpacker *unpacker);

/*
 * Moves through `packed` and adds a block to `out`. Returns 1 while there may be more to come of this
 * piece, 0 once it is used up, -ENOMEM, or -EBADMSG with the bare reason as its message.
 */
int psc_unpacker_step(struct psc_unpacker *unpacker, struct psc_span *packed, struct psc_buffer *out);

#endif
