/* The PMUs of a CPU model, for a host that has no sysfs tree or whose kernel hides the core PMU. */
#include "host/internal.h"

#include <linux/perf_event.h>
#include <string.h>

#define SLOTS_CORES CORES(ICE_LAKE, LION_COVE)
#define WIDE_MASK_CORES (CORE_LION_COVE | CORE_SKYMONT)

static const struct psc_built_in_file files[] = {
    {NULL, CORES_INTEL, "format/event", "config:0-7"},
    {NULL, CORES_AMD, "format/event", "config:0-7,32-35"},
    {NULL, CORE_PMUV3, "format/event", "config:0-15"},
    {NULL, CORES_X86 - WIDE_MASK_CORES, "format/umask", "config:8-15"},
    {NULL, WIDE_MASK_CORES, "format/umask", "config:8-15,40-47"},
    {NULL, CORES_X86, "format/edge", "config:18"},
    {NULL, CORES_INTEL, "format/pc", "config:19"},
    {NULL, CORES(OTHER_INTEL, SKYLAKE), "format/any", "config:21"},
    {NULL, CORES_X86, "format/inv", "config:23"},
    {NULL, CORES_X86, "format/cmask", "config:24-31"},
    {NULL, WIDE_MASK_CORES, "format/eq", "config:36"},
    {NULL, CORES_INTEL, "format/offcore_rsp", "config1:0-63"},
    {NULL, CORES_INTEL, "format/ldlat", "config1:0-15"},
    {NULL, CORES(SKYLAKE, LION_COVE), "format/frontend", "config1:0-23"},
    {NULL, CORE_PMUV3, "format/long", "config1:0"},
    {NULL, CORE_PMUV3, "format/rdpmc", "config1:1"},

    {NULL, CORES_INTEL_BIG, "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {NULL, CORES_INTEL_SMALL, "events/mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
    {NULL, CORE_GOLDEN_COVE, "events/mem-loads-aux", "event=0x03,umask=0x82"},
    {NULL, CORES(SANDY_BRIDGE, IVY_BRIDGE) | CORES(GOLDEN_COVE, LION_COVE), "events/mem-stores",
     "event=0xcd,umask=0x2"},
    {NULL, CORES(HASWELL, ICE_LAKE), "events/mem-stores", "event=0xd0,umask=0x82"},
    {NULL, CORES_INTEL_SMALL, "events/mem-stores", "event=0xd0,umask=0x6"},
    {NULL, SLOTS_CORES, "events/slots", "event=0x00,umask=0x4"},
    {NULL, SLOTS_CORES, "events/topdown-retiring", "event=0x00,umask=0x80"},
    {NULL, SLOTS_CORES, "events/topdown-bad-spec", "event=0x00,umask=0x81"},
    {NULL, SLOTS_CORES, "events/topdown-fe-bound", "event=0x00,umask=0x82"},
    {NULL, SLOTS_CORES, "events/topdown-be-bound", "event=0x00,umask=0x83"},
    {NULL, CORES(GOLDEN_COVE, LION_COVE), "events/topdown-heavy-ops", "event=0x00,umask=0x84"},
    {NULL, CORES(GOLDEN_COVE, LION_COVE), "events/topdown-br-mispredict", "event=0x00,umask=0x85"},
    {NULL, CORES(GOLDEN_COVE, LION_COVE), "events/topdown-fetch-lat", "event=0x00,umask=0x86"},
    {NULL, CORES(GOLDEN_COVE, LION_COVE), "events/topdown-mem-bound", "event=0x00,umask=0x87"},
    {NULL, CORE_GRACEMONT, "events/topdown-retiring", "event=0xc2,umask=0x0"},
    {NULL, CORE_CRESTMONT, "events/topdown-retiring", "event=0x72,umask=0x0"},
    {NULL, CORE_SKYMONT, "events/topdown-retiring", "event=0xc2,umask=0x2"},
    {NULL, CORES_INTEL_SMALL, "events/topdown-bad-spec", "event=0x73,umask=0x0"},
    {NULL, CORES(GRACEMONT, CRESTMONT), "events/topdown-fe-bound", "event=0x71,umask=0x0"},
    {NULL, CORE_SKYMONT, "events/topdown-fe-bound", "event=0x9c,umask=0x1"},
    {NULL, CORES(GRACEMONT, CRESTMONT), "events/topdown-be-bound", "event=0x74,umask=0x0"},
    {NULL, CORE_SKYMONT, "events/topdown-be-bound", "event=0xa4,umask=0x2"},

    {"ibs_op", CORES_AMD, "format/cnt_ctl", "config:19"},
    {"ibs_op", CORES(ZEN4, ZEN5), "format/l3missonly", "config:16"},
    {"ibs_fetch", CORES_AMD, "format/rand_en", "config:57"},
    {"ibs_fetch", CORES(ZEN4, ZEN5), "format/l3missonly", "config:59"},
};

const struct psc_built_in_file *psc_built_in_file_after(const struct psc_pmu *pmu,
                                                        const struct psc_built_in_file *last)
{
    for (const struct psc_built_in_file *file = last ? last + 1 : files; file < files + PSC_COUNT_OF(files);
         file++) {
        if ((file->cores & pmu->core) &&
            (file->pmu ? strcmp(file->pmu, pmu->name) == 0 : pmu->kind == PMU_CORE))
            return file;
    }
    return NULL;
}

int psc_host_add_model_pmus(psc_host *host)
{
    /* The kernel numbers the types above PERF_TYPE_MAX as it boots, so those and the CPUs are nominal. */
    const uint32_t core = host->model->core;
    const bool is_hybrid = host->model->small_core, has_ibs = core & CORES(K10, ZEN5);
    const struct {
        const char *name;
        uint32_t type;
        bool exists;
        const char *cpus;
    } pmus[] = {
        {"software", PERF_TYPE_SOFTWARE, true, ""},
        {"tracepoint", PERF_TYPE_TRACEPOINT, true, ""},
        {"breakpoint", PERF_TYPE_BREAKPOINT, true, ""},
        {"cpu", PERF_TYPE_RAW, (core & CORES_X86) && !is_hybrid, ""},
        {"armv8_pmuv3", PERF_TYPE_RAW, core == CORE_PMUV3, ""},
        {"cpu_core", PERF_TYPE_RAW, is_hybrid, "0-1"},
        {"cpu_atom", 10, is_hybrid, "2-3"},
        {"ibs_fetch", 10, has_ibs, ""},
        {"ibs_op", 11, has_ibs, ""},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(pmus); i++) {
        if (!pmus[i].exists)
            continue;
        struct psc_pmu *pmu = psc_host_add_pmu(host, pmus[i].name, pmus[i].type);
        if (!pmu || psc_cpu_list_parse(&pmu->cpus, pmus[i].cpus) < 0)
            return -ENOMEM;
    }
    return 0;
}
