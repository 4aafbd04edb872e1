#ifndef PSC_COUNT_RESULT_H
#define PSC_COUNT_RESULT_H

#include "base/value.h"
#include "count/pool.h"

#include <perfscope/result.h>

#include <math.h>

#define PSC_WHOLE_SCOPE ((psc_result_scope){PSC_UNKNOWN, PSC_UNKNOWN, PSC_UNKNOWN, PSC_UNKNOWN, NAN})

/* The values and strings of a part belong to the whole. */
struct psc_result {
    psc_value *values;
    size_t count;
    psc_result_scope scope;
    psc_result *parts;
    size_t part_count;
    struct pool strings;
    struct warnings warnings;
};

/* With room for the values, which the caller fills in. */
psc_result *psc_result_new(size_t count, size_t part_count);

/* Appends `note` to the value's own, unless it is there already. The text is kept in `pool`. */
int psc_value_add_note(psc_value *value, const char *note, struct pool *pool);

#endif
