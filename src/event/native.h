/* Tables that give names a native event on each design of core. */
#ifndef PSC_EVENT_NATIVE_H
#define PSC_EVENT_NATIVE_H

#include "event/names.h"

struct psc_native_event {
    const char *name; /* the generic name or preset */
    uint32_t cores;
    uint64_t config;
    const char *event; /* the vendor's name */
    const char *warning;
    uint64_t config1;
    uint32_t first_kernel, last_kernel; /* 0 for no bound */
};

#define NATIVE(name_, cores_, config_, ...) \
    { \
        .name = (name_), .cores = (cores_), .config = (config_), .event = __VA_ARGS__ \
    }

/* The bits that libpfm4 prints in an x86 code, and that the kernel sets by itself. */
enum { X86_USER = 1 << 16, X86_KERNEL = 1 << 17, X86_ENABLED = 1 << 20 | 1 << 22 };

#define SNB_IVB CORES(SANDY_BRIDGE, IVY_BRIDGE)
#define SNB_TO_BDW CORES(SANDY_BRIDGE, BROADWELL)
#define SNB_TO_SKL CORES(SANDY_BRIDGE, SKYLAKE)

/* The rows of the kernel's generic events, of the presets, and of further vendor names. NULL past the end. */
const struct psc_native_event *psc_meaning_at(size_t index);
const struct psc_native_event *psc_preset_at(size_t index);
const struct psc_native_event *psc_spelling_at(size_t index);

/* Replaces the event, mask and second code of `encoding` where libpfm4's for EVENT:MASK are wrong. */
void psc_correct_vendor_code(const char *name, struct psc_event_encoding *encoding);

/* What the kernel counts for a generic event. */
struct psc_event_meaning {
    const char *name; /* the usual generic name; NULL if the event is not a generic hardware one */
    const struct psc_native_event *row; /* NULL if the tables do not have it */
    bool has_code;
    bool is_refused; /* the kernel is known to have no event for it */
    uint64_t config, config1;
    char buffer[GENERIC_NAME_SIZE];
};

int psc_meaning_find(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                     struct psc_event_meaning *meaning);

/* Turns a generic event of a PMUv3 core into its native one. 1, 0 if the core has none, or an error. */
int psc_make_arm_event_native(const psc_catalog *catalog, struct psc_event_encoding *encoding);

/* False for an optional event that the core lacks. */
bool psc_core_has_native(const psc_host *host, const struct psc_pmu *core,
                         const struct psc_native_event *row);

bool psc_native_holds_for_kernel(const struct psc_native_event *row, uint32_t kernel);

#endif
