#include "base/strset.h"

#include <string.h>

struct key {
    const struct psc_strset *set;
    const char *string;
};

static bool matches(const void *context, uint32_t index)
{
    const struct key *key = context;
    return strcmp(key->set->strings.items[index], key->string) == 0;
}

static uint32_t hash_of(const char *string)
{
    return psc_hash_bytes(string, strlen(string));
}

uint32_t psc_strset_find(const struct psc_strset *set, const char *string)
{
    return psc_map_find(&set->index, hash_of(string), matches, &(struct key){set, string});
}

int64_t psc_strset_add(struct psc_strset *set, const char *string)
{
    const uint32_t found = psc_strset_find(set, string);
    if (found != PSC_MAP_NONE)
        return found;
    char *copy = psc_strdup(string);
    if (!copy || psc_array_reserve(&set->strings, 1) < 0 ||
        psc_map_add(&set->index, hash_of(string), set->strings.count) < 0) {
        free(copy);
        return -ENOMEM;
    }
    set->strings.items[set->strings.count] = copy;
    return (int64_t)set->strings.count++;
}

const char *psc_strset_intern(struct psc_strset *set, const char *string)
{
    const int64_t index = psc_strset_add(set, string);
    return index < 0 ? NULL : set->strings.items[index];
}

void psc_strset_release(struct psc_strset *set)
{
    PSC_EACH (string, &set->strings)
        free(*string);
    psc_array_release(&set->strings);
    psc_map_release(&set->index);
}
