/* perfscope annotate: samples by source line and by instruction. */
#include "input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: perfscope annotate [FILE] [FUNCTION] [options]\n"
    "\n"
    "Show the samples of a function by source line and by instruction, with the type and field beside each\n"
    "access. FILE is perf.data by default. Without FUNCTION, show the functions that have most samples.\n"
    "\n"
    "  -s, --symbol FUNCTION  the function, named as in perf; a C++ name may leave out scopes and "
    "parameters\n"
    "      --top N            this many functions, or with 0 all; default: 5\n"
    "      --details          fold and cut nothing in the table\n"
    "      --format FORMAT    table, csv or json; default: by the -o file's extension, else table\n"
    "      --source-dir DIR   look for source files here first\n"
    "      --no-source        read no source files\n"
    "  -n, -l, --stdio        as in perf; the result is always text, with samples and lines\n" INPUT_HELP
    "\n" FILTER_HELP "\n" SYMBOL_HELP;

static const char formats[] = "table, csv, json";

enum { OPTION_TOP = OPTION_AFTER_INPUT, OPTION_DETAILS, OPTION_SOURCE_DIRECTORY, OPTION_NO_SOURCE };

static const struct option options[] = {
    {"symbol", required_argument, NULL, 's'},
    {"top", required_argument, NULL, OPTION_TOP},
    {"details", no_argument, NULL, OPTION_DETAILS},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIRECTORY},
    {"prefix", required_argument, NULL, OPTION_SOURCE_DIRECTORY},
    {"no-source", no_argument, NULL, OPTION_NO_SOURCE},
    {"source", no_argument, NULL, 'n'},
    {"stdio", no_argument, NULL, 'n'},
    {"stdio2", no_argument, NULL, 'n'},
    {"show-nr-samples", no_argument, NULL, 'n'},
    {"print-line", no_argument, NULL, 'l'},
    INPUT_OPTIONS,
    {0},
};

static void take_option(struct request *request, psc_annotation_options *choices, int option)
{
    if (option == 's')
        choices->function = optarg;
    else if (option == OPTION_TOP)
        choices->max_functions = (uint32_t)parse_number("--top", optarg, 0, UINT32_MAX);
    else if (option == OPTION_DETAILS)
        request->output.details = true;
    else if (option == OPTION_FORMAT)
        request->output.format = parse_format(optarg, formats);
    else if (option == OPTION_SOURCE_DIRECTORY)
        choices->source_directory = optarg;
    else if (option == OPTION_NO_SOURCE)
        choices->exclude_source = true;
    else
        take_input_option(request, option);
    if (option == OPTION_TOP && choices->max_functions == 0)
        choices->max_functions = UINT32_MAX;
}

/* `annotate main` is about a function, as in perf, even beside a program of that name. */
static bool names_recording(const char *word)
{
    return strcmp(word, "-") == 0 || strstr(word, ".data") || access("perf.data", F_OK) != 0 ||
           (access(word, F_OK) == 0 && access(word, X_OK) != 0);
}

static int parse_request(struct request *request, psc_annotation_options *choices, int argc, char **argv)
{
    for (int option; (option = next_option(argc, argv, INPUT_LETTERS "s:nl", options)) != -1;)
        take_option(request, choices, option);
    take_format_of_path(request, formats);
    const int count = argc - optind, allowed = !request->input + !choices->function;
    if (count > allowed)
        return usage_error("annotate takes one recording and one function");
    if (!choices->function && count > 0 && (count == allowed || !names_recording(argv[optind])))
        choices->function = argv[--argc];
    return take_input_name(request, argc, argv);
}

static int annotate(const psc_recording *recording, const struct request *request,
                    const psc_annotation_options *choices, struct destination *destination)
{
    psc_annotation *annotation = psc_annotation_new(recording, choices);
    if (annotation)
        end_progress();
    const bool is_written =
        annotation && psc_annotation_write(annotation, destination->stream, &request->output) == 0;
    const int status = close_destination(destination, is_written ? 0 : fail_in_request());
    for (size_t i = 0; psc_annotation_warning(annotation, i); i++)
        warning(psc_annotation_warning(annotation, i));
    psc_annotation_free(annotation);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request;
    psc_annotation_options choices = {.size = sizeof choices, .pass = &request.pass};
    begin_request(&request);
    int status = parse_request(&request, &choices, argc, argv);
    if (status)
        return status;
    psc_recording *recording = read_input(&request);
    if (!recording)
        return EXIT_FAILURE;
    struct destination destination;
    const mode_t mode =
        psc_recording_export_mode(recording, PSC_OPTS(psc_output, .format = PSC_FORMAT_TABLE));
    status = open_private_destination(&destination, request.path, stdout, mode);
    if (status == 0)
        status = annotate(recording, &request, &choices, &destination);
    return finish_input(recording, &request, status);
}

const struct command annotate_command = {
    "annotate", "show a function's samples by source line and instruction, with types and fields", help, run};
