/* libpfm4's names: [TABLE::]EVENT[:MASK...][:MODIFIER...], with dots or colons. */
#include "event/vendor.h"

#include "event/native.h"

#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = PSC_MAX_NAME_LENGTH + 128 };

#define X86_KERNEL_BITS ((uint64_t)(X86_USER | X86_KERNEL | X86_ENABLED))
#define AMD_GUEST_BIT (UINT64_C(1) << 40)

struct query {
    struct psc_lookup *lookup;
    const char *table; /* NULL for any */
    const char *event;
    size_t event_length;
    const char *rest; /* the masks and modifiers, from their first separator on */
    bool has_table;   /* the host has the table that is named */
    bool is_on_core;
    int error;                /* of a table that has the event and refused the rest */
    char counting[NAME_SIZE]; /* the modifiers that are not libpfm4's business */
};

static bool find_attribute(int event, const char *word, struct psc_vendor_attribute *found)
{
    const size_t length = strcspn(word, "=.:");
    for (int i = 0; psc_vendor_attribute(event, i, found); i++) {
        if (psc_after(word, found->name) == word + length)
            return true;
    }
    return false;
}

/* A lone 'I' inverts here, and a mask may be spelled like perf's letters. */
static bool is_for_kernel(int event, const char *word)
{
    struct psc_vendor_attribute attribute;
    return psc_is_counting_modifier(word) && !(find_attribute(event, word, &attribute) &&
                                               (attribute.is_mask || psc_same_name(attribute.name, "i")));
}

static int refuse_word(const struct query *query, int event, const char *at, const char *word)
{
    struct psc_suggestions near = {.wanted = word};
    struct psc_vendor_attribute attribute;
    for (int i = 0; psc_vendor_attribute(event, i, &attribute); i++)
        psc_suggest(&near, attribute.name);
    if (!*word)
        return psc_lookup_fail(query->lookup, EINVAL, at, "a unit mask or modifier is missing");
    return psc_lookup_fail(query->lookup, ENOENT, at, "%.*s has no unit mask or modifier '%.100s'%s",
                           (int)query->event_length, query->event, word,
                           psc_suggestions_text(&near, "; `perfscope list` shows what libpfm4 has, and an "
                                                       "event file adds the vendor's other names"));
}

/* Intel writes "c1" for "c=1", and NAME_ANY for a count over both threads of the core. */
static const char *respell(int event, char *word)
{
    struct psc_vendor_attribute attribute;
    const size_t length = strlen(word);
    if (psc_is_digit(*word) || find_attribute(event, word, &attribute))
        return word;
    if (length > 1 && psc_is_digit(word[1]) && strchr("cei", psc_lower(*word))) {
        memmove(word + 2, word + 1, length);
        word[1] = '=';
    } else if (length > 4 && psc_same_name(word + length - 4, "_ANY") &&
               find_attribute(event, "t", &attribute)) {
        memcpy(word + length - 4, ":t", sizeof ":t");
    }
    return find_attribute(event, word, &attribute) ? word : NULL;
}

/* Sorts the words after the event into those for libpfm4, which go after `name`, and the others. */
static int sort_words(struct query *query, int event, char *name)
{
    char *counting = query->counting;
    *counting = '\0';
    name += strlen(name);
    for (const char *at = query->rest; *at++; at += strcspn(at, ":.")) {
        char word[NAME_SIZE], typed[NAME_SIZE];
        snprintf(typed, sizeof typed, "%.*s", (int)strcspn(at, ":."), at);
        strcpy(word, typed);
        if (is_for_kernel(event, word))
            counting = stpcpy(stpcpy(counting, ":"), word);
        else if (*word && respell(event, word))
            name = stpcpy(stpcpy(name, ":"), word);
        else
            return refuse_word(query, event, at, typed);
    }
    return 0;
}

static int refuse_encoding(const struct query *query, int event, int problem)
{
    const char *at = *query->rest ? query->rest + 1 : query->event;
    if (problem == PFM_ERR_NOMEM)
        return psc_fail_memory();
    if (problem == PFM_ERR_ATTR_VAL)
        return psc_lookup_fail(query->lookup, ERANGE, strchr(at, '='),
                               "a modifier's value is missing, or too wide for its field");
    if (problem != PFM_ERR_UMASK)
        return psc_lookup_fail(query->lookup, EINVAL, at, "libpfm4 refuses these masks and modifiers: %s",
                               pfm_strerror(problem));
    char masks[600] = "";
    struct psc_vendor_attribute mask;
    for (int i = 0, used = 0;
         used < (int)sizeof masks && psc_vendor_attribute(event, i, &mask) && mask.is_mask; i++)
        used += snprintf(masks + used, sizeof masks - (size_t)used, " %s", mask.name);
    return psc_lookup_fail(query->lookup, EINVAL, at, "a unit mask is missing; add it after a colon:%s",
                           masks);
}

/* "spr::TOPDOWN:SLOTS:k=1:u=1" is TOPDOWN:SLOTS with its modifiers. */
static void correct_code(const char *qualified, struct psc_event_encoding *encoding)
{
    char name[NAME_SIZE];
    const char *separator = strstr(qualified, "::");
    snprintf(name, sizeof name, "%s", separator ? separator + 2 : qualified);
    name[strcspn(name, "=")] = '\0';
    char *modifiers = strrchr(name, ':');
    if (modifiers)
        *modifiers = '\0';
    psc_correct_vendor_code(name, encoding);
}

static int encode_for_kernel(const char *name, struct perf_event_attr *attr)
{
    pfm_perf_encode_arg_t request = {.size = sizeof request, .attr = attr};
    return pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
}

/* libpfm4's own translation for the kernel reads this machine's sysfs, so it is the last resort. */
static int add_encoding(struct query *query, const struct psc_vendor_table *table, const char *name,
                        const struct psc_vendor_codes *codes, const char *qualified)
{
    struct perf_event_attr attr = {.config = codes->codes[0],
                                   .config1 = codes->count > 1 ? codes->codes[1] : 0};
    const uint32_t core = table->pmu ? table->pmu->core : 0;
    if (core & CORES_INTEL) {
        attr.config &= ~X86_KERNEL_BITS;
    } else if (core & CORES_AMD) {
        attr.config &= ~(X86_KERNEL_BITS | AMD_GUEST_BIT);
    } else if (table->is_core || !table->pmu || codes->count > 1) {
        const int problem = encode_for_kernel(name, &attr);
        if (problem != PFM_SUCCESS)
            return psc_lookup_fail(query->lookup, problem == PFM_ERR_NOMEM ? ENOMEM : ENOTSUP, NULL,
                                   "libpfm4 cannot encode it for this machine's kernel: %s",
                                   pfm_strerror(problem));
    }
    if (!table->pmu)
        return psc_lookup_add_typed(query->lookup, attr.type, attr.config) < 0 ? -ENOMEM : 0;
    struct psc_event_encoding *encoding = psc_lookup_add(query->lookup, table->pmu, attr.config);
    if (!encoding)
        return -ENOMEM;
    encoding->config1 = attr.config1;
    encoding->config2 = attr.config2;
    encoding->exclude_host = (core & CORES_AMD) && (codes->codes[0] & AMD_GUEST_BIT);
    if (core & CORES_INTEL)
        correct_code(qualified, encoding);
    query->is_on_core |= table->is_core;
    return psc_lookup_trace(query->lookup, qualified, codes);
}

/* The privilege levels change only what libpfm4 prints: the kernel takes them apart from the code. */
static int privilege_levels(const struct query *query)
{
    struct psc_event_encoding levels = {0};
    psc_read_counting_modifiers(query->counting, &levels);
    const int asked = (levels.exclude_user ? 0 : PFM_PLM3) | (levels.exclude_kernel ? 0 : PFM_PLM0);
    return asked ? asked : PFM_PLM0 | PFM_PLM3;
}

static int encode(struct query *query, const struct psc_vendor_table *table, int event, char *name)
{
    int error = sort_words(query, event, name);
    if (error)
        return error;
    struct psc_vendor_codes codes = {.event = event, .table = table->description};
    char *qualified = NULL;
    pfm_pmu_encode_arg_t request = {
        .size = sizeof request, .codes = codes.codes, .count = MAX_VENDOR_CODES, .fstr = &qualified};
    const int problem = pfm_get_os_event_encoding(name, privilege_levels(query), PFM_OS_NONE, &request);
    codes.count = (size_t)request.count;
    if (problem != PFM_SUCCESS || !qualified)
        error = refuse_encoding(query, event, problem ? problem : PFM_ERR_NOMEM);
    else
        error = add_encoding(query, table, name, &codes, qualified);
    free(qualified);
    return error;
}

static bool is_found_on(const struct psc_event *event, const struct psc_pmu *pmu)
{
    PSC_EACH (encoding, &event->encodings) {
        if (encoding->pmu == pmu)
            return true;
    }
    return false;
}

static int ask_table(void *context, const struct psc_vendor_table *table)
{
    struct query *query = context;
    const struct psc_lookup *lookup = query->lookup;
    if (query->table && !psc_same_name(query->table, table->name))
        return 0;
    query->has_table = true;
    if ((lookup->only && table->pmu && table->pmu != lookup->only) ||
        (query->is_on_core && !table->is_core) || (!table->pmu && lookup->event->encodings.count))
        return 0;
    if (is_found_on(lookup->event, table->pmu)) /* Zen 1 has its table twice, and encodings add up */
        return 0;
    char name[2 * NAME_SIZE];
    snprintf(name, NAME_SIZE, "%s::%.*s", table->name, (int)query->event_length, query->event);
    const int event = pfm_find_event(name);
    if (event == PFM_ERR_NOMEM)
        return psc_fail_memory();
    if (event < 0)
        return 0;
    /* One core type may lack a mask that the other has. */
    const int error = encode(query, table, event, name);
    query->error = error ? error : query->error;
    return error == -ENOENT ? 0 : error;
}

int psc_find_vendor(struct psc_lookup *lookup, char *name)
{
    if (strpbrk(name, ", \t"))
        return 0; /* libpfm4 would stop reading there */
    char *separator = strstr(name, "::");
    struct query query = {
        .lookup = lookup, .table = separator ? name : NULL, .event = separator ? separator + 2 : name};
    query.event_length = strcspn(query.event, ":.");
    query.rest = query.event + query.event_length;
    if (separator)
        *separator = '\0';
    int result = psc_each_vendor_table(lookup->host, ask_table, &query);
    if (!result && separator && !query.has_table)
        result = psc_refuse_vendor_table(lookup, name);
    if (separator)
        *separator = ':';
    if (result || !lookup->event->encodings.count)
        return result ? result : query.error;
    result = *query.counting ? psc_apply_modifiers(lookup, query.counting + 1) : 0;
    return result ? result : FOUND;
}
