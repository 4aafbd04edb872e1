/* Does following the advice save what it says? Each program is profiled, rebuilt with the advised
 * declaration, timed against its old self, and profiled again. Arguments choose some of the programs. */
#include "bench.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 5 };

static const char source[] = PERFSCOPE_SOURCE "/tests/memory/layouts.c";
static const char *const programs[] = {"TREE",   "LIST",     "ROWS",   "GRAPH",   "PARTICLES",
                                       "FILTER", "COUNTERS", "READER", "WORKERS", NULL};

static void compile(const char *name, const char *advised, const char *program)
{
    char define[64];
    snprintf(define, sizeof define, "-D%s", name);
    run_command((const char *[]){"cc", "-O2", "-g", "-pthread", "-I.", "-D_GNU_SOURCE", define, source, "-o",
                                 program, advised, NULL});
}

static psc_memory_report *profile(const char *program)
{
    run_command((const char *[]){PERFSCOPE_TOOL, "memory", "--save", "perf.data", "--", program, NULL});
    psc_recording *recording = psc_recording_open("perf.data");
    psc_memory_report *report = psc_memory_report_new(recording, NULL);
    check(report != NULL);
    psc_recording_free(recording);
    return report;
}

static double children_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static double cpu_seconds(const char *program)
{
    const double start = children_seconds();
    run_command((const char *[]){program, NULL});
    return children_seconds() - start;
}

static double measure_saving(void)
{
    double savings[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        const double before = cpu_seconds("./before");
        savings[i] = 1 - cpu_seconds("./after") / before;
    }
    return median(savings, ROUNDS);
}

static void try_advice(const char *name)
{
    compile(name, NULL, "before");
    psc_memory_report *first = profile("./before");
    const psc_advice *advice = psc_memory_report_advice(first, 0);
    if (!advice) {
        printf("advice: %-10s none  MISSED\n", name);
        psc_memory_report_free(first);
        return;
    }
    FILE *header = fopen("advised.h", "w");
    check(header && fputs(advice->declaration, header) >= 0 && fclose(header) == 0);
    compile(name, "-DADVISED=\"advised.h\"", "after");

    const double saving = measure_saving();
    psc_memory_report *second = profile("./after");
    const bool is_done = !psc_memory_report_advice(second, 0);
    const bool is_met =
        is_done && saving > 0 && saving >= advice->low - 0.15 && saving <= advice->high + 0.15;
    printf("advice: %-10s %-8s stated %2.0f%% to %2.0f%%, saved %3.0f%%, then %s  %s\n", name, advice->kind,
           100 * advice->low, 100 * advice->high, 100 * saving, is_done ? "no more advice" : "MORE ADVICE",
           is_met ? "met" : "MISSED");
    psc_memory_report_free(first);
    psc_memory_report_free(second);
}

int main(int argc, char **argv)
{
    char folder[] = "/tmp/perfscope-bench-XXXXXX";
    check(mkdtemp(folder) && chdir(folder) == 0);
    for (const char *const *name = argc > 1 ? (const char *const *)argv + 1 : programs; *name; name++)
        try_advice(*name);
    run_command((const char *[]){"rm", "-r", folder, NULL});
    return 0;
}
