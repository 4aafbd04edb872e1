#include "symbol/unwind.h"

enum { MAX_START_FUNCTION_SIZE = 4096, MAX_LEAF_SIZE = 4096 };

struct walk {
    struct psc_resolver *resolver;
    const struct psc_space *space;
    uint64_t *addresses;
    size_t count, capacity;
    struct psc_site *site; /* of the last frame */
};

static int seek_rules(struct psc_resolver *resolver, struct psc_site *site)
{
    struct psc_module *module = site->module;
    int error = psc_module_has_binary(module) ? psc_module_open(&resolver->modules, module) : 0;
    if (!error)
        error = psc_unwind_rules_new(module->binary, site->offset, &site->rules);
    if (!error && module->binary &&
        (module->binary->eh_frame.is_damaged || module->binary->debug_frame.is_damaged))
        error = psc_modules_warn(&resolver->modules,
                                 "the unwind table of %s is damaged, so stacks through it may be cut: "
                                 "rebuild or reinstall it",
                                 module->path);
    return error;
}

/* 1, or 0 if the stack is full or a caller's address is not in code, or a lack of resources. */
static inline int add_frame(struct walk *walk, uint64_t pc, bool is_interrupted)
{
    struct psc_resolver *resolver = walk->resolver;
    if (walk->count == walk->capacity)
        return 0;
    const int64_t index = psc_resolver_site_in(resolver, walk->space, pc - !is_interrupted);
    if (index < 0)
        return (int)index;
    struct psc_site *site = &resolver->sites.items[index];
    if (site->module == resolver->unknown && walk->count && walk->space->ranges)
        return 0;
    const int error = site->rules ? 0 : seek_rules(resolver, site);
    if (error < 0)
        return error;

    /* Readers of a callchain take every address but the first for a return address, and step back. */
    if (walk->addresses)
        walk->addresses[walk->count] = pc + (is_interrupted && walk->count);
    resolver->stack.items[resolver->stack.count++] = (uint32_t)index;
    walk->count++;
    walk->site = site;
    return 1;
}

static const struct psc_site *last_site(const struct walk *walk)
{
    const struct psc_resolver *resolver = walk->resolver;
    return &resolver->sites.items[resolver->stack.items[resolver->stack.count - 1]];
}

/* Hand-written leaves often have neither table nor frame: the top of the stack then follows a call to them.
 */
static bool is_frameless_leaf(const struct walk *walk, const struct psc_unwind_frame *frame)
{
    const struct psc_binary *binary = walk->site->module->binary;
    uint64_t top, address;
    if (!frame->is_interrupted || !binary || !psc_binary_address(binary, walk->site->offset, &address) ||
        !psc_unwind_read(frame, frame->values[frame->abi->stack_pointer], &top))
        return false;
    const uint64_t start = psc_call_target_before(binary, address + (top - frame->pc));
    const uint8_t *code =
        start && address - start < MAX_LEAF_SIZE ? psc_binary_bytes(binary, start, 5) : NULL;
    return code && code[code[0] == 0xf3 ? 4 : 0] != 0x55; /* push %rbp, perhaps after endbr64 */
}

static bool is_in_file(const struct walk *walk, uint64_t address)
{
    const struct psc_code_range *range = psc_space_range(walk->space, address);
    return range && range->module->kind == PSC_MODULE_FILE;
}

/*
 * The trampolines of `python -X perf` on x86-64 are `sub $8,%rsp; call *%rcx`. They call the interpreter, and
 * are called by it. One that has set the frame pointer instead needs no help.
 */
static bool is_python_trampoline(const struct walk *walk, const struct psc_unwind_frame *frame)
{
    const struct psc_resolver *resolver = walk->resolver;
    const uint64_t stack_pointer = frame->values[frame->abi->stack_pointer];
    uint64_t caller;
    if (frame->abi->has_link_register || frame->is_interrupted || walk->site->module->binary ||
        frame->values[frame->abi->frame_pointer] == stack_pointer ||
        !psc_unwind_read(frame, stack_pointer + 8, &caller) || !is_in_file(walk, caller))
        return false;
    const struct psc_module *callee =
        resolver->sites.items[resolver->stack.items[resolver->stack.count - 2]].module;
    return psc_space_range(walk->space, caller)->module == callee && strstr(callee->path, "python");
}

static bool step(const struct walk *walk, struct psc_unwind_frame *frame)
{
    const struct psc_unwind_rules *rules = walk->site->rules;
    if (rules->method == PSC_UNWIND_BY_FRAME_POINTER && rules->pushed_bytes < 0) {
        if (is_frameless_leaf(walk, frame))
            return psc_unwind_step_frameless(frame, 0);
        if (is_python_trampoline(walk, frame))
            return psc_unwind_step_frameless(frame, 8);
    }
    return psc_unwind_step(frame, rules);
}

/* Where the caller of `frame` is in the kernel's chain, which followed the frame pointer `link`; or 0. */
static size_t find_caller(const struct psc_unwind_frame *frame, uint64_t link, size_t count)
{
    uint64_t wanted;
    if (!psc_unwind_register(frame, frame->abi->frame_pointer, &wanted))
        return 0;
    for (size_t i = 1; i < count; i++) {
        if (link == wanted)
            return i;
        if (!psc_unwind_read(frame, link, &link))
            break;
    }
    return 0;
}

/* The kernel's chain leads past the copy, but is true only as long as every function has a frame pointer. */
static int follow_kernel_chain(struct walk *walk, const struct psc_unwind_frame *frame, uint64_t first_link,
                               const struct psc_unwind_input *input)
{
    int added = 1;
    for (size_t i = find_caller(frame, first_link, input->frame_pointer_count);
         i && i < input->frame_pointer_count && added > 0 && last_site(walk)->rules->has_frame_pointer; i++)
        added = add_frame(walk, input->frame_pointers[i], false);
    return added;
}

int psc_unwind(struct psc_resolver *resolver, const struct psc_space *space, struct psc_unwind_frame *frame,
               const struct psc_unwind_input *input, uint64_t *addresses, size_t capacity)
{
    struct walk walk = {.resolver = resolver, .space = space, .capacity = capacity};
    walk.addresses = addresses;
    if (psc_array_reserve(&resolver->stack, capacity) < 0)
        return -ENOMEM;
    const uint64_t first_link = frame->values[frame->abi->frame_pointer];
    int added;
    while ((added = add_frame(&walk, frame->pc, frame->is_interrupted)) > 0) {
        if (!step(&walk, frame)) {
            added = follow_kernel_chain(&walk, frame, first_link, input);
            break;
        }
    }
    return added < 0 ? added : (int)walk.count;
}

/*
 * glibc has no frame pointers on x86, so a walk of them ends in the function that called main() or a thread's
 * routine. Stripping takes its name, but it is the one that ends the thread.
 */
static int is_libc_start(struct psc_binary *binary, uint64_t file_offset)
{
    const struct psc_unwind_abi *abi = psc_unwind_abi(binary->machine);
    struct psc_fde function;
    uint64_t address;
    if (!abi || !psc_binary_address(binary, file_offset, &address))
        return 0;
    const int found = psc_eh_frame_find(binary, address, &function);
    if (found <= 0 || function.size > MAX_START_FUNCTION_SIZE)
        return found < 0 ? found : 0;
    const uint8_t *code = psc_binary_bytes(binary, function.start, function.size);
    return code && abi->exits_thread(code, function.size);
}

int psc_site_find_origin(struct psc_resolver *resolver, struct psc_site *site)
{
    if (site->origin != PSC_SITE_NOT_EXAMINED)
        return 0;
    int result = site->rules ? 0 : seek_rules(resolver, site);
    if (result)
        return result;
    struct psc_binary *binary = site->module->binary;
    result = site->rules->method == PSC_UNWIND_OUTERMOST ? 1
             : binary                                    ? is_libc_start(binary, site->offset)
                                                         : 0;
    if (result < 0)
        return result;
    const bool is_unreadable = site->module->kind == PSC_MODULE_FILE && (!binary || binary->has_no_code);
    site->origin = result ? PSC_SITE_THREAD_START : is_unreadable ? PSC_SITE_UNKNOWN : PSC_SITE_CALLED;
    return 0;
}
