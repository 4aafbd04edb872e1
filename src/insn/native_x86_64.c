#include "insn/insn.h"

const struct psc_arch *psc_arch_native(void)
{
    return &psc_arch_x86_64;
}
