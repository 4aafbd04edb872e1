#include "names.h"

#include <stdlib.h>

void take_name_option(struct name_options *options, int option)
{
    if (option == 'o')
        options->path = optarg;
    else if (option == OPTION_FORMAT)
        options->output.format = parse_format(optarg, "table, csv, json");
    else
        take_catalog_option(&options->catalog, option);
}

psc_catalog *open_name_catalog(struct name_options *options)
{
    options->output.format = format_for_path(options->output.format, options->path, "table, csv, json");
    /* Only its environment can make libpfm4 encode for another CPU. */
    if (options->catalog.host.cpu || options->catalog.host.sysfs) {
        setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
        unsetenv("LIBPFM_FORCE_PMU");
    }
    return open_catalog(&options->catalog);
}

int print_listing(psc_listing *listing, struct name_options *options)
{
    if (!listing)
        return fail_in_library();
    struct destination destination;
    int status = open_destination(&destination, options->path, stdout);
    if (status == 0) {
        options->output.size = sizeof options->output;
        status = psc_listing_write(listing, destination.stream, &options->output) < 0 ? fail_in_library() : 0;
        status = close_destination(&destination, status);
    }
    psc_listing_free(listing);
    return status;
}

int describe_names(int argc, char **argv, psc_listing *(*describe)(const psc_catalog *, const char *))
{
    static const struct option known[] = {NAME_OPTIONS, {0}};
    struct name_options options = {0};
    for (int option; (option = next_option(argc, argv, NAME_LETTERS, known)) != -1;)
        take_name_option(&options, option);
    if (optind == argc)
        return usage_error("name an event");
    const char *names = NULL;
    for (int i = optind; i < argc; i++)
        append_to_list(&names, argv[i]);

    psc_catalog *catalog = open_name_catalog(&options);
    const int status = print_listing(catalog ? describe(catalog, names) : NULL, &options);
    psc_catalog_free(catalog);
    return status;
}
