/* For sorting. */
#ifndef PSC_MEMORY_ORDER_H
#define PSC_MEMORY_ORDER_H

#include <stdlib.h>

#define PSC_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* qsort() must not be given the NULL of an empty PSC_ARRAY. */
#define psc_array_sort(array, compare) \
    ((array)->count > 1 && (array)->items \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare) \
         : (void)0)

#endif
