#include "ptrace/registers.h"

#include "base/alloc.h"

#include <sys/ptrace.h>
#include <sys/reg.h>

enum { CODE_SEGMENT_32 = 0x23, SYSCALL_LENGTH = 2 };

static const int argument_registers[PSC_SYSCALL_ARGUMENTS] = {RDI, RSI, RDX, R10, R8, R9};

const bool psc_ptrace_knows_registers = true;

bool psc_ptrace_get_registers(pid_t thread, struct psc_ptrace_registers *registers)
{
    /* Unlike PTRACE_GETREGSET, this gives a 32-bit thread's registers in the same layout. */
    if (ptrace(PTRACE_GETREGS, thread, NULL, registers->words) != 0)
        return false;
    registers->ip = registers->words[RIP];
    registers->sp = registers->words[RSP];
    registers->fp = registers->words[RBP];
    registers->is_32_bit = registers->words[CS] == CODE_SEGMENT_32;
    return true;
}

uint64_t psc_ptrace_register(const struct psc_ptrace_registers *registers, unsigned number)
{
    static const int words[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, EFLAGS, CS,  SS,
                                DS,  ES,  FS,  GS,  R8,  R9,  R10, R11, R12, R13,    R14, R15};
    return number < PSC_COUNT_OF(words) ? registers->words[words[number]] : 0;
}

int64_t psc_ptrace_syscall_result(const struct psc_ptrace_registers *registers)
{
    return (int64_t)registers->words[RAX];
}

bool psc_ptrace_get_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            struct psc_syscall *call)
{
    (void)thread;
    call->number = (long)registers->words[ORIG_RAX];
    call->result = psc_ptrace_syscall_result(registers);
    for (size_t i = 0; i < PSC_SYSCALL_ARGUMENTS; i++)
        call->arguments[i] = registers->words[argument_registers[i]];
    return call->number >= 0 && !registers->is_32_bit;
}

void psc_ptrace_set_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            const struct psc_syscall *call)
{
    struct psc_ptrace_registers changed = *registers;
    changed.words[RIP] -= SYSCALL_LENGTH;
    changed.words[RAX] = (uint64_t)call->number;
    for (size_t i = 0; i < PSC_SYSCALL_ARGUMENTS; i++)
        changed.words[argument_registers[i]] = call->arguments[i];
    ptrace(PTRACE_SETREGS, thread, NULL, changed.words);
}

void psc_ptrace_set_result(pid_t thread, const struct psc_ptrace_registers *registers, int64_t result)
{
    struct psc_ptrace_registers changed = *registers;
    changed.words[RAX] = (uint64_t)result;
    ptrace(PTRACE_SETREGS, thread, NULL, changed.words);
}
