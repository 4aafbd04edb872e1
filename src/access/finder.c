/* The modules and functions that have been read. */
#include "access/site.h"

#include "symbol/source.h"

#include <dwarf.h>

bool psc_access_can_decode(psc_architecture architecture)
{
    return architecture == psc_arch_native()->architecture;
}

struct psc_access_finder *psc_access_finder_new(struct psc_resolver *resolver, bool with_types)
{
    struct psc_access_finder *finder = psc_calloc(1, sizeof *finder);
    if (!finder)
        return NULL;
    *finder =
        (struct psc_access_finder){.resolver = resolver, .arch = psc_arch_native(), .with_types = with_types};
    finder->decoder = finder->arch->open();
    if (finder->decoder)
        return finder;
    free(finder);
    errno = ENOMEM;
    return NULL;
}

static void free_site(struct psc_sampled_site *site)
{
    PSC_EACH (candidate, &site->candidates)
        if (site->caller == PSC_NO_INDEX)
            free(candidate->path.equations);
    psc_array_release(&site->candidates);
    psc_array_release(&site->neighbours);
    free(site);
}

void psc_access_finder_free(struct psc_access_finder *finder)
{
    if (!finder)
        return;
    PSC_EACH (site, &finder->sites)
        free_site(*site);
    PSC_EACH (function, &finder->functions) {
        psc_function_release(*function);
        free(*function);
    }
    PSC_EACH (module, &finder->modules) {
        psc_debug_module_release(*module);
        free(*module);
    }
    psc_array_release(&finder->sites);
    psc_array_release(&finder->functions);
    psc_array_release(&finder->modules);
    psc_map_release(&finder->site_index);
    psc_map_release(&finder->function_index);
    psc_type_graph_release(&finder->graph);
    finder->arch->close(finder->decoder);
    free(finder);
}

static bool check(struct psc_access_finder *finder, int result)
{
    finder->graph.has_failed |= result < 0;
    finder->error = result < 0 ? result : finder->error;
    return result > 0;
}

static struct psc_debug_module *module_of(struct psc_access_finder *finder, struct psc_binary *binary)
{
    PSC_EACH (module, &finder->modules)
        if ((*module)->binary == binary)
            return *module;
    struct psc_debug_module *module =
        psc_array_reserve(&finder->modules, 1) < 0 ? NULL : psc_calloc(1, sizeof *module);
    if (!module) {
        finder->graph.has_failed = true;
        return NULL;
    }
    *module = (struct psc_debug_module){
        .binary = binary, .arch = finder->arch, .has_failed = &finder->graph.has_failed};
    finder->modules.items[finder->modules.count++] = module;
    psc_debug_module_init(module);
    if (finder->with_types)
        check(finder, psc_binary_dwarf(binary, &module->dwarf));
    return module;
}

struct function_key {
    const struct psc_access_finder *finder;
    const struct psc_typed_function *wanted;
};

static bool is_function(const void *context, uint32_t index)
{
    const struct function_key *key = context;
    const struct psc_typed_function *function = key->finder->functions.items[index];
    return function->module == key->wanted->module && function->start == key->wanted->start;
}

/* A function in several ranges starts with the first. */
static bool find_entry(struct psc_access_finder *finder, struct psc_typed_function *function,
                       uint64_t address)
{
    Dwarf_Die unit, entry = {0};
    Dwarf_Addr base, start, end;
    if (!function->module->dwarf ||
        !check(finder, psc_binary_scope(function->module->binary, address, &unit, &entry)) || !entry.addr ||
        dwarf_ranges(&entry, 0, &base, &start, &end) <= 0)
        return false;
    function->entry = entry;
    function->start = start;
    return true;
}

struct psc_typed_function *psc_finder_function(struct psc_access_finder *finder, struct psc_binary *binary,
                                               uint64_t address)
{
    struct psc_typed_function wanted = {.graph = &finder->graph};
    struct psc_symbol symbol = {0};
    if (binary->machine != finder->arch->machine || !(wanted.module = module_of(finder, binary)))
        return NULL;
    const bool has_symbol = check(finder, psc_binary_function(binary, address, &symbol));
    wanted.start = symbol.start;
    wanted.name = symbol.name;
    if (!find_entry(finder, &wanted, address) && !has_symbol)
        return NULL;

    const uint32_t hash = psc_hash_u64(wanted.start, 0);
    uint32_t index =
        psc_map_find(&finder->function_index, hash, is_function, &(struct function_key){finder, &wanted});
    if (index == PSC_MAP_NONE) {
        struct psc_typed_function *added =
            psc_array_reserve(&finder->functions, 1) < 0 ? NULL : psc_calloc(1, sizeof *added);
        if (!check(finder, added ? 1 : -ENOMEM))
            return NULL;
        *added = wanted;
        index = (uint32_t)finder->functions.count++;
        finder->functions.items[index] = added;
        check(finder, psc_map_add(&finder->function_index, hash, index));
        psc_function_load(added, finder->decoder, symbol.size);
    }
    return finder->functions.items[index]->is_decoded ? finder->functions.items[index] : NULL;
}

struct psc_typed_function *psc_finder_callee(struct psc_access_finder *finder,
                                             struct psc_typed_function *function, uint32_t call)
{
    const uint64_t target = function->cfg.insns.items[call].target;
    struct psc_symbol symbol;
    if (!target || !check(finder, psc_binary_function(function->module->binary, target, &symbol)) ||
        symbol.is_stub)
        return NULL;
    struct psc_typed_function *callee = psc_finder_function(finder, function->module->binary, target);
    return callee && callee->start == target ? callee : NULL;
}

struct walk {
    struct psc_access_finder *finder;
    int (*visit)(void *context, const struct psc_access *access, uint32_t function, uint32_t loop);
    void *context;
};

static int visit_function(const struct walk *walk, uint32_t index)
{
    struct psc_typed_function *function = walk->finder->functions.items[index];
    int result = 0;
    for (uint32_t i = 0; i < function->cfg.insns.count && result == 0; i++) {
        const struct psc_operand operand = {function, i, psc_cfg_op(&function->cfg, i, PSC_OP_ACCESS)};
        if (operand.op == PSC_NO_INDEX)
            continue;
        const struct psc_access access = psc_operand_access(operand);
        if (access.data.type)
            result =
                walk->visit(walk->context, &access, index, psc_cfg_block_of(&function->cfg, i)->loop + 1);
    }
    return result;
}

static int visit_all(void *context)
{
    const struct walk *walk = context;
    int result = 0;
    for (uint32_t i = 0; i < walk->finder->functions.count && result == 0; i++)
        if (walk->finder->functions.items[i]->has_samples && walk->finder->functions.items[i]->has_debug_info)
            result = visit_function(walk, i);
    return result;
}

int psc_finder_run(struct psc_access_finder *finder, int (*work)(void *context), void *context)
{
    const int result = finder->graph.has_failed ? 0 : psc_with_dwarf(work, context);
    finder->graph.has_failed |= result == -ENOMEM;
    if (!finder->graph.has_failed)
        return result;
    return finder->error && finder->error != -ENOMEM ? finder->error : psc_fail_memory();
}

int psc_access_each(struct psc_access_finder *finder,
                    int (*visit)(void *context, const struct psc_access *access, uint32_t function,
                                 uint32_t loop),
                    void *context)
{
    return psc_finder_run(finder, visit_all, &(struct walk){finder, visit, context});
}
