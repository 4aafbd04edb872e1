/* Rows of cells, written as aligned columns or as CSV. Errors stick until psc_table_write(). */
#ifndef PSC_BASE_TABLE_H
#define PSC_BASE_TABLE_H

#include "base/alloc.h"
#include "base/quote.h"

struct psc_table_cell {
    char *text;
    bool is_number; /* aligned right, and never quoted */
};

/* Set `columns` and leave the rest zero. Cells fill one row after another, the header first. */
struct psc_table {
    size_t columns;
    bool is_incomplete;
    PSC_ARRAY(struct psc_table_cell) cells;
};

void psc_table_string(struct psc_table *table, const char *string);
void psc_table_number(struct psc_table *table, const char *format, ...) PSC_PRINTF(2);

/* Full precision, and empty for NaN. */
void psc_table_double(struct psc_table *table, double value);

/* As CSV if `output` says so, else aligned. Releases the table. 0 or -ENOMEM. */
int psc_table_write(struct psc_table *table, struct psc_text *text, const psc_output *output);

#endif
