#include "count/group.h"

#include "target/open.h"

#include <string.h>
#include <unistd.h>

/* Intel's codes. Generic events and Arm's cycle counter are mapped onto them. */
enum { CODE_CYCLES = 0x3c, CODE_INSTRUCTIONS = 0xc0, CODE_REF_CYCLES = 0x300, CODE_SLOTS = 0x400 };
enum { RAW_CONTROL_BITS = 0x530000, TOPDOWN_MASK = 0xf0ff, TOPDOWN_CODES = 0x8000 };

/* No PMU has this many counters. */
enum { MAX_TRIAL_SIZE = 128 };

static uint64_t code_of(const struct psc_event_encoding *encoding)
{
    if (encoding->pmu->kind != PMU_CORE || encoding->type == PERF_TYPE_HW_CACHE)
        return 0;
    if (encoding->type != PERF_TYPE_HARDWARE)
        return encoding->config & ~(uint64_t)RAW_CONTROL_BITS;
    switch ((uint32_t)encoding->config) {
    case PERF_COUNT_HW_CPU_CYCLES:
        return CODE_CYCLES;
    case PERF_COUNT_HW_INSTRUCTIONS:
        return CODE_INSTRUCTIONS;
    case PERF_COUNT_HW_REF_CPU_CYCLES:
        return CODE_REF_CYCLES;
    default:
        return 0;
    }
}

bool psc_member_is_topdown(const struct psc_group_member *member, const psc_host *host)
{
    const uint64_t code = code_of(&member->encoding);
    char terms[64];
    return (code == CODE_SLOTS || (code & TOPDOWN_MASK) == TOPDOWN_CODES) &&
           psc_pmu_read(host, member->encoding.pmu, "events/slots", terms, sizeof terms);
}

static int insert_leader(struct psc_group *group, const struct psc_group_member *leader)
{
    if (psc_array_reserve(&group->members, 1) < 0)
        return -ENOMEM;
    memmove(group->members.items + 1, group->members.items, group->members.count++ * sizeof *leader);
    group->members.items[0] = *leader;
    return 0;
}

static int add_topdown(struct psc_group *group, const struct psc_group_member *member)
{
    const bool is_slots = code_of(&member->encoding) == CODE_SLOTS;
    if (!group->is_topdown) {
        struct psc_group_member slots = {.entry = NO_ENTRY, .name = "slots", .encoding = member->encoding};
        slots.encoding.config = CODE_SLOTS;
        if (insert_leader(group, &slots) < 0)
            return -ENOMEM;
        group->is_topdown = true;
    }
    if (!is_slots || group->members.items[0].entry != NO_ENTRY)
        return psc_array_push(&group->members, *member);
    group->members.items[0] = *member;
    return 0;
}

int psc_group_add(struct psc_group *group, const struct psc_group_member *member, const psc_host *host)
{
    const bool is_first_hardware = !group->pmu && psc_member_is_hardware(member);
    if (is_first_hardware)
        group->pmu = member->encoding.pmu;
    group->is_costly |= member->encoding.pmu->kind == PMU_TRACING;

    if (psc_member_is_topdown(member, host))
        return add_topdown(group, member);
    return is_first_hardware ? insert_leader(group, member) : psc_array_push(&group->members, *member);
}

static unsigned fixed_counter_for(uint64_t code, psc_vendor vendor)
{
    if (vendor == PSC_VENDOR_INTEL)
        return code == CODE_CYCLES ? 1 : code == CODE_INSTRUCTIONS ? 2 : code == CODE_REF_CYCLES ? 4 : 0;
    return vendor == PSC_VENDOR_ARM && code == CODE_CYCLES;
}

/* By the number of counters alone, for a group that cannot run on this CPU to show it. */
static bool should_fit(const struct psc_group *group, const psc_host *host)
{
    const psc_host_facts *facts = psc_host_describe(host);
    if (group->pmu->kind != PMU_CORE || group->pmu->general_counters <= 0)
        return true;

    const bool has_watchdog = !facts->nmi_watchdog.no; /* which is a cycles event */
    unsigned fixed_in_use = has_watchdog ? fixed_counter_for(CODE_CYCLES, facts->vendor) : 0;
    int general_in_use = has_watchdog && !fixed_in_use;
    PSC_EACH (member, &group->members) {
        if (!psc_member_is_hardware(member) || member->is_refused || psc_member_is_topdown(member, host))
            continue;
        const unsigned fixed = fixed_counter_for(code_of(&member->encoding), facts->vendor);
        general_in_use += !(fixed & ~fixed_in_use);
        fixed_in_use |= fixed;
    }
    return general_in_use <= group->pmu->general_counters;
}

struct trial {
    psc_config config;
    struct psc_target_place place;
    int fds[MAX_TRIAL_SIZE];
    size_t count;
};

static int open_for_trial(struct trial *trial, const struct psc_group_member *member)
{
    if (trial->count == MAX_TRIAL_SIZE)
        return GROUP_REFUSED;
    struct psc_open_request request = {.config = &trial->config,
                                       .name = member->name,
                                       .encoding = &member->encoding,
                                       .place = trial->place,
                                       .group_fd = trial->count ? trial->fds[0] : -1};
    psc_request_prepare(&request);
    request.attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    const int fd = psc_request_open(&request);
    if (fd < 0)
        return psc_refusal_is_fatal(fd) && fd != -EMFILE ? fd : GROUP_REFUSED;
    trial->fds[trial->count++] = fd;
    return GROUP_RUNS;
}

static int run_trial(const struct trial *trial, const struct psc_group *group)
{
    struct {
        uint64_t count, running;
    } reading = {0};
    const int error = psc_kernel_ioctl(trial->fds[0], PERF_EVENT_IOC_ENABLE, 0);
    const ssize_t length = error ? error : psc_kernel_read(trial->fds[0], &reading, sizeof reading);
    if (length < 0)
        return psc_fail((int)-length, "cannot try out a group on the PMU '%s': %m", group->pmu->name);
    if (length == 0)
        return GROUP_STARVES;
    return reading.running || should_fit(group, psc_catalog_host(trial->config.catalog)) ? GROUP_RUNS
                                                                                         : GROUP_STARVES;
}

static size_t size_of(const struct psc_group *group)
{
    size_t size = 0;
    PSC_EACH (member, &group->members)
        size += psc_member_is_hardware(member) && member->entry != NO_ENTRY;
    return size;
}

/*
 * The kernel checks a new group against an empty PMU, so opening it proves little. The trial pins it:
 * that pushes aside all who take turns, and leaves it unreadable if the rest keep it off for good.
 */
int psc_group_try(const struct psc_group *group, const psc_config *config)
{
    if (!group->pmu)
        return GROUP_RUNS;
    if (config->max_group_size && size_of(group) > config->max_group_size)
        return GROUP_TOO_LARGE;

    struct trial trial = {.config = *config, .place = {.pid = gettid(), .process = getpid(), .cpu = -1}};
    trial.config.pinned = true;
    trial.config.child_threads = trial.config.start_on_exec = false;
    trial.config.debug = NULL;
    if (group->pmu->kind == PMU_PACKAGE)
        trial.place = psc_package_place(group->pmu, 0);

    int verdict = GROUP_RUNS;
    PSC_EACH (member, &group->members) {
        if (verdict == GROUP_RUNS && psc_member_is_hardware(member) && !member->is_refused)
            verdict = open_for_trial(&trial, member);
    }
    if (verdict == GROUP_RUNS && trial.count > 1)
        verdict = run_trial(&trial, group);
    while (trial.count)
        psc_kernel_close(trial.fds[--trial.count]);
    return verdict;
}
