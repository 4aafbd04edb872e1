#include "cache/needed_files.h"

#include "recording/access.h"

static int add_sample(struct psc_resolver *resolver, const psc_sample *sample)
{
    int64_t result = psc_resolver_stack(resolver, sample);
    const psc_branch_stack *branches = psc_sample_has(sample, PSC_BRANCH_STACK) ? sample->branch_stack : NULL;
    for (size_t i = 0; branches && i < branches->count && result >= 0; i++)
        result = psc_resolver_site(resolver, sample->process_id, branches->branches[i]->from);
    return result < 0 ? (int)result : 0;
}

static int find_sites(struct psc_resolver *resolver, const psc_recording *recording)
{
    psc_cursor *cursor = psc_cursor_new(recording);
    if (!cursor)
        return psc_negative_errno();
    psc_cursor_select(cursor, PSC_RESOLVER_KINDS | PSC_RECORD_SAMPLE);
    psc_cursor_limit(cursor, PSC_STACK_VALUES | PSC_BRANCH_STACK);
    int error = 0;
    for (const psc_sample *record; !error && (record = psc_cursor_next(cursor));)
        error = record->kind == PSC_RECORD_SAMPLE ? add_sample(resolver, record)
                                                  : psc_resolver_update(resolver, record);
    if (!error)
        error = psc_cursor_error(cursor);
    psc_cursor_free(cursor);
    return error;
}

/* perf's folder is the file's path and then its id. A recording's path must not lead out of the cache. */
static void name_folder(char folder[PATH_MAX], const char *path, const struct psc_build_id *id)
{
    enum { MAX_PATH_LENGTH = 1024 };
    const int length = psc_undeleted_length(path);
    const bool is_plain = length < MAX_PATH_LENGTH && !strstr(path, "/.") && !strstr(path, "//") &&
                          (*path == '/' || *path == '[') && path[length - 1] != '/';
    psc_format_path(folder, "%.*s/%s", is_plain ? length - (*path == '/') : (int)strlen("[other]"),
                    is_plain ? path + (*path == '/') : "[other]", psc_build_id_text(id).digits);
}

/* The image that names came from may have been edited in memory, so the file is mapped again. */
static int offer_path(struct psc_file_sink *sink, const struct psc_needed_file *file, const char *path)
{
    if (!sink->wants(sink, file))
        return 0;
    struct psc_image copy = {0};
    int error = psc_image_map(&copy, path);
    if (error)
        return psc_is_out_of_resources(error) ? error : 0;
    if (!file->build_id ||
        (psc_build_id_of_elf(copy.bytes, copy.size, &copy.build_id) &&
         psc_build_id_equal(&copy.build_id, file->build_id)) ||
        !copy.build_id.size) /* a DWARF 5 supplement goes by its checksum */
        error = sink->add(sink, file, (psc_bytes){copy.bytes, copy.size});
    psc_image_close(&copy);
    return error;
}

static int offer_image(struct psc_file_sink *sink, const struct psc_image *image, const char *owner,
                       const char *name)
{
    const bool is_system_debug_file = image->path && strncmp(image->path, PSC_SYSTEM_DEBUG_DIRECTORY "/",
                                                             sizeof PSC_SYSTEM_DEBUG_DIRECTORY) == 0;
    if (!image->path || !image->build_id.size || (is_system_debug_file && !sink->wants_system_debug_files))
        return 0;
    char folder[PATH_MAX];
    name_folder(folder, owner, &image->build_id);
    return offer_path(sink, &(struct psc_needed_file){folder, name, &image->build_id, owner}, image->path);
}

static int offer_binary(struct psc_modules *modules, const struct psc_module *module,
                        struct psc_file_sink *sink)
{
    struct psc_binary *binary = module->binary;
    if (!module->build_id.size)
        return psc_modules_warn(modules, "%s has no build id to be kept by: link it with -Wl,--build-id",
                                module->path);
    int error = offer_image(sink, &binary->image, module->path, binary->has_no_code ? "debug" : "elf");
    if (!error && !binary->has_no_code)
        error = psc_binary_seek_debug_file(binary);
    if (!error && !binary->has_no_code)
        error = offer_image(sink, &binary->debug, module->path, "debug");

    /* To find dwz's file the DWARF must be unpacked, which the cache does not spend on the system's. */
    GElf_Shdr header;
    Dwarf *dwarf;
    const struct psc_image *dwarf_file = binary->debug.elf ? &binary->debug : &binary->image;
    if (error ||
        (!sink->wants_system_debug_files && strncmp(dwarf_file->path, "/usr/", strlen("/usr/")) == 0) ||
        !(psc_image_section(dwarf_file, ".gnu_debugaltlink", &header) ||
          psc_image_section(dwarf_file, ".debug_sup", &header)))
        return error;
    error = psc_binary_dwarf(binary, &dwarf);
    return error ? error : offer_image(sink, &binary->shared, "[dwz]", "debug");
}

static int offer_vdso(const struct psc_modules *modules, const struct psc_module *module,
                      struct psc_file_sink *sink)
{
    const struct psc_image *image = &module->binary->image;
    char folder[PATH_MAX];
    if (module->build_id.size)
        name_folder(folder, module->path, &module->build_id);
    else
        psc_module_cache_folder(modules, module, folder);
    const struct psc_needed_file file = {folder, "vdso", module->build_id.size ? &module->build_id : NULL,
                                         module->path};
    return sink->wants(sink, &file) ? sink->add(sink, &file, (psc_bytes){image->bytes, image->size}) : 0;
}

static int offer_jit(const struct psc_modules *modules, const struct psc_module *module,
                     struct psc_file_sink *sink)
{
    char folder[PATH_MAX];
    psc_module_cache_folder(modules, module, folder);
    const char *name = module->kind == PSC_MODULE_JITDUMP ? "jitdump" : "map";
    return offer_path(sink, &(struct psc_needed_file){folder, name, NULL, module->jit_path},
                      module->jit_path);
}

static int offer_module(struct psc_modules *modules, struct psc_module *module, struct psc_file_sink *sink)
{
    const int error = psc_module_open(modules, module);
    if (error || (!module->binary && !module->jit))
        return error;
    return module->jit                       ? offer_jit(modules, module, sink)
           : module->kind == PSC_MODULE_VDSO ? offer_vdso(modules, module, sink)
                                             : offer_binary(modules, module, sink);
}

/* A list that hides its addresses is not worth keeping. */
static int read_kallsyms(struct psc_text_file *text, const char *path)
{
    const int error = psc_text_file_read(text, path, NULL);
    const char *landmark = error ? NULL : strstr(text->items, " _stext\n");
    if (!landmark || landmark - text->items < 18 || strncmp(landmark - 18, "0000000000000000", 16) == 0)
        psc_array_release(text);
    return psc_is_out_of_resources(error) ? error : 0;
}

static int offer_kernel(struct psc_modules *modules, const struct psc_site *site, struct psc_file_sink *sink)
{
    const struct psc_build_id *id = psc_recorded_kernel_id(modules);
    char folder[PATH_MAX];
    name_folder(folder, "[kernel.kallsyms]", id);
    const struct psc_needed_file file = {folder, "kallsyms", id, "the kernel's symbols"};
    if (!id->size || !sink->wants(sink, &file))
        return 0;

    struct psc_text_file text = {0};
    struct psc_symbol function;
    int error = !modules->kallsyms && psc_check_running_kernel(modules) == 0
                    ? read_kallsyms(&text, "/proc/kallsyms")
                    : 0;
    if (!error && !text.count &&
        (error = psc_module_function(modules, site->module, site->offset, &function)) >= 0)
        error = modules->kallsyms_found ? read_kallsyms(&text, modules->kallsyms_found) : 0;
    if (!error && text.count)
        error = sink->add(sink, &file, (psc_bytes){(const uint8_t *)text.items, text.count});
    psc_array_release(&text);
    return error;
}

int psc_each_needed_file(struct psc_resolver *resolver, const psc_recording *recording,
                         struct psc_file_sink *sink)
{
    int error = find_sites(resolver, recording);
    const struct psc_site *in_kernel = NULL;
    PSC_EACH (site, &resolver->sites) {
        if (psc_module_is_kernel(site->module))
            in_kernel = site;
        for (struct psc_module *module = site->module; !error && module && !module->has_been_offered;
             module = module->inherited) {
            module->has_been_offered = true;
            error = offer_module(&resolver->modules, module, sink);
        }
    }
    return error || !in_kernel ? error : offer_kernel(&resolver->modules, in_kernel, sink);
}
