/*
 * `record -g` beside `perf record --call-graph dwarf`, at 4 kHz on two busy threads whose stacks are up to
 * 40 frames and 6 KiB deep. The workload times itself, so neither recorder's start or end counts.
 */
#include "bench.h"

#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>

enum { ROUNDS = 36, THREADS = 2, DESCENTS = 25000, MAX_DEPTH = 40, STEPS = 10000 };
enum { ALONE, OURS, PERF, METHODS };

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

/* Each has a CPU of its own: two that start on the same one lose more time than any recorder takes. */
static void start_thread(pthread_t *thread, int nth, uint64_t *state)
{
    cpu_set_t cpus;
    check(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    int cpu = -1;
    for (int left = nth % CPU_COUNT(&cpus); left >= 0; left -= CPU_ISSET(cpu, &cpus) != 0)
        cpu++;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    pthread_attr_t attr;
    check(pthread_attr_init(&attr) == 0 && pthread_attr_setaffinity_np(&attr, sizeof cpus, &cpus) == 0 &&
          pthread_create(thread, &attr, work, state) == 0);
    pthread_attr_destroy(&attr);
}

static int run_workload(void)
{
    pthread_t threads[THREADS];
    uint64_t states[THREADS];
    const double start = seconds_now();
    for (int i = 0; i < THREADS; i++)
        start_thread(&threads[i], i, &states[i]);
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

    const char *const *const commands[METHODS] = {
        [ALONE] = (const char *[]){self, "work", NULL},
        [OURS] = (const char *[]){PERFSCOPE_TOOL, "record", "-q", "-N", "-e", "cpu-clock", "-F", "4000", "-g",
                                  "-o", data, self, "work", NULL},
        [PERF] = (const char *[]){"perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", "4000",
                                  "--call-graph", "dwarf", "-o", data, self, "work", NULL},
    };
    double ours[ROUNDS], perfs[ROUNDS], relative[ROUNDS], sizes[ROUNDS];
    uint64_t losses[METHODS] = {0};
    for (int i = 0; i < ROUNDS; i++) {
        double seconds[METHODS], bytes[METHODS];
        for (int turn = 0; turn < METHODS; turn++) { /* in all six orders, since a run affects the next */
            const int method = (i + (i / METHODS % 2 ? turn : METHODS - turn)) % METHODS;
            seconds[method] = workload_seconds(commands[method]);
            bytes[method] = method == ALONE ? 0 : bytes_per_sample(&losses[method]);
        }
        ours[i] = seconds[OURS] / seconds[ALONE];
        perfs[i] = seconds[PERF] / seconds[ALONE];
        relative[i] = seconds[OURS] / seconds[PERF];
        sizes[i] = bytes[OURS] / bytes[PERF];
    }
    unlink(data);
    check(unlink(time_file) == 0 && rmdir(folder) == 0);
    free(self);

    report("record -g: the program's time / its time alone", median(ours, ROUNDS));
    report("perf record --call-graph dwarf: the same", median(perfs, ROUNDS));
    report_at_most("record -g: the program's time / its time under perf", median(relative, ROUNDS), 1);
    report_at_most("record -g: the file's size / that of perf's", median(sizes, ROUNDS), 0.05);
    report_at_most("record -g: samples lost in all rounds", (double)losses[OURS], 0);
    report("perf record --call-graph dwarf: samples lost in all rounds", (double)losses[PERF]);
    return 0;
}
