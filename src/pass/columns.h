/* A recording as CSV, with columns that later folders add. */
#ifndef PSC_PASS_COLUMNS_H
#define PSC_PASS_COLUMNS_H

#include "base/text.h"

#include <perfscope/recording.h>

/* The first member of the provider's own state. */
struct psc_column_provider {
    const char *const *names; /* of its columns, up to a NULL */

    /* Sees every record of every kind, in order, before its row. It may fill in what a sample lacks. */
    int (*observe)(struct psc_column_provider *provider, psc_sample *record);

    /* The cells of the sample last observed, each after a `delimiter`. Other rows get empty cells. */
    int (*write)(struct psc_column_provider *provider, const psc_sample *sample, struct text *text,
                 char delimiter);

    void (*free)(struct psc_column_provider *provider);
};

/* `output` has been through psc_output_read(). The providers' columns come last, in their order. */
int psc_csv_write(const psc_recording *recording, FILE *out, const psc_output *output,
                  struct psc_column_provider *const *providers, size_t provider_count);

#endif
