/* Instructions in a form that is the same for every architecture, and the table that describes each one.
 *
 * Only the integer arithmetic that compilers use for addresses is modelled. Whatever any other instruction
 * writes becomes unknown. */
#ifndef PSC_INSN_INSN_H
#define PSC_INSN_INSN_H

#include "base/alloc.h"

#include <perfscope/sample.h>

/* General registers have DWARF's numbers. Temporaries last for one instruction. */
enum {
    PSC_MAX_GENERAL_REGISTERS = 32,
    PSC_REG_FLAGS = PSC_MAX_GENERAL_REGISTERS,
    PSC_REG_TEMPORARY,
    PSC_MAX_INSN_OPS = 24,
    PSC_REG_COUNT = PSC_REG_TEMPORARY + PSC_MAX_INSN_OPS,
    PSC_REG_NONE = UINT8_MAX,
};

/* "b" stands for `number` where the op has no register b. */
enum psc_opcode {
    PSC_OP_UNKNOWN,
    PSC_OP_CONSTANT,       /* number */
    PSC_OP_MODULE_ADDRESS, /* where the module's address `number` is loaded */
    PSC_OP_THREAD_POINTER,
    PSC_OP_COPY, /* a */
    PSC_OP_ADD,  /* a + b, and so on */
    PSC_OP_SUBTRACT,
    PSC_OP_MULTIPLY,
    PSC_OP_AND,
    PSC_OP_OR,
    PSC_OP_XOR,
    PSC_OP_SHIFT_LEFT,
    PSC_OP_SHIFT_RIGHT,
    PSC_OP_SHIFT_SIGNED,
    PSC_OP_INSERT,      /* a, with its low `size` bytes replaced by those of b */
    PSC_OP_COMPARE,     /* the flags of a - b, in `size` bytes */
    PSC_OP_ZERO_EXTEND, /* the low `size` bytes of a */
    PSC_OP_SIGN_EXTEND,
    PSC_OP_TEST,      /* flags whose zero, sign and parity are those of a, in `size` bytes */
    PSC_OP_CONDITION, /* whether the flags a meet the psc_condition `number` */
    PSC_OP_SELECT,    /* c ? a : b */
    PSC_OP_LOAD,      /* the `size` bytes at a + number */
    PSC_OP_RESULT,    /* what a call returns; a is its target if that is not constant */

    /* These write no register. */
    PSC_OP_STORE,  /* b, or something unknown, into the `size` bytes at a + number */
    PSC_OP_ACCESS, /* marks a + number as an operand in memory; c has PSC_ACCESS_FLAG_* */
    PSC_OP_BRANCH, /* it is taken if a is not 0 */
    PSC_OP_JUMP,   /* to a */
};

/* In x86's order, where the low bit negates. */
enum psc_condition {
    PSC_IF_OVERFLOW = 0,
    PSC_IF_BELOW = 2,
    PSC_IF_EQUAL = 4,
    PSC_IF_BELOW_OR_EQUAL = 6,
    PSC_IF_NEGATIVE = 8,
    PSC_IF_LESS = 12,
    PSC_IF_LESS_OR_EQUAL = 14,
};

enum {
    PSC_ACCESS_FLAG_READ = 1,
    PSC_ACCESS_FLAG_WRITE = 2,
    PSC_ACCESS_FLAG_ATOMIC = 4,
    PSC_ACCESS_FLAG_PREFETCH = 8,
    PSC_ACCESS_FLAG_REPEATED = 16, /* b times, and it can be interrupted half way */
    PSC_ACCESS_FLAG_INDEXED = 32,
    PSC_ACCESS_FLAG_FLOAT = 64, /* of one floating-point number */
};

struct psc_op {
    int64_t number;
    uint8_t code, result, a, b, c, size;
};

enum psc_control {
    PSC_CONTROL_NEXT,
    PSC_CONTROL_BRANCH,
    PSC_CONTROL_JUMP,
    PSC_CONTROL_CALL,
    PSC_CONTROL_RETURN,
    PSC_CONTROL_STOP, /* a trap, or a call that does not return */
};

struct psc_insn {
    uint64_t address; /* in the module */
    uint64_t target;  /* of a direct jump or call, else 0 */
    uint32_t first_op, block;
    uint8_t op_count, length, control;
    bool is_padding;
    bool is_epilogue; /* it only restores registers or the stack pointer */
    bool can_fuse;    /* the CPU runs it and a branch after it as one, with no interrupt in between */
};

struct psc_decoded {
    struct psc_insn insn;
    struct psc_op ops[PSC_MAX_INSN_OPS];
};

enum psc_relocation_kind {
    PSC_RELOCATION_OTHER,
    PSC_RELOCATION_ADDRESS,
    PSC_RELOCATION_TLS_OFFSET, /* from the thread pointer */
    PSC_RELOCATION_TLS_MODULE, /* the argument of __tls_get_addr() */
};

struct psc_arch {
    uint16_t machine; /* EM_* */
    psc_architecture architecture;
    uint8_t register_count, stack_pointer, frame_pointer;
    uint8_t link_register;       /* PSC_REG_NONE if a call pushes its return address */
    uint8_t arguments[4];        /* the first of a call */
    uint32_t call_clobbered;     /* a bit for each register */
    const uint8_t *perf_numbers; /* of the general registers */
    uint8_t perf_ip, perf_flags; /* the latter may be PSC_REG_NONE */

    void *(*open)(void); /* NULL for lack of memory */
    void (*close)(void *decoder);
    /* Fills a zeroed `out` whose address is set. False if the bytes are no instruction. */
    bool (*decode)(void *decoder, const uint8_t *code, size_t size, struct psc_decoded *out);
    /* Writes an instruction as the GNU tools do. Returns its length, or 0 if the bytes are none. */
    uint32_t (*format)(void *decoder, const uint8_t *code, size_t size, uint64_t address, char *text,
                       size_t room);

    enum psc_relocation_kind (*relocation_kind)(uint32_t type);
    /* Where a program's thread-local block starts, from the thread pointer. */
    int64_t (*tls_start)(uint64_t size, uint64_t alignment);
};

extern const struct psc_arch psc_arch_x86_64, psc_arch_arm64;

/* The one that this build decodes: its own. */
const struct psc_arch *psc_arch_native(void);

/* For decoders: appends an op, and returns the register that it writes. That is a new temporary if the op
 * names PSC_REG_NONE. */
static inline uint8_t psc_emit(struct psc_decoded *out, struct psc_op op)
{
    if (out->insn.op_count == PSC_MAX_INSN_OPS)
        out->insn.op_count--;
    if (op.result == PSC_REG_NONE && op.code < PSC_OP_STORE)
        op.result = PSC_REG_TEMPORARY + out->insn.op_count;
    out->ops[out->insn.op_count++] = op;
    return op.result;
}

static inline uint8_t psc_emit_binary(struct psc_decoded *out, enum psc_opcode code, uint8_t a, uint8_t b)
{
    return psc_emit(out, (struct psc_op){0, (uint8_t)code, PSC_REG_NONE, a, b, PSC_REG_NONE, 8});
}

static inline uint8_t psc_emit_number(struct psc_decoded *out, enum psc_opcode code, uint8_t a,
                                      int64_t number)
{
    return psc_emit(out,
                    (struct psc_op){number, (uint8_t)code, PSC_REG_NONE, a, PSC_REG_NONE, PSC_REG_NONE, 8});
}

static inline uint8_t psc_emit_unknown(struct psc_decoded *out)
{
    return psc_emit_number(out, PSC_OP_UNKNOWN, PSC_REG_NONE, 0);
}

static inline void psc_emit_into(struct psc_decoded *out, uint8_t result, enum psc_opcode code, uint8_t a,
                                 uint8_t b, unsigned size)
{
    psc_emit(out, (struct psc_op){0, (uint8_t)code, result, a, b, PSC_REG_NONE, (uint8_t)size});
}

static inline void psc_emit_forget(struct psc_decoded *out, uint8_t result)
{
    psc_emit_into(out, result, PSC_OP_UNKNOWN, PSC_REG_NONE, PSC_REG_NONE, 8);
}

static inline uint8_t psc_emit_extend(struct psc_decoded *out, enum psc_opcode code, uint8_t a, unsigned size)
{
    if (size >= 8)
        return a;
    return psc_emit(
        out, (struct psc_op){0, (uint8_t)code, PSC_REG_NONE, a, PSC_REG_NONE, PSC_REG_NONE, (uint8_t)size});
}

/* A place in memory, for decoders. */
struct psc_operand_address {
    uint8_t base;
    int64_t displacement;
};

static inline uint8_t psc_emit_memory(struct psc_decoded *out, enum psc_opcode code,
                                      struct psc_operand_address at, uint8_t b, unsigned flags, unsigned size)
{
    return psc_emit(out, (struct psc_op){at.displacement, (uint8_t)code, PSC_REG_NONE, at.base, b,
                                         (uint8_t)flags, (uint8_t)(size < 128 ? size : 128)});
}

#endif
