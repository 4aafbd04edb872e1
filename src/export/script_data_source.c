/* perf_mem_data_src in the words of `perf script`. */
#include "export/script.h"

#include <inttypes.h>

/* The headers of Linux 5.15 lack these. */
enum { BLOCK_SHIFT = 40, HOPS_SHIFT = 43 };

enum { HIT = 2, MISS = 4 }; /* in both the level and the TLB */

struct words {
    char text[512];
    size_t length;
    size_t part; /* where the list at hand began */
};

static void add(struct words *words, const char *text)
{
    words->length = (size_t)(stpcpy(words->text + words->length, text) - words->text);
}

static void begin_part(struct words *words, const char *title)
{
    add(words, title);
    words->part = words->length;
}

static void add_item(struct words *words, const char *item)
{
    add(words, words->length > words->part ? " or " : "");
    add(words, item);
}

/* `names` has one for each bit that can be set. */
static void add_bits(struct words *words, uint32_t bits, const char *const *names)
{
    for (; bits; bits &= bits - 1)
        add_item(words, names[__builtin_ctz(bits)]);
}

static void end_part(struct words *words, uint32_t outcome)
{
    add(words, words->length > words->part ? "" : "N/A");
    add(words, outcome & HIT ? " hit" : "");
    add(words, outcome & MISS ? " miss" : "");
}

static void add_level(struct words *words, uint64_t word)
{
    /* clang-format off */
    static const char *const flags[] = {
        "N/A", "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
        "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"};
    static const char *const numbers[] = {
        "", "L1", "L2", "L3", "L4", "L5", "L6", "L7", "L8", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM",
        "N/A"};
    static const char *const distances[] = {
        "", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", ""};
    /* clang-format on */
    const uint32_t level = bits_of(word, PERF_MEM_LVL_SHIFT, 14), hops = bits_of(word, HOPS_SHIFT, 3);
    const uint32_t number = bits_of(word, PERF_MEM_LVLNUM_SHIFT, 4);
    add(words, bits_of(word, PERF_MEM_REMOTE_SHIFT, 1) ? "|LVL Remote " : "|LVL ");
    begin_part(words, distances[hops]);
    add_bits(words, hops ? 0 : level & ~(uint32_t)(HIT | MISS), flags);
    if (number)
        add_item(words, numbers[number]);
    if (hops) /* it stands for the level */
        words->part = 0;
    end_part(words, level);
}

static const char *operation_name(uint32_t op)
{
    return op & PERF_MEM_OP_NA       ? "N/A"
           : op & PERF_MEM_OP_LOAD   ? "LOAD"
           : op & PERF_MEM_OP_STORE  ? "STORE"
           : op & PERF_MEM_OP_PFETCH ? "PFETCH"
           : op & PERF_MEM_OP_EXEC   ? "EXEC"
                                     : "No";
}

/* The column is as wide as the longest text so far. */
void psc_script_write_data_source(struct psc_script *script, uint64_t word)
{
    static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
    static const char *const tlbs[] = {"N/A", "", "", "L1", "L2", "Walker", "Fault"};
    const uint32_t tlb = bits_of(word, PERF_MEM_TLB_SHIFT, 7), lock = bits_of(word, PERF_MEM_LOCK_SHIFT, 2);
    const uint32_t block = bits_of(word, BLOCK_SHIFT, 3);
    struct words words = {0};
    add(&words, "|OP ");
    add(&words, operation_name(bits_of(word, PERF_MEM_OP_SHIFT, 5)));
    add_level(&words, word);
    begin_part(&words, "|SNP ");
    add_bits(&words, bits_of(word, PERF_MEM_SNOOP_SHIFT, 5) | bits_of(word, PERF_MEM_SNOOPX_SHIFT, 2) << 5,
             snoops);
    end_part(&words, 0);
    begin_part(&words, "|TLB ");
    add_bits(&words, tlb & ~(uint32_t)(HIT | MISS), tlbs);
    end_part(&words, tlb);
    add(&words, lock & PERF_MEM_LOCK_NA ? "|LCK N/A" : lock ? "|LCK Yes" : "|LCK No");
    add(&words, !block || block & 1 ? "|BLK  N/A"
                : block == 2        ? "|BLK  Data"
                : block == 4        ? "|BLK  Addr"
                                    : "|BLK  Data Addr");
    if (words.length > script->data_source_width)
        script->data_source_width = words.length;
    psc_text_printf(script->text, "%16" PRIx64 " %-*s", word, (int)script->data_source_width, words.text);
}
