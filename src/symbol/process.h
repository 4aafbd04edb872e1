/* Reaching a running process's files through /proc, whatever namespaces it and we are in. */
#ifndef PSC_SYMBOL_PROCESS_H
#define PSC_SYMBOL_PROCESS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The number that /proc has for a process, which differs if it was mounted in an outer PID namespace; or 0.
 */
pid_t psc_proc_id(pid_t process);

/* The same, but of another thread if the main one has exited and no longer shows the mappings. */
pid_t psc_proc_id_with_memory(pid_t process);

/*
 * The id of /proc's task `id` in its own, innermost PID namespace; or in ours. 0 if it has gone, or is
 * outside ours.
 */
pid_t psc_proc_own_id(pid_t id);
pid_t psc_proc_our_id(pid_t id);

struct psc_mapped_file {
    const char *path; /* as the process sees it */
    pid_t proc_id;
    uint64_t start, end;
};

/*
 * Writes the `attempt`th path that may lead to the file even if it is deleted or in a container. False past
 * the last. The caller checks what it finds there.
 */
bool psc_mapped_file_path(const struct psc_mapped_file *file, unsigned attempt, char path[PATH_MAX]);

/* The length of a mapping's path without the kernel's " (deleted)". */
int psc_undeleted_length(const char *path);

#endif
