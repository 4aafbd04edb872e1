#include "perfdata/pack.h"

int psc_packer_check(void)
{
    return psc_fail(ENOTSUP,
                    "cannot compress: this minimal build of perfscope has no zstd; use the full build");
}

struct psc_packer *psc_packer_new(int level)
{
    (void)level;
    psc_packer_check();
    return NULL;
}

void psc_packer_free(struct psc_packer *packer)
{
    (void)packer;
}

int psc_packer_put(struct psc_packer *packer, const void *bytes, size_t size, struct psc_buffer *out)
{
    (void)packer, (void)bytes, (void)size, (void)out;
    return psc_packer_check();
}
