#include "sample/delivery.h"

#include "event/native.h"
#include "kernel/abi.h"

#include <stdio.h>
#include <string.h>

#define ADDRESSES (PSC_LOGICAL_MEMORY_ADDRESS | PSC_PHYSICAL_MEMORY_ADDRESS | PSC_DATA_PAGE_SIZE)
#define LATENCIES (PSC_DATA_ACCESS_LATENCY | PSC_WEIGHT)
#define MEMORY_VALUES (ADDRESSES | PSC_DATA_SOURCE | LATENCIES)
#define ONLY_IBS_OP \
    (PSC_INSTRUCTION_TYPE | PSC_BRANCH_TYPE | PSC_MHB_ALLOCATIONS | PSC_DATA_TLB_PAGE_SIZE | \
     PSC_DATA_TLB_LATENCY | PSC_DATA_ACCESS_MISALIGNED | PSC_DATA_ACCESS_WIDTH)
#define ONLY_IBS_FETCH \
    (PSC_PHYSICAL_INSTRUCTION_POINTER | PSC_INSTRUCTION_CACHE | PSC_INSTRUCTION_TLB | PSC_INSTRUCTION_FETCH)
#define IBS_OP_VALUES (MEMORY_VALUES | PSC_INSTRUCTION_LATENCY | ONLY_IBS_OP)
#define HARDWARE_VALUES (IBS_OP_VALUES | ONLY_IBS_FETCH | PSC_HARDWARE_TRANSACTION_ABORT | PSC_RAW)

#define BEFORE_GOLDEN_COVE CORES(SANDY_BRIDGE, ICE_LAKE)

const char *psc_why_no_pebs_or_ibs(const psc_host *host)
{
    const psc_host_facts *facts = psc_host_describe(host);
    if (facts->is_virtual && facts->vendor == PSC_VENDOR_INTEL)
        return "this virtual machine has no PEBS; use a bare-metal instance";
    if (facts->is_virtual && facts->vendor == PSC_VENDOR_AMD)
        return "this virtual machine has no IBS; use a bare-metal instance";
    return "that takes Intel's PEBS or AMD's IBS, and this machine has neither";
}

/* Intel */

/* Before Ice Lake the kernel accepts any event for PEBS, and the others then never count. */
static bool has_early_pebs(uint64_t code)
{
    enum { CYCLES = 0x3c }; /* which the kernel turns into an event that has it */
    const uint8_t event = (uint8_t)code;
    return code == CYCLES || event == 0xc0 || event == 0xc2 || (event >= 0xc4 && event <= 0xc6) ||
           event == 0xc8 || event == 0xc9 || event == 0xcd || (event >= 0xd0 && event <= 0xd4);
}

static void find_pebs_values(const struct psc_pmu *core, uint16_t code, struct psc_delivery *delivery)
{
    enum { LOAD_LATENCY = 0x01cd, STORE_SAMPLE = 0x02cd, NEHALEM_LOAD_LATENCY = 0x100b };
    enum { ATOM_LOAD_LATENCY = 0x05d0, ATOM_STORE_LATENCY = 0x06d0 };
    const bool is_recent = !(core->core & BEFORE_GOLDEN_COVE), is_big = core->core & CORES_INTEL_BIG;
    const bool is_load =
        code == LOAD_LATENCY || (!is_big && (code == ATOM_LOAD_LATENCY || code == NEHALEM_LOAD_LATENCY));
    const bool is_store = code == STORE_SAMPLE || (!is_big && code == ATOM_STORE_LATENCY);
    const uint8_t event = (uint8_t)code;

    delivery->needs_precision = is_load || is_store;
    if (is_load || (is_store && is_recent))
        delivery->if_precise = MEMORY_VALUES | (is_recent ? PSC_INSTRUCTION_LATENCY : 0);
    else if (is_store)
        delivery->if_precise = ADDRESSES | PSC_DATA_SOURCE;
    else if (event >= 0xd0 && event <= 0xd4 &&
             !(core->core & SNB_IVB)) /* retired stores tell if they hit L1 */
        delivery->if_precise = ADDRESSES | (is_big && (code & 0x03ff) == 0x02d0 ? PSC_DATA_SOURCE : 0);
}

static int find_for_intel(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                          struct psc_delivery *delivery)
{
    const psc_host *host = psc_catalog_host(catalog);
    struct psc_event_meaning meaning;
    const int error = psc_meaning_find(catalog, encoding, &meaning);
    const uint64_t code =
        meaning.name ? meaning.config : encoding->config & ~(uint64_t)(X86_USER | X86_KERNEL | X86_ENABLED);
    if (encoding->pmu->core & SNB_TO_SKL && !has_early_pebs(code)) {
        delivery->obstacle = "before Ice Lake only some events have PEBS; sample one that counts retired "
                             "instructions, such as MEM_LOAD_RETIRED:L3_MISS";
        return error;
    }
    find_pebs_values(encoding->pmu, (uint16_t)code, delivery);
    if (psc_pmu_has(host, encoding->pmu, "format/in_tx"))
        delivery->if_precise |= PSC_HARDWARE_TRANSACTION_ABORT;
    if (encoding->pmu->max_precise == 0)
        delivery->obstacle = psc_why_no_pebs_or_ibs(host);
    return error;
}

/* The kernel hands these three to IBS if they are precise, and refuses all others. */
static void find_for_amd(const psc_host *host, const struct psc_event_encoding *encoding,
                         struct psc_delivery *delivery)
{
    enum { CYCLES = 0x76, RETIRED_OPS = 0xc1 };
    const uint64_t config = encoding->config;
    if (!psc_host_describe(host)->has_ibs_op)
        delivery->obstacle = psc_why_no_pebs_or_ibs(host);
    else if ((encoding->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_CPU_CYCLES) ||
             (encoding->type == PERF_TYPE_RAW && (config == CYCLES || config == RETIRED_OPS)))
        delivery->if_precise = IBS_OP_VALUES | PSC_RAW;
    else
        delivery->obstacle =
            "AMD samples precisely only through IBS, which counts cycles or ops; sample 'ibs_op'";
}

static void find_for_software(const struct psc_event_encoding *encoding, struct psc_delivery *delivery)
{
    switch (encoding->config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        delivery->obstacle = "a timer interrupts at any instruction; sample 'cycles' for precision";
        break;
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
    case PERF_COUNT_SW_ALIGNMENT_FAULTS:
        delivery->always = ADDRESSES;
        break;
    default:
        delivery->always = encoding->config == PERF_COUNT_SW_BPF_OUTPUT ? PSC_RAW : 0;
    }
}

int psc_delivery_find(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                      struct psc_delivery *delivery)
{
    const psc_host *host = psc_catalog_host(catalog);
    const psc_vendor vendor = psc_host_describe(host)->vendor;
    const struct psc_pmu *pmu = encoding->pmu;
    *delivery = (struct psc_delivery){0};
    if (pmu->kind == PMU_SOFTWARE)
        find_for_software(encoding, delivery);
    else if (pmu->kind == PMU_TRACING)
        delivery->always = encoding->type == PERF_TYPE_BREAKPOINT ? ADDRESSES : PSC_RAW;
    else if (pmu->kind == PMU_IBS)
        delivery->always =
            PSC_RAW |
            (strcmp(pmu->name, "ibs_op") == 0 ? IBS_OP_VALUES : ONLY_IBS_FETCH | PSC_INSTRUCTION_LATENCY);
    else if (pmu->kind == PMU_CORE && vendor == PSC_VENDOR_INTEL)
        return find_for_intel(catalog, encoding, delivery);
    else if (pmu->kind == PMU_CORE && vendor == PSC_VENDOR_AMD)
        find_for_amd(host, encoding, delivery);
    else if (pmu->kind == PMU_CORE &&
             vendor == PSC_VENDOR_ARM) /* its driver accepts any level, and gives none */
        delivery->obstacle = "Arm's counters have no precise sampling; leave the precision out";
    return 0;
}

uint64_t psc_missing_values(uint64_t asked, uint64_t delivered, uint64_t sample_type)
{
    const uint64_t too_new = (sample_type & PERF_SAMPLE_DATA_PAGE_SIZE ? 0 : PSC_DATA_PAGE_SIZE) |
                             (sample_type & PERF_SAMPLE_CODE_PAGE_SIZE ? 0 : PSC_CODE_PAGE_SIZE);
    return asked & ((HARDWARE_VALUES & ~delivered) | too_new);
}

/* Telling the caller */

int psc_warn_of_values(struct psc_warnings *warnings, const char *trigger, uint64_t values,
                       const char *reason)
{
    char names[PSC_MESSAGE_SIZE / 2] = "";
    for (size_t used = 0; values && used < sizeof names; values &= values - 1)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                                 psc_values_name(values & -values));
    return *names ? psc_warn(warnings, "'%s' cannot deliver %s: %s", trigger, names, reason) : 0;
}

static const char *source_of_memory_values(const psc_host *host)
{
    const psc_host_facts *facts = psc_host_describe(host);
    if (facts->has_ibs_op)
        return "only IBS has that; sample 'ibs_op' or 'memory'";
    return facts->has_pebs ? "only PEBS on memory accesses has that; sample 'mem-loads' or 'memory'"
                           : psc_why_no_pebs_or_ibs(host);
}

int psc_warn_of_missing_values(struct psc_warnings *warnings, const char *trigger, uint64_t values,
                               const psc_host *host)
{
    const psc_host_facts *facts = psc_host_describe(host);
    const bool has_early_core = facts->has_pebs && psc_host_core_at(host, 0)->core & BEFORE_GOLDEN_COVE;
    const bool is_old_kernel = psc_host_kernel(host) < KERNEL(5, 11, 0);
    const struct {
        uint64_t values;
        const char *reason;
    } reasons[] = {
        {PSC_CODE_PAGE_SIZE | (is_old_kernel ? PSC_DATA_PAGE_SIZE : 0), "that takes Linux 5.11"},
        {has_early_core ? PSC_INSTRUCTION_LATENCY : 0, "this CPU's PEBS does not measure that; it takes "
                                                       "Sapphire Rapids, Alder Lake or later, or AMD's IBS"},
        {facts->has_pebs || facts->has_ibs_op ? 0 : ADDRESSES,
         "without Intel's PEBS or AMD's IBS only page faults and watchpoints have addresses; sample those, "
         "or "
         "'memory' with the value address_origin, which works them out from the registers"},
        {MEMORY_VALUES | PSC_INSTRUCTION_LATENCY, source_of_memory_values(host)},
        {ONLY_IBS_OP, facts->has_ibs_op ? "only IBS has that; sample 'ibs_op'"
                                        : "that takes 'ibs_op', on an AMD CPU that offers IBS"},
        {ONLY_IBS_FETCH, facts->has_ibs_fetch ? "only IBS has that; sample 'ibs_fetch'"
                                              : "that takes 'ibs_fetch', on an AMD CPU that offers IBS"},
        {PSC_HARDWARE_TRANSACTION_ABORT,
         "that takes a precise event such as 'tx-abort:pp', on an Intel CPU with TSX"},
        {PSC_RAW, "only tracepoints, probes and AMD's IBS have raw data"},
    };
    int error = 0;
    for (size_t i = 0; !error && i < PSC_COUNT_OF(reasons); i++) {
        error = psc_warn_of_values(warnings, trigger, values & reasons[i].values, reasons[i].reason);
        values &= ~reasons[i].values;
    }
    return error;
}
