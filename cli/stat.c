#include "stat.h"
#include "workload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct stat_job {
    struct stat_options options;
    FILE *out; /* NULL until a log is opened */
    bool has_printed, is_interrupted;
    int command_status; /* the last that was not 0 */
    psc_result **runs;  /* that ended well, from the front; the failed ones, from the back */
    size_t good_runs, failed_runs;
};

/* Output */

/* A log is written as it comes, so that it can be followed and survives a kill. */
static bool writes_log(const struct stat_options *options)
{
    const bool has_file = options->path && strcmp(options->path, "-") != 0;
    return options->log_fd >= 0 || (has_file && (options->interval || options->appends));
}

static int open_log(struct stat_job *job)
{
    const struct stat_options *options = &job->options;
    if (options->log_fd >= 0 && !(job->out = fdopen(options->log_fd, options->appends ? "a" : "w")))
        return fail("cannot write to descriptor %d: %s", options->log_fd, strerror(errno));
    if (!job->out && !(job->out = fopen(options->path, options->appends ? "ae" : "we")))
        return fail("cannot create '%s': %s", options->path, strerror(errno));
    job->options.output.exclude_header = options->appends && ftell(job->out) > 0;
    return 0;
}

static int write_as_perf(const struct stat_job *job, const psc_result *result)
{
    const struct stat_options *options = &job->options;
    if (!job->has_printed && options->separator && options->path && job->out != stdout) {
        const time_t now = time(NULL);
        fprintf(job->out, "# started on %s\n", ctime(&now));
    }
    print_as_perf(result, options, job->out);

    /* These formats have no room for warnings, and a script may be reading standard error. */
    for (size_t i = 0; job->out != stderr && !job->has_printed && psc_result_warning(result, i); i++)
        warning(psc_result_warning(result, i));
    return fflush(job->out) == 0 && !ferror(job->out) ? 0
                                                      : fail("cannot write the counts: %s", strerror(errno));
}

/* Frees `result`, which is NULL after a failure. */
static int print_result(struct stat_job *job, psc_result *result)
{
    if (!result)
        return fail_in_library();
    int status = 0;
    if (prints_as_perf(&job->options))
        status = write_as_perf(job, result);
    else if (psc_result_write(result, job->out, &job->options.output) < 0)
        status = fail_in_library();
    if (status) /* the run may be hard to repeat */
        psc_result_write(result, stderr, NULL);
    job->options.output.exclude_header = job->has_printed = true;
    psc_result_free(result);
    return status;
}

/* One run */

/* The times that are added to every table do not make a run worth while. */
static bool is_a_time(const psc_value *value)
{
    return value->kind == PSC_KIND_TIME || strcmp(value->name, "user_time") == 0 ||
           strcmp(value->name, "system_time") == 0;
}

/* As opposed to forbidden, for this user or on this target. */
static bool is_unsupported(const struct stat_options *options, const psc_value *value)
{
    const int error = psc_catalog_probe(options->config.catalog, value->name);
    return error && error != -EACCES && error != -EPERM && error != -ENOSYS;
}

/* Some events may be unavailable; but if all are, running the command would measure nothing. */
static int check_something_counts(psc_counter *counter, const struct stat_options *options)
{
    psc_result *result = psc_counter_result(counter, 1);
    if (!result)
        return fail_in_library();
    const psc_value *value, *refused = NULL;
    bool counts = false;
    for (size_t i = 0; (value = psc_result_at(result, i)); i++) {
        if (value->status == PSC_VALUE_UNAVAILABLE)
            refused = refused ? refused : value;
        else
            counts |= !is_a_time(value);
    }
    if (refused && prints_as_perf(options)) /* whose readers expect "<not supported>" */
        counts |= is_unsupported(options, refused);
    const int status = refused && (options->config.strict || !counts)
                           ? fail("cannot count '%s': %s", refused->name, refused->note)
                           : 0;
    psc_result_free(result);
    return status;
}

static int64_t now_in_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* `*has_ended` stays false where a limit of ours ended the count. */
static int print_intervals(struct stat_job *job, psc_counter *counter, struct workload *workload,
                           bool *has_ended)
{
    const struct stat_options *options = &job->options;
    const int64_t start = now_in_milliseconds();
    int status = 0;
    bool is_last = false;
    for (size_t number = 1; !status && !is_last && !*has_ended; number++) {
        const int64_t elapsed = now_in_milliseconds() - start, left = options->timeout - elapsed;
        int64_t wait = options->interval - elapsed % options->interval;
        is_last = number == options->interval_count || (options->timeout && left <= wait);
        if (options->timeout && left < wait)
            wait = left > 0 ? left : 0;
        *has_ended = workload_wait(workload, (int)wait);
        status = print_result(job, psc_counter_lap(counter, 1));
    }
    return status;
}

static int start(psc_counter *counter, struct workload *workload, int delay)
{
    if (!delay)
        return psc_counter_start(counter) < 0 ? fail_in_library() : workload_release(workload);
    const int status = workload_release(workload);
    if (status)
        return status;
    workload_wait(workload, delay);
    return psc_counter_start(counter) < 0 ? fail_in_library() : 0;
}

static int measure(struct stat_job *job, psc_counter *counter, struct workload *workload, psc_result **result,
                   bool *has_ended)
{
    const struct stat_options *options = &job->options;
    if (psc_counter_add(counter, options->events, PSC_SCHEDULE_APPEND) < 0 || psc_counter_open(counter) < 0)
        return fail_in_library();
    int status = check_something_counts(counter, options);
    if (!status && !job->out)
        status = open_log(job);
    if (status || (status = start(counter, workload, options->delay)))
        return status;
    if (options->interval)
        return print_intervals(job, counter, workload, has_ended);

    *has_ended = workload_wait(workload, options->timeout ? options->timeout : -1);
    return psc_counter_stop(counter) == 0 && (*result = psc_counter_result(counter, 1)) ? 0
                                                                                        : fail_in_library();
}

static void keep_run(struct stat_job *job, psc_result *result, int command_status)
{
    if (command_status)
        job->command_status = command_status;
    if (result && (command_status || job->is_interrupted))
        job->runs[job->options.run_count - ++job->failed_runs] = result;
    else if (result)
        job->runs[job->good_runs++] = result;
}

static int run_once(struct stat_job *job)
{
    const struct stat_options *options = &job->options;
    struct workload workload;
    psc_result *result = NULL;
    bool has_ended = false;
    int status = workload_prepare(&workload, options->command, &options->config);
    workload.keeps_zombie = true;
    workload.config.child_threads &= !options->excludes_children;
    workload.config.start_on_exec &= !options->delay;
    if (!status) {
        psc_counter *counter = psc_counter_new(&workload.config);
        status = counter ? measure(job, counter, &workload, &result, &has_ended) : fail_in_library();
        psc_counter_free(counter);
    }
    workload_finish(&workload);
    job->is_interrupted = workload.is_interrupted;
    keep_run(job, result, has_ended ? workload.status : 0); /* it is no failure to be ended by us */
    return status;
}

/* All runs */

static int run_shell(struct stat_job *job, const char *option, const char *script)
{
    char shell[] = "/bin/sh", flag[] = "-c", *command[] = {shell, flag, strdup(script), NULL};
    if (!command[2])
        return fail("out of memory");
    struct workload workload;
    int status = workload_prepare(&workload, command, &(psc_config){0});
    if (!status && !(status = workload_release(&workload)))
        workload_wait(&workload, -1);
    workload_finish(&workload);
    free(command[2]);
    job->is_interrupted |= workload.is_interrupted;
    if (!status && workload.status && !workload.is_interrupted)
        return fail("the command of %s failed with status %d", option, workload.status);
    return status;
}

static int run_with_hooks(struct stat_job *job)
{
    const struct stat_options *options = &job->options;
    int status = options->pre ? run_shell(job, "--pre", options->pre) : 0;
    if (options->syncs)
        sync();
    if (status || job->is_interrupted || (status = run_once(job)))
        return status;
    return options->post ? run_shell(job, "--post", options->post) : 0;
}

/* A run that failed or was cut short did other work than the rest, so it counts only if all did. */
static psc_result *take_summary(struct stat_job *job)
{
    const size_t all = job->good_runs + job->failed_runs, count = job->good_runs ? job->good_runs : all;
    psc_result **runs = job->good_runs ? job->runs : job->runs + job->options.run_count - all;
    psc_result *summary = count > 1 ? psc_result_mean(runs, count) : *runs;
    if (count == 1)
        *runs = NULL;

    char remark[128];
    if (job->good_runs)
        snprintf(remark, sizeof remark, "%zu of %zu runs failed or were interrupted, and are left out",
                 job->failed_runs, all);
    else
        snprintf(remark, sizeof remark, "all %zu runs failed or were interrupted", all);
    if (summary && job->failed_runs && all > 1 && psc_result_add_warning(summary, remark) < 0) {
        psc_result_free(summary);
        return NULL;
    }
    return summary;
}

/* Prints what the finished runs counted, also if a later step failed. */
static int run_all(struct stat_job *job)
{
    const size_t run_count = job->options.run_count;
    job->runs = calloc(run_count, sizeof(psc_result *));
    if (!job->runs)
        return fail("out of memory");
    int status = 0;
    for (size_t i = 0; !status && !job->is_interrupted && i < run_count; i++)
        status = run_with_hooks(job);
    if (job->good_runs || job->failed_runs) {
        job->command_status = status ? status : job->command_status;
        status = print_result(job, take_summary(job));
    }
    for (size_t i = 0; i < run_count; i++)
        psc_result_free(job->runs[i]);
    free(job->runs);
    return status;
}

static int run_into_destination(struct stat_job *job)
{
    const char *path = job->options.path;
    if (writes_log(&job->options)) {
        const int status = run_all(job);
        if (job->out && fclose(job->out) != 0 && !status)
            return fail("cannot write the counts: %s", strerror(errno));
        return status;
    }
    struct destination destination;
    const int status = open_destination(&destination, path, path ? stdout : stderr);
    job->out = destination.stream;
    return status ? status : close_destination(&destination, run_all(job));
}

static int run_stat(int argc, char **argv)
{
    struct stat_job job = {0};
    int status = parse_stat_options(&job.options, argc, argv);
    if (status)
        return status;
    psc_catalog *catalog = open_catalog(&job.options.catalog);
    if (!catalog)
        return fail_in_library();
    job.options.config.catalog = catalog;
    status = run_into_destination(&job);
    psc_catalog_free(catalog);
    return status ? status : job.command_status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count events for a command, running processes or CPUs",
    .help = stat_help,
    .run = run_stat,
};
