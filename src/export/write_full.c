#include "export/write.h"

#include "base/options.h"
#include "export/symbol_columns.h"
#include "memory/origin_column.h"

#include <perfscope/profile.h>

enum { MAX_PROVIDERS = 2 };

/* In the order of their columns. One that could not be made is NULL. */
static size_t make_providers(const psc_recording *recording, uint64_t values, const psc_output *output,
                             struct psc_column_provider **providers)
{
    size_t count = 0;
    if (values & (PSC_SYMBOL | PSC_SOURCE_LINE))
        providers[count++] = psc_symbol_columns_new(recording, values, output);
    if (values & PSC_ADDRESS_ORIGIN)
        providers[count++] = psc_origin_column_new(recording, output);
    return count;
}

int psc_write_provided_csv(const psc_recording *recording, FILE *out, const psc_output *output,
                           uint64_t values)
{
    struct psc_column_provider *providers[MAX_PROVIDERS] = {0};
    const size_t count = make_providers(recording, values, output, providers);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = providers[i] ? 0 : psc_negative_errno();
    if (!error)
        error = psc_csv_write(recording, out, output, providers, count);
    for (size_t i = 0; i < count; i++) {
        if (providers[i])
            providers[i]->free(providers[i]);
    }
    return error;
}

static psc_profile *make_profile(const psc_recording *recording, const psc_output *output)
{
    psc_profile_options options;
    psc_symbols_options symbols;
    if (psc_options_read(&options, output->profile) < 0 || psc_options_read(&symbols, options.symbols) < 0)
        return NULL;
    symbols.exclude_lines |= output->format == PSC_FORMAT_FOLDED || output->format == PSC_FORMAT_SVG;
    options.symbols = &symbols;
    if (!options.event)
        options.event = output->select;
    if (!options.progress) {
        options.progress = output->progress;
        options.progress_context = output->progress_context;
    }
    return psc_profile_new(recording, &options);
}

int psc_write_analysis(const psc_recording *recording, FILE *out, const psc_output *output)
{
    psc_profile *profile = make_profile(recording, output);
    if (!profile)
        return psc_negative_errno();
    for (size_t i = 0; output->warn && psc_profile_warning(profile, i); i++)
        output->warn(output->warn_context, psc_profile_warning(profile, i));
    const int error = psc_profile_write(profile, out, output);
    psc_profile_free(profile);
    return error;
}
