/* Where the report of a process goes. The caller holds the lock. */
#ifndef PSC_REGION_OUTPUT_H
#define PSC_REGION_OUTPUT_H

#include "region/report.h"

#include <sys/stat.h>

/* The file that this process has written last, which is the only one that it may replace. */
struct psc_region_file {
    unsigned attempt; /* which of its names */
    struct stat status;
};

/* Reads and checks PERFSCOPE_OUTPUT. */
int psc_region_output_read_settings(void);
void psc_region_output_forget_settings(void);

/* Names the file of this process. */
int psc_region_output_start(bool is_forked);

/* Whether a file was asked for; and whether it is one that can be written again and again. */
bool psc_region_output_has_file(void);
bool psc_region_output_is_regular_file(void);

/* Whether this is the process that the program started as. It needs no lock. */
bool psc_region_output_is_first_process(void);

int psc_region_output_write_file(const psc_region_report *report, struct psc_region_file *last);

/* To standard error, after `problem`. Either may be NULL. */
void psc_region_output_show(const psc_region_report *report, const char *problem);

/* The same for a message, with nothing that a signal handler could not do. */
void psc_region_output_say(const char *text);

#endif
