/* arm64, decoded by Capstone. The atomic instructions are read from their encoding, which Capstone 4 lacks.
 */
#include "insn/insn.h"

#include "base/number.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <string.h>

enum { X0, X1, X2, X3, FP = 29, LR, SP, INSN_SIZE = 4 };

struct decoder {
    csh handle;
    cs_insn *insn;
};

struct lifter {
    struct psc_decoded *out;
    const cs_insn *insn;
    const cs_arm64 *detail;
    const cs_arm64_op *operands;
    uint32_t word;
};

/* PSC_REG_NONE for the zero register, and for those that are not general. */
static uint8_t register_number(unsigned name)
{
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
        return (uint8_t)(name - ARM64_REG_X0);
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
        return (uint8_t)(name - ARM64_REG_W0);
    if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
        return name == ARM64_REG_X29 ? FP : LR;
    return name == ARM64_REG_SP || name == ARM64_REG_WSP ? SP : PSC_REG_NONE;
}

static unsigned register_size(unsigned name)
{
    if ((name >= ARM64_REG_W0 && name <= ARM64_REG_W30) || name == ARM64_REG_WZR ||
        (name >= ARM64_REG_S0 && name <= ARM64_REG_S31))
        return 4;
    if ((name >= ARM64_REG_Q0 && name <= ARM64_REG_Q31) || (name >= ARM64_REG_V0 && name <= ARM64_REG_V31))
        return 16;
    if (name >= ARM64_REG_H0 && name <= ARM64_REG_H31)
        return 2;
    return name >= ARM64_REG_B0 && name <= ARM64_REG_B31 ? 1 : 8;
}

static uint8_t constant(struct psc_decoded *out, int64_t number)
{
    return psc_emit_number(out, PSC_OP_CONSTANT, PSC_REG_NONE, number);
}

static uint8_t read_register(struct psc_decoded *out, unsigned name)
{
    if (name == ARM64_REG_XZR || name == ARM64_REG_WZR)
        return constant(out, 0);
    return register_number(name) == PSC_REG_NONE ? psc_emit_unknown(out) : register_number(name);
}

static uint8_t shift(struct psc_decoded *out, uint8_t value, arm64_shifter kind, unsigned by, unsigned size)
{
    if (kind == ARM64_SFT_INVALID || by == 0)
        return value;
    if (kind == ARM64_SFT_LSL)
        return psc_emit_number(out, PSC_OP_SHIFT_LEFT, value, by);
    if (kind == ARM64_SFT_LSR)
        return psc_emit_number(out, PSC_OP_SHIFT_RIGHT, psc_emit_extend(out, PSC_OP_ZERO_EXTEND, value, size),
                               by);
    if (kind == ARM64_SFT_ASR)
        return psc_emit_number(out, PSC_OP_SHIFT_SIGNED,
                               psc_emit_extend(out, PSC_OP_SIGN_EXTEND, value, size), by);
    return psc_emit_unknown(out);
}

/* A register as an operand extends and shifts it. */
static uint8_t read_shifted(struct psc_decoded *out, unsigned name, const cs_arm64_op *operand)
{
    uint8_t value = read_register(out, name);
    if (operand->ext >= ARM64_EXT_SXTB)
        value = psc_emit_extend(out, PSC_OP_SIGN_EXTEND, value, 1U << (operand->ext - ARM64_EXT_SXTB));
    else if (operand->ext >= ARM64_EXT_UXTB)
        value = psc_emit_extend(out, PSC_OP_ZERO_EXTEND, value, 1U << (operand->ext - ARM64_EXT_UXTB));
    return shift(out, value, operand->shift.type, operand->shift.value, register_size(name));
}

static uint8_t read_operand(const struct lifter *lifter, size_t index)
{
    const cs_arm64_op *operand = &lifter->operands[index];
    if (index < lifter->detail->op_count && operand->type == ARM64_OP_REG)
        return read_shifted(lifter->out, operand->reg, operand);
    if (index >= lifter->detail->op_count || operand->type != ARM64_OP_IMM)
        return psc_emit_unknown(lifter->out);
    const unsigned by = operand->shift.type == ARM64_SFT_LSL ? operand->shift.value % 64 : 0;
    return constant(lifter->out, (int64_t)((uint64_t)operand->imm << by));
}

static void write_register(struct psc_decoded *out, unsigned name, uint8_t value)
{
    const uint8_t number = register_number(name);
    const unsigned size = register_size(name);
    if (number != PSC_REG_NONE && value == PSC_REG_NONE)
        psc_emit_forget(out, number);
    else if (number != PSC_REG_NONE)
        psc_emit_into(out, number, size == 4 ? PSC_OP_ZERO_EXTEND : PSC_OP_COPY, value, PSC_REG_NONE, size);
}

/* After a subtraction, arm64's carry is the opposite of x86's. Comparing unsigned means the same on both. */
static uint8_t condition(const struct lifter *lifter)
{
    static const uint8_t codes[] = {
        [ARM64_CC_EQ] = PSC_IF_EQUAL,
        [ARM64_CC_NE] = PSC_IF_EQUAL + 1,
        [ARM64_CC_HS] = PSC_IF_BELOW + 1,
        [ARM64_CC_LO] = PSC_IF_BELOW,
        [ARM64_CC_MI] = PSC_IF_NEGATIVE,
        [ARM64_CC_PL] = PSC_IF_NEGATIVE + 1,
        [ARM64_CC_VS] = PSC_IF_OVERFLOW,
        [ARM64_CC_VC] = PSC_IF_OVERFLOW + 1,
        [ARM64_CC_HI] = PSC_IF_BELOW_OR_EQUAL + 1,
        [ARM64_CC_LS] = PSC_IF_BELOW_OR_EQUAL,
        [ARM64_CC_GE] = PSC_IF_LESS + 1,
        [ARM64_CC_LT] = PSC_IF_LESS,
        [ARM64_CC_GT] = PSC_IF_LESS_OR_EQUAL + 1,
        [ARM64_CC_LE] = PSC_IF_LESS_OR_EQUAL,
    };
    const arm64_cc code = lifter->detail->cc;
    if (code == ARM64_CC_INVALID || code >= ARM64_CC_AL)
        return psc_emit_unknown(lifter->out);
    return psc_emit_number(lifter->out, PSC_OP_CONDITION, PSC_REG_FLAGS, codes[code]);
}

/* Mnemonics tell aliases apart in every version of Capstone, which its numbers do not. */
static bool is(const struct lifter *lifter, const char *mnemonic)
{
    return strcmp(lifter->insn->mnemonic, mnemonic) == 0;
}

static bool starts(const struct lifter *lifter, const char *start)
{
    return strncmp(lifter->insn->mnemonic, start, strlen(start)) == 0;
}

static uint8_t compute_arithmetic(const struct lifter *lifter)
{
    static const struct {
        const char *mnemonic;
        enum psc_opcode code;
    } kinds[] = {{"add", PSC_OP_ADD},       {"adds", PSC_OP_ADD},     {"sub", PSC_OP_SUBTRACT},
                 {"subs", PSC_OP_SUBTRACT}, {"mul", PSC_OP_MULTIPLY}, {"and", PSC_OP_AND},
                 {"ands", PSC_OP_AND},      {"orr", PSC_OP_OR},       {"eor", PSC_OP_XOR}};
    for (size_t i = 0; i < PSC_COUNT_OF(kinds); i++) {
        if (is(lifter, kinds[i].mnemonic)) {
            const uint8_t a = read_operand(lifter, 1), b = read_operand(lifter, 2);
            return psc_emit_binary(lifter->out, kinds[i].code, a, b);
        }
    }
    return PSC_REG_NONE;
}

/* madd and msub, and the forms that widen their factors. */
static uint8_t compute_product(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const char first = lifter->insn->mnemonic[0];
    uint8_t a = read_operand(lifter, 1), b = read_operand(lifter, 2);
    if (first != 'm') {
        a = psc_emit_extend(out, first == 's' ? PSC_OP_SIGN_EXTEND : PSC_OP_ZERO_EXTEND, a, 4);
        b = psc_emit_extend(out, first == 's' ? PSC_OP_SIGN_EXTEND : PSC_OP_ZERO_EXTEND, b, 4);
    }
    const uint8_t product = psc_emit_binary(out, PSC_OP_MULTIPLY, a, b);
    if (lifter->detail->op_count < 4)
        return product;
    return psc_emit_binary(out, strstr(lifter->insn->mnemonic, "sub") ? PSC_OP_SUBTRACT : PSC_OP_ADD,
                           read_operand(lifter, 3), product);
}

/* SBFM and UBFM, under all their names: shifts by constants, extensions, and moves of bit fields. */
static uint8_t compute_bit_field(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const unsigned bits = lifter->word >> 31 ? 64 : 32, rotation = lifter->word >> 16 & 63,
                   top = lifter->word >> 10 & 63;
    const bool is_signed = !(lifter->word >> 30 & 1);
    uint8_t value = read_register(out, lifter->operands[1].reg);
    if (top < rotation && top + 1 == rotation)
        return psc_emit_number(out, PSC_OP_SHIFT_LEFT, value, bits - rotation);
    if (top == 7 || top == 15 || top == 31 || top == 63)
        value =
            psc_emit_extend(out, is_signed ? PSC_OP_SIGN_EXTEND : PSC_OP_ZERO_EXTEND, value, (top + 1) / 8);
    else if (is_signed)
        return PSC_REG_NONE;
    else
        value = psc_emit_number(out, PSC_OP_AND, value, (int64_t)((UINT64_C(2) << top) - 1));
    if (top < rotation)
        return psc_emit_number(out, PSC_OP_SHIFT_LEFT, value, bits - rotation);
    return rotation
               ? psc_emit_number(out, is_signed ? PSC_OP_SHIFT_SIGNED : PSC_OP_SHIFT_RIGHT, value, rotation)
               : value;
}

/* MOVN, MOVZ and MOVK. */
static uint8_t compute_wide_move(const struct lifter *lifter)
{
    const unsigned by = 16 * (lifter->word >> 21 & 3), kind = lifter->word >> 29 & 3;
    const uint64_t bits = (uint64_t)(lifter->word >> 5 & 0xffff) << by;
    if (kind != 3)
        return constant(lifter->out, (int64_t)(kind == 0 ? ~bits : bits));
    const uint8_t rest = psc_emit_number(lifter->out, PSC_OP_AND, read_operand(lifter, 0),
                                         (int64_t) ~(UINT64_C(0xffff) << by));
    return psc_emit_number(lifter->out, PSC_OP_ADD, rest, (int64_t)bits);
}

/* What goes into the first operand, or PSC_REG_NONE. */
static uint8_t compute_result(const struct lifter *lifter)
{
    enum { READ_THREAD_POINTER = 0xd53bd040 };
    struct psc_decoded *out = lifter->out;
    if ((lifter->word & 0x3f800000) == 0x13000000)
        return compute_bit_field(lifter);
    if ((lifter->word & 0x1f800000) == 0x12800000)
        return compute_wide_move(lifter);
    if ((lifter->word & ~31U) == READ_THREAD_POINTER)
        return psc_emit_number(out, PSC_OP_THREAD_POINTER, PSC_REG_NONE, 0);
    if (is(lifter, "adr") || is(lifter, "adrp"))
        return psc_emit_number(out, PSC_OP_MODULE_ADDRESS, PSC_REG_NONE, lifter->operands[1].imm);
    if (is(lifter, "mov"))
        return read_operand(lifter, 1);
    if (is(lifter, "neg"))
        return psc_emit_number(out, PSC_OP_MULTIPLY, read_operand(lifter, 1), -1);
    if (is(lifter, "cset"))
        return condition(lifter);
    if (is(lifter, "csel")) {
        const uint8_t a = read_operand(lifter, 1), b = read_operand(lifter, 2), c = condition(lifter);
        return psc_emit(out, (struct psc_op){0, PSC_OP_SELECT, PSC_REG_NONE, a, b, c, 8});
    }
    if (is(lifter, "madd") || is(lifter, "msub") || is(lifter, "smull") || is(lifter, "umull") ||
        starts(lifter, "smaddl") || starts(lifter, "umaddl") || starts(lifter, "smsubl") ||
        starts(lifter, "umsubl"))
        return compute_product(lifter);
    return compute_arithmetic(lifter);
}

static void lift_data_processing(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const cs_arm64_op *first = lifter->operands;
    const bool is_comparison = is(lifter, "cmp") || is(lifter, "cmn") || is(lifter, "tst") ||
                               starts(lifter, "ccm") || starts(lifter, "fcmp") || starts(lifter, "fccmp") ||
                               is(lifter, "msr");
    if (is(lifter, "cmp") || is(lifter, "subs")) {
        const uint8_t a = read_operand(lifter, !is_comparison), b = read_operand(lifter, 1 + !is_comparison);
        psc_emit_into(out, PSC_REG_FLAGS, PSC_OP_COMPARE, a, b, register_size(first->reg));
    } else if (is_comparison || lifter->detail->update_flags) {
        psc_emit_forget(out, PSC_REG_FLAGS);
    }
    if (is(lifter, "svc"))
        psc_emit_forget(out, X0);
    if (is_comparison || lifter->detail->op_count == 0 || first->type != ARM64_OP_REG ||
        register_number(first->reg) == PSC_REG_NONE)
        return;
    write_register(out, first->reg, compute_result(lifter));
    out->insn.is_epilogue = first->reg == ARM64_REG_SP && !is(lifter, "sub");
}

/* The size of what one register takes from memory or gives to it. */
static unsigned transfer_size(const struct lifter *lifter, const cs_arm64_op *operand)
{
    const char *mnemonic = lifter->insn->mnemonic;
    const char last = mnemonic[strlen(mnemonic) - 1];
    const unsigned size = register_size(operand->reg);
    if (register_number(operand->reg) == PSC_REG_NONE && size != 4 && size != 8)
        return size == 16 && mnemonic[2] >= '1' && mnemonic[2] <= '4' && !(lifter->word >> 30 & 1) ? 8 : size;
    return last == 'b' ? 1 : last == 'h' ? 2 : last == 'w' ? 4 : size;
}

static struct psc_operand_address compute_address(const struct lifter *lifter, const cs_arm64_op *memory)
{
    struct psc_decoded *out = lifter->out;
    if (memory->type != ARM64_OP_MEM) /* a literal */
        return (struct psc_operand_address){
            psc_emit_number(out, PSC_OP_MODULE_ADDRESS, PSC_REG_NONE, memory->imm), 0};
    uint8_t base = psc_emit_number(out, PSC_OP_COPY, read_register(out, memory->mem.base), 0);
    if (memory->mem.index != ARM64_REG_INVALID)
        base = psc_emit_binary(out, PSC_OP_ADD, base, read_shifted(out, memory->mem.index, memory));
    return (struct psc_operand_address){base, memory->mem.disp};
}

static void transfer(const struct lifter *lifter, const cs_arm64_op *operand, struct psc_operand_address at)
{
    struct psc_decoded *out = lifter->out;
    const char *mnemonic = lifter->insn->mnemonic;
    const unsigned size = transfer_size(lifter, operand);
    if (mnemonic[0] == 's') {
        psc_emit_memory(out, PSC_OP_STORE, at, read_register(out, operand->reg), 0, size);
    } else if (register_number(operand->reg) != PSC_REG_NONE) {
        const uint8_t value = psc_emit_memory(out, PSC_OP_LOAD, at, PSC_REG_NONE, 0, size);
        const bool is_signed = mnemonic[strlen(mnemonic) - 2] == 's';
        write_register(out, operand->reg,
                       is_signed ? psc_emit_extend(out, PSC_OP_SIGN_EXTEND, value, size) : value);
    }
}

/* Saving registers on the stack is no access, as a push is none on x86. */
static bool saves_registers(const struct lifter *lifter, const cs_arm64_op *memory)
{
    const uint8_t first = register_number(lifter->operands[0].reg);
    return memory->type == ARM64_OP_MEM && memory->mem.base == ARM64_REG_SP && first >= 19 && first <= LR &&
           (lifter->detail->writeback || first >= FP ||
            (first % 2 == 1 && register_number(lifter->operands[1].reg) == first + 1));
}

static void lift_load_or_store(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const bool is_store = starts(lifter, "st"), is_exclusive = strchr(lifter->insn->mnemonic, 'x');
    const size_t first = is_store && is_exclusive, count = lifter->detail->op_count;
    size_t end = 1;
    while (end + 1 < count && lifter->operands[end].type != ARM64_OP_MEM)
        end++;
    const cs_arm64_op *memory = &lifter->operands[end];
    struct psc_operand_address at = compute_address(lifter, memory);
    const bool is_prefetch = starts(lifter, "prf");
    const unsigned size = is_prefetch ? 1 : transfer_size(lifter, &lifter->operands[first]);
    unsigned flags = is_prefetch ? PSC_ACCESS_FLAG_PREFETCH
                     : is_store  ? PSC_ACCESS_FLAG_WRITE
                                 : PSC_ACCESS_FLAG_READ;
    flags |= is_exclusive ? PSC_ACCESS_FLAG_ATOMIC | PSC_ACCESS_FLAG_READ | PSC_ACCESS_FLAG_WRITE : 0;
    flags |=
        memory->type == ARM64_OP_MEM && memory->mem.index != ARM64_REG_INVALID ? PSC_ACCESS_FLAG_INDEXED : 0;
    const bool is_vector_register = lifter->word >> 26 & 1;
    flags |= is_vector_register && (size == 4 || size == 8) && end == 1 ? PSC_ACCESS_FLAG_FLOAT : 0;
    out->insn.is_epilogue = !is_prefetch && saves_registers(lifter, memory);
    if (!out->insn.is_epilogue)
        psc_emit_memory(out, PSC_OP_ACCESS, at, PSC_REG_NONE, flags, size * (unsigned)(end - first));

    const struct psc_operand_address start = at;
    for (size_t i = first; i < end && !is_prefetch; i++, at.displacement += size)
        transfer(lifter, &lifter->operands[i], at);
    if (first)
        write_register(out, lifter->operands[0].reg, PSC_REG_NONE);
    if (end + 1 < count)
        write_register(out, memory->mem.base,
                       psc_emit_binary(out, PSC_OP_ADD, start.base, read_operand(lifter, end + 1)));
    else if (lifter->detail->writeback && memory->type == ARM64_OP_MEM)
        write_register(out, memory->mem.base,
                       psc_emit_number(out, PSC_OP_ADD, start.base, start.displacement));
}

/* LDADD and its kin, SWP, LDAPR, CAS and CASP. */
static bool lift_atomic(struct psc_decoded *out, uint32_t word)
{
    const bool is_operation = (word & 0x3f200c00) == 0x38200000, is_swap = (word & 0x3fa07c00) == 0x08a07c00;
    const bool is_pair = (word & 0xbfa07c00) == 0x08207c00,
               is_load = is_operation && (word & 0xf000) == 0xc000;
    if (!is_operation && !is_swap && !is_pair)
        return false;
    const struct psc_operand_address at = {word >> 5 & 31, 0};
    const unsigned size = is_pair ? 8U << (word >> 30) : 1U << (word >> 30);
    const uint8_t result = is_operation ? word & 31 : word >> 16 & 31;
    psc_emit_memory(out, PSC_OP_ACCESS, at, PSC_REG_NONE,
                    PSC_ACCESS_FLAG_READ | (is_load ? 0 : PSC_ACCESS_FLAG_WRITE | PSC_ACCESS_FLAG_ATOMIC),
                    size);
    const uint8_t value =
        is_pair ? psc_emit_unknown(out) : psc_emit_memory(out, PSC_OP_LOAD, at, PSC_REG_NONE, 0, size);
    if (!is_load)
        psc_emit_memory(out, PSC_OP_STORE, at, PSC_REG_NONE, 0, size);
    if (result < SP)
        psc_emit_into(out, result, PSC_OP_COPY, value, PSC_REG_NONE, 8);
    if (is_pair && result + 1 < SP)
        psc_emit_forget(out, result + 1);
    return true;
}

/* BR, BLR and RET, also with pointer authentication. */
static bool lift_branch_to_register(struct psc_decoded *out, uint32_t word)
{
    const uint8_t target = word >> 5 & 31, kind = word >> 21 & 7;
    if ((word & 0xfe000000) != 0xd6000000)
        return false;
    out->insn.control = kind == 0 ? PSC_CONTROL_JUMP : kind == 1 ? PSC_CONTROL_CALL : PSC_CONTROL_RETURN;
    if (kind == 0)
        psc_emit_number(out, PSC_OP_JUMP, target, 0);
    if (kind == 1) {
        psc_emit_into(out, X0, PSC_OP_RESULT, target, PSC_REG_NONE, 8);
        psc_emit_forget(out, X1);
    }
    return true;
}

/* The value is not 0 if CBZ, CBNZ, TBZ or TBNZ is taken. */
static uint8_t test_register(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    uint8_t value = read_operand(lifter, 0);
    if (starts(lifter, "tb"))
        value =
            psc_emit_number(out, PSC_OP_AND, value, (int64_t)(UINT64_C(1) << lifter->operands[1].imm % 64));
    const uint8_t flags =
        psc_emit(out, (struct psc_op){0, PSC_OP_COMPARE, PSC_REG_NONE, value, PSC_REG_NONE, PSC_REG_NONE,
                                      (uint8_t)register_size(lifter->operands[0].reg)});
    return psc_emit_number(out, PSC_OP_CONDITION, flags,
                           PSC_IF_EQUAL + (strchr(lifter->insn->mnemonic, 'n') != NULL));
}

static bool lift_branch(const struct lifter *lifter)
{
    struct psc_decoded *out = lifter->out;
    const bool tests_register =
        is(lifter, "cbz") || is(lifter, "cbnz") || is(lifter, "tbz") || is(lifter, "tbnz");
    if (tests_register || starts(lifter, "b.")) {
        out->insn.control = PSC_CONTROL_BRANCH;
        psc_emit_number(out, PSC_OP_BRANCH, tests_register ? test_register(lifter) : condition(lifter), 0);
    } else if (is(lifter, "b")) {
        out->insn.control = PSC_CONTROL_JUMP;
    } else if (is(lifter, "bl")) {
        out->insn.control = PSC_CONTROL_CALL;
        psc_emit_into(out, X0, PSC_OP_RESULT, PSC_REG_NONE, PSC_REG_NONE, 8);
        psc_emit_forget(out, X1); /* the second half of a result */
    } else {
        return false;
    }
    out->insn.target = (uint64_t)lifter->operands[lifter->detail->op_count - 1].imm;
    return true;
}

static bool decode(void *context, const uint8_t *code, size_t size, struct psc_decoded *out)
{
    enum { NOP = 0xd503201f, HINT_MASK = 0xfe0, BREAK = 0xd4200000 };
    const struct decoder *decoder = context;
    uint64_t address = out->insn.address;
    uint32_t word;
    if (size < INSN_SIZE)
        return false;
    memcpy(&word, code, sizeof word);
    out->insn.length = INSN_SIZE;
    out->insn.is_padding = word == NOP;
    out->insn.is_epilogue = (word & ~(uint32_t)HINT_MASK) == NOP; /* such as checking the return address */
    if (word >> 16 == 0 || (word & 0xffe0001f) == BREAK)
        out->insn.control = PSC_CONTROL_STOP;
    if (out->insn.is_epilogue || out->insn.control == PSC_CONTROL_STOP || lift_atomic(out, word) ||
        lift_branch_to_register(out, word))
        return true;
    if (!cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->insn)) {
        /* It is newer than Capstone. If it writes a general register, that is the one in its low bits. */
        if ((word & 31) != SP)
            psc_emit_forget(out, word & 31);
        psc_emit_forget(out, PSC_REG_FLAGS);
        return true;
    }
    const cs_arm64 *detail = &decoder->insn->detail->arm64;
    const struct lifter lifter = {out, decoder->insn, detail, detail->operands, word};
    if (detail->op_count >= 2 && (starts(&lifter, "ld") || starts(&lifter, "st") || starts(&lifter, "prf")))
        lift_load_or_store(&lifter);
    else if (detail->op_count == 0 || !lift_branch(&lifter))
        lift_data_processing(&lifter);
    return true;
}

static uint32_t format(void *context, const uint8_t *code, size_t size, uint64_t address, char *text,
                       size_t room)
{
    const struct decoder *decoder = context;
    uint32_t word;
    if (size < INSN_SIZE)
        return 0;
    memcpy(&word, code, sizeof word);
    if (cs_disasm_iter(decoder->handle, &code, &size, &address, decoder->insn))
        psc_snprintf(text, room, "%s%s%s", decoder->insn->mnemonic, *decoder->insn->op_str ? " " : "",
                     decoder->insn->op_str);
    else
        psc_snprintf(text, room, ".inst 0x%08x", word);
    return INSN_SIZE;
}

static void close_decoder(void *context)
{
    struct decoder *decoder = context;
    if (decoder->insn)
        cs_free(decoder->insn, 1);
    cs_close(&decoder->handle);
    free(decoder);
}

static void *open_decoder(void)
{
    struct decoder *decoder = psc_calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder->handle) == CS_ERR_OK &&
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK &&
        (decoder->insn = cs_malloc(decoder->handle)))
        return decoder;
    close_decoder(decoder);
    psc_fail_memory();
    return NULL;
}

static enum psc_relocation_kind relocation_kind(uint32_t type)
{
    if (type == R_AARCH64_GLOB_DAT || type == R_AARCH64_RELATIVE || type == R_AARCH64_JUMP_SLOT)
        return PSC_RELOCATION_ADDRESS;
    if (type == R_AARCH64_TLS_TPREL)
        return PSC_RELOCATION_TLS_OFFSET;
    return type == R_AARCH64_TLS_DTPMOD ? PSC_RELOCATION_TLS_MODULE : PSC_RELOCATION_OTHER;
}

/* The block follows two words that belong to the loader. */
static int64_t tls_start(uint64_t size, uint64_t alignment)
{
    (void)size;
    return alignment > 16 ? (int64_t)alignment : 16;
}

const struct psc_arch psc_arch_arm64 = {
    .machine = EM_AARCH64,
    .architecture = PSC_ARCHITECTURE_ARM64,
    .register_count = 32,
    .stack_pointer = SP,
    .frame_pointer = FP,
    .link_register = LR,
    .arguments = {X0, X1, X2, X3},
    .call_clobbered = 0x7ffff | 1U << LR,
    .perf_numbers = (const uint8_t[]){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .perf_ip = 32,
    .perf_flags = PSC_REG_NONE,
    .open = open_decoder,
    .close = close_decoder,
    .decode = decode,
    .format = format,
    .relocation_kind = relocation_kind,
    .tls_start = tls_start,
};
