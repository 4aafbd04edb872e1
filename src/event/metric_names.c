/* The built-in metrics. They are named here, so that a mistyped name finds them among its near matches. */
#include "event/names.h"

static const struct psc_built_in_metric metrics[] = {
    {"cpus-utilized", NULL, "CPUs kept busy, on average", "'task-clock' / nanoseconds", NULL},
    {"gigahertz", "GHz", "Cycles a nanosecond on the CPU", "cycles / 'task-clock'", NULL},
    {"cycles-per-instruction", NULL, "Cycles for each instruction", "cycles / instructions", NULL},
    {"instructions-per-cycle", NULL, "Instructions in each cycle", "instructions / cycles", NULL},
    {"IPC", NULL, "perf's name for instructions-per-cycle", "instructions / cycles", NULL},
    {"CPI", NULL, "perf's name for cycles-per-instruction", "cycles / instructions", NULL},
    {"frontend-stall-ratio", NULL, "Share of cycles with an idle front end",
     "'stalled-cycles-frontend' / cycles", NULL},
    {"backend-stall-ratio", NULL, "Share of cycles with an idle back end",
     "'stalled-cycles-backend' / cycles", NULL},
    {"branch-miss-ratio", NULL, "Share of branches that were mispredicted", "'branch-misses' / branches",
     NULL},
    {"cache-hit-ratio", NULL, "Share of cache references that hit",
     "('cache-references' - 'cache-misses') / 'cache-references'", NULL},
    {"cache-miss-ratio", NULL, "Share of cache references that missed", "'cache-misses' / 'cache-references'",
     NULL},
    {"L1-data-miss-ratio", NULL, "Misses of the level 1 data cache for each load",
     "'L1-dcache-load-misses' / 'L1-dcache-loads'", NULL},
    {"L1-instruction-miss-ratio", NULL, "Misses of the level 1 instruction cache for each fetch",
     "'L1-icache-load-misses' / 'L1-icache-loads'", NULL},
    {"LLC-miss-ratio", NULL, "Share of last-level cache loads that missed", "'LLC-load-misses' / 'LLC-loads'",
     NULL},
    {"dTLB-miss-ratio", NULL, "Misses of the data TLB for each load", "'dTLB-load-misses' / 'dTLB-loads'",
     NULL},
    {"iTLB-miss-ratio", NULL, "Misses of the instruction TLB for each load",
     "'iTLB-load-misses' / 'iTLB-loads'", NULL},
#define RAPL(event) "the event power/" event "/, which this machine lacks"
    {"watts-pkg", "W", "Power of all CPU packages", NULL, RAPL("energy-pkg")},
    {"watts-cores", "W", "Power of all cores", NULL, RAPL("energy-cores")},
    {"watts-ram", "W", "Power of the memory", NULL, RAPL("energy-ram")},
#define SLOT_EVENTS \
    "events that count issue slots, which this CPU lacks or its hypervisor hides; instructions-per-cycle " \
    "and the miss ratios come nearest"
    {"retiring", NULL, "Top-down: share of issue slots that did useful work", NULL, SLOT_EVENTS},
    {"bad-speculation", NULL, "Top-down: share of issue slots lost to wrong paths", NULL, SLOT_EVENTS},
    {"frontend-bound", NULL, "Top-down: share of issue slots that the front end left empty", NULL,
     SLOT_EVENTS},
    {"backend-bound", NULL, "Top-down: share of issue slots that the back end refused", NULL, SLOT_EVENTS},
#define LEVEL_2_EVENTS \
    "the events of top-down's level 2, which only Intel's big cores and Zen 4 and 5 have, and a hypervisor " \
    "may hide"
    {"heavy-operations", NULL, "Top-down level 2: retiring, from microcode or in several micro-ops", NULL,
     LEVEL_2_EVENTS},
    {"light-operations", NULL, "Top-down level 2: the rest of retiring",
     "max(0, retiring - 'heavy-operations')", NULL},
    {"branch-mispredicts", NULL, "Top-down level 2: bad speculation after mispredicted branches", NULL,
     LEVEL_2_EVENTS},
    {"machine-clears", NULL, "Top-down level 2: the rest of bad speculation",
     "max(0, 'bad-speculation' - 'branch-mispredicts')", NULL},
    {"fetch-latency", NULL, "Top-down level 2: front-end bound, in cycles that deliver nothing", NULL,
     LEVEL_2_EVENTS},
    {"fetch-bandwidth", NULL, "Top-down level 2: the rest of front-end bound",
     "max(0, 'frontend-bound' - 'fetch-latency')", NULL},
    {"memory-bound", NULL, "Top-down level 2: back-end bound, waiting for loads and stores", NULL,
     LEVEL_2_EVENTS},
    {"core-bound", NULL, "Top-down level 2: the rest of back-end bound",
     "max(0, 'backend-bound' - 'memory-bound')", NULL},
    {"floating-point-operations", NULL, "Single and double precision operations; a fused multiply-add is two",
     NULL, "events that count floating-point operations, and none are known for all cores of this CPU"},
    {"flops", "/s", "Floating-point operations a second", "'floating-point-operations' / seconds", NULL},
#define MEMORY_EVENTS "the PMUs of the memory controllers, which this machine lacks"
    {"memory-read-bandwidth", "B/s", "Bytes that the whole machine reads from memory a second", NULL,
     MEMORY_EVENTS},
    {"memory-write-bandwidth", "B/s", "Bytes that the whole machine writes to memory a second", NULL,
     MEMORY_EVENTS},
    {"memory-bandwidth", "B/s", "Bytes that the whole machine reads and writes a second",
     "'memory-read-bandwidth' + 'memory-write-bandwidth'", NULL},
};

const struct psc_built_in_metric *psc_built_in_metric_at(size_t index)
{
    return index < PSC_COUNT_OF(metrics) ? &metrics[index] : NULL;
}
