/*
 * Cache lines that threads keep taking from each other.
 *
 * The evidence is a transfer: a thread comes back to a line that another has used since, and one of them
 * writes. Threads that run one after the other, or hand an object over once, make none.
 */
#include "memory/mapper.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_TRANSFERS = 3,
    /* A store takes its thread little time, so it is sampled far less often than the loads that it delays. */
    MOST_WAITS_A_TRANSFER = 16,
};

/* An observation on a line that is written. */
struct touch {
    const struct psc_observed_sample *sample;
    struct psc_observation *seen;
};

/* What one thread did to the line at hand. A bit stands for a byte. */
struct sharer {
    size_t line;   /* which that is, counted from 1 */
    size_t latest; /* its touch */
    size_t touches, writes, on_foreign_bytes;
    uint64_t written;
};

struct finder {
    struct psc_mapper *mapper;
    struct sharer *sharers;          /* by thread */
    PSC_ARRAY(struct touch) touches; /* of the line at hand, in the order of time */
    size_t line;
    uint64_t waits_in_turn; /* samples on lines that would be shared if their threads ran at once */
};

static struct sharer *sharer_of(const struct finder *finder, const struct touch *touch)
{
    return &finder->sharers[touch->sample->thread];
}

static const struct psc_access_site *site_of(const struct finder *finder, const struct touch *touch)
{
    return psc_site_of(finder->mapper, touch->seen);
}

static uint32_t width_of(const struct finder *finder, const struct touch *touch)
{
    const struct psc_access_site *site = site_of(finder, touch);
    const uint32_t room = PSC_LINE_SIZE - touch->seen->address % PSC_LINE_SIZE;
    return site->is_block ? 0 : site->width < room ? site->width : room;
}

/* Without a width, only the first byte is certain. */
static uint64_t bytes_of(const struct finder *finder, const struct touch *touch)
{
    const uint32_t width = width_of(finder, touch);
    return UINT64_MAX >> (PSC_LINE_SIZE - (width ? width : 1)) << touch->seen->address % PSC_LINE_SIZE;
}

static bool was_waited_for(const struct finder *finder, const struct touch *touch)
{
    return touch->seen == psc_waited_for(finder->mapper, touch->sample);
}

struct evidence {
    size_t transfers, concurrent_transfers, modified_hits;
    size_t waits, busiest; /* samples; the touches of the thread that has most */
    uint32_t threads;
};

static struct evidence weigh(struct finder *finder)
{
    struct evidence evidence = {0};
    size_t last_write = 0; /* positions count from 1 here */
    for (size_t at = 1; at <= finder->touches.count; at++) {
        const struct touch *touch = &finder->touches.items[at - 1];
        struct sharer *sharer = sharer_of(finder, touch);
        const bool writes = site_of(finder, touch)->writes;
        if (sharer->line != finder->line) {
            *sharer = (struct sharer){.line = finder->line};
            evidence.threads++;
        }
        if (sharer->latest && sharer->latest < at - 1 && (writes || last_write >= sharer->latest)) {
            evidence.transfers++;
            evidence.concurrent_transfers += touch->sample->is_concurrent;
        }
        last_write = writes ? at : last_write;
        sharer->latest = at;
        sharer->writes += writes;
        sharer->written |= writes ? bytes_of(finder, touch) : 0;
        evidence.busiest = ++sharer->touches > evidence.busiest ? sharer->touches : evidence.busiest;
        evidence.waits += was_waited_for(finder, touch);
        evidence.modified_hits += touch->seen->is_modified_hit;
    }
    return evidence;
}

/* A thread that was hardly seen, such as one that fills in the line once, has no say. */
static bool has_say(const struct finder *finder, const struct sharer *sharer, const struct evidence *evidence)
{
    return 50 * sharer->touches * evidence->threads >= finder->touches.count - evidence->busiest &&
           (sharer->touches > 1 || finder->touches.count < 20);
}

/* Sharing is true for a thread that uses the bytes which others write, and false for one that hardly does. */
static void tell_false_from_true(struct finder *finder, const struct evidence *evidence,
                                 psc_shared_line *line)
{
    uint64_t written = 0, by_several = 0;
    size_t writers = 0;
    for (size_t at = 1; at <= finder->touches.count; at++) {
        const struct sharer *sharer = sharer_of(finder, &finder->touches.items[at - 1]);
        if (sharer->latest == at && sharer->writes && has_say(finder, sharer, evidence)) {
            by_several |= written & sharer->written;
            written |= sharer->written;
            writers++;
        }
    }
    for (size_t at = 1; at <= finder->touches.count; at++) {
        const struct touch *touch = &finder->touches.items[at - 1];
        struct sharer *sharer = sharer_of(finder, touch);
        sharer->on_foreign_bytes +=
            (bytes_of(finder, touch) & (by_several | (written & ~sharer->written))) != 0;
        if (sharer->latest != at || !has_say(finder, sharer, evidence) || writers == (sharer->writes > 0))
            continue;
        const bool is_true = 50 * sharer->on_foreign_bytes >= sharer->touches;
        line->is_true_sharing |= is_true;
        line->is_false_sharing |= !is_true;
    }
}

/* A thread reads its own plain stores back from its store buffer, and need not wait for the line. Whether it
 * does depends on the CPU and on how fast it stores, and a timer cannot tell. */
static bool may_be_buffered(const struct finder *finder, const struct touch *touch)
{
    return !site_of(finder, touch)->is_atomic &&
           !(bytes_of(finder, touch) & ~sharer_of(finder, touch)->written);
}

/* What padding would save, and whether it goes between members, the elements of one, or instances. */
static void note_false_sharing(struct finder *finder, const struct touch *touch, const struct touch *before)
{
    struct psc_mapper *mapper = finder->mapper;
    const struct psc_place place = psc_place_of(mapper, touch->sample, touch->seen);
    const struct psc_place other = psc_place_of(mapper, before->sample, before->seen);
    if (place.type == PSC_NOWHERE)
        return;
    struct psc_false_sharing *sharing = &mapper->types.items[place.type].false_sharing;
    const struct psc_report_type *type = mapper->report->types.items[place.type];
    const struct psc_observation *chosen = psc_chosen(mapper, touch->sample);
    const uint32_t weight = psc_weight_of(mapper, touch->sample);
    if (touch->seen->is_contended && was_waited_for(finder, touch)) {
        const uint32_t buffered = may_be_buffered(finder, touch) ? weight : 0;
        sharing->waiting += weight;
        sharing->buffered += buffered;
        mapper->report->buffered += buffered;
    } else if (touch->seen->is_contended && touch->sample != before->sample &&
               (!chosen || chosen->address / PSC_LINE_SIZE != touch->seen->address / PSC_LINE_SIZE)) {
        sharing->beside += weight;
    }
    const char *variable = site_of(finder, touch)->data.variable;
    if (variable && !sharing->variables[1] &&
        !(sharing->variables[0] && strcmp(variable, sharing->variables[0]) == 0))
        sharing->variables[sharing->variables[0] != NULL] = variable;
    if (other.type != place.type || touch->sample->thread == before->sample->thread ||
        touch->seen->address == before->seen->address)
        return;
    const bool is_same_instance = place.start == other.start;
    const bool is_same_field =
        psc_report_field_at(type, place.offset) == psc_report_field_at(type, other.offset);
    sharing->is_in_array |= is_same_instance && is_same_field;
    sharing->is_within |= is_same_instance && !is_same_field;
}

static int compare_touches(const void *left, const void *right, void *context)
{
    const struct psc_mapper *mapper = context;
    const struct touch *a = left, *b = right;
    const pid_t first = mapper->threads.items[a->sample->thread].thread_id,
                second = mapper->threads.items[b->sample->thread].thread_id;
    if (first != second)
        return PSC_ORDER(first, second);
    return a->seen->address != b->seen->address ? PSC_ORDER(a->seen->address, b->seen->address)
                                                : PSC_ORDER(a->seen->site, b->seen->site);
}

static int describe_access(struct finder *finder, const struct touch *touch, psc_line_access *access)
{
    struct psc_mapper *mapper = finder->mapper;
    const struct psc_place place = psc_place_of(mapper, touch->sample, touch->seen);
    const struct psc_code_source *source = psc_source_of(mapper, site_of(finder, touch)->code);
    if (!source)
        return psc_negative_errno();
    access->source = source->line;
    access->width = width_of(finder, touch);
    access->offset = touch->seen->address % PSC_LINE_SIZE;
    access->thread_id = mapper->threads.items[touch->sample->thread].thread_id;
    if (place.type != PSC_NOWHERE) {
        struct psc_report_type *type = mapper->report->types.items[place.type];
        type->is_wanted = true;
        access->type = &type->public;
        access->field = &psc_report_field_at(type, place.offset)->public;
    }
    return 0;
}

/* One row for each thread and address. It shows the site that was seen most, and a write before a read. */
static int list_accesses(struct finder *finder, struct psc_report_line *line)
{
    struct touch *touch = finder->touches.items, *end = touch + finder->touches.count;
    qsort_r(touch, finder->touches.count, sizeof *touch, compare_touches, finder->mapper);
    while (touch < end) {
        psc_line_access access = {.modified_hits = finder->mapper->has_snoops ? 0 : PSC_UNKNOWN};
        const struct touch *first = touch, *shown = touch;
        size_t run = 0, best = 0;
        for (; touch < end && touch->sample->thread == first->sample->thread &&
               touch->seen->address == first->seen->address;
             touch++) {
            const bool writes = site_of(finder, touch)->writes;
            run = touch > first && touch[-1].seen->site == touch->seen->site ? run + 1 : 1;
            if (run + writes * finder->touches.count > best) {
                best = run + writes * finder->touches.count;
                shown = touch;
            }
            ++*(writes ? &access.writes : &access.reads);
            access.modified_hits += touch->seen->is_modified_hit;
        }
        if (describe_access(finder, shown, &access) < 0 || psc_array_push(&line->accesses, access) < 0)
            return psc_negative_errno();
    }
    return 0;
}

/* With registered instances, memory of which nothing is known is not reported. */
static bool is_of_interest(const struct finder *finder)
{
    const struct psc_mapper *mapper = finder->mapper;
    PSC_EACH (touch, &finder->touches)
        if (psc_place_of(mapper, touch->sample, touch->seen).type != PSC_NOWHERE)
            return true;
    return !mapper->analyzer || mapper->analyzer->tagged.count == 0;
}

/* A timer also finds a thread on the line while that is in its own cache: when the others do not run, or
 * seldom write. Returns the samples that did wait for a transfer. */
static uint64_t mark_contended(struct finder *finder, const struct evidence *evidence)
{
    const double most = MOST_WAITS_A_TRANSFER * (double)evidence->concurrent_transfers;
    const double share = finder->mapper->report->facts.measures_time && !evidence->modified_hits
                             ? fmin(1, most / (double)evidence->waits)
                             : 1;
    double owed[2] = {0};
    uint64_t samples = 0;
    PSC_EACH (touch, &finder->touches) {
        const bool waited = was_waited_for(finder, touch);
        owed[waited] += touch->sample->is_concurrent ? share : 0;
        touch->seen->is_contended = owed[waited] >= 1;
        owed[waited] -= touch->seen->is_contended;
        samples += waited && touch->seen->is_contended ? psc_weight_of(finder->mapper, touch->sample) : 0;
    }
    return samples;
}

static int judge_line(struct finder *finder)
{
    struct psc_mapper *mapper = finder->mapper;
    const struct evidence evidence = weigh(finder);
    const struct touch *first = finder->touches.items;
    const size_t needed =
        (size_t)fmax(FEWEST_TRANSFERS, (double)(finder->touches.count - evidence.busiest) / 100);
    if (evidence.threads < 2 || evidence.waits == 0 ||
        (evidence.transfers < FEWEST_TRANSFERS && !evidence.modified_hits))
        return 0;
    if (evidence.transfers >= 4 * (size_t)FEWEST_TRANSFERS &&
        4 * evidence.concurrent_transfers < evidence.transfers)
        finder->waits_in_turn += evidence.waits;
    if (evidence.concurrent_transfers < needed && !evidence.modified_hits)
        return 0;
    psc_shared_line line = {.address = first->seen->address / PSC_LINE_SIZE * PSC_LINE_SIZE,
                            .modified_hits =
                                mapper->has_snoops ? (int64_t)evidence.modified_hits : PSC_UNKNOWN,
                            .process_id = first->seen->is_in_every_process
                                              ? PSC_EVERY_PROCESS
                                              : mapper->threads.items[first->sample->thread].process_id,
                            .threads = evidence.threads};
    tell_false_from_true(finder, &evidence, &line);
    if (!line.is_false_sharing && !line.is_true_sharing)
        return 0;
    line.samples = mark_contended(finder, &evidence);
    for (size_t i = 0; line.is_false_sharing && i < finder->touches.count; i++)
        note_false_sharing(finder, &first[i], &first[i - (i > 0)]);
    if (!is_of_interest(finder))
        return 0;
    psc_memory_report *report = mapper->report;
    if (psc_array_push(&report->lines, (struct psc_report_line){.public = line}) < 0)
        return -ENOMEM;
    return list_accesses(finder, &report->lines.items[report->lines.count - 1]);
}

static bool is_evidence(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                        const struct psc_observation *seen)
{
    return seen->address_kind == PSC_ADDRESS_EXACT && seen->role != PSC_ROLE_SOMETIMES &&
           !psc_site_of(mapper, seen)->is_prefetch &&
           (seen->role != PSC_ROLE_CANDIDATE || seen == psc_chosen(mapper, sample));
}

/* `keys` has the line, the sample and the observation of each touch, sorted by the first. */
static int judge_lines(struct finder *finder, const struct psc_log_entry *keys, size_t count)
{
    const struct psc_mapper *mapper = finder->mapper;
    for (size_t at = 0; at < count;) {
        const uint64_t line = keys[at].start;
        finder->touches.count = 0;
        finder->line++;
        for (; at < count && keys[at].start == line; at++)
            if (psc_array_push(&finder->touches,
                               (struct touch){&mapper->samples.items[keys[at].tagged],
                                              &mapper->observations.items[keys[at].detail]}) < 0)
                return -ENOMEM;
        const int error = finder->touches.count > 1 ? judge_line(finder) : 0;
        if (error < 0)
            return error;
    }
    return 0;
}

static int find_lines(struct finder *finder, struct psc_log_entry *keys)
{
    const struct psc_mapper *mapper = finder->mapper;
    size_t count = 0;
    PSC_EACH (sample, &mapper->samples)
        PSC_EACH_OBSERVATION (seen, mapper, sample)
            if (is_evidence(mapper, sample, seen))
                keys[count++] = (struct psc_log_entry){psc_line_key(mapper, sample, seen),
                                                       (uint32_t)(sample - mapper->samples.items),
                                                       (uint32_t)(seen - mapper->observations.items)};
    return psc_sort_entries(keys, count) < 0 ? -ENOMEM : judge_lines(finder, keys, count);
}

static int compare_shared_lines(const void *left, const void *right)
{
    const psc_shared_line *a = left, *b = right;
    return a->samples != b->samples ? PSC_ORDER(b->samples, a->samples) : PSC_ORDER(a->address, b->address);
}

/* A timer's lines that have next to no samples, alone and together, cost nothing. */
static void drop_negligible_lines(psc_memory_report *report)
{
    uint64_t tail = 0;
    while (report->facts.measures_time && report->lines.count > 0) {
        struct psc_report_line *line = &report->lines.items[report->lines.count - 1];
        tail += line->public.samples;
        if (200 * tail >= report->facts.samples)
            return;
        psc_array_release(&line->accesses);
        report->lines.count--;
    }
}

int psc_mapper_find_sharing(struct psc_mapper *mapper)
{
    psc_memory_report *report = mapper->report;
    if (mapper->threads.count < 2)
        return 0;
    struct finder finder = {.mapper = mapper,
                            .sharers = psc_calloc(mapper->threads.count, sizeof *finder.sharers)};
    struct psc_log_entry *keys = psc_calloc(mapper->observations.count, sizeof *keys);
    const int error = finder.sharers && keys ? find_lines(&finder, keys) : -ENOMEM;
    free(keys);
    free(finder.sharers);
    psc_array_release(&finder.touches);
    psc_array_sort(&report->lines, compare_shared_lines);
    drop_negligible_lines(report);
    if (error < 0 || 20 * finder.waits_in_turn <= report->facts.samples)
        return error;
    report->took_turns = true;
    return psc_warn(
        &report->warnings,
        "threads that use the same cache lines took turns and seldom ran at once, so little or no "
        "sharing is reported for them; give the program more idle CPUs to see it");
}
