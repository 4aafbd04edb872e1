#ifndef PSC_CACHE_CACHE_H
#define PSC_CACHE_CACHE_H

#include "symbol/module.h"

#include <perfscope/cache.h>

/* As psc_recording_cache_binaries(), with more places to find the files in. */
int psc_cache_binaries(const psc_recording *recording, const psc_cache_options *given,
                       const struct psc_held_file *held, size_t held_count);

#endif
