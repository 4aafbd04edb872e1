/* The build id that tells one build of a binary from another. It needs no ELF library. */
#ifndef PSC_SYMBOL_BUILD_ID_H
#define PSC_SYMBOL_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PSC_MAX_BUILD_ID_SIZE = 20 }; /* the kernel's limit; longer ids are cut to it */

/* A size of 0 means none. */
struct psc_build_id {
    uint8_t bytes[PSC_MAX_BUILD_ID_SIZE];
    uint8_t size;
};

struct psc_build_id_text {
    char digits[2 * PSC_MAX_BUILD_ID_SIZE + 1];
};

struct psc_build_id psc_build_id(const void *bytes, size_t size);
struct psc_build_id_text psc_build_id_text(const struct psc_build_id *id);

/* Old recordings pad a short id with zeros, so sizes may differ. */
bool psc_build_id_equal(const struct psc_build_id *a, const struct psc_build_id *b);

/* These are false where there is none. They trust nothing that they read, and set no message. */
bool psc_build_id_of_elf(const uint8_t *bytes, size_t size, struct psc_build_id *id);
bool psc_build_id_of_kernel(struct psc_build_id *id);

/* Also false if the file at `path` is no longer the one with this inode. An inode of 0 matches any. */
bool psc_build_id_of_file(const char *path, uint64_t inode, struct psc_build_id *id);

#endif
