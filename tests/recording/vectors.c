/* Values from real Intel, AMD and Arm hardware, against the decodings that were published with them. */
#include "sheet.h"

#include "base/alloc.h"

enum { MAX_ROWS = 64, MAX_FIELDS = 8 };

struct vectors {
    char *text;
    const char *rows[MAX_ROWS][MAX_FIELDS];
    size_t count;
};

static void load(struct vectors *vectors, const char *path)
{
    *vectors = (struct vectors){.text = read_file(path)};
    char *rest = strchr(vectors->text, '\n') + 1;
    for (char *line; (line = strsep(&rest, "\n")) && *line; vectors->count++) {
        assert_true(vectors->count < MAX_ROWS);
        for (size_t i = 0; i < MAX_FIELDS; i++)
            vectors->rows[vectors->count][i] = strsep(&line, "\t");
    }
}

static void expect_flag(const char *csv, const char *column, int flag)
{
    if (strcmp(cell(csv, 0, column), flag == PSC_UNKNOWN ? "" : flag ? "true" : "false") != 0)
        fail_msg("%s is '%s' where %d was expected in\n%s", column, cell(csv, 0, column), flag, csv);
}

static void expect_number(const char *csv, const char *column, uint64_t number)
{
    assert_string_not_equal(cell(csv, 0, column), "");
    assert_int_equal(strtoull(cell(csv, 0, column), NULL, 0), number);
}

static int says(const char *decoding, const char *words, const char *unknown)
{
    return strstr(decoding, unknown) ? PSC_UNKNOWN : strstr(decoding, words) != NULL;
}

static void check_level(const char *csv, const char *decoding)
{
    const char *const none = "LVL N/A";
    const bool is_miss = strstr(decoding, "L3 miss");
    expect_flag(csv, "data_access_is_l1d_hit",
                strstr(decoding, "LVL L0") ? true : says(decoding, "LVL L1", none));
    expect_flag(csv, "data_access_is_mhb_hit", says(decoding, "LVL LFB", none));
    expect_flag(csv, "data_access_is_l2_hit", says(decoding, "LVL L2", none));
    expect_flag(csv, "data_access_is_l3_hit", is_miss ? false : says(decoding, "LVL L3", none));
    expect_flag(csv, "data_access_is_memory_hit", is_miss ? PSC_UNKNOWN : says(decoding, "RAM hit", none));
    const bool is_open = is_miss || strstr(decoding, "L3 or Remote");
    expect_flag(csv, "data_access_is_remote", is_open ? PSC_UNKNOWN : says(decoding, "LVL Remote", none));
    expect_flag(csv, "data_access_is_same_node_remote_core",
                is_open ? PSC_UNKNOWN : says(decoding, "Remote core, same node", none));
}

static void check_data_source(const char *csv, const char *decoding)
{
    assert_string_equal(cell(csv, 0, "data_access_type"), strstr(decoding, "OP LOAD")    ? "load"
                                                          : strstr(decoding, "OP STORE") ? "store"
                                                                                         : "");
    check_level(csv, decoding);
    expect_flag(csv, "is_locked", says(decoding, "LCK Yes", "LCK N/A"));
    expect_flag(csv, "snoop_is_hit",
                strstr(decoding, "SNP Peer") ? true : says(decoding, "SNP Hit", "SNP N/A"));
    expect_flag(csv, "snoop_is_hit_modified", says(decoding, "SNP HitM", "SNP N/A"));
    expect_flag(csv, "snoop_is_transfer_from_peer", says(decoding, "SNP Peer", "SNP N/A"));
    const bool has_no_level = strstr(decoding, "TLB L1 or L2 hit") || strstr(decoding, "TLB Walker hit");
    expect_flag(csv, "dtlb_hit", has_no_level ? true : says(decoding, "TLB L1 hit", "TLB N/A"));
    expect_flag(csv, "stlb_hit", has_no_level ? PSC_UNKNOWN : says(decoding, "TLB L2 hit", "TLB N/A"));
}

TEST(data_sources_decode_as_published)
{
    struct vectors vectors;
    load(&vectors, test_data("data/vectors/data_src.tsv"));
    assert_int_equal(vectors.count, 32);
    for (size_t i = 0; i < vectors.count; i++) {
        const char *const *row = vectors.rows[i];
        struct fake fake;
        fake_begin(&fake, NULL);
        fake_event(&fake, "loads",
                   (struct perf_event_attr){.sample_period = 1, .sample_type = PERF_SAMPLE_DATA_SRC});
        fake_sample(&fake, (struct fake_sample){.data_src = strtoull(row[0], NULL, 16)});
        char *csv = every_column(&fake);
        check_data_source(csv,
                          row[2][0] == '|' ? row[2] : row[3]); /* perf's words, where the post has others */
        free(csv);
    }
    free(vectors.text);
}

/* The number after " NAME " in a decoding, or PSC_UNKNOWN. */
static int field(const char *decoding, const char *name)
{
    char key[32];
    snprintf(key, sizeof key, " %s ", name);
    const char *at = strstr(decoding, key);
    return at ? (int)strtol(at + strlen(key), NULL, 10) : PSC_UNKNOWN;
}

static void check_fetch(const char *csv, const char *decoding, const uint64_t *registers)
{
    expect_number(csv, "instruction_fetch_latency", field(decoding, "Lat"));
    expect_flag(csv, "instruction_fetch_is_valid", field(decoding, "Val"));
    expect_flag(csv, "instruction_fetch_is_complete", field(decoding, "Comp"));
    expect_flag(csv, "instruction_l1i_miss", field(decoding, "IcMiss"));
    expect_flag(csv, "instruction_l2_miss",
                field(decoding, "Comp") ? field(decoding, "L2Miss") : PSC_UNKNOWN);
    expect_flag(csv, "instruction_l3_miss", field(decoding, "FetchL3Miss"));
    expect_flag(csv, "instruction_op_cache_miss", field(decoding, "FetchOcMiss"));
    expect_flag(csv, "instruction_itlb_miss", field(decoding, "L1TlbMiss"));
    expect_flag(csv, "instruction_stlb_miss", field(decoding, "L2TlbMiss"));
    assert_string_equal(cell(csv, 0, "instruction_itlb_size"),
                        strstr(decoding, "L1TlbPgSz 4KB") ? "4096" : "");
    if (field(decoding, "IbsItlbRefillLat") != PSC_UNKNOWN)
        expect_number(csv, "instruction_itlb_refill_latency", field(decoding, "IbsItlbRefillLat"));
    if (field(decoding, "PhyAddrValid") && registers[2])
        expect_number(csv, "physical_instruction_pointer", registers[2]);
    else
        assert_string_equal(cell(csv, 0, "physical_instruction_pointer"), "");
}

static void check_access(const char *csv, const char *decoding, const uint64_t *registers)
{
    expect_flag(csv, "data_access_is_l1d_hit", !field(decoding, "DcMiss"));
    expect_flag(csv, "is_misaligned", field(decoding, "DcMisAcc"));
    expect_flag(csv, "is_locked", field(decoding, "DcLockedOp"));
    expect_flag(csv, "dtlb_hit", !field(decoding, "DcL1TlbMiss"));
    expect_number(csv, "dtlb_page_size",
                  field(decoding, "DcL1TlbHit1G")   ? 1 << 30
                  : field(decoding, "DcL1TlbHit2M") ? 1 << 21
                                                    : 1 << 12);
    expect_number(csv, "dtlb_refill_latency", field(decoding, "TlbRefillLat"));
    expect_number(csv, "data_access_width", field(decoding, "OpMemWidth"));
    expect_number(csv, "mhb_slots_allocated", field(decoding, "OpDcMissOpenMemReqs"));
    if (registers[5]) {
        expect_number(csv, "logical_memory_address", registers[5]);
        expect_number(csv, "physical_memory_address", registers[6]);
    }
    if (field(decoding, "LdOp")) {
        expect_number(csv, "cache_miss_latency", field(decoding, "DcMissLat"));
        expect_flag(csv, "data_access_is_memory_hit", strstr(decoding, "DRAM") != NULL);
        expect_flag(csv, "data_access_is_same_node_remote_core", strstr(decoding, "near CCX") != NULL);
    }
}

static void check_op(const char *csv, const char *decoding, const uint64_t *registers)
{
    expect_number(csv, "uop_tag_to_retirement_latency", field(decoding, "TagToRetCtr"));
    expect_number(csv, "uop_completion_to_retirement", field(decoding, "CompToRetCtr"));
    expect_number(csv, "uop_tag_to_completion",
                  field(decoding, "TagToRetCtr") - field(decoding, "CompToRetCtr"));
    expect_flag(csv, "is_microcode", field(decoding, "Microcode"));
    const char *type = field(decoding, "LdOp") ? "load" : field(decoding, "StOp") ? "store" : "";
    assert_string_equal(cell(csv, 0, "data_access_type"), type);
    if (*type)
        check_access(csv, decoding, registers);
    else
        assert_string_equal(cell(csv, 0, "physical_memory_address"), "");
}

static size_t place_of(const char *name)
{
    static const char *const op[] = {"ibs_op_ctl",   "IbsOpRip",   "ibs_op_data", "ibs_op_data2",
                                     "ibs_op_data3", "IbsDCLinAd", "IbsDCPhysAd", "IbsBrTarget"};
    static const char *const fetch[] = {"ibs_fetch_ctl", "IbsFetchLinAd", "IbsFetchPhysAd", "ic_ibs_ext_ctl"};
    for (size_t i = 0; i < PSC_COUNT_OF(op); i++) {
        if (strcasecmp(name, op[i]) == 0 || strcasecmp(name, fetch[i % PSC_COUNT_OF(fetch)]) == 0)
            return i;
    }
    fail_msg("unknown register %s", name);
    return 0;
}

struct ibs_sample {
    bool is_op, is_zen4;
    uint64_t registers[8];
    char decoding[2048];
};

static void begin_amd(struct fake *fake, const struct ibs_sample *sample)
{
    fake_begin(fake, &(struct fake_setup){.cpu_id = sample->is_zen4 ? "AuthenticAMD,25,17,1"
                                                                    : "AuthenticAMD,23,49,0"});
}

static char *decode_registers(const struct ibs_sample *sample)
{
    uint8_t raw[4 + sizeof sample->registers];
    memcpy(raw, &(uint32_t){sample->is_zen4 ? 0xbff : 0x3ff}, 4);
    memcpy(raw + 4, sample->registers, sizeof sample->registers);
    struct fake fake;
    begin_amd(&fake, sample);
    fake_event(&fake, "ibs",
               (struct perf_event_attr){.type = sample->is_op ? FAKE_IBS_OP_TYPE : FAKE_IBS_FETCH_TYPE,
                                        .sample_period = 16,
                                        .sample_type = PERF_SAMPLE_RAW});
    fake_sample(&fake, (struct fake_sample){.raw = raw, .raw_size = sizeof raw});
    return every_column(&fake);
}

static struct ibs_sample gather(const struct vectors *registers, const char *name)
{
    struct ibs_sample sample = {0};
    for (size_t i = 0; i < registers->count; i++) {
        const char *const *row = registers->rows[i];
        if (strcmp(row[0], name) != 0)
            continue;
        sample.is_op = strcmp(row[1], "ibs_op") == 0;
        sample.is_zen4 = row[2][0] == '1';
        sample.registers[place_of(row[3])] = strtoull(row[4], NULL, 16);
        const size_t length = strlen(sample.decoding);
        snprintf(sample.decoding + length, sizeof sample.decoding - length, " %s ",
                 row[5][0] == '-' ? row[6] : row[5]);
    }
    return sample;
}

TEST(ibs_registers_decode_as_published)
{
    struct vectors vectors;
    load(&vectors, test_data("data/vectors/ibs_registers.tsv"));
    size_t samples = 0;
    for (size_t i = 0; i < vectors.count; i++) {
        if (i && strcmp(vectors.rows[i][0], vectors.rows[i - 1][0]) == 0)
            continue;
        const struct ibs_sample sample = gather(&vectors, vectors.rows[i][0]);
        char *csv = decode_registers(&sample);
        (sample.is_op ? check_op : check_fetch)(csv, sample.decoding, sample.registers);
        free(csv);
        samples++;
    }
    assert_int_equal(samples, 8);
    free(vectors.text);
}

/* The op control values in that file hold nothing that a sample shows. */
TEST(an_unfinished_fetch_read_from_the_msr_decodes_as_published)
{
    struct vectors vectors;
    load(&vectors, test_data("data/vectors/ibs_msr_reads.tsv"));
    const char *decoding = vectors.rows[0][2];
    char *csv = decode_registers(&(struct ibs_sample){.registers = {strtoull(vectors.rows[0][1], NULL, 16)}});
    expect_number(csv, "instruction_fetch_latency", field(decoding, "lat"));
    expect_flag(csv, "instruction_fetch_is_valid", field(decoding, "VALid"));
    expect_flag(csv, "instruction_fetch_is_complete", field(decoding, "FetchComplete"));
    expect_flag(csv, "instruction_l1i_miss", field(decoding, "IcMiss"));
    expect_flag(csv, "instruction_l2_miss", PSC_UNKNOWN);
    assert_string_equal(cell(csv, 0, "instruction_itlb_size"), "");
    free(csv);
    free(vectors.text);
}

static char *decode_record(const struct ibs_sample *sample, uint64_t sample_type, const char *hex)
{
    uint8_t record[256];
    for (size_t i = 0; i < strlen(hex) / 2; i++)
        record[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    const struct perf_event_attr attr = {.type = sample->is_op ? FAKE_IBS_OP_TYPE : FAKE_IBS_FETCH_TYPE,
                                         .sample_type = sample_type};
    struct fake fake;
    begin_amd(&fake, sample);
    assert_ok(psc_builder_add_event(fake.builder, &(struct psc_builder_event){.attr = &attr, .name = "ibs"}));
    fake.event_count = 1;
    assert_ok(psc_builder_append(fake.builder, record, strlen(hex) / 2));
    return every_column(&fake);
}

TEST(whole_ibs_records_decode_as_published)
{
    static const char *const columns[][2] = {{"cpu=", "cpu_id"},
                                             {"time=", "timestamp"},
                                             {"pid=", "process_id"},
                                             {"tid=", "thread_id"},
                                             {"ip=", "logical_instruction_pointer"},
                                             {"period=", "period"}};
    struct vectors records, registers;
    load(&records, test_data("data/vectors/ibs_records.tsv"));
    load(&registers, test_data("data/vectors/ibs_registers.tsv"));
    assert_int_equal(records.count, 3);
    for (size_t i = 0; i < records.count; i++) {
        const char *const *row = records.rows[i];
        const struct ibs_sample sample = gather(&registers, row[0]);
        char *csv = decode_record(&sample, strtoull(row[2], NULL, 16), row[4]);
        for (size_t j = 0; j < PSC_COUNT_OF(columns); j++) {
            const char *published = strstr(row[5], columns[j][0]);
            if (published)
                expect_number(csv, columns[j][1], strtoull(published + strlen(columns[j][0]), NULL, 0));
        }
        (sample.is_op ? check_op : check_fetch)(csv, sample.decoding, sample.registers);
        free(csv);
    }
    free(records.text);
    free(registers.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_sources_decode_as_published),
        cmocka_unit_test(ibs_registers_decode_as_published),
        cmocka_unit_test(an_unfinished_fetch_read_from_the_msr_decodes_as_published),
        cmocka_unit_test(whole_ibs_records_decode_as_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
