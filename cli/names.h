/* What list, explain and encode share. */
#ifndef PSC_CLI_NAMES_H
#define PSC_CLI_NAMES_H

#include "cli.h"

struct name_options {
    struct catalog_options catalog;
    psc_output output;
    const char *path;
};

#define NAME_LETTERS "o:"
#define NAME_OPTIONS \
    {"output", required_argument, NULL, 'o'}, {"format", required_argument, NULL, OPTION_FORMAT}, \
        {"event-file", required_argument, NULL, OPTION_EVENT_FILE}, \
        {"cpu", required_argument, NULL, OPTION_CPU_MODEL}, \
        {"sysfs", required_argument, NULL, OPTION_SYSFS}, \
    { \
        "kernel", required_argument, NULL, OPTION_KERNEL \
    }
#define NAME_HELP \
    "  -o, --output FILE      write there instead of to standard output\n" \
    "      --format FORMAT    table (the default), csv or json\n" \
    "      --event-file FILE  add the events and metrics of a CSV or JSON file, or of a directory\n" \
    "      --cpu MODEL        answer for another CPU, such as snb, spr, adl or zen4\n" \
    "      --sysfs DIR        answer for the PMUs in a copy of /sys/bus/event_source/devices\n" \
    "      --kernel VERSION   answer for another kernel, such as 2.6.35\n"

void take_name_option(struct name_options *options, int option);

/* NULL on a failure, for fail_in_library(). */
psc_catalog *open_name_catalog(struct name_options *options);

/* Takes the listing, which is NULL after a failure. Returns the exit status. */
int print_listing(psc_listing *listing, struct name_options *options);

/* All of explain and encode, which differ only in the call. */
int describe_names(int argc, char **argv, psc_listing *(*describe)(const psc_catalog *, const char *));

#endif
