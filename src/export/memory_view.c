/* What all forms of a memory report choose and say alike. */
#include "export/memory.h"

#include <inttypes.h>
#include <string.h>

static bool is_past_limit(const struct psc_memory_view *view, size_t index)
{
    return view->output->max_rows != 0 && index >= view->output->max_rows;
}

bool psc_view_is_cut(const struct psc_memory_view *view, size_t index, size_t usual)
{
    return view->output->max_rows ? is_past_limit(view, index) : !view->output->details && index >= usual;
}

bool psc_view_is_notable(const struct psc_memory_view *view, uint64_t samples)
{
    return samples > 0 && (view->output->details || 200 * samples >= view->report->facts.samples);
}

const char *psc_source_text(const psc_source_line *source, char text[PSC_SOURCE_TEXT_SIZE])
{
    char line[16] = "";
    if (!source->file && strcmp(source->function, source->module) == 0) /* both are unknown */
        return source->function;
    if (source->file && source->line)
        psc_snprintf(line, sizeof line, ":%" PRIu32, source->line);
    psc_snprintf(text, PSC_SOURCE_TEXT_SIZE, "%.160s  %.100s%s%s%.160s%s", source->function,
                 basename(source->file ? source->file : source->module), line,
                 source->inlined_into ? " (in " : "", source->inlined_into ? source->inlined_into : "",
                 source->inlined_into ? ")" : "");
    return text;
}

const char *psc_bytes_text(int64_t bytes, char text[PSC_BYTES_TEXT_SIZE])
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1024;
    psc_snprintf(text, PSC_BYTES_TEXT_SIZE, "%.*f %s", unit > 0 && amount < 9.95, amount, units[unit]);
    return bytes < 0 ? "" : text;
}

const psc_type_usage *psc_view_type(const struct psc_memory_view *view, size_t index)
{
    if (view->selected)
        return index == 0 ? view->selected : NULL;
    return psc_memory_report_type(view->report, index);
}

const psc_hot_instance *psc_view_instance(const struct psc_memory_view *view, const psc_type_usage *type,
                                          size_t index)
{
    return is_past_limit(view, index) ? NULL : psc_type_usage_instance(type, index);
}

static bool holds(const psc_shared_line *line, const psc_type_usage *type)
{
    const psc_line_access *access;
    for (size_t i = 0; (access = psc_shared_line_access(line, i)); i++)
        if (access->type == type)
            return true;
    return false;
}

const psc_shared_line *psc_view_next_line(const struct psc_memory_view *view, struct psc_line_walk *walk)
{
    if (is_past_limit(view, walk->shown++))
        return NULL;
    const psc_shared_line *line;
    do
        line = psc_memory_report_shared_line(view->report, walk->next++);
    while (line && view->selected && !holds(line, view->selected));
    return line;
}

const char *psc_sharing_name(const psc_shared_line *line)
{
    return !line->is_true_sharing ? "false" : line->is_false_sharing ? "false and true" : "true";
}

const char *psc_method_meaning(const psc_memory_report *report)
{
    if (report->facts.measures_time && strcmp(report->facts.method, "timer") != 0)
        return "Samples are a timer's and measure time. Loads and stores are the hardware's samples.";
    if (report->facts.measures_time)
        return "Samples measure time, not the number of accesses, and have no cache level.";
    if (strcmp(report->facts.method, "page-faults") == 0)
        return "Samples are accesses that faulted, mostly the first to each page.";
    return "Samples are memory accesses.";
}
