#include "sampled_events.h"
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
    OPTION_ALL_USER,
    OPTION_ALL_KERNEL,
    OPTION_KERNEL_CALLCHAINS,
    OPTION_STRICT_FREQUENCY,
    OPTION_ALWAYS_SO,        /* perf's users ask for what is done anyway */
    OPTION_FIRST_VALUE_FLAG, /* and those after it, in the order of `value_flags` */
};

/* perf's options that ask for one more value. */
static const struct {
    const char *name;
    uint64_t value;
} value_flags[] = {
    {"sample-cpu", PSC_CPU_ID},
    {"switch-events", PSC_CONTEXT_SWITCH},
    {"all-cgroups", PSC_CGROUP},
    {"phys-data", PSC_PHYSICAL_MEMORY_ADDRESS},
    {"data-page-size", PSC_DATA_PAGE_SIZE},
    {"code-page-size", PSC_CODE_PAGE_SIZE},
    {"transaction", PSC_HARDWARE_TRANSACTION_ABORT},
    {"sample-identifier", PSC_SAMPLE_ID},
};

enum { VALUE_FLAG_COUNT = sizeof value_flags / sizeof *value_flags };

struct request {
    struct sampling sampling;
    const char *output;
    const char *call_graph; /* the last that was given */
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
    "      --strict-freq      fail if -F is above the kernel's limit, instead of lowering it\n"
    "  -o, --output FILE      where to record (default: perf.data); '-' for standard output. %r, %h\n"
    "                         and %p become the MPI rank, host and pid. The last file stays as FILE.old\n"
    "  -z, --compression-level[=N]  compress with zstd (default: level 1)\n"
    "  -D, --delay MS         start to sample so long after the command has started\n"
    "  -i, --no-inherit       leave out the threads and processes that the target starts\n"
    "      --all-user, --all-kernel  sample only there\n"
    "      --values LIST      what a sample holds (default: timestamp,period,thread_id,\n"
    "                         logical_instruction_pointer); the options below add to it\n"
    "  -g                     callchains, unwound while recording; they need no frame pointers\n"
    "      --call-graph HOW   callchains as perf takes them: fp[,DEPTH], dwarf[,STACK_BYTES] or lbr\n"
    "      --kernel-callchains  with -g, only the kernel's part\n"
    "  -d, --data             data addresses and their source\n"
    "  -W, --weight           latencies\n"
    "  -b, --branch-any       the latest taken branches\n"
    "  -j, --branch-filter LIST  those of a kind, such as any_call,u\n"
    "      --counters LIST    events and metrics to read at each sample; or write -e '{a,b}:S'\n"
    "      --user-regs[=LIST] user-space registers (default: all general ones)\n"
    "  -I, --intr-regs[=LIST] registers at the interrupt\n"
    "  -T, --timestamp, -P, --period, -R, --raw-samples, --sample-cpu, --sample-identifier,\n"
    "      --switch-events, --all-cgroups, --phys-data, --data-page-size, --code-page-size,\n"
    "      --transaction      one more value each, as in perf\n"
    "  -k, --clockid NAME     monotonic (default), monotonic_raw, realtime, boottime or tai\n"
    "  -m, --mmap-pages N     pages in each ring, or a size such as 4M\n" TARGET_HELP
    "      --event-file FILE  add the events and metrics of a file\n"
    "  -N, --no-buildid-cache keep no copies of the sampled binaries in ~/.debug\n"
    "  -B, --no-buildid       the same\n"
    "      --buildid-all, --buildid-mmap, --no-bpf-event  always so, and taken for perf's sake\n"
    "  -q, --quiet            print nothing but errors\n"
    "  -v, --verbose          print what is asked of the kernel\n";

static void take_call_graph(struct request *request, const char *text)
{
    const size_t length = strcspn(text, ",");
    const char *number = text[length] ? text + length + 1 : NULL;
    psc_sampler_options *options = &request->sampling.options;
    request->sampling.values |= PSC_CALLCHAIN;
    if (length == 2 && strncmp(text, "fp", length) == 0) {
        options->frame_pointer_callchain = true;
        options->callchain_depth =
            number ? (uint32_t)parse_number("--call-graph fp", number, 1, UINT16_MAX) : 0;
    } else if (length == 5 && strncmp(text, "dwarf", length) == 0) {
        options->user_stack_size =
            number ? (uint32_t)parse_number("--call-graph dwarf", number, 8, 65528) : 0;
        options->exclude_user_callchain = true;
        request->sampling.values |= PSC_USER_STACK;
    } else if (strcmp(text, "lbr") == 0) {
        append_to_list(&options->branch_filter, "stack,u,no_flags,no_cycles");
        options->frame_pointer_callchain = true; /* readers put the branches behind its mark of user space */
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
    case OPTION_KERNEL_CALLCHAINS:
        options->exclude_user_callchain = true;
        break;
    case OPTION_CALL_GRAPH:
        request->call_graph = optarg;
        break;
    case 'T':
        request->sampling.values |= PSC_TIMESTAMP;
        break;
    case 'P':
        request->sampling.values |= PSC_PERIOD;
        break;
    case 'R':
        request->sampling.values |= PSC_RAW;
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
    case 'I':
        options->kernel_registers = optarg ? optarg : "";
        break;
    default:
        if (option < OPTION_FIRST_VALUE_FLAG)
            return false;
        request->sampling.values |= value_flags[option - OPTION_FIRST_VALUE_FLAG].value;
    }
    return true;
}

static bool take_trigger_option(struct request *request, int option)
{
    switch (option) {
    case 'e':
        refuse_absent_event_term(optarg);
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
    case OPTION_STRICT_FREQUENCY:
        request->sampling.has_strict_frequency = true;
        break;
    default:
        return false;
    }
    return true;
}

static void take_option(struct request *request, int option)
{
    switch (option) {
    case 'o':
        request->output = optarg;
        break;
    case 'k':
        request->sampling.options.clock = parse_clock(optarg);
        break;
    case 'm':
        request->sampling.options.ring_pages = parse_ring_pages(optarg);
        break;
    case 'z':
        request->sampling.options.compression_level = optarg ? (uint8_t)parse_number("-z", optarg, 0, 22) : 1;
        break;
    case 'D':
        request->sampling.delay_ms = (int)parse_number("-D", optarg, 0, INT32_MAX);
        break;
    case 'i':
        request->sampling.skips_children = true;
        break;
    case OPTION_ALL_USER:
        request->sampling.target.exclude_kernel = request->sampling.target.exclude_hypervisor = true;
        break;
    case OPTION_ALL_KERNEL:
        request->sampling.target.exclude_user = true;
        break;
    case OPTION_ALWAYS_SO:
        break;
    case 'B':
    case 'N':
        request->sampling.options.cache_binaries = false;
        break;
    case 'q':
        request->sampling.is_quiet = true;
        break;
    case 'v':
        request->sampling.target.debug = stderr;
        break;
    default:
        if (!take_trigger_option(request, option) && !take_value_option(request, option) &&
            !take_target_option(&request->sampling.target, option))
            take_catalog_option(&request->sampling.catalog, option);
    }
}

static const struct option named_options[] = {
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
    {"intr-regs", optional_argument, NULL, 'I'},
    {"clockid", required_argument, NULL, 'k'},
    {"mmap-pages", required_argument, NULL, 'm'},
    {"event-file", required_argument, NULL, OPTION_EVENT_FILE},
    {"verbose", no_argument, NULL, 'v'},
    {"no-buildid-cache", no_argument, NULL, 'N'},
    {"quiet", no_argument, NULL, 'q'},
    {"timestamp", no_argument, NULL, 'T'},
    {"period", no_argument, NULL, 'P'},
    {"raw-samples", no_argument, NULL, 'R'},
    {"compression-level", optional_argument, NULL, 'z'},
    {"delay", required_argument, NULL, 'D'},
    {"no-inherit", no_argument, NULL, 'i'},
    {"all-user", no_argument, NULL, OPTION_ALL_USER},
    {"all-kernel", no_argument, NULL, OPTION_ALL_KERNEL},
    {"kernel-callchains", no_argument, NULL, OPTION_KERNEL_CALLCHAINS},
    {"strict-freq", no_argument, NULL, OPTION_STRICT_FREQUENCY},
    {"no-buildid", no_argument, NULL, 'B'},
    {"buildid-all", no_argument, NULL, OPTION_ALWAYS_SO},
    {"buildid-mmap", no_argument, NULL, OPTION_ALWAYS_SO},
    {"no-bpf-event", no_argument, NULL, OPTION_ALWAYS_SO},
    TARGET_OPTIONS,
};

static void take_options(struct request *request, int argc, char **argv)
{
    enum { NAMED_COUNT = sizeof named_options / sizeof *named_options };
    struct option options[NAMED_COUNT + VALUE_FLAG_COUNT + 1] = {0};
    memcpy(options, named_options, sizeof named_options);
    for (int i = 0; i < VALUE_FLAG_COUNT; i++)
        options[NAMED_COUNT + i] =
            (struct option){value_flags[i].name, no_argument, NULL, OPTION_FIRST_VALUE_FLAG + i};

    static const char letters[] = "+e:c:F:o:gdWbj:k:m:vqNBTPRI::z::D:i" TARGET_LETTERS;
    for (int option; (option = next_option(argc, argv, letters, options)) != -1;)
        take_option(request, option);
}

static int choose_output(psc_sampler_options *options, const char *output)
{
    options->wait_for_reader = true;
    if (strcmp(output, "-") == 0 || strcmp(output, "/dev/stdout") == 0)
        return isatty(STDOUT_FILENO)
                   ? usage_error("a recording is not for a terminal; pipe it into a program, or name a file")
                   : 0;
    options->keep_old_file = true;
    options->path = psc_path_expand(output);
    return options->path ? 0 : usage_error("%s", psc_last_error());
}

static int parse_request(struct request *request, int argc, char **argv)
{
    struct sampling *sampling = &request->sampling;
    const psc_config *target = &sampling->target;
    take_options(request, argc, argv);
    if (sampling->options.exclude_user_callchain &&
        (request->call_graph || !(sampling->values & PSC_CALLCHAIN)))
        return usage_error("--kernel-callchains goes with -g, and not with --call-graph");
    if (request->call_graph)
        take_call_graph(request, request->call_graph);
    if (sampling->events)
        split_leader_sampling(&sampling->events, &sampling->options.counters);
    sampling->has_strict_frequency &= !sampling->wants_highest_frequency;

    if (sampling->trigger.period && sampling->trigger.frequency)
        return usage_error("-c and -F exclude each other; give a period or a frequency");
    if (target->exclude_user && target->exclude_kernel)
        return usage_error("--all-user and --all-kernel exclude each other");
    if (sampling->skips_children && (target->all_processes || target->cgroup))
        return usage_error("-i needs a command, -p or -t: whole CPUs and cgroups include every thread");
    /* Only a timer tells what accesses cost. Who gives a period asks for the hardware's events alone. */
    sampling->trigger.with_timer = !sampling->trigger.period;
    sampling->values |= request->chosen_values ? request->chosen_values : BASIC_VALUES;
    if (target->all_processes || target->cgroup)
        sampling->values |= PSC_CPU_ID;
    return choose_output(&sampling->options, request->output);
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
    options->cache_binaries = true;
    int status = parse_request(&request, argc, argv);
    if (!status && !options->path)
        status = take_standard_output(options);
    if (status)
        return status;

    int command_status;
    status = sample_workload(&request.sampling, argv + optind, &command_status, NULL);
    if (options->stream)
        fclose(options->stream);
    free((void *)(uintptr_t)options->path);
    return status ? status : command_status;
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a command, tasks or CPUs into a perf.data file",
    .help = help,
    .run = run_record,
};
