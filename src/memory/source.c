/* The source line of an instruction, as its author would name it. */
#include "memory/mapper.h"

#include <string.h>

static bool is_system_header(const char *file)
{
    return file &&
           (strstr(file, "/usr/include/") || strstr(file, "/usr/lib/") || strstr(file, "/include/c++/"));
}

/* Drops template arguments, parameters, and the return type that a template function's name begins with. */
static void shorten(char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *out = name;
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth == 0 && strncmp(at, anonymous, strlen(anonymous)) == 0) {
            at += strlen(anonymous) - 1;
        } else if (depth == 0 && strncmp(at, "operator", 8) == 0) {
            const size_t length = 8 + (strncmp(at + 8, "()", 2) == 0 ? 2
                                       : at[8] == ' '                ? 1
                                                                     : strspn(at + 8, "<>=-"));
            out = (char *)memmove(out, at, length) + length;
            at += length - 1;
        } else if (depth == 0 && strncmp(at, "{lambda at ", 11) == 0) {
            const size_t length = strcspn(at, "}");
            out = (char *)memmove(out, at, length) + length;
            at += length - 1;
        } else if (*at == '<' || *at == '(') {
            depth++;
        } else if (depth > 0) {
            depth -= *at == '>' || *at == ')';
        } else if (strncmp(at, " const", 6) == 0) {
            at += 5;
        } else if (*at == ' ' && (at[1] == '[' || at[1] == '&' || at[1] == '\0')) {
            break;
        } else if (*at == ' ') {
            out = name;
        } else {
            *out++ = *at;
        }
    }
    if (out > name)
        *out = '\0';
}

static const char *short_name(psc_memory_report *report, const psc_frame *frame)
{
    char *name = psc_strdup(frame->function ? frame->function : "[unknown]");
    if (name && strpbrk(name, "(<"))
        shorten(name);
    char *suffix =
        name && *name != '[' ? strchr(name + 1, '.') : NULL; /* of a copy that gcc made, such as ".part.0" */
    if (suffix && (strncmp(suffix, ".constprop", 10) == 0 || strncmp(suffix, ".part", 5) == 0 ||
                   strncmp(suffix, ".isra", 5) == 0 || strncmp(suffix, ".lto_priv", 9) == 0))
        *suffix = '\0';
    const char *kept = name ? psc_strset_intern(&report->strings, name) : NULL;
    free(name);
    return kept;
}

struct source_key {
    const psc_memory_report *report;
    const psc_source_line *line;
};

/* The strings are the report's, so equal ones are the same. */
static bool is_source(const void *context, uint32_t index)
{
    const struct source_key *key = context;
    const psc_source_line *a = key->line, *b = key->report->sources.items[index];
    return a->function == b->function && a->inlined_into == b->inlined_into && a->module == b->module &&
           a->file == b->file && a->line == b->line;
}

static const psc_source_line *keep_line(struct psc_mapper *mapper, const psc_source_line *line)
{
    psc_memory_report *report = mapper->report;
    const uint32_t hash = psc_hash_u64((uintptr_t)line->function, line->line);
    const uint32_t found =
        psc_map_find(&mapper->source_map, hash, is_source, &(struct source_key){report, line});
    if (found != PSC_MAP_NONE)
        return report->sources.items[found];
    psc_source_line *copy = psc_calloc(1, sizeof *copy);
    if (!copy || psc_array_reserve(&report->sources, 1) < 0 ||
        psc_map_add(&mapper->source_map, hash, report->sources.count) < 0) {
        free(copy);
        return NULL;
    }
    *copy = *line;
    return report->sources.items[report->sources.count++] = copy;
}

static int describe(struct psc_mapper *mapper, const struct psc_site *site, struct psc_code_source *source)
{
    psc_memory_report *report = mapper->report;
    const psc_frame *frame = site->frames, *outermost = &site->frames[site->frame_count - 1];
    while (frame < outermost && is_system_header(frame->file))
        frame++;
    const psc_source_line line = {.function = short_name(report, frame),
                                  .inlined_into = frame < outermost ? short_name(report, outermost) : NULL,
                                  .module = psc_strset_intern(&report->strings, frame->module),
                                  .file =
                                      frame->file ? psc_strset_intern(&report->strings, frame->file) : NULL,
                                  .line = frame->line};
    source->function =
        psc_strset_intern(&report->strings, outermost->function ? outermost->function : "[unknown]");
    if (!source->function || !line.function || !line.module || (frame->file && !line.file) ||
        (frame < outermost && !line.inlined_into))
        return -ENOMEM;
    source->line = keep_line(mapper, &line);
    return source->line ? 0 : -ENOMEM;
}

const struct psc_code_source *psc_source_of(struct psc_mapper *mapper, uint32_t code)
{
    struct psc_resolver *resolver = psc_pass_resolver(mapper->pass);
    while (mapper->sources.count <= code)
        if (psc_array_push(&mapper->sources, (struct psc_code_source){0}) < 0)
            return NULL;
    struct psc_code_source *source = &mapper->sources.items[code];
    if (!source->line && (psc_resolver_describe(resolver, code) < 0 ||
                          describe(mapper, &resolver->sites.items[code], source) < 0))
        return NULL;
    return source;
}
