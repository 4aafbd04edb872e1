/*
 * The cells of one CSV row. Export spends most of its time here.
 *
 * Most of a row is the same for all samples of a thread on a CPU: its ids, its mode, its empty cells
 * and its delimiters. That text is made once, as a pattern, and each row fills in the gaps.
 */
#ifndef PSC_EXPORT_SAMPLE_ROW_H
#define PSC_EXPORT_SAMPLE_ROW_H

#include "base/alloc.h"
#include "base/text.h"
#include "recording/fields.h"

/* A column of one file. */
struct psc_cell {
    struct psc_column column;
    unsigned index; /* of its counter or register */

    /* A large decimal mostly repeats the leading digits of the one above it. */
    uint64_t leading;
    size_t length;
    char digits[PSC_NUMBER_SIZE];
};

/* What decides a pattern. The kind and the values also say which parts a record has. */
struct psc_row_shape {
    uint64_t values;
    psc_record_kind kind; /* 0 matches no record */
    psc_mode mode;
    pid_t process_id, thread_id;
    uint32_t cpu_id;
    bool is_instruction_pointer_exact;
};

/* So many bytes of a pattern's text, and then a cell that differs from row to row. */
struct psc_row_step {
    size_t length;
    struct psc_cell *cell; /* NULL in the last step */
};

struct psc_row_pattern {
    struct psc_row_shape shape;
    struct psc_row_step *steps;
    char *text;
};

enum { PATTERN_COUNT = 256 };

/* Set the first three, and leave the rest zero. */
struct psc_csv_row {
    struct psc_text *text;
    char delimiter, list_delimiter;
    PSC_ARRAY(struct psc_cell) cells;
    struct psc_row_pattern patterns[PATTERN_COUNT]; /* by thread and CPU; the first owns the memory of all */
};

int psc_row_add(struct psc_csv_row *row, const struct psc_column *column, unsigned index);

/* After the last cell has been added. */
int psc_row_prepare(struct psc_csv_row *row);

/* Without the line's end. */
void psc_row_write(struct psc_csv_row *row, const psc_sample *record);

void psc_row_release(struct psc_csv_row *row);

#endif
