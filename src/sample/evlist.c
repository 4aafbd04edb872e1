#include "sample/evlist.h"

#include "base/descriptor.h"
#include "sample/budget.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_WATERMARK = 256 * 1024,
    MAX_STACK_WATERMARK = 2 * 1024 * 1024,
    NO_ROOM = 1, /* beside 0 and a negative errno: the ring has to be smaller */
};

static const char *cause_of(int error)
{
    return error == -EBADF    ? PSC_DESCRIPTOR_LOST
           : error == -EMFILE ? PSC_DESCRIPTORS_SPENT
                              : strerror(-error);
}

uint64_t psc_event_time_period(const struct psc_planned_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    const enum psc_pmu_kind kind = event->encoding.pmu->kind;
    if (event->role != ROLE_TRIGGER)
        return 0;
    if (attr->freq)
        return is_clock || kind == PMU_CORE || kind == PMU_IBS ? 1000000000 / attr->sample_freq : 0;
    return is_clock ? attr->sample_period : 0;
}

static void release_ring(struct psc_evlist *evlist, struct psc_shared_ring *shared)
{
    if (--shared->users)
        return;
    PSC_EACH (entry, &evlist->rings) {
        if (*entry == shared) {
            *entry = evlist->rings.items[--evlist->rings.count];
            break;
        }
    }
    psc_budget_charge(-(ssize_t)(shared->ring.size / (size_t)getpagesize() + 1));
    psc_ring_unmap(&shared->ring);
    psc_kernel_close(shared->fd);
    free(shared);
}

void psc_evlist_remove(struct psc_evlist *evlist, size_t index)
{
    struct psc_place_events *opened = evlist->open.items[index];
    evlist->open.items[index] = evlist->open.items[--evlist->open.count];
    for (size_t i = evlist->plan->events.count; i-- > 0;) {
        const struct psc_event_fd *descriptor = &opened->descriptors[i];
        if (descriptor->is_watched)
            psc_drainer_unwatch(evlist->drainer, descriptor->fd);
        if (descriptor->fd >= 0 && !(descriptor->shared && descriptor->shared->fd == descriptor->fd))
            psc_kernel_close(descriptor->fd);
        if (descriptor->shared)
            release_ring(evlist, descriptor->shared);
    }
    if (opened->guard_fd >= 0)
        psc_kernel_close(opened->guard_fd);
    free(opened);
}

static void truncate_places(struct psc_evlist *evlist, size_t count)
{
    while (evlist->open.count > count)
        psc_evlist_remove(evlist, evlist->open.count - 1);
}

void psc_evlist_release(struct psc_evlist *evlist, bool mapped)
{
    for (size_t i = 0; !mapped && i < evlist->rings.count; i++)
        evlist->rings.items[i]->ring.page = NULL;
    truncate_places(evlist, 0);
    evlist->has_stale_times = false;
    psc_array_release(&evlist->open);
    psc_array_release(&evlist->rings);
}

/* Before Linux 5.19, a thread's hardware and software events refuse to share. */
static struct psc_shared_ring *share_ring(const struct psc_evlist *evlist,
                                          const struct psc_event_fd *descriptor)
{
    const struct psc_target_place *place = &descriptor->opened->place;
    PSC_EACH (entry, &evlist->rings) {
        struct psc_shared_ring *shared = *entry;
        if (shared->place.cpu == place->cpu && (place->cpu >= 0 || shared->place.pid == place->pid) &&
            psc_kernel_ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)shared->fd) == 0)
            return shared;
    }
    return NULL;
}

static int add_ring(struct psc_evlist *evlist, struct psc_event_fd *descriptor, size_t pages)
{
    struct psc_shared_ring *shared =
        psc_array_reserve(&evlist->rings, 1) < 0 ? NULL : psc_calloc(1, sizeof *shared);
    if (!shared)
        return -ENOMEM;
    const int error = psc_ring_map(&shared->ring, descriptor->fd, pages);
    if (error) {
        free(shared);
        if ((error == -EPERM || error == -ENOMEM) && pages > 1)
            return NO_ROOM;
        return psc_fail(-error, "cannot map a ring for samples: %m%s",
                        error != -EPERM ? ""
                                        : "; this user's locked memory is used up, so close other samplers, "
                                          "or raise ulimit -l or kernel.perf_event_mlock_kb");
    }
    psc_budget_charge((ssize_t)pages + 1);
    shared->fd = descriptor->fd;
    shared->place = descriptor->opened->place;
    descriptor->shared = evlist->rings.items[evlist->rings.count++] = shared;
    return 0;
}

static int connect_to_ring(struct psc_evlist *evlist, struct psc_event_fd *descriptor, size_t pages)
{
    descriptor->shared = share_ring(evlist, descriptor);
    const int error = descriptor->shared ? 0 : add_ring(evlist, descriptor, pages);
    if (error)
        return error;
    descriptor->shared->users++;
    const int failure = psc_drainer_watch(evlist->drainer, descriptor->fd, descriptor);
    descriptor->is_watched = !failure;
    return failure;
}

static int open_descriptor(struct psc_evlist *evlist, struct psc_event_fd *descriptor,
                           const struct psc_planned_event *event, int group_fd, size_t pages)
{
    psc_config quiet = *evlist->config;
    quiet.debug = NULL; /* the trial has printed these attributes */
    struct psc_open_request request = {
        .config = &quiet,
        .name = event->name,
        .encoding = &event->encoding,
        .place = descriptor->opened->place,
        .group_fd = group_fd,
        .attr = event->attr,
    };
    request.attr.inherit &= request.place.cpu >= 0; /* which the kernel maps no ring for */

    /* Waking early leaves most of the ring for the time that it takes to be scheduled. */
    const size_t ring_bytes = pages * (size_t)getpagesize(), quarter = ring_bytes / 4;
    const size_t most = event->is_unwound ? MAX_STACK_WATERMARK : MAX_WATERMARK;
    request.attr.watermark = true;
    request.attr.wakeup_watermark = (uint32_t)(quarter < most ? quarter : most);
    if (event->is_unwound)
        request.attr.sample_stack_user = psc_budget_stack(ring_bytes, psc_event_time_period(event));

    const int fd = psc_request_open(&request);
    if (fd < 0)
        return fd;
    descriptor->fd = fd;
    const int error = psc_kernel_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&descriptor->id);
    if (error)
        return psc_fail(-error, "cannot get the id of '%s': %m", event->name);
    return psc_event_writes_records(event) ? connect_to_ring(evlist, descriptor, pages) : 0;
}

static bool has_periods(const struct psc_sampling_plan *plan)
{
    PSC_EACH (event, &plan->events) {
        if (event->role == ROLE_TRIGGER && event->source.period != 1)
            return true;
    }
    return false;
}

static bool needs_guard(const struct psc_evlist *evlist, const struct psc_target_place *place)
{
    const size_t count = evlist->open.count; /* with `place` */
    const bool is_first = count == 1 || evlist->open.items[count - 2]->place.pid != place->pid;
    return is_first && place->cpu >= 0 && evlist->plan->events.items[0].attr.inherit &&
           has_periods(evlist->plan);
}

/*
 * To switch between a thread and its child, the kernel just swaps their events. A child that ends then takes
 * its creator's unfinished period with it. One inherited event with PERF_SAMPLE_READ prevents all swaps. On
 * older kernels, one that is not inherited prevents those with the thread's own children.
 */
static int open_guard(const struct psc_evlist *evlist, struct psc_place_events *opened)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = evlist->inherits_readings ? PERF_SAMPLE_TID | PERF_SAMPLE_READ : 0,
        .inherit = evlist->inherits_readings,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    const int fd = psc_kernel_open(&attr, opened->place.pid, -1, -1, 0);
    if (fd < 0)
        return psc_fail(-fd, "cannot follow the children of thread %d: %s", opened->place.pid, cause_of(fd));
    opened->guard_fd = fd;
    return 0;
}

static int add_place(struct psc_evlist *evlist, const struct psc_target_place *place, size_t pages)
{
    const struct psc_planned_event *events = evlist->plan->events.items;
    const size_t count = evlist->plan->events.count;
    struct psc_place_events *opened =
        psc_array_reserve(&evlist->open, 1) < 0
            ? NULL
            : psc_calloc(1, sizeof *opened + count * sizeof *opened->descriptors);
    if (!opened)
        return -ENOMEM;
    opened->place = *place;
    opened->guard_fd = -1;
    for (size_t i = 0; i < count; i++)
        opened->descriptors[i] = (struct psc_event_fd){.fd = -1, .opened = opened};
    evlist->open.items[evlist->open.count++] = opened;

    int error = 0, group_fd = -1;
    for (size_t i = 0; !error && i < count; i++) {
        if (events[i].is_leader)
            group_fd = -1;
        if ((events[i].is_leader || group_fd >= 0) && psc_encoding_runs_on(&events[i].encoding, place->cpu))
            error = open_descriptor(evlist, &opened->descriptors[i], &events[i], group_fd, pages);
        if (events[i].is_leader)
            group_fd = opened->descriptors[i].fd;
    }
    if (!error && needs_guard(evlist, place))
        error = open_guard(evlist, opened);
    if (error)
        psc_evlist_remove(evlist, evlist->open.count - 1);
    return error;
}

static int add_all(struct psc_evlist *evlist, const struct psc_target *target, size_t pages)
{
    const size_t count = evlist->open.count;
    PSC_EACH (place, &target->places) {
        const int error = add_place(evlist, place, pages);
        if (error && !(error == -ESRCH && place->may_vanish)) {
            truncate_places(evlist, count);
            return error;
        }
    }
    return evlist->open.count > count ? 0 : psc_fail(ESRCH, "the target has no threads left; it has exited");
}

int psc_evlist_add(struct psc_evlist *evlist, const struct psc_target *target, size_t pages)
{
    /* The events are opened anew, because their watermark has to shrink with the ring. */
    const size_t ring_count = evlist->rings.count;
    int error;
    while ((error = add_all(evlist, target, pages)) == NO_ROOM)
        pages /= 2;
    if (!error && evlist->rings.count > ring_count &&
        (!evlist->smallest_ring || pages < evlist->smallest_ring))
        evlist->smallest_ring = pages;
    return error;
}

int psc_evlist_control(const struct psc_evlist *evlist, size_t first, unsigned long request)
{
    /* Members stay enabled, and follow their leader. */
    const unsigned long scope = request == PERF_EVENT_IOC_RESET ? PERF_IOC_FLAG_GROUP : 0;
    int failure = 0;
    for (size_t t = first; t < evlist->open.count; t++) {
        for (size_t i = 0; i < evlist->plan->events.count; i++) {
            const struct psc_planned_event *event = &evlist->plan->events.items[i];
            const int fd = evlist->open.items[t]->descriptors[i].fd;
            const int error = event->is_leader && fd >= 0 ? psc_kernel_ioctl(fd, request, scope) : 0;
            if (error)
                failure = psc_fail(-error, "cannot %s '%s': %s",
                                   request == PERF_EVENT_IOC_DISABLE ? "stop" : "start", event->name,
                                   cause_of(error));
        }
    }
    return failure;
}

static bool reads_a_time(const struct psc_sampling_plan *plan)
{
    PSC_EACH (counter, &plan->counters) {
        if (counter->column.kind == PSC_KIND_TIME)
            return true;
    }
    return false;
}

/* Each child has times of its own, which cannot be read. A rate needs counts that go on with them. */
bool psc_evlist_keeps_counting(const struct psc_evlist *evlist)
{
    return reads_a_time(evlist->plan) && evlist->config->child_threads;
}

int psc_evlist_rearm(struct psc_evlist *evlist)
{
    const bool keeps_counting = psc_evlist_keeps_counting(evlist);
    PSC_EACH (opened, &evlist->open) {
        for (size_t i = 0; i < evlist->plan->events.count; i++) {
            const struct psc_planned_event *event = &evlist->plan->events.items[i];
            const int fd = (*opened)->descriptors[i].fd;
            if (!keeps_counting)
                (*opened)->descriptors[i].count = 0;
            if (event->source.period < 2 || fd < 0)
                continue;
            const int error =
                psc_kernel_ioctl(fd, PERF_EVENT_IOC_PERIOD, (unsigned long)&event->source.period);
            if (error)
                return psc_fail(-error, "cannot restart the period of '%s': %s", event->name,
                                cause_of(error));
        }
    }

    if (keeps_counting)
        return 0;
    evlist->has_stale_times = reads_a_time(evlist->plan);
    return psc_evlist_control(evlist, 0, PERF_EVENT_IOC_RESET);
}

static void notice_end(void *context, void *tag, bool has_exited)
{
    struct psc_evlist *evlist = context;
    struct psc_event_fd *descriptor = tag;
    psc_drainer_unwatch(evlist->drainer, descriptor->fd);
    descriptor->is_watched = false;
    descriptor->opened->has_ended |= has_exited;
}

void psc_evlist_find_ended(struct psc_evlist *evlist)
{
    psc_drainer_find_ended(evlist->drainer, notice_end, evlist);
}

/* As the plan's read format has them, with or without PERF_FORMAT_GROUP. */
struct reading {
    uint64_t value_or_count, enabled, running;
    uint64_t words[]; /* id and lost; or for each member of a group value, id and lost */
};

struct member {
    uint64_t value, lost;
};

/* False if the reading has no event with this id. */
static bool find_member(const struct reading *reading, size_t size, uint64_t format, uint64_t id,
                        struct member *member)
{
    const bool is_group = format & PERF_FORMAT_GROUP, has_lost = format & PSC_PERF_FORMAT_LOST;
    const size_t words = (size - sizeof *reading) / sizeof(uint64_t);
    for (size_t at = is_group; at + has_lost < words; at += 2U + has_lost) {
        if (reading->words[at] == id) {
            member->value = is_group ? reading->words[at - 1] : reading->value_or_count;
            member->lost = has_lost ? reading->words[at + 1] : 0;
            return true;
        }
    }
    return false;
}

static int take_reading(const struct psc_evlist *evlist, struct psc_event_fd *descriptor,
                        const struct psc_planned_event *event, struct reading *reading, size_t capacity,
                        struct psc_warnings *warnings)
{
    const ssize_t size = psc_kernel_read(descriptor->fd, reading, capacity);
    if (size == 0)
        return psc_warn(warnings, "'%s' stopped sampling: it is pinned, and lost its place on the PMU",
                        event->name);
    if (size < (ssize_t)sizeof *reading)
        return psc_warn(warnings, "'%s' could not be read, so its last losses may be uncounted", event->name);

    descriptor->enabled = reading->enabled;
    descriptor->running = reading->running;
    struct member member;
    if (find_member(reading, (size_t)size, event->attr.read_format, descriptor->id, &member)) {
        descriptor->shared->unreported += (int64_t)(member.lost - descriptor->lost);
        descriptor->lost = member.lost;
        descriptor->count = member.value;
    }
    if (!(event->attr.read_format & PSC_PERF_FORMAT_LOST) && descriptor->shared->was_full) {
        return psc_warn(warnings,
                        "a ring was full at the end; before Linux 6.0, what it lost then is uncounted");
    }

    /* Bound to a CPU or a core type, a task's event also waits while the task is elsewhere. */
    const struct psc_target_place *place = &descriptor->opened->place;
    const bool is_hybrid = psc_host_describe(psc_catalog_host(evlist->config->catalog))->is_hybrid;
    if ((place->pid == -1 || (place->cpu < 0 && !is_hybrid)) && event->encoding.pmu->kind == PMU_CORE &&
        reading->running < reading->enabled / 10 * 9)
        return psc_warn(warnings, "'%s' %s the PMU, because other events held its counters", event->name,
                        reading->running ? "took samples only during its turns on" : "never got onto");
    return 0;
}

int psc_evlist_read(struct psc_evlist *evlist, struct psc_place_events *opened,
                    struct psc_event_total *totals, struct psc_warnings *warnings)
{
    const size_t capacity = sizeof(struct reading) + 3 * sizeof(uint64_t) * evlist->plan->events.count;
    struct reading *reading = psc_calloc(1, capacity);
    int error = reading ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < evlist->plan->events.count; i++) {
        struct psc_event_fd *descriptor = &opened->descriptors[i];
        const struct psc_event_fd before = *descriptor;
        if (descriptor->shared)
            error =
                take_reading(evlist, descriptor, &evlist->plan->events.items[i], reading, capacity, warnings);
        if (totals && descriptor->count > before.count)
            totals[i].count += descriptor->count - before.count;
        if (totals)
            totals[i].running += descriptor->running - before.running;
    }
    free(reading);
    return error;
}
