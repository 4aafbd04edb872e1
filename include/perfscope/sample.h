/** @file
 * One decoded record, and the values that can be asked of a sampler.
 *
 * Fields are named as their CSV columns. Nothing unknown passes for a zero: a plain field counts only
 * where psc_sample_has() says so, a pointer is NULL where its part is absent, and inside the parts
 * signed numbers are #PSC_UNKNOWN, and flags and enums are 0. Latencies are in cycles, sizes in bytes.
 */
#ifndef PERFSCOPE_SAMPLE_H
#define PERFSCOPE_SAMPLE_H

#include <perfscope/value.h>

#include <sys/types.h>

PSC_BEGIN_API

/** @name Values
 * Bits of a `uint64_t` mask. One value can fill several fields and CSV columns.
 * @{ */
#define PSC_SAMPLE_ID (UINT64_C(1) << 0)
#define PSC_STREAM_ID (UINT64_C(1) << 1)
#define PSC_TIMESTAMP (UINT64_C(1) << 2)
#define PSC_PERIOD (UINT64_C(1) << 3)
#define PSC_CPU_ID (UINT64_C(1) << 4)
#define PSC_THREAD_ID (UINT64_C(1) << 5)
#define PSC_INSTRUCTION_TYPE (UINT64_C(1) << 6)
#define PSC_LOGICAL_INSTRUCTION_POINTER (UINT64_C(1) << 7)
#define PSC_PHYSICAL_INSTRUCTION_POINTER (UINT64_C(1) << 8)
#define PSC_INSTRUCTION_CACHE (UINT64_C(1) << 9)
#define PSC_INSTRUCTION_TLB (UINT64_C(1) << 10)
#define PSC_INSTRUCTION_LATENCY (UINT64_C(1) << 11)
#define PSC_INSTRUCTION_FETCH (UINT64_C(1) << 12)
#define PSC_BRANCH_TYPE (UINT64_C(1) << 13)
#define PSC_HARDWARE_TRANSACTION_ABORT (UINT64_C(1) << 14)
#define PSC_CODE_PAGE_SIZE (UINT64_C(1) << 15)
#define PSC_CALLCHAIN (UINT64_C(1) << 16)
#define PSC_DATA_SOURCE (UINT64_C(1) << 17)
#define PSC_LOGICAL_MEMORY_ADDRESS (UINT64_C(1) << 18)
#define PSC_PHYSICAL_MEMORY_ADDRESS (UINT64_C(1) << 19)
#define PSC_MHB_ALLOCATIONS (UINT64_C(1) << 20)
#define PSC_DATA_TLB_PAGE_SIZE (UINT64_C(1) << 21)
#define PSC_DATA_ACCESS_LATENCY (UINT64_C(1) << 22)
#define PSC_DATA_TLB_LATENCY (UINT64_C(1) << 23)
#define PSC_DATA_ACCESS_MISALIGNED (UINT64_C(1) << 24)
#define PSC_DATA_ACCESS_WIDTH (UINT64_C(1) << 25)
#define PSC_DATA_PAGE_SIZE (UINT64_C(1) << 26)
#define PSC_COUNTER (UINT64_C(1) << 27)
#define PSC_USER_REGISTERS (UINT64_C(1) << 28)
#define PSC_KERNEL_REGISTERS (UINT64_C(1) << 29)
#define PSC_CGROUP (UINT64_C(1) << 30)
#define PSC_CONTEXT_SWITCH (UINT64_C(1) << 31)
#define PSC_THROTTLE (UINT64_C(1) << 32)
#define PSC_BRANCH_STACK (UINT64_C(1) << 33)
#define PSC_USER_STACK (UINT64_C(1) << 34)
#define PSC_RAW (UINT64_C(1) << 35)
#define PSC_WEIGHT (UINT64_C(1) << 36)         /**< The kernel's weight, undecoded. */
#define PSC_EVENT_NAME (UINT64_C(1) << 37)     /**< The trigger that fired. */
#define PSC_LABEL (UINT64_C(1) << 38)          /**< What the thread said that it was working on. */
#define PSC_SYMBOL (UINT64_C(1) << 39)         /**< CSV only: module and function. */
#define PSC_SOURCE_LINE (UINT64_C(1) << 40)    /**< CSV only: file and line. */
#define PSC_ADDRESS_ORIGIN (UINT64_C(1) << 41) /**< CSV only: a data address and how it was found. */
/** @} */

/** The kinds of record, as bits. */
typedef enum psc_record_kind {
    PSC_RECORD_SAMPLE = 1 << 0,
    PSC_RECORD_LOSS = 1 << 1,
    PSC_RECORD_CONTEXT_SWITCH = 1 << 2,
    PSC_RECORD_THROTTLE = 1 << 3,
    PSC_RECORD_CGROUP = 1 << 4,
    PSC_RECORD_MAPPING = 1 << 5,
    PSC_RECORD_TASK = 1 << 6, /**< A thread began, ended, was named or called exec. */
} psc_record_kind;

typedef enum psc_mode {
    PSC_MODE_UNKNOWN,
    PSC_MODE_KERNEL,
    PSC_MODE_USER,
    PSC_MODE_HYPERVISOR,
    PSC_MODE_GUEST_KERNEL,
    PSC_MODE_GUEST_USER,
} psc_mode;

typedef enum psc_instruction_type {
    PSC_INSTRUCTION_UNKNOWN,
    PSC_INSTRUCTION_RETURN,
    PSC_INSTRUCTION_BRANCH,
    PSC_INSTRUCTION_DATA_ACCESS,
} psc_instruction_type;

/** The first that applies of mispredicted, taken, fused and retired. */
typedef enum psc_branch_type {
    PSC_BRANCH_UNKNOWN,
    PSC_BRANCH_TAKEN,
    PSC_BRANCH_RETIRED,
    PSC_BRANCH_MISPREDICTED,
    PSC_BRANCH_FUSE,
} psc_branch_type;

/** How the sampled instruction was fetched and executed. All but one field come from AMD's IBS. */
typedef struct psc_instruction {
    int64_t itlb_size;
    psc_instruction_type type;
    psc_branch_type branch_type;
    int32_t retirement_latency; /**< Intel. */
    int32_t uop_tag_to_retirement_latency;
    int32_t uop_tag_to_completion;
    int32_t uop_completion_to_retirement;
    int32_t fetch_latency;
    int32_t itlb_refill_latency;
    psc_flag is_microcode;
    psc_flag l1i_miss, l2_miss, l3_miss, op_cache_miss;
    psc_flag itlb_miss, stlb_miss;
    psc_flag is_fetch_valid, is_fetch_complete;
    uint8_t reserved[6];
} psc_instruction;

typedef enum psc_access_type {
    PSC_ACCESS_UNKNOWN,
    PSC_ACCESS_LOAD,
    PSC_ACCESS_STORE,
    PSC_ACCESS_SW_PREFETCH,
} psc_access_type;

/** What served an access. */
typedef enum psc_memory_level {
    PSC_LEVEL_UNKNOWN,
    PSC_LEVEL_L1,
    PSC_LEVEL_MHB, /**< A miss that was already under way: Intel's LFB, AMD's MAB. */
    PSC_LEVEL_L2,
    PSC_LEVEL_L3,
    PSC_LEVEL_OTHER_CACHE, /**< A fourth level, or a cache that the CPU does not name. */
    PSC_LEVEL_MEMORY,      /**< RAM, persistent or CXL memory. */
    PSC_LEVEL_UNCACHED,    /**< I/O, or memory that bypasses the caches. */
} psc_memory_level;

/** The sampled load or store. */
typedef struct psc_data_access {
    uint64_t data_source; /**< The kernel's `perf_mem_data_src`, undecoded; or 0. */
    int64_t dtlb_page_size, stlb_page_size;
    int64_t cache_access_latency; /**< Intel. */
    int64_t cache_miss_latency;   /**< AMD. */
    psc_access_type type;
    psc_memory_level level;
    int32_t dtlb_refill_latency;
    int32_t mhb_slots_allocated;
    int32_t width;
    psc_flag is_locked, is_misaligned;
    psc_flag is_l1d_hit, is_mhb_hit, is_l2_hit, is_l3_hit, is_memory_hit;
    psc_flag is_remote, is_same_node_remote_core, is_same_socket_remote_node;
    psc_flag is_same_board_remote_socket, is_remote_board;
    psc_flag dtlb_hit; /**< Intel does not tell the levels apart: there it means a hit in either. */
    psc_flag stlb_hit;
    psc_flag snoop_is_hit, snoop_is_hit_modified, snoop_is_forward, snoop_is_transfer_from_peer;
    psc_flag allocated_no_mab; /**< AMD: it took no miss buffer of its own, whatever served it. */
    uint8_t reserved[6];
} psc_data_access;

/** An aborted hardware transaction. */
typedef struct psc_transaction {
    int64_t user_code;
    bool is_elision, is_generic, is_synchronous_abort, is_retryable;
    bool is_memory_conflict, is_write_capacity_conflict, is_read_capacity_conflict;
    uint8_t reserved[1];
} psc_transaction;

/** Addresses only, innermost first: those in the kernel, then those in user space. */
typedef struct psc_callchain {
    const uint64_t *addresses;
    size_t count;
    size_t kernel_count;
    bool
        has_call_sites; /**< From LBR: user callers are the addresses of their calls, not return addresses. */
    uint8_t reserved[7];
} psc_callchain;

typedef enum psc_architecture {
    PSC_ARCHITECTURE_UNKNOWN,
    PSC_ARCHITECTURE_X86, /**< 32 or 64 bits. */
    PSC_ARCHITECTURE_ARM64,
} psc_architecture;

/** Registers by the kernel's numbers (`asm/perf_regs.h`) for the machine that recorded. */
typedef struct psc_registers {
    const uint64_t *values; /**< Indexed by number: 64 of them, valid where `mask` has the bit. */
    uint64_t mask;
    psc_architecture architecture;
    bool is_32_bit; /**< The task ran with the 32-bit ABI. */
    uint8_t reserved[3];
} psc_registers;

/** One taken branch. */
typedef struct psc_branch {
    uint64_t from, to;
    int64_t counters;    /**< The packed event counts of Linux 6.8's branch counters. */
    int32_t cycles;      /**< Since the branch before. */
    uint8_t type;        /**< The kernel's PERF_BR_*, or 16 + PERF_BR_NEW_*; 0 where not known. */
    uint8_t speculation; /**< The kernel's PERF_BR_SPEC_*; 0 where not known. */
    psc_flag is_mispredicted;
    psc_flag is_in_transaction, is_transaction_abort;
    uint8_t reserved[4];
} psc_branch;

typedef struct psc_branch_stack {
    const psc_branch *const *branches; /**< The latest first. */
    size_t count;
    int64_t hardware_index;
} psc_branch_stack;

/** Bytes as the kernel gave them, at any alignment. */
typedef struct psc_bytes {
    const uint8_t *data;
    size_t size;
} psc_bytes;

/** Counters and metrics in the order in which they were asked for: totals up to this sample. */
typedef struct psc_counters {
    const psc_value *const *values;
    size_t count;
} psc_counters;

typedef struct psc_context_switch {
    pid_t process_id, thread_id; /**< The other task. Known only where whole CPUs were observed. */
    bool is_out, is_in, is_preempt;
    uint8_t reserved[1];
} psc_context_switch;

/** The kernel stopped or resumed sampling, because samples came too fast. */
typedef struct psc_throttle {
    bool is_throttle, is_unthrottle;
} psc_throttle;

/** A control group came to be known. */
typedef struct psc_cgroup {
    uint64_t id;
    const char *path;
} psc_cgroup;

typedef struct psc_loss {
    uint64_t count; /**< Records that are missing here, most or all of them samples. */
} psc_loss;

/** A file or anonymous memory was mapped. */
typedef struct psc_mapping {
    const char *path;
    const uint8_t *build_id; /**< From the record or from the file's table; NULL where not known. */
    size_t build_id_size;
    uint64_t address, length, file_offset;
    uint64_t inode;                      /**< 0 where not known, as is the device. */
    uint64_t inode_generation;           /**< Tells apart the files that have had this inode; or 0. */
    uint32_t device_major, device_minor; /**< The device that holds the file. */
    uint32_t protection, flags;          /**< mmap's PROT_* and MAP_*. Old records tell only PROT_EXEC. */
    pid_t process_id, thread_id;         /**< The process is -1 for the kernel and its modules. */
} psc_mapping;

typedef enum psc_task_change {
    PSC_TASK_FORK, /**< A new thread, and a new process if its process differs from its parent's. */
    PSC_TASK_EXIT,
    PSC_TASK_NAME,
    PSC_TASK_EXEC, /**< It has a new name, and its mappings are gone. */
} psc_task_change;

typedef struct psc_task {
    const char *name; /**< NULL for a fork or an exit. */
    psc_task_change change;
    pid_t process_id, thread_id;
    pid_t parent_process_id, parent_thread_id; /**< Known for a fork or an exit. */
    uint8_t reserved[4];
} psc_task;

/** One record. It and all that it points to last until the next one is asked for. */
typedef struct psc_sample {
    uint64_t values; /**< The PSC_* values that this record has. */
    psc_record_kind kind;
    psc_mode mode;

    uint64_t sample_id, stream_id;
    uint64_t timestamp; /**< Nanoseconds. */
    uint64_t period;
    uint64_t logical_instruction_pointer, physical_instruction_pointer, code_page_size;
    uint64_t logical_memory_address, physical_memory_address, data_page_size;
    uint64_t cgroup_id;
    uint64_t weight;             /**< Of a weight in three parts, the first. */
    uint16_t weight2, weight3;   /**< The other two, or 0. */
    pid_t process_id, thread_id; /**< Both belong to #PSC_THREAD_ID. */
    uint32_t cpu_id;
    uint32_t event_index; /**< For psc_recording_event(). */
    bool is_instruction_pointer_exact;
    uint8_t reserved[3];
    const char *event_name; /**< Never NULL in a sample. It lasts as long as the recording. */
    const char *label;      /**< NULL where the thread had none. */

    /* The parts of a sample. */
    const psc_instruction *instruction;
    const psc_data_access *data_access;
    const psc_transaction *transaction;
    const psc_callchain *callchain;
    const psc_registers *user_registers;
    const psc_registers *kernel_registers; /**< At the interrupt, in whichever mode that came. */
    const psc_branch_stack *branch_stack;
    const psc_bytes *user_stack; /**< From the stack pointer upwards: as much as could be copied. */
    const psc_bytes *raw;
    const psc_counters *counters;

    /* Each other kind of record has one of these. */
    const psc_loss *loss;
    const psc_context_switch *context_switch;
    const psc_throttle *throttle;
    const psc_cgroup *cgroup;
    const psc_mapping *mapping;
    const psc_task *task;
} psc_sample;

/** Whether `sample` has all of `values`. */
static inline bool psc_sample_has(const psc_sample *sample, uint64_t values)
{
    return (sample->values & values) == values;
}

/** Turn a list such as "timestamp,thread_id" into a mask. The error names near matches. */
int psc_values_parse(const char *list, uint64_t *values);

/** The name of one value, such as "timestamp" for #PSC_TIMESTAMP; NULL for anything else. */
const char *psc_values_name(uint64_t value);

/** A register's name in lower case, such as "ax", "r10" or "x0"; NULL if there is none. */
const char *psc_register_name(psc_architecture architecture, unsigned number);

/** The number of the register `name`, in either case; or -ENOENT. */
int psc_register_number(psc_architecture architecture, const char *name);

/** Whether the register `name` was recorded, and then its value. `registers` may be NULL. */
bool psc_registers_get(const psc_registers *registers, const char *name, uint64_t *value);

PSC_END_API

#endif
