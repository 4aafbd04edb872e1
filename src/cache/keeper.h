/*
 * Caching a recording's binaries as it ends. By then a container may be gone, or a program rebuilt, so the
 * files are held open from the moment that they are mapped.
 */
#ifndef PSC_CACHE_KEEPER_H
#define PSC_CACHE_KEEPER_H

#include "recording/record.h"

struct psc_keeper;

struct psc_keeper *psc_keeper_new(void);
void psc_keeper_free(struct psc_keeper *keeper);

/* Takes any record while it is recorded. */
int psc_keeper_see(struct psc_keeper *keeper, const psc_recording *recording,
                   const struct psc_record *record);

/* As psc_recording_cache_binaries(), with the default options. */
int psc_keeper_finish(struct psc_keeper *keeper, const psc_recording *recording);

#endif
