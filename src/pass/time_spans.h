/* perf's --time: spans in seconds, or as shares of the recording. */
#ifndef PSC_PASS_TIME_SPANS_H
#define PSC_PASS_TIME_SPANS_H

#include <perfscope/recording.h>

/* In nanoseconds. Both ends belong to it. */
struct psc_time_span {
    uint64_t first, last;
};

/* A PSC_ARRAY. */
struct psc_time_spans {
    struct psc_time_span *items;
    size_t count, capacity;
};

/* Fills an empty list with at least one span. */
int psc_time_spans_parse(struct psc_time_spans *spans, const char *text, const psc_recording_facts *facts);

#endif
