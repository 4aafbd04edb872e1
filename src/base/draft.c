#include "base/draft.h"

#include "base/alloc.h"
#include "base/descriptor.h"
#include "base/guard.h"
#include "base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Makes a file called `name`. A descriptor or 0, else a negative errno. */
typedef int make_fn(const char *name, int argument);

static int create_file(const char *name, int mode)
{
    const int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return fd < 0 ? psc_negative_errno() : fd;
}

static int link_descriptor(const char *name, int fd)
{
    char link[48];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 ? 0 : psc_negative_errno();
}

static int make_beside(char **name, const char *path, make_fn *make, int argument)
{
    static atomic_uint serial;
    int result = -EEXIST;
    while (result == -EEXIST) {
        char suffix[48];
        snprintf(suffix, sizeof suffix, ".new-%d-%u", getpid(), atomic_fetch_add(&serial, 1));
        char *candidate = psc_path_append(path, suffix);
        result = candidate ? make(candidate, argument) : -ENOMEM;
        if (result >= 0)
            *name = candidate;
        else
            free(candidate);
    }
    return result;
}

/* -1 where the file system has no such files, or there is no /proc to name them through. */
static int create_unnamed(const char *path, mode_t mode)
{
    char *folder = psc_strndup(path, (size_t)(strrchr(path, '/') + 1 - path));
    const int fd = folder && access("/proc/thread-self/fd", F_OK) == 0
                       ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode)
                       : -1;
    free(folder);
    return fd;
}

static void inherit(int fd, mode_t mode, const struct stat *old)
{
    mode_t permissions = old->st_mode & (mode | (mode & 0444) >> 2);
    /* If the group cannot be kept, ours gets no more than everybody. */
    if (fchown(fd, old->st_uid, old->st_gid) != 0 && fchown(fd, (uid_t)-1, old->st_gid) != 0)
        permissions &= (mode_t)~S_IRWXG | (permissions & S_IRWXO) << 3;
    fchmod(fd, permissions);
}

int psc_draft_open(struct psc_draft *draft, const char *path, mode_t mode, const struct stat *old)
{
    const mode_t first_mode = old ? mode & S_IRWXU : mode;
    *draft = (struct psc_draft){.fd = create_unnamed(path, first_mode)};
    if (draft->fd < 0)
        draft->fd = make_beside(&draft->name, path, create_file, (int)first_mode);
    if (draft->fd >= 0)
        draft->fd = psc_descriptor_adopt(draft->fd);
    if (draft->fd < 0)
        return draft->fd;
    if (old)
        inherit(draft->fd, mode, old);
    return 0;
}

static int give_name(struct psc_draft *draft, const char *path)
{
    return draft->name ? 0 : make_beside(&draft->name, path, link_descriptor, draft->fd);
}

static void remove_name(struct psc_draft *draft)
{
    if (draft->name)
        unlink(draft->name);
    free(draft->name);
    draft->name = NULL;
}

static int move_aside(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return 0;
    char *old = psc_path_append(path, ".old");
    const int error = !old ? -ENOMEM : rename(path, old) == 0 ? 0 : psc_negative_errno();
    free(old);
    return error == -ENOENT ? 0 : error;
}

int psc_draft_create(struct psc_draft *draft, const char *path)
{
    if (!draft->name)
        return link_descriptor(path, draft->fd);
    const int fd = create_file(path, 0600); /* claims the name: not every file system has links */
    if (fd < 0)
        return fd;
    close(fd);
    return psc_draft_replace(draft, path, false);
}

int psc_draft_replace(struct psc_draft *draft, const char *path, bool keeps_old)
{
    int error = give_name(draft, path);
    if (error || (keeps_old && (error = move_aside(path))))
        return error;
    if (rename(draft->name, path) != 0)
        return psc_negative_errno();
    free(draft->name);
    draft->name = NULL;
    return 0;
}

bool psc_draft_is_at(const struct psc_draft *draft, const char *path)
{
    struct stat ours, there;
    return fstat(draft->fd, &ours) == 0 && stat(path, &there) == 0 && ours.st_dev == there.st_dev &&
           ours.st_ino == there.st_ino;
}

static int copy_descriptor(const char *name, int from)
{
    const int to = create_file(name, 0600);
    if (to < 0)
        return to;
    PSC_MUTE_WRITE_SIGNALS();
    off_t offset = 0;
    ssize_t length = 1;
    while (length > 0)
        length = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, INT_MAX));
    if (close(to) == 0 && length == 0)
        return 0;
    unlink(name);
    return -EIO;
}

char *psc_draft_rescue(struct psc_draft *draft, const char *path)
{
    char *kept = NULL;
    if (give_name(draft, path) == 0 && psc_draft_is_at(draft, draft->name)) {
        kept = draft->name;
        draft->name = NULL;
    } else if (make_beside(&kept, path, copy_descriptor, draft->fd) < 0) {
        const char *folder = secure_getenv("TMPDIR");
        char *elsewhere = psc_strprintf("%s%s", folder && *folder ? folder : "/tmp", strrchr(path, '/'));
        if (elsewhere)
            make_beside(&kept, elsewhere, copy_descriptor, draft->fd);
        free(elsewhere);
    }
    return kept;
}

void psc_draft_release(struct psc_draft *draft)
{
    remove_name(draft);
    psc_descriptor_close(draft->fd);
    draft->fd = -1;
}
