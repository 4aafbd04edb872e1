/* The minimal build cannot tell which binaries were sampled. */
#include <perfscope/cache.h>

#include "base/alloc.h"
#include "cache/keeper.h"

int psc_recording_cache_binaries(const psc_recording *recording, const psc_cache_options *options)
{
    (void)recording, (void)options;
    return 0;
}

int psc_recording_write_archive(const psc_recording *recording, FILE *out, const psc_symbols_options *options,
                                psc_warning_fn *warn, void *context)
{
    (void)recording, (void)out, (void)options, (void)warn, (void)context;
    return psc_fail(ENOTSUP,
                    "this minimal build of perfscope reads no symbols; make the archive with a full build");
}

struct psc_keeper *psc_keeper_new(void)
{
    return psc_calloc(1, 1);
}

void psc_keeper_free(struct psc_keeper *keeper)
{
    free(keeper);
}

int psc_keeper_see(struct psc_keeper *keeper, const psc_recording *recording, const struct psc_record *record)
{
    (void)keeper, (void)recording, (void)record;
    return 0;
}

int psc_keeper_finish(struct psc_keeper *keeper, const psc_recording *recording)
{
    (void)keeper;
    return psc_recording_cache_binaries(recording, NULL);
}
