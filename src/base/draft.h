/* A regular file that is being written, and is to replace the one at its path. Negative errnos, no messages.
 */
#ifndef PSC_BASE_DRAFT_H
#define PSC_BASE_DRAFT_H

#include <stdbool.h>
#include <sys/stat.h>

struct psc_draft {
    int fd;
    char *name; /* NULL while it has none, so that a process that is killed leaves nothing behind */
};

/* Creates one beside `path`. It gets the owner and permissions of `old`, if there is one, within `mode`. */
int psc_draft_open(struct psc_draft *draft, const char *path, mode_t mode, const struct stat *old);

/* Moves it to `path`. */
int psc_draft_replace(struct psc_draft *draft, const char *path, bool keeps_old);

/* The same, but -EEXIST if `path` exists. */
int psc_draft_create(struct psc_draft *draft, const char *path);

bool psc_draft_is_at(const struct psc_draft *draft, const char *path);

/* Keeps the contents beside `path`, or else in the temporary folder. Returns where, to be freed, or NULL. */
char *psc_draft_rescue(struct psc_draft *draft, const char *path);

/* Closes it, and removes it unless it was moved or rescued. */
void psc_draft_release(struct psc_draft *draft);

#endif
