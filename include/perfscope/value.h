/** @file
 * A number with its standing.
 */
#ifndef PERFSCOPE_VALUE_H
#define PERFSCOPE_VALUE_H

#include <perfscope/common.h>

PSC_BEGIN_API

/** How far a value can be trusted, from best to worst. A zeroed #psc_value is "not counted". */
typedef enum psc_status {
    PSC_VALUE_EXACT = -2,  /**< Counted all the time. */
    PSC_VALUE_SCALED,      /**< Counted part of the time, and extrapolated to all of it. */
    PSC_VALUE_NOT_COUNTED, /**< Opened but never ran; or a formula that has no value here. */
    PSC_VALUE_UNAVAILABLE, /**< This machine or user cannot count it. */
} psc_status;

typedef enum psc_value_kind {
    PSC_KIND_EVENT,
    PSC_KIND_TIME,
    PSC_KIND_METRIC,
} psc_value_kind;

/** Where a count came from. Where perf_event_open is restricted, the kernel's own accounts stand in. */
typedef enum psc_value_source {
    PSC_FROM_DEFAULT,   /**< The usual source of that name: for most events, perf_event_open. */
    PSC_FROM_CPU_CLOCK, /**< The CPU-time clock of a thread or process. */
    PSC_FROM_GETRUSAGE,
    PSC_FROM_WAIT4, /**< What the kernel tells a parent about a child that has ended. */
    PSC_FROM_PROC,  /**< The files of a task in /proc. */
} psc_value_source;

/** One event, time or metric. The strings are never NULL. */
typedef struct psc_value {
    const char *name; /**< As it was asked for. */
    const char *unit; /**< "" for a plain count. */
    const char *note; /**< The reason for the standing, and any warning about the event; or "". */
    double value;     /**< NaN unless the status is exact or scaled. */
    double coverage;  /**< The share of the time in which it was counted, from 0 to 1. */
    double spread;    /**< Of a mean over runs: its standard error. Otherwise NaN. */
    uint64_t raw;     /**< An event's count before any scaling or division. */
    psc_status status;
    psc_value_kind kind;
    bool user_only;         /**< What happened in the kernel is left out. Never so for a clock. */
    bool this_thread_only;  /**< Other threads or children worked meanwhile, and are left out. */
    bool includes_overhead; /**< The cost of measuring is a material part of the value. */
    uint8_t source;         /**< A #psc_value_source. A metric has that of an input. */
    uint8_t reserved[4];
    uint64_t run_time; /**< Of an event in a counter's result: for how many nanoseconds it counted. Else 0. */
} psc_value;

/** "exact", "scaled", "not counted" or "unavailable". */
const char *psc_status_name(psc_status status);

/** "default", "CPU-time clock", "getrusage", "wait4" or "/proc". */
const char *psc_value_source_name(psc_value_source source);

PSC_END_API

#endif
