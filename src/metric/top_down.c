/*
 * Top-down analysis to level 2, by the formulas that Intel, AMD and Arm publish for each core.
 *
 * Events are given by code rather than by name, so that these work on CPUs that libpfm4 does not know.
 */
#include "metric/variant.h"

#define MISPREDICTS EVENT(0xc5, 0)
#define MISPREDICTED_SHARE MISPREDICTS " / (" MISPREDICTS " + " STARTS(0xc3, 0x01) ")"

/* Intel before Ice Lake: four slots a cycle, which a thread shares with its sibling while that runs. */
#define FOUR_WIDE CORES(SANDY_BRIDGE, SKYLAKE)
#define SLOTS_4 \
    "(2 * cycles * (1 + " EVENT(0x3c, 0x02) " / " EVENT(0x3c, 0x01) ") if #smt_on else 4 * cycles)"
#define ISSUED EVENT(0x0e, 0x01)
#define RETIRED EVENT(0xc2, 0x02)
#define WASTED(recovery) "(" ISSUED " - " RETIRED " + 4 * " recovery ") / " SLOTS_4
#define MICROCODE RETIRED " / " ISSUED " * " EVENT(0x79, 0x30)
#define STALLS CYCLES(0xa3, 0x04, 4)
#define MEMORY_STALLS CYCLES(0xa3, 0x06, 6)
#define STORE_STALLS EVENT(0xa2, 0x08)
#define FEW_UOPS(mask) \
    "(" CYCLES(0xb1, mask, 1) " - (" CYCLES(0xb1, mask, 3) " if instructions / cycles > 1.8 else " CYCLES( \
        0xb1, mask, 2) "))"
#define MEMORY_SHARE_TO_BROADWELL(few_uops) \
    "'backend-bound' * (" MEMORY_STALLS " + " STORE_STALLS ") / (" STALLS " + " few_uops " + " STORE_STALLS \
    " - (" EVENT(0x5e, 0x01) " if 'fetch-latency' > 0.1 else 0))"
#define MEMORY_SHARE(store_stalls) \
    "'backend-bound' * (" CYCLES(0xa3, 0x14, 20) " + " store_stalls ") / (" STALLS " + " EVENT( \
        0xa6, 0x02) " + retiring * " EVENT(0xa6, 0x04) " + " store_stalls ")"

/* Intel from Ice Lake on counts the slots of each class, with dropped micro-ops among the front end's. */
#define HAS_CLASSES "cpu/topdown-retiring/"
#define HAS_LEVEL_2 "topdown-heavy-ops"
#define SLOTS "('topdown-retiring' + 'topdown-bad-spec' + 'topdown-fe-bound' + 'topdown-be-bound')"
#define COVES CORES(GOLDEN_COVE, REDWOOD_COVE)
#define HYBRID (COVES | CORES_INTEL_SMALL)
#define DROPPED_ON_BIG_CORES "'cpu_core/event=0xad,umask=0x10/'"
#define LESS_DROPPED(class, dropped) "('" class "' - " dropped ") / " SLOTS

#define ZEN CORES(ZEN4, ZEN5)
#define ZEN_RETIRED EVENT(0xc1, 0)
#define ZEN_ROWS(core, width, restarts) \
    ROW("retiring", core, NULL, ZEN_RETIRED " / (" #width " * cycles)"), \
        ROW("bad-speculation", core, NULL, \
            "(" EVENT(0xaa, 0x07) " - " ZEN_RETIRED ") / (" #width " * cycles)"), \
        ROW("frontend-bound", core, NULL, EVENT(0x1a0, 0x01) " / (" #width " * cycles)"), \
        ROW("backend-bound", core, NULL, EVENT(0x1a0, 0x1e) " / (" #width " * cycles)"), \
        ROW("fetch-latency", core, NULL, CYCLES(0x1a0, 0x01, width) " / cycles"), \
        ROW("branch-mispredicts", core, NULL, \
            "'bad-speculation' * " EVENT(0xc3, 0) " / (" EVENT(0xc3, 0) " + " restarts ")")

/* Neoverse N2 before revision r0p3 counts one stalled slot too many in each cycle. */
#define ARM_STALLS(event) \
    "(" event " - cycles if strcmp_cpuid_str(0x410fd490) > strcmp_cpuid_str(0x410fd493) else " event ")"
#define ARM_SHARE(slots) slots " / (#slots * cycles)"
#define ARM_RETIRING(stalls) "op_retired / op_spec * (1 - " ARM_SHARE(stalls) ")"
#define ARM_WASTED(stalls) "(1 - op_retired / op_spec) * (1 - " ARM_SHARE(stalls) ")"
#define ARM_FLUSH(length) #length " * br_mis_pred / cycles"
#define ARM_ROW(name, models_, formula) ROW(name, CORE_PMUV3, "cpu/stall_slot/", formula, .models = (models_))

static const struct psc_metric_variant variants[] = {
    ROW("retiring", FOUR_WIDE, NULL, RETIRED " / " SLOTS_4),
    ROW("bad-speculation", CORE_SKYLAKE, NULL, WASTED(EVENT(0x0d, 0x01))),
    ROW("bad-speculation", FOUR_WIDE, NULL, WASTED(CYCLES(0x0d, 0x03, 1))),
    ROW("frontend-bound", FOUR_WIDE, NULL, EVENT(0x9c, 0x01) " / " SLOTS_4),
    ROW("backend-bound", FOUR_WIDE, NULL, "1 - retiring - 'bad-speculation' - 'frontend-bound'"),
    ROW("heavy-operations", CORE_SKYLAKE, NULL,
        "(" RETIRED " + " EVENT(0xc2, 0x04) " - instructions) / " SLOTS_4),
    ROW("heavy-operations", FOUR_WIDE, NULL, MICROCODE " / " SLOTS_4),
    ROW("branch-mispredicts", FOUR_WIDE, NULL, "'bad-speculation' * " MISPREDICTED_SHARE),
    ROW("fetch-latency", FOUR_WIDE, NULL, "4 * min(cycles, " CYCLES(0x9c, 0x01, 4) ") / " SLOTS_4),
    ROW("memory-bound", CORE_SKYLAKE, NULL, MEMORY_SHARE(EVENT(0xa6, 0x40))),
    ROW("memory-bound", CORE_HASWELL, NULL, MEMORY_SHARE_TO_BROADWELL(FEW_UOPS(0x02) " / (1 + #smt_on)")),
    ROW("memory-bound", FOUR_WIDE, NULL, MEMORY_SHARE_TO_BROADWELL(FEW_UOPS(0x01))),

    ROW("frontend-bound", CORE_ICE_LAKE, HAS_CLASSES, LESS_DROPPED("topdown-fe-bound", EVENT(0x0d, 0x10))),
    ROW("backend-bound", CORE_ICE_LAKE, HAS_CLASSES,
        "('topdown-be-bound' + 5 * " STARTS(0x0d, 0x01) ") / " SLOTS),
    ROW("heavy-operations", CORE_ICE_LAKE, HAS_CLASSES,
        MICROCODE " / " SLOTS
                  " + retiring * (" EVENT(0x56, 0x01) " - " CYCLES(0x56, 0x01, 1) ") / " EVENT(0x79, 0x04)),
    ROW("branch-mispredicts", CORE_ICE_LAKE, HAS_CLASSES, "'bad-speculation' * " MISPREDICTED_SHARE),
    ROW("fetch-latency", CORE_ICE_LAKE, HAS_CLASSES,
        "(5 * " CYCLES(0x9c, 0x01, 5) " - " EVENT(0x0d, 0x10) ") / " SLOTS),
    ROW("memory-bound", CORE_ICE_LAKE, HAS_CLASSES, MEMORY_SHARE(CYCLES(0xa6, 0x40, 2))),

    ROW("frontend-bound", COVES, HAS_CLASSES, LESS_DROPPED("topdown-fe-bound", EVENT(0xad, 0x10))),
    ROW("fetch-latency", COVES, HAS_LEVEL_2, LESS_DROPPED("topdown-fetch-lat", EVENT(0xad, 0x10))),
    ROW("frontend-bound", HYBRID, "cpu_core/topdown-retiring/",
        LESS_DROPPED("topdown-fe-bound", DROPPED_ON_BIG_CORES)),
    ROW("fetch-latency", HYBRID, HAS_LEVEL_2, LESS_DROPPED("topdown-fetch-lat", DROPPED_ON_BIG_CORES)),

    ROW("retiring", 0, HAS_CLASSES, "'topdown-retiring' / " SLOTS),
    ROW("bad-speculation", 0, HAS_CLASSES, "max(0, 1 - retiring - 'frontend-bound' - 'backend-bound')"),
    ROW("frontend-bound", 0, HAS_CLASSES, "'topdown-fe-bound' / " SLOTS),
    ROW("backend-bound", 0, HAS_CLASSES, "'topdown-be-bound' / " SLOTS),
    ROW("heavy-operations", 0, HAS_LEVEL_2, "'topdown-heavy-ops' / " SLOTS),
    ROW("branch-mispredicts", 0, HAS_LEVEL_2, "'topdown-br-mispredict' / " SLOTS),
    ROW("fetch-latency", 0, HAS_LEVEL_2, "'topdown-fetch-lat' / " SLOTS),
    ROW("memory-bound", 0, HAS_LEVEL_2, "'topdown-mem-bound' / " SLOTS),

    ZEN_ROWS(CORE_ZEN4, 6, EVENT(0x96, 0)),
    ZEN_ROWS(CORE_ZEN5, 8, EVENT(0x9f, 0x01)),
    ROW("heavy-operations", ZEN, NULL, "retiring * " EVENT(0x1c2, 0) " / " ZEN_RETIRED),
    ROW("memory-bound", ZEN, NULL, "'backend-bound' * " EVENT(0xd6, 0xa2) " / " EVENT(0xd6, 0x02)),

    ARM_ROW("retiring", "arm_n2 arm_v2", ARM_RETIRING(ARM_STALLS("stall_slot"))),
    ARM_ROW("bad-speculation", "arm_n2 arm_v1 arm_v2",
            ARM_WASTED(ARM_STALLS("stall_slot")) " + " ARM_FLUSH(4)),
    ARM_ROW("frontend-bound", "arm_n2 arm_v2",
            ARM_SHARE(ARM_STALLS("stall_slot_frontend")) " - " ARM_FLUSH(1)),
    ARM_ROW("frontend-bound", "arm_v1", ARM_SHARE("stall_slot_frontend") " - " ARM_FLUSH(4)),
    ARM_ROW("backend-bound", "arm_n2 arm_v2", ARM_SHARE("stall_slot_backend") " - " ARM_FLUSH(3)),
    ARM_ROW("retiring", NULL, ARM_RETIRING("stall_slot")),
    ARM_ROW("bad-speculation", NULL, ARM_WASTED("stall_slot")),
    ARM_ROW("frontend-bound", NULL, ARM_SHARE("stall_slot_frontend")),
    ARM_ROW("backend-bound", NULL, ARM_SHARE("stall_slot_backend")),
};

const struct psc_metric_variant *psc_top_down_variant_at(size_t index)
{
    return index < PSC_COUNT_OF(variants) ? &variants[index] : NULL;
}
