/* Choosing among the types that a pointer can have been cast to. */
#include "access/pointer.h"

#include "symbol/type_member.h"

#include <dwarf.h>
#include <strings.h>

enum { MAX_ACCESSOR_SIZE = 64, MIN_WORD_SIZE = 3, FEW = 4, MAX_DEPTH = 32 };

/* The type that all the others extend, which is all that the access proves; or NULL. */
static struct psc_type_node *least_of(struct psc_type_graph *graph, struct psc_type_node *const *types,
                                      size_t count)
{
    struct psc_type_node *least = count ? types[0] : NULL;
    for (size_t i = 1; i < count; i++)
        least = psc_type_extends(graph, least, types[i]) ? types[i] : least;
    for (size_t i = 0; i < count; i++)
        if (types[i] != least && !psc_type_extends(graph, types[i], least))
            return NULL;
    return least;
}

static bool has_float_at(struct psc_type_graph *graph, struct psc_type_node *type, uint64_t offset)
{
    uint64_t encoding = 0;
    for (int depth = 0;
         type && depth < MAX_DEPTH && (type->kind == PSC_TYPE_STRUCT || type->kind == PSC_TYPE_ARRAY);
         depth++)
        type = psc_type_descend(graph, type, &offset);
    return type && (type->kind == PSC_TYPE_UNION ||
                    (psc_die_number(&type->entry, DW_AT_encoding, &encoding) && encoding == DW_ATE_float));
}

static void keep_floats(struct psc_cast *cast)
{
    const struct psc_cfg *cfg = &cast->function->cfg;
    const uint32_t op = psc_cfg_op(cfg, cast->insn, PSC_OP_ACCESS);
    if (op == PSC_NO_INDEX || !(cfg->ops.items[op].c & PSC_ACCESS_FLAG_FLOAT))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < cast->count; i++)
        if (has_float_at(cast->function->graph, cast->types[i], (uint64_t)cast->shape.offset))
            cast->types[kept++] = cast->types[i];
    cast->count = kept;
}

static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* The length of the next word of snake_case or CamelCase, to which `*at` is moved. 0 at the end. */
static size_t next_word(const char **at)
{
    while (**at && !is_upper(**at) && !is_lower(**at))
        ++*at;
    const char *word = *at;
    size_t length = *word != '\0';
    if (length && is_upper(word[0]) && is_upper(word[1]))
        while (is_upper(word[length]) && !is_lower(word[length + 1]))
            length++;
    else
        while (is_lower(word[length]))
            length++;
    return length;
}

static bool has_word(const char *name, const char *word, size_t length)
{
    for (size_t size; name && (size = next_word(&name)); name += size)
        if (size == length && strncasecmp(name, word, length) == 0)
            return true;
    return false;
}

/* 1 if a function's name has a word of the type's own, and 1 more for one of the member's. */
static int score(const struct psc_cast *cast, struct psc_type_node *node, const char *name)
{
    const struct psc_data_type *type = psc_type_publish(cast->function->graph, node);
    const struct psc_data_type *base = psc_type_publish(cast->function->graph, cast->base);
    bool names_type = false, names_member = false;
    for (size_t size; type && base && (size = next_word(&name)); name += size) {
        if (size < MIN_WORD_SIZE || has_word(base->name, name, size))
            continue;
        names_type |= has_word(type->name, name, size);
        names_member |= has_word(psc_data_type_member(type, (uint64_t)cast->shape.offset), name, size);
    }
    return names_type + names_member;
}

/* A few instructions that are given one pointer to the base, such as `string_length(const object *)`. */
static bool is_accessor(const struct psc_cast *cast, Dwarf_Die *scope)
{
    struct psc_typed_function *function = cast->function;
    Dwarf_Addr base, start, end, size = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
        size += end - start;
    Dwarf_Die origin = *scope, child;
    size_t count = 0;
    psc_die_follow(scope, DW_AT_abstract_origin, &origin);
    for (int done = dwarf_child(&origin, &child); !done && size <= MAX_ACCESSOR_SIZE;
         done = dwarf_siblingof(&child, &child)) {
        struct psc_type_node *type = dwarf_tag(&child) == DW_TAG_formal_parameter
                                         ? psc_type_of_owner(function->graph, function->module, &child)
                                         : NULL;
        count +=
            type && type->kind == PSC_TYPE_POINTER && psc_type_target(function->graph, type) == cast->base;
    }
    return count == 1;
}

/* The types that the name speaks for must all get the member from one type. */
static struct psc_type_node *choose_by_name(const struct psc_cast *cast, const char *name)
{
    struct psc_type_graph *graph = cast->function->graph;
    struct psc_type_node *chosen = NULL;
    int best = 0;
    for (size_t i = 0; i < cast->count; i++) {
        const int points = score(cast, cast->types[i], name);
        struct psc_type_node *root = cast->types[i];
        for (size_t j = 0; j < cast->count && points >= best && points > 0; j++)
            root = psc_type_extends(graph, root, cast->types[j]) ? cast->types[j] : root;
        if (points > best || (points == best && root != chosen))
            chosen = points > best ? root : NULL;
        best = points > best ? points : best;
    }
    return chosen;
}

struct psc_type_node *psc_cast_choose(struct psc_cast *cast, Dwarf_Die *scope)
{
    struct psc_type_node *least = least_of(cast->function->graph, cast->types, cast->count);
    const size_t before = cast->count;
    if (least)
        return least;
    keep_floats(cast);
    least = least_of(cast->function->graph, cast->types, cast->count);
    /* The name of a larger function says little of each object that it touches. */
    const char *name = least || !scope ? NULL : dwarf_diename(scope);
    const bool is_narrowed = cast->count < before && cast->count <= FEW;
    return name && (is_narrowed || is_accessor(cast, scope)) ? choose_by_name(cast, name) : least;
}
