#include "pass/internal.h"

static struct psc_resolver *refuse(const psc_recording *recording, const struct psc_symbols_options *options)
{
    (void)recording, (void)options;
    return psc_fail_null(ENOTSUP, "this minimal build of perfscope reads no symbols; leave out the values "
                                  "symbol, source_line and address_origin and the filters by module and "
                                  "function, or use the full build");
}

const struct psc_resolver_calls psc_resolver_calls = {.create = refuse};
