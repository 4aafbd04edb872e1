/* Naming the kernel's code, whose addresses change with every boot. */
#include "symbol/module.h"

#include <sys/utsname.h>

static const char running_kallsyms[] = "/proc/kallsyms";

const struct psc_build_id *psc_recorded_kernel_id(const struct psc_modules *modules)
{
    return modules->kernel && modules->kernel->build_id.size ? &modules->kernel->build_id
                                                             : &modules->kernel_build_id;
}

int psc_check_running_kernel(const struct psc_modules *modules)
{
    const struct psc_build_id *recorded = psc_recorded_kernel_id(modules);
    struct psc_build_id running;
    if (recorded->size && psc_build_id_of_kernel(&running))
        return psc_build_id_equal(recorded, &running)
                   ? 0
                   : psc_fail(ESTALE, "it was recorded on another kernel (build id %s)",
                              psc_build_id_text(recorded).digits);

    struct utsname system = {0};
    if (!modules->kernel_release ||
        (uname(&system) == 0 && strcmp(system.release, modules->kernel_release) == 0))
        return 0;
    if (!*modules->kernel_release)
        return psc_fail(ESTALE, "it may have been recorded on another kernel: the recording does not say");
    return psc_fail(ESTALE, "it was recorded on another kernel (%s)", modules->kernel_release);
}

static int read_text(struct psc_modules *modules, const char *path)
{
    int error = psc_kernel_symbols_read(&modules->kernel_text, path, false);
    if (!error && !(modules->kallsyms_found = psc_strdup(path))) {
        psc_kernel_symbols_release(&modules->kernel_text);
        error = -ENOMEM;
    }
    return error;
}

/* A copy in a cache is read many times faster than the kernel makes the list. */
static int find_text(struct psc_modules *modules)
{
    if (modules->kallsyms)
        return read_text(modules, modules->kallsyms);
    const struct psc_build_id_text id = psc_build_id_text(psc_recorded_kernel_id(modules));
    char directory[PATH_MAX], path[PATH_MAX];
    for (unsigned i = 0; *id.digits && psc_search_directory(&modules->search, i, directory); i++) {
        if (!psc_format_path(path, "%s/.build-id/%.2s/%s/kallsyms", directory, id.digits, id.digits + 2))
            continue;
        const int error = read_text(modules, path);
        if (!error || psc_is_out_of_resources(error))
            return error;
    }
    const int error = psc_check_running_kernel(modules);
    return error ? error : read_text(modules, running_kallsyms);
}

/* One warning stands for the kernel and all its modules. */
static int seek_text(struct psc_modules *modules)
{
    int error = modules->kernel_text.has_been_sought ? 0 : find_text(modules);
    if (error && !psc_is_out_of_resources(error))
        error = psc_modules_warn(modules,
                                 "no names for [kernel]: %s; give a copy of its /proc/kallsyms as --kallsyms",
                                 psc_last_error());
    modules->kernel_text.has_been_sought = !error;
    return error;
}

/* How far the kernel is from where it was when it ran. False if the list does not say. */
static bool find_shift(const struct psc_kernel_symbols *symbols, const struct psc_module *kernel,
                       uint64_t *shift)
{
    const uint64_t now = kernel->identity.is_anchor_stext ? symbols->stext_address : symbols->text_address;
    *shift = now - kernel->identity.anchor;
    return now;
}

/* Modules and BPF programs come and go, so the running kernel's list is best unless it has booted since. */
static int seek_rest(struct psc_modules *modules)
{
    struct psc_kernel_symbols *rest = &modules->kernel_rest;
    if (rest->has_been_sought)
        return 0;
    int error = modules->kallsyms ? -ENOENT : psc_check_running_kernel(modules);
    if (!error)
        error = psc_kernel_symbols_read(rest, running_kallsyms, true);
    uint64_t shift = 0;
    if (!psc_is_out_of_resources(error) &&
        (error || (modules->kernel && find_shift(rest, modules->kernel, &shift) && shift)) &&
        strcmp(modules->kallsyms_found, running_kallsyms) != 0) {
        psc_kernel_symbols_release(rest);
        error = psc_kernel_symbols_read(rest, modules->kallsyms_found, true);
    }
    rest->has_been_sought = !psc_is_out_of_resources(error);
    return rest->has_been_sought ? 0 : error;
}

/* Whether the owner "[nf_nat]" is the module at a path such as "/lib/modules/6.1/nf-nat.ko.xz". */
static bool is_owned_by(const struct psc_symbol *function, const struct psc_module *module)
{
    const char *owner = psc_kernel_function_owner(function);
    if (!*owner)
        return false;
    const char *slash = strrchr(module->path, '/');
    const char *name = slash ? slash + 1 : module->path + (*module->path == '[');
    for (owner++; *owner && *owner != ']'; owner++, name++) {
        if (*owner != (*name == '-' ? '_' : *name))
            return false;
    }
    return *name == '.' || *name == ']';
}

static int explain(struct psc_modules *modules, struct psc_module *module, const char *cause)
{
    if (module->has_been_warned_of)
        return 0;
    module->has_been_warned_of = true;
    return psc_modules_warn(modules, "no names for %s: %s", module->path, cause);
}

static const struct psc_symbol *look_up(const struct psc_kernel_symbols *symbols, uint64_t address)
{
    const struct psc_function_entry *entry = psc_function_table_find(&symbols->functions, address);
    return entry ? &entry->function : NULL;
}

/* Modules move one by one. */
static int find_in_loadable(struct psc_modules *modules, struct psc_module *module, uint64_t address,
                            struct psc_symbol *function)
{
    const int error = seek_rest(modules);
    if (error)
        return error;
    const struct psc_symbol *first = look_up(&modules->kernel_rest, module->identity.anchor);
    if (!first || first->start != module->identity.anchor || !is_owned_by(first, module))
        return explain(modules, module,
                       "it is no longer loaded at the same address; give a copy of /proc/kallsyms from then "
                       "as --kallsyms");
    const struct psc_symbol *found = look_up(&modules->kernel_rest, address);
    if (!found || !is_owned_by(found, module))
        return 0;
    *function = *found;
    return 1;
}

/* The kernel moves as a whole. Code that it made later, such as BPF programs, is known only in the same boot.
 */
static int find_in_kernel(struct psc_modules *modules, struct psc_module *kernel, uint64_t address,
                          struct psc_symbol *function)
{
    const struct psc_kernel_symbols *symbols = &modules->kernel_text;
    const struct psc_module *anchored = kernel->identity.anchor ? kernel : modules->kernel;
    uint64_t shift;
    if (!find_shift(symbols, anchored, &shift))
        return explain(modules, kernel, "the list of kernel symbols lacks _text or _stext");
    if (symbols->etext_address && address + shift >= symbols->etext_address) {
        const int error = seek_rest(modules);
        symbols = &modules->kernel_rest;
        if (error || !find_shift(symbols, anchored, &shift))
            return error;
    }
    const struct psc_symbol *found = look_up(symbols, address + shift);
    if (!found || (shift && *psc_kernel_function_owner(found)))
        return 0;
    *function = *found;
    function->start -= shift;
    return 1;
}

int psc_kernel_function(struct psc_modules *modules, struct psc_module *module, uint64_t address,
                        struct psc_symbol *function)
{
    const bool is_loadable = module->kind == PSC_MODULE_LOADABLE;
    if (!module->identity.anchor && (is_loadable || !modules->kernel))
        return explain(
            modules, module,
            "the recording does not say where this kernel code was loaded; record as root, or with "
            "kernel.kptr_restrict=0");
    const int error = seek_text(modules);
    if (error || !modules->kallsyms_found)
        return error;
    return is_loadable ? find_in_loadable(modules, module, address, function)
                       : find_in_kernel(modules, module, address, function);
}
