/* The writers of a comparison. */
#ifndef PSC_EXPORT_COMPARE_H
#define PSC_EXPORT_COMPARE_H

#include "base/text.h"
#include "compare/comparison.h"

int psc_write_differential_flame_graph(const psc_comparison *comparison, struct psc_text *text,
                                       const psc_output *output);

#endif
