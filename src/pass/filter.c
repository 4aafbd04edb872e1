#include "pass/filter.h"

#include "base/number.h"
#include "recording/labels.h"

#include <stdio.h>
#include <string.h>

enum { MAX_COMMAND_LENGTH = 15 }; /* where the kernel cuts the name of a thread */

static int compare_ids(const void *left, const void *right)
{
    const pid_t a = *(const pid_t *)left, b = *(const pid_t *)right;
    return (a > b) - (a < b);
}

static int parse_ids(struct psc_id_list *ids, const char *text, const char *what)
{
    for (const char *rest = text;; rest++) {
        uint64_t id;
        rest += strspn(rest, " ");
        if (!psc_scan_u64(&rest, &id) || id > INT32_MAX || (*rest && *rest != ','))
            return psc_fail(EINVAL, "'%s' is no list of %s ids, such as 4711,4712", text, what);
        if (psc_array_push(ids, (pid_t)id) < 0)
            return -ENOMEM;
        if (!*rest)
            break;
    }
    qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    return 0;
}

static int parse_commands(struct psc_filter *filter, const char *text)
{
    for (const char *rest = text;; rest++) {
        const size_t length = strcspn(rest, ",");
        if (!length)
            return psc_fail(EINVAL, "the list of commands '%s' has an empty name", text);
        char *name = psc_strndup(rest, length);
        if (!name || psc_array_push(&filter->commands, name) < 0) {
            free(name);
            return -ENOMEM;
        }
        if (!*(rest += length))
            return 0;
    }
}

static int parse_cpus(struct psc_filter *filter, const char *text)
{
    const int error = psc_cpu_list_parse(&filter->cpus, text);
    return error || filter->cpus.count ? error : psc_fail(EINVAL, "the list of CPUs is empty");
}

int psc_fail_unknown_event(const psc_recording *recording, const char *name)
{
    char list[PSC_MESSAGE_SIZE / 2] = "";
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        const size_t length = strlen(list);
        if (event->samples)
            snprintf(list + length, sizeof list - length, "%s%s", length ? ", " : "", event->name);
    }
    return psc_fail(ENOENT, "there are no samples of the event '%s'; the recording has %s", name,
                    *list ? list : "none");
}

static int choose_event(struct psc_filter *filter, const psc_recording *recording, const char *name)
{
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        if (event->samples && strcmp(event->name, name) == 0)
            return (filter->event = psc_strdup(name)) ? 0 : -ENOMEM;
    }
    return psc_fail_unknown_event(recording, name);
}

static int check_values(const struct psc_filter *filter, const psc_recording_facts *facts)
{
    const uint64_t missing = facts->samples ? filter->values & ~facts->available : 0;
    if (missing & PSC_CPU_ID)
        return psc_fail(ENODATA,
                        "cannot filter by CPU: the samples do not have it; record with --sample-cpu");
    if (missing & PSC_LOGICAL_INSTRUCTION_POINTER)
        return psc_fail(ENODATA,
                        "cannot filter by module or function: the samples have no instruction pointer");
    if (missing & (PSC_THREAD_ID | PSC_TIMESTAMP))
        return psc_fail(ENODATA, "cannot filter by %s: the samples do not have it",
                        missing & PSC_THREAD_ID ? "thread, process or command" : "time");
    return 0;
}

int psc_filter_init(struct psc_filter *filter, const psc_recording *recording,
                    const psc_pass_options *options)
{
    const psc_recording_facts *facts = psc_recording_describe(recording);
    filter->values = (options->event ? PSC_EVENT_NAME : 0) | (options->label ? PSC_LABEL : 0) |
                     (options->tids || options->pids || options->commands ? PSC_THREAD_ID : 0) |
                     (options->cpus ? PSC_CPU_ID : 0) | (options->time ? PSC_TIMESTAMP : 0) |
                     (options->modules || options->functions ? PSC_LOGICAL_INSTRUCTION_POINTER : 0);
    if ((options->modules && !(filter->modules = psc_strdup(options->modules))) ||
        (options->functions && !(filter->functions = psc_strdup(options->functions))) ||
        (options->label && !(filter->label = psc_strdup(options->label))) ||
        (options->tids && parse_ids(&filter->threads, options->tids, "thread") < 0) ||
        (options->pids && parse_ids(&filter->processes, options->pids, "process") < 0) ||
        (options->commands && parse_commands(filter, options->commands) < 0) ||
        (options->cpus && parse_cpus(filter, options->cpus) < 0) ||
        (options->time && psc_time_spans_parse(&filter->times, options->time, facts) < 0) ||
        (options->event && choose_event(filter, recording, options->event) < 0))
        return psc_negative_errno();
    return check_values(filter, facts);
}

void psc_filter_release(struct psc_filter *filter)
{
    free(filter->event);
    free(filter->label);
    free(filter->modules);
    free(filter->functions);
    PSC_EACH (name, &filter->commands)
        free(*name);
    psc_array_release(&filter->commands);
    psc_array_release(&filter->threads);
    psc_array_release(&filter->processes);
    psc_array_release(&filter->cpus);
    psc_array_release(&filter->times);
}

static bool has_id(const struct psc_id_list *ids, pid_t id)
{
    return !ids->count || bsearch(&id, ids->items, ids->count, sizeof id, compare_ids);
}

/* A program's full name matches what the kernel has kept of it. */
static bool has_command(const struct psc_filter *filter, const char *command)
{
    PSC_EACH (name, &filter->commands) {
        if (strcmp(*name, command) == 0 ||
            (strlen(command) == MAX_COMMAND_LENGTH && strncmp(*name, command, MAX_COMMAND_LENGTH) == 0))
            return true;
    }
    return !filter->commands.count;
}

static bool has_time(const struct psc_filter *filter, uint64_t time)
{
    PSC_EACH (span, &filter->times) {
        if (time >= span->first && time <= span->last)
            return true;
    }
    return !filter->times.count;
}

bool psc_filter_accepts(const struct psc_filter *filter, const psc_sample *record, const char *command)
{
    /* What was lost or throttled may have been of any thread. */
    if (!(record->kind & (PSC_RECORD_SAMPLE | PSC_RECORD_CONTEXT_SWITCH)))
        return record->kind == PSC_RECORD_CGROUP || !psc_sample_has(record, PSC_TIMESTAMP) ||
               has_time(filter, record->timestamp);

    if (record->kind == PSC_RECORD_SAMPLE &&
        ((filter->event && strcmp(record->event_name, filter->event) != 0) ||
         (filter->label && !psc_label_matches(record->label, filter->label))))
        return false;
    return psc_sample_has(record, filter->values & (PSC_THREAD_ID | PSC_CPU_ID | PSC_TIMESTAMP)) &&
           has_time(filter, record->timestamp) && has_id(&filter->threads, record->thread_id) &&
           has_id(&filter->processes, record->process_id) && has_command(filter, command) &&
           (!filter->cpus.count || psc_cpu_list_has(&filter->cpus, (int)record->cpu_id));
}

size_t psc_source_name_length(const char *name)
{
    static const char *const suffixes[] = {".cold",  ".constprop.", ".isra.",
                                           ".llvm.", ".lto_priv.",  ".part."};
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        for (size_t i = 0; i < PSC_COUNT_OF(suffixes); i++) {
            if (strncmp(dot, suffixes[i], strlen(suffixes[i])) == 0)
                return (size_t)(dot - name);
        }
    }
    return strlen(name);
}

/* The list is not split, since the name of a C++ template has commas of its own. */
static bool is_listed(const char *list, const char *name, size_t length)
{
    for (const char *at = list; length && (at = memmem(at, strlen(at), name, length)); at++) {
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    }
    return false;
}

static bool has_module(const char *list, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *other = slash ? slash + 1 : strcmp(path, "[kernel]") == 0 ? "[kernel.kallsyms]" : "";
    return is_listed(list, path, strlen(path)) || is_listed(list, other, strlen(other));
}

static bool has_function(const char *list, const char *name)
{
    return name &&
           (is_listed(list, name, strlen(name)) || is_listed(list, name, psc_source_name_length(name)));
}

bool psc_filter_accepts_frame(const struct psc_filter *filter, const psc_frame *frame)
{
    return (!filter->modules || has_module(filter->modules, frame->module)) &&
           (!filter->functions || has_function(filter->functions, frame->function));
}
