#ifndef PSC_EXPORT_SYMBOL_COLUMNS_H
#define PSC_EXPORT_SYMBOL_COLUMNS_H

#include "pass/columns.h"

/* The CSV columns of PSC_SYMBOL and PSC_SOURCE_LINE, whichever are in `values`. `pass` must outlive it. */
struct psc_column_provider *psc_symbol_columns_new(struct psc_pass *pass, uint64_t values);

#endif
