#include "base/cpu_list.h"

#include "base/alloc.h"
#include "base/number.h"

#include <stdio.h>
#include <string.h>

static bool skip(const char **text, char expected)
{
    *text += strspn(*text, " \n");
    if (**text != expected)
        return false;
    *text += 1 + strspn(*text + 1, " ");
    return true;
}

static bool mark_ranges(const char *text, bool *is_listed)
{
    text += strspn(text, " \n");
    if (!*text)
        return true;
    do {
        uint64_t first, last;
        if (!psc_scan_u64(&text, &first))
            return false;
        last = first;
        if (skip(&text, '-') && !psc_scan_u64(&text, &last))
            return false;
        if (last < first || last >= PSC_MAX_CPUS)
            return false;
        memset(&is_listed[first], true, last - first + 1);
    } while (skip(&text, ','));
    return *text == '\0';
}

int psc_cpu_list_parse(struct psc_cpu_list *list, const char *text)
{
    bool is_listed[PSC_MAX_CPUS] = {false};
    if (!mark_ranges(text, is_listed))
        return psc_fail(EINVAL,
                        "'%.200s' is not a CPU list; write numbers below %d and rising ranges, such as 0,4-7",
                        text, PSC_MAX_CPUS);

    for (int cpu = 0; cpu < PSC_MAX_CPUS; cpu++) {
        if (is_listed[cpu] && psc_array_push(list, cpu) < 0) {
            psc_array_release(list);
            return -ENOMEM;
        }
    }
    return 0;
}

static int compare_cpus(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

bool psc_cpu_list_has(const struct psc_cpu_list *list, int cpu)
{
    return list->count > 0 && bsearch(&cpu, list->items, list->count, sizeof cpu, compare_cpus);
}

char *psc_cpu_list_format(const struct psc_cpu_list *cpus)
{
    const size_t size = cpus->count * sizeof "8191," + 1;
    char *text = psc_calloc(size, 1);
    for (size_t first = 0, last, used = 0; text && first < cpus->count; first = last + 1) {
        for (last = first; last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1;)
            last++;
        used += (size_t)snprintf(text + used, size - used, "%s%d", used ? "," : "", cpus->items[first]);
        if (last > first)
            used += (size_t)snprintf(text + used, size - used, "-%d", cpus->items[last]);
    }
    return text;
}
