/* When the report is written: at exit, when the program asks, and now and then in case it is killed. */
#ifndef PSC_REGION_SAVE_H
#define PSC_REGION_SAVE_H

#include <stdatomic.h>
#include <stdint.h>

#define PSC_NEVER UINT64_MAX

/* When the next call to end is to write the file, on the monotonic clock. */
extern _Atomic uint64_t psc_save_due __attribute__((visibility("hidden")));

/* With the lock held, at the first begin of a process. */
int psc_save_start(void);

/* `due` is what the caller found in psc_save_due. Of several threads, one does it. */
void psc_regions_save_periodically(uint64_t due);

#endif
