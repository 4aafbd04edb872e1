#include "base/table.h"

#include <math.h>

static void add_cell(struct psc_table *table, const char *string, bool is_number)
{
    char *copy = psc_strdup(string);
    if (!copy || psc_array_push(&table->cells, (struct psc_table_cell){copy, is_number}) < 0) {
        free(copy);
        table->is_incomplete = true;
    }
}

void psc_table_string(struct psc_table *table, const char *string)
{
    add_cell(table, string, false);
}

void psc_table_number(struct psc_table *table, const char *format, ...)
{
    char number[512]; /* the largest double has 309 digits */
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(number, sizeof number, format, arguments);
    va_end(arguments);
    add_cell(table, number, true);
}

void psc_table_double(struct psc_table *table, double value)
{
    char number[PSC_NUMBER_SIZE + 1] = "";
    if (isfinite(value))
        *psc_put_double(number, value) = '\0';
    add_cell(table, number, true);
}

static void write_csv(const struct psc_table *table, struct psc_text *text, const psc_output *output)
{
    for (size_t i = output->exclude_header ? table->columns : 0; i < table->cells.count; i++) {
        const struct psc_table_cell *cell = &table->cells.items[i];
        if (cell->is_number)
            psc_text_string(text, cell->text);
        else
            psc_csv_string(text, cell->text, output->delimiter);
        psc_text_char(text, (i + 1) % table->columns ? output->delimiter : '\n');
    }
}

struct column {
    size_t width;
    bool has_numbers;
};

static void write_aligned_row(const struct psc_table_cell *cells, const struct column *columns, size_t count,
                              struct psc_text *text)
{
    size_t spaces = 0; /* owed, and written only before more text, so that no line ends in spaces */
    for (size_t i = 0; i < count; i++) {
        const size_t padding = columns[i].width - psc_plain_width(cells[i].text);
        spaces += columns[i].has_numbers ? padding : 0;
        if (*cells[i].text) {
            psc_text_repeat(text, ' ', spaces);
            psc_plain_string(text, cells[i].text);
            spaces = 0;
        }
        spaces += (columns[i].has_numbers ? 0 : padding) + (columns[i].width ? 2 : 0);
    }
    psc_text_char(text, '\n');
}

static int write_aligned(const struct psc_table *table, struct psc_text *text)
{
    struct column *columns = psc_calloc(table->columns, sizeof *columns);
    if (!columns)
        return -ENOMEM;
    for (size_t i = 0; i < table->cells.count; i++) {
        struct column *column = &columns[i % table->columns];
        const size_t width = psc_plain_width(table->cells.items[i].text);
        column->width = width > column->width ? width : column->width;
        column->has_numbers |= table->cells.items[i].is_number;
    }
    for (size_t i = 0; i + table->columns <= table->cells.count; i += table->columns)
        write_aligned_row(&table->cells.items[i], columns, table->columns, text);
    free(columns);
    return 0;
}

int psc_table_write(struct psc_table *table, struct psc_text *text, const psc_output *output)
{
    int error = 0;
    if (table->is_incomplete)
        error = psc_fail_memory();
    else if (output->format == PSC_FORMAT_CSV)
        write_csv(table, text, output);
    else
        error = write_aligned(table, text);

    PSC_EACH (cell, &table->cells)
        free(cell->text);
    psc_array_release(&table->cells);
    return error;
}
