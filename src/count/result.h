#ifndef PSC_COUNT_RESULT_H
#define PSC_COUNT_RESULT_H

#include "base/strset.h"
#include "base/value.h"

#include <perfscope/result.h>

#include <math.h>

#define PSC_WHOLE_SCOPE ((psc_result_scope){PSC_UNKNOWN, PSC_UNKNOWN, PSC_UNKNOWN, PSC_UNKNOWN, NAN, NULL, 0})

/* The parts follow the whole in one array, as do their values and runs. Their strings belong to the whole. */
struct psc_result {
    psc_value *values;
    size_t count;
    psc_result_scope scope;
    psc_result *parts;
    size_t part_count;
    struct psc_strset strings;
    struct psc_warnings warnings;
    double cpu_seconds; /* of the first clock among the values, or NaN */
    double *runs;       /* of a mean: `run_count` numbers for each value in turn */
    size_t run_count;
    const char *machine; /* on which it was counted, or NULL */
};

/* With room for the values, which the caller fills in. */
psc_result *psc_result_new(size_t count, size_t part_count);

/* How often the event at `index` happened in a second on the CPU. NaN for other values, or without a clock.
 */
double psc_result_rate(const psc_result *result, size_t index);

/* Fails for a NULL handle. The message ends with the failure before it, which most likely is the cause. */
static inline int psc_refuse_null(const char *what)
{
    const char *before = psc_last_error();
    psc_set_error(EINVAL, "the %s is NULL%s%s", what, *before ? "; before that: " : "", before);
    return -EINVAL;
}

/* Whether the parts are what its owner asked for, and not the total. */
static inline bool psc_result_is_split(const psc_result *result)
{
    return result->part_count && result->parts->scope.name;
}

/* Points the strings of `value` at copies in `strings`. */
int psc_value_intern(psc_value *value, struct psc_strset *strings);

/* Appends `note` to the value's own, unless it is there already. The text is kept in `strings`. */
int psc_value_add_note(psc_value *value, const char *note, struct psc_strset *strings);

#endif
