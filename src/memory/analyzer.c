/* Keeping types, and logging instances. Nothing here looks at other instances: the index does. */
#include "memory/analyzer.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/options.h"
#include "memory/archive.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ENTRIES = INT32_MAX };

static const struct psc_log_detail one_for_ever = {.count = 1, .until = UINT64_MAX};

psc_analyzer *psc_analyzer_new(void)
{
    psc_analyzer *analyzer = psc_calloc(1, sizeof *analyzer);
    if (analyzer && psc_array_push(&analyzer->logs, (struct psc_instance_log){0}) < 0) {
        free(analyzer);
        return NULL;
    }
    if (analyzer)
        psc_archive_init(&analyzer->archive);
    return analyzer;
}

void psc_analyzer_free(psc_analyzer *analyzer)
{
    PSC_DEFER_CANCEL();
    if (!analyzer)
        return;
    PSC_EACH (type, &analyzer->types)
        psc_type_free(*type);
    PSC_EACH (tagged, &analyzer->tagged)
        free(tagged->tag);
    PSC_EACH (log, &analyzer->logs)
        psc_log_release(log);
    psc_array_release(&analyzer->types);
    psc_array_release(&analyzer->tagged);
    psc_array_release(&analyzer->logs);
    psc_store_release(&analyzer->archive.store);
    psc_map_release(&analyzer->type_map);
    psc_map_release(&analyzer->tagged_map);
    psc_map_release(&analyzer->log_map);
    free(analyzer);
}

/* What the three maps are searched by. */
struct key {
    const psc_analyzer *analyzer;
    const psc_type *type;
    const char *name;
    int32_t process_id;
};

static bool is_type(const void *context, uint32_t index)
{
    const struct key *key = context;
    return strcmp(key->analyzer->types.items[index]->name, key->name) == 0;
}

static bool is_tagged(const void *context, uint32_t index)
{
    const struct key *key = context;
    const struct psc_tagged_type *tagged = &key->analyzer->tagged.items[index];
    return tagged->type == key->type && (*key->name ? strcmp(tagged->tag, key->name) == 0 : !*tagged->tag);
}

static bool is_log(const void *context, uint32_t index)
{
    const struct key *key = context;
    return key->analyzer->logs.items[index].process_id == key->process_id;
}

static uint32_t hash_name(const char *name)
{
    return psc_hash_bytes(name, strlen(name));
}

static psc_type *find_type(const psc_analyzer *analyzer, const char *name)
{
    const struct key key = {.analyzer = analyzer, .name = name};
    const uint32_t index = psc_map_find(&analyzer->type_map, hash_name(name), is_type, &key);
    return index == PSC_MAP_NONE ? NULL : analyzer->types.items[index];
}

psc_type *psc_analyzer_find_type(psc_analyzer *analyzer, const char *name)
{
    if (!analyzer)
        return psc_fail_null(EINVAL, "cannot find a type: the analyzer is NULL");
    if (psc_check_name("type", name) < 0)
        return NULL;
    psc_type *type = find_type(analyzer, name);
    return type ? type : psc_fail_null(ENOENT, "the analyzer has no type '%s'; add or load it first", name);
}

psc_type *psc_analyzer_adopt(psc_analyzer *analyzer, psc_type *type)
{
    if (!analyzer) {
        psc_set_error(EINVAL, "cannot add the type '%s': the analyzer is NULL", type->name);
    } else if (find_type(analyzer, type->name)) {
        psc_set_error(EEXIST, "the analyzer already has a type '%s'; psc_analyzer_find_type() returns it",
                      type->name);
    } else if (psc_array_reserve(&analyzer->types, 1) == 0 &&
               psc_map_add(&analyzer->type_map, hash_name(type->name), analyzer->types.count) == 0) {
        type->analyzer = analyzer;
        return analyzer->types.items[analyzer->types.count++] = type;
    }
    psc_type_free(type);
    return NULL;
}

psc_type *psc_analyzer_add_type(psc_analyzer *analyzer, const char *name, size_t size)
{
    psc_type *type = psc_type_new(name, size);
    return type ? psc_analyzer_adopt(analyzer, type) : NULL;
}

static int add_tagged(psc_analyzer *analyzer, const struct key *key, uint32_t hash)
{
    if (*key->name && psc_check_name("tag", key->name) < 0)
        return -EINVAL;
    char *tag = psc_strdup(key->name);
    if (!tag || psc_array_reserve(&analyzer->tagged, 1) < 0 ||
        psc_map_add(&analyzer->tagged_map, hash, analyzer->tagged.count) < 0) {
        free(tag);
        return -ENOMEM;
    }
    find_type(analyzer, key->type->name)->tag_count++;
    analyzer->last_tagged = (uint32_t)analyzer->tagged.count;
    analyzer->tagged.items[analyzer->tagged.count++] = (struct psc_tagged_type){key->type, tag, 0};
    return 0;
}

/* Sets `last_tagged`. Instances mostly come in long runs of one type and tag. */
static int select_tagged(psc_analyzer *analyzer, const psc_type *type, const char *tag)
{
    const struct key key = {.analyzer = analyzer, .type = type, .name = tag ? tag : ""};
    if (analyzer->tagged.count > 0 && is_tagged(&key, analyzer->last_tagged))
        return 0;
    const uint32_t hash = psc_hash_u64((uintptr_t)type, hash_name(key.name));
    const uint32_t found = psc_map_find(&analyzer->tagged_map, hash, is_tagged, &key);
    if (found == PSC_MAP_NONE)
        return add_tagged(analyzer, &key, hash);
    analyzer->last_tagged = found;
    return 0;
}

uint32_t psc_analyzer_find_log(const psc_analyzer *analyzer, int32_t process_id)
{
    const struct key key = {.analyzer = analyzer, .process_id = process_id};
    return psc_map_find(&analyzer->log_map, psc_hash_u64((uint32_t)process_id, 0), is_log, &key);
}

static struct psc_instance_log *select_log(psc_analyzer *analyzer, int32_t process_id)
{
    if (process_id == 0)
        return &analyzer->logs.items[0];
    const uint32_t found = psc_analyzer_find_log(analyzer, process_id);
    if (found != PSC_MAP_NONE)
        return &analyzer->logs.items[found];
    if (process_id == getpid())
        return &analyzer->logs.items[0];

    if (analyzer->logs.count == PSC_MAX_PROCESSES)
        return psc_fail_null(E2BIG, "instances are registered for more than %d processes", PSC_MAX_PROCESSES);
    if (psc_array_reserve(&analyzer->logs, 1) < 0 ||
        psc_map_add(&analyzer->log_map, psc_hash_u64((uint32_t)process_id, 0), analyzer->logs.count) < 0)
        return NULL;
    analyzer->logs.items[analyzer->logs.count] = (struct psc_instance_log){.process_id = process_id};
    return &analyzer->logs.items[analyzer->logs.count++];
}

int psc_log_append(struct psc_instance_log *log, struct psc_log_entry entry,
                   const struct psc_log_detail *detail)
{
    if (log->entries.count == MAX_ENTRIES)
        return psc_fail(E2BIG, "more than %d registrations; register arrays as one", MAX_ENTRIES);
    if (psc_array_reserve(&log->entries, 1) < 0 ||
        (log->details.count == 0 && psc_array_push(&log->details, one_for_ever) < 0))
        return -ENOMEM;
    const bool has_times = detail->from != 0 || detail->until != UINT64_MAX;
    entry.detail = has_times || detail->count != 1 ? (uint32_t)log->details.count : 0;
    if (entry.detail && psc_array_push(&log->details, *detail) < 0)
        return -ENOMEM;
    log->has_times |= has_times;
    log->entries.items[log->entries.count++] = entry;
    return 0;
}

void psc_log_release(struct psc_instance_log *log)
{
    psc_array_release(&log->entries);
    psc_array_release(&log->details);
    psc_array_release(&log->vacated);
}

/* Never the same twice, so that the order of the calls is the order of their times. */
static uint64_t tick(psc_analyzer *analyzer)
{
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    return analyzer->last_time = now > analyzer->last_time ? now : analyzer->last_time + 1;
}

static int check_instances(const psc_analyzer *analyzer, const psc_type *type, uint64_t address, size_t count)
{
    uint64_t bytes;
    if (!analyzer || !type)
        return psc_fail(EINVAL, "cannot register instances: the %s is NULL", analyzer ? "type" : "analyzer");
    if (type->analyzer != analyzer)
        return psc_fail(EINVAL, "type '%s' belongs to another analyzer", type->name);
    if (address == 0 && count > 0)
        return psc_fail(EINVAL, "cannot register a '%s' at a null address", type->name);
    if (__builtin_mul_overflow(count, type->size, &bytes) || bytes > UINT64_MAX - address)
        return psc_fail(EINVAL, "%zu instances of '%s' at %#" PRIx64 " pass the end of the address space",
                        count, type->name, address);
    return 0;
}

static int annotate(psc_analyzer *analyzer, const psc_type *type, uint64_t address, size_t count,
                    const psc_instance_options *options)
{
    int error = check_instances(analyzer, type, address, count);
    if (error < 0 || count == 0 || (error = select_tagged(analyzer, type, options->tag)) < 0)
        return error;
    struct psc_instance_log *log = select_log(analyzer, options->process_id);
    if (!log)
        return psc_negative_errno();

    struct psc_log_detail detail = {count, options->from, options->until ? options->until : UINT64_MAX,
                                    false};
    if (analyzer->last_time && log->process_id == 0 && !options->from && !options->until) {
        detail.from = tick(analyzer);
        detail.from_if_reused = true;
    }
    error = psc_log_append(log, (struct psc_log_entry){.start = address, .tagged = analyzer->last_tagged},
                           &detail);
    if (error == 0)
        analyzer->tagged.items[analyzer->last_tagged].instances += count;
    return error;
}

int psc_analyzer_annotate(psc_analyzer *analyzer, const psc_type *type, const void *address, size_t count,
                          const char *tag)
{
    return annotate(analyzer, type, (uintptr_t)address, count, PSC_OPTS(psc_instance_options, .tag = tag));
}

int psc_analyzer_annotate_at(psc_analyzer *analyzer, const psc_type *type, uint64_t address, size_t count,
                             const psc_instance_options *options)
{
    psc_instance_options own;
    const int error = psc_options_read(&own, options);
    if (error < 0)
        return error;
    if (own.process_id < PSC_EVERY_PROCESS)
        return psc_fail(EINVAL, "%" PRId32 " is not a process id", own.process_id);
    if (own.from >= (own.until ? own.until : UINT64_MAX))
        return psc_fail(EINVAL, "an instance cannot live from %" PRIu64 " until %" PRIu64, own.from,
                        own.until);
    return annotate(analyzer, type, address, count, &own);
}

int psc_analyzer_retire(psc_analyzer *analyzer, const void *address)
{
    if (!analyzer || !address)
        return psc_fail(EINVAL, "cannot retire %s",
                        analyzer ? "a null address" : "an instance: the analyzer is NULL");
    const int error =
        psc_log_append(&analyzer->logs.items[0],
                       (struct psc_log_entry){.start = (uintptr_t)address, .tagged = PSC_RETIREMENT},
                       &(struct psc_log_detail){.until = tick(analyzer)});
    return error < 0 ? error : psc_archive_note_retirement(analyzer);
}
