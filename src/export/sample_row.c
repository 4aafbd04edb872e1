#include "export/sample_row.h"

#include "base/flag.h"
#include "base/quote.h"
#include "export/sample_layout.h"
#include "recording/decode.h"

#include <math.h>

enum { CELL_SIZE = PSC_NUMBER_SIZE + 1, MAX_CELLS = PSC_MAX_COUNTERS + 2 * REGISTER_COUNT + 256 };

_Static_assert(MAX_CELLS < PSC_TEXT_BUFFER_SIZE / CELL_SIZE, "a row's numbers fit into the buffer");

int psc_row_add(struct psc_csv_row *row, const struct psc_column *column, unsigned index)
{
    return psc_array_push(&row->cells, (struct psc_cell){*column, index, .leading = UINT64_MAX});
}

/* The most that a row takes, without its texts and lists. Copies may run one cell past its end. */
static size_t row_size(const struct psc_csv_row *row)
{
    return (row->cells.count + 1) * CELL_SIZE;
}

int psc_row_prepare(struct psc_csv_row *row)
{
    const size_t step_count = row->cells.count + 1;
    struct psc_row_pattern *patterns = row->patterns;
    if (!(patterns->steps = psc_calloc(PATTERN_COUNT * step_count, sizeof *patterns->steps)) ||
        !(patterns->text = psc_calloc(PATTERN_COUNT, row_size(row))))
        return -ENOMEM;
    for (size_t i = 1; i < PATTERN_COUNT; i++) {
        patterns[i].steps = patterns->steps + i * step_count;
        patterns[i].text = patterns->text + i * row_size(row);
    }
    return 0;
}

void psc_row_release(struct psc_csv_row *row)
{
    free(row->patterns->steps);
    free(row->patterns->text);
    psc_array_release(&row->cells);
}

static char *reserve_row(const struct psc_csv_row *row)
{
    return psc_text_reserve(row->text, row_size(row));
}

static inline char *put_decimal(char *out, struct psc_cell *cell, uint64_t number)
{
    const bool is_large = number >= PSC_DIGIT_BLOCK;
    const uint64_t leading = is_large ? number / PSC_DIGIT_BLOCK : number;
    if (leading != cell->leading) {
        cell->leading = leading;
        cell->length = (size_t)(psc_put_decimal(cell->digits, leading) - cell->digits);
    }
    memcpy(out, cell->digits, sizeof cell->digits);
    out += cell->length;
    return is_large ? psc_put_digit_block(out, number - leading * PSC_DIGIT_BLOCK) : out;
}

static char *put_signed(char *out, int64_t value)
{
    if (value < 0)
        *out++ = '-';
    return psc_put_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static char *put_if_known(char *out, int64_t value)
{
    return value < 0 ? out : psc_put_decimal(out, (uint64_t)value);
}

static char *put_word(char *out, const struct psc_word *word)
{
    memcpy(out, word, sizeof *word);
    return out + word->length;
}

static char *put_flag(char *out, psc_flag flag)
{
    static const struct psc_word words[] = {WORD(""), WORD("false"), WORD("true")};
    return put_word(out, &words[psc_flag_number(flag) - PSC_UNKNOWN]);
}

static char *put_counter(char *out, const psc_value *counter)
{
    if (counter->status != PSC_VALUE_EXACT && counter->status != PSC_VALUE_SCALED)
        return out;
    if (counter->kind == PSC_KIND_EVENT && counter->value == (double)counter->raw)
        return psc_put_decimal(out, counter->raw); /* a double would round what is past 2^53 */
    return isfinite(counter->value) ? psc_put_double(out, counter->value) : out;
}

static char *put_register(char *out, const psc_registers *registers, unsigned number)
{
    return registers->mask >> number & 1 ? psc_put_decimal(out, registers->values[number]) : out;
}

static char *put_text(const struct psc_csv_row *row, char *out, const char *string)
{
    row->text->next = out;
    psc_csv_string(row->text, string, row->delimiter);
    return reserve_row(row);
}

static char *put_callchain(const struct psc_csv_row *row, char *out, const psc_callchain *chain)
{
    row->text->next = out;
    for (size_t i = 0; i < chain->count; i++) {
        out = psc_text_reserve(row->text, CELL_SIZE);
        *out = row->list_delimiter;
        row->text->next = psc_put_hex(out + (i > 0), chain->addresses[i]);
    }
    return reserve_row(row);
}

/* `part` is the struct that has the column's field. Returns the new end. */
static char *put_field(const struct psc_csv_row *row, char *out, struct psc_cell *cell, const void *part)
{
    const void *field = (const char *)part + cell->column.offset;
    switch (cell->column.type) {
    case COLUMN_DECIMAL:
    case COLUMN_LOSS:
        return put_decimal(out, cell, *(const uint64_t *)field);
    case COLUMN_HEX:
        return psc_put_hex(out, *(const uint64_t *)field);
    case COLUMN_ID:
        return put_signed(out, *(const int32_t *)field);
    case COLUMN_INT32:
        return put_if_known(out, *(const int32_t *)field);
    case COLUMN_INT64:
        return put_if_known(out, *(const int64_t *)field);
    case COLUMN_BOOL:
        return put_flag(out, psc_flag_of(*(const bool *)field));
    case COLUMN_FLAG:
        return put_flag(out, *(const psc_flag *)field);
    case COLUMN_WORD:
        return put_word(out, &cell->column.words[*(const unsigned *)field]);
    case COLUMN_TEXT:
        return put_text(row, out, *(const char *const *)field);
    case COLUMN_CALLCHAIN:
        return put_callchain(row, out, part);
    case COLUMN_COUNTER:
        return put_counter(out, ((const psc_counters *)part)->values[cell->index]);
    case COLUMN_REGISTER:
        return put_register(out, part, cell->index);
    }
    return out;
}

static struct psc_row_shape shape_of(const psc_sample *record)
{
    return (struct psc_row_shape){record->values,
                                  record->kind,
                                  record->mode,
                                  record->process_id,
                                  record->thread_id,
                                  record->cpu_id,
                                  record->is_instruction_pointer_exact};
}

static inline bool has_shape(const psc_sample *record, const struct psc_row_shape *shape)
{
    return record->values == shape->values && record->kind == shape->kind && record->mode == shape->mode &&
           record->process_id == shape->process_id && record->thread_id == shape->thread_id &&
           record->cpu_id == shape->cpu_id &&
           record->is_instruction_pointer_exact == shape->is_instruction_pointer_exact;
}

static bool is_in_shape(const struct psc_column *column)
{
    const size_t offset = column->offset;
    return !column->part &&
           (offset == offsetof(psc_sample, mode) || offset == offsetof(psc_sample, process_id) ||
            offset == offsetof(psc_sample, thread_id) || offset == offsetof(psc_sample, cpu_id) ||
            offset == offsetof(psc_sample, is_instruction_pointer_exact));
}

__attribute__((noinline)) static void make_pattern(struct psc_csv_row *row, struct psc_row_pattern *pattern,
                                                   const psc_sample *record)
{
    struct psc_row_step *step = pattern->steps;
    char *out = pattern->text, *start = out;
    PSC_EACH (cell, &row->cells) {
        if (cell != row->cells.items)
            *out++ = row->delimiter;
        if (!psc_column_part(record, &cell->column)) {
            if (cell->column.type == COLUMN_LOSS)
                *out++ = '0';
        } else if (is_in_shape(&cell->column)) {
            out = put_field(row, out, cell, record);
        } else {
            *step++ = (struct psc_row_step){(size_t)(out - start), cell};
            start = out;
        }
    }
    *step = (struct psc_row_step){(size_t)(out - start), NULL};
    pattern->shape = shape_of(record);
}

/* In pieces of a fixed size, which need no call. */
static inline char *put_piece(char *out, const char *text, size_t length)
{
    memcpy(out, text, PSC_NUMBER_SIZE);
    for (size_t done = PSC_NUMBER_SIZE; __builtin_expect(done < length, false); done += PSC_NUMBER_SIZE)
        memcpy(out + done, text + done, PSC_NUMBER_SIZE);
    return out + length;
}

/* The commonest two come ahead of the switch. */
static inline char *fill_gap(const struct psc_csv_row *row, char *out, struct psc_cell *cell,
                             const psc_sample *record)
{
    const struct psc_column *column = &cell->column;
    if (column->part) {
        const void *part = psc_column_part(record, column);
        return part ? put_field(row, out, cell, part) : out;
    }
    const uint8_t *field = (const uint8_t *)record + column->offset;
    if (column->type == COLUMN_HEX)
        return psc_put_hex(out, load_u64(field));
    return column->type == COLUMN_DECIMAL ? put_decimal(out, cell, load_u64(field))
                                          : put_field(row, out, cell, record);
}

void psc_row_write(struct psc_csv_row *row, const psc_sample *record)
{
    const uint32_t slot =
        2 * ((uint32_t)record->thread_id + 5 * record->cpu_id) + (record->mode == PSC_MODE_USER);
    struct psc_row_pattern *pattern = &row->patterns[slot % PATTERN_COUNT];
    if (!has_shape(record, &pattern->shape))
        make_pattern(row, pattern, record);

    char *out = reserve_row(row);
    const char *text = pattern->text;
    const struct psc_row_step *step = pattern->steps;
    for (; step->cell; text += step++->length)
        out = fill_gap(row, put_piece(out, text, step->length), step->cell, record);
    row->text->next = put_piece(out, text, step->length);
}
