/* What psc_recording_write() hands on. write_full.c and write_minimal.c each have a version. */
#ifndef PSC_EXPORT_WRITE_H
#define PSC_EXPORT_WRITE_H

#include "pass/columns.h"

enum { PSC_MAX_PROVIDERS = 2 };

/* Those of the PSC_PROVIDED_VALUES among `values`, in the order of their columns. The caller frees them. */
int psc_make_providers(struct psc_pass *pass, uint64_t values, struct psc_column_provider **providers);

/* Folded stacks, SVG, pprof or HTML. */
int psc_write_analysis(const psc_recording *recording, FILE *out, const psc_output *output);

#endif
