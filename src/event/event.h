/* Names to encodings: the one resolver behind counters, triggers, metrics and the tool. */
#ifndef PSC_EVENT_EVENT_H
#define PSC_EVENT_EVENT_H

#include "host/host.h"

#include <perfscope/catalog.h>

/* What one PMU is asked for. */
struct psc_event_encoding {
    const struct psc_pmu *pmu; /* never NULL: a PMU that the host lacks has a stand-in. Owned by the host */
    uint32_t type;
    uint64_t config, config1, config2; /* a watchpoint has its address and length in the last two */
    uint32_t watchpoint_access;        /* HW_BREAKPOINT_* */
    uint64_t period, frequency;        /* from the terms `period=` and `freq=`, else 0 */
    double scale;                      /* from counts to `unit` */
    int precise_ip;                    /* from `:p`, else 0 */
    bool highest_precision;            /* `:P` */
    bool pinned;                       /* `:D` */
    bool names_privilege;              /* `:u`, `:k` or `:h` was given, and overrides the config's */
    bool exclude_user, exclude_kernel, exclude_hypervisor, exclude_guest, exclude_host, exclude_idle;
};

/* The halves of a task's CPU time. No perf event counts them, so only counters can. */
enum psc_cpu_time { CPU_TIME_NONE, CPU_TIME_USER, CPU_TIME_SYSTEM };

struct psc_event {
    char *name;                 /* as it was typed, or its `name=` term */
    char *unit;                 /* NULL for a plain count */
    char *note;                 /* NULL, or how this name misleads on this host */
    char *unavailable;          /* NULL, or why this host has no encoding for a name that is known */
    double per_nanosecond;      /* not 0 for a time event, which has no encodings: 1e-9 for seconds */
    enum psc_cpu_time cpu_time; /* if set, it is also `unavailable` */
    /* One for each core type or uncore box. Their counts add up. */
    PSC_ARRAY(struct psc_event_encoding) encodings;
};

/* One name. -ENOENT, with near matches in the message, if it is unknown. */
int psc_event_resolve(const psc_catalog *catalog, const char *name, struct psc_event *event);

/* The same without near matches, whose search goes through every name. For trying many names. */
int psc_event_resolve_tersely(const psc_catalog *catalog, const char *name, struct psc_event *event);

typedef int resolve_fn(const psc_catalog *catalog, const char *name, struct psc_event *event);

/* What the source of a name knows beyond the encodings. */
enum { MAX_VENDOR_CODES = 8 };

struct psc_vendor_codes {
    uint64_t codes[MAX_VENDOR_CODES];
    size_t count;      /* 0 where the source is not libpfm4 */
    int event;         /* libpfm4's index */
    const char *table; /* its description of the PMU */
};

struct psc_event_origins {
    struct psc_event_origin {
        struct psc_event_encoding encoding; /* as the source gave it; terms may have changed it since */
        char *native;                       /* the vendor's name for the event */
        struct psc_vendor_codes vendor;
    } * items;
    size_t count, capacity;
};

/* The same, and fills an empty list of traces, which is to be released also after a failure. */
int psc_event_trace(const psc_catalog *catalog, const char *name, struct psc_event *event,
                    struct psc_event_origins *traces);
void psc_traces_release(struct psc_event_origins *traces);

void psc_event_release(struct psc_event *event);

/* A list such as "a,{b,cpu/x=1,y=2/}:u" taken apart. A group's modifiers move to its members. */
struct psc_name_list {
    struct listed_name {
        char *name;
        unsigned group; /* 0 outside braces; else the number of its braces, from 1 */
    } * items;
    size_t count, capacity;
};

int psc_name_list_parse(struct psc_name_list *list, const char *text);

/*
 * Replaces each group of metrics, such as "TopdownL1", with its members, and each pattern of tracepoints,
 * such as "sched:*", with its matches. -ENOENT if a pattern has none.
 */
int psc_name_list_expand(struct psc_name_list *list, const psc_catalog *catalog);
void psc_name_list_release(struct psc_name_list *list);

/* Another reference to `catalog`, or for NULL a catalog of this machine. For psc_catalog_free(). */
psc_catalog *psc_catalog_retain(const psc_catalog *catalog);

#endif
