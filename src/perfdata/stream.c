/* Writing a perf.data file while it is being recorded. */
#include "perfdata/perfdata.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/file.h"
#include "base/path.h"
#include "perfdata/pipe.h"
#include "perfdata/writer.h"

#include <sys/stat.h>
#include <unistd.h>

/* A run that fails at once, as for a mistyped command, moves no file aside. */
enum { TRIAL_NANOSECONDS = 200000000 };

struct file_sink {
    struct psc_record_sink sink;
    struct psc_perfdata_writer writer;
    psc_file *file;
    pid_t process;
    uint64_t publish_at; /* when it takes its place, so that a kill leaves the samples there */
    bool replaces, is_published, has_begun;
};

static int write_records(struct psc_record_sink *sink, const psc_recording *recording, const void *bytes,
                         size_t size)
{
    struct file_sink *file = (struct file_sink *)sink;
    int error = file->has_begun ? 0 : psc_writer_begin(&file->writer, psc_file_stream(file->file), recording);
    file->has_begun = true;
    if (!error)
        error = psc_writer_put_records(&file->writer, bytes, size);
    if (!error && psc_now(CLOCK_MONOTONIC) >= file->publish_at) {
        file->is_published = psc_file_publish(file->file) == 0; /* or the commit tries again */
        file->publish_at = UINT64_MAX;
    }
    return error;
}

static int finish_file(struct psc_record_sink *sink, const psc_recording *recording)
{
    struct file_sink *file = (struct file_sink *)sink;
    int error = write_records(sink, recording, NULL, 0);
    if (!error)
        error = psc_writer_end(&file->writer, recording);
    return error ? error : psc_file_commit(file->file);
}

static bool is_in_place(const struct file_sink *file)
{
    const int fd = psc_file_descriptor(file->file);
    struct stat ours, there;
    return file->is_published && psc_descriptor_is_ours(fd) && fstat(fd, &ours) == 0 &&
           stat(psc_file_path(file->file), &there) == 0 && ours.st_dev == there.st_dev &&
           ours.st_ino == there.st_ino;
}

static void restore_path(const struct file_sink *file)
{
    const char *path = psc_file_path(file->file);
    char *old = file->replaces ? psc_path_append(path, ".old") : NULL;
    if (!old || rename(old, path) != 0)
        unlink(path);
    free(old);
}

static void free_file(struct psc_record_sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;
    const int error = errno; /* a caller may be about to report it */
    if (sink->is_cancelled && file->process == getpid() && is_in_place(file))
        restore_path(file);
    psc_writer_release(&file->writer);
    psc_file_free(file->file);
    free(file);
    errno = error;
}

int psc_perfdata_stream(struct psc_builder *builder, const char *path,
                        const struct psc_perfdata_options *options)
{
    psc_file *opened = psc_file_open(path, &(struct psc_file_options){.mode = 0600,
                                                                      .patience_ms = options->patience_ms,
                                                                      .keeps_old = options->keeps_old});
    if (!opened)
        return psc_negative_errno();
    if (psc_file_is_direct(opened)) {
        const int error = psc_perfdata_pipe_to(builder, psc_file_descriptor(opened), options);
        psc_file_free(opened);
        return error;
    }

    struct file_sink *file = psc_calloc(1, sizeof *file);
    if (!file) {
        psc_file_free(opened);
        return -ENOMEM;
    }
    struct stat old;
    const bool exists = stat(psc_file_path(opened), &old) == 0;
    *file = (struct file_sink){
        .sink = {.write = write_records, .finish = finish_file, .free = free_file},
        .writer.compression_level = options->compression_level,
        .file = opened,
        .process = getpid(),
        .replaces = exists && old.st_size > 0,
    };
    if (exists)
        file->publish_at = options->keeps_old ? psc_now(CLOCK_MONOTONIC) + TRIAL_NANOSECONDS : UINT64_MAX;
    setvbuf(psc_file_stream(opened), NULL, _IONBF, 0); /* so that a kill loses nothing */
    psc_builder_set_sink(builder, &file->sink);
    return 0;
}
