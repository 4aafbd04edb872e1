/* What read() returns, and samples with just the fields that each driver fills. */
#include "kernel.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { LATENCY = 200, INSTRUCTION_LATENCY = 230, PAGE = 4096 };

#define MEMORY(field, value) PERF_MEM_S(field, value)
#define UNKNOWN_SOURCE UINT64_C(0x1e05080021)

size_t scripted_read_values(const struct scripted_event *event, uint64_t *words)
{
    const uint64_t format = event->attr.read_format;
    const bool is_group = format & PERF_FORMAT_GROUP;
    const struct scripted_event *timed = is_group ? event->leader : event;
    size_t length = 1;
    words[0] = is_group ? 0 : event->count;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[length++] = timed->time_enabled;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[length++] = timed->time_running;
    EACH_EVENT (member) {
        if (is_group ? member->leader != event->leader : member != event)
            continue;
        words[0] += is_group;
        if (is_group)
            words[length++] = member->count;
        if (format & PERF_FORMAT_ID)
            words[length++] = member->id;
        if (format & FORMAT_LOST)
            words[length++] = member->lost;
    }
    return length;
}

/* What the hardware tells of the access. */
struct access {
    uint64_t address, source, weight;
};

static struct access access_of(const struct scripted_event *event)
{
    const uint64_t address = (uintptr_t)scripted.machine.sampled_address;
    const uint64_t from_memory = MEMORY(LVL, HIT) | MEMORY(LVL, LOC_RAM) | MEMORY(LVLNUM, RAM);
    const unsigned pebs = event->hardware.pebs;
    struct access access = {.source = UNKNOWN_SOURCE};
    if (event->pmu->driver == SCRIPTED_IBS_OP && scripted.version >= LINUX(6, 1))
        return (struct access){address, MEMORY(OP, LOAD) | from_memory,
                               LATENCY | (uint64_t)INSTRUCTION_LATENCY << 32};
    if (pebs & PEBS_ADDRESS || event->pmu->driver == SCRIPTED_BREAKPOINT ||
        (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_PAGE_FAULTS))
        access.address = address;
    if (pebs & (PEBS_LOAD | PEBS_STORE))
        access.source = (pebs & PEBS_LOAD ? MEMORY(OP, LOAD) : MEMORY(OP, STORE)) |
                        (pebs & PEBS_LEVEL ? from_memory : MEMORY(LVL, NA));
    if (pebs & PEBS_LATENCY)
        access.weight =
            LATENCY | (event->pmu->core->has_instruction_latency ? (uint64_t)INSTRUCTION_LATENCY << 32 : 0);
    return access;
}

/* The size and IBS's capabilities, and then its registers. Other PMUs have four bytes of padding. */
static uint64_t *put_raw(uint64_t *at, const struct scripted_event *event, uint64_t ip)
{
    const uint64_t address = (uintptr_t)scripted.machine.sampled_address;
    const uint64_t missed_load =
        BIT(0) | BIT(7) | BIT(17) | BIT(18) | BIT(20) | 4 << 22 | (uint64_t)LATENCY << 32;
    const uint64_t op[] = {BIT(18), ip, INSTRUCTION_LATENCY << 16 | 5, 3, missed_load, address, address};
    const uint64_t fetch[] = {BIT(49) | BIT(50) | BIT(52) | (uint64_t)LATENCY << 32, ip, ip};
    const bool is_op = event->pmu->driver == SCRIPTED_IBS_OP,
               is_fetch = event->pmu->driver == SCRIPTED_IBS_FETCH;
    const size_t size = is_op ? sizeof op : is_fetch ? sizeof fetch : 0;
    *at++ = (size + 4) | (size ? UINT64_C(0x1f) << 32 : 0);
    return mempcpy(at, is_op ? op : fetch, size);
}

/* Each register holds the sampled address. */
static uint64_t *put_registers(uint64_t *at, uint64_t mask)
{
    *at++ = PERF_SAMPLE_REGS_ABI_64;
    for (; mask; mask &= mask - 1)
        *at++ = (uintptr_t)scripted.machine.sampled_address;
    return at;
}

#define PUT(flag, ...) \
    (at = type & PERF_SAMPLE_##flag \
              ? mempcpy(at, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__})) \
              : at)

/* In the order of perf_output_sample(). */
static uint64_t *put_fields(uint64_t *at, const struct scripted_event *event, int cpu)
{
    const struct perf_event_attr *attr = &event->attr;
    const uint64_t type = attr->sample_type, ip = (uintptr_t)scripted_run;
    const struct access access = access_of(event);
    const pid_t thread = event->pid == -1 ? getpid() : event->pid;
    const pid_t process = tgkill(getpid(), thread, 0) == 0 ? getpid() : thread;
    struct timespec now;
    clock_gettime(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC, &now);

    PUT(IDENTIFIER, event->id);
    PUT(IP, ip);
    PUT(TID, (uint32_t)process | (uint64_t)thread << 32);
    PUT(TIME, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
    PUT(ADDR, access.address);
    PUT(ID, event->id);
    PUT(STREAM_ID, event->id);
    PUT(CPU, (uint64_t)cpu);
    PUT(PERIOD, attr->freq ? MILLISECOND : attr->sample_period);
    at += type & PERF_SAMPLE_READ ? scripted_read_values(event, at) : 0;
    PUT(CALLCHAIN, 3, PERF_CONTEXT_USER, ip, (uintptr_t)scripted_boot);
    at = type & PERF_SAMPLE_RAW ? put_raw(at, event, ip) : at;
    PUT(BRANCH_STACK, 1, ip, ip, 0);
    at = type & PERF_SAMPLE_REGS_USER ? put_registers(at, attr->sample_regs_user) : at;
    PUT(STACK_USER, 8, 0, 8); /* the room, one word of stack, and how much was copied */
    PUT(WEIGHT, (uint32_t)access.weight);
    PUT(WEIGHT_STRUCT, access.weight);
    PUT(DATA_SRC, access.source);
    PUT(TRANSACTION, 0);
    at = type & PERF_SAMPLE_REGS_INTR ? put_registers(at, attr->sample_regs_intr) : at;
    PUT(PHYS_ADDR, access.address);
    PUT(CGROUP, 1);
    PUT(DATA_PAGE_SIZE, access.address ? PAGE : 0);
    PUT(CODE_PAGE_SIZE, PAGE);
    return at;
}

void scripted_take_sample(struct scripted_event *event, int cpu)
{
    struct perf_event_mmap_page *page = event->output ? event->output->page : event->page;
    if (!page || !page->data_size ||
        (event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY))
        return;
    uint64_t words[512];
    const size_t count = (size_t)(put_fields(words + 1, event, cpu) - words);
    const bool is_exact = event->pmu->driver == SCRIPTED_IBS_OP ||
                          (event->pmu->driver == SCRIPTED_INTEL && event->attr.precise_ip > 1);
    const struct perf_event_header header = {
        PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | (is_exact ? PERF_RECORD_MISC_EXACT_IP : 0),
        (uint16_t)(count * 8)};
    memcpy(words, &header, sizeof header);

    const uint64_t head = page->data_head;
    if (head + header.size - __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE) > page->data_size) {
        event->lost++;
        return;
    }
    for (size_t i = 0; i < count; i++)
        memcpy((char *)page + page->data_offset + (head + 8 * i) % page->data_size, &words[i], 8);
    __atomic_store_n(&page->data_head, head + header.size, __ATOMIC_RELEASE);
}
