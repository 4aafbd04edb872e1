/* What the library itself needs of psc_file, beyond the public calls. */
#ifndef PSC_BASE_FILE_H
#define PSC_BASE_FILE_H

#include <perfscope/output.h>

/* How long the library waits for a pipe's reader, when the host cannot know that it is waiting. */
enum { PSC_PATIENCE_MS = 2000 };

struct psc_file_options {
    mode_t mode;
    int patience_ms;              /* for a pipe's reader to come, and to take more; 0 waits for ever */
    bool keeps_old;               /* the file that is replaced stays as PATH.old */
    bool is_shared_with_children; /* else a forked child's copy of the stream writes nothing */
};

psc_file *psc_file_open(const char *path, const struct psc_file_options *options);

/* Absolute, with links followed. After a commit that failed but kept the contents, it is where they are. */
const char *psc_file_path(const psc_file *file);

/* For fstat(), pread() and the like. Ask psc_descriptor_is_ours() first. */
int psc_file_descriptor(const psc_file *file);

/* Whether it is a pipe, a device or a descriptor of the host's, and so has no place of its own. */
bool psc_file_is_direct(const psc_file *file);

/*
 * Puts the file in place while it is still being written, so that what it holds outlives a kill.
 * psc_file_free() then leaves it there. A failure only means that psc_file_commit() will try again.
 */
int psc_file_publish(psc_file *file);

/* Commits under the name `path`, unless that exists: then -EEXIST, and another name can be tried. */
int psc_file_commit_as_new(psc_file *file, const char *path);

#endif
