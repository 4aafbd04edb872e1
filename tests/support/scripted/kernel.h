/* The inside of the scripted kernel. */
#ifndef PSC_SCRIPTED_KERNEL_H
#define PSC_SCRIPTED_KERNEL_H

#include "support/scripted.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define BIT(number) (UINT64_C(1) << (number))
#define LINUX(major, minor) ((major)*1000 + (minor))

enum { MAX_EVENTS = 4096, MAX_PMUS = 64, MILLISECOND = 1000000, FORMAT_LOST = 1 << 4 };
enum { MAX_SAMPLE_RATE = 100000, MAX_STACK = 127 };

/* Counters are numbered as in Intel's driver: general ones, fixed ones, and the parts of PERF_METRICS. */
#define GENERAL UINT64_C(0xffffffff)
#define FIXED(number) BIT(32 + (number))
#define METRIC(number) BIT(48 + (number))

enum { PEBS_ADDRESS = 1, PEBS_LOAD = 2, PEBS_STORE = 4, PEBS_LEVEL = 8, PEBS_LATENCY = 16 };
enum { NO_REGISTER, OFFCORE_REGISTER, LATENCY_REGISTER, FRONTEND_REGISTER };

/* The counters for the events from `first` to `last`. A list of them ends with zeros. */
struct constraint {
    unsigned first, last;
    int umask; /* -1 for any */
    uint64_t counters;
    unsigned pebs;
};

/* A list of them ends with a `code` of 0. */
struct cache_event {
    uint64_t config;
    int64_t code; /* -1 for an event that makes no sense */
};

struct scripted_core {
    enum scripted_driver driver;
    int counters;
    uint64_t generic[PERF_COUNT_HW_MAX];
    const struct cache_event *cache;
    const char *files; /* lines of PATH=TEXT for sysfs */
    int branches;      /* the depth of its LBR */

    const struct constraint *constraints, *pebs_constraints;
    unsigned offcore_events[2];
    int topdown_events;
    bool has_pebs_for_all;
    bool has_precise_distribution; /* precise_ip 3 takes counter 0, and a period of 128 or more */
    bool has_instruction_latency;
    bool needs_loads_aux;

    int zen;
};

struct scripted_cpu {
    const char *names; /* each between spaces */
    const char *kernel_name;
    struct {
        const char *name;
        const struct scripted_core *core;
    } pmus[2];
};

const struct scripted_cpu *scripted_cpu_named(const char *name);

extern pthread_mutex_t scripted_lock;
extern struct scripted_kernel {
    struct scripted_machine machine;
    const struct scripted_cpu *cpu;
    int version;
    struct scripted_pmu pmus[MAX_PMUS];
    size_t pmu_count;
    struct scripted_event *events[MAX_EVENTS];
    size_t event_count, request_count, read_count, mapped_bytes;
    int task_cpu;
    uint64_t now, last_turn;
} scripted;

#define EACH_EVENT(event) \
    for (struct scripted_event **at_ = scripted.events, *(event); \
         at_ < scripted.events + scripted.event_count && ((event) = *at_); at_++)

/* sysfs.c */
void scripted_publish_sysfs(const char *root);
void scripted_register_pmus(const char *root);

/* open.c: 0, or the negative errno with which Linux refuses the event. Sets its `pmu` and `hardware`. */
int scripted_admit(struct scripted_event *event);
bool scripted_allows(int paranoid);

/* drivers.c: a PMU's event_init. It may change the type and config in `attr`, and pass with -ENOENT. */
int scripted_init_event(struct scripted_event *event, struct perf_event_attr *attr);
int scripted_check_period(const struct scripted_event *event, uint64_t period);
struct scripted_hardware scripted_watchdog(const struct scripted_pmu *pmu);

/* schedule.c */
bool scripted_is_hardware(const struct scripted_event *event);
const struct scripted_pmu *scripted_pmu_of_group(const struct scripted_event *leader);
bool scripted_group_fits(const struct scripted_event *joining);
void scripted_pass_time(uint64_t nanoseconds);
void scripted_catch_up(void);

/* records.c */
size_t scripted_read_values(const struct scripted_event *event, uint64_t *words);
void scripted_take_sample(struct scripted_event *event, int cpu);

/* user_page.c */
void scripted_update_page(const struct scripted_event *event);
void scripted_stop_trapping(void);

#endif
