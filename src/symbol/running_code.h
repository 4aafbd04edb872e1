/* Which file a running process's code is from, where /proc/PID/maps does not say enough. */
#ifndef PSC_SYMBOL_RUNNING_CODE_H
#define PSC_SYMBOL_RUNNING_CODE_H

#include "symbol/build_id.h"
#include "symbol/process.h"

#include <perfscope/sample.h>

/* Set the first member and leave the rest zero. */
struct psc_running_code {
    pid_t proc_id;
    psc_mapping head; /* the latest mapping of a file's first page */
    char head_path[PATH_MAX];
    struct psc_build_id build_id;
};

/*
 * Takes every mapping, in order. Anonymous code in the place of a file's has been moved there, usually onto
 * huge pages: it is changed into the file's mapping. What it then points to lasts until the next call.
 */
void psc_running_code_see(struct psc_running_code *code, psc_mapping *mapping);

/* Adds the build id to that same mapping, even if its file is deleted or in a container. */
void psc_running_code_identify(struct psc_running_code *code, psc_mapping *mapping);

#endif
