/** @file
 * The names that a machine knows: built-in events and metrics, and your own.
 */
#ifndef PERFSCOPE_CATALOG_H
#define PERFSCOPE_CATALOG_H

#include <perfscope/host.h>

PSC_BEGIN_API

/** Once you stop adding to it, any number of threads may share it. */
typedef struct psc_catalog psc_catalog;

/** The built-in names of `host`, or of this machine for NULL. */
psc_catalog *psc_catalog_new(const psc_host *host);

/** Counters and samplers that use `catalog` stay valid. */
void psc_catalog_free(psc_catalog *catalog);

/** The machine that `catalog` answers for. It belongs to `catalog`. */
const psc_host *psc_catalog_host(const psc_catalog *catalog);

/** Limits on input. Past them a call fails at once, with ENAMETOOLONG, E2BIG or EFBIG. */
enum {
    PSC_MAX_NAME_LENGTH = 1024,         /**< Bytes in an event's name, with its terms and modifiers. */
    PSC_MAX_FORMULA_LENGTH = 256 << 10, /**< Bytes in a formula. */
    PSC_MAX_FORMULA_DEPTH = 100,        /**< Nesting of brackets, and of metrics that use metrics. */
    PSC_MAX_METRIC_INPUTS = 256,        /**< Distinct events behind one metric. */
    PSC_MAX_METRIC_STEPS = 4096,        /**< Operands and operators in a metric and those it uses. */
    PSC_MAX_EVENT_FILE_SIZE = 16 << 20, /**< Bytes in an event file. */
};

/** An event by its code. With neither `pmu` nor `has_type` it is a raw event of every core type. */
typedef struct psc_event_definition {
    size_t size;
    const char *pmu;   /**< Its name in sysfs. "uncore_imc" stands for all the boxes uncore_imc_N. */
    const char *terms; /**< Fields of the PMU's format to set as well, such as "event=0xd1,umask=1". */
    const char *description;
    const char *unit;
    uint64_t config, config1, config2;
    double scale;  /**< From counts to `unit`. Default: 1. */
    uint32_t type; /**< As in `struct perf_event_attr`, in place of `pmu`. */
    bool has_type;
    uint8_t reserved[3];
} psc_event_definition;

/**
 * Give an event a name, which any letter case matches. It hides a built-in name, and replaces an
 * earlier definition for the same PMU. The core types of a hybrid CPU can each have their own.
 */
int psc_catalog_define_event(psc_catalog *catalog, const char *name, const psc_event_definition *definition);

/** Computes a metric from the values of its inputs, in their order. NaN means that it has no value. */
typedef double psc_metric_fn(void *context, const double *inputs, size_t count);

/** A metric by a formula, or by `inputs` and `compute`. */
typedef struct psc_metric_definition {
    size_t size;
    const char *formula;    /**< Such as "'branch-misses' / instructions * 1000". */
    const char *inputs;     /**< A list of events, times and metrics, such as "cycles,seconds". */
    psc_metric_fn *compute; /**< Called by the thread that takes a result, if every input has a value. */
    void *context;          /**< For `compute`. It must outlive the counters that use the metric. */
    const char *description;
    const char *unit;
    uint8_t reserved[8];
} psc_metric_definition;

/**
 * Give a metric a name. Its inputs may be defined later. A formula that does not parse is EINVAL, and
 * one that leads back to its own metric is ELOOP.
 */
int psc_catalog_define_metric(psc_catalog *catalog, const char *name,
                              const psc_metric_definition *definition);

/**
 * Add the events and metrics of a CSV or JSON event file, or of all the JSON files in a directory.
 * A bad file changes nothing. The minimal build fails with ENOTSUP.
 */
int psc_catalog_load(psc_catalog *catalog, const char *path);

/**
 * 0 if `name` is an event, time or metric. Otherwise what is wrong with it: ENOENT if it is unknown.
 * It opens nothing. A NULL `catalog` is this machine's.
 */
int psc_catalog_check(const psc_catalog *catalog, const char *name);

PSC_END_API

#endif
