/* perfscope script: each sample as the text of `perf script`. */
#include "input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: perfscope script [FILE] [options]\n"
    "\n"
    "Print each sample as `perf script` does. FILE is perf.data by default, and - is standard input.\n"
    "\n"
    "  -F, --fields LIST      the fields of a line; +FIELD and -FIELD change the default ones, and\n"
    "                         hw:, sw:, trace:, raw: or break: before the list limits it to those events\n"
    "  -G, --hide-call-graph  only the sampled instruction, without its callers\n"
    "      --max-stack N      only so many frames of each stack\n"
    "      --no-inline        no frames for inlined calls, which unwound stacks have by default\n"
    "      --ns               times with nine decimals\n"
    "      --reltime          times since the first line\n"
    "      --deltatime        times since the line before\n"
    "      --header           begin with comments on the machine and the events\n"
    "      --full-source-path in the field srcline\n"
    "      --show-switch-events, --show-task-events, --show-mmap-events, --show-lost-events\n"
    "                         print these records too\n"
    "  -f, --force            as in perf; a file is read whoever owns it\n" INPUT_HELP "\n"
    "Fields:\n"
    "  comm pid tid cpu misc time period event trace addr data_src weight ins_lat ip sym symoff dso\n"
    "  srcline iregs uregs brstack brstacksym phys_addr data_page_size code_page_size\n"
    "\n" FILTER_HELP "\n" SYMBOL_HELP;

enum {
    OPTION_MAX_STACK = OPTION_AFTER_INPUT,
    OPTION_NS,
    OPTION_RELTIME,
    OPTION_DELTATIME,
    OPTION_HEADER,
    OPTION_FULL_SOURCE_PATH,
    OPTION_SHOW = 1 << 12, /* with a psc_record_kind */
};

static const struct option options[] = {
    {"fields", required_argument, NULL, 'F'},
    {"hide-call-graph", no_argument, NULL, 'G'},
    {"force", no_argument, NULL, 'f'},
    {"max-stack", required_argument, NULL, OPTION_MAX_STACK},
    {"ns", no_argument, NULL, OPTION_NS},
    {"reltime", no_argument, NULL, OPTION_RELTIME},
    {"deltatime", no_argument, NULL, OPTION_DELTATIME},
    {"header", no_argument, NULL, OPTION_HEADER},
    {"full-source-path", no_argument, NULL, OPTION_FULL_SOURCE_PATH},
    {"show-switch-events", no_argument, NULL, OPTION_SHOW | PSC_RECORD_CONTEXT_SWITCH},
    {"show-task-events", no_argument, NULL, OPTION_SHOW | PSC_RECORD_TASK},
    {"show-mmap-events", no_argument, NULL, OPTION_SHOW | PSC_RECORD_MAPPING},
    {"show-lost-events", no_argument, NULL, OPTION_SHOW | PSC_RECORD_LOSS},
    INPUT_OPTIONS,
    {0},
};

/* The library separates the lists of repeated options by spaces, and perf allows those within one. */
static void add_fields(psc_script_options *script, const char *list)
{
    static char lists[4096];
    size_t length = strlen(lists);
    if (length + strlen(list) + 2 > sizeof lists)
        exit(usage_error("the lists of fields are longer than %zu characters", sizeof lists));
    lists[length++] = ' ';
    for (; *list; list++) {
        if (*list != ' ' || !strchr(" ,:", lists[length - 1]))
            lists[length++] = (char)(*list == ' ' ? ',' : *list);
    }
    script->fields = lists;
}

static void take_option(struct request *request, psc_script_options *script, int option)
{
    if (option == OPTION_INLINE || option == OPTION_NO_INLINE)
        script->exclude_inlined = option == OPTION_NO_INLINE;
    if (option == 'F')
        add_fields(script, optarg);
    else if (option == 'G')
        script->exclude_callchains = true;
    else if (option == OPTION_MAX_STACK)
        script->max_stack = (uint32_t)parse_number("--max-stack", optarg, 1, UINT32_MAX);
    else if (option == OPTION_NS)
        script->nanoseconds = true;
    else if (option == OPTION_RELTIME || option == OPTION_DELTATIME)
        script->time = option == OPTION_RELTIME ? PSC_SCRIPT_TIME_RELATIVE : PSC_SCRIPT_TIME_DELTA;
    else if (option == OPTION_HEADER)
        script->header = true;
    else if (option == OPTION_FULL_SOURCE_PATH)
        script->full_source_paths = true;
    else if (option & OPTION_SHOW)
        script->kinds |= (uint32_t)(option & ~OPTION_SHOW);
    else
        take_input_option(request, option == 'S' ? OPTION_FUNCTION : option);
}

static int write_script(const psc_recording *recording, struct request *request,
                        const psc_script_options *script)
{
    /* Its fields can hold all that the recording does. */
    const mode_t mode =
        psc_recording_export_mode(recording, PSC_OPTS(psc_output, .format = PSC_FORMAT_PERF_DATA));
    struct destination destination;
    if (open_private_destination(&destination, request->path, stdout, mode) != 0)
        return EXIT_FAILURE;
    if (isatty(fileno(destination.stream)))
        request->pass.progress = NULL; /* it would be drawn between the lines */
    return close_rows(&destination, psc_recording_write_script(recording, destination.stream, script));
}

static int run(int argc, char **argv)
{
    struct request request;
    begin_request(&request);
    psc_script_options script = {.size = sizeof script, .pass = &request.pass, .warn = request.output.warn};
    for (int option; (option = next_option(argc, argv, INPUT_LETTERS "F:GfS:", options)) != -1;)
        take_option(&request, &script, option);
    const int status = take_input_name(&request, argc, argv);
    if (status)
        return status;
    psc_recording *recording = read_input(&request);
    if (!recording)
        return EXIT_FAILURE;
    return finish_input(recording, &request, write_script(recording, &request, &script));
}

const struct command script_command = {"script", "print each sample as `perf script` does", help, run};
