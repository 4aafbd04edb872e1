/*
 * Which label a thread had at a time. Each thread writes its changes into a history of its own,
 * overwriting the oldest, and never waits for a reader. Only labels that a sample hit are recorded.
 */
#ifndef PSC_SAMPLE_LABEL_H
#define PSC_SAMPLE_LABEL_H

#include "base/alloc.h"

#include <perfscope/label.h>

#include <sys/types.h>

enum { PSC_LABEL_HISTORY = 4096 };

/* Padded with NULs, so that two can be compared whole. */
union psc_label_text {
    char text[PSC_LABEL_MAX + 1];
    uint64_t words[(PSC_LABEL_MAX + 1) / sizeof(uint64_t)];
};

struct psc_label_reader {
    bool is_reading;
    uint64_t generation; /* of the set of histories that `threads` lists */
    PSC_ARRAY(struct labelled_thread) threads;
};

/* Threads keep a history only while somebody reads. Ending a reader that has not begun does nothing. */
void psc_label_reader_begin(struct psc_label_reader *reader);
void psc_label_reader_end(struct psc_label_reader *reader);

/* Learns of the threads that have set their first label. 0 or -ENOMEM. */
int psc_label_reader_refresh(struct psc_label_reader *reader);

enum psc_label_finding {
    LABEL_NO_NEWS,   /* the thread had none, or the one that was found last */
    LABEL_CHANGED,   /* `label` is filled, and `time` is when it was set */
    LABEL_FORGOTTEN, /* that part of the history has been overwritten */
};

/* `time` is on the monotonic clock. */
enum psc_label_finding psc_label_find(struct psc_label_reader *reader, pid_t thread, uint64_t *time,
                                      union psc_label_text *label);

#endif
