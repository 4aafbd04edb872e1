#include "inspect/listing.h"

#include <string.h>

psc_listing *psc_listing_new(const psc_catalog *catalog, enum psc_listing_view view)
{
    psc_catalog *own = psc_catalog_retain(catalog);
    psc_listing *listing = own ? psc_calloc(1, sizeof *listing) : NULL;
    if (!listing) {
        psc_catalog_free(own);
        return NULL;
    }
    listing->view = view;
    listing->catalog = own;
    return listing;
}

psc_listing *psc_listing_finish(psc_listing *listing, int error)
{
    if (listing->is_out_of_memory)
        error = psc_fail_memory();
    if (!error)
        return listing;
    psc_listing_free(listing);
    errno = -error;
    return NULL;
}

void psc_listing_free(psc_listing *listing)
{
    if (!listing)
        return;
    PSC_EACH (block, &listing->blocks)
        free(*block);
    psc_array_release(&listing->blocks);
    psc_array_release(&listing->entries);
    psc_catalog_free(listing->catalog);
    free(listing);
}

size_t psc_listing_count(const psc_listing *listing)
{
    return listing ? listing->entries.count : 0;
}

const psc_entry *psc_listing_at(const psc_listing *listing, size_t index)
{
    return index < psc_listing_count(listing) ? listing->entries.items[index] : NULL;
}

void *psc_listing_allocate(psc_listing *listing, size_t count, size_t size)
{
    void *block = psc_calloc(count, size);
    if (block && psc_array_push(&listing->blocks, block) == 0)
        return block;
    free(block);
    listing->is_out_of_memory = true;
    return NULL;
}

const char *psc_listing_keep(psc_listing *listing, const char *text)
{
    return psc_listing_join(listing, "", "", text);
}

const char *psc_listing_join(psc_listing *listing, const char *first, const char *separator,
                             const char *second)
{
    if (!second || !*second)
        return first;
    char *text = psc_listing_allocate(listing, strlen(first) + strlen(separator) + strlen(second) + 1, 1);
    if (!text)
        return "";
    stpcpy(stpcpy(stpcpy(text, first), *first ? separator : ""), second);
    return text;
}
