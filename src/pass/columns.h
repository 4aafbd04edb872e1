/* Columns of the sample CSV that later folders work out from a pass. */
#ifndef PSC_PASS_COLUMNS_H
#define PSC_PASS_COLUMNS_H

#include "base/text.h"
#include "pass/pass.h"

/* The first member of the provider's own state. */
struct psc_column_provider {
    const char *const *names; /* of its columns, up to a NULL */

    /* Sees every record of the pass before its row, and may fill in what a sample lacks. May be NULL. */
    int (*observe)(struct psc_column_provider *provider, psc_sample *record);

    /* The cells of the sample last observed, each after a `delimiter`. Other rows get empty cells. */
    int (*write)(struct psc_column_provider *provider, const psc_sample *sample, struct text *text,
                 char delimiter);

    void (*free)(struct psc_column_provider *provider);
};

#endif
