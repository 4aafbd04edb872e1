/* Reading region reports. Only the processes are read, since the summary follows from them. */
#include "count/event_list.h"
#include "count/value_write.h"
#include "region/report.h"

#include "base/number.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_REPORT_SIZE = 256 << 20 };

struct reader {
    psc_region_report *report;
    const char *path;
    struct psc_strset processes; /* those read so far, to notice one that comes twice */
    struct psc_strset values;    /* the distinct names, to bound the work of merging them */
};

static int malformed(const struct reader *reader, const char *what, const char *problem)
{
    return psc_fail(EINVAL, "cannot read '%s': %s is malformed: %s", reader->path, what, problem);
}

static bool read_number(const json_t *json, double *number)
{
    *number = json_is_number(json) ? json_number_value(json) : NAN;
    return json_is_number(json) || json_is_null(json);
}

static bool read_standing(psc_value *value, const char *status, const char *kind)
{
    while (value->status < PSC_VALUE_UNAVAILABLE && strcmp(status, psc_status_name(value->status)) != 0)
        value->status++;
    while (value->kind < PSC_KIND_METRIC && strcmp(kind, psc_kind_name(value->kind)) != 0)
        value->kind++;
    return strcmp(status, psc_status_name(value->status)) == 0 &&
           strcmp(kind, psc_kind_name(value->kind)) == 0;
}

static int read_figure(struct reader *reader, json_t *json, struct process_region *region)
{
    struct figure figure = {.total.spread = NAN};
    psc_value *total = &figure.total;
    const char *status, *kind;
    json_t *value, *min, *max;
    json_int_t raw;
    int user_only, is_hidden = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:o s:s s:s s:s s:F s:b s:s s:o s:o s:I s?b}", "name",
                       &total->name, "value", &value, "unit", &total->unit, "kind", &kind, "status", &status,
                       "coverage", &total->coverage, "user_only", &user_only, "note", &total->note, "min",
                       &min, "max", &max, "raw", &raw, "hidden", &is_hidden) < 0)
        return malformed(reader, "a value", problem.text);
    if (!read_number(value, &total->value) || !read_number(min, &figure.min) ||
        !read_number(max, &figure.max))
        return malformed(reader, total->name, "its value, min and max must be numbers or null");
    if (!read_standing(total, status, kind))
        return malformed(reader, total->name, "its status or kind is not one that exists");
    if (psc_value_is_known(total) == (bool)isnan(total->value) || raw < 0 || total->coverage < 0 ||
        total->coverage > 1)
        return malformed(reader, total->name, "its status, value, raw count and coverage do not agree");
    total->raw = (uint64_t)raw;
    total->user_only = user_only;
    figure.is_hidden = is_hidden;

    if (psc_value_intern(total, &reader->report->strings) < 0 ||
        !psc_strset_intern(&reader->values, total->name))
        return -ENOMEM;
    if (reader->values.strings.count > PSC_MAX_ENTRIES)
        return psc_fail(E2BIG, "cannot read '%s': the reports name more than %d values", reader->path,
                        PSC_MAX_ENTRIES);
    PSC_EACH (earlier, &region->figures) {
        if (earlier->total.name == total->name)
            return malformed(reader, total->name, "it is in a region twice");
    }
    return psc_array_push(&region->figures, figure);
}

/* `names` has those of the process's earlier regions. */
static int read_region(struct reader *reader, json_t *json, struct process *process, struct psc_strset *names)
{
    const char *name;
    json_int_t calls, threads;
    json_t *values;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:I s:I s:o}", "name", &name, "calls", &calls, "threads",
                       &threads, "values", &values) < 0)
        return malformed(reader, "a region", problem.text);
    if (calls < 0 || threads < 0 || !json_is_array(values))
        return malformed(reader, name, "calls and threads must be counts, and values a list");
    if (psc_strset_find(names, name) != PSC_MAP_NONE)
        return malformed(reader, name, "it is in a process twice");

    const struct process_region fresh = {
        psc_strset_intern(&reader->report->strings, name), (uint64_t)calls, (uint64_t)threads, {0}};
    if (!fresh.name || !psc_strset_intern(names, name) || psc_array_push(&process->regions, fresh) < 0)
        return -ENOMEM;
    int error = 0;
    for (size_t i = 0; !error && i < json_array_size(values); i++)
        error = read_figure(reader, json_array_get(values, i),
                            &process->regions.items[process->regions.count - 1]);
    return error;
}

static int check_is_new(struct reader *reader, const struct process *process)
{
    char identity[PSC_MESSAGE_SIZE];
    psc_snprintf(identity, sizeof identity, "%" PRId64 " %" PRId64 " %" PRId64 " %s", process->pid,
                 process->rank, process->started, process->host);
    if (psc_strset_find(&reader->processes, identity) != PSC_MAP_NONE)
        return psc_fail(EEXIST,
                        "cannot add '%s': process %" PRId64 " on %s is in an earlier report too, and would "
                        "count twice; leave out copies and merged reports",
                        reader->path, process->pid, process->host);
    return psc_strset_intern(&reader->processes, identity) ? 0 : -ENOMEM;
}

static int read_lists(struct reader *reader, const json_t *warnings, const json_t *regions,
                      struct process *process)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (!warning)
            return malformed(reader, "a warning", "it must be a string");
        if (!(warning = psc_strset_intern(&reader->report->strings, warning)) ||
            psc_array_push(&process->warnings, warning) < 0)
            return -ENOMEM;
    }
    struct psc_strset names = {0};
    int error = 0;
    for (size_t i = 0; !error && i < json_array_size(regions); i++)
        error = read_region(reader, json_array_get(regions, i), process, &names);
    psc_strset_release(&names);
    return error;
}

static int read_process(struct reader *reader, json_t *json)
{
    const char *host;
    json_int_t pid, started;
    json_t *rank, *warnings, *regions;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:I s:o s:I s:o s:o}", "host", &host, "pid", &pid, "rank",
                       &rank, "started_us", &started, "warnings", &warnings, "regions", &regions) < 0)
        return malformed(reader, "a process", problem.text);
    const json_int_t number = json_is_integer(rank) ? json_integer_value(rank) : PSC_UNKNOWN;
    if (pid < 0 || started < 0 || (!json_is_null(rank) && (number < 0 || number > INT32_MAX)))
        return malformed(reader, "a process", "its pid, rank or started_us is out of range");
    if (!json_is_array(warnings) || !json_is_array(regions))
        return malformed(reader, "a process", "its warnings and regions must be lists");

    psc_region_report *report = reader->report;
    const struct process process = {
        .host = psc_strset_intern(&report->strings, host), .pid = pid, .rank = number, .started = started};
    int error = process.host ? check_is_new(reader, &process) : -ENOMEM;
    if (error || (error = psc_array_push(&report->processes, process)))
        return error;
    return read_lists(reader, warnings, regions, &report->processes.items[report->processes.count - 1]);
}

static int read_document(struct reader *reader, const json_t *json)
{
    const char *format = json_string_value(json_object_get(json, "format"));
    const json_int_t version = json_integer_value(json_object_get(json, "version"));
    const json_t *processes = json_object_get(json, "processes");
    if (!format || strcmp(format, PSC_REPORT_FORMAT) != 0 || version < 1)
        return psc_fail(EINVAL,
                        "cannot read '%s': it is JSON, but not a region report; PERFSCOPE_OUTPUT makes one",
                        reader->path);
    if (version > PSC_REPORT_VERSION)
        return psc_fail(
            ENOTSUP, "cannot read '%s': it has version %lld, and this perfscope knows up to %d; upgrade it",
            reader->path, version, PSC_REPORT_VERSION);
    int error = json_is_array(processes) ? 0 : malformed(reader, "the report", "it has no list of processes");
    for (size_t i = 0; !error && i < json_array_size(processes); i++)
        error = read_process(reader, json_array_get(processes, i));
    return error;
}

struct source {
    FILE *file;
    size_t size;
    int error;
};

static size_t read_chunk(void *buffer, size_t size, void *context)
{
    struct source *source = context;
    size_t length = fread(buffer, 1, size, source->file);
    if (source->size == 0 && length >= 3 && memcmp(buffer, "\xef\xbb\xbf", 3) == 0)
        memset(buffer, ' ', 3); /* an editor's byte order mark */
    source->size += length;
    source->error = ferror(source->file) ? errno : source->size > MAX_REPORT_SIZE ? EFBIG : 0;
    return source->error ? (size_t)-1 : length;
}

static int read_file(struct reader *reader)
{
    struct source source = {.file = fopen(reader->path, "re")};
    if (!source.file)
        return psc_fail(errno, "cannot read '%s': %m", reader->path);
    struct stat status; /* a pipe has no size, and read_chunk() counts for it */
    if (fstat(fileno(source.file), &status) == 0 && status.st_size > MAX_REPORT_SIZE)
        source.error = EFBIG;
    json_error_t problem = {0};
    errno = 0;
    json_t *json =
        source.error ? NULL : json_load_callback(read_chunk, &source, JSON_REJECT_DUPLICATES, &problem);
    const bool lacks_memory = errno == ENOMEM; /* jansson may call that a syntax error, or drop a byte */
    fclose(source.file);

    int error;
    if (source.error == EFBIG)
        error = psc_fail(EFBIG, "cannot read '%s': it is larger than %d MiB", reader->path,
                         MAX_REPORT_SIZE >> 20);
    else if (source.error || lacks_memory)
        error = psc_fail(source.error ? source.error : ENOMEM, "cannot read '%s': %m", reader->path);
    else if (source.size == 0)
        error = psc_fail(EINVAL, "cannot read '%s': it is empty", reader->path);
    else if (!json)
        error = psc_fail(
            EINVAL, "cannot read '%s': line %d: %s; only whole JSON reports can be merged, not tables or CSV",
            reader->path, problem.line, problem.text);
    else
        error = read_document(reader, json);
    json_decref(json);
    return error;
}

psc_region_report *psc_region_report_read(const char *const *paths, size_t count)
{
    if (!paths || count == 0)
        return psc_fail_null(EINVAL, "cannot read region reports: no file was named");
    struct reader reader = {.report = psc_calloc(1, sizeof *reader.report)};
    int error = reader.report ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++) {
        reader.path = paths[i];
        error =
            paths[i] ? read_file(&reader) : psc_fail(EINVAL, "cannot read a region report: its path is NULL");
    }
    psc_strset_release(&reader.processes);
    psc_strset_release(&reader.values);
    return psc_report_finish(reader.report, error);
}
