/* The section of perf.data that lists the memory nodes, without which `perf c2c` does not start. */
#ifndef PSC_RECORDING_NUMA_H
#define PSC_RECORDING_NUMA_H

#include "recording/bytes.h"

enum { PSC_FEATURE_NUMA_TOPOLOGY = 14 };

/* Of the machine that this runs on. A kernel without NUMA has one node, with `online_cpus`. */
int psc_put_numa_topology(struct psc_buffer *out, const char *online_cpus);

#endif
