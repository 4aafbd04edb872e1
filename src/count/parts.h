/* The parts of a result: which places are counted together, and what they are called. */
#ifndef PSC_COUNT_PARTS_H
#define PSC_COUNT_PARTS_H

#include "count/result.h"
#include "target/target.h"

/* Fails where the config's `split` does not go with its target. */
int psc_split_check(const psc_config *config);

/* The part that a place belongs to, without its name. */
psc_result_scope psc_part_of_place(const psc_config *config, const struct psc_target_place *place);

/* Names a part of a split result as perf does, such as "S0-D0-C3". */
int psc_part_name(psc_result_scope *part, const psc_config *config, struct psc_strset *strings);

#endif
