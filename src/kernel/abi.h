/* The perf ABI, with the parts that the headers of RHEL 8 and Linux 5.15 lack. */
#ifndef PSC_KERNEL_ABI_H
#define PSC_KERNEL_ABI_H

#include <linux/perf_event.h>

/* Of the attributes in our files: that of Linux 5.13, or the smaller one that the headers know. */
enum { PSC_PERF_ATTR_SIZE = sizeof(struct perf_event_attr) < 128 ? sizeof(struct perf_event_attr) : 128 };

enum {
    PSC_PERF_COUNT_SW_CGROUP_SWITCHES = 11,      /* Linux 5.13 */
    PSC_PERF_FORMAT_LOST = 1U << 4,              /* 6.0 */
    PSC_PERF_SAMPLE_BRANCH_PRIV_SAVE = 1U << 18, /* 6.1 */
    PSC_PERF_SAMPLE_BRANCH_COUNTERS = 1U << 19,  /* 6.8 */
};

/* Since Linux 6.19, in a callchain: a cookie follows, in place of the user addresses. */
#define PSC_PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640)

#endif
