/** @file
 * Asking about names: which there are, what the kernel is given for them, and what they really count.
 *
 * Each call takes NULL for the catalog of this machine.
 *
 * libpfm4 has the names of a CPU other than this one only if `LIBPFM_ENCODE_INACTIVE=1` is in the
 * environment before it starts. The library never sets that; the tool does.
 */
#ifndef PERFSCOPE_EVENT_H
#define PERFSCOPE_EVENT_H

#include <perfscope/catalog.h>
#include <perfscope/output.h>
#include <perfscope/value.h>

PSC_BEGIN_API

/** Descriptions of names. It never changes, so any number of threads may share it. */
typedef struct psc_listing psc_listing;

/** What one PMU is asked for. The strings are never NULL. */
typedef struct psc_encoding {
    const char *event;           /**< The name that it encodes: for a metric, one of its inputs. */
    const char *pmu;             /**< As sysfs names it. */
    const char *pmu_description; /**< From libpfm4, such as "Intel Sandy Bridge"; or "". */
    const char *cpus;            /**< The CPUs on which it is opened, or "" for any. */
    const char *native;          /**< The vendor's name for what is counted, or "". */
    /** As libpfm4 prints them. None for a generic hardware event whose native event is not known. */
    const uint64_t *codes;
    size_t code_count;
    uint64_t config, config1, config2; /**< As in `struct perf_event_attr`. */
    double scale;                      /**< From counts to the event's unit. */
    uint32_t type;
    int32_t precise_ip;
    int32_t index; /**< libpfm4's number for the event, or #PSC_UNKNOWN. */
    bool exclude_user, exclude_kernel, exclude_hypervisor;
    uint8_t reserved[1];
} psc_encoding;

/** A unit mask or a modifier of one of libpfm4's events. The strings are never NULL. */
typedef struct psc_attribute {
    const char *name;
    const char *description;
    const char *same_as; /**< The attributes that this one is short for, or "". */
    uint64_t code;
    bool is_mask;      /**< Otherwise it is a modifier. */
    bool is_default;   /**< A mask that holds where none is named. */
    bool is_precise;   /**< A mask that can be sampled without skid. */
    bool takes_number; /**< A modifier that is more than on or off. */
    uint8_t reserved[4];
} psc_attribute;

/** One event, time or metric. The strings are never NULL. */
typedef struct psc_entry {
    const char *name;
    const char *pmu; /**< A PMU, a table of libpfm4, or hardware, cache, software, time, preset or metric. */
    const char *description;
    const char *same_as; /**< Up to 12 other names for the same, with ", " between them. */
    const char *unit;
    const char *formula;
    const char *note;                     /**< How the name misleads on this host, or "". */
    const char *history;                  /**< How it misleads with other kernels, or "". */
    const char *problem;                  /**< Why it is not available or does not open, or "". */
    const psc_encoding *const *encodings; /**< One for each core type or box. Their counts add up. */
    size_t encoding_count;
    const psc_attribute *const *attributes;
    size_t attribute_count;
    uint64_t code; /**< The event select of one of libpfm4's events, else 0. */
    psc_value_kind kind;
    psc_flag opens;    /**< Whether this user can count it here. Of another machine: no, or unknown. */
    bool is_available; /**< False if the host is known to have nothing for it. */
    bool is_precise;   /**< libpfm4 says that it can be sampled without skid. */
} psc_entry;

typedef struct psc_list_options {
    size_t size;
    /**
     * Part of a name, PMU or description, in any letter case. With `*`, `?` or `[`: a glob for names. Or one
     * of perf's classes: hw, sw, hwcache, pmu. `|` separates several patterns.
     */
    const char *pattern;
    bool include_unavailable; /**< Also the presets, metrics and defined events that the host cannot have. */
    bool exclude_probes;      /**< Open nothing, and leave `opens` unknown. */
    uint8_t reserved[6];
} psc_list_options;

/**
 * The names that `catalog` knows. Each name is one that a counter accepts.
 * On this machine each is opened for a moment, apart from tracepoints, which take long to close.
 */
psc_listing *psc_catalog_list(const psc_catalog *catalog, const psc_list_options *options);

/** The encodings of a list such as "cycles:u,LD_BLOCKS:ALL_BLOCK". An unavailable name is ENOTSUP. */
psc_listing *psc_catalog_encode(const psc_catalog *catalog, const char *names);

/** Like psc_catalog_encode(), with the other names of each code, the warnings, and whether it opens. */
psc_listing *psc_catalog_explain(const psc_catalog *catalog, const char *names);

/** 0 if this user can count an event or metric on this machine now; else the refusal, with its cause. */
int psc_catalog_probe(const psc_catalog *catalog, const char *name);

size_t psc_listing_count(const psc_listing *listing);

/** NULL past the end. The entry and all that it points to belong to `listing`. */
const psc_entry *psc_listing_at(const psc_listing *listing, size_t index);

/** As a table (the default), CSV or JSON, laid out as by the command of the call that made `listing`. */
int psc_listing_write(const psc_listing *listing, FILE *stream, const psc_output *output);

void psc_listing_free(psc_listing *listing);

PSC_END_API

#endif
