#include "pass/internal.h"
#include "symbol/resolver.h"

static const psc_symbols_options *options_of(const struct psc_resolver *resolver)
{
    return &resolver->options;
}

/* NULL for a lack of resources. */
static const psc_frame *sampled_frame(struct psc_resolver *resolver, const psc_sample *sample)
{
    const int64_t site = psc_resolver_sampled_site(resolver, sample);
    if (site < 0 || psc_resolver_describe_caller(resolver, (uint32_t)site) < 0)
        return NULL;
    return resolver->sites.items[site].frames;
}

const struct psc_resolver_calls psc_resolver_calls = {
    psc_resolver_new, psc_resolver_free,     psc_resolver_update, psc_resolver_rewind,
    options_of,       psc_resolver_warnings, sampled_frame};
