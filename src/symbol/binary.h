/* A program or library on disk, with its separate debug file. One thread at a time may use it.
 *
 * Addresses are the module's own, as in its ELF file. What a call returns lasts as long as the binary.
 * "A lack of resources" is an error for which psc_is_out_of_resources() is true.
 */
#ifndef PSC_SYMBOL_BINARY_H
#define PSC_SYMBOL_BINARY_H

#include "symbol/cfi.h"
#include "symbol/function_table.h"
#include "symbol/plt.h"
#include "symbol/search.h"

#include <elfutils/libdw.h>

struct psc_segment {
    uint64_t offset, size, address; /* of the part that is in the file */
    bool is_code;
};

struct psc_binary {
    char *path; /* as the program knew it */
    struct psc_search_paths search;
    struct psc_image image;
    struct psc_image debug;      /* the separate debug file, if there is one */
    struct psc_image shared;     /* the DWARF that dwz moved out of it */
    struct psc_image mini_debug; /* the symbols that Fedora and RHEL compress into a stripped file */
    Dwarf *dwarf, *shared_dwarf;
    Elf *split_elf;      /* the DWARF's file once more, opened so that libdw knows its folder */
    char *missing_dwarf; /* the name of a .dwo or dwz file that was needed and not found */
    struct psc_source_index *source;
    struct psc_cfi_table eh_frame, debug_frame;
    PSC_ARRAY(struct psc_segment) segments;
    struct psc_function_table functions;
    struct psc_plt plt;
    uint64_t entry_point, eh_frame_header;
    uint16_t machine; /* EM_* */
    uint8_t word_size;
    bool is_go;
    bool has_no_code; /* only its debug file was found, which is `image` */
    bool is_stripped; /* its functions have been read, and no full symbol table was among them */
    bool has_sought_debug_file, has_fetched_debug_file, has_sought_dwarf, has_read_functions;
};

/* The path "[vdso]" gives this kernel's. NULL with a message that names the path and the cause. */
struct psc_binary *psc_binary_open(const char *path, const struct psc_search_paths *search);

/* Takes `image`, whatever happens. */
struct psc_binary *psc_binary_new(struct psc_image *image, const char *path,
                                  const struct psc_search_paths *search);
void psc_binary_free(struct psc_binary *binary);

/* A debug file does not say where the code was in the program's file: take that from a mapping of all of it.
 */
bool psc_binary_place_code(struct psc_binary *binary, uint64_t file_offset, uint64_t length);

/*
 * Calls `visit` with the path of each module of the running program, the program itself first, until it
 * returns other than 0. Returns that, or -ENOMEM.
 */
int psc_each_own_module(int (*visit)(const char *path, void *context), void *context);

/* Its DWARF, in the file or a separate one. 0 with `*dwarf` NULL if there is none, or a lack of resources. */
int psc_binary_dwarf(struct psc_binary *binary, Dwarf **dwarf);

/* Replaces a skeleton unit's entry with that in its .dwo file, if it is found. Call within psc_with_dwarf().
 */
int psc_binary_full_unit(struct psc_binary *binary, Dwarf_Die *unit);

/*
 * Runs `work` and returns its result, or -ENOMEM if libdw runs out of memory meanwhile. Left alone libdw
 * would end the process, so every use of a Dwarf belongs in such a call. `work` is then abandoned by
 * longjmp: keep what it allocates reachable from `context`.
 */
int psc_with_dwarf(int (*work)(void *context), void *context);

/* The function around `address`: 1 if a symbol or the unwind tables give one, 0, or a lack of resources. */
int psc_binary_function(struct psc_binary *binary, uint64_t address, struct psc_symbol *function);

/* The `size` bytes at `address`, or NULL unless the file holds them all. */
const uint8_t *psc_binary_bytes(const struct psc_binary *binary, uint64_t address, uint64_t size);

/* The bytes from `address` to the end of its segment, or NULL. */
const uint8_t *psc_binary_bytes_from(const struct psc_binary *binary, uint64_t address, uint64_t *size);

/* The address at which a byte of the file is loaded. False if it is not. */
bool psc_binary_address(const struct psc_binary *binary, uint64_t file_offset, uint64_t *address);

/* Opens `binary->debug` if this machine has such a file. 0 or a lack of resources. */
int psc_binary_seek_debug_file(struct psc_binary *binary);

/* The same, and then asks debuginfod if the user has named a server. */
int psc_binary_fetch_debug_file(struct psc_binary *binary);

#endif
