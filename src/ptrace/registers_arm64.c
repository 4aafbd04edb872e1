#include "ptrace/registers.h"

#include "base/number.h"
#include "base/sysfile.h"
#include "ptrace/procfs.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { X8 = 8, FP = 29, SP = 31, PC = 32, ARM32_SP = 13, ARM32_PC = 15, SVC_LENGTH = 4 };
#define SVC_0 UINT32_C(0xd4000001)

const bool psc_ptrace_knows_registers = true;

bool psc_ptrace_get_registers(pid_t thread, struct psc_ptrace_registers *registers)
{
    struct iovec set = {registers->words, sizeof registers->words};
    if (ptrace(PTRACE_GETREGSET, thread, (long)NT_PRSTATUS, &set) != 0)
        return false;
    registers->is_32_bit = set.iov_len < sizeof registers->words;
    if (registers->is_32_bit) {
        uint32_t narrow[ARM32_PC + 1];
        memcpy(narrow, registers->words, sizeof narrow);
        *registers = (struct psc_ptrace_registers){
            .words = {[SP] = narrow[ARM32_SP], [PC] = narrow[ARM32_PC]}, .is_32_bit = true};
    }
    registers->ip = registers->words[PC];
    registers->sp = registers->words[SP];
    registers->fp = registers->words[FP];
    return true;
}

uint64_t psc_ptrace_register(const struct psc_ptrace_registers *registers, unsigned number)
{
    return number <= PC ? registers->words[number] : 0;
}

int64_t psc_ptrace_syscall_result(const struct psc_ptrace_registers *registers)
{
    return (int64_t)registers->words[0];
}

/* A return from a signal handler looks like the call that the signal ended, but leaves its frame behind. */
static bool has_left_signal_frame(pid_t thread, const struct psc_ptrace_registers *registers)
{
    uint64_t below[1024];
    const uint64_t saved[] = {registers->sp, registers->ip};
    const size_t size = psc_read_memory(thread, registers->sp - sizeof below, below, sizeof below);
    return memmem(below, size, saved, sizeof saved) != NULL;
}

static void set_syscall_number(pid_t thread, int number)
{
    ptrace(PTRACE_SETREGSET, thread, (long)NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number});
}

/* The result has replaced it. /proc still has it, but shows it only while the thread has a call's number. */
static bool get_first_argument(pid_t thread, struct psc_syscall *call)
{
    char line[256];
    set_syscall_number(thread, (int)call->number);
    const int error = psc_sysfile_read(line, sizeof line, "/proc/%d/syscall", thread);
    set_syscall_number(thread, -1);
    const char *at = error ? NULL : strchr(line, ' ');
    return at++ && psc_scan_u64(&at, &call->arguments[0]);
}

bool psc_ptrace_get_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            struct psc_syscall *call)
{
    uint32_t previous = 0;
    psc_read_memory(thread, registers->ip - SVC_LENGTH, &previous, sizeof previous);
    if (registers->is_32_bit || previous != SVC_0 || has_left_signal_frame(thread, registers))
        return false;
    call->number = (long)registers->words[X8];
    call->result = psc_ptrace_syscall_result(registers);
    memcpy(call->arguments, registers->words, sizeof call->arguments);
    return get_first_argument(thread, call);
}

static void set_registers(pid_t thread, struct psc_ptrace_registers *registers)
{
    ptrace(PTRACE_SETREGSET, thread, (long)NT_PRSTATUS,
           &(struct iovec){registers->words, sizeof registers->words});
}

void psc_ptrace_set_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            const struct psc_syscall *call)
{
    struct psc_ptrace_registers changed = *registers;
    changed.words[PC] -= SVC_LENGTH;
    changed.words[X8] = (uint64_t)call->number;
    memcpy(changed.words, call->arguments, sizeof call->arguments);
    set_registers(thread, &changed);
}

void psc_ptrace_set_result(pid_t thread, const struct psc_ptrace_registers *registers, int64_t result)
{
    struct psc_ptrace_registers changed = *registers;
    changed.words[0] = (uint64_t)result;
    set_registers(thread, &changed);
}
