/* The filters of psc_pass_options, parsed. They never change, so the threads of a pass share them. */
#ifndef PSC_PASS_FILTER_H
#define PSC_PASS_FILTER_H

#include "base/alloc.h"
#include "base/cpu_list.h"
#include "pass/time_spans.h"

#include <perfscope/pass.h>
#include <perfscope/symbols.h>

/* A PSC_ARRAY, ascending. */
struct psc_id_list {
    pid_t *items;
    size_t count, capacity;
};

/* What is NULL or empty lets everything through. */
struct psc_filter {
    uint64_t values; /* those that it reads: 0 if no filter is set */
    char *event, *label;
    char *modules, *functions; /* the lists as they were given */
    struct psc_id_list threads, processes;
    PSC_ARRAY(char *) commands;
    struct psc_cpu_list cpus;
    struct psc_time_spans times;
};

/* Fills a zeroed filter, which needs releasing even after a failure. */
int psc_filter_init(struct psc_filter *filter, const psc_recording *recording,
                    const psc_pass_options *options);
void psc_filter_release(struct psc_filter *filter);

/* `command` is the name of the record's thread. It is needed only with a filter by commands. */
bool psc_filter_accepts(const struct psc_filter *filter, const psc_sample *record, const char *command);

/* The rest of the filter, for the place of a sample's instruction. */
bool psc_filter_accepts_frame(const struct psc_filter *filter, const psc_frame *frame);

/* The length of a function's name without what a compiler adds to a copy or part of it, as in f.isra.0. */
size_t psc_source_name_length(const char *name);

/* Fails with ENOENT and a message that lists the events that have samples. */
int psc_fail_unknown_event(const psc_recording *recording, const char *name);

#endif
