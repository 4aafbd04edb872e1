/*
 * DWARF's call frame information, the unwind tables: where a function keeps its caller's registers. libdw's
 * reader allocates for any register number that a table names, and copies a row for each question.
 */
#ifndef PSC_SYMBOL_CFI_H
#define PSC_SYMBOL_CFI_H

#include "base/alloc.h"
#include "symbol/dwarf_reader.h"

enum { PSC_CFI_REGISTERS = 32 }; /* the integer registers of every architecture here */

enum psc_cfi_kind {
    PSC_CFI_SAME, /* the function has not changed it */
    PSC_CFI_UNDEFINED,
    PSC_CFI_SAVED,    /* in memory at CFA + offset */
    PSC_CFI_VALUE,    /* CFA + offset */
    PSC_CFI_REGISTER, /* reg + offset */
    PSC_CFI_SAVED_BY_EXPRESSION,
    PSC_CFI_EXPRESSION,
};

struct psc_cfi_rule {
    uint8_t kind;
    uint8_t reg;
    uint8_t column; /* the register that the rule recovers */
    int32_t offset; /* for an expression, its size */
    const uint8_t *expression;
};

/* The rules at one address, by DWARF's register numbers. The CFA is the caller's stack pointer. */
struct psc_cfi_row {
    struct psc_cfi_rule cfa;
    struct psc_cfi_rule rules[PSC_CFI_REGISTERS];
    uint8_t return_column;
    bool is_signal_frame;
    bool is_from_debug_frame;
};

/* A frame description entry, with what its common entry (CIE) adds. */
struct psc_fde {
    uint64_t start, size; /* of the function */
    uint64_t code_alignment;
    int64_t data_alignment;
    struct psc_dwarf_reader initial_instructions, instructions;
    uint8_t return_column;
    bool is_signal_frame;
};

struct psc_fde_place {
    uint64_t start, offset;
};

/* .eh_frame or .debug_frame. Zero is one that has not been looked for. */
struct psc_cfi_table {
    const uint8_t *bytes;
    uint64_t size, address;
    const uint8_t *search_rows; /* the linker's index, in .eh_frame_hdr */
    uint64_t search_count, search_base;
    PSC_ARRAY(struct psc_fde_place) index; /* ours, where it made none */
    uint8_t word_size;
    bool is_debug_frame, is_open, is_damaged;
};

struct psc_binary;

/* These give 1 if a table covers `address`, 0 if none does or it is damaged, or a lack of resources. */
int psc_cfi_find(struct psc_binary *binary, uint64_t address, struct psc_cfi_row *row);
int psc_eh_frame_find(struct psc_binary *binary, uint64_t address, struct psc_fde *fde);
int psc_debug_frame_find(struct psc_binary *binary, uint64_t address, struct psc_fde *fde);

#endif
