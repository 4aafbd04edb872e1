#include "sampling.h"

#include "sampled_events.h"
#include "workload.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CHECK_MILLISECONDS = 250, GRACE_SECONDS = 2, SLICE_NANOSECONDS = 100000 };

/* As perf does. The kernel lowers its limit by itself, and a script should survive that. */
static void limit_frequency(struct sampling *sampling, int64_t limit)
{
    if (limit <= 0 || sampling->has_strict_frequency || sampling->trigger.frequency <= (uint64_t)limit)
        return;
    char message[128];
    snprintf(message, sizeof message,
             "sampling at %" PRId64 " Hz, the most that kernel.perf_event_max_sample_rate allows", limit);
    if (!sampling->wants_highest_frequency && !sampling->is_quiet)
        warning(message);
    sampling->trigger.frequency = (uint64_t)limit;
}

static void fit_to_host(struct sampling *sampling, const psc_host_facts *host)
{
    if (!sampling->events)
        sampling->events = "cycles";
    if (!host->has_core_pmu && replace_cycles(&sampling->events) && !sampling->is_quiet)
        warning("this machine has no PMU, so cpu-clock is sampled instead of cycles");
    limit_frequency(sampling, host->max_sample_rate);
}

static int open_sampler(psc_sampler *sampler, const struct sampling *sampling)
{
    int error = psc_sampler_trigger(sampler, sampling->events, &sampling->trigger);
    if (!error)
        error = psc_sampler_values(sampler, sampling->values);
    if (!error)
        error = psc_sampler_configure(sampler, &sampling->options);
    return error ? error : psc_sampler_open(sampler);
}

void print_totals(const psc_sampler_totals *totals, const psc_sampler_options *options)
{
    char place[PATH_MAX];
    snprintf(place, sizeof place, "%s",
             options->path     ? options->path
             : options->stream ? "standard output"
                               : "memory");
    psc_text_make_plain(place);
    fprintf(stderr, "perfscope: recorded %" PRIu64 " samples and lost %" PRIu64 "; %.3f MB%s in %s\n",
            totals->samples, totals->lost, (double)totals->bytes / 1e6,
            options->compression_level ? " before compression" : "", place);
}

static volatile sig_atomic_t interrupt;

static void give_up_soon(int number)
{
    interrupt = number;
    const unsigned left = alarm(0);
    alarm(left ? left : GRACE_SECONDS);
}

/* Starting or stopping waits for a pipe's reader without a limit, so an interrupt must end the tool. */
static int call_interruptibly(int (*call)(psc_sampler *), psc_sampler *sampler,
                              const psc_sampler_options *options)
{
    struct stat output;
    if (!options->stream && !(options->path && stat(options->path, &output) == 0 && S_ISFIFO(output.st_mode)))
        return call(sampler);

    sigset_t interrupts, original;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    signal(SIGINT, give_up_soon);
    signal(SIGTERM, give_up_soon);
    sigprocmask(SIG_UNBLOCK, &interrupts, &original);
    const int error = call(sampler);
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (alarm(0))
        raise(interrupt); /* for workload_wait() to find */
    return error;
}

static int start_with_command(psc_sampler *sampler, const struct sampling *sampling,
                              struct workload *workload)
{
    if (call_interruptibly(psc_sampler_start, sampler, &sampling->options) < 0)
        return fail_in_library();
    const int status = workload_release(workload);
    if (status)
        psc_sampler_cancel(sampler);
    return status;
}

int release_and_delay(const struct sampling *sampling, struct workload *workload, bool *has_ended)
{
    const int status = workload_release(workload);
    *has_ended = !status && workload_wait(workload, sampling->delay_ms);
    if (*has_ended && !sampling->is_quiet)
        warning("the recording is empty: it all ended within the delay");
    return status;
}

/* A sampler of tasks that have ended cannot start. One that waits for an exec of ours writes the same file.
 */
static int start_after_delay(psc_sampler **sampler, const struct sampling *sampling,
                             struct workload *workload)
{
    bool has_ended;
    const int status = release_and_delay(sampling, workload, &has_ended);
    if (status)
        return status;
    if (has_ended) {
        psc_sampler_free(*sampler);
        *sampler = psc_sampler_new(PSC_OPTS(psc_config, .catalog = workload->config.catalog,
                                            .calling_thread = true, .start_on_exec = true));
        if (open_sampler(*sampler, sampling) < 0)
            return fail_in_library();
    }
    return call_interruptibly(psc_sampler_start, *sampler, &sampling->options) < 0 ? fail_in_library() : 0;
}

static int run(psc_sampler *sampler, const struct sampling *sampling, struct workload *workload)
{
    while (!workload_wait(workload, CHECK_MILLISECONDS)) {
        const psc_sampler_totals *totals = psc_sampler_status(sampler);
        if (totals->error)
            break;
        if (!workload->command && !sampling->is_quiet) /* a command would write to the same terminal */
            show_progress((char[]){"recording"}, totals->bytes, 0);
    }
    end_progress();
    return call_interruptibly(psc_sampler_stop, sampler, &sampling->options) < 0 ? fail_in_library() : 0;
}

/*
 * From Linux 6.12 on, a thread that asks for short time slices gets the CPU sooner, and no more of it. The
 * sampler's thread inherits that, and then empties its rings in time on a crowded machine too.
 */
static void ask_for_short_slices(void)
{
    struct { /* the kernel's struct sched_attr, whose header clashes with the C library's */
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) < 0 || attr.policy != SCHED_OTHER)
        return;
    attr.runtime = SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

static int sample_with_events(const struct sampling *sampling, struct workload *workload,
                              psc_recording **recording)
{
    ask_for_short_slices();
    psc_sampler *sampler = psc_sampler_new(&workload->config);
    int status = sampler && open_sampler(sampler, sampling) == 0 ? 0 : fail_in_library();
    if (!status)
        status = sampling->delay_ms ? start_after_delay(&sampler, sampling, workload)
                                    : start_with_command(sampler, sampling, workload);
    if (!status)
        status = run(sampler, sampling, workload);
    for (size_t i = 0; !status && !sampling->is_quiet && psc_sampler_warning(sampler, i); i++)
        warning(psc_sampler_warning(sampler, i));
    if (!status && !sampling->is_quiet)
        print_totals(psc_sampler_status(sampler), &sampling->options);
    if (!status && recording && !(*recording = psc_sampler_result(sampler)))
        status = fail_in_library();
    psc_sampler_free(sampler);
    return status;
}

/* A timer through ptrace stands in for clocks and cycles, on tasks. For the rest, the sampler names the fix.
 */
static bool falls_back_to_ptrace(struct sampling *sampling, const psc_config *config)
{
    const char *events = sampling->events ? sampling->events : "cpu-clock";
    const bool replaces_cycles = replace_cycles(&events);
    if (!is_timer_event(events) || (!config->pids && !config->tids) || config->cpus || config->exclude_user ||
        !is_perf_forbidden(config->catalog))
        return false;
    sampling->events = events;
    if (!sampling->is_quiet)
        fail("perf_event_open is forbidden here, so a timer samples through ptrace%s; see `perfscope doctor`",
             replaces_cycles ? " instead of cycles" : "");
    return true;
}

static int observe(struct sampling sampling, struct workload *workload, psc_recording **recording)
{
    psc_catalog *catalog = open_catalog(&sampling.catalog);
    if (!catalog)
        return fail_in_library();
    workload->config.catalog = catalog;
    workload->config.child_threads &= !sampling.skips_children;
    workload->config.start_on_exec &= !sampling.delay_ms;
    const bool uses_ptrace = falls_back_to_ptrace(&sampling, &workload->config);
    if (!uses_ptrace)
        fit_to_host(&sampling, psc_host_describe(psc_catalog_host(catalog)));
    const int status =
        (uses_ptrace ? sample_with_ptrace : sample_with_events)(&sampling, workload, recording);
    psc_catalog_free(catalog);
    return status;
}

int sample_workload(const struct sampling *sampling, char **command, int *command_status,
                    psc_recording **recording)
{
    struct workload workload;
    if (recording)
        *recording = NULL;
    const char *recorder = command && *command ? psc_label_follow_children() : NULL;
    if (recorder) /* without it, a recording only lacks labels */
        setenv(PSC_RECORDER_VARIABLE, recorder, 1);
    int status = workload_prepare(&workload, command, &sampling->target);
    if (!status)
        status = observe(*sampling, &workload, recording);
    /* A command that has been let go runs to its end, whatever has become of its recording. */
    if (status && workload.child && workload.gate < 0)
        workload_wait(&workload, -1);
    workload_finish(&workload);
    *command_status = workload.status;
    return status;
}
