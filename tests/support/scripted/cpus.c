/* What the drivers in arch/x86/events and drivers/perf know of each core. */
#include "kernel.h"

#include <stdio.h>

#define CACHE(cache, operation, result) \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define BOTH(cache, operation, access, miss) \
    {CACHE(cache, operation, ACCESS), access}, \
    { \
        CACHE(cache, operation, MISS), miss \
    }
#define EVENTS(first, last, ...) \
    { \
        first, last, -1, __VA_ARGS__ \
    }
#define UEVENT(code, ...) \
    { \
        (code) & 0xff, (code)&0xff, (code) >> 8, __VA_ARGS__ \
    }

enum {
    LOAD = PEBS_ADDRESS | PEBS_LOAD,
    STORE = PEBS_ADDRESS | PEBS_STORE | PEBS_LEVEL,
    TIMED_LOAD = LOAD | PEBS_LEVEL | PEBS_LATENCY,
    TIMED_STORE = STORE | PEBS_LATENCY,
};

/* Intel */

#define INTEL_EVENTS(ref_cycles) 0x003c, 0x00c0, 0x4f2e, 0x412e, 0x00c4, 0x00c5, 0x013c, 0, 0, ref_cycles
#define INTEL_FORMAT \
    "format/event=config:0-7\nformat/umask=config:8-15\nformat/edge=config:18\nformat/pc=config:19\n" \
    "format/inv=config:23\nformat/cmask=config:24-31\nformat/offcore_rsp=config1:0-63\n" \
    "format/ldlat=config1:0-15\n"
#define BIG_CORE_FILES \
    INTEL_FORMAT "format/frontend=config1:0-23\nevents/mem-loads=event=0xcd,umask=0x1,ldlat=3\n"
#define TOPDOWN_FILES \
    "events/slots=event=0x00,umask=0x4\nevents/topdown-retiring=event=0x00,umask=0x80\n" \
    "events/topdown-bad-spec=event=0x00,umask=0x81\nevents/topdown-fe-bound=event=0x00,umask=0x82\n" \
    "events/topdown-be-bound=event=0x00,umask=0x83\n"
#define FIXED_COUNTERS \
    UEVENT(0x00c0, FIXED(0) | GENERAL, 0), UEVENT(0x003c, FIXED(1) | GENERAL, 0), UEVENT(0x0300, FIXED(2), 0)
#define DATA_ADDRESS_EVENTS \
    UEVENT(0x11d0, 0xf, LOAD), UEVENT(0x12d0, 0xf, STORE), UEVENT(0x21d0, 0xf, LOAD), \
        UEVENT(0x41d0, 0xf, LOAD), UEVENT(0x42d0, 0xf, STORE), UEVENT(0x81d0, 0xf, LOAD), \
        UEVENT(0x82d0, 0xf, STORE), EVENTS(0xd1, 0xd4, 0xf, LOAD)
#define SKYLAKE_CACHE(itlb_loads) \
    BOTH(L1D, READ, 0x81d0, 0x0151), {CACHE(L1D, WRITE, ACCESS), 0x82d0}, {CACHE(L1I, READ, MISS), 0x0283}, \
        BOTH(LL, READ, 0x01b7, 0x01b7), BOTH(LL, WRITE, 0x01b7, 0x01b7), BOTH(DTLB, READ, 0x81d0, 0x0e08), \
        BOTH(DTLB, WRITE, 0x82d0, 0x0e49), BOTH(ITLB, READ, itlb_loads, 0x0e85), \
        BOTH(BPU, READ, 0x00c4, 0x00c5), BOTH(NODE, READ, 0x01b7, 0x01b7), BOTH(NODE, WRITE, 0x01b7, 0x01b7)

static const struct scripted_core skylake = {
    .driver = SCRIPTED_INTEL,
    .counters = 4,
    .generic = {INTEL_EVENTS(0x0300)},
    .cache = (const struct cache_event[]){SKYLAKE_CACHE(0x2085), {0}},
    .files = BIG_CORE_FILES "format/any=config:21\nformat/in_tx=config:32\n"
                            "events/mem-stores=event=0xd0,umask=0x82\n",
    .branches = 32,
    .constraints = (const struct constraint[]){FIXED_COUNTERS,
                                               UEVENT(0x01c0, 0x2, 0),
                                               EVENTS(0xd0, 0xd2, 0xf, 0),
                                               EVENTS(0xcd, 0xcd, 0xf, 0),
                                               {0}},
    .pebs_constraints = (const struct constraint[]){UEVENT(0x01c0, 0x2, 0),
                                                    UEVENT(0x01cd, 0xf, TIMED_LOAD),
                                                    DATA_ADDRESS_EVENTS,
                                                    EVENTS(0x00, 0xff, 0xf, 0),
                                                    {0}},
    .offcore_events = {0x01b7, 0x01bb},
};

static const struct scripted_core ice_lake = {
    .driver = SCRIPTED_INTEL,
    .counters = 8,
    .generic = {INTEL_EVENTS(0x0300)},
    .cache = (const struct cache_event[]){SKYLAKE_CACHE(-1), {0}},
    .files = BIG_CORE_FILES TOPDOWN_FILES "format/in_tx=config:32\nevents/mem-stores=event=0xd0,umask=0x82\n",
    .branches = 32,
    .constraints = (const struct constraint[]){FIXED_COUNTERS,
                                               UEVENT(0x0100, FIXED(0), 0),
                                               UEVENT(0x0400, FIXED(3), 0),
                                               EVENTS(0x03, 0x0a, 0xf, 0),
                                               EVENTS(0x1f, 0x28, 0xf, 0),
                                               EVENTS(0x32, 0x32, 0xf, 0),
                                               EVENTS(0x48, 0x56, 0xf, 0),
                                               EVENTS(0x60, 0x8b, 0xf, 0),
                                               UEVENT(0x04a3, 0xff, 0),
                                               UEVENT(0x10a3, 0xff, 0),
                                               UEVENT(0x14a3, 0xff, 0),
                                               EVENTS(0xa3, 0xa3, 0xf, 0),
                                               EVENTS(0xa8, 0xb0, 0xf, 0),
                                               EVENTS(0xb7, 0xbd, 0xf, 0),
                                               EVENTS(0xd0, 0xe6, 0xf, 0),
                                               EVENTS(0xef, 0xf4, 0xf, 0),
                                               {0}},
    .pebs_constraints =
        (const struct constraint[]){
            UEVENT(0x01c0, FIXED(0), 0), UEVENT(0x01cd, 0xff, TIMED_LOAD), DATA_ADDRESS_EVENTS, {0}},
    .offcore_events = {0x01b7, 0x01bb},
    .topdown_events = 4,
    .has_pebs_for_all = true,
};

static const struct scripted_core golden_cove = {
    .driver = SCRIPTED_INTEL,
    .counters = 8,
    .generic = {INTEL_EVENTS(0x013c)},
    .cache = (const struct cache_event[]){BOTH(L1D, READ, 0x81d0, 0xe124),
                                          {CACHE(L1D, WRITE, ACCESS), 0x82d0},
                                          {CACHE(L1I, READ, MISS), 0xe424},
                                          BOTH(LL, READ, 0x012a, 0x012a),
                                          BOTH(LL, WRITE, 0x012a, 0x012a),
                                          BOTH(DTLB, READ, 0x81d0, 0x0e12),
                                          BOTH(DTLB, WRITE, 0x82d0, 0x0e13),
                                          BOTH(ITLB, READ, -1, 0x0e11),
                                          BOTH(BPU, READ, 0x04c4, 0x04c5),
                                          BOTH(NODE, READ, 0x012a, 0x012a),
                                          {0}},
    .files = BIG_CORE_FILES TOPDOWN_FILES
    "events/mem-stores=event=0xcd,umask=0x2\nevents/mem-loads-aux=event=0x03,umask=0x82\n"
    "events/topdown-heavy-ops=event=0x00,umask=0x84\nevents/topdown-br-mispredict=event=0x00,umask=0x85\n"
    "events/topdown-fetch-lat=event=0x00,umask=0x86\nevents/topdown-mem-bound=event=0x00,umask=0x87\n",
    .branches = 32,
    .constraints = (const struct constraint[]){FIXED_COUNTERS,
                                               UEVENT(0x0100, FIXED(0), 0),
                                               UEVENT(0x013c, FIXED(2) | GENERAL, 0),
                                               UEVENT(0x0400, FIXED(3), 0),
                                               EVENTS(0x2e, 0x2e, 0xff, 0),
                                               EVENTS(0x3c, 0x3c, 0xff, 0),
                                               EVENTS(0x01, 0x8f, 0xf, 0),
                                               UEVENT(0x01a3, 0xf, 0),
                                               UEVENT(0x02a3, 0xf, 0),
                                               UEVENT(0x08a3, 0xf, 0),
                                               UEVENT(0x04a4, 0x1, 0),
                                               UEVENT(0x08a4, 0x1, 0),
                                               UEVENT(0x02cd, 0x1, 0),
                                               EVENTS(0xce, 0xce, 0x1, 0),
                                               EVENTS(0xd0, 0xdf, 0xf, 0),
                                               {0}},
    .pebs_constraints = (const struct constraint[]){EVENTS(0xc0, 0xc0, 0xfe, 0),
                                                    UEVENT(0x01cd, 0xfe, TIMED_LOAD),
                                                    UEVENT(0x02cd, 0x1, TIMED_STORE),
                                                    DATA_ADDRESS_EVENTS,
                                                    {0}},
    .offcore_events = {0x012a, 0x012b},
    .topdown_events = 8,
    .has_pebs_for_all = true,
    .has_precise_distribution = true,
    .has_instruction_latency = true,
    .needs_loads_aux = true,
};

static const struct scripted_core gracemont = {
    .driver = SCRIPTED_INTEL,
    .counters = 6,
    .generic = {INTEL_EVENTS(0x013c)},
    .cache = (const struct cache_event[]){{CACHE(L1D, READ, ACCESS), 0x81d0},
                                          {CACHE(L1D, WRITE, ACCESS), 0x82d0},
                                          BOTH(L1I, READ, 0x0380, 0x0280),
                                          BOTH(LL, READ, 0x01b7, 0x01b7),
                                          BOTH(LL, WRITE, 0x01b7, 0x01b7),
                                          BOTH(DTLB, READ, 0x81d0, 0x0e08),
                                          BOTH(DTLB, WRITE, 0x82d0, 0x0e49),
                                          BOTH(ITLB, READ, -1, 0x0481),
                                          BOTH(BPU, READ, 0x00c4, 0x00c5),
                                          {0}},
    .files = INTEL_FORMAT
    "events/mem-loads=event=0xd0,umask=0x5,ldlat=3\nevents/mem-stores=event=0xd0,umask=0x6\n"
    "events/topdown-retiring=event=0xc2,umask=0x0\nevents/topdown-bad-spec=event=0x73,umask=0x0\n"
    "events/topdown-fe-bound=event=0x71,umask=0x0\nevents/topdown-be-bound=event=0x74,umask=0x0\n",
    .branches = 32,
    .constraints = (const struct constraint[]){FIXED_COUNTERS, UEVENT(0x013c, FIXED(2) | GENERAL, 0), {0}},
    .pebs_constraints = (const struct constraint[]){UEVENT(0x05d0, 0x3, TIMED_LOAD),
                                                    UEVENT(0x06d0, 0x3f, TIMED_STORE),
                                                    EVENTS(0xd0, 0xd1, GENERAL, PEBS_ADDRESS),
                                                    {0}},
    .offcore_events = {0x01b7, 0x02b7},
    .has_pebs_for_all = true,
    .has_precise_distribution = true,
    .has_instruction_latency = true,
};

/* AMD */

static const struct cache_event zen_cache[] = {BOTH(L1D, READ, 0x0040, 0xc860),
                                               {CACHE(L1D, PREFETCH, ACCESS), 0xff5a},
                                               BOTH(L1I, READ, 0x0080, 0x0081),
                                               BOTH(DTLB, READ, 0xff45, 0xf045),
                                               BOTH(ITLB, READ, 0x0084, 0xff85),
                                               BOTH(BPU, READ, 0x00c2, 0x00c3),
                                               {0}};

#define ZEN(generation, branches_, frontend, backend, ref_cycles) \
    { \
        .driver = SCRIPTED_AMD, .counters = 6, .zen = (generation), .branches = (branches_), \
        .cache = zen_cache, \
        .generic = {0x0076, 0x00c0, 0xff60, 0x0964, 0x00c2, 0x00c3, 0, frontend, backend, ref_cycles}, \
        .files = "format/event=config:0-7,32-35\nformat/umask=config:8-15\nformat/edge=config:18\n" \
                 "format/inv=config:23\nformat/cmask=config:24-31\n" \
    }

static const struct scripted_core zen1 = ZEN(1, 0, 0x0287, 0x0187, 0);
static const struct scripted_core zen2 = ZEN(2, 0, 0x00a9, 0, 0);
static const struct scripted_core zen4 = ZEN(4, 16, 0x00a9, 0, 0x100000120);
static const struct scripted_core zen5 = ZEN(5, 16, 0x00a9, 0, 0x100000120);

/* Arm */

static const struct cache_event pmuv3_cache[] = {BOTH(L1D, READ, 0x04, 0x03),
                                                 BOTH(L1I, READ, 0x14, 0x01),
                                                 BOTH(DTLB, READ, 0x25, 0x05),
                                                 BOTH(ITLB, READ, 0x26, 0x02),
                                                 BOTH(LL, READ, 0x36, 0x37),
                                                 BOTH(BPU, READ, 0x12, 0x10),
                                                 {0}};

#define ARM_EVENT(name, code) "events/" #name "=event=" #code "\n"
/* clang-format off */
#define PMUV3_FILES \
    "format/event=config:0-15\nformat/long=config1:0\nformat/rdpmc=config1:1\n" \
    ARM_EVENT(l1i_cache_refill, 0x0001) ARM_EVENT(l1i_tlb_refill, 0x0002) ARM_EVENT(l1d_cache_refill, 0x0003) \
    ARM_EVENT(l1d_cache, 0x0004) ARM_EVENT(l1d_tlb_refill, 0x0005) ARM_EVENT(inst_retired, 0x0008) \
    ARM_EVENT(br_mis_pred, 0x0010) ARM_EVENT(cpu_cycles, 0x0011) ARM_EVENT(br_pred, 0x0012) \
    ARM_EVENT(l1i_cache, 0x0014) ARM_EVENT(inst_spec, 0x001b) ARM_EVENT(bus_cycles, 0x001d) \
    ARM_EVENT(br_retired, 0x0021) ARM_EVENT(br_mis_pred_retired, 0x0022) ARM_EVENT(stall_frontend, 0x0023) \
    ARM_EVENT(stall_backend, 0x0024) ARM_EVENT(l1d_tlb, 0x0025) ARM_EVENT(l1i_tlb, 0x0026) \
    ARM_EVENT(ll_cache_rd, 0x0036) ARM_EVENT(ll_cache_miss_rd, 0x0037)
#define SLOT_FILES \
    ARM_EVENT(op_retired, 0x003a) ARM_EVENT(op_spec, 0x003b) ARM_EVENT(stall, 0x003c) \
    ARM_EVENT(stall_slot_backend, 0x003d) ARM_EVENT(stall_slot_frontend, 0x003e) ARM_EVENT(stall_slot, 0x003f) \
    ARM_EVENT(stall_backend_mem, 0x4005)
/* clang-format on */
#define PMUV3(more_files) \
    { \
        .driver = SCRIPTED_ARM, .counters = 6, .cache = pmuv3_cache, .files = PMUV3_FILES more_files, \
        .generic = {0x11, 0x08, 0x04, 0x03, 0x21, 0x10, 0x1d, 0x23, 0x24, 0}, \
    }

static const struct scripted_core armv8_2 = PMUV3("caps/slots=0x00000000\n");
static const struct scripted_core neoverse_v2 = PMUV3(SLOT_FILES "caps/slots=0x00000008\n");

static const struct scripted_cpu cpus[] = {
    {" skl skx clx ", "skylake", {{"cpu", &skylake}}},
    {" icl icx ", "icelake", {{"cpu", &ice_lake}}},
    {" spr emr ", "sapphire_rapids", {{"cpu", &golden_cove}}},
    {" adl ", "alderlake_hybrid", {{"cpu_core", &golden_cove}, {"cpu_atom", &gracemont}}},
    {" zen1 ", NULL, {{"cpu", &zen1}}},
    {" zen2 zen3 ", NULL, {{"cpu", &zen2}}},
    {" zen4 ", NULL, {{"cpu", &zen4}}},
    {" zen5 ", NULL, {{"cpu", &zen5}}},
    {" arm_n1 ", NULL, {{"armv8_pmuv3_0", &armv8_2}}},
    {" arm_v1 arm_v2 ", NULL, {{"armv8_pmuv3_0", &neoverse_v2}}},
    {" pmuv3 ", NULL, {{"armv8_cortex_a55", &armv8_2}, {"armv8_cortex_a76", &armv8_2}}},
};

const struct scripted_cpu *scripted_cpu_named(const char *name)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        if (strstr(cpus[i].names, word))
            return &cpus[i];
    }
    return NULL;
}
