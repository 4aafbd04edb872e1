#include "region/save.h"

#include "region/describe.h"
#include "region/lock.h"
#include "region/output.h"
#include "region/process_copy.h"
#include "region/run.h"
#include "region/state.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/number.h"

#include <link.h>
#include <pthread.h>
#include <string.h>

#define SECOND UINT64_C(1000000000)

_Atomic uint64_t psc_save_due = PSC_NEVER;

static struct psc_regions_counted *const counted = &psc_regions.counted;

/* From PERFSCOPE_INTERVAL: nanoseconds, or PSC_NEVER. */
static uint64_t interval;
static bool has_interval;

static struct saved {
    struct psc_region_file file;
    uint64_t progress; /* plus one, when psc_region_flush() last wrote; see progress() */
} saved;

static int read_interval(void)
{
    const char *text = secure_getenv("PERFSCOPE_INTERVAL");
    uint64_t seconds = 0;
    has_interval = text && *text;
    if (has_interval && strcmp(text, "off") != 0 && (!psc_parse_u64(text, &seconds) || seconds > INT32_MAX))
        return psc_fail(EINVAL, "PERFSCOPE_INTERVAL is '%.32s'; it can be a whole number of seconds, or off",
                        text);
    interval = has_interval && strcmp(text, "off") == 0 ? PSC_NEVER : seconds * SECOND;
    return 0;
}

/*
 * By default the file is at most an eighth of the run or a minute behind, and writing it takes at most 1% of
 * the time. A forked child often leaves by _exit, and soon, so it does not wait for a first second.
 */
static uint64_t next_due(uint64_t now, uint64_t cost)
{
    if (has_interval)
        return interval == PSC_NEVER ? PSC_NEVER : now + interval;
    uint64_t wait = (now - counted->monotonic_start) / 8;
    wait = wait > 60 * SECOND ? 60 * SECOND : wait < SECOND && !psc_regions.is_forked ? SECOND : wait;
    return now + (wait > 100 * cost ? wait : 100 * cost);
}

int psc_save_start(void)
{
    memset(&saved, 0, sizeof saved);
    int error = read_interval();
    if (!error)
        error = psc_region_output_start(psc_regions.is_forked);
    if (!error && psc_region_output_is_regular_file())
        psc_save_due = next_due(counted->monotonic_start, 0);
    return error;
}

/* While the program runs */

/* After a failure it stops trying. The report at exit then says what is wrong. */
static int save_so_far(void *unused)
{
    (void)unused;
    const uint64_t start = psc_now(CLOCK_MONOTONIC), cpu_start = psc_now(CLOCK_THREAD_CPUTIME_ID);
    char warning[256];
    psc_snprintf(warning, sizeof warning,
                 "this was written %.3f s after the first region, while the process ran, and lacks any later "
                 "calls; a process that cannot exit normally gets them all with psc_region_flush()",
                 (double)(start - counted->monotonic_start) / 1e9);
    psc_region_report *report = psc_regions_describe(warning);
    const int error = report ? psc_region_output_write_file(report, &saved.file) : -ENOMEM;
    psc_region_report_free(report);
    saved.progress = 0;
    const uint64_t now = psc_now(CLOCK_MONOTONIC), cpu_time = psc_now(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    if (psc_this_thread)
        psc_this_thread->own_cpu_time += cpu_time;
    if (!error)
        psc_save_due = next_due(now, now - start);
    return error;
}

void psc_regions_save_periodically(uint64_t due)
{
    if (atomic_compare_exchange_strong(&psc_save_due, &due, PSC_NEVER))
        psc_regions_call_locked(save_so_far, NULL);
}

/* At the end */

/* It grows with every call that ends or fails. */
static uint64_t progress(void)
{
    uint64_t sum = counted->failures;
    PSC_EACH (shared, &counted->regions)
        sum += (*shared)->ended.calls;
    for (const struct psc_thread_regions *thread = counted->threads; thread; thread = thread->next) {
        PSC_EACH (region, &thread->regions)
            sum += (*region)->calls;
    }
    return sum;
}

/* If the file cannot be written, standard error gets the reason and the report, so that nothing is lost. */
static int write_report(void *result)
{
    struct saved *state = result;
    psc_region_report *report = psc_regions_describe(NULL);
    const bool wants_file = counted->started && psc_region_output_has_file();
    int error = !report ? -ENOMEM : wants_file ? psc_region_output_write_file(report, &state->file) : 0;
    if (error != -EMFILE || psc_regions.is_process_copy) { /* or else a copy of the process has a try */
        char problem[PSC_MESSAGE_SIZE];
        psc_snprintf(problem, sizeof problem, "%s", psc_last_error());
        if (error || !wants_file)
            psc_region_output_show(report, error ? problem : NULL);
        state->progress = progress() + 1;
    }
    psc_region_report_free(report);
    return error;
}

static int write_from_copy(void)
{
    const int error = psc_regions_call_in_copy(write_report, &saved, sizeof saved);
    if (error == -EDEADLK)
        psc_region_output_say("perfscope: cannot report the regions: a signal handler has interrupted the "
                              "memory allocator\n");
    return error;
}

static bool has_unsaved_calls(void)
{
    /* A forked child that only ends its parent's regions has made no mistake. */
    const bool has_begun = counted->started || (counted->failures && !psc_regions.is_forked);
    return has_begun && (!counted->started || saved.progress != progress() + 1);
}

static int flush(void *unused)
{
    (void)unused;
    return has_unsaved_calls() ? write_from_copy() : 0;
}

/* Before any begin there is nothing to write, and a first lock could not be taken safely. */
int psc_region_flush(void)
{
    return psc_regions_are_prepared() ? psc_regions_call_locked(flush, NULL) : 0;
}

/* While a handler runs, its signal is blocked. A program that blocks one for another reason loses nothing. */
static bool may_be_in_handler(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigismember(&mask, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            ((action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
             (unsigned)action.sa_flags & SA_RESETHAND))
            return true;
    }
    return false;
}

static int write_last_report(void *is_in_handler)
{
    psc_save_due = PSC_NEVER;
    if (!has_unsaved_calls())
        return 0;
    int error = *(const bool *)is_in_handler ? write_from_copy() : write_report(&saved);
    if (error == -EMFILE && !*(const bool *)is_in_handler)
        error = write_from_copy();
    if (error == -ECHILD) { /* no copy can be made */
        psc_regions.is_process_copy = true;
        error = write_report(&saved);
        psc_regions.is_process_copy = false;
    }
    return error;
}

static int start(void *unused)
{
    (void)unused;
    return psc_regions_start();
}

/* So that a merge can tell a rank that entered no region from one whose report is missing. */
static bool is_idle_rank(void)
{
    const char *output = secure_getenv("PERFSCOPE_OUTPUT");
    return output && *output && psc_mpi_size() > 1 && psc_region_output_is_first_process() &&
           !psc_regions_check_off_switch();
}

/* The C library flushes it only after us. A thread that holds its lock may never let go. */
static void flush_host_stream(FILE *stream)
{
    if (ftrylockfile(stream) == 0) {
        fflush_unlocked(stream);
        funlockfile(stream);
    }
}

static void end_process(int status, void *unused)
{
    (void)status;
    (void)unused;
    PSC_KEEP_ERRNO();
    PSC_DEFER_CANCEL();
    bool is_in_handler = may_be_in_handler();
    if (!psc_regions_are_prepared() && !is_in_handler && is_idle_rank() && psc_regions_prepare() == 0)
        psc_regions_call_locked(start, NULL);
    if (!psc_regions_are_prepared())
        return;
    flush_host_stream(stdout);
    flush_host_stream(stderr);
    psc_regions_call_locked(write_last_report, &is_in_handler);
    psc_regions_forget_threads();
}

/* Of the executable or library that holds this code. A static executable has none. */
extern ElfW(Dyn) own_dynamic_section[] __asm__("_DYNAMIC") __attribute__((weak, visibility("hidden")));

/* Only an executable has DT_DEBUG. */
static bool can_be_unloaded(void)
{
    for (const ElfW(Dyn) *entry = own_dynamic_section; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_DEBUG || (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NODELETE))
            return false;
    }
    return own_dynamic_section;
}

/*
 * It runs after the program's exit handlers and destructors, which may have regions too. A handler that is
 * added now runs later still, once the Fortran runtime has flushed its output. A plugin that holds the static
 * library may be gone by then.
 */
static __attribute__((destructor(101))) void end_library(void)
{
    if (can_be_unloaded() || !psc_regions_are_prepared() || may_be_in_handler() ||
        on_exit(end_process, NULL) != 0)
        end_process(0, NULL);
}
