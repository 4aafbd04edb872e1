/* A plugin that holds the static library, and so can take it along when it is unloaded. */
#include <perfscope/region.h>

int (*const region_calls[])(const char *) = {psc_region_begin, psc_region_end};
