#include "event/file.h"

#include "base/ascii.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct bytes {
    char *items;
    size_t count, capacity;
};

void psc_event_files_set_error(const struct psc_event_files *files, int code, size_t line, const char *format,
                               ...)
{
    char cause[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    psc_set_error(code, "%.400s, line %zu: %s", files->paths.items[files->paths.count - 1], line, cause);
}

int psc_event_files_blame(const struct psc_event_files *files, size_t definition, int error)
{
    const struct psc_definition_origin *origin = &files->origins.items[definition];
    return psc_fail(-error, "%.400s, line %zu: %s", files->paths.items[origin->path], origin->line,
                    psc_last_error());
}

int psc_event_files_add(struct psc_event_files *files, const struct psc_definition *definition, size_t line)
{
    if (psc_array_push(&files->origins, (struct psc_definition_origin){files->paths.count - 1, line}) < 0)
        return -ENOMEM;
    const int error = psc_definitions_add(&files->definitions, definition);
    return error ? psc_event_files_blame(files, files->origins.count - 1, error) : 0;
}

static int refuse_size(const char *path)
{
    return psc_fail(EFBIG, "%.400s is larger than the %d MiB that an event file may have", path,
                    PSC_MAX_EVENT_FILE_SIZE >> 20);
}

/* It may be a pipe, whose size shows only at its end. */
static int read_bytes(int fd, const char *path, struct bytes *bytes)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > PSC_MAX_EVENT_FILE_SIZE)
        return refuse_size(path);
    for (;;) {
        if (psc_array_reserve(bytes, 4096) < 0)
            return -ENOMEM;
        const ssize_t length =
            TEMP_FAILURE_RETRY(read(fd, bytes->items + bytes->count, bytes->capacity - bytes->count - 1));
        if (length < 0)
            return psc_fail(errno, "cannot read the event file %.400s: %m", path);
        bytes->count += (size_t)length;
        bytes->items[bytes->count] = '\0';
        if (length == 0)
            return 0;
        if (bytes->count > PSC_MAX_EVENT_FILE_SIZE)
            return refuse_size(path);
    }
}

static bool is_named_json(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && psc_same_name(suffix, ".json");
}

static int read_text(struct psc_event_files *files, const char *path, const struct bytes *bytes)
{
    const char *text = bytes->items;
    if (strlen(text) < bytes->count)
        return psc_fail(EINVAL,
                        "%.400s holds NUL bytes, as UTF-16 and spreadsheet files do; save it as CSV or "
                        "JSON in UTF-8",
                        path);
    while (psc_after(text, "\xef\xbb\xbf"))
        text += 3;
    const char first = text[strspn(text, " \t\r\n")];
    return first == '[' || first == '{' || is_named_json(path) ? psc_read_json_events(files, text)
                                                               : psc_read_csv_events(files, text);
}

/* Takes `path`, which may be NULL after a failure. */
static int read_file(struct psc_event_files *files, char *path)
{
    if (!path || psc_array_push(&files->paths, path) < 0) {
        free(path);
        return -ENOMEM;
    }
    const int fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
    if (fd < 0)
        return psc_fail(errno, "cannot open the event file %.400s: %m", path);
    struct bytes bytes = {0};
    int error = read_bytes(fd, path, &bytes);
    close(fd);
    if (!error)
        error = read_text(files, path, &bytes);
    psc_array_release(&bytes);
    return error;
}

static int is_json(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && is_named_json(entry->d_name);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int read_directory(struct psc_event_files *files, const char *path)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_json, by_name);
    if (count < 0)
        return psc_fail(errno, "cannot read the directory %.400s: %m", path);
    int error = 0;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = read_file(files, psc_strprintf("%s/%s", path, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return error;
}

int psc_event_files_read(struct psc_event_files *files, const char *path)
{
    struct stat status;
    const bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const int error = is_directory ? read_directory(files, path) : read_file(files, psc_strdup(path));
    if (error || files->definitions.count || files->has_known_references)
        return error;
    if (files->has_references)
        return psc_fail(EINVAL,
                        "%.400s only refers to Arm's standard events; load the tables that define them, "
                        "common-and-microarch.json and recommended.json",
                        path);
    return psc_fail(EINVAL,
                    "%.400s defines no event or metric; expected rows of name,config, or JSON entries "
                    "with EventName and EventCode, or with MetricName and MetricExpr",
                    path);
}

void psc_event_files_release(struct psc_event_files *files)
{
    psc_definitions_release(&files->definitions);
    psc_array_release(&files->origins);
    PSC_EACH (path, &files->paths)
        free(*path);
    psc_array_release(&files->paths);
}
