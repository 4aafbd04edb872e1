/* What somebody who reads the report elsewhere has to know of the machine. */
#include "base/flag.h"
#include "doctor/checkup.h"

#include "base/ascii.h"
#include "event/catalog.h"

#include <string.h>
#include <unistd.h>

static void describe_cpu(psc_checkup *checkup)
{
    const psc_host_facts *facts = psc_checkup_facts(checkup);
    const char *id = psc_host_cpu_id(psc_catalog_host(checkup->catalog));
    psc_checkup_note(checkup, "machine", PSC_VERDICT_OK, "",
                     "%s%s%s, %d CPUs%s, Linux %s; CPU id %s, model %s; perfscope %s", facts->cpu_name,
                     *facts->cpu_name ? ", " : "", facts->architecture, facts->cpu_count,
                     facts->is_virtual ? ", virtual" : "", facts->kernel, *id ? id : "unknown",
                     *facts->cpu_model ? facts->cpu_model : "unknown", psc_version());
}

static void describe_pmu(struct psc_detail *detail, const psc_host *host, const struct psc_pmu *pmu)
{
    static const char *const files[] = {
        "caps/pmu_name", "caps/max_precise", "caps/branches", "caps/slots",
        "cpus",          "format/swfilt",    "format/ldlat",  "events/mem-loads-aux"};
    struct psc_detail notes = {0};
    for (size_t i = 0; (pmu->kind == PMU_CORE || pmu->kind == PMU_IBS) && i < PSC_COUNT_OF(files); i++) {
        const char *slash = strchr(files[i], '/');
        const bool has_value = !slash || psc_after(files[i], "caps");
        char text[64];
        if (psc_pmu_read(host, pmu, files[i], text, sizeof text))
            psc_detail_add(&notes, " ", "%s%s%s", slash ? slash + 1 : files[i], has_value ? "=" : "",
                           has_value ? text : "");
    }
    int length = (int)strlen(pmu->name);
    while (pmu->kind == PMU_PACKAGE && length > 1 && psc_is_digit(pmu->name[length - 1]))
        length--;
    const bool is_numbered = pmu->name[length] && pmu->name[length - 1] == '_'; /* one of many boxes */
    if (is_numbered)
        psc_detail_add(detail, ", ", "%.*sN", length, pmu->name);
    else
        psc_detail_add(detail, ", ", *notes.text ? "%s (%s)" : "%s%s", pmu->name, notes.text);
}

static void describe_pmus(psc_checkup *checkup)
{
    const psc_host *host = psc_catalog_host(checkup->catalog);
    struct psc_detail detail = {0};
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(host, i)); i++)
        describe_pmu(&detail, host, pmu);
    psc_checkup_note(checkup, "PMUs", PSC_VERDICT_OK, "", "%s",
                     *detail.text ? detail.text : "sysfs lists none");
}

static void describe_settings(psc_checkup *checkup)
{
    const psc_host_facts *facts = psc_checkup_facts(checkup);
    struct psc_detail detail = {0};
    psc_detail_add(&detail, ", ", "%s", geteuid() == 0 ? "root" : "an ordinary user");
    if (facts->paranoid != INT32_MAX)
        psc_detail_add(&detail, ", ", "perf_event_paranoid=%d", facts->paranoid);
    if (facts->max_sample_rate != PSC_UNKNOWN)
        psc_detail_add(&detail, ", ", "perf_event_max_sample_rate=%jd", (intmax_t)facts->max_sample_rate);
    if (psc_flag_is_known(facts->nmi_watchdog))
        psc_detail_add(&detail, ", ", "nmi_watchdog=%d", facts->nmi_watchdog.yes);
    psc_checkup_note(checkup, "settings", PSC_VERDICT_OK, "", "%s", detail.text);
}

void psc_describe_machine(psc_checkup *checkup)
{
    describe_cpu(checkup);
    describe_pmus(checkup);
    describe_settings(checkup);
}
