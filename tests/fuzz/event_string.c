/* Any text as a list of events, for a CPU that the first byte chooses. */
#include "describe_names.h"

#include "event/event.h"

static bool all_resolve(const psc_catalog *catalog, const char *text)
{
    struct psc_name_list names;
    int error = psc_name_list_parse(&names, text);
    for (size_t i = 0; !error && i < names.count; i++) {
        struct psc_event event;
        error = psc_event_resolve_tersely(catalog, names.items[i].name, &event);
        psc_event_release(&event);
    }
    psc_name_list_release(&names);
    return !error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    psc_catalog *catalog = new_catalog(data[0]);
    if (psc_catalog_define_event(catalog, "own", PSC_OPTS(psc_event_definition, .terms = "event=0x3c")) < 0)
        abort();
    char *names = as_text(data + 1, size - 1);
    /* The search for near matches is slow and always the same. */
    if (size % 32 == 0 || all_resolve(catalog, names))
        write_and_free(psc_catalog_encode(catalog, names));
    free(names);
    psc_catalog_free(catalog);
    return 0;
}
