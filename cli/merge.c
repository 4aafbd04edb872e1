#include "cli.h"

#include <perfscope/path.h>

enum { OPTION_DELIMITER = OPTION_OWN, OPTION_DETAILS };

static int write_report(const psc_region_report *report, const char *path, const psc_output *output)
{
    struct destination destination;
    int status = open_destination(&destination, path, stdout);
    if (status)
        return status;
    status = psc_region_report_write(report, destination.stream, output) < 0 ? fail_in_library() : 0;

    const bool shows_warnings = output->format == PSC_FORMAT_TABLE && destination.stream == stdout;
    for (size_t i = 0; !shows_warnings && psc_region_report_warning(report, i); i++)
        warning(psc_region_report_warning(report, i));
    return close_destination(&destination, status);
}

static int run_merge(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"format", required_argument, NULL, OPTION_FORMAT},
                                            {"delimiter", required_argument, NULL, OPTION_DELIMITER},
                                            {"details", no_argument, NULL, OPTION_DETAILS},
                                            {0}};
    psc_output output = {
        .size = sizeof output,
    };
    const char *path = NULL;
    for (int option; (option = next_option(argc, argv, "o:", options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (option == OPTION_FORMAT)
            output.format = parse_format(optarg, "table, csv, json");
        else if (option == OPTION_DETAILS)
            output.details = true;
        else
            output.delimiter = parse_delimiter("--delimiter", optarg);
    }
    if (optind == argc)
        return usage_error("name the reports to merge");
    if (!output.format)
        output.format = psc_format_of_path(path) ? psc_format_of_path(path) : PSC_FORMAT_TABLE;
    if (output.format > PSC_FORMAT_JSON)
        return usage_error(
            "merge cannot write the format of '%s'; name it .txt, .csv or .json, or give --format", path);
    if (output.delimiter && output.format != PSC_FORMAT_CSV)
        return usage_error("--delimiter is for CSV; add --format csv");

    psc_region_report *report =
        psc_region_report_read((const char *const *)argv + optind, (size_t)(argc - optind));
    const int status = report ? write_report(report, path, &output) : fail_in_library();
    psc_region_report_free(report);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "combine the region reports of many processes or MPI ranks",
    .help =
        "usage: perfscope merge [OPTION...] FILE...\n"
        "\n"
        "Adds up the JSON reports that PERFSCOPE_OUTPUT names, and shows the imbalance between processes.\n"
        "It refuses reports of different runs, and names the ranks that are missing.\n"
        "\n"
        "  -o, --output FILE      write there instead of to standard output\n"
        "      --format FORMAT    table, csv, or json that can be merged again; default: by FILE's "
        "extension\n"
        "      --details          list every thread in the table\n"
        "      --delimiter CHAR   between CSV columns\n",
    .run = run_merge,
};
