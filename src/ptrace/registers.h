/* The registers of a thread in a ptrace stop. All that depends on the architecture is behind these calls. */
#ifndef PSC_PTRACE_REGISTERS_H
#define PSC_PTRACE_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PSC_PTRACE_REGISTER_WORDS = 34, PSC_SYSCALL_ARGUMENTS = 6 };

struct psc_ptrace_registers {
    uint64_t words[PSC_PTRACE_REGISTER_WORDS]; /* as ptrace gives them */
    uint64_t ip, sp, fp;
    bool is_32_bit;
};

struct psc_syscall {
    long number;
    uint64_t arguments[PSC_SYSCALL_ARGUMENTS];
    int64_t result;
};

extern const bool psc_ptrace_knows_registers;

bool psc_ptrace_get_registers(pid_t thread, struct psc_ptrace_registers *registers);

/* The register that perf_event_attr::sample_regs_user calls `number`. */
uint64_t psc_ptrace_register(const struct psc_ptrace_registers *registers, unsigned number);

/* Whether the thread was stopped on its way out of a system call, and if so which. */
bool psc_ptrace_get_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            struct psc_syscall *call);

int64_t psc_ptrace_syscall_result(const struct psc_ptrace_registers *registers);

/* These take the registers of a thread on its way out of a call, and make it run `call` or see `result`. */
void psc_ptrace_set_syscall(pid_t thread, const struct psc_ptrace_registers *registers,
                            const struct psc_syscall *call);
void psc_ptrace_set_result(pid_t thread, const struct psc_ptrace_registers *registers, int64_t result);

#endif
