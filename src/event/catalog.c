#include "event/catalog.h"

#include "base/ascii.h"
#include "base/options.h"

#include <math.h>
#include <string.h>

psc_catalog *psc_catalog_new(const psc_host *host)
{
    psc_host *own = host ? psc_host_retain(host) : psc_host_new(NULL);
    psc_catalog *catalog = own ? psc_calloc(1, sizeof *catalog) : NULL;
    if (!catalog) {
        psc_host_free(own);
        return NULL;
    }
    atomic_init(&catalog->references, 1);
    catalog->host = own;
    return catalog;
}

psc_catalog *psc_catalog_retain(const psc_catalog *catalog)
{
    if (!catalog)
        return psc_catalog_new(NULL);
    psc_catalog *shared = psc_unconst(catalog);
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void psc_catalog_free(psc_catalog *catalog)
{
    if (!catalog || atomic_fetch_sub(&catalog->references, 1) > 1)
        return;
    psc_definitions_release(&catalog->definitions);
    psc_array_release(&catalog->newest);
    psc_map_release(&catalog->names);
    psc_host_free(catalog->host);
    free(catalog);
}

const psc_host *psc_catalog_host(const psc_catalog *catalog)
{
    return catalog ? catalog->host : psc_fail_null(EINVAL, "a catalog that is NULL has no host");
}

static int check_name(const char *name)
{
    if (!name || !*name)
        return psc_fail(EINVAL, "an event or metric needs a name");
    if (strnlen(name, PSC_MAX_NAME_LENGTH + 1) > PSC_MAX_NAME_LENGTH)
        return psc_fail(ENAMETOOLONG, "the name '%.40s...' is longer than %d bytes", name,
                        PSC_MAX_NAME_LENGTH);
    if (*name == ' ' || name[strlen(name) - 1] == ' ')
        return psc_fail(EINVAL, "the name '%.200s' starts or ends with a space", name);
    for (const char *at = name; *at; at++) {
        if ((unsigned char)*at < ' ' || strchr(",{}/", *at))
            return psc_fail(EINVAL,
                            "the name '%.200s' cannot be used in a list of events: it holds a comma, "
                            "a brace, a slash or a control character",
                            name);
    }
    return 0;
}

int psc_definitions_add(struct psc_definitions *list, const struct psc_definition *definition)
{
    const int error = check_name(definition->name);
    if (error)
        return error;
    if (!isfinite(definition->scale))
        return psc_fail(EINVAL, "the scale of '%.200s' is not a finite number", definition->name);
    struct psc_definition copy = *definition;
    const char **strings[] = {&copy.name,  &copy.description, &copy.unit,   &copy.pmu,
                              &copy.terms, &copy.formula,     &copy.inputs, &copy.groups};
    size_t size = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(strings); i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
    char *next = psc_array_reserve(list, 1) < 0 ? NULL : psc_calloc(size, 1);
    if (!next)
        return -ENOMEM;
    for (size_t i = 0; i < PSC_COUNT_OF(strings); i++) {
        const char *string = *strings[i];
        *strings[i] = string && *string ? next : NULL;
        if (*strings[i])
            next = stpcpy(next, string) + 1;
    }
    copy.scale = copy.scale != 0 ? copy.scale : 1;
    list->items[list->count++] = copy;
    return 0;
}

void psc_definitions_release(struct psc_definitions *list)
{
    PSC_EACH (definition, list)
        free(psc_unconst(definition->name));
    psc_array_release(list);
}

static char fold(char character)
{
    return character == ':' ? '.' : psc_lower(character);
}

uint32_t psc_hash_name(const char *name)
{
    uint64_t sum = 0;
    for (; *name; name++)
        sum = (sum + (unsigned char)fold(*name)) * 0x100000001b3;
    return psc_hash_u64(sum, 0);
}

struct name_key {
    const psc_catalog *catalog;
    const char *name;
};

static bool has_name(const void *untyped_key, uint32_t slot)
{
    const struct name_key *key = untyped_key;
    const uint32_t index = key->catalog->newest.items[slot];
    if (index == PSC_MAP_NONE)
        return false;
    const char *a = key->name, *b = key->catalog->definitions.items[index].name;
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return !*a && !*b;
}

static uint32_t find_slot(const psc_catalog *catalog, const char *name)
{
    return psc_map_find(&catalog->names, psc_hash_name(name), has_name, &(struct name_key){catalog, name});
}

const struct psc_definition *psc_catalog_find(const psc_catalog *catalog, const char *name)
{
    const uint32_t slot = find_slot(catalog, name);
    return slot == PSC_MAP_NONE ? NULL : &catalog->definitions.items[catalog->newest.items[slot]];
}

const struct psc_definition *psc_catalog_older(const psc_catalog *catalog,
                                               const struct psc_definition *definition)
{
    return definition->older == PSC_MAP_NONE ? NULL : &catalog->definitions.items[definition->older];
}

/* Forgets the latest definition and leaves its strings alone. */
static const struct psc_definition *unlink_last(psc_catalog *catalog)
{
    const struct psc_definition *last = &catalog->definitions.items[catalog->definitions.count - 1];
    catalog->newest.items[find_slot(catalog, last->name)] = last->older;
    catalog->definitions.count--;
    return last;
}

void psc_catalog_truncate(psc_catalog *catalog, size_t count)
{
    while (catalog->definitions.count > count)
        free(psc_unconst(unlink_last(catalog)->name));
}

static int link_definition(psc_catalog *catalog, struct psc_definition definition)
{
    uint32_t slot = find_slot(catalog, definition.name);
    if (slot == PSC_MAP_NONE) {
        slot = (uint32_t)catalog->newest.count;
        if (psc_array_push(&catalog->newest, PSC_MAP_NONE) < 0 ||
            psc_map_add(&catalog->names, psc_hash_name(definition.name), slot) < 0)
            return -ENOMEM;
    }
    definition.older = catalog->newest.items[slot];
    if (psc_array_push(&catalog->definitions, definition) < 0)
        return -ENOMEM;
    catalog->newest.items[slot] = (uint32_t)catalog->definitions.count - 1;
    return 0;
}

int psc_catalog_adopt(psc_catalog *catalog, struct psc_definitions *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (link_definition(catalog, list->items[i]) < 0) {
            while (i--)
                unlink_last(catalog);
            return -ENOMEM;
        }
    }
    list->count = 0;
    return 0;
}

int psc_catalog_define_event(psc_catalog *catalog, const char *name, const psc_event_definition *definition)
{
    psc_event_definition event;
    int error = catalog ? psc_options_read(&event, definition)
                        : psc_fail(EINVAL, "cannot define an event: the catalog is NULL");
    if (error)
        return error;
    if (event.pmu && event.has_type)
        return psc_fail(EINVAL, "an event takes a PMU's name or its type, not both");
    if (event.type && !event.has_type)
        return psc_fail(EINVAL, "an event's type is used only with has_type; set that too");
    const struct psc_definition own = {
        .name = name,
        .description = event.description,
        .unit = event.unit,
        .pmu = event.pmu,
        .scale = event.scale,
        .has_type = event.has_type,
        .type = event.type,
        .config = {event.config, event.config1, event.config2},
        .terms = event.terms,
    };
    struct psc_definitions list = {0};
    error = psc_definitions_add(&list, &own);
    if (!error)
        error = psc_catalog_adopt(catalog, &list);
    psc_definitions_release(&list);
    return error;
}
