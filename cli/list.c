#include "names.h"

enum { OPTION_ALL = OPTION_OWN, OPTION_DETAILS, OPTION_RAW_DUMP };

/* As `perf list --raw-dump` does, for the completion of a shell. */
static int print_names(psc_listing *listing)
{
    if (!listing)
        return fail_in_library();
    for (size_t i = 0; i < psc_listing_count(listing); i++) {
        char name[PSC_MAX_NAME_LENGTH + 1];
        snprintf(name, sizeof name, "%s", psc_listing_at(listing, i)->name);
        psc_text_make_plain(name);
        printf("%s ", name);
    }
    putchar('\n');
    psc_listing_free(listing);
    return 0;
}

static int run(int argc, char **argv)
{
    static const struct option known[] = {NAME_OPTIONS,
                                          {"all", no_argument, NULL, OPTION_ALL},
                                          {"json", no_argument, NULL, 'j'},
                                          {"long-desc", no_argument, NULL, 'v'},
                                          {"details", no_argument, NULL, OPTION_DETAILS},
                                          {"raw-dump", no_argument, NULL, OPTION_RAW_DUMP},
                                          {"desc", no_argument, NULL, 'd'},
                                          {"deprecated", no_argument, NULL, 'd'},
                                          {0}};
    struct name_options options = {0};
    psc_list_options search = {.size = sizeof search};
    for (int option; (option = next_option(argc, argv, NAME_LETTERS "jvd", known)) != -1;) {
        if (option == OPTION_ALL)
            search.include_unavailable = true;
        else if (option == 'j')
            options.output.format = PSC_FORMAT_JSON;
        else if (option == OPTION_DETAILS || option == 'v')
            options.output.details = true;
        else if (option == OPTION_RAW_DUMP)
            search.exclude_probes = true;
        else if (option != 'd') /* descriptions and old names are always shown */
            take_name_option(&options, option);
    }
    if (search.exclude_probes && (options.path || options.output.format || options.output.details))
        return usage_error("--raw-dump prints only the names, to standard output");
    char patterns[PSC_MAX_NAME_LENGTH] = "";
    for (size_t used = 0; optind < argc; optind++) {
        used += (size_t)snprintf(patterns + used, sizeof patterns - used, used ? "|%s" : "%s", argv[optind]);
        if (used >= sizeof patterns)
            return usage_error("the patterns are too long; a glob needs quotes");
    }
    search.pattern = patterns;

    psc_catalog *catalog = open_name_catalog(&options);
    psc_listing *listing = catalog ? psc_catalog_list(catalog, &search) : NULL;
    if (listing && psc_listing_count(listing) == 0)
        warning(search.include_unavailable ? "no name matches"
                                           : "no name matches; --all adds those that the machine lacks");
    const int status = search.exclude_probes ? print_names(listing) : print_listing(listing, &options);
    psc_catalog_free(catalog);
    return status;
}

const struct command list_command = {
    .name = "list",
    .summary = "list the events and metrics",
    .help = "usage: perfscope list [OPTION...] [PATTERN...]\n\n"
            "PATTERN is part of a name, PMU or description, or a glob for names such as 'br_*',\n"
            "or one of perf's classes: hw, sw, hwcache, pmu, tracepoint, metric. Without one, the table\n"
            "begins with the detected PMU models.\n\n"
            "  -j                     the same as --format json\n"
            "  -v, --details          show the codes, unit masks and modifiers of each\n"
            "      --raw-dump         print only the names, on one line\n"
            "      --all              also show presets and metrics that the machine cannot have\n" NAME_HELP,
    .run = run,
};
