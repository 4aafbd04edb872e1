#ifndef PSC_MEMORY_ORIGIN_COLUMN_H
#define PSC_MEMORY_ORIGIN_COLUMN_H

#include "pass/columns.h"

/* The `address_origin` column. It also gives a timer's samples their data address. Borrows `output`. */
struct psc_column_provider *psc_origin_column_new(const psc_recording *recording, const psc_output *output);

#endif
