/* perfscope memory: which types and fields the time went to. */
#include "input.h"
#include "sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: perfscope memory [options] -- COMMAND [ARGUMENT...]\n"
    "       perfscope memory [options] -p PID [-- sleep SECONDS]\n"
    "       perfscope memory [options] FILE\n"
    "\n"
    "Show which types and fields a program waits for, and what to change. The program needs debug\n"
    "information (-g), and nothing else. FILE is a recording, as from `perfscope record -e memory`.\n"
    "\n"
    "  -p PID                 sample these running processes until they end, or until Ctrl-C\n"
    "  -t TID                 the same for threads\n"
    "  -e, --event NAME       what to sample, such as page-faults; default: memory, which is PEBS, IBS or a\n"
    "                         timer. Of a recording, only this event\n"
    "  -F, --freq HZ          samples a second\n"
    "      --save FILE        also keep the recording\n"
    "  -o, --output FILE      write here instead of to standard output\n"
    "      --html FILE        write a page instead\n"
    "      --source           put the source text around the sampled lines into the page\n"
    "      --source-dir DIR   the same, and look for source files here first\n"
    "      --format FORMAT    table (the default), json, csv or html\n"
    "      --type NAME        only this type\n"
    "      --top N            this many rows in each list\n"
    "      --details          leave nothing out of the table, and fold no members\n"
    "\n" FILTER_HELP "\n"
    "For symbols:\n"
    "      --no-demangle      keep the linker's names\n"
    "      --symfs DIR        look for the recorded binaries under this directory\n"
    "      --debug-dir DIR    look for debug files in DIR/.build-id before /usr/lib/debug\n";

static const char formats[] = "table, csv, json, html";

enum {
    OPTION_HTML = OPTION_AFTER_INPUT,
    OPTION_SOURCE,
    OPTION_SOURCE_DIRECTORY,
    OPTION_TOP,
    OPTION_TYPE,
    OPTION_DETAILS,
    OPTION_SAVE
};

static const struct option options[] = {
    {"html", required_argument, NULL, OPTION_HTML},
    {"source", no_argument, NULL, OPTION_SOURCE},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIRECTORY},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"type", required_argument, NULL, OPTION_TYPE},
    {"top", required_argument, NULL, OPTION_TOP},
    {"details", no_argument, NULL, OPTION_DETAILS},
    {"save", required_argument, NULL, OPTION_SAVE},
    {"freq", required_argument, NULL, 'F'},
    INPUT_OPTIONS,
    {0},
};

struct memory_request {
    struct request request;
    struct sampling sampling;
    const char *page;
    char **command; /* empty for none */
    bool has_target;
};

static void take_option(struct memory_request *memory, int option)
{
    psc_output *output = &memory->request.output;
    if (option == OPTION_HTML)
        memory->page = optarg;
    else if (option == OPTION_SOURCE)
        output->embeds_source = true;
    else if (option == OPTION_SOURCE_DIRECTORY)
        output->embeds_source = (output->source_directory = optarg) != NULL;
    else if (option == OPTION_FORMAT)
        output->format = parse_format(optarg, formats);
    else if (option == OPTION_TYPE)
        output->select = optarg;
    else if (option == OPTION_TOP)
        output->max_rows = (uint32_t)parse_number("--top", optarg, 1, UINT32_MAX);
    else if (option == OPTION_DETAILS)
        output->details = true;
    else if (option == OPTION_SAVE)
        memory->sampling.options.path = optarg;
    else if (option == 'F')
        memory->sampling.trigger.frequency = parse_number("-F", optarg, 1, UINT32_MAX);
    else if (option == 'p' || option == 't')
        memory->has_target = take_target_option(&memory->sampling.target, option);
    else
        take_input_option(&memory->request, option);
}

static bool is_live(const struct memory_request *memory)
{
    return memory->has_target || *memory->command;
}

/* Without a recording to filter, --pid and --tid can only mean what -p and -t do. */
static void take_filters_as_target(struct memory_request *memory)
{
    psc_pass_options *pass = &memory->request.pass;
    const char **list = pass->pids ? &pass->pids : &pass->tids;
    if (!*list || memory->has_target || !(optarg = strdup(*list)))
        return;
    memory->has_target = take_target_option(&memory->sampling.target, pass->pids ? 'p' : 't');
    free(optarg);
    *list = NULL;
}

static int take_source(struct memory_request *memory, int argc, char **argv)
{
    const bool names_file = optind < argc || memory->request.input;
    if (!names_file)
        take_filters_as_target(memory);
    if (is_live(memory))
        return names_file
                   ? usage_error("name a recording, a process or a command, and put -- before a command")
                   : 0;
    if (argc - optind > 1 ||
        (optind < argc && access(argv[optind], X_OK) == 0 && !strstr(argv[optind], ".data")))
        return usage_error("put -- before a command: perfscope memory -- %s", argv[optind]);
    if (memory->sampling.options.path || memory->sampling.trigger.frequency)
        return usage_error("--save and -F are for a command or a process, and not for a recording");
    if (!names_file && access("perf.data", F_OK) != 0)
        return usage_error("name a command after --, a process with -p, or a recording");
    return take_input_name(&memory->request, argc, argv);
}

static int parse_request(struct memory_request *memory, int argc, char **argv)
{
    struct request *request = &memory->request;
    int own = 1;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    memory->command = argv + own + (own < argc);
    for (int option; (option = next_option(own, argv, "i:o:e:p:t:F:", options)) != -1;)
        take_option(memory, option);

    if (memory->page && (request->path || request->output.format))
        return usage_error("--html writes the whole page to its own file: leave out -o and --format");
    if (memory->page) {
        request->path = memory->page;
        request->output.format = PSC_FORMAT_HTML;
    }
    take_format_of_path(request, formats);
    if (request->output.embeds_source && request->output.format != PSC_FORMAT_HTML)
        return usage_error("--source is for the page that --html writes");
    request->profile.rows_with_lines = 1; /* the page looks up its own */
    return take_source(memory, own, argv);
}

/* Sampling blocks SIGPIPE. Once the recording is whole, a reader such as `head` may end us in silence. */
static void allow_broken_pipe(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

/* What a program is to read must not have the command's output in it, so that goes to standard error. */
static int sample(struct memory_request *memory, int *command_status, psc_recording **recording)
{
    struct request *request = &memory->request;
    struct sampling *sampling = &memory->sampling;
    const char *event = request->pass.event ? request->pass.event : "memory";
    const bool is_clock = strstr(event, "-clock") != NULL;
    sampling->events = event;
    sampling->is_quiet = true;
    sampling->options.cache_binaries = sampling->options.path != NULL;
    sampling->trigger.with_timer = true;
    sampling->values = BASIC_VALUES | (request->pass.cpus ? PSC_CPU_ID : 0);
    if (strcmp(event, "memory") != 0)
        sampling->values |= is_clock ? PSC_USER_REGISTERS | PSC_USER_STACK : PSC_LOGICAL_MEMORY_ADDRESS;
    sampling->options.user_stack_size = is_clock ? MEMORY_STACK_SIZE : 0;
    request->pass.event = NULL;

    const bool is_diverted =
        (!request->path || strcmp(request->path, "-") == 0) && request->output.format > PSC_FORMAT_TABLE;
    const int kept = is_diverted ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (is_diverted && (kept < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
        return fail("cannot keep the command's output apart from the report: %s", strerror(errno));
    const int status = sample_workload(sampling, memory->command, command_status, recording);
    if (is_diverted && (dup2(kept, STDOUT_FILENO) < 0 || close(kept) < 0))
        return fail("cannot write to standard output: %s", strerror(errno));
    if (!request->path)
        allow_broken_pipe();
    return status;
}

static int write_report(const psc_recording *recording, const struct request *request, FILE *out)
{
    psc_memory_report *report =
        psc_memory_report_new(recording, PSC_OPTS(psc_memory_options, .pass = &request->pass));
    const bool is_page = report && request->output.format == PSC_FORMAT_HTML;
    psc_profile *profile = is_page ? psc_profile_new(recording, &request->profile) : NULL;
    end_progress();
    const bool failed =
        !report || (is_page ? psc_memory_report_write_page(report, profile, out, &request->output)
                            : psc_memory_report_write(report, out, &request->output)) < 0;
    const int status = failed ? fail_in_library() : 0;
    const bool has_shown_warnings = request->output.format <= PSC_FORMAT_TABLE && !request->path;
    for (size_t i = 0; !has_shown_warnings && psc_memory_report_warning(report, i); i++)
        warning(psc_memory_report_warning(report, i));
    psc_profile_free(profile);
    psc_memory_report_free(report);
    return status;
}

static int run(int argc, char **argv)
{
    struct memory_request memory = {.sampling = DEFAULT_SAMPLING};
    struct destination destination;
    begin_request(&memory.request);
    int status = parse_request(&memory, argc, argv), command_status = 0;
    if (status || (status = open_destination(&destination, memory.request.path, stdout)))
        return status;

    psc_recording *recording = NULL;
    if (is_live(&memory))
        status = sample(&memory, &command_status, &recording);
    else if (!(recording = read_input(&memory.request)))
        status = EXIT_FAILURE;
    status = close_destination(
        &destination, status ? status : write_report(recording, &memory.request, destination.stream));
    if (status == 0 && psc_recording_describe(recording)->is_truncated)
        status = EXIT_FAILURE;
    psc_recording_free(recording);
    return status ? status : command_status;
}

const struct command memory_command = {
    "memory", "show which types and fields the time went to, and what to change", help, run};
