#include "cli.h"

#include <stdlib.h>

enum { OPTION_VERIFY = OPTION_OWN };

static bool has_wrong_answer(const psc_checkup *checkup)
{
    const psc_finding *finding;
    for (size_t i = 0; (finding = psc_checkup_at(checkup, i)); i++) {
        if (finding->verdict == PSC_VERDICT_WRONG)
            return true;
    }
    return false;
}

static int examine(const psc_checkup_options *options, const psc_output *output, const char *path)
{
    struct destination destination;
    int status = open_destination(&destination, path, stdout);
    if (status)
        return status;

    psc_checkup *checkup = psc_checkup_new(options);
    if (!checkup || psc_checkup_write(checkup, destination.stream, output) < 0)
        status = fail_in_library();
    status = close_destination(&destination, status);
    if (status == 0 && has_wrong_answer(checkup))
        status = fail("some events do not count or deliver what they should");
    psc_checkup_free(checkup);
    return status;
}

static int run_doctor(int argc, char **argv)
{
    static const struct option long_options[] = {
        {"verify", no_argument, NULL, OPTION_VERIFY},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"output", required_argument, NULL, 'o'},
        {0},
    };
    psc_checkup_options options = {.size = sizeof options};
    psc_output output = {.size = sizeof output};
    const char *path = NULL;

    for (int option; (option = next_option(argc, argv, "o:", long_options)) != -1;) {
        if (option == OPTION_VERIFY)
            options.verify = true;
        else if (option == OPTION_FORMAT)
            output.format = parse_format(optarg, "table, csv, json");
        else
            path = optarg;
    }
    if (optind < argc)
        return usage_error("doctor takes no arguments, but got '%s'", argv[optind]);
    output.format = format_for_path(output.format, path, "table, csv, json");
    return examine(&options, &output, path);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what works on this machine, what does not, and the fix",
    .help =
        "usage: perfscope doctor [OPTION...]\n"
        "\n"
        "      --verify           also run loops with known answers, and whole jobs; fails if one is wrong\n"
        "      --format FORMAT    table, csv or json\n"
        "  -o, --output FILE      write there instead of to standard output\n",
    .run = run_doctor,
};
