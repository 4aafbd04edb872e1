/* Files that are read by line: kallsyms, perf maps and source code. */
#ifndef PSC_SYMBOL_TEXT_FILE_H
#define PSC_SYMBOL_TEXT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

struct psc_text_file {
    char *items; /* two NULs follow */
    size_t count, capacity;
};

/* Reads it all, or if `last` is not NULL, the whole lines until that text has been seen. */
int psc_text_file_read(struct psc_text_file *text, const char *path, const char *last);

/* Ends the line at `*at` with a NUL, returns it and moves on. NULL after the last. */
char *psc_text_file_line(const struct psc_text_file *text, size_t *at);

/* Under `directory`, which may be NULL, the longest end of the path `file` that is there; else `file` itself.
 */
bool psc_find_source_file(const char *directory, const char *file, char path[PATH_MAX], struct stat *status);

/* Reads hexadecimal digits, with or without 0x, and returns what follows them. */
char *psc_read_hex(char *text, uint64_t *value);

#endif
