/* Opening a sampler for a check, and what stands in where perf_event_open is forbidden. */
#include "doctor/checkup.h"

#include "target/refusal.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

psc_sampler *psc_checkup_open_sampler(const psc_checkup *checkup, const char *trigger,
                                      const psc_trigger *options, uint64_t values)
{
    psc_sampler *sampler =
        psc_sampler_new(PSC_OPTS(psc_config, .catalog = checkup->catalog, .calling_thread = true));
    if (sampler && psc_sampler_trigger(sampler, trigger, options) == 0 &&
        psc_sampler_values(sampler, values) == 0 && psc_sampler_open(sampler) == 0)
        return sampler;
    psc_sampler_free(sampler);
    return NULL;
}

/* Attaches to a child that has no exit signal, so that the host's handlers and its wait() never meet it. */
static int try_ptrace(void)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_sec = 10}, NULL, 0);
        syscall(SYS_exit, 0);
    }
    const int error = child < 0 || ptrace(PTRACE_SEIZE, child, NULL, NULL) < 0 ? errno : 0;
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, __WALL);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}

void psc_checkup_note_sampler_failure(psc_checkup *checkup, const char *name)
{
    const int refusal = psc_try_dummy((struct perf_event_attr){0});
    if (refusal != -EACCES && refusal != -EPERM && refusal != -ENOSYS) {
        psc_checkup_note_failure(checkup, name);
        return;
    }
    errno = try_ptrace();
    if (errno)
        psc_checkup_note(
            checkup, name, PSC_VERDICT_UNAVAILABLE, "",
            "perf_event_open is forbidden, and so is ptrace (%m), on which the tool would fall back; allow "
            "one of them, the second with kernel.yama.ptrace_scope=1 or `--cap-add SYS_PTRACE`");
    else
        psc_checkup_note(
            checkup, name, PSC_VERDICT_LIMITED, "ptrace timer",
            "`perfscope record` and `perfscope memory` sample a program from outside; the library's "
            "sampler needs perf_event_open");
}
