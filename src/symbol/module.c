#include "symbol/module.h"

#include "symbol/spaces.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

enum { MAX_WARNINGS = 100 };

static const char kernel_prefix[] = "[kernel.kallsyms]";

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Fills in what identifies the module of a mapping, and returns its path. */
static const char *identify(struct psc_module *module, const psc_mapping *mapping)
{
    const char *path = mapping->path;
    module->build_id = psc_build_id(mapping->build_id, mapping->build_id ? mapping->build_id_size : 0);
    if (mapping->process_id == PSC_KERNEL_PROCESS && starts_with(path, kernel_prefix)) {
        module->kind = PSC_MODULE_KERNEL;
        module->anchor = mapping->file_offset;
        module->is_anchor_stext = strcmp(path + strlen(kernel_prefix), "_stext") == 0;
        return "[kernel]";
    }
    if (mapping->process_id == PSC_KERNEL_PROCESS) {
        module->kind = PSC_MODULE_LOADABLE;
        module->anchor = mapping->address;
    } else if (strcmp(path, "[vdso]") == 0 && mapping->address > UINT32_MAX) { /* else a 32-bit task's */
        module->kind = PSC_MODULE_VDSO;
    } else if (*path != '/' || starts_with(path, "//anon")) {
        module->kind = PSC_MODULE_NAMELESS;
        return *path == '/' || !*path ? "[anonymous]" : path;
    } else if (!module->build_id.size) {
        module->inode = mapping->inode;
        module->generation = (uint32_t)mapping->inode_generation;
    }
    return path;
}

struct identity {
    const struct psc_modules *modules;
    struct psc_module module;
    const char *path;
};

static bool has_identity(const void *key, uint32_t index)
{
    const struct identity *wanted = key;
    const struct psc_module *a = wanted->modules->all.items[index], *b = &wanted->module;
    return a->kind == b->kind && a->inode == b->inode && a->generation == b->generation &&
           a->anchor == b->anchor && psc_build_id_equal(&a->build_id, &b->build_id) &&
           strcmp(a->path, wanted->path) == 0;
}

static struct psc_module *find_or_add(struct identity key, struct psc_modules *modules)
{
    const uint32_t hash =
        psc_hash_u64(key.module.inode ^ key.module.anchor, psc_hash_bytes(key.path, strlen(key.path))) ^
        psc_hash_bytes(key.module.build_id.bytes, sizeof key.module.build_id.bytes);
    const uint32_t index = psc_map_find(&modules->by_identity, hash, has_identity, &key);
    if (index != PSC_MAP_NONE)
        return modules->all.items[index];

    struct psc_module *module = psc_calloc(1, sizeof *module);
    if (!module)
        return NULL;
    *module = key.module;
    module->path = psc_strdup(key.path);
    if (!module->path || psc_array_reserve(&modules->all, 1) < 0 ||
        psc_map_add(&modules->by_identity, hash, modules->all.count) < 0) {
        free(module->path);
        free(module);
        return NULL;
    }
    return modules->all.items[modules->all.count++] = module;
}

struct psc_module *psc_modules_add(struct psc_modules *modules, const psc_mapping *mapping)
{
    struct identity key = {.modules = modules};
    key.path = identify(&key.module, mapping);
    return find_or_add(key, modules);
}

struct psc_module *psc_modules_import(struct psc_modules *modules, const struct psc_module *other)
{
    const struct psc_module module = {.kind = other->kind,
                                      .build_id = other->build_id,
                                      .inode = other->inode,
                                      .generation = other->generation,
                                      .anchor = other->anchor,
                                      .is_anchor_stext = other->is_anchor_stext};
    return find_or_add((struct identity){modules, module, other->path}, modules);
}

void psc_modules_release(struct psc_modules *modules)
{
    PSC_EACH (module, &modules->all) {
        psc_source_index_release(&(*module)->source);
        psc_binary_free((*module)->binary);
        free((*module)->path);
        free(*module);
    }
    psc_array_release(&modules->all);
    psc_map_release(&modules->by_identity);
    psc_kernel_symbols_release(&modules->kernel);
    psc_warnings_release(&modules->warnings);
}

/* A file that is linked anew often gets its old inode, but with another generation. */
static int check_inode(struct psc_modules *modules, const struct psc_module *module,
                       const struct psc_image *image)
{
    const bool has_generations = module->generation && image->generation;
    if (module->inode && !modules->search.root &&
        (module->inode != image->inode || (has_generations && module->generation != image->generation)))
        return psc_fail(ESTALE, "it is not the file that ran, and there is no build id to compare; "
                                "if it is a true copy, give / as the symfs");
    if (modules->has_unchecked_files)
        return 0;
    modules->has_unchecked_files = true;
    return psc_warn(&modules->warnings,
                    "no build id was recorded for %s, and perhaps other files: their names are right only if "
                    "they have not changed since",
                    module->path);
}

static int check_kernel_release(const struct psc_modules *modules)
{
    struct utsname system = {0};
    if (uname(&system) == 0 && strcmp(system.release, modules->kernel_release) == 0)
        return 0;
    if (!*modules->kernel_release)
        return psc_fail(ESTALE, "it may have been recorded on another kernel: the recording does not say");
    return psc_fail(ESTALE, "it was recorded on another kernel (%s)", modules->kernel_release);
}

/* Whether `binary` is what ran. */
static int check_binary(struct psc_modules *modules, const struct psc_module *module,
                        const struct psc_binary *binary)
{
    if (module->build_id.size) {
        if (psc_build_id_equal(&module->build_id, &binary->image.build_id))
            return 0;
        return psc_fail(ESTALE, "it has changed: the build id that ran was %s",
                        psc_build_id_text(&module->build_id).digits);
    }
    return module->kind == PSC_MODULE_VDSO ? check_kernel_release(modules)
                                           : check_inode(modules, module, &binary->image);
}

static int open_binary(struct psc_modules *modules, struct psc_module *module)
{
    struct psc_binary *binary = psc_binary_open(module->path, &modules->search);
    const int error = binary ? check_binary(modules, module, binary) : psc_negative_errno();
    if (!error) {
        module->binary = binary;
        return 0;
    }
    psc_binary_free(binary);
    if (psc_is_out_of_resources(error))
        return error;

    char cause[PSC_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", psc_last_error());
    module->binary = psc_binary_open_by_id(&module->build_id, &modules->search);
    if (module->binary)
        return 0;
    return errno == ENOENT ? psc_fail(-error, "%s", cause) : psc_negative_errno();
}

static int check_running_kernel(struct psc_modules *modules, const struct psc_module *module)
{
    const struct psc_build_id *recorded = module->kind == PSC_MODULE_KERNEL && module->build_id.size
                                              ? &module->build_id
                                              : &modules->kernel_build_id;
    struct psc_build_id running;
    if (!recorded->size || !psc_build_id_of_kernel(&running))
        return check_kernel_release(modules);
    if (psc_build_id_equal(recorded, &running))
        return 0;
    return psc_fail(ESTALE, "it was recorded on another kernel (build id %s)",
                    psc_build_id_text(recorded).digits);
}

/* Whether the owner "[nf_nat]" is the module at a path such as "/lib/modules/6.1/nf-nat.ko.xz". */
static bool is_owned_by(const struct psc_symbol *function, const struct psc_module *module)
{
    const char *owner = psc_kernel_function_owner(function);
    if (module->kind == PSC_MODULE_KERNEL || !*owner)
        return module->kind == PSC_MODULE_KERNEL && !*owner;

    const char *slash = strrchr(module->path, '/');
    const char *name = slash ? slash + 1 : module->path + (*module->path == '[');
    for (owner++; *owner && *owner != ']'; owner++, name++) {
        if (*owner != (*name == '-' ? '_' : *name))
            return false;
    }
    return *name == '.' || *name == ']';
}

/* The kernel moves as a whole from one boot to the next. Its modules move one by one. */
static int anchor_kernel(const struct psc_kernel_symbols *kernel, struct psc_module *module)
{
    if (module->kind == PSC_MODULE_LOADABLE) {
        const struct psc_symbol *first = psc_function_table_find(&kernel->functions, module->anchor);
        if (!first || first->start != module->anchor || !is_owned_by(first, module))
            return psc_fail(ESTALE, "it is no longer loaded at the same address");
    } else {
        const uint64_t now = module->is_anchor_stext ? kernel->stext_address : kernel->text_address;
        if (!now)
            return psc_fail(ENOENT, "the list of kernel symbols lacks _text or _stext");
        module->kernel_shift = now - module->anchor;
    }
    module->has_kernel_symbols = true;
    return 0;
}

/* One warning stands for the kernel and all its modules. 0 or a shortage. */
static int read_kernel_symbols(struct psc_modules *modules, const struct psc_module *module)
{
    if (!modules->kallsyms && check_running_kernel(modules, module) < 0)
        return psc_warn(&modules->warnings, "no names for [kernel]: %s; give a copy of its /proc/kallsyms",
                        psc_last_error());
    const int error =
        psc_kernel_symbols_read(&modules->kernel, modules->kallsyms ? modules->kallsyms : "/proc/kallsyms");
    if (!error || psc_is_out_of_resources(error))
        return error;
    return psc_warn(&modules->warnings, "no names for [kernel]: %s", psc_last_error());
}

static int open_kernel(struct psc_modules *modules, struct psc_module *module)
{
    if (!module->anchor)
        return psc_fail(EACCES, "the recording does not say where this kernel code was loaded");
    if (!modules->has_sought_kernel) {
        const int error = read_kernel_symbols(modules, module);
        if (error)
            return error;
        modules->has_sought_kernel = true;
    }
    return modules->kernel.functions.entries.count ? anchor_kernel(&modules->kernel, module) : 0;
}

int psc_module_open(struct psc_modules *modules, struct psc_module *module)
{
    if (module->has_been_opened || module->kind == PSC_MODULE_NAMELESS)
        return 0;
    int error = psc_module_is_kernel(module) ? open_kernel(modules, module) : open_binary(modules, module);
    if (error && !psc_is_out_of_resources(error)) {
        error = modules->warnings.count < MAX_WARNINGS
                    ? psc_warn(&modules->warnings, "no names for %s: %s", module->path, psc_last_error())
                    : psc_warn(&modules->warnings, "no names for further modules");
    }
    module->has_been_opened = !error;
    return error;
}

int psc_module_function(const struct psc_modules *modules, const struct psc_module *module, uint64_t offset,
                        struct psc_symbol *function)
{
    if (module->has_kernel_symbols) {
        const struct psc_symbol *found =
            psc_function_table_find(&modules->kernel.functions, offset + module->kernel_shift);
        if (!found || !is_owned_by(found, module))
            return 0;
        *function = *found;
        function->start -= module->kernel_shift;
        return 1;
    }

    uint64_t address;
    if (!module->binary || !psc_binary_address(module->binary, offset, &address))
        return 0;
    const int found = psc_binary_function(module->binary, address, function);
    if (found > 0)
        function->start += offset - address;
    return found;
}
