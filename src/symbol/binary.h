/* A program or library on disk, with its separate debug file. Nothing here touches the network.
 *
 * Addresses are the module's own, as in its ELF file. What a call returns lasts as long as the binary.
 */
#ifndef PSC_SYMBOL_BINARY_H
#define PSC_SYMBOL_BINARY_H

#include "symbol/function_table.h"

#include <elfutils/libdw.h>

/* Where to look. Either may be NULL, and so may a pointer to the whole. The strings are borrowed. */
struct psc_search_paths {
    const char *root;            /* put before every path, for a recording from another machine */
    const char *debug_directory; /* holds .build-id/, and is tried before /usr/lib/debug */
};

struct psc_segment {
    uint64_t offset, size, address; /* of the part that is in the file */
};

struct psc_binary {
    char *path;
    struct psc_search_paths search;
    struct psc_image image;
    struct psc_image debug;  /* the separate debug file, if there is one */
    struct psc_image shared; /* the DWARF that dwz moved out of it */
    Dwarf *dwarf, *shared_dwarf;
    Dwarf_CFI *unwind_tables; /* .eh_frame, once it has been needed */
    PSC_ARRAY(struct psc_segment) segments;
    struct psc_function_table functions;
    uint64_t entry_point;
    uint16_t machine; /* EM_* */
    bool has_sought_debug_file, has_sought_dwarf, has_read_functions;
};

/* The path "[vdso]" gives this kernel's. NULL with a message that names the path and the cause. */
struct psc_binary *psc_binary_open(const char *path, const struct psc_search_paths *search);

/* The copy that the debug directories keep under that build id. NULL with ENOENT if none does. */
struct psc_binary *psc_binary_open_by_id(const struct psc_build_id *id,
                                         const struct psc_search_paths *search);
void psc_binary_free(struct psc_binary *binary);

/*
 * Calls `visit` with the path of each module of the running program, the program itself first, until it
 * returns other than 0. Returns that, or -ENOMEM.
 */
int psc_each_own_module(int (*visit)(const char *path, void *context), void *context);

/* Its DWARF, in the file or a separate one. 0 with `*dwarf` NULL if there is none, or a shortage. */
int psc_binary_dwarf(struct psc_binary *binary, Dwarf **dwarf);

/*
 * Runs `work` and returns its result, or -ENOMEM if libdw runs out of memory meanwhile. Left alone libdw
 * would end the process, so every use of a Dwarf belongs in such a call. `work` is then abandoned by
 * longjmp: keep what it allocates reachable from `context`.
 */
int psc_with_dwarf(int (*work)(void *context), void *context);

/* The function around `address`: 1 if a symbol or else the unwind tables give one, 0 if not, or a shortage.
 */
int psc_binary_function(struct psc_binary *binary, uint64_t address, struct psc_symbol *function);

/* The `size` bytes at `address`, or NULL unless the file holds them all. */
const uint8_t *psc_binary_bytes(const struct psc_binary *binary, uint64_t address, uint64_t size);

/* The address at which a byte of the file is loaded. False if it is not. */
bool psc_binary_address(const struct psc_binary *binary, uint64_t file_offset, uint64_t *address);

/* Opens `binary->debug` if there is such a file and this is the first call. 0 or a shortage. */
int psc_binary_seek_debug_file(struct psc_binary *binary);

/* Opens the file in the debug directories that has this build id and suffix, if any. 0 or a shortage. */
int psc_open_by_build_id(struct psc_image *image, const struct psc_build_id *id, const char *suffix,
                         const struct psc_search_paths *search);

#endif
