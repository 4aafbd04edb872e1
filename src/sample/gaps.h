/* Telling what a run has missed. */
#ifndef PSC_SAMPLE_GAPS_H
#define PSC_SAMPLE_GAPS_H

#include "sample/run.h"

/* The most time that a thread can leave unsampled at its end, in nanoseconds. */
uint64_t psc_longest_remainder(const struct psc_run *run);

/* After the last drain: adds warnings to the run and remarks to its recording. */
int psc_report_gaps(struct psc_run *run);

#endif
