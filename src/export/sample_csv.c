#include "pass/columns.h"

#include "base/quote.h"
#include "export/sample_row.h"
#include "recording/cursor.h"

struct sheet {
    const psc_recording *recording;
    const psc_output *output;
    struct psc_column_provider *const *providers;
    size_t provider_count;
    uint64_t values;
    struct text *text;
    struct psc_row row;
};

static uint64_t choose_values(const psc_recording *recording, const psc_output *output)
{
    uint64_t values = output->values ? output->values : recording->facts.values;
    if (output->all_columns)
        values |= PSC_ALL_VALUES & ~PSC_EXTRA_VALUES;
    return values | (values & PSC_ADDRESS_ORIGIN ? PSC_LOGICAL_MEMORY_ADDRESS : 0);
}

static unsigned kinds_with_rows(const struct sheet *sheet)
{
    if (sheet->output->samples_only)
        return PSC_RECORD_SAMPLE;
    return PSC_RECORD_SAMPLE | PSC_RECORD_LOSS |
           (sheet->values & PSC_CONTEXT_SWITCH ? PSC_RECORD_CONTEXT_SWITCH : 0) |
           (sheet->values & PSC_THROTTLE ? PSC_RECORD_THROTTLE : 0) |
           (sheet->values & PSC_CGROUP ? PSC_RECORD_CGROUP : 0);
}

/* Adds a column, and to the header its name, which may have a second part. */
static int add_cell(struct sheet *sheet, const struct psc_column *column, unsigned index, const char *suffix)
{
    if (psc_row_add(&sheet->row, column, index) < 0)
        return -ENOMEM;
    if (sheet->output->exclude_header)
        return 0;
    char *name = psc_strprintf("%s%s", column->name, suffix);
    if (!name)
        return -ENOMEM;
    psc_text_repeat(sheet->text, sheet->output->delimiter, sheet->row.cells.count > 1);
    psc_csv_string(sheet->text, name, sheet->output->delimiter);
    free(name);
    return 0;
}

static int add_counters(struct sheet *sheet, const struct psc_column *column)
{
    unsigned shown = 0;
    PSC_EACH (counter, &sheet->recording->counters) {
        if (!counter->is_hidden && add_cell(sheet, column, shown++, counter->name) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_registers(struct sheet *sheet, const struct psc_column *column)
{
    uint64_t mask = 0;
    PSC_EACH (event, &sheet->recording->events) {
        if (event->facts.values & column->value)
            mask |= column->value == PSC_USER_REGISTERS ? event->attr.sample_regs_user
                                                        : event->attr.sample_regs_intr;
    }
    for (; mask; mask &= mask - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(mask);
        const char *name = psc_register_name(sheet->recording->architecture, number);
        char digits[PSC_NUMBER_SIZE];
        *psc_put_decimal(digits, number) = '\0';
        if (add_cell(sheet, column, number, name ? name : digits) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool is_shown(const struct sheet *sheet, const struct psc_column *column)
{
    if (column->type == COLUMN_LOSS)
        return sheet->recording->facts.lost || sheet->recording->is_from_pipe || sheet->output->all_columns;
    return !column->value || column->value & sheet->values;
}

static int lay_out_columns(struct sheet *sheet)
{
    const struct psc_column *column;
    for (size_t i = 0; (column = psc_column_at(i)); i++) {
        if (!is_shown(sheet, column))
            continue;
        const int error = column->type == COLUMN_COUNTER    ? add_counters(sheet, column)
                          : column->type == COLUMN_REGISTER ? add_registers(sheet, column)
                                                            : add_cell(sheet, column, 0, "");
        if (error)
            return error;
    }
    if (sheet->output->exclude_header)
        return 0;
    for (size_t i = 0; i < sheet->provider_count; i++) {
        for (const char *const *name = sheet->providers[i]->names; *name; name++)
            psc_text_printf(sheet->text, "%c%s", sheet->output->delimiter, *name);
    }
    psc_text_char(sheet->text, '\n');
    return 0;
}

static int write_provided_cells(const struct sheet *sheet, const psc_sample *record)
{
    const char delimiter = sheet->output->delimiter;
    for (size_t i = 0; i < sheet->provider_count; i++) {
        struct psc_column_provider *provider = sheet->providers[i];
        if (record->kind == PSC_RECORD_SAMPLE) {
            const int error = provider->write(provider, record, sheet->text, delimiter);
            if (error)
                return error;
            continue;
        }
        for (const char *const *name = provider->names; *name; name++)
            psc_text_char(sheet->text, delimiter);
    }
    return 0;
}

static int show_to_providers(const struct sheet *sheet, psc_sample *record)
{
    int error = 0;
    for (size_t i = 0; i < sheet->provider_count && !error; i++)
        error = sheet->providers[i]->observe(sheet->providers[i], record);
    return error;
}

static int write_rows(struct sheet *sheet, psc_cursor *cursor)
{
    const unsigned row_kinds = kinds_with_rows(sheet);
    psc_cursor_select(cursor, sheet->provider_count ? ~0U : row_kinds);
    psc_cursor_limit(cursor, sheet->provider_count ? PSC_ALL_VALUES : sheet->values & ~PSC_BRANCH_STACK);
    psc_cursor_report_progress(cursor, sheet->output->progress, sheet->output->progress_context);

    psc_sample changeable;
    for (const psc_sample *record; !sheet->text->error && (record = psc_cursor_next(cursor));) {
        int error = 0;
        if (sheet->provider_count) {
            changeable = *record;
            record = &changeable;
            error = show_to_providers(sheet, &changeable);
        }
        if (!error && record->kind & row_kinds) {
            psc_row_write(&sheet->row, record);
            error = write_provided_cells(sheet, record);
            psc_text_char(sheet->text, '\n');
        }
        if (error)
            return error;
    }
    return psc_cursor_error(cursor);
}

int psc_csv_write(const psc_recording *recording, FILE *out, const psc_output *output,
                  struct psc_column_provider *const *providers, size_t provider_count)
{
    struct sheet sheet = {.recording = recording,
                          .output = output,
                          .providers = providers,
                          .provider_count = provider_count,
                          .values = choose_values(recording, output)};
    psc_cursor *cursor = psc_cursor_new(recording);
    sheet.text = cursor ? psc_text_new(out) : NULL;
    sheet.row = (struct psc_row){
        .text = sheet.text, .delimiter = output->delimiter, .list_delimiter = output->list_delimiter};
    int error = sheet.text ? lay_out_columns(&sheet) : psc_negative_errno();
    if (!error)
        error = psc_row_prepare(&sheet.row);
    if (!error)
        error = write_rows(&sheet, cursor);
    psc_cursor_free(cursor);
    psc_row_release(&sheet.row);
    if (!error)
        return psc_text_finish(sheet.text);

    if (error == -EBADMSG) /* the rows before the damage are whole */
        psc_text_flush(sheet.text);
    psc_text_abandon(sheet.text);
    return error;
}
