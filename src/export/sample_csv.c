#include "export/sample_csv.h"

#include "base/quote.h"
#include "export/sample_layout.h"
#include "export/sample_row.h"
#include "export/slice_stream.h"

/* What one thread writes with. */
struct sheet {
    const psc_output *output;
    bool has_header; /* only the first thread's */
    struct psc_pass *pass;
    struct psc_sample_layout layout;
    struct psc_slice_stream stream;
    struct psc_text *text; /* of the stream */
    struct psc_csv_row row;
};

static void write_header(const struct sheet *sheet)
{
    const char delimiter = sheet->output->delimiter;
    PSC_EACH (column, &sheet->layout.columns) {
        psc_text_repeat(sheet->text, delimiter, column != sheet->layout.columns.items);
        psc_csv_string(sheet->text, column->name, delimiter);
    }
    PSC_EACH (column, &sheet->layout.provided)
        psc_text_printf(sheet->text, "%c%s", delimiter, column->name);
    psc_text_char(sheet->text, '\n');
}

static void write_provided_cells(const struct sheet *sheet)
{
    const struct psc_provided_cell *cell = sheet->layout.cells;
    PSC_EACH (column, &sheet->layout.provided) {
        psc_text_char(sheet->text, sheet->output->delimiter);
        if (cell->is_known && column->type == COLUMN_TEXT)
            psc_csv_string(sheet->text, cell->text, sheet->output->delimiter);
        else if (cell->is_known)
            (column->type == COLUMN_HEX ? psc_text_hex : psc_text_decimal)(sheet->text, cell->number);
        cell++;
    }
}

static int write_row_with_providers(struct sheet *sheet, const psc_sample *record)
{
    if (!(record = psc_sample_layout_provide(&sheet->layout, record)))
        return psc_negative_errno();
    psc_row_write(&sheet->row, record);
    write_provided_cells(sheet);
    psc_text_char(sheet->text, '\n');
    return 0;
}

/* The rows before damage in the recording are whole, and are written. */
static int write_slice(void *sheets, size_t thread, size_t slice)
{
    struct sheet *sheet = (struct sheet *)sheets + thread;
    psc_slice_stream_begin(&sheet->stream, slice);
    int error = 0;
    for (const psc_sample *record; !error && !sheet->text->error && (record = psc_pass_next(sheet->pass));) {
        if (sheet->layout.provided.count) {
            error = write_row_with_providers(sheet, record);
        } else {
            psc_row_write(&sheet->row, record);
            psc_text_char(sheet->text, '\n');
        }
    }
    const int write_error = psc_slice_stream_end(&sheet->stream);
    return write_error ? write_error : error;
}

static int prepare_sheet(struct sheet *sheet, FILE *out, struct psc_pass_split *split)
{
    const psc_output *output = sheet->output;
    int error = psc_slice_stream_init(&sheet->stream, out, split);
    if (error || (error = psc_sample_layout_init(&sheet->layout, sheet->pass, output)))
        return error;
    sheet->text = sheet->stream.text;
    sheet->row = (struct psc_csv_row){
        .text = sheet->text, .delimiter = output->delimiter, .list_delimiter = output->list_delimiter};
    PSC_EACH (column, &sheet->layout.columns) {
        if (psc_row_add(&sheet->row, column->column, column->index) < 0)
            return -ENOMEM;
    }
    if (sheet->has_header) { /* ahead of all slices, whoever takes the first */
        psc_slice_stream_begin(&sheet->stream, 0);
        write_header(sheet);
        error = psc_slice_stream_end(&sheet->stream);
    }
    return error ? error : psc_row_prepare(&sheet->row);
}

static void release_sheet(struct sheet *sheet)
{
    psc_sample_layout_release(&sheet->layout);
    psc_row_release(&sheet->row);
    psc_slice_stream_release(&sheet->stream);
}

static int write_split(struct psc_pass_split *split, FILE *out, const psc_output *output)
{
    const size_t count = psc_split_thread_count(split);
    struct sheet *sheets = psc_calloc(count, sizeof *sheets);
    if (!sheets)
        return -ENOMEM;
    int error = 0;
    for (size_t i = count; !error && i-- > 0;) { /* the header last, when little can still fail */
        sheets[i].pass = psc_split_pass(split, i);
        sheets[i].output = output;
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

int psc_csv_write(const psc_recording *recording, FILE *out, const psc_output *output)
{
    struct psc_pass *pass = psc_sample_layout_open_pass(recording, output);
    struct psc_pass_split *split = pass ? psc_split_new(pass) : NULL;
    int error = split ? write_split(split, out, output) : psc_negative_errno();
    if (!error)
        error = psc_pass_tell_warnings(pass, output->warn, output->warn_context);
    psc_split_free(split);
    psc_pass_free(pass);
    return error;
}
