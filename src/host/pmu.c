/* The PMUs of a host, and their files in sysfs. */
#include "base/ascii.h"
#include "base/number.h"
#include "base/sysfile.h"
#include "host/internal.h"

#include <dirent.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

static enum psc_pmu_kind kind_of(const char *name)
{
    static const struct {
        const char *prefix;
        enum psc_pmu_kind kind;
    } kinds[] = {
        {"cpu_", PMU_CORE},          {"armv", PMU_CORE},         {"apple_", PMU_CORE},
        {"cpum_cf", PMU_CORE},       {"software", PMU_SOFTWARE}, {"tracepoint", PMU_TRACING},
        {"breakpoint", PMU_TRACING}, {"kprobe", PMU_TRACING},    {"uprobe", PMU_TRACING},
        {"ibs_", PMU_IBS},           {"uncore_", PMU_PACKAGE},   {"power", PMU_PACKAGE},
        {"cstate_", PMU_PACKAGE},    {"amd_", PMU_PACKAGE},
    };
    if (strcmp(name, "cpu") == 0)
        return PMU_CORE;
    for (size_t i = 0; i < PSC_COUNT_OF(kinds); i++) {
        if (psc_after(name, kinds[i].prefix))
            return kinds[i].kind;
    }
    return PMU_OTHER;
}

struct psc_pmu *psc_host_add_pmu(psc_host *host, const char *name, uint32_t type)
{
    const struct psc_pmu pmu = {
        .name = psc_strdup(name),
        .type = type,
        .kind = kind_of(name),
        .max_precise = PSC_UNKNOWN,
        .general_counters = PSC_UNKNOWN,
        .fixed_counters = PSC_UNKNOWN,
        .is_built_in = !host->sysfs,
    };
    if (!pmu.name || psc_array_push(&host->pmus, pmu) < 0) {
        free(pmu.name);
        return NULL;
    }
    return &host->pmus.items[host->pmus.count - 1];
}

/* 1, 0 for a file that is not there, or an error. */
static int read_attribute(const psc_host *host, const char *name, const char *file, char *text, size_t size)
{
    const int error = psc_sysfile_read(text, size, "%s/%s/%s", host->sysfs, name, file);
    if (error == -ENOENT || error == -ENOTDIR || error == -EACCES)
        return 0;
    return error ? psc_fail(-error, "cannot read %s/%s/%s: %m", host->sysfs, name, file) : 1;
}

static int read_pmu(void *context, const char *name)
{
    psc_host *host = context;
    char text[4096];
    uint64_t number;
    int found = read_attribute(host, name, "type", text, sizeof text);
    if (found <= 0)
        return found;
    if (!psc_parse_u64(text, &number) || number > UINT32_MAX)
        return psc_fail(EINVAL, "%s/%s/type does not hold a PMU's number", host->sysfs, name);
    struct psc_pmu *pmu = psc_host_add_pmu(host, name, (uint32_t)number);
    if (!pmu)
        return -ENOMEM;
    if (pmu->kind == PMU_SOFTWARE || pmu->kind == PMU_TRACING || pmu->kind == PMU_IBS)
        return 0;

    const bool is_core = pmu->kind == PMU_CORE;
    if (is_core && psc_pmu_read(host, pmu, "caps/max_precise", text, sizeof text) &&
        psc_parse_u64(text, &number) && number <= 3)
        pmu->max_precise = (int)number;
    found = read_attribute(host, name, is_core ? "cpus" : "cpumask", text, sizeof text);
    if (found <= 0)
        return found;
    /* Alder Lake registers cpu_atom even without an E-core, and then answers each open with ENOMEM. */
    if (!*text) {
        free(pmu->name);
        host->pmus.count--;
        return 0;
    }
    /* SPE lists the CPUs that have it, and follows a task. */
    if (pmu->kind == PMU_OTHER && !psc_after(name, "arm_spe"))
        pmu->kind = PMU_PACKAGE;
    return psc_cpu_list_parse(&pmu->cpus, text);
}

/* A folder that is not there is empty. */
static int each_entry(const char *path, pmu_file_fn *visit, void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES
                   ? 0
                   : psc_fail(errno, "cannot read the folder %s: %m", path);
    int result = 0;
    for (const struct dirent *entry; !result && (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            result = visit(context, entry->d_name);
    }
    closedir(folder);
    return result;
}

static int compare_pmus(const void *a, const void *b)
{
    const struct psc_pmu *left = a, *right = b;
    if (left->type != right->type)
        return left->type < right->type ? -1 : 1;
    return strcmp(left->name, right->name);
}

int psc_host_read_pmus(psc_host *host)
{
    const int error = each_entry(host->sysfs, read_pmu, host);
    if (host->pmus.count)
        qsort(host->pmus.items, host->pmus.count, sizeof *host->pmus.items, compare_pmus);
    return error;
}

bool psc_pmu_read(const psc_host *host, const struct psc_pmu *pmu, const char *file, char *text, size_t size)
{
    if (!pmu->is_built_in)
        return psc_sysfile_read(text, size, "%s/%s/%s", host->sysfs, pmu->name, file) == 0;
    for (const struct psc_built_in_file *known = NULL; (known = psc_built_in_file_after(pmu, known));) {
        if (strcmp(known->path, file) == 0) {
            snprintf(text, size, "%s", known->text);
            return true;
        }
    }
    text[0] = '\0';
    return false;
}

bool psc_pmu_has(const psc_host *host, const struct psc_pmu *pmu, const char *file)
{
    char text[8];
    return pmu && psc_pmu_read(host, pmu, file, text, sizeof text);
}

int psc_pmu_each_file(const psc_host *host, const struct psc_pmu *pmu, const char *folder, pmu_file_fn *visit,
                      void *context)
{
    if (!pmu->is_built_in) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", host->sysfs, pmu->name, folder);
        return each_entry(path, visit, context);
    }
    int result = 0;
    for (const struct psc_built_in_file *known = NULL;
         !result && (known = psc_built_in_file_after(pmu, known));) {
        const char *rest = psc_after(known->path, folder);
        if (rest && *rest == '/')
            result = visit(context, rest + 1);
    }
    return result;
}

const struct psc_pmu *psc_host_pmu_at(const psc_host *host, size_t index)
{
    return index < host->pmus.count ? &host->pmus.items[index] : NULL;
}

const struct psc_pmu *psc_host_pmu_named(const psc_host *host, const char *name)
{
    PSC_EACH (pmu, &host->pmus) {
        if (strcmp(pmu->name, name) == 0)
            return pmu;
    }
    return NULL;
}

const struct psc_pmu *psc_host_pmu_of_type(const psc_host *host, uint32_t type)
{
    PSC_EACH (pmu, &host->pmus) {
        if (pmu->type == type)
            return pmu;
    }
    return NULL;
}

const struct psc_pmu *psc_host_core_at(const psc_host *host, size_t index)
{
    return index < MAX_CORE_TYPES ? host->cores[index] : NULL;
}

#define STAND_IN(name_, type_, kind_) \
    { \
        .name = (char[]){name_}, .type = (type_), .kind = (kind_), .max_precise = PSC_UNKNOWN, \
        .general_counters = PSC_UNKNOWN, .fixed_counters = PSC_UNKNOWN, .is_built_in = true \
    }

static const struct psc_pmu stand_ins[] = {
    STAND_IN("software", PERF_TYPE_SOFTWARE, PMU_SOFTWARE),
    STAND_IN("tracepoint", PERF_TYPE_TRACEPOINT, PMU_TRACING),
    STAND_IN("breakpoint", PERF_TYPE_BREAKPOINT, PMU_TRACING),
    STAND_IN("unknown", UINT32_MAX, PMU_OTHER),
};

const struct psc_pmu *psc_host_pmu_or_stand_in(const psc_host *host, uint32_t type)
{
    const struct psc_pmu *pmu = psc_host_pmu_of_type(host, type);
    if (pmu)
        return pmu;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return host->cores[0];
    for (pmu = stand_ins; pmu->type != type && pmu->type != UINT32_MAX;)
        pmu++;
    return pmu;
}
