/* The standing of a value. */
#ifndef PSC_BASE_VALUE_H
#define PSC_BASE_VALUE_H

#include <perfscope/value.h>

static inline bool psc_value_is_known(const psc_value *value)
{
    return value->status <= PSC_VALUE_SCALED;
}

/* "event", "time" or "metric". */
const char *psc_kind_name(psc_value_kind kind);

/* Whether the number says it all: exact, whole, from its usual source and without a note. */
bool psc_value_is_plain(const psc_value *value);

/* The note is that of the worse status; among equals, the first that says something. */
void psc_value_take_worse_standing(psc_value *value, const psc_value *other);

#endif
