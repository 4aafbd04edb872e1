#include "region/lock.h"

#include "base/alloc.h"
#include "base/guard.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1024 * 1024, GUARD_SIZE = 64 * 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* All of this belongs to the holder of the lock. */
static struct {
    sigset_t mask;
    int cancel_state;
    char *stack;
    ucontext_t caller, callee;
    int (*work)(void *argument); /* NULL once it has returned */
    void *argument;
    int result;
} holder;

void psc_block_signals(sigset_t *before)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < PSC_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

void psc_regions_lock(void)
{
    const int cancel_state = psc_cancel_disable();
    sigset_t mask;
    psc_block_signals(&mask);
    pthread_mutex_lock(&lock);
    holder.mask = mask;
    holder.cancel_state = cancel_state;
}

void psc_regions_unlock(void)
{
    const sigset_t mask = holder.mask;
    const int cancel_state = holder.cancel_state;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    psc_cancel_restore(&cancel_state);
}

static int map_stack(void)
{
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return psc_fail_memory();
    mprotect(stack, GUARD_SIZE, PROT_NONE);
    holder.stack = stack;
    return 0;
}

static void run_work(void)
{
    holder.result = holder.work(holder.argument);
    holder.work = NULL;
}

/* Not swapcontext(), which a host that is built with AddressSanitizer would be warned about. */
int psc_regions_call_on_own_stack(int (*work)(void *argument), void *argument)
{
    if (holder.work)
        return work(argument); /* we are on that stack already */
    if (!holder.stack && map_stack() < 0)
        return -ENOMEM;
    holder.work = work;
    holder.argument = argument;
    getcontext(&holder.callee);
    holder.callee.uc_stack = (stack_t){.ss_sp = holder.stack, .ss_size = STACK_SIZE};
    holder.callee.uc_link = &holder.caller;
    makecontext(&holder.callee, run_work, 0);
    getcontext(&holder.caller); /* returns a second time, after the work */
    if (holder.work)
        setcontext(&holder.callee);
    return holder.result;
}

int psc_regions_call_locked(int (*work)(void *argument), void *argument)
{
    PSC_KEEP_ERRNO();
    psc_regions_lock();
    const int result = psc_regions_call_on_own_stack(work, argument);
    psc_regions_unlock();
    return result;
}
