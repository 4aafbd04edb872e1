/* Sets of CPUs, written as the kernel writes them: "0,4-7". */
#ifndef PSC_BASE_CPU_LIST_H
#define PSC_BASE_CPU_LIST_H

#include <stdbool.h>
#include <stddef.h>

enum { PSC_MAX_CPUS = 8192 };

/* Ascending and distinct. A PSC_ARRAY of int: free it with psc_array_release(). */
struct psc_cpu_list {
    int *items;
    size_t count, capacity;
};

/* Fills an empty list. An empty text gives an empty list. */
int psc_cpu_list_parse(struct psc_cpu_list *list, const char *text);
bool psc_cpu_list_has(const struct psc_cpu_list *list, int cpu);

/* The caller frees it. */
char *psc_cpu_list_format(const struct psc_cpu_list *cpus);

#endif
