/*
 * How much memory each site and type uses, and so whether its accesses wait for their data.
 *
 * Few of the cache lines in use are ever sampled. How many are seen once, against how many are seen twice,
 * tells how many are unseen: this is Chao's estimator of the number of species.
 */
#include "memory/mapper.h"

#include <math.h>

enum {
    /* A working set below the first size stays in the L1 cache of most CPUs, and beyond the second in no L2
     * cache is it near enough to be cheap. */
    CACHED_BYTES = 48 << 10,
    UNCACHED_BYTES = 1 << 20,
    L1_LINES = 512,

    SITE_POINTS = 4096, /* more make no estimate better */
    TYPE_POINTS = 32768,
    TRUSTED_POINTS = 64,
    MAX_STEP_NANOSECONDS = 5000000,
};

/* Bytes a nanosecond. Prefetchers keep up with the first, and memory is the limit at the second. */
static const double slow_stream = 1.5, fast_stream = 6;

struct point {
    uint32_t sample, observation;
};

/* The observations of one site or type, in the order of time. When they get too many, every other one of
 * their samples is dropped. */
struct group {
    PSC_ARRAY(struct point) points;
    uint32_t skipped_bits; /* a sample is taken if its hash has none of these */
};

struct estimator {
    struct psc_mapper *mapper;
    struct psc_log_entry *keys; /* for the radix sort: a cache line, and the sample that saw it */
    uint32_t *latest;           /* for each thread, its last point in the group */
};

typedef uint32_t group_fn(const struct psc_mapper *, const struct psc_observed_sample *,
                          const struct psc_observation *);

static bool shows_line(const struct psc_observation *seen)
{
    return seen->address_kind >= PSC_ADDRESS_NEXT || seen->address_kind == PSC_ADDRESS_NEAR;
}

static uint32_t site_by_address(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                const struct psc_observation *seen)
{
    (void)mapper, (void)sample;
    return shows_line(seen) ? seen->site : PSC_NOWHERE;
}

static uint32_t site_by_value(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                              const struct psc_observation *seen)
{
    (void)mapper, (void)sample;
    return seen->address_kind == PSC_ADDRESS_VALUE && seen->role == PSC_ROLE_CANDIDATE ? seen->site
                                                                                       : PSC_NOWHERE;
}

static uint32_t type_by_address(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                const struct psc_observation *seen)
{
    return shows_line(seen) && seen->role != PSC_ROLE_SOMETIMES ? psc_place_of(mapper, sample, seen).type
                                                                : PSC_NOWHERE;
}

static int add_point(struct group *group, struct point point, size_t most)
{
    if (psc_hash_u64(point.sample, 0) & group->skipped_bits)
        return 0;
    if (psc_array_push(&group->points, point) < 0)
        return -ENOMEM;
    while (group->points.count >= most && group->skipped_bits != UINT32_MAX) {
        size_t kept = 0;
        group->skipped_bits = 2 * group->skipped_bits + 1;
        PSC_EACH (old, &group->points)
            if (!(psc_hash_u64(old->sample, 0) & group->skipped_bits))
                group->points.items[kept++] = *old;
        group->points.count = kept;
    }
    return 0;
}

/* A long recording is read in steps, as its rarest sites cost too little to matter. */
static int fill_groups(const struct psc_mapper *mapper, struct group *groups, group_fn *group_of, size_t most)
{
    const uint32_t step = 1 + (uint32_t)(mapper->samples.count / (4 * (size_t)TYPE_POINTS));
    for (uint64_t i = 0; i < mapper->samples.count; i += step) {
        const struct psc_observed_sample *sample = &mapper->samples.items[i];
        psc_prefetch_instance(mapper, i, step);
        if (sample->is_repeat)
            continue;
        PSC_EACH_OBSERVATION (seen, mapper, sample) {
            const uint32_t group = group_of(mapper, sample, seen);
            const struct point point = {(uint32_t)i, (uint32_t)(seen - mapper->observations.items)};
            if (group != PSC_NOWHERE && add_point(&groups[group], point, most) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

/* How many samples saw the block of 2^`bits` lines at `*at`, which moves on to the next block. */
static size_t count_block(const struct psc_log_entry *keys, size_t count, size_t *at, unsigned bits)
{
    const uint64_t block = keys[*at].start >> bits;
    size_t samples = 1;
    for (++*at; *at < count && keys[*at].start >> bits == block; ++*at)
        samples += keys[*at].tagged != keys[*at - 1].tagged;
    return samples;
}

/* In lines. */
struct estimate {
    double value, upper_bound; /* infinite if too few blocks were seen again to tell */
};

static struct estimate chao(const struct psc_log_entry *keys, size_t count, unsigned bits)
{
    double seen = 0, once = 0, twice = 0, repeats = 0;
    for (size_t at = 0; at < count;) {
        const size_t samples = count_block(keys, count, &at, bits);
        seen++;
        once += samples == 1;
        twice += samples == 2;
        repeats += (double)samples - 1;
    }
    /* One hot line makes many repeats, and says nothing of the rest. */
    const bool is_open = repeats < 3 || (twice < 3 && once >= 12 && once > repeats);
    const double unseen = is_open ? INFINITY : once * (once - 1) / (2 * (twice + 1));
    return (struct estimate){ldexp(seen + unseen, (int)bits),
                             ldexp(seen + unseen * (1 + 4 / sqrt(twice + 1)), (int)bits)};
}

/* Larger blocks bound the size where few lines are seen twice, as in one sweep over an array. A sweep waits
 * at the same few lines of each page, so its lines say nothing. */
static double estimate_bytes(const struct psc_log_entry *keys, size_t count, bool is_stream)
{
    const double span = (double)(keys[count - 1].start - keys[0].start + 1);
    struct estimate best =
        count >= 8 && span < 0x1p32 ? (struct estimate){span, span} : (struct estimate){NAN, INFINITY};
    for (unsigned bits = is_stream ? 6 : 0; bits <= 18; bits += 6) {
        const struct estimate next = chao(keys, count, bits);
        best = next.upper_bound < best.upper_bound ? next : best;
    }
    return best.value * PSC_LINE_SIZE;
}

enum keying { BY_LINE, BY_THREAD_AND_LINE, BY_VALUE };

static int sort_keys(struct estimator *estimator, const struct group *group, enum keying keying)
{
    const struct psc_mapper *mapper = estimator->mapper;
    struct psc_log_entry *key = estimator->keys;
    PSC_EACH (point, &group->points) {
        const struct psc_observed_sample *sample = &mapper->samples.items[point->sample];
        const struct psc_observation *seen = &mapper->observations.items[point->observation];
        const uint64_t start = keying == BY_LINE ? psc_line_key(mapper, sample, seen)
                               : keying == BY_VALUE
                                   ? seen->address
                                   : seen->address / PSC_LINE_SIZE ^ (uint64_t)sample->thread << 42;
        *key++ = (struct psc_log_entry){.start = start, .tagged = point->sample};
    }
    return psc_sort_entries(estimator->keys, group->points.count);
}

/* A line that has more than its share of the L1 cache stays there, however large the rest is. */
static int note_hot_lines(struct estimator *estimator, size_t count)
{
    for (size_t at = 0; at < count;) {
        const uint64_t line = estimator->keys[at].start;
        const size_t samples = count_block(estimator->keys, count, &at, 0);
        if (samples >= 5 && samples * L1_LINES >= count &&
            psc_array_push(&estimator->mapper->hot_lines, line) < 0)
            return -ENOMEM;
    }
    return 0;
}

static double between(double value, double low, double high)
{
    return fmax(0, fmin(1, (value - low) / (high - low)));
}

static double miss_rate_of(double bytes)
{
    return between(log2(bytes), log2(CACHED_BYTES), log2(UNCACHED_BYTES));
}

/* A sign test: random addresses pass it about once in 1,000 times. It takes at least 12 steps. */
static bool is_one_way(double along, double against)
{
    return along >= 3 * against && along - against > 3.4 * sqrt(along + against);
}

/* Compares each address with the one that its thread had before. Returns how many threads there are. */
static size_t follow_threads(struct estimator *estimator, const struct group *group, double *speed)
{
    const struct psc_mapper *mapper = estimator->mapper;
    double bytes[2] = {0}, time[2] = {0}, steps[2] = {0};
    size_t threads = 0;
    PSC_EACH (point, &group->points)
        estimator->latest[mapper->samples.items[point->sample].thread] = PSC_NOWHERE;
    for (uint32_t i = 0; i < group->points.count; i++) {
        const struct point *now = &group->points.items[i];
        const struct psc_observed_sample *sample = &mapper->samples.items[now->sample];
        const uint32_t latest = estimator->latest[sample->thread];
        estimator->latest[sample->thread] = i;
        threads += latest == PSC_NOWHERE;
        if (latest == PSC_NOWHERE)
            continue;
        const struct point *then = &group->points.items[latest];
        const uint64_t gap = sample->time - mapper->samples.items[then->sample].time;
        const int64_t move = (int64_t)(mapper->observations.items[now->observation].address -
                                       mapper->observations.items[then->observation].address);
        if (gap == 0 || gap > MAX_STEP_NANOSECONDS || move == 0)
            continue;
        steps[move < 0]++;
        bytes[move < 0] += fabs((double)move);
        time[move < 0] += (double)gap;
    }
    const bool is_down = steps[1] > steps[0];
    *speed = is_one_way(steps[is_down], steps[!is_down]) ? bytes[is_down] / time[is_down] : NAN;
    return threads;
}

static int estimate_spread(struct estimator *estimator, const struct group *group, struct psc_spread *spread,
                           double *bytes_of_all)
{
    const size_t count = group->points.count;
    double speed;
    const size_t threads = follow_threads(estimator, group, &speed);
    spread->is_stream = !isnan(speed);
    if (sort_keys(estimator, group, BY_LINE) < 0)
        return -ENOMEM;
    spread->bytes = *bytes_of_all = estimate_bytes(estimator->keys, count, spread->is_stream);
    if (spread->bytes > CACHED_BYTES && note_hot_lines(estimator, count) < 0)
        return -ENOMEM;
    if (threads > 1 && spread->bytes > CACHED_BYTES) { /* each may have its own part, in its own cache */
        if (sort_keys(estimator, group, BY_THREAD_AND_LINE) < 0)
            return -ENOMEM;
        spread->bytes =
            fmin(spread->bytes, estimate_bytes(estimator->keys, count, spread->is_stream) / (double)threads);
    }

    spread->miss_rate =
        miss_rate_of(spread->bytes) * (spread->is_stream ? between(speed, slow_stream, fast_stream) : 1);
    return 0;
}

/* A few addresses can show that a working set fits the cache, but not how large a larger one is. */
static int estimate_type(struct estimator *estimator, const struct group *group, size_t index)
{
    struct psc_spread spread;
    double bytes = NAN;
    const int error = estimate_spread(estimator, group, &spread, &bytes);
    if (error < 0 || isnan(bytes) || (bytes > CACHED_BYTES && group->points.count < TRUSTED_POINTS))
        return error;
    estimator->mapper->types.items[index].spread = spread;
    estimator->mapper->report->types.items[index]->public.working_set = (int64_t)bytes;
    return 0;
}

static const struct psc_spread *spread_of_type(const struct psc_mapper *mapper,
                                               const struct psc_access_site *site)
{
    const struct psc_spread *spread =
        site->type_if_lost == PSC_NOWHERE ? NULL : &mapper->types.items[site->type_if_lost].spread;
    return spread && !isnan(spread->bytes) ? spread : NULL;
}

/* A site with few addresses is taken to be like its type. */
static int estimate_site(struct estimator *estimator, const struct group *group, size_t index)
{
    struct psc_access_site *site = &estimator->mapper->sites.items[index];
    const struct psc_spread *of_type = spread_of_type(estimator->mapper, site);
    const int error = estimate_spread(estimator, group, &site->spread, &(double){0});
    if (of_type && group->points.count < TRUSTED_POINTS && !(site->spread.bytes <= CACHED_BYTES))
        site->spread = *of_type;
    return error;
}

/*
 * A load that overwrites its address shows that only in the few samples just before it. Those fall on
 * whatever is visited most, such as the top of a tree. The values that were waited for say more: different
 * ones came from different places, unless the addresses show that there are only a few. That can make a
 * working set larger, but not smaller.
 */
static int estimate_by_values(struct estimator *estimator, const struct group *group, size_t index)
{
    struct psc_mapper *mapper = estimator->mapper;
    struct psc_access_site *site = &mapper->sites.items[index];
    psc_type_usage *type =
        site->type_if_lost == PSC_NOWHERE ? NULL : &mapper->report->types.items[site->type_if_lost]->public;
    if (group->points.count < TRUSTED_POINTS || site->spread.is_stream ||
        site->spread.bytes < CACHED_BYTES / 4.0)
        return 0;
    if (sort_keys(estimator, group, BY_VALUE) < 0)
        return -ENOMEM;
    const double apart =
        type && !site->data.is_indexed ? fmin((double)type->size, PSC_LINE_SIZE) : site->width;
    const double bytes = chao(estimator->keys, group->points.count, 0).value * apart;
    site->spread.miss_rate = fmax(site->spread.miss_rate, miss_rate_of(fmin(bytes, UNCACHED_BYTES)));
    if (type && type->working_set != PSC_UNKNOWN && isfinite(bytes) && bytes > (double)type->working_set)
        type->working_set = (int64_t)bytes;
    return 0;
}

static int estimate_each(struct estimator *estimator, size_t count, group_fn *group_of, size_t most,
                         int (*estimate)(struct estimator *, const struct group *, size_t))
{
    struct group *groups = psc_calloc(count, sizeof *groups);
    if (!groups)
        return -ENOMEM;
    int error = fill_groups(estimator->mapper, groups, group_of, most);
    for (size_t i = 0; i < count; i++) {
        if (error == 0 && groups[i].points.count > 0)
            error = estimate(estimator, &groups[i], i);
        psc_array_release(&groups[i].points);
    }
    free(groups);
    return error;
}

static int compare_lines(const void *left, const void *right)
{
    return PSC_ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int estimate_all(struct estimator *estimator)
{
    struct psc_mapper *mapper = estimator->mapper;
    PSC_EACH (type, &mapper->types)
        type->spread = (struct psc_spread){.bytes = NAN};
    if (estimate_each(estimator, mapper->types.count, type_by_address, TYPE_POINTS, estimate_type) < 0)
        return -ENOMEM;
    if (mapper->joins.count == 0) /* no timer */
        return 0;
    PSC_EACH (site, &mapper->sites)
        site->spread = (struct psc_spread){.bytes = NAN};
    if (estimate_each(estimator, mapper->sites.count, site_by_address, SITE_POINTS, estimate_site) < 0)
        return -ENOMEM;
    /* With no address at all, a typed load is believed to have waited. Anything else needs evidence. */
    PSC_EACH (site, &mapper->sites) {
        const struct psc_spread *of_type = spread_of_type(mapper, site);
        if (isnan(site->spread.bytes))
            site->spread = of_type ? *of_type
                                   : (struct psc_spread){NAN,
                                                         site->type_if_lost != PSC_NOWHERE && !site->writes &&
                                                             site->data.storage == PSC_STORAGE_POINTER,
                                                         false};
    }
    psc_array_sort(&mapper->hot_lines, compare_lines);
    return estimate_each(estimator, mapper->sites.count, site_by_value, SITE_POINTS, estimate_by_values);
}

int psc_mapper_estimate_working_sets(struct psc_mapper *mapper)
{
    const size_t most = mapper->observations.count < TYPE_POINTS ? mapper->observations.count : TYPE_POINTS;
    struct estimator estimator = {mapper, psc_calloc(most, sizeof *estimator.keys),
                                  psc_calloc(mapper->threads.count, sizeof *estimator.latest)};
    const int error = estimator.keys && estimator.latest ? estimate_all(&estimator) : -ENOMEM;
    free(estimator.keys);
    free(estimator.latest);
    return error;
}

double psc_miss_rate(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                     const struct psc_observation *seen)
{
    if (seen->is_contended)
        return 1;
    const double rate = psc_site_of(mapper, seen)->spread.miss_rate;
    if (rate == 0 || seen->address_kind != PSC_ADDRESS_EXACT || mapper->hot_lines.count == 0)
        return rate;
    const uint64_t line = psc_line_key(mapper, sample, seen);
    return bsearch(&line, mapper->hot_lines.items, mapper->hot_lines.count, sizeof line, compare_lines)
               ? 0
               : rate;
}
