/* What the commands share. The tool uses only the library's public API. */
#ifndef PSC_CLI_H
#define PSC_CLI_H

#include <perfscope/perfscope.h>

#include <getopt.h>

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;               /* one line, for the list of commands */
    const char *help;                  /* the usage and every option, for --help */
    int (*run)(int argc, char **argv); /* argv[0] is the command; returns the exit status */
};

extern const struct command stat_command, record_command, export_command, report_command, script_command,
    annotate_command, memory_command, list_command, explain_command, encode_command, merge_command,
    compare_command, diff_command, archive_command, doctor_command;

/* NULL until one is chosen. */
extern const struct command *running_command;

/* Messages go to standard error. The first three return the exit status. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_in_library(void);
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warning(const char *message);

/* The options below print their own message and exit: with 0 for --help, else EXIT_USAGE. */

/* getopt_long with -h and --help built in. Start `letters` with '+' if a command line may follow. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);
uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max);
char parse_delimiter(const char *option, const char *text);

/* `allowed` lists the names that this command takes, such as "table, csv, json". */
psc_format parse_format(const char *text, const char *allowed);
const char *format_name(psc_format format);

/* `chosen` if it is set, else the format of the path's extension, which has to be among `allowed`; else the
 * default. */
psc_format format_for_path(psc_format chosen, const char *path, const char *allowed);

/* Joins repeated options, such as -e, with commas. The list lasts as long as the program. */
void append_to_list(const char **list, const char *text);

/* Values of long options that several commands have. A command's own start at OPTION_OWN. */
enum { OPTION_FORMAT = 256, OPTION_EVENT_FILE, OPTION_CPU_MODEL, OPTION_SYSFS, OPTION_KERNEL, OPTION_OWN };

/* --event-file, --cpu MODEL, --sysfs and --kernel. */
enum { MAX_EVENT_FILES = 64 };
struct catalog_options {
    psc_host_options host;
    const char *event_files[MAX_EVENT_FILES];
    size_t event_file_count;
};

/* False if `option` is not one of them. */
bool take_catalog_option(struct catalog_options *options, int option);

/* NULL on a failure, for fail_in_library(). */
psc_catalog *open_catalog(const struct catalog_options *options);

/* -p, -t, -a, -C and -G: sets `config`, whose lists last as long as the program. */
#define TARGET_LETTERS "p:t:aC:G:"
#define TARGET_OPTIONS \
    {"pid", required_argument, NULL, 'p'}, {"tid", required_argument, NULL, 't'}, \
        {"all-cpus", no_argument, NULL, 'a'}, {"cpu", required_argument, NULL, 'C'}, \
    { \
        "cgroup", required_argument, NULL, 'G' \
    }
#define TARGET_HELP \
    "  -p, --pid LIST         observe these running processes\n" \
    "  -t, --tid LIST         observe these running threads\n" \
    "  -a, --all-cpus         observe everything on all CPUs\n" \
    "  -C, --cpu LIST         observe everything on these CPUs; with -p or -t, only those tasks there\n" \
    "  -G, --cgroup NAME      observe a cgroup\n"
bool take_target_option(psc_config *config, int option);

/* The -o file, which appears only when it is complete, or a standard stream. */
struct destination {
    psc_file *file;
    FILE *stream;
};

/* `path` may be NULL or "-" for `fallback`. Returns the exit status. */
int open_destination(struct destination *destination, const char *path, FILE *fallback);

/* The same for a file that gets no more than the permissions `mode`. */
int open_private_destination(struct destination *destination, const char *path, FILE *fallback, mode_t mode);

/* Keeps the file if `status` is 0, and returns the exit status. */
int close_destination(struct destination *destination, int status);

/* A psc_progress_fn that draws on standard error if that is a terminal. `label` is a string. */
void show_progress(void *label, uint64_t done, uint64_t total);
void end_progress(void);

#endif
