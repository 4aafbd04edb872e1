/* The three layouts of a listing. */
#ifndef PSC_INSPECT_WRITE_H
#define PSC_INSPECT_WRITE_H

#include "base/quote.h"
#include "inspect/listing.h"

/* A block of lines for each name. */
void psc_listing_write_blocks(const psc_listing *listing, struct psc_text *text);

void psc_listing_write_models(const psc_listing *listing, struct psc_text *text);
void psc_listing_write_json(const psc_listing *listing, struct psc_text *text);

static inline const char *psc_kind_word(psc_value_kind kind)
{
    return kind == PSC_KIND_METRIC ? "metric" : kind == PSC_KIND_TIME ? "time" : "event";
}

#endif
