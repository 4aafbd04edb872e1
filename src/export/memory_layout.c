/* A type for a terminal: drawn as a struct, with its statistics beside it. */
#include "export/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FEWEST_FOLDED = 4, MOST_UNFOLDED = 24, USUAL_SOURCES = 5 };

struct column {
    const struct psc_stat_column *title;
    enum psc_access_class class;
    size_t width;
};

struct block {
    struct psc_text *text;
    const psc_type_usage *type;
    size_t offset_width, label_width, samples_width;
    struct column columns[(size_t)PSC_CLASSES * PSC_STATS];
    size_t count;
    bool shows_waiting, shows_doubt;
    size_t owed; /* spaces, written only before more text */
};

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static size_t digits(uint64_t number)
{
    char buffer[PSC_NUMBER_SIZE];
    return (size_t)(psc_put_decimal(buffer, number) - buffer);
}

static double value_in(const struct column *column, const psc_field *field)
{
    return round(psc_stat_value(psc_field_stats(field, column->class), column->title->stat));
}

static size_t label_width(const psc_field *field)
{
    return psc_plain_width(field->name) + strlen(" (B)") + digits(field->size);
}

static size_t least_width(const struct psc_stat_column *title)
{
    return larger(strlen(title->name), title->stat >= PSC_STAT_CACHE_LATENCY ? strlen("9999") : 0);
}

static bool same_section(const struct column *a, const struct column *b)
{
    return a->class == b->class;
}

static bool same_group(const struct column *a, const struct column *b)
{
    return a->class == b->class && strcmp(a->title->group, b->title->group) == 0;
}

/* Neighbouring columns under one heading. The width includes a space at each end. */
struct span {
    const char *heading;
    size_t end, width;
};

static struct span span_from(const struct block *block, size_t first, bool is_section)
{
    const struct column *columns = block->columns;
    struct span span = {is_section ? psc_class_title(columns[first].class) : columns[first].title->group,
                        first, 0};
    for (; span.end < block->count &&
           (is_section ? same_section : same_group)(&columns[first], &columns[span.end]);
         span.end++)
        span.width += columns[span.end].width + 2 +
                      (span.end > first && !same_group(&columns[span.end - 1], &columns[span.end]));
    return span;
}

static void widen_for_headings(struct block *block, bool is_section)
{
    for (size_t i = 0; i < block->count;) {
        const struct span span = span_from(block, i, is_section);
        block->columns[i].width += larger(strlen(span.heading) + 2, span.width) - span.width;
        i = span.end;
    }
}

static void measure(struct block *block, const psc_memory_report *report)
{
    for (enum psc_access_class class = 0; class < PSC_CLASSES; ++class)
        for (const struct psc_stat_column *title = psc_stat_titles(report, class); title->name; title++)
            if (psc_stat_is_shown(report, block->type, class, title->stat))
                block->columns[block->count++] = (struct column){title, class, least_width(title)};

    const psc_field *field;
    block->samples_width = larger(strlen("samples"), digits(block->type->samples));
    for (size_t i = 0; (field = psc_type_usage_field(block->type, i)); i++) {
        block->shows_doubt |= field->doubtful > 0;
        block->offset_width = digits(field->offset);
        block->label_width = larger(block->label_width, label_width(field));
        for (struct column *column = block->columns; column < block->columns + block->count; column++)
            if (!isnan(value_in(column, field)))
                column->width = larger(column->width, digits((uint64_t)value_in(column, field)));
    }
    block->shows_waiting = report->facts.measures_time;
    widen_for_headings(block, false);
    widen_for_headings(block, true);
}

static void put(struct block *block, const char *string)
{
    if (!*string)
        return;
    psc_text_repeat(block->text, ' ', block->owed);
    psc_plain_string(block->text, string);
    block->owed = 0;
}

static void put_right(struct block *block, const char *string, size_t width)
{
    block->owed += width - strlen(string);
    put(block, string);
}

static void put_number(struct block *block, uint64_t number, size_t width)
{
    char buffer[PSC_NUMBER_SIZE + 1];
    *psc_put_decimal(buffer, number) = '\0';
    put_right(block, buffer, width);
}

static void end_row(struct block *block)
{
    psc_text_char(block->text, '\n');
    block->owed = 0;
}

/* Of all that comes before the samples. */
static size_t margin(const struct block *block)
{
    return strlen("  ") + block->offset_width + strlen(":   ") + block->label_width + strlen("  ");
}

static void write_headings(struct block *block, bool is_section)
{
    block->owed = margin(block) + block->samples_width + 1;
    for (size_t i = 0; i < block->count;) {
        const struct span span = span_from(block, i, is_section);
        const size_t spare = span.width - strlen(span.heading);
        put(block, "|");
        block->owed += spare / 2;
        put(block, span.heading);
        block->owed += spare - spare / 2;
        i = span.end;
    }
    end_row(block);
}

static void write_extra_cell(struct block *block, const char *title, const psc_field *field, uint64_t number)
{
    const size_t width = larger(strlen(title), digits(block->type->samples + number));
    block->owed++;
    put(block, "|");
    block->owed++;
    if (field)
        put_number(block, number, width);
    else
        put_right(block, title, width);
}

/* The cells of a field, or without one their titles. */
static void write_cells(struct block *block, const psc_field *field)
{
    for (const struct column *column = block->columns; column < block->columns + block->count; column++) {
        block->owed++;
        if (column == block->columns || !same_group(column - 1, column))
            put(block, "|");
        block->owed++;
        if (!field || isnan(value_in(column, field)))
            put_right(block, field ? "-" : column->title->name, column->width);
        else
            put_number(block, (uint64_t)value_in(column, field), column->width);
    }
    if (block->shows_waiting)
        write_extra_cell(block, "waiting", field, field ? (uint64_t)field->memory_bound : 0);
    if (block->shows_doubt)
        write_extra_cell(block, "in doubt", field, field ? field->doubtful : 0);
    end_row(block);
}

static void write_header(struct block *block)
{
    bool has_groups = false;
    for (size_t i = 0; i < block->count; i++)
        has_groups |= *block->columns[i].title->group != '\0';
    if (block->count > 0)
        write_headings(block, true);
    if (has_groups)
        write_headings(block, false);
    put_right(block, "samples", margin(block) + block->samples_width);
    write_cells(block, NULL);
}

static void indent(struct block *block)
{
    psc_text_repeat(block->text, ' ', 2 + block->offset_width + 4);
}

/* One mark for the last boundary before a field, however many lines an array has crossed. */
static void write_boundary(struct block *block, const psc_field *before, const psc_field *field)
{
    const size_t start = block->type->line_offset;
    const size_t line = (start + field->offset) / PSC_LINE_SIZE,
                 past = (start + field->offset) % PSC_LINE_SIZE;
    if (!before || (start + before->offset) / PSC_LINE_SIZE == line)
        return;
    indent(block);
    psc_text_printf(block->text, "--- cache line %zu", line);
    if (past)
        psc_text_printf(block->text, " began %zuB ago", past);
    psc_text_string(block->text, " ---\n");
}

static void write_field(struct block *block, const psc_field *field)
{
    const size_t width = block->label_width - label_width(field) + 2 + block->samples_width;
    put_number(block, field->offset, 2 + block->offset_width);
    put(block, ":   ");
    put(block, field->name);
    psc_text_printf(block->text, " (%zuB)", field->size);
    if (field->samples == 0 && field->doubtful > 0)
        put_right(block, "?", width);
    else
        put_number(block, field->samples, width);
    write_cells(block, field);
}

/* How many fields from `first` on are folded into one row. A small registered type is shown whole. */
static size_t count_folded(const struct psc_memory_view *view, const psc_type_usage *type, size_t first)
{
    if (view->output->details || (type->instances > 0 && !psc_type_usage_field(type, MOST_UNFOLDED)))
        return 0;
    size_t count = 0;
    for (const psc_field *field;
         (field = psc_type_usage_field(type, first + count)) && !field->samples && !field->doubtful;)
        count++;
    return count >= FEWEST_FOLDED ? count : 0;
}

static void write_fold(struct block *block, size_t first, size_t count)
{
    const psc_field *from = psc_type_usage_field(block->type, first),
                    *to = psc_type_usage_field(block->type, first + count - 1);
    size_t members = 0;
    for (size_t i = first; i < first + count; i++)
        members += !psc_type_usage_field(block->type, i)->is_hole;
    put_number(block, from->offset, 2 + block->offset_width);
    psc_text_printf(block->text, ":   ... %zu members without samples (%zuB)\n", members,
                    to->offset + to->size - from->offset);
}

static void write_struct(const struct psc_memory_view *view, struct block *block)
{
    const psc_type_usage *type = block->type;
    psc_text_string(block->text, "\nDataType ");
    psc_plain_string(block->text, type->name);
    psc_text_printf(block->text, " (%zuB) {\n", type->size);
    write_header(block);
    const psc_field *field, *before = NULL;
    for (size_t i = 0; (field = psc_type_usage_field(type, i)); before = field) {
        const size_t folded = count_folded(view, type, i);
        write_boundary(block, before, field);
        if (folded)
            write_fold(block, i, folded);
        else
            write_field(block, field);
        i += folded ? folded : 1;
    }
    psc_text_string(block->text, "}\n");
}

static void write_placement(struct psc_text *text, const psc_type_usage *type)
{
    char bytes[PSC_BYTES_TEXT_SIZE];
    if (type->file) {
        psc_text_string(text, "Declared at ");
        psc_plain_string(text, type->file);
        psc_text_printf(text, ":%" PRIu32 ".\n", type->line);
    }
    if (type->working_set != PSC_UNKNOWN)
        psc_text_printf(text, "Working set: about %s.\n", psc_bytes_text(type->working_set, bytes));
    if (!(type->mean_lines >= 1.05))
        return;
    if (type->line_offset_share < 0.9)
        psc_text_printf(text,
                        "Instances begin at various offsets in a cache line, and span %.2g lines on average. "
                        "Drawn: the %.0f%% at offset %" PRIu32 ".\n",
                        type->mean_lines, 100 * type->line_offset_share, type->line_offset);
    else if (type->line_offset > 0)
        psc_text_printf(text, "Instances begin %" PRIu32 "B into a cache line, and span %.0f.\n",
                        type->line_offset, type->mean_lines);
}

/* A source line has a row to itself, and comes last: the names of C++ can fill a line. */
static void write_sources(const struct psc_memory_view *view, struct block *block, const psc_field *field)
{
    char text[PSC_SOURCE_TEXT_SIZE];
    const psc_source_samples *source;
    for (size_t i = 0; !psc_view_is_cut(view, i, USUAL_SOURCES) && (source = psc_field_source(field, i));
         i++) {
        const char *name = i == 0 ? field->name : "";
        if (block->type->instances == 0 && !psc_view_is_notable(view, 5 * source->samples))
            return;
        block->owed = 2;
        put(block, name);
        put_number(block, source->samples,
                   margin(block) + block->samples_width - strlen("  ") - psc_plain_width(name));
        block->owed = 2;
        put(block, psc_source_text(source->source, text));
        end_row(block);
    }
}

static void write_instances(const struct psc_memory_view *view, const psc_type_usage *type)
{
    const psc_hot_instance *instance;
    for (size_t i = 0; (instance = psc_view_instance(view, type, i)); i++) {
        if (i == 0)
            psc_text_printf(view->text, "Hottest of %" PRIu64 " instances:\n", type->instances);
        psc_text_printf(view->text, "  %#" PRIx64 " (%" PRIu64 ")\n", instance->address, instance->samples);
    }
}

void psc_memory_write_layout(const struct psc_memory_view *view, const psc_type_usage *type)
{
    struct block block = {.text = view->text, .type = type};
    measure(&block, view->report);
    write_struct(view, &block);
    write_placement(view->text, type);
    if (type->samples > 0)
        psc_text_string(view->text, "Touched by:\n");
    const psc_field *field;
    for (size_t i = 0; (field = psc_type_usage_field(type, i)); i++)
        write_sources(view, &block, field);
    if (type->instances > 1)
        write_instances(view, type);
}
