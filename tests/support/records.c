#include "support/records.h"

#include "host/host.h"
#include "recording/bytes.h"
#include "support/testing.h"

#include <sys/mman.h>

void fake_begin(struct fake *fake, const struct fake_setup *setup)
{
    static const struct host_header_pmu pmus[] = {
        {"cpu", PERF_TYPE_RAW}, {"ibs_fetch", FAKE_IBS_FETCH_TYPE}, {"ibs_op", FAKE_IBS_OP_TYPE}};
    struct fake_setup chosen = setup ? *setup : (struct fake_setup){0};
    const char *cpu_id = chosen.cpu_id ? chosen.cpu_id : chosen.architecture ? NULL : "GenuineIntel,6,143,8";
    psc_host *host = psc_host_from_header(&(struct psc_host_header){
        .architecture = chosen.architecture ? chosen.architecture : "x86_64",
        .cpu_id = cpu_id,
        .cpu_count = 64,
        .pmus = pmus,
        .pmu_count = cpu_id && strstr(cpu_id, "AMD") ? 3 : 1,
    });
    assert_made(host);
    chosen.options.host = host;
    *fake = (struct fake){.builder = psc_builder_new(&chosen.options)};
    assert_made(fake->builder);
    psc_host_free(host);
}

static void add_event(struct fake *fake, const char *name, const char *counter, struct perf_event_attr attr)
{
    assert_true(fake->event_count < PSC_COUNT_OF(fake->attrs));
    attr.size = sizeof attr;
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_id_all = 1;
    fake->attrs[fake->event_count++] = attr;
    const uint64_t id = fake->event_count;
    assert_ok(
        psc_builder_add_event(fake->builder, &(struct psc_builder_event){&attr, name, counter, &id, 1, 0}));
}

void fake_event(struct fake *fake, const char *name, struct perf_event_attr attr)
{
    add_event(fake, name, NULL, attr);
}

void fake_counted_event(struct fake *fake, const char *name, struct perf_event_attr attr)
{
    add_event(fake, name, name, attr);
}

static void ensure_event(struct fake *fake)
{
    const uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN;
    if (!fake->event_count)
        fake_event(
            fake, "cpu-clock",
            (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .sample_period = 1, .sample_type = type});
}

static void put_if(struct psc_buffer *out, uint64_t is_wanted, uint64_t word)
{
    if (is_wanted)
        psc_buffer_u64(out, word);
}

static void put_registers(struct psc_buffer *out, const uint64_t *values, uint64_t mask)
{
    psc_buffer_u64(out, values ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE);
    psc_buffer_put(out, values, values ? 8 * (size_t)__builtin_popcountll(mask) : 0);
}

static void put_lists(struct psc_buffer *out, const struct perf_event_attr *attr,
                      const struct fake_sample *sample)
{
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_READ)
        psc_buffer_put(out, sample->read, 8 * sample->read_count);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        psc_buffer_u64(out, sample->callchain_count);
        psc_buffer_put(out, sample->callchain, 8 * sample->callchain_count);
    }
    if (type & PERF_SAMPLE_RAW) {
        psc_buffer_u32(out, sample->raw ? sample->raw_size : 4);
        psc_buffer_put(out, sample->raw, sample->raw ? sample->raw_size : 4);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        psc_buffer_u64(out, sample->branch_count);
        put_if(out, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, 0);
        psc_buffer_put(out, sample->branches, 24 * sample->branch_count);
        for (size_t i = 0; i < sample->branch_count; i++)
            put_if(out, attr->branch_sample_type & PSC_PERF_SAMPLE_BRANCH_COUNTERS, i);
    }
    if (type & PERF_SAMPLE_REGS_USER)
        put_registers(out, sample->user_registers, attr->sample_regs_user);
    if (type & PERF_SAMPLE_STACK_USER) {
        psc_buffer_u64(out, sample->stack_size);
        psc_buffer_put(out, sample->stack, sample->stack_size);
        put_if(out, sample->stack_size, sample->stack_size);
    }
}

static void append(struct fake *fake, struct psc_buffer *record)
{
    psc_buffer_end_record(record, 0);
    assert_ok(psc_buffer_status(record));
    assert_ok(psc_builder_append(fake->builder, record->items, record->count));
    free(record->items);
}

void fake_sample(struct fake *fake, struct fake_sample sample)
{
    ensure_event(fake);
    const struct perf_event_attr *attr = &fake->attrs[sample.event];
    const uint64_t type = attr->sample_type;
    struct psc_buffer out = {0};
    psc_buffer_begin_record(&out, PERF_RECORD_SAMPLE, sample.misc ? sample.misc : PERF_RECORD_MISC_USER);
    psc_buffer_u64(&out, sample.event + 1);
    put_if(&out, type & PERF_SAMPLE_IP, sample.ip);
    psc_buffer_u64(&out, (uint64_t)sample.tid << 32 | sample.pid);
    psc_buffer_u64(&out, sample.time);
    put_if(&out, type & PERF_SAMPLE_ADDR, sample.addr);
    put_if(&out, type & PERF_SAMPLE_ID, sample.event + 1);
    put_if(&out, type & PERF_SAMPLE_STREAM_ID, sample.stream_id);
    put_if(&out, type & PERF_SAMPLE_CPU, sample.cpu);
    put_if(&out, type & PERF_SAMPLE_PERIOD, sample.period);
    put_lists(&out, attr, &sample);
    put_if(&out, type & PERF_SAMPLE_WEIGHT_TYPE, sample.weight);
    put_if(&out, type & PERF_SAMPLE_DATA_SRC, sample.data_src);
    put_if(&out, type & PERF_SAMPLE_TRANSACTION, sample.transaction);
    if (type & PERF_SAMPLE_REGS_INTR)
        put_registers(&out, sample.kernel_registers, attr->sample_regs_intr);
    put_if(&out, type & PERF_SAMPLE_PHYS_ADDR, sample.phys_addr);
    put_if(&out, type & PERF_SAMPLE_CGROUP, sample.cgroup);
    put_if(&out, type & PERF_SAMPLE_DATA_PAGE_SIZE, sample.data_page_size);
    put_if(&out, type & PERF_SAMPLE_CODE_PAGE_SIZE, sample.code_page_size);
    append(fake, &out);
}

void fake_record(struct fake *fake, uint32_t type, uint16_t misc, const void *body, size_t size,
                 struct psc_record_origin origin)
{
    ensure_event(fake);
    const uint64_t fields = fake->attrs[0].sample_type;
    struct psc_buffer out = {0};
    psc_buffer_begin_record(&out, type, misc);
    psc_buffer_put(&out, body, size);
    psc_buffer_put(&out, NULL, round_up_to_8(size) - size);
    psc_buffer_u32(&out, origin.process_id);
    psc_buffer_u32(&out, origin.thread_id);
    psc_buffer_u64(&out, origin.time);
    put_if(&out, fields & PERF_SAMPLE_ID, 1);
    put_if(&out, fields & PERF_SAMPLE_STREAM_ID, 1);
    put_if(&out, fields & PERF_SAMPLE_CPU, origin.cpu);
    psc_buffer_u64(&out, 1);
    append(fake, &out);
}

void fake_own_mappings(struct fake *fake, pid_t pid)
{
    ensure_event(fake);
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    for (char line[4200]; fgets(line, sizeof line, maps);) {
        char *at = line, *path = strpbrk(line, "/[");
        psc_mapping mapping = {.path = path, .protection = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE};
        mapping.process_id = mapping.thread_id = pid;
        mapping.address = strtoull(at, &at, 16);
        mapping.length = strtoull(at + 1, &at, 16) - mapping.address;
        mapping.file_offset = strtoull(at + strlen(" r-xp"), NULL, 16);
        line[strcspn(line, "\n")] = '\0';
        if (path && at[strlen(" r-")] == 'x')
            assert_ok(psc_builder_add_mapping(fake->builder, &mapping, 0));
    }
    fclose(maps);
}

psc_recording *fake_finish(struct fake *fake)
{
    ensure_event(fake);
    psc_recording *recording = psc_builder_finish(fake->builder);
    assert_made(recording);
    psc_builder_free(fake->builder);
    return recording;
}

char *recording_text(const psc_recording *recording, const psc_output *output)
{
    struct capture capture;
    assert_ok(psc_recording_write(recording, capture_begin(&capture), output));
    return capture_end(&capture);
}
