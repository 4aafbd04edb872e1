/* The tree /sys/bus/event_source/devices: writing this kernel's own, and taking the PMUs from one. */
#include "kernel.h"
#include "support/testing.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

enum { CPUS_OF_A_TYPE = 4 };

static const char *tree;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

__attribute__((format(printf, 3, 4))) static void publish(const char *pmu, const char *file,
                                                          const char *format, ...)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", tree, pmu, file);
    for (char *slash = path + strlen(tree); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755);
        *slash = '/';
    }
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    fclose(out);
}

static bool is_visible(const char *file)
{
    return !scripted.machine.is_guest ||
           !(starts_with(file, "events/mem-") || starts_with(file, "events/slots") ||
             starts_with(file, "events/topdown-"));
}

static void publish_x86(const char *pmu, const struct scripted_core *core)
{
    static const char *const names[] = {"cpu-cycles",
                                        "instructions",
                                        "cache-references",
                                        "cache-misses",
                                        "branch-instructions",
                                        "branch-misses",
                                        "bus-cycles",
                                        "stalled-cycles-frontend",
                                        "stalled-cycles-backend",
                                        "ref-cycles"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const uint64_t code = core->generic[i];
        char file[64];
        snprintf(file, sizeof file, "events/%s", names[i]);
        if (code)
            publish(pmu, file, "event=0x%02x,umask=0x%02x", (unsigned)((code & 0xff) | code >> 32 << 8),
                    (unsigned)(code >> 8 & 0xff));
    }
    publish(pmu, "caps/max_precise", "%d",
            core->driver == SCRIPTED_INTEL && !scripted.machine.is_guest ? 3 : 0);
    if (core->branches && !scripted.machine.is_guest)
        publish(pmu, "caps/branches", "%d", core->branches);
    if (scripted.cpu->kernel_name)
        publish(pmu, "caps/pmu_name", "%s", scripted.cpu->kernel_name);
}

static void publish_core(int index)
{
    const char *pmu = scripted.cpu->pmus[index].name;
    const struct scripted_core *core = scripted.cpu->pmus[index].core;
    const bool is_arm = core->driver == SCRIPTED_ARM;
    publish(pmu, "type", "%d", is_arm || index ? 8 + index : PERF_TYPE_RAW);
    if (index && scripted.machine.lacks_e_cores)
        publish(pmu, "cpus", "%s", "");
    else if (strcmp(pmu, "cpu") != 0)
        publish(pmu, "cpus", "%d-%d", index * CPUS_OF_A_TYPE, (index + 1) * CPUS_OF_A_TYPE - 1);

    char file[64], text[64];
    for (const char *line = core->files; *line; line = strchr(line, '\n') + 1) {
        if (sscanf(line, "%63[^=]=%63[^\n]", file, text) == 2 && is_visible(file))
            publish(pmu, file, "%s", text);
    }
    if (!is_arm)
        publish_x86(pmu, core);
}

static void publish_ibs(int zen)
{
    publish("ibs_fetch", "type", "10");
    publish("ibs_fetch", "format/rand_en", "config:57");
    publish("ibs_op", "type", "11");
    publish("ibs_op", "format/cnt_ctl", "config:19");
    if (zen >= 4) {
        publish("ibs_fetch", "format/l3missonly", "config:59");
        publish("ibs_op", "format/l3missonly", "config:16");
    }
    if (scripted.version >= LINUX(6, 14)) {
        publish("ibs_fetch", "format/swfilt", "config2:0");
        publish("ibs_op", "format/swfilt", "config2:0");
    }
    if (zen >= 5 && scripted.version >= LINUX(6, 15))
        publish("ibs_op", "format/ldlat", "config1:0-11");
}

void scripted_publish_sysfs(const char *root)
{
    tree = root;
    publish("software", "type", "%d", PERF_TYPE_SOFTWARE);
    publish("tracepoint", "type", "%d", PERF_TYPE_TRACEPOINT);
    publish("breakpoint", "type", "%d", PERF_TYPE_BREAKPOINT);
    for (int i = 0; i < 2 && scripted.cpu->pmus[i].name; i++)
        publish_core(i);
    if (scripted.cpu->pmus[0].core->zen && !scripted.machine.is_guest)
        publish_ibs(scripted.cpu->pmus[0].core->zen);
}

static FILE *open_attribute(const char *pmu, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", tree, pmu, file);
    return fopen(path, "r");
}

static void read_cpus(struct scripted_pmu *pmu)
{
    FILE *list = open_attribute(pmu->name, pmu->core ? "cpus" : "cpumask");
    if (!list) {
        memset(pmu->cpus, true, sizeof pmu->cpus);
        pmu->cpu_count = SCRIPTED_MAX_CPUS;
        return;
    }
    for (int first, last; fscanf(list, "%d", &first) == 1;) { /* NOLINT(cert-err34-c) */
        last = first;
        if (getc(list) == '-' && fscanf(list, "%d,", &last) != 1) /* NOLINT(cert-err34-c) */
            break;
        for (int cpu = first; cpu <= last && cpu < SCRIPTED_MAX_CPUS; cpu++, pmu->cpu_count++)
            pmu->cpus[cpu] = true;
    }
    fclose(list);
}

static void choose_driver(struct scripted_pmu *pmu)
{
    pmu->driver = pmu->type == PERF_TYPE_SOFTWARE || pmu->type == PERF_TYPE_TRACEPOINT ? SCRIPTED_SOFTWARE
                  : pmu->type == PERF_TYPE_BREAKPOINT                                  ? SCRIPTED_BREAKPOINT
                  : strcmp(pmu->name, "ibs_op") == 0                                   ? SCRIPTED_IBS_OP
                  : strcmp(pmu->name, "ibs_fetch") == 0                                ? SCRIPTED_IBS_FETCH
                                                                                       : SCRIPTED_UNCORE;
    pmu->counters = pmu->driver == SCRIPTED_UNCORE ? 4 : 1;
    for (int i = 0; i < 2 && scripted.cpu->pmus[i].name; i++) {
        if (strcmp(scripted.cpu->pmus[i].name, pmu->name) != 0)
            continue;
        pmu->core = scripted.cpu->pmus[i].core;
        pmu->driver = pmu->core->driver;
        pmu->counters = i == 0 && scripted.machine.general_counters ? scripted.machine.general_counters
                                                                    : pmu->core->counters;
    }
}

void scripted_register_pmus(const char *root)
{
    tree = root;
    struct dirent **entries;
    const int count = scandir(root, &entries, NULL, alphasort);
    assert_in_range(count, 1, MAX_PMUS);
    for (int i = 0; i < count; i++) {
        struct scripted_pmu *pmu = &scripted.pmus[scripted.pmu_count];
        snprintf(pmu->name, sizeof pmu->name, "%.63s", entries[i]->d_name);
        free(entries[i]);
        FILE *type = pmu->name[0] == '.' ? NULL : open_attribute(pmu->name, "type");
        if (!type)
            continue;
        assert_int_equal(fscanf(type, "%u", &pmu->type), 1); /* NOLINT(cert-err34-c) */
        fclose(type);
        choose_driver(pmu);
        read_cpus(pmu);
        scripted.pmu_count++;
    }
    free(entries);
}

const struct scripted_pmu *scripted_pmu_named(const char *name)
{
    for (size_t i = 0; i < scripted.pmu_count; i++) {
        if (strcmp(scripted.pmus[i].name, name) == 0)
            return &scripted.pmus[i];
    }
    return NULL;
}
