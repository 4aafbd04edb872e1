/* Whether a name opens on this machine. */
#include "base/flag.h"
#include "base/guard.h"
#include "inspect/listing.h"
#include "metric/metric.h"
#include "target/open.h"

enum { SLOTS_CODE = 0x0400, TOP_DOWN_MASK = 0xf0ff, TOP_DOWN_CODES = 0x8000 };

static int open_encoding(const psc_config *config, const char *name,
                         const struct psc_event_encoding *encoding, int group_fd)
{
    const struct psc_pmu *pmu = encoding->pmu;
    struct psc_open_request request = {
        .config = config, .name = name, .encoding = encoding, .group_fd = group_fd};
    request.place = (struct psc_target_place){.pid = 0, .process = -1, .cpu = -1};
    if (pmu->kind == PMU_PACKAGE)
        request.place = (struct psc_target_place){
            .pid = -1, .process = -1, .cpu = pmu->cpus.count ? pmu->cpus.items[0] : 0};
    psc_request_prepare(&request);
    const int fd = psc_request_open(&request);
    if (fd < 0 || !psc_request_cannot_fire(&request))
        return fd;
    psc_kernel_close(fd);
    return psc_fail(EACCES, "cannot count '%.200s': %s", name, psc_cannot_fire_note);
}

/* Intel's top-down events open only in a group that `slots` leads. */
static int probe_encoding(const psc_config *config, const char *name,
                          const struct psc_event_encoding *encoding)
{
    int leader = -1;
    if (encoding->pmu->kind == PMU_CORE && (encoding->pmu->core & CORES_INTEL) &&
        encoding->type == encoding->pmu->type && (encoding->config & TOP_DOWN_MASK) == TOP_DOWN_CODES) {
        struct psc_event_encoding slots = *encoding;
        slots.config = SLOTS_CODE;
        leader = open_encoding(config, name, &slots, -1);
        if (leader < 0)
            return leader;
    }
    const int fd = open_encoding(config, name, encoding, leader);
    if (fd >= 0)
        psc_kernel_close(fd);
    if (leader >= 0)
        psc_kernel_close(leader);
    return fd < 0 ? fd : 0;
}

static int probe_event(const psc_config *config, const char *name)
{
    struct psc_event event;
    int error = psc_event_resolve(config->catalog, name, &event);
    if (!error && event.unavailable && !event.cpu_time)
        error = psc_fail(ENOTSUP, "cannot count '%.200s': %s", name, event.unavailable);
    for (size_t i = 0; !error && i < event.encodings.count; i++) {
        if (!psc_core_type_lacks(&event, &event.encodings.items[i]))
            error = probe_encoding(config, name, &event.encodings.items[i]);
    }
    psc_event_release(&event);
    return error;
}

static int probe_metric(const psc_config *config, const char *name)
{
    struct psc_metric *metric = psc_metric_new(config->catalog, name);
    if (!metric)
        return psc_negative_errno();
    const char *lack = psc_metric_unavailable(metric);
    int error = lack ? psc_fail(ENOTSUP, "cannot compute '%.200s': %s", name, lack) : 0;
    for (size_t i = 0; !error && i < psc_metric_input_count(metric); i++)
        error = probe_event(config, psc_metric_input(metric, i));
    psc_metric_free(metric);
    return error;
}

int psc_catalog_probe(const psc_catalog *catalog, const char *name)
{
    if (!name)
        return psc_fail(EINVAL, "an event's name is missing");
    PSC_DEFER_CANCEL();
    psc_config config;
    int error = psc_config_read(&config, PSC_OPTS(psc_config, .catalog = catalog));
    if (error)
        return error;
    error = psc_catalog_has_metric(config.catalog, name) ? probe_metric(&config, name)
                                                         : probe_event(&config, name);
    psc_config_release(&config);
    return error;
}

int psc_listing_probe(psc_listing *listing, psc_entry *entry)
{
    const psc_host *host = psc_catalog_host(listing->catalog);
    if (!psc_host_is_this_machine(host) || psc_host_has_chosen_kernel(host))
        return 0;
    const int error = entry->is_available ? psc_catalog_probe(listing->catalog, entry->name) : -ENOTSUP;
    entry->opens = psc_flag_of(!error);
    if (entry->is_available)
        entry->problem = psc_listing_keep(listing, error ? psc_last_error() : NULL);
    return error == -ENOMEM ? error : 0;
}
