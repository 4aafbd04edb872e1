/* The types that are handed out. */
#include "access/type_graph.h"

#include "base/number.h"
#include "symbol/type_member.h"

#include <dwarf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *psc_type_graph_text(struct psc_type_graph *graph, const char *format, ...)
{
    char text[PSC_MAX_TYPE_NAME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = psc_strset_intern(&graph->strings, text);
    graph->has_failed |= !kept;
    return kept ? kept : "";
}

static struct psc_data_type *add_type(struct psc_type_graph *graph, struct psc_type_node *node,
                                      const char *name)
{
    struct psc_published_type *added = graph->has_failed || psc_array_reserve(&graph->published, 1) < 0
                                           ? NULL
                                           : psc_calloc(1, sizeof *added);
    graph->has_failed |= !added;
    if (!added)
        return NULL;
    *added = (struct psc_published_type){
        {.id = (uint32_t)graph->published.count, .name = name, .size = node->size}, graph, node};
    graph->published.items[graph->published.count++] = added;
    return &added->type;
}

static void add_only_member(struct psc_type_graph *graph, struct psc_data_type *type, const char *name)
{
    char *copy = psc_strdup(name);
    type->layout.size = type->size;
    if (!copy || psc_array_push(&type->layout.members, (struct psc_layout_member){copy, 0, type->size}) < 0) {
        free(copy);
        graph->has_failed = true;
    }
}

/* dwarf_decl_file() takes file 0 for none, which in DWARF 5 is the unit's own. */
static const char *declaring_file(struct psc_type_graph *graph, Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    const char *file = dwarf_filesrc(files, index, NULL, NULL);
    const char *directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    if (file && file[0] != '/' && directory && directory[0] == '/')
        return psc_type_graph_text(graph, "%s/%s", directory, file);
    return file;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

bool psc_is_system_header(const char *file)
{
    static const char *const directories[] = {"/usr/include/", "/usr/lib", "/usr/local/include/",
                                              "/usr/bin/../"};
    for (size_t i = 0; i < PSC_COUNT_OF(directories); i++)
        if (starts_with(file, directories[i]))
            return true;
    return false;
}

const char *psc_data_type_member(const struct psc_data_type *type, uint64_t offset)
{
    PSC_EACH (member, &type->layout.members)
        if (offset - member->offset < member->size)
            return member->name;
    return NULL;
}

static bool is_system(const char *name, const char *file)
{
    static const char *const namespaces[] = {
        "std::", "__gnu_cxx::", "absl::", "boost::", "core::", "alloc::"};
    for (size_t i = 0; i < PSC_COUNT_OF(namespaces); i++)
        if (starts_with(name, namespaces[i]))
            return true;
    return psc_is_system_header(file);
}

/* Nobody knows `struct _object`; everybody knows PyObject. */
static const char *display_name(struct psc_type_graph *graph, const struct psc_type_node *node, uint32_t line,
                                const char *file)
{
    char name[PSC_MAX_TYPE_NAME_SIZE];
    if (!node->name[0] && file)
        return psc_type_graph_text(graph, "(%s at %s:%u)", node->kind == PSC_TYPE_UNION ? "union" : "struct",
                                   strrchr(file, '/') ? strrchr(file, '/') + 1 : file, line);
    const bool prefers_alias = node->name[0] == '_' && !strpbrk(node->name, ":<") && node->alias;
    psc_snprintf(name, sizeof name, "%s",
                 prefers_alias   ? node->alias
                 : node->name[0] ? node->name
                                 : "(unnamed)");
    psc_type_name_shorten(name);
    return psc_type_graph_text(graph, "%s", name);
}

const struct psc_data_type *psc_type_publish(struct psc_type_graph *graph, struct psc_type_node *node)
{
    if (node->published)
        return node->published;
    uint64_t line = 0;
    psc_die_number(&node->entry, DW_AT_decl_line, &line);
    const char *file = declaring_file(graph, &node->entry);
    struct psc_data_type *type = add_type(graph, node, display_name(graph, node, (uint32_t)line, file));
    if (!type)
        return NULL;
    type->file = file;
    type->line = (uint32_t)line;
    type->is_system = is_system(node->name, file);
    const int error = psc_layout_flatten(&type->layout, &node->entry, type->name, true);
    graph->has_failed |= error == -ENOMEM;
    if (error < 0) {
        psc_layout_release(&type->layout);
        add_only_member(graph, type, "(all members)");
    }
    return node->published = type;
}

struct scalar_key {
    const struct psc_type_graph *graph;
    const char *name;
    uint64_t size;
};

static bool is_scalar(const void *context, uint32_t index)
{
    const struct scalar_key *key = context;
    const struct psc_data_type *type = &key->graph->published.items[index]->type;
    return type->name == key->name && type->size == key->size;
}

const struct psc_data_type *psc_type_publish_scalar(struct psc_type_graph *graph, struct psc_type_node *node,
                                                    const char *name)
{
    char text[PSC_MAX_TYPE_NAME_SIZE];
    psc_type_declare(node->module, &node->declared, name, text);
    const struct scalar_key key = {graph, psc_type_graph_text(graph, "%s", text), node->size};
    const uint32_t hash = psc_hash_u64((uintptr_t)key.name, 0);
    const uint32_t found = psc_map_find(&graph->scalar_index, hash, is_scalar, &key);
    if (found != PSC_MAP_NONE)
        return &graph->published.items[found]->type;
    struct psc_data_type *type = add_type(graph, node, key.name);
    if (!type)
        return NULL;
    type->is_scalar = true;
    type->is_bytes = node->size == 1;
    add_only_member(graph, type, name);
    graph->has_failed |= psc_map_add(&graph->scalar_index, hash, type->id) < 0;
    return type;
}
