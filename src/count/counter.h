#ifndef PSC_COUNT_COUNTER_H
#define PSC_COUNT_COUNTER_H

#include "count/other_threads.h"
#include "count/slot.h"

#include <pthread.h>
#include <stdatomic.h>

struct psc_counter {
    uint64_t starter;        /* the token of the thread that may start `whole` without more ado, or NOBODY */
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
    bool watches_others;       /* since a start; a result ends that, and the next start begins it anew */
    struct psc_counts *counts; /* room for psc_counter_read(), which must not allocate */
    psc_value *values;
    char failure[PSC_MESSAGE_SIZE]; /* of the last add or open, for a program that checks only later calls */
};

/* Brings what `others` knows up to the end of the counted time. */
void psc_counter_look_at_others(psc_counter *counter);

/* Fails for NULL and in a forked child. `verb` is for the message. */
int psc_counter_check_process(const psc_counter *counter, const char *verb);

#endif
