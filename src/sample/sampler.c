/* The sampler's life cycle. */
#include "sample/sampler.h"

#include "base/guard.h"
#include "recording/access.h"
#include "recording/fields.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void drain(void *context)
{
    psc_sampler *sampler = context;
    /* A run's first pass looks in /proc for what no event has reported, so it must follow the enabling. */
    const bool is_starting = sampler->run.builder && sampler->state != SAMPLER_RUNNING;
    if (sampler->state != SAMPLER_CLOSED && !is_starting)
        psc_run_drain(&sampler->run);
}

static int begin_run(void *context)
{
    psc_sampler *sampler = context;
    const int error = psc_run_begin(&sampler->run);
    if (error)
        return error;
    psc_recording_free(sampler->recording);
    sampler->recording = NULL;
    return 0;
}

static int finish_run(void *context)
{
    psc_sampler *sampler = context;
    const psc_sampler_options *options = &sampler->settings.options;
    if (sampler->run.builder) { /* or abandon_run() has been here */
        sampler->recording = psc_run_finish(&sampler->run);
        sampler->is_recording_whole = !options->path && !options->stream && !options->callback_only;
        if (!options->path || stat(options->path, &sampler->file) != 0)
            sampler->file = (struct stat){0};
    }
    return sampler->recording ? 0 : psc_fail(-sampler->run.totals.error, "%s", sampler->run.message);
}

/* Nobody may be left to stop the sampler, and its file should be whole. */
static void abandon_run(void *context, bool is_last)
{
    psc_sampler *sampler = context;
    if (!sampler->run.builder || !(is_last || sampler->run.holds_up_exit))
        return;
    psc_evlist_control(&sampler->evlist, 0, PERF_EVENT_IOC_DISABLE);
    finish_run(sampler);
}

static int start_drainer(psc_sampler *sampler)
{
    return psc_drainer_start(&sampler->drainer, &(struct psc_drainer_calls){drain, abandon_run, sampler});
}

static bool is_forked_copy(const psc_sampler *sampler)
{
    return sampler->drainer.is_started && sampler->drainer.process != getpid();
}

/* So that a program that leaves psc_sampler_new() unchecked still learns why that failed. */
static int refuse_null(const char *verb)
{
    static const char cause[] = "the sampler is NULL";
    const char *earlier = psc_last_error();
    if (strstr(earlier, cause))
        return psc_fail(EINVAL, "%s", earlier);
    return psc_fail(EINVAL, "cannot %s: %s%s%s", verb, cause, *earlier ? "; the failure before was: " : "",
                    earlier);
}

/* The start of every call that takes the lock. */
static int enter(psc_sampler *sampler, const char *verb)
{
    if (!sampler)
        return refuse_null(verb);
    if (is_forked_copy(sampler)) {
        if (sampler->state != SAMPLER_CLOSED)
            return psc_fail(EPERM, "cannot %s a sampler that was open at a fork; free it and make another",
                            verb);
        psc_drainer_forget(&sampler->drainer);
    }
    if (psc_drainer_is_busy_here(&sampler->drainer))
        return psc_fail(EDEADLK,
                        "cannot %s a sampler from its own callback, or from a signal handler that has "
                        "interrupted it; leave that to another thread",
                        verb);
    psc_drainer_lock(&sampler->drainer);
    return 0;
}

/* Does `work` with the lock held. */
static int locked(psc_sampler *sampler, const char *verb, int (*work)(psc_sampler *sampler))
{
    PSC_DEFER_CANCEL();
    int error = enter(sampler, verb);
    if (error)
        return error;
    error = work(sampler);
    psc_drainer_unlock(&sampler->drainer);
    return error;
}

static int check_config(const psc_config *config)
{
    if (config->accumulate)
        return psc_fail(EINVAL, "a sampler cannot `accumulate`: each start begins a new recording; keep it "
                                "running, and tell the parts apart by psc_label_set()");
    if (config->max_groups || config->max_group_size)
        return psc_fail(EINVAL, "`max_groups` and `max_group_size` are for counters: a sampler has one group "
                                "for each trigger; leave them 0");
    return 0;
}

static int set_up(psc_sampler *sampler, const psc_config *config)
{
    sampler->values = PSC_DEFAULT_VALUES;
    sampler->evlist =
        (struct psc_evlist){.config = &sampler->config, .plan = &sampler->plan, .drainer = &sampler->drainer};
    sampler->run.evlist = &sampler->evlist;
    sampler->run.settings = &sampler->settings;

    int error = psc_config_read(&sampler->config, config);
    if (error || (error = check_config(&sampler->config)))
        return error;
    sampler->covers_process = psc_config_target_count(&sampler->config) == 0;
    sampler->config.existing_threads |= sampler->covers_process;

    /* The thread starts this early so that it inherits no counter that is opened from now on. */
    error = psc_settings_read(&sampler->settings, NULL, sampler->config.catalog);
    return error ? error : start_drainer(sampler);
}

psc_sampler *psc_sampler_new(const psc_config *config)
{
    PSC_DEFER_CANCEL();
    psc_sampler *sampler = psc_calloc(1, sizeof *sampler);
    const int error = sampler ? set_up(sampler, config) : 0;
    if (!error)
        return sampler;
    psc_sampler_free(sampler);
    errno = -error;
    return NULL;
}

void psc_sampler_free(psc_sampler *sampler)
{
    if (!sampler)
        return;
    PSC_DEFER_CANCEL();
    if (!is_forked_copy(sampler)) {
        if (psc_sampler_close(sampler) == -EDEADLK)
            return;
    } else if (psc_drainer_forget(&sampler->drainer)) {
        psc_evlist_release(&sampler->evlist, false);
    } else {
        return; /* what was being changed at the fork cannot be taken apart */
    }
    psc_run_release(&sampler->run);
    psc_recording_free(sampler->recording);
    psc_plan_release(&sampler->plan);
    psc_triggers_release(&sampler->triggers);
    psc_settings_release(&sampler->settings);
    psc_config_release(&sampler->config);
    free(sampler);
}

static int require_closed(const psc_sampler *sampler, const char *action)
{
    if (!sampler)
        return refuse_null(action);
    return sampler->state == SAMPLER_CLOSED
               ? 0
               : psc_fail(EBUSY, "cannot %s while the sampler is open; close it first", action);
}

int psc_sampler_trigger(psc_sampler *sampler, const char *name, const psc_trigger *trigger)
{
    PSC_DEFER_CANCEL();
    if (!name)
        return psc_fail(EINVAL, "the trigger's name is NULL; name an event, such as cpu-clock");
    const int error = require_closed(sampler, "add a trigger");
    return error ? error : psc_triggers_add(&sampler->triggers, sampler->config.catalog, name, trigger);
}

int psc_sampler_values(psc_sampler *sampler, uint64_t values)
{
    if (values & ~PSC_ALL_VALUES)
        return psc_fail(EINVAL, "this version of perfscope has no values 0x%" PRIx64,
                        values & ~PSC_ALL_VALUES);
    const int error = require_closed(sampler, "change the values");
    if (error)
        return error;
    sampler->values = values;
    return 0;
}

int psc_sampler_configure(psc_sampler *sampler, const psc_sampler_options *options)
{
    PSC_DEFER_CANCEL();
    struct psc_sample_settings settings;
    int error = require_closed(sampler, "change the options");
    if (!error)
        error = psc_settings_read(&settings, options, sampler->config.catalog);
    if (error)
        return error;
    if (!sampler->is_recording_whole) { /* its path is about to be forgotten */
        psc_recording_free(sampler->recording);
        sampler->recording = NULL;
    }
    psc_settings_release(&sampler->settings);
    sampler->settings = settings;
    return 0;
}

/* A closed sampler has lost nothing with its thread, as when the program has become a daemon meanwhile. */
static int ensure_drainer(psc_sampler *sampler)
{
    struct psc_drainer *drainer = &sampler->drainer;
    if (drainer->is_started && psc_drainer_can_hear(drainer))
        return 0;
    psc_drainer_unlock(drainer);
    psc_drainer_end(drainer);
    const int error = start_drainer(sampler);
    psc_drainer_lock(drainer);
    return error;
}

static int open_sampler(psc_sampler *sampler)
{
    if (sampler->state != SAMPLER_CLOSED)
        return 0;
    int error = ensure_drainer(sampler);
    if (!error)
        error = psc_sampler_open_events(sampler);
    if (error) {
        psc_evlist_release(&sampler->evlist, true);
        psc_plan_release(&sampler->plan);
        return error;
    }
    sampler->state = SAMPLER_OPEN;
    sampler->has_run = false;
    return 0;
}

int psc_sampler_open(psc_sampler *sampler)
{
    return locked(sampler, "open", open_sampler);
}

int psc_sampler_join(psc_sampler *sampler)
{
    return locked(sampler, "join", psc_sampler_add_caller);
}

static int stop_sampler(psc_sampler *sampler)
{
    if (sampler->state != SAMPLER_RUNNING)
        return psc_fail(EINVAL, "cannot stop a sampler that is not running; call psc_sampler_start() first");
    psc_run_note(&sampler->run, psc_evlist_control(&sampler->evlist, 0, PERF_EVENT_IOC_DISABLE));
    sampler->state = SAMPLER_OPEN;
    return psc_drainer_call(&sampler->drainer, finish_run);
}

static int rearm(psc_sampler *sampler)
{
    if (!psc_evlist_keeps_counting(&sampler->evlist))
        psc_sampled_threads_reset_counts(&sampler->run.threads);
    return psc_evlist_rearm(&sampler->evlist);
}

static int prepare_run(psc_sampler *sampler)
{
    /* Only new events let inherited times begin at 0, and the process's threads can all be found again. */
    if (sampler->has_run && sampler->covers_process && psc_evlist_keeps_counting(&sampler->evlist)) {
        psc_evlist_release(&sampler->evlist, true);
        sampler->state = SAMPLER_CLOSED;
    }
    sampler->run.may_have_children = sampler->state != SAMPLER_CLOSED;
    int error = open_sampler(sampler);
    if (!error)
        error = psc_drainer_check(&sampler->drainer);
    if (!error && sampler->has_run)
        error = rearm(sampler);
    return error ? error : psc_drainer_call(&sampler->drainer, begin_run);
}

static int start_sampler(psc_sampler *sampler)
{
    if (sampler->state == SAMPLER_RUNNING)
        return psc_fail(EALREADY, "the sampler is already running; stop it before starting it again");
    int error = prepare_run(sampler);
    if (error)
        return error;

    const bool waits_for_exec = sampler->plan.events.items[0].attr.enable_on_exec && !sampler->has_run;
    sampler->has_run = true;
    sampler->state = SAMPLER_RUNNING;
    error = waits_for_exec ? 0 : psc_evlist_control(&sampler->evlist, 0, PERF_EVENT_IOC_ENABLE);
    if (error) {
        psc_run_note(&sampler->run, error);
        stop_sampler(sampler);
    } else if (sampler->run.rescan.processes.count || sampler->run.latest_task) {
        psc_drainer_wake(&sampler->drainer);
    }
    return error;
}

int psc_sampler_start(psc_sampler *sampler)
{
    return locked(sampler, "start", start_sampler);
}

int psc_sampler_stop(psc_sampler *sampler)
{
    return locked(sampler, "stop", stop_sampler);
}

static int cancel_run(psc_sampler *sampler)
{
    if (sampler->state != SAMPLER_RUNNING)
        return 0;
    if (sampler->run.builder)
        psc_builder_cancel(sampler->run.builder);
    psc_run_note(&sampler->run, psc_fail(ECANCELED, "the run was cancelled"));
    stop_sampler(sampler);
    return 0;
}

int psc_sampler_cancel(psc_sampler *sampler)
{
    return locked(sampler, "cancel", cancel_run);
}

int psc_sampler_close(psc_sampler *sampler)
{
    PSC_DEFER_CANCEL();
    int error = enter(sampler, "close");
    if (error)
        return error;
    if (sampler->state == SAMPLER_RUNNING)
        error = stop_sampler(sampler);
    psc_evlist_release(&sampler->evlist, true);
    sampler->state = SAMPLER_CLOSED;
    psc_drainer_unlock(&sampler->drainer);
    psc_drainer_end(&sampler->drainer);
    return error;
}

static bool is_unchanged(const char *path, const struct stat *then)
{
    struct stat now;
    return stat(path, &now) == 0 && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
           now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

psc_recording *psc_sampler_result(psc_sampler *sampler)
{
    PSC_DEFER_CANCEL();
    if (!sampler) {
        refuse_null("take the result");
        return NULL;
    }
    if (sampler->state == SAMPLER_RUNNING)
        return psc_fail_null(EBUSY, "the sampler is still running; stop it first, or use a callback");
    if (!sampler->recording)
        return psc_fail_null(ENODATA, "the sampler has no recording; start and stop it first");
    if (sampler->is_recording_whole)
        return psc_recording_retain(sampler->recording);
    if (!S_ISREG(sampler->file.st_mode)) /* opening a pipe would wait for ever */
        return psc_fail_null(ENODATA,
                             "the sampler kept no recording: the samples went to its stream or callback");
    const char *path = sampler->settings.options.path;
    if (!is_unchanged(path, &sampler->file))
        return psc_fail_null(ESTALE, "'%s' is no longer the sampler's recording: it was moved or replaced",
                             path);
    return psc_recording_open(path);
}

const psc_source *psc_sampler_source(const psc_sampler *sampler, size_t index)
{
    if (!sampler)
        return NULL;
    PSC_EACH (event, &sampler->plan.events) {
        if (event->role == ROLE_TRIGGER && index-- == 0)
            return &event->source;
    }
    return NULL;
}

size_t psc_sampler_source_count(const psc_sampler *sampler)
{
    size_t count = 0;
    while (psc_sampler_source(sampler, count))
        count++;
    return count;
}

const psc_sampler_totals *psc_sampler_status(psc_sampler *sampler)
{
    static const psc_sampler_totals of_null = {.error = -EINVAL};
    const int error = enter(sampler, "ask");
    if (!sampler)
        return &of_null;
    if (error) {
        sampler->status.error = error;
        return &sampler->status;
    }
    sampler->status = sampler->run.totals;
    sampler->status.ring_pages = (uint32_t)sampler->evlist.smallest_ring;
    psc_drainer_unlock(&sampler->drainer);
    return &sampler->status;
}

const char *psc_sampler_warning(psc_sampler *sampler, size_t index)
{
    if (!sampler || enter(sampler, "ask") < 0)
        return NULL;
    const char *warning = sampler->recording && sampler->has_run
                              ? psc_recording_warning(sampler->recording, index)
                              : psc_warnings_at(&sampler->plan.warnings, index);
    psc_drainer_unlock(&sampler->drainer);
    return warning;
}

size_t psc_sampler_warning_count(psc_sampler *sampler)
{
    size_t count = 0;
    while (psc_sampler_warning(sampler, count))
        count++;
    return count;
}
