/* Keeping a recording's mappings up to date by reading /proc, since no kernel event reports them to us. */
#ifndef PSC_PTRACE_MAPPINGS_H
#define PSC_PTRACE_MAPPINGS_H

#include "sample/rescan.h"

/* Zero knows nothing yet. */
struct psc_known_mappings {
    struct psc_scanned_process code;
    PSC_ARRAY(uint32_t) path_hashes;     /* of each range that was found */
    uint64_t virtual_size, library_size; /* of the process, at the last reading */
    uint64_t next_reading;               /* the earliest time for one that no sample demands */
};

bool psc_mappings_cover(const struct psc_known_mappings *known, uint64_t address);

/* Whether another file has taken the place of the one at `address`, or there may be new ones for callers. */
bool psc_mappings_are_stale(const struct psc_known_mappings *known, pid_t thread, uint64_t address,
                            uint64_t virtual_size);

/* Adds a record for each mapping of code that is new. */
int psc_mappings_update(struct psc_known_mappings *known, struct psc_builder *builder,
                        const struct psc_record_origin *origin, uint64_t virtual_size);

void psc_mappings_forget(struct psc_known_mappings *known);

#endif
