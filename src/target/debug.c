#include "target/debug.h"

#include <inttypes.h>

static void print_field(FILE *out, const char *name, uint64_t value, bool is_hex)
{
    if (value)
        fprintf(out, is_hex ? "  %-26s0x%" PRIx64 "\n" : "  %-26s%" PRIu64 "\n", name, value);
}

#define DECIMAL(field) print_field(out, #field, (uint64_t)attr->field, false)
#define HEX(field) print_field(out, #field, attr->field, true)

static void print_counting_settings(const struct perf_event_attr *attr, FILE *out)
{
    fprintf(out, "  %-26s%u\n  %-26s0x%llx\n", "type", attr->type, "config", attr->config);
    HEX(config1);
    HEX(config2);
    HEX(bp_type);
    HEX(read_format);
    DECIMAL(disabled);
    DECIMAL(inherit);
    DECIMAL(pinned);
    DECIMAL(enable_on_exec);
    DECIMAL(exclude_user);
    DECIMAL(exclude_kernel);
    DECIMAL(exclude_hv);
    DECIMAL(exclude_idle);
    DECIMAL(exclude_host);
    DECIMAL(exclude_guest);
}

static void print_sampling_settings(const struct perf_event_attr *attr, FILE *out)
{
    print_field(out, attr->freq ? "sample_freq" : "sample_period", attr->sample_period, false);
    HEX(sample_type);
    DECIMAL(precise_ip);
    HEX(branch_sample_type);
    HEX(sample_regs_user);
    HEX(sample_regs_intr);
    DECIMAL(sample_stack_user);
    DECIMAL(sample_max_stack);
    DECIMAL(exclude_callchain_kernel);
    DECIMAL(exclude_callchain_user);
    print_field(out, attr->watermark ? "wakeup_watermark" : "wakeup_events", attr->wakeup_events, false);
    DECIMAL(clockid);
    DECIMAL(sample_id_all);
    DECIMAL(mmap);
    DECIMAL(mmap2);
    DECIMAL(mmap_data);
    DECIMAL(build_id);
    DECIMAL(comm);
    DECIMAL(task);
    DECIMAL(context_switch);
    DECIMAL(cgroup);
}

void psc_request_print(const struct psc_open_request *request, int outcome, FILE *out)
{
    flockfile(out);
    fprintf(out, "perf_event_open: %s (%s) pid %d cpu %d group_fd %d = ", request->name,
            request->group_fd < 0 ? "leader" : "member", request->place.pid, request->place.cpu,
            request->group_fd);
    errno = -outcome;
    if (outcome < 0)
        fprintf(out, "%m\n");
    else
        fprintf(out, "fd %d\n", outcome);
    print_counting_settings(&request->attr, out);
    print_sampling_settings(&request->attr, out);
    funlockfile(out);
}
