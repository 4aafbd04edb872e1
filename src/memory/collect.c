/* The pass over the recording: from each sample to the accesses that it shows. */
#include "base/flag.h"
#include "memory/mapper.h"

#include "recording/access.h"

#include <linux/hw_breakpoint.h>
#include <unistd.h>

enum {
    MAX_THREADS = 1 << 22,
    /* Beyond this many observations, few samples keep their neighbours: the estimates have enough by then. */
    PLENTY = 1 << 22,
    THINNING = 16,
    /* Finding an instruction's neighbours is dear. It waits until the instruction has this part of the
       samples. */
    RARE = 8192,
    MOST_RARE_VISITS = 16, /* as filters may leave few of the samples */
};

struct event_traits {
    enum psc_method method;
    uint64_t period; /* in nanoseconds; 0 unless it is a timer */
    bool only_stores, traps_after, user_only;
};

/* What the latest sample of a timer stands for. */
struct stretch {
    uint32_t thread;
    size_t sample;       /* its place in the mapper's, if it was kept */
    uint64_t start, ran; /* its thread's sample before it, and the CPU time since */
};

struct collector {
    struct psc_mapper *mapper;
    struct event_traits *events;
    struct psc_map site_map, thread_map, process_map;
    struct stretch last;
    struct psc_timer_totals timer;
    enum psc_method other_method; /* of the samples that are not a timer's */
    uint64_t other_samples, other_no_access;
    bool keeps_stats;
    PSC_ARRAY(uint64_t) visits; /* by the site of the candidates */
    uint64_t rare_visits;
    struct psc_candidates candidates;
    struct psc_neighbours neighbours;
};

struct thread_key {
    const struct psc_mapper *mapper;
    pid_t process_id, thread_id;
};

static bool is_process(const void *context, uint32_t index)
{
    const struct thread_key *key = context;
    return key->mapper->threads.items[index].process_id == key->process_id;
}

static bool is_thread(const void *context, uint32_t index)
{
    const struct thread_key *key = context;
    return key->mapper->threads.items[index].thread_id == key->thread_id && is_process(key, index);
}

static uint32_t log_of(const struct psc_mapper *mapper, pid_t process_id)
{
    if (!mapper->analyzer)
        return PSC_MAP_NONE;
    const uint32_t log = process_id == getpid() ? 0 : psc_analyzer_find_log(mapper->analyzer, process_id);
    const bool has_archive = log == 0 && mapper->analyzer->archive.store.size > 0;
    return log != PSC_MAP_NONE && (has_archive || mapper->indexes.items[log].count > 0) ? log : PSC_MAP_NONE;
}

static int64_t find_thread(struct collector *collector, const psc_sample *sample)
{
    struct psc_mapper *mapper = collector->mapper;
    const struct thread_key key = {mapper, sample->process_id, sample->thread_id};
    const uint32_t of_process = psc_hash_u64((uint32_t)key.process_id, 0),
                   next = (uint32_t)mapper->threads.count;
    const uint32_t hash = psc_hash_u64((uint32_t)key.thread_id, of_process);
    const uint32_t found = psc_map_find(&collector->thread_map, hash, is_thread, &key);
    if (found != PSC_MAP_NONE)
        return found;
    if (next == MAX_THREADS - 1)
        return psc_fail(E2BIG, "the recording has more than %d threads; choose some of them", MAX_THREADS);

    const uint32_t process = psc_map_find(&collector->process_map, of_process, is_process, &key);
    const struct psc_mapper_thread thread = {.process_id = key.process_id,
                                             .thread_id = key.thread_id,
                                             .process = process == PSC_MAP_NONE ? next : process,
                                             .log = log_of(mapper, key.process_id)};
    if (psc_array_push(&mapper->threads, thread) < 0 || psc_map_add(&collector->thread_map, hash, next) < 0 ||
        (process == PSC_MAP_NONE && psc_map_add(&collector->process_map, of_process, next) < 0))
        return -ENOMEM;
    return next;
}

struct site_key {
    const struct psc_mapper *mapper;
    const struct psc_access *access;
    uint32_t code;
    bool is_from_hardware;
};

static bool is_site(const void *context, uint32_t index)
{
    const struct site_key *key = context;
    const struct psc_access_site *site = &key->mapper->sites.items[index];
    const struct psc_access *access = key->access;
    return site->code == key->code && site->data.type == access->data.type &&
           site->data.offset == access->data.offset && site->data.cause == access->data.cause &&
           site->reads == access->reads && site->writes == access->writes &&
           site->is_prefetch == access->is_prefetch && site->is_from_hardware == key->is_from_hardware &&
           (site->is_block || site->width == access->width);
}

static int64_t find_site(struct collector *collector, const psc_sample *sample,
                         const struct psc_access *access, bool is_from_hardware)
{
    struct psc_mapper *mapper = collector->mapper;
    const int64_t code =
        psc_resolver_site(psc_pass_resolver(mapper->pass), sample->process_id, access->instruction);
    if (code < 0)
        return code;
    const struct site_key key = {mapper, access, (uint32_t)code, is_from_hardware};
    const uint32_t hash = psc_hash_u64((uintptr_t)access->data.type + (access->data.offset << 32), key.code);
    const uint32_t found = psc_map_find(&collector->site_map, hash, is_site, &key);
    if (found != PSC_MAP_NONE)
        return found;
    if (mapper->sites.count == PSC_MAX_ACCESS_SITES)
        return psc_fail(E2BIG,
                        "the samples show more than %d different accesses; choose a part of the recording",
                        PSC_MAX_ACCESS_SITES);

    const struct psc_access_site site = {.code = key.code,
                                         .width = access->width,
                                         .data = access->data,
                                         .reads = access->reads,
                                         .writes = access->writes,
                                         .is_atomic = access->is_atomic,
                                         .is_prefetch = access->is_prefetch,
                                         .is_block = access->is_block,
                                         .is_from_hardware = is_from_hardware,
                                         .has_index = access->has_index};
    if (psc_array_push(&mapper->sites, site) < 0 ||
        psc_map_add(&collector->site_map, hash, mapper->sites.count - 1) < 0)
        return -ENOMEM;
    return (int64_t)mapper->sites.count - 1;
}

static enum psc_address_kind best_address(const struct psc_access *access, uint64_t *address)
{
    *address = access->address;
    if (access->has_address && !access->stride)
        return PSC_ADDRESS_EXACT;
    if (access->is_chase && access->has_value) {
        const struct psc_data_ref *data = &access->data;
        const bool is_moved = data->type && (data->offset != data->other_offset ||
                                             data->outer_offset != (uint64_t)access->displacement);
        *address = access->value + (uint64_t)access->displacement;
        return !access->value ? PSC_ADDRESS_LOST : is_moved ? PSC_ADDRESS_NEAR : PSC_ADDRESS_NEXT;
    }
    if (access->has_address)
        return PSC_ADDRESS_BASE;
    *address = access->value;
    return access->has_value ? PSC_ADDRESS_VALUE : PSC_ADDRESS_LOST;
}

static int observe(struct collector *collector, const psc_sample *sample, const struct psc_access *access,
                   enum psc_access_role role, bool is_from_hardware)
{
    struct psc_mapper *mapper = collector->mapper;
    const int64_t site = find_site(collector, sample, access, is_from_hardware);
    if (site < 0)
        return (int)site;
    if (mapper->observations.count == UINT32_MAX)
        return psc_fail(E2BIG, "the recording has too many samples for one report; choose a part of it");
    struct psc_observation seen = {
        .instance = PSC_NOWHERE, .site = (unsigned)site % PSC_MAX_ACCESS_SITES, .role = role % 4U};
    seen.address_kind = best_address(access, &seen.address) % 8U;
    if (seen.address_kind == PSC_ADDRESS_BASE)
        mapper->sites.items[site].stride = access->stride;
    return psc_array_push(&mapper->observations, seen);
}

static int observe_neighbours(struct collector *collector, const psc_sample *sample, bool may_be_store)
{
    const struct psc_mapper *mapper = collector->mapper;
    while (collector->visits.count <= collector->candidates.site)
        if (psc_array_push(&collector->visits, 0) < 0)
            return -ENOMEM;
    if (collector->visits.items[collector->candidates.site]++ < collector->rare_visits)
        return 0;
    if (mapper->observations.count > PLENTY && !may_be_store && mapper->report->facts.samples % THINNING != 0)
        return 0;
    int error = psc_access_neighbours(mapper->finder, sample, &collector->neighbours);
    for (size_t i = 0; error == 0 && i < collector->neighbours.count; i++) {
        const struct psc_access *access = &collector->neighbours.items[i];
        const enum psc_access_role role = access->distance         ? PSC_ROLE_BEFORE
                                          : access->is_conditional ? PSC_ROLE_SOMETIMES
                                                                   : PSC_ROLE_IN_LOOP;
        if (access->data.cause != PSC_UNTYPED_CONSTANT &&
            (access->has_address || access->data.type || access->writes))
            error = observe(collector, sample, access, role, false);
    }
    return error;
}

static int observe_timer(struct collector *collector, const psc_sample *sample, uint32_t period,
                         struct psc_observed_sample *kept)
{
    struct psc_mapper *mapper = collector->mapper;
    const struct psc_candidates *candidates = &collector->candidates;
    struct psc_join_sample join = {.sample = (uint32_t)mapper->samples.count};
    bool may_be_store = false;
    unsigned count = 0;
    int error = psc_access_before(mapper->finder, sample, &collector->candidates);
    if (error < 0)
        return error;
    if (!candidates->is_decoded) {
        const int64_t code = psc_resolver_sampled_site(psc_pass_resolver(mapper->pass), sample);
        kept->choice = PSC_IN_DOUBT;
        const struct psc_undecoded_sample undecoded = {(uint32_t)code, period};
        return code < 0 ? (int)code : psc_array_push(&mapper->undecoded, undecoded);
    }
    for (size_t i = 0; i < candidates->count && error == 0; i++) {
        const struct psc_candidate *candidate = &candidates->items[i];
        join.likelihoods[candidate->index] = candidate->likelihood ? candidate->likelihood : 1;
        join.choices[candidate->index] = (uint8_t)(candidate->has_access ? count++ : PSC_NO_CHOICE);
        join.loop_entries |= (uint8_t)(candidate->enters_loop << candidate->index);
        may_be_store |= candidate->has_access && candidate->access.writes;
        if (candidate->has_access)
            error = observe(collector, sample, &candidate->access, PSC_ROLE_CANDIDATE, false);
    }
    join.join = candidates->site;
    join.sample = count ? join.sample : PSC_NOWHERE;
    kept->choice = count ? 0 : PSC_NO_CHOICE;
    if (error == 0 && candidates->count > 0)
        error = psc_array_push(&mapper->joins, join);
    return error < 0 ? error : observe_neighbours(collector, sample, may_be_store);
}

/* The one candidate that fits what the hardware says, or NULL. */
static const struct psc_access *matching_access(const struct psc_candidates *candidates, psc_access_type type)
{
    const struct psc_access *found = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct psc_access *access = &candidates->items[i].access;
        if (!candidates->items[i].has_access || (type == PSC_ACCESS_STORE && !access->writes) ||
            (type == PSC_ACCESS_LOAD && !access->reads && !access->is_prefetch))
            continue;
        if (found && (found->data.type != access->data.type || found->data.offset != access->data.offset))
            return NULL;
        found = access;
    }
    return found;
}

static int observe_hardware(struct collector *collector, const psc_sample *sample)
{
    struct psc_mapper *mapper = collector->mapper;
    const struct event_traits *event = &collector->events[sample->event_index];
    const psc_data_access *data = sample->data_access;
    const psc_access_type type = data && data->type   ? data->type
                                 : event->only_stores ? PSC_ACCESS_STORE
                                                      : PSC_ACCESS_UNKNOWN;
    int error = (event->traps_after ? psc_access_before : psc_access_at)(mapper->finder, sample,
                                                                         &collector->candidates);
    if (error < 0)
        return error;

    const struct psc_access *match = matching_access(&collector->candidates, type);
    struct psc_access access = {.instruction = sample->logical_instruction_pointer};
    access.data.cause =
        collector->candidates.is_decoded ? PSC_UNTYPED_NO_VARIABLE : PSC_UNTYPED_NO_DEBUG_INFO;
    if (match)
        access = *match;
    if (type != PSC_ACCESS_UNKNOWN) {
        access.reads = type == PSC_ACCESS_LOAD;
        access.writes = type == PSC_ACCESS_STORE || (data && data->is_locked.yes);
        access.is_prefetch = type != PSC_ACCESS_LOAD && type != PSC_ACCESS_STORE;
    }
    if (data && data->width > 0 && data->width <= PSC_LINE_SIZE && !access.is_block)
        access.width = (uint32_t)data->width;
    access.has_address = true;
    access.address = sample->logical_memory_address;
    access.stride = 0;
    if ((error = observe(collector, sample, &access, PSC_ROLE_CANDIDATE, true)) < 0)
        return error;
    mapper->has_snoops |= data && psc_flag_is_known(data->snoop_is_hit_modified);
    mapper->observations.items[mapper->observations.count - 1].is_modified_hit =
        data && data->snoop_is_hit_modified.yes;
    return 0;
}

/* Two threads ran at once if, between them, they used more CPU time than has passed. */
static bool overlaps_last(struct collector *collector, struct stretch now, uint64_t time)
{
    const struct stretch *last = &collector->last;
    const uint64_t start = last->start < now.start ? last->start : now.start;
    if (last->thread == now.thread || 10 * (last->ran + now.ran) <= 11 * (time - start))
        return false;
    if (last->sample < now.sample)
        collector->mapper->samples.items[last->sample].is_concurrent = true;
    return true;
}

/* With the kernel's steady timer it is enough that another thread was sampled between two samples which this
 * one had without a break. The ptrace timer has periods that vary, and samples threads that wait for a CPU.
 */
static bool note_time(struct collector *collector, uint32_t index, const psc_sample *sample)
{
    struct psc_mapper_thread *thread = &collector->mapper->threads.items[index];
    const uint64_t period = collector->events[sample->event_index].period;
    if (!period)
        return true;
    const struct stretch now = {index, collector->mapper->samples.count, thread->last_time,
                                psc_sample_has(sample, PSC_PERIOD) ? sample->period : period};
    const bool is_concurrent =
        now.ran == period ? collector->last.thread != index && sample->timestamp - now.start <= 3 * period / 2
                          : overlaps_last(collector, now, sample->timestamp);
    thread->last_time = sample->timestamp;
    collector->last = now;
    return is_concurrent;
}

/* A thread that was stopped or preempted can be sampled twice in one place. That is no second visit. */
static bool note_state(struct psc_mapper_thread *thread, const psc_sample *sample)
{
    const psc_registers *registers = sample->user_registers;
    const uint32_t last = thread->last_state;
    uint64_t sum = sample->logical_instruction_pointer;
    if (!registers)
        return false;
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1)
        sum = 31 * sum + registers->values[__builtin_ctzll(mask)];
    thread->last_state = psc_hash_u64(sum, 0);
    return thread->last_state == last;
}

/* The CPU time that a timer's sample stands for, in nanoseconds, up to about four seconds. */
static uint32_t note_period(struct collector *collector, const psc_sample *sample)
{
    struct psc_timer_totals *timer = &collector->timer;
    const uint64_t stated =
        psc_sample_has(sample, PSC_PERIOD) ? sample->period : collector->events[sample->event_index].period;
    const uint32_t period = stated < UINT32_MAX ? (uint32_t)stated : UINT32_MAX;
    timer->periods_differ |= timer->samples * period != timer->time;
    timer->samples++;
    timer->time += period;
    return period;
}

static int take_sample(struct collector *collector, const psc_sample *sample)
{
    struct psc_mapper *mapper = collector->mapper;
    psc_memory_facts *facts = &mapper->report->facts;
    const enum psc_method method = collector->events[sample->event_index].method;
    const int64_t thread = find_thread(collector, sample);
    if (thread < 0)
        return (int)thread;
    struct psc_observed_sample kept = {.time = sample->timestamp,
                                       .first = (uint32_t)mapper->observations.count,
                                       .thread = (unsigned)thread % MAX_THREADS,
                                       .is_from_hardware = method != PSC_METHOD_TIMER};
    kept.is_concurrent = note_time(collector, (uint32_t)thread, sample);
    kept.is_repeat = !kept.is_from_hardware && note_state(&mapper->threads.items[thread], sample);
    const uint32_t period = kept.is_from_hardware ? 0 : note_period(collector, sample);
    facts->samples++;
    facts->user_only |= collector->events[sample->event_index].user_only;
    if (kept.is_from_hardware) {
        collector->other_method = psc_join_methods(collector->other_method, method);
        collector->other_samples++;
    }
    mapper->method = psc_join_methods(mapper->method, method);

    int error = 0;
    if (method == PSC_METHOD_TIMER && sample->mode == PSC_MODE_USER)
        error = observe_timer(collector, sample, period, &kept);
    else if (method != PSC_METHOD_TIMER && method != PSC_METHOD_NONE &&
             psc_sample_has(sample, PSC_LOGICAL_MEMORY_ADDRESS))
        error = observe_hardware(collector, sample);
    if (error < 0 || mapper->observations.count == kept.first) {
        facts->no_access += kept.choice != PSC_IN_DOUBT;
        collector->other_no_access += kept.is_from_hardware;
        return error;
    }
    if (collector->keeps_stats) {
        if (psc_array_reserve(&mapper->stats, 1) < 0)
            return -ENOMEM;
        psc_stat_values_read(&mapper->stats.items[mapper->stats.count++],
                             kept.is_from_hardware ? sample : NULL);
    }
    return psc_array_push(&mapper->weights, period) < 0 ? -ENOMEM : psc_array_push(&mapper->samples, kept);
}

static void describe_events(struct collector *collector, const psc_recording *recording)
{
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        struct event_traits *traits = &collector->events[i];
        traits->method = psc_event_method(recording, i);
        traits->user_only = event->user_only;
        if (traits->method == PSC_METHOD_TIMER)
            traits->period = event->frequency ? 1000000000 / event->frequency : event->period;
        if (traits->method == PSC_METHOD_WATCHPOINT) {
            traits->only_stores = psc_recording_attr(recording, i)->bp_type == HW_BREAKPOINT_W;
            traits->traps_after = psc_recording_architecture(recording) == PSC_ARCHITECTURE_X86;
        }
    }
    const uint64_t rare = psc_recording_describe(recording)->samples / RARE;
    collector->rare_visits = rare < MOST_RARE_VISITS ? rare : MOST_RARE_VISITS;
    collector->keeps_stats = psc_recording_describe(recording)->available &
                             (PSC_DATA_SOURCE | PSC_DATA_ACCESS_LATENCY | PSC_INSTRUCTION_LATENCY);
}

/* Only a timer says what an access costs, and only the hardware where its data came from. */
static void pair_methods(const struct collector *collector, const psc_recording *recording)
{
    struct psc_mapper *mapper = collector->mapper;
    psc_memory_facts *facts = &mapper->report->facts;
    mapper->is_paired =
        (collector->other_method == PSC_METHOD_PEBS || collector->other_method == PSC_METHOD_IBS) &&
        collector->other_samples < facts->samples &&
        psc_access_can_decode(psc_recording_architecture(recording));
    if (!mapper->is_paired)
        return;
    mapper->method = collector->other_method;
    facts->samples -= collector->other_samples;
    facts->no_access -= collector->other_no_access;
}

int psc_mapper_collect(struct psc_mapper *mapper)
{
    const psc_recording *recording = psc_pass_recording(mapper->pass);
    struct collector *collector = psc_calloc(1, sizeof *collector);
    if (!collector)
        return -ENOMEM;
    collector->mapper = mapper;
    collector->events = psc_calloc(psc_recording_describe(recording)->event_count, sizeof *collector->events);
    int error = collector->events ? 0 : -ENOMEM;
    if (error == 0)
        describe_events(collector, recording);
    for (const psc_sample *sample; error == 0 && (sample = psc_pass_next(mapper->pass));)
        error = take_sample(collector, sample);
    pair_methods(collector, recording);
    if (error == 0)
        error = psc_mapper_weigh(mapper, &collector->timer);

    psc_array_release(&collector->visits);
    psc_map_release(&collector->site_map);
    psc_map_release(&collector->thread_map);
    psc_map_release(&collector->process_map);
    free(collector->events);
    free(collector);
    return error < 0 ? error : psc_pass_error(mapper->pass);
}
