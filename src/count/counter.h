#ifndef PSC_COUNT_COUNTER_H
#define PSC_COUNT_COUNTER_H

#include "count/other_threads.h"
#include "count/slot.h"

#include <pthread.h>
#include <stdatomic.h>

struct psc_counter {
    struct psc_slot whole;   /* stays closed where there are slots */
    struct psc_slot **slots; /* `whole`, or the slots: each is NULL until its thread allocates it */
    size_t slot_count;
    psc_config config;
    struct psc_event_list evlist;
    struct psc_count_plan plan;
    bool has_plan;
    _Atomic pid_t process;   /* that opened it; 0 while it is not open */
    pthread_mutex_t opening; /* for slots that start at once on a counter that is not open yet */
    struct psc_other_threads others;
    struct psc_counts *counts; /* room for psc_counter_read(), which must not allocate */
    psc_value *values;
};

/* Fails in a forked child. `verb` is for the message. */
int psc_counter_check_process(const psc_counter *counter, const char *verb);

#endif
