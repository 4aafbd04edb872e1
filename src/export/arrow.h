/* Columns that are filled row by row, and then handed over as Arrow arrays without a copy. */
#ifndef PSC_EXPORT_ARROW_H
#define PSC_EXPORT_ARROW_H

#include "base/strset.h"

#include <perfscope/columns.h>

enum psc_arrow_type {
    PSC_ARROW_BOOL,
    PSC_ARROW_INT32,
    PSC_ARROW_INT64,
    PSC_ARROW_UINT64,
    PSC_ARROW_DOUBLE,
    PSC_ARROW_TEXT, /* int32 indices into a dictionary */
    PSC_ARROW_LIST, /* int64 offsets into uint64 items */
};

/* Set the first two, and leave the rest zero. Each row of a batch is set once, in order. */
struct psc_arrow_column {
    const char *name;
    enum psc_arrow_type type;
    uint8_t *validity; /* a bit for each row */
    void *data;
    int64_t null_count;
    struct psc_strset words;
    uint32_t last_word;
    const char *last_constant; /* what psc_arrow_set_constant() made it of */
    PSC_ARRAY(uint64_t) items;
};

/* From room for `capacity` rows to room for `wanted`. Both are multiples of 64. */
int psc_arrow_grow(struct psc_arrow_column *column, size_t capacity, size_t wanted);

/* Leaves it empty and without room. */
void psc_arrow_clear(struct psc_arrow_column *column);

void psc_arrow_set_null(struct psc_arrow_column *column, size_t row);
int psc_arrow_set_text(struct psc_arrow_column *column, size_t row, const char *text);
int psc_arrow_set_list(struct psc_arrow_column *column, size_t row, const uint64_t *items, size_t count);

/* For text that never changes, so that its address tells it. A column takes only such text, or none. */
static inline int psc_arrow_set_constant(struct psc_arrow_column *column, size_t row, const char *text)
{
    if (text != column->last_constant)
        return psc_arrow_set_text(column, row, column->last_constant = text);
    ((uint32_t *)column->data)[row] = column->last_word;
    return 0;
}

static inline void psc_arrow_set_bool(struct psc_arrow_column *column, size_t row, bool value)
{
    if (value)
        ((uint8_t *)column->data)[row / 8] |= (uint8_t)(1U << row % 8);
}

int psc_arrow_export_schema(const struct psc_arrow_column *columns, size_t count, struct ArrowSchema *schema);

/* Moves the buffers into `batch`. The columns are empty afterwards, even after a failure. */
int psc_arrow_export_batch(struct psc_arrow_column *columns, size_t count, size_t rows,
                           struct ArrowArray *batch);

#endif
