/* A listing while it is being made. */
#ifndef PSC_INSPECT_LISTING_H
#define PSC_INSPECT_LISTING_H

#include "event/names.h"

#include <perfscope/event.h>

enum psc_listing_view { VIEW_LIST, VIEW_ENCODE, VIEW_EXPLAIN };

struct psc_listing {
    enum psc_listing_view view;
    psc_catalog *catalog;
    PSC_ARRAY(psc_entry *) entries;
    PSC_ARRAY(void *) blocks; /* all the memory that the entries are in and point to */
    bool is_whole_list;       /* no pattern chose among the names */
    bool is_out_of_memory;    /* it sticks, so that strings can be kept without a check after each */
};

psc_listing *psc_listing_new(const psc_catalog *catalog, enum psc_listing_view view);

/* Returns the listing if it is whole and `error` is 0. Otherwise frees it and sets errno. */
psc_listing *psc_listing_finish(psc_listing *listing, int error);

/* Zeroed memory that the listing owns, or NULL. */
void *psc_listing_allocate(psc_listing *listing, size_t count, size_t size);

/* A copy, or "" for NULL and without memory. The second joins two texts, either of which may be empty. */
const char *psc_listing_keep(psc_listing *listing, const char *text);
const char *psc_listing_join(psc_listing *listing, const char *first, const char *separator,
                             const char *second);

/* Appends the entry of a name. `known` is NULL, or what its source says about it. */
int psc_listing_describe(psc_listing *listing, const char *name, const struct psc_known_name *known);

/* Fills in the description, masks and modifiers. */
void psc_listing_add_known(psc_listing *listing, psc_entry *entry, const struct psc_known_name *known);

/* Sets `opens` and `problem`, if the host is this machine. Fails only for want of memory. */
int psc_listing_probe(psc_listing *listing, psc_entry *entry);

/* Every name of every source. */
int psc_each_name(const psc_catalog *catalog, name_fn *visit, void *context);

#endif
