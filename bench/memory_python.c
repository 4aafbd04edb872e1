/* What a memory report costs, for ten seconds of Debian's python3.11 with python3.11-dbg installed. */
#include "bench.h"

static const char script[] =
    "import json, random, re, time\n"
    "rows = {i: {'id': i, 'name': 'n%d' % i, 'tags': [i, i + 0.5]} for i in range(300000)}\n"
    "while time.process_time() < 10:\n"
    "    some = [rows[random.randrange(300000)] for _ in range(20000)]\n"
    "    some.sort(key=lambda row: row['name'])\n"
    "    text = json.dumps(some[:2000])\n"
    "    total = sum(len(row['tags']) for row in json.loads(text)) + len(re.findall(r'n\\d+7', text))\n";

/* The same binary, for as long, in few of its functions. */
static const char narrow_script[] = "import time\n"
                                    "while time.process_time() < 10:\n"
                                    "    sum(range(1000000))\n";

static struct cost record_and_analyse(const char *code, const char *path)
{
    check(unlink(path) == 0);
    run_command((const char *[]){PERFSCOPE_TOOL, "record", "-e", "memory", "-o", path, "--",
                                 "/usr/bin/python3.11", "-c", code, NULL});
    return run_command((const char *[]){PERFSCOPE_TOOL, "memory", path, NULL});
}

int main(void)
{
    char path[] = "/tmp/perfscope-bench-XXXXXX";
    check(close(mkstemp(path)) == 0);
    const struct cost narrow = record_and_analyse(narrow_script, path),
                      cost = record_and_analyse(script, path);

    psc_recording *recording = psc_recording_open(path);
    psc_memory_report *mapped = psc_memory_report_new(recording, NULL);
    check(mapped && unlink(path) == 0);
    const psc_memory_facts *facts = psc_memory_report_describe(mapped);
    const double placed = (double)(facts->samples - facts->unattributed),
                 accesses = (double)(facts->samples - facts->no_access);
    report("memory: samples of python3.11", (double)facts->samples);
    report_at_most("memory: time to analyse them / its 10 seconds", cost.seconds / 10, 0.2);
    report_at_most("memory: peak MB of that", cost.peak_megabytes, 300);
    report("memory: time for a loop in few of its functions / that time", narrow.seconds / cost.seconds);
    report_at_least("memory: share of the accesses to its data that are on a field", placed / accesses, 0.9);
    report("memory: the same, counting spills and jump tables as accesses",
           placed / (accesses + (double)facts->compiler_data));
    psc_memory_report_free(mapped);
    psc_recording_free(recording);
    return 0;
}
