/* Which writer a memory report goes to. */
#include "base/guard.h"
#include "export/page.h"

enum { PAGE_ROWS = 100 }; /* unless the caller says otherwise: a page is for looking at */

static int write_page(const struct psc_memory_view *view, const psc_profile *profile)
{
    struct psc_profile_view profile_view;
    if (profile && psc_profile_view(profile, NULL, &profile_view) < 0)
        return psc_negative_errno();
    return psc_write_page(profile ? &profile_view : NULL, view, view->output, view->text);
}

static int write_view(const struct psc_memory_view *view, const psc_profile *profile)
{
    switch (view->output->format) {
    case PSC_FORMAT_DEFAULT:
    case PSC_FORMAT_TABLE:
        return psc_memory_write_table(view);
    case PSC_FORMAT_JSON:
        psc_memory_write_json(view);
        return 0;
    case PSC_FORMAT_HTML:
        return write_page(view, profile);
    case PSC_FORMAT_CSV:
        return psc_memory_write_csv(view);
    default:
        return psc_fail(EINVAL, "a memory report is written as a table, JSON, CSV or HTML");
    }
}

static int write_report(const psc_memory_report *report, const psc_profile *profile, FILE *out,
                        psc_output *output)
{
    PSC_DEFER_CANCEL();
    if (!report || !out)
        return psc_fail(EINVAL, "cannot write a memory report: the %s is NULL", report ? "stream" : "report");
    if (output->format == PSC_FORMAT_HTML && output->max_rows == 0)
        output->max_rows = PAGE_ROWS;
    struct psc_memory_view view = {.report = report, .output = output};
    if (output->select) {
        view.selected = psc_memory_report_find_type(report, output->select);
        if (!view.selected)
            return psc_negative_errno();
    }
    view.text = psc_text_new(out);
    if (!view.text)
        return psc_negative_errno();

    const int error = write_view(&view, profile);
    if (error == 0)
        return psc_text_finish(view.text);
    psc_text_abandon(view.text);
    return error;
}

int psc_memory_report_write(const psc_memory_report *report, FILE *out, const psc_output *output)
{
    psc_output chosen;
    const int error = psc_output_read(&chosen, output);
    return error < 0 ? error : write_report(report, NULL, out, &chosen);
}

int psc_memory_report_write_page(const psc_memory_report *report, const psc_profile *profile, FILE *out,
                                 const psc_output *output)
{
    psc_output chosen;
    const int error = psc_output_read(&chosen, output);
    chosen.format = PSC_FORMAT_HTML;
    return error < 0 ? error : write_report(report, profile, out, &chosen);
}
