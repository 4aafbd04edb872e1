#include "export/region_write.h"

#include "base/guard.h"

#include <inttypes.h>

void psc_table_id(struct psc_table *table, int64_t id)
{
    if (id < 0)
        psc_table_string(table, "");
    else
        psc_table_number(table, "%" PRId64, id);
}

int psc_region_report_write(const psc_region_report *report, FILE *out, const psc_output *options)
{
    if (!report)
        return psc_refuse_null("report");
    PSC_DEFER_CANCEL();
    psc_output output;
    struct psc_text *text = psc_values_text_new(out, &output, options);
    if (!text)
        return psc_negative_errno();
    int error = 0;
    if (output.format == PSC_FORMAT_JSON)
        psc_region_write_json(report, text);
    else if (output.format == PSC_FORMAT_CSV)
        error = psc_region_write_csv(report, text, &output);
    else
        error = psc_region_write_table(report, text, &output);
    return psc_values_text_finish(text, error);
}
