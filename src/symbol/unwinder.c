#include "symbol/unwinder.h"

#include "symbol/unwind.h"

#include <sys/uio.h>

struct psc_unwinder {
    struct psc_resolver *resolver;
};

bool psc_can_unwind(void)
{
    return true;
}

uint64_t psc_unwinder_register_mask(void)
{
    const struct psc_unwind_abi *abi = psc_unwind_abi(psc_own_machine());
    uint64_t mask = UINT64_C(1) << abi->kernel_pc;
    for (size_t i = 0; i < abi->register_count; i++)
        mask |= UINT64_C(1) << abi->kernel_numbers[i];
    return mask;
}

struct psc_unwinder *psc_unwinder_new(void)
{
    struct psc_unwinder *unwinder = psc_calloc(1, sizeof *unwinder);
    if (unwinder && (unwinder->resolver = psc_resolver_new_live()))
        return unwinder;
    free(unwinder);
    return NULL;
}

void psc_unwinder_free(struct psc_unwinder *unwinder)
{
    if (unwinder)
        psc_resolver_free(unwinder->resolver);
    free(unwinder);
}

int psc_unwinder_add_mapping(struct psc_unwinder *unwinder, const psc_mapping *mapping)
{
    return psc_resolver_update(unwinder->resolver,
                               &(psc_sample){.kind = PSC_RECORD_MAPPING, .mapping = mapping});
}

int psc_unwinder_add_task(struct psc_unwinder *unwinder, const psc_task *task)
{
    return psc_resolver_update(unwinder->resolver, &(psc_sample){.kind = PSC_RECORD_TASK, .task = task});
}

/* During an exec the registers are still those of the old program, whose code and stack are gone. */
static bool is_in_exec(const struct psc_space *space, const struct psc_unwind_frame *frame)
{
    return !frame->stack.size && space->process && !psc_space_range(space, frame->pc);
}

/* The copy has left the caches by now, and each frame would wait for memory in its turn. */
static void prefetch(psc_bytes stack)
{
    enum { CACHE_LINE = 64, MAX_BYTES = 8192 };
    for (size_t at = 0; at < stack.size && at < MAX_BYTES; at += CACHE_LINE)
        __builtin_prefetch(stack.data + at);
}

/*
 * The kernel's copy ends at a page that the thread has never touched, as in a large local buffer. Reading
 * such a page maps the shared page of zeros there, so the later samples get past `frame`.
 */
static void map_untouched_pages(const struct psc_resolver *resolver, const struct psc_unwind_frame *frame,
                                pid_t thread)
{
    enum { MAX_COPY = 64 * 1024, SMALLEST_PAGE = 4096 };
    const struct psc_unwind_rules *rules =
        resolver->sites.items[resolver->stack.items[resolver->stack.count - 1]].rules;
    const uint64_t copy_end = frame->stack_address + frame->stack.size;
    uint64_t frame_end;
    if (rules->method != PSC_UNWIND_BY_TABLE || !psc_unwind_find_cfa(frame, rules, &frame_end) ||
        frame_end <= copy_end || frame_end - frame->stack_address > MAX_COPY ||
        (frame->stack.size && copy_end % SMALLEST_PAGE))
        return;

    struct iovec pages[MAX_COPY / SMALLEST_PAGE];
    char bytes[PSC_COUNT_OF(pages)];
    size_t count = 0;
    for (uint64_t page = copy_end - copy_end % SMALLEST_PAGE; page < frame_end && count < PSC_COUNT_OF(pages);
         page += SMALLEST_PAGE)
        pages[count++] = (struct iovec){(void *)(uintptr_t)page, 1};
    process_vm_readv(thread, &(struct iovec){bytes, count}, 1, pages, count, 0);
}

int psc_unwinder_unwind(struct psc_unwinder *unwinder, const struct psc_unwind_input *input,
                        uint64_t *addresses, size_t capacity)
{
    prefetch(input->stack);
    struct psc_resolver *resolver = unwinder->resolver;
    const struct psc_space *space =
        psc_spaces_find(&resolver->spaces, input->process > 0 ? input->process : 0);
    struct psc_unwind_frame frame;
    resolver->stack.count = 0;

    /* A thread that is exiting still has registers, but no memory. */
    if ((input->stack.size || input->frame_pointer_count) &&
        psc_unwind_begin(&frame, input->registers, input->stack)) {
        const int found =
            is_in_exec(space, &frame) ? 0 : psc_unwind(resolver, space, &frame, input, addresses, capacity);
        if (found > 0 && addresses[found - 1] - frame.pc <= 1) /* no step from the last frame was possible */
            map_untouched_pages(resolver, &frame, input->thread);
        return found;
    }

    const size_t count = input->frame_pointer_count < capacity ? input->frame_pointer_count : capacity;
    if (count)
        memcpy(addresses, input->frame_pointers, count * sizeof *addresses);
    return (int)count;
}
