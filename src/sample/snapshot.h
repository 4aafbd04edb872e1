/* The records of what was there before sampling began. What /proc does not give is left out. */
#ifndef PSC_SAMPLE_SNAPSHOT_H
#define PSC_SAMPLE_SNAPSHOT_H

#include "recording/builder.h"

struct psc_snapshot {
    struct psc_builder *builder;
    bool has_data_mappings, has_cgroups;
};

/* Its threads' names, its mappings and its cgroup. The process -1 stands for all of them. */
int psc_snapshot_process(const struct psc_snapshot *snapshot, pid_t process);
int psc_snapshot_thread(const struct psc_snapshot *snapshot, pid_t process, pid_t thread, uint64_t time);

/* The kernel's text and its modules, unless their addresses are hidden. */
int psc_snapshot_kernel(const struct psc_snapshot *snapshot);

#endif
