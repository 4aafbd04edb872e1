#include "region/describe.h"

#include "region/lock.h"
#include "region/run.h"
#include "region/state.h"
#include "region/values.h"

#include "base/clock.h"
#include "base/path.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct psc_regions_counted *const counted = &psc_regions.counted;

static int describe_region(psc_region_report *report, struct psc_process_report *process,
                           const struct psc_shared_region *shared, struct psc_region_total *total)
{
    struct psc_process_region *region = &process->regions.items[process->regions.count++];
    *region = (struct psc_process_region){.name = psc_strset_intern(&report->strings, shared->name),
                                          .calls = total->calls,
                                          .threads = total->threads};
    const int error = region->name ? psc_region_evaluate(shared, total, region, &report->strings) : -ENOMEM;
    PSC_EACH (thread, &region->by_thread) {
        thread->api.pid = process->pid;
        thread->api.rank = process->rank;
    }
    if (error || !total->open_calls)
        return error;
    return psc_report_warn(report, process,
                           "the region '%s' leaves out %" PRIu64 " call%s that had not ended", shared->name,
                           total->open_calls, total->open_calls == 1 ? "" : "s");
}

static int describe_regions(psc_region_report *report, struct psc_process_report *process)
{
    const size_t count = counted->regions.count;
    struct psc_region_total *totals = psc_calloc(count, sizeof *totals);
    int error = totals ? psc_array_reserve(&process->regions, count) : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++)
        error = psc_total_copy(&totals[i], &counted->regions.items[i]->ended);
    for (const struct psc_thread_regions *thread = counted->threads; thread && !error; thread = thread->next)
        error = psc_totals_add_thread(totals, thread);
    for (size_t i = 0; totals && i < count; i++) {
        if (!error && totals[i].threads)
            error = describe_region(report, process, counted->regions.items[i], &totals[i]);
        psc_total_release(&totals[i]);
    }
    free(totals);
    return error;
}

static int add_process(psc_region_report *report)
{
    struct utsname names = {0};
    uname(&names);
    const int64_t now = (int64_t)(psc_now(CLOCK_REALTIME) / 1000);
    const struct psc_process_report process = {.host = psc_strset_intern(&report->strings, names.nodename),
                                               .pid = counted->started ? counted->pid : getpid(),
                                               .rank = psc_mpi_rank(),
                                               .started = counted->started ? counted->started : now,
                                               .written = now,
                                               .parent = counted->started ? counted->parent : getppid(),
                                               .ranks = psc_mpi_size(),
                                               .run = psc_run_name(&report->strings),
                                               .is_forked = psc_regions.is_forked};
    return process.host && process.run ? psc_array_push(&report->processes, process) : -ENOMEM;
}

psc_region_report *psc_regions_describe(const char *warning)
{
    psc_region_report *report = psc_calloc(1, sizeof *report);
    if (!report)
        return NULL;
    if (!psc_regions.is_process_copy) {
        psc_regions_retire_vanished_threads(SIZE_MAX);
        psc_all_threads_look_for_others();
    }
    int error = add_process(report);
    struct psc_process_report *process = report->processes.items;
    const uint64_t failures = counted->failures;
    if (!error)
        error = describe_regions(report, process);
    if (!error && failures)
        error = psc_report_warn(report, process, "begin or end failed %" PRIu64 " time%s, first with: %s",
                                failures, failures == 1 ? "" : "s", counted->first_failure);
    if (!error && warning)
        error = psc_report_warn(report, process, "%s", warning);
    return psc_report_finish(report, error);
}

static int describe(void *result)
{
    psc_region_report **report = result;
    *report = psc_regions_describe(NULL);
    return *report ? 0 : psc_negative_errno();
}

psc_region_report *psc_region_report_new(void)
{
    psc_region_report *report = NULL;
    int error = psc_regions_prepare();
    if (error || (error = psc_regions_call_locked(describe, &report)))
        errno = -error;
    return report;
}
