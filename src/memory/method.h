/* How the samples of an event tell about memory. */
#ifndef PSC_MEMORY_METHOD_H
#define PSC_MEMORY_METHOD_H

#include <perfscope/recording.h>

enum psc_method {
    PSC_METHOD_NONE,
    PSC_METHOD_PEBS,
    PSC_METHOD_IBS,
    PSC_METHOD_ADDRESSES,
    PSC_METHOD_TIMER,
    PSC_METHOD_PAGE_FAULTS,
    PSC_METHOD_WATCHPOINT,
    PSC_METHOD_MIXED,
};

enum psc_method psc_event_method(const psc_recording *recording, size_t index);

/* Of several events together. */
enum psc_method psc_join_methods(enum psc_method a, enum psc_method b);

/* Of the events that have samples, or of all if none has. */
enum psc_method psc_recording_method(const psc_recording *recording);

/* ENOTSUP for a timer's samples of code that this build cannot decode. */
int psc_check_decodable(const psc_recording *recording);

const char *psc_method_name(enum psc_method method);

#endif
