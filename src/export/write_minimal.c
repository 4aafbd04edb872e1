#include "export/write.h"

#include "base/error.h"

int psc_make_providers(struct psc_pass *pass, uint64_t values, struct psc_column_provider **providers)
{
    (void)pass, (void)values, (void)providers;
    return psc_fail(ENOTSUP, "this minimal build of perfscope works out no columns; use the full build");
}

int psc_write_analysis(const psc_recording *recording, FILE *out, const psc_output *output)
{
    (void)recording, (void)out, (void)output;
    return psc_fail(ENOTSUP, "this minimal build of perfscope writes a recording only as CSV or perf.data; "
                             "use the full build");
}
