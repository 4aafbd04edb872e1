/* Measuring two shell commands: by what wait4() tells, by a counter, and by their named regions. */
#include "base/guard.h"
#include "compare/runs.h"
#include "compare/sources.h"
#include "compare/spawn.h"

#include <perfscope/catalog.h>
#include <perfscope/counter.h>

#include <glob.h>
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum basic { TIME, CPU_TIME, PEAK_MEMORY, BASICS };

static const struct {
    const char *name, *unit;
} basics[BASICS] = {{"time", "s"}, {"cpu-time", "s"}, {"peak-memory", "bytes"}};

struct commands {
    const psc_catalog *catalog; /* whose own names the commands would not know */
    bool wants[BASICS];
    char *events; /* for the counter; may be "" */
    char *folder, *error_path, *report_pattern;
    char *output_variable, *events_variable;
    PSC_ARRAY(char *) environment;
};

/* The other names go to the counter as they are, since commas may also stand within them. */
static int choose_events(struct commands *commands, const char *list)
{
    char *out = commands->events = psc_calloc(strlen(list) + 2, 1);
    if (!out)
        return -ENOMEM;
    for (const char *end; *list; list = end + (*end == ',')) {
        end = strchrnul(list, ',');
        const size_t length = (size_t)(end - list);
        size_t basic = 0;
        while (basic < BASICS &&
               (strlen(basics[basic].name) != length || memcmp(basics[basic].name, list, length) != 0))
            basic++;
        if (basic < BASICS)
            commands->wants[basic] = true;
        else
            out = mempcpy(out == commands->events ? out : stpcpy(out, ","), list, length);
    }
    return 0;
}

static int make_environment(struct commands *commands)
{
    static const char output[] = "PERFSCOPE_OUTPUT=";
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, output, strlen(output)) != 0 &&
            psc_array_push(&commands->environment, *variable) < 0)
            return -ENOMEM;
    }
    if (!(commands->output_variable = psc_strprintf("%s%s/%%p.json", output, commands->folder)) ||
        psc_array_push(&commands->environment, commands->output_variable) < 0)
        return -ENOMEM;
    if (*commands->events && !commands->catalog && !secure_getenv("PERFSCOPE_EVENTS") &&
        (!(commands->events_variable = psc_strprintf("PERFSCOPE_EVENTS=%s", commands->events)) ||
         psc_array_push(&commands->environment, commands->events_variable) < 0))
        return -ENOMEM;
    return psc_array_push(&commands->environment, NULL);
}

static int prepare(struct commands *commands, const char *events)
{
    const char *temporary = secure_getenv("TMPDIR");
    char *folder = psc_strprintf("%s/perfscope-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!folder)
        return -ENOMEM;
    if (!(commands->folder = mkdtemp(folder))) {
        const int error = psc_fail(errno, "cannot create the temporary folder '%s': %m", folder);
        free(folder);
        return error;
    }
    if (!(commands->error_path = psc_strprintf("%s/errors", folder)) ||
        !(commands->report_pattern = psc_strprintf("%s/*.json", folder)))
        return -ENOMEM;
    const int error = choose_events(commands, events ? events : "time,cpu-time,peak-memory");
    return error ? error : make_environment(commands);
}

static void release(struct commands *commands)
{
    if (commands->error_path)
        unlink(commands->error_path);
    if (commands->folder)
        rmdir(commands->folder);
    char *const strings[] = {commands->events,         commands->folder,          commands->error_path,
                             commands->report_pattern, commands->output_variable, commands->events_variable};
    for (size_t i = 0; i < PSC_COUNT_OF(strings); i++)
        free(strings[i]);
    psc_array_release(&commands->environment);
}

static int fail_for_status(const struct commands *commands, const char *command, int status)
{
    char errors[400] = "";
    FILE *file = fopen(commands->error_path, "re");
    if (file) {
        fseek(file, -(long)(sizeof errors - 1), SEEK_END);
        size_t length = fread(errors, 1, sizeof errors - 1, file);
        while (length > 0 && errors[length - 1] == '\n')
            errors[--length] = '\0';
        fclose(file);
    }
    return psc_fail(ECHILD, "cannot compare: '%.300s' failed, with %s %d%s%s", command,
                    WIFSIGNALED(status) ? "signal" : "exit status",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
                    *errors ? ", and said:\n" : "", errors);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static int add_basics(const struct commands *commands, const struct psc_child *child,
                      psc_comparison *comparison)
{
    enum { SMALL_KILOBYTES = 8 * 1024 }; /* as much as any small program has */
    const bool has_peak =
        child->usage.ru_maxrss > child->inherited_rss || child->inherited_rss < SMALL_KILOBYTES;
    const double amounts[BASICS] = {child->seconds,
                                    seconds_of(child->usage.ru_utime) + seconds_of(child->usage.ru_stime),
                                    has_peak ? 1024 * (double)child->usage.ru_maxrss : NAN};
    int error = 0;
    for (size_t i = 0; !error && i < BASICS; i++) {
        if (commands->wants[i])
            error = psc_comparison_add(
                comparison, &(psc_value){.name = basics[i].name,
                                         .unit = basics[i].unit,
                                         .value = amounts[i],
                                         .status = PSC_VALUE_EXACT,
                                         .note = "the command is smaller than the process that started it"});
    }
    return error;
}

static int add_counts(const psc_result *result, psc_comparison *comparison)
{
    int error = 0;
    for (size_t i = 0; !error && i < psc_result_count(result); i++)
        error = psc_comparison_add(comparison, psc_result_at(result, i));
    return error;
}

/* With a NULL `comparison`, the reports are only removed. */
static int take_regions(const struct commands *commands, psc_comparison *comparison)
{
    glob_t found;
    if (glob(commands->report_pattern, 0, NULL, &found) != 0)
        return 0;
    int error = 0;
    if (comparison) {
        psc_region_report *report =
            psc_region_report_read((const char *const *)found.gl_pathv, found.gl_pathc);
        error = report ? psc_compare_add_regions(comparison, report, true)
                       : psc_warn(&comparison->warnings,
                                  "the reports of some runs' named regions do not add up, "
                                  "as when a command starts several MPI jobs, and are left out");
        psc_region_report_free(report);
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return error;
}

/* The child is collected only afterwards, since without perf_event_open its counts go with it. */
static psc_result *run_counted(const struct commands *commands, struct psc_child *child)
{
    psc_counter *counter = psc_counter_new(
        PSC_OPTS(psc_config, .catalog = commands->catalog, .pids = &child->process, .pid_count = 1,
                 .child_threads = true, .start_on_exec = true, .keep_going = true));
    psc_result *result = NULL;
    if (counter && psc_counter_add(counter, commands->events, PSC_SCHEDULE_APPEND) == 0 &&
        psc_counter_start(counter) == 0) {
        psc_child_run(child);
        result = psc_counter_stop(counter) == 0 ? psc_counter_result(counter, 1) : NULL;
    }
    PSC_KEEP_ERRNO();
    psc_counter_free(counter);
    return result;
}

static int run_preparation(const struct commands *commands, const char *command)
{
    struct psc_child child;
    const int error = psc_child_fork(&child, command, commands->environment.items, commands->error_path);
    if (error)
        return error;
    psc_child_run(&child);
    const int status = psc_child_collect(&child);
    take_regions(commands, NULL);
    return status > 0 ? fail_for_status(commands, command, status) : status;
}

static int run_command(void *context, bool is_after, psc_comparison *comparison)
{
    const struct commands *commands = context;
    const char *command = comparison->labels[is_after];
    struct psc_child child;
    psc_result *counts = NULL;
    int error = comparison->options.prepare ? run_preparation(commands, comparison->options.prepare) : 0;
    if (error || (error = psc_child_fork(&child, command, commands->environment.items, commands->error_path)))
        return error;
    if (!*commands->events)
        psc_child_run(&child);
    else if (!(counts = run_counted(commands, &child)))
        error = psc_negative_errno();
    const int status = psc_child_collect(&child);
    if (!error && status)
        error = status < 0 ? status : fail_for_status(commands, command, status);
    if (!error)
        error = add_basics(commands, &child, comparison);
    if (!error && counts)
        error = add_counts(counts, comparison);
    psc_result_free(counts);
    const int region_error = take_regions(commands, error ? NULL : comparison);
    return error ? error : region_error;
}

psc_comparison *psc_compare_commands(const char *before, const char *after,
                                     const psc_compare_options *options)
{
    PSC_DEFER_CANCEL();
    psc_comparison *comparison = psc_comparison_new(before, after, options);
    if (!comparison)
        return NULL;
    struct commands commands = {.catalog = comparison->options.catalog};
    int error = prepare(&commands, comparison->options.events);
    if (!error)
        error = psc_comparison_run(comparison, run_command, &commands, psc_random_seed());
    release(&commands);
    return psc_comparison_or_null(comparison, error);
}
