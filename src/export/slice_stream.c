#include "export/slice_stream.h"

enum { MAX_WAITING_SIZE = 4 << 20 }; /* a thread that has this much stops until its turn */

static bool pass_on(struct psc_slice_stream *stream, const void *bytes, size_t size)
{
    return !size || fwrite(bytes, 1, size, stream->out) == size;
}

static bool take_turn(struct psc_slice_stream *stream)
{
    if (stream->has_turn)
        return true;
    const size_t size = stream->waiting.count;
    stream->waiting.count = 0;
    stream->has_turn = psc_split_wait_for_turn(stream->split, stream->slice);
    errno = stream->has_turn ? 0 : ECANCELED;
    return stream->has_turn && pass_on(stream, stream->waiting.items, size);
}

static ssize_t write_piece(void *cookie, const char *bytes, size_t size)
{
    struct psc_slice_stream *stream = cookie;
    if (stream->has_turn || stream->waiting.count + size > MAX_WAITING_SIZE ||
        psc_split_is_turn(stream->split, stream->slice))
        return take_turn(stream) && pass_on(stream, bytes, size) ? (ssize_t)size : 0;
    psc_buffer_put(&stream->waiting, bytes, size);
    return psc_buffer_status(&stream->waiting) < 0 ? 0 : (ssize_t)size;
}

int psc_slice_stream_init(struct psc_slice_stream *stream, FILE *out, struct psc_pass_split *split)
{
    stream->out = out;
    stream->split = split;
    if (psc_split_thread_count(split) > 1) {
        if (!(stream->own = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_piece})))
            return psc_fail_memory();
        setvbuf(stream->own, NULL, _IONBF, 0);
    }
    return (stream->text = psc_text_new(stream->own ? stream->own : out)) ? 0 : psc_negative_errno();
}

void psc_slice_stream_release(struct psc_slice_stream *stream)
{
    psc_text_abandon(stream->text);
    if (stream->own)
        fclose(stream->own);
    free(stream->waiting.items);
}

void psc_slice_stream_begin(struct psc_slice_stream *stream, size_t slice)
{
    stream->slice = slice;
    stream->has_turn = slice == 0;
}

int psc_slice_stream_end(struct psc_slice_stream *stream)
{
    psc_text_flush(stream->text);
    int error = stream->text->error;
    if (!take_turn(stream) && !error)
        error = errno ? errno : EIO;
    return error ? psc_fail(error, "cannot write the output: %m") : 0;
}
