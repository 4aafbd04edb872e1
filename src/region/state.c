/* The one set of regions that a process has, through the start and end of threads, fork and exit. */
#include "region/name.h"
#include "region/output.h"
#include "region/totals.h"

#include "base/clock.h"
#include "base/number.h"

#include "target/open.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MAX_REGIONS = 65536 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state;

static pthread_key_t thread_end_key;
static atomic_bool has_thread_end_key;

/* Set up once, and inherited by a forked child. */
static struct {
    bool is_ready, is_forked;
    int error; /* that trying again would not cure */
    char message[PSC_MESSAGE_SIZE];
    psc_config config;
    struct psc_event_list evlist;
    struct psc_count_plan plan;
    struct region_output output;
    struct psc_strset refusals;
} setup;

/* What this process has counted. */
static struct {
    int64_t started;
    struct thread_state *threads;
    struct psc_strset names;    /* numbered as `ended` */
    struct region_totals ended; /* of the threads that are gone */
    uint64_t failures;
    char first_failure[PSC_MESSAGE_SIZE];
} counted;

/* Its holder opens files and sleeps. Were it cancelled there, the process could never exit. */
static void take_lock(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    holder_cancel_state = cancel_state;
}

static void drop_lock(void)
{
    int cancel_state = holder_cancel_state;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

/* Reports */

static int describe_regions(psc_region_report *report, struct process *process)
{
    struct region_totals totals = {0};
    int error = 0;
    PSC_EACH (total, &counted.ended)
        error = error ? error : psc_totals_append(&totals, &setup.evlist, total->name, total);
    for (const struct thread_state *thread = counted.threads; thread && !error; thread = thread->next)
        error = psc_totals_add_thread(&totals, thread);
    if (!error && totals.count)
        error = psc_totals_describe(&totals, &setup.plan, report, process);
    psc_totals_release(&totals);
    if (!error && counted.failures)
        error = psc_process_warn(report, process, "begin or end failed %" PRIu64 " time%s, first with: %s",
                                 counted.failures, counted.failures == 1 ? "" : "s", counted.first_failure);
    return error;
}

psc_region_report *psc_region_report_new(void)
{
    psc_region_report *report = psc_calloc(1, sizeof *report);
    if (!report)
        return NULL;
    struct utsname names = {0};
    uname(&names);
    const struct process process = {
        .host = psc_strset_intern(&report->strings, names.nodename), .pid = getpid(), .rank = psc_mpi_rank()};
    if (!process.host || psc_array_push(&report->processes, process) < 0)
        return psc_report_finish(report, -ENOMEM);

    take_lock();
    report->processes.items->started = counted.started;
    const int error = describe_regions(report, report->processes.items);
    drop_lock();
    return psc_report_finish(report, error);
}

/* The end of a thread, of the process, and a fork */

static void free_thread(struct thread_state *thread)
{
    psc_event_set_release(&thread->set);
    PSC_EACH (region, &thread->regions)
        free(*region);
    psc_array_release(&thread->regions);
    psc_strset_release(&thread->names);
    free(thread->end);
    free(thread);
}

static void end_thread(void *argument)
{
    struct thread_state *thread = argument;
    psc_this_thread = NULL;
    take_lock();
    psc_event_set_close(&thread->set);
    if (psc_totals_add_thread(&counted.ended, thread) == 0) { /* if not, it stays for the report to read */
        struct thread_state **link = &counted.threads;
        while (*link != thread)
            link = &(*link)->next;
        *link = thread->next;
        free_thread(thread);
    }
    drop_lock();
}

static void write_final_report(void)
{
    take_lock();
    /* A forked child that only ends its parent's regions has made no mistake. */
    const bool has_news = counted.started || (counted.failures && !setup.is_forked);
    const struct region_output output = setup.output;
    drop_lock();
    if (!has_news)
        return;
    psc_region_report *report = psc_region_report_new();
    if (report)
        psc_region_output_write(&output, report, setup.is_forked);
    else
        fprintf(stderr, "perfscope: cannot report the regions: %s\n", psc_last_error());
    psc_region_report_free(report);
}

/*
 * It runs after the program's exit handlers and destructors, which may have regions too. It also runs
 * when a plugin that holds the static library is unloaded, and then no thread may end in this code.
 */
static __attribute__((destructor(101))) void end_process(void)
{
    if (!has_thread_end_key)
        return;
    write_final_report();
    pthread_key_delete(thread_end_key);
}

/* The child starts from nothing: the events that it inherited count the parent's threads. */
static void after_fork_in_child(void)
{
    while (counted.threads) {
        struct thread_state *thread = counted.threads;
        counted.threads = thread->next;
        free_thread(thread);
    }
    psc_totals_release(&counted.ended);
    psc_strset_release(&counted.names);
    memset(&counted, 0, sizeof counted);
    psc_this_thread = NULL;
    pthread_setspecific(thread_end_key, NULL);
    setup.is_forked = true;
    drop_lock();
}

static int hook_error;

static void install_hooks(void)
{
    hook_error = pthread_key_create(&thread_end_key, end_thread);
    has_thread_end_key = !hook_error;
    if (!hook_error)
        hook_error = pthread_atfork(take_lock, drop_lock, after_fork_in_child);
}

/* Call it before taking the lock: a fork takes the C library's locks first, and then ours. */
static int prepare_to_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_hooks);
    return hook_error ? psc_fail(hook_error, "cannot set up regions: %m") : psc_thread_claim_token();
}

/* Setting up */

static int add_events(void)
{
    const char *events = secure_getenv("PERFSCOPE_EVENTS");
    const bool has_pmu = psc_host_describe(psc_catalog_host(setup.config.catalog))->has_core_pmu;
    if (!events || !*events)
        events = has_pmu ? "seconds,task-clock,page-faults,cycles,instructions,instructions-per-cycle"
                         : "seconds,task-clock,page-faults";
    const int error = psc_event_list_add(&setup.evlist, setup.config.catalog, events, PSC_SCHEDULE_APPEND);
    return error ? psc_fail(-error, "PERFSCOPE_EVENTS: %s", psc_last_error()) : 0;
}

static int set_up_process(void)
{
    if (setup.error)
        return psc_fail(-setup.error, "%s", setup.message);
    int error = psc_region_output_choose(&setup.output);
    if (!error)
        error = psc_config_read(&setup.config, PSC_OPTS(psc_config, .thread_slots = 1, .keep_going = true));
    if (!error)
        error = add_events();
    if (!error)
        error = psc_count_plan_make(&setup.plan, &setup.evlist, &setup.config);
    setup.is_ready = !error;
    if (!error)
        return 0;

    psc_region_output_release(&setup.output); /* so that the reason is seen, on standard error */
    psc_event_list_release(&setup.evlist);
    psc_config_release(&setup.config);
    memset(&setup.config, 0, sizeof setup.config);
    setup.error = psc_refusal_is_fatal(error) ? 0 : error;
    psc_snprintf(setup.message, sizeof setup.message, "%s", psc_last_error());
    return error;
}

static int set_up_thread(void)
{
    struct thread_state *thread = psc_calloc(1, sizeof *thread);
    if (!thread)
        return -ENOMEM;
    int error = psc_event_set_open(&thread->set, &setup.plan, &setup.refusals);
    if (!error && !(thread->end = psc_calloc(thread->set.word_count, sizeof *thread->end)))
        error = -ENOMEM;
    if (!error) /* takes the page faults that the first call would count */
        error = psc_event_set_read_outward(&thread->set, thread->end, 0);
    if (!error && pthread_setspecific(thread_end_key, thread) != 0)
        error = psc_fail_memory();
    if (error) {
        free_thread(thread);
        return error;
    }
    thread->next = counted.threads;
    psc_this_thread = counted.threads = thread;
    return 0;
}

static int number_region(const char *given, size_t *number)
{
    char name[PSC_SPELLING_SIZE];
    psc_region_name_spell(name, given);
    if (counted.names.strings.count == MAX_REGIONS && psc_strset_find(&counted.names, name) == PSC_MAP_NONE)
        return psc_fail(E2BIG,
                        "cannot begin the region '%s': there are %d already; keep counters out of names",
                        name, MAX_REGIONS);
    const int64_t added = psc_strset_add(&counted.names, name);
    int error = added < 0 ? -ENOMEM : 0;
    *number = (size_t)added;
    while (!error && counted.ended.count <= *number)
        error = psc_totals_append(&counted.ended, &setup.evlist,
                                  counted.names.strings.items[counted.ended.count], NULL);
    return error;
}

/* One block holds the region, its reading, its statistics and its name, since each call touches them all. */
static struct thread_region *new_region(const char *name, size_t word_count, size_t number)
{
    const size_t name_size = strlen(name) + 1;
    struct thread_region *region = psc_calloc(
        1, sizeof *region + word_count * (sizeof(uint64_t) + sizeof(struct word_stats)) + name_size);
    if (!region)
        return NULL;
    region->number = number;
    region->stats = (struct word_stats *)(region->begin + word_count);
    region->name = memcpy(region->stats + word_count, name, name_size);
    for (size_t i = 0; i < word_count; i++)
        atomic_init(&region->stats[i].min, UINT64_MAX);
    return region;
}

static int add_region(const char *name)
{
    int error = setup.is_ready ? 0 : set_up_process();
    if (!error && !psc_this_thread)
        error = set_up_thread();
    size_t number;
    if (error || (error = number_region(name, &number)))
        return error;

    struct thread_state *thread = psc_this_thread;
    struct thread_region *region = new_region(name, thread->set.word_count, number);
    if (!region || psc_array_reserve(&thread->regions, 1) < 0 || !psc_strset_intern(&thread->names, name)) {
        free(region);
        return -ENOMEM;
    }
    thread->regions.items[thread->regions.count++] = region;
    return 0;
}

struct thread_region *psc_thread_region_find(const char *name)
{
    if (psc_region_name_check(name) < 0)
        return NULL;
    const uint32_t known = psc_this_thread ? psc_strset_find(&psc_this_thread->names, name) : PSC_MAP_NONE;
    if (known != PSC_MAP_NONE)
        return psc_this_thread->regions.items[known];

    if (prepare_to_lock() < 0)
        return NULL;
    take_lock();
    if (!counted.started)
        counted.started = (int64_t)(psc_now(CLOCK_REALTIME) / 1000);
    const int error = add_region(name);
    drop_lock();
    errno = error ? -error : errno;
    return error ? NULL : psc_this_thread->regions.items[psc_this_thread->regions.count - 1];
}

int psc_region_failed(int error)
{
    if (prepare_to_lock() < 0)
        return error;
    take_lock();
    if (counted.failures++ == 0)
        psc_snprintf(counted.first_failure, sizeof counted.first_failure, "%s", psc_last_error());
    drop_lock();
    return error;
}
