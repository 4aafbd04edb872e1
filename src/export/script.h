/*
 * The text of `perf script`. Other people's programs parse it, so its order, widths and spaces are perf's,
 * as of version 6.1.
 */
#ifndef PSC_EXPORT_SCRIPT_H
#define PSC_EXPORT_SCRIPT_H

#include "base/quote.h"
#include "pass/pass.h"
#include "recording/recording.h"
#include "symbol/resolver.h"

#include <perfscope/script.h>

enum psc_script_field {
    SCRIPT_COMM = 1 << 0,
    SCRIPT_PID = 1 << 1,
    SCRIPT_TID = 1 << 2,
    SCRIPT_CPU = 1 << 3,
    SCRIPT_MISC = 1 << 4,
    SCRIPT_TIME = 1 << 5,
    SCRIPT_PERIOD = 1 << 6,
    SCRIPT_EVENT = 1 << 7,
    SCRIPT_TRACE = 1 << 8,
    SCRIPT_ADDR = 1 << 9,
    SCRIPT_DATA_SRC = 1 << 10,
    SCRIPT_WEIGHT = 1 << 11,
    SCRIPT_INS_LAT = 1 << 12,
    SCRIPT_IP = 1 << 13,
    SCRIPT_SYM = 1 << 14,
    SCRIPT_SYMOFF = 1 << 15,
    SCRIPT_DSO = 1 << 16,
    SCRIPT_SRCLINE = 1 << 17,
    SCRIPT_IREGS = 1 << 18,
    SCRIPT_UREGS = 1 << 19,
    SCRIPT_BRSTACK = 1 << 20,
    SCRIPT_BRSTACKSYM = 1 << 21,
    SCRIPT_PHYS_ADDR = 1 << 22,
    SCRIPT_DATA_PAGE_SIZE = 1 << 23,
    SCRIPT_CODE_PAGE_SIZE = 1 << 24,
    SCRIPT_CALLCHAIN = 1 << 25, /* no field of perf's: ip stands for the whole stack */
};

/* The last reading of one descriptor's counter. */
struct psc_script_count {
    uint64_t id, count;
    pid_t thread;
};

struct psc_script {
    psc_script_options options;
    const psc_recording *recording;
    struct psc_pass *pass;
    struct psc_resolver *resolver;
    struct psc_text *text;
    unsigned *event_fields; /* for each event */
    unsigned fields;        /* of the line at hand */
    size_t event_width, data_source_width;
    uint64_t time_origin;
    PSC_ARRAY(struct psc_script_count) counts;
    struct psc_map count_index;
    struct psc_tracepoints *tracepoints; /* NULL unless a line shows one */
};

/* Fills in `event_fields`. */
int psc_script_choose_fields(struct psc_script *script);

/* From the command to the time. */
void psc_script_write_start(struct psc_script *script, const psc_sample *record);

/* The line of a switch, task, mapping or loss. */
void psc_script_write_record(struct psc_script *script, const psc_sample *record);
void psc_script_write_header(struct psc_script *script);

/* The fields addr, ip, and brstack or brstacksym, each with its symbols. 0 or a lack of resources. */
int psc_script_write_address(struct psc_script *script, const psc_sample *sample);
int psc_script_write_ip(struct psc_script *script, const psc_sample *sample);
int psc_script_write_branches(struct psc_script *script, const psc_sample *sample);

void psc_script_write_data_source(struct psc_script *script, uint64_t word);

#endif
