#include "perfdata/unpack.h"

static int refuse(void)
{
    return psc_fail(ENOTSUP, "the recording is compressed, and this minimal build of perfscope has no zstd; "
                             "use the full build, or record without -z");
}

struct psc_unpacker *psc_unpacker_new(void)
{
    refuse();
    return NULL;
}

void psc_unpacker_free(struct psc_unpacker *unpacker)
{
    (void)unpacker;
}

int psc_unpacker_step(struct psc_unpacker *unpacker, struct psc_span *packed, struct psc_buffer *out)
{
    (void)unpacker, (void)packed, (void)out;
    return refuse();
}
