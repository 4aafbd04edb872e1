/* What a recording says was mapped, matched with what is on this machine. */
#ifndef PSC_SYMBOL_MODULE_H
#define PSC_SYMBOL_MODULE_H

#include "base/map.h"
#include "symbol/jit.h"
#include "symbol/kernel_symbols.h"
#include "symbol/process.h"
#include "symbol/source.h"

#include <perfscope/recording.h>

enum psc_module_kind {
    PSC_MODULE_FILE,
    PSC_MODULE_VDSO,
    PSC_MODULE_ANONYMOUS, /* one process's generated code, which its perf map may name */
    PSC_MODULE_JITDUMP,
    PSC_MODULE_NAMELESS, /* such as [vsyscall], or an address in no mapping */
    PSC_MODULE_KERNEL,
    PSC_MODULE_LOADABLE, /* of the kernel */
};

/* What tells modules of the same path apart. */
struct psc_module_identity {
    uint64_t inode;
    uint64_t anchor; /* the kernel's reference symbol, or a loadable module's start, when it ran */
    uint32_t generation;
    pid_t process;        /* of generated code */
    bool is_anchor_stext; /* and not _text */
};

/* A place in a module is its offset in the file; for the kernel and anonymous memory, its address. */
struct psc_module {
    enum psc_module_kind kind;
    char *path;
    struct psc_build_id build_id;
    struct psc_module_identity identity;
    struct psc_module *inherited; /* generated code that the process got from its parent */
    struct {
        pid_t process;
        uint64_t address, length, file_offset;
    } last_mapping;
    uint64_t frame_count; /* in a profile's samples */
    bool has_been_opened, has_been_warned_of, has_been_offered;

    /* Set by opening, and only if what was found is what ran. */
    struct psc_binary *binary;
    struct psc_jit *jit;
    char *jit_path;
};

/* A file that was opened while its process still ran, and the way to it now. */
struct psc_held_file {
    enum psc_module_kind kind;
    struct psc_build_id build_id; /* of a binary */
    pid_t process;                /* of a perf map or jitdump */
    char path[64];
};

/* Fill in the first group of members and leave the rest zero. */
struct psc_modules {
    struct psc_search_paths search;
    const char *kallsyms; /* NULL for the recording kernel's, wherever it is found */
    const char *kernel_release;
    struct psc_build_id kernel_build_id;
    uint64_t recording_time; /* tells the cached perf maps of one process id apart */
    const struct psc_held_file *held;
    size_t held_count;

    PSC_ARRAY(struct psc_module *) all;
    struct psc_map by_identity;
    const struct psc_module *kernel;
    struct psc_kernel_symbols kernel_text, kernel_rest;
    char *kallsyms_found; /* where `kernel_text` is from */
    bool has_unchecked_files;
    struct psc_warnings warnings;
};

/* The same module for every mapping of the same file. NULL for lack of memory. */
struct psc_module *psc_modules_add(struct psc_modules *modules, const psc_mapping *mapping);

/* The same for a module of another set. */
struct psc_module *psc_modules_import(struct psc_modules *modules, const struct psc_module *other);

/* A child's view of its parent's generated code, to which it may add. */
struct psc_module *psc_modules_inherit(struct psc_modules *modules, struct psc_module *parent, pid_t child);
void psc_modules_release(struct psc_modules *modules);

/* Adds a warning, unless there are very many. 0 or -ENOMEM. */
int psc_modules_warn(struct psc_modules *modules, const char *format, ...) PSC_PRINTF(2);

/* A runtime maps its jitdump file as code for no other reason than to show it to profilers. */
bool psc_is_jitdump(const char *path);

/* Anybody can write to /tmp: take no link, and as an ordinary user nothing that another has put there. */
bool psc_is_trusted_jit_file(const char *path);

static inline bool psc_module_is_kernel(const struct psc_module *module)
{
    return module->kind == PSC_MODULE_KERNEL || module->kind == PSC_MODULE_LOADABLE;
}

static inline bool psc_module_has_binary(const struct psc_module *module)
{
    return module->kind == PSC_MODULE_FILE || module->kind == PSC_MODULE_VDSO;
}

static inline bool psc_module_is_generated(const struct psc_module *module)
{
    return module->kind == PSC_MODULE_ANONYMOUS || module->kind == PSC_MODULE_JITDUMP;
}

/* Looks for its file, once. What is missing or different leaves a warning. 0 or a lack of resources. */
int psc_module_open(struct psc_modules *modules, struct psc_module *module);

/* As psc_binary_function(), but for a place in a module, and with `start` as such a place. */
int psc_module_function(struct psc_modules *modules, struct psc_module *module, uint64_t offset,
                        struct psc_symbol *function);

/* The parts of those two for each kind of module. */
int psc_module_open_binary(struct psc_modules *modules, struct psc_module *module);
int psc_module_open_jit(struct psc_modules *modules, struct psc_module *module);
int psc_kernel_function(struct psc_modules *modules, struct psc_module *module, uint64_t address,
                        struct psc_symbol *function);

/* Fails unless the recording was made on the kernel that is running. */
int psc_check_running_kernel(const struct psc_modules *modules);

/* The build id of the kernel that recorded. Its size is 0 if the recording does not say. */
const struct psc_build_id *psc_recorded_kernel_id(const struct psc_modules *modules);

/* The folder, within a cache, for a module that has no build id: the vDSO's, or generated code's. */
void psc_module_cache_folder(const struct psc_modules *modules, const struct psc_module *module,
                             char folder[PATH_MAX]);

/* Says what would give a name to the nameless code of a module, once. 0 or -ENOMEM. */
int psc_module_warn_of_missing_name(struct psc_modules *modules, struct psc_module *module);

#endif
