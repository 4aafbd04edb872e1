/* The calls that stand in for src/kernel/syscall.c. */
#include "kernel.h"
#include "kernel/syscall.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_REQUESTS = 16384 };

pthread_mutex_t scripted_lock = PTHREAD_MUTEX_INITIALIZER;
struct scripted_kernel scripted;
static struct scripted_request requests[MAX_REQUESTS];

struct scripted_event *scripted_event_at(size_t index)
{
    return index < scripted.event_count ? scripted.events[index] : NULL;
}

const struct scripted_request *scripted_request_at(size_t index)
{
    return index < scripted.request_count && index < MAX_REQUESTS ? &requests[index] : NULL;
}

size_t scripted_read_count(void)
{
    return scripted.read_count;
}

void scripted_wake(const struct scripted_event *event)
{
    eventfd_write(event->fd, 1);
}

static struct scripted_event *event_of(int fd)
{
    for (size_t i = 0; i < scripted.event_count; i++) {
        if (scripted.events[i]->fd == fd)
            return scripted.events[i];
    }
    return NULL;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
    struct scripted_event *event = scripted.event_count < MAX_EVENTS ? malloc(sizeof *event) : NULL;
    if (!event)
        return -EMFILE;
    *event = (struct scripted_event){.id = scripted.request_count + 1,
                                     .attr = *attr,
                                     .pid = pid ? pid : gettid(),
                                     .cpu = cpu,
                                     .leader = group_fd == -1 ? event : event_of(group_fd),
                                     .turn = ++scripted.last_turn,
                                     .is_enabled = !attr->disabled};
    int result = scripted_admit(event);
    if (result == 0 && (result = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        result = -errno;
    if (result < 0) {
        free(event);
        return result;
    }
    scripted.events[scripted.event_count++] = event;
    return event->fd = result;
}

int psc_kernel_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
    pthread_mutex_lock(&scripted_lock);
    const int result = open_event(attr, flags & PERF_FLAG_PID_CGROUP ? -1 : pid, cpu, group_fd);
    if (scripted.request_count < MAX_REQUESTS)
        requests[scripted.request_count] = (struct scripted_request){*attr, pid, cpu, group_fd, result};
    scripted.request_count++;
    pthread_mutex_unlock(&scripted_lock);
    return result;
}

static void switch_events(const struct scripted_event *event, bool whole_group, bool on)
{
    EACH_EVENT (other) {
        if (other == event || (whole_group && other->leader == event->leader)) {
            other->is_enabled = on;
            other->is_in_error &= !on;
        }
    }
    scripted_pass_time(on);
}

static int set_period(struct scripted_event *event, uint64_t value)
{
    if (!event->attr.sample_period || !value || value >> 63 ||
        (event->attr.freq ? value > MAX_SAMPLE_RATE : scripted_check_period(event, value)))
        return -EINVAL;
    event->attr.sample_period = value;
    return 0;
}

static int set_output(struct scripted_event *event, struct scripted_event *output)
{
    if (!output)
        return -EBADF;
    if (event == output || event->page || !output->page || output->cpu != event->cpu ||
        (event->cpu == -1 && output->pid != event->pid) || output->attr.clockid != event->attr.clockid)
        return -EINVAL;
    event->output = output;
    return 0;
}

static int control(struct scripted_event *event, unsigned long request, unsigned long argument)
{
    switch (request) {
    case PERF_EVENT_IOC_ENABLE:
    case PERF_EVENT_IOC_DISABLE:
        switch_events(event, argument & PERF_IOC_FLAG_GROUP, request == PERF_EVENT_IOC_ENABLE);
        return 0;
    case PERF_EVENT_IOC_RESET:
        event->count = 0;
        return 0;
    case PERF_EVENT_IOC_ID:
        *(uint64_t *)argument = event->id;
        return 0;
    case PERF_EVENT_IOC_SET_OUTPUT:
        return set_output(event, event_of((int)argument));
    case PERF_EVENT_IOC_PERIOD:
        return set_period(event, *(const uint64_t *)argument);
    default:
        return -ENOTTY;
    }
}

int psc_kernel_ioctl(int fd, unsigned long request, unsigned long argument)
{
    pthread_mutex_lock(&scripted_lock);
    scripted_catch_up();
    struct scripted_event *event = event_of(fd);
    const int result = event ? control(event, request, argument) : -EBADF;
    pthread_mutex_unlock(&scripted_lock);
    return result;
}

static ssize_t read_event(const struct scripted_event *event, void *buffer, size_t size)
{
    static uint64_t words[3 + 3 * MAX_EVENTS];
    if (event->is_in_error)
        return 0;
    const size_t length = scripted_read_values(event, words) * sizeof *words;
    if (size < length)
        return -ENOSPC;
    memcpy(buffer, words, length);
    return (ssize_t)length;
}

ssize_t psc_kernel_read(int fd, void *buffer, size_t size)
{
    pthread_mutex_lock(&scripted_lock);
    scripted_catch_up();
    const struct scripted_event *event = event_of(fd);
    const ssize_t result = event ? read_event(event, buffer, size) : -EBADF;
    scripted.read_count++;
    pthread_mutex_unlock(&scripted_lock);
    return result;
}

static int map_event(struct scripted_event *event, size_t size)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE), ring = size - page_size;
    if (event->page || size % page_size || ring & (ring - 1) || (event->attr.inherit && event->cpu == -1))
        return -EINVAL;
    if (scripted.machine.map_budget && scripted.mapped_bytes + size > scripted.machine.map_budget)
        return -EPERM;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    event->page = memory;
    event->page->data_offset = page_size;
    event->page->data_size = ring;
    event->mapped_size = size;
    scripted.mapped_bytes += size;
    scripted_update_page(event);
    return 0;
}

int psc_kernel_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    pthread_mutex_lock(&scripted_lock);
    struct scripted_event *event = event_of(fd);
    const int result = event ? map_event(event, size) : -EBADF;
    if (result == 0)
        *page = event->page;
    pthread_mutex_unlock(&scripted_lock);
    return result;
}

void psc_kernel_unmap(struct perf_event_mmap_page *page, size_t size)
{
    pthread_mutex_lock(&scripted_lock);
    for (size_t i = 0; i < scripted.event_count; i++) {
        if (scripted.events[i]->page == page)
            scripted.events[i]->page = NULL;
    }
    scripted.mapped_bytes -= size;
    munmap(page, size);
    pthread_mutex_unlock(&scripted_lock);
}

void psc_kernel_close(int fd)
{
    pthread_mutex_lock(&scripted_lock);
    struct scripted_event *event = event_of(fd);
    size_t kept = 0;
    for (size_t i = 0; i < scripted.event_count; i++) {
        struct scripted_event *other = scripted.events[i];
        other->leader = other->leader == event ? other : other->leader;
        other->output = other->output == event ? NULL : other->output;
        if (other != event)
            scripted.events[kept++] = other;
    }
    scripted.event_count = kept;
    EACH_EVENT (other) /* a page names its register by the event's position */
        scripted_update_page(other);
    free(event);
    close(fd);
    pthread_mutex_unlock(&scripted_lock);
}
