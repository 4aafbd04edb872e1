/* How often `compare` cries wolf and how often it catches 5% more work, beside hyperfine on the same pairs.
 */
#include "bench.h"

#include <math.h>
#include <string.h>

enum { WORK = 2000000 };

static int work(long steps)
{
    static uint32_t table[1 << 16];
    uint64_t random = 1;
    for (long i = 0; i < steps; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U + table[random >> 48];
        table[random >> 32 & 0xffff] += (uint32_t)i;
    }
    return random == 0;
}

static bool fails_the_gate(const char *before, const char *after)
{
    psc_comparison *comparison =
        psc_compare_commands(before, after, PSC_OPTS(psc_compare_options, .has_gate = true));
    check(comparison);
    bool fails = false;
    for (size_t i = 0; psc_comparison_row(comparison, i); i++)
        fails |= psc_comparison_row(comparison, i)->fails;
    psc_comparison_free(comparison);
    return fails;
}

/* hyperfine gives no verdict. Its readers take "1.05 ± 0.02 times faster" for one if that leaves out 1. */
static bool hyperfine_says_slower(const char *before, const char *after)
{
    run_command((const char *[]){"hyperfine", "--style=none", "--warmup=1", "--export-csv=times.csv", "-n=a",
                                 "-n=b", before, after, NULL});
    char line[512];
    double mean[2] = {0}, deviation[2] = {0};
    FILE *file = fopen("times.csv", "r");
    check(file && fgets(line, sizeof line, file));
    for (int i = 0; i < 2 && fgets(line, sizeof line, file); i++) {
        char *at;
        mean[i] = strtod(line + 2, &at);
        deviation[i] = strtod(at + 1, NULL);
    }
    fclose(file);
    return mean[1] / mean[0] * (1 - hypot(deviation[0] / mean[0], deviation[1] / mean[1])) > 1;
}

static void try_pairs(const char *program, double factor, int trials, double target)
{
    char before[4200], after[4200], what[80];
    snprintf(before, sizeof before, "'%s' %d", program, WORK);
    snprintf(after, sizeof after, "'%s' %.0f", program, WORK * factor);
    double ours = 0, theirs = 0, longest = 0;
    for (int i = 0; i < trials; i++) {
        const double start = seconds_now();
        ours += fails_the_gate(before, after);
        longest = fmax(longest, seconds_now() - start);
        theirs += hyperfine_says_slower(before, after);
    }
    snprintf(what, sizeof what, "%.0f%% more work: share of %d trials that fail the gate", 100 * (factor - 1),
             trials);
    (factor > 1 ? report_at_least : report_at_most)(what, ours / trials, target);
    report("  the longest trial, in seconds", longest);
    report("  share that hyperfine shows as slower", theirs / trials);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return work(strtol(argv[1], NULL, 10));
    try_pairs(argv[0], 1, 20, 0.05);
    try_pairs(argv[0], 1.05, 10, 0.9);
    return 0;
}
