#ifndef PSC_MEMORY_ORIGIN_COLUMN_H
#define PSC_MEMORY_ORIGIN_COLUMN_H

#include "pass/columns.h"
#include "pass/pass.h"

/* The `address_origin` column. It also gives a timer's samples their data address. Borrows `pass`. */
struct psc_column_provider *psc_origin_column_new(struct psc_pass *pass);

#endif
