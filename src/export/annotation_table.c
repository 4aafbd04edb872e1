/* An annotation for a terminal: for each function its lines, then its instructions. */
#include "base/table.h"
#include "export/annotation.h"
#include "export/profile.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHORT_LISTING = 60, /* rows, which are all shown */
    CONTEXT = 2,        /* instructions around a hot one */
    HOT_ONE_IN = 100,
    CODE_WIDTH = 64, /* so that one long line does not push every field off the screen */
    MAX_FIELDS = 3,
    CELL_SIZE = 1024,
    TAB_WIDTH = 4,
};

struct listing {
    struct psc_table table;
    uint64_t whole;
    bool shows_all;
    const char *noun; /* of a row */
    size_t folded;
    struct psc_sample_sum folded_sampled, folded_waited;
};

static void begin(struct listing *listing, const char *const *headings)
{
    for (; *headings; headings++, listing->table.columns++)
        psc_table_string(&listing->table, *headings);
}

static void add_share(struct listing *listing, struct psc_sample_sum part)
{
    if (part.samples)
        psc_table_number(&listing->table, "%.1f%%", 100 * psc_share(part.weight, listing->whole));
    else
        psc_table_number(&listing->table, "%s", "");
}

static void add_sums(struct listing *listing, struct psc_sample_sum sampled, struct psc_sample_sum waited)
{
    if (sampled.samples)
        psc_table_number(&listing->table, "%" PRIu64, sampled.samples);
    else
        psc_table_number(&listing->table, "%s", "");
    add_share(listing, sampled);
    add_share(listing, waited);
}

static void fold(struct listing *listing, struct psc_sample_sum sampled, struct psc_sample_sum waited)
{
    listing->folded++;
    psc_sample_sum_add(&listing->folded_sampled, sampled);
    psc_sample_sum_add(&listing->folded_waited, waited);
}

/* One row stands for those that were folded, with their count in the column of the code. */
static void end_fold(struct listing *listing)
{
    char text[CELL_SIZE];
    if (!listing->folded)
        return;
    psc_snprintf(text, sizeof text, "(%zu more %s%s)", listing->folded, listing->noun,
                 listing->folded == 1 ? "" : "s");
    add_sums(listing, listing->folded_sampled, listing->folded_waited);
    psc_table_string(&listing->table, "...");
    psc_table_string(&listing->table, text);
    while (listing->table.cells.count % listing->table.columns && !listing->table.is_incomplete)
        psc_table_string(&listing->table, "");
    listing->folded = 0;
    listing->folded_sampled = listing->folded_waited = (struct psc_sample_sum){0};
}

static bool is_hot(const struct listing *listing, struct psc_sample_sum sampled, struct psc_sample_sum waited)
{
    const uint64_t most = sampled.weight > waited.weight ? sampled.weight : waited.weight;
    return most > 0 && most >= listing->whole / HOT_ONE_IN;
}

/* Tabs become spaces, `indent` columns are dropped, and what is too long is cut between characters. */
static void add_code(struct psc_table *table, const char *code, size_t indent, bool is_whole)
{
    char text[CELL_SIZE + TAB_WIDTH];
    size_t size = 0, column = 0;
    for (; code && *code && size < CELL_SIZE - TAB_WIDTH; code++) {
        const bool continues = ((unsigned char)*code & 0xc0) == 0x80;
        if (!is_whole && !continues && column >= indent + CODE_WIDTH) {
            size += (size_t)psc_snprintf(text + size, sizeof text - size, "...");
            break;
        }
        do {
            if (column >= indent || (*code != ' ' && *code != '\t') || size > 0)
                text[size++] = *code == '\t' ? ' ' : *code;
            column += !continues;
        } while (*code == '\t' && column % TAB_WIDTH);
    }
    text[size] = '\0';
    psc_table_string(table, text);
}

static void add_place(struct psc_table *table, const char *indent, struct psc_file_line place)
{
    char text[CELL_SIZE] = "[no line]";
    if (place.file)
        psc_snprintf(text, sizeof text, "%s%s:%" PRIu32, indent, psc_short_path(place.file), place.line);
    psc_table_string(table, text);
}

static void append(char *text, const char *separator, const char *more)
{
    const size_t length = strlen(text);
    psc_snprintf(text + length, CELL_SIZE - length, "%s%s", length ? separator : "", more);
}

static void add_line(struct listing *listing, const struct psc_annotated_line *line, bool details)
{
    char fields[CELL_SIZE] = "";
    for (size_t i = 0; i < line->fields.count && (details || i <= MAX_FIELDS); i++)
        append(fields, ", ", details || i < MAX_FIELDS ? line->fields.items[i] : "...");
    const bool is_system = psc_is_in_system_header(&line->origin);
    add_sums(listing, line->sampled, line->waited);
    add_place(&listing->table, is_system ? "  " : "", line->origin.own);
    add_code(&listing->table, line->text, is_system && line->text ? strspn(line->text, " \t") * TAB_WIDTH : 0,
             details);
    psc_table_string(&listing->table, fields);
}

/* A user's line is also shown for the lines of system headers below it. */
static bool shows_line(const struct listing *listing, const struct psc_annotated_function *function,
                       size_t index)
{
    const struct psc_annotated_line *line = &function->lines.items[index],
                                    *end = line - index + function->lines.count;
    struct psc_sample_sum sampled = line->sampled, waited = line->waited;
    const bool is_system = psc_is_in_system_header(&line->origin);
    while (!is_system && ++line < end && psc_is_in_system_header(&line->origin)) {
        psc_sample_sum_add(&sampled, line->sampled);
        psc_sample_sum_add(&waited, line->waited);
    }
    return listing->shows_all || is_hot(listing, sampled, waited);
}

static int write_lines(const struct psc_annotated_function *function, struct psc_text *text,
                       const psc_output *output)
{
    struct listing listing = {.whole = function->sampled.weight,
                              .shows_all = output->details || function->lines.count <= SHORT_LISTING / 2,
                              .noun = "line"};
    if (!function->lines.count || !function->lines.items->origin.own.file) {
        psc_text_string(text, "no source lines: compile with -g, or install the debug package\n");
        return 0;
    }
    begin(&listing, (const char *const[]){"samples", "share", "waited", "line", "source", "fields", NULL});
    for (size_t i = 0; i < function->lines.count; i++) {
        const struct psc_annotated_line *line = &function->lines.items[i];
        if (shows_line(&listing, function, i))
            add_line(&listing, line, output->details);
        else
            fold(&listing, line->sampled, line->waited);
    }
    end_fold(&listing);
    return psc_table_write(&listing.table, text, output);
}

static void add_instruction(struct listing *listing, const struct psc_annotated_instruction *instruction,
                            bool details)
{
    char accesses[CELL_SIZE] = "";
    for (uint32_t i = 0; i < instruction->access_count; i++) {
        append(accesses, ", ", psc_annotated_access_kind(&instruction->accesses[i]));
        append(accesses, " ", instruction->accesses[i].label);
    }
    add_sums(listing, instruction->sampled, instruction->waited);
    psc_table_number(&listing->table, "%" PRIx64, instruction->address);
    add_code(&listing->table, instruction->text, 0, details);
    if (instruction->origin.own.file)
        add_place(&listing->table, "", instruction->origin.own);
    else
        psc_table_string(&listing->table, "");
    psc_table_string(&listing->table, accesses);
}

static bool shows_instruction(const struct listing *listing, const struct psc_annotated_function *function,
                              size_t index)
{
    bool shows = listing->shows_all;
    for (size_t i = index > CONTEXT ? index - CONTEXT : 0;
         i <= index + CONTEXT && i < function->instructions.count; i++)
        shows |=
            is_hot(listing, function->instructions.items[i].sampled, function->instructions.items[i].waited);
    return shows;
}

static int write_instructions(const struct psc_annotated_function *function, struct psc_text *text,
                              const psc_output *output)
{
    struct listing listing = {.whole = function->sampled.weight,
                              .shows_all = output->details || function->instructions.count <= SHORT_LISTING,
                              .noun = "instruction"};
    begin(&listing, (const char *const[]){"samples", "share", "waited", "address", "instruction", "line",
                                          "access", NULL});
    for (size_t i = 0; i < function->instructions.count; i++) {
        const struct psc_annotated_instruction *instruction = &function->instructions.items[i];
        if (shows_instruction(&listing, function, i)) {
            end_fold(&listing);
            add_instruction(&listing, instruction, output->details);
        } else {
            fold(&listing, instruction->sampled, instruction->waited);
        }
    }
    end_fold(&listing);
    return psc_table_write(&listing.table, text, output);
}

static int write_function(const struct psc_annotated_event *event,
                          const struct psc_annotated_function *function, struct psc_text *text,
                          const psc_output *output)
{
    psc_text_char(text, '\n');
    psc_plain_string(text, function->name);
    psc_text_string(text, " in ");
    psc_plain_string(text, psc_short_path(function->module));
    psc_text_printf(text, ": %" PRIu64 " sample%s, %.1f%% of all\n\n", function->sampled.samples,
                    function->sampled.samples == 1 ? "" : "s",
                    100 * psc_share(function->sampled.weight, event->sampled.weight));
    const int error = write_lines(function, text, output);
    psc_text_char(text, '\n');
    return error ? error : write_instructions(function, text, output);
}

int psc_write_annotation_table(const psc_annotation *annotation, struct psc_text *text,
                               const psc_output *output)
{
    bool is_first = true;
    PSC_EACH (event, &annotation->events) {
        if (!event->chosen.count)
            continue;
        psc_text_string(text, is_first ? "" : "\n");
        is_first = false;
        psc_plain_string(text, event->recorded->name);
        psc_text_printf(text, ": %" PRIu64 " sample%s%s\n", event->sampled.samples,
                        event->sampled.samples == 1 ? "" : "s",
                        event->recorded->user_only ? " (user space only)" : "");
        psc_text_string(text,
                        "share: of the function's samples, those taken here; waited: those that are about "
                        "an access here\n");
        PSC_EACH (function, &event->chosen)
            if (write_function(event, *function, text, output) < 0)
                return -ENOMEM;
        if (event->omitted)
            psc_text_printf(text, "\nand %zu more function%s, with %.1f%% of all samples\n", event->omitted,
                            event->omitted == 1 ? "" : "s",
                            100 * psc_share(event->omitted_weight, event->sampled.weight));
    }
    psc_text_string(text, is_first ? "no samples\n" : "");
    return 0;
}
