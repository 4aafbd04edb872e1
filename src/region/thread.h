/* Making and freeing what a thread keeps. The caller holds the lock. */
#ifndef PSC_REGION_THREAD_H
#define PSC_REGION_THREAD_H

#include "region/state.h"

/* For the calling thread, with its events open. */
struct psc_thread_regions *psc_thread_regions_new(void);
void psc_thread_regions_free(struct psc_thread_regions *thread);

/* Closes the descriptors alone. It writes to none of the thread's pages, each of which the child would copy.
 */
void psc_thread_regions_close_in_child(const struct psc_thread_regions *thread);

/* NULL if the thread has no such region. This needs no lock. */
struct psc_thread_region *psc_thread_regions_find(const struct psc_thread_regions *thread, const char *name);

struct psc_thread_region *psc_thread_regions_add(struct psc_thread_regions *thread, const char *name,
                                                 struct psc_shared_region *shared);

/* Measures the `clock_cost` and `read_costs` of the process. */
int psc_thread_regions_calibrate(struct psc_thread_regions *thread);

#endif
