/* From a place in a type to the type and offset that a report shows. */
#include "access/pointer.h"

#include "base/ascii.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_DEPTH = 32 };

const char *psc_untyped_text(enum psc_untyped cause)
{
    static const char *const texts[] = {
        [PSC_TYPED] = "",
        [PSC_UNTYPED_NO_DEBUG_INFO] = "no debug information",
        [PSC_UNTYPED_NO_VARIABLE] = "no typed variable holds the pointer",
        [PSC_UNTYPED_VOID] = "a void pointer is cast to a type that no variable has",
        [PSC_UNTYPED_CAST] = "the pointer is cast to a type that no variable has",
        [PSC_UNTYPED_CONFLICT] = "the pointer has several types",
        [PSC_UNTYPED_VARIABLE_OFFSET] = "the offset is computed at run time",
        [PSC_UNTYPED_INCOMPLETE] = "the type is declared but not defined",
        [PSC_UNTYPED_SPILL] = "a stack slot of the compiler's",
        [PSC_UNTYPED_CONSTANT] = "a constant or table of the compiler's",
    };
    return texts[cause];
}

struct part {
    struct psc_type_node *type;
    uint64_t offset;
};

static bool is_system(struct psc_type_graph *graph, struct psc_type_node *type)
{
    const struct psc_data_type *published = psc_type_publish(graph, type);
    return !published || published->is_system;
}

struct parts {
    struct part outer, shown, leaf;
    bool is_in_array;
};

/* A report goes into a struct for the elements of an array, and for what a library holds for the user. */
static struct parts find_parts(struct psc_type_graph *graph, struct psc_type_node *type, uint64_t offset)
{
    struct parts parts = {0};
    for (int depth = 0; type && depth < MAX_DEPTH; depth++, type = psc_type_descend(graph, type, &offset)) {
        parts.leaf = (struct part){type, offset};
        parts.is_in_array |= type->kind == PSC_TYPE_ARRAY;
        if (!psc_type_has_members(type))
            continue;
        if (!parts.outer.type)
            parts.outer = parts.leaf;
        const bool is_users = type->name[0] && !is_system(graph, type);
        const bool was_system = parts.shown.type && is_system(graph, parts.shown.type);
        if (!parts.shown.type || (parts.is_in_array && (is_users || was_system)) ||
            (is_users && was_system)) {
            parts.shown = parts.leaf;
            parts.is_in_array = false;
        }
    }
    return parts;
}

/* Fortran's pointer to an array, with its bounds. */
static bool is_descriptor(struct psc_type_node *type)
{
    return type && type->kind == PSC_TYPE_POINTER && dwarf_hasattr(&type->entry, DW_AT_data_location);
}

static const char *scalar_name(struct psc_type_graph *graph, const struct psc_pointer *placed,
                               bool is_in_array)
{
    if (placed->variable)
        return is_in_array ? psc_type_graph_text(graph, "%s[]", placed->variable) : placed->variable;
    return psc_type_graph_text(graph, "%s[]", placed->name ? placed->name : "");
}

static enum psc_untyped cause_of(const struct psc_typed_function *function, const struct psc_pointer *placed)
{
    if (placed->region == PSC_IN_FRAME && placed->stride == 0)
        return PSC_UNTYPED_SPILL;
    if (placed->region == PSC_IN_THREAD &&
        !psc_debug_symbol(function->module, (uint64_t)placed->offset, true) && function->has_debug_info)
        return PSC_UNTYPED_CONSTANT; /* the stack protector's word */
    if (!function->has_debug_info)
        return PSC_UNTYPED_NO_DEBUG_INFO;
    if (placed->region == PSC_IN_MODULE &&
        !psc_debug_symbol(function->module, (uint64_t)placed->offset, false))
        return PSC_UNTYPED_CONSTANT;
    return placed->cause == PSC_TYPED ? PSC_UNTYPED_NO_VARIABLE : placed->cause;
}

struct psc_data_ref psc_pointer_describe(struct psc_typed_function *function,
                                         const struct psc_pointer *placed)
{
    static const uint8_t storages[] = {0, PSC_STORAGE_GLOBAL, PSC_STORAGE_STACK, PSC_STORAGE_THREAD};
    struct psc_type_graph *graph = function->graph;
    if (!placed->type)
        return (struct psc_data_ref){.cause = (uint8_t)cause_of(function, placed),
                                     .storage =
                                         placed->region < PSC_IN_ARGUMENT ? storages[placed->region] : 0};
    struct psc_data_ref data = {.variable = placed->variable,
                                .storage = placed->storage,
                                .is_declared = placed->evidence == PSC_EVIDENCE_LIVE || placed->variable};
    struct parts parts = find_parts(graph, placed->type, (uint64_t)placed->offset);
    const struct parts other = find_parts(graph, placed->type, (uint64_t)placed->other_offset);
    if (!parts.shown.type) {
        const char *name = scalar_name(graph, placed, parts.is_in_array);
        if (is_descriptor(parts.leaf.type))
            name = psc_type_graph_text(graph, "bounds(%.*s)", (int)strcspn(name, "["), name);
        data.type = data.outer = psc_type_publish_scalar(graph, parts.leaf.type, name);
        return data;
    }
    const bool agree = other.shown.type == parts.shown.type;
    data.type = psc_type_publish(graph, agree ? parts.shown.type : parts.outer.type);
    data.offset = agree ? parts.shown.offset : parts.outer.offset;
    data.other_offset = agree ? other.shown.offset : other.outer.offset;
    data.outer = psc_type_publish(graph, parts.outer.type);
    data.outer_offset = parts.outer.offset;
    data.is_indexed = parts.is_in_array && placed->stride != 0;
    return data;
}

static const char *member_name(const struct psc_data_type *type, uint64_t offset)
{
    const char *name = psc_data_type_member(type, offset);
    return name ? name : "?";
}

bool psc_type_is_sequence(const struct psc_type_node *type)
{
    static const char *const names[] = {"std::vector<",
                                        "std::unique_ptr<",
                                        "std::span<",
                                        "std::valarray<",
                                        "std::__cxx11::basic_string<",
                                        "std::basic_string_view<"};
    for (size_t i = 0; type && type->name && i < PSC_COUNT_OF(names); i++)
        if (psc_after(type->name, names[i]))
            return true;
    return false;
}

void psc_pointer_name_after(struct psc_typed_function *function, struct psc_pointer *loaded,
                            const struct psc_pointer *placed)
{
    struct psc_type_graph *graph = function->graph;
    const struct parts parts = find_parts(graph, placed->type, (uint64_t)placed->offset);
    const struct psc_data_type *owner = parts.shown.type ? psc_type_publish(graph, parts.shown.type) : NULL;
    /* The elements of `const std::vector<double> &x` are x[], and those of a vector of vectors x[][]. */
    if (owner && owner->is_system && !placed->variable && placed->name_rank >= PSC_NAME_VARIABLE &&
        psc_type_is_sequence(parts.outer.type)) {
        loaded->name = placed->is_element ? psc_type_graph_text(graph, "%s[]", placed->name) : placed->name;
        loaded->name_rank = placed->name_rank;
    } else if (!owner && is_descriptor(parts.leaf.type) && !parts.is_in_array) {
        loaded->name = placed->variable ? placed->variable : placed->name;
        loaded->name_rank = loaded->name ? PSC_NAME_MEMBER : PSC_NAME_NONE;
    } else if (!owner) {
        loaded->name =
            placed->variable || placed->name ? scalar_name(graph, placed, parts.is_in_array) : NULL;
        loaded->name_rank = !placed->variable                      ? placed->name_rank
                            : placed->storage == PSC_STORAGE_STACK ? PSC_NAME_VARIABLE
                                                                   : PSC_NAME_MEMBER;
    } else if (owner->is_system && placed->variable) {
        loaded->name = placed->variable;
        loaded->name_rank = PSC_NAME_VARIABLE;
    } else if (!parts.shown.type->name[0] && !owner->file) { /* the variables that OpenMP shares */
        loaded->name = member_name(owner, parts.shown.offset);
        loaded->name_rank = PSC_NAME_VARIABLE;
    } else {
        const char *member = member_name(owner, parts.shown.offset), *last = strrchr(member, '.');
        loaded->name = psc_type_graph_text(graph, "%s.%s%s", owner->name,
                                           last && last[1] == '_' && owner->is_system ? last + 1 : member,
                                           parts.is_in_array ? "[]" : "");
        loaded->name_rank = owner->is_system ? PSC_NAME_CONTAINER : PSC_NAME_MEMBER;
    }
}
