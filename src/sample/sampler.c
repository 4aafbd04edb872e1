/* The sampler's life cycle. */
#include "sample/sampler.h"
#include "recording/access.h"
#include "recording/fields.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void drain(void *context)
{
    psc_sampler *sampler = context;
    if (sampler->state != SAMPLER_CLOSED)
        psc_run_drain(&sampler->run);
}

static int begin_run(void *context)
{
    psc_sampler *sampler = context;
    return psc_run_begin(&sampler->run);
}

static int finish_run(void *context)
{
    psc_sampler *sampler = context;
    const psc_sampler_options *options = &sampler->settings.options;
    sampler->recording = psc_run_finish(&sampler->run);
    sampler->is_recording_whole = !options->path && !options->stream && !options->callback_only;
    return sampler->recording ? 0 : psc_negative_errno();
}

static bool is_forked_copy(const psc_sampler *sampler)
{
    return sampler->drainer.is_started && sampler->drainer.process != getpid();
}

/* The start of every call that takes the lock. */
static int enter(psc_sampler *sampler, const char *verb)
{
    if (is_forked_copy(sampler)) {
        if (sampler->state != SAMPLER_CLOSED)
            return psc_fail(EPERM, "cannot %s a sampler that was open at a fork; free it and make another",
                            verb);
        psc_drainer_forget(&sampler->drainer);
    }
    if (psc_drainer_is_calling(&sampler->drainer))
        return psc_fail(EDEADLK, "cannot %s a sampler from its own callback; leave that to another thread",
                        verb);
    psc_drainer_lock(&sampler->drainer);
    return 0;
}

static int leave(psc_sampler *sampler, int error)
{
    psc_drainer_unlock(&sampler->drainer);
    return error;
}

static int check_config(const psc_config *config)
{
    if (config->accumulate)
        return psc_fail(EINVAL, "a sampler cannot `accumulate`: each start begins a new recording; keep it "
                                "running, and tell the parts apart by psc_label_set()");
    if (config->split)
        return psc_fail(EINVAL, "`split` is for counters: each sample names its thread and CPU; leave it 0");
    if (config->max_groups || config->max_group_size)
        return psc_fail(EINVAL, "`max_groups` and `max_group_size` are for counters: a sampler has one group "
                                "for each trigger; leave them 0");
    return 0;
}

psc_sampler *psc_sampler_new(const psc_config *config)
{
    psc_sampler *sampler = psc_calloc(1, sizeof *sampler);
    if (!sampler)
        return NULL;
    int error = psc_config_read(&sampler->config, config);
    if (!error)
        error = check_config(&sampler->config);
    if (error) {
        psc_config_release(&sampler->config);
        free(sampler);
        errno = -error;
        return NULL;
    }
    sampler->covers_process = psc_config_target_count(&sampler->config) == 0;
    sampler->config.existing_threads |= sampler->covers_process;
    sampler->values = PSC_DEFAULT_VALUES;
    sampler->evlist =
        (struct psc_evlist){.config = &sampler->config, .plan = &sampler->plan, .drainer = &sampler->drainer};
    sampler->run.evlist = &sampler->evlist;
    sampler->run.settings = &sampler->settings;

    /* The thread starts this early so that it inherits no counter that is opened from now on. */
    error = psc_settings_read(&sampler->settings, NULL, sampler->config.catalog);
    if (!error)
        error = psc_drainer_start(&sampler->drainer, drain, sampler);
    if (error) {
        psc_sampler_free(sampler);
        errno = -error;
        return NULL;
    }
    return sampler;
}

void psc_sampler_free(psc_sampler *sampler)
{
    if (!sampler)
        return;
    if (!is_forked_copy(sampler)) {
        if (psc_sampler_close(sampler) == -EDEADLK)
            return;
    } else if (psc_drainer_forget(&sampler->drainer)) {
        psc_evlist_release(&sampler->evlist, false);
        if (!sampler->settings.options.path) /* or it would remove the parent's unfinished file */
            psc_builder_free(sampler->run.builder);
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
    return sampler->state == SAMPLER_CLOSED
               ? 0
               : psc_fail(EBUSY, "cannot %s while the sampler is open; close it first", action);
}

int psc_sampler_trigger(psc_sampler *sampler, const char *name, const psc_trigger *trigger)
{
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

/* Leaves the lock held, on success and on failure. */
static int open_sampler(psc_sampler *sampler)
{
    if (sampler->state != SAMPLER_CLOSED)
        return 0;
    if (!sampler->drainer.is_started) {
        const int error = psc_drainer_start(&sampler->drainer, drain, sampler);
        if (error)
            return error;
        psc_drainer_lock(&sampler->drainer);
    }
    const int error = psc_sampler_open_events(sampler);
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
    const int error = enter(sampler, "open");
    return error ? error : leave(sampler, open_sampler(sampler));
}

int psc_sampler_join(psc_sampler *sampler)
{
    const int error = enter(sampler, "join");
    return error ? error : leave(sampler, psc_sampler_add_caller(sampler));
}

static int stop_sampler(psc_sampler *sampler)
{
    if (sampler->state != SAMPLER_RUNNING)
        return psc_fail(EINVAL, "cannot stop a sampler that is not running; call psc_sampler_start() first");
    const int error = psc_evlist_control(&sampler->evlist, 0, PERF_EVENT_IOC_DISABLE);
    sampler->state = SAMPLER_OPEN;
    const int failure = psc_drainer_call(&sampler->drainer, finish_run);
    return failure ? failure : error;
}

static int rearm(psc_sampler *sampler)
{
    if (!psc_evlist_keeps_counting(&sampler->evlist))
        psc_sampled_threads_reset_counts(&sampler->run.threads);
    return psc_evlist_rearm(&sampler->evlist);
}

static int start_sampler(psc_sampler *sampler)
{
    if (sampler->state == SAMPLER_RUNNING)
        return psc_fail(EALREADY, "the sampler is already running; stop it before starting it again");
    /* Only new events let inherited times begin at 0, and the process's threads can all be found again. */
    if (sampler->has_run && sampler->covers_process && psc_evlist_keeps_counting(&sampler->evlist))
        sampler->state = SAMPLER_CLOSED;
    sampler->run.may_have_children = sampler->state != SAMPLER_CLOSED;
    int error = open_sampler(sampler);
    if (!error && sampler->has_run)
        error = rearm(sampler);
    if (!error)
        error = psc_drainer_call(&sampler->drainer, begin_run);
    if (error)
        return error;
    psc_recording_free(sampler->recording);
    sampler->recording = NULL;

    const bool waits_for_exec = sampler->plan.events.items[0].attr.enable_on_exec && !sampler->has_run;
    sampler->has_run = true;
    sampler->state = SAMPLER_RUNNING;
    error = waits_for_exec ? 0 : psc_evlist_control(&sampler->evlist, 0, PERF_EVENT_IOC_ENABLE);
    if (error) {
        psc_run_note(&sampler->run, error);
        stop_sampler(sampler);
    } else if (sampler->run.rescan.processes.count) {
        psc_drainer_wake(&sampler->drainer);
    }
    return error;
}

int psc_sampler_start(psc_sampler *sampler)
{
    const int error = enter(sampler, "start");
    return error ? error : leave(sampler, start_sampler(sampler));
}

int psc_sampler_stop(psc_sampler *sampler)
{
    const int error = enter(sampler, "stop");
    return error ? error : leave(sampler, stop_sampler(sampler));
}

int psc_sampler_cancel(psc_sampler *sampler)
{
    const int error = enter(sampler, "cancel");
    if (error)
        return error;
    if (sampler->state == SAMPLER_RUNNING) {
        psc_builder_cancel(sampler->run.builder);
        psc_run_note(&sampler->run, psc_fail(ECANCELED, "the run was cancelled"));
        stop_sampler(sampler);
    }
    return leave(sampler, 0);
}

int psc_sampler_close(psc_sampler *sampler)
{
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

psc_recording *psc_sampler_result(psc_sampler *sampler)
{
    const psc_sampler_options *options = &sampler->settings.options;
    if (sampler->state == SAMPLER_RUNNING)
        return psc_fail_null(EBUSY, "the sampler is still running; stop it first, or use a callback");
    if (!sampler->recording)
        return psc_fail_null(ENODATA, "the sampler has no recording; start and stop it first");
    if (sampler->is_recording_whole)
        return psc_recording_retain(sampler->recording);
    struct stat file; /* opening a pipe would wait for ever */
    if (!options->path || (stat(options->path, &file) == 0 && !S_ISREG(file.st_mode)))
        return psc_fail_null(ENODATA,
                             "the sampler kept no recording: the samples went to its stream or callback");
    return psc_recording_open(options->path);
}

const psc_source *psc_sampler_source(const psc_sampler *sampler, size_t index)
{
    PSC_EACH (event, &sampler->plan.events) {
        if (event->role == ROLE_TRIGGER && index-- == 0)
            return &event->source;
    }
    return NULL;
}

const psc_sampler_totals *psc_sampler_status(psc_sampler *sampler)
{
    const int error = enter(sampler, "ask");
    if (error) {
        sampler->status.error = error;
        return &sampler->status;
    }
    sampler->status = sampler->run.totals;
    sampler->status.ring_pages = (uint32_t)sampler->evlist.smallest_ring;
    leave(sampler, 0);
    return &sampler->status;
}

const char *psc_sampler_warning(psc_sampler *sampler, size_t index)
{
    if (enter(sampler, "ask") < 0)
        return NULL;
    const char *warning = sampler->recording && sampler->has_run
                              ? psc_recording_warning(sampler->recording, index)
                              : psc_warnings_at(&sampler->plan.warnings, index);
    leave(sampler, 0);
    return warning;
}
