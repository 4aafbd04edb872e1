#include "doctor/checkup.h"

void psc_verify_memory_samples(psc_checkup *checkup, const struct psc_chain *chain)
{
    (void)chain;
    psc_checkup_note(checkup, "verify memory samples", PSC_VERDICT_UNAVAILABLE, "",
                     "the minimal build has no memory analyzer");
}
