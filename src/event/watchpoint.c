/* mem:ADDRESS[/LENGTH][:ACCESS][/TERMS/][:MODIFIERS] */
#include "base/number.h"
#include "event/lookup.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

static bool scan_number(char **text, uint64_t *value)
{
    const char *end = *text;
    const bool found = psc_scan_u64(&end, value);
    *text += end - *text;
    return found;
}

static uint32_t scan_access(char **text)
{
    const size_t length = **text == ':' ? strspn(*text + 1, "rwx") : 0;
    uint32_t access = 0;
    for (size_t i = 1; i <= length; i++)
        access |= (*text)[i] == 'r' ? HW_BREAKPOINT_R : (*text)[i] == 'w' ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;
    *text += length ? length + 1 : 0;
    return access ? access : HW_BREAKPOINT_RW;
}

/* The kernel answers each of these with a bare EINVAL. */
static int check_rules(struct psc_lookup *lookup, const struct psc_event_encoding *watch)
{
    const bool is_x86 = strcmp(psc_host_describe(lookup->host)->architecture, "x86_64") == 0;
    const uint64_t address = watch->config1, length = watch->config2;
    if (watch->watchpoint_access == HW_BREAKPOINT_X)
        return 0;
    if (watch->watchpoint_access & HW_BREAKPOINT_X)
        return psc_lookup_fail(lookup, EINVAL, NULL,
                               "a watchpoint sees execution or data accesses, not both");
    if (!length || (is_x86 ? length & (length - 1) : length > 8))
        return psc_lookup_fail(lookup, EINVAL, NULL, "a watchpoint covers 1, 2, 4 or 8 bytes, not %ju",
                               (uintmax_t)length);
    if (is_x86 && address % length)
        return psc_lookup_fail(lookup, EINVAL, NULL,
                               "the address must be aligned to the length of %ju bytes; "
                               "give a shorter one, as in mem:%#jx/1",
                               (uintmax_t)length, (uintmax_t)address);
    if (is_x86 && watch->watchpoint_access == HW_BREAKPOINT_R)
        return psc_lookup_fail(lookup, EINVAL, NULL, "x86 cannot watch reads alone; use rw, or w for writes");
    return 0;
}

int psc_find_watchpoint(struct psc_lookup *lookup, char *name)
{
    if (!psc_after(name, "mem:"))
        return 0;
    struct psc_event_encoding *watch =
        psc_lookup_add(lookup, psc_host_pmu_or_stand_in(lookup->host, PERF_TYPE_BREAKPOINT), 0);
    if (!watch)
        return -ENOMEM;
    char *at = name + strlen("mem:");
    if (psc_after(at, "(nil)"))
        return psc_lookup_fail(lookup, EINVAL, at, "the address is a null pointer");
    if (!scan_number(&at, &watch->config1))
        return psc_lookup_fail(lookup, EINVAL, at, "expected an address, as in mem:0x601040/8:rw");
    const bool has_length = at[0] == '/' && psc_is_digit(at[1]);
    if (has_length && (at++, !scan_number(&at, &watch->config2)))
        return psc_lookup_fail(lookup, EINVAL, at, "a watchpoint covers 1, 2, 4 or 8 bytes");
    const char *before_access = at;
    watch->watchpoint_access = scan_access(&at);
    if (at == before_access && *at && *at != ':' && *at != '/')
        return psc_lookup_fail(lookup, EINVAL, at,
                               "expected mem:ADDRESS[/LENGTH][:rwx], with 0x before a hex address");
    if (!has_length) {
        const bool is_arm = psc_host_describe(lookup->host)->vendor == PSC_VENDOR_ARM;
        watch->config2 = watch->watchpoint_access == HW_BREAKPOINT_X && !is_arm ? sizeof(long) : 4;
    }
    int error = check_rules(lookup, watch);
    if (!error)
        error = psc_apply_suffix(lookup, at);
    return error ? error : FOUND;
}
