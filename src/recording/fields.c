#include "recording/fields.h"

#include "event/lookup.h"
#include "kernel/abi.h"

#include <string.h>

enum { IBS_OP = 1 << PSC_MECHANISM_IBS_OP, IBS_FETCH = 1 << PSC_MECHANISM_IBS_FETCH };

static const struct value {
    const char *name;
    uint64_t value;
    uint64_t sample_type; /* what to ask the kernel for */
    unsigned in_raw_data; /* of these mechanisms */
} known_values[] = {
    {"sample_id", PSC_SAMPLE_ID, PERF_SAMPLE_ID, 0},
    {"stream_id", PSC_STREAM_ID, PERF_SAMPLE_STREAM_ID, 0},
    {"timestamp", PSC_TIMESTAMP, PERF_SAMPLE_TIME, 0},
    {"period", PSC_PERIOD, PERF_SAMPLE_PERIOD, 0},
    {"cpu_id", PSC_CPU_ID, PERF_SAMPLE_CPU, 0},
    {"thread_id", PSC_THREAD_ID, PERF_SAMPLE_TID, 0},
    {"instruction_type", PSC_INSTRUCTION_TYPE, 0, IBS_OP},
    {"logical_instruction_pointer", PSC_LOGICAL_INSTRUCTION_POINTER, PERF_SAMPLE_IP, 0},
    {"physical_instruction_pointer", PSC_PHYSICAL_INSTRUCTION_POINTER, 0, IBS_FETCH},
    {"instruction_cache", PSC_INSTRUCTION_CACHE, 0, IBS_FETCH},
    {"instruction_tlb", PSC_INSTRUCTION_TLB, 0, IBS_FETCH},
    {"instruction_latency", PSC_INSTRUCTION_LATENCY, PERF_SAMPLE_WEIGHT_STRUCT, IBS_OP | IBS_FETCH},
    {"instruction_fetch", PSC_INSTRUCTION_FETCH, 0, IBS_FETCH},
    {"branch_type", PSC_BRANCH_TYPE, 0, IBS_OP},
    {"hardware_transaction_abort", PSC_HARDWARE_TRANSACTION_ABORT, PERF_SAMPLE_TRANSACTION, 0},
    {"code_page_size", PSC_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, 0},
    {"callchain", PSC_CALLCHAIN, PERF_SAMPLE_CALLCHAIN, 0},
    {"data_source", PSC_DATA_SOURCE, PERF_SAMPLE_DATA_SRC, IBS_OP},
    {"logical_memory_address", PSC_LOGICAL_MEMORY_ADDRESS, PERF_SAMPLE_ADDR, IBS_OP},
    {"physical_memory_address", PSC_PHYSICAL_MEMORY_ADDRESS, PERF_SAMPLE_PHYS_ADDR, IBS_OP},
    {"mhb_allocations", PSC_MHB_ALLOCATIONS, 0, IBS_OP},
    {"data_tlb_page_size", PSC_DATA_TLB_PAGE_SIZE, 0, IBS_OP},
    {"data_access_latency", PSC_DATA_ACCESS_LATENCY, PERF_SAMPLE_WEIGHT_STRUCT, IBS_OP},
    {"data_tlb_latency", PSC_DATA_TLB_LATENCY, 0, IBS_OP},
    {"data_access_misaligned", PSC_DATA_ACCESS_MISALIGNED, 0, IBS_OP},
    {"data_access_width", PSC_DATA_ACCESS_WIDTH, 0, IBS_OP},
    {"data_page_size", PSC_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, 0},
    {"counter", PSC_COUNTER, PERF_SAMPLE_READ, 0},
    {"user_registers", PSC_USER_REGISTERS, PERF_SAMPLE_REGS_USER, 0},
    {"kernel_registers", PSC_KERNEL_REGISTERS, PERF_SAMPLE_REGS_INTR, 0},
    {"cgroup", PSC_CGROUP, PERF_SAMPLE_CGROUP, 0},
    {"context_switch", PSC_CONTEXT_SWITCH, 0, 0},
    {"throttle", PSC_THROTTLE, 0, 0},
    {"branch_stack", PSC_BRANCH_STACK, PERF_SAMPLE_BRANCH_STACK, 0},
    {"user_stack", PSC_USER_STACK, PERF_SAMPLE_STACK_USER, 0},
    {"raw", PSC_RAW, PERF_SAMPLE_RAW, 0},
    {"weight", PSC_WEIGHT, PERF_SAMPLE_WEIGHT_STRUCT, 0},
    {"event_name", PSC_EVENT_NAME, 0, 0},
    {"label", PSC_LABEL, PERF_SAMPLE_TID | PERF_SAMPLE_TIME, 0},
    {"symbol", PSC_SYMBOL, PERF_SAMPLE_IP, 0},
    {"source_line", PSC_SOURCE_LINE, PERF_SAMPLE_IP, 0},
    {"address_origin", PSC_ADDRESS_ORIGIN, PERF_SAMPLE_IP | PERF_SAMPLE_ADDR, 0},
};

static const struct psc_word modes[] = {WORD(""),           WORD("kernel"),       WORD("user"),
                                        WORD("hypervisor"), WORD("guest_kernel"), WORD("guest_user")};
static const struct psc_word instruction_types[] = {WORD(""), WORD("return"), WORD("branch"),
                                                    WORD("data_access")};
static const struct psc_word branch_types[] = {WORD(""), WORD("taken"), WORD("retired"), WORD("mispredicted"),
                                               WORD("fuse")};
static const struct psc_word access_types[] = {WORD(""), WORD("load"), WORD("store"), WORD("sw_prefetch")};

#define OWN(field) .offset = offsetof(psc_sample, field)
#define IN(pointer, field) \
    .part = offsetof(psc_sample, pointer), .offset = offsetof(__typeof__(*(psc_sample){0}.pointer), field)

static const struct psc_column columns[] = {
    {"mode", 0, COLUMN_WORD, OWN(mode), .words = modes},
    {"sample_id", PSC_SAMPLE_ID, COLUMN_DECIMAL, OWN(sample_id)},
    {"stream_id", PSC_STREAM_ID, COLUMN_DECIMAL, OWN(stream_id)},
    {"timestamp", PSC_TIMESTAMP, COLUMN_DECIMAL, OWN(timestamp)},
    {"period", PSC_PERIOD, COLUMN_DECIMAL, OWN(period)},
    {"cpu_id", PSC_CPU_ID, COLUMN_ID, OWN(cpu_id)},
    {"process_id", PSC_THREAD_ID, COLUMN_ID, OWN(process_id)},
    {"thread_id", PSC_THREAD_ID, COLUMN_ID, OWN(thread_id)},

    {"instruction_type", PSC_INSTRUCTION_TYPE, COLUMN_WORD, IN(instruction, type),
     .words = instruction_types},
    {"is_microcode", PSC_INSTRUCTION_TYPE, COLUMN_FLAG, IN(instruction, is_microcode)},
    {"logical_instruction_pointer", PSC_LOGICAL_INSTRUCTION_POINTER, COLUMN_HEX,
     OWN(logical_instruction_pointer)},
    {"is_instruction_pointer_exact", PSC_LOGICAL_INSTRUCTION_POINTER, COLUMN_BOOL,
     OWN(is_instruction_pointer_exact)},
    {"physical_instruction_pointer", PSC_PHYSICAL_INSTRUCTION_POINTER, COLUMN_HEX,
     OWN(physical_instruction_pointer)},
    {"instruction_l1i_miss", PSC_INSTRUCTION_CACHE, COLUMN_FLAG, IN(instruction, l1i_miss)},
    {"instruction_l2_miss", PSC_INSTRUCTION_CACHE, COLUMN_FLAG, IN(instruction, l2_miss)},
    {"instruction_l3_miss", PSC_INSTRUCTION_CACHE, COLUMN_FLAG, IN(instruction, l3_miss)},
    {"instruction_op_cache_miss", PSC_INSTRUCTION_CACHE, COLUMN_FLAG, IN(instruction, op_cache_miss)},
    {"instruction_itlb_miss", PSC_INSTRUCTION_TLB, COLUMN_FLAG, IN(instruction, itlb_miss)},
    {"instruction_itlb_size", PSC_INSTRUCTION_TLB, COLUMN_INT64, IN(instruction, itlb_size)},
    {"instruction_stlb_miss", PSC_INSTRUCTION_TLB, COLUMN_FLAG, IN(instruction, stlb_miss)},
    {"instruction_retirement_latency", PSC_INSTRUCTION_LATENCY, COLUMN_INT32,
     IN(instruction, retirement_latency)},
    {"uop_tag_to_retirement_latency", PSC_INSTRUCTION_LATENCY, COLUMN_INT32,
     IN(instruction, uop_tag_to_retirement_latency)},
    {"uop_tag_to_completion", PSC_INSTRUCTION_LATENCY, COLUMN_INT32, IN(instruction, uop_tag_to_completion)},
    {"uop_completion_to_retirement", PSC_INSTRUCTION_LATENCY, COLUMN_INT32,
     IN(instruction, uop_completion_to_retirement)},
    {"instruction_fetch_latency", PSC_INSTRUCTION_LATENCY, COLUMN_INT32, IN(instruction, fetch_latency)},
    {"instruction_itlb_refill_latency", PSC_INSTRUCTION_LATENCY, COLUMN_INT32,
     IN(instruction, itlb_refill_latency)},
    {"branch_type", PSC_BRANCH_TYPE, COLUMN_WORD, IN(instruction, branch_type), .words = branch_types},
    {"tx_is_elision", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL, IN(transaction, is_elision)},
    {"tx_is_generic", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL, IN(transaction, is_generic)},
    {"tx_is_synchronous_abort", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL,
     IN(transaction, is_synchronous_abort)},
    {"tx_is_retryable", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL, IN(transaction, is_retryable)},
    {"tx_is_memory_conflict", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL,
     IN(transaction, is_memory_conflict)},
    {"tx_is_write_capacity_conflict", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL,
     IN(transaction, is_write_capacity_conflict)},
    {"tx_is_read_capacity_conflict", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_BOOL,
     IN(transaction, is_read_capacity_conflict)},
    {"tx_user_code", PSC_HARDWARE_TRANSACTION_ABORT, COLUMN_INT64, IN(transaction, user_code)},
    {"code_page_size", PSC_CODE_PAGE_SIZE, COLUMN_DECIMAL, OWN(code_page_size)},
    {"callchain", PSC_CALLCHAIN, COLUMN_CALLCHAIN, IN(callchain, addresses)},

    {"data_access_type", PSC_DATA_SOURCE, COLUMN_WORD, IN(data_access, type), .words = access_types},
    {"is_locked", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_locked)},
    {"logical_memory_address", PSC_LOGICAL_MEMORY_ADDRESS, COLUMN_HEX, OWN(logical_memory_address)},
    {"physical_memory_address", PSC_PHYSICAL_MEMORY_ADDRESS, COLUMN_HEX, OWN(physical_memory_address)},
    {"data_access_is_l1d_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_l1d_hit)},
    {"data_access_is_mhb_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_mhb_hit)},
    {"mhb_slots_allocated", PSC_MHB_ALLOCATIONS, COLUMN_INT32, IN(data_access, mhb_slots_allocated)},
    {"data_access_is_l2_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_l2_hit)},
    {"data_access_is_l3_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_l3_hit)},
    {"data_access_is_memory_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_memory_hit)},
    {"data_access_is_remote", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_remote)},
    {"data_access_is_same_node_remote_core", PSC_DATA_SOURCE, COLUMN_FLAG,
     IN(data_access, is_same_node_remote_core)},
    {"data_access_is_same_socket_remote_node", PSC_DATA_SOURCE, COLUMN_FLAG,
     IN(data_access, is_same_socket_remote_node)},
    {"data_access_is_same_board_remote_socket", PSC_DATA_SOURCE, COLUMN_FLAG,
     IN(data_access, is_same_board_remote_socket)},
    {"data_access_is_remote_board", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, is_remote_board)},
    {"dtlb_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, dtlb_hit)},
    {"stlb_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, stlb_hit)},
    {"dtlb_page_size", PSC_DATA_TLB_PAGE_SIZE, COLUMN_INT64, IN(data_access, dtlb_page_size)},
    {"stlb_page_size", PSC_DATA_TLB_PAGE_SIZE, COLUMN_INT64, IN(data_access, stlb_page_size)},
    {"cache_access_latency", PSC_DATA_ACCESS_LATENCY, COLUMN_INT64, IN(data_access, cache_access_latency)},
    {"cache_miss_latency", PSC_DATA_ACCESS_LATENCY, COLUMN_INT64, IN(data_access, cache_miss_latency)},
    {"dtlb_refill_latency", PSC_DATA_TLB_LATENCY, COLUMN_INT32, IN(data_access, dtlb_refill_latency)},
    {"snoop_is_hit", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, snoop_is_hit)},
    {"snoop_is_hit_modified", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, snoop_is_hit_modified)},
    {"snoop_is_forward", PSC_DATA_SOURCE, COLUMN_FLAG, IN(data_access, snoop_is_forward)},
    {"snoop_is_transfer_from_peer", PSC_DATA_SOURCE, COLUMN_FLAG,
     IN(data_access, snoop_is_transfer_from_peer)},
    {"is_misaligned", PSC_DATA_ACCESS_MISALIGNED, COLUMN_FLAG, IN(data_access, is_misaligned)},
    {"data_access_width", PSC_DATA_ACCESS_WIDTH, COLUMN_INT32, IN(data_access, width)},
    {"data_page_size", PSC_DATA_PAGE_SIZE, COLUMN_DECIMAL, OWN(data_page_size)},

    {"counter_", PSC_COUNTER, COLUMN_COUNTER, IN(counters, values)},
    {"user_register_", PSC_USER_REGISTERS, COLUMN_REGISTER, IN(user_registers, values)},
    {"kernel_register_", PSC_KERNEL_REGISTERS, COLUMN_REGISTER, IN(kernel_registers, values)},

    {"cgroup_id", PSC_CGROUP, COLUMN_DECIMAL, OWN(cgroup_id)},
    {"cgroup_cgroup_id", PSC_CGROUP, COLUMN_DECIMAL, IN(cgroup, id)},
    {"cgroup_path", PSC_CGROUP, COLUMN_TEXT, IN(cgroup, path)},
    {"context_switch_is_out", PSC_CONTEXT_SWITCH, COLUMN_BOOL, IN(context_switch, is_out)},
    {"context_switch_is_in", PSC_CONTEXT_SWITCH, COLUMN_BOOL, IN(context_switch, is_in)},
    {"context_switch_is_preempt", PSC_CONTEXT_SWITCH, COLUMN_BOOL, IN(context_switch, is_preempt)},
    {"context_switch_process_id", PSC_CONTEXT_SWITCH, COLUMN_INT32, IN(context_switch, process_id)},
    {"context_switch_thread_id", PSC_CONTEXT_SWITCH, COLUMN_INT32, IN(context_switch, thread_id)},
    {"is_throttle", PSC_THROTTLE, COLUMN_BOOL, IN(throttle, is_throttle)},
    {"is_unthrottle", PSC_THROTTLE, COLUMN_BOOL, IN(throttle, is_unthrottle)},
    {"loss_count", 0, COLUMN_LOSS, IN(loss, count)},

    {"instruction_fetch_is_valid", PSC_INSTRUCTION_FETCH, COLUMN_FLAG, IN(instruction, is_fetch_valid)},
    {"instruction_fetch_is_complete", PSC_INSTRUCTION_FETCH, COLUMN_FLAG, IN(instruction, is_fetch_complete)},
    {"weight", PSC_WEIGHT, COLUMN_DECIMAL, OWN(weight)},
    {"event_name", PSC_EVENT_NAME, COLUMN_TEXT, OWN(event_name)},
    {"label", PSC_LABEL, COLUMN_TEXT, OWN(label)},
};

const struct psc_column *psc_column_at(size_t index)
{
    return index < PSC_COUNT_OF(columns) ? &columns[index] : NULL;
}

uint64_t psc_values_sample_type(uint64_t values, psc_mechanism mechanism)
{
    uint64_t type = 0;
    for (const struct value *known = known_values; known < known_values + PSC_COUNT_OF(known_values);
         known++) {
        if (values & known->value)
            type |= known->sample_type | (known->in_raw_data & 1U << mechanism ? PERF_SAMPLE_RAW : 0);
    }
    return type;
}

uint64_t psc_sample_type_values(uint64_t sample_type, psc_mechanism mechanism)
{
    uint64_t values = 0;
    for (const struct value *known = known_values; known < known_values + PSC_COUNT_OF(known_values);
         known++) {
        const bool is_in_raw_data = sample_type & PERF_SAMPLE_RAW && known->in_raw_data & 1U << mechanism;
        if (sample_type & known->sample_type || is_in_raw_data)
            values |= known->value;
    }
    if (sample_type & PERF_SAMPLE_IDENTIFIER)
        values |= PSC_SAMPLE_ID;
    if (sample_type & PERF_SAMPLE_WEIGHT)
        values |= PSC_WEIGHT | PSC_DATA_ACCESS_LATENCY;
    return values & ~(PSC_LABEL | PSC_PROVIDED_VALUES);
}

const char *psc_values_name(uint64_t value)
{
    for (size_t i = 0; i < PSC_COUNT_OF(known_values); i++) {
        if (known_values[i].value == value)
            return known_values[i].name;
    }
    return NULL;
}

static int refuse_name(const char *name)
{
    for (size_t i = 0; i < PSC_COUNT_OF(columns); i++) {
        if (strcmp(columns[i].name, name) != 0)
            continue;
        if (!columns[i].value)
            return psc_fail(EINVAL, "'%s' is a column that comes without asking; leave it out", name);
        return psc_fail(EINVAL, "'%s' is a column and not a value; ask for '%s', which has it", name,
                        psc_values_name(columns[i].value));
    }
    struct psc_suggestions suggestions = {.wanted = name};
    for (size_t i = 0; i < PSC_COUNT_OF(known_values); i++)
        psc_suggest(&suggestions, known_values[i].name);
    return psc_fail(EINVAL, "unknown sample value '%s'%s", name,
                    psc_suggestions_text(&suggestions, "; `perfscope export --help` lists them"));
}

static int add_value(const char *text, size_t length, uint64_t *values)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(length < sizeof name ? length : sizeof name - 1), text);
    for (size_t i = 0; i < PSC_COUNT_OF(known_values); i++) {
        if (strcmp(known_values[i].name, name) == 0) {
            *values |= known_values[i].value;
            return 0;
        }
    }
    return refuse_name(name);
}

int psc_values_parse(const char *list, uint64_t *values)
{
    static const char separators[] = ", \t\r\n";
    uint64_t found = 0;
    while (list && *(list += strspn(list, separators))) {
        const size_t length = strcspn(list, separators);
        if (add_value(list, length, &found) < 0)
            return -EINVAL;
        list += length;
    }
    if (!found)
        return psc_fail(EINVAL, "the list of sample values is empty; name some, such as timestamp,thread_id");
    *values = found;
    return 0;
}
