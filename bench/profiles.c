/*
 * Folded stacks, the report and unwinding, each against the fastest command with which perf does the job. The
 * samples are real: the page faults of a random walk through 32 functions, so that few stacks are alike.
 */
#include "bench.h"

#include <sys/mman.h>

enum { PAGES = 256, FUNCTIONS = 32, ROUNDS = 3, MAX_PEERS = 2 };

typedef void step_fn(char *page, uint32_t path, int depth);
static step_fn *steps[FUNCTIONS];
static volatile int last_step;

/* Each function has two callees, and stacks are from 3 to 10 of them deep. */
#define STEP(high, low) \
    __attribute__((noinline)) static void step_##high##low(char *page, uint32_t path, int depth) \
    { \
        if (depth == 0) \
            *page = 1; \
        else \
            steps[(5 * (8 * (high) + (low)) + 1 + 2 * (path & 1)) % FUNCTIONS](page, path >> 1, depth - 1); \
        last_step = 8 * (high) + (low); \
    }
#define NAME(high, low) step_##high##low,
#define EIGHT(macro, high) \
    macro(high, 0) macro(high, 1) macro(high, 2) macro(high, 3) macro(high, 4) macro(high, 5) macro(high, 6) \
        macro(high, 7)
#define ALL(macro) EIGHT(macro, 0) EIGHT(macro, 1) EIGHT(macro, 2) EIGHT(macro, 3)

ALL(STEP)
static step_fn *steps[FUNCTIONS] = {ALL(NAME)};

static int walk(size_t faults)
{
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 1;
    madvise(pages, PAGES * page_size, MADV_NOHUGEPAGE);
    unsigned seed = 1;
    for (size_t i = 0; i < faults; i++) {
        if (i % PAGES == 0)
            madvise(pages, PAGES * page_size, MADV_DONTNEED);
        const uint32_t random = (uint32_t)rand_r(&seed);
        steps[random % FUNCTIONS](pages + i % PAGES * page_size, random >> 8, 2 + (int)(random >> 5 & 7));
    }
    return 0;
}

static double samples_in(const char *path)
{
    psc_recording *recording = psc_recording_open(path);
    check(recording != NULL);
    const uint64_t samples = psc_recording_describe(recording)->samples;
    psc_recording_free(recording);
    return (double)samples;
}

#define COMMAND(...) ((const char *[]){__VA_ARGS__, NULL})

struct job {
    const char *name;
    double target;
    const char *const *ours;
    const char *const *peers[MAX_PEERS];
};

static void compare(const struct job *job, const char *path)
{
    double seconds[ROUNDS], speedups[ROUNDS];
    struct cost ours, fastest = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < MAX_PEERS && job->peers[i]; i++) {
            const struct cost peer = run_command(job->peers[i]);
            fastest = i == 0 || peer.seconds < fastest.seconds ? peer : fastest;
        }
        ours = run_command(job->ours);
        seconds[round] = ours.seconds;
        speedups[round] = fastest.seconds / ours.seconds;
    }
    printf("%s of %.0f samples\n", job->name, samples_in(path));
    report("  million samples a second", samples_in(path) / 1e6 / median(seconds, ROUNDS));
    report_at_least("  speed / perf's", median(speedups, ROUNDS), job->target);
    report_at_most("  peak memory / perf's", ours.peak_megabytes / fastest.peak_megabytes, 1);
}

/* perf records, so that neither reader has the advantage of its own file. */
static void record(const char *path, const char *stacks, const char *self, const char *faults)
{
    run_command(COMMAND("perf", "record", "-q", "-N", "-e", "page-faults:u", "-c", "1", "--call-graph",
                        stacks, "-o", path, self, faults));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return walk(strtoul(argv[1], NULL, 10));

    char path[] = "/tmp/perfscope-profiles-XXXXXX";
    check(close(mkstemp(path)) == 0);
    const char *const *folded = COMMAND(PERFSCOPE_TOOL, "export", path, "--format", "folded");
    const char *const *perf_script = COMMAND("perf", "script", "-i", path, "--no-inline", "-F", "ip,sym");
    const char *const *perf_folded = COMMAND("perf", "report", "-i", path, "--stdio", "--no-inline",
                                             "--no-children", "-s", "sym", "-g", "folded,0,caller,count");
    const char *const *perf_report =
        COMMAND("perf", "report", "-i", path, "--stdio", "--no-inline", "--no-children", "-g", "none");

    record(path, "fp", argv[0], "1000000");
    compare(&(struct job){"folded stacks", 15, folded, {perf_script, perf_folded}}, path);
    compare(&(struct job){"report", 5, COMMAND(PERFSCOPE_TOOL, "report", path), {perf_report}}, path);
    compare(&(struct job){"report --no-children",
                          5,
                          COMMAND(PERFSCOPE_TOOL, "report", path, "--no-children"),
                          {perf_report}},
            path);
    unlink(path);
    record(path, "dwarf,2048", argv[0], "100000");
    compare(&(struct job){"unwinding", 5, folded, {perf_script, perf_folded}}, path);
    unlink(path);
    return 0;
}
