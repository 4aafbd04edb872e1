/* Reaching a running process's files through /proc, whatever namespaces it and we are in. */
#ifndef PSC_SYMBOL_PROCESS_H
#define PSC_SYMBOL_PROCESS_H

#include "base/proc_id.h"

#include <perfscope/sample.h>

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct psc_mapped_file {
    const char *path; /* as the process sees it */
    pid_t proc_id;
    uint64_t start, end;
};

/*
 * Writes the `attempt`th path that may lead to the file even if it is deleted or in a container. False past
 * the last. The caller checks what it finds there.
 */
bool psc_mapped_file_path(const struct psc_mapped_file *file, unsigned attempt, char path[PATH_MAX]);

/* Whether a mapping has no file, or one that only stands for memory. */
bool psc_is_anonymous(const psc_mapping *mapping);

/* The length of a mapping's path without the kernel's " (deleted)". */
int psc_undeleted_length(const char *path);

#endif
