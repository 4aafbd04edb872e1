#include "symbol/spaces.h"

#include "symbol/module.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

struct process_key {
    const struct psc_spaces *spaces;
    pid_t process;
};

static bool is_process(const void *key, uint32_t index)
{
    const struct process_key *wanted = key;
    return wanted->spaces->all.items[index].process == wanted->process;
}

static uint32_t index_of(const struct psc_spaces *spaces, pid_t process)
{
    const struct process_key key = {spaces, process};
    return psc_map_find(&spaces->by_process, psc_hash_u64((uint32_t)process, 0), is_process, &key);
}

const struct psc_space *psc_spaces_find(const struct psc_spaces *spaces, pid_t process)
{
    static const struct psc_space no_user = {.version = 0};
    static const struct psc_space no_kernel = {.process = PSC_KERNEL_PROCESS, .version = UINT64_MAX};
    const uint32_t index = index_of(spaces, process);
    if (index != PSC_MAP_NONE)
        return &spaces->all.items[index];
    return process == PSC_KERNEL_PROCESS ? &no_kernel : &no_user;
}

static struct psc_space *find_or_add(struct psc_spaces *spaces, pid_t process)
{
    const uint32_t index = index_of(spaces, process);
    if (index != PSC_MAP_NONE)
        return &spaces->all.items[index];
    if (psc_array_reserve(&spaces->all, 1) < 0 ||
        psc_map_add(&spaces->by_process, psc_hash_u64((uint32_t)process, 0), spaces->all.count) < 0)
        return NULL;
    struct psc_space *space = &spaces->all.items[spaces->all.count++];
    *space = (struct psc_space){.process = process, .version = ++spaces->last_version};
    return space;
}

/*
 * Databases and runtimes copy their code onto huge pages, at the same address. Memory that merely takes the
 * place of an unloaded library is not so aligned, and the program itself is never unloaded.
 */
static bool is_moved_code(const struct psc_space *space, const struct psc_space_change *change,
                          const struct psc_code_range *old)
{
    const struct psc_code_range *range = &change->range;
    if (!change->is_anonymous || old->module->kind != PSC_MODULE_FILE)
        return false;
    return old->module == space->program ||
           ((range->start | range->end) % HUGE_PAGE_SIZE == 0 && range->start + HUGE_PAGE_SIZE > old->start &&
            range->end < old->end + HUGE_PAGE_SIZE);
}

/* The kernel reports no unmapping: a range ends when another takes its place, in whole or in part. */
static int map_range(struct psc_spaces *spaces, struct psc_space *space,
                     const struct psc_space_change *change)
{
    struct psc_module *module = change->range.module;
    const struct psc_code_range *old = psc_range_tree_next(space->ranges, change->range.start);
    const bool overlaps = old && old->start < change->range.end;
    if (overlaps ? is_moved_code(space, change, old) : !module)
        return 0;
    if (module && module->kind == PSC_MODULE_FILE && !space->program)
        space->program = module;
    if (module && module->kind == PSC_MODULE_JITDUMP)
        space->jitdump = module;
    space->version = ++spaces->last_version;
    return psc_range_tree_put(&space->ranges, &change->range);
}

int psc_spaces_apply(struct psc_spaces *spaces, const struct psc_space_change *change)
{
    struct psc_space *space = find_or_add(spaces, change->process);
    if (!space)
        return -ENOMEM;
    if (change->kind == PSC_SPACE_MAP)
        return map_range(spaces, space, change);

    struct psc_space fresh = {0};
    if (change->kind == PSC_SPACE_FORK)
        fresh = *psc_spaces_find(spaces, change->parent);
    fresh.process = change->process;
    fresh.version = ++spaces->last_version;
    fresh.ranges = psc_range_tree_copy(fresh.ranges);
    psc_range_tree_free(space->ranges);
    *space = fresh;
    return 0;
}

void psc_spaces_release(struct psc_spaces *spaces)
{
    PSC_EACH (space, &spaces->all)
        psc_range_tree_free(space->ranges);
    psc_array_release(&spaces->all);
    psc_map_release(&spaces->by_process);
}
