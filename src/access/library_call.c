/* Samples in a function that has no types of its own get them from its caller's arguments. */
#include "access/site.h"

#include "base/ascii.h"

#include <string.h>

enum { NONE = UINT8_MAX };

/* The arguments that a function of the C library reads and writes as blocks. */
static const struct block_function {
    const char *name;
    uint8_t read, also_read, written, length;
} block_functions[] = {
    {"memcpy", 1, NONE, 0, 2},        {"memmove", 1, NONE, 0, 2},       {"mempcpy", 1, NONE, 0, 2},
    {"memset", NONE, NONE, 0, 2},     {"bzero", NONE, NONE, 0, 1},      {"memcmp", 0, 1, NONE, 2},
    {"bcmp", 0, 1, NONE, 2},          {"memcmpeq", 0, 1, NONE, 2},      {"memchr", 0, NONE, NONE, NONE},
    {"memrchr", 0, NONE, NONE, NONE}, {"strlen", 0, NONE, NONE, NONE},  {"strnlen", 0, NONE, NONE, NONE},
    {"strchr", 0, NONE, NONE, NONE},  {"strrchr", 0, NONE, NONE, NONE}, {"strcmp", 0, 1, NONE, NONE},
    {"strncmp", 0, 1, NONE, NONE},    {"strcasecmp", 0, 1, NONE, NONE}, {"strncasecmp", 0, 1, NONE, NONE},
    {"strcpy", 1, NONE, 0, NONE},     {"stpcpy", 1, NONE, 0, NONE},     {"strncpy", 1, NONE, 0, NONE},
};

/* It also finds __memcpy_chk. */
static const struct block_function *find_block_function(const char *name)
{
    name += strspn(name, "_");
    for (size_t i = 0; i < PSC_COUNT_OF(block_functions); i++) {
        const size_t size = strlen(block_functions[i].name);
        if (strncmp(name, block_functions[i].name, size) == 0 &&
            (!name[size] || name[size] == '@' || strncmp(name + size, "_chk", 4) == 0))
            return &block_functions[i];
    }
    return NULL;
}

struct call {
    struct psc_sampled_site *site;
    struct psc_typed_function *caller;
    uint32_t insn;
    struct psc_ssa_state state;
    bool is_move; /* for memmove(), `p + 1` is the next element; for the others, the data after a header */
};

static struct psc_ssa_value argument(const struct call *call, unsigned index)
{
    return call->state.values[call->caller->cfg.arch->arguments[index]];
}

static void keep(struct call *call, struct psc_site_candidate candidate)
{
    candidate.candidate.index = (uint8_t)call->site->candidates.count;
    if (call->site->candidates.count == PSC_MAX_CANDIDATES)
        call->site->is_undecided = true;
    else
        call->caller->graph->has_failed |= psc_array_push(&call->site->candidates, candidate) < 0;
}

static struct psc_data_ref data_at(const struct call *call, struct psc_ssa_value pointer, uint32_t width)
{
    struct psc_pointers pointers;
    psc_function_pointers(call->caller, pointer, 0, call->insn, &pointers);
    struct psc_pointer placed = psc_pointers_place(call->caller, &pointers, call->insn, width);
    if (placed.type && placed.is_beyond && !call->is_move)
        placed = (struct psc_pointer){.cause = PSC_UNTYPED_CAST};
    return psc_pointer_describe(call->caller, &placed);
}

static void keep_typed(struct call *call, struct psc_site_candidate candidate, struct psc_data_ref data)
{
    struct psc_access *access = &candidate.candidate.access;
    access->data = data;
    access->instruction = call->caller->cfg.insns.items[call->insn].address;
    access->is_in_callee = true;
    keep(call, candidate);
}

static void keep_block(struct call *call, const struct block_function *function,
                       struct psc_site_candidate candidate)
{
    struct psc_access *access = &candidate.candidate.access;
    const struct psc_ssa_value length =
        function->length == NONE ? (struct psc_ssa_value){0} : argument(call, function->length);
    const uint8_t first = access->writes ? function->written : function->read;
    const uint8_t second = access->writes ? NONE : function->also_read;
    const struct psc_pointer origin = psc_operand_place(candidate.operand);
    if (first == NONE || (origin.region != PSC_IN_TYPE && origin.region < PSC_IN_ARGUMENT)) {
        keep(call, candidate);
        return;
    }
    access->is_block = true;
    access->width = length.def == PSC_DEF_ZERO && length.offset > 0 ? (uint32_t)length.offset : 0;
    if (second == NONE || origin.region != PSC_IN_ARGUMENT + second)
        keep_typed(call, candidate, data_at(call, argument(call, first), 0));
    if (second != NONE && origin.region != PSC_IN_ARGUMENT + first)
        keep_typed(call, candidate, data_at(call, argument(call, second), 0));
}

/* libstdc++ links the nodes of its trees and lists out of line, and touches nothing there but their links. */
static uint8_t node_argument(const char *name)
{
    if (strncmp(name, "_ZSt", 4) == 0 && strstr(name, "_Rb_tree_"))
        return strstr(name, "_Rb_tree_insert_and_rebalance") ? 1 : 0;
    if (strncmp(name, "_ZNSt", 5) == 0 && strstr(name, "_List_node_base") && !strstr(name, "swap"))
        return strstr(name, "_M_transfer") ? 1 : 0;
    return NONE;
}

static void keep_link(struct call *call, unsigned node, struct psc_site_candidate candidate)
{
    enum { MAX_LINKS_SIZE = 32 };
    const struct psc_access *access = &candidate.candidate.access;
    struct psc_ssa_value pointer = argument(call, node);
    pointer.offset += access->displacement;
    const bool is_link = access->data.storage == PSC_STORAGE_POINTER && !access->has_index &&
                         (uint32_t)access->displacement < MAX_LINKS_SIZE;
    /* The argument may be the container's own header. */
    const struct psc_data_ref data = data_at(call, pointer, access->width);
    if (is_link && data.type && data.type->is_system && strstr(data.type->name, "_node"))
        keep_typed(call, candidate, data);
    else
        keep(call, candidate);
}

/* These pass their lock on to the functions that they end in. */
static bool is_lock_function(const char *name)
{
    return psc_after(name, "pthread_mutex_") || psc_after(name, "pthread_rwlock_") ||
           psc_after(name, "pthread_spin_");
}

/* After a tail call, the arguments are no longer the caller's. */
static bool calls_directly(const struct call *call, const char *name)
{
    const struct psc_typed_function *callee = call->site->function;
    if (callee->module == call->caller->module &&
        call->caller->cfg.insns.items[call->insn].target == callee->start)
        return true;
    if (name && callee->module != call->caller->module && is_lock_function(name))
        return true;
    return name && callee->name && strcmp(name, callee->name) == 0;
}

void psc_site_apply_caller(struct psc_sampled_site *site, const struct psc_sampled_site *plain,
                           struct psc_typed_function *caller, uint32_t insn)
{
    struct call call = {.site = site, .caller = caller, .insn = insn};
    const char *name = psc_function_callee_name(caller, insn);
    const struct block_function *block = name ? find_block_function(name) : NULL;
    const uint8_t node = name && site->function->name ? node_argument(site->function->name) : NONE;
    call.is_move = block && strcmp(block->name, "memmove") == 0;
    psc_ssa_state_at(&caller->ssa, insn, &call.state);
    PSC_EACH (original, &plain->candidates) {
        struct psc_site_candidate candidate = *original;
        struct psc_access *access = &candidate.candidate.access;
        const bool is_open = candidate.candidate.has_access && candidate.operand.function == site->function &&
                             caller->has_debug_info;
        if (is_open && block && (!access->data.type || access->data.type->is_scalar)) {
            keep_block(&call, block, candidate);
        } else if (is_open && node != NONE && node_argument(name) == node) {
            keep_link(&call, node, candidate);
        } else {
            if (is_open && calls_directly(&call, name))
                psc_operand_type_by_caller(candidate.operand, caller, insn, access);
            keep(&call, candidate);
        }
    }
}
