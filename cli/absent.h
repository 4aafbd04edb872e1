/* The options of perf that perfscope leaves out. */
#ifndef PSC_CLI_ABSENT_H
#define PSC_CLI_ABSENT_H

/* Exits with what to use instead if perf's command of the running one's name has `option`: -x or --name. */
void refuse_absent_option(const char *option);

#endif
