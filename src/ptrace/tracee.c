#include "ptrace/tracee.h"

#include "base/error.h"
#include "ptrace/procfs.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80 };

int psc_tracee_interrupt(struct psc_tracee *tracee)
{
    if (ptrace(PTRACE_SEIZE, tracee->thread, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return psc_negative_errno();
    ptrace(PTRACE_INTERRUPT, tracee->thread, NULL, NULL);
    tracee->state = PSC_TRACEE_INTERRUPTED;
    return 0;
}

static void detach(struct psc_tracee *tracee, int signal)
{
    /* It fails for a thread that has just been killed, whose end we then still have to collect. */
    const bool is_detached = ptrace(PTRACE_DETACH, tracee->thread, NULL, (long)signal) == 0;
    tracee->state = is_detached ? PSC_TRACEE_DETACHED : PSC_TRACEE_INTERRUPTED;
}

static void run_to_syscall(struct psc_tracee *tracee, enum psc_tracee_state state, int signal)
{
    ptrace(PTRACE_SYSCALL, tracee->thread, NULL, (long)signal);
    tracee->state = state;
    if (tracee->is_leaving)
        ptrace(PTRACE_INTERRUPT, tracee->thread, NULL, NULL);
}

/* The real parent learns of the end once we have collected it. Our own child is the caller's to collect. */
static void collect_end(struct psc_tracee *tracee)
{
    struct psc_task_stat stat;
    struct psc_task_status status;
    const bool is_our_child = psc_read_process_stat(tracee->thread, &stat) && stat.parent == getpid() &&
                              psc_read_status(tracee->thread, &status) && status.process == tracee->thread;
    if (!is_our_child)
        waitpid(tracee->thread, NULL, __WALL | WNOHANG);
    tracee->state = PSC_TRACEE_DETACHED;
}

static int signal_of(int stop)
{
    return stop >> 8 || stop == SYSCALL_STOP ? 0 : stop;
}

static bool is_group_stop(int stop)
{
    return stop >> 8 == PTRACE_EVENT_STOP && (stop & 0xff) != SIGTRAP;
}

static bool has_more_to_transfer(struct psc_tracee *tracee, int stop)
{
    if (tracee->state == PSC_TRACEE_BEFORE_TRANSFER)
        return !is_group_stop(stop) && !psc_handler_is_due(tracee->thread, signal_of(stop));
    return psc_ptrace_get_registers(tracee->thread, &tracee->registers) &&
           psc_transfer_advance(tracee->thread, &tracee->transfer,
                                psc_ptrace_syscall_result(&tracee->registers));
}

static void follow_transfer(struct psc_tracee *tracee, int stop)
{
    if (tracee->state == PSC_TRACEE_BEFORE_TRANSFER && stop == SYSCALL_STOP) {
        run_to_syscall(tracee, PSC_TRACEE_IN_TRANSFER, 0);
    } else if (has_more_to_transfer(tracee, stop) && !tracee->is_leaving) {
        run_to_syscall(tracee, PSC_TRACEE_BEFORE_TRANSFER, signal_of(stop));
    } else {
        psc_transfer_end(tracee->thread, &tracee->transfer);
        detach(tracee, signal_of(stop));
    }
}

static bool take_stop(struct psc_tracee *tracee, int stop)
{
    if (!psc_ptrace_get_registers(tracee->thread, &tracee->registers))
        return false;
    tracee->is_in_syscall = psc_ptrace_get_syscall(tracee->thread, &tracee->registers, &tracee->call);
    tracee->signal = signal_of(stop);
    tracee->is_group_stop = is_group_stop(stop);
    tracee->state = PSC_TRACEE_STOPPED;
    return true;
}

bool psc_tracee_poll(struct psc_tracee *tracee)
{
    siginfo_t event = {0};
    if (waitid(P_PID, (id_t)tracee->thread, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        tracee->state = PSC_TRACEE_DETACHED;
        tracee->has_vanished = true;
        return false;
    }
    if (!event.si_pid)
        return false;
    if (event.si_code != CLD_TRAPPED)
        collect_end(tracee);
    else if (tracee->state == PSC_TRACEE_INTERRUPTED)
        return take_stop(tracee, event.si_status);
    else
        follow_transfer(tracee, event.si_status);
    return false;
}

void psc_tracee_resume(struct psc_tracee *tracee)
{
    if (tracee->is_in_syscall && !tracee->is_group_stop &&
        psc_syscall_restart(tracee->thread, tracee->signal, &tracee->registers, &tracee->call,
                            &tracee->transfer))
        run_to_syscall(tracee, PSC_TRACEE_BEFORE_TRANSFER, tracee->signal);
    else
        detach(tracee, tracee->signal);
}

void psc_tracee_adopt(struct psc_tracee *tracee)
{
    if (tracee->state == PSC_TRACEE_DETACHED && ptrace(PTRACE_INTERRUPT, tracee->thread, NULL, NULL) == 0)
        tracee->state = PSC_TRACEE_INTERRUPTED;
}

void psc_tracee_leave(struct psc_tracee *tracee)
{
    tracee->is_leaving = true;
    ptrace(PTRACE_INTERRUPT, tracee->thread, NULL, NULL);
}
