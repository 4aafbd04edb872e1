/* The options of `perf record` that perfscope leaves out. */
#ifndef PSC_CLI_RECORD_ABSENT_H
#define PSC_CLI_RECORD_ABSENT_H

/* Exits with what to use instead if `argument`, which may be NULL, is one of them. */
void refuse_absent_record_option(const char *argument);

/* The same for a term in a list of events. */
void refuse_absent_event_term(const char *events);

/* The short options among those, for getopt. */
#define ABSENT_RECORD_LETTERS "snSru"

#endif
