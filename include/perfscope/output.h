/** @file
 * How results are written, and files that appear whole or not at all.
 *
 * Every writer takes a `FILE *`, flushes it and reports write errors. Use `open_memstream` for a
 * string. Numbers keep their full precision and ignore the locale.
 */
#ifndef PERFSCOPE_OUTPUT_H
#define PERFSCOPE_OUTPUT_H

#include <perfscope/common.h>

#include <stdio.h>
#include <sys/types.h>

PSC_BEGIN_API

/** Each writer says which of these it takes, and which is its default. */
typedef enum psc_format {
    PSC_FORMAT_DEFAULT,
    PSC_FORMAT_TABLE,
    PSC_FORMAT_CSV,
    PSC_FORMAT_JSON,
    PSC_FORMAT_FOLDED,
    PSC_FORMAT_SVG,
    PSC_FORMAT_PPROF,
    PSC_FORMAT_HTML,
    PSC_FORMAT_PERF_DATA,
    PSC_FORMAT_MARKDOWN,
} psc_format;

/** Told what went wrong without being fatal. `message` lasts only for the call. */
typedef void psc_warning_fn(void *context, const char *message);

struct psc_pass_options;
struct psc_profile_options;

/** Options of all writers. A writer ignores those that mean nothing to it. */
typedef struct psc_output {
    size_t size;
    uint64_t values;           /**< Sample CSV: the PSC_* values to write. Default: those recorded. */
    const char *select;        /**< The one event of a profile, or type of a memory report, to write. */
    const char *title;         /**< The heading of a picture or page. */
    psc_progress_fn *progress; /**< Called now and then during long work. */
    void *progress_context;
    const struct psc_profile_options *profile; /**< How a recording's writer finds symbols and weighs. */
    psc_warning_fn *warn;                      /**< Told by a recording's writer why names are missing. */
    void *warn_context;
    uint32_t max_rows; /**< Ranked tables stop after this many rows. Default: all. */
    psc_format format;
    char delimiter;      /**< Between CSV columns. Default: ','. */
    char list_delimiter; /**< Between the items of one CSV cell. Default: ';', or '|' if that is taken. */
    bool exclude_header; /**< Leave out the CSV header row. */
    bool details;        /**< Give everything that is known, such as the standing of each JSON value. */
    bool all_columns;    /**< Sample CSV: every fixed column, recorded or not. */
    bool samples_only;   /**< Sample CSV: no switch, throttle, cgroup or loss rows. */
    bool groups_digits;  /**< A counter's table: commas between the thousands. */
    bool embeds_source;  /**< A page: include the source text around the lines that have samples. */
    const struct psc_pass_options *pass; /**< Which samples a recording's writer reads, and how. */
    const char *source_directory; /**< With `embeds_source`: look here, before where files were compiled. */
    uint8_t reserved[8];
} psc_output;

/** A file that replaces its path only once it is complete, so a failed write destroys nothing. */
typedef struct psc_file psc_file;

/**
 * Begin a file that will have permissions `mode`, less the umask, and never more than the file that
 * it replaces. A path that names a device or a pipe is written directly.
 */
psc_file *psc_file_new(const char *path, mode_t mode);

/** The stream to write to. It belongs to `file`. */
FILE *psc_file_stream(psc_file *file);

/** Close the stream and put the file in place. Reports any write that failed since psc_file_new(). */
int psc_file_commit(psc_file *file);

/** Release `file`. Without a successful commit, what was written is discarded. */
void psc_file_free(psc_file *file);

PSC_END_API

#endif
