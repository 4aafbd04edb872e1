/* The records of what was there before sampling began. What /proc does not give is left out. */
#ifndef PSC_SAMPLE_SNAPSHOT_H
#define PSC_SAMPLE_SNAPSHOT_H

#include "sample/rescan.h"

struct psc_snapshot {
    struct psc_builder *builder;
    bool has_data_mappings, has_cgroups;
    struct psc_scanned_process *scanned; /* if not NULL, code that it knows is left out */
    uint64_t now;                        /* for a rescan */
};

/* Its threads' names, its mappings and its cgroup. The process -1 stands for all of them. */
int psc_snapshot_process(const struct psc_snapshot *snapshot, pid_t process);
int psc_snapshot_descendants(const struct psc_snapshot *snapshot, pid_t process);
int psc_snapshot_mappings(const struct psc_snapshot *snapshot, pid_t process);
int psc_snapshot_thread(const struct psc_snapshot *snapshot, pid_t process, pid_t thread, uint64_t time);

/* The id that the latest task of all got, or 0. */
pid_t psc_latest_task(void);

/* The processes that have started since that was `latest`, or so shortly before that they may be in exec. */
int psc_snapshot_young_processes(const struct psc_snapshot *snapshot, pid_t latest);

/* The kernel's text and its modules, unless their addresses are hidden. */
int psc_snapshot_kernel(const struct psc_snapshot *snapshot);

#endif
