/* What a region may be called, and how its name is spelled in a report. */
#ifndef PSC_REGION_NAME_H
#define PSC_REGION_NAME_H

enum { PSC_MAX_REGION_NAME = 255, PSC_SPELLING_SIZE = 4 * PSC_MAX_REGION_NAME + 1 };

int psc_region_name_check(const char *name);

/* Spells each byte that is not UTF-8 as \xNN. A writer would make them all U+FFFD, and two names one. */
void psc_region_name_spell(char spelling[PSC_SPELLING_SIZE], const char *name);

#endif
