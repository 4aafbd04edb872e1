#include "memory/method.h"

#include "access/access.h"
#include "recording/access.h"

const char *psc_method_name(enum psc_method method)
{
    static const char *const names[] = {"none",  "pebs",        "ibs",        "addresses",
                                        "timer", "page-faults", "watchpoint", "mixed"};
    return names[method];
}

static bool counts_page_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

enum psc_method psc_event_method(const psc_recording *recording, size_t index)
{
    const psc_recorded_event *event = psc_recording_event(recording, index);
    const struct perf_event_attr *attr = psc_recording_attr(recording, index);
    if (event->mechanism == PSC_MECHANISM_TIMER)
        return event->values & PSC_USER_REGISTERS ? PSC_METHOD_TIMER : PSC_METHOD_NONE;
    if (!(event->values & PSC_LOGICAL_MEMORY_ADDRESS))
        return PSC_METHOD_NONE;
    if (event->mechanism == PSC_MECHANISM_PEBS)
        return PSC_METHOD_PEBS;
    if (event->mechanism == PSC_MECHANISM_IBS_OP)
        return PSC_METHOD_IBS;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return PSC_METHOD_WATCHPOINT;
    return counts_page_faults(attr) ? PSC_METHOD_PAGE_FAULTS : PSC_METHOD_ADDRESSES;
}

enum psc_method psc_join_methods(enum psc_method a, enum psc_method b)
{
    if (a == PSC_METHOD_NONE || b == PSC_METHOD_NONE)
        return a == PSC_METHOD_NONE ? b : a;
    return a == b ? a : PSC_METHOD_MIXED;
}

enum psc_method psc_recording_method(const psc_recording *recording)
{
    enum psc_method of_all = PSC_METHOD_NONE, of_sampled = PSC_METHOD_NONE;
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        of_all = psc_join_methods(of_all, psc_event_method(recording, i));
        if (event->samples > 0)
            of_sampled = psc_join_methods(of_sampled, psc_event_method(recording, i));
    }
    return of_sampled == PSC_METHOD_NONE ? of_all : of_sampled;
}

int psc_check_decodable(const psc_recording *recording)
{
    if (psc_recording_method(recording) != PSC_METHOD_TIMER ||
        psc_access_can_decode(psc_recording_architecture(recording)))
        return 0;
    return psc_fail(ENOTSUP,
                    "cannot find the accesses behind a timer's samples: this build does not decode the "
                    "recording's instructions; read an x86-64 or arm64 recording on its own "
                    "architecture, or sample an event that gives addresses, such as page-faults");
}
