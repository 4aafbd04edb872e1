/* Keeping the log as small as the living instances. The retired are packed away, and a report takes back
 * those that a sample fell on. */
#ifndef PSC_MEMORY_ARCHIVE_H
#define PSC_MEMORY_ARCHIVE_H

#include "memory/analyzer.h"

struct psc_address_at_time {
    uint64_t address, time;
};

void psc_archive_init(struct psc_instance_archive *archive);

/* Archives the caller's retired instances if they have become a good part of its log. */
int psc_archive_note_retirement(psc_analyzer *analyzer);

/* Fills a zeroed `log` with the caller's entries, and the archived ones that held one of the addresses at
 * its time. Sorts `wanted`. The log needs releasing even after a failure. */
int psc_archive_restore(const psc_analyzer *analyzer, struct psc_address_at_time *wanted, size_t count,
                        struct psc_instance_log *log);

#endif
