#include "sample/trigger.h"

#include "base/ascii.h"
#include "base/options.h"
#include "kernel/abi.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_FREQUENCY = 4000,
    MIN_CLOCK_PERIOD = 10000, /* the kernel's timer goes no faster, though samples would claim it did */

    /* Intel's event and unit mask. */
    LOAD_LATENCY = 0x01cd,
    ATOM_LOAD_LATENCY = 0x05d0,
    NEHALEM_LOAD_LATENCY = 0x100b,
    MIN_PEBS_LATENCY = 3,

    IBS_PERIOD_STEP = 16,
    MIN_IBS_OP_PERIOD = 144,
    IBS_OP_L3_MISS_BIT = 16,
    IBS_OP_COUNT_UOPS_BIT = 19,
    IBS_FETCH_RANDOM_BIT = 57,
    IBS_FETCH_L3_MISS_BIT = 59,
};

int psc_trigger_resolve(const psc_catalog *catalog, const char *name, struct psc_event *event)
{
    static const char *const spellings[][2] = {
        {"ibs_op", "ibs_op//"},
        {"ibs_op_uops", "ibs_op/cnt_ctl=1/"},
        {"ibs_op_l3missonly", "ibs_op/l3missonly=1/"},
        {"ibs_op_uops_l3missonly", "ibs_op/cnt_ctl=1,l3missonly=1/"},
        {"ibs_fetch", "ibs_fetch//"},
        {"ibs_fetch_l3missonly", "ibs_fetch/l3missonly=1/"},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(spellings); i++) {
        if (strcmp(name, spellings[i][0]) == 0)
            return psc_event_resolve(catalog, spellings[i][1], event);
    }
    const bool needs_pebs = psc_after(name, "mem-loads") || psc_after(name, "mem-stores");
    const int error = (needs_pebs ? psc_event_resolve_tersely : psc_event_resolve)(catalog, name, event);
    if (error == -ENOENT && needs_pebs)
        return psc_fail(ENOENT,
                        "cannot sample '%s': it takes Intel's PEBS, which this machine does not offer; "
                        "the trigger 'memory' picks the best way that it has",
                        name);
    return error;
}

uint64_t psc_allowed_frequency(const psc_host *host, uint64_t wanted)
{
    const int64_t limit = psc_host_describe(host)->max_sample_rate;
    return limit > 0 && (uint64_t)limit < wanted ? (uint64_t)limit : wanted;
}

psc_mechanism psc_encoding_mechanism(const struct psc_event_encoding *encoding, const psc_host *host)
{
    if (encoding->pmu->kind == PMU_IBS)
        return strcmp(encoding->pmu->name, "ibs_fetch") == 0 ? PSC_MECHANISM_IBS_FETCH : PSC_MECHANISM_IBS_OP;
    if (encoding->type == PERF_TYPE_SOFTWARE &&
        (encoding->config == PERF_COUNT_SW_CPU_CLOCK || encoding->config == PERF_COUNT_SW_TASK_CLOCK))
        return PSC_MECHANISM_TIMER;
    if (encoding->pmu->kind != PMU_CORE)
        return PSC_MECHANISM_SOFTWARE;

    const psc_host_facts *facts = psc_host_describe(host);
    if (encoding->precise_ip && facts->has_ibs_op) /* the kernel hands precise cycles to IBS */
        return PSC_MECHANISM_IBS_OP;
    return encoding->precise_ip && facts->has_pebs ? PSC_MECHANISM_PEBS : PSC_MECHANISM_COUNTER;
}

static bool has_code(const struct psc_event_encoding *encoding, uint16_t code)
{
    return encoding->pmu->kind == PMU_CORE && encoding->type != PERF_TYPE_HARDWARE &&
           encoding->type != PERF_TYPE_HW_CACHE && (uint16_t)encoding->config == code;
}

static bool is_pebs_load(const struct psc_event_encoding *encoding, const psc_host *host)
{
    return (has_code(encoding, LOAD_LATENCY) || has_code(encoding, ATOM_LOAD_LATENCY) ||
            has_code(encoding, NEHALEM_LOAD_LATENCY)) &&
           psc_pmu_has(host, encoding->pmu, "format/ldlat");
}

bool psc_encoding_needs_auxiliary(const struct psc_event_encoding *encoding, const psc_host *host)
{
    return has_code(encoding, LOAD_LATENCY) && psc_pmu_has(host, encoding->pmu, "events/mem-loads-aux");
}

static void set_precision(struct psc_event_encoding *encoding, const psc_trigger *options)
{
    if (options->precision) {
        encoding->precise_ip = (int)options->precision - PSC_PRECISION_ARBITRARY_SKID;
        encoding->highest_precision = false;
    } else if (encoding->highest_precision) {
        encoding->precise_ip = 3;
    }
}

static int set_latency(struct psc_event_encoding *encoding, const char *name, uint32_t cycles,
                       const psc_host *host)
{
    if (is_pebs_load(encoding, host)) {
        if (cycles > UINT16_MAX)
            return psc_fail(EINVAL, "the latency threshold of '%s' is at most %d cycles", name, UINT16_MAX);
        encoding->config1 = cycles < MIN_PEBS_LATENCY ? MIN_PEBS_LATENCY : cycles;
    } else if (encoding->pmu->kind == PMU_IBS && psc_pmu_has(host, encoding->pmu, "format/ldlat")) {
        if (cycles < PSC_MIN_IBS_LATENCY || cycles > PSC_MAX_IBS_LATENCY)
            return psc_fail(EINVAL, "the latency threshold of '%s' is from %d to %d cycles", name,
                            PSC_MIN_IBS_LATENCY, PSC_MAX_IBS_LATENCY);
        encoding->config1 = cycles;
    } else {
        return psc_fail(EINVAL,
                        "'%s' has no latency threshold; only Intel's mem-loads and, from Zen 5 and Linux "
                        "6.15 on, ibs_op have one",
                        name);
    }
    return 0;
}

static int set_ibs_options(struct psc_event_encoding *encoding, const char *name, const psc_trigger *options,
                           const psc_host *host)
{
    const bool is_ibs = encoding->pmu->kind == PMU_IBS;
    const bool is_fetch = psc_encoding_mechanism(encoding, host) == PSC_MECHANISM_IBS_FETCH;
    if (options->ibs_count_uops && (!is_ibs || is_fetch))
        return psc_fail(EINVAL, "ibs_count_uops is an option of ibs_op, not of '%s'", name);
    if (options->ibs_exclude_random && !is_fetch)
        return psc_fail(EINVAL, "ibs_exclude_random is an option of ibs_fetch, not of '%s'", name);
    if (options->ibs_l3_miss_only && !(is_ibs && psc_pmu_has(host, encoding->pmu, "format/l3missonly")))
        return psc_fail(EOPNOTSUPP, "'%s' cannot be limited to L3 misses; that takes IBS on Zen 4 or later",
                        name);

    if (options->ibs_count_uops)
        encoding->config |= UINT64_C(1) << IBS_OP_COUNT_UOPS_BIT;
    if (options->ibs_l3_miss_only)
        encoding->config |= UINT64_C(1) << (is_fetch ? IBS_FETCH_L3_MISS_BIT : IBS_OP_L3_MISS_BIT);
    if (options->ibs_exclude_random)
        encoding->config &= ~(UINT64_C(1) << IBS_FETCH_RANDOM_BIT);
    else if (is_fetch && !strstr(name, "rand_en"))
        encoding->config |= UINT64_C(1) << IBS_FETCH_RANDOM_BIT;
    return 0;
}

uint64_t psc_possible_period(uint64_t period, psc_mechanism mechanism)
{
    uint64_t least = 1;
    if (mechanism == PSC_MECHANISM_TIMER)
        least = MIN_CLOCK_PERIOD;
    if (mechanism == PSC_MECHANISM_IBS_OP || mechanism == PSC_MECHANISM_IBS_FETCH) {
        period = (period + IBS_PERIOD_STEP / 2) / IBS_PERIOD_STEP * IBS_PERIOD_STEP;
        least = mechanism == PSC_MECHANISM_IBS_OP ? MIN_IBS_OP_PERIOD : IBS_PERIOD_STEP;
    }
    return period < least ? least : period;
}

/* A rate in the event's name wins over the options, as in perf. */
static int set_rate(struct psc_event_encoding *encoding, const char *name, const psc_trigger *options,
                    const psc_host *host)
{
    const psc_mechanism mechanism = psc_encoding_mechanism(encoding, host);
    if (!encoding->period && !encoding->frequency) {
        encoding->period = options->period;
        encoding->frequency = options->frequency;
    }
    if (!encoding->period && !encoding->frequency) {
        if (mechanism == PSC_MECHANISM_SOFTWARE)
            encoding->period = 1;
        else
            encoding->frequency = psc_allowed_frequency(host, DEFAULT_FREQUENCY);
    }
    if (encoding->period && encoding->frequency)
        return psc_fail(EINVAL, "'%s' has both a period and a frequency; give one of them", name);
    if (encoding->period > INT64_MAX - IBS_PERIOD_STEP)
        return psc_fail(EINVAL, "the period of '%s' is too long; it must be below 2^63", name);

    return 0;
}

int psc_trigger_tune(struct psc_event_encoding *encoding, const char *name, const psc_trigger *options,
                     const psc_host *host)
{
    if (encoding->pmu->kind == PMU_PACKAGE)
        return psc_fail(EOPNOTSUPP, "'%s' belongs to a whole package and cannot be sampled; count it instead",
                        name);
    set_precision(encoding, options);
    int error = set_ibs_options(encoding, name, options, host);
    if (!error && options->min_latency)
        error = set_latency(encoding, name, options->min_latency, host);
    return error ? error : set_rate(encoding, name, options, host);
}

/* perf's users list it. It takes no samples, and is added anyway wherever loads need it. */
static bool is_auxiliary(const char *name)
{
    return strstr(name, "mem-loads-aux") != NULL;
}

/* What can be told without opening anything. */
static int check_trigger(const psc_catalog *catalog, const char *name, const psc_trigger *options)
{
    if ((unsigned)options->precision > PSC_PRECISION_ZERO_SKID)
        return psc_fail(EINVAL, "there is no precision %d; choose a PSC_PRECISION_* value",
                        (int)options->precision);
    if (options->period && options->frequency)
        return psc_fail(EINVAL, "'%s' has both a period and a frequency; give one of them", name);
    if (strcmp(name, PSC_MEMORY_TRIGGER) == 0 || is_auxiliary(name))
        return 0;

    struct psc_event event;
    int error = psc_trigger_resolve(catalog, name, &event);
    if (error)
        return error;
    if (event.per_nanosecond != 0)
        error = psc_fail(EINVAL, "'%s' is a time, which takes no samples; sample cpu-clock instead", name);

    for (size_t i = 0; !error && i < event.encodings.count; i++)
        error = psc_trigger_tune(&event.encodings.items[i], name, options, psc_catalog_host(catalog));
    psc_event_release(&event);
    return error;
}

int psc_triggers_add(struct psc_trigger_list *triggers, const psc_catalog *catalog, const char *names,
                     const psc_trigger *options)
{
    struct psc_resolved_trigger trigger = {0};
    struct psc_name_list list = {0};
    int error = psc_options_read(&trigger.options, options);
    if (!error)
        error = psc_name_list_parse(&list, names);
    if (!error)
        error = psc_name_list_expand(&list, catalog);
    for (size_t i = 0; !error && i < list.count; i++)
        error = check_trigger(catalog, list.items[i].name, &trigger.options);
    if (!error)
        error = psc_array_reserve(triggers, list.count);

    for (size_t i = 0; !error && i < list.count; i++) {
        if (is_auxiliary(list.items[i].name))
            continue;
        trigger.name = list.items[i].name;
        list.items[i].name = NULL;
        triggers->items[triggers->count++] = trigger;
    }
    psc_name_list_release(&list);
    return error;
}

void psc_triggers_release(struct psc_trigger_list *triggers)
{
    PSC_EACH (trigger, triggers)
        free(trigger->name);
    psc_array_release(triggers);
}
