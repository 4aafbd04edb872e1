/* The labels of samples from the programs that this process has started: see region/shared_labels.h. */
#ifndef PSC_SAMPLE_CHILD_LABELS_H
#define PSC_SAMPLE_CHILD_LABELS_H

#include "recording/builder.h"
#include "recording/labels.h"

/* Zero is a new one. */
struct psc_child_labels {
    uint64_t generation;
    PSC_ARRAY(struct psc_child_thread) threads; /* by process, thread and age */
    struct psc_labels recorded;
    uint64_t next_sweep;
    uint64_t forgotten; /* samples whose labels had been overwritten */
};

/* Whether psc_label_follow_children() has been called; and whether any child has used a region or label. */
bool psc_child_labels_are_followed(void);
bool psc_child_labels_are_in_use(void);

/* Call it before a sample goes to the builder. `time` is on the monotonic clock. */
int psc_child_labels_apply(struct psc_child_labels *labels, struct psc_builder *builder, pid_t process,
                           pid_t thread, uint64_t time);

/* Warns of the labels that are missing. */
int psc_child_labels_finish(const struct psc_child_labels *labels, struct psc_builder *builder);

void psc_child_labels_release(struct psc_child_labels *labels);

#endif
