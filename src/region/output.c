#include "region/output.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/number.h"
#include "base/path.h"

#include <perfscope/path.h>

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 1000, MAX_OLD_FILES = 99 };

/* How things were when the program started. By its first region it may have changed all of them. */
static struct {
    pid_t pid;
    uint64_t time;
    struct stat error_stream;
    bool has_error_stream;
    uint32_t pattern_hash;
    char directory[PATH_MAX];
} at_start;

static char *pattern, *directory; /* of PERFSCOPE_OUTPUT; NULL for standard error */
static char *path;                /* what that gives for this process */
static pid_t pid;
static bool is_stream;

static const char *pattern_now(void)
{
    const char *text = secure_getenv("PERFSCOPE_OUTPUT");
    return text ? text : "";
}

static uint32_t hash_of(const char *text)
{
    return psc_hash_bytes(text, strlen(text));
}

static __attribute__((constructor(101))) void note_start(void)
{
    PSC_KEEP_ERRNO();
    at_start.pid = getpid();
    at_start.time = psc_now(CLOCK_REALTIME);
    at_start.has_error_stream = fstat(STDERR_FILENO, &at_start.error_stream) == 0;
    at_start.pattern_hash = hash_of(pattern_now());
    if (!getcwd(at_start.directory, sizeof at_start.directory))
        *at_start.directory = '\0';
}

/* The name */

void psc_region_output_forget_settings(void)
{
    free(pattern);
    free(directory);
    pattern = directory = NULL;
}

int psc_region_output_read_settings(void)
{
    const char *given = pattern_now();
    if (!*given)
        return 0;
    char *expanded = psc_path_expand(given);
    if (!expanded)
        return psc_fail(errno, "PERFSCOPE_OUTPUT: %s", psc_last_error());
    free(expanded);
    const bool was_given_at_start = hash_of(given) == at_start.pattern_hash && *at_start.directory;
    pattern = psc_strdup(given);
    directory = *given == '/'        ? psc_strdup("")
                : was_given_at_start ? psc_strdup(at_start.directory)
                                     : getcwd(NULL, 0);
    if (!directory && errno != ENOMEM)
        directory = psc_strdup("."); /* it has been removed, which the attempt to write will report */
    return pattern && directory ? 0 : psc_fail_memory();
}

static bool has_placeholder(char letter)
{
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        if (at[1] == letter)
            return true;
    }
    return false;
}

/* `name` with `mark` before its extension. A dot in the host's name begins none. */
static char *with_mark(const char *name, const char *mark)
{
    const char *extension = psc_path_extension(pattern);
    const size_t kept = strchr(extension, '%') || strlen(extension) > 16 ? 0 : strlen(extension);
    char *stem = psc_strndup(name, strlen(name) - kept), suffix[64];
    psc_snprintf(suffix, sizeof suffix, "%s%s", mark, kept ? extension : "");
    char *marked = stem ? psc_path_append(stem, suffix) : NULL;
    free(stem);
    return marked;
}

static bool names_stream(const char *name)
{
    int fd = -1;
    struct stat status;
    free(psc_path_follow(name, &fd));
    return fd >= 0 || (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
}

/* Ranks and forked children that would have the same name get their number before the extension. */
int psc_region_output_start(bool is_forked)
{
    pid = getpid();
    free(path);
    path = NULL;
    if (!pattern)
        return 0;
    char *expanded = psc_path_expand(pattern);
    char *name = expanded ? psc_strprintf("%s%s%s", directory, *directory ? "/" : "", expanded) : NULL;
    free(expanded);
    if (!name)
        return -ENOMEM;
    is_stream = names_stream(name);

    char mark[48] = "";
    if (psc_mpi_rank() > 0 && !has_placeholder('r'))
        psc_snprintf(mark, sizeof mark, ".%" PRId64, psc_mpi_rank());
    if (is_forked)
        psc_snprintf(mark + strlen(mark), sizeof mark / 2, ".%d", pid);
    if (is_stream || has_placeholder('p') || !*mark) {
        path = name;
        return 0;
    }
    path = with_mark(name, mark);
    free(name);
    return path ? 0 : -ENOMEM;
}

bool psc_region_output_is_first_process(void)
{
    return getpid() == at_start.pid;
}

bool psc_region_output_has_file(void)
{
    return path;
}

bool psc_region_output_is_regular_file(void)
{
    return path && !is_stream;
}

/* The names that the process tries in turn, while other programs have the earlier ones. */
static char *name_of_attempt(unsigned attempt)
{
    char mark[32];
    psc_snprintf(mark, sizeof mark, attempt > 1 ? ".%d-%u" : ".%d", pid, attempt);
    return attempt ? with_mark(path, mark) : psc_strdup(path);
}

/* The file */

static uint64_t time_of(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* NAME becomes NAME.old, and the file that had that name NAME.old.1, or the next that is free. */
static int move_aside(const char *name)
{
    char *old = psc_path_append(name, ".old");
    if (!old)
        return -ENOMEM;
    for (int i = 1; i <= MAX_OLD_FILES && access(old, F_OK) == 0; i++) {
        char suffix[16];
        psc_snprintf(suffix, sizeof suffix, ".old.%d", i);
        char *older = psc_path_append(name, suffix);
        if (older && access(older, F_OK) != 0)
            rename(old, older);
        free(older);
    }
    const int error = rename(name, old) == 0 || errno == ENOENT ? 0 : psc_negative_errno();
    free(old);
    return error;
}

/* A file from before this program started makes way. One that has been written since is another program's. */
static int commit(psc_file *file, struct psc_region_file *last)
{
    const char *name = psc_file_path(file);
    struct stat there;
    if (psc_file_is_direct(file))
        return psc_file_commit(file);
    if (stat(name, &there) == 0) {
        const bool is_ours = is_same_file(&there, &last->status) && time_of(&there) == time_of(&last->status);
        if (is_ours || there.st_size == 0 || (time_of(&there) < at_start.time && move_aside(name) < 0))
            return psc_file_commit(file);
    }
    int error = psc_file_commit_as_new(file, name);
    while (error == -EEXIST && last->attempt < MAX_ATTEMPTS) {
        char *other = name_of_attempt(++last->attempt);
        error = other ? psc_file_commit_as_new(file, other) : -ENOMEM;
        free(other);
    }
    return error;
}

static psc_format format_of(const char *name)
{
    const psc_format format = psc_format_of_path(name);
    return format == PSC_FORMAT_TABLE || format == PSC_FORMAT_CSV ? format : PSC_FORMAT_JSON;
}

int psc_region_output_write_file(const psc_region_report *report, struct psc_region_file *last)
{
    char *name = name_of_attempt(last->attempt);
    psc_file *file =
        name ? psc_file_open(name, &(struct psc_file_options){.mode = 0666, .patience_ms = PSC_PATIENCE_MS})
             : NULL;
    int error = file ? 0 : psc_negative_errno();
    free(name);
    if (!error && (error = psc_region_report_write(report, psc_file_stream(file),
                                                   PSC_OPTS(psc_output, .format = format_of(pattern)))))
        psc_set_error(-error, "cannot write '%s': %m", psc_file_path(file));
    if (!error)
        error = commit(file, last);
    psc_file_free(file);
    if (!error && (name = name_of_attempt(last->attempt))) {
        stat(name, &last->status);
        free(name);
    }
    return error;
}

/* Standard error */

/*
 * A daemon closes descriptor 2, and its next file gets that number. So it is standard error only if it is
 * what the program started with, or a terminal or device, or what standard output has been sent to as well.
 */
static bool has_error_stream(void)
{
    struct stat now, output;
    if (fstat(STDERR_FILENO, &now) != 0)
        return false;
    return (at_start.has_error_stream && is_same_file(&now, &at_start.error_stream)) ||
           isatty(STDERR_FILENO) || (fstat(STDOUT_FILENO, &output) == 0 && is_same_file(&now, &output));
}

/* It needs no descriptor of its own, since the host may have used them all. poll() promises room for
 * PIPE_BUF. */
void psc_region_output_say(const char *text)
{
    if (!has_error_stream())
        return;
    PSC_MUTE_WRITE_SIGNALS();
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    for (size_t left = strlen(text); left && poll(&stream, 1, PSC_PATIENCE_MS) == 1;) {
        const ssize_t length = write(stream.fd, text, left < PIPE_BUF ? left : PIPE_BUF);
        if (length <= 0)
            return;
        text += length;
        left -= (size_t)length;
    }
}

/* The program has put something else in the place of standard error, and the report must not be lost for it.
 */
static void keep_in_file(const char *text)
{
    char *name = psc_strprintf("%s/perfscope-regions.%d.txt", *at_start.directory ? at_start.directory : ".",
                               pid ? pid : getpid());
    psc_file *file = name ? psc_file_open(name, &(struct psc_file_options){.mode = 0666}) : NULL;
    if (file && fputs(text, psc_file_stream(file)) >= 0)
        psc_file_commit(file);
    psc_file_free(file);
    free(name);
}

static bool has_file_for_error_stream(void)
{
    struct stat now;
    return fstat(STDERR_FILENO, &now) == 0 && !S_ISCHR(now.st_mode) && !has_error_stream();
}

void psc_region_output_show(const psc_region_report *report, const char *problem)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out && problem)
        fprintf(out, "perfscope: %s\n", problem);
    if (out && report)
        psc_region_report_write(report, out, NULL);
    if (!out || fclose(out) != 0 || !text)
        psc_region_output_say("perfscope: cannot report the regions: out of memory\n");
    else if (has_file_for_error_stream())
        keep_in_file(text);
    else
        psc_region_output_say(text);
    free(text);
}
