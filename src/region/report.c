/* Looking into a report. */
#include "region/report.h"

#include "region/lock.h"

#include "base/number.h"

#include <pthread.h>
#include <string.h>

int psc_report_warn(psc_region_report *report, struct psc_process_report *process, const char *format, ...)
{
    char text[2 * PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = psc_strset_intern(process ? &report->strings : &report->warnings, text);
    return !kept ? -ENOMEM : process ? psc_array_push(&process->warnings, kept) : 0;
}

void psc_value_make_unknown(psc_value *value, const char *reason)
{
    if (psc_value_is_known(value)) {
        value->status = PSC_VALUE_NOT_COUNTED;
        value->note = reason;
    }
    value->value = NAN;
    value->coverage = 0;
    value->this_thread_only = value->includes_overhead = false;
}

bool psc_scopes_differ(const psc_value of[SCOPE_COUNT])
{
    const psc_value *own = &of[SCOPE_OWN], *all = &of[SCOPE_ALL];
    return own->status != all->status || (psc_value_is_known(own) && own->value != all->value);
}

const psc_value *psc_process_thread_find(const struct psc_process_thread *thread, const char *name,
                                         size_t guess)
{
    for (size_t i = 0; i < thread->values.count; i++) {
        const psc_value *value = &thread->values.items[(guess + i) % thread->values.count];
        if (strcmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

struct psc_summary_value *psc_summary_find(const struct psc_region_summary *summary, const char *name,
                                           size_t guess)
{
    for (size_t i = 0; i < summary->values.count; i++) {
        struct psc_summary_value *value = &summary->values.items[(guess + i) % summary->values.count];
        if (strcmp(value->of->name, name) == 0)
            return value;
    }
    return NULL;
}

static void release_process(struct psc_process_report *process)
{
    PSC_EACH (region, &process->regions) {
        PSC_EACH (thread, &region->by_thread)
            psc_array_release(&thread->values);
        psc_array_release(&region->by_thread);
        psc_array_release(&region->values);
    }
    psc_array_release(&process->regions);
    psc_array_release(&process->warnings);
}

void psc_region_report_free(psc_region_report *report)
{
    if (!report)
        return;
    sigset_t mask; /* a handler that calls exit() needs a sound heap for the last report */
    psc_block_signals(&mask);
    PSC_EACH (process, &report->processes)
        release_process(process);
    psc_array_release(&report->processes);
    PSC_EACH (summary, &report->summaries) {
        psc_array_release(&summary->values);
        psc_array_release(&summary->threads);
    }
    psc_array_release(&report->summaries);
    psc_strset_release(&report->strings);
    psc_strset_release(&report->warnings);
    free(report);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void *refuse_null(const char *what)
{
    psc_refuse_null(what);
    return NULL;
}

const psc_region *psc_region_report_at(const psc_region_report *report, size_t index)
{
    if (!report)
        return refuse_null("report");
    return index < report->summaries.count ? &report->summaries.items[index].api : NULL;
}

size_t psc_region_report_count(const psc_region_report *report)
{
    return report ? report->summaries.count : 0;
}

static int compare_name(const void *name, const void *region)
{
    return strcmp(name, ((const psc_region *)region)->name);
}

const psc_region *psc_region_report_find(const psc_region_report *report, const char *name)
{
    if (!report)
        return refuse_null("report");
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a region: the name is NULL");
    const psc_region *region = NULL;
    if (report->summaries.count)
        region = bsearch(name, report->summaries.items, report->summaries.count,
                         sizeof *report->summaries.items, compare_name);
    return region ? region : psc_fail_null(ENOENT, "the report has no region '%s'", name);
}

const psc_region_value *psc_region_value_at(const psc_region *region, size_t index)
{
    if (!region)
        return refuse_null("region");
    PSC_EACH (value, &((const struct psc_region_summary *)region)->values) {
        if (!value->is_hidden && index-- == 0)
            return &value->api;
    }
    return NULL;
}

size_t psc_region_value_count(const psc_region *region)
{
    size_t count = 0;
    while (region && psc_region_value_at(region, count))
        count++;
    return count;
}

const psc_region_value *psc_region_value_find(const psc_region *region, const char *name)
{
    if (!region)
        return refuse_null("region");
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a value: the name is NULL");
    const struct psc_summary_value *value =
        psc_summary_find((const struct psc_region_summary *)region, name, 0);
    if (!value || value->is_hidden)
        return psc_fail_null(ENOENT, "the region '%s' has no value '%s'; list it in PERFSCOPE_EVENTS",
                             region->name, name);
    return &value->api;
}

const psc_region_thread *psc_region_thread_at(const psc_region *region, size_t index)
{
    if (!region)
        return refuse_null("region");
    const struct psc_region_summary *summary = (const struct psc_region_summary *)region;
    return index < summary->threads.count ? &summary->threads.items[index]->api : NULL;
}

size_t psc_region_thread_count(const psc_region *region)
{
    return region ? ((const struct psc_region_summary *)region)->threads.count : 0;
}

const psc_value *psc_region_thread_value(const psc_region_thread *thread, const char *name)
{
    if (!thread)
        return refuse_null("thread");
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a value: the name is NULL");
    const psc_value *value = psc_process_thread_find((const struct psc_process_thread *)thread, name, 0);
    return value ? value : psc_fail_null(ENOENT, "the thread has no value '%s' of its own", name);
}

const char *psc_region_report_warning(const psc_region_report *report, size_t index)
{
    return report && index < report->warnings.strings.count ? report->warnings.strings.items[index] : NULL;
}

size_t psc_region_report_warning_count(const psc_region_report *report)
{
    return report ? report->warnings.strings.count : 0;
}
