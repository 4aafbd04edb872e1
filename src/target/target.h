/* Whom a config observes, as the (task, CPU) pairs that the kernel takes. */
#ifndef PSC_TARGET_TARGET_H
#define PSC_TARGET_TARGET_H

#include "event/event.h"

#include <perfscope/config.h>

/* A checked psc_config that owns what it points to. Its catalog is never NULL. */
int psc_config_read(psc_config *copy, const psc_config *given);
void psc_config_release(psc_config *config);

/* How many targets it names; more than one is an error. */
int psc_config_target_count(const psc_config *config);

/* The last arguments of perf_event_open. */
struct psc_target_place {
    pid_t pid;     /* a thread id; -1 for any task; a cgroup's descriptor if `is_cgroup` */
    pid_t process; /* the thread's process, or -1 */
    int cpu;       /* -1 for any */
    bool is_cgroup;
    bool may_vanish; /* a thread that was found, not named: skip it if opening gives ESRCH */
};

struct psc_target {
    PSC_ARRAY(struct psc_target_place) places; /* by process, then thread, then CPU */
    int cgroup_fd;                             /* ours to close, or -1 */
};

/*
 * The places as of now; by default, and for a slot, the calling thread. `each_cpu` splits "any CPU"
 * into the online ones, as the rings of inherited events need. The library's own threads are left out.
 */
int psc_target_resolve(struct psc_target *target, const psc_config *config, bool each_cpu);
void psc_target_release(struct psc_target *target);

#endif
