/* Rows of name,config[,config1[,type]] and of name,formula; or of the columns that a header row names. */
#include "base/ascii.h"
#include "base/number.h"
#include "event/file.h"

#include <csv.h>
#include <math.h>
#include <string.h>

enum column { NAME, CONFIG, CONFIG1, TYPE, CONFIG2, FORMULA, UNIT, SCALE, DESCRIPTION, COLUMN_COUNT };
enum { PLAIN_COLUMNS = TYPE + 1, MAX_CELLS = 256 };

static const char *const headings[COLUMN_COUNT][5] = {
    [NAME] = {"name", "event", "eventname", "counter", "metric"},
    [CONFIG] = {"config", "code", "eventcode", "config0", "raw"},
    [CONFIG1] = {"config1"},
    [TYPE] = {"type", "pmu"},
    [CONFIG2] = {"config2"},
    [FORMULA] = {"formula"},
    [UNIT] = {"unit"},
    [SCALE] = {"scale"},
    [DESCRIPTION] = {"description"},
};

struct reader {
    struct psc_event_files *files;
    PSC_ARRAY(char *) cells;
    size_t places[COLUMN_COUNT]; /* SIZE_MAX for a column that is absent */
    size_t width;                /* cells past it have no meaning */
    size_t line;                 /* on which the row began */
    bool has_header, is_in_row, is_in_comment;
    struct psc_map rows; /* of this file's definitions, by name and PMU */
    int error;
};

static const char *cell(const struct reader *reader, enum column column)
{
    return reader->places[column] < reader->cells.count ? reader->cells.items[reader->places[column]] : "";
}

/* "Event Name" and "event_name" are "eventname". */
static bool is_heading(const char *text, const char *heading)
{
    for (; *text; text++) {
        if (!strchr(" _-", *text) && psc_lower(*text) != *heading++)
            return false;
    }
    return !*heading;
}

static enum column column_headed(const char *text)
{
    for (enum column column = NAME; column < COLUMN_COUNT; column++) {
        for (size_t i = 0; i < PSC_COUNT_OF(headings[column]) && headings[column][i]; i++) {
            if (is_heading(text, headings[column][i]))
                return column;
        }
    }
    return COLUMN_COUNT;
}

/* 1 if the row is a header, whose columns then count. */
static int read_header(struct reader *reader)
{
    size_t places[COLUMN_COUNT + 1];
    const char *doubtful = NULL;
    memset(places, 0xff, sizeof places);
    for (size_t i = 0; i < reader->cells.count; i++) {
        const char *text = reader->cells.items[i];
        const enum column column = column_headed(text);
        if (column < COLUMN_COUNT ? places[column] != SIZE_MAX
                                  : psc_after(text, "config") || psc_after(text, "umask"))
            doubtful = text;
        places[column] = i;
    }
    if (places[NAME] == SIZE_MAX || (places[CONFIG] == SIZE_MAX && places[FORMULA] == SIZE_MAX))
        return 0;
    if (doubtful)
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "the column '%.100s' is unknown or "
                                    "repeated; a code goes in config, config1 and config2",
                                    doubtful);
    memcpy(reader->places, places, sizeof reader->places);
    reader->width = reader->cells.count;
    reader->has_header = true;
    return 1;
}

/* pandas writes "4.0" in a column that has gaps. From 2^53 on, such a number may have been rounded. */
static bool parse_whole_number(const char *text, uint64_t *number)
{
    return psc_scan_u64(&text, number) && (!*text || (strcmp(text, ".0") == 0 && *number < 1ULL << 53));
}

static int read_number(const struct reader *reader, enum column column, uint64_t *number)
{
    const char *text = cell(reader, column);
    if (text[0] == '0' && psc_is_digit(text[1]))
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "the %s '%.100s' could be hex, octal or "
                                    "decimal; write 0x before hex, and no zero before decimal",
                                    headings[column][0], text);
    if (*text && !parse_whole_number(text, number))
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "the %s '%.100s' is not a decimal or 0x "
                                    "number of at most 64 bits",
                                    headings[column][0], text);
    return 0;
}

static int read_code(const struct reader *reader, struct psc_definition *event)
{
    static const enum column words[] = {CONFIG, CONFIG1, CONFIG2};
    int error = 0;
    for (size_t i = 0; !error && i < PSC_COUNT_OF(words); i++)
        error = read_number(reader, words[i], &event->config[i]);
    if (error || !*cell(reader, TYPE))
        return error;
    if (psc_is_letter(*cell(reader, TYPE)) && !strpbrk(cell(reader, TYPE), " /")) {
        event->pmu = cell(reader, TYPE);
        return 0;
    }
    uint64_t type = 0;
    error = read_number(reader, TYPE, &type);
    if (!error && type > UINT32_MAX)
        return psc_event_files_fail(reader->files, ERANGE, reader->line, "a type has at most 32 bits");
    event->has_type = true;
    event->type = (uint32_t)type;
    return error;
}

static int read_scale(const struct reader *reader, double *scale)
{
    const char *text = cell(reader, SCALE);
    char *end;
    *scale = psc_strtod(text, &end);
    if (*text && (*end || !isfinite(*scale) || *scale <= 0))
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "the scale '%.100s' is not a positive "
                                    "number with a decimal point",
                                    text);
    return 0;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? psc_same_name(a, b) : a == b;
}

static bool is_for_same_pmu(const void *context, uint32_t index)
{
    const struct psc_definitions *all = context;
    const struct psc_definition *last = &all->items[all->count - 1], *other = &all->items[index];
    return psc_same_name(last->name, other->name) && same_text(last->pmu, other->pmu);
}

/* A name that comes twice with two meanings is a slip, and the file does not say which is meant. */
static int check_repeat(struct reader *reader)
{
    const struct psc_definitions *all = &reader->files->definitions;
    const struct psc_definition *last = &all->items[all->count - 1];
    const uint32_t hash = psc_hash_name(last->name) ^ (last->pmu ? ~psc_hash_name(last->pmu) : 0);
    const uint32_t index = psc_map_find(&reader->rows, hash, is_for_same_pmu, all);
    if (index == PSC_MAP_NONE)
        return psc_map_add(&reader->rows, hash, all->count - 1);
    const struct psc_definition *first = &all->items[index];
    if (memcmp(first->config, last->config, sizeof last->config) == 0 && first->type == last->type &&
        first->has_type == last->has_type && same_text(first->formula, last->formula))
        return 0;
    return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                "'%.200s' has another meaning on line %zu", last->name,
                                reader->files->origins.items[index].line);
}

static int add_definition(struct reader *reader, const struct psc_definition *definition)
{
    const int error = psc_event_files_add(reader->files, definition, reader->line);
    return error ? error : check_repeat(reader);
}

/* Without a header, a formula may stand in the place of the config. A mistyped number is none. */
static bool has_formula_for_config(const struct reader *reader)
{
    const char *text = cell(reader, CONFIG);
    return !reader->has_header && (strpbrk(text, "*/('`") || (psc_is_letter(*text) && strpbrk(text, "+-")));
}

static int read_plain_formula(struct reader *reader)
{
    const struct psc_definition metric = {
        .name = cell(reader, NAME), .formula = cell(reader, CONFIG), .is_metric = true};
    if (reader->cells.count > CONFIG + 1)
        return psc_event_files_fail(
            reader->files, EINVAL, reader->line,
            "cells follow the formula of '%.100s'; one that holds a comma needs double quotes", metric.name);
    return add_definition(reader, &metric);
}

static int read_row(struct reader *reader)
{
    const int is_header = read_header(reader);
    if (is_header)
        return is_header < 0 ? is_header : 0;
    if (has_formula_for_config(reader))
        return read_plain_formula(reader);
    if (reader->cells.count > reader->width)
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "the row has %zu cells, and only %zu have "
                                    "a meaning; name further columns in a header row",
                                    reader->cells.count, reader->width);
    struct psc_definition definition = {
        .name = cell(reader, NAME),
        .description = cell(reader, DESCRIPTION),
        .unit = cell(reader, UNIT),
        .formula = cell(reader, FORMULA),
        .is_metric = *cell(reader, FORMULA) != '\0',
    };
    if (definition.is_metric == (*cell(reader, CONFIG) != '\0'))
        return psc_event_files_fail(reader->files, EINVAL, reader->line,
                                    "'%.100s' has %s; a row is "
                                    "name,config[,config1[,type]], and a comment starts with #",
                                    definition.name,
                                    definition.is_metric ? "both a config and a formula" : "no config");
    int error = read_scale(reader, &definition.scale);
    if (!error && !definition.is_metric)
        error = read_code(reader, &definition);
    return error ? error : add_definition(reader, &definition);
}

/* Spaces at either end, the no-break space of pasted text among them. */
static const char *trim(const char *text, size_t *length)
{
    for (size_t space = 1; space; text += space, *length -= space)
        space = *length && strchr(" \t", *text) ? 1 : *length > 1 && psc_after(text, "\xc2\xa0") ? 2 : 0;
    for (size_t space = 1; space; *length -= space) {
        const char *end = text + *length;
        space = *length && strchr(" \t", end[-1]) ? 1 : *length > 1 && psc_after(end - 2, "\xc2\xa0") ? 2 : 0;
    }
    return text;
}

/* A formula has a use of its own for '#', and so may prose. "#N/A" is a spreadsheet's error. */
static const char *comment_in(const struct reader *reader, const char *text, size_t length)
{
    const size_t place = reader->cells.count;
    const char *mark = memchr(text, '#', length);
    if (!mark || place == reader->places[FORMULA] || place == reader->places[DESCRIPTION])
        return NULL;
    if (mark == text)
        return place == 0 || length == 1 || strchr(" \t", mark[1]) ? mark : NULL;
    return strchr(" \t", mark[-1]) ? mark : NULL;
}

static void end_cell(void *bytes, size_t length, void *context)
{
    struct reader *reader = context;
    const char *text = trim(bytes ? bytes : "", &length);
    const size_t place = reader->cells.count;
    if (reader->error || reader->is_in_comment)
        return;
    const char *mark = comment_in(reader, text, length);
    if (mark) {
        reader->is_in_comment = true;
        length = (size_t)(mark - text);
        text = trim(text, &length);
    }
    if (place == MAX_CELLS) {
        if (length)
            reader->error = psc_event_files_fail(reader->files, E2BIG, reader->line,
                                                 "the row has more than %d cells", MAX_CELLS);
        return;
    }
    char *copy = psc_strndup(text, length);
    if (!copy || psc_array_push(&reader->cells, copy) < 0) {
        free(copy);
        reader->error = -ENOMEM;
    }
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    struct reader *reader = context;
    while (reader->cells.count && !*reader->cells.items[reader->cells.count - 1])
        free(reader->cells.items[--reader->cells.count]);
    if (!reader->error && reader->cells.count)
        reader->error = read_row(reader);
    while (reader->cells.count)
        free(reader->cells.items[--reader->cells.count]);
    reader->is_in_row = reader->is_in_comment = false;
}

/* The first line that has one tells; Excel's "sep=;" is such a line. A tab may also be padding. */
static char delimiter_of(const char *line)
{
    const size_t place = strcspn(line, ",;#\r\n");
    if (line[place] == ',' || line[place] == ';')
        return line[place];
    return memchr(line, '\t', place) ? '\t' : memchr(line, '|', place) ? '|' : '\0';
}

static int is_space(unsigned char character)
{
    return character == ' ';
}

static int is_space_or_tab(unsigned char character)
{
    return character == ' ' || character == '\t';
}

/* A line at a time, so that a message can name it and a comment may hold stray quotes. */
static void read_lines(struct reader *reader, struct csv_parser *parser, const char *text)
{
    char delimiter = '\0';
    for (size_t line = 1, length; !reader->error && *text; text += length, line++) {
        length = strcspn(text, "\r\n");
        const char *start = text + strspn(text, " \t");
        const bool is_blank = start == text + length;
        length += psc_after(text + length, "\r\n") ? 2 : text[length] != '\0';
        if (!reader->is_in_row && (is_blank || *start == '#' || psc_after(start, "//")))
            continue;
        if (!delimiter && (delimiter = delimiter_of(text))) {
            csv_set_delim(parser, (unsigned char)delimiter);
            csv_set_space_func(parser, delimiter == '\t' ? is_space : is_space_or_tab);
        }
        if (!reader->is_in_row && psc_after(start, "sep="))
            continue;
        reader->line = reader->is_in_row ? reader->line : line;
        reader->is_in_row = true;
        if (csv_parse(parser, text, length, end_cell, end_row, reader) != length && !reader->error)
            reader->error = psc_fail_memory(); /* a parser that is not strict has no other error */
    }
}

int psc_read_csv_events(struct psc_event_files *files, const char *text)
{
    struct reader reader = {.files = files, .width = PLAIN_COLUMNS};
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        reader.places[column] = column < PLAIN_COLUMNS ? column : SIZE_MAX;
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_blk_size(&parser, PSC_MAX_FORMULA_LENGTH);
    read_lines(&reader, &parser, text);
    if (!reader.error && csv_parse(&parser, "\n", 1, end_cell, end_row, &reader) != 1)
        reader.error = psc_fail_memory();
    if (!reader.error && reader.is_in_row)
        reader.error = psc_event_files_fail(files, EINVAL, reader.line, "a quote is never closed");
    end_row(0, &reader);
    csv_free(&parser);
    psc_array_release(&reader.cells);
    psc_map_release(&reader.rows);
    return reader.error;
}
