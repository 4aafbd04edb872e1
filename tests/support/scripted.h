/*
 * A scripted kernel, for PMUs that the test machine lacks. A test that lists scripted_kernel among its
 * libraries gets it in place of src/kernel/syscall.c.
 *
 * Its rules follow the source of Linux 6.1 and 6.12, and the later changes to IBS. It shares no parser,
 * table or struct with the library, so that it does not share the library's mistakes.
 *
 * Time passes only in scripted_run(), and for a nanosecond at each enable. Descriptors are eventfds and
 * mappings are plain memory, so both can be polled, filled and leaked like real ones.
 */
#ifndef PSC_SCRIPTED_H
#define PSC_SCRIPTED_H

#include <perfscope/catalog.h>

#include <linux/perf_event.h>
#include <sys/types.h>

enum { SCRIPTED_MAX_CPUS = 512 };

enum scripted_driver {
    SCRIPTED_SOFTWARE, /* also tracepoints */
    SCRIPTED_BREAKPOINT,
    SCRIPTED_INTEL,
    SCRIPTED_AMD,
    SCRIPTED_ARM,
    SCRIPTED_IBS_OP,
    SCRIPTED_IBS_FETCH,
    SCRIPTED_UNCORE, /* also RAPL */
};

struct scripted_pmu {
    char name[64];
    uint32_t type;
    enum scripted_driver driver;
    const struct scripted_core *core; /* NULL unless it is the PMU of a CPU core */
    int counters;                     /* general ones */
    bool cpus[SCRIPTED_MAX_CPUS];     /* where it can count */
    int cpu_count;
};

/* What a driver makes of an event's attributes. */
struct scripted_hardware {
    uint64_t code;     /* the native event, also of a generic one */
    uint64_t counters; /* a bit for each counter that can take it; 0 if it needs none */
    uint64_t extra;    /* the value of its offcore, load-latency or front-end register */
    int extra_register;
    unsigned pebs; /* what its PEBS records hold */
    bool is_pair;  /* it takes two of AMD's counters */
    bool is_dead;  /* it opens, and never counts */
};

struct scripted_event {
    int fd;
    uint64_t id;
    struct perf_event_attr attr; /* as the caller gave it */
    pid_t pid;
    int cpu;
    const struct scripted_pmu *pmu; /* the one that took it, which for AMD's precise cycles is ibs_op */
    struct scripted_hardware hardware;
    struct scripted_event *leader; /* itself, for a leader */
    struct scripted_event *output; /* after PERF_EVENT_IOC_SET_OUTPUT */
    uint64_t turn;                 /* of the groups that wait for counters, the lowest goes first */
    bool is_enabled, is_on_pmu, is_in_error;
    uint64_t count, time_enabled, time_running, lost;
    struct perf_event_mmap_page *page; /* NULL until it is mapped */
    size_t mapped_size;
};

struct scripted_machine {
    const char *cpu;    /* as psc_host_options takes it; "pmuv3" is a Cortex-A55 beside a Cortex-A76 */
    const char *kernel; /* default "6.12" */
    const char *sysfs;  /* a tree of the public test data; default: the one that this kernel publishes */

    int general_counters; /* of each core PMU but cpu_atom; default: as many as the CPU has */
    bool lacks_e_cores;   /* Alder Lake with cpu_atom registered, and no CPU behind it */
    bool is_guest;        /* under KVM, without PEBS, LBR, the offcore registers or PERF_METRICS */
    bool has_watchdog;    /* a pinned cycles event on every CPU */

    bool is_unprivileged;
    int paranoid;      /* default 2 */
    int seccomp_error; /* if not 0, every perf_event_open fails with this errno */

    bool allows_user_reads;  /* see scripted_trap_rdpmc() */
    size_t map_budget;       /* bytes that may be mapped before EPERM; default: no limit */
    uint64_t running_excess; /* nanoseconds by which time_running gains on time_enabled in each run */

    /* If not NULL, each sampling event takes a sample each millisecond, of a load from this address. */
    const void *sampled_address;

    /* If not 0, a child that has called exec is found to have run for so many milliseconds on each core type.
     */
    unsigned child_milliseconds;

    /* For programs that know nothing of scripted_run(): each call finds that their CPU time has passed here
     * too. */
    bool follows_cpu_time;

    /* More rules, asked after the built-in ones: 0, or the negative errno to refuse the event with. */
    int (*rule)(const struct scripted_event *event);

    /* Events per nanosecond on `cpu`; default 1. */
    uint64_t (*rate)(const struct scripted_event *event, int cpu);
};

/* Forgets the last machine, and returns a catalog of this one for the config. Skips without the tree. */
psc_catalog *scripted_boot(const struct scripted_machine *machine);

/* The catalog of the latest boot. */
psc_catalog *scripted_catalog(void);

/* A host that describes the running machine, for psc_host_free(). */
psc_host *scripted_host(void);

/* Frees the catalog, and fails the test if an event is still open or mapped. */
void scripted_shutdown(void);

/* Every task runs on `cpu` for so long, while the other CPUs count too. Groups rotate each millisecond. */
void scripted_run(int cpu, unsigned milliseconds);

/* scripted_run() on the first CPU of each core type. */
void scripted_run_on_each_core_type(unsigned milliseconds);

/* The task calls exec, which enables the events that wait for that. */
void scripted_exec(pid_t pid);

/* NULL where there is none. */
const struct scripted_pmu *scripted_pmu_named(const char *name);

/* The open events, oldest first. NULL past the end. */
struct scripted_event *scripted_event_at(size_t index);

/* Makes the event's descriptor readable, as a ring that passes its watermark does. */
void scripted_wake(const struct scripted_event *event);

/* Every call of perf_event_open since the boot. NULL past the end. */
struct scripted_request {
    struct perf_event_attr attr;
    pid_t pid;
    int cpu, group_fd;
    int result; /* a descriptor or a negative errno */
};

const struct scripted_request *scripted_request_at(size_t index);

/* The calls of read() since the boot. */
size_t scripted_read_count(void);

/*
 * Until the shutdown, answers the rdpmc instruction from the scripted counters, which are 48 bits wide
 * and negative as Linux programs them, and rdtsc from the scripted time. `before`, if not NULL, runs
 * ahead of each rdpmc. False where the instructions cannot be trapped.
 */
bool scripted_trap_rdpmc(void (*before)(void));

#endif
