/** @file
 * A recording as the text of `perf script`, for the tools that parse it. Not in the minimal build.
 */
#ifndef PERFSCOPE_SCRIPT_H
#define PERFSCOPE_SCRIPT_H

#include <perfscope/pass.h>
#include <perfscope/recording.h>

PSC_BEGIN_API

/** What the time on a line is counted from. */
typedef enum psc_script_time {
    PSC_SCRIPT_TIME_DEFAULT,  /**< The start of the recording's clock. */
    PSC_SCRIPT_TIME_RELATIVE, /**< The first line. */
    PSC_SCRIPT_TIME_DELTA,    /**< The line before. */
} psc_script_time;

typedef struct psc_script_options {
    size_t size;
    const psc_pass_options *pass; /**< Filters and symbols. One thread does the work. */

    /**
     * As perf's `-F`: "comm,tid,ip" chooses the fields, "+pid,-period" changes the default ones, and
     * "trace:comm,trace" does so for one type of event. Several such lists are separated by spaces.
     */
    const char *fields;

    psc_warning_fn *warn; /**< Told why names are missing. */
    void *warn_context;
    uint32_t kinds;     /**< The #psc_record_kind bits of the switches, tasks, mappings and losses to show. */
    uint32_t max_stack; /**< Show only so many frames of each stack. Default: all. */
    psc_script_time time;
    bool nanoseconds;        /**< Nine decimals in times, not six. */
    bool header;             /**< Begin with comment lines on the machine and the events. */
    bool full_source_paths;  /**< In the field srcline. */
    bool exclude_callchains; /**< Show only the sampled instruction. */
    bool exclude_inlined;    /**< No inlined frames, which perf shows in the stacks that it unwinds. */
    uint8_t reserved[7];
} psc_script_options;

/**
 * Fails with EINVAL for an unknown field, and ENODATA for one that the samples lack.
 *
 * libtraceevent prints the field trace, and can crash on a damaged format. For a file from someone whom
 * you do not trust, leave that field out: "-trace".
 */
int psc_recording_write_script(const psc_recording *recording, FILE *out, const psc_script_options *options);

PSC_END_API

#endif
