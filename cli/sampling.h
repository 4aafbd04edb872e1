/* Running a command, or attaching to tasks or CPUs, and sampling it. */
#ifndef PSC_CLI_SAMPLING_H
#define PSC_CLI_SAMPLING_H

#include "cli.h"

#define BASIC_VALUES (PSC_TIMESTAMP | PSC_PERIOD | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER)

enum { MEMORY_STACK_SIZE = 64 }; /* the bytes of stack that a memory report needs of a timer's sample */

struct sampling {
    psc_config target; /* as take_target_option() leaves it */
    struct catalog_options catalog;
    const char *events; /* NULL for cycles, or cpu-clock without a PMU */
    psc_trigger trigger;
    psc_sampler_options options; /* without `path` or `stream`, the recording stays in memory */
    uint64_t values;
    int delay_ms;                 /* between the start of the command and that of the sampling */
    bool skips_children;          /* threads and processes that the target starts */
    bool wants_highest_frequency; /* so lowering it to the kernel's limit deserves no warning */
    bool has_strict_frequency;    /* one above that limit is an error */
    bool is_quiet;                /* leave out the closing summary and all warnings */
};

#define DEFAULT_SAMPLING \
    ((struct sampling){.trigger.size = sizeof(psc_trigger), .options.size = sizeof(psc_sampler_options)})

/*
 * Samples until `command`, which may be empty, or the target ends, or until an interrupt. Call it before
 * any thread exists. It returns 0 if there is a recording, and else an exit status with the message
 * printed. `command_status` gets the command's own. `recording` may be NULL; the caller frees what it gets.
 */
int sample_workload(const struct sampling *sampling, char **command, int *command_status,
                    psc_recording **recording);

/* Between sampling.c and its fallback, ptrace_sampling.c. */
struct workload;
int release_and_delay(const struct sampling *sampling, struct workload *workload, bool *has_ended);
void print_totals(const psc_sampler_totals *totals, const psc_sampler_options *options);
bool is_perf_forbidden(const psc_catalog *catalog);
bool is_timer_event(const char *events);
int sample_with_ptrace(const struct sampling *sampling, struct workload *workload, psc_recording **recording);

#endif
