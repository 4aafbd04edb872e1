/* Files with a line for each symbol: kallsyms and perf maps. */
#ifndef PSC_SYMBOL_TEXT_FILE_H
#define PSC_SYMBOL_TEXT_FILE_H

#include <stddef.h>
#include <stdint.h>

struct psc_text_file {
    char *items; /* two NULs follow */
    size_t count, capacity;
};

/* Reads it all, or if `last` is not NULL, the whole lines until that text has been seen. */
int psc_text_file_read(struct psc_text_file *text, const char *path, const char *last);

/* Ends the line at `*at` with a NUL, returns it and moves on. NULL after the last. */
char *psc_text_file_line(const struct psc_text_file *text, size_t *at);

/* Reads hexadecimal digits, with or without 0x, and returns what follows them. */
char *psc_read_hex(char *text, uint64_t *value);

#endif
