/** @file
 * From the addresses in a recording to modules, functions, files and lines. Not in the minimal build.
 *
 * An address is looked up in the mappings that its process had at the time of the sample. A binary that
 * is missing, or is not the one that ran, gives a module and an offset, and one warning. Only local
 * regular files are read. One thread at a time may use a #psc_symbols.
 */
#ifndef PERFSCOPE_SYMBOLS_H
#define PERFSCOPE_SYMBOLS_H

#include <perfscope/recording.h>

PSC_BEGIN_API

typedef struct psc_symbols psc_symbols;

typedef struct psc_symbols_options {
    size_t size;
    const char *symfs;           /**< A directory to put before every path, for another machine's files. */
    const char *debug_directory; /**< Debug files under `.build-id/`, tried before /usr/lib/debug. */
    const char *kallsyms;        /**< A copy of the recording kernel's /proc/kallsyms. */
    bool inlined_frames;         /**< Give each inlined call a frame of its own. */
    bool exclude_lines;          /**< Look up no files and lines, which saves reading the DWARF. */
    bool exclude_demangling;     /**< Keep the linker's names. */
    uint8_t reserved[5];
} psc_symbols_options;

/** A place in the code. For a caller it is the last byte of the call, not the return address. */
typedef struct psc_frame {
    const char *module;       /**< The path as recorded, or a name such as "[kernel]" or "[unknown]". */
    const char *function;     /**< NULL where it is not known. */
    const char *file;         /**< Absolute if the debug information allows. NULL where it is not known. */
    uint64_t module_offset;   /**< In the module's file. For the kernel and anonymous memory, the address. */
    uint64_t function_offset; /**< From the start of the machine code's function; 0 if that is not known. */
    uint32_t line;            /**< 0 where it is not known. */
    bool is_inlined;          /**< The function was inlined into that of the next frame. */
    bool is_kernel;
    uint8_t reserved[2];
} psc_frame;

/** At least one frame, the innermost first. The frames and their strings last as long as the symbols. */
typedef struct psc_stack {
    const psc_frame *const *frames;
    size_t count;
    bool is_truncated; /**< Outer callers are missing: unwinding stopped, or the callchain is at its limit. */
    uint8_t reserved[7];
} psc_stack;

/** Read the mappings of `recording`, which may be freed afterwards. Binaries are opened when first needed. */
psc_symbols *psc_symbols_new(const psc_recording *recording, const psc_symbols_options *options);
void psc_symbols_free(psc_symbols *symbols);

/**
 * The frames of `address`, such as an end of a branch, in the process and at the time of `sample`. There
 * is more than one only with psc_symbols_options::inlined_frames.
 *
 * The stack lasts until the next call on `symbols`. Samples may come in any order; time order is fastest.
 * What is not known is no failure: NULL means that `sample` is none, or that memory or descriptors ran out.
 */
const psc_stack *psc_symbols_resolve(psc_symbols *symbols, const psc_sample *sample, uint64_t address);

/**
 * The same for the sampled instruction and its callers. They come from the callchain, or are unwound if
 * the sample has the user stack and registers.
 */
const psc_stack *psc_symbols_stack(psc_symbols *symbols, const psc_sample *sample);

/** Why names were missing so far. NULL past the end. */
const char *psc_symbols_warning(const psc_symbols *symbols, size_t index);
size_t psc_symbols_warning_count(const psc_symbols *symbols);

PSC_END_API

#endif
