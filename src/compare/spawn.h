/* One run of a shell command, held before its exec so that a counter can be aimed at it. */
#ifndef PSC_COMPARE_SPAWN_H
#define PSC_COMPARE_SPAWN_H

#include <sys/resource.h>
#include <sys/types.h>

struct psc_child {
    pid_t process;
    int gate;
    double seconds;     /* from its release to its end */
    long inherited_rss; /* from the caller, in kilobytes; the kernel counts it into the peak */
    struct rusage usage;
};

/* Its input and output are /dev/null, and its errors go to the file `error_path`. */
int psc_child_fork(struct psc_child *child, const char *command, char *const *environment,
                   const char *error_path);

/* Lets it run, and returns when it has ended. */
void psc_child_run(struct psc_child *child);

/* On every path. Gives its wait status, or a negative errno. */
int psc_child_collect(struct psc_child *child);

#endif
