/* Making a host from this machine, a CPU model, a sysfs tree or a header, and deriving its facts. */
#include "base/ascii.h"
#include "base/guard.h"
#include "base/number.h"
#include "base/options.h"
#include "host/internal.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

enum { NOMINAL_CPU_COUNT = 4 };

static psc_host *new_unknown_host(void)
{
    psc_host *host = psc_calloc(1, sizeof *host);
    if (!host)
        return NULL;
    atomic_init(&host->references, 1);
    host->general_counters = host->fixed_counters = PSC_UNKNOWN;
    psc_host_facts *facts = &host->facts;
    facts->architecture = host->architecture;
    facts->cpu_name = host->cpu_name;
    facts->kernel = host->kernel;
    facts->max_frequency = facts->max_sample_rate = facts->ring_budget = PSC_UNKNOWN;
    facts->family = facts->model = facts->stepping = PSC_UNKNOWN;
    facts->page_size = facts->max_stack_depth = PSC_UNKNOWN;
    facts->paranoid = INT32_MAX;
    facts->nmi_watchdog = (psc_flag){0};
    return host;
}

/* Up to `count` numbers with one character between them. Returns how many there were. */
static size_t scan_numbers(const char *text, int *numbers, size_t count)
{
    size_t found = 0;
    for (uint64_t number; found < count && psc_scan_u64(&text, &number) && number <= INT32_MAX;) {
        numbers[found++] = (int)number;
        if (!*text || !strchr(",.", *text++))
            break;
    }
    return found;
}

void psc_host_set_cpu_id(psc_host *host, const char *id)
{
    psc_host_facts *facts = &host->facts;
    snprintf(host->cpu_id, sizeof host->cpu_id, "%s", id);
    const char *intel = psc_after(id, "GenuineIntel,"), *amd = psc_after(id, "AuthenticAMD,");
    int numbers[] = {PSC_UNKNOWN, PSC_UNKNOWN, PSC_UNKNOWN};
    uint64_t midr;
    if (intel || amd) {
        facts->vendor = intel ? PSC_VENDOR_INTEL : PSC_VENDOR_AMD;
        scan_numbers(intel ? intel : amd, numbers, PSC_COUNT_OF(numbers));
    } else if (psc_after(id, "0x") && psc_parse_u64(id, &midr)) {
        facts->vendor = PSC_VENDOR_ARM;
        numbers[0] = (int)(midr >> 24 & 0xff);
        numbers[1] = (int)(midr >> 4 & 0xfff);
        numbers[2] = (int)(midr & 0xf);
    }
    facts->family = numbers[0];
    facts->model = numbers[1];
    facts->stepping = numbers[2];
    host->model = psc_model_of_cpu(facts->vendor, facts->family, facts->model, facts->stepping);
}

static int set_model(psc_host *host, const char *name)
{
    const struct psc_cpu_model *model = psc_model_named(name);
    if (!model) {
        char names[PSC_MESSAGE_SIZE] = "";
        for (size_t i = 0, used = 0; (model = psc_model_at(i)) && used < sizeof names; i++)
            used += (size_t)snprintf(names + used, sizeof names - used, " %s", model->name);
        return psc_fail(EINVAL, "unknown CPU model '%.100s'; the models are:%s", name, names);
    }
    int number = PSC_UNKNOWN;
    scan_numbers(model->models, &number, 1);
    char id[sizeof host->cpu_id] = "";
    if (model->core & CORES_X86)
        snprintf(id, sizeof id, "%s,%d,%d,%d", model->core & CORES_AMD ? "AuthenticAMD" : "GenuineIntel",
                 model->family, number, model->first_stepping);
    else if (number != PSC_UNKNOWN)
        snprintf(id, sizeof id, "0x%016x", (unsigned)model->family << 24 | 0xf0000 | (unsigned)number << 4);
    psc_host_set_cpu_id(host, id);
    host->model = model;
    return 0;
}

/* Where the CPU's id does not tell the model, the PMUs may. */
static void identify_by_pmus(psc_host *host)
{
    const struct psc_pmu *ibs = psc_host_pmu_named(host, "ibs_op");
    psc_vendor vendor = ibs ? PSC_VENDOR_AMD : PSC_VENDOR_UNKNOWN;
    PSC_EACH (pmu, &host->pmus) {
        char name[64];
        if (pmu->kind != PMU_CORE)
            continue;
        if (psc_after(pmu->name, "armv"))
            vendor = PSC_VENDOR_ARM;
        else if (psc_pmu_has(host, pmu, "format/offcore_rsp"))
            vendor = PSC_VENDOR_INTEL;
        if (!host->model && psc_pmu_read(host, pmu, "caps/pmu_name", name, sizeof name))
            host->model = psc_model_of_kernel_name(name, psc_host_pmu_named(host, "uncore_imc_0"));
    }
    if (!host->facts.vendor)
        host->facts.vendor = vendor;
}

static uint32_t design_of(const psc_host *host, const struct psc_pmu *pmu)
{
    const struct psc_cpu_model *model = host->model;
    if (model && strcmp(pmu->name, "cpu_lowpower") == 0)
        return CORE_CRESTMONT;
    if (model)
        return model->small_core && strcmp(pmu->name, "cpu_atom") == 0 ? model->small_core : model->core;
    switch (host->facts.vendor) {
    case PSC_VENDOR_INTEL:
        return CORE_OTHER_INTEL;
    case PSC_VENDOR_AMD:
        return CORE_OTHER_AMD;
    case PSC_VENDOR_ARM:
        return psc_after(pmu->name, "apple_") ? 0 : CORE_PMUV3;
    default:
        return 0;
    }
}

static void count_counters(const psc_host *host, struct psc_pmu *pmu)
{
    pmu->general_counters = psc_core_general_counters(pmu->core);
    pmu->fixed_counters = psc_core_fixed_counters(pmu->core);
    /* A hybrid CPU reports only what its core types have in common. */
    const bool has_own_number = psc_after(pmu->name, "cpu_") && pmu->general_counters != PSC_UNKNOWN;
    if (host->general_counters != PSC_UNKNOWN && !has_own_number) {
        pmu->general_counters = host->general_counters;
        pmu->fixed_counters = host->fixed_counters;
    } else if (pmu->core == CORE_OTHER_AMD && psc_host_pmu_named(host, "ibs_op")) {
        pmu->general_counters = 6; /* as on every family since 15h */
        pmu->fixed_counters = 0;
    }
}

static void find_cores(psc_host *host)
{
    static char name[] = "cpu";
    size_t count = 0;
    PSC_EACH (pmu, &host->pmus) {
        if (pmu->kind == PMU_CORE || pmu->kind == PMU_IBS)
            pmu->core = design_of(host, pmu);
        if (pmu->kind == PMU_CORE && count < MAX_CORE_TYPES) {
            count_counters(host, pmu);
            host->cores[count++] = pmu;
        }
    }
    host->facts.has_core_pmu = count > 0;
    host->facts.is_hybrid = count > 1;
    if (count)
        return;
    host->absent_core = (struct psc_pmu){.name = name,
                                         .type = PERF_TYPE_RAW,
                                         .kind = PMU_CORE,
                                         .max_precise = PSC_UNKNOWN,
                                         .is_built_in = true};
    host->absent_core.core = design_of(host, &host->absent_core);
    host->cores[0] = &host->absent_core;
}

static void derive_pmu_facts(psc_host *host)
{
    psc_host_facts *facts = &host->facts;
    facts->general_counters = facts->fixed_counters = INT32_MAX;
    for (const struct psc_pmu **next = host->cores, *core; (core = *next); next++) {
        if (core->general_counters < facts->general_counters)
            facts->general_counters = core->general_counters;
        if (core->fixed_counters < facts->fixed_counters)
            facts->fixed_counters = core->fixed_counters;
        if (!facts->has_core_pmu || !(core->core & CORES_INTEL))
            continue;
        facts->has_pebs |= core->max_precise != 0;
        facts->needs_mem_loads_aux |= psc_pmu_has(host, core, "events/mem-loads-aux");
    }
    const struct psc_pmu *ibs_op = psc_host_pmu_named(host, "ibs_op");
    facts->has_ibs_op = ibs_op;
    facts->has_ibs_fetch = psc_host_pmu_named(host, "ibs_fetch");
    facts->has_ibs_l3_miss_filter = psc_pmu_has(host, ibs_op, "format/l3missonly");
}

/* A core PMU lists all its CPUs. Another lists the first of each package, and packages are alike. */
static int cpu_count_of_pmus(const psc_host *host)
{
    int by_cores = 0, by_packages = 0;
    PSC_EACH (pmu, &host->pmus) {
        const size_t count = pmu->cpus.count;
        const int last = count ? pmu->cpus.items[count - 1] : -1;
        if (pmu->kind == PMU_CORE && last >= by_cores)
            by_cores = last + 1;
        if (count > 1 && 2 * last - pmu->cpus.items[count - 2] > by_packages)
            by_packages = 2 * last - pmu->cpus.items[count - 2];
    }
    return by_cores ? by_cores : by_packages ? by_packages : NOMINAL_CPU_COUNT;
}

static int set_online_cpus(psc_host *host, int count)
{
    for (int cpu = 0; cpu < count && cpu < PSC_MAX_CPUS; cpu++) {
        if (psc_array_push(&host->online, cpu) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int finish(psc_host *host)
{
    psc_host_facts *facts = &host->facts;
    if (!host->model)
        identify_by_pmus(host);
    if (host->model)
        facts->vendor = psc_core_vendor(host->model->core);
    facts->cpu_model = host->model ? host->model->name : "";
    if (!*host->cpu_name && host->model)
        snprintf(host->cpu_name, sizeof host->cpu_name, "%s", host->model->description);
    if (!*host->architecture && facts->vendor)
        strcpy(host->architecture, facts->vendor == PSC_VENDOR_ARM ? "aarch64" : "x86_64");
    if (facts->page_size == PSC_UNKNOWN && strcmp(host->architecture, "x86_64") == 0)
        facts->page_size = 4096;
    find_cores(host);
    derive_pmu_facts(host);
    if (host->is_this_machine)
        psc_host_read_frequency(host);

    if (!host->online.count && set_online_cpus(host, cpu_count_of_pmus(host)) < 0)
        return -ENOMEM;
    facts->cpu_count = (int32_t)host->online.count;
    facts->online_cpus = host->online_text = psc_cpu_list_format(&host->online);
    return host->online_text ? 0 : -ENOMEM;
}

static int set_kernel(psc_host *host, const char *release)
{
    int numbers[2];
    if (scan_numbers(release, numbers, 2) < 2)
        return psc_fail(EINVAL, "'%.100s' is not a kernel version; write one such as 6.1 or 2.6.35", release);
    snprintf(host->kernel, sizeof host->kernel, "%s", release);
    host->has_chosen_kernel = true;
    return 0;
}

static int find_pmus(psc_host *host, const psc_host_options *options)
{
    if (options->cpu && !options->sysfs)
        return psc_host_add_model_pmus(host);
    host->sysfs = psc_strdup(options->sysfs ? options->sysfs : "/sys/bus/event_source/devices");
    const int error = host->sysfs ? psc_host_read_pmus(host) : -ENOMEM;
    if (!error && options->sysfs && !host->pmus.count)
        return psc_fail(ENOENT, "found no PMU in '%.500s'; give a copy of /sys/bus/event_source/devices",
                        options->sysfs);
    return error;
}

static psc_host *finish_or_free(psc_host *host, int error)
{
    if (!error)
        error = finish(host);
    if (!error)
        return host;
    psc_host_free(host);
    errno = -error;
    return NULL;
}

psc_host *psc_host_new(const psc_host_options *options)
{
    PSC_DEFER_CANCEL();
    psc_host_options own;
    psc_host *host = psc_options_read(&own, options) < 0 ? NULL : new_unknown_host();
    if (!host)
        return NULL;
    host->is_this_machine = !own.cpu && !own.sysfs;
    int error = host->is_this_machine ? psc_host_read_machine(host) : 0;
    if (!error && own.cpu)
        error = set_model(host, own.cpu);
    if (!error && own.kernel)
        error = set_kernel(host, own.kernel);
    return finish_or_free(host, error ? error : find_pmus(host, &own));
}

psc_host *psc_host_from_header(const struct psc_host_header *header)
{
    psc_host *host = new_unknown_host();
    if (!host)
        return NULL;
    snprintf(host->architecture, sizeof host->architecture, "%s",
             header->architecture ? header->architecture : "");
    snprintf(host->cpu_name, sizeof host->cpu_name, "%s", header->cpu_name ? header->cpu_name : "");
    snprintf(host->kernel, sizeof host->kernel, "%s", header->kernel ? header->kernel : "");
    psc_host_set_cpu_id(host, header->cpu_id ? header->cpu_id : "");
    if (psc_after(host->architecture, "aarch64") || psc_after(host->architecture, "arm"))
        host->facts.vendor = PSC_VENDOR_ARM;

    int error = set_online_cpus(host, header->cpu_count);
    for (size_t i = 0; !error && i < header->pmu_count; i++) {
        if (header->pmus[i].name && !psc_host_add_pmu(host, header->pmus[i].name, header->pmus[i].type))
            error = -ENOMEM;
    }
    host = finish_or_free(host, error);
    if (host && header->cpu_count <= 0) {
        host->facts.cpu_count = PSC_UNKNOWN;
        host->facts.online_cpus = "";
    }
    return host;
}

psc_host *psc_host_retain(const psc_host *host)
{
    psc_host *shared = psc_unconst(host);
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void psc_host_free(psc_host *host)
{
    if (!host || atomic_fetch_sub(&host->references, 1) > 1)
        return;
    PSC_EACH (pmu, &host->pmus) {
        free(pmu->name);
        psc_array_release(&pmu->cpus);
    }
    psc_array_release(&host->pmus);
    psc_array_release(&host->online);
    free(host->online_text);
    free(host->sysfs);
    free(host);
}

const psc_host_facts *psc_host_describe(const psc_host *host)
{
    return host ? &host->facts : psc_fail_null(EINVAL, "cannot describe a host that is NULL");
}

const struct psc_cpu_list *psc_host_online_cpus(const psc_host *host)
{
    return &host->online;
}

const char *psc_host_cpu_id(const psc_host *host)
{
    return host->cpu_id;
}

bool psc_host_is_this_machine(const psc_host *host)
{
    return host->is_this_machine;
}

bool psc_host_has_chosen_kernel(const psc_host *host)
{
    return host->has_chosen_kernel;
}

const struct psc_cpu_model *psc_host_model(const psc_host *host)
{
    return host->model;
}

bool psc_host_is_one_of(const psc_host *host, const char *names)
{
    for (const char *at = names; host->model && *at; at += strspn(at, " ")) {
        const char *rest = psc_after(at, host->model->name);
        at += strcspn(at, " ");
        if (rest == at)
            return true;
    }
    return false;
}

bool psc_host_has_only_cores(const psc_host *host, uint32_t designs)
{
    for (const struct psc_pmu *const *core = host->cores; *core; core++) {
        if (!((*core)->core & designs))
            return false;
    }
    return true;
}

uint32_t psc_host_kernel(const psc_host *host)
{
    int parts[3] = {0};
    if (scan_numbers(host->kernel, parts, 3) < 2 || parts[0] > 1023 || parts[1] > 1023)
        return UINT32_MAX;
    return KERNEL(parts[0], parts[1], parts[2] > 1023 ? 1023 : parts[2]);
}
