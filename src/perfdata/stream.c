/* Writing perf.data while it is being recorded. */
#include "perfdata/perfdata.h"

#include "perfdata/writer.h"

#include <fcntl.h>
#include <unistd.h>

struct file_sink {
    struct psc_record_sink sink;
    struct psc_perfdata_writer writer;
    FILE *stream;
    psc_file *replacement; /* owns the stream, where the path named something already */
    char *created; /* the path, where it did not; absolute, since the program may change its directory */
    bool has_begun;
};

static int write_records(struct psc_record_sink *sink, const psc_recording *recording, const void *bytes,
                         size_t size)
{
    struct file_sink *file = (struct file_sink *)sink;
    int error = file->has_begun ? 0 : psc_writer_begin(&file->writer, file->stream, recording);
    file->has_begun = true;
    if (error || (error = psc_writer_put(&file->writer, bytes, size)))
        return error;
    return fflush(file->stream) == 0 ? 0 : psc_fail(errno, "cannot write the recording: %m");
}

static int finish_file(struct psc_record_sink *sink, const psc_recording *recording)
{
    struct file_sink *file = (struct file_sink *)sink;
    int error = write_records(sink, recording, NULL, 0);
    if (error || (error = psc_writer_end(&file->writer, recording)))
        return error;
    if (file->replacement)
        return psc_file_commit(file->replacement);
    if (!file->created)
        return 0;
    const int result = fclose(file->stream);
    file->stream = NULL;
    return result == 0 ? 0 : psc_fail(errno, "cannot write '%s': %m", file->created);
}

static void free_file(struct psc_record_sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;
    const int error = errno; /* a caller may be about to report it */
    if (file->created && (!file->has_begun || sink->is_cancelled))
        unlink(file->created);
    if (file->stream && file->created)
        fclose(file->stream);
    psc_file_free(file->replacement);
    free(file->created);
    free(file);
    errno = error;
}

static int open_file(struct file_sink *file, const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) { /* it exists, or psc_file_new() will say what else is wrong */
        file->replacement = psc_file_new(path, 0600);
        file->stream = file->replacement ? psc_file_stream(file->replacement) : NULL;
        return file->stream ? 0 : psc_negative_errno();
    }
    if ((file->created = realpath(path, NULL)) && (file->stream = fdopen(fd, "w")))
        return 0;
    const int error = errno;
    close(fd);
    if (!file->created)
        unlink(path);
    return psc_fail(error, "cannot create '%s': %m", path);
}

static struct file_sink *new_sink(void)
{
    struct file_sink *file = psc_calloc(1, sizeof *file);
    if (file)
        file->sink =
            (struct psc_record_sink){.write = write_records, .finish = finish_file, .free = free_file};
    return file;
}

int psc_perfdata_stream(struct psc_builder *builder, const char *path)
{
    struct file_sink *file = new_sink();
    if (!file)
        return -ENOMEM;
    const int error = open_file(file, path);
    if (error) {
        free_file(&file->sink);
        return error;
    }
    /* Unbuffered, a kill loses nothing and a forked child's exit repeats nothing. */
    setvbuf(file->stream, NULL, _IONBF, 0);
    psc_builder_set_sink(builder, &file->sink);
    return 0;
}

int psc_perfdata_pipe(struct psc_builder *builder, FILE *out)
{
    struct file_sink *file = new_sink();
    if (!file)
        return -ENOMEM;
    file->writer.is_pipe_form = true;
    file->stream = out;
    psc_builder_set_sink(builder, &file->sink);
    return 0;
}
