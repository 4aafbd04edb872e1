#include "count/live_group.h"

#include "target/open.h"

#include <string.h>
#include <unistd.h>

/*
 * A group is opened one event at a time, and tears if another thread exits or creates a child in between.
 * The kernel then refuses the next member (the leader may have moved to the child), or every read() for as
 * long as the child with half a group lives. Opening it again mends that, or shows that the thread is gone.
 */
enum { TORN = 1, MAX_ATTEMPTS = 50 };

struct attempt {
    struct psc_live_group *group;
    const psc_config *config;
    struct psc_refusals *refusals;
    bool may_tear, is_last;
    bool reads_registers;
};

/* Refusals */

static int mark_unavailable(struct psc_refusals *refusals, size_t entry, const char *reason)
{
    if (entry == NO_ENTRY || refusals->reasons[entry])
        return 0;
    refusals->reasons[entry] = psc_pool_keep(refusals->pool, reason);
    return refusals->reasons[entry] ? 0 : -ENOMEM;
}

/* Of "cannot open 'name': cause", the cause: a note stands beside its name, and many names share one. */
static const char *cause_in(const char *message)
{
    const char *end_of_name = strstr(message, "': ");
    return end_of_name ? end_of_name + strlen("': ") : message;
}

int psc_refuse(struct psc_refusals *refusals, size_t entry, int error)
{
    if (!refusals->keeps_going || psc_refusal_is_fatal(error))
        return error;
    return mark_unavailable(refusals, entry, cause_in(psc_last_error()));
}

/* Opening */

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The kernel accepts exclusions on its clocks, but applies them only to samples. */
static void describe_levels(struct psc_live_event *event, const struct open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    if (!is_clock(attr)) {
        event->is_user_only = attr->exclude_kernel;
        event->caveat = request->kernel_refused ? psc_user_only_note : NULL;
    } else if (attr->exclude_user || (attr->exclude_kernel && !request->kernel_refused)) {
        event->caveat = "a clock runs in user space and in the kernel, whichever is excluded";
    }
}

static int open_member(struct attempt *attempt, const struct psc_group_member *member)
{
    struct psc_live_group *group = attempt->group;
    if (member->entry != NO_ENTRY && attempt->refusals->reasons[member->entry])
        return 0;
    struct open_request request = {.config = attempt->config,
                                   .name = member->name,
                                   .encoding = &member->encoding,
                                   .place = group->place,
                                   .group_fd = group->fd};
    psc_request_prepare(&request);
    request.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                               (group->is_single ? 0 : PERF_FORMAT_GROUP);
    attempt->reads_registers = attempt->reads_registers && member->encoding.pmu->kind == PMU_CORE &&
                               psc_user_read_request(&request.attr);

    const int fd = psc_request_open(&request);
    const bool seems_torn = (fd == -EINVAL || fd == -ENODEV) && group->fd >= 0 && !member->is_refused;
    if (seems_torn && attempt->may_tear && !attempt->is_last)
        return TORN;
    if (fd < 0)
        return psc_refuse(attempt->refusals, member->entry, fd);
    if (psc_request_cannot_fire(&request)) {
        psc_kernel_close(fd);
        return mark_unavailable(attempt->refusals, member->entry, psc_cannot_fire_note);
    }
    if (group->fd < 0) {
        group->fd = fd;
        group->is_on = request.attr.enable_on_exec; /* and so not ours to turn on */
    }
    struct psc_live_event *event = &group->events.items[group->events.count++];
    *event = (struct psc_live_event){.fd = fd, .entry = member->entry, .scale = member->encoding.scale};
    describe_levels(event, &request);
    return 0;
}

static int check_is_whole(const struct psc_live_group *group)
{
    uint64_t words[COUNT_WORDS + PSC_MAX_ENTRIES + 1];
    return psc_kernel_read(group->fd, words, sizeof words) == -ECHILD ? TORN : 0;
}

static void unmap_pages(const struct psc_live_group *group)
{
    for (struct perf_event_mmap_page **page = group->pages; page && *page; page++)
        psc_user_read_unmap(*page);
}

/* All or none. */
static int map_pages(struct psc_live_group *group)
{
    group->pages = psc_calloc(group->events.count + 1, sizeof *group->pages);
    if (!group->pages)
        return -ENOMEM;
    size_t mapped = 0;
    while (mapped < group->events.count &&
           (group->pages[mapped] = psc_user_read_map(group->events.items[mapped].fd)))
        mapped++;
    if (mapped < group->events.count) {
        unmap_pages(group);
        free(group->pages);
        group->pages = NULL;
    }
    return 0;
}

static int open_members(struct attempt *attempt, const struct psc_group *planned)
{
    struct psc_live_group *group = attempt->group;
    int error = psc_array_reserve(&group->events, planned->members.count);
    PSC_EACH (member, &planned->members)
        error = error ? error : open_member(attempt, member);
    if (!error && group->events.count > 1 && attempt->may_tear)
        error = check_is_whole(group);
    if (!error && group->events.count && attempt->reads_registers)
        error = map_pages(group);
    if (error || group->events.count == 0)
        psc_live_group_discard(group);
    return error;
}

int psc_live_group_open(struct psc_live_group *group, const struct psc_count_plan *plan,
                        const struct psc_group *planned, struct place place, struct psc_refusals *refusals)
{
    const psc_config *config = plan->config;
    const bool is_task = place.process != -1, is_caller = is_task && place.pid == gettid();
    const bool is_core_type = planned->pmu && planned->pmu->kind == PMU_CORE && plan->core_types > 1;
    const struct psc_live_group closed = {.fd = -1,
                                          .pmu = planned->pmu,
                                          .place = place,
                                          .is_costly = planned->is_costly,
                                          .is_single = planned->members.count == 1,
                                          .is_own_thread = is_caller && !config->start_on_exec,
                                          .is_confined = is_task && (place.cpu != -1 || is_core_type)};

    /* The registers hold nothing of other threads or of children, and top-down's are packed fractions. */
    const bool reads_registers =
        closed.is_own_thread && !config->child_threads && !config->exclude_user_reads && !planned->is_topdown;
    const bool may_tear = is_task && !is_caller;
    for (int number = 1; number <= MAX_ATTEMPTS; number++) {
        *group = closed;
        struct attempt attempt = {group, config, refusals, may_tear, number == MAX_ATTEMPTS, reads_registers};
        const int error = open_members(&attempt, planned);
        if (error != TORN)
            return error;
    }
    return psc_fail(EAGAIN,
                    "cannot open a group on thread %d: it creates children faster than the group can be "
                    "opened; try again, or give each event a group of its own",
                    place.pid);
}

void psc_live_group_close(struct psc_live_group *group, bool is_mapped)
{
    if (is_mapped)
        unmap_pages(group);
    free(group->pages);
    group->pages = NULL;
    for (size_t i = group->events.count; i > 0; i--)
        psc_kernel_close(group->events.items[i - 1].fd);
}

void psc_live_group_discard(struct psc_live_group *group)
{
    psc_live_group_close(group, true);
    psc_array_release(&group->events);
}
