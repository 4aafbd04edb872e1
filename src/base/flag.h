#ifndef PSC_BASE_FLAG_H
#define PSC_BASE_FLAG_H

#include <perfscope/common.h>

static inline psc_flag psc_flag_of(bool is_true)
{
    return (psc_flag){.yes = is_true, .no = !is_true};
}

static inline psc_flag psc_flag_if(bool is_known, bool is_true)
{
    return (psc_flag){.yes = is_known && is_true, .no = is_known && !is_true};
}

static inline bool psc_flag_is_known(psc_flag flag)
{
    return flag.yes || flag.no;
}

/* 1, 0 or PSC_UNKNOWN. */
static inline int psc_flag_number(psc_flag flag)
{
    return flag.yes ? 1 : flag.no ? 0 : PSC_UNKNOWN;
}

#endif
