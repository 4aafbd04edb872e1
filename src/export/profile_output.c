/* Which writer a profile goes to. */
#include "export/page.h"
#include "pass/filter.h"

#include <string.h>

int psc_profile_view(const psc_profile *profile, const char *select, struct psc_profile_view *view)
{
    *view = (struct psc_profile_view){profile, profile->events.items, profile->events.count};
    if (!select)
        return 0;
    PSC_EACH (event, &profile->events) {
        if (strcmp(event->summary.name, select) == 0) {
            *view = (struct psc_profile_view){profile, event, 1};
            return 0;
        }
    }
    return psc_fail_unknown_event(profile->recording, select);
}

static int write_view(const struct psc_profile_view *view, struct psc_text *text, const psc_output *output)
{
    switch (output->format) {
    case PSC_FORMAT_DEFAULT:
    case PSC_FORMAT_TABLE:
        return psc_write_profile_table(view, text, output);
    case PSC_FORMAT_CSV:
        return psc_write_profile_csv(view, text, output);
    case PSC_FORMAT_JSON:
        psc_write_profile_json(view, text, output);
        return 0;
    case PSC_FORMAT_FOLDED:
        return psc_write_folded(view, text);
    case PSC_FORMAT_SVG:
        return psc_write_flame_graph(view, text, output);
    case PSC_FORMAT_PPROF:
        return psc_write_pprof(view, text);
    case PSC_FORMAT_HTML:
        return psc_write_page(view, NULL, output, text);
    default:
        return psc_fail(EINVAL,
                        "a profile is written as a table, CSV, JSON, folded stacks, SVG, pprof or HTML");
    }
}

int psc_profile_write(const psc_profile *profile, FILE *out, const psc_output *output)
{
    if (!profile)
        return psc_fail(EINVAL, "cannot write a profile: it is NULL");
    psc_output chosen;
    struct psc_profile_view view;
    if (psc_output_read(&chosen, output) < 0 || psc_profile_view(profile, chosen.select, &view) < 0)
        return psc_negative_errno();
    struct psc_text *text = psc_text_new(out);
    if (!text)
        return psc_negative_errno();

    const int error = write_view(&view, text, &chosen);
    if (!error)
        return psc_text_finish(text);
    psc_text_abandon(text);
    return error;
}
