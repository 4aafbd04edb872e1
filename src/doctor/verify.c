/* Does an event count what its name says? Each is asked about a loop with a known answer. */
#include "doctor/checkup.h"

#include "base/clock.h"
#include "doctor/loops.h"

#include <perfscope/counter.h>

#include <sys/mman.h>
#include <unistd.h>

enum loop { BRANCHES, ADDITIONS, COIN_FLIPS, COLD_LOADS, FAULTS, STORES, SPIN };

struct experiment {
    const char *event; /* NULL for a watchpoint on `watched` */
    enum loop loop;
    uint64_t rounds;
    double per_round;
    double low, high; /* the bounds of measured / expected */
};

/* Page walks add loads and misses of their own, so the memory events have wide bounds. */
static const struct experiment experiments[] = {
    {"instructions", BRANCHES, 1000000, 2, 0.99, 1.01},
    {"branches", BRANCHES, 1000000, 1, 0.99, 1.01},
    {"cycles", ADDITIONS, 100000, LOOP_CYCLES, 0.9, 1.3},
    {"branch-misses", COIN_FLIPS, 1000000, 0.5, 0.8, 1.2},
    {"L1-dcache-loads", COLD_LOADS, CHAIN_LINKS, 1, 0.9, 3},
    {"L1-dcache-load-misses", COLD_LOADS, CHAIN_LINKS, 1, 0.7, 3},
    {"cache-misses", COLD_LOADS, CHAIN_LINKS, 1, 0.7, 3},
    {"LLC-load-misses", COLD_LOADS, CHAIN_LINKS, 1, 0.7, 3},
    {"dTLB-load-misses", COLD_LOADS, CHAIN_LINKS, 1, 0.5, 2},
    {"page-faults", FAULTS, 4096, 1, 1, 1.01},
    {NULL, STORES, 1000, 1, 1, 1},
    {"task-clock", SPIN, 50000000, 1, 0.9, 1.5}, /* it also holds time that a hypervisor took */
};

static volatile uint64_t watched;

/* A sanitizer would fault in pages of its own. */
__attribute__((no_sanitize("address", "thread"))) static void fault_in_one_page(volatile char *page,
                                                                                uint64_t times)
{
    const size_t size = (size_t)sysconf(_SC_PAGESIZE);
    while (times-- > 0) {
        *page = 1;
        madvise((void *)(uintptr_t)page, size, MADV_DONTNEED);
    }
}

static void spin_for(uint64_t nanoseconds)
{
    const uint64_t end = psc_now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
    while (psc_now(CLOCK_THREAD_CPUTIME_ID) < end)
        psc_loop_branches(10000);
}

static void run_loop(enum loop loop, uint64_t rounds, const struct psc_chain *chain)
{
    switch (loop) {
    case BRANCHES:
        psc_loop_branches(rounds);
        break;
    case ADDITIONS:
        psc_loop_additions(rounds);
        break;
    case COIN_FLIPS:
        psc_loop_coin_flips(rounds);
        break;
    case COLD_LOADS:
        psc_chain_walk(chain, rounds);
        break;
    case FAULTS:
        fault_in_one_page(chain->spare_page, rounds);
        break;
    case STORES:
        while (rounds-- > 0)
            watched = rounds;
        break;
    case SPIN:
        spin_for(rounds);
        break;
    }
}

static psc_result *count(const psc_checkup *checkup, const char *event, const struct experiment *experiment,
                         const struct psc_chain *chain)
{
    psc_result *result = NULL;
    psc_counter *counter = psc_counter_new(
        PSC_OPTS(psc_config, .catalog = checkup->catalog, .exclude_kernel = experiment->loop != FAULTS));
    if (counter && psc_counter_add(counter, event, PSC_SCHEDULE_APPEND) == 0 &&
        psc_counter_open(counter) == 0) {
        if (experiment->loop == COLD_LOADS)
            psc_chain_flush(chain);
        if (psc_counter_start(counter) == 0) {
            run_loop(experiment->loop, experiment->rounds, chain);
            result = psc_counter_stop(counter) == 0 ? psc_counter_result(counter, 1) : NULL;
        }
    }
    psc_counter_free(counter);
    return result;
}

static void judge(psc_checkup *checkup, const char *name, const struct experiment *experiment,
                  const psc_value *value)
{
    if (value->status > PSC_VALUE_SCALED) {
        psc_checkup_note(checkup, name, PSC_VERDICT_UNAVAILABLE, "", "%s: %s", psc_status_name(value->status),
                         value->note);
        return;
    }
    const double expected = (double)experiment->rounds * experiment->per_round;
    const double measured = value->coverage > 0 ? (double)value->raw / value->coverage : 0;
    if (measured >= expected * experiment->low && measured <= expected * experiment->high)
        psc_checkup_note(checkup, name, PSC_VERDICT_OK, psc_method_of_value(value),
                         "counted %.0f where %.0f happen", measured, expected);
    else
        psc_checkup_note(checkup, name, PSC_VERDICT_WRONG, psc_method_of_value(value),
                         "counted %.0f where %.0f happen; `perfscope explain %s` says what it counts here",
                         measured, expected, value->name);
    psc_checkup_note_counts(checkup, expected, measured);
}

static void verify(psc_checkup *checkup, const struct experiment *experiment, const struct psc_chain *chain)
{
    char name[64], watchpoint[64];
    snprintf(name, sizeof name, "verify %s", experiment->event ? experiment->event : "watchpoint");
    snprintf(watchpoint, sizeof watchpoint, "mem:0x%jx/8:w", (uintmax_t)(uintptr_t)&watched);

    const bool needs_pmu = experiment->loop <= COLD_LOADS;
    if (needs_pmu && !psc_checkup_facts(checkup)->has_core_pmu) {
        psc_checkup_note(checkup, name, PSC_VERDICT_UNAVAILABLE, "", "no PMU");
        return;
    }
    psc_result *result =
        count(checkup, experiment->event ? experiment->event : watchpoint, experiment, chain);
    if (result)
        judge(checkup, name, experiment, psc_result_at(result, 0));
    else
        psc_checkup_note_failure(checkup, name);
    psc_result_free(result);
}

void psc_verify_events(psc_checkup *checkup)
{
    struct psc_chain chain;
    if (psc_chain_create(&chain) < 0) {
        checkup->is_incomplete = true;
        return;
    }
    for (size_t i = 0; i < PSC_COUNT_OF(experiments); i++)
        verify(checkup, &experiments[i], &chain);
    psc_verify_memory_samples(checkup, &chain);
    psc_verify_scenarios(checkup, &chain);
    psc_chain_release(&chain);
}
