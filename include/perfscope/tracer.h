/** @file
 * Sampling other processes by a timer, where perf_event_open is forbidden.
 *
 * A tracer stops each running thread for a moment through ptrace, and takes its registers and stack.
 * The result is an ordinary recording of `cpu-clock`, in which each sample's period is the CPU time that
 * it stands for. Time in the kernel falls on the instruction that entered the kernel.
 *
 * It is meant for tools that start or watch a program. One thread makes all calls on a tracer, and the
 * process must keep SIGCHLD blocked. Until psc_tracer_stop(), waitpid() on an observed child can report
 * a stop; look first with waitid() and WNOWAIT, and collect only a child that has ended.
 */
#ifndef PERFSCOPE_TRACER_H
#define PERFSCOPE_TRACER_H

#include <perfscope/sampler.h>

PSC_BEGIN_API

typedef struct psc_tracer psc_tracer;

/**
 * Begin a recording of the `pids` or `tids` of `config`, and with `child_threads` of all that they start.
 * `start_on_exec` says that the targets have done nothing yet. If the caller is a subreaper (see prctl(2)),
 * the processes that it adopts are observed too.
 *
 * `trigger` gives the rate, by default 1,000 samples a second, and fewer while the program keeps every CPU
 * busy. `values` and `options` are a sampler's.
 */
psc_tracer *psc_tracer_new(const psc_config *config, const psc_trigger *trigger, uint64_t values,
                           const psc_sampler_options *options);

/** Release `tracer`. Unless it was stopped, there is no recording. */
void psc_tracer_free(psc_tracer *tracer);

/** Take samples for about so long, on the calling thread. Call it again at once: a thread may be waiting. */
int psc_tracer_run(psc_tracer *tracer, uint32_t milliseconds);

/** Let go of all threads and end the recording. */
int psc_tracer_stop(psc_tracer *tracer);

/** The recording, after psc_tracer_stop(). Release it with psc_recording_free(). */
psc_recording *psc_tracer_result(psc_tracer *tracer);

/** Valid until the next call on `tracer`. */
const psc_sampler_totals *psc_tracer_status(psc_tracer *tracer);

/** After psc_tracer_stop(): what went wrong without being fatal. NULL past the end. */
const char *psc_tracer_warning(const psc_tracer *tracer, size_t index);
size_t psc_tracer_warning_count(const psc_tracer *tracer);

PSC_END_API

#endif
