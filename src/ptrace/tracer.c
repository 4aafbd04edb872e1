#include <perfscope/tracer.h>

#include "base/descriptor.h"
#include "base/guard.h"
#include "base/options.h"
#include "base/proc_id.h"
#include "base/sysfile.h"
#include "ptrace/timer.h"
#include "recording/recording.h"
#include "sample/plan.h"
#include "sample/recorder.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_FREQUENCY = 1000,
    MAX_FREQUENCY = 20000,
    MILLISECOND = 1000 * 1000,
    SECOND = 1000 * MILLISECOND
};

struct root {
    pid_t process;
    uint64_t first_time, last_time; /* its CPU time, with that of the children that it has waited for */
};

struct psc_tracer {
    struct psc_sample_settings settings;
    struct psc_recorder *recorder; /* NULL once it has stopped */
    struct psc_ptrace_timer timer;
    PSC_ARRAY(struct root) targets;
    psc_recording *recording;
    psc_sampler_totals totals;
};

static const char *ptrace_remedy(void)
{
    const int64_t scope = psc_sysfile_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    return scope == 1
               ? "kernel.yama.ptrace_scope is 1, so start the program under perfscope, or set that to 0"
           : scope > 1 ? "kernel.yama.ptrace_scope forbids it; set that to 1"
                       : "it is another user's, is being debugged, or a seccomp filter forbids ptrace";
}

static int check_config(const psc_config *config)
{
    if (!psc_ptrace_knows_registers)
        return psc_fail(ENOTSUP, "sampling through ptrace works only on x86-64 and arm64");
    if (psc_proc_id(getpid()) != getpid())
        return psc_fail(ENOTSUP, "sampling through ptrace needs the /proc of this PID namespace; mount it");
    if (!config->pid_count && !config->tid_count)
        return psc_fail(EINVAL, "a tracer observes other processes; name them in pids or tids");
    if ((config->pid_count && !config->pids) || (config->tid_count && !config->tids))
        return psc_fail(EINVAL, "the list of pids or tids is NULL");
    if (config->cpus || config->cgroup || config->cgroup_fd || config->all_processes ||
        config->existing_threads || config->calling_thread || config->thread_slots || config->exclude_user ||
        config->accumulate)
        return psc_fail(EINVAL,
                        "ptrace can sample processes and threads, but not CPUs, cgroups or the kernel alone");
    return 0;
}

/* 0 is the default. */
static int choose_frequency(const psc_trigger *given, uint64_t *frequency)
{
    psc_trigger trigger;
    const int error = psc_options_read(&trigger, given);
    if (error)
        return error;
    if (trigger.period && trigger.frequency)
        return psc_fail(EINVAL, "a trigger takes a period or a frequency, not both");
    *frequency = trigger.period ? (SECOND - 1) / trigger.period + 1 : trigger.frequency;
    return 0;
}

static int describe_event(psc_tracer *tracer, uint64_t values, uint64_t frequency)
{
    struct psc_builder *builder = tracer->timer.tasks.builder;
    char message[PSC_MESSAGE_SIZE];
    int error = psc_builder_set_method(builder, "ptrace timer");
    for (uint64_t lacking = values & ~PSC_PTRACE_VALUES; !error && lacking; lacking &= lacking - 1) {
        snprintf(message, sizeof message, "the samples lack %s, which takes perf_event_open",
                 psc_values_name(lacking & -lacking));
        error = psc_builder_warn(builder, message);
    }
    if (!error && frequency > MAX_FREQUENCY)
        error = psc_builder_warn(builder, "sampling at 20,000 Hz, the most that ptrace is good for");
    frequency = frequency < MAX_FREQUENCY ? frequency : MAX_FREQUENCY;
    tracer->timer.period = SECOND / frequency;
    tracer->timer.attr = psc_ptrace_attr(&tracer->settings, values, frequency);
    const struct psc_builder_event event = {.attr = &tracer->timer.attr,
                                            .name = "cpu-clock",
                                            .ids = &(uint64_t){PSC_PTRACE_EVENT_ID},
                                            .id_count = 1};
    return error ? error : psc_recorder_add_event(tracer->recorder, &event);
}

/* The kernel puts the same question to one who opens a task's memory as to one who attaches to it. */
static int check_permission(pid_t process, pid_t thread)
{
    char text[1];
    if (process == getpid())
        return psc_fail(EINVAL, "a tracer cannot sample its own process");
    if (psc_sysfile_read(text, sizeof text, "/proc/%d/mem", thread) != -EACCES)
        return 0;
    return psc_fail(EPERM, "cannot sample process %d through ptrace: %s", process, ptrace_remedy());
}

static int add_target(psc_tracer *tracer, const psc_config *config, pid_t id, bool is_thread)
{
    struct psc_task_status status;
    struct psc_task_stat stat;
    if (id <= 0 || !psc_read_status(id, &status) || !psc_read_process_stat(id, &stat))
        return psc_fail(ESRCH, "cannot sample %s %d: there is none", is_thread ? "thread" : "process", id);
    int error = check_permission(status.process, id);
    if (!error && !is_thread && config->child_threads)
        error = psc_array_push(&tracer->targets, (struct root){status.process, stat.cpu_time, stat.cpu_time});
    return error ? error
                 : psc_tasks_add_target(&tracer->timer.tasks, status.process, is_thread ? id : 0,
                                        config->start_on_exec);
}

static int add_targets(psc_tracer *tracer, const psc_config *config)
{
    const uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct psc_traced_tasks *tasks = &tracer->timer.tasks;
    int is_subreaper = 0, error = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    tasks->follows_children = config->child_threads;
    tasks->follows_orphans = is_subreaper;
    tasks->start_time = config->start_on_exec ? 0 : psc_now(CLOCK_BOOTTIME) / tick * tick;
    for (size_t i = 0; !error && i < config->pid_count; i++)
        error = add_target(tracer, config, config->pids[i], false);
    for (size_t i = 0; !error && i < config->tid_count; i++)
        error = add_target(tracer, config, config->tids[i], true);
    return error;
}

static void pace_by_load(struct psc_ptrace_timer *timer)
{
    cpu_set_t cpus;
    const bool knows_cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    timer->pace.cpu_count = knows_cpus ? (uint64_t)CPU_COUNT(&cpus) : CPU_SETSIZE;
    timer->pace.shortest_period = SECOND / DEFAULT_FREQUENCY;
    timer->pace.own_cpu_time = psc_now(CLOCK_THREAD_CPUTIME_ID);
}

static int begin(psc_tracer *tracer, const psc_config *config, uint64_t frequency, uint64_t values,
                 const psc_sampler_options *options)
{
    int error = psc_settings_read(&tracer->settings, options, config->catalog);
    if (error)
        return error;
    values = (values ? values : PSC_DEFAULT_VALUES) | tracer->settings.implied_values;
    tracer->recorder =
        psc_recorder_new(psc_catalog_host(config->catalog), &tracer->settings, values & PSC_PTRACE_VALUES);
    if (!tracer->recorder)
        return psc_negative_errno();
    tracer->timer.tasks.builder = psc_recorder_builder(tracer->recorder);
    if (!frequency)
        pace_by_load(&tracer->timer);
    if ((error = describe_event(tracer, values, frequency ? frequency : DEFAULT_FREQUENCY)) ||
        (error = add_targets(tracer, config)))
        return error;
    return psc_watchdog_start(&tracer->timer.watchdog);
}

psc_tracer *psc_tracer_new(const psc_config *config, const psc_trigger *trigger, uint64_t values,
                           const psc_sampler_options *options)
{
    PSC_DEFER_CANCEL();
    psc_config settings;
    uint64_t frequency = 0;
    if (psc_options_read(&settings, config) < 0 || check_config(&settings) < 0 ||
        choose_frequency(trigger, &frequency) < 0)
        return NULL;
    psc_catalog *own = settings.catalog ? NULL : psc_catalog_new(NULL);
    settings.catalog = own ? own : settings.catalog;
    psc_tracer *tracer = settings.catalog ? psc_calloc(1, sizeof *tracer) : NULL;
    if (tracer)
        tracer->timer.loadavg = -1;
    const int error = tracer ? begin(tracer, &settings, frequency, values, options) : psc_negative_errno();
    psc_catalog_free(own);
    if (!error)
        return tracer;
    psc_tracer_free(tracer);
    errno = -error;
    return NULL;
}

static void let_go(psc_tracer *tracer)
{
    psc_ptrace_timer_detach(&tracer->timer);
    psc_watchdog_stop(&tracer->timer.watchdog);
}

void psc_tracer_free(psc_tracer *tracer)
{
    if (!tracer)
        return;
    PSC_DEFER_CANCEL();
    let_go(tracer);
    if (tracer->recorder && !tracer->timer.sampled_time)
        psc_builder_cancel(psc_recorder_builder(tracer->recorder));
    psc_recorder_free(tracer->recorder);
    psc_recording_free(tracer->recording);
    psc_tasks_release(&tracer->timer.tasks);
    psc_descriptor_close(tracer->timer.loadavg);
    psc_child_labels_release(&tracer->timer.labels);
    psc_array_release(&tracer->timer.record);
    psc_array_release(&tracer->targets);
    psc_settings_release(&tracer->settings);
    free(tracer);
}

static int check_running(const psc_tracer *tracer)
{
    if (!tracer)
        return psc_fail(EINVAL, "the tracer is NULL");
    return tracer->recorder ? 0 : psc_fail(EINVAL, "the tracer has stopped");
}

static void take_totals(psc_tracer *tracer, const psc_recording_facts *facts)
{
    tracer->totals.samples = facts->samples;
    tracer->totals.lost = facts->lost;
    tracer->totals.bytes = facts->bytes;
}

static void read_target_times(psc_tracer *tracer)
{
    PSC_EACH (target, &tracer->targets) {
        struct psc_task_stat stat;
        if (psc_read_process_stat(target->process, &stat) && stat.cpu_time > target->last_time)
            target->last_time = stat.cpu_time;
    }
}

int psc_tracer_run(psc_tracer *tracer, uint32_t milliseconds)
{
    PSC_DEFER_CANCEL();
    int error = check_running(tracer);
    if (error)
        return error;
    struct psc_builder *builder = tracer->timer.tasks.builder;
    error =
        psc_ptrace_timer_run(&tracer->timer, psc_now(CLOCK_MONOTONIC) + milliseconds * (uint64_t)MILLISECOND);
    if (!error)
        error = psc_builder_end_round(builder, tracer->timer.tasks.time);
    if (error)
        psc_ptrace_timer_detach(&tracer->timer);
    read_target_times(tracer);
    take_totals(tracer, psc_builder_facts(builder));
    return tracer->totals.error = error;
}

static int report_gaps(psc_tracer *tracer)
{
    enum { WORTH_TELLING = 50 * MILLISECOND };
    struct psc_builder *builder = tracer->timer.tasks.builder;
    const uint64_t sampled = tracer->timer.sampled_time;
    uint64_t total = 0;
    PSC_EACH (target, &tracer->targets)
        total += target->last_time - target->first_time;

    char message[PSC_MESSAGE_SIZE];
    int error = psc_child_labels_finish(&tracer->timer.labels, builder);
    if (!error && total > sampled + sampled / 20 + WORTH_TELLING) {
        snprintf(
            message, sizeof message,
            "%ju%% of the CPU time has no samples: it was in short-lived processes or threads, or in ones "
            "that could not be stopped",
            (uintmax_t)(100 * (total - sampled) / total));
        error = psc_builder_remark(builder, message);
    }
    if (error || !tracer->timer.refused)
        return error;
    snprintf(message, sizeof message, "process %d could not be sampled through ptrace: %s",
             tracer->timer.refused, ptrace_remedy());
    return psc_builder_warn(builder, message);
}

int psc_tracer_stop(psc_tracer *tracer)
{
    PSC_DEFER_CANCEL();
    int error = check_running(tracer);
    if (error)
        return error;
    let_go(tracer);
    read_target_times(tracer);
    if ((error = report_gaps(tracer)))
        return error;
    tracer->recording = psc_recorder_finish(tracer->recorder);
    error = tracer->recording ? 0 : psc_negative_errno();
    if (tracer->recording)
        take_totals(tracer, psc_recording_describe(tracer->recording));
    psc_recorder_free(tracer->recorder);
    tracer->recorder = NULL;
    return tracer->totals.error = error;
}

psc_recording *psc_tracer_result(psc_tracer *tracer)
{
    if (!tracer || !tracer->recording)
        return psc_fail_null(ENODATA, "the tracer has no recording; stop it first");
    const psc_sampler_options *options = &tracer->settings.options;
    if (!options->path && !options->stream && !options->callback_only)
        return psc_recording_retain(tracer->recording);
    struct stat file;
    if (!options->path || stat(options->path, &file) != 0 || !S_ISREG(file.st_mode))
        return psc_fail_null(ENODATA,
                             "the tracer kept no recording: the samples went to its stream or callback");
    return psc_recording_open(options->path);
}

const psc_sampler_totals *psc_tracer_status(psc_tracer *tracer)
{
    return tracer ? &tracer->totals : psc_fail_null(EINVAL, "the tracer is NULL");
}

const char *psc_tracer_warning(const psc_tracer *tracer, size_t index)
{
    return tracer && tracer->recording ? psc_recording_warning(tracer->recording, index) : NULL;
}

size_t psc_tracer_warning_count(const psc_tracer *tracer)
{
    return tracer ? psc_recording_warning_count(tracer->recording) : 0;
}
