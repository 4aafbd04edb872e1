/* Export against perf script, a cursor against a bare scan, and a recording's size in RAM. */
#include "bench.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGES = 10000, SAMPLES = 1500000, RUNS = 5 };

#define VALUES \
    (PSC_TIMESTAMP | PSC_THREAD_ID | PSC_CPU_ID | PSC_LOGICAL_INSTRUCTION_POINTER | \
     PSC_LOGICAL_MEMORY_ADDRESS)

static void cause_faults(size_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t round = 0; round < count / PAGES; round++) {
        for (size_t i = 0; i < PAGES; i++)
            (void)((volatile char *)memory)[i * page];
        madvise(memory, PAGES * page, MADV_DONTNEED);
    }
    munmap(memory, PAGES * page);
}

/* perf records, so that neither reader has the advantage of its own file. Returns the samples that it kept.
 */
static size_t record_with_perf(const char *self, size_t samples, const char *path)
{
    char count[32];
    snprintf(count, sizeof count, "%zu", samples);
    run_command((const char *[]){"perf", "record", "-q", "-N", "-e", "page-faults:u", "-c", "1", "-d",
                                 "--sample-cpu", "-o", path, self, count, NULL});
    psc_recording *recording = psc_recording_open(path);
    check(recording != NULL);
    const size_t kept = psc_recording_describe(recording)->samples;
    psc_recording_free(recording);
    return kept;
}

/* Returns the export's peak memory. */
static double compare_exports(const char *self, size_t faults, const char *path)
{
    const size_t samples = record_with_perf(self, faults, path);
    struct cost perf;
    double seconds[RUNS], speedups[RUNS], peak = 0;
    for (size_t run = 0; run < RUNS; run++) {
        perf = run_command(
            (const char *[]){"perf", "script", "-i", path, "--ns", "-F", "pid,tid,cpu,time,ip,addr", NULL});
        const struct cost ours = run_command((const char *[]){
            PERFSCOPE_TOOL, "export", path, "--values",
            "timestamp,thread_id,cpu_id,logical_instruction_pointer,logical_memory_address", NULL});
        seconds[run] = ours.seconds;
        speedups[run] = perf.seconds / ours.seconds;
        peak = ours.peak_megabytes > peak ? ours.peak_megabytes : peak;
    }
    unlink(path);
    printf("export of %zu samples to CSV\n", samples);
    report("  million samples a second", (double)samples / median(seconds, RUNS) / 1e6);
    report_at_least("  speed / perf script's", median(speedups, RUNS), 30);
    report_at_most("  peak memory / perf script's", peak / perf.peak_megabytes, 0.5);
    return peak;
}

static double resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    check(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static psc_recording *record_in_memory(size_t samples)
{
    const double before = resident_bytes();
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(sampler && psc_sampler_trigger(sampler, "page-faults:u", PSC_OPTS(psc_trigger, .period = 1)) == 0);
    check(psc_sampler_values(sampler, VALUES) == 0 && psc_sampler_start(sampler) == 0);
    cause_faults(samples);
    check(psc_sampler_stop(sampler) == 0);
    psc_recording *recording = psc_sampler_result(sampler);
    check(recording != NULL);
    psc_sampler_free(sampler);
    printf("%zu samples in RAM\n", samples);
    report_at_most("  resident size / the kernel's bytes",
                   (resident_bytes() - before) / (double)psc_recording_describe(recording)->bytes, 1.25);
    return recording;
}

/* Both scans add up the instruction pointer, thread, time, address and CPU of each sample. */
static uint64_t scan_with_cursor(const psc_recording *recording)
{
    uint64_t sum = 0;
    psc_cursor *cursor = psc_cursor_new(recording);
    check(cursor != NULL);
    for (const psc_sample *sample; (sample = psc_cursor_next(cursor));)
        sum += sample->logical_instruction_pointer + (uint64_t)sample->thread_id + sample->timestamp +
               sample->logical_memory_address + sample->cpu_id;
    psc_cursor_free(cursor);
    return sum;
}

/* It knows the layout, and neither checks nor sorts. The five fields end each sample. */
static uint64_t scan_bare(const char *at, const char *end)
{
    uint64_t sum = 0;
    while (at < end) {
        const struct perf_event_header *header = (const struct perf_event_header *)at;
        at += header->size;
        const uint64_t *fields = (const uint64_t *)at - 5;
        if (header->type == PERF_RECORD_SAMPLE)
            sum += fields[0] + (fields[1] >> 32) + fields[2] + fields[3] + (uint32_t)fields[4];
    }
    return sum;
}

static void compare_scans(size_t samples)
{
    enum { PIPE_HEADER_SIZE = 16 };
    psc_recording *recording = record_in_memory(samples);
    char *bytes;
    size_t size;
    FILE *copy = open_memstream(&bytes, &size);
    check(copy &&
          psc_recording_write(recording, copy, PSC_OPTS(psc_output, .format = PSC_FORMAT_PERF_DATA)) == 0);
    fclose(copy);

    double ratios[RUNS], seconds[RUNS];
    for (size_t run = 0; run < RUNS; run++) {
        const double start = seconds_now();
        const uint64_t expected = scan_bare(bytes + PIPE_HEADER_SIZE, bytes + size);
        const double middle = seconds_now();
        check(scan_with_cursor(recording) == expected);
        seconds[run] = seconds_now() - middle;
        ratios[run] = seconds[run] / (middle - start);
    }
    report("  nanoseconds a sample through a cursor", median(seconds, RUNS) * 1e9 / (double)samples);
    report_at_most("  cursor / bare scan", median(ratios, RUNS), 3);
    free(bytes);
    psc_recording_free(recording);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        cause_faults(strtoul(argv[1], NULL, 10));
        return 0;
    }
    char path[64];
    snprintf(path, sizeof path, "bench-%d.data", getpid());
    const double small = compare_exports(argv[0], SAMPLES, path); /* first, while this process is small */
    const double large = compare_exports(argv[0], 10 * SAMPLES, path);
    report_at_most("  peak memory / that of a tenth of the samples", large / small, 1.25);
    compare_scans(SAMPLES);
    compare_scans(10 * SAMPLES);
    return 0;
}
