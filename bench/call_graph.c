/*
 * `record -g` beside `perf record --call-graph dwarf`, at 4 kHz on two busy threads whose stacks are up to
 * 40 frames and 6 KiB deep. The workload times itself, so neither recorder's start or end counts.
 */
#include "bench.h"

#include <pthread.h>
#include <sys/stat.h>

enum { ROUNDS = 21, THREADS = 2, DESCENTS = 25000, MAX_DEPTH = 40, STEPS = 10000 };

static const char data[] = "perf.data", time_file[] = "seconds";

__attribute__((noinline)) static uint64_t descend(uint64_t state, unsigned depth)
{
    volatile char locals[112];
    locals[0] = (char)depth;
    if (depth)
        return descend(state, depth - 1) + (uint64_t)locals[0];
    for (int i = 0; i < STEPS; i++)
        state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
    return state;
}

static void *work(void *state)
{
    uint64_t value = 1;
    for (unsigned i = 0; i < DESCENTS; i++)
        value = descend(value | 1, i % MAX_DEPTH);
    *(uint64_t *)state = value;
    return NULL;
}

static int run_workload(void)
{
    pthread_t threads[THREADS];
    uint64_t states[THREADS];
    const double start = seconds_now();
    for (int i = 0; i < THREADS; i++)
        check(pthread_create(&threads[i], NULL, work, &states[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    const double seconds = seconds_now() - start;
    FILE *out = fopen(time_file, "w");
    return !out || fwrite(&seconds, sizeof seconds, 1, out) != 1 || fclose(out) != 0;
}

static double workload_seconds(const char *const *command)
{
    unlink(data);
    run_command(command);
    double seconds = 0;
    FILE *in = fopen(time_file, "r");
    check(in && fread(&seconds, sizeof seconds, 1, in) == 1);
    fclose(in);
    return seconds;
}

static double bytes_per_sample(uint64_t *lost)
{
    struct stat file;
    psc_recording *recording = psc_recording_open(data);
    check(recording && stat(data, &file) == 0);
    const psc_recording_facts facts = *psc_recording_describe(recording);
    psc_recording_free(recording);
    *lost += facts.lost;
    return (double)file.st_size / (double)facts.samples;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_workload();
    char *self = realpath(argv[0], NULL), folder[] = "/tmp/perfscope-call-graph-XXXXXX";
    check(self && mkdtemp(folder) && chdir(folder) == 0);

    double ours[ROUNDS], perfs[ROUNDS], relative[ROUNDS], sizes[ROUNDS];
    uint64_t our_losses = 0, perfs_losses = 0;
    for (int i = 0; i < ROUNDS; i++) {
        const double alone = workload_seconds((const char *[]){self, "work", NULL});
        ours[i] = workload_seconds((const char *[]){PERFSCOPE_TOOL, "record", "-q", "-N", "-e", "cpu-clock",
                                                    "-F", "4000", "-g", self, "work", NULL}) /
                  alone;
        sizes[i] = bytes_per_sample(&our_losses);
        perfs[i] =
            workload_seconds((const char *[]){"perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F",
                                              "4000", "--call-graph", "dwarf", self, "work", NULL}) /
            alone;
        sizes[i] /= bytes_per_sample(&perfs_losses);
        relative[i] = ours[i] / perfs[i];
    }
    check(unlink(data) == 0 && unlink(time_file) == 0 && rmdir(folder) == 0);
    free(self);

    report("record -g: the program's time / its time alone", median(ours, ROUNDS));
    report("perf record --call-graph dwarf: the same", median(perfs, ROUNDS));
    report_at_most("record -g: the program's time / its time under perf", median(relative, ROUNDS), 1);
    report_at_most("record -g: the file's size / that of perf's", median(sizes, ROUNDS), 0.05);
    report_at_most("record -g: samples lost in all rounds", (double)our_losses, 0);
    report("perf record --call-graph dwarf: samples lost in all rounds", (double)perfs_losses);
    return 0;
}
