#include "base/stream.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_in_forked_child(const struct psc_stream *stream)
{
    return stream->writer && stream->writer != getpid();
}

static int wait_for_room(const struct psc_stream *stream)
{
    struct pollfd wanted = {.fd = stream->fd, .events = POLLOUT};
    const int ready = poll(&wanted, 1, stream->patience_ms ? stream->patience_ms : -1);
    return ready < 0 ? psc_negative_errno() : ready == 0 ? -ETIMEDOUT : 0;
}

/* How much was written, or a negative errno. */
static ssize_t write_some(const struct psc_stream *stream, const char *bytes, size_t size)
{
    if (!psc_descriptor_is_ours(stream->fd))
        return -EBADF;
    /* A descriptor that we share with the host must stay blocking, and poll() promises room for this much. */
    if (stream->is_pipe && stream->patience_ms && !(fcntl(stream->fd, F_GETFL) & O_NONBLOCK)) {
        const int error = wait_for_room(stream);
        if (error)
            return error;
        size = size < PIPE_BUF ? size : PIPE_BUF;
    }
    const ssize_t length = write(stream->fd, bytes, size);
    if (length >= 0)
        return length;
    return errno == EAGAIN ? wait_for_room(stream) : psc_negative_errno();
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
    struct psc_stream *stream = cookie;
    if (is_in_forked_child(stream))
        return (ssize_t)size;
    PSC_DEFER_CANCEL();
    PSC_MUTE_WRITE_SIGNALS();
    size_t done = 0;
    while (done < size && !stream->error) {
        const ssize_t length = write_some(stream, bytes + done, size - done);
        if (length >= 0)
            done += (size_t)length;
        else if (length != -EINTR)
            stream->error = (int)-length;
    }
    if (stream->error)
        errno = stream->error;
    return (ssize_t)done;
}

/* stdio has no call that gives a FILE's cookie, but ftello() passes it to seek(). */
static _Thread_local int latest_sought_fd;

static int seek(void *cookie, off64_t *offset, int whence)
{
    const struct psc_stream *stream = cookie;
    latest_sought_fd = stream->fd;
    if (is_in_forked_child(stream) || !psc_descriptor_is_ours(stream->fd)) {
        errno = EBADF;
        return -1;
    }
    if (fcntl(stream->fd, F_GETFL) & O_APPEND) { /* writes would go to the end all the same */
        errno = ESPIPE;
        return -1;
    }
    *offset = lseek(stream->fd, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

FILE *psc_stream_open(struct psc_stream *stream)
{
    struct stat status;
    if (fstat(stream->fd, &status) != 0)
        return NULL;
    stream->is_pipe = !S_ISREG(status.st_mode);
    return fopencookie(stream, "w", (cookie_io_functions_t){.write = write_all, .seek = seek});
}

bool psc_stream_can_rewind(FILE *out)
{
    latest_sought_fd = fileno(out);
    struct stat status;
    return ftello(out) == 0 && fstat(latest_sought_fd, &status) == 0 && S_ISREG(status.st_mode) &&
           !(fcntl(latest_sought_fd, F_GETFL) & O_APPEND);
}
