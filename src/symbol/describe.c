/* What a site is: its function, its code and its frames. */
#include "symbol/demangle.h"
#include "symbol/resolver.h"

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
    const int error = psc_module_open(&resolver->modules, site->module);
    if (error)
        return error;
    const int found = psc_module_function(&resolver->modules, site->module, site->offset, function);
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

static int find_places(const struct psc_resolver *resolver, const struct psc_site *site,
                       struct psc_source_places *places)
{
    struct psc_module *module = site->module;
    const bool needs_dwarf = resolver->options.inlined_frames || !resolver->options.exclude_lines;
    uint64_t address;
    places->items[0] = (struct psc_source_place){0};
    places->count = 1;
    places->directory = NULL;
    if (!needs_dwarf || !module->binary || !psc_binary_address(module->binary, site->offset, &address))
        return 0;

    const int error = psc_source_find(&module->source, module->binary, address, places);
    if (!resolver->options.inlined_frames) {
        places->items[0] = places->items[places->count - 1];
        places->count = 1;
    }
    return error;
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

int psc_resolver_describe(struct psc_resolver *resolver, uint32_t index)
{
    struct psc_site *site = &resolver->sites.items[index];
    if (site->frames)
        return 0;
    psc_frame frame = {.module = site->module->path,
                       .module_offset = site->offset,
                       .is_kernel = psc_module_is_kernel(site->module)};
    struct psc_symbol function;
    struct psc_source_places places;
    int error = find_function(resolver, site, &function, &frame.function);
    if (!error)
        error = find_places(resolver, site, &places);
    if (error)
        return error;
    frame.function_offset = site->offset - function.start;
    return make_frames(resolver, site, &frame, &places);
}
