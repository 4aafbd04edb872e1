/* The sites of a sample's stack: from its callchain, or by unwinding. */
#include "symbol/resolver.h"
#include "symbol/unwind.h"

enum { MAX_UNWOUND_FRAMES = 1024, ENTRY_CODE_SIZE = 96 };

static bool is_on_host(const psc_sample *sample)
{
    return sample->mode < PSC_MODE_HYPERVISOR;
}

static bool is_in_kernel(const psc_sample *sample)
{
    return sample->mode == PSC_MODE_KERNEL ||
           (sample->mode == PSC_MODE_UNKNOWN && psc_is_kernel_address(sample->logical_instruction_pointer));
}

/* Process 0 maps nothing, so it stands for a process that is not known. */
static const struct psc_space *user_space(const struct psc_resolver *resolver, const psc_sample *sample)
{
    const bool is_known =
        is_on_host(sample) && psc_sample_has(sample, PSC_THREAD_ID) && sample->process_id > 0;
    return psc_spaces_find(&resolver->spaces, is_known ? sample->process_id : 0);
}

int64_t psc_resolver_sampled_site(struct psc_resolver *resolver, const psc_sample *sample)
{
    const bool is_kernel = is_in_kernel(sample) && psc_sample_has(sample, PSC_LOGICAL_INSTRUCTION_POINTER);
    const struct psc_space *space =
        is_kernel ? psc_spaces_find(&resolver->spaces, PSC_KERNEL_PROCESS) : user_space(resolver, sample);
    return psc_resolver_site_in(resolver, space, sample->logical_instruction_pointer);
}

/* The first address is where the code was interrupted, and the others are return addresses. */
static int add_chain(struct psc_resolver *resolver, const struct psc_space *space, const uint64_t *addresses,
                     size_t count)
{
    if (psc_array_reserve(&resolver->stack, count) < 0)
        return -ENOMEM;
    uint32_t *sites = resolver->stack.items;
    size_t depth = resolver->stack.count;
    for (size_t i = 0; i < count; i++) {
        const int64_t site = psc_resolver_site_in(resolver, space, addresses[i] - (i > 0));
        if (site < 0)
            return -ENOMEM;
        sites[depth++] = (uint32_t)site;
    }
    resolver->stack.count = depth;
    return 0;
}

static int seek_rules(struct psc_resolver *resolver, struct psc_site *site)
{
    int error = psc_module_open(&resolver->modules, site->module);
    struct psc_binary *binary = site->module->binary;
    uint64_t address;
    if (!error && binary && psc_binary_address(binary, site->offset, &address))
        error = psc_unwind_rules(binary, address, &site->rules);
    site->has_sought_rules = !error;
    return error;
}

/* The dynamic loader's first instructions have no rules, and no caller either. */
static bool is_at_entry_point(const struct psc_site *site)
{
    const struct psc_binary *binary = site->module->binary;
    uint64_t address;
    return binary && binary->entry_point && psc_binary_address(binary, site->offset, &address) &&
           address - binary->entry_point < ENTRY_CODE_SIZE;
}

struct walk {
    struct psc_resolver *resolver;
    const struct psc_space *space;
    struct unwinder unwinder;
};

static int unwind(void *context)
{
    struct walk *walk = context;
    struct psc_resolver *resolver = walk->resolver;
    enum unwind_result result = UNWIND_MOVED;
    for (int depth = 0; result == UNWIND_MOVED && depth < MAX_UNWOUND_FRAMES; depth++) {
        if (add_chain(resolver, walk->space, &walk->unwinder.address, 1) < 0)
            return -ENOMEM;
        struct psc_site *site = &resolver->sites.items[resolver->stack.items[resolver->stack.count - 1]];
        const int error = site->has_sought_rules ? 0 : seek_rules(resolver, site);
        if (error)
            return error;
        if (site->rules)
            result = psc_unwind_step(&walk->unwinder, site->rules);
        else
            result = is_at_entry_point(site) ? UNWIND_DONE : UNWIND_STUCK;
    }
    resolver->is_stack_truncated = result != UNWIND_DONE;
    return 0;
}

static bool reaches_limit(const struct psc_resolver *resolver, const psc_sample *sample,
                          const psc_callchain *chain)
{
    return sample->event_index < resolver->callchain_limits.count &&
           chain->count == resolver->callchain_limits.items[sample->event_index];
}

static int add_user_frames(struct psc_resolver *resolver, const psc_sample *sample,
                           const psc_callchain *chain)
{
    const size_t count = chain->count - chain->kernel_count;
    struct walk walk;
    walk.resolver = resolver;
    walk.space = user_space(resolver, sample);
    if (psc_unwind_begin(&walk.unwinder, sample)) {
        const size_t before = resolver->stack.count;
        const int error = psc_with_dwarf(unwind, &walk);
        if (error || !resolver->is_stack_truncated || resolver->stack.count - before >= count)
            return error;
        resolver->stack.count = before; /* the frame pointers led further */
    }
    resolver->is_stack_truncated = reaches_limit(resolver, sample, chain);
    return add_chain(resolver, walk.space, chain->addresses + chain->kernel_count, count);
}

/* A precise sample is of an instruction just before the interrupt, where the callchain starts. */
static int put_sampled_site_first(struct psc_resolver *resolver, const psc_sample *sample,
                                  bool replaces_first)
{
    const int64_t site = psc_resolver_sampled_site(resolver, sample);
    if (site < 0)
        return -ENOMEM;
    if (!replaces_first || !resolver->stack.count)
        return psc_array_push(&resolver->stack, (uint32_t)site);
    resolver->stack.items[0] = (uint32_t)site;
    return 0;
}

int psc_resolver_stack(struct psc_resolver *resolver, const psc_sample *sample)
{
    static const uint64_t nowhere[1];
    static const psc_callchain none = {.addresses = nowhere};
    const bool has_chain =
        psc_sample_has(sample, PSC_CALLCHAIN) && sample->callchain && sample->callchain->count;
    const psc_callchain *chain = has_chain ? sample->callchain : &none;
    const bool has_address = psc_sample_has(sample, PSC_LOGICAL_INSTRUCTION_POINTER);
    resolver->stack.count = 0;
    resolver->is_stack_truncated = false;
    if (!is_on_host(sample))
        return put_sampled_site_first(resolver, sample, false);

    int error = 0;
    if (is_in_kernel(sample) && chain->kernel_count)
        error = add_chain(resolver, psc_spaces_find(&resolver->spaces, PSC_KERNEL_PROCESS), chain->addresses,
                          chain->kernel_count);
    else if (is_in_kernel(sample))
        error = put_sampled_site_first(resolver, sample, false);
    if (!error)
        error = add_user_frames(resolver, sample, chain);

    const bool is_first_right = has_chain && chain->addresses[0] == sample->logical_instruction_pointer;
    if (!error && (!resolver->stack.count || (has_address && !is_first_right)))
        error = put_sampled_site_first(resolver, sample, true);
    return error;
}
