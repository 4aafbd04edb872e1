#include "cli.h"
#include "workload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RUNS = 100000, MAX_INTERVAL = 24 * 60 * 60 * 1000 };

static const char default_events[] =
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"
    "branches,branch-misses,gigahertz,instructions-per-cycle,branch-miss-ratio,"
    "seconds";

/* What each -d adds, as in perf. */
static const char *const detailed_events[] = {
    "L1-dcache-loads,L1-dcache-load-misses,L1-data-miss-ratio,LLC-loads,LLC-load-misses",
    ("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,dTLB-miss-ratio,iTLB-loads,"
     "iTLB-load-misses,iTLB-miss-ratio"),
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

struct stat_job {
    const char *events, *path;
    size_t detail, run_count;
    int interval; /* in milliseconds, or 0 */
    psc_config config;
    psc_output output;
    struct catalog_options catalog;
    char **command;

    FILE *out; /* NULL until the file for intervals is opened */
    psc_result **runs;
    size_t finished_runs;
    int command_status;
    bool is_interrupted;
};

enum { OPTION_DETAILS = OPTION_OWN, OPTION_DELIMITER, OPTION_STRICT };

static void take_option(struct stat_job *job, int option)
{
    switch (option) {
    case 'e':
    case 'M':
        append_to_list(&job->events, optarg);
        break;
    case 'd':
        job->detail++;
        break;
    case 'r':
        job->run_count = parse_number("-r", optarg, 0, MAX_RUNS);
        job->run_count = job->run_count ? job->run_count : MAX_RUNS;
        break;
    case 'I':
        job->interval = (int)parse_number("-I", optarg, 1, MAX_INTERVAL);
        break;
    case 'o':
        job->path = optarg;
        break;
    case 'v':
        job->config.debug = stderr;
        break;
    case OPTION_FORMAT:
        job->output.format = parse_format(optarg, "table, csv, json");
        break;
    case OPTION_DETAILS:
        job->output.details = true;
        break;
    case OPTION_DELIMITER:
        job->output.delimiter = parse_delimiter("--delimiter", optarg);
        break;
    case OPTION_STRICT:
        job->config.strict = true;
        break;
    default:
        if (!take_target_option(&job->config, option))
            take_catalog_option(&job->catalog, option);
    }
}

static int parse(struct stat_job *job, int argc, char **argv)
{
    static const struct option options[] = {{"event", required_argument, NULL, 'e'},
                                            {"metrics", required_argument, NULL, 'M'},
                                            {"detailed", no_argument, NULL, 'd'},
                                            {"repeat", required_argument, NULL, 'r'},
                                            {"interval-print", required_argument, NULL, 'I'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {"format", required_argument, NULL, OPTION_FORMAT},
                                            {"details", no_argument, NULL, OPTION_DETAILS},
                                            {"delimiter", required_argument, NULL, OPTION_DELIMITER},
                                            {"strict", no_argument, NULL, OPTION_STRICT},
                                            {"event-file", required_argument, NULL, OPTION_EVENT_FILE},
                                            TARGET_OPTIONS,
                                            {0}};
    for (int option; (option = next_option(argc, argv, "+e:M:dr:I:o:v" TARGET_LETTERS, options)) != -1;)
        take_option(job, option);
    job->command = argv + optind;
    job->config.keep_going = !job->config.strict;
    if (job->output.format == PSC_FORMAT_DEFAULT)
        job->output.format = job->output.details ? PSC_FORMAT_JSON : PSC_FORMAT_TABLE;

    if (job->run_count > 1 && job->interval)
        return usage_error("-r and -I cannot be combined; a mean over runs has no intervals");
    if (job->run_count > 1 && !*job->command)
        return usage_error("-r repeats a command; give one after --");
    return 0;
}

static int add_events(const struct stat_job *job, psc_counter *counter)
{
    int error = psc_counter_add(counter, job->events ? job->events : default_events, PSC_SCHEDULE_APPEND);
    for (size_t i = 0; !error && i < job->detail && i < sizeof detailed_events / sizeof *detailed_events; i++)
        error = psc_counter_add(counter, detailed_events[i], PSC_SCHEDULE_APPEND);
    if (!error && (job->interval || job->output.format == PSC_FORMAT_TABLE))
        error = psc_counter_add(counter, "seconds", PSC_SCHEDULE_APPEND);
    return error;
}

/* Some events may be unavailable; but if all are, running the command would measure nothing. */
static int check_something_counts(psc_counter *counter, bool is_strict)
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
            counts |= value->kind != PSC_KIND_TIME;
    }
    const int status =
        refused && (is_strict || !counts) ? fail("cannot count '%s': %s", refused->name, refused->note) : 0;
    psc_result_free(result);
    return status;
}

/* What CSV and plain JSON have no room for, unless it would land in the middle of them. */
static void print_remarks(const struct stat_job *job, const psc_result *result)
{
    if (job->out == stderr || job->output.format == PSC_FORMAT_TABLE)
        return;
    for (size_t i = 0; psc_result_warning(result, i); i++)
        warning(psc_result_warning(result, i));

    const bool lacks_notes = job->output.format == PSC_FORMAT_JSON && !job->output.details;
    const psc_value *value;
    for (size_t i = 0; lacks_notes && (value = psc_result_at(result, i)); i++) {
        char remark[4096];
        snprintf(remark, sizeof remark, "%s: %s", value->name, value->note);
        if (*value->note)
            warning(remark);
    }
}

/* Takes over `result`, which is NULL after a failure. */
static int print_result(struct stat_job *job, psc_result *result)
{
    const bool is_written = result && psc_result_write(result, job->out, &job->output) == 0;
    const int status = is_written ? 0 : fail_in_library();
    if (is_written && !job->output.exclude_header)
        print_remarks(job, result);
    if (result && !is_written) /* the run may be hard to repeat */
        psc_result_write(result, stderr, NULL);
    job->output.exclude_header = true;
    psc_result_free(result);
    return status;
}

static int64_t now_in_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int print_intervals(struct stat_job *job, psc_counter *counter, struct workload *workload)
{
    const int64_t start = now_in_milliseconds();
    int status = 0;
    for (bool has_ended = false; !status && !has_ended;) {
        has_ended =
            workload_wait(workload, job->interval - (int)((now_in_milliseconds() - start) % job->interval));
        status = print_result(job, psc_counter_lap(counter, 1));
    }
    return status;
}

static int measure(struct stat_job *job, psc_counter *counter, struct workload *workload)
{
    if (add_events(job, counter) < 0 || psc_counter_open(counter) < 0)
        return fail_in_library();
    int status = check_something_counts(counter, job->config.strict);
    if (!status && !job->out && !(job->out = fopen(job->path, "we")))
        status = fail("cannot create '%s': %s", job->path, strerror(errno));
    if (!status)
        status = psc_counter_start(counter) < 0 ? fail_in_library() : workload_release(workload);
    if (status)
        return status;
    if (job->interval)
        return print_intervals(job, counter, workload);

    workload_wait(workload, -1);
    if (psc_counter_stop(counter) < 0 || !(job->runs[job->finished_runs] = psc_counter_result(counter, 1)))
        return fail_in_library();
    job->finished_runs++;
    return 0;
}

static int run_once(struct stat_job *job)
{
    struct workload workload;
    int status = workload_prepare(&workload, job->command, &job->config);
    workload.keeps_zombie = true;
    if (!status) {
        psc_counter *counter = psc_counter_new(&workload.config);
        status = counter ? measure(job, counter, &workload) : fail_in_library();
        psc_counter_free(counter);
    }
    workload_finish(&workload);
    job->is_interrupted = workload.is_interrupted;
    if (workload.status)
        job->command_status = workload.status;
    return status;
}

static int run_all(struct stat_job *job)
{
    job->runs = calloc(job->run_count, sizeof(psc_result *));
    if (!job->runs)
        return fail("out of memory");
    int status = 0;
    for (size_t i = 0; !status && !job->is_interrupted && i < job->run_count; i++)
        status = run_once(job);

    /* A run that was cut short would drag down the mean of the whole ones. */
    const size_t count = job->finished_runs - (job->is_interrupted && job->finished_runs > 1);
    if (!status && count == 1) {
        status = print_result(job, job->runs[0]);
        job->runs[0] = NULL;
    } else if (!status && count > 1) {
        status = print_result(job, psc_result_mean(job->runs, count));
    }
    for (size_t i = 0; i < job->finished_runs; i++)
        psc_result_free(job->runs[i]);
    free(job->runs);
    return status;
}

/* Intervals go straight into their file, so that it can be followed and survives a kill. */
static int run_into_log(struct stat_job *job)
{
    const int status = run_all(job);
    if (job->out && fclose(job->out) != 0 && !status)
        return fail("cannot write '%s': %s", job->path, strerror(errno));
    return status;
}

static int run_into_destination(struct stat_job *job)
{
    const bool names_stdout = job->path && strcmp(job->path, "-") == 0;
    if (job->interval && job->path && !names_stdout)
        return run_into_log(job);
    struct destination destination;
    const int status = open_destination(&destination, job->path, names_stdout ? stdout : stderr);
    job->out = destination.stream;
    return status ? status : close_destination(&destination, run_all(job));
}

static int run_stat(int argc, char **argv)
{
    struct stat_job job = {.run_count = 1, .output.size = sizeof job.output};
    int status = parse(&job, argc, argv);
    if (status)
        return status;
    psc_catalog *catalog = open_catalog(&job.catalog);
    if (!catalog)
        return fail_in_library();
    job.config.catalog = catalog;
    status = run_into_destination(&job);
    psc_catalog_free(catalog);
    return status ? status : job.command_status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count events for a command, running processes or CPUs",
    .help =
        "usage: perfscope stat [OPTION...] [-- COMMAND [ARG...]]\n"
        "\n"
        "Counts until the command or the observed tasks end, or until interrupted.\n"
        "\n"
        "  -e, --event LIST       events, times and metrics; braces make a group\n"
        "  -M, --metrics LIST     the same as -e\n"
        "  -d, --detailed         add the data caches; twice, the TLBs; three times, prefetches\n"
        "  -r, --repeat N         the mean of N runs and its standard error; 0 repeats until interrupted\n"
        "  -I, --interval-print MS  print the counts of every MS milliseconds\n" TARGET_HELP
        "  -o, --output FILE      write there, or to standard output for -; default: standard error\n"
        "      --format FORMAT    table (the default), csv or json\n"
        "      --details          JSON with the standing of each value\n"
        "      --delimiter CHAR   between CSV columns\n"
        "      --strict           fail if an event is unavailable or the kernel may not be counted\n"
        "      --event-file FILE  load more events and metrics\n"
        "  -v, --verbose          print each event's attributes as it is opened\n",
    .run = run_stat,
};
