#include "memory/locator.h"

#include "recording/access.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

const char *psc_method_name(enum method method)
{
    static const char *const names[] = {"none",  "pebs",        "ibs",        "addresses",
                                        "timer", "page-faults", "watchpoint", "mixed"};
    return names[method];
}

static bool counts_page_faults(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_PAGE_FAULTS || attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
            attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static enum method method_of(const psc_recorded_event *event, const struct perf_event_attr *attr)
{
    if (event->mechanism == PSC_MECHANISM_TIMER && event->values & PSC_USER_REGISTERS)
        return METHOD_TIMER;
    if (!(event->values & PSC_LOGICAL_MEMORY_ADDRESS) || event->mechanism == PSC_MECHANISM_TIMER)
        return METHOD_NONE;
    if (event->mechanism == PSC_MECHANISM_PEBS)
        return METHOD_PEBS;
    if (event->mechanism == PSC_MECHANISM_IBS_OP)
        return METHOD_IBS;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return METHOD_WATCHPOINT;
    return counts_page_faults(attr) ? METHOD_PAGE_FAULTS : METHOD_ADDRESSES;
}

static enum method join_methods(enum method a, enum method b)
{
    if (a == METHOD_NONE || b == METHOD_NONE)
        return a == METHOD_NONE ? b : a;
    return a == b ? a : METHOD_MIXED;
}

static void classify_events(struct locator *locator, const psc_recording *recording)
{
    enum method of_all = METHOD_NONE;
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        const struct perf_event_attr *attr = psc_recording_attr(recording, i);
        const enum method method = method_of(event, attr);
        const bool only_stores = method == METHOD_WATCHPOINT && attr->bp_type == HW_BREAKPOINT_W;
        locator->events[i] =
            (struct located_event){method, only_stores ? PSC_ACCESS_STORE : PSC_ACCESS_UNKNOWN};
        of_all = join_methods(of_all, method);
        if (event->samples > 0)
            locator->method = join_methods(locator->method, method);
    }
    if (locator->method == METHOD_NONE)
        locator->method = of_all;
}

int psc_locator_init(struct locator *locator, const psc_recording *recording,
                     const psc_symbols_options *symbols)
{
    locator->events = psc_calloc(psc_recording_describe(recording)->event_count, sizeof *locator->events);
    if (!locator->events)
        return -ENOMEM;
    classify_events(locator, recording);
    if (locator->method == METHOD_TIMER &&
        (!psc_can_decode || psc_recording_architecture(recording) != PSC_ARCHITECTURE_X86))
        return psc_fail(ENOTSUP, "cannot find data addresses from a timer's samples: that takes an x86-64 "
                                 "recording, read on x86-64; sample an event that gives addresses, such as "
                                 "page-faults or a watchpoint");
    locator->resolver = psc_resolver_new(recording, symbols);
    return locator->resolver ? 0 : psc_negative_errno();
}

void psc_locator_release(struct locator *locator)
{
    PSC_EACH (site, &locator->sites)
        psc_ways_release(&site->ways);
    PSC_EACH (function, &locator->functions)
        psc_flow_free(function->flow);
    psc_array_release(&locator->sites);
    psc_array_release(&locator->functions);
    psc_map_release(&locator->function_map);
    psc_resolver_free(locator->resolver);
    free(locator->events);
}

static struct located_site *site_at(struct locator *locator, pid_t process, uint64_t instruction)
{
    const int64_t index = psc_resolver_site(locator->resolver, process, instruction);
    if (index < 0)
        return NULL;
    while (locator->sites.count <= (size_t)index)
        if (psc_array_push(&locator->sites, (struct located_site){0}) < 0)
            return NULL;
    return &locator->sites.items[index];
}

const char *psc_locator_function(struct locator *locator, pid_t process, uint64_t instruction)
{
    struct located_site *site = site_at(locator, process, instruction);
    struct psc_code code;
    if (site && !site->function && psc_resolver_code(locator->resolver, process, instruction, &code) == 0)
        site->function = code.function ? code.function : "[unknown]";
    return site ? site->function : NULL;
}

struct function_key {
    const struct locator *locator;
    const uint8_t *bytes;
};

static bool is_function(const void *context, uint32_t index)
{
    const struct function_key *key = context;
    return key->locator->functions.items[index].bytes == key->bytes;
}

static const struct flow *flow_of(struct locator *locator, const struct psc_code *code)
{
    const uint32_t hash = psc_hash_u64((uintptr_t)code->bytes, 0);
    const uint32_t found =
        psc_map_find(&locator->function_map, hash, is_function, &(struct function_key){locator, code->bytes});
    if (found != PSC_MAP_NONE)
        return locator->functions.items[found].flow;

    struct flow *flow = psc_flow_new(code->bytes, code->size);
    if (!flow || psc_array_reserve(&locator->functions, 1) < 0 ||
        psc_map_add(&locator->function_map, hash, locator->functions.count) < 0) {
        psc_flow_free(flow);
        return NULL;
    }
    locator->functions.items[locator->functions.count++] = (struct decoded_function){code->bytes, flow};
    return flow;
}

static int decode_site(struct locator *locator, struct located_site *site, pid_t process,
                       uint64_t instruction)
{
    struct psc_code code;
    const int error = psc_resolver_code(locator->resolver, process, instruction, &code);
    site->is_decoded = true;
    if (error < 0 || !code.bytes || code.binary->machine != EM_X86_64)
        return error;
    const struct flow *flow = flow_of(locator, &code);
    return flow ? psc_ways_find(&site->ways, flow, instruction - code.start) : psc_negative_errno();
}

static int reconstruct(struct locator *locator, const psc_sample *sample, struct finding *finding)
{
    const psc_registers *sampled = sample->user_registers;
    finding->access.origin = ORIGIN_UNRESOLVED;
    if (!psc_can_decode || !sampled || sampled->is_32_bit || sampled->architecture != PSC_ARCHITECTURE_X86)
        return 0;

    uint64_t values[PSC_X86_REGISTERS];
    psc_registers registers = {.values = values, .mask = sampled->mask | 1 << PSC_X86_IP};
    memcpy(values, sampled->values, sizeof values);
    if (!(sampled->mask & 1 << PSC_X86_IP))
        values[PSC_X86_IP] = sample->logical_instruction_pointer;

    struct located_site *site = site_at(locator, sample->process_id, values[PSC_X86_IP]);
    if (!site)
        return -ENOMEM;
    const int error =
        site->is_decoded ? 0 : decode_site(locator, site, sample->process_id, values[PSC_X86_IP]);
    const bool is_own = locator->memory && sample->process_id == locator->memory->process_id;
    if (error == 0)
        psc_ways_resolve(&site->ways, &registers, is_own ? &locator->memory->reader : NULL, finding);
    return error;
}

int psc_locator_find(struct locator *locator, const psc_sample *sample, struct finding *finding)
{
    const struct located_event *event = &locator->events[sample->event_index];
    const psc_data_access *data = sample->data_access;
    finding->clue_count = 0;
    finding->access = (struct access){.origin = ORIGIN_NO_ACCESS};
    if (event->method == METHOD_TIMER)
        return sample->mode == PSC_MODE_USER ? reconstruct(locator, sample, finding) : 0;
    if (event->method != METHOD_NONE && psc_sample_has(sample, PSC_LOGICAL_MEMORY_ADDRESS))
        finding->access = (struct access){
            .address = sample->logical_memory_address,
            .instruction = sample->logical_instruction_pointer,
            .origin = ORIGIN_HARDWARE,
            .type = (uint8_t)(data && data->type ? data->type : event->type),
            .width = (uint8_t)(data && data->width > 0 && data->width <= 64 ? data->width : 0),
        };
    return 0;
}
