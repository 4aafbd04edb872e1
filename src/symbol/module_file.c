/* Finding the very file that ran, or that describes generated code. */
#include "symbol/module.h"
#include "symbol/process.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that is linked anew often gets its old inode, but with another generation. */
static int check_image(const struct psc_modules *modules, const struct psc_module *module,
                       const struct psc_image *image)
{
    const struct psc_module_identity *ran = &module->identity;
    if (module->build_id.size && !psc_build_id_equal(&module->build_id, &image->build_id))
        return psc_fail(ESTALE, "it has changed: the build id that ran was %s",
                        psc_build_id_text(&module->build_id).digits);
    const bool has_generations = ran->generation && image->generation;
    if (ran->inode && !modules->search.root &&
        (ran->inode != image->inode || (has_generations && ran->generation != image->generation)))
        return psc_fail(ESTALE, "it is not the file that ran, and there is no build id to compare");
    return 0;
}

/* Leaves `image` closed, with the cause as the last error, unless it is the file that ran. */
static int try_file(const struct psc_modules *modules, const struct psc_module *module, const char *path,
                    struct psc_image *image)
{
    int error = psc_image_open(image, path);
    if (!error && (error = check_image(modules, module, image)))
        psc_image_close(image);
    return psc_is_out_of_resources(error) ? error : 0;
}

static int try_own_path(const struct psc_modules *modules, const struct psc_module *module,
                        struct psc_image *image)
{
    char path[PATH_MAX];
    const char *root = modules->search.root ? modules->search.root : "";
    if (psc_format_path(path, "%s%.*s", root, psc_undeleted_length(module->path), module->path))
        return try_file(modules, module, path, image);
    psc_set_error(ENAMETOOLONG, "its path is too long");
    return 0;
}

static int try_own_vdso(const struct psc_modules *modules, const struct psc_module *module,
                        struct psc_image *image)
{
    int error = module->build_id.size ? 0 : psc_check_running_kernel(modules);
    if (!error)
        error = psc_image_open_vdso(image);
    if (!error && (error = check_image(modules, module, image)))
        psc_image_close(image);
    return psc_is_out_of_resources(error) ? error : 0;
}

/* The id may be another process's by now, so this is only for files that can be checked. */
static int try_process(const struct psc_modules *modules, const struct psc_module *module,
                       struct psc_image *image)
{
    if (!module->build_id.size && (!module->identity.inode || modules->search.root))
        return 0;
    const struct psc_mapped_file file = {module->path, psc_proc_id_with_memory(module->last_mapping.process),
                                         module->last_mapping.address,
                                         module->last_mapping.address + module->last_mapping.length};
    char path[PATH_MAX];
    int error = 0;
    for (unsigned i = 0; !error && !image->elf && psc_mapped_file_path(&file, i, path); i++)
        error = try_file(modules, module, path, image);
    return error;
}

/* The first cache that has `name` in the module's folder. */
static bool find_cached(const struct psc_modules *modules, const struct psc_module *module, const char *name,
                        char path[PATH_MAX])
{
    char directory[PATH_MAX], folder[PATH_MAX];
    psc_module_cache_folder(modules, module, folder);
    for (unsigned i = 0; psc_search_directory(&modules->search, i, directory); i++) {
        if (psc_format_path(path, "%s/%s/%s", directory, folder, name) && access(path, R_OK) == 0)
            return true;
    }
    return false;
}

static bool find_held(const struct psc_modules *modules, const struct psc_module *module, char path[PATH_MAX])
{
    for (size_t i = 0; i < modules->held_count; i++) {
        const struct psc_held_file *file = &modules->held[i];
        if (file->kind == module->kind && file->process == module->identity.process &&
            psc_build_id_equal(&file->build_id, &module->build_id))
            return psc_format_path(path, "%s", file->path);
    }
    return false;
}

static int try_elsewhere(const struct psc_modules *modules, const struct psc_module *module,
                         struct psc_image *image)
{
    char path[PATH_MAX];
    int error = 0;
    if (module->kind == PSC_MODULE_FILE)
        error = try_process(modules, module, image);
    if (!error && !image->elf &&
        (module->kind == PSC_MODULE_VDSO ? find_cached(modules, module, "vdso", path)
                                         : find_held(modules, module, path)))
        error = try_file(modules, module, path, image);
    if (!error)
        error = psc_search_by_id(image, &module->build_id, PSC_FILE_BINARY, &modules->search);
    return error ? error : psc_fetch_by_id(image, &module->build_id, PSC_FILE_BINARY, &modules->search);
}

/* Gives names and lines, though no code to unwind or decode. */
static int open_debug_file_alone(struct psc_modules *modules, struct psc_module *module)
{
    struct psc_image image = {0};
    int error = psc_search_by_id(&image, &module->build_id, PSC_FILE_DEBUG, &modules->search);
    if (!error)
        error = psc_fetch_by_id(&image, &module->build_id, PSC_FILE_DEBUG, &modules->search);
    if (error || !image.elf)
        return error;
    struct psc_binary *binary = psc_binary_new(&image, module->path, &modules->search);
    if (!binary)
        return -ENOMEM;
    if (psc_binary_place_code(binary, module->last_mapping.file_offset, module->last_mapping.length))
        module->binary = binary;
    else
        psc_binary_free(binary);
    return 0;
}

static int warn_of_missing_file(struct psc_modules *modules, struct psc_module *module, const char *cause)
{
    module->has_been_warned_of = true;
    if (module->build_id.size)
        return psc_modules_warn(
            modules,
            "no names for %s: %s; unpack what `perfscope archive` packed where it was recorded "
            "and give that as --debug-dir, give a copy of that machine's files as --symfs, or %s",
            module->path, cause, psc_debuginfod_advice());
    if (module->kind == PSC_MODULE_VDSO)
        return psc_modules_warn(modules, "no names for [vdso]: %s; `perfscope archive` packs it there",
                                cause);
    return psc_modules_warn(
        modules,
        "no names for %s: %s; if a true copy is at that path under some folder, even /, give "
        "the folder as --symfs; link with -Wl,--build-id to have recordings keep it",
        module->path, cause);
}

static int warn_of_unchecked_file(struct psc_modules *modules, const struct psc_module *module)
{
    if (module->build_id.size || module->kind != PSC_MODULE_FILE || modules->has_unchecked_files)
        return 0;
    modules->has_unchecked_files = true;
    return psc_modules_warn(
        modules,
        "no build id was recorded for %s, and perhaps other files: their names are right only "
        "if they have not changed since",
        module->path);
}

int psc_module_open_binary(struct psc_modules *modules, struct psc_module *module)
{
    struct psc_image image = {0};
    char cause[PSC_MESSAGE_SIZE];
    int error = module->kind == PSC_MODULE_VDSO ? try_own_vdso(modules, module, &image)
                                                : try_own_path(modules, module, &image);
    snprintf(cause, sizeof cause, "%s", psc_last_error());
    if (!error && !image.elf)
        error = try_elsewhere(modules, module, &image);
    if (!error && !image.elf)
        error = open_debug_file_alone(modules, module);
    if (!error && image.elf)
        error = warn_of_unchecked_file(modules, module);
    if (error) {
        psc_image_close(&image);
        return error;
    }
    if (image.elf && !(module->binary = psc_binary_new(&image, module->path, &modules->search)))
        return -ENOMEM;
    return module->binary ? 0 : warn_of_missing_file(modules, module, cause);
}

bool psc_is_trusted_jit_file(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (geteuid() == 0 || status.st_uid == 0 || status.st_uid == geteuid());
}

/* A process names its perf map after the id that it has in its own namespace, in its own /tmp. */
static bool find_jit_file(const struct psc_modules *modules, const struct psc_module *module,
                          char path[PATH_MAX])
{
    const bool is_dump = module->kind == PSC_MODULE_JITDUMP;
    const pid_t process = module->identity.process;
    const char *root = modules->search.root ? modules->search.root : "";
    if (find_cached(modules, module, is_dump ? "jitdump" : "map", path))
        return true;

    if (find_held(modules, module, path) && (is_dump || psc_is_trusted_jit_file(path)))
        return true;

    const pid_t id = *root ? 0 : psc_proc_id_with_memory(process);
    if (id &&
        (is_dump ? psc_format_path(path, "/proc/%d/root%s", id, module->path)
                 : psc_format_path(path, "/proc/%d/root/tmp/perf-%d.map", id,
                                   psc_proc_own_id(psc_proc_id(process)))) &&
        psc_is_trusted_jit_file(path))
        return true;
    if (is_dump)
        return psc_format_path(path, "%s%s", root, module->path) && psc_is_trusted_jit_file(path);
    return (psc_format_path(path, "%s/tmp/perf-%d.map", root, process) && psc_is_trusted_jit_file(path)) ||
           (psc_format_path(path, "/tmp/perf-%d.map", process) && psc_is_trusted_jit_file(path));
}

int psc_module_open_jit(struct psc_modules *modules, struct psc_module *module)
{
    const bool is_dump = module->kind == PSC_MODULE_JITDUMP;
    char path[PATH_MAX];
    if (!find_jit_file(modules, module, path))
        return is_dump
                   ? psc_modules_warn(modules,
                                      "no names from %s: it is gone, or another user's; `perfscope archive` "
                                      "packs it where it was recorded",
                                      module->path)
                   : 0;
    struct psc_jit *jit = psc_calloc(1, sizeof *jit);
    if (!jit)
        return -ENOMEM;
    int error = is_dump ? psc_jit_read_dump(jit, path) : psc_jit_read_map(jit, path);
    if (!error && !(module->jit_path = psc_strdup(path)))
        error = -ENOMEM;
    if (!error) {
        module->jit = jit;
        return 0;
    }
    psc_jit_release(jit);
    free(jit);
    return psc_is_out_of_resources(error)
               ? error
               : psc_modules_warn(modules, "no names for generated code: %s", psc_last_error());
}
