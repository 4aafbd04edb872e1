/* On other architectures psc_tracer_new() fails, so none of these is reached. */
#include "ptrace/registers.h"

#define UNUSED __attribute__((unused))

const bool psc_ptrace_knows_registers = false;

bool psc_ptrace_get_registers(UNUSED pid_t thread, UNUSED struct psc_ptrace_registers *registers)
{
    return false;
}

uint64_t psc_ptrace_register(UNUSED const struct psc_ptrace_registers *registers, UNUSED unsigned number)
{
    return 0;
}

int64_t psc_ptrace_syscall_result(UNUSED const struct psc_ptrace_registers *registers)
{
    return 0;
}

bool psc_ptrace_get_syscall(UNUSED pid_t thread, UNUSED const struct psc_ptrace_registers *registers,
                            UNUSED struct psc_syscall *call)
{
    return false;
}

void psc_ptrace_set_syscall(UNUSED pid_t thread, UNUSED const struct psc_ptrace_registers *registers,
                            UNUSED const struct psc_syscall *call)
{
}

void psc_ptrace_set_result(UNUSED pid_t thread, UNUSED const struct psc_ptrace_registers *registers,
                           UNUSED int64_t result)
{
}
