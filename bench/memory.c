/* Registering scattered instances and mapping samples to them, against qsort and bsearch. */
#include "bench.h"

#include "recording/builder.h"

#include <malloc.h>
#include <string.h>

enum { MILLION = 1000000, ROUNDS = 15, NODE_SIZE = 24, SPACING = 128, BASE = 0x10000000 };

struct input {
    size_t count;
    uint64_t *instances, *addresses; /* both in random order */
    psc_recording *recording;        /* of the addresses */
};

/* All the work is in this thread, and this clock is blind to what else the machine does. */
static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static uint64_t below(uint64_t limit)
{
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 24) % limit;
}

/* No machine without PEBS gives a million addresses quickly, so the records are made here. */
static psc_recording *record(const uint64_t *addresses, size_t count)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_period = 1,
                                         .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                        PERF_SAMPLE_ADDR};
    struct psc_builder *builder = psc_builder_new(&(struct psc_builder_options){0});
    check(builder && psc_builder_add_event(builder, &(struct psc_builder_event){.attr = &attr,
                                                                                .name = "faults",
                                                                                .ids = &(uint64_t){1},
                                                                                .id_count = 1}) == 0);
    struct {
        struct perf_event_header header;
        uint64_t instruction;
        pid_t process, thread;
        uint64_t time, address;
    } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample}, 0, getpid(), getpid(), 0, 0};
    for (size_t i = 0; i < count; i++) {
        sample.instruction = 0x400000 + 4 * below(32);
        sample.time = 1 + i;
        sample.address = addresses[i];
        check(psc_builder_append(builder, &sample, sizeof sample) == 0);
    }
    psc_recording *recording = psc_builder_finish(builder);
    check(recording != NULL);
    psc_builder_free(builder);
    return recording;
}

static struct input make_input(size_t count)
{
    struct input input = {count, calloc(count, sizeof(uint64_t)), calloc(count, sizeof(uint64_t)), NULL};
    check(input.instances && input.addresses);
    for (size_t i = 0; i < count; i++) {
        const size_t other = below(i + 1);
        input.instances[i] = input.instances[other];
        input.instances[other] = BASE + SPACING * i + 16 * below(6);
    }
    for (size_t i = 0; i < count; i++)
        input.addresses[i] = input.instances[below(count)] + 8 * below(3);
    input.recording = record(input.addresses, count);
    return input;
}

static psc_type *add_node(psc_analyzer *analyzer)
{
    psc_type *type = psc_analyzer_add_type(analyzer, "node", NODE_SIZE);
    check(type && psc_type_add_member(type, "key", 0, 8) == 0 &&
          psc_type_add_member(type, "left", 8, 8) == 0 && psc_type_add_member(type, "right", 16, 8) == 0);
    return type;
}

/* Registers the instances, or an array of `length` from the first one's place, and maps the samples. */
static double time_analyzer(const struct input *input, size_t length)
{
    const double start = cpu_seconds();
    psc_analyzer *analyzer = psc_analyzer_new();
    const psc_type *type = add_node(analyzer);
    if (length)
        check(psc_analyzer_annotate(analyzer, type, (void *)BASE, length, NULL) == 0);
    for (size_t i = 0; !length && i < input->count; i++)
        check(psc_analyzer_annotate(analyzer, type, (void *)input->instances[i], 1, NULL) == 0);
    psc_memory_report *mapped = psc_analyzer_map(analyzer, input->recording);
    check(mapped && psc_memory_report_describe(mapped)->unattributed == 0);
    psc_memory_report_free(mapped);
    psc_analyzer_free(analyzer);
    return cpu_seconds() - start;
}

struct range {
    uint64_t start, end;
};

static int compare_starts(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

/* It gets the addresses ready in an array, and only counts them by field. */
static double time_peer(const struct input *input)
{
    const double start = cpu_seconds();
    struct range *ranges = malloc(input->count * sizeof *ranges);
    size_t counts[3] = {0};
    check(ranges != NULL);
    for (size_t i = 0; i < input->count; i++)
        ranges[i] = (struct range){input->instances[i], input->instances[i] + NODE_SIZE};
    qsort(ranges, input->count, sizeof *ranges, compare_starts);
    for (size_t i = 0; i < input->count; i++) {
        const struct range *found =
            bsearch(&input->addresses[i], ranges, input->count, sizeof *ranges, compare_address);
        counts[(input->addresses[i] - found->start) / 8]++;
    }
    check(counts[0] + counts[1] + counts[2] == input->count);
    free(ranges);
    return cpu_seconds() - start;
}

static double status_bytes(const char *key)
{
    char line[256];
    double kilobytes = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            kilobytes = strtod(line + strlen(key), NULL);
    check(file && fclose(file) == 0);
    return 1024 * kilobytes;
}

/* The rise of the resident set at its peak, which takes in the sort and what is kept of each sample. */
static double peak_bytes(const struct input *input)
{
    FILE *reset = fopen("/proc/self/clear_refs", "w");
    check(reset && fputs("5", reset) >= 0 && fclose(reset) == 0);
    const double before = status_bytes("VmRSS:");
    time_analyzer(input, 0);
    return status_bytes("VmHWM:") - before;
}

int main(void)
{
    /* Left to itself, malloc would serve only the smaller runs from memory that is already faulted in. */
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    const struct input tiny = make_input(1000), small = make_input(MILLION / 10), large = make_input(MILLION);
    const double bytes = peak_bytes(&large);

    double to_peer[ROUNDS], to_small[ROUNDS], peer_to_small[ROUNDS], to_short[ROUNDS], ours[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        const double peer = time_peer(&large);
        peer_to_small[i] = peer / time_peer(&small);
        ours[i] = time_analyzer(&large, 0);
        to_peer[i] = ours[i] / peer;
        to_small[i] = ours[i] / time_analyzer(&small, 0);
        time_analyzer(&tiny, 1 << 13);
        to_short[i] = time_analyzer(&tiny, (size_t)1 << 40) / time_analyzer(&tiny, 1 << 13);
    }
    report("memory: ms to register 1M instances and map 1M samples", 1000 * median(ours, ROUNDS));
    report_at_most("memory: that time / qsort plus bsearch", median(to_peer, ROUNDS), 0.5);
    report_at_most("memory: peak bytes an instance, with a sample each", bytes / MILLION, 48);
    report_at_most("memory: time for 1M / time for 100k", median(to_small, ROUNDS), 12);
    report("memory: the same for qsort plus bsearch", median(peer_to_small, ROUNDS));
    report_at_most("memory: time for an array of 2^40 / one of 2^13", median(to_short, ROUNDS), 1.2);
    return 0;
}
