/*
 * Writing perf's pipe form while it is being recorded. What the reader has not taken waits in a queue, so
 * a reader that stalls holds nobody up. It bypasses stdio, whose buffer a forked child's exit() would flush.
 */
#include "perfdata/pipe.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/guard.h"
#include "perfdata/writer.h"

#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* During a run, the rings cannot wait longer than this for the reader. */
enum { PAUSE_MILLISECONDS = 1, TURN_NANOSECONDS = 5000000 };

struct pipe_sink {
    struct psc_record_sink sink;
    struct psc_perfdata_writer writer;
    struct psc_buffer queue;
    size_t sent; /* of the queue */
    int fd;      /* -1 for a stream that has none */
    FILE *stream;
    size_t piece; /* what can be written without blocking once poll() has seen room */
    int patience_ms;
    bool has_begun, is_stalled;
};

static int fail_to_write(int error)
{
    return error == EBADF ? psc_fail(EBADF, "cannot write the recording: " PSC_DESCRIPTOR_LOST)
                          : psc_fail(error, "cannot write the recording: %m");
}

static int send_to_stream(struct pipe_sink *pipe)
{
    struct psc_buffer *queue = &pipe->queue;
    if (fwrite(queue->items, 1, queue->count, pipe->stream) != queue->count || fflush(pipe->stream) != 0)
        return fail_to_write(errno);
    pipe->sent = queue->count;
    return 0;
}

/* Until the queue is empty, the reader has taken nothing for `wait_ms`, or the deadline has passed. */
static int send_to_descriptor(struct pipe_sink *pipe, int wait_ms, uint64_t deadline)
{
    PSC_MUTE_WRITE_SIGNALS();
    while (pipe->sent < pipe->queue.count && psc_now(CLOCK_MONOTONIC) < deadline) {
        pipe->is_stalled = poll(&(struct pollfd){.fd = pipe->fd, .events = POLLOUT}, 1, wait_ms) == 0;
        if (!psc_descriptor_is_ours(pipe->fd))
            return fail_to_write(EBADF);
        if (pipe->is_stalled)
            return 0;
        const size_t left = pipe->queue.count - pipe->sent;
        const ssize_t length =
            write(pipe->fd, pipe->queue.items + pipe->sent, left < pipe->piece ? left : pipe->piece);
        if (length < 0 && errno != EAGAIN && errno != EINTR)
            return fail_to_write(errno);
        pipe->sent += length > 0 ? (size_t)length : 0;
    }
    return 0;
}

static int send_queue(struct pipe_sink *pipe, int wait_ms, uint64_t deadline)
{
    struct psc_buffer *queue = &pipe->queue;
    if (queue->count == 0)
        return 0;
    const int error = pipe->fd < 0 ? send_to_stream(pipe) : send_to_descriptor(pipe, wait_ms, deadline);
    pipe->sink.backlog = queue->count - pipe->sent;
    if (pipe->sent >= pipe->sink.backlog) {
        memmove(queue->items, queue->items + pipe->sent, pipe->sink.backlog);
        queue->count = pipe->sink.backlog;
        pipe->sent = 0;
    }
    return error;
}

static int write_records(struct psc_record_sink *sink, const psc_recording *recording, const void *bytes,
                         size_t size)
{
    struct pipe_sink *pipe = (struct pipe_sink *)sink;
    int error = pipe->has_begun ? 0 : psc_writer_begin(&pipe->writer, NULL, recording);
    pipe->has_begun = true;
    if (error || (error = psc_writer_put_records(&pipe->writer, bytes, size)))
        return error;
    return send_queue(pipe, pipe->is_stalled ? 0 : PAUSE_MILLISECONDS,
                      psc_now(CLOCK_MONOTONIC) + TURN_NANOSECONDS);
}

static int finish_pipe(struct psc_record_sink *sink, const psc_recording *recording)
{
    struct pipe_sink *pipe = (struct pipe_sink *)sink;
    int error = write_records(sink, recording, NULL, 0);
    if (!error)
        error = psc_writer_end(&pipe->writer, recording);
    if (!error)
        error = send_queue(pipe, pipe->patience_ms ? pipe->patience_ms : -1, UINT64_MAX);
    if (error || !sink->backlog)
        return error;
    return psc_fail(
        ETIMEDOUT,
        "cannot write the last %zu bytes of the recording: its reader has taken nothing for %d ms; "
        "read while the sampler runs, or set wait_for_reader",
        sink->backlog, pipe->patience_ms);
}

static void free_pipe(struct psc_record_sink *sink)
{
    struct pipe_sink *pipe = (struct pipe_sink *)sink;
    psc_descriptor_close(pipe->fd);
    psc_writer_release(&pipe->writer);
    free(pipe->queue.items);
    free(pipe);
}

static struct pipe_sink *add_sink(struct psc_builder *builder, const struct psc_perfdata_options *options)
{
    struct pipe_sink *pipe = psc_calloc(1, sizeof *pipe);
    if (!pipe)
        return NULL;
    *pipe = (struct pipe_sink){
        .sink = {.write = write_records, .finish = finish_pipe, .free = free_pipe},
        .writer = {.queue = &pipe->queue, .compression_level = options->compression_level},
        .fd = -1,
        .patience_ms = options->patience_ms,
    };
    psc_builder_set_sink(builder, &pipe->sink);
    return pipe;
}

int psc_perfdata_pipe_to(struct psc_builder *builder, int fd, const struct psc_perfdata_options *options)
{
    struct pipe_sink *pipe = add_sink(builder, options);
    if (!pipe)
        return -ENOMEM;
    const int copy = psc_descriptor_copy(fd);
    if (copy < 0)
        return psc_fail(-copy, "cannot write the recording: %s",
                        copy == -EMFILE ? PSC_DESCRIPTORS_SPENT : strerror(-copy));
    struct stat status;
    pipe->fd = copy;
    pipe->piece = fstat(copy, &status) == 0 && S_ISREG(status.st_mode) ? SIZE_MAX : PIPE_BUF;
    return 0;
}

int psc_perfdata_pipe(struct psc_builder *builder, FILE *out, const struct psc_perfdata_options *options)
{
    if (fileno(out) >= 0) /* what the host has written comes first */
        return fflush(out) == 0 ? psc_perfdata_pipe_to(builder, fileno(out), options) : fail_to_write(errno);
    struct pipe_sink *pipe = add_sink(builder, options);
    if (!pipe)
        return -ENOMEM;
    pipe->stream = out;
    return 0;
}
