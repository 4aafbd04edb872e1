/* The names of output files. Every string that these calls return is the caller's to free. */
#ifndef PSC_BASE_PATH_H
#define PSC_BASE_PATH_H

#include <perfscope/path.h>

#include <stdbool.h>
#include <stdint.h>

/* `path` as the working directory explains it now, since the host may move to another. */
char *psc_path_absolute(const char *path);

/*
 * Follows the links at the end of an absolute path, also to a file that does not exist yet. `*fd` is the
 * descriptor that the path names, as /dev/stdout and /dev/fd/3 do, or else -1.
 */
char *psc_path_follow(const char *path, int *fd);

/* `path` and `suffix`, with the file's name cut to what a file system takes. */
char *psc_path_append(const char *path, const char *suffix);

/* The last dot of the file's name and what follows it, or "". It points into `path`. */
const char *psc_path_extension(const char *path);

/* This process's MPI rank, as its launcher gave it, or PSC_UNKNOWN. */
int64_t psc_mpi_rank(void);

#endif
