/* Uses a known share of its CPU time under each of some regions and labels. It has no sampler of its own. */
#include "regions.h"

static const double unit = 0.04; /* seconds */

static void compute(double units)
{
    const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + units * unit;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

static void *help(void *argument)
{
    compute(2);
    return argument;
}

/* Prints the milliseconds that they took, nearly all of it to read the events. */
static void make_empty_calls(void)
{
    for (int i = 0; i < 100000; i++) {
        psc_region_begin("many");
        psc_region_end("many");
    }
    printf("%f\n", 1000 * seconds_on(CLOCK_THREAD_CPUTIME_ID));
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "empty") == 0) {
        make_empty_calls();
        return 0;
    }
    compute(1);
    psc_region_begin("solve");
    compute(1);
    run_threads(1, help);
    psc_region_begin("assemble");
    compute(2);
    psc_label_set("row 7");
    compute(1);
    psc_region_end("assemble");
    psc_region_end("solve");
    if (fork() == 0) {
        compute(1);
        psc_label_set(NULL);
        psc_region_begin("child");
        compute(2);
        _exit(0);
    }
    wait(NULL);
    _exit(0); /* or a sanitizer's work at exit would have the last label */
}
