#include "profile/profile.h"

#include "base/guard.h"
#include "base/options.h"
#include "pass/options.h"

#include <inttypes.h>
#include <string.h>

static const char *unit_of(const psc_recorded_event *recorded, psc_weighting weighting)
{
    if (weighting == PSC_WEIGH_PERIOD)
        return recorded->mechanism == PSC_MECHANISM_TIMER ? "nanoseconds" : "events";
    return weighting == PSC_WEIGH_LATENCY ? "cycles" : "samples";
}

static struct psc_event_profile describe_event(const psc_recorded_event *recorded,
                                               const psc_profile_options *options)
{
    psc_weighting weighting = options->weighting;
    if (weighting == PSC_WEIGH_DEFAULT)
        weighting = recorded->values & PSC_PERIOD ? PSC_WEIGH_PERIOD : PSC_WEIGH_SAMPLES;
    return (struct psc_event_profile){
        .summary = {.name = recorded->name,
                    .unit = unit_of(recorded, weighting),
                    .user_only = recorded->user_only,
                    .has_callers =
                        recorded->values & (PSC_CALLCHAIN | PSC_USER_STACK) && !options->exclude_callers},
        .weighting = weighting,
        .recorded_samples = recorded->samples};
}

struct event_key {
    const struct psc_event_profile *events;
    const psc_profile_event *summary;
};

static bool has_same_name(const void *key, uint32_t index)
{
    const struct event_key *wanted = key;
    const psc_profile_event *a = &wanted->events[index].summary, *b = wanted->summary;
    return strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0 && a->user_only == b->user_only &&
           a->has_callers == b->has_callers;
}

/* On a hybrid CPU, each type of core has its own event of the same name. They are one here. */
static int add_event(psc_profile *profile, struct psc_map *by_name, struct psc_event_profile event)
{
    const size_t index = profile->events.count;
    const uint32_t hash = psc_hash_bytes(event.summary.name, strlen(event.summary.name));
    event.first_of_name = psc_map_find(by_name, hash, has_same_name,
                                       &(struct event_key){profile->events.items, &event.summary});
    if (event.first_of_name == PSC_MAP_NONE) {
        event.first_of_name = (uint32_t)index;
        if (psc_map_add(by_name, hash, index) < 0)
            return -ENOMEM;
    } else {
        profile->events.items[event.first_of_name].recorded_samples += event.recorded_samples;
    }
    return psc_array_push(&profile->events, event);
}

static int add_events(psc_profile *profile, const psc_profile_options *options)
{
    struct psc_map by_name = {0};
    const psc_recorded_event *recorded;
    int error = 0;
    for (size_t i = 0; !error && (recorded = psc_recording_event(profile->recording, i)); i++)
        error = add_event(profile, &by_name, describe_event(recorded, options));
    psc_map_release(&by_name);
    return error;
}

static void release_call_tree(struct psc_call_tree *tree)
{
    PSC_EACH (row, &tree->rows)
        free(row->label);
    psc_array_release(&tree->rows);
    psc_array_release(&tree->calls);
    psc_array_release(&tree->leaves);
}

void psc_event_profile_release(struct psc_event_profile *event)
{
    release_call_tree(&event->tree);
    release_call_tree(&event->other);
    psc_stack_tree_release(&event->stacks);
    psc_array_release(&event->ranking);
}

static void drop_empty_events(psc_profile *profile)
{
    size_t kept = 0;
    PSC_EACH (event, &profile->events) {
        if (event->summary.samples)
            profile->events.items[kept++] = *event;
        else
            psc_event_profile_release(event);
    }
    profile->events.count = kept;
}

/* An empty or weightless profile where something particular was asked for is more likely a mistake. */
static int check_selection(const psc_profile *profile, const psc_profile_options *options)
{
    if (!profile->events.count && options->label)
        return psc_fail(ENOENT, "no sample%s%s has the label '%s'", options->event ? " of " : "",
                        options->event ? options->event : "", options->label);
    if (!profile->events.count)
        return 0;

    PSC_EACH (event, &profile->events) {
        if (event->summary.unweighed < event->summary.samples)
            return 0;
    }
    if (options->weighting == PSC_WEIGH_LATENCY)
        return psc_fail(ENODATA,
                        "no sample has a latency: that takes a memory event on PEBS or IBS hardware, "
                        "recorded with data_access_latency; weigh by period or samples instead");
    return psc_fail(ENODATA, "no sample has a period; weigh by samples instead");
}

static int add_warnings(struct psc_warnings *warnings, const struct psc_event_profile *event)
{
    const psc_profile_event *summary = &event->summary;
    if (summary->unweighed &&
        psc_warn(warnings, "%" PRIu64 " of %" PRIu64 " samples of %s have no %s and weigh nothing",
                 summary->unweighed, summary->samples, summary->name,
                 event->weighting == PSC_WEIGH_LATENCY ? "latency" : "period") < 0)
        return -ENOMEM;
    if (summary->truncated <= summary->samples / 1000) /* a few are cut in any long recording */
        return 0;
    return psc_warn(
        warnings,
        "%" PRIu64 " of %" PRIu64 " stacks of %s lack their outer callers: they do not reach the start of "
        "their thread, so totals are too low; "
        "`perfscope record -g` gives whole stacks, unless they are very deep, their code is missing, "
        "or Java runs without -XX:+PreserveFramePointer",
        summary->truncated, summary->samples, summary->name);
}

static int count_frames(const struct psc_resolver *resolver, const struct psc_stack_tree *stacks)
{
    uint64_t *totals = psc_calloc(stacks->count, sizeof *totals);
    if (!totals)
        return -ENOMEM;
    for (size_t i = stacks->count; i-- > 1;) {
        const struct psc_stack_node *node = &stacks->items[i];
        totals[node->parent] += totals[i] += node->samples;
        if (!(node->site & PSC_CONTEXT_SITE))
            resolver->sites.items[node->site].module->frame_count += totals[i];
    }
    free(totals);
    return 0;
}

/* Every long recording has a few samples in stripped libraries. Warnings of those would bury the others. */
static int silence_rare_modules(const psc_profile *profile)
{
    uint64_t samples = UINT64_MAX;
    PSC_EACH (event, &profile->events) {
        if (count_frames(profile->resolver, &event->stacks) < 0)
            return -ENOMEM;
        samples = event->summary.samples < samples ? event->summary.samples : samples;
    }
    PSC_EACH (module, &profile->resolver->modules.all)
        (*module)->has_been_warned_of |= (*module)->frame_count < samples / 1000;
    return 0;
}

static int check_focus(const psc_profile *profile)
{
    const char *name = profile->callers_of ? profile->callers_of : profile->callees_of;
    bool has_callers = false;
    if (!name || !profile->events.count)
        return 0;
    PSC_EACH (event, &profile->events) {
        has_callers |= event->summary.has_callers;
        PSC_EACH (row, &event->tree.rows) {
            if (event->summary.has_callers && psc_is_called(row, name))
                return 0;
        }
    }
    if (!has_callers)
        return psc_fail(ENODATA, "the recording has no call stacks; record with -g");
    return psc_fail(ENOENT, "no stack has the function '%s'; give its name as the report shows it", name);
}

static int build(psc_profile *profile, const psc_profile_options *options)
{
    profile->recording = psc_pass_recording(profile->pass);
    profile->resolver = psc_pass_resolver(profile->pass);
    if ((options->callers_of &&
         !(profile->callers_of = psc_pass_intern(profile->pass, options->callers_of))) ||
        (options->callees_of && !(profile->callees_of = psc_pass_intern(profile->pass, options->callees_of))))
        return -ENOMEM;
    int error = add_events(profile, options);
    if (error || (error = psc_profile_collect(profile)))
        return error;
    drop_empty_events(profile);

    if (!(error = check_selection(profile, options)))
        error = silence_rare_modules(profile);
    for (size_t i = 0; i < profile->events.count && !error; i++) {
        psc_profile_event *summary = &profile->events.items[i].summary;
        psc_pass_widen_times(profile->pass, &summary->first_time, &summary->last_time);
        error = psc_profile_fold(profile, &profile->events.items[i]);
        if (!error)
            error = psc_profile_rank(profile, &profile->events.items[i]);
        if (!error)
            error = psc_profile_find_lines(profile, &profile->events.items[i]);
        if (!error)
            error = add_warnings(&profile->warnings, &profile->events.items[i]);
    }
    if (error || (error = check_focus(profile)))
        return error;
    psc_resolver_rewind(profile->resolver); /* the mappings are needed no more */
    if (profile->events.count && !(profile->keys & (PSC_KEY_FUNCTION | PSC_KEY_LINE)))
        return 0; /* nobody misses a name */
    return psc_pass_warnings(profile->pass, &profile->warnings);
}

static int take_options(const psc_recording *recording, const psc_profile_options *options,
                        psc_profile *profile)
{
    unsigned *keys = &profile->keys;
    profile->rows_with_lines = options->rows_with_lines;
    profile->by_command = options->by_command;
    profile->excludes_callers = options->exclude_callers;
    profile->min_percent = options->min_percent;
    if (!(options->min_percent >= 0 && options->min_percent <= 100))
        return psc_fail(EINVAL, "the least share of a row must be from 0 to 100 percent");
    if ((unsigned)options->weighting > PSC_WEIGH_LATENCY)
        return psc_fail(EINVAL, "%d is not a psc_weighting", (int)options->weighting);
    if (psc_keys_parse(options->keys, keys, &profile->by_total) < 0)
        return -EINVAL;
    *keys |= options->by_command ? PSC_KEY_COMMAND : 0;
    if ((options->callers_of || options->callees_of) &&
        (*keys != PSC_FUNCTION_KEYS || (options->callers_of && options->callees_of)))
        return psc_fail(EINVAL, "rank by callers, by callees or by other keys, but by only one of them");
    if (options->exclude_callers && (options->callers_of || options->callees_of || profile->by_total))
        return psc_fail(EINVAL, "cannot rank by total, callers or callees without reading the stacks");
    const psc_recording_facts *facts = recording ? psc_recording_describe(recording) : NULL;
    if (*keys & PSC_KEY_CPU && facts && facts->samples && !(facts->available & PSC_CPU_ID))
        return psc_fail(ENODATA, "cannot sort by CPU: the samples do not have it; record with --sample-cpu");
    return 0;
}

static struct psc_pass *open_pass(const psc_recording *recording, const psc_profile_options *options,
                                  unsigned keys)
{
    struct psc_pass_settings settings;
    if (psc_pass_settings_of_profile(&settings, options) < 0)
        return NULL;
    if (keys & PSC_KEY_LINE && settings.symbols.exclude_lines)
        return psc_fail_null(EINVAL, "cannot sort by line without looking up lines");
    const uint64_t weights =
        options->weighting == PSC_WEIGH_LATENCY ? PSC_DATA_ACCESS_LATENCY | PSC_WEIGHT : PSC_PERIOD;
    const uint64_t callers = PSC_CALLCHAIN | PSC_USER_REGISTERS | PSC_USER_STACK;
    const uint64_t code = PSC_STACK_VALUES & ~(options->exclude_callers ? callers : 0);
    const struct psc_pass_needs needs = {PSC_RECORD_SAMPLE, code | weights, true};
    return psc_pass_new(recording, &settings.pass, &needs);
}

psc_profile *psc_profile_new(const psc_recording *recording, const psc_profile_options *options)
{
    PSC_DEFER_CANCEL();
    psc_profile_options chosen;
    psc_profile *profile = psc_options_read(&chosen, options) < 0 ? NULL : psc_calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    if (take_options(recording, &chosen, profile) == 0)
        profile->pass = open_pass(recording, &chosen, profile->keys);
    const int error = profile->pass ? build(profile, &chosen) : psc_negative_errno();
    if (!error)
        return profile;
    psc_profile_free(profile);
    errno = -error;
    return NULL;
}

void psc_profile_free(psc_profile *profile)
{
    PSC_DEFER_CANCEL();
    if (!profile)
        return;
    PSC_EACH (event, &profile->events)
        psc_event_profile_release(event);
    psc_array_release(&profile->events);
    psc_contexts_release(&profile->contexts);
    psc_warnings_release(&profile->warnings);
    psc_pass_free(profile->pass);
    free(profile);
}

const psc_profile_event *psc_profile_event_at(const psc_profile *profile, size_t event)
{
    return profile && event < profile->events.count ? &profile->events.items[event].summary : NULL;
}

size_t psc_profile_event_count(const psc_profile *profile)
{
    return profile ? profile->events.count : 0;
}

const psc_function *psc_profile_function(const psc_profile *profile, size_t event, size_t rank)
{
    const bool exists =
        profile && event < profile->events.count && rank < profile->events.items[event].ranking.count;
    return exists ? profile->events.items[event].ranking.items[rank] : NULL;
}

size_t psc_profile_function_count(const psc_profile *profile, size_t event)
{
    return profile && event < profile->events.count ? profile->events.items[event].ranking.count : 0;
}

const char *psc_profile_warning(const psc_profile *profile, size_t index)
{
    return profile ? psc_warnings_at(&profile->warnings, index) : NULL;
}

size_t psc_profile_warning_count(const psc_profile *profile)
{
    return profile ? profile->warnings.count : 0;
}
