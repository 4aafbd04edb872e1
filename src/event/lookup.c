#include "event/lookup.h"

#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void psc_lookup_set_error(const struct psc_lookup *lookup, int code, const char *at, const char *format, ...)
{
    char cause[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    errno = code;
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    const size_t offset = (uintptr_t)at - (uintptr_t)lookup->text;
    if (offset < sizeof lookup->text)
        psc_set_error(code, "event '%.200s', column %zu: %s", lookup->typed, offset + 1, cause);
    else
        psc_set_error(code, "event '%.200s': %s", lookup->typed, cause);
}

const struct psc_pmu *psc_lookup_core(const struct psc_lookup *lookup, size_t index)
{
    if (lookup->only)
        return index == 0 ? lookup->only : NULL;
    return psc_host_core_at(lookup->host, index);
}

struct psc_event_encoding *psc_lookup_add(struct psc_lookup *lookup, const struct psc_pmu *pmu,
                                          uint64_t config)
{
    const struct psc_event_encoding encoding = {.pmu = pmu, .type = pmu->type, .config = config, .scale = 1};
    if (psc_array_push(&lookup->event->encodings, encoding) < 0)
        return NULL;
    return &lookup->event->encodings.items[lookup->event->encodings.count - 1];
}

int psc_lookup_add_typed(struct psc_lookup *lookup, uint32_t type, uint64_t config)
{
    const bool is_generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
    const bool names_pmu = is_generic && config >> PERF_PMU_TYPE_SHIFT;
    if (names_pmu || (!is_generic && type != PERF_TYPE_RAW)) {
        const uint32_t owner = names_pmu ? (uint32_t)(config >> PERF_PMU_TYPE_SHIFT) : type;
        struct psc_event_encoding *encoding =
            psc_lookup_add(lookup, psc_host_pmu_or_stand_in(lookup->host, owner), config);
        if (!encoding)
            return -ENOMEM;
        encoding->type = type;
        return FOUND;
    }
    const struct psc_pmu *core;
    for (size_t i = 0; (core = psc_lookup_core(lookup, i)); i++) {
        struct psc_event_encoding *encoding = psc_lookup_add(lookup, core, config);
        if (!encoding)
            return -ENOMEM;
        if (is_generic)
            encoding->type = type;
        if (is_generic && psc_host_describe(lookup->host)->is_hybrid)
            encoding->config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    }
    return FOUND;
}

int psc_lookup_unit(struct psc_lookup *lookup, const char *unit)
{
    if (!unit || !*unit || lookup->event->unit)
        return 0;
    lookup->event->unit = psc_strdup(unit);
    return lookup->event->unit ? 0 : -ENOMEM;
}

int psc_lookup_note(struct psc_lookup *lookup, const char *note)
{
    char *old = lookup->event->note;
    if (!note || (old && strstr(old, note)))
        return 0;
    char *joined = old ? psc_strprintf("%s; %s", old, note) : psc_strdup(note);
    if (!joined)
        return -ENOMEM;
    free(old);
    lookup->event->note = joined;
    return 0;
}

int psc_lookup_unavailable(struct psc_lookup *lookup, const char *format, ...)
{
    char reason[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    free(lookup->event->unavailable);
    lookup->event->unavailable = psc_strdup(reason);
    return lookup->event->unavailable ? FOUND : -ENOMEM;
}

int psc_lookup_trace(struct psc_lookup *lookup, const char *native, const struct psc_vendor_codes *codes)
{
    if (!lookup->traces)
        return 0;
    const struct psc_event_encoding *latest =
        &lookup->event->encodings.items[lookup->event->encodings.count - 1];
    const struct psc_event_origin trace = {*latest, psc_strdup(native),
                                           codes ? *codes : (struct psc_vendor_codes){.count = 0}};
    if (!trace.native || psc_array_push(lookup->traces, trace) < 0) {
        free(trace.native);
        return -ENOMEM;
    }
    return 0;
}

void psc_traces_release(struct psc_event_origins *traces)
{
    PSC_EACH (trace, traces)
        free(trace->native);
    psc_array_release(traces);
}
