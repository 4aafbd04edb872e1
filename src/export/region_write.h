/* The formats of a region report. */
#ifndef PSC_EXPORT_REGION_WRITE_H
#define PSC_EXPORT_REGION_WRITE_H

#include "count/value_write.h"
#include "region/report.h"

int psc_region_write_table(const psc_region_report *report, struct psc_text *text, const psc_output *output);
int psc_region_write_csv(const psc_region_report *report, struct psc_text *text, const psc_output *output);
void psc_region_write_json(const psc_region_report *report, struct psc_text *text);

/* A cell with a rank or an id, which is empty for PSC_UNKNOWN. */
void psc_table_id(struct psc_table *table, int64_t id);

#endif
