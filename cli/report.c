/* perfscope report: where the time went. */
#include "input.h"

#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: perfscope report [FILE] [options]\n"
    "\n"
    "Show where a recording's samples fell. FILE is perf.data by default, and - is standard input.\n"
    "A recording that is cut or damaged gives what is whole, a warning and the exit status 1.\n"
    "\n"
    "      --html FILE        write a page with a flame graph, functions and threads instead\n"
    "      --source           put the source text around the sampled lines into the page\n"
    "      --source-dir DIR   the same, and look for source files here first\n"
    "      --format FORMAT    table, csv, json or html; default: by the -o file's extension, else table\n"
    "  -s, --sort KEYS        what a row is: any of command, process, thread, cpu, label, module,\n"
    "                         function (the default) and line; with total, rank by that\n"
    "      --children         rank by total, not by self\n"
    "      --no-children      read no stacks and show no totals, which is faster\n"
    "      --callers FUNCTION rank those that call it\n"
    "      --callees FUNCTION rank what it calls\n"
    "      --top N            this many rows, or with 0 all; default: 25 in a table, else all\n"
    "      --percent-limit P  only the rows with at least P percent\n"
    "  -t, --field-separator C\n"
    "                         write CSV with this delimiter\n"
    "      --no-lines         look up no source lines, which saves reading debug information\n"
    "  -n, --stdio, -g none, -f, --force\n"
    "                         as in perf; here they are the default\n" INPUT_HELP "\n" FILTER_HELP
    "\n" PROFILE_HELP "\n" SYMBOL_HELP;

static const char formats[] = "table, csv, json, html";

enum {
    OPTION_HTML = OPTION_AFTER_INPUT,
    OPTION_SOURCE,
    OPTION_SOURCE_DIRECTORY,
    OPTION_TOP,
    OPTION_PERCENT_LIMIT,
    OPTION_NO_LINES,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_CALLERS,
    OPTION_CALLEES,
};
enum { TABLE_ROWS = 25 };

static const struct option options[] = {
    {"html", required_argument, NULL, OPTION_HTML},
    {"source", no_argument, NULL, OPTION_SOURCE},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIRECTORY},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"sort", required_argument, NULL, 's'},
    {"children", no_argument, NULL, OPTION_CHILDREN},
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN},
    {"callers", required_argument, NULL, OPTION_CALLERS},
    {"callees", required_argument, NULL, OPTION_CALLEES},
    {"top", required_argument, NULL, OPTION_TOP},
    {"percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT},
    {"field-separator", required_argument, NULL, 't'},
    {"force", no_argument, NULL, 'f'},
    {"no-lines", no_argument, NULL, OPTION_NO_LINES},
    {"stdio", no_argument, NULL, 'n'},
    {"show-nr-samples", no_argument, NULL, 'n'},
    {"call-graph", optional_argument, NULL, 'g'},
    INPUT_OPTIONS,
    PROFILE_OPTIONS,
    {0},
};

struct choices {
    const char *page, *top;
    int children; /* the last of the two options, or 0 */
};

static float parse_percent(const char *text)
{
    char *end;
    const float percent = strtof(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
        exit(usage_error("--percent-limit takes a number from 0 to 100, not '%s'", text));
    return percent;
}

/* As in perf, the value may be the next word, or absent. */
static void take_call_graph(char **argv)
{
    const char *value = optarg ? optarg : argv[optind] ? argv[optind++] : "";
    if (strcmp(value, "none") != 0)
        exit(usage_error("the table has no call graphs; use --callers FUNCTION, --callees FUNCTION or "
                         "--html FILE, or `perfscope export --format folded`"));
}

static void take_option(struct request *request, struct choices *choices, int option)
{
    if (option == OPTION_HTML)
        choices->page = optarg;
    else if (option == OPTION_SOURCE)
        request->output.embeds_source = true;
    else if (option == OPTION_SOURCE_DIRECTORY)
        request->output.embeds_source = (request->output.source_directory = optarg) != NULL;
    else if (option == OPTION_FORMAT)
        request->output.format = parse_format(optarg, formats);
    else if (option == 's')
        append_to_list(&request->profile.keys, optarg);
    else if (option == OPTION_CHILDREN || option == OPTION_NO_CHILDREN)
        choices->children = option;
    else if (option == OPTION_CALLERS)
        request->profile.callers_of = optarg;
    else if (option == OPTION_CALLEES)
        request->profile.callees_of = optarg;
    else if (option == OPTION_TOP)
        choices->top = optarg;
    else if (option == OPTION_NO_LINES)
        request->symbols.exclude_lines = true;
    else if (option == OPTION_PERCENT_LIMIT)
        request->profile.min_percent = parse_percent(optarg);
    else if (option == 't')
        request->output.delimiter = parse_delimiter("--field-separator", optarg);
    else
        take_input_option(request, option == 'd' ? OPTION_MODULE : option == 'S' ? OPTION_FUNCTION : option);
}

static int choose_format(struct request *request, const struct choices *choices)
{
    psc_output *output = &request->output;
    if (choices->page && (request->path || output->format))
        return usage_error("--html writes the whole page to its own file: leave out -o and --format");
    if (choices->page) {
        request->path = choices->page;
        output->format = PSC_FORMAT_HTML;
    }
    take_format_of_path(request, formats);
    if (output->format == PSC_FORMAT_DEFAULT)
        output->format = output->delimiter ? PSC_FORMAT_CSV : PSC_FORMAT_TABLE;
    if (output->delimiter && output->format != PSC_FORMAT_CSV)
        return usage_error("--field-separator is for CSV");
    if ((output->title || output->embeds_source) && output->format != PSC_FORMAT_HTML)
        return usage_error("%s is for the page that --html writes", output->title ? "--title" : "--source");
    return 0;
}

static int choose_rows(struct request *request, const struct choices *choices)
{
    psc_output *output = &request->output;
    psc_profile_options *profile = &request->profile;
    const bool has_focus = profile->callers_of || profile->callees_of, has_limit = profile->min_percent > 0;
    if (output->format == PSC_FORMAT_HTML &&
        (choices->top || choices->children || profile->keys || has_focus || has_limit))
        return usage_error(
            "the page has all functions: leave out --top, --percent-limit, --sort, --children, "
            "--no-children, --callers and --callees");
    if (choices->children == OPTION_CHILDREN)
        append_to_list(&profile->keys, "total");
    profile->exclude_callers = choices->children == OPTION_NO_CHILDREN;
    if (choices->top)
        output->max_rows = (uint32_t)parse_number("--top", choices->top, 0, UINT32_MAX);
    else if (output->format == PSC_FORMAT_TABLE && !has_limit)
        output->max_rows = TABLE_ROWS;
    profile->rows_with_lines =
        output->max_rows && output->format == PSC_FORMAT_TABLE ? output->max_rows : UINT32_MAX;
    if (output->format == PSC_FORMAT_HTML)
        profile->rows_with_lines = 1; /* the page looks up its own */
    return 0;
}

static int parse_request(struct request *request, int argc, char **argv)
{
    struct choices choices = {0};
    for (int option; (option = next_option(argc, argv, INPUT_LETTERS "s:ng::d:S:t:f", options)) != -1;) {
        if (option == 'g')
            take_call_graph(argv);
        else
            take_option(request, &choices, option);
    }
    int status = choose_format(request, &choices);
    if (status || (status = choose_rows(request, &choices)) ||
        (status = take_input_name(request, argc, argv)))
        return status;
    psc_output *output = &request->output;
    if (output->format == PSC_FORMAT_HTML && !output->title && strcmp(request->input, "-") != 0)
        output->title = basename(request->input);
    return 0;
}

static int report(const psc_recording *recording, const struct request *request,
                  struct destination *destination)
{
    psc_profile *profile = psc_profile_new(recording, &request->profile);
    if (profile)
        end_progress();
    const bool is_written = profile && psc_profile_write(profile, destination->stream, &request->output) == 0;
    const int status = close_destination(destination, is_written ? 0 : fail_in_request());
    for (size_t i = 0; psc_profile_warning(profile, i); i++)
        warning(psc_profile_warning(profile, i));
    psc_profile_free(profile);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request;
    begin_request(&request);
    int status = parse_request(&request, argc, argv);
    if (status)
        return status;
    psc_recording *recording = read_input(&request);
    if (!recording)
        return EXIT_FAILURE;

    /* As a table, since CSV would stand for that of the samples. */
    struct destination destination;
    const mode_t mode =
        psc_recording_export_mode(recording, PSC_OPTS(psc_output, .format = PSC_FORMAT_TABLE));
    status = open_private_destination(&destination, request.path, stdout, mode);
    if (status == 0)
        status = report(recording, &request, &destination);
    return finish_input(recording, &request, status);
}

const struct command report_command = {"report", "show where a recording's time went, as a table or a page",
                                       help, run};
