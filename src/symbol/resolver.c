#include "symbol/resolver.h"

#include "base/options.h"
#include "recording/access.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

/* A place that was asked for by name must be there: else every name would be missing for a typing error. */
static int check_path(const char *what, const char *path, bool is_directory)
{
    struct stat status;
    if (path && stat(path, &status) < 0)
        return psc_fail(errno, "cannot use %s as %s: %m", path, what);
    if (path && is_directory != S_ISDIR(status.st_mode))
        return psc_fail(is_directory ? ENOTDIR : EISDIR, "cannot use %s as %s: %m", path, what);
    return 0;
}

static int take_options(struct psc_resolver *resolver, const psc_recording *recording,
                        const psc_symbols_options *given)
{
    psc_symbols_options *options = &resolver->options;
    if (psc_options_read(options, given) < 0 || check_path("symfs", options->symfs, true) < 0 ||
        check_path("the debug directory", options->debug_directory, true) < 0 ||
        check_path("kallsyms", options->kallsyms, false) < 0)
        return psc_negative_errno();

    const psc_host *host = psc_recording_host(recording);
    const char *release = host ? psc_host_describe(host)->kernel : "";
    const char **strings[] = {&options->symfs, &options->debug_directory, &options->kallsyms, &release};
    for (size_t i = 0; i < PSC_COUNT_OF(strings); i++) {
        if (*strings[i] && !(resolver->strings[i] = psc_strdup(*strings[i])))
            return -ENOMEM;
        *strings[i] = resolver->strings[i];
    }

    size_t size = 0;
    const uint8_t *kernel_id = psc_recording_build_id(recording, "[kernel.kallsyms]", &size);
    const psc_recording_facts *facts = psc_recording_describe(recording);
    resolver->has_monotonic_time = facts->clock == CLOCK_MONOTONIC;
    resolver->modules = (struct psc_modules){.search = {options->symfs, options->debug_directory, false},
                                             .kallsyms = options->kallsyms,
                                             .kernel_release = release,
                                             .kernel_build_id = psc_build_id(kernel_id, kernel_id ? size : 0),
                                             .recording_time = facts->first_time};
    return 0;
}

/* An event that names no limit had the sysctl's, which files do not record and few people change. */
static int read_callchain_limits(struct psc_resolver *resolver, const psc_recording *recording)
{
    const psc_host *host = psc_recording_host(recording);
    const int32_t sysctl = host ? psc_host_describe(host)->max_stack_depth : PSC_UNKNOWN;
    const uint32_t usual = sysctl > 0 ? (uint32_t)sysctl : PERF_MAX_STACK_DEPTH;
    for (size_t i = 0; psc_recording_event(recording, i); i++) {
        const uint32_t own = psc_recording_attr(recording, i)->sample_max_stack;
        if (psc_array_push(&resolver->callchain_limits, own ? own : usual) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_unknown_modules(struct psc_resolver *resolver)
{
    const psc_mapping user = {.path = "[unknown]"};
    const psc_mapping kernel = {.path = "[kernel.kallsyms]", .process_id = PSC_KERNEL_PROCESS};
    resolver->unknown = psc_modules_add(&resolver->modules, &user);
    resolver->unknown_kernel = psc_modules_add(&resolver->modules, &kernel);
    return resolver->unknown && resolver->unknown_kernel ? 0 : -ENOMEM;
}

struct psc_resolver *psc_resolver_new(const psc_recording *recording, const psc_symbols_options *options)
{
    if (!recording)
        return psc_fail_null(EINVAL, "no recording was given");
    struct psc_resolver *resolver = psc_calloc(1, sizeof *resolver);
    if (!resolver)
        return NULL;
    int error = take_options(resolver, recording, options);
    if (!error)
        error = read_callchain_limits(resolver, recording);
    if (!error)
        error = add_unknown_modules(resolver);
    if (!error)
        return resolver;
    psc_resolver_free(resolver);
    errno = -error;
    return NULL;
}

struct psc_resolver *psc_resolver_new_live(void)
{
    struct psc_resolver *resolver = psc_calloc(1, sizeof *resolver);
    if (!resolver)
        return NULL;
    resolver->is_live = resolver->modules.search.is_offline = true;
    if (add_unknown_modules(resolver) == 0)
        return resolver;
    psc_resolver_free(resolver);
    errno = ENOMEM;
    return NULL;
}

void psc_resolver_free(struct psc_resolver *resolver)
{
    if (!resolver)
        return;
    PSC_EACH (site, &resolver->sites) {
        free(site->frames);
        free(site->rules);
    }
    PSC_EACH (name, &resolver->names)
        free(name->text);
    psc_array_release(&resolver->sites);
    psc_array_release(&resolver->names);
    psc_array_release(&resolver->stack);
    psc_array_release(&resolver->callchain_limits);
    psc_map_release(&resolver->site_index);
    psc_map_release(&resolver->name_index);
    psc_spaces_release(&resolver->spaces);
    psc_modules_release(&resolver->modules);
    for (size_t i = 0; i < PSC_COUNT_OF(resolver->strings); i++)
        free(resolver->strings[i]);
    free(resolver);
}

static int read_mapping(struct psc_resolver *resolver, const psc_mapping *mapping,
                        struct psc_space_change *change)
{
    struct psc_code_range *range = &change->range;
    change->kind = PSC_SPACE_MAP;
    change->process = mapping->process_id;
    range->start = mapping->address;
    if (__builtin_add_overflow(mapping->address, mapping->length, &range->end))
        range->end = UINT64_MAX;
    if (range->start == range->end)
        return 0;
    change->is_anonymous = psc_is_anonymous(mapping);
    if (!(mapping->protection & PROT_EXEC) && mapping->process_id != PSC_KERNEL_PROCESS)
        return 1;

    range->module = psc_modules_add(&resolver->modules, mapping);
    if (!range->module)
        return -ENOMEM;
    const enum psc_module_kind kind = range->module->kind;
    range->offset = kind == PSC_MODULE_FILE   ? mapping->file_offset
                    : kind == PSC_MODULE_VDSO ? 0
                                              : mapping->address;
    return 1;
}

int psc_resolver_read_change(struct psc_resolver *resolver, const psc_sample *record,
                             struct psc_space_change *change)
{
    *change = (struct psc_space_change){.time = record->timestamp};
    if (record->kind == PSC_RECORD_MAPPING)
        return record->mode >= PSC_MODE_HYPERVISOR ? 0 : read_mapping(resolver, record->mapping, change);
    if (record->kind != PSC_RECORD_TASK)
        return 0;

    const psc_task *task = record->task;
    change->kind = task->change == PSC_TASK_EXEC ? PSC_SPACE_EXEC : PSC_SPACE_FORK;
    change->process = task->process_id;
    change->parent = task->parent_process_id;
    return task->change == PSC_TASK_EXEC ||
           (task->change == PSC_TASK_FORK && change->process != change->parent);
}

int psc_resolver_update(struct psc_resolver *resolver, const psc_sample *record)
{
    struct psc_space_change change;
    const int found = psc_resolver_read_change(resolver, record, &change);
    return found > 0 ? psc_spaces_apply(&resolver->spaces, &change) : found;
}

struct site_key {
    const struct psc_resolver *resolver;
    struct psc_site site;
};

static bool is_site(const void *key, uint32_t index)
{
    const struct site_key *wanted = key;
    const struct psc_site *site = &wanted->resolver->sites.items[index];
    return site->module == wanted->site.module && site->offset == wanted->site.offset;
}

static int64_t add_site(struct psc_resolver *resolver, struct psc_module *module, uint64_t offset)
{
    const struct site_key key = {resolver, {.module = module, .offset = offset}};
    const uint32_t hash = psc_hash_u64(key.site.offset, psc_hash_u64((uintptr_t)key.site.module, 0));
    const uint32_t index = psc_map_find(&resolver->site_index, hash, is_site, &key);
    if (index != PSC_MAP_NONE)
        return index;
    if (psc_array_reserve(&resolver->sites, 1) < 0 ||
        psc_map_add(&resolver->site_index, hash, resolver->sites.count) < 0)
        return -ENOMEM;
    resolver->sites.items[resolver->sites.count] = key.site;
    return (int64_t)resolver->sites.count++;
}

/* The jitdump knows when code came, and its lines. Else the place is the address, for the perf map to name.
 */
static int64_t add_generated_site(struct psc_resolver *resolver, const struct psc_space *space,
                                  struct psc_module *memory, uint64_t address)
{
    struct psc_module *dump = resolver->is_live ? NULL : space->jitdump;
    const int error = dump ? psc_module_open(&resolver->modules, dump) : 0;
    if (error)
        return error;
    if (dump && dump->jit) {
        const bool is_timed = resolver->has_monotonic_time && dump->jit->has_monotonic_times;
        const struct psc_jit_function *function =
            psc_jit_at_address(dump->jit, address, is_timed ? resolver->time : UINT64_MAX);
        if (function)
            return add_site(resolver, dump, function->file_offset + (address - function->start));
    }
    if (memory->identity.process != space->process && !resolver->is_live)
        memory = psc_modules_inherit(&resolver->modules, memory, space->process);
    return memory ? add_site(resolver, memory, address) : -ENOMEM;
}

int64_t psc_resolver_find_site(struct psc_resolver *resolver, const struct psc_space *space, uint64_t address)
{
    const struct psc_code_range *range = psc_space_range(space, address);
    if (range && range->module->kind == PSC_MODULE_ANONYMOUS)
        return add_generated_site(resolver, space, range->module, address);
    if (range)
        return add_site(resolver, range->module, range->offset + (address - range->start));
    if (space->process == PSC_KERNEL_PROCESS)
        return add_site(resolver, resolver->unknown_kernel, address);
    /* A walk of frame pointers that are none yields any number of addresses: they share one site. */
    return add_site(resolver, resolver->unknown, 0);
}

int64_t psc_resolver_import_site(struct psc_resolver *into, const struct psc_resolver *from, uint32_t site)
{
    const struct psc_site *original = &from->sites.items[site];
    struct psc_module *module = psc_modules_import(&into->modules, original->module);
    return module ? add_site(into, module, original->offset) : -ENOMEM;
}

void psc_resolver_rewind(struct psc_resolver *resolver)
{
    psc_spaces_release(&resolver->spaces);
}

int64_t psc_resolver_site(struct psc_resolver *resolver, pid_t process, uint64_t address)
{
    const struct psc_space *space = psc_spaces_find(&resolver->spaces, process);
    if (psc_is_kernel_address(address) && !psc_space_range(space, address)) /* [vsyscall] is up there too */
        space = psc_spaces_find(&resolver->spaces, PSC_KERNEL_PROCESS);
    return psc_resolver_site_in(resolver, space, address);
}
