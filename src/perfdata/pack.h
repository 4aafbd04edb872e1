/* Records as one zstd stream, in perf's compressed records. The minimal build has a version that refuses. */
#ifndef PSC_PERFDATA_PACK_H
#define PSC_PERFDATA_PACK_H

#include "recording/bytes.h"

/* No compressed record holds more than this. perf sizes a buffer by it. */
enum { PSC_MAX_PACKED_INPUT = 512 << 10, PSC_MAX_COMPRESSION_LEVEL = 22 };

struct psc_packer;

/* 0, or -ENOTSUP with a message. */
int psc_packer_check(void);

struct psc_packer *psc_packer_new(int level);
void psc_packer_free(struct psc_packer *packer);

/* Appends records to `out` from which all of `bytes` can be had again. */
int psc_packer_put(struct psc_packer *packer, const void *bytes, size_t size, struct psc_buffer *out);

#endif
