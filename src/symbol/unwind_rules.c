/* Working out, once for an instruction, how to step from it. */
#include "symbol/unwind_step.h"

enum { ENTRY_CODE_SIZE = 96 };

static struct psc_unwind_rules *allocate(enum psc_unwind_method method, size_t count)
{
    struct psc_unwind_rules *rules = psc_calloc(1, sizeof *rules + count * sizeof *rules->registers);
    if (rules) {
        rules->method = (uint8_t)method;
        rules->pushed_bytes = -1;
        rules->has_frame_pointer = method != PSC_UNWIND_OUTERMOST;
    }
    return rules;
}

/* On x86 the table shows whether the frame pointer is one. arm64's ABI has it so whenever it is saved. */
static bool has_frame_pointer(const struct psc_unwind_abi *abi, const struct psc_cfi_row *row)
{
    const uint8_t kind = row->rules[abi->frame_pointer].kind;
    if (abi->has_link_register)
        return kind == PSC_CFI_SAVED;
    return kind == PSC_CFI_SAVED_BY_EXPRESSION ||
           (row->cfa.kind == PSC_CFI_REGISTER && row->cfa.reg == abi->frame_pointer);
}

static struct psc_unwind_rules *from_row(const struct psc_unwind_abi *abi, const struct psc_cfi_row *row)
{
    if (row->rules[row->return_column].kind == PSC_CFI_UNDEFINED)
        return allocate(PSC_UNWIND_OUTERMOST, 0);
    size_t count = 0;
    for (size_t i = 0; i < abi->register_count; i++)
        count += row->rules[i].kind != PSC_CFI_SAME;
    struct psc_unwind_rules *rules = allocate(PSC_UNWIND_BY_TABLE, count);
    if (!rules)
        return NULL;

    const struct psc_cfi_rule *frame_pointer = &row->rules[abi->frame_pointer];
    rules->cfa = row->cfa;
    rules->return_column = row->return_column;
    rules->is_signal_frame = row->is_signal_frame;
    rules->has_frame_pointer = has_frame_pointer(abi, row);
    rules->frame_pointer_slot = frame_pointer->kind == PSC_CFI_SAVED ? frame_pointer->offset : 0;
    for (size_t i = 0; i < abi->register_count; i++) {
        if (row->rules[i].kind != PSC_CFI_SAME)
            rules->registers[rules->count++] = row->rules[i];
    }
    return rules;
}

/* `address` is the byte before a return address. */
static bool is_sigreturn(const struct psc_unwind_abi *abi, const struct psc_binary *binary, uint64_t address)
{
    const uint8_t *code = psc_binary_bytes(binary, address + 1, abi->sigreturn_size);
    return abi->sigreturn_size && code && memcmp(code, abi->sigreturn_code, abi->sigreturn_size) == 0;
}

/* Go's tables leave out the frame pointer and its switches of stack. Any function with a frame has one. */
static bool is_go_frame(const struct psc_unwind_abi *abi, const struct psc_binary *binary,
                        const struct psc_cfi_row *row)
{
    return binary->is_go && row->is_from_debug_frame &&
           row->cfa.offset > (abi->has_link_register ? 0 : abi->word_size) &&
           row->rules[row->return_column].kind != PSC_CFI_UNDEFINED;
}

/* Goroutines return into runtime.goexit, between a `nop` and a call. Its table does not say that they end. */
static bool is_goroutine_start(const struct psc_binary *binary, uint64_t address)
{
    const uint8_t *code = binary->is_go ? psc_binary_bytes(binary, address, 7) : NULL;
    return code && code[0] == 0x90 && code[1] == 0xe8 && code[6] == 0x90;
}

/* The first instructions of the dynamic loader and of musl have no table. */
static bool is_entry_code(const struct psc_binary *binary, uint64_t address)
{
    return binary->entry_point && address - binary->entry_point < ENTRY_CODE_SIZE;
}

static int from_binary(const struct psc_unwind_abi *abi, struct psc_binary *binary, uint64_t address,
                       struct psc_unwind_rules **rules)
{
    struct psc_cfi_row row;
    const int found = psc_cfi_find(binary, address, &row);
    if (found < 0)
        return found;
    if (is_sigreturn(abi, binary, address) && (!found || abi->has_link_register))
        *rules = allocate(PSC_UNWIND_SIGNAL_CONTEXT, 0);
    else if (is_goroutine_start(binary, address) || (!found && is_entry_code(binary, address)))
        *rules = allocate(PSC_UNWIND_OUTERMOST, 0);
    else if (found && !is_go_frame(abi, binary, &row))
        *rules = from_row(abi, &row);
    else if ((*rules = allocate(PSC_UNWIND_BY_FRAME_POINTER, 0)))
        (*rules)->pushed_bytes = (int8_t)abi->pushed_bytes(binary, address);
    return *rules ? 0 : -ENOMEM;
}

int psc_unwind_rules_new(struct psc_binary *binary, uint64_t file_offset, struct psc_unwind_rules **rules)
{
    const struct psc_unwind_abi *abi = binary ? psc_unwind_abi(binary->machine) : NULL;
    uint64_t address;
    if (abi && psc_binary_address(binary, file_offset, &address))
        return from_binary(abi, binary, address, rules);
    *rules = allocate(PSC_UNWIND_BY_FRAME_POINTER, 0);
    return *rules ? 0 : -ENOMEM;
}
