/* Reading region reports. Only the processes are read, since the summary follows from them. */
#include "region/report.h"
#include "region/run.h"

#include "base/guard.h"
#include "base/number.h"
#include "count/event_list.h"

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
    bool counts_all_threads;     /* the process that is being read; in the first release none did */
};

static int malformed(const struct reader *reader, const char *what, const char *problem)
{
    return psc_fail(EINVAL, "cannot read '%s': %s is malformed: %s", reader->path, what, problem);
}

static const char *keep(struct reader *reader, const char *string)
{
    return psc_strset_intern(&reader->report->strings, string);
}

static bool read_number(const json_t *json, double *number)
{
    *number = json_is_number(json) ? json_number_value(json) : NAN;
    return json_is_number(json) || json_is_null(json);
}

/* What is absent or null is PSC_UNKNOWN. */
static bool read_id(const json_t *json, int64_t *id, int64_t max)
{
    *id = json_is_integer(json) ? json_integer_value(json) : PSC_UNKNOWN;
    return !json || json_is_null(json) || (*id >= 0 && *id <= max);
}

static bool read_status(psc_value *value, const char *status)
{
    value->status = PSC_VALUE_EXACT;
    while (value->status < PSC_VALUE_UNAVAILABLE && strcmp(status, psc_status_name(value->status)) != 0)
        value->status++;
    return strcmp(status, psc_status_name(value->status)) == 0;
}

static bool read_kind(psc_value *value, const char *kind)
{
    while (value->kind < PSC_KIND_METRIC && strcmp(kind, psc_kind_name(value->kind)) != 0)
        value->kind++;
    return strcmp(kind, psc_kind_name(value->kind)) == 0;
}

/* A source that a later release has added is still named in the note. */
static uint8_t source_named(const char *name)
{
    uint8_t source = PSC_FROM_PROC;
    while (source != PSC_FROM_DEFAULT && strcmp(name, psc_value_source_name(source)) != 0)
        source--;
    return source;
}

/* Values */

static int read_value(struct reader *reader, json_t *json, const char *name, psc_value *value)
{
    *value = (psc_value){.name = name, .spread = NAN};
    const char *status, *kind, *source = "";
    json_t *number;
    json_int_t raw;
    int user_only, this_thread_only = 0, includes_overhead = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:o s:s s:s s:s s:F s:b s:s s:I s?b s?b s?s}", "value", &number,
                       "unit", &value->unit, "kind", &kind, "status", &status, "coverage", &value->coverage,
                       "user_only", &user_only, "note", &value->note, "raw", &raw, "this_thread_only",
                       &this_thread_only, "includes_overhead", &includes_overhead, "source", &source) < 0)
        return malformed(reader, "a value", problem.text);
    if (!read_number(number, &value->value))
        return malformed(reader, name, "its value, min and max must be numbers or null");
    if (!read_status(value, status) || !read_kind(value, kind))
        return malformed(reader, name, "its status or kind is not one that exists");
    if (psc_value_is_known(value) == (bool)isnan(value->value) || raw < 0 || value->coverage < 0 ||
        value->coverage > 1)
        return malformed(reader, name, "its status, value, raw count and coverage do not agree");
    value->raw = (uint64_t)raw;
    value->user_only = user_only;
    value->this_thread_only = this_thread_only;
    value->includes_overhead = includes_overhead;
    value->source = source_named(source);
    return psc_value_intern(value, &reader->report->strings);
}

/* `own` and `all_threads` are there only where they differ. */
static int read_scopes(struct reader *reader, json_t *json, const char *name, psc_value of[SCOPE_COUNT])
{
    json_t *own = json_object_get(json, "own"), *all = json_object_get(json, "all_threads");
    int error = read_value(reader, json, name, &of[SCOPE_TOTAL]);
    of[SCOPE_OWN] = of[SCOPE_ALL] = of[SCOPE_TOTAL];
    if (!error && own)
        error = read_value(reader, own, name, &of[SCOPE_OWN]);
    if (!error && all)
        error = read_value(reader, all, name, &of[SCOPE_ALL]);
    else if (!reader->counts_all_threads && of->kind != PSC_KIND_TIME)
        psc_value_make_unknown(&of[SCOPE_ALL], "the release that wrote the report counted no other threads");
    return error;
}

static int read_process_value(struct reader *reader, json_t *json, struct psc_process_region *region)
{
    struct psc_process_value value = {0};
    const char *name;
    json_t *min, *max;
    int is_hidden = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:o s:o s?b}", "name", &name, "min", &min, "max", &max,
                       "hidden", &is_hidden) < 0)
        return malformed(reader, "a value", problem.text);
    if (!read_number(min, &value.min) || !read_number(max, &value.max))
        return malformed(reader, name, "its value, min and max must be numbers or null");
    value.is_hidden = is_hidden;
    const int error = read_scopes(reader, json, name, value.of);
    if (error || !psc_strset_intern(&reader->values, name))
        return error ? error : -ENOMEM;
    if (reader->values.strings.count > PSC_MAX_ENTRIES)
        return psc_fail(E2BIG, "cannot read '%s': the reports name more than %d values", reader->path,
                        PSC_MAX_ENTRIES);
    PSC_EACH (earlier, &region->values) {
        if (earlier->of->name == value.of->name)
            return malformed(reader, name, "it is in a region twice");
    }
    return psc_array_push(&region->values, value);
}

/* Threads */

static int read_thread_value(struct reader *reader, json_t *json, const psc_value *like,
                             struct psc_process_thread *thread)
{
    psc_value value = {.name = like->name, .unit = like->unit, .note = "", .spread = NAN, .kind = like->kind};
    const char *status;
    json_t *number;
    if (json_unpack(json, "{s:o s:s}", "value", &number, "status", &status) < 0 ||
        !read_number(number, &value.value) || !read_status(&value, status) ||
        psc_value_is_known(&value) == (bool)isnan(value.value))
        return malformed(reader, like->name, "a thread's share of it needs a value and a status that agree");
    value.coverage = value.status == PSC_VALUE_EXACT;
    return psc_array_push(&thread->values, value);
}

static int read_thread(struct reader *reader, json_t *json, const struct psc_process_report *process,
                       struct psc_process_region *region)
{
    struct psc_process_thread fresh = {.api = {.pid = process->pid, .rank = process->rank}};
    const char *name;
    json_t *tid, *values;
    json_int_t calls;
    int shares_work;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:o s:s s:I s:b s:o}", "tid", &tid, "name", &name, "calls",
                       &calls, "in_imbalance", &shares_work, "values", &values) < 0)
        return malformed(reader, "a thread", problem.text);
    if (!read_id(tid, &fresh.api.tid, INT32_MAX) || calls < 0 || !json_is_object(values))
        return malformed(reader, "a thread", "its tid and calls must be counts, and its values an object");
    fresh.api.calls = (uint64_t)calls;
    fresh.shares_work = shares_work;
    if (!(fresh.api.name = keep(reader, name)) || psc_array_push(&region->by_thread, fresh) < 0)
        return -ENOMEM;
    int error = 0;
    PSC_EACH (value, &region->values) {
        json_t *share = json_object_get(values, value->of->name);
        if (!error && share)
            error = read_thread_value(reader, share, value->of,
                                      &region->by_thread.items[region->by_thread.count - 1]);
    }
    return error;
}

/* Regions and processes */

/* `names` has those of the process's earlier regions. */
static int read_region(struct reader *reader, json_t *json, struct psc_process_report *process,
                       struct psc_strset *names)
{
    const char *name;
    json_int_t calls, threads;
    json_t *values, *by_thread = NULL;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:I s:I s:o s?o}", "name", &name, "calls", &calls, "threads",
                       &threads, "values", &values, "by_thread", &by_thread) < 0)
        return malformed(reader, "a region", problem.text);
    if (calls < 0 || threads < 0 || !json_is_array(values) || (by_thread && !json_is_array(by_thread)))
        return malformed(reader, name, "calls and threads must be counts, and values and by_thread lists");
    if (psc_strset_find(names, name) != PSC_MAP_NONE)
        return malformed(reader, name, "it is in a process twice");

    const struct psc_process_region fresh = {
        .name = keep(reader, name), .calls = (uint64_t)calls, .threads = (uint64_t)threads};
    if (!fresh.name || !psc_strset_intern(names, name) || psc_array_push(&process->regions, fresh) < 0)
        return -ENOMEM;
    struct psc_process_region *region = &process->regions.items[process->regions.count - 1];
    int error = 0;
    for (size_t i = 0; !error && i < json_array_size(values); i++)
        error = read_process_value(reader, json_array_get(values, i), region);
    for (size_t i = 0; !error && i < json_array_size(by_thread); i++)
        error = read_thread(reader, json_array_get(by_thread, i), process, region);
    return error;
}

static int check_is_new(struct reader *reader, const struct psc_process_report *process)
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
                      struct psc_process_report *process)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (!warning)
            return malformed(reader, "a warning", "it must be a string");
        if (!(warning = keep(reader, warning)) || psc_array_push(&process->warnings, warning) < 0)
            return -ENOMEM;
    }
    struct psc_strset names = {0};
    int error = 0;
    reader->counts_all_threads = process->written >= 0;
    for (size_t i = 0; !error && i < json_array_size(regions); i++)
        error = read_region(reader, json_array_get(regions, i), process, &names);
    psc_strset_release(&names);
    return error;
}

static int read_process(struct reader *reader, json_t *json)
{
    const char *host, *run = "";
    json_int_t pid, started;
    json_t *rank, *warnings, *regions;
    int is_forked = 0;
    json_error_t problem;
    if (json_unpack_ex(json, &problem, 0, "{s:s s:I s:o s:I s:o s:o s?s s?b}", "host", &host, "pid", &pid,
                       "rank", &rank, "started_us", &started, "warnings", &warnings, "regions", &regions,
                       "run", &run, "forked", &is_forked) < 0)
        return malformed(reader, "a process", problem.text);
    struct psc_process_report process = {.host = keep(reader, host),
                                         .pid = pid,
                                         .started = started,
                                         .run = keep(reader, run),
                                         .is_forked = is_forked,
                                         .path = keep(reader, reader->path)};
    if (pid < 0 || started < 0 || !read_id(rank, &process.rank, INT32_MAX) ||
        !read_id(json_object_get(json, "ranks"), &process.ranks, INT32_MAX) ||
        !read_id(json_object_get(json, "parent_pid"), &process.parent, INT32_MAX) ||
        !read_id(json_object_get(json, "written_us"), &process.written, INT64_MAX))
        return malformed(reader, "a process", "a pid, rank or time of it is out of range");
    if (!json_is_array(warnings) || !json_is_array(regions))
        return malformed(reader, "a process", "its warnings and regions must be lists");

    psc_region_report *report = reader->report;
    int error = process.host && process.run && process.path ? check_is_new(reader, &process) : -ENOMEM;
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
    PSC_DEFER_CANCEL();
    struct reader reader = {.report = psc_calloc(1, sizeof *reader.report)};
    int error = reader.report ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++) {
        reader.path = paths[i];
        error =
            paths[i] ? read_file(&reader) : psc_fail(EINVAL, "cannot read a region report: its path is NULL");
    }
    psc_strset_release(&reader.processes);
    psc_strset_release(&reader.values);
    if (!error) {
        psc_report_sort(reader.report);
        error = psc_run_check(reader.report);
    }
    return psc_report_finish(reader.report, error);
}
