#include "pass/time_spans.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

enum { BILLION = 1000000000 };

static bool skip(const char **text, char character)
{
    const bool is_there = **text == character;
    *text += is_there;
    return is_there;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* A decimal number, in billionths. A double would round a timestamp. */
static bool scan_billionths(const char **text, uint64_t *value)
{
    if (!is_digit(**text))
        return false;
    for (*value = 0; is_digit(**text); ++*text) {
        *value = *value * 10 + (uint64_t)(**text - '0');
        if (*value >= UINT64_MAX / BILLION)
            return false;
    }
    *value *= BILLION;
    if (skip(text, '.')) {
        for (uint64_t unit = BILLION / 10; unit && is_digit(**text); unit /= 10)
            *value += unit * (uint64_t)(*(*text)++ - '0');
    }
    return true;
}

/* "START,STOP", where either may be empty or 0. */
static bool scan_seconds(const char **text, struct psc_time_span *span)
{
    *span = (struct psc_time_span){0};
    if (**text != ',' && !scan_billionths(text, &span->first))
        return false;
    if (skip(text, ',') && is_digit(**text) && !scan_billionths(text, &span->last))
        return false;
    if (!span->last)
        span->last = UINT64_MAX;
    return span->first <= span->last;
}

static bool scan_share(const char **text, double *share)
{
    uint64_t billionths;
    if (!scan_billionths(text, &billionths))
        return false;
    *share = (double)billionths / (100.0 * BILLION);
    return skip(text, '%');
}

/* "10%-20%", "10%/2", or "10%" for the first tenth. Adjacent shares have no moment in common. */
static bool scan_shares(const char **text, const psc_recording_facts *facts, struct psc_time_span *span)
{
    double from, to;
    uint64_t ordinal = BILLION;
    if (!scan_share(text, &from))
        return false;
    if (skip(text, '-')) {
        if (!scan_share(text, &to))
            return false;
    } else {
        if (skip(text, '/') && (!scan_billionths(text, &ordinal) || ordinal % BILLION))
            return false;
        to = from * ((double)ordinal / BILLION);
        from = to - from;
    }
    if (from < 0 || from >= to || to > 1 + 1e-9)
        return false;
    const double duration = (double)(facts->last_time - facts->first_time);
    span->first = facts->first_time + (uint64_t)round(from * duration);
    span->last = to >= 1 - 1e-9 ? facts->last_time : facts->first_time + (uint64_t)round(to * duration) - 1;
    return true;
}

int psc_time_spans_parse(struct psc_time_spans *spans, const char *text, const psc_recording_facts *facts)
{
    const bool has_shares = strchr(text, '%');
    const char *rest = text;
    do {
        struct psc_time_span span;
        rest += strspn(rest, " ");
        const bool is_valid = has_shares ? scan_shares(&rest, facts, &span) : scan_seconds(&rest, &span);
        if (!is_valid || (*rest && !skip(&rest, has_shares ? ',' : ' ')))
            return psc_fail(EINVAL,
                            "'%s' is no span of time; give START,STOP in seconds on the recording's clock, "
                            "or a share such as 0%%-10%% or 10%%/2",
                            text);
        if (psc_array_push(spans, span) < 0)
            return -ENOMEM;
    } while (*rest);
    return 0;
}
