/* Every column, from records whose bits are set by hand. The last test fails for one that was never filled.
 */
#include "sheet.h"

#include "recording/fields.h"

#define BIT(number) (UINT64_C(1) << (number))
#define MEM(field, flags) ((uint64_t)(flags) << PERF_MEM_##field##_SHIFT)

enum { ZEN2_CAPABILITIES = 0x3ff, ZEN4_CAPABILITIES = 0xbff, HOPS_SHIFT = 43 };

static const char zen2[] = "AuthenticAMD,23,113,0", milan[] = "AuthenticAMD,25,1,1",
                  zen4[] = "AuthenticAMD,25,17,1";

static bool was_filled[256];

static void mark_filled(const char *name)
{
    const struct psc_column *column;
    for (size_t i = 0; (column = psc_column_at(i)); i++) {
        const bool is_prefix = column->type == COLUMN_COUNTER || column->type == COLUMN_REGISTER;
        was_filled[i] |= strncmp(name, column->name, strlen(column->name) + !is_prefix) == 0;
    }
}

/* `cells` is "column=value ...", with nothing after the = for an empty cell. */
static void expect(const char *csv, size_t row, const char *cells)
{
    char *copy = strdup(cells), *rest = copy;
    for (char *value; (value = strsep(&rest, " "));) {
        const char *column = strsep(&value, "=");
        if (strcmp(cell(csv, row, column), value) != 0)
            fail_msg("row %zu has %s=%s, and not %s", row, column, cell(csv, row, column), value);
        if (*value)
            mark_filled(column);
    }
    free(copy);
}

static void expect_sample(const char *cpu_id, struct perf_event_attr attr, struct fake_sample sample,
                          const char *cells)
{
    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.cpu_id = cpu_id});
    fake_event(&fake, "trigger", attr);
    fake_sample(&fake, sample);
    char *csv = every_column(&fake);
    expect(csv, 0, cells);
    free(csv);
}

static struct perf_event_attr precise(uint64_t sample_type)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_RAW, .sample_period = 97, .sample_type = sample_type, .precise_ip = 2};
}

static void expect_source(uint64_t word, const char *cells)
{
    expect_sample(NULL, precise(PERF_SAMPLE_DATA_SRC), (struct fake_sample){.data_src = word}, cells);
}

static void expect_ibs(const char *cpu_id, uint32_t pmu, uint32_t capabilities, const uint64_t registers[7],
                       const char *cells)
{
    uint8_t raw[4 + 7 * 8];
    memcpy(raw, &capabilities, 4);
    memcpy(raw + 4, registers, sizeof raw - 4);
    expect_sample(cpu_id,
                  (struct perf_event_attr){.type = pmu, .sample_period = 16, .sample_type = PERF_SAMPLE_RAW},
                  (struct fake_sample){.raw = raw, .raw_size = sizeof raw}, cells);
}

static void expect_op(const char *cpu_id, uint32_t capabilities, uint64_t data, uint64_t data2,
                      uint64_t data3, const char *cells)
{
    expect_ibs(cpu_id, FAKE_IBS_OP_TYPE, capabilities,
               (uint64_t[7]){0, 0, data, data2, data3, 0x7000, 0x9000}, cells);
}

TEST(plain_fields_are_written_in_full)
{
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL, 0xffffffff81000010, PERF_CONTEXT_USER, 0x401000, 0x402000};
    const uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                          PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PHYS_ADDR |
                          PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE;
    const struct fake_sample sample = {.misc = PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_EXACT_IP,
                                       .pid = 11,
                                       .tid = 12,
                                       .cpu = 3,
                                       .ip = 0xffffffff81000010,
                                       .time = UINT64_MAX - 1,
                                       .addr = 0xabc,
                                       .stream_id = 77,
                                       .period = 1234,
                                       .phys_addr = 0xdef,
                                       .cgroup = 9,
                                       .data_page_size = 4096,
                                       .code_page_size = 2097152,
                                       .callchain = chain,
                                       .callchain_count = 5};
    expect_sample(
        NULL, precise(type), sample,
        "mode=kernel sample_id=1 stream_id=77 timestamp=18446744073709551614 period=1234 cpu_id=3 "
        "process_id=11 thread_id=12 logical_instruction_pointer=0xffffffff81000010 "
        "is_instruction_pointer_exact=true logical_memory_address=0xabc physical_memory_address=0xdef "
        "cgroup_id=9 data_page_size=4096 code_page_size=2097152 event_name=trigger "
        "callchain=0xffffffff81000010;0x401000;0x402000 loss_count=0 data_access_type= label=");
    expect_sample(
        NULL, precise(type & ~PERF_SAMPLE_PERIOD), (struct fake_sample){.tid = UINT32_MAX},
        "mode=user period=97 thread_id=-1 cpu_id=0 is_instruction_pointer_exact=false callchain= "
        "logical_memory_address= physical_memory_address= data_page_size= code_page_size= cgroup_id=");
}

TEST(modes_have_their_words)
{
    expect_sample(NULL, precise(0), (struct fake_sample){.misc = PERF_RECORD_MISC_HYPERVISOR},
                  "mode=hypervisor");
    expect_sample(NULL, precise(0), (struct fake_sample){.misc = PERF_RECORD_MISC_GUEST_KERNEL},
                  "mode=guest_kernel");
    expect_sample(NULL, precise(0), (struct fake_sample){.misc = PERF_RECORD_MISC_GUEST_USER},
                  "mode=guest_user");
    expect_sample(NULL, precise(0), (struct fake_sample){.misc = 7}, "mode=");
}

TEST(a_weight_means_what_the_recording_machine_meant)
{
    const struct fake_sample sample = {.weight = UINT64_C(5) << 48 | UINT64_C(40) << 32 | 300};
    expect_sample(NULL, precise(PERF_SAMPLE_WEIGHT_STRUCT), sample,
                  "weight=300 cache_access_latency=300 instruction_retirement_latency=40 cache_miss_latency= "
                  "uop_tag_to_retirement_latency=");
    expect_sample(zen4, precise(PERF_SAMPLE_WEIGHT_STRUCT), sample,
                  "cache_miss_latency=300 uop_tag_to_retirement_latency=40 cache_access_latency= "
                  "instruction_retirement_latency=");
    expect_sample(NULL, precise(PERF_SAMPLE_WEIGHT), (struct fake_sample){.weight = BIT(32)},
                  "cache_access_latency=4294967296 instruction_retirement_latency=");
    expect_sample(NULL, precise(PERF_SAMPLE_WEIGHT), (struct fake_sample){0},
                  "weight=0 cache_access_latency=");
}

TEST(each_bit_of_a_transaction_has_its_column)
{
    static const char *const columns[] = {"tx_is_elision",
                                          "tx_is_generic",
                                          "tx_is_synchronous_abort",
                                          NULL,
                                          "tx_is_retryable",
                                          "tx_is_memory_conflict",
                                          "tx_is_write_capacity_conflict",
                                          "tx_is_read_capacity_conflict"};
    const struct perf_event_attr attr = precise(PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_WEIGHT);
    for (unsigned bit = 0; bit < 8; bit++) {
        for (unsigned other = 0; other < 8; other++) {
            char cells[64];
            if (!columns[other])
                continue;
            snprintf(cells, sizeof cells, "%s=%s", columns[other], other == bit ? "true" : "false");
            expect_sample(NULL, attr, (struct fake_sample){.transaction = BIT(bit)}, cells);
        }
    }
    expect_sample(NULL, attr, (struct fake_sample){.transaction = UINT64_C(255) << 32 | 2, .weight = 900},
                  "tx_user_code=255 cache_access_latency=");
    expect_sample(NULL, attr, (struct fake_sample){0}, "tx_is_generic= tx_user_code=");
}

TEST(levels_are_read_from_both_of_the_kernels_fields)
{
    const uint64_t load = MEM(OP, PERF_MEM_OP_LOAD), hit = MEM(LVL, PERF_MEM_LVL_HIT);
    expect_source(
        load | hit | MEM(LVLNUM, 1) | MEM(LOCK, PERF_MEM_LOCK_LOCKED),
        "data_access_type=load is_locked=true data_access_is_l1d_hit=true data_access_is_l2_hit=false "
        "data_access_is_remote=false data_access_is_remote_board=false");
    expect_source(load | hit | MEM(LVL, PERF_MEM_LVL_LFB), "data_access_is_mhb_hit=true is_locked=false");
    expect_source(load | hit | MEM(LVLNUM, 2), "data_access_is_l2_hit=true data_access_is_l1d_hit=false");
    expect_source(load | hit | MEM(LVL, PERF_MEM_LVL_L3) | MEM(LVLNUM, 11), "data_access_is_l3_hit=true");
    expect_source(load | hit | MEM(LVL, PERF_MEM_LVL_REM_RAM1) | MEM(LVLNUM, 3),
                  "data_access_is_memory_hit=true data_access_is_l3_hit=false data_access_is_remote=true "
                  "data_access_is_remote_board=");
    expect_source(load | MEM(LVL, PERF_MEM_LVL_MISS | PERF_MEM_LVL_L3) | MEM(LVLNUM, 3),
                  "data_access_is_l2_hit=false data_access_is_l3_hit=false data_access_is_memory_hit= "
                  "data_access_is_remote=");
    expect_source(MEM(OP, PERF_MEM_OP_STORE) | MEM(LVL, PERF_MEM_LVL_MISS | PERF_MEM_LVL_L1) |
                      MEM(LVLNUM, 15),
                  "data_access_type=store data_access_is_l1d_hit=false data_access_is_l2_hit=");
    expect_source(0x1e05080021,
                  "data_access_type= is_locked= data_access_is_l1d_hit= dtlb_hit= snoop_is_hit=");
}

TEST(hops_snoops_and_tlb_levels_are_told_apart)
{
    const uint64_t remote = MEM(OP, PERF_MEM_OP_LOAD) | MEM(LVLNUM, 13) | MEM(REMOTE, 1);
    expect_source(remote | UINT64_C(1) << HOPS_SHIFT,
                  "data_access_is_same_node_remote_core=true data_access_is_same_socket_remote_node=false");
    expect_source(remote | UINT64_C(2) << HOPS_SHIFT, "data_access_is_same_socket_remote_node=true");
    expect_source(remote | UINT64_C(3) << HOPS_SHIFT, "data_access_is_same_board_remote_socket=true");
    expect_source(remote | UINT64_C(4) << HOPS_SHIFT,
                  "data_access_is_remote_board=true data_access_is_same_board_remote_socket=false");
    expect_source(remote | MEM(SNOOP, PERF_MEM_SNOOP_HITM), "snoop_is_hit=true snoop_is_hit_modified=true");
    expect_source(remote | MEM(SNOOP, PERF_MEM_SNOOP_MISS), "snoop_is_hit=false snoop_is_forward=false");
    expect_source(remote | MEM(SNOOPX, 1), "snoop_is_forward=true snoop_is_transfer_from_peer=false");
    expect_source(remote | MEM(SNOOPX, 2), "snoop_is_transfer_from_peer=true");
    expect_source(remote | MEM(TLB, PERF_MEM_TLB_HIT | PERF_MEM_TLB_L2), "dtlb_hit=false stlb_hit=true");
    expect_source(remote | MEM(TLB, PERF_MEM_TLB_HIT | PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2),
                  "dtlb_hit=true stlb_hit=");
}

TEST(ibs_fetch_obeys_its_valid_bits_and_errata)
{
    const uint64_t complete =
        UINT64_C(190) << 32 | BIT(49) | BIT(50) | BIT(51) | BIT(52) | BIT(53) | BIT(55) | BIT(58);
    expect_ibs(
        zen4, FAKE_IBS_FETCH_TYPE, ZEN4_CAPABILITIES, (uint64_t[7]){complete | BIT(61), 0x1000, 0x5000, 33},
        "instruction_fetch_latency=190 instruction_fetch_is_valid=true instruction_fetch_is_complete=true "
        "instruction_l1i_miss=true instruction_l2_miss=true instruction_l3_miss=true "
        "instruction_op_cache_miss=false instruction_itlb_miss=true instruction_stlb_miss=false "
        "instruction_itlb_size=2097152 physical_instruction_pointer=0x5000 "
        "instruction_itlb_refill_latency=33 instruction_type=");
    expect_ibs(
        zen2, FAKE_IBS_FETCH_TYPE, 0x1ff, (uint64_t[7]){BIT(56) | BIT(58) | BIT(60), 0x1000, 0x5000, 33},
        "instruction_stlb_miss=true instruction_l2_miss= instruction_op_cache_miss= instruction_itlb_size= "
        "physical_instruction_pointer= instruction_itlb_refill_latency=");
    expect_ibs(milan, FAKE_IBS_FETCH_TYPE, ZEN2_CAPABILITIES, (uint64_t[7]){complete},
               "instruction_l1i_miss= instruction_itlb_size=16384");
}

TEST(ibs_op_names_branches)
{
    expect_op(
        zen2, ZEN2_CAPABILITIES, BIT(37) | BIT(40) | 30 << 16 | 12, 0, 0,
        "instruction_type=branch branch_type=retired is_microcode=true uop_tag_to_retirement_latency=30 "
        "uop_completion_to_retirement=12 uop_tag_to_completion=18 data_access_type= logical_memory_address=");
    expect_op(zen2, ZEN2_CAPABILITIES, BIT(37) | BIT(35), 0, 0, "branch_type=taken");
    expect_op(zen2, ZEN2_CAPABILITIES, BIT(37) | BIT(39), 0, 0, "branch_type=fuse");
    expect_op(zen2, ZEN2_CAPABILITIES, BIT(37) | BIT(36) | BIT(35) | BIT(34), 0, 0,
              "instruction_type=return branch_type=mispredicted");
    expect_op(zen2, ZEN2_CAPABILITIES, 0, 0, 0, "instruction_type= branch_type= is_microcode=false");
}

TEST(ibs_op_obeys_its_valid_bits_and_errata)
{
    const uint64_t miss = BIT(0) | BIT(7) | BIT(20) | BIT(17) | UINT64_C(400) << 32 | UINT64_C(6) << 26;
    expect_op(
        zen4, ZEN4_CAPABILITIES, 0, 0x13,
        miss | BIT(2) | BIT(6) | BIT(8) | BIT(15) | BIT(18) | 4 << 22 | UINT64_C(9) << 48,
        "instruction_type=data_access data_access_type=load data_access_is_memory_hit=true "
        "data_access_is_remote=true cache_miss_latency=400 mhb_slots_allocated=6 dtlb_hit=false "
        "stlb_hit=true "
        "stlb_page_size=2097152 dtlb_page_size= dtlb_refill_latency=9 is_misaligned=true is_locked=true "
        "data_access_width=8 logical_memory_address=0x7000 physical_memory_address=0x9000");
    expect_op(zen4, ZEN4_CAPABILITIES, 0, 0x40, miss,
              "data_access_is_memory_hit=true data_access_is_remote=false");
    expect_op(
        zen4, ZEN4_CAPABILITIES, 0, 2, miss,
        "data_access_is_same_node_remote_core=true snoop_is_hit_modified=true data_access_is_l3_hit=false");
    expect_op(
        zen2, ZEN2_CAPABILITIES, 0, 3, BIT(1) | BIT(5) | BIT(7) | BIT(17) | BIT(20),
        "data_access_type=store data_access_is_l2_hit=false data_access_is_memory_hit= cache_miss_latency= "
        "dtlb_page_size=1073741824 physical_memory_address= data_access_width=");
    expect_op(zen2, ZEN2_CAPABILITIES, 0, 0, BIT(0) | BIT(21), "data_access_type=sw_prefetch dtlb_hit=");
    expect_op(zen2, ZEN2_CAPABILITIES, 0, 3, miss | BIT(14),
              "data_access_is_memory_hit=false cache_miss_latency=");
    expect_op(milan, ZEN2_CAPABILITIES, 0, 3, miss | BIT(16),
              "data_access_is_mhb_hit=true data_access_is_memory_hit=false mhb_slots_allocated=");
    expect_op(zen4, ZEN4_CAPABILITIES | BIT(19), 0, 0, BIT(0) | BIT(17), "dtlb_hit=");
    expect_op(zen4, ZEN4_CAPABILITIES | BIT(19), 0, 0, BIT(0) | BIT(2) | BIT(5) | BIT(17) | BIT(18),
              "stlb_page_size=1073741824");
}

TEST(registers_are_named_for_the_machine_that_recorded)
{
    struct perf_event_attr attr = precise(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR);
    attr.sample_regs_user = BIT(0) | BIT(18);
    attr.sample_regs_intr = BIT(8);
    const struct fake_sample sample = {.user_registers = (uint64_t[]){7, UINT64_MAX},
                                       .kernel_registers = (uint64_t[]){9}};
    expect_sample(NULL, attr, sample,
                  "user_register_ax=7 user_register_r10=18446744073709551615 kernel_register_ip=9");
    expect_sample(NULL, attr, (struct fake_sample){.kernel_registers = sample.kernel_registers},
                  "user_register_ax= kernel_register_ip=9");

    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.architecture = "aarch64"});
    fake_event(&fake, "cycles", attr);
    fake_sample(&fake, sample);
    char *csv = every_column(&fake);
    expect(csv, 0, "user_register_x0=7 kernel_register_x8=9");
    free(csv);
}

TEST(counters_are_found_by_id_and_scaled_to_their_unit)
{
    struct perf_event_attr attr = precise(PERF_SAMPLE_READ);
    attr.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING | PSC_PERF_FORMAT_LOST;
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_counted_event(&fake, "cycles", attr);
    fake_counted_event(&fake, "energy", attr);
    assert_ok(psc_builder_add_counter(fake.builder,
                                      &(struct psc_builder_counter){.name = "energy", .scale = 0.25}));
    assert_ok(psc_builder_add_counter(fake.builder, &(struct psc_builder_counter){.name = "cycles"}));
    assert_ok(psc_builder_add_counter(fake.builder,
                                      &(struct psc_builder_counter){.name = "ns", .kind = PSC_KIND_TIME}));
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){2, 500, BIT(60) + 1, 1, 0, 10, 2, 0},
                                            .read_count = 8});
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){1, 600, 70, 1, 0}, .read_count = 5});
    char *csv = every_column(&fake);
    assert_contains(csv, ",data_page_size,counter_energy,counter_cycles,counter_ns,cgroup_id,");
    expect(csv, 0, "counter_cycles=1152921504606846977 counter_energy=2.5 counter_ns=500");
    expect(csv, 1, "counter_cycles=70 counter_energy=");
    free(csv);
}

TEST(other_records_are_rows_of_their_own)
{
    const uint16_t preempted = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_record(&fake, PERF_RECORD_SWITCH_CPU_WIDE, preempted, (uint32_t[]){30, 31}, 8,
                (struct psc_record_origin){5, 6, 1, 2, 0});
    fake_record(&fake, PERF_RECORD_SWITCH, 0, NULL, 0, (struct psc_record_origin){.time = 2});
    fake_record(&fake, PERF_RECORD_THROTTLE, 0, (uint64_t[]){3, 1, 1}, 24,
                (struct psc_record_origin){.time = 3});
    fake_record(&fake, PERF_RECORD_UNTHROTTLE, 0, (uint64_t[]){4, 1, 1}, 24,
                (struct psc_record_origin){.time = 4});
    assert_ok(psc_builder_add_cgroup(fake.builder, &(psc_cgroup){44, "/db"}, 5));
    assert_ok(psc_builder_add_loss(fake.builder, 17, &(struct psc_record_origin){.time = 6}));
    assert_ok(psc_builder_add_label(fake.builder, 6, 7, "query-1"));
    fake_sample(&fake, (struct fake_sample){.tid = 6, .time = 8});
    char *csv = every_column(&fake);
    expect(csv, 0,
           "context_switch_is_out=true context_switch_is_in=false context_switch_is_preempt=true "
           "context_switch_process_id=30 context_switch_thread_id=31 process_id=5 thread_id=6 cpu_id=2 "
           "timestamp=1 "
           "period= logical_instruction_pointer= is_throttle=");
    expect(csv, 1, "context_switch_is_in=true context_switch_is_preempt=false context_switch_thread_id=");
    expect(csv, 2, "is_throttle=true is_unthrottle=false context_switch_is_in=");
    expect(csv, 3, "is_throttle=false is_unthrottle=true");
    expect(csv, 4, "cgroup_cgroup_id=44 cgroup_path=/db cgroup_id=");
    expect(csv, 5, "loss_count=17");
    expect(csv, 6, "label=query-1 loss_count=0 cgroup_path=");
    free(csv);
}

TEST(every_column_of_the_table_has_been_seen_filled)
{
    const struct psc_column *column;
    for (size_t i = 0; (column = psc_column_at(i)); i++) {
        if (!was_filled[i])
            fail_msg("no test has checked a value of the column %s", column->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_fields_are_written_in_full),
        cmocka_unit_test(modes_have_their_words),
        cmocka_unit_test(a_weight_means_what_the_recording_machine_meant),
        cmocka_unit_test(each_bit_of_a_transaction_has_its_column),
        cmocka_unit_test(levels_are_read_from_both_of_the_kernels_fields),
        cmocka_unit_test(hops_snoops_and_tlb_levels_are_told_apart),
        cmocka_unit_test(ibs_fetch_obeys_its_valid_bits_and_errata),
        cmocka_unit_test(ibs_op_names_branches),
        cmocka_unit_test(ibs_op_obeys_its_valid_bits_and_errata),
        cmocka_unit_test(registers_are_named_for_the_machine_that_recorded),
        cmocka_unit_test(counters_are_found_by_id_and_scaled_to_their_unit),
        cmocka_unit_test(other_records_are_rows_of_their_own),
        cmocka_unit_test(every_column_of_the_table_has_been_seen_filled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
