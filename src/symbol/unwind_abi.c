#include "symbol/unwind_abi.h"

static bool has_code(const struct psc_binary *binary, uint64_t address, const char *code)
{
    const uint8_t *bytes = psc_binary_bytes(binary, address, strlen(code));
    return bytes && memcmp(bytes, code, strlen(code)) == 0;
}

static int x86_pushed_bytes(const struct psc_binary *binary, uint64_t address)
{
    static const char *const without_frame[] = {
        "\xc3",                         /* ret */
        "\xff\x25",                     /* the jump of a PLT stub, for which lld has no table */
        "\xf2\xff\x25",                 /* the same with bnd */
        "\xf3\x0f\x1e",                 /* endbr */
        "\x55\x48\x89\xe5",             /* push %rbp; mov %rsp,%rbp */
        "\x55\x89\xe5",                 /* the same in 32 bits */
        "\x48\x83\xec\x08\x48\x8b\x05", /* the start of _init */
        "\x48\x83\xec\x08\x48\x83\xc4", /* and of _fini */
    };
    for (size_t i = 0; i < PSC_COUNT_OF(without_frame); i++) {
        if (has_code(binary, address, without_frame[i]))
            return 0;
    }
    const bool has_pushed_frame_pointer =
        has_code(binary, address - 1, "\x55\x48\x89\xe5") || has_code(binary, address - 1, "\x55\x89\xe5");
    return has_pushed_frame_pointer ? binary->word_size : -1;
}

uint64_t psc_call_target_before(const struct psc_binary *binary, uint64_t address)
{
    const uint8_t *call = binary->machine == EM_AARCH64 ? NULL : psc_binary_bytes(binary, address - 5, 5);
    if (!call || call[0] != 0xe8)
        return 0;
    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    return address + (uint64_t)distance;
}

/* The number is moved into a register a few instructions before the call. */
static bool has_system_call(const uint8_t *code, size_t size, const char number[4], const char *instruction)
{
    enum { MAX_DISTANCE = 32 };
    for (size_t at = 1; at + 4 <= size; at++) {
        if ((code[at - 1] & 0xf8) == 0xb8 && memcmp(code + at, number, 4) == 0 &&
            memmem(code + at, size - at < MAX_DISTANCE ? size - at : MAX_DISTANCE, instruction,
                   strlen(instruction)))
            return true;
    }
    return false;
}

static bool x86_64_exits_thread(const uint8_t *code, size_t size)
{
    return has_system_call(code, size, "\x3c\0\0", "\x0f\x05");
}

static bool i386_exits_thread(const uint8_t *code, size_t size)
{
    return has_system_call(code, size, "\x01\0\0", "\x65\xff\x15\x10"); /* call *%gs:0x10 */
}

/* A return, the `stp x29, x30, [sp, #-N]!` that makes a frame, or a PLT stub, which ends in `br x17`. */
static int arm64_pushed_bytes(const struct psc_binary *binary, uint64_t address)
{
    for (uint64_t at = address; at < address + 16; at += 4) {
        uint32_t word;
        const uint8_t *bytes = psc_binary_bytes(binary, at, sizeof word);
        if (!bytes)
            break;
        memcpy(&word, bytes, sizeof word);
        if (word == 0xd61f0220 ||
            (at == address && (word == 0xd65f03c0 || (word & 0xffc07fff) == 0xa9807bfd)))
            return 0;
    }
    return -1;
}

static bool arm64_exits_thread(const uint8_t *code, size_t size)
{
    return memmem(code, size, "\xa8\x0b\x80\xd2", 4); /* mov x8, #93 */
}

static const struct psc_unwind_abi x86_64_abi = {
    .kernel_numbers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .register_count = 17,
    .word_size = 8,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_column = 16,
    .kernel_pc = 8,
    .callee_saved = 1U << 3 | 1U << 6 | 0xfU << 12,
    .code_address_mask = UINT64_MAX,
    .sigreturn_code = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05",
    .sigreturn_size = 9,
    .signal_context = 40,
    .signal_slots = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16, 16},
    .pushed_bytes = x86_pushed_bytes,
    .exits_thread = x86_64_exits_thread,
};

static const struct psc_unwind_abi i386_abi = {
    .kernel_numbers = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    .register_count = 9,
    .word_size = 4,
    .stack_pointer = 4,
    .frame_pointer = 5,
    .return_column = 8,
    .kernel_pc = 8,
    .callee_saved = 1U << 3 | 7U << 5,
    .code_address_mask = UINT32_MAX,
    .pushed_bytes = x86_pushed_bytes,
    .exits_thread = i386_exits_thread,
};

static const struct psc_unwind_abi arm64_abi = {
    .kernel_numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .register_count = 32,
    .word_size = 8,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .return_column = 30,
    .kernel_pc = 32,
    .has_link_register = true,
    .callee_saved = 0x7ffU << 19,
    .code_address_mask = (UINT64_C(1) << 48) - 1, /* the rest may be a signature */
    .sigreturn_code = "\x68\x11\x80\xd2\x01\0\0\xd4",
    .sigreturn_size = 8,
    .signal_context = 312,
    .signal_slots = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .pushed_bytes = arm64_pushed_bytes,
    .exits_thread = arm64_exits_thread,
};

const struct psc_unwind_abi *psc_unwind_abi(uint16_t machine)
{
    return machine == EM_X86_64    ? &x86_64_abi
           : machine == EM_AARCH64 ? &arm64_abi
           : machine == EM_386     ? &i386_abi
                                   : NULL;
}
