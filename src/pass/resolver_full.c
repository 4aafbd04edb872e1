#include "pass/internal.h"
#include "symbol/resolver.h"

static const psc_symbols_options *options_of(const struct psc_resolver *resolver)
{
    return &resolver->options;
}

const struct psc_resolver_calls psc_resolver_calls = {psc_resolver_new,    psc_resolver_free,
                                                      psc_resolver_update, psc_resolver_rewind,
                                                      options_of,          psc_resolver_warnings};
