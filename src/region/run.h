/* Telling the processes of one run from those of another. */
#ifndef PSC_REGION_RUN_H
#define PSC_REGION_RUN_H

#include "region/report.h"

/* How many ranks the launcher has started, or PSC_UNKNOWN. */
int64_t psc_mpi_size(void);

/* What all processes of this run would give, or "". It is kept in `strings`; NULL for lack of memory. */
const char *psc_run_name(struct psc_strset *strings);

/* Refuses sorted processes of different runs, and warns of the ranks that are missing. */
int psc_run_check(psc_region_report *report);

#endif
