/* Which fields each event's lines have: perf's defaults, and its option -F. */
#include "export/script.h"

enum event_type { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_RAW, TYPE_BREAKPOINT, TYPE_OTHER };

enum {
    COMMON_FIELDS = SCRIPT_COMM | SCRIPT_TID | SCRIPT_CPU | SCRIPT_TIME | SCRIPT_EVENT,
    CODE_FIELDS = SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO,
    MEMORY_FIELDS = SCRIPT_ADDR | SCRIPT_DATA_SRC | SCRIPT_WEIGHT | SCRIPT_INS_LAT | SCRIPT_PHYS_ADDR |
                    SCRIPT_DATA_PAGE_SIZE | SCRIPT_CODE_PAGE_SIZE,
};

static const struct {
    const char *name;
    unsigned field;
    uint64_t needs;     /* one of these bits of sample_type; 0 for nothing */
    const char *option; /* of record, that gives it */
} known_fields[] = {
    {"comm", SCRIPT_COMM, 0, NULL},
    {"pid", SCRIPT_PID, PERF_SAMPLE_TID, "--values thread_id"},
    {"tid", SCRIPT_TID, PERF_SAMPLE_TID, "--values thread_id"},
    {"cpu", SCRIPT_CPU, PERF_SAMPLE_CPU, "--sample-cpu"},
    {"misc", SCRIPT_MISC, 0, NULL},
    {"time", SCRIPT_TIME, PERF_SAMPLE_TIME, "-T"},
    {"period", SCRIPT_PERIOD, 0, NULL},
    {"event", SCRIPT_EVENT, 0, NULL},
    {"trace", SCRIPT_TRACE, 0, NULL},
    {"addr", SCRIPT_ADDR, PERF_SAMPLE_ADDR, "-d"},
    {"data_src", SCRIPT_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d"},
    {"weight", SCRIPT_WEIGHT, PERF_SAMPLE_WEIGHT_TYPE, "-W"},
    {"ins_lat", SCRIPT_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W"},
    {"ip", SCRIPT_IP, PERF_SAMPLE_IP, "--values logical_instruction_pointer"},
    {"sym", SCRIPT_SYM, 0, NULL},
    {"symoff", SCRIPT_SYMOFF, 0, NULL},
    {"dso", SCRIPT_DSO, 0, NULL},
    {"srcline", SCRIPT_SRCLINE, 0, NULL},
    {"iregs", SCRIPT_IREGS, PERF_SAMPLE_REGS_INTR, "--intr-regs"},
    {"uregs", SCRIPT_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs"},
    {"brstack", SCRIPT_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b"},
    {"brstacksym", SCRIPT_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b"},
    {"phys_addr", SCRIPT_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data"},
    {"data_page_size", SCRIPT_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size"},
    {"code_page_size", SCRIPT_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size"},
};

/* What the lists say for one type of event. */
struct choice {
    unsigned fields;
    unsigned named, removed;
    bool is_replaced;
};

static enum event_type type_of(const struct perf_event_attr *attr)
{
    static const enum event_type types[] = {
        [PERF_TYPE_HARDWARE] = TYPE_HARDWARE,
        [PERF_TYPE_SOFTWARE] = TYPE_SOFTWARE,
        [PERF_TYPE_TRACEPOINT] = TYPE_TRACEPOINT,
        [PERF_TYPE_HW_CACHE] = TYPE_OTHER,
        [PERF_TYPE_RAW] = TYPE_RAW,
        [PERF_TYPE_BREAKPOINT] = TYPE_BREAKPOINT,
    };
    return attr->type < PSC_COUNT_OF(types) ? types[attr->type] : TYPE_OTHER;
}

static bool is_word(const char *word, const char *text, size_t length)
{
    return strlen(word) == length && strncmp(word, text, length) == 0;
}

static int find_field(const char *name, size_t length)
{
    char all[256] = "";
    for (size_t i = 0; i < PSC_COUNT_OF(known_fields); i++) {
        if (is_word(known_fields[i].name, name, length))
            return (int)known_fields[i].field;
        const size_t used = strlen(all);
        psc_snprintf(all + used, sizeof all - used, "%s%s", used ? "," : "", known_fields[i].name);
    }
    return psc_fail(EINVAL, "there is no field '%.*s'; the fields are %s. For perf's others, use perf script",
                    (int)(length < 100 ? length : 100), name, all);
}

/* Applies the list from `list` to `end`, such as "comm,tid" or "+pid,-cpu". */
static int apply_list(struct choice *choice, const char *list, const char *end)
{
    const bool is_change = list < end && (*list == '+' || *list == '-');
    if (!is_change)
        *choice = (struct choice){.is_replaced = true};
    for (const char *name = list; name < end; name++) {
        const char sign = *name;
        if (is_change != (sign == '+' || sign == '-'))
            return psc_fail(EINVAL, "in the fields '%.*s', give all a + or -, or none", (int)(end - list),
                            list);
        name += is_change;
        const size_t length = strcspn(name, ", ");
        const int field = find_field(name, length);
        if (field < 0)
            return field;
        if (sign == '-') {
            choice->fields &= ~(unsigned)field;
            choice->removed |= (unsigned)field;
        } else {
            choice->fields |= (unsigned)field;
            choice->named |= (unsigned)field;
        }
        name += length;
    }
    return 0;
}

static int apply_typed_list(struct choice *choices, const char *list, size_t length)
{
    static const char *const types[] = {"hw", "sw", "trace", "raw", "break"};
    const char *colon = memchr(list, ':', length);
    int error = 0;
    for (size_t i = 0; !colon && !error && i <= TYPE_OTHER; i++)
        error = apply_list(&choices[i], list, list + length);
    if (!colon)
        return error;
    for (size_t i = 0; i < PSC_COUNT_OF(types); i++) {
        if (is_word(types[i], list, (size_t)(colon - list)))
            return apply_list(&choices[i], colon + 1, list + length);
    }
    return psc_fail(EINVAL, "'%.*s' is no type of event; the types are hw, sw, trace, raw and break",
                    (int)(colon - list), list);
}

static int parse_lists(struct choice *choices, const char *lists)
{
    for (size_t i = 0; i <= TYPE_OTHER; i++)
        choices[i] = (struct choice){.fields = COMMON_FIELDS | SCRIPT_PERIOD | CODE_FIELDS};
    choices[TYPE_TRACEPOINT].fields = COMMON_FIELDS | SCRIPT_TRACE;
    choices[TYPE_RAW].fields |= MEMORY_FIELDS;
    if (lists && !lists[strspn(lists, " ")])
        return psc_fail(EINVAL, "the list of fields is empty");
    for (const char *rest = lists; rest && *(rest += strspn(rest, " ")); rest += strcspn(rest, " ")) {
        const int error = apply_typed_list(choices, rest, strcspn(rest, " "));
        if (error)
            return error;
    }
    return 0;
}

/* A default field that the samples lack is left out. One that was asked for is an error. */
static int fit_to_event(const struct psc_script *script, const struct choice *choice,
                        const struct psc_evsel *event, unsigned *fields)
{
    const uint64_t type = event->attr.sample_type;
    const bool has_stack =
        type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) && !script->options.exclude_callchains;
    *fields = choice->fields | (has_stack && !choice->is_replaced ? CODE_FIELDS & ~choice->removed : 0);
    for (size_t i = 0; i < PSC_COUNT_OF(known_fields); i++) {
        if (!known_fields[i].needs || type & known_fields[i].needs)
            continue;
        if (choice->named & known_fields[i].field && event->facts.samples)
            return psc_fail(ENODATA, "the samples of %s do not have the field %s; record with %s",
                            event->name, known_fields[i].name, known_fields[i].option);
        *fields &= ~known_fields[i].field;
    }
    if (choice->named & SCRIPT_SYMOFF && !(*fields & SCRIPT_SYM))
        return psc_fail(EINVAL, "the field symoff needs the field sym");
    if (choice->named & SCRIPT_SRCLINE && *fields && !(*fields & SCRIPT_IP) && event->facts.samples)
        return psc_fail(EINVAL, "the field srcline needs the field ip");
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !(type & PERF_SAMPLE_RAW))
        *fields &= ~(unsigned)SCRIPT_TRACE;
    *fields |= has_stack && *fields & SCRIPT_IP ? SCRIPT_CALLCHAIN : 0;
    return 0;
}

int psc_script_choose_fields(struct psc_script *script)
{
    struct choice choices[TYPE_OTHER + 1];
    int error = parse_lists(choices, script->options.fields);
    if (!error && !(script->event_fields = psc_calloc(script->recording->events.count + 1, sizeof(unsigned))))
        return -ENOMEM;
    for (size_t i = 0; !error && i < script->recording->events.count; i++) {
        const struct psc_evsel *event = &script->recording->events.items[i];
        error = fit_to_event(script, &choices[type_of(&event->attr)], event, &script->event_fields[i]);
    }
    return error;
}
