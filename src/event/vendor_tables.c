#include "event/names.h"
#include "event/vendor.h"

#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* libpfm4 is one for the whole process, and PAPI may have stopped it. Starting it again does nothing. */
static bool start(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const bool is_started = pfm_initialize() == PFM_SUCCESS;
    pthread_mutex_unlock(&lock);
    return is_started;
}

static bool read_table(int id, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof *info};
    return pfm_get_pmu_info((pfm_pmu_t)id, info) == PFM_SUCCESS;
}

static bool is_table_of_core(const psc_host *host, const pfm_pmu_info_t *table, const struct psc_pmu *core)
{
    const struct psc_cpu_model *model = psc_host_model(host);
    if (psc_host_is_this_machine(host) && !psc_host_describe(host)->is_hybrid &&
        !(model && model->small_core))
        return table->is_present && strcmp(table->name, "ix86arch") != 0;
    /* The model of an Arm CPU is that of CPU 0, and its other core types have codes of their own. */
    if (!model ||
        (core->core == CORE_PMUV3 && psc_host_describe(host)->is_hybrid && !psc_cpu_list_has(&core->cpus, 0)))
        return false;
    const char *name = model->table ? model->table : model->name;
    if (core->core != model->core)
        name = model->small_table;
    return name && strcmp(table->name, name) == 0;
}

/* The tables of "snb_ep" start with "snbep_unc_". */
static bool is_uncore_of_model(const struct psc_cpu_model *model, const char *table)
{
    const char *family = strcmp(model->name, "clx") == 0      ? "skx"
                         : strcmp(model->name, "bdw_ep") == 0 ? "bdx"
                                                              : model->name;
    if (model->table && strncmp(table, model->table, strlen(model->table)) == 0)
        return true;
    for (; *family; family++) {
        if (*family != '_' && *family != *table++)
            return false;
    }
    return psc_after(table, "_unc_");
}

/* The table "skx_unc_imc0" is for the PMU "uncore_imc_0". */
static const struct psc_pmu *pmu_of_uncore(const psc_host *host, const char *table)
{
    static const char *const spellings[][2] = {{"cbo", "cbox"}, {"sbo", "sbox"}, {"ubo", "ubox"}};
    const char *box = strstr(table, "_unc_");
    if (!box)
        return strstr(table, "rapl")  ? psc_host_pmu_named(host, "power")
               : strstr(table, "_l3") ? psc_host_pmu_named(host, "amd_l3")
                                      : NULL;
    box += strlen("_unc_");
    size_t length = strlen(box);
    while (length > 0 && psc_is_digit(box[length - 1]))
        length--;
    const char *number = box + length;
    for (size_t i = 0; i < PSC_COUNT_OF(spellings); i++) {
        if (length == strlen(spellings[i][0]) && psc_after(box, spellings[i][0])) {
            box = spellings[i][1];
            length = strlen(box);
        }
    }
    char name[96];
    snprintf(name, sizeof name, "uncore_%.*s%s%s", (int)length, box, *number ? "_" : "", number);
    return psc_host_pmu_named(host, name);
}

static bool is_uncore_of_host(const psc_host *host, const pfm_pmu_info_t *table)
{
    const struct psc_cpu_model *model = psc_host_model(host);
    if (table->type != PFM_PMU_TYPE_UNCORE)
        return false;
    return psc_host_is_this_machine(host) ? table->is_present
                                          : model && is_uncore_of_model(model, table->name);
}

static int visit_table(const pfm_pmu_info_t *info, const struct psc_pmu *pmu, vendor_table_fn *visit,
                       void *context)
{
    const struct psc_vendor_table table = {
        .name = info->name,
        .description = info->desc,
        .id = (int)info->pmu,
        .first_event = info->first_event,
        .event_count = info->nevents,
        .counters = info->num_cntrs + info->num_fixed_cntrs,
        .is_core = info->type == PFM_PMU_TYPE_CORE,
        .pmu = pmu,
    };
    return visit(context, &table);
}

int psc_each_vendor_table(const psc_host *host, vendor_table_fn *visit, void *context)
{
    if (!start())
        return 0;
    int result = 0;
    pfm_pmu_info_t info;
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_core_at(host, i)); i++) {
        for (int id = PFM_PMU_NONE; !result && id < PFM_PMU_MAX; id++) {
            if (read_table(id, &info) && info.type == PFM_PMU_TYPE_CORE && is_table_of_core(host, &info, pmu))
                result = visit_table(&info, pmu, visit, context);
        }
    }
    for (int id = PFM_PMU_NONE; !result && id < PFM_PMU_MAX; id++) {
        if (read_table(id, &info) && is_uncore_of_host(host, &info) && (pmu = pmu_of_uncore(host, info.name)))
            result = visit_table(&info, pmu, visit, context);
    }
    return result || !read_table(PFM_PMU_PERF_EVENT, &info) ? result
                                                            : visit_table(&info, NULL, visit, context);
}

int psc_refuse_vendor_table(struct psc_lookup *lookup, const char *name)
{
    struct psc_suggestions near = {.wanted = name};
    pfm_pmu_info_t info;
    for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        if (!read_table(id, &info))
            continue;
        if (!psc_same_name(name, info.name))
            psc_suggest(&near, info.name);
        else if (is_uncore_of_host(lookup->host, &info))
            return psc_lookup_unavailable(lookup, "this machine has no PMU for libpfm4's table %s",
                                          info.name);
        else
            return psc_lookup_fail(lookup, ENOENT, name,
                                   "%s is the table for %s, which is not this CPU; to ask "
                                   "about another machine, give --cpu MODEL",
                                   info.name, info.desc);
    }
    return psc_lookup_fail(lookup, ENOENT, name, "libpfm4 has no table '%.100s'%s", name,
                           psc_suggestions_text(&near, ""));
}

int psc_vendor_attribute_count(int event)
{
    pfm_event_info_t info = {.size = sizeof info};
    return pfm_get_event_info(event, PFM_OS_NONE, &info) == PFM_SUCCESS ? info.nattrs : 0;
}

bool psc_vendor_attribute(int event, int index, struct psc_vendor_attribute *attribute)
{
    pfm_event_attr_info_t info = {.size = sizeof info};
    if (pfm_get_event_attr_info(event, index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return false;
    *attribute = (struct psc_vendor_attribute){
        .name = info.name,
        .description = info.desc,
        .same_as = info.equiv,
        .code = info.code,
        .is_mask = info.type == PFM_ATTR_UMASK,
        .is_default = info.is_dfl,
        .is_precise = info.is_precise,
        .takes_number = info.type == PFM_ATTR_MOD_INTEGER,
    };
    return true;
}

struct walk {
    const psc_host *host;
    name_fn *visit;
    void *context;
};

static bool encodes(const char *name)
{
    uint64_t codes[MAX_VENDOR_CODES];
    pfm_pmu_encode_arg_t request = {.size = sizeof request, .codes = codes, .count = MAX_VENDOR_CODES};
    return pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &request) == PFM_SUCCESS;
}

/* Some masks, such as the responses of an offcore event, are valid only beside another or a threshold. */
static void add_companion(char *name, size_t size, int event)
{
    const size_t length = strlen(name);
    struct psc_vendor_attribute other;
    for (int i = 0; !encodes(name) && psc_vendor_attribute(event, i, &other); i++)
        snprintf(name + length, size - length, other.takes_number ? ":%s=3" : ":%s", other.name);
}

/* The event by itself and with each of its masks, as far as these are whole names. */
static int visit_event(const struct walk *walk, const struct psc_vendor_table *table,
                       const pfm_event_info_t *event)
{
    char name[512];
    const size_t prefix = (size_t)snprintf(name, sizeof name, "%s::", table->name);
    const bool needs_prefix = !table->is_core || psc_host_describe(walk->host)->is_hybrid;
    struct psc_known_name known = {.name =
                                       needs_prefix || psc_is_cache_word(event->name) ? name : name + prefix,
                                   .pmu = table->name,
                                   .description = event->desc,
                                   .same_as = event->equiv,
                                   .is_vendor = true,
                                   .is_precise = event->is_precise,
                                   .code = event->code,
                                   .vendor_event = event->idx,
                                   .vendor_mask = -1};
    snprintf(name + prefix, sizeof name - prefix, "%s", event->name);
    int result = encodes(name) ? walk->visit(walk->context, &known) : 0;
    known.name = needs_prefix ? name : name + prefix;
    struct psc_vendor_attribute mask;
    for (int i = 0; !result && psc_vendor_attribute(event->idx, i, &mask) && mask.is_mask; i++) {
        snprintf(name + prefix, sizeof name - prefix, "%s:%s", event->name, mask.name);
        add_companion(name, sizeof name, event->idx);
        known.vendor_mask = i;
        if (encodes(name))
            result = walk->visit(walk->context, &known);
    }
    return result;
}

static int visit_events(void *walk, const struct psc_vendor_table *table)
{
    if (table->id == PFM_PMU_AMD64_FAM17H) /* an older name of amd64_fam17h_zen1 */
        return 0;
    int result = 0;
    for (int index = table->first_event; table->pmu && !result && index >= 0;
         index = pfm_get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof event};
        if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
            result = visit_event(walk, table, &event);
    }
    return result;
}

int psc_each_vendor(const psc_catalog *catalog, name_fn *visit, void *context)
{
    return psc_each_vendor_table(catalog->host, visit_events, &(struct walk){catalog->host, visit, context});
}
