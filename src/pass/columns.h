/* Columns of the samples that later folders work out from a pass. */
#ifndef PSC_PASS_COLUMNS_H
#define PSC_PASS_COLUMNS_H

#include "pass/pass.h"
#include "recording/fields.h"

struct psc_provided_column {
    const char *name;
    enum psc_column_type type; /* COLUMN_DECIMAL, COLUMN_HEX or COLUMN_TEXT */
};

struct psc_provided_cell {
    bool is_known;
    uint64_t number;
    const char *text; /* it lasts until the next sample */
};

/* The first member of the provider's own state. */
struct psc_column_provider {
    const struct psc_provided_column *columns;
    size_t column_count;

    /* Fills one cell for each column, and may fill in what `sample` lacks. Other rows get empty cells. */
    int (*fill)(struct psc_column_provider *provider, psc_sample *sample, struct psc_provided_cell *cells);

    void (*free)(struct psc_column_provider *provider);
};

static inline struct psc_provided_cell psc_text_cell(const char *text)
{
    return (struct psc_provided_cell){.is_known = text != NULL, .text = text};
}

static inline struct psc_provided_cell psc_number_cell(bool is_known, uint64_t number)
{
    return (struct psc_provided_cell){.is_known = is_known, .number = number};
}

#endif
