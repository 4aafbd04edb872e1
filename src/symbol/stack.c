/* The sites of a sample's stack: from its callchain, or by unwinding. */
#include "symbol/unwind.h"

enum { MAX_UNWOUND_FRAMES = 1024, MAX_STRAY_FRAMES = 2 };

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

static void note_time(struct psc_resolver *resolver, const psc_sample *sample)
{
    resolver->time = psc_sample_has(sample, PSC_TIMESTAMP) ? sample->timestamp : UINT64_MAX;
}

int64_t psc_resolver_sampled_site(struct psc_resolver *resolver, const psc_sample *sample)
{
    note_time(resolver, sample);
    const bool is_kernel = is_in_kernel(sample) && psc_sample_has(sample, PSC_LOGICAL_INSTRUCTION_POINTER);
    const struct psc_space *space =
        is_kernel ? psc_spaces_find(&resolver->spaces, PSC_KERNEL_PROCESS) : user_space(resolver, sample);
    return psc_resolver_site_in(resolver, space, sample->logical_instruction_pointer);
}

/* The first address is where the code was interrupted, and the others lie `past_call` bytes after a call's
 * last. */
static int add_chain(struct psc_resolver *resolver, const struct psc_space *space, const uint64_t *addresses,
                     size_t count, uint64_t past_call)
{
    if (psc_array_reserve(&resolver->stack, count) < 0)
        return -ENOMEM;
    uint32_t *sites = resolver->stack.items;
    size_t depth = resolver->stack.count;
    for (size_t i = 0; i < count; i++) {
        const int64_t site = psc_resolver_site_in(resolver, space, addresses[i] - (i ? past_call : 0));
        if (site < 0)
            return (int)site;
        sites[depth++] = (uint32_t)site;
    }
    resolver->stack.count = depth;
    return 0;
}

static bool reaches_limit(const struct psc_resolver *resolver, const psc_sample *sample,
                          const psc_callchain *chain)
{
    return sample->event_index < resolver->callchain_limits.count &&
           chain->count == resolver->callchain_limits.items[sample->event_index];
}

/*
 * Judges the last `count` sites. A walk of frame pointers may stray a little past the start, into whatever
 * the register held there. Where the binary is missing, `if_unknown` is the answer.
 */
static int find_truncation(struct psc_resolver *resolver, size_t count, bool if_unknown)
{
    bool is_truncated = true;
    for (size_t i = 1; i <= count && i <= 1 + MAX_STRAY_FRAMES && is_truncated; i++) {
        struct psc_site *site = &resolver->sites.items[resolver->stack.items[resolver->stack.count - i]];
        const int error = site->origin ? 0 : psc_site_find_origin(resolver, site);
        if (error)
            return error;
        is_truncated =
            site->origin == PSC_SITE_UNKNOWN && i == 1 ? if_unknown : site->origin != PSC_SITE_THREAD_START;
    }
    resolver->is_stack_truncated = is_truncated;
    return 0;
}

static int add_user_frames(struct psc_resolver *resolver, const psc_sample *sample,
                           const psc_callchain *chain)
{
    const struct psc_space *space = user_space(resolver, sample);
    const struct psc_unwind_input input = {.frame_pointers = chain->addresses + chain->kernel_count,
                                           .frame_pointer_count = chain->count - chain->kernel_count};
    const bool has_copy = psc_sample_has(sample, PSC_USER_REGISTERS | PSC_USER_STACK) && sample->user_stack;
    struct psc_unwind_frame frame;
    if (has_copy && !chain->has_call_sites &&
        psc_unwind_begin(&frame, sample->user_registers, *sample->user_stack)) {
        const int count = psc_unwind(resolver, space, &frame, &input, NULL, MAX_UNWOUND_FRAMES);
        return count < 0 ? count : find_truncation(resolver, (size_t)count, true);
    }
    if (!input.frame_pointer_count) { /* a copy that we cannot unwind leaves no callers at all */
        resolver->is_stack_truncated =
            (has_copy && sample->user_stack->size) || reaches_limit(resolver, sample, chain);
        return 0;
    }
    const int error =
        add_chain(resolver, space, input.frame_pointers, input.frame_pointer_count, !chain->has_call_sites);
    return error
               ? error
               : find_truncation(resolver, input.frame_pointer_count, reaches_limit(resolver, sample, chain));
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
    note_time(resolver, sample);
    resolver->stack.count = 0;
    resolver->is_stack_truncated = false;
    if (!is_on_host(sample))
        return put_sampled_site_first(resolver, sample, false);

    int error = 0;
    if (is_in_kernel(sample) && chain->kernel_count)
        error = add_chain(resolver, psc_spaces_find(&resolver->spaces, PSC_KERNEL_PROCESS), chain->addresses,
                          chain->kernel_count, 1);
    else if (is_in_kernel(sample))
        error = put_sampled_site_first(resolver, sample, false);
    if (!error)
        error = add_user_frames(resolver, sample, chain);

    const bool is_first_right = has_chain && chain->addresses[0] == sample->logical_instruction_pointer;
    if (!error && (!resolver->stack.count || (has_address && !is_first_right)))
        error = put_sampled_site_first(resolver, sample, true);
    return error;
}
