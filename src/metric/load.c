/* Event files enter the catalog here, because their formulas have to be checked first. */
#include "base/guard.h"
#include "event/file.h"
#include "metric/internal.h"

int psc_catalog_load(psc_catalog *catalog, const char *path)
{
    PSC_DEFER_CANCEL();
    if (!catalog)
        return psc_fail(EINVAL, "cannot load an event file: the catalog is NULL");
    if (!path)
        return psc_fail(EINVAL, "the path of the event file is missing");
    struct psc_event_files files = {.catalog = catalog};
    size_t culprit = SIZE_MAX;
    int error = psc_event_files_read(&files, path);
    if (!error)
        error = psc_catalog_adopt_checked(catalog, &files.definitions, &culprit);
    if (error && culprit != SIZE_MAX)
        error = psc_event_files_blame(&files, culprit, error);
    psc_event_files_release(&files);
    return error;
}
