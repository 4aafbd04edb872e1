/* From what this process has counted to a report. */
#ifndef PSC_REGION_DESCRIBE_H
#define PSC_REGION_DESCRIBE_H

#include "region/report.h"

/* The caller holds the lock. `warning` is NULL, or one more for the report. */
psc_region_report *psc_regions_describe(const char *warning);

#endif
