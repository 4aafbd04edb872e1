#include "base/value.h"

#include <math.h>

const char *psc_status_name(psc_status status)
{
    switch (status) {
    case PSC_VALUE_EXACT:
        return "exact";
    case PSC_VALUE_SCALED:
        return "scaled";
    case PSC_VALUE_NOT_COUNTED:
        return "not counted";
    case PSC_VALUE_UNAVAILABLE:
        break;
    }
    return "unavailable";
}

const char *psc_value_source_name(psc_value_source source)
{
    switch (source) {
    case PSC_FROM_CPU_CLOCK:
        return "CPU-time clock";
    case PSC_FROM_GETRUSAGE:
        return "getrusage";
    case PSC_FROM_WAIT4:
        return "wait4";
    case PSC_FROM_PROC:
        return "/proc";
    case PSC_FROM_DEFAULT:
        break;
    }
    return "default";
}

const char *psc_kind_name(psc_value_kind kind)
{
    return kind == PSC_KIND_METRIC ? "metric" : kind == PSC_KIND_TIME ? "time" : "event";
}

bool psc_value_is_plain(const psc_value *value)
{
    return value->status == PSC_VALUE_EXACT && value->coverage >= 1 && !value->user_only &&
           !value->this_thread_only && !value->includes_overhead && !value->source && !*value->note;
}

void psc_value_take_worse_standing(psc_value *value, const psc_value *other)
{
    const bool has_note = other->note && *other->note;
    if (has_note && (other->status > value->status || (other->status == value->status && !*value->note)))
        value->note = other->note;
    if (other->status > value->status)
        value->status = other->status;
    value->coverage = fmin(value->coverage, other->coverage);
    value->user_only |= other->user_only;
    value->this_thread_only |= other->this_thread_only;
    value->includes_overhead |= other->includes_overhead;
    value->source = value->source ? value->source : other->source;
}
