/* Types that are described by call. */
#include "memory/analyzer.h"

#include <search.h>
#include <string.h>

int psc_check_name(const char *what, const char *name)
{
    if (!name || !*name)
        return psc_fail(EINVAL, "a %s needs a name", what);
    if (strnlen(name, PSC_MAX_NAME + 1) > PSC_MAX_NAME)
        return psc_fail(EINVAL, "the name of the %s '%.40s...' is longer than %d bytes", what, name,
                        PSC_MAX_NAME);
    return 0;
}

psc_type *psc_type_new(const char *name, size_t size)
{
    if (psc_check_name("type", name) < 0)
        return NULL;
    if (size == 0 || size > PTRDIFF_MAX)
        return psc_fail_null(EINVAL, "type '%s' cannot have a size of %zu bytes", name, size);

    psc_type *type = psc_calloc(1, sizeof *type);
    if (!type)
        return NULL;
    type->size = size;
    type->name = psc_strdup(name);
    if (!type->name) {
        free(type);
        return NULL;
    }
    return type;
}

static void leave_alone(void *member)
{
    (void)member;
}

void psc_type_free(psc_type *type)
{
    if (!type)
        return;
    tdestroy(type->by_name, leave_alone);
    tdestroy(type->by_offset, free);
    psc_array_release(&type->members);
    free(type->name);
    free(type);
}

size_t psc_type_size(const psc_type *type)
{
    return type ? type->size : 0;
}

/* Members that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const psc_member *a = left, *b = right;
    return a->offset + a->size <= b->offset ? -1 : b->offset + b->size <= a->offset;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const psc_member *)left)->name, ((const psc_member *)right)->name);
}

static int compare_pointed_ranges(const void *left, const void *right)
{
    return compare_ranges(*(psc_member *const *)left, *(psc_member *const *)right);
}

const psc_member *psc_type_member(const psc_type *type, size_t index)
{
    if (!type || index >= type->members.count)
        return NULL;
    if (type->is_unsorted) {
        qsort(type->members.items, type->members.count, sizeof(psc_member *), compare_pointed_ranges);
        ((psc_type *)(uintptr_t)type)->is_unsorted = false;
    }
    return type->members.items[index];
}

size_t psc_type_member_count(const psc_type *type)
{
    return type ? type->members.count : 0;
}

static int check_room(const psc_type *type, const psc_member *member)
{
    if (tfind(member, &type->by_name, compare_names))
        return psc_fail(EEXIST, "type '%s' already has a member '%s'", type->name, member->name);
    if (member->size == 0)
        return psc_fail(EINVAL, "member '%s' of '%s' has no bytes", member->name, type->name);
    if (member->offset > type->size || member->size > type->size - member->offset)
        return psc_fail(EINVAL, "member '%s' (%zu bytes at offset %zu) passes the end of '%s' (%zu bytes)",
                        member->name, member->size, member->offset, type->name, type->size);
    psc_member *const *other = tfind(member, &type->by_offset, compare_ranges);
    if (other)
        return psc_fail(EINVAL,
                        "member '%s' of '%s' (%zu bytes at offset %zu) overlaps '%s' (%zu bytes at offset "
                        "%zu); describe a union as one member",
                        member->name, type->name, member->size, member->offset, (*other)->name,
                        (*other)->size, (*other)->offset);
    return 0;
}

static int insert_member(psc_type *type, const psc_member *given)
{
    const size_t name_size = strlen(given->name) + 1;
    psc_member *member =
        psc_array_reserve(&type->members, 1) < 0 ? NULL : psc_calloc(1, sizeof *member + name_size);
    if (!member)
        return -ENOMEM;
    *member = (psc_member){memcpy(member + 1, given->name, name_size), given->offset, given->size};
    if (!tsearch(member, &type->by_name, compare_names) ||
        !tsearch(member, &type->by_offset, compare_ranges)) {
        tdelete(member, &type->by_name, compare_names);
        free(member);
        return psc_fail_memory();
    }
    type->members.items[type->members.count++] = member;
    if (member->offset < type->members_end)
        type->is_unsorted = true;
    else
        type->members_end = member->offset + member->size;
    return 0;
}

int psc_type_add_member(psc_type *type, const char *name, size_t offset, size_t size)
{
    if (!type)
        return psc_fail(EINVAL, "cannot add a member: the type is NULL");
    if (psc_check_name("member", name) < 0)
        return -EINVAL;
    if (type->members.count == PSC_MAX_MEMBERS)
        return psc_fail(E2BIG, "type '%s' has more than %d members; describe an array as one", type->name,
                        PSC_MAX_MEMBERS);
    const psc_member member = {name, offset == PSC_NEXT_OFFSET ? type->members_end : offset, size};
    const int error = check_room(type, &member);
    return error < 0 ? error : insert_member(type, &member);
}
