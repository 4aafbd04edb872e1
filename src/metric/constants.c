/* What a formula may ask about the machine. */
#include "base/ascii.h"
#include "base/number.h"
#include "host/topology.h"
#include "metric/internal.h"

#include <math.h>

size_t psc_source_count(const psc_catalog *catalog, const char *name)
{
    struct psc_event event;
    if (psc_event_resolve_tersely(catalog, name, &event) < 0)
        return 0;
    const size_t count = event.encodings.count;
    psc_event_release(&event);
    return count;
}

static double known(int64_t number)
{
    return number >= 0 ? (double)number : NAN;
}

/* These PMUs list one CPU of each package. */
static double package_count(const psc_host *host)
{
    static const char *const names[] = {"power", "uncore_imc_0", "amd_df"};
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++) {
        const struct psc_pmu *pmu = psc_host_pmu_named(host, names[i]);
        if (pmu && pmu->cpus.count)
            return (double)pmu->cpus.count;
    }
    return known(psc_topology_count(host, PSC_TOPOLOGY_PACKAGE));
}

static double issue_slots(const psc_host *host)
{
    char text[32];
    uint64_t slots;
    const bool is_given = psc_pmu_read(host, psc_host_core_at(host, 0), "caps/slots", text, sizeof text) &&
                          psc_parse_u64(text, &slots) && slots;
    if (is_given)
        return (double)slots;
    return psc_host_is_one_of(host, "arm_v1 arm_v2") ? 8 : psc_host_is_one_of(host, "arm_n2") ? 5 : NAN;
}

/* What a CPU model and a sysfs tree do not tell is taken from this machine, on which the events will count.
 */
static double constant_named(const psc_host *host, const char *name)
{
    if (psc_same_name(name, "num_cpus") || psc_same_name(name, "num_cpus_online"))
        return known(psc_host_describe(host)->cpu_count);
    if (psc_same_name(name, "num_packages"))
        return package_count(host);
    if (psc_same_name(name, "slots"))
        return issue_slots(host);
    if (psc_same_name(name, "num_cores"))
        return known(psc_topology_count(host, PSC_TOPOLOGY_CORE));
    if (psc_same_name(name, "num_dies"))
        return known(psc_topology_count(host, PSC_TOPOLOGY_DIE));
    if (psc_same_name(name, "smt_on"))
        return known(psc_smt_is_active());
    if (psc_same_name(name, "system_tsc_freq"))
        return known(psc_tsc_frequency());
    if (psc_same_name(name, "has_pmem"))
        return psc_has_persistent_memory();
    /* Whether all threads of each core are observed. The formulas for 0 hold for any target. */
    return psc_same_name(name, "core_wide") ? 0 : NAN;
}

/* Whether this is the Arm core of the MIDR `wanted`, in that variant and revision or a later one. */
static double has_cpu_id(const psc_host *host, const char *wanted)
{
    const uint64_t version = 0xf0000f;
    uint64_t own, other;
    if (!psc_parse_u64(psc_host_cpu_id(host), &own) || !psc_parse_u64(wanted, &other))
        return NAN;
    return (own & ~version) == (other & ~version) && own >= other;
}

double psc_constant_of_step(const psc_catalog *catalog, const struct psc_formula_step *step)
{
    switch (step->operation) {
    case STEP_NUMBER:
        return step->number;
    case STEP_CONSTANT:
        return constant_named(catalog->host, step->name);
    case STEP_HAS_EVENT:
        return psc_source_count(catalog, step->name) > 0;
    case STEP_SOURCE_COUNT:
        return (double)psc_source_count(catalog, step->name);
    case STEP_CPU_ID:
        return has_cpu_id(catalog->host, step->name);
    default:
        return NAN;
    }
}
