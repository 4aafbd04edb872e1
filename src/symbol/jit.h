/* The names of generated code, from the two kinds of file that JIT compilers write for perf. */
#ifndef PSC_SYMBOL_JIT_H
#define PSC_SYMBOL_JIT_H

#include "symbol/function_table.h"
#include "symbol/text_file.h"

struct psc_jit_function {
    uint64_t start, size;
    uint64_t time;        /* when it was put there; in a perf map, its place in the file */
    uint64_t reach;       /* the highest end among this one and those that start before it */
    uint64_t file_offset; /* of its code in a jitdump */
    uint64_t lines;       /* the same of its table of lines, or 0 */
    const char *name;
};

/* Zero is an empty one. */
struct psc_jit {
    struct psc_text_file map;
    struct psc_image dump;
    PSC_ARRAY(struct psc_jit_function) by_address;
    PSC_ARRAY(struct psc_jit_function) by_file_offset;
    bool has_monotonic_times;
};

/* "START SIZE NAME" on each line. Lines that are not so are skipped. */
int psc_jit_read_map(struct psc_jit *jit, const char *path);

/* A file that ends in the middle of a record, as one that is being written does, is read up to there. */
int psc_jit_read_dump(struct psc_jit *jit, const char *path);
void psc_jit_release(struct psc_jit *jit);

/* Addresses are used again: this is the function that came last before `time`, or else first after it. */
const struct psc_jit_function *psc_jit_at_address(const struct psc_jit *jit, uint64_t address, uint64_t time);
const struct psc_jit_function *psc_jit_at_file_offset(const struct psc_jit *jit, uint64_t offset);

/* The source of a byte of code in a jitdump. False if it does not say. */
bool psc_jit_line(const struct psc_jit *jit, uint64_t offset, const char **file, uint32_t *line);

#endif
