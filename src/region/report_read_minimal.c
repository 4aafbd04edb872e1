#include <perfscope/region.h>

#include "base/error.h"

psc_region_report *psc_region_report_read(const char *const *paths, size_t count)
{
    (void)paths, (void)count;
    return psc_fail_null(ENOTSUP, "cannot read region reports: the minimal build has no JSON reader; use the "
                                  "full build");
}
