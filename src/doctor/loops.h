/* Loops whose event counts follow from their machine code. */
#ifndef PSC_DOCTOR_LOOPS_H
#define PSC_DOCTOR_LOOPS_H

#include <stddef.h>
#include <stdint.h>

/* A link fills four cache lines, so that no prefetch of a neighbour brings in another one. */
struct psc_link {
    struct psc_link *next;
    char untouched[248];
};

/* One cycle through all links in random order, on far more pages than a TLB holds. */
enum { CHAIN_LINKS = 1 << 18 };

struct psc_chain {
    struct psc_link *links;
    char *spare_page; /* behind the links, and not part of the cycle */
};

int psc_chain_create(struct psc_chain *chain);
void psc_chain_release(struct psc_chain *chain);

/* Evicts the links from every cache. */
void psc_chain_flush(const struct psc_chain *chain);

/* A step is one load, which depends on the one before. */
void psc_chain_walk(const struct psc_chain *chain, uint64_t steps);

/* A round is two instructions, one of them a branch. */
void psc_loop_branches(uint64_t rounds);

/* A round is LOOP_CYCLES additions that each wait for the one before. */
enum { LOOP_CYCLES = 100 };
void psc_loop_additions(uint64_t rounds);

/* A round has one branch that goes either way at random, so half are mispredicted. */
void psc_loop_coin_flips(uint64_t rounds);

#endif
