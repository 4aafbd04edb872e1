#include "region/settings.h"

#include "count/usage_group.h"

#include <string.h>
#include <strings.h>

int psc_region_settings_are_off(void)
{
    const char *text = secure_getenv("PERFSCOPE_REGIONS");
    if (!text || !*text || strcasecmp(text, "on") == 0 || strcmp(text, "1") == 0)
        return false;
    if (strcasecmp(text, "off") == 0 || strcmp(text, "0") == 0)
        return true;
    return psc_fail(EINVAL, "PERFSCOPE_REGIONS is '%.32s'; it can be on or off", text);
}

static int add_events(struct psc_region_settings *settings)
{
    const psc_catalog *catalog = settings->config.catalog;
    const char *events = secure_getenv("PERFSCOPE_EVENTS");
    if (!events || !*events)
        events = psc_host_describe(psc_catalog_host(catalog))->has_core_pmu
                     ? "seconds,task-clock,page-faults,cycles,instructions,instructions-per-cycle"
                     : "seconds,task-clock,page-faults";
    const int error = psc_event_list_add(&settings->evlist, catalog, events, PSC_SCHEDULE_APPEND);
    return error ? psc_fail(-error, "PERFSCOPE_EVENTS: %s", psc_last_error()) : 0;
}

static bool is_timed(const struct psc_count_plan *plan)
{
    bool has_time = plan->evlist->has_time;
    for (size_t i = 0; i < plan->evlist->entries.count; i++)
        has_time |= psc_usage_field_for(plan, i) == USAGE_CPU_TIME;
    return has_time;
}

int psc_region_settings_read(struct psc_region_settings *settings)
{
    int error =
        psc_config_read(&settings->config, PSC_OPTS(psc_config, .thread_slots = 1, .keep_going = true));
    if (!error)
        error = add_events(settings);
    if (!error)
        error = psc_count_plan_make(&settings->plan, &settings->evlist, &settings->config);
    if (!error) {
        settings->is_timed = is_timed(&settings->plan);
    } else {
        psc_event_list_release(&settings->evlist);
        psc_config_release(&settings->config);
        memset(settings, 0, sizeof *settings);
    }
    return error;
}
