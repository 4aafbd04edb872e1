/* `perfscope stat`: stat_options.c reads the command line, stat.c counts, and stat_perf.c prints as perf
 * does. */
#ifndef PSC_CLI_STAT_H
#define PSC_CLI_STAT_H

#include "cli.h"

#include <perfscope/path.h>

enum { MAX_RUNS = 100000 };

/* Times are in milliseconds, and 0 where they were not given. */
struct stat_options {
    const char *events; /* all that are to be counted */
    char **command;
    const char *pre, *post; /* shell commands around each run */
    size_t run_count, interval_count;
    int interval, delay, timeout;
    bool excludes_children, syncs;
    psc_config config;
    struct catalog_options catalog;

    const char *path;
    int log_fd; /* or -1 */
    bool appends;
    psc_output output;
    const char *separator; /* -x: perf's CSV */
    bool is_perf_json;     /* -j */
};

extern const char stat_help[];

/* Returns the exit status. */
int parse_stat_options(struct stat_options *options, int argc, char **argv);

static inline bool prints_as_perf(const struct stat_options *options)
{
    return options->separator || options->is_perf_json;
}

/* perf's formats have no wall time unless it is asked for. This spelling of it stays unseen in them. */
#define UNSEEN_WALL_TIME "NANOSECONDS"

void print_as_perf(const psc_result *result, const struct stat_options *options, FILE *out);

#endif
