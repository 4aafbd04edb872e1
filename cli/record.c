#include "sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_CALL_GRAPH = OPTION_OWN,
    OPTION_VALUES,
    OPTION_COUNTERS,
    OPTION_USER_REGISTERS,
    OPTION_KERNEL_REGISTERS,
};

struct request {
    struct sampling sampling;
    const char *output;
    uint64_t chosen_values; /* by --values, in place of the basic ones */
};

static const char help[] =
    "usage: perfscope record [OPTIONS] [-- COMMAND [ARGUMENTS]]\n"
    "\n"
    "Sample a command, running tasks or whole CPUs into a perf.data file.\n"
    "\n"
    "  -e, --event LIST       what takes the samples (default: cycles, or cpu-clock without a PMU);\n"
    "                         'memory' picks the best way to sample data accesses\n"
    "  -c, --count N          one sample in N events; for the clocks, nanoseconds\n"
    "  -F, --freq HZ          so many samples a second, or 'max' (default: 4000 for clocks and\n"
    "                         hardware events; other events are sampled every time)\n"
    "  -o, --output FILE      where to record (default: perf.data); '-' for standard output\n"
    "      --values LIST      what a sample holds (default: timestamp,period,thread_id,\n"
    "                         logical_instruction_pointer); the options below add to it\n"
    "  -g                     callchains, by frame pointers\n"
    "      --call-graph HOW   callchains: fp[,DEPTH], dwarf[,STACK_BYTES] or lbr\n"
    "  -d, --data             data addresses and their source\n"
    "  -W, --weight           latencies\n"
    "  -b, --branch-any       the latest taken branches\n"
    "  -j, --branch-filter LIST  those of a kind, such as any_call,u\n"
    "      --counters LIST    events and metrics to read at each sample\n"
    "      --user-regs[=LIST] user-space registers (default: all general ones)\n"
    "      --intr-regs[=LIST] registers at the interrupt\n"
    "  -k, --clockid NAME     monotonic (default), monotonic_raw, realtime, boottime or tai\n"
    "  -m, --mmap-pages N     pages in each ring, or a size such as 4M\n" TARGET_HELP
    "      --event-file FILE  add the events and metrics of a file\n"
    "  -v, --verbose          print what is asked of the kernel\n";

static void take_call_graph(struct request *request, const char *text)
{
    const size_t length = strcspn(text, ",");
    const char *number = text[length] ? text + length + 1 : NULL;
    psc_sampler_options *options = &request->sampling.options;
    request->sampling.values |= PSC_CALLCHAIN;
    if (length == 2 && strncmp(text, "fp", length) == 0) {
        options->callchain_depth =
            number ? (uint32_t)parse_number("--call-graph fp", number, 1, UINT16_MAX) : 0;
    } else if (length == 5 && strncmp(text, "dwarf", length) == 0) {
        options->user_stack_size =
            number ? (uint32_t)parse_number("--call-graph dwarf", number, 8, 65528) : 0;
        options->exclude_user_callchain = true;
        request->sampling.values |= PSC_USER_STACK;
    } else if (strcmp(text, "lbr") == 0) {
        append_to_list(&options->branch_filter, "stack,u,no_flags,no_cycles");
        options->exclude_user_callchain = true;
    } else {
        exit(usage_error("--call-graph takes fp[,DEPTH], dwarf[,STACK_BYTES] or lbr, not '%s'", text));
    }
}

static psc_clock parse_clock(const char *text)
{
    static const struct {
        const char *name, *short_name, *number;
        psc_clock clock;
    } clocks[] = {
        {"monotonic", "mono", "1", PSC_CLOCK_MONOTONIC},
        {"monotonic_raw", "raw", "4", PSC_CLOCK_MONOTONIC_RAW},
        {"realtime", "real", "0", PSC_CLOCK_REALTIME},
        {"boottime", "boot", "7", PSC_CLOCK_BOOTTIME},
        {"tai", "tai", "11", PSC_CLOCK_TAI},
    };
    const char *name = strncasecmp(text, "CLOCK_", 6) == 0 ? text + 6 : text;
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
        if (strcasecmp(name, clocks[i].name) == 0 || strcasecmp(name, clocks[i].short_name) == 0 ||
            strcmp(text, clocks[i].number) == 0)
            return clocks[i].clock;
    }
    exit(usage_error("-k takes monotonic, monotonic_raw, realtime, boottime or tai, not '%s'", text));
}

static uint32_t parse_ring_pages(const char *text)
{
    static const char units[] = "BKMG";
    const uint64_t page = (uint64_t)getpagesize(), limit = UINT64_C(1) << 30;
    const size_t digits = strspn(text, "0123456789");
    const char *unit = digits && text[digits] && !text[digits + 1] ? strchr(units, text[digits]) : NULL;
    if (!unit)
        return (uint32_t)parse_number("-m", text, 1, limit / page);

    const int shift = 10 * (int)(unit - units);
    const uint64_t number = strtoull(text, NULL, 10);
    if (number == 0 || number > limit >> shift)
        exit(usage_error("-m takes a size of up to 1G, not '%s'", text));
    return (uint32_t)(((number << shift) + page - 1) / page);
}

static bool take_value_option(struct request *request, int option)
{
    psc_sampler_options *options = &request->sampling.options;
    uint64_t values;
    switch (option) {
    case OPTION_VALUES:
        if (psc_values_parse(optarg, &values) < 0)
            exit(usage_error("%s", psc_last_error()));
        request->chosen_values |= values;
        break;
    case 'g':
        request->sampling.values |= PSC_CALLCHAIN;
        break;
    case OPTION_CALL_GRAPH:
        take_call_graph(request, optarg);
        break;
    case 'd':
        request->sampling.values |= PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE;
        break;
    case 'W':
        request->sampling.values |= PSC_WEIGHT | PSC_DATA_ACCESS_LATENCY | PSC_INSTRUCTION_LATENCY;
        break;
    case 'b':
    case 'j':
        append_to_list(&options->branch_filter, option == 'b' ? "any" : optarg);
        break;
    case OPTION_COUNTERS:
        append_to_list(&options->counters, optarg);
        break;
    case OPTION_USER_REGISTERS:
        options->user_registers = optarg ? optarg : "";
        break;
    case OPTION_KERNEL_REGISTERS:
        options->kernel_registers = optarg ? optarg : "";
        break;
    default:
        return false;
    }
    return true;
}

static void take_option(struct request *request, int option)
{
    switch (option) {
    case 'e':
        append_to_list(&request->sampling.events, optarg);
        break;
    case 'c':
        request->sampling.trigger.period = parse_number("-c", optarg, 1, INT64_MAX);
        break;
    case 'F':
        request->sampling.wants_highest_frequency = strcmp(optarg, "max") == 0;
        request->sampling.trigger.frequency =
            request->sampling.wants_highest_frequency ? INT32_MAX : parse_number("-F", optarg, 1, INT32_MAX);
        break;
    case 'o':
        request->output = optarg;
        break;
    case 'k':
        request->sampling.options.clock = parse_clock(optarg);
        break;
    case 'm':
        request->sampling.options.ring_pages = parse_ring_pages(optarg);
        break;
    case 'v':
        request->sampling.target.debug = stderr;
        break;
    default:
        if (!take_value_option(request, option) && !take_target_option(&request->sampling.target, option))
            take_catalog_option(&request->sampling.catalog, option);
    }
}

static int parse_request(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"event", required_argument, NULL, 'e'},
        {"count", required_argument, NULL, 'c'},
        {"freq", required_argument, NULL, 'F'},
        {"output", required_argument, NULL, 'o'},
        {"values", required_argument, NULL, OPTION_VALUES},
        {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
        {"data", no_argument, NULL, 'd'},
        {"weight", no_argument, NULL, 'W'},
        {"branch-any", no_argument, NULL, 'b'},
        {"branch-filter", required_argument, NULL, 'j'},
        {"counters", required_argument, NULL, OPTION_COUNTERS},
        {"user-regs", optional_argument, NULL, OPTION_USER_REGISTERS},
        {"intr-regs", optional_argument, NULL, OPTION_KERNEL_REGISTERS},
        {"clockid", required_argument, NULL, 'k'},
        {"mmap-pages", required_argument, NULL, 'm'},
        {"event-file", required_argument, NULL, OPTION_EVENT_FILE},
        {"verbose", no_argument, NULL, 'v'},
        TARGET_OPTIONS,
        {0},
    };
    for (int option;
         (option = next_option(argc, argv, "+e:c:F:o:gdWbj:k:m:v" TARGET_LETTERS, options)) != -1;)
        take_option(request, option);

    if (request->sampling.trigger.period && request->sampling.trigger.frequency)
        return usage_error("-c and -F exclude each other; give a period or a frequency");
    if (strcmp(request->output, "-") != 0 && strcmp(request->output, "/dev/stdout") != 0)
        request->sampling.options.path = request->output;
    else if (isatty(STDOUT_FILENO))
        return usage_error("a recording is not for a terminal; pipe it into a program, or name a file");
    request->sampling.values |= request->chosen_values ? request->chosen_values : BASIC_VALUES;
    if (request->sampling.target.all_processes || request->sampling.target.cgroup)
        request->sampling.values |= PSC_CPU_ID;
    return 0;
}

/* As perf does, so that the command's output does not end up among the records. */
static int take_standard_output(psc_sampler_options *options)
{
    const int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    options->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!options->stream || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail("cannot record to standard output: %s", strerror(errno));
    return 0;
}

static int run_record(int argc, char **argv)
{
    struct request request = {.sampling = DEFAULT_SAMPLING, .output = "perf.data"};
    psc_sampler_options *options = &request.sampling.options;
    int status = parse_request(&request, argc, argv);
    if (!status && !options->path)
        status = take_standard_output(options);
    if (status)
        return status;

    int command_status;
    status = sample_workload(&request.sampling, argv + optind, &command_status, NULL);
    if (options->stream)
        fclose(options->stream);
    return status ? status : command_status;
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a command, tasks or CPUs into a perf.data file",
    .help = help,
    .run = run_record,
};
