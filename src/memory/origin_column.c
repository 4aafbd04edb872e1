/* Nothing is inferred here: that takes instances, and the memory of the process. */
#include "memory/origin_column.h"

#include "base/options.h"
#include "memory/locator.h"

#include <perfscope/profile.h>

struct origin_column {
    struct psc_column_provider provider;
    struct locator locator;
    const psc_output *output;
    const char *origin; /* of the latest sample */
    size_t warnings_told;
};

static void tell_warnings(struct origin_column *column)
{
    const struct warnings *warnings = psc_resolver_warnings(column->locator.resolver);
    while (column->output->warn && column->warnings_told < warnings->count)
        column->output->warn(column->output->warn_context, warnings->items[column->warnings_told++]);
}

static int observe(struct psc_column_provider *provider, psc_sample *record)
{
    struct origin_column *column = (struct origin_column *)provider;
    if (record->kind != PSC_RECORD_SAMPLE)
        return psc_resolver_update(column->locator.resolver, record);

    struct finding finding;
    const int error = psc_locator_find(&column->locator, record, &finding);
    column->origin = psc_sample_has(record, PSC_LOGICAL_MEMORY_ADDRESS) ? "hardware" : "";
    if (error == 0 && finding.access.origin == ORIGIN_RECONSTRUCTED) {
        column->origin = "reconstructed";
        record->logical_memory_address = finding.access.address;
        record->values |= PSC_LOGICAL_MEMORY_ADDRESS;
    }
    tell_warnings(column);
    return error;
}

static int write_cell(struct psc_column_provider *provider, const psc_sample *sample, struct text *text,
                      char delimiter)
{
    (void)sample;
    psc_text_char(text, delimiter);
    psc_text_string(text, ((struct origin_column *)provider)->origin);
    return 0;
}

static void free_column(struct psc_column_provider *provider)
{
    psc_locator_release(&((struct origin_column *)provider)->locator);
    free(provider);
}

struct psc_column_provider *psc_origin_column_new(const psc_recording *recording, const psc_output *output)
{
    static const char *const names[] = {"address_origin", NULL};
    psc_profile_options profile;
    if (psc_options_read(&profile, output->profile) < 0)
        return NULL;
    struct origin_column *column = psc_calloc(1, sizeof *column);
    if (!column)
        return NULL;
    column->provider = (struct psc_column_provider){names, observe, write_cell, free_column};
    column->output = output;
    if (psc_locator_init(&column->locator, recording, profile.symbols) == 0)
        return &column->provider;
    free_column(&column->provider);
    return NULL;
}
