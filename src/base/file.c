#include "base/file.h"

#include "base/alloc.h"
#include "base/descriptor.h"
#include "base/draft.h"
#include "base/guard.h"
#include "base/path.h"
#include "base/stream.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct psc_file {
    FILE *out; /* NULL after the commit */
    struct psc_stream stream;
    struct psc_draft draft; /* owns the descriptor, also that of a direct file */
    char *path;
    bool keeps_old, is_direct, is_published;
};

static const char *cause_of(int error)
{
    switch (error) {
    case EBADF:
        return PSC_DESCRIPTOR_LOST;
    case EMFILE:
        return PSC_DESCRIPTORS_SPENT;
    case ENXIO:
        return "nothing reads from it";
    case ETIMEDOUT:
        return "its reader has stopped reading";
    default:
        return strerror(error);
    }
}

/* A file that standard output or error leads to is written through them, and not replaced under them. */
static int standard_stream_to(const struct stat *status)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat stream;
        if (S_ISREG(status->st_mode) && fstat(fd, &stream) == 0 && stream.st_dev == status->st_dev &&
            stream.st_ino == status->st_ino)
            return fd;
    }
    return -1;
}

static int open_pipe_or_device(const char *path, int patience_ms)
{
    enum { STEP_MS = 10 };
    const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | (patience_ms ? O_NONBLOCK : 0);
    int fd = open(path, flags);
    for (int waited = 0; fd < 0 && errno == ENXIO && waited < patience_ms; waited += STEP_MS) {
        nanosleep(&(struct timespec){.tv_nsec = STEP_MS * 1000000L}, NULL);
        fd = open(path, flags);
    }
    return psc_descriptor_adopt(fd);
}

static int write_directly(psc_file *file, int fd)
{
    file->is_direct = true;
    file->draft.fd = fd;
    return fd < 0 ? fd : 0;
}

/* `named` is the descriptor that the path names, or -1. */
static int open_destination(psc_file *file, int named, const struct psc_file_options *options)
{
    struct stat old;
    if (named < 0 && stat(file->path, &old) != 0)
        return errno == ENOENT ? psc_draft_open(&file->draft, file->path, options->mode, NULL)
                               : psc_negative_errno();
    if (named >= 0 || (named = standard_stream_to(&old)) >= 0) {
        const int copy = psc_descriptor_copy(named);
        return write_directly(file, copy == -EBADF ? -ENOENT : copy);
    }
    if (!S_ISREG(old.st_mode))
        return write_directly(file, open_pipe_or_device(file->path, options->patience_ms));
    /* A rename would get past a write protection. */
    if (faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS) != 0)
        return psc_negative_errno();
    return psc_draft_open(&file->draft, file->path, options->mode, &old);
}

static int open_stream(psc_file *file, const char *path, const struct psc_file_options *options)
{
    int named = -1;
    char *absolute = psc_path_absolute(path);
    file->path = absolute ? psc_path_follow(absolute, &named) : NULL;
    const int error = file->path ? open_destination(file, named, options) : psc_negative_errno();
    free(absolute);
    if (error)
        return error;
    file->stream = (struct psc_stream){.fd = file->draft.fd,
                                       .patience_ms = options->patience_ms,
                                       .writer = options->is_shared_with_children ? 0 : getpid()};
    file->out = psc_stream_open(&file->stream);
    return file->out ? 0 : psc_negative_errno();
}

psc_file *psc_file_open(const char *path, const struct psc_file_options *options)
{
    if (!path)
        return psc_fail_null(EINVAL, "cannot create a file: the path is NULL");
    PSC_DEFER_CANCEL();
    psc_file *file = psc_calloc(1, sizeof *file);
    if (!file)
        return NULL;
    *file = (psc_file){.draft.fd = -1, .keeps_old = options->keeps_old};
    const int error = open_stream(file, path, options);
    if (!error)
        return file;
    psc_file_free(file);
    return psc_fail_null(-error, "cannot create '%s': %s", path, cause_of(-error));
}

psc_file *psc_file_new(const char *path, mode_t mode)
{
    return psc_file_open(path, &(struct psc_file_options){.mode = mode, .is_shared_with_children = true});
}

FILE *psc_file_stream(psc_file *file)
{
    return file ? file->out : psc_fail_null(EINVAL, "cannot write: the file is NULL");
}

const char *psc_file_path(const psc_file *file)
{
    return file->path;
}

int psc_file_descriptor(const psc_file *file)
{
    return file->draft.fd;
}

bool psc_file_is_direct(const psc_file *file)
{
    return file->is_direct;
}

int psc_file_publish(psc_file *file)
{
    if (file->is_direct || file->is_published)
        return 0;
    PSC_DEFER_CANCEL();
    const int error = psc_descriptor_is_ours(file->draft.fd)
                          ? psc_draft_replace(&file->draft, file->path, file->keeps_old)
                          : -EBADF;
    file->is_published = !error;
    return error ? psc_fail(-error, "cannot put '%s' in place: %s", file->path, cause_of(-error)) : 0;
}

static int finish_writing(psc_file *file)
{
    if (file->out && fclose(file->out) != 0 && !file->stream.error)
        file->stream.error = errno;
    file->out = NULL;
    if (!file->stream.error && !psc_descriptor_is_ours(file->draft.fd))
        file->stream.error = EBADF;
    /* A network file system reports a failed write only when a descriptor of the file is closed. */
    const int copy = file->stream.error || file->is_direct ? -1 : fcntl(file->draft.fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) != 0)
        file->stream.error = errno;
    const int error = file->stream.error;
    return error ? psc_fail(error, "cannot write '%s': %s", file->path, cause_of(error)) : 0;
}

static int keep_elsewhere(psc_file *file, int error, const char *cause)
{
    char *kept = psc_draft_rescue(&file->draft, file->path);
    if (!kept)
        return psc_fail(error, "cannot put '%s' in place, or keep it anywhere else: %s", file->path, cause);
    psc_set_error(error, "cannot put '%s' in place: %s; it is kept as '%s'", file->path, cause, kept);
    free(file->path);
    file->path = kept;
    return -error;
}

static int put_in_place(psc_file *file)
{
    if (file->is_published && !psc_draft_is_at(&file->draft, file->path))
        return keep_elsewhere(file, EEXIST, "another program has moved or replaced it");
    const int error = psc_file_publish(file);
    return error ? keep_elsewhere(file, -error, cause_of(-error)) : 0;
}

int psc_file_commit(psc_file *file)
{
    if (!file)
        return psc_fail(EINVAL, "cannot commit: the file is NULL");
    if (!file->out)
        return psc_fail(EINVAL, "cannot commit '%s' twice", file->path);
    PSC_DEFER_CANCEL();
    int error = finish_writing(file);
    if (!error)
        error = put_in_place(file);
    if (file->is_direct) /* its reader waits for the end */
        psc_draft_release(&file->draft);
    return error;
}

int psc_file_commit_as_new(psc_file *file, const char *path)
{
    PSC_DEFER_CANCEL();
    int error = finish_writing(file);
    if (error || file->is_direct)
        return error;
    error = psc_draft_create(&file->draft, path);
    if (error == -EEXIST)
        return psc_fail(EEXIST, "cannot create '%s': %m", path);
    return error ? keep_elsewhere(file, -error, cause_of(-error)) : 0;
}

void psc_file_free(psc_file *file)
{
    if (!file)
        return;
    PSC_KEEP_ERRNO(); /* a caller may be about to report it */
    PSC_DEFER_CANCEL();
    if (file->out)
        fclose(file->out);
    if (file->stream.writer && file->stream.writer != getpid()) { /* the draft is the parent's */
        free(file->draft.name);
        file->draft.name = NULL;
    }
    psc_draft_release(&file->draft);
    free(file->path);
    free(file);
}
