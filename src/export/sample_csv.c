#include "export/sample_csv.h"

#include "base/quote.h"
#include "export/sample_row.h"
#include "export/slice_stream.h"
#include "export/write.h"
#include "pass/options.h"
#include "recording/recording.h"

/* What one thread writes with. */
struct sheet {
    const psc_recording *recording;
    const psc_output *output;
    uint64_t values;
    bool has_header; /* only the first thread's */
    struct psc_pass *pass;
    struct psc_column_provider *providers[PSC_MAX_PROVIDERS];
    size_t provider_count;
    struct psc_slice_stream stream;
    struct text *text; /* of the stream */
    struct psc_row row;
};

/* The events of a hybrid CPU's two types of core have one name. */
static bool has_several_events(const psc_recording *recording)
{
    const char *name = NULL;
    PSC_EACH (event, &recording->events) {
        if (event->facts.samples && name && strcmp(event->name, name) != 0)
            return true;
        name = event->facts.samples ? event->name : name;
    }
    return false;
}

uint64_t psc_csv_values(const psc_recording *recording, const psc_output *output)
{
    uint64_t values = output->values ? output->values : recording->facts.values;
    if (output->all_columns)
        values |= PSC_ALL_VALUES & ~PSC_EXTRA_VALUES;
    if (has_several_events(recording))
        values |= PSC_EVENT_NAME;
    return values | (values & PSC_ADDRESS_ORIGIN ? PSC_LOGICAL_MEMORY_ADDRESS : 0);
}

static unsigned kinds_with_rows(const psc_output *output, uint64_t values)
{
    if (output->samples_only)
        return PSC_RECORD_SAMPLE;
    return PSC_RECORD_SAMPLE | PSC_RECORD_LOSS |
           (values & PSC_CONTEXT_SWITCH ? PSC_RECORD_CONTEXT_SWITCH : 0) |
           (values & PSC_THROTTLE ? PSC_RECORD_THROTTLE : 0) | (values & PSC_CGROUP ? PSC_RECORD_CGROUP : 0);
}

/* Adds a column, and to the header its name, which may have a second part. */
static int add_cell(struct sheet *sheet, const struct psc_column *column, unsigned index, const char *suffix)
{
    if (psc_row_add(&sheet->row, column, index) < 0)
        return -ENOMEM;
    if (!sheet->has_header)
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
    if (!sheet->has_header)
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

static int write_row_with_providers(struct sheet *sheet, psc_sample record)
{
    for (size_t i = 0; i < sheet->provider_count; i++) {
        struct psc_column_provider *provider = sheet->providers[i];
        const int error = provider->observe ? provider->observe(provider, &record) : 0;
        if (error)
            return error;
    }
    psc_row_write(&sheet->row, &record);
    const int error = write_provided_cells(sheet, &record);
    psc_text_char(sheet->text, '\n');
    return error;
}

/* The rows before damage in the recording are whole, and are written. */
static int write_slice(void *sheets, size_t thread, size_t slice)
{
    struct sheet *sheet = (struct sheet *)sheets + thread;
    psc_slice_stream_begin(&sheet->stream, slice);
    int error = 0;
    for (const psc_sample *record; !error && !sheet->text->error && (record = psc_pass_next(sheet->pass));) {
        if (sheet->provider_count) {
            error = write_row_with_providers(sheet, *record);
        } else {
            psc_row_write(&sheet->row, record);
            psc_text_char(sheet->text, '\n');
        }
    }
    const int write_error = psc_slice_stream_end(&sheet->stream);
    return write_error ? write_error : error;
}

static int prepare_sheet(struct sheet *sheet, FILE *out, struct psc_split *split)
{
    const psc_output *output = sheet->output;
    int error = psc_slice_stream_init(&sheet->stream, out, split);
    if (!error && sheet->values & PSC_PROVIDED_VALUES)
        error = psc_make_providers(sheet->pass, sheet->values, sheet->providers);
    while (sheet->provider_count < PSC_MAX_PROVIDERS && sheet->providers[sheet->provider_count])
        sheet->provider_count++;
    sheet->text = sheet->stream.text;
    sheet->row = (struct psc_row){
        .text = sheet->text, .delimiter = output->delimiter, .list_delimiter = output->list_delimiter};
    if (error || (error = lay_out_columns(sheet)))
        return error;
    if (sheet->has_header) { /* ahead of all slices, whoever takes the first */
        psc_slice_stream_begin(&sheet->stream, 0);
        error = psc_slice_stream_end(&sheet->stream);
    }
    return error ? error : psc_row_prepare(&sheet->row);
}

static void release_sheet(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->provider_count; i++)
        sheet->providers[i]->free(sheet->providers[i]);
    psc_row_release(&sheet->row);
    psc_slice_stream_release(&sheet->stream);
}

static int write_split(struct psc_split *split, FILE *out, const psc_output *output, uint64_t values)
{
    const size_t count = psc_split_thread_count(split);
    struct sheet *sheets = psc_calloc(count, sizeof *sheets);
    if (!sheets)
        return -ENOMEM;
    int error = 0;
    for (size_t i = count; !error && i-- > 0;) { /* the header last, when little can still fail */
        sheets[i].pass = psc_split_pass(split, i);
        sheets[i].recording = psc_pass_recording(sheets[i].pass);
        sheets[i].output = output;
        sheets[i].values = values;
        sheets[i].has_header = i == 0 && !output->exclude_header;
        error = prepare_sheet(&sheets[i], out, split);
    }
    if (!error)
        error = psc_split_run(split, write_slice, sheets);
    if (fflush(out) != 0 && !error)
        error = psc_fail(errno, "cannot write the output: %m");
    for (size_t i = 0; i < count; i++)
        release_sheet(&sheets[i]);
    free(sheets);
    return error;
}

static int tell_warnings(const struct psc_pass *pass, const psc_output *output)
{
    struct warnings warnings = {0};
    const int error = output->warn ? psc_pass_warnings(pass, &warnings) : 0;
    for (size_t i = 0; !error && i < warnings.count; i++)
        output->warn(output->warn_context, warnings.items[i]);
    psc_warnings_release(&warnings);
    return error;
}

static struct psc_pass *open_pass(const psc_recording *recording, const psc_output *output, uint64_t values)
{
    struct psc_pass_settings settings;
    if (psc_pass_settings_of_output(&settings, output) < 0)
        return NULL;
    settings.symbols.exclude_lines = !(values & PSC_SOURCE_LINE);
    struct psc_pass_needs needs = {kinds_with_rows(output, values), values & ~PSC_BRANCH_STACK,
                                   values & PSC_PROVIDED_VALUES};
    if (values & PSC_ADDRESS_ORIGIN)
        needs.values = PSC_ALL_VALUES;
    return psc_pass_new(recording, &settings.pass, &needs);
}

int psc_csv_write(const psc_recording *recording, FILE *out, const psc_output *output)
{
    const uint64_t values = psc_csv_values(recording, output);
    if (values & ~PSC_ALL_VALUES)
        return psc_fail(EINVAL, "cannot write the sample values 0x%lx: this library does not know them",
                        values & ~PSC_ALL_VALUES);
    struct psc_pass *pass = open_pass(recording, output, values);
    struct psc_split *split = pass ? psc_split_new(pass) : NULL;
    int error = split ? write_split(split, out, output, values) : psc_negative_errno();
    if (!error)
        error = tell_warnings(pass, output);
    psc_split_free(split);
    psc_pass_free(pass);
    return error;
}
