/* Any bytes as the contents of a ring, for an event and a machine that the first bytes choose. */
#include "read_everything.h"

#include "host/host.h"
#include "recording/builder.h"

struct choice {
    uint32_t sample_type, branch_sample_type;
    uint64_t registers;
    uint8_t read_format, pmu, cpu;
    uint8_t unused[5];
};

static psc_host *make_host(uint8_t cpu)
{
    static const char *const cpu_ids[] = {"GenuineIntel,6,143,8", "AuthenticAMD,25,1,1",
                                          "AuthenticAMD,25,17,1"};
    static const struct host_header_pmu pmus[] = {{"ibs_fetch", 6}, {"ibs_op", 7}};
    return psc_host_from_header(&(struct psc_host_header){
        .architecture = "x86_64", .cpu_id = cpu_ids[cpu % 3], .pmus = pmus, .pmu_count = 2});
}

static void append_records(struct psc_builder *builder, const uint8_t *bytes, size_t size)
{
    struct perf_event_header header;
    for (; size >= sizeof header; bytes += header.size, size -= header.size) {
        memcpy(&header, bytes, sizeof header);
        if (header.size > size || psc_builder_append(builder, bytes, header.size) < 0)
            return;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choice choice;
    if (size < sizeof choice)
        return 0;
    memcpy(&choice, data, sizeof choice);
    const struct perf_event_attr attr = {.type = choice.pmu % 8,
                                         .sample_period = 1,
                                         .sample_type = choice.sample_type,
                                         .read_format = choice.read_format,
                                         .precise_ip = 2,
                                         .sample_id_all = 1,
                                         .branch_sample_type = choice.branch_sample_type,
                                         .sample_regs_user = choice.registers,
                                         .sample_regs_intr = choice.registers >> 8};

    psc_host *host = make_host(choice.cpu);
    struct psc_builder *builder =
        psc_builder_new(&(struct psc_builder_options){.host = host, .consume = touch_record, .kinds = ~0U});
    psc_builder_add_event(builder,
                          &(struct psc_builder_event){&attr, "event", "event", &(uint64_t){1}, 1, 0});
    psc_builder_add_counter(builder, &(struct psc_builder_counter){.name = "event"});
    append_records(builder, data + sizeof choice, size - sizeof choice);
    psc_recording *recording = psc_builder_finish(builder);
    if (recording)
        read_everything(recording);
    psc_recording_free(recording);
    psc_builder_free(builder);
    psc_host_free(host);
    return 0;
}
