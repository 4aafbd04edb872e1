#include "export/write.h"

#include "base/options.h"
#include "export/symbol_columns.h"
#include "memory/origin_column.h"
#include "pass/options.h"

int psc_make_providers(struct psc_pass *pass, uint64_t values, struct psc_column_provider **providers)
{
    if (values & (PSC_SYMBOL | PSC_SOURCE_LINE) && !(*providers++ = psc_symbol_columns_new(pass, values)))
        return psc_negative_errno();
    if (values & PSC_ADDRESS_ORIGIN && !(*providers = psc_origin_column_new(pass)))
        return psc_negative_errno();
    return 0;
}

static psc_profile *make_profile(const psc_recording *recording, const psc_output *output)
{
    psc_profile_options options;
    struct psc_pass_settings settings;
    if (psc_options_read(&options, output->profile) < 0 || psc_pass_settings_of_output(&settings, output) < 0)
        return NULL;
    settings.symbols.exclude_lines |= output->format == PSC_FORMAT_FOLDED || output->format == PSC_FORMAT_SVG;
    if (output->format == PSC_FORMAT_HTML)
        options.rows_with_lines = 1; /* the page looks up its own */
    options.pass = &settings.pass;
    options.symbols = NULL;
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
