/* An analyzer's memory under an allocator's churn, and the time to describe a type, at one size and at ten
 * times that. Each measurement is a process of its own: analyzer_growth churn|members COUNT */
#include "bench.h"

#include <string.h>

enum { LIVING = 1000, OBJECT_SIZE = 16, TYPES = 20 };

static void churn(psc_analyzer *analyzer, uint64_t count)
{
    static void *living[LIVING];
    const psc_type *type = psc_analyzer_add_type(analyzer, "object", OBJECT_SIZE);
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(type && sampler &&
          psc_sampler_trigger(sampler, "memory", PSC_OPTS(psc_trigger, .frequency = 100)) == 0 &&
          psc_sampler_start(sampler) == 0);
    for (uint64_t i = 0; i < count; i++) {
        void **slot = &living[(i * 0x9e3779b97f4a7c15 >> 32) % LIVING], *fresh = malloc(OBJECT_SIZE);
        check(fresh && psc_analyzer_annotate(analyzer, type, fresh, 1, NULL) == 0);
        check(!*slot || psc_analyzer_retire(analyzer, *slot) == 0);
        free(*slot);
        *slot = fresh;
    }
    check(psc_sampler_stop(sampler) == 0);
    psc_recording *recording = psc_sampler_result(sampler);
    psc_memory_report *mapped = psc_analyzer_map(analyzer, recording);
    check(mapped != NULL);
    psc_memory_report_free(mapped);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
}

/* Last member first, which is the worst order for a sorted array. */
static void add_members(psc_analyzer *analyzer, size_t count)
{
    for (int i = 0; i < TYPES; i++) {
        char name[32];
        snprintf(name, sizeof name, "type%d", i);
        psc_type *type = psc_analyzer_add_type(analyzer, name, count);
        for (size_t offset = count; offset-- > 0;) {
            snprintf(name, sizeof name, "member%zu", offset);
            check(psc_type_add_member(type, name, offset, 1) == 0);
        }
        check(psc_type_member(type, 0)->offset == 0);
    }
}

static struct cost measure(const char *what, const char *count)
{
    return run_command((const char *[]){"/proc/self/exe", what, count, NULL});
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        psc_analyzer *analyzer = psc_analyzer_new();
        (strcmp(argv[1], "churn") == 0 ? churn : add_members)(analyzer, strtoull(argv[2], NULL, 10));
        psc_analyzer_free(analyzer);
        return 0;
    }
    const struct cost small = measure("churn", "10000000"), large = measure("churn", "100000000");
    report("analyzer: peak MB for 10M instances, 1,000 of them alive", small.peak_megabytes);
    report_at_most("analyzer: peak for 100M / peak for 10M", large.peak_megabytes / small.peak_megabytes,
                   1.5);
    report_at_most("analyzer: time for 100M / time for 10M", large.seconds / small.seconds, 12);
    report_at_most("analyzer: time to add 65,000 members / time for 6,500",
                   measure("members", "65000").seconds / measure("members", "6500").seconds, 20);
    return 0;
}
