/* A recording as an Arrow stream. */
#include "base/guard.h"
#include "base/quote.h"
#include "export/arrow.h"
#include "export/sample_layout.h"

#include <math.h>

/* Room that no row takes is never touched, but a filter may leave far fewer rows than there are samples. */
enum { MOST_ROWS_AT_FIRST = 1 << 22 };

struct sample_stream {
    struct psc_pass *pass;
    struct psc_sample_layout layout;
    PSC_ARRAY(struct psc_arrow_column) columns; /* the layout's own, then the provided ones */
    size_t batch_size;
    psc_warning_fn *warn;
    void *warn_context;
    bool has_ended;
    int error;
    char message[PSC_MESSAGE_SIZE];
};

static enum psc_arrow_type arrow_type_of(enum psc_column_type type)
{
    switch (type) {
    case COLUMN_ID:
    case COLUMN_INT32:
        return PSC_ARROW_INT32;
    case COLUMN_INT64:
        return PSC_ARROW_INT64;
    case COLUMN_FLAG:
    case COLUMN_BOOL:
        return PSC_ARROW_BOOL;
    case COLUMN_WORD:
    case COLUMN_TEXT:
        return PSC_ARROW_TEXT;
    case COLUMN_CALLCHAIN:
        return PSC_ARROW_LIST;
    case COLUMN_DECIMAL:
    case COLUMN_HEX:
    case COLUMN_LOSS:
    case COLUMN_COUNTER:
    case COLUMN_REGISTER:
        break;
    }
    return PSC_ARROW_UINT64;
}

static int make_columns(struct sample_stream *stream)
{
    PSC_EACH (named, &stream->layout.columns) {
        const enum psc_arrow_type type =
            named->is_real ? PSC_ARROW_DOUBLE : arrow_type_of(named->column->type);
        if (psc_array_push(&stream->columns, (struct psc_arrow_column){.name = named->name, .type = type}) <
            0)
            return -ENOMEM;
    }
    PSC_EACH (provided, &stream->layout.provided) {
        const struct psc_arrow_column column = {.name = provided->name,
                                                .type = arrow_type_of(provided->type)};
        if (psc_array_push(&stream->columns, column) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The setters say whether the cell is known: 1 or 0, or a negative errno. */
static inline int set_64(struct psc_arrow_column *column, size_t row, uint64_t value, bool is_known)
{
    ((uint64_t *)column->data)[row] = value;
    return is_known;
}

static inline int set_32(struct psc_arrow_column *column, size_t row, int32_t value, bool is_known)
{
    ((int32_t *)column->data)[row] = value;
    return is_known;
}

static inline int set_flag(struct psc_arrow_column *column, size_t row, bool yes, bool no)
{
    psc_arrow_set_bool(column, row, yes);
    return yes || no;
}

static int set_text(struct psc_arrow_column *column, size_t row, const char *text)
{
    if (!text || !*text)
        return 0;
    return psc_arrow_set_text(column, row, text) < 0 ? -ENOMEM : 1;
}

static inline int set_word(struct psc_arrow_column *column, size_t row, const struct psc_word *word)
{
    if (!word->length)
        return 0;
    return psc_arrow_set_constant(column, row, word->text) < 0 ? -ENOMEM : 1;
}

static int set_counter(struct psc_arrow_column *column, size_t row, const psc_value *counter)
{
    if (column->type == PSC_ARROW_UINT64)
        return set_64(column, row, counter->raw, isfinite(counter->value));
    ((double *)column->data)[row] = counter->value;
    return isfinite(counter->value) != 0;
}

/* `part` is the struct that has the column's field. */
static inline int set_field(struct psc_arrow_column *column, size_t row, const struct psc_named_column *named,
                            const void *part)
{
    const void *field = (const char *)part + named->column->offset;
    const enum psc_column_type type = named->column->type;
    if (type == COLUMN_DECIMAL || type == COLUMN_HEX) /* the commonest come ahead of the switch */
        return set_64(column, row, *(const uint64_t *)field, true);
    if (type == COLUMN_ID)
        return set_32(column, row, *(const int32_t *)field, true);
    switch (type) {
    case COLUMN_LOSS:
        return set_64(column, row, *(const uint64_t *)field, true);
    case COLUMN_INT64:
        return set_64(column, row, *(const uint64_t *)field, *(const int64_t *)field >= 0);
    case COLUMN_INT32:
        return set_32(column, row, *(const int32_t *)field, *(const int32_t *)field >= 0);
    case COLUMN_FLAG:
        return set_flag(column, row, ((const psc_flag *)field)->yes, ((const psc_flag *)field)->no);
    case COLUMN_BOOL:
        return set_flag(column, row, *(const bool *)field, true);
    case COLUMN_WORD:
        return set_word(column, row, &named->column->words[*(const unsigned *)field]);
    case COLUMN_TEXT:
        return set_text(column, row, *(const char *const *)field);
    case COLUMN_CALLCHAIN: {
        const psc_callchain *chain = part;
        return psc_arrow_set_list(column, row, chain->addresses, chain->count) < 0 ? -ENOMEM : 1;
    }
    case COLUMN_COUNTER:
        return set_counter(column, row, ((const psc_counters *)part)->values[named->index]);
    case COLUMN_REGISTER: {
        const psc_registers *registers = part;
        return registers->mask >> named->index & 1 &&
               set_64(column, row, registers->values[named->index], true);
    }
    default:
        return 0;
    }
}

static int set_provided_cells(struct sample_stream *stream, size_t row)
{
    struct psc_arrow_column *column = stream->columns.items + stream->layout.columns.count;
    for (size_t i = 0; i < stream->layout.provided.count; i++, column++) {
        const struct psc_provided_cell *cell = &stream->layout.cells[i];
        const int known = column->type == PSC_ARROW_TEXT ? set_text(column, row, cell->text)
                                                         : set_64(column, row, cell->number, cell->is_known);
        if (known < 0)
            return known;
        if (!known)
            psc_arrow_set_null(column, row);
    }
    return 0;
}

static inline int set_row(struct sample_stream *stream, size_t row, const psc_sample *record)
{
    const bool has_providers = stream->layout.provided.count;
    if (has_providers && !(record = psc_sample_layout_provide(&stream->layout, record)))
        return psc_negative_errno();
    struct psc_arrow_column *column = stream->columns.items;
    PSC_EACH (named, &stream->layout.columns) {
        const void *part = psc_column_part(record, named->column);
        const int known = part ? set_field(column, row, named, part)
                               : named->column->type == COLUMN_LOSS && set_64(column, row, 0, true);
        if (known < 0)
            return known;
        if (!known)
            psc_arrow_set_null(column, row);
        column++;
    }
    return has_providers ? set_provided_cells(stream, row) : 0;
}

static int make_room(struct sample_stream *stream, size_t *capacity)
{
    const uint64_t samples = psc_recording_describe(psc_pass_recording(stream->pass))->samples;
    size_t wanted = *capacity ? 2 * *capacity : samples < MOST_ROWS_AT_FIRST ? samples : MOST_ROWS_AT_FIRST;
    wanted = ((wanted < stream->batch_size ? wanted : stream->batch_size) | 63) + 1;
    for (size_t i = 0; i < stream->columns.count; i++) {
        if (psc_arrow_grow(&stream->columns.items[i], *capacity, wanted) < 0)
            return -ENOMEM;
    }
    *capacity = wanted;
    return 0;
}

/* `rows` counts those that are whole, after a failure too. */
static int fill_batch(struct sample_stream *stream, size_t *rows)
{
    for (size_t capacity = 0; *rows < stream->batch_size; ++*rows) {
        const psc_sample *record = psc_pass_next(stream->pass);
        if (!record) {
            stream->has_ended = true;
            const int error = psc_pass_error(stream->pass);
            return error ? error : psc_pass_tell_warnings(stream->pass, stream->warn, stream->warn_context);
        }
        int error = *rows == capacity ? make_room(stream, &capacity) : 0;
        if (error || (error = set_row(stream, *rows, record)))
            return error;
    }
    return 0;
}

/* A failure lasts. Arrow's error codes are positive. */
static int keep_error(struct sample_stream *stream, int error)
{
    if (error) {
        stream->error = -error;
        snprintf(stream->message, sizeof stream->message, "%s", psc_last_error());
    }
    return -error;
}

static int get_next(struct ArrowArrayStream *arrow, struct ArrowArray *batch)
{
    PSC_DEFER_CANCEL();
    struct sample_stream *stream = arrow->private_data;
    size_t rows = 0;
    *batch = (struct ArrowArray){0};
    if (!stream->error && !stream->has_ended)
        keep_error(stream, fill_batch(stream, &rows));
    if (!rows || (stream->error && stream->error != EBADMSG))
        return stream->error;
    return keep_error(stream,
                      psc_arrow_export_batch(stream->columns.items, stream->columns.count, rows, batch));
}

static int get_schema(struct ArrowArrayStream *arrow, struct ArrowSchema *schema)
{
    struct sample_stream *stream = arrow->private_data;
    return keep_error(stream, psc_arrow_export_schema(stream->columns.items, stream->columns.count, schema));
}

static const char *get_last_error(struct ArrowArrayStream *arrow)
{
    const struct sample_stream *stream = arrow->private_data;
    return stream->error ? stream->message : NULL;
}

static void free_stream(struct sample_stream *stream)
{
    PSC_DEFER_CANCEL();
    PSC_KEEP_ERRNO();
    PSC_EACH (column, &stream->columns)
        psc_arrow_clear(column);
    psc_array_release(&stream->columns);
    psc_sample_layout_release(&stream->layout);
    psc_pass_free(stream->pass);
    free(stream);
}

static void release(struct ArrowArrayStream *arrow)
{
    free_stream(arrow->private_data);
    arrow->release = NULL;
}

int psc_recording_columns(const psc_recording *recording, const psc_output *output,
                          struct ArrowArrayStream *stream)
{
    PSC_DEFER_CANCEL();
    if (stream)
        *stream = (struct ArrowArrayStream){0};
    if (!recording || !stream)
        return psc_fail(EINVAL, "cannot give the columns of a recording: the %s is NULL",
                        recording ? "stream" : "recording");
    psc_output options;
    struct sample_stream *state = psc_output_read(&options, output) < 0 ? NULL : psc_calloc(1, sizeof *state);
    if (!state)
        return psc_negative_errno();
    state->batch_size = options.max_rows ? options.max_rows : SIZE_MAX;
    state->warn = options.warn;
    state->warn_context = options.warn_context;
    state->pass = psc_sample_layout_open_pass(recording, &options);
    int error =
        state->pass ? psc_sample_layout_init(&state->layout, state->pass, &options) : psc_negative_errno();
    if (error || (error = make_columns(state))) {
        free_stream(state);
        return error;
    }
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, state};
    return 0;
}
