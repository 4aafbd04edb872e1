/* main calls outer, which calls hidden_work, into which folded_in is inlined. */
#include "burn.h"

#ifndef WORK
#define WORK hidden_work
#endif

static INLINE void folded_in(void)
{
    BURN(40) /* the hottest line */
}

static KEEP void WORK(void)
{
    folded_in();
}

KEEP void outer(void)
{
    WORK();
}

int main(void)
{
    outer();
    return 0;
}
