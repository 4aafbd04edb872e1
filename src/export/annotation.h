/* The writers of an annotation. */
#ifndef PSC_EXPORT_ANNOTATION_H
#define PSC_EXPORT_ANNOTATION_H

#include "annotate/annotation.h"
#include "base/text.h"

/* 0 or -ENOMEM. */
int psc_write_annotation_table(const psc_annotation *annotation, struct psc_text *text,
                               const psc_output *output);

/* "read", "write", "update" or "prefetch". */
const char *psc_annotated_access_kind(const struct psc_annotated_access *access);

#endif
