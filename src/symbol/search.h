/* Finding files by build id: in debug directories, in the cache that perf shares, and through debuginfod. */
#ifndef PSC_SYMBOL_SEARCH_H
#define PSC_SYMBOL_SEARCH_H

#include "base/error.h"
#include "symbol/image.h"

#include <limits.h>

#define PSC_SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* Where to look. Either string may be NULL, and both are borrowed. */
struct psc_search_paths {
    const char *root;            /* put before every path, for a recording from another machine */
    const char *debug_directory; /* holds .build-id/, and is tried before /usr/lib/debug */
    bool is_offline;             /* never ask debuginfod */
};

enum psc_file_kind { PSC_FILE_BINARY, PSC_FILE_DEBUG };

/* Writes a path. False if it is too long. */
bool psc_format_path(char path[PATH_MAX], const char *format, ...) PSC_PRINTF(2);

/* The `index`th directory that may hold `.build-id/` and what we cache. False past the last. */
bool psc_search_directory(const struct psc_search_paths *search, unsigned index, char path[PATH_MAX]);

/*
 * Unless `image` is open already, these open it if they find a file with that build id. They return 0 or a
 * lack of resources.
 */
int psc_try_path(struct psc_image *image, const struct psc_build_id *id, const char *format, ...)
    PSC_PRINTF(3);
int psc_search_by_id(struct psc_image *image, const struct psc_build_id *id, enum psc_file_kind kind,
                     const struct psc_search_paths *search);

/* Does nothing unless DEBUGINFOD_URLS is set and elfutils' client library is installed. */
int psc_fetch_by_id(struct psc_image *image, const struct psc_build_id *id, enum psc_file_kind kind,
                    const struct psc_search_paths *search);

/* What a warning says about debuginfod: to set it up, or why it did not help. */
const char *psc_debuginfod_advice(void);

#endif
