#include "input.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_RUN = OPTION_AFTER_INPUT,
    OPTION_FAIL_ABOVE,
    OPTION_TIME_LIMIT,
    OPTION_MAX_PAIRS,
    OPTION_HIGHER_IS_BETTER,
    OPTION_PRE,
    EXIT_WORSE = 3,
};

static const char formats[] = "table, markdown, csv, json, svg";

struct job {
    struct request request;
    struct catalog_options catalog;
    psc_compare_options options;
    const char *commands[2];
    size_t command_count;
    bool has_pass_options;
};

static double parse_amount(const char *option, const char *text, char unit)
{
    char *end;
    const double amount = strtod(text, &end);
    if (end == text || end[*end == unit] || !isfinite(amount) || amount < 0)
        exit(usage_error("%s takes a number such as 5 or 2.5%c, not '%s'", option, unit, text));
    return amount;
}

static void take_option(struct job *job, int option)
{
    switch (option) {
    case OPTION_RUN:
        if (job->command_count == 2)
            exit(usage_error("--run can be given only twice: once for before, once for after"));
        job->commands[job->command_count++] = optarg;
        break;
    case 'e':
        append_to_list(&job->options.events, optarg);
        break;
    case OPTION_FAIL_ABOVE:
        job->options.fail_above = parse_amount("--fail-above", optarg, '%') / 100;
        job->options.has_gate = true;
        break;
    case OPTION_TIME_LIMIT:
        job->options.time_limit = fmax(parse_amount("--time-limit", optarg, 's'), 1e-9);
        break;
    case OPTION_MAX_PAIRS:
        job->options.max_pairs = (uint32_t)parse_number("--max-pairs", optarg, 1, 1000000);
        break;
    case OPTION_HIGHER_IS_BETTER:
        append_to_list(&job->options.higher_is_better, optarg);
        break;
    case OPTION_PRE:
        job->options.prepare = optarg;
        break;
    case OPTION_FORMAT:
        job->request.output.format = parse_format(optarg, formats);
        break;
    default:
        if (!take_catalog_option(&job->catalog, option) && take_input_option(&job->request, option))
            job->has_pass_options |= option != 'o' && option != OPTION_TITLE;
    }
}

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    (void)number;
    is_interrupted = true;
}

/* The first Ctrl-C gives the result so far, and the second ends us. */
static void catch_interrupt(void)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
        action =
            (struct sigaction){.sa_handler = note_interrupt, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
        sigaction(SIGINT, &action, NULL);
    }
}

static int compare_commands(struct job *job, size_t file_count, psc_comparison **comparison)
{
    if (job->command_count != 2 || file_count)
        return usage_error("give two commands, as in --run './before' --run './after', or else two files");
    if (job->has_pass_options || job->request.output.format == PSC_FORMAT_SVG)
        return usage_error("filters, symbol options and flame graphs are for recordings, not for --run");
    psc_catalog *catalog = job->catalog.event_file_count ? open_catalog(&job->catalog) : NULL;
    if (job->catalog.event_file_count && !catalog)
        return fail_in_library();
    job->options.catalog = catalog;
    job->options.progress = show_progress;
    job->options.progress_context = (char[]){"running"};
    job->options.stop = &is_interrupted;
    catch_interrupt();
    *comparison = psc_compare_commands(job->commands[0], job->commands[1], &job->options);
    const int status = *comparison ? 0 : fail_in_library();
    psc_catalog_free(catalog);
    return status;
}

static int compare_files(struct job *job, char **paths, size_t count, psc_comparison **comparison)
{
    const bool takes_perfs_files = count == 0 && access("perf.data.old", F_OK) == 0;
    if (count != 2 && !takes_perfs_files)
        return usage_error("give two files, or two commands as in --run './before' --run './after'");
    if (job->options.time_limit > 0 || job->options.max_pairs || job->options.prepare ||
        job->catalog.event_file_count)
        return usage_error("--time-limit, --max-pairs, --pre and --event-file are for --run");
    const char *before = count ? paths[0] : "perf.data.old", *after = count ? paths[1] : "perf.data";
    if (is_same_file(before, job->request.path) || is_same_file(after, job->request.path))
        return usage_error("the output is one of the two files, which it would destroy");
    job->options.pass = job->has_pass_options ? &job->request.pass : NULL;
    *comparison = psc_compare_files(before, after, &job->options);
    return *comparison ? 0 : fail_in_library();
}

static int write_comparison(const psc_comparison *comparison, const struct request *request,
                            const struct destination *destination)
{
    end_progress();
    if (psc_comparison_write(comparison, destination->stream, &request->output) < 0)
        return fail_in_library();
    const psc_format format = request->output.format;
    const bool has_shown_them =
        !destination->file && (format <= PSC_FORMAT_TABLE || format == PSC_FORMAT_MARKDOWN);
    for (size_t i = 0; !has_shown_them && psc_comparison_warning(comparison, i); i++)
        warning(psc_comparison_warning(comparison, i));
    return 0;
}

/* A gate that could not have failed does not pass. */
static int apply_gate(const psc_comparison *comparison, double fail_above)
{
    int status = 0;
    bool has_interval = false;
    const psc_change *row;
    for (size_t i = 0; (row = psc_comparison_row(comparison, i)); i++) {
        has_interval |= !isnan(row->low);
        if (!row->fails)
            continue;
        fail("%s is surely worse by more than %g%%", row->name, 100 * fail_above);
        status = EXIT_WORSE;
    }
    return has_interval
               ? status
               : fail("--fail-above has nothing to judge: %s", psc_comparison_row(comparison, 0)->note);
}

static int run_compare(int argc, char **argv)
{
    static const struct option options[] = {
        {"run", required_argument, NULL, OPTION_RUN},
        {"event", required_argument, NULL, 'e'},
        {"event-file", required_argument, NULL, OPTION_EVENT_FILE},
        {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
        {"time-limit", required_argument, NULL, OPTION_TIME_LIMIT},
        {"max-pairs", required_argument, NULL, OPTION_MAX_PAIRS},
        {"higher-is-better", required_argument, NULL, OPTION_HIGHER_IS_BETTER},
        {"pre", required_argument, NULL, OPTION_PRE},
        {"output", required_argument, NULL, 'o'},
        {"format", required_argument, NULL, OPTION_FORMAT},
        {"title", required_argument, NULL, OPTION_TITLE},
        FILTER_OPTIONS,
        SYMBOL_OPTIONS,
        {0},
    };
    struct job job = {.options.size = sizeof job.options};
    begin_request(&job.request);
    for (int option; (option = next_option(argc, argv, "e:o:", options)) != -1;)
        take_option(&job, option);
    take_format_of_path(&job.request, formats);

    struct destination destination; /* first, so that a mistyped path does not cost the runs */
    int status = open_destination(&destination, job.request.path, stdout);
    if (status)
        return status;
    psc_comparison *comparison = NULL;
    const size_t file_count = (size_t)(argc - optind);
    status = job.command_count ? compare_commands(&job, file_count, &comparison)
                               : compare_files(&job, argv + optind, file_count, &comparison);
    status = close_destination(&destination,
                               status ? status : write_comparison(comparison, &job.request, &destination));
    if (!status && job.options.has_gate && fflush(stdout) == 0)
        status = apply_gate(comparison, job.options.fail_above);
    psc_comparison_free(comparison);
    return is_interrupted ? 128 + SIGINT : status;
}

static const char help[] =
    "usage: perfscope compare [OPTION...] --run 'BEFORE' --run 'AFTER'\n"
    "       perfscope compare [OPTION...] BEFORE-FILE AFTER-FILE\n"
    "\n"
    "Says what changed, how sure that is, and whether it is better or worse. Commands run in turns until\n"
    "the answer is clear. Files are recordings, region reports, or the JSON of `stat -r N`; without any,\n"
    "they are perf.data.old and perf.data.\n"
    "\n"
    "      --fail-above PERCENT\n"
    "                         exit with status 3 if something is surely worse by more than this\n"
    "      --higher-is-better LIST\n"
    "                         the names of your own metrics of which more is better\n"
    "  -o, --output FILE      write here instead of to standard output\n"
    "      --format FORMAT    table (the default), markdown, csv or json; of recordings, svg is a flame "
    "graph\n"
    "      --title TEXT       the heading of the flame graph\n"
    "  -e, --event LIST       what to count; default: time,cpu-time,peak-memory. Of files, the values to\n"
    "                         compare; of recordings, one event\n"
    "For commands:\n"
    "      --run COMMAND      a shell command; give two\n"
    "      --pre COMMAND      a shell command to run, unmeasured, before every run\n"
    "      --time-limit SECONDS\n"
    "                         default: 10, or as long as 8 pairs of runs take\n"
    "      --max-pairs N      default: 10,000\n"
    "      --event-file FILE  define more events and metrics\n" FILTER_HELP SYMBOL_HELP;

const struct command compare_command = {
    .name = "compare",
    .summary = "say whether a change helped, from two commands or two files",
    .help = help,
    .run = run_compare,
};

const struct command diff_command = {
    .name = "diff",
    .summary = "perf's name for compare",
    .help = help,
    .run = run_compare,
};
