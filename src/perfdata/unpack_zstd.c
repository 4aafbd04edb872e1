#include "perfdata/unpack.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { BLOCK_SIZE = 128 << 10 };

struct psc_unpacker *psc_unpacker_new(void)
{
    struct psc_unpacker *unpacker = (struct psc_unpacker *)ZSTD_createDStream();
    return unpacker ? unpacker : psc_fail_null(ENOMEM, "out of memory");
}

void psc_unpacker_free(struct psc_unpacker *unpacker)
{
    ZSTD_freeDStream((ZSTD_DStream *)unpacker);
}

int psc_unpacker_step(struct psc_unpacker *unpacker, struct psc_span *packed, struct psc_buffer *out)
{
    if (psc_array_reserve(out, BLOCK_SIZE) < 0)
        return -ENOMEM;
    ZSTD_inBuffer input = {packed->at, span_size(packed), 0};
    ZSTD_outBuffer output = {out->items + out->count, BLOCK_SIZE, 0};
    const size_t result = ZSTD_decompressStream((ZSTD_DStream *)unpacker, &output, &input);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return psc_fail_memory();
    if (ZSTD_isError(result))
        return psc_fail(EBADMSG, "%s", ZSTD_getErrorName(result));
    packed->at += input.pos;
    out->count += output.pos;
    return span_size(packed) > 0 || output.pos == output.size;
}
