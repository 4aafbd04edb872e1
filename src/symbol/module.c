#include "symbol/module.h"

#include "symbol/spaces.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_WARNINGS = 100 };

static const char kernel_prefix[] = "[kernel.kallsyms]";

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool psc_is_jitdump(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && starts_with(name, "/jit-") &&
           starts_with(name + strlen("/jit-") + strspn(name + strlen("/jit-"), "0123456789"), ".dump");
}

/* Fills in what identifies the module of a mapping, and returns its path. */
static const char *identify(struct psc_module *module, const psc_mapping *mapping)
{
    const char *path = mapping->path;
    struct psc_module_identity *identity = &module->identity;
    module->build_id = psc_build_id(mapping->build_id, mapping->build_id ? mapping->build_id_size : 0);
    if (mapping->process_id == PSC_KERNEL_PROCESS && starts_with(path, kernel_prefix)) {
        module->kind = PSC_MODULE_KERNEL;
        identity->anchor = mapping->file_offset;
        identity->is_anchor_stext = strcmp(path + strlen(kernel_prefix), "_stext") == 0;
        return "[kernel]";
    }
    if (mapping->process_id == PSC_KERNEL_PROCESS) {
        module->kind = PSC_MODULE_LOADABLE;
        identity->anchor = mapping->address;
    } else if (strcmp(path, "[vdso]") == 0 && mapping->address > UINT32_MAX) { /* else a 32-bit task's */
        module->kind = PSC_MODULE_VDSO;
    } else if (psc_is_anonymous(mapping) || psc_is_jitdump(path)) {
        module->kind = psc_is_jitdump(path) ? PSC_MODULE_JITDUMP : PSC_MODULE_ANONYMOUS;
        identity->process = mapping->process_id;
        return starts_with(path, "//anon") || !*path ? "[anonymous]" : path;
    } else if (*path != '/') {
        module->kind = PSC_MODULE_NAMELESS;
    } else if (!module->build_id.size) {
        identity->inode = mapping->inode;
        identity->generation = (uint32_t)mapping->inode_generation;
    }
    return path;
}

struct module_key {
    const struct psc_modules *modules;
    struct psc_module module;
    const char *path;
};

static bool is_module(const void *key, uint32_t index)
{
    const struct module_key *wanted = key;
    const struct psc_module *a = wanted->modules->all.items[index], *b = &wanted->module;
    return a->kind == b->kind && a->identity.inode == b->identity.inode &&
           a->identity.generation == b->identity.generation && a->identity.anchor == b->identity.anchor &&
           a->identity.process == b->identity.process && a->inherited == b->inherited &&
           psc_build_id_equal(&a->build_id, &b->build_id) && strcmp(a->path, wanted->path) == 0;
}

static struct psc_module *find_or_add(struct psc_modules *modules, const struct module_key *key)
{
    const struct psc_module_identity *identity = &key->module.identity;
    const uint32_t hash = psc_hash_u64(identity->inode ^ identity->anchor ^ (uint32_t)identity->process,
                                       psc_hash_bytes(key->path, strlen(key->path))) ^
                          psc_hash_bytes(key->module.build_id.bytes, sizeof key->module.build_id.bytes);
    const uint32_t index = psc_map_find(&modules->by_identity, hash, is_module, key);
    if (index != PSC_MAP_NONE)
        return modules->all.items[index];

    struct psc_module *module = psc_calloc(1, sizeof *module);
    if (!module)
        return NULL;
    *module = key->module;
    module->path = psc_strdup(key->path);
    if (!module->path || psc_array_reserve(&modules->all, 1) < 0 ||
        psc_map_add(&modules->by_identity, hash, modules->all.count) < 0) {
        free(module->path);
        free(module);
        return NULL;
    }
    if (module->kind == PSC_MODULE_KERNEL && identity->anchor)
        modules->kernel = module;
    return modules->all.items[modules->all.count++] = module;
}

struct psc_module *psc_modules_add(struct psc_modules *modules, const psc_mapping *mapping)
{
    struct module_key key = {.modules = modules};
    key.path = identify(&key.module, mapping);
    struct psc_module *module = find_or_add(modules, &key);
    if (module) {
        module->last_mapping.process = mapping->process_id;
        module->last_mapping.address = mapping->address;
        module->last_mapping.length = mapping->length;
        module->last_mapping.file_offset = mapping->file_offset;
    }
    return module;
}

struct psc_module *psc_modules_import(struct psc_modules *modules, const struct psc_module *other)
{
    struct module_key key = {modules,
                             {.kind = other->kind,
                              .build_id = other->build_id,
                              .identity = other->identity,
                              .last_mapping = other->last_mapping},
                             other->path};
    if (other->inherited && !(key.module.inherited = psc_modules_import(modules, other->inherited)))
        return NULL;
    return find_or_add(modules, &key);
}

struct psc_module *psc_modules_inherit(struct psc_modules *modules, struct psc_module *parent, pid_t child)
{
    const struct module_key key = {
        modules, {.kind = parent->kind, .identity.process = child, .inherited = parent}, parent->path};
    return find_or_add(modules, &key);
}

void psc_modules_release(struct psc_modules *modules)
{
    PSC_EACH (each, &modules->all) {
        struct psc_module *module = *each;
        psc_binary_free(module->binary);
        if (module->jit)
            psc_jit_release(module->jit);
        free(module->jit);
        free(module->jit_path);
        free(module->path);
        free(module);
    }
    psc_array_release(&modules->all);
    psc_map_release(&modules->by_identity);
    psc_kernel_symbols_release(&modules->kernel_text);
    psc_kernel_symbols_release(&modules->kernel_rest);
    free(modules->kallsyms_found);
    psc_warnings_release(&modules->warnings);
}

int psc_modules_warn(struct psc_modules *modules, const char *format, ...)
{
    char text[PSC_MESSAGE_SIZE] = "no names for further modules";
    va_list arguments;
    va_start(arguments, format);
    if (modules->warnings.count < MAX_WARNINGS)
        vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return psc_warn(&modules->warnings, "%s", text);
}

void psc_module_cache_folder(const struct psc_modules *modules, const struct psc_module *module,
                             char folder[PATH_MAX])
{
    if (module->kind != PSC_MODULE_VDSO) {
        psc_format_path(folder, "[jit]/%d-%" PRIu64, module->identity.process, modules->recording_time);
        return;
    }
    psc_format_path(folder, "[vdso]/linux-%.64s", modules->kernel_release);
    for (char *slash; (slash = strchr(folder + strlen("[vdso]/"), '/'));)
        *slash = '_';
}

int psc_module_open(struct psc_modules *modules, struct psc_module *module)
{
    if (module->has_been_opened)
        return 0;
    const int error = psc_module_has_binary(module)     ? psc_module_open_binary(modules, module)
                      : psc_module_is_generated(module) ? psc_module_open_jit(modules, module)
                                                        : 0;
    module->has_been_opened = !error;
    return error;
}

static bool find_generated(const struct psc_module *module, uint64_t offset, struct psc_symbol *function)
{
    const bool is_dump = module->kind == PSC_MODULE_JITDUMP;
    const struct psc_jit_function *found = is_dump ? psc_jit_at_file_offset(module->jit, offset)
                                                   : psc_jit_at_address(module->jit, offset, UINT64_MAX);
    if (found)
        *function =
            (struct psc_symbol){is_dump ? found->file_offset : found->start, found->size, found->name, false};
    return found;
}

int psc_module_function(struct psc_modules *modules, struct psc_module *module, uint64_t offset,
                        struct psc_symbol *function)
{
    if (psc_module_is_kernel(module))
        return psc_kernel_function(modules, module, offset, function);
    const int error = psc_module_open(modules, module);
    if (error)
        return error;
    if (module->jit && find_generated(module, offset, function))
        return 1;
    if (module->inherited)
        return psc_module_function(modules, module->inherited, offset, function);

    uint64_t address;
    if (!module->binary || !psc_binary_address(module->binary, offset, &address))
        return 0;
    const int found = psc_binary_function(module->binary, address, function);
    if (found > 0)
        function->start += offset - address;
    return found;
}
