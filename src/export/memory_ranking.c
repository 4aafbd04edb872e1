/* The opening of the table: the types and fields that cost most, with the source lines that touch them. */
#include "export/memory.h"

#include "base/table.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_TYPES = 10, USUAL_FIELDS = 4, USUAL_SOURCES = 2, LONGEST_NAME = 48, FEWEST_SAMPLES = 50 };

static void add_share(struct psc_table *table, const psc_memory_facts *facts, int64_t samples)
{
    if (samples == PSC_UNKNOWN)
        psc_table_number(table, "-");
    else
        psc_table_number(table, "%.1f%%", 100.0 * (double)samples / (double)facts->samples);
}

/* Copies `name` with the template arguments that are nested deeper than `depth` left out. */
static size_t abbreviate(char *text, size_t size, const char *name, size_t depth)
{
    size_t length = 0, open = 0;
    for (; *name && length + sizeof "<..." < size; name++) {
        open -= *name == '>' && open > 0;
        if (open <= depth)
            text[length++] = *name;
        if (*name == '<' && open++ == depth)
            length = (size_t)(stpcpy(text + length, "...") - text);
    }
    text[length] = '\0';
    return length;
}

static void add_name(struct psc_table *table, const char *indent, const char *name)
{
    char text[2 * LONGEST_NAME];
    char *own = stpcpy(text, indent);
    for (size_t depth = 3;
         abbreviate(own, sizeof text - strlen(indent), name, depth) > LONGEST_NAME && depth > 0;)
        depth--;
    psc_table_string(table, text);
}

static void add_sources(const struct psc_memory_view *view, struct psc_table *table, const psc_field *field)
{
    char text[PSC_SOURCE_TEXT_SIZE];
    const psc_source_samples *source = psc_field_source(field, 0);
    psc_table_string(table, source ? psc_source_text(source->source, text) : "");
    for (size_t i = 1; !psc_view_is_cut(view, i, USUAL_SOURCES) && (source = psc_field_source(field, i)) &&
                       psc_view_is_notable(view, source->samples) && 10 * source->samples >= field->samples;
         i++) {
        for (size_t column = 1; column < table->columns; column++)
            psc_table_string(table, "");
        psc_table_string(table, psc_source_text(source->source, text));
    }
}

static bool costs_more(const psc_field *a, const psc_field *b)
{
    if (a->memory_bound != b->memory_bound)
        return a->memory_bound > b->memory_bound;
    return a->samples != b->samples ? a->samples > b->samples : a->offset < b->offset;
}

/* The dearest notable field that costs less than `last`, which may be NULL. */
static const psc_field *next_field(const struct psc_memory_view *view, const psc_type_usage *type,
                                   const psc_field *last)
{
    const psc_field *field, *best = NULL;
    for (size_t i = 0; (field = psc_type_usage_field(type, i)); i++)
        if (psc_view_is_notable(view, field->samples) && (!last || costs_more(last, field)) &&
            (!best || costs_more(field, best)))
            best = field;
    return best;
}

static void add_type(const struct psc_memory_view *view, struct psc_table *table, const psc_type_usage *type)
{
    const psc_memory_facts *facts = &view->report->facts;
    char bytes[PSC_BYTES_TEXT_SIZE];
    add_share(table, facts, type->memory_bound);
    add_share(table, facts, (int64_t)type->samples);
    add_name(table, "", type->name);
    psc_table_number(table, "%s", psc_bytes_text(type->working_set, bytes));
    if (type->is_scalar) {
        add_sources(view, table, psc_type_usage_field(type, 0));
        return;
    }
    psc_table_string(table, "");
    const psc_field *field = NULL;
    for (size_t i = 0; (i < USUAL_FIELDS || !psc_view_is_cut(view, i, USUAL_FIELDS)) &&
                       (field = next_field(view, type, field));
         i++) {
        add_share(table, facts, field->memory_bound);
        add_share(table, facts, (int64_t)field->samples);
        add_name(table, "  .", field->name);
        psc_table_string(table, "");
        add_sources(view, table, field);
    }
}

void psc_memory_write_verdict(const struct psc_memory_view *view)
{
    const psc_memory_facts *facts = &view->report->facts;
    const double share = 100.0 * (double)facts->memory_bound / (double)facts->samples;
    const bool is_mostly_known = 4 * facts->unresolved < facts->samples;
    const bool may_be_less = 20 * view->report->buffered > facts->samples;
    if (facts->samples == 0)
        psc_text_string(view->text, "There are no samples.\n");
    else if (facts->measures_time && facts->samples < FEWEST_SAMPLES)
        psc_text_printf(view->text, "There are only %" PRIu64 " samples: let the program run for longer.\n",
                        facts->samples);
    else if (facts->measures_time)
        psc_text_printf(view->text, "%s%.0f%% of the CPU time%s is spent waiting for memory%s.\n",
                        !is_mostly_known ? "At least "
                        : may_be_less    ? "Up to "
                                         : "",
                        share, facts->user_only ? " in user space" : "",
                        share < 5 && is_mostly_known && !view->report->took_turns ? ": memory is not the cost"
                                                                                  : "");
    else if (view->report->vendor != PSC_STATS_OF_NONE)
        psc_text_printf(view->text, "%.0f%% of the samples missed the L1 cache or the TLB.\n", share);
    else
        psc_text_printf(view->text, "There are %" PRIu64 " samples of %s.\n", facts->samples,
                        strcmp(facts->method, "page-faults") == 0 ? "page faults" : "accesses");
}

int psc_memory_write_ranking(const struct psc_memory_view *view)
{
    static const char *const titles[] = {"waiting", "samples", "type and field", "working set", "source"};
    struct psc_table table = {.columns = PSC_COUNT_OF(titles)};
    const psc_type_usage *type;
    size_t shown = 0;
    psc_memory_write_verdict(view);
    for (size_t i = 0; (view->output->details || shown < USUAL_TYPES) && (type = psc_view_type(view, i));
         i++) {
        if (!psc_view_is_notable(view, type->samples))
            continue;
        for (size_t column = 0; shown == 0 && column < table.columns; column++)
            psc_table_string(&table, titles[column]);
        add_type(view, &table, type);
        shown++;
    }
    if (shown > 0)
        psc_text_char(view->text, '\n');
    return psc_table_write(&table, view->text, view->output);
}
