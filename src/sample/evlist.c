#include "sample/evlist.h"

#include "sample/budget.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAX_WATERMARK = 256 * 1024,
    NO_ROOM = 1, /* beside 0 and a negative errno: the ring has to be smaller */
};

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
        if (descriptor->shared)
            psc_drainer_unwatch(evlist->drainer, descriptor->fd);
        if (descriptor->fd >= 0 && !(descriptor->shared && descriptor->shared->fd == descriptor->fd))
            psc_kernel_close(descriptor->fd);
        if (descriptor->shared)
            release_ring(evlist, descriptor->shared);
    }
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
    const struct place *place = &descriptor->opened->place;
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
    return psc_drainer_watch(evlist->drainer, descriptor->fd, descriptor);
}

static int open_descriptor(struct psc_evlist *evlist, struct psc_event_fd *descriptor,
                           const struct planned_event *event, int group_fd, size_t pages)
{
    psc_config quiet = *evlist->config;
    quiet.debug = NULL; /* the trial has printed these attributes */
    struct open_request request = {
        .config = &quiet,
        .name = event->name,
        .encoding = &event->encoding,
        .place = descriptor->opened->place,
        .group_fd = group_fd,
        .attr = event->attr,
    };
    /* Waking early leaves most of the ring for the time that it takes to be scheduled. */
    const size_t quarter = pages * (size_t)getpagesize() / 4;
    request.attr.watermark = true;
    request.attr.wakeup_watermark = (uint32_t)(quarter < MAX_WATERMARK ? quarter : MAX_WATERMARK);

    const int fd = psc_request_open(&request);
    if (fd < 0)
        return fd;
    descriptor->fd = fd;
    const int error = psc_kernel_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&descriptor->id);
    if (error)
        return psc_fail(-error, "cannot get the id of '%s': %m", event->name);
    return psc_event_writes_records(event) ? connect_to_ring(evlist, descriptor, pages) : 0;
}

static int add_place(struct psc_evlist *evlist, const struct place *place, size_t pages)
{
    const struct planned_event *events = evlist->plan->events.items;
    const size_t count = evlist->plan->events.count;
    struct psc_place_events *opened =
        psc_array_reserve(&evlist->open, 1) < 0
            ? NULL
            : psc_calloc(1, sizeof *opened + count * sizeof *opened->descriptors);
    if (!opened)
        return -ENOMEM;
    opened->place = *place;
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
    if (error)
        psc_evlist_remove(evlist, evlist->open.count - 1);
    return error;
}

static int add_all(struct psc_evlist *evlist, const struct target *target, size_t pages)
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

int psc_evlist_add(struct psc_evlist *evlist, const struct target *target, size_t pages)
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
            const struct planned_event *event = &evlist->plan->events.items[i];
            const int fd = evlist->open.items[t]->descriptors[i].fd;
            const int error = event->is_leader && fd >= 0 ? psc_kernel_ioctl(fd, request, scope) : 0;
            if (error)
                failure = psc_fail(-error, "cannot %s '%s': %m",
                                   request == PERF_EVENT_IOC_DISABLE ? "stop" : "start", event->name);
        }
    }
    return failure;
}

static bool reads_a_time(const struct plan *plan)
{
    PSC_EACH (counter, &plan->counters) {
        if (counter->column.kind == PSC_KIND_TIME)
            return true;
    }
    return false;
}

int psc_evlist_rearm(struct psc_evlist *evlist)
{
    PSC_EACH (opened, &evlist->open) {
        for (size_t i = 0; i < evlist->plan->events.count; i++) {
            const struct planned_event *event = &evlist->plan->events.items[i];
            const int fd = (*opened)->descriptors[i].fd;
            if (event->source.period < 2 || fd < 0)
                continue;
            const int error =
                psc_kernel_ioctl(fd, PERF_EVENT_IOC_PERIOD, (unsigned long)&event->source.period);
            if (error)
                return psc_fail(-error, "cannot restart the period of '%s': %m", event->name);
        }
    }

    /* Each child has times of its own, which cannot be read. A rate needs counts that go on with them. */
    if (reads_a_time(evlist->plan) && evlist->config->child_threads)
        return 0;
    evlist->has_stale_times = reads_a_time(evlist->plan);
    return psc_evlist_control(evlist, 0, PERF_EVENT_IOC_RESET);
}

static void notice_end(void *context, void *tag, bool has_exited)
{
    struct psc_evlist *evlist = context;
    struct psc_event_fd *descriptor = tag;
    psc_drainer_unwatch(evlist->drainer, descriptor->fd);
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

static const uint64_t *find_lost(const struct reading *reading, size_t size, bool is_group, uint64_t id)
{
    const size_t words = (size - sizeof *reading) / sizeof(uint64_t);
    for (size_t at = is_group; at + 1 < words; at += 3) {
        if (reading->words[at] == id)
            return &reading->words[at + 1];
    }
    return NULL;
}

static int take_reading(const struct psc_evlist *evlist, struct psc_event_fd *descriptor,
                        const struct planned_event *event, struct reading *reading, size_t capacity,
                        struct warnings *warnings)
{
    const ssize_t size = psc_kernel_read(descriptor->fd, reading, capacity);
    if (size == 0)
        return psc_warn(warnings, "'%s' stopped sampling: it is pinned, and lost its place on the PMU",
                        event->name);
    if (size < (ssize_t)sizeof *reading)
        return psc_warn(warnings, "'%s' could not be read, so its last losses may be uncounted", event->name);

    descriptor->enabled = reading->enabled;
    descriptor->running = reading->running;
    if (event->attr.read_format & PSC_PERF_FORMAT_LOST) {
        const uint64_t *lost =
            find_lost(reading, (size_t)size, event->attr.read_format & PERF_FORMAT_GROUP, descriptor->id);
        if (lost) {
            descriptor->shared->unreported += (int64_t)(*lost - descriptor->lost);
            descriptor->lost = *lost;
        }
    } else if (descriptor->shared->was_full) {
        return psc_warn(warnings,
                        "a ring was full at the end; before Linux 6.0, what it lost then is uncounted");
    }

    /* Bound to a CPU or a core type, a task's event also waits while the task is elsewhere. */
    const struct place *place = &descriptor->opened->place;
    const bool is_hybrid = psc_host_describe(psc_catalog_host(evlist->config->catalog))->is_hybrid;
    if ((place->pid == -1 || (place->cpu < 0 && !is_hybrid)) && event->encoding.pmu->kind == PMU_CORE &&
        reading->running < reading->enabled / 10 * 9)
        return psc_warn(warnings, "'%s' %s the PMU, because other events held its counters", event->name,
                        reading->running ? "took samples only during its turns on" : "never got onto");
    return 0;
}

int psc_evlist_read_losses(struct psc_evlist *evlist, struct psc_place_events *opened,
                           struct warnings *warnings)
{
    const size_t capacity = sizeof(struct reading) + 3 * sizeof(uint64_t) * evlist->plan->events.count;
    struct reading *reading = psc_calloc(1, capacity);
    int error = reading ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < evlist->plan->events.count; i++) {
        if (opened->descriptors[i].shared)
            error = take_reading(evlist, &opened->descriptors[i], &evlist->plan->events.items[i], reading,
                                 capacity, warnings);
    }
    free(reading);
    return error;
}
