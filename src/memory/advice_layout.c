/* Advice against cache misses: put together what is used together, or move what a scan skips out of its
 * array. */
#include "memory/advice.h"

#include <math.h>
#include <stdio.h>

enum { NEAR_L2_BYTES = 8 << 20 };

/* What a pattern touches in each instance. A member that it only sometimes touches counts if that has a cost.
 */
static bool is_in_pattern(const struct psc_layout_plan *plan, const struct psc_movable *part, size_t pattern)
{
    const struct psc_access_pattern *all = &plan->patterns[pattern];
    return 10 * part->used[pattern] >= all->samples || 100 * part->waiting[pattern] > all->waiting + 200;
}

/* The dearest patterns decide the layout. Constructors and the like touch everything, but seldom. */
static size_t count_major(const struct psc_layout_plan *plan)
{
    size_t count = 0;
    while (count < plan->pattern_count && 8 * plan->patterns[count].waiting >= plan->patterns[0].waiting)
        count++;
    return count;
}

/* How many cache lines a pattern touches in an instance, on average over the ways that instances lie. */
static double lines_touched(const struct psc_layout_plan *plan, size_t pattern, bool is_new)
{
    double sum = 0, weights = 0;
    for (uint64_t start = 0; start < PSC_LINE_SIZE; start++) {
        /* With no address known, instances are taken to come from malloc(). */
        const double weight = plan->state.start_count ? plan->state.starts[start] : start % 16 == 0;
        uint64_t lines = 0, next = 0;
        for (size_t i = 0; weight > 0 && i < plan->parts.count; i++) {
            const struct psc_movable *part = is_new ? plan->order.items[i] : &plan->parts.items[i];
            if (!is_in_pattern(plan, part, pattern))
                continue;
            const uint64_t at = start + (is_new ? part->new_offset : part->offset);
            const uint64_t first = (at + part->used_from) / PSC_LINE_SIZE,
                           end = (at + part->used_until + PSC_LINE_SIZE - 1) / PSC_LINE_SIZE;
            lines += end > next ? end - (first > next ? first : next) : 0;
            next = end > next ? end : next;
        }
        sum += weight * (double)lines;
        weights += weight;
    }
    return fmax(1, sum / weights);
}

static uint64_t line_of(const struct psc_layout_plan *plan, const struct psc_movable *part)
{
    return (plan->type->public.line_offset + part->offset + part->used_from) / PSC_LINE_SIZE;
}

/* The samples that a pattern spends on other lines than its dearest. */
static double waiting_beyond_one_line(const struct psc_layout_plan *plan, size_t pattern)
{
    uint64_t line = 0, on_line = 0, most = 0;
    PSC_EACH (part, &plan->parts) {
        on_line = (line_of(plan, part) == line ? on_line : 0) + part->waiting[pattern];
        line = line_of(plan, part);
        most = on_line > most ? on_line : most;
    }
    return (double)(plan->patterns[pattern].waiting - most);
}

/* A member that comes free with a line in use today must not get a line of its own. */
static bool comes_free(const struct psc_layout_plan *plan, const struct psc_movable *part, size_t pattern)
{
    if (!(part->maybe_used >> pattern & 1) || part->size > PSC_LINE_SIZE / 4)
        return false;
    PSC_EACH (other, &plan->parts)
        if (line_of(plan, other) == line_of(plan, part) && is_in_pattern(plan, other, pattern))
            return true;
    return false;
}

/* Hot parts go with the dearest pattern that has them. Greater alignments first leave no holes. */
static uint64_t rank_by_heat(const struct psc_movable *part, const void *context)
{
    const struct psc_layout_plan *plan = context;
    uint64_t pattern = 0;
    while (pattern < plan->pattern_count && !is_in_pattern(plan, part, pattern) &&
           !comes_free(plan, part, pattern))
        pattern++;
    if (!part->is_hot)
        return UINT64_MAX;
    return pattern << 33 | (uint64_t)(part->size > PSC_LINE_SIZE / 2) << 32 |
           (UINT32_MAX - part->alignment % UINT32_MAX);
}

static uint64_t rank_tightly(const struct psc_movable *part, const void *context)
{
    return part->is_hot ? rank_by_heat(part, context) : UINT64_C(1) << 62 | part->alignment;
}

static size_t mark_hot_parts(struct psc_layout_plan *plan)
{
    size_t count = 0;
    PSC_EACH (part, &plan->parts) {
        for (size_t pattern = 0; pattern < count_major(plan); pattern++)
            part->is_hot |= is_in_pattern(plan, part, pattern) || comes_free(plan, part, pattern);
        count += part->is_hot || part->stays_first;
    }
    return count;
}

static bool can_share_line(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a < b + b_size + PSC_LINE_SIZE - 1 && b < a + a_size + PSC_LINE_SIZE - 1;
}

/* Whether the new order brings what one thread writes nearer to what another uses. */
static bool invites_false_sharing(const struct psc_layout_plan *plan)
{
    PSC_EACH (written, &plan->parts) {
        for (const struct psc_movable *used = plan->parts.items;
             written->writers && used < plan->parts.items + plan->parts.count; used++) {
            const uint64_t threads = written->writers | used->users;
            if (used != written && used->users && (threads & (threads - 1)) &&
                line_of(plan, used) != line_of(plan, written) &&
                can_share_line(written->new_offset, written->size, used->new_offset, used->size))
                return true;
        }
    }
    return false;
}

/* "a, b and c". */
static void name_parts(const struct psc_layout_plan *plan, size_t pattern, char *names, size_t size)
{
    enum { MOST = 6 };
    size_t count = 0, listed = 0, length = 0;
    *names = '\0';
    PSC_EACH (part, &plan->parts)
        count += is_in_pattern(plan, part, pattern);
    PSC_EACH (part, &plan->parts) {
        if (!is_in_pattern(plan, part, pattern) || listed == MOST)
            continue;
        const char *before = listed == 0 ? "" : listed + 1 == count ? " and " : ", ";
        const char *name = *part->members->name ? part->members->name : "(anonymous)";
        length += (size_t)snprintf(names + length, size - length, "%s%.40s%s", before, name,
                                   ++listed == MOST && count > MOST ? " and others" : "");
    }
}

static double percent(const struct psc_layout_plan *plan, uint64_t samples)
{
    return 100 * (double)samples / (double)plan->mapper->report->facts.samples;
}

struct saving {
    double low, high;
    size_t pattern; /* that gains most */
    double most;
};

static void add_saving(struct saving *saving, size_t pattern, double low, double high)
{
    saving->low += low;
    saving->high += high;
    if (low + high > saving->most) {
        saving->most = low + high;
        saving->pattern = pattern;
    }
}

/* A walk along a list waits for each link anyway, and can fetch the other members meanwhile. */
static bool follows_one_link(const struct psc_layout_plan *plan, size_t pattern)
{
    size_t links = 0;
    PSC_EACH (part, &plan->parts)
        links += part->members->is_link && is_in_pattern(plan, part, pattern);
    return links == 1;
}

/*
 * The misses of one instance overlap, so the saving is about the time spent on other lines than the dearest.
 * It follows the number of lines only if fewer of them come to fit a cache. The factors span what
 * bench/advice.c measures. A pattern that gets more lines counts against.
 */
static int advise_order(struct psc_layout_plan *plan)
{
    struct saving saving = {0};
    const bool may_fit_cache = !(plan->state.spread.bytes > NEAR_L2_BYTES);
    for (size_t pattern = 0; pattern < plan->pattern_count; pattern++) {
        const double before = lines_touched(plan, pattern, false), after = lines_touched(plan, pattern, true);
        const double by_lines = (double)plan->patterns[pattern].waiting * (1 - after / before);
        const double by_samples =
            before > 1 ? waiting_beyond_one_line(plan, pattern) * (before - after) / (before - 1) : 0;
        if (after > before)
            add_saving(&saving, pattern, by_lines, by_lines);
        else if (before - after >= 0.3)
            add_saving(&saving, pattern,
                       follows_one_link(plan, pattern) ? 0 : 0.35 * fmin(by_lines, by_samples),
                       fmin(fmax(1.35 * by_samples, may_fit_cache ? by_lines : 0),
                            1.1 * fmax(by_lines, by_samples)));
    }
    if (saving.low < 0 || !psc_is_worth_advice(plan, saving.low, saving.high))
        return 0;
    char names[400];
    name_parts(plan, saving.pattern, names, sizeof names);
    char *evidence = psc_strprintf(
        "%s are used together, and %.0f%% of the time is spent waiting for them. They lie in %.2g "
        "cache lines, and would lie in %.2g.%s",
        names, percent(plan, plan->patterns[saving.pattern].waiting),
        lines_touched(plan, saving.pattern, false), lines_touched(plan, saving.pattern, true),
        follows_one_link(plan, saving.pattern)
            ? " In a long list their misses overlap, so this may save nothing."
            : "");
    return psc_plan_advise(plan, "reorder", psc_plan_declare(plan, plan->order.count), evidence, saving.low,
                           saving.high);
}

/* A scan is limited by the bytes that it pulls in. Some of its time is work, which stays. */
static int advise_split(struct psc_layout_plan *plan, size_t hot_count)
{
    const double size = (double)plan->declared->size, hot_size = (double)psc_plan_lay_out(plan, hot_count);
    if (plan->state.spacing != plan->declared->size || plan->parts.items[plan->parts.count - 1].stays_last ||
        hot_count == plan->parts.count || invites_false_sharing(plan))
        return 0;
    struct saving saving = {0};
    for (size_t pattern = 0; pattern < count_major(plan); pattern++) {
        const double fetched = fmin(size, PSC_LINE_SIZE * lines_touched(plan, pattern, false));
        const double streaming = (double)plan->patterns[pattern].streaming;
        if (2 * hot_size <= fetched)
            add_saving(&saving, pattern, 0.6 * streaming * (1 - hot_size / fetched),
                       streaming * (1 - hot_size / size));
        else if (hot_size > fetched && streaming > 0)
            return 0;
    }
    if (!psc_is_worth_advice(plan, saving.low, saving.high))
        return 0;
    char names[400];
    name_parts(plan, saving.pattern, names, sizeof names);
    char *evidence = psc_strprintf(
        "A scan of the array uses only %s, and %.0f%% of the time is spent waiting for it. It would "
        "step through %.0f bytes for each element in place of %.0f.",
        names, percent(plan, plan->patterns[saving.pattern].streaming), hot_size, size);
    return psc_plan_advise(plan, "split", psc_plan_declare(plan, hot_count), evidence, saving.low,
                           saving.high);
}

int psc_advise_layout(struct psc_layout_plan *plan)
{
    const size_t hot_count = mark_hot_parts(plan), count = plan->order.count;
    if (plan->pattern_count == 0)
        return 0;
    psc_plan_sort(plan, rank_by_heat, plan);
    const int split = advise_split(plan, hot_count);
    if (split)
        return split;
    if (psc_plan_lay_out(plan, count) > plan->declared->size)
        psc_plan_sort(plan, rank_tightly, plan);
    if (psc_plan_lay_out(plan, count) > plan->declared->size + plan->declared->size / 16 ||
        invites_false_sharing(plan))
        return 0;
    return advise_order(plan);
}
