/* Turning the tree of a DWARF type into a flat list of byte ranges. */
#include "symbol/type.h"

#include "base/number.h"
#include "symbol/type_member.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#define VIRTUAL_BASES "(virtual bases)"

enum { MAX_PATH_SIZE = 1024, MAX_STEPS = 1 << 20 };

struct walk {
    struct psc_layout *layout;
    const char *type_name;
    unsigned steps;
    bool with_flexible_array;
    uint64_t alignment;
    bool has_virtual_base;    /* in the object that is being opened */
    char path[MAX_PATH_SIZE]; /* "outer.inner." */
};

/* Where a struct lies within the type that was asked for. */
struct place {
    uint64_t offset;
    size_t path_length;
    const char *base; /* the base class that is being opened, or NULL */
    int depth;
};

void psc_layout_release(struct psc_layout *layout)
{
    PSC_EACH (member, &layout->members)
        free(member->name);
    psc_array_release(&layout->members);
    layout->size = 0;
}

static int add_range(struct walk *walk, uint64_t offset, uint64_t size)
{
    if (size == 0)
        return 0;
    if (offset > walk->layout->size || size > walk->layout->size - offset)
        return psc_fail(EBADMSG, "the debug information puts '%s' outside its type '%s'; describe the type",
                        walk->path, walk->type_name);
    char *name = psc_strdup(walk->path);
    if (!name || psc_array_push(&walk->layout->members, (struct psc_layout_member){name, offset, size}) < 0) {
        free(name);
        return -ENOMEM;
    }
    return 0;
}

/* Names of this form belong to the compiler and the standard library. */
static bool is_reserved(const char *name)
{
    return name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

/* What the compiler adds to a class. */
static bool is_hidden(const char *name)
{
    return strncmp(name, "_vptr", strlen("_vptr")) == 0 || strcmp(name, VIRTUAL_BASES) == 0;
}

static void set_name(struct walk *walk, const struct place *place, const char *name)
{
    const bool is_inherited =
        place->base && !is_reserved(place->base) && !is_reserved(name) && !strstr(place->base, "<absl::");
    psc_snprintf(walk->path + place->path_length, sizeof walk->path - place->path_length, "%s%s%s%s",
                 place->path_length ? "." : "", is_inherited ? place->base : "", is_inherited ? "::" : "",
                 name);
}

static int add_members(struct walk *walk, Dwarf_Die *type, struct place place);

/* An object that is not a base of another. Its virtual bases follow all its other members, and DWARF does
 * not say where each of them lies. */
static int add_object(struct walk *walk, Dwarf_Die *type, struct place place, uint64_t size)
{
    const struct psc_layout *layout = walk->layout;
    const size_t first = layout->members.count;
    const bool of_outer = walk->has_virtual_base;
    walk->has_virtual_base = false;
    const int error = add_members(walk, type, place);
    const bool has_virtual_base = walk->has_virtual_base;
    walk->has_virtual_base = of_outer;
    if (error < 0 || !has_virtual_base)
        return error;

    uint64_t end = place.offset;
    for (size_t i = first; i < layout->members.count; i++) {
        const struct psc_layout_member *member = &layout->members.items[i];
        end = member->offset + member->size > end ? member->offset + member->size : end;
    }
    set_name(walk, &place, VIRTUAL_BASES);
    return end < place.offset + size ? add_range(walk, end, place.offset + size - end) : 0;
}

/* Opens a member that is a struct, unless all it holds is the insides of something like std::vector. */
static int add_nested(struct walk *walk, Dwarf_Die *type, struct place place, uint64_t size)
{
    struct psc_layout *layout = walk->layout;
    const size_t first = layout->members.count;
    const bool is_librarys = is_reserved(walk->path + place.path_length + (place.path_length > 0));
    place.path_length = strlen(walk->path);
    place.base = NULL;
    const int error = add_object(walk, type, place, size);
    if (error < 0 || layout->members.count == first)
        return error;
    for (size_t i = first; i < layout->members.count; i++) {
        const char *rest = layout->members.items[i].name + place.path_length;
        if (is_librarys && *rest) /* the user's type may lie deeper, as in a std::optional */
            rest = strrchr(rest, '.');
        if (rest && *rest && !is_reserved(rest + 1) && !is_hidden(rest + 1))
            return 0;
    }
    while (layout->members.count > first)
        free(layout->members.items[--layout->members.count].name);
    walk->path[place.path_length] = '\0';
    return add_range(walk, place.offset, size);
}

static int add_value(struct walk *walk, Dwarf_Die *type, struct place place, uint64_t size)
{
    return psc_die_is_struct(type) && !dwarf_hasattr(type, DW_AT_declaration)
               ? add_nested(walk, type, place, size)
               : add_range(walk, place.offset, size);
}

/* The slots of a B-tree's node, each by itself. */
static int add_elements(struct walk *walk, struct psc_die_member *member, struct place place)
{
    const uint64_t size = member->size / member->count;
    int error = 0;
    for (uint64_t i = 0; i < member->count && error == 0; i++, place.offset += size) {
        char name[64];
        psc_snprintf(name, sizeof name, "%s[%" PRIu64 "]", member->name, i);
        set_name(walk, &place, name);
        error = add_value(walk, &member->type, place, size);
    }
    return error;
}

/* It gets the size of one element, and may lie outside the struct. */
static int add_flexible(struct walk *walk, struct psc_die_member *member, struct place place)
{
    const uint64_t size = walk->layout->size;
    if (!walk->with_flexible_array || place.offset > size || size - place.offset >= walk->alignment)
        return 0;
    walk->layout->size = UINT64_MAX;
    const int error = add_range(walk, place.offset, member->element_size);
    walk->layout->size = size;
    return error;
}

static int add_member(struct walk *walk, struct psc_die_member *member, struct place place)
{
    walk->has_virtual_base |= member->is_virtual_base;
    if (member->is_virtual_base || !psc_die_open(&member->type))
        return 0;
    const char *name = member->is_base ? dwarf_diename(&member->type) : member->name;
    set_name(walk, &place, name ? name : "(unnamed)");
    place.offset += member->offset;
    if (member->bit_size)
        return name ? add_range(walk, place.offset, member->size) : 0;
    if (member->is_flexible)
        return add_flexible(walk, member, place);
    if (member->count)
        return add_elements(walk, member, place);
    if (psc_die_has_members(&member->type) && !dwarf_hasattr(&member->type, DW_AT_declaration) &&
        (member->is_base || !name)) {
        place.base = member->is_base ? name : place.base;
        return add_members(walk, &member->type, place);
    }
    return add_value(walk, &member->type, place, member->size);
}

static int add_members(struct walk *walk, Dwarf_Die *type, struct place place)
{
    struct psc_member_cursor cursor;
    struct psc_die_member member;
    place.depth++;
    for (psc_members_begin(&cursor, type); psc_members_next(&cursor, &member);) {
        if (place.depth > PSC_MAX_TYPE_DEPTH || ++walk->steps > MAX_STEPS)
            return psc_fail(E2BIG, "type '%s' is nested more than %d deep or has over %d parts; describe it",
                            walk->type_name, PSC_MAX_TYPE_DEPTH, MAX_STEPS);
        const int error = add_member(walk, &member, place);
        if (error < 0)
            return error;
    }
    return 0;
}

/* "_M_storage.second.id" is "second.id": the user's names need no path through the library's. */
static void drop_library_names(char *path)
{
    const char *last = strrchr(path, '.');
    if (!last || is_reserved(last + 1))
        return;
    for (char *at = path, *dot; (dot = strchr(at, '.'));) {
        if (strncmp(at, "_M_", 3) == 0 || strncmp(at, "__value_.", 9) == 0 || strncmp(at, "__cc", 4) == 0)
            memmove(at, dot + 1, strlen(dot));
        else
            at = dot + 1;
    }
}

/* Members at one offset stay in the order of their declaration. */
static int compare_members(const void *left, const void *right, void *context)
{
    const struct psc_layout_member *members = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (members[a].offset != members[b].offset)
        return members[a].offset < members[b].offset ? -1 : 1;
    return a < b ? -1 : 1;
}

/* Adds `member` after the last of `layout`, or joins the two if they share a byte. */
static int append_or_join(struct psc_layout *layout, struct psc_layout_member *member)
{
    struct psc_layout_member *last = layout->members.items + layout->members.count;
    if (layout->members.count == 0 || member->offset >= last[-1].offset + last[-1].size) {
        layout->members.items[layout->members.count++] = *member;
        member->name = NULL;
        return 0;
    }
    last--;
    if (member->offset + member->size > last->offset + last->size)
        last->size = member->offset + member->size - last->offset;
    if (strlen(last->name) >= MAX_PATH_SIZE)
        return 0;
    char *name = psc_strprintf("%s|%s", last->name, member->name);
    if (!name)
        return -ENOMEM;
    free(last->name);
    last->name = name;
    return 0;
}

static int sort_and_join(struct psc_layout *layout)
{
    const size_t count = layout->members.count;
    struct psc_layout joined = {.size = layout->size};
    uint32_t *order = psc_calloc(count, sizeof *order);
    if (!order || psc_array_reserve(&joined.members, count + 1) < 0) {
        free(order);
        return -ENOMEM;
    }
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_members, layout->members.items);

    int error = 0;
    for (size_t i = 0; i < count && error == 0; i++)
        error = append_or_join(&joined, &layout->members.items[order[i]]);
    free(order);
    psc_layout_release(layout);
    *layout = joined;
    return error;
}

int psc_layout_flatten(struct psc_layout *layout, Dwarf_Die *type, const char *name, bool with_flexible_array)
{
    Dwarf_Die peeled = *type;
    if (!psc_die_open(&peeled) || !psc_die_size(&peeled, &layout->size)) {
        layout->size = 0;
        return 0;
    }
    struct walk walk = {.layout = layout,
                        .type_name = name,
                        .with_flexible_array = with_flexible_array,
                        .alignment = with_flexible_array ? psc_die_alignment(&peeled) : 0,
                        .path = "value"};
    const int error = psc_die_has_members(&peeled)
                          ? add_object(&walk, &peeled, (struct place){0}, layout->size)
                          : add_range(&walk, 0, layout->size);
    if (error < 0)
        return error;
    PSC_EACH (member, &layout->members)
        drop_library_names(member->name);
    return sort_and_join(layout);
}
