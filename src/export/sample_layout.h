/* Which columns and rows the samples of a recording have, as CSV and as Arrow alike. */
#ifndef PSC_EXPORT_SAMPLE_LAYOUT_H
#define PSC_EXPORT_SAMPLE_LAYOUT_H

#include "base/alloc.h"
#include "export/write.h"

#include <string.h>

/* A column that the records themselves fill. */
struct psc_named_column {
    char *name;
    const struct psc_column *column;
    unsigned index; /* of its counter or register */
    bool is_real;   /* a counter that has fractions */
};

struct psc_sample_layout {
    PSC_ARRAY(struct psc_named_column) columns;
    PSC_ARRAY(struct psc_provided_column) provided; /* they come after those */
    struct psc_provided_cell *cells;                /* of the latest row, one for each provided column */
    struct psc_column_provider *providers[PSC_MAX_PROVIDERS];
    psc_sample completed;
};

/* The values that get columns. Here and below, `output` has been through psc_output_read(). */
uint64_t psc_sample_layout_values(const psc_recording *recording, const psc_output *output);

/* A pass that gives one record for each row. */
struct psc_pass *psc_sample_layout_open_pass(const psc_recording *recording, const psc_output *output);

/* Fills a zeroed layout, which needs releasing even after a failure. `pass` must outlive it. */
int psc_sample_layout_init(struct psc_sample_layout *layout, struct psc_pass *pass, const psc_output *output);
void psc_sample_layout_release(struct psc_sample_layout *layout);

/* Fills the layout's `cells`. Returns `record` with what the providers added to it, or NULL. */
const psc_sample *psc_sample_layout_provide(struct psc_sample_layout *layout, const psc_sample *record);

/* The struct that has the column's field; NULL where the cell is empty. */
static inline const void *psc_column_part(const psc_sample *record, const struct psc_column *column)
{
    if (!column->part)
        return psc_sample_has(record, column->value) ? record : NULL;
    const void *part;
    memcpy(&part, (const char *)record + column->part, sizeof part);
    return part;
}

#endif
