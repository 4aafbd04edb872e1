/** @file
 * What a counter measured: values with their standing, in total and for each part.
 */
#ifndef PERFSCOPE_RESULT_H
#define PERFSCOPE_RESULT_H

#include <perfscope/output.h>
#include <perfscope/value.h>

PSC_BEGIN_API

/** It outlives its counter, and owns everything that it hands out. */
typedef struct psc_result psc_result;

/** What a result covers. A number that does not single it out is #PSC_UNKNOWN. */
typedef struct psc_result_scope {
    int32_t cpu;
    int32_t process;
    int32_t thread;
    int32_t slot;
    double elapsed;     /**< Seconds from start to the end of a lap, given a time event. Else NaN. */
    const char *name;   /**< Of a part under the config's `split`, such as "S0-D0-C3". Else NULL. */
    uint64_t cpu_count; /**< Of a part of whole CPUs: how many. `cpu` is the first of its core or socket. */
} psc_result_scope;

/** The number of values. They are in the order in which their names were added. */
size_t psc_result_count(const psc_result *result);

/** NULL past the end. */
const psc_value *psc_result_at(const psc_result *result, size_t index);

/** The value that was added as `name`, or NULL with ENOENT. */
const psc_value *psc_result_find(const psc_result *result, const char *name);

/**
 * The number of parts: one for each slot, process of `pids`, thread of `tids` or `existing_threads`,
 * or else each CPU observed. Package events, such as energy, are in the part of the CPU that reads
 * them. The config's `split` chooses other parts. A part has none, nor has a mean without `split`.
 */
size_t psc_result_part_count(const psc_result *result);

/** The same values for one part alone, or NULL past the end. It belongs to `result`. */
const psc_result *psc_result_part(const psc_result *result, size_t index);

/** Which CPU, process, thread or slot a part is. */
const psc_result_scope *psc_result_describe(const psc_result *result);

/**
 * The mean of `count` results with the same names, with each value's standard error as its `spread`.
 * A value has the worst standing that it had in any run. The mean keeps each run's number,
 * for JSON with `details`. The runs are not changed.
 */
psc_result *psc_result_mean(psc_result *const *runs, size_t count);

/**
 * What may make the result misleading, such as threads that it leaves out. NULL past the end. Each
 * warning is also in the note of the values that it concerns.
 */
const char *psc_result_warning(const psc_result *result, size_t index);
size_t psc_result_warning_count(const psc_result *result);

/** Add a warning of your own, which concerns every known value, so that every format carries it. */
int psc_result_add_warning(psc_result *result, const char *warning);

/**
 * Write a table (the default), CSV, or one line of JSON: `{"name": value}`, with `null` where the
 * value is unknown, and a `caveats` object with the standing of each value that is not plain.
 * `details` makes each JSON value an object with all that is known, and adds columns to CSV.
 * Under the config's `split` it writes the parts in place of the total, each with its name as `part`.
 *
 * A NULL result fails with EINVAL. Where a table was asked for, the message is written in its place.
 */
int psc_result_write(const psc_result *result, FILE *out, const psc_output *options);

void psc_result_free(psc_result *result);

PSC_END_API

#endif
