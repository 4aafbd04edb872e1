/* x86-64, decoded by Zydis. */
#include "insn/insn.h"
#include "insn/zydis.h"

#include <elf.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11 };

struct lifter {
    struct psc_decoded *out;
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const ZydisDecodedOperand *memory; /* the one that is written out, not the stack slot of a push */
    struct psc_operand_address address;
    bool has_set_flags;
};

static uint8_t register_number(ZydisRegister name)
{
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, 8, 9, 10, 11, 12, 13, 14, 15};
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? numbers[whole - ZYDIS_REGISTER_RAX]
                                                                      : PSC_REG_NONE;
}

static bool is_high_byte(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

static bool is_general(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           register_number(operand->reg.value) != PSC_REG_NONE;
}

/* Above the register's own width, the bits are those of the whole register. */
static uint8_t read_register(struct psc_decoded *out, ZydisRegister name)
{
    const uint8_t number = register_number(name);
    if (number == PSC_REG_NONE)
        return psc_emit_unknown(out);
    return is_high_byte(name) ? psc_emit_number(out, PSC_OP_SHIFT_RIGHT, number, 8) : number;
}

static struct psc_operand_address compute_address(struct lifter *lifter, const ZydisDecodedOperandMem *memory)
{
    struct psc_decoded *out = lifter->out;
    if (memory->base == ZYDIS_REGISTER_RIP) {
        const uint64_t address = out->insn.address + out->insn.length + (uint64_t)memory->disp.value;
        return (struct psc_operand_address){
            psc_emit_number(out, PSC_OP_MODULE_ADDRESS, PSC_REG_NONE, (int64_t)address), 0};
    }
    if (memory->segment == ZYDIS_REGISTER_GS || lifter->info.address_width != 64)
        return (struct psc_operand_address){psc_emit_unknown(out), 0};

    uint8_t sum = register_number(memory->base);
    if (memory->index != ZYDIS_REGISTER_NONE) {
        uint8_t index = read_register(out, memory->index);
        if (memory->scale > 1)
            index = psc_emit_number(out, PSC_OP_MULTIPLY, index, memory->scale);
        sum = sum == PSC_REG_NONE ? index : psc_emit_binary(out, PSC_OP_ADD, sum, index);
    }
    if (memory->segment == ZYDIS_REGISTER_FS && memory->type != ZYDIS_MEMOP_TYPE_AGEN) {
        const uint8_t thread = psc_emit_number(out, PSC_OP_THREAD_POINTER, PSC_REG_NONE, 0);
        sum = sum == PSC_REG_NONE ? thread : psc_emit_binary(out, PSC_OP_ADD, thread, sum);
    }
    if (sum == PSC_REG_NONE)
        sum = psc_emit_number(out, PSC_OP_CONSTANT, PSC_REG_NONE, 0);
    return (struct psc_operand_address){sum, memory->disp.value};
}

static unsigned access_flags(const struct lifter *lifter, const ZydisDecodedOperand *memory)
{
    const ZydisDecodedInstruction *info = &lifter->info;
    unsigned flags = memory->mem.index != ZYDIS_REGISTER_NONE ? PSC_ACCESS_FLAG_INDEXED : 0;
    if (info->meta.category == ZYDIS_CATEGORY_PREFETCH || info->meta.category == ZYDIS_CATEGORY_PREFETCHWT1)
        return flags | PSC_ACCESS_FLAG_PREFETCH;
    if (memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        flags |= PSC_ACCESS_FLAG_READ;
    if (memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        flags |= PSC_ACCESS_FLAG_WRITE;
    if (info->attributes & ZYDIS_ATTRIB_HAS_LOCK || info->mnemonic == ZYDIS_MNEMONIC_XCHG)
        flags |= PSC_ACCESS_FLAG_ATOMIC;
    if (memory->element_count == 1 && (memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32 ||
                                       memory->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64))
        flags |= PSC_ACCESS_FLAG_FLOAT;
    return flags;
}

static void find_memory_operand(struct lifter *lifter)
{
    for (size_t i = 0; i < psc_zydis_visible_operands(&lifter->info) && !lifter->memory; i++)
        if (lifter->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            lifter->memory = &lifter->operands[i];
    const ZydisDecodedOperand *memory = lifter->memory;
    if (!memory)
        return;
    lifter->address = compute_address(lifter, &memory->mem);
    if (memory->mem.type != ZYDIS_MEMOP_TYPE_AGEN && memory->mem.type != ZYDIS_MEMOP_TYPE_MIB)
        psc_emit_memory(lifter->out, PSC_OP_ACCESS, lifter->address, PSC_REG_NONE,
                        access_flags(lifter, memory), memory->size / 8U);
}

/* The word at the thread pointer holds the thread pointer. */
static bool is_thread_pointer(const ZydisDecodedOperandMem *memory)
{
    return memory->segment == ZYDIS_REGISTER_FS && !memory->base && !memory->index && !memory->disp.value;
}

static uint8_t read_operand(struct lifter *lifter, size_t index)
{
    const ZydisDecodedOperand *operand = &lifter->operands[index];
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return read_register(lifter->out, operand->reg.value);
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return psc_emit_number(lifter->out, PSC_OP_CONSTANT, PSC_REG_NONE, operand->imm.value.s);
    if (operand != lifter->memory || operand->size > 64 || operand->size < 8)
        return psc_emit_unknown(lifter->out);
    if (is_thread_pointer(&operand->mem))
        return lifter->address.base;
    return psc_emit_memory(lifter->out, PSC_OP_LOAD, lifter->address, PSC_REG_NONE, 0, operand->size / 8U);
}

/* `value` may be PSC_REG_NONE, for one that is not modelled. */
static void write_operand(struct lifter *lifter, size_t index, uint8_t value)
{
    const ZydisDecodedOperand *operand = &lifter->operands[index];
    const unsigned size = operand->size / 8U;
    if (operand == lifter->memory)
        psc_emit_memory(lifter->out, PSC_OP_STORE, lifter->address, value, 0, size);
    if (!is_general(operand))
        return;
    const uint8_t number = register_number(operand->reg.value);
    if (value == PSC_REG_NONE || is_high_byte(operand->reg.value))
        psc_emit_forget(lifter->out, number);
    else if (size < 4)
        psc_emit_into(lifter->out, number, PSC_OP_INSERT, number, value, size);
    else
        psc_emit_into(lifter->out, number, size == 4 ? PSC_OP_ZERO_EXTEND : PSC_OP_COPY, value, PSC_REG_NONE,
                      size);
}

static void set_flags(struct lifter *lifter, enum psc_opcode code, uint8_t a, uint8_t b)
{
    psc_emit_into(lifter->out, PSC_REG_FLAGS, code, a, b, lifter->operands[0].size / 8U);
    lifter->has_set_flags = true;
}

static bool has_condition_code(const ZydisDecodedInstruction *info)
{
    const int row = info->opcode >> 4;
    if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    if (info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
        return row == 0x7;
    return info->opcode_map == ZYDIS_OPCODE_MAP_0F && (row == 0x4 || row == 0x8 || row == 0x9);
}

static const struct arithmetic {
    ZydisMnemonic mnemonic;
    enum psc_opcode code;
    bool tests_result, can_fuse;
} arithmetic[] = {
    {ZYDIS_MNEMONIC_ADD, PSC_OP_ADD, true, true},
    {ZYDIS_MNEMONIC_INC, PSC_OP_ADD, true, false},
    {ZYDIS_MNEMONIC_SUB, PSC_OP_SUBTRACT, true, true},
    {ZYDIS_MNEMONIC_DEC, PSC_OP_SUBTRACT, true, false},
    {ZYDIS_MNEMONIC_IMUL, PSC_OP_MULTIPLY, false, false},
    {ZYDIS_MNEMONIC_AND, PSC_OP_AND, true, true},
    {ZYDIS_MNEMONIC_OR, PSC_OP_OR, true, false},
    {ZYDIS_MNEMONIC_XOR, PSC_OP_XOR, true, false},
    {ZYDIS_MNEMONIC_SHL, PSC_OP_SHIFT_LEFT, false, false},
    {ZYDIS_MNEMONIC_SHLX, PSC_OP_SHIFT_LEFT, false, false},
    {ZYDIS_MNEMONIC_SHR, PSC_OP_SHIFT_RIGHT, false, false},
    {ZYDIS_MNEMONIC_SHRX, PSC_OP_SHIFT_RIGHT, false, false},
    {ZYDIS_MNEMONIC_SAR, PSC_OP_SHIFT_SIGNED, false, false},
    {ZYDIS_MNEMONIC_SARX, PSC_OP_SHIFT_SIGNED, false, false},
};

/* The sources are the last two operands, in the forms with two and with three. */
static uint8_t compute_arithmetic(struct lifter *lifter, const struct arithmetic *kind)
{
    struct psc_decoded *out = lifter->out;
    const size_t count = psc_zydis_visible_operands(&lifter->info);
    const unsigned size = lifter->operands[0].size / 8U;
    if (count == 1 && kind->code == PSC_OP_MULTIPLY)
        return PSC_REG_NONE;
    uint8_t a = read_operand(lifter, count == 3);
    uint8_t b =
        count == 1 ? psc_emit_number(out, PSC_OP_CONSTANT, PSC_REG_NONE, 1) : read_operand(lifter, count - 1);
    if (kind->code >= PSC_OP_SHIFT_LEFT && size < 8)
        b = psc_emit_number(out, PSC_OP_AND, b, 31);
    if (kind->code == PSC_OP_SHIFT_RIGHT || kind->code == PSC_OP_SHIFT_SIGNED)
        a = psc_emit_extend(out, kind->code == PSC_OP_SHIFT_RIGHT ? PSC_OP_ZERO_EXTEND : PSC_OP_SIGN_EXTEND,
                            a, size);
    const bool is_zero = a == b && (kind->code == PSC_OP_XOR || kind->code == PSC_OP_SUBTRACT);
    uint8_t result = is_zero ? psc_emit_number(out, PSC_OP_CONSTANT, PSC_REG_NONE, 0)
                             : psc_emit_binary(out, kind->code, a, b);
    result = psc_emit_extend(out, PSC_OP_ZERO_EXTEND, result, size);
    if (kind->tests_result)
        set_flags(lifter, PSC_OP_TEST, result, PSC_REG_NONE);
    out->insn.can_fuse = kind->can_fuse && lifter->memory != lifter->operands;
    return result;
}

static uint8_t compute_conditional(struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const uint8_t condition = psc_emit_number(out, PSC_OP_CONDITION, PSC_REG_FLAGS, lifter->info.opcode % 16);
    if (out->insn.control == PSC_CONTROL_BRANCH)
        return psc_emit_number(out, PSC_OP_BRANCH, condition, 0);
    if (psc_zydis_visible_operands(&lifter->info) == 1)
        return condition;
    const uint8_t a = read_operand(lifter, 1), b = read_operand(lifter, 0);
    return psc_emit(out, (struct psc_op){0, PSC_OP_SELECT, PSC_REG_NONE, a, b, condition, 8});
}

static void compare(struct lifter *lifter)
{
    const uint8_t a = read_operand(lifter, 0), b = read_operand(lifter, 1);
    if (lifter->info.mnemonic == ZYDIS_MNEMONIC_CMP)
        set_flags(lifter, PSC_OP_COMPARE, a, b);
    else
        set_flags(lifter, PSC_OP_TEST, a == b ? a : psc_emit_binary(lifter->out, PSC_OP_AND, a, b),
                  PSC_REG_NONE);
    lifter->out->insn.can_fuse = true;
}

/* What goes into the first operand, or PSC_REG_NONE. */
static uint8_t compute_result(struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const unsigned source_size = lifter->operands[1].size / 8U;
    switch (lifter->info.mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
        return psc_emit_number(out, PSC_OP_ADD, lifter->address.base, lifter->address.displacement);
    case ZYDIS_MNEMONIC_MOV:
        return read_operand(lifter, 1);
    case ZYDIS_MNEMONIC_MOVZX:
        return psc_emit_extend(out, PSC_OP_ZERO_EXTEND, read_operand(lifter, 1), source_size);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return psc_emit_extend(out, PSC_OP_SIGN_EXTEND, read_operand(lifter, 1), source_size);
    case ZYDIS_MNEMONIC_NEG:
        return psc_emit_number(out, PSC_OP_MULTIPLY, read_operand(lifter, 0), -1);
    case ZYDIS_MNEMONIC_NOT:
        return psc_emit_number(out, PSC_OP_XOR, read_operand(lifter, 0), -1);
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        compare(lifter);
        return PSC_REG_NONE;
    default:
        break;
    }
    if (has_condition_code(&lifter->info))
        return compute_conditional(lifter);
    for (size_t i = 0; i < PSC_COUNT_OF(arithmetic); i++)
        if (arithmetic[i].mnemonic == lifter->info.mnemonic)
            return compute_arithmetic(lifter, &arithmetic[i]);
    return PSC_REG_NONE;
}

static void move_stack_pointer(struct psc_decoded *out, uint8_t from, int64_t distance)
{
    psc_emit(out, (struct psc_op){distance, PSC_OP_ADD, RSP, from, PSC_REG_NONE, PSC_REG_NONE, 8});
}

static uint8_t pop(struct psc_decoded *out, uint8_t from)
{
    const uint8_t value =
        psc_emit_memory(out, PSC_OP_LOAD, (struct psc_operand_address){from, 0}, PSC_REG_NONE, 0, 8);
    move_stack_pointer(out, from, 8);
    out->insn.is_epilogue = true;
    return value;
}

static void exchange(struct lifter *lifter)
{
    const uint8_t first = psc_emit_number(lifter->out, PSC_OP_COPY, read_operand(lifter, 0), 0);
    const uint8_t second = psc_emit_number(lifter->out, PSC_OP_COPY, read_operand(lifter, 1), 0);
    write_operand(lifter, 0, second);
    write_operand(lifter, 1, first);
}

/* False for an instruction that writes no more than its first operand in a known way. */
static bool lift_special(struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    switch (lifter->info.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        psc_emit_memory(out, PSC_OP_STORE, (struct psc_operand_address){RSP, -8}, read_operand(lifter, 0), 0,
                        8);
        move_stack_pointer(out, RSP, -lifter->info.operand_width / 8);
        return true;
    case ZYDIS_MNEMONIC_POP:
        if (lifter->info.operand_width != 64)
            return false;
        write_operand(lifter, 0, pop(out, RSP));
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        psc_emit_into(out, RBP, PSC_OP_COPY, pop(out, RBP), PSC_REG_NONE, 8);
        return true;
    case ZYDIS_MNEMONIC_RET:
        pop(out, RSP);
        return true;
    case ZYDIS_MNEMONIC_CALL:
        psc_emit_into(out, RAX, PSC_OP_RESULT, out->insn.target ? PSC_REG_NONE : read_operand(lifter, 0),
                      PSC_REG_NONE, 8);
        psc_emit_forget(out, RDX); /* the second half of a result */
        return true;
    case ZYDIS_MNEMONIC_JMP:
        if (!out->insn.target)
            psc_emit_number(out, PSC_OP_JUMP, read_operand(lifter, 0), 0);
        return true;
    case ZYDIS_MNEMONIC_XCHG:
        exchange(lifter);
        return true;
    default:
        return false;
    }
}

static void mark_string_operands(struct lifter *lifter)
{
    const bool repeats =
        lifter->info.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    for (size_t i = lifter->info.operand_count; i-- > 0;) {
        const ZydisDecodedOperand *operand = &lifter->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            psc_emit_memory(lifter->out, PSC_OP_ACCESS, compute_address(lifter, &operand->mem),
                            repeats ? RCX : PSC_REG_NONE,
                            access_flags(lifter, operand) | (repeats ? PSC_ACCESS_FLAG_REPEATED : 0),
                            operand->size / 8U);
    }
}

static void lift(struct lifter *lifter)
{
    const ZydisDecodedInstruction *info = &lifter->info;
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        mark_string_operands(lifter);
    else
        find_memory_operand(lifter);
    if (lift_special(lifter))
        return;

    const uint8_t result = compute_result(lifter);
    /* The store comes first, as its address may be in a register that is written too. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < info->operand_count; i++)
            if (lifter->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
                (&lifter->operands[i] != lifter->memory) == pass)
                write_operand(lifter, i, i == 0 ? result : PSC_REG_NONE);

    if (!lifter->has_set_flags && psc_zydis_writes_flags(info))
        psc_emit_forget(lifter->out, PSC_REG_FLAGS);
    if (info->meta.category == ZYDIS_CATEGORY_SYSCALL || info->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        psc_emit_forget(lifter->out, RAX);
    lifter->out->insn.is_epilogue = info->mnemonic == ZYDIS_MNEMONIC_ADD && is_general(lifter->operands) &&
                                    lifter->operands[0].reg.value == ZYDIS_REGISTER_RSP;
}

static enum psc_control control_of(const ZydisDecodedInstruction *info)
{
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return PSC_CONTROL_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return PSC_CONTROL_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return PSC_CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
        return PSC_CONTROL_RETURN;
    default:
        return info->mnemonic == ZYDIS_MNEMONIC_UD2 || info->mnemonic == ZYDIS_MNEMONIC_INT3 ||
                       info->mnemonic == ZYDIS_MNEMONIC_HLT
                   ? PSC_CONTROL_STOP
                   : PSC_CONTROL_NEXT;
    }
}

static bool decode(void *decoder, const uint8_t *code, size_t size, struct psc_decoded *out)
{
    struct lifter lifter = {.out = out};
    if (!psc_zydis_decode(decoder, code, size, &lifter.info, lifter.operands))
        return false;
    out->insn.length = lifter.info.length;
    out->insn.control = (uint8_t)control_of(&lifter.info);
    out->insn.is_padding = lifter.info.mnemonic == ZYDIS_MNEMONIC_NOP;
    if (lifter.info.raw.imm[0].is_relative)
        out->insn.target = out->insn.address + out->insn.length + lifter.info.raw.imm[0].value.u;
    if (!out->insn.is_padding)
        lift(&lifter);
    return true;
}

static uint32_t format(void *decoder, const uint8_t *code, size_t size, uint64_t address, char *text,
                       size_t room)
{
    static const ZydisFormatterProperty unpadded[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (size_t i = 0; i < PSC_COUNT_OF(unpadded); i++)
        ZydisFormatterSetProperty(&formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
    if (!psc_zydis_decode(decoder, code, size, &info, operands) ||
        !psc_zydis_format(&formatter, &info, operands, address, text, room))
        return 0;
    return info.length;
}

static void *open_decoder(void)
{
    ZydisDecoder *decoder = psc_calloc(1, sizeof *decoder);
    if (decoder)
        ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, PSC_ZYDIS_WIDTH_64);
    return decoder;
}

static enum psc_relocation_kind relocation_kind(uint32_t type)
{
    if (type == R_X86_64_GLOB_DAT || type == R_X86_64_RELATIVE || type == R_X86_64_JUMP_SLOT)
        return PSC_RELOCATION_ADDRESS;
    if (type == R_X86_64_TPOFF64)
        return PSC_RELOCATION_TLS_OFFSET;
    return type == R_X86_64_DTPMOD64 ? PSC_RELOCATION_TLS_MODULE : PSC_RELOCATION_OTHER;
}

static int64_t tls_start(uint64_t size, uint64_t alignment)
{
    return (int64_t)(0 - (size + alignment - 1) / alignment * alignment);
}

const struct psc_arch psc_arch_x86_64 = {
    .machine = EM_X86_64,
    .architecture = PSC_ARCHITECTURE_X86,
    .register_count = 16,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = PSC_REG_NONE,
    .arguments = {RDI, RSI, RDX, RCX},
    .call_clobbered = 1 << RAX | 1 << RDX | 1 << RCX | 1 << RSI | 1 << RDI | 0xf << R8,
    .perf_numbers = (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23},
    .perf_ip = 8,
    .perf_flags = 9,
    .open = open_decoder,
    .close = free,
    .decode = decode,
    .format = format,
    .relocation_kind = relocation_kind,
    .tls_start = tls_start,
};
