/* Where the report of a process goes when it exits. */
#ifndef PSC_REGION_OUTPUT_H
#define PSC_REGION_OUTPUT_H

#include "base/path.h"
#include "region/report.h"

struct region_output {
    char *pattern;   /* from PERFSCOPE_OUTPUT; NULL for standard error */
    char *directory; /* that a relative pattern started in, or NULL */
};

/* Reads and checks the environment. */
int psc_region_output_choose(struct region_output *output);
void psc_region_output_release(struct region_output *output);

/* If the file cannot be written, standard error gets the reason and the report, so that nothing is lost. */
void psc_region_output_write(const struct region_output *output, const psc_region_report *report,
                             bool is_forked);

#endif
