#include "stat.h"

#include <string.h>

enum { MAX_MILLISECONDS = 24 * 60 * 60 * 1000 };

const char stat_help[] =
    "usage: perfscope stat [OPTION...] [-- COMMAND [ARG...]]\n"
    "\n"
    "Counts until the command or the observed tasks end, or until interrupted.\n"
    "\n"
    "  -e, --event LIST       events, times and metrics; braces make a group, sched:* names tracepoints\n"
    "  -M, --metrics LIST     the same as -e; both take groups of metrics, such as TopdownL1\n"
    "  -d, --detailed         add the data caches; twice, the TLBs; three times, prefetches\n"
    "      --topdown          the top-down metrics\n"
    "      --td-level N       the same, to level 1 or 2\n"
    "  -n, --null             no events, only the times\n"
    "      --all-user         count only in user space\n"
    "      --all-kernel       count only in the kernel\n"
    "      --strict           fail if an event is unavailable or the kernel may not be counted\n"
    "      --event-file FILE  load more events and metrics\n"
    "\n" TARGET_HELP "  -i, --no-inherit       leave out new threads and children\n"
    "  -A, --no-aggr          the counts of each CPU; likewise --per-core, --per-socket and --per-thread\n"
    "\n"
    "  -r, --repeat N         the mean of N runs and its standard error; 0 repeats until interrupted\n"
    "      --pre COMMAND      run this shell command before each run; likewise --post\n"
    "  -S, --sync             call sync() before each run\n"
    "  -I, --interval-print MS  print the counts of every MS milliseconds\n"
    "      --interval-count N   stop after N intervals\n"
    "  -D, --delay MS         start counting MS milliseconds after the command\n"
    "      --timeout MS       stop after MS milliseconds\n"
    "\n"
    "  -o, --output FILE      write there, or to standard output for -; default: standard error\n"
    "      --append           add to that file\n"
    "      --log-fd N         write to this descriptor\n"
    "      --format FORMAT    table, csv or json; default: by the file's extension, else table\n"
    "      --details          JSON or CSV with all that is known of each value\n"
    "      --delimiter CHAR   between CSV columns\n"
    "  -x, --field-separator SEP  perf's CSV\n"
    "  -j, --json-output      perf's JSON lines\n"
    "  -B, --big-num          commas between thousands in the table; --no-big-num is the default\n"
    "  -v, --verbose          print each event's attributes as it is opened\n";

static const char default_events[] =
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,"
    "branches,branch-misses";
static const char default_metrics[] =
    "cpus-utilized,gigahertz,instructions-per-cycle,branch-miss-ratio,seconds";

/* What each -d adds, as in perf. Its formats have a column for the ratios. */
static const struct {
    const char *events, *metrics;
} details[] = {
    {"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses", "L1-data-miss-ratio,LLC-miss-ratio"},
    {"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
     "dTLB-miss-ratio,iTLB-miss-ratio"},
    {"L1-dcache-prefetches,L1-dcache-prefetch-misses", NULL},
};

enum {
    OPTION_DETAILS = OPTION_OWN,
    OPTION_DELIMITER,
    OPTION_STRICT,
    OPTION_TOP_DOWN,
    OPTION_TOP_DOWN_LEVEL,
    OPTION_ALL_USER,
    OPTION_ALL_KERNEL,
    OPTION_PER_CORE,
    OPTION_PER_SOCKET,
    OPTION_PER_THREAD,
    OPTION_PRE,
    OPTION_POST,
    OPTION_INTERVAL_COUNT,
    OPTION_TIMEOUT,
    OPTION_APPEND,
    OPTION_LOG_FD,
    OPTION_NO_BIG_NUM,
};

static const struct option long_options[] = {
    {"event", required_argument, NULL, 'e'},
    {"metrics", required_argument, NULL, 'M'},
    {"detailed", no_argument, NULL, 'd'},
    {"topdown", no_argument, NULL, OPTION_TOP_DOWN},
    {"td-level", required_argument, NULL, OPTION_TOP_DOWN_LEVEL},
    {"null", no_argument, NULL, 'n'},
    {"all-user", no_argument, NULL, OPTION_ALL_USER},
    {"all-kernel", no_argument, NULL, OPTION_ALL_KERNEL},
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"event-file", required_argument, NULL, OPTION_EVENT_FILE},
    TARGET_OPTIONS,
    {"no-inherit", no_argument, NULL, 'i'},
    {"no-aggr", no_argument, NULL, 'A'},
    {"per-core", no_argument, NULL, OPTION_PER_CORE},
    {"per-socket", no_argument, NULL, OPTION_PER_SOCKET},
    {"per-thread", no_argument, NULL, OPTION_PER_THREAD},
    {"repeat", required_argument, NULL, 'r'},
    {"pre", required_argument, NULL, OPTION_PRE},
    {"post", required_argument, NULL, OPTION_POST},
    {"sync", no_argument, NULL, 'S'},
    {"interval-print", required_argument, NULL, 'I'},
    {"interval-count", required_argument, NULL, OPTION_INTERVAL_COUNT},
    {"delay", required_argument, NULL, 'D'},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"output", required_argument, NULL, 'o'},
    {"append", no_argument, NULL, OPTION_APPEND},
    {"log-fd", required_argument, NULL, OPTION_LOG_FD},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"details", no_argument, NULL, OPTION_DETAILS},
    {"delimiter", required_argument, NULL, OPTION_DELIMITER},
    {"field-separator", required_argument, NULL, 'x'},
    {"json-output", no_argument, NULL, 'j'},
    {"big-num", no_argument, NULL, 'B'},
    {"no-big-num", no_argument, NULL, OPTION_NO_BIG_NUM},
    {"verbose", no_argument, NULL, 'v'},
    {0},
};

/* What decides the list of events, once all options are read. */
struct event_choice {
    size_t detail, top_down_level;
    bool is_null;
};

static bool take_event_option(struct stat_options *options, struct event_choice *choice, int option)
{
    switch (option) {
    case 'e':
    case 'M':
        append_to_list(&options->events, optarg);
        return true;
    case 'd':
        choice->detail++;
        return true;
    case OPTION_TOP_DOWN:
        choice->top_down_level += choice->top_down_level == 0;
        return true;
    case OPTION_TOP_DOWN_LEVEL:
        choice->top_down_level =
            parse_number("--td-level", optarg, 0, 2) == 1 ? 1 : 2; /* 0 is perf's highest */
        return true;
    case 'n':
        return choice->is_null = true;
    case OPTION_ALL_USER:
        return options->config.exclude_kernel = options->config.exclude_hypervisor = true;
    case OPTION_ALL_KERNEL:
        return options->config.exclude_user = true;
    case OPTION_STRICT:
        return options->config.strict = true;
    default:
        return take_catalog_option(&options->catalog, option);
    }
}

static bool take_run_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'i':
        return options->excludes_children = true;
    case 'r':
        options->run_count = parse_number("-r", optarg, 0, MAX_RUNS);
        options->run_count = options->run_count ? options->run_count : MAX_RUNS;
        return true;
    case OPTION_PRE:
        options->pre = optarg;
        return true;
    case OPTION_POST:
        options->post = optarg;
        return true;
    case 'S':
        return options->syncs = true;
    case 'I':
        options->interval = (int)parse_number("-I", optarg, 1, MAX_MILLISECONDS);
        return true;
    case OPTION_INTERVAL_COUNT:
        options->interval_count = parse_number("--interval-count", optarg, 1, SIZE_MAX);
        return true;
    case 'D':
        options->delay = (int)parse_number("-D", optarg, 0, MAX_MILLISECONDS);
        return true;
    case OPTION_TIMEOUT:
        options->timeout = (int)parse_number("--timeout", optarg, 1, MAX_MILLISECONDS);
        return true;
    default:
        return take_target_option(&options->config, option);
    }
}

static bool take_output_option(struct stat_options *options, int option)
{
    switch (option) {
    case 'o':
        options->path = optarg;
        return true;
    case OPTION_APPEND:
        return options->appends = true;
    case OPTION_LOG_FD:
        options->log_fd = (int)parse_number("--log-fd", optarg, 1, INT32_MAX);
        return true;
    case OPTION_FORMAT:
        options->output.format = parse_format(optarg, "table, csv, json");
        return true;
    case OPTION_DETAILS:
        return options->output.details = true;
    case OPTION_DELIMITER:
        options->output.delimiter = parse_delimiter("--delimiter", optarg);
        return true;
    case 'x':
        options->separator = strcmp(optarg, "\\t") == 0 ? "\t" : optarg;
        return true;
    case 'j':
        return options->is_perf_json = true;
    case 'B':
    case OPTION_NO_BIG_NUM:
        options->output.groups_digits = option == 'B';
        return true;
    case 'v':
        options->config.debug = stderr;
        return true;
    default:
        return false;
    }
}

static int take_split_option(struct stat_options *options, int option)
{
    const psc_split split = option == 'A'                 ? PSC_SPLIT_CPU
                            : option == OPTION_PER_CORE   ? PSC_SPLIT_CORE
                            : option == OPTION_PER_SOCKET ? PSC_SPLIT_SOCKET
                                                          : PSC_SPLIT_THREAD;
    if (options->config.split && options->config.split != split)
        return usage_error("choose one of -A, --per-core, --per-socket and --per-thread");
    options->config.split = (uint8_t)split;
    return 0;
}

static bool is_subcommand(char *const *command)
{
    return *command && strcmp(command[-1], "--") != 0 &&
           (strcmp(*command, "record") == 0 || strcmp(*command, "report") == 0);
}

static int check_run(const struct stat_options *options, const struct event_choice *choice)
{
    const psc_config *config = &options->config;
    const bool is_cpu_wide = config->all_processes || config->cgroup;
    if (options->run_count > 1 && options->interval)
        return usage_error("-r and -I cannot be combined; a mean over runs has no intervals");
    if (options->run_count > 1 && !*options->command)
        return usage_error("-r repeats a command; give one after --");
    if (is_subcommand(options->command))
        return usage_error("perf's `stat %s` is not here; keep counts with -o FILE.json, and set two such "
                           "files side by side with `perfscope compare`",
                           *options->command);
    if (config->cgroup && strchr(config->cgroup, ','))
        return usage_error("-G takes one cgroup; run stat once for each");
    if (options->interval_count && !options->interval)
        return usage_error("--interval-count needs -I");
    if (config->exclude_user && config->exclude_kernel)
        return usage_error("--all-user and --all-kernel cannot be combined");
    if (choice->is_null && (options->events || choice->detail || choice->top_down_level))
        return usage_error("-n counts no events; leave out -e, -M, -d and --topdown");
    if (options->excludes_children && is_cpu_wide)
        return usage_error("-i is for a command, -p or -t; whole CPUs and cgroups count every task");
    if (config->split == PSC_SPLIT_THREAD && !config->pids && !config->tids)
        return usage_error("--per-thread needs -p or -t");
    if (config->split && config->split != PSC_SPLIT_THREAD && !is_cpu_wide)
        return usage_error("-A, --per-core and --per-socket need -a, -C or -G");
    return 0;
}

static int choose_format(struct stat_options *options)
{
    psc_output *output = &options->output;
    if (options->log_fd >= 0 && options->path)
        return usage_error("-o and --log-fd cannot be combined");
    if (options->appends && options->log_fd < 0 && (!options->path || strcmp(options->path, "-") == 0))
        return usage_error("--append needs a file; give one with -o");
    if (prints_as_perf(options)) {
        const bool has_other = (options->separator && options->is_perf_json) || output->format ||
                               output->details || output->delimiter || output->groups_digits;
        return has_other
                   ? usage_error("-x and -j print perf's formats, and go with no other option of the format")
                   : 0;
    }
    output->format = format_for_path(output->format, options->path, "table, csv, json");
    if (!output->format)
        output->format = output->delimiter ? PSC_FORMAT_CSV
                         : output->details ? PSC_FORMAT_JSON
                                           : PSC_FORMAT_TABLE;
    if (output->delimiter && output->format != PSC_FORMAT_CSV)
        return usage_error("--delimiter is for CSV");
    if (output->details && output->format == PSC_FORMAT_TABLE)
        return usage_error("--details is for JSON and CSV; the table always has the standing");
    if (output->groups_digits && output->format != PSC_FORMAT_TABLE)
        return usage_error("-B is for the table");
    return 0;
}

/* The kernel keeps user and system time for a process, and gives it to its parent. */
static bool has_cpu_times(const struct stat_options *options)
{
    const psc_config *config = &options->config;
    return !config->pids && !config->tids && !config->all_processes && !config->cgroup &&
           !options->excludes_children;
}

static void complete_events(struct stat_options *options, const struct event_choice *choice)
{
    const bool is_ours = !prints_as_perf(options);
    const bool is_default = !options->events && !choice->top_down_level && !choice->is_null;
    const bool is_cpu_wide = options->config.all_processes || options->config.cgroup;
    const char **events = &options->events;
    if (is_default && !is_ours && is_cpu_wide)
        append_to_list(events, "cpu-clock");
    if (is_default)
        append_to_list(events, *events ? strchr(default_events, ',') + 1 : default_events);
    for (size_t i = 0; i < choice->detail && i < sizeof details / sizeof *details; i++)
        append_to_list(events, details[i].events);
    for (size_t i = 0; is_ours && i < choice->detail && i < 2; i++)
        append_to_list(events, details[i].metrics);
    if (choice->top_down_level >= 1)
        append_to_list(events, "TopdownL1");
    if (choice->top_down_level >= 2)
        append_to_list(events, "TopdownL2");
    if (is_default && is_ours)
        append_to_list(events, default_metrics);

    const bool shows_times = is_default || choice->is_null || options->output.format == PSC_FORMAT_TABLE;
    if (!is_ours || shows_times || options->interval)
        append_to_list(events, is_ours ? "seconds" : UNSEEN_WALL_TIME);
    if (is_ours && shows_times && !options->interval && has_cpu_times(options))
        append_to_list(events, "user_time,system_time");
}

int parse_stat_options(struct stat_options *options, int argc, char **argv)
{
    *options = (struct stat_options){.run_count = 1, .log_fd = -1, .output.size = sizeof options->output};
    struct event_choice choice = {0};
    int status = 0;
    for (int option; !status && (option = next_option(argc, argv, "+e:M:dniAr:SI:D:o:x:jBv" TARGET_LETTERS,
                                                      long_options)) != -1;) {
        if (!take_event_option(options, &choice, option) && !take_run_option(options, option) &&
            !take_output_option(options, option))
            status = take_split_option(options, option);
    }
    options->command = argv + optind;
    options->config.keep_going = !options->config.strict;
    if (status || (status = check_run(options, &choice)) || (status = choose_format(options)))
        return status;
    complete_events(options, &choice);
    return 0;
}
