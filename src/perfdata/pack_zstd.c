#include "perfdata/pack.h"

#include "recording/record.h"

#include <zstd.h>

enum { MAX_PAYLOAD = UINT16_MAX - RECORD_HEADER_SIZE, PIECE_SIZE = PSC_MAX_PACKED_INPUT / 4 };

int psc_packer_check(void)
{
    return 0;
}

struct psc_packer *psc_packer_new(int level)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return psc_fail_null(ENOMEM, "out of memory");
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    return (struct psc_packer *)context;
}

void psc_packer_free(struct psc_packer *packer)
{
    ZSTD_freeCCtx((ZSTD_CCtx *)packer);
}

/* These records have no padding: it would be taken for a part of the stream. */
static int pack_piece(ZSTD_CCtx *context, ZSTD_inBuffer *input, struct psc_buffer *out)
{
    for (size_t unflushed = 1; unflushed || input->pos < input->size;) {
        if (psc_array_reserve(out, UINT16_MAX) < 0)
            return -ENOMEM;
        ZSTD_outBuffer output = {out->items + out->count + RECORD_HEADER_SIZE, MAX_PAYLOAD, 0};
        unflushed = ZSTD_compressStream2(context, &output, input, ZSTD_e_flush);
        if (ZSTD_isError(unflushed))
            return psc_fail(ENOMEM, "cannot compress the recording: %s", ZSTD_getErrorName(unflushed));
        const struct perf_event_header header = {RECORD_COMPRESSED, 0,
                                                 (uint16_t)(RECORD_HEADER_SIZE + output.pos)};
        memcpy(out->items + out->count, &header, sizeof header);
        out->count += output.pos ? header.size : 0;
    }
    return 0;
}

int psc_packer_put(struct psc_packer *packer, const void *bytes, size_t size, struct psc_buffer *out)
{
    int error = 0;
    for (size_t done = 0; !error && done < size; done += PIECE_SIZE) {
        ZSTD_inBuffer input = {(const char *)bytes + done,
                               size - done < PIECE_SIZE ? size - done : PIECE_SIZE, 0};
        error = pack_piece((ZSTD_CCtx *)packer, &input, out);
    }
    return error;
}
