/* How much longer a program takes while `record` samples it through ptrace, at the default rate. */
#include "bench.h"

#include <pthread.h>
#include <string.h>

enum { ROUNDS = 15, STEPS = 100 * 1000 * 1000, MAX_THREADS = 256 };

static volatile uint64_t result;

static void *compute(void *unused)
{
    uint64_t state = 1;
    for (long i = 0; i < STEPS; i++)
        state = (state ^ state >> 29) * 6364136223846793005U + 1;
    result = state;
    return unused;
}

/* It times itself, so that the tool's start and end are left out. */
static int work(long thread_count)
{
    pthread_t threads[MAX_THREADS];
    const double start = seconds_now();
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, compute, NULL);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    const double seconds = seconds_now() - start;
    FILE *file = fopen("seconds", "w");
    return !file || fwrite(&seconds, sizeof seconds, 1, file) != 1 || fclose(file) != 0;
}

static double seconds_of(const char *const *command)
{
    double seconds = 0;
    run_command(command);
    FILE *file = fopen("seconds", "r");
    check(file && fread(&seconds, sizeof seconds, 1, file) == 1);
    fclose(file);
    return seconds;
}

static void measure(const char *program, long thread_count, bool with_callchains)
{
    char count[24], what[80];
    snprintf(count, sizeof count, "%ld", thread_count);
    double ratios[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        const double alone = seconds_of((const char *[]){FORBID_PERF, program, count, NULL});
        ratios[i] = seconds_of((const char *[]){FORBID_PERF, PERFSCOPE_TOOL, "record",
                                                with_callchains ? "-qg" : "-q", program, count, NULL}) /
                    alone;
    }
    snprintf(what, sizeof what, "record%s through ptrace / alone, %ld busy", with_callchains ? " -g" : "",
             thread_count);
    report_at_most(what, median(ratios, ROUNDS), 1.05);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return work(strtol(argv[1], NULL, 10));
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    for (int with_callchains = 0; with_callchains < 2; with_callchains++) {
        measure(argv[0], 1, with_callchains);
        measure(argv[0], cpus < MAX_THREADS ? cpus : MAX_THREADS, with_callchains);
    }
    return 0;
}
