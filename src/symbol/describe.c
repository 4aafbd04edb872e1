/* What a site is: its function, its code and its frames. */
#include "symbol/demangle.h"
#include "symbol/unwind.h"

struct name_key {
    const struct psc_resolver *resolver;
    struct psc_display_name name;
};

static bool is_name(const void *key, uint32_t index)
{
    const struct name_key *wanted = key;
    const struct psc_display_name *name = &wanted->resolver->names.items[index];
    return name->original == wanted->name.original && name->directory == wanted->name.directory &&
           name->is_stub == wanted->name.is_stub;
}

static char *format_name(const struct psc_resolver *resolver, const struct psc_display_name *name)
{
    if (name->directory)
        return psc_strprintf("%s/%s", name->directory, name->original);
    char *plain =
        resolver->options.exclude_demangling ? psc_strdup(name->original) : psc_demangle(name->original);
    if (!plain || !name->is_stub)
        return plain;
    char *text = psc_strprintf("%s@plt", plain);
    free(plain);
    return text;
}

/* Sets `*text` to what is shown for `name`: NULL if it has no original. */
static int display(struct psc_resolver *resolver, struct psc_display_name name, const char **text)
{
    *text = NULL;
    if (!name.original)
        return 0;
    struct name_key key = {resolver, name};
    const uint32_t hash = psc_hash_u64((uintptr_t)name.original, name.is_stub);
    const uint32_t index = psc_map_find(&resolver->name_index, hash, is_name, &key);
    if (index != PSC_MAP_NONE) {
        *text = resolver->names.items[index].text;
        return 0;
    }
    key.name.text = format_name(resolver, &key.name);
    if (!key.name.text || psc_array_reserve(&resolver->names, 1) < 0 ||
        psc_map_add(&resolver->name_index, hash, resolver->names.count) < 0) {
        free(key.name.text);
        return -ENOMEM;
    }
    resolver->names.items[resolver->names.count++] = key.name;
    *text = key.name.text;
    return 0;
}

/* Sets `*function`, whose size stays 0 if there is none, and its `*name`. */
static int find_function(struct psc_resolver *resolver, const struct psc_site *site,
                         struct psc_symbol *function, const char **name)
{
    const int found = psc_module_function(&resolver->modules, site->module, site->offset, function);
    if (found > 0 && psc_module_is_generated(site->module)) { /* a runtime's own text, not a linker's name */
        *name = function->name;
        return 0;
    }
    if (found > 0)
        return display(resolver,
                       (struct psc_display_name){.original = function->name, .is_stub = function->is_stub},
                       name);
    *function = (struct psc_symbol){.start = site->offset};
    return found;
}

int psc_resolver_code(struct psc_resolver *resolver, pid_t process, uint64_t address, struct psc_code *code)
{
    const int64_t index = psc_resolver_site(resolver, process, address);
    if (index < 0)
        return (int)index;
    const struct psc_site *site = &resolver->sites.items[index];
    *code = (struct psc_code){.site = (uint32_t)index, .module = site->module->path, .offset = site->offset};

    struct psc_symbol function;
    const int error = find_function(resolver, site, &function, &code->function);
    code->binary = site->module->binary;
    if (error || !function.size)
        return error;
    code->start = address - (site->offset - function.start);
    code->size = function.size;
    uint64_t start;
    if (code->binary && psc_binary_address(code->binary, function.start, &start))
        code->bytes = psc_binary_bytes(code->binary, start, function.size);
    return 0;
}

static int find_places(struct psc_resolver *resolver, const struct psc_site *site, bool needs_lines,
                       struct psc_source_places *places)
{
    const struct psc_module *module = site->module;
    struct psc_binary *binary = module->binary;
    uint64_t address;
    places->items[0] = (struct psc_source_place){0};
    places->count = 1;
    places->directory = NULL;
    if (needs_lines && module->kind == PSC_MODULE_JITDUMP && module->jit)
        psc_jit_line(module->jit, site->offset, &places->items[0].file, &places->items[0].line);
    if (!(needs_lines || resolver->options.inlined_frames) || !binary ||
        !psc_binary_address(binary, site->offset, &address))
        return 0;

    const int error = resolver->options.inlined_frames ? psc_source_find(binary, address, places)
                                                       : psc_source_find_line(binary, address, places);
    if (error || !binary->missing_dwarf)
        return error;
    return psc_modules_warn(
        &resolver->modules,
        "the debug information of %s lacks its part %s: put that back, or beside the binary", module->path,
        binary->missing_dwarf);
}

/* libdw leaves a file relative to where the compiler ran. Reproducible builds hide where that was. */
static int set_line(struct psc_resolver *resolver, psc_frame *frame, const struct psc_source_place *place,
                    const char *directory)
{
    if (resolver->options.exclude_lines || !place->file || !place->line)
        return 0;
    frame->file = place->file;
    frame->line = place->line;
    if (*place->file == '/' || !directory || *directory != '/')
        return 0;
    return display(resolver, (struct psc_display_name){.original = place->file, .directory = directory},
                   &frame->file);
}

static int make_frames(struct psc_resolver *resolver, struct psc_site *site, const psc_frame *outermost,
                       const struct psc_source_places *places)
{
    psc_frame *frames = psc_calloc(places->count, sizeof *frames);
    if (!frames)
        return -ENOMEM;
    int error = 0;
    for (size_t i = 0; i < places->count && !error; i++) {
        const struct psc_source_place *place = &places->items[i];
        psc_frame *frame = &frames[i];
        *frame = *outermost;
        frame->is_inlined = i + 1 < places->count;
        error = set_line(resolver, frame, place, places->directory);
        if (!error && frame->is_inlined)
            error =
                display(resolver, (struct psc_display_name){.original = place->function}, &frame->function);
    }
    if (error) {
        free(frames);
        return error;
    }
    site->frames = frames;
    site->frame_count = (uint32_t)places->count;
    return 0;
}

/* The C library's start-up code is under every stack, and nobody misses its name. */
static int explain_missing_name(struct psc_resolver *resolver, struct psc_site *site)
{
    if (site->module->has_been_warned_of)
        return 0;
    const int error = psc_site_find_origin(resolver, site);
    if (error || site->origin == PSC_SITE_THREAD_START)
        return error;
    return psc_module_warn_of_missing_name(&resolver->modules, site->module);
}

static int describe(struct psc_resolver *resolver, struct psc_site *site, bool needs_lines)
{
    psc_frame frame = {.module = site->module->path,
                       .module_offset = site->offset,
                       .is_kernel = psc_module_is_kernel(site->module)};
    struct psc_symbol function;
    struct psc_source_places places;
    int error = find_function(resolver, site, &function, &frame.function);
    if (!error && !frame.function)
        error = explain_missing_name(resolver, site);
    if (!error)
        error = find_places(resolver, site, needs_lines, &places);
    if (error)
        return error;
    frame.function_offset = site->offset - function.start;
    error = site->frames ? set_line(resolver, site->frames, places.items, places.directory)
                         : make_frames(resolver, site, &frame, &places);
    site->is_fully_described = !error && (needs_lines || resolver->options.exclude_lines);
    return error;
}

int psc_resolver_describe(struct psc_resolver *resolver, uint32_t index)
{
    struct psc_site *site = &resolver->sites.items[index];
    return site->is_fully_described ? 0 : describe(resolver, site, !resolver->options.exclude_lines);
}

int psc_resolver_describe_caller(struct psc_resolver *resolver, uint32_t index)
{
    if (resolver->options.inlined_frames)
        return psc_resolver_describe(resolver, index);
    struct psc_site *site = &resolver->sites.items[index];
    return site->frames ? 0 : describe(resolver, site, false);
}
