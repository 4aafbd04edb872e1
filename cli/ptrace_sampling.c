/* Sampling a workload where perf_event_open is forbidden. */
#include "sampling.h"
#include "workload.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { TURN_MILLISECONDS = 20 };

bool is_perf_forbidden(const psc_catalog *catalog)
{
    psc_sampler *probe = psc_sampler_new(
        PSC_OPTS(psc_config, .catalog = catalog, .calling_thread = true, .exclude_kernel = true));
    psc_sampler_trigger(probe, "cpu-clock", NULL);
    const int error = psc_sampler_open(probe);
    psc_sampler_free(probe);
    return error == -EPERM || error == -EACCES || error == -ENOSYS;
}

bool is_timer_event(const char *events)
{
    static const char *const names[] = {"cpu-clock", "task-clock", "memory"};
    const size_t length = strcspn(events, ":");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strlen(names[i]) == length && strncmp(events, names[i], length) == 0)
            return !events[length] || strcmp(events + length, ":u") == 0;
    }
    return false;
}

/* We adopt the command's orphans, since some systems let us trace only our descendants. */
static void collect_orphans(const struct workload *workload)
{
    for (siginfo_t end = {0}; waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) == 0; end.si_pid = 0) {
        if (!end.si_pid || end.si_pid == workload->child || end.si_code == CLD_TRAPPED)
            return;
        waitpid(end.si_pid, NULL, __WALL);
    }
}

static int run(psc_tracer *tracer, const struct sampling *sampling, struct workload *workload)
{
    do {
        if (psc_tracer_run(tracer, TURN_MILLISECONDS) < 0)
            return fail_in_library();
        collect_orphans(workload);
        if (!workload->command && !sampling->is_quiet)
            show_progress((char[]){"recording"}, psc_tracer_status(tracer)->bytes, 0);
    } while (!workload_wait(workload, 0));
    end_progress();
    return psc_tracer_stop(tracer) < 0 ? fail_in_library() : 0;
}

/* As with the sampler, 'memory' takes the registers, and enough of the stack to find the caller of memcpy. */
static psc_tracer *new_tracer(const struct sampling *sampling, const psc_config *config)
{
    psc_sampler_options options = sampling->options;
    uint64_t values = sampling->values;
    if (strncmp(sampling->events, "memory", strlen("memory")) == 0) {
        if (!(values & (PSC_CALLCHAIN | PSC_USER_STACK)) && !options.user_stack_size)
            options.user_stack_size = MEMORY_STACK_SIZE;
        values |= BASIC_VALUES | PSC_USER_REGISTERS;
    }
    return psc_tracer_new(config, &sampling->trigger, values, &options);
}

int sample_with_ptrace(const struct sampling *sampling, struct workload *workload, psc_recording **recording)
{
    if (workload->config.pids == &workload->child && workload->config.child_threads)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    workload->keeps_zombie = true; /* for its CPU time */
    int status = sampling->delay_ms ? release_and_delay(sampling, workload, &(bool){0}) : 0;
    if (status)
        return status;
    if (workload->zombie && workload->config.pids == &workload->child) /* it ended within the delay */
        workload->config.pids = &workload->zombie;
    psc_tracer *tracer = new_tracer(sampling, &workload->config);
    status = !tracer ? fail_in_library() : sampling->delay_ms ? 0 : workload_release(workload);
    if (!status)
        status = run(tracer, sampling, workload);
    for (size_t i = 0; !status && !sampling->is_quiet && psc_tracer_warning(tracer, i); i++)
        warning(psc_tracer_warning(tracer, i));
    if (!status && !sampling->is_quiet)
        print_totals(psc_tracer_status(tracer), &sampling->options);
    if (!status && recording && !(*recording = psc_tracer_result(tracer)))
        status = fail_in_library();
    psc_tracer_free(tracer);
    return status;
}
