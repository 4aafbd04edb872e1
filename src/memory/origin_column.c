#include "memory/origin_column.h"

#include "access/access.h"
#include "memory/method.h"

struct origin_column {
    struct psc_column_provider provider;
    const psc_recording *recording;
    struct psc_access_finder *finder;
};

/* The access that the sample surely follows, if its address is known. */
static const struct psc_access *certain_access(const struct psc_candidates *candidates)
{
    const struct psc_access *found = NULL;
    for (const struct psc_candidate *item = candidates->items; item < candidates->items + candidates->count;
         item++) {
        if (item->enters_loop && !item->has_access)
            continue;
        if (!item->has_access || !item->access.has_address || item->access.stride ||
            (found && found->address != item->access.address))
            return NULL;
        found = &item->access;
    }
    return found;
}

static int fill_cell(struct psc_column_provider *provider, psc_sample *record, struct psc_provided_cell *cell)
{
    struct origin_column *column = (struct origin_column *)provider;
    *cell = psc_text_cell(psc_sample_has(record, PSC_LOGICAL_MEMORY_ADDRESS) ? "hardware" : NULL);
    if (record->mode != PSC_MODE_USER ||
        psc_event_method(column->recording, record->event_index) != PSC_METHOD_TIMER)
        return 0;

    struct psc_candidates candidates;
    const int error = psc_access_before(column->finder, record, &candidates);
    const struct psc_access *access = error < 0 ? NULL : certain_access(&candidates);
    if (access) {
        *cell = psc_text_cell("reconstructed");
        record->logical_memory_address = access->address;
        record->values |= PSC_LOGICAL_MEMORY_ADDRESS;
    }
    return error;
}

static void free_column(struct psc_column_provider *provider)
{
    psc_access_finder_free(((struct origin_column *)provider)->finder);
    free(provider);
}

struct psc_column_provider *psc_origin_column_new(struct psc_pass *pass)
{
    static const struct psc_provided_column origin = {"address_origin", COLUMN_TEXT};
    struct origin_column *column =
        psc_check_decodable(psc_pass_recording(pass)) < 0 ? NULL : psc_calloc(1, sizeof *column);
    if (!column)
        return NULL;
    column->provider = (struct psc_column_provider){&origin, 1, fill_cell, free_column};
    column->recording = psc_pass_recording(pass);
    column->finder = psc_access_finder_new(psc_pass_resolver(pass), false);
    if (column->finder)
        return &column->provider;
    free(column);
    return NULL;
}
