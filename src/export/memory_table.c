/* A memory report for a terminal: the answer first, then the evidence, then how it was measured. */
#include "export/memory.h"

#include "base/table.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_LAYOUTS = 5, USUAL_LINES = 5, USUAL_ACCESSES = 24, USUAL_UNPLACED = 8, PAGE_WIDTH = 100 };

/* Writes `string` indented, with a new line at each newline, and at a space if `wraps`. */
static int write_indented(struct psc_text *text, const char *string, size_t indent, bool wraps)
{
    while (*string) {
        size_t length = strcspn(string, "\n");
        const char *space = wraps && length > PAGE_WIDTH ? memrchr(string, ' ', PAGE_WIDTH) : NULL;
        length = space ? (size_t)(space - string) : length;
        char *line = psc_strndup(string, length);
        if (!line)
            return -ENOMEM;
        psc_text_repeat(text, ' ', length ? indent : 0);
        psc_plain_string(text, line);
        psc_text_char(text, '\n');
        free(line);
        string += length + (string[length] != '\0');
    }
    return 0;
}

static int write_advice(const struct psc_memory_view *view)
{
    const psc_advice *advice;
    for (size_t i = 0; (advice = psc_memory_report_advice(view->report, i)); i++) {
        if (view->selected && advice->type != view->selected)
            continue;
        psc_text_printf(view->text, "\nAdvice: %s ", advice->kind);
        psc_plain_string(view->text, advice->type->type_name);
        psc_text_printf(view->text, ", to save %.0f%% to %.0f%% of the time%s.\n", 100 * advice->low,
                        100 * advice->high, view->report->facts.user_only ? " in user space" : "");
        if (write_indented(view->text, advice->evidence, 2, true) < 0)
            return -ENOMEM;
        psc_text_char(view->text, '\n');
        if (write_indented(view->text, advice->declaration, 4, false) < 0)
            return -ENOMEM;
    }
    return 0;
}

static void add_access_row(struct psc_table *table, const psc_line_access *access)
{
    char source[PSC_SOURCE_TEXT_SIZE];
    psc_table_number(table, "%8" PRId32, access->thread_id);
    psc_table_number(table, "%" PRIu32, access->offset);
    psc_table_string(table, access->type ? access->type->name : "(unknown)");
    psc_table_string(table, access->field ? access->field->name : "");
    psc_table_number(table, "%" PRIu64, access->reads);
    psc_table_number(table, "%" PRIu64, access->writes);
    if (access->modified_hits != PSC_UNKNOWN)
        psc_table_number(table, "%" PRId64, access->modified_hits);
    psc_table_string(table, psc_source_text(access->source, source));
}

static int write_shared_line(const struct psc_memory_view *view, const psc_shared_line *line)
{
    static const char *const titles[] = {"thread", "offset", "type",         "field",
                                         "reads",  "writes", "modified hits"};
    psc_text_printf(view->text,
                    "\nCache line %#" PRIx64 ": %s sharing by %" PRIu32 " threads, %" PRIu64 " samples\n",
                    line->address, psc_sharing_name(line), line->threads, line->samples);
    struct psc_table table = {.columns = PSC_COUNT_OF(titles) + (line->modified_hits != PSC_UNKNOWN)};
    for (size_t i = 0; i < table.columns - 1; i++)
        psc_table_string(&table, titles[i]);
    psc_table_string(&table, "source");
    const psc_line_access *access;
    for (size_t i = 0;
         (access = psc_shared_line_access(line, i)) && (view->output->details || i < USUAL_ACCESSES); i++)
        add_access_row(&table, access);
    const int error = psc_table_write(&table, view->text, view->output);
    if (access)
        psc_text_string(view->text, "     ...\n");
    return error;
}

static int write_sharing(const struct psc_memory_view *view)
{
    struct psc_line_walk walk = {0};
    uint64_t lines = 0, samples = 0;
    for (const psc_shared_line *line; (line = psc_view_next_line(view, &walk));) {
        if (psc_view_is_cut(view, walk.shown - 1, USUAL_LINES)) {
            lines++;
            samples += line->samples;
        } else if (write_shared_line(view, line) < 0) {
            return -ENOMEM;
        }
    }
    if (lines > 0)
        psc_text_printf(view->text, "\n%" PRIu64 " more shared cache lines have %" PRIu64 " samples.\n",
                        lines, samples);
    return 0;
}

/* Every registered type is drawn, and of the others the dearest. */
static void write_layouts(const struct psc_memory_view *view)
{
    const psc_type_usage *type;
    size_t drawn = 0;
    for (size_t i = 0; (type = psc_view_type(view, i)); i++) {
        const bool is_asked_for = type->instances > 0 || view->selected;
        if (is_asked_for || (!type->is_scalar && psc_view_is_notable(view, type->samples) &&
                             (view->output->details || drawn++ < USUAL_LAYOUTS)))
            psc_memory_write_layout(view, type);
    }
}

static int write_unplaced(const struct psc_memory_view *view)
{
    static const char *const titles[] = {"waiting", "samples", "cause", "source"};
    const double all = (double)view->report->facts.samples;
    struct psc_table table = {.columns = PSC_COUNT_OF(titles)};
    const psc_source_samples *unplaced;
    for (size_t i = 0; !psc_view_is_cut(view, i, USUAL_UNPLACED) &&
                       (unplaced = psc_memory_report_unplaced(view->report, i)) &&
                       psc_view_is_notable(view, 2 * unplaced->samples);
         i++) {
        char source[PSC_SOURCE_TEXT_SIZE];
        if (i == 0)
            psc_text_string(view->text, "\nAccesses that are on no field:\n");
        for (size_t column = 0; i == 0 && column < table.columns; column++)
            psc_table_string(&table, titles[column]);
        if (unplaced->memory_bound == PSC_UNKNOWN)
            psc_table_number(&table, "-");
        else
            psc_table_number(&table, "%.1f%%", 100 * (double)unplaced->memory_bound / all);
        psc_table_number(&table, "%.1f%%", 100 * (double)unplaced->samples / all);
        psc_table_string(&table, unplaced->cause);
        psc_table_string(&table, psc_source_text(unplaced->source, source));
    }
    return psc_table_write(&table, view->text, view->output);
}

static void write_outcome(const struct psc_memory_view *view, uint64_t samples, const char *outcome)
{
    const uint64_t all = view->report->facts.samples;
    char digits[PSC_NUMBER_SIZE];
    if (samples > 0)
        psc_text_printf(view->text, "  %*" PRIu64 " %3.0f%%  %s\n",
                        (int)(psc_put_decimal(digits, all) - digits), samples,
                        100.0 * (double)samples / (double)all, outcome);
}

static void write_summary(const struct psc_memory_view *view)
{
    const psc_memory_facts *facts = &view->report->facts;
    psc_text_printf(view->text, "\nMethod: %s. %s\n", facts->method, psc_method_meaning(view->report));
    psc_text_printf(view->text, "Samples: %" PRIu64 ", of which %" PRIu64 " unattributed; %" PRIu64 " lost\n",
                    facts->samples, facts->unattributed, facts->lost);
    write_outcome(view, facts->from_hardware, "on a field, address from hardware");
    write_outcome(view, facts->reconstructed, "on a field, reconstructed");
    write_outcome(view, facts->inferred, "on a field, inferred");
    write_outcome(view, facts->unregistered, "no type or instance there");
    write_outcome(view, facts->unresolved, "field in doubt");
    write_outcome(view, facts->compiler_data, "saved registers, jump tables and the like");
    write_outcome(view, facts->no_access - facts->compiler_data, "no memory access");
    PSC_EACH (warning, &view->report->warnings) {
        psc_text_string(view->text, "Warning: ");
        psc_plain_string(view->text, *warning);
        psc_text_char(view->text, '\n');
    }
}

int psc_memory_write_table(const struct psc_memory_view *view)
{
    if (psc_memory_write_ranking(view) < 0 || write_advice(view) < 0 || write_sharing(view) < 0)
        return -ENOMEM;
    write_layouts(view);
    if (write_unplaced(view) < 0)
        return -ENOMEM;
    write_summary(view);
    return 0;
}
