/* One sample: finding its site, and adding what its registers say. */
#include "access/site.h"

#include <string.h>

/* What one call of the interface works with. */
struct request {
    struct psc_access_finder *finder;
    const psc_sample *sample;
    uint64_t ip;
    struct psc_machine_state machine;
    struct psc_candidates *candidates;
    struct psc_neighbours *neighbours;
    enum psc_site_kind kind;
};

struct site_key {
    const struct psc_access_finder *finder;
    uint32_t code, caller;
    enum psc_site_kind kind;
};

static bool is_site(const void *context, uint32_t index)
{
    const struct site_key *key = context;
    const struct psc_sampled_site *site = key->finder->sites.items[index];
    return site->code == key->code && site->caller == key->caller && site->kind == key->kind;
}

/* Sets `*is_new` if it had to be added. NULL for lack of memory. */
static struct psc_sampled_site *intern_site(struct psc_access_finder *finder, struct site_key key,
                                            bool *is_new)
{
    const uint32_t hash = psc_hash_u64((uint64_t)key.code << 32 | key.caller, key.kind);
    const uint32_t found = psc_map_find(&finder->site_index, hash, is_site, &key);
    *is_new = found == PSC_MAP_NONE;
    if (!*is_new)
        return finder->sites.items[found];
    struct psc_sampled_site *site =
        psc_array_reserve(&finder->sites, 1) < 0 ? NULL : psc_calloc(1, sizeof *site);
    if (site) {
        *site = (struct psc_sampled_site){.id = (uint32_t)finder->sites.count,
                                          .code = key.code,
                                          .caller = key.caller,
                                          .kind = (uint8_t)key.kind};
        finder->sites.items[finder->sites.count++] = site;
    }
    finder->graph.has_failed |= !site || psc_map_add(&finder->site_index, hash, site->id) < 0;
    return finder->graph.has_failed ? NULL : site;
}

static void locate(const struct request *request, struct psc_sampled_site *site, uint64_t ip)
{
    struct psc_access_finder *finder = request->finder;
    struct psc_code code;
    uint64_t address;
    finder->error = psc_resolver_code(finder->resolver, request->sample->process_id, ip, &code);
    finder->graph.has_failed |= finder->error < 0;
    if (finder->error < 0 || !code.binary || !psc_binary_address(code.binary, code.offset, &address))
        return;
    struct psc_typed_function *function = psc_finder_function(finder, code.binary, address);
    site->insn = function ? psc_cfg_find(&function->cfg, address) : PSC_NO_INDEX;
    if (site->insn == PSC_NO_INDEX)
        return;
    if (site->kind == PSC_SITE_RETURN &&
        (site->insn == 0 || function->cfg.insns.items[site->insn - 1].control != PSC_CONTROL_CALL))
        return;
    site->function = function;
    function->has_samples = true;
    if (site->kind != PSC_SITE_RETURN)
        psc_site_find_candidates(finder, site);
}

static struct psc_sampled_site *site_at(const struct request *request, uint64_t ip, enum psc_site_kind kind)
{
    struct psc_access_finder *finder = request->finder;
    const int64_t code = psc_resolver_site(finder->resolver, request->sample->process_id, ip);
    bool is_new;
    finder->graph.has_failed |= code < 0;
    struct psc_sampled_site *site =
        code < 0
            ? NULL
            : intern_site(finder, (struct site_key){finder, (uint32_t)code, PSC_NO_INDEX, kind}, &is_new);
    if (site && is_new)
        locate(request, site, ip);
    return site;
}

static uint64_t bias_of(const struct psc_sampled_site *site, uint64_t ip)
{
    return ip - site->function->cfg.insns.items[site->insn].address;
}

/* The site that the sampled function returns to, or NULL. */
static struct psc_sampled_site *find_caller(const struct request *request,
                                            const struct psc_sampled_site *site, uint64_t *address)
{
    enum { ADDRESS_BITS = 48 }; /* arm64 may sign a return address in the bits above */
    const psc_bytes *stack = request->sample->user_stack;
    const uint8_t link = request->finder->arch->link_register;
    if (site->returns_by_register && request->machine.known >> link & 1)
        *address = request->machine.values[link];
    else if (stack && site->return_offset >= 0 &&
             (size_t)site->return_offset + sizeof *address <= stack->size)
        memcpy(address, stack->data + site->return_offset, sizeof *address);
    else
        return NULL;
    if (link != PSC_REG_NONE)
        *address &= (UINT64_C(1) << ADDRESS_BITS) - 1;
    struct psc_sampled_site *caller = site_at(request, *address, PSC_SITE_RETURN);
    return caller && caller->function ? caller : NULL;
}

static const struct psc_sampled_site *with_caller(const struct request *request,
                                                  const struct psc_sampled_site *plain, uint64_t *caller_bias)
{
    uint64_t address;
    bool is_new;
    const struct psc_sampled_site *caller = find_caller(request, plain, &address);
    struct psc_sampled_site *site =
        caller
            ? intern_site(request->finder,
                          (struct site_key){request->finder, plain->code, caller->code, plain->kind}, &is_new)
            : NULL;
    if (!site)
        return plain;
    if (is_new) {
        site->function = plain->function;
        site->insn = plain->insn;
        psc_site_apply_caller(site, plain, caller->function, caller->insn - 1);
    }
    *caller_bias = bias_of(caller, address);
    return site;
}

/* A pointer to a scalar, or to nothing known, may turn out to point into a global of the same module. */
static void type_by_address(struct psc_typed_function *function, struct psc_access *access, uint64_t bias)
{
    const uint64_t address = access->address - bias;
    const struct psc_debug_module *module = function->module;
    if (!access->has_address || access->data.storage != PSC_STORAGE_POINTER || !module->dwarf ||
        address < module->start || address >= module->end)
        return;
    struct psc_pointers pointers;
    pointers.items[0] = (struct psc_pointer){
        .region = PSC_IN_MODULE, .offset = (int64_t)address, .other_offset = (int64_t)address};
    pointers.count = 1;
    pointers.cause = PSC_UNTYPED_NO_VARIABLE;
    const struct psc_pointer placed =
        psc_pointers_place(function, &pointers, 0, access->is_block ? 0 : access->width);
    access->data.storage = PSC_STORAGE_GLOBAL;
    access->data.variable = placed.variable;
    if (placed.type && (!access->data.type || (access->data.type->is_scalar && !access->is_block))) {
        const struct psc_data_ref data = psc_pointer_describe(function, &placed);
        if (!access->data.type || (data.type && !data.type->is_bytes))
            access->data = data;
    }
}

/* A conditional move shows in the flags which of two members it chose. */
static void choose_member(struct psc_data_ref *data, int64_t displacement)
{
    const uint64_t other = data->outer_offset + data->other_offset - data->offset;
    if ((uint64_t)displacement == other) {
        data->offset = data->other_offset;
        data->outer_offset = other;
    } else if ((uint64_t)displacement == data->outer_offset) {
        data->other_offset = data->offset;
    }
}

/* False if the registers rule it out. */
static bool solve(const struct request *request, const struct psc_site_candidate *known,
                  struct psc_candidate *candidate)
{
    struct psc_access *access = &candidate->access;
    if (known->path.equations) {
        const struct psc_solution solution = psc_code_path_solve(&known->path, &request->machine);
        if (!solution.is_possible)
            return false;
        candidate->likelihood = solution.likelihood;
        access->has_address = solution.has_address;
        access->address = solution.address;
        access->stride = solution.stride;
        access->has_value = solution.has_value;
        access->value = solution.value;
        if (solution.has_displacement)
            choose_member(&access->data, solution.displacement);
    }
    if (!access->has_address &&
        psc_register_sum_value(&known->address, &request->machine, &access->address)) {
        access->has_address = true;
        access->stride = 0;
    }
    return true;
}

/* The sample's own address is better than ours, and tells the two sides of a copy apart. */
static void take_sampled_address(const psc_sample *sample, struct psc_candidates *candidates)
{
    const psc_access_type type = sample->data_access ? sample->data_access->type : PSC_ACCESS_UNKNOWN;
    const bool has_address =
        psc_sample_has(sample, PSC_LOGICAL_MEMORY_ADDRESS) && sample->logical_memory_address;
    const struct psc_access *a = &candidates->items[0].access, *b = &candidates->items[1].access;
    if (candidates->count == 2 && a->writes != b->writes &&
        (type == PSC_ACCESS_LOAD || type == PSC_ACCESS_STORE)) {
        candidates->items[0] = candidates->items[b->writes == (type == PSC_ACCESS_STORE)];
        candidates->count = 1;
    } else if (candidates->count == 2 && has_address && a->has_address && b->has_address &&
               a->address != b->address) {
        candidates->items[0] =
            candidates->items[psc_magnitude((int64_t)(b->address - sample->logical_memory_address)) <
                              psc_magnitude((int64_t)(a->address - sample->logical_memory_address))];
        candidates->count = 1;
    }
    for (size_t i = 0; i < candidates->count && has_address; i++) {
        candidates->items[i].access.has_address = true;
        candidates->items[i].access.address = sample->logical_memory_address;
    }
}

static int find_candidates(void *context)
{
    struct request *request = context;
    struct psc_candidates *candidates = request->candidates;
    const struct psc_sampled_site *site = site_at(request, request->ip, request->kind);
    if (!site)
        return 0;
    candidates->site = site->id;
    if (!site->function)
        return 0;
    const uint64_t bias = request->machine.bias = bias_of(site, request->ip);
    uint64_t caller_bias = bias;
    if (site->wants_caller && request->finder->with_types)
        site = with_caller(request, site, &caller_bias);
    candidates->site = site->id;
    PSC_EACH (known, &site->candidates) {
        struct psc_candidate *candidate = &candidates->items[candidates->count];
        *candidate = known->candidate;
        candidate->access.own_instruction += bias;
        candidate->access.instruction += candidate->access.is_in_callee ? caller_bias : bias;
        candidates->count += solve(request, known, candidate);
    }
    if (request->kind == PSC_SITE_EXACT)
        take_sampled_address(request->sample, candidates);
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i].has_access)
            type_by_address(site->function, &candidates->items[i].access, bias);
    candidates->is_decoded = !site->is_undecided && (candidates->count > 0 || site->candidates.count == 0);
    candidates->count = candidates->is_decoded ? candidates->count : 0;
    return 0;
}

/* False for code of another architecture or ABI. */
static bool begin(struct request *request)
{
    const psc_sample *sample = request->sample;
    const struct psc_arch *arch = request->finder->arch;
    const psc_registers *registers = sample->user_registers;
    if (registers && (registers->is_32_bit || registers->architecture != arch->architecture))
        return false;
    const bool has_ip = registers && registers->mask >> arch->perf_ip & 1;
    request->ip = sample->logical_instruction_pointer;
    if (has_ip && request->kind == PSC_SITE_AFTER)
        request->ip = registers->values[arch->perf_ip];
    /* Precise sampling names an instruction that the registers have moved on from. */
    const bool are_current =
        has_ip ? registers->values[arch->perf_ip] == request->ip : request->kind == PSC_SITE_AFTER;
    psc_machine_state_init(&request->machine, arch, are_current ? registers : NULL, 0);
    return true;
}

static int find(struct request *request)
{
    request->candidates->is_decoded = false;
    request->candidates->site = PSC_NO_INDEX;
    request->candidates->count = 0;
    return begin(request) ? psc_finder_run(request->finder, find_candidates, request) : 0;
}

int psc_access_before(struct psc_access_finder *finder, const psc_sample *sample,
                      struct psc_candidates *candidates)
{
    return find(&(struct request){
        .finder = finder, .sample = sample, .candidates = candidates, .kind = PSC_SITE_AFTER});
}

int psc_access_at(struct psc_access_finder *finder, const psc_sample *sample,
                  struct psc_candidates *candidates)
{
    return find(&(struct request){
        .finder = finder, .sample = sample, .candidates = candidates, .kind = PSC_SITE_EXACT});
}

/* `distance` is added to that of each neighbour that ran before. */
static void add_neighbours(struct request *request, struct psc_sampled_site *site, uint32_t distance)
{
    struct psc_neighbours *neighbours = request->neighbours;
    if (!site->has_sought_neighbours)
        psc_site_find_neighbours(request->finder, site);
    site->has_sought_neighbours = true;
    for (size_t i = 0; i < site->neighbours.count && neighbours->count < PSC_MAX_NEIGHBOURS; i++) {
        const struct psc_site_neighbour *known = &site->neighbours.items[i];
        struct psc_access access = known->access;
        access.instruction += request->machine.bias;
        access.own_instruction += request->machine.bias;
        access.distance += access.distance ? distance : 0;
        access.has_address = psc_register_sum_value(&known->address, &request->machine, &access.address);
        type_by_address(site->function, &access, request->machine.bias);
        size_t at = neighbours->count++;
        for (; at > 0 && access.distance && !neighbours->items[at - 1].distance; at--)
            neighbours->items[at] = neighbours->items[at - 1];
        neighbours->items[at] = access;
    }
}

/* A function without a loop is part of its caller's. */
static int find_neighbours(void *context)
{
    struct request *request = context;
    struct psc_sampled_site *site = site_at(request, request->ip, PSC_SITE_AFTER);
    if (!site || !site->function)
        return 0;
    request->machine.bias = bias_of(site, request->ip);
    add_neighbours(request, site, 0);
    const struct psc_cfg *cfg = &site->function->cfg;
    uint64_t address;
    struct psc_sampled_site *caller =
        psc_cfg_block_of(cfg, site->insn)->loop == PSC_NO_INDEX ? find_caller(request, site, &address) : NULL;
    if (!caller)
        return 0;
    request->machine.known &= site->kept_registers;
    request->machine.bias = bias_of(caller, address);
    add_neighbours(request, caller, site->insn > cfg->entry ? site->insn - cfg->entry : 0);
    return 0;
}

int psc_access_neighbours(struct psc_access_finder *finder, const psc_sample *sample,
                          struct psc_neighbours *neighbours)
{
    struct request request = {
        .finder = finder, .sample = sample, .neighbours = neighbours, .kind = PSC_SITE_AFTER};
    neighbours->count = 0;
    return begin(&request) ? psc_finder_run(finder, find_neighbours, &request) : 0;
}
