/* Facts of the running machine that only formulas ask for. Each is PSC_UNKNOWN where the kernel does not
 * tell. */
#ifndef PSC_HOST_TOPOLOGY_H
#define PSC_HOST_TOPOLOGY_H

#include "host/host.h"

enum psc_topology_level { PSC_TOPOLOGY_CORE, PSC_TOPOLOGY_DIE, PSC_TOPOLOGY_PACKAGE };

/* How many of them have a CPU of `host` online. */
int64_t psc_topology_count(const psc_host *host, enum psc_topology_level level);

/* 1 if cores run more than one thread, else 0. */
int64_t psc_smt_is_active(void);

/* Of x86's time stamp counter, in Hz. */
int64_t psc_tsc_frequency(void);

/* Whether the firmware describes persistent memory. */
bool psc_has_persistent_memory(void);

#endif
