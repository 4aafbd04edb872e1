#include "count/live_group.h"

#include "count/usage_group.h"
#include "target/refusal.h"

#include <string.h>
#include <unistd.h>

/*
 * A group is opened one event at a time, and tears if another thread exits or creates a child in between.
 * The kernel then refuses the next member (the leader may have moved to the child), or every read() for as
 * long as the child with half a group lives. Opening it again mends that, or shows that the thread is gone.
 */
enum { TORN = 1, MAX_ATTEMPTS = 50 };

const char psc_kernel_hidden_note[] = "kernel.perf_event_paranoid limits the event to user space";

struct attempt {
    struct psc_live_group *group;
    const psc_config *config;
    struct psc_refusals *refusals;
    bool may_tear, is_last;
    bool reads_registers;
};

/* Refusals */

static int keep_reason(struct psc_refusals *refusals, const char **reasons, size_t entry, const char *reason)
{
    if (entry == NO_ENTRY || reasons[entry])
        return 0;
    reasons[entry] = psc_strset_intern(refusals->strings, reason);
    return reasons[entry] ? 0 : -ENOMEM;
}

int psc_refuse(struct psc_refusals *refusals, size_t entry, int code, const char *cause)
{
    const struct psc_count_plan *plan = refusals->plan;
    if (plan->config->keep_going)
        return keep_reason(refusals, refusals->reasons, entry, cause);
    return psc_fail(code, "cannot count '%s': %s", plan->evlist->entries.items[entry].name, cause);
}

static bool can_stand_in(const struct psc_refusals *refusals, size_t entry)
{
    return entry != NO_ENTRY && !refusals->plan->config->strict &&
           psc_usage_field_for(refusals->plan, entry) != USAGE_NONE;
}

/* Whether the kernel takes no event at all from us, rather than not this one or not on this target. */
static bool is_shut_out(int error)
{
    if (error == -EMFILE)
        return true;
    const bool is_denial = error == -EACCES || error == -EPERM || error == -ENOSYS;
    return is_denial && psc_try_dummy((struct perf_event_attr){0}) == error;
}

/* The thread's message is the cause of `error`. */
static int take_refusal(struct psc_refusals *refusals, const struct psc_group_member *member, int error)
{
    if (can_stand_in(refusals, member->entry) && is_shut_out(error))
        return keep_reason(refusals, refusals->stand_ins, member->entry, psc_last_error());
    if (refusals->plan->config->keep_going && (error == -EMFILE || !psc_refusal_is_fatal(error)))
        return keep_reason(refusals, refusals->reasons, member->entry, psc_last_error());
    return psc_fail(-error, "cannot open '%s': %s", member->name, psc_last_error());
}

/* Whether an event that has opened is of no use, or of less than the kernel's accounts. */
static bool should_give_up(const struct psc_refusals *refusals, const struct psc_open_request *request,
                           size_t entry)
{
    if (psc_request_cannot_fire(request))
        return true;
    return request->kernel_refused && can_stand_in(refusals, entry) &&
           psc_usage_field_for(refusals->plan, entry) != USAGE_CPU_TIME &&
           psc_usage_is_at_hand(refusals->plan);
}

static int give_up(struct psc_refusals *refusals, size_t entry)
{
    return can_stand_in(refusals, entry)
               ? keep_reason(refusals, refusals->stand_ins, entry, psc_kernel_hidden_note)
               : keep_reason(refusals, refusals->reasons, entry, psc_cannot_fire_note);
}

/* Opening */

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The kernel accepts exclusions on its clocks, but applies them only to samples. */
static void describe_levels(struct psc_live_event *event, const struct psc_open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    event->is_clock = is_clock(attr);
    if (!event->is_clock) {
        event->is_user_only = attr->exclude_kernel;
        event->caveat = request->kernel_refused ? psc_user_only_note : NULL;
    } else if (attr->exclude_user || (attr->exclude_kernel && !request->kernel_refused)) {
        event->caveat = "a clock runs in user space and in the kernel, whichever is excluded";
    }
}

static int open_member(struct attempt *attempt, const struct psc_group_member *member)
{
    struct psc_live_group *group = attempt->group;
    if (psc_is_refused(attempt->refusals, member->entry))
        return 0;
    struct psc_open_request request = {.config = attempt->config,
                                       .name = member->name,
                                       .encoding = &member->encoding,
                                       .place = group->place,
                                       .group_fd = group->fd,
                                       .omits_name = true};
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
        return take_refusal(attempt->refusals, member, fd);
    if (should_give_up(attempt->refusals, &request, member->entry)) {
        psc_kernel_close(fd);
        return give_up(attempt->refusals, member->entry);
    }
    if (group->fd < 0) {
        group->fd = fd;
        group->is_on = request.attr.enable_on_exec; /* and so not ours to turn on */
    }
    struct psc_live_event *event = &group->events.items[group->events.count++];
    *event = (struct psc_live_event){.fd = fd,
                                     .entry = member->entry,
                                     .scale = member->encoding.scale,
                                     .is_software = !psc_member_is_hardware(member)};
    describe_levels(event, &request);
    return 0;
}

static int check_is_whole(const struct psc_live_group *group)
{
    const size_t count = COUNT_WORDS + group->events.count;
    uint64_t *words = psc_calloc(count, sizeof *words);
    if (!words)
        return -ENOMEM;
    const bool is_torn = psc_kernel_read(group->fd, words, count * sizeof *words) == -ECHILD;
    free(words);
    return is_torn ? TORN : 0;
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
                        const struct psc_group *planned, struct psc_target_place place,
                        struct psc_refusals *refusals)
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
    for (size_t i = group->events.count; !group->usage_scope && i > 0; i--)
        psc_kernel_close(group->events.items[i - 1].fd);
}

void psc_live_group_release(struct psc_live_group *group)
{
    free(group->pages);
    group->pages = NULL;
    psc_array_release(&group->events);
}

void psc_live_group_discard(struct psc_live_group *group)
{
    psc_live_group_close(group, true);
    psc_live_group_release(group);
}
