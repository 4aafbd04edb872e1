/* perfscope export: a recording as data. */
#include "input.h"

#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "usage: perfscope export [FILE] [options]\n"
    "\n"
    "Write a perf.data recording as data. FILE is perf.data by default, and - is standard input.\n"
    "A recording that is cut or damaged gives what is whole, a warning and the exit status 1.\n"
    "\n"
    "      --format FORMAT    csv, folded, svg, pprof or html; default: by the -o file's extension, else "
    "csv\n" INPUT_HELP "\n" FILTER_HELP "\n"
    "For CSV:\n"
    "      --values LIST      the values to write; default: those that were recorded\n"
    "      --all-columns      every standard column, recorded or not\n"
    "      --samples-only     no rows for switches, throttling, cgroups and losses\n"
    "      --delimiter C      between columns; default: ,\n"
    "      --list-delimiter C between the addresses of a callchain; default: ;\n"
    "\n"
    "Values:\n"
    "  sample_id stream_id timestamp period cpu_id thread_id instruction_type\n"
    "  logical_instruction_pointer physical_instruction_pointer instruction_cache instruction_tlb\n"
    "  instruction_latency branch_type hardware_transaction_abort code_page_size callchain\n"
    "  data_source logical_memory_address physical_memory_address mhb_allocations\n"
    "  data_tlb_page_size data_access_latency data_tlb_latency data_access_misaligned\n"
    "  data_access_width data_page_size counter user_registers kernel_registers cgroup\n"
    "  context_switch throttle\n"
    "Only when asked for:\n"
    "  instruction_fetch weight event_name label symbol source_line address_origin\n"
    "\n" PROFILE_HELP "\n" SYMBOL_HELP;

static const char formats[] = "csv, folded, svg, pprof, html";

enum {
    OPTION_VALUES = OPTION_AFTER_INPUT,
    OPTION_ALL_COLUMNS,
    OPTION_SAMPLES_ONLY,
    OPTION_DELIMITER,
    OPTION_LIST_DELIMITER,
};

#define WORKED_OUT_VALUES (PSC_SYMBOL | PSC_SOURCE_LINE | PSC_ADDRESS_ORIGIN)

static const struct option options[] = {
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"values", required_argument, NULL, OPTION_VALUES},
    {"all-columns", no_argument, NULL, OPTION_ALL_COLUMNS},
    {"samples-only", no_argument, NULL, OPTION_SAMPLES_ONLY},
    {"delimiter", required_argument, NULL, OPTION_DELIMITER},
    {"list-delimiter", required_argument, NULL, OPTION_LIST_DELIMITER},
    INPUT_OPTIONS,
    PROFILE_OPTIONS,
    {0},
};

static void take_option(struct request *request, const char **values, int option)
{
    psc_output *output = &request->output;
    if (option == OPTION_FORMAT)
        output->format = parse_format(optarg, formats);
    else if (option == OPTION_VALUES)
        append_to_list(values, optarg);
    else if (option == OPTION_ALL_COLUMNS)
        output->all_columns = true;
    else if (option == OPTION_SAMPLES_ONLY)
        output->samples_only = true;
    else if (option == OPTION_DELIMITER)
        output->delimiter = parse_delimiter("--delimiter", optarg);
    else if (option == OPTION_LIST_DELIMITER)
        output->list_delimiter = parse_delimiter("--list-delimiter", optarg);
    else
        take_input_option(request, option);
}

static bool is_csv(const psc_output *output)
{
    return output->format == PSC_FORMAT_DEFAULT || output->format == PSC_FORMAT_CSV;
}

/* An option that would change nothing is more likely a mistake. */
static int check_options(const struct request *request)
{
    const psc_output *output = &request->output;
    const psc_symbols_options *symbols = &request->symbols;
    if (is_csv(output) && (request->profile.weighting || request->profile.by_command))
        return usage_error("--weight and --by-command are for the formats folded, svg, pprof and html");
    if (!is_csv(output) && (output->values || output->all_columns || output->samples_only ||
                            output->delimiter || output->list_delimiter))
        return usage_error("--values, --all-columns, --samples-only and the delimiters are for CSV");
    if (output->title && output->format != PSC_FORMAT_SVG && output->format != PSC_FORMAT_HTML)
        return usage_error("--title is for the formats svg and html");
    if (is_csv(output) && !(output->values & WORKED_OUT_VALUES) && !request->pass.functions &&
        (symbols->inlined_frames || symbols->exclude_demangling || symbols->symfs ||
         symbols->debug_directory || symbols->kallsyms))
        return usage_error(
            "the options for symbols change nothing in this CSV; add symbol or source_line to --values");
    if (output->format == PSC_FORMAT_PPROF && !request->path && isatty(STDOUT_FILENO))
        return usage_error("pprof is a binary format: name a file with -o");
    return 0;
}

static int parse_request(struct request *request, int argc, char **argv)
{
    psc_output *output = &request->output;
    const char *values = NULL;
    for (int option; (option = next_option(argc, argv, INPUT_LETTERS, options)) != -1;)
        take_option(request, &values, option);
    if (values && psc_values_parse(values, &output->values) < 0)
        return usage_error("--values: %s", psc_last_error());
    if (output->list_delimiter == (output->delimiter ? output->delimiter : ','))
        return usage_error("--delimiter and --list-delimiter must differ");
    const int status = take_input_name(request, argc, argv);
    if (status)
        return status;
    take_format_of_path(request, formats);
    return check_options(request);
}

static void warn_of_empty_values(uint64_t values, uint64_t available)
{
    const uint64_t api_only = PSC_BRANCH_STACK | PSC_USER_STACK | PSC_RAW;
    if (values & PSC_ADDRESS_ORIGIN)
        available |= PSC_LOGICAL_MEMORY_ADDRESS;
    for (uint64_t value = 1; psc_values_name(value); value <<= 1) {
        char message[128];
        snprintf(message, sizeof message, "the value %s %s", psc_values_name(value),
                 value & api_only ? "has no CSV column; a cursor gives it" : "is not in this recording");
        if (values & value & (api_only | ~(available | WORKED_OUT_VALUES)))
            warning(message);
    }
}

static int write_recording(const psc_recording *recording, struct request *request)
{
    struct destination destination;
    const mode_t mode = psc_recording_export_mode(recording, &request->output);
    if (open_private_destination(&destination, request->path, stdout, mode) != 0)
        return EXIT_FAILURE;
    if (isatty(fileno(destination.stream)))
        request->pass.progress = NULL; /* it would be drawn between the rows */
    const int error = psc_recording_write(recording, destination.stream, &request->output);
    if (is_csv(&request->output))
        return close_rows(&destination, error);
    return close_destination(&destination, error ? fail_in_request() : 0);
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

    status = write_recording(recording, &request);
    warn_of_empty_values(request.output.values, psc_recording_describe(recording)->available);
    return finish_input(recording, &request, status);
}

const struct command export_command = {"export", "write a recording as CSV, folded stacks, SVG or pprof",
                                       help, run};
