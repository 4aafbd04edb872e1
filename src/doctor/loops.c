#include "doctor/loops.h"

#include "base/error.h"

#include <sys/mman.h>

#if defined(__x86_64__)
#define COUNT_DOWN "dec %0; jnz 1b"
#define ADD "add %0, %1"
#define SKIP_IF_NEGATIVE "test %0, %0; js 1f"
#define LOAD_NEXT "mov (%1), %1"
#define FLUSH "clflush (%0)"
#define FENCE "mfence"
#elif defined(__aarch64__)
#define COUNT_DOWN "subs %0, %0, 1\n b.ne 1b"
#define ADD "add %1, %1, %0"
#define SKIP_IF_NEGATIVE "tbnz %0, 63, 1f"
#define LOAD_NEXT "ldr %1, [%1]"
#define FLUSH "dc civac, %0"
#define FENCE "dsb sy"
#endif

enum { LARGEST_PAGE = 64 * 1024 };

static const size_t chain_bytes = CHAIN_LINKS * sizeof(struct psc_link) + LARGEST_PAGE;

static uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

int psc_chain_create(struct psc_chain *chain)
{
    struct psc_link *links =
        mmap(NULL, chain_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (links == MAP_FAILED)
        return psc_fail(errno, "cannot map memory for the loops: %m");
    madvise(links, chain_bytes, MADV_NOHUGEPAGE);

    /* Each link joins the cycle behind a random earlier one. */
    uint64_t random = 1;
    links[0].next = &links[0];
    for (size_t i = 1; i < CHAIN_LINKS; i++) {
        random = next_random(random);
        struct psc_link *before = &links[(random >> 32) % i];
        links[i].next = before->next;
        before->next = &links[i];
    }
    *chain = (struct psc_chain){links, (char *)&links[CHAIN_LINKS]};
    return 0;
}

void psc_chain_release(struct psc_chain *chain)
{
    munmap(chain->links, chain_bytes);
}

void psc_chain_flush(const struct psc_chain *chain)
{
    for (size_t i = 0; i < CHAIN_LINKS; i++)
        __asm__ volatile(FLUSH : : "r"(&chain->links[i]) : "memory");
    __asm__ volatile(FENCE : : : "memory");
}

void psc_chain_walk(const struct psc_chain *chain, uint64_t steps)
{
    const struct psc_link *link = chain->links;
    __asm__ volatile("1: " LOAD_NEXT "\n" COUNT_DOWN : "+r"(steps), "+r"(link) : : "cc", "memory");
}

void psc_loop_branches(uint64_t rounds)
{
    __asm__ volatile("1: " COUNT_DOWN : "+r"(rounds) : : "cc");
}

void psc_loop_additions(uint64_t rounds)
{
    uint64_t sum = 0;
    __asm__ volatile("1: .rept %c2\n" ADD "\n.endr\n" COUNT_DOWN
                     : "+r"(rounds), "+r"(sum)
                     : "i"(LOOP_CYCLES)
                     : "cc");
}

void psc_loop_coin_flips(uint64_t rounds)
{
    for (uint64_t random = 1; rounds > 0; rounds--) {
        random = next_random(random);
        __asm__ volatile(SKIP_IF_NEGATIVE "\n nop\n 1:" : : "r"(random) : "cc");
    }
}
