/* The life of a counter, from new to free. */
#include "count/counter.h"

#include "base/guard.h"
#include "base/number.h"
#include "count/parts.h"

#include <unistd.h>

enum { MAX_SLOTS = 1 << 20 };

static int remember_failure(psc_counter *counter, int error)
{
    psc_snprintf(counter->failure, sizeof counter->failure, "%s", error ? psc_last_error() : "");
    return error;
}

static int check_slot_count(const psc_config *config)
{
    if (config->thread_slots > MAX_SLOTS)
        return psc_fail(EINVAL, "cannot make a counter with %u slots: the most is %d", config->thread_slots,
                        MAX_SLOTS);
    return 0;
}

psc_counter *psc_counter_new(const psc_config *config)
{
    PSC_DEFER_CANCEL();
    psc_counter *counter = psc_calloc(1, sizeof *counter);
    if (!counter)
        return NULL;
    if (psc_config_read(&counter->config, config) < 0) {
        free(counter);
        return NULL;
    }
    counter->starter = NOBODY;
    counter->whole = PSC_CLOSED_SLOT;
    pthread_mutex_init(&counter->opening, NULL);

    const size_t count = counter->config.thread_slots ? counter->config.thread_slots : 1;
    if (check_slot_count(&counter->config) < 0 || psc_split_check(&counter->config) < 0 ||
        !(counter->slots = psc_calloc(count, sizeof(struct psc_slot *)))) {
        const int error = errno;
        psc_counter_free(counter);
        errno = error;
        return NULL;
    }
    counter->slot_count = count;
    counter->slots[0] = counter->config.thread_slots ? NULL : &counter->whole;
    return counter;
}

/* A plan that is made only to be sure that there is one. */
static int check_fit(const psc_counter *counter)
{
    struct psc_count_plan plan;
    const int error = psc_count_plan_make(&plan, &counter->evlist, &counter->config);
    if (!error)
        psc_count_plan_release(&plan);
    return error;
}

int psc_counter_add(psc_counter *counter, const char *names, psc_schedule schedule)
{
    if (!counter)
        return psc_refuse_null("counter");
    if (!names)
        return psc_fail(EINVAL, "cannot add events: the list of names is NULL");
    if ((unsigned)schedule > PSC_SCHEDULE_GROUP)
        return psc_fail(EINVAL, "cannot add '%s': %d is not a schedule; use a PSC_SCHEDULE_* value", names,
                        (int)schedule);
    if (counter->has_plan)
        return psc_fail(EBUSY,
                        "cannot add '%s': the counter has been opened, which fixes its events; add them all "
                        "before the first open or start, or make a second counter",
                        names);

    PSC_DEFER_CANCEL();
    const struct psc_event_list before = counter->evlist;
    int error = psc_event_list_add(&counter->evlist, counter->config.catalog, names, schedule);
    if (!error && (schedule == PSC_SCHEDULE_GROUP || strchr(names, '{') || counter->config.max_groups))
        error = check_fit(counter);
    if (error)
        psc_event_list_rewind(&counter->evlist, &before);
    return remember_failure(counter, error);
}

size_t psc_counter_value_count(const psc_counter *counter)
{
    return counter ? counter->evlist.shown.count : 0;
}

/* Opening and closing */

int psc_counter_check_process(const psc_counter *counter, const char *verb)
{
    if (!counter)
        return psc_refuse_null("counter");
    const pid_t opener = counter->process;
    if (!opener || counter->whole.set.owner == psc_thread_token || opener == getpid())
        return 0;
    return psc_fail(EPERM,
                    "cannot %s the counter: it counts for process %d, and this is a forked child; close it "
                    "and start it again, or make a new one",
                    verb, opener);
}

static void forget_plan(psc_counter *counter)
{
    for (size_t i = 0; i < counter->slot_count; i++) {
        if (counter->slots[i])
            psc_slot_release(counter->slots[i]);
    }
    psc_other_threads_release(&counter->others);
    psc_count_plan_release(&counter->plan);
    free(counter->counts);
    free(counter->values);
    counter->counts = NULL;
    counter->values = NULL;
    counter->has_plan = false;
}

/* A metric that the host cannot have has no inputs, whose opening would fail in its place. */
static int check_metrics(const psc_counter *counter)
{
    PSC_EACH (entry, &counter->evlist.entries) {
        const char *reason = entry->metric ? psc_metric_unavailable(entry->metric) : NULL;
        if (reason && !counter->config.keep_going)
            return psc_fail(ENOTSUP, "cannot compute '%s': %s", entry->name, reason);
    }
    return 0;
}

static int open_events(psc_counter *counter)
{
    const size_t count = counter->evlist.entries.count;
    if (count == 0)
        return psc_fail(EINVAL, "cannot open the counter: it has no events; %s",
                        *counter->failure ? counter->failure : "add some first");
    forget_plan(counter);
    counter->counts = psc_calloc(count, sizeof *counter->counts);
    counter->values = psc_calloc(2 * count, sizeof *counter->values);
    int error = counter->counts && counter->values ? check_metrics(counter) : -ENOMEM;
    if (!error)
        error = psc_count_plan_make(&counter->plan, &counter->evlist, &counter->config);
    if (!error)
        error = psc_slot_open(&counter->whole, &counter->plan);
    if (!error)
        error = psc_other_threads_open(&counter->others, &counter->whole.set);
    if (error || counter->config.thread_slots)
        psc_slot_release(&counter->whole); /* it has shown what the slots can expect */
    if (error)
        return error;
    counter->has_plan = true;
    counter->process = getpid();
    return 0;
}

int psc_counter_open(psc_counter *counter)
{
    if (!counter || counter->process)
        return psc_counter_check_process(counter, "open");
    PSC_DEFER_CANCEL();
    pthread_mutex_lock(&counter->opening);
    const int error = counter->process ? 0 : open_events(counter);
    if (counter->evlist.entries.count)
        remember_failure(counter, error);
    pthread_mutex_unlock(&counter->opening);
    return error;
}

void psc_counter_look_at_others(psc_counter *counter)
{
    struct psc_slot *slot = &counter->whole;
    if (counter->process && counter->others.thread && (psc_slot_is_running(slot) || !slot->has_end_time)) {
        psc_other_threads_end(&counter->others);
        slot->has_end_time = true;
        slot->others = psc_slot_is_running(slot) ? &counter->others : NULL;
    }
    counter->starter = NOBODY;
    counter->watches_others = false;
}

void psc_counter_close(psc_counter *counter)
{
    if (!counter)
        return;
    const bool is_opener = counter->process == getpid();
    for (size_t i = 0; i < counter->slot_count; i++) {
        struct psc_slot *slot = counter->slots[i];
        if (slot && psc_slot_is_running(slot) && is_opener)
            psc_slot_stop_anywhere(slot); /* if that fails, the result says "not counted" */
        else if (slot && psc_slot_is_running(slot))
            psc_slot_abandon(slot, 0);
        if (slot)
            psc_event_set_close(&slot->set);
    }
    if (is_opener)
        psc_counter_look_at_others(counter);
    counter->starter = NOBODY;
    counter->process = 0;
}

void psc_counter_free(psc_counter *counter)
{
    if (!counter)
        return;
    forget_plan(counter);
    for (size_t i = 0; counter->config.thread_slots && i < counter->slot_count; i++)
        free(counter->slots[i]);
    free(counter->slots);
    psc_event_list_release(&counter->evlist);
    psc_config_release(&counter->config);
    pthread_mutex_destroy(&counter->opening);
    free(counter);
}

/* Starting and stopping: the public calls test for the common case, and leave the rest to these. */

static int check_no_slots(const psc_counter *counter, const char *verb)
{
    if (counter && counter->config.thread_slots)
        return psc_fail(EINVAL,
                        "cannot %s the counter: it has slots; each thread calls psc_counter_%s_slot()", verb,
                        verb);
    return psc_counter_check_process(counter, verb);
}

/* A counter of the calling thread follows whoever starts it, unless its events are inherited by that one. */
static int move_to_caller(psc_counter *counter)
{
    struct psc_slot *slot = &counter->whole;
    if (slot->set.owner == psc_thread_token || !psc_counts_calling_thread(&counter->config) ||
        (slot->set.plan && psc_other_threads_include_caller(&counter->others)))
        return 0;
    psc_counter_look_at_others(counter);
    const int error = psc_slot_open(slot, &counter->plan);
    return error ? error : psc_other_threads_open(&counter->others, &slot->set);
}

static PSC_RARE int prepare_start(psc_counter *counter)
{
    int error = check_no_slots(counter, "start");
    if (!error && psc_slot_is_running(&counter->whole))
        return psc_fail(EALREADY, "cannot start the counter: it is already running; stop it first");
    if (error || (error = psc_counter_open(counter)) || (error = move_to_caller(counter)))
        return error;
    if (!counter->watches_others && counter->others.thread) {
        psc_other_threads_begin(&counter->others, counter->config.accumulate);
        counter->whole.others = &counter->others;
        counter->watches_others = true;
    }
    counter->starter = counter->whole.set.command.process ? NOBODY : counter->whole.set.owner;
    return 0;
}

static PSC_RARE int start_anywhere(struct psc_slot *slot)
{
    const int error = psc_slot_start_anywhere(slot);
    slot->set.command.has_begun = true;
    return error;
}

int psc_counter_start(psc_counter *counter)
{
    if (!counter || counter->starter != psc_thread_token || psc_slot_is_running(&counter->whole)) {
        const int error = prepare_start(counter);
        if (error || counter->starter != psc_thread_token)
            return error ? error : start_anywhere(&counter->whole);
    }
    return psc_slot_start(&counter->whole);
}

static PSC_RARE int stop_elsewhere(psc_counter *counter)
{
    const int error = check_no_slots(counter, "stop");
    if (!error && !psc_slot_is_running(&counter->whole))
        return psc_fail(EINVAL, "cannot stop the counter: it is not running; start it first");
    return error ? error : psc_slot_stop_anywhere(&counter->whole);
}

int psc_counter_stop(psc_counter *counter)
{
    return counter && counter->whole.runner == psc_thread_token ? psc_slot_stop(&counter->whole)
                                                                : stop_elsewhere(counter);
}

static struct psc_slot *slot_at(const psc_counter *counter, size_t index)
{
    return counter && index < counter->config.thread_slots ? counter->slots[index] : NULL;
}

static int check_slot(const psc_counter *counter, size_t index, const char *verb)
{
    if (counter && index >= counter->config.thread_slots)
        return psc_fail(EINVAL, "cannot %s slot %zu: the counter has %u, numbered from 0; set thread_slots",
                        verb, index, counter->config.thread_slots);
    return psc_counter_check_process(counter, verb);
}

static PSC_RARE int claim_slot(psc_counter *counter, size_t index)
{
    int error = check_slot(counter, index, "start");
    if (error || (error = psc_counter_open(counter)))
        return error;

    struct psc_slot **slot = &counter->slots[index];
    if (!*slot) {
        if (!(*slot = psc_calloc(1, sizeof **slot)))
            return -ENOMEM;
        **slot = PSC_CLOSED_SLOT;
        return psc_slot_open(*slot, &counter->plan);
    }
    if (psc_slot_is_running(*slot))
        return psc_fail(EALREADY, "cannot start slot %zu: it is already running; stop it first", index);
    return (*slot)->set.owner == psc_thread_token ? 0 : psc_slot_open(*slot, &counter->plan);
}

int psc_counter_start_slot(psc_counter *counter, size_t index)
{
    /* Until the counter is open, the thread that opens it may be clearing the slots. */
    const struct psc_slot *slot = counter && counter->process ? slot_at(counter, index) : NULL;
    if (!slot || slot->set.owner != psc_thread_token || psc_slot_is_running(slot)) {
        const int error = claim_slot(counter, index);
        if (error)
            return error;
    }
    return psc_slot_start(counter->slots[index]);
}

static PSC_RARE int stop_slot_elsewhere(psc_counter *counter, size_t index)
{
    struct psc_slot *slot = slot_at(counter, index);
    const int error = check_slot(counter, index, "stop");
    if (error)
        return error;
    if (!slot || !psc_slot_is_running(slot))
        return psc_fail(EINVAL, "cannot stop slot %zu: it is not running; start it first", index);
    return psc_slot_stop_anywhere(slot);
}

int psc_counter_stop_slot(psc_counter *counter, size_t index)
{
    struct psc_slot *slot = slot_at(counter, index);
    return slot && slot->runner == psc_thread_token ? psc_slot_stop(slot)
                                                    : stop_slot_elsewhere(counter, index);
}

int psc_counter_pause(psc_counter *counter)
{
    int error = psc_counter_check_process(counter, "pause");
    for (size_t i = 0; !error && i < counter->slot_count; i++) {
        struct psc_slot *slot = counter->slots[i];
        if (slot && psc_slot_is_running(slot))
            error = psc_slot_stop_anywhere(slot);
        if (slot && !error)
            error = psc_event_set_disable(&slot->set, true);
    }
    return error;
}

int psc_counter_reset(psc_counter *counter)
{
    int error = psc_counter_check_process(counter, "reset");
    if (!error && counter->process && counter->others.thread) {
        psc_counter_look_at_others(counter);
        psc_other_threads_begin(&counter->others, false);
    }
    for (size_t i = 0; !error && i < counter->slot_count; i++) {
        if (counter->slots[i])
            error = psc_slot_reset(counter->slots[i]);
    }
    return error;
}
