/* Strings that are kept once each and freed together. Zero is an empty set. */
#ifndef PSC_BASE_STRSET_H
#define PSC_BASE_STRSET_H

#include "base/alloc.h"
#include "base/map.h"

struct psc_strset {
    PSC_ARRAY(char *) strings; /* in the order of their arrival; the strings themselves never move */
    struct psc_map index;
};

/* The position of `string`, which is added if it is new, or -ENOMEM. */
int64_t psc_strset_add(struct psc_strset *set, const char *string);

/* The same, giving the set's own copy, or NULL. */
const char *psc_strset_intern(struct psc_strset *set, const char *string);

/* The position of `string`, or PSC_MAP_NONE. */
uint32_t psc_strset_find(const struct psc_strset *set, const char *string);

void psc_strset_release(struct psc_strset *set);

#endif
