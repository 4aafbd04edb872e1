#include "region/run.h"

#include "base/number.h"
#include "base/path.h"

#include <inttypes.h>
#include <string.h>

static const char *variable(const char *name)
{
    const char *text = secure_getenv(name);
    return text ? text : "";
}

int64_t psc_mpi_size(void)
{
    /* Slurm's come last: under mpirun inside a job, they describe the launcher. */
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                        "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"};
    const int64_t rank = psc_mpi_rank();
    for (size_t i = 0; rank >= 0 && i < PSC_COUNT_OF(names); i++) {
        uint64_t size;
        if (psc_parse_u64(variable(names[i]), &size))
            return size <= INT32_MAX && (int64_t)size > rank ? (int64_t)size : PSC_UNKNOWN;
    }
    return PSC_UNKNOWN;
}

const char *psc_run_name(struct psc_strset *strings)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID",
                                        "PMI_JOBID"};
    const char *job = variable("PERFSCOPE_RUN");
    if (*job || psc_mpi_rank() < 0)
        return psc_strset_intern(strings, job);
    for (size_t i = 0; !*job && i < PSC_COUNT_OF(names); i++)
        job = variable(names[i]);

    /* Open MPI 4 has only 16 bits for a job, but also a random key, which is not ours to publish. */
    const char *key = variable("OMPI_MCA_orte_precondition_transports");
    /* Under another launcher, only the ranks on the other hosts are in a step of Slurm's. */
    const char *step = *variable("PMI_RANK") ? "" : variable("SLURM_STEP_ID");
    char name[256];
    if (*job && *key)
        psc_snprintf(name, sizeof name, "%s-%08x", job, psc_hash_bytes(key, strlen(key)));
    else if (*job)
        psc_snprintf(name, sizeof name, "%s", job);
    else
        psc_snprintf(name, sizeof name, "%s%s%s", variable("SLURM_JOB_ID"), *step ? "." : "", step);
    return psc_strset_intern(strings, name);
}

/* Checking */

#define REMEDY "merge one run at a time, and remove the files that an earlier run has left"

static int check_against(const struct psc_process_report *process, const struct psc_process_report *sized,
                         const struct psc_process_report *named)
{
    if (sized && process->ranks > 0 && process->ranks != sized->ranks)
        return psc_fail(EINVAL,
                        "cannot merge different runs: '%s' is from a run of %" PRId64
                        " ranks, and '%s' from one "
                        "of %" PRId64 "; " REMEDY,
                        sized->path, sized->ranks, process->path, process->ranks);
    if (named && *process->run && strcmp(process->run, named->run) != 0)
        return psc_fail(
            EINVAL,
            "cannot merge different runs: '%s' is from the run '%.64s', and '%s' from '%.64s'; " REMEDY,
            named->path, named->run, process->path, process->run);
    return 0;
}

/* One rank may fork, or be a script of several programs; but only a run's name shows that it did the second.
 */
static int check_same_rank(const struct psc_process_report *first, const struct psc_process_report *process)
{
    if (first->written < 0 || process->written < 0 || process->is_forked || first->is_forked ||
        (*first->run && *process->run) || process->parent == first->pid)
        return 0;
    return psc_fail(EINVAL, "cannot merge different runs: '%s' and '%s' both have rank %" PRId64 "; " REMEDY,
                    first->path, process->path, process->rank);
}

static int check_one_run(const psc_region_report *report)
{
    const struct psc_process_report *sized = NULL, *named = NULL, *first_of_rank = NULL;
    int error = 0;
    PSC_EACH (process, &report->processes) {
        error = error ? error : check_against(process, sized, named);
        sized = !sized && process->ranks > 0 ? process : sized;
        named = !named && *process->run ? process : named;
        if (!first_of_rank || first_of_rank->rank != process->rank)
            first_of_rank = process;
        else if (!error && process->rank >= 0)
            error = check_same_rank(first_of_rank, process);
    }
    return error;
}

/* Without a run's name, the clocks are the only hint, and those of two hosts can differ. */
static int warn_of_gap(psc_region_report *report)
{
    enum { MINUTE = 60 * 1000 * 1000 };
    const struct psc_process_report *first_to_end = NULL, *last_to_start = NULL;
    PSC_EACH (process, &report->processes) {
        if (process->rank < 0 || *process->run || process->written < 0 || process->is_forked)
            continue;
        if (!first_to_end || process->written < first_to_end->written)
            first_to_end = process;
        if (!last_to_start || process->started > last_to_start->started)
            last_to_start = process;
    }
    if (!first_to_end || last_to_start->started - first_to_end->written < MINUTE)
        return 0;
    return psc_report_warn(
        report, NULL,
        "rank %" PRId64 " had ended %" PRId64 " s before rank %" PRId64 " began, so they may "
        "be from different runs; set PERFSCOPE_RUN to tell runs apart",
        first_to_end->rank, (last_to_start->started - first_to_end->written) / 1000000, last_to_start->rank);
}

struct rank_list {
    char text[PSC_MESSAGE_SIZE];
    int64_t count;
};

/* Those from `first` to before `end`. */
static void list_ranks(struct rank_list *list, int64_t first, int64_t end)
{
    if (first >= end)
        return;
    list->count += end - first;
    const size_t length = strlen(list->text), room = sizeof list->text - length;
    const char *comma = length ? ", " : "";
    if (room < 32)
        psc_snprintf(list->text + length, room, "%s", list->text[length - 1] == '.' ? "" : ", ...");
    else if (end - first == 1)
        psc_snprintf(list->text + length, room, "%s%" PRId64, comma, first);
    else
        psc_snprintf(list->text + length, room, "%s%" PRId64 "%s%" PRId64, comma, first,
                     end - first == 2 ? ", " : "-", end - 1);
}

static int warn_of_missing_ranks(psc_region_report *report)
{
    struct rank_list missing = {0};
    int64_t next = 0, size = 0;
    PSC_EACH (process, &report->processes) {
        list_ranks(&missing, next, process->rank);
        next = process->rank + 1;
        size = process->ranks > size ? process->ranks : size;
    }
    list_ranks(&missing, next, next ? size : 0);
    if (!missing.count)
        return 0;
    return psc_report_warn(
        report, NULL, "%s %s %s missing (%" PRId64 " of %s%" PRId64 "), and left out of the totals",
        missing.count == 1 ? "rank" : "ranks", missing.text, missing.count == 1 ? "is" : "are", missing.count,
        size < next ? "at least " : "", size < next ? next : size);
}

int psc_run_check(psc_region_report *report)
{
    int error = check_one_run(report);
    error = error ? error : warn_of_missing_ranks(report);
    return error ? error : warn_of_gap(report);
}
