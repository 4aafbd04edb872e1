#include "host/model.h"

#include "base/alloc.h"
#include "base/ascii.h"
#include "base/number.h"

#include <string.h>

#define CPU(name_, description_, core_, family_, ...) \
    { \
        .name = (name_), .description = (description_), .core = CORE_##core_, .family = (family_), \
        .models = __VA_ARGS__ \
    }
#define INTEL(name, description, core, ...) CPU(name, "Intel " description, core, 6, __VA_ARGS__)
#define AMD(name, description, ...) CPU(name, "AMD " description, __VA_ARGS__)
#define ARM(name, description, ...) CPU(name, description, PMUV3, __VA_ARGS__)

/* Where two rows match a CPU, the first counts. */
static const struct psc_cpu_model models[] = {
    INTEL("snb", "Sandy Bridge", SANDY_BRIDGE, "0x2a", .kernel_name = "sandybridge"),
    INTEL("snb_ep", "Sandy Bridge EP", SANDY_BRIDGE, "0x2d", .kernel_name = "sandybridge", .is_server = true),
    INTEL("ivb", "Ivy Bridge", IVY_BRIDGE, "0x3a", .kernel_name = "ivybridge"),
    INTEL("ivb_ep", "Ivy Bridge EP", IVY_BRIDGE, "0x3e", .kernel_name = "ivybridge", .is_server = true),
    INTEL("hsw", "Haswell", HASWELL, "0x3c,0x45,0x46", .kernel_name = "haswell"),
    INTEL("hsw_ep", "Haswell EP", HASWELL, "0x3f", .kernel_name = "haswell", .is_server = true),
    INTEL("bdw", "Broadwell", BROADWELL, "0x3d,0x47", .kernel_name = "broadwell"),
    INTEL("bdw_ep", "Broadwell EP", BROADWELL, "0x4f,0x56", .kernel_name = "broadwell", .is_server = true),
    INTEL("skl", "Skylake to Comet Lake", SKYLAKE, "0x4e,0x5e,0x8e,0x9e,0xa5,0xa6", .kernel_name = "skylake"),
    INTEL("clx", "Cascade Lake", SKYLAKE, "0x55", .first_stepping = 5, .is_server = true),
    INTEL("skx", "Skylake SP", SKYLAKE, "0x55", .kernel_name = "skylake", .is_server = true),
    INTEL("icl", "Ice Lake to Rocket Lake", ICE_LAKE, "0x7d,0x7e,0x8c,0x8d,0xa7", .kernel_name = "icelake"),
    INTEL("icx", "Ice Lake SP", ICE_LAKE, "0x6a,0x6c", .kernel_name = "icelake", .is_server = true),
    INTEL("spr", "Sapphire Rapids", GOLDEN_COVE, "0x8f", .kernel_name = "sapphire_rapids", .is_server = true),
    INTEL("emr", "Emerald Rapids", GOLDEN_COVE, "0xcf", .table = "spr", .is_server = true),
    INTEL("gnr", "Granite Rapids", REDWOOD_COVE, "0xad,0xae", .kernel_name = "granite_rapids",
          .is_server = true),
    INTEL("adl", "Alder Lake and Raptor Lake", GOLDEN_COVE, "0x97,0x9a,0xb7,0xba,0xbf", .table = "adl_glc",
          .kernel_name = "alderlake_hybrid", .small_core = CORE_GRACEMONT, .small_table = "adl_grt"),
    INTEL("mtl", "Meteor Lake", REDWOOD_COVE, "0xaa,0xac,0xb5", .kernel_name = "meteorlake_hybrid",
          .small_core = CORE_CRESTMONT),
    INTEL("lnl", "Lunar Lake", LION_COVE, "0xbd", .kernel_name = "lunarlake_hybrid",
          .small_core = CORE_SKYMONT),
    INTEL("arl", "Arrow Lake", LION_COVE, "0xc6,0xc5", .small_core = CORE_SKYMONT),
    INTEL("adl_n", "Alder Lake N", GRACEMONT, "0xbe", .table = "adl_grt", .kernel_name = "gracemont"),
    INTEL("srf", "Sierra Forest", CRESTMONT, "0xaf,0xb6", .kernel_name = "crestmont", .is_server = true),
    INTEL("core", "Core 2", OTHER_INTEL, "0x0f,0x17,0x1d"),
    INTEL("nhm", "Nehalem", OTHER_INTEL, "0x1a,0x1e,0x1f"),
    INTEL("nhm_ex", "Nehalem EX", OTHER_INTEL, "0x2e"),
    INTEL("wsm", "Westmere", OTHER_INTEL, "0x25"),
    INTEL("wsm_dp", "Westmere DP", OTHER_INTEL, "0x2c,0x2f"),
    INTEL("atom", "Bonnell", OTHER_INTEL, "0x1c,0x26,0x27,0x35,0x36"),
    INTEL("slm", "Silvermont", OTHER_INTEL, "0x37,0x4a,0x4c,0x4d"),
    INTEL("glm", "Goldmont", OTHER_INTEL, "0x5c,0x5f"),
    INTEL("tmt", "Tremont", OTHER_INTEL, "0x86,0x96,0x9c"),
    INTEL("knl", "Knights Landing", OTHER_INTEL, "0x57"),
    INTEL("knm", "Knights Mill", OTHER_INTEL, "0x85"),

    AMD("fam10h", "family 10h Barcelona", K10, 0x10, "2,0-3", .table = "amd64_fam10h_barcelona"),
    AMD("shanghai", "family 10h Shanghai", K10, 0x10, "4-7", .table = "amd64_fam10h_shanghai"),
    AMD("istanbul", "family 10h Istanbul", K10, 0x10, "8-10", .table = "amd64_fam10h_istanbul"),
    AMD("fam11h", "family 11h Turion", OTHER_AMD, 0x11, "0-255", .table = "amd64_fam11h_turion"),
    AMD("fam12h", "family 12h Llano", OTHER_AMD, 0x12, "0-255", .table = "amd64_fam12h_llano"),
    AMD("fam14h", "family 14h Bobcat", OTHER_AMD, 0x14, "0-255", .table = "amd64_fam14h_bobcat"),
    AMD("fam15h", "family 15h Bulldozer", OTHER_AMD, 0x15, "0-255", .table = "amd64_fam15h_interlagos"),
    AMD("fam16h", "family 16h Jaguar", OTHER_AMD, 0x16, "0-255", .table = "amd64_fam16h"),
    AMD("zen1", "Zen and Zen+", ZEN1, 0x17, "0x01,0x00-0x2f,0x50-0x5f", .table = "amd64_fam17h_zen1"),
    AMD("zen2", "Zen 2", ZEN2, 0x17, "0x31,0x30-0xff", .table = "amd64_fam17h_zen2"),
    AMD("zen3", "Zen 3", ZEN3, 0x19, "0x01,0x00-0x0f,0x20-0x5f", .table = "amd64_fam19h_zen3"),
    AMD("zen4", "Zen 4", ZEN4, 0x19, "0x11,0x10-0xff", .table = "amd64_fam19h_zen4"),
    AMD("zen5", "Zen 5", ZEN5, 0x1a, "0x02,0x00-0x4f,0x60-0x7f", .table = "amd64_fam1ah_zen5"),

    ARM("arm_ac53", "Arm Cortex-A53", 0x41, "0xd03"),
    ARM("arm_ac57", "Arm Cortex-A57", 0x41, "0xd07"),
    ARM("arm_ac72", "Arm Cortex-A72", 0x41, "0xd08"),
    ARM("arm_n1", "Arm Neoverse N1", 0x41, "0xd0c"),
    ARM("arm_n2", "Arm Neoverse N2", 0x41, "0xd49"),
    ARM("arm_v1", "Arm Neoverse V1", 0x41, "0xd40"),
    ARM("arm_v2", "Arm Neoverse V2", 0x41, "0xd4f"),
    ARM("pmuv3", "Any Arm core with PMUv3", PSC_UNKNOWN, ""),
};

const struct psc_cpu_model *psc_model_at(size_t index)
{
    return index < PSC_COUNT_OF(models) ? &models[index] : NULL;
}

const struct psc_cpu_model *psc_model_named(const char *name)
{
    for (const struct psc_cpu_model *row = models; row < models + PSC_COUNT_OF(models); row++) {
        if (psc_same_name(name, row->name))
            return row;
    }
    for (const struct psc_cpu_model *row = models; row < models + PSC_COUNT_OF(models); row++) {
        if (row->table && psc_same_name(name, row->table))
            return row;
    }
    return NULL;
}

static bool is_listed(const char *list, int number)
{
    uint64_t first, last;
    while (psc_scan_u64(&list, &first)) {
        last = first;
        if (*list == '-') {
            list++;
            psc_scan_u64(&list, &last);
        }
        if ((uint64_t)number >= first && (uint64_t)number <= last)
            return true;
        list += *list == ',';
    }
    return false;
}

const struct psc_cpu_model *psc_model_of_cpu(psc_vendor vendor, int family, int model, int stepping)
{
    for (const struct psc_cpu_model *row = models; row < models + PSC_COUNT_OF(models); row++) {
        if (psc_core_vendor(row->core) == vendor && row->family == family && is_listed(row->models, model) &&
            (!row->first_stepping || stepping >= row->first_stepping))
            return row;
    }
    return NULL;
}

const struct psc_cpu_model *psc_model_of_kernel_name(const char *kernel_name, bool is_server)
{
    const struct psc_cpu_model *best = NULL;
    for (const struct psc_cpu_model *row = models; row < models + PSC_COUNT_OF(models); row++) {
        if (row->kernel_name && strcmp(row->kernel_name, kernel_name) == 0 &&
            (!best || row->is_server == is_server))
            best = row;
    }
    return best;
}

psc_vendor psc_core_vendor(uint32_t core)
{
    if (core & CORES_INTEL)
        return PSC_VENDOR_INTEL;
    if (core & CORES_AMD)
        return PSC_VENDOR_AMD;
    return core ? PSC_VENDOR_ARM : PSC_VENDOR_UNKNOWN;
}

static const struct counters {
    uint32_t cores;
    int general, fixed;
} counters[] = {
    {CORES(SANDY_BRIDGE, SKYLAKE), 4, 3},
    {CORES(ICE_LAKE, REDWOOD_COVE), 8, 4},
    {CORE_LION_COVE, 10, 4},
    {CORE_GRACEMONT, 6, 3},
    {CORE_CRESTMONT, 8, 3},
    {CORE_SKYMONT, 8, 6},
    {CORE_K10, 4, 0},
    {CORES_ZEN, 6, 0},
    {CORE_PMUV3, 6, 1},
};

static struct counters counters_of(uint32_t core)
{
    for (size_t i = 0; i < PSC_COUNT_OF(counters); i++) {
        if (counters[i].cores & core)
            return counters[i];
    }
    return (struct counters){core, PSC_UNKNOWN, PSC_UNKNOWN};
}

int psc_core_general_counters(uint32_t core)
{
    return counters_of(core).general;
}

int psc_core_fixed_counters(uint32_t core)
{
    return counters_of(core).fixed;
}
