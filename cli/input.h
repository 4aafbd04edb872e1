/* What the commands that read a recording share: the reading, and the options of the pass over it. */
#ifndef PSC_CLI_INPUT_H
#define PSC_CLI_INPUT_H

#include "cli.h"

enum {
    OPTION_LABEL = OPTION_OWN,
    OPTION_TID,
    OPTION_PID,
    OPTION_COMM,
    OPTION_CPU,
    OPTION_TIME,
    OPTION_MODULE,
    OPTION_FUNCTION,
    OPTION_THREADS,
    OPTION_MAX_DECOMPRESSED_SIZE,
    OPTION_WEIGHT,
    OPTION_BY_COMMAND,
    OPTION_TITLE,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_DEMANGLE,
    OPTION_NO_DEMANGLE,
    OPTION_SYMFS,
    OPTION_DEBUG_DIRECTORY,
    OPTION_KALLSYMS,
    OPTION_AFTER_INPUT,
};

/* clang-format off */
#define FILTER_OPTIONS \
    {"tid", required_argument, NULL, OPTION_TID}, \
    {"pid", required_argument, NULL, OPTION_PID}, \
    {"comm", required_argument, NULL, OPTION_COMM}, \
    {"comms", required_argument, NULL, OPTION_COMM}, \
    {"cpu", required_argument, NULL, OPTION_CPU}, \
    {"time", required_argument, NULL, OPTION_TIME}, \
    {"dsos", required_argument, NULL, OPTION_MODULE}, \
    {"symbols", required_argument, NULL, OPTION_FUNCTION}, \
    {"label", required_argument, NULL, OPTION_LABEL}

#define SYMBOL_OPTIONS \
    {"inline", no_argument, NULL, OPTION_INLINE}, \
    {"no-inline", no_argument, NULL, OPTION_NO_INLINE}, \
    {"demangle", no_argument, NULL, OPTION_DEMANGLE}, \
    {"no-demangle", no_argument, NULL, OPTION_NO_DEMANGLE}, \
    {"symfs", required_argument, NULL, OPTION_SYMFS}, \
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIRECTORY}, \
    {"kallsyms", required_argument, NULL, OPTION_KALLSYMS}

#define PROFILE_OPTIONS \
    {"weight", required_argument, NULL, OPTION_WEIGHT}, \
    {"by-command", no_argument, NULL, OPTION_BY_COMMAND}, \
    {"title", required_argument, NULL, OPTION_TITLE}

#define INPUT_LETTERS "i:o:e:c:C:"
#define INPUT_OPTIONS \
    {"input", required_argument, NULL, 'i'}, \
    {"output", required_argument, NULL, 'o'}, \
    {"event", required_argument, NULL, 'e'}, \
    {"threads", required_argument, NULL, OPTION_THREADS}, \
    {"max-decompressed-size", required_argument, NULL, OPTION_MAX_DECOMPRESSED_SIZE}, \
    FILTER_OPTIONS, \
    SYMBOL_OPTIONS
/* clang-format on */

#define INPUT_HELP \
    "  -i, --input FILE       the recording, named as in perf\n" \
    "  -o, --output FILE      write here instead of to standard output\n" \
    "  -e, --event NAME       only this event\n" \
    "      --threads N        work with this many threads; default: one for each CPU\n" \
    "      --max-decompressed-size BYTES\n" \
    "                         default: 256 MiB plus 1,000 times the compressed size\n"

#define FILTER_HELP \
    "Only the samples:\n" \
    "      --tid LIST         of these threads\n" \
    "      --pid LIST         of these processes\n" \
    "      --comm LIST        of threads with these names\n" \
    "      --cpu LIST         on these CPUs, such as 0,4-7\n" \
    "      --time SPAN        from START,STOP in seconds, or from a share such as 0%-10% or 10%/2\n" \
    "      --dsos LIST        in these modules, such as libc.so.6\n" \
    "      --symbols LIST     in these functions\n" \
    "      --label TEXT       taken under this label\n"

#define PROFILE_HELP \
    "For profiles:\n" \
    "      --weight WHAT      what a sample counts for: period (the default), samples or latency\n" \
    "      --by-command       keep apart the threads of different names\n" \
    "      --title TEXT       the heading of a picture or page\n"

#define SYMBOL_HELP \
    "For symbols:\n" \
    "      --inline           treat inlined calls as functions of their own\n" \
    "      --no-demangle      keep the linker's names\n" \
    "      --symfs DIR        look for the recorded binaries under this directory\n" \
    "      --debug-dir DIR    look for debug files in DIR/.build-id before /usr/lib/debug\n" \
    "      --kallsyms FILE    a copy of the recording kernel's /proc/kallsyms\n"

struct request {
    const char *input, *path;
    psc_recording_options reading;
    psc_symbols_options symbols;
    psc_pass_options pass;
    psc_profile_options profile;
    psc_output output;
};

/* Sets the defaults. `request` then points into itself. */
void begin_request(struct request *request);

/* False if `option` is none of those above. */
bool take_input_option(struct request *request, int option);

/* Whether both paths lead to one regular file. Either may be NULL. */
bool is_same_file(const char *a, const char *b);

/* Takes the recording's name, which follows the options or is perf.data. Returns the exit status. */
int take_input_name(struct request *request, int argc, char **argv);

/* Without --format, takes the format from the -o file's extension. `allowed` is as for parse_format(). */
void take_format_of_path(struct request *request, const char *allowed);

/* NULL after a message. */
psc_recording *read_input(const struct request *request);

/* Prints the library's message, as a usage error if the options caused it. Returns the exit status. */
int fail_in_request(void);

/* Closes a file of rows after a writer's `error`. The rows before damage are kept. Returns the exit status.
 */
int close_rows(struct destination *destination, int error);

/* Prints the recording's warnings and frees it. Returns `status`, or a failure if the input was cut. */
int finish_input(psc_recording *recording, const struct request *request, int status);

#endif
