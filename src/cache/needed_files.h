/* The files that give a recording its names, for the cache and for archives. */
#ifndef PSC_CACHE_NEEDED_FILES_H
#define PSC_CACHE_NEEDED_FILES_H

#include "symbol/resolver.h"

struct psc_needed_file {
    const char *folder;                  /* within a cache, where perf would put it */
    const char *name;                    /* there: "elf", "debug", "vdso", "kallsyms", "map" or "jitdump" */
    const struct psc_build_id *build_id; /* by which that folder is found; or NULL */
    const char *origin;                  /* for messages */
};

struct psc_file_sink {
    bool (*wants)(struct psc_file_sink *sink, const struct psc_needed_file *file);
    int (*add)(struct psc_file_sink *sink, const struct psc_needed_file *file, psc_bytes contents);
    bool wants_system_debug_files; /* those in /usr/lib/debug, which a package can bring back */
};

/* Goes through the recording with a new `resolver`, and offers `sink` the files of what was sampled. */
int psc_each_needed_file(struct psc_resolver *resolver, const psc_recording *recording,
                         struct psc_file_sink *sink);

#endif
