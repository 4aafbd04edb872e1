/* The tables of Intel's perfmon, {"Events": [...]} and {"Metrics": [...]}, and of perf's pmu-events, [...].
 */
#include "base/ascii.h"
#include "base/number.h"
#include "event/file.h"
#include "event/intel_formula.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TERMS_SIZE = PSC_MAX_NAME_LENGTH };

struct reader {
    struct psc_event_files *files;
    const char *core_type; /* of the entries that name no unit, or NULL for all */
    const char *at;        /* in the text: where the entry has its name */
    size_t line;
    const json_t *entry;
    const char *name;
    int error; /* it sticks, so that an entry's fields are read without a check after each */
};

static void refuse(struct reader *reader, int code, const char *key, const char *cause)
{
    if (!reader->error)
        reader->error = psc_event_files_fail(reader->files, code, reader->line, "%s of '%.200s' %s", key,
                                             reader->name, cause);
}

static const json_t *field(const struct reader *reader, const char *key)
{
    const json_t *value = json_object_get(reader->entry, key);
    return json_is_null(value) ? NULL : value;
}

/* NULL if it is absent or empty. */
static const char *text_field(struct reader *reader, const char *key)
{
    const json_t *value = field(reader, key);
    if (value && !json_is_string(value))
        refuse(reader, EINVAL, key, "is not a string");
    return json_string_length(value) ? json_string_value(value) : NULL;
}

/* Of a list such as "0x2A,0x2B" the first: the kernel moves to the other when it has to. */
static uint64_t number_field(struct reader *reader, const char *key, int bits)
{
    const json_t *value = field(reader, key);
    const char *text = json_string_value(value);
    uint64_t number = json_is_true(value);
    bool is_number = !value || json_is_boolean(value);
    if (text) {
        text += strspn(text, " ");
        is_number = !*text || (psc_scan_u64(&text, &number) && strchr(",", text[strspn(text, " ")]));
    } else if (json_is_integer(value)) {
        is_number = json_integer_value(value) >= 0;
        number = (uint64_t)json_integer_value(value);
    }
    if (!is_number)
        refuse(reader, EINVAL, key, "is not a decimal or 0x number");
    else if (bits < 64 && number >> bits)
        refuse(reader, ERANGE, key, "is too wide for its field");
    return number;
}

/* Intel's tables give the fixed counters pseudo codes, or none. The kernel knows only some of them. */
static uint64_t fixed_counter_code(const char *name, uint64_t code)
{
    static const struct {
        const char *name;
        uint64_t code;
    } known[] = {
        {"INST_RETIRED.ANY", 0x00c0},
        {"CPU_CLK_UNHALTED.THREAD", 0x003c},
        {"CPU_CLK_UNHALTED.THREAD_ANY", 0x003c},
        {"CPU_CLK_UNHALTED.CORE", 0x003c},
        {"CPU_CLK_UNHALTED.REF", 0x0300},
        {"CPU_CLK_UNHALTED.REF_TSC", 0x0300},
        {"TOPDOWN_BAD_SPECULATION.ALL", 0x0073},
        {"TOPDOWN_FE_BOUND.ALL", 0x019c},
        {"TOPDOWN_RETIRING.ALL", 0x02c2},
    };
    for (size_t i = 0; (code & 0xff) == 0 && i < PSC_COUNT_OF(known); i++) {
        if (psc_same_name(name, known[i].name))
            return known[i].code;
    }
    return code;
}

/* The layout of the control register is fixed, so these need no PMU to ask. */
static void read_x86_core_event(struct reader *reader, struct psc_definition *event)
{
    static const struct {
        const char *key;
        int shift, bits;
    } fields[] = {{"EdgeDetect", 18, 1},  {"AnyThread", 21, 1}, {"Invert", 23, 1},
                  {"CounterMask", 24, 8}, {"Equal", 36, 1},     {"UMaskExt", 40, 8}};
    const uint64_t code = number_field(reader, "EventCode", 12), mask = number_field(reader, "UMask", 16);
    uint64_t config = (code & 0xff) | (mask & 0xff) << 8;
    if (!code)
        config = fixed_counter_code(event->name, config);
    if (!config && !field(reader, "EventCode"))
        refuse(reader, EINVAL, "EventCode", "is missing");
    config |= code >> 8 << 32 | mask >> 8 << 40;
    for (size_t i = 0; i < PSC_COUNT_OF(fields); i++)
        config |= number_field(reader, fields[i].key, fields[i].bits) << fields[i].shift;
    event->config[0] = config;
    event->config[1] = number_field(reader, "MSRValue", 64);
}

static void append_term(char *terms, const char *key, uint64_t value)
{
    const size_t used = strlen(terms);
    snprintf(terms + used, TERMS_SIZE - used, "%s%s=%#jx", used ? "," : "", key, (uintmax_t)value);
}

/* Each box has a layout of its own, which sysfs gives when the event is used. */
static void read_uncore_event(struct reader *reader, struct psc_definition *event, char *terms)
{
    static const char *const fields[][2] = {
        {"PortMask", "ch_mask"}, {"FCMask", "fc_mask"},          {"EdgeDetect", "edge"},
        {"Invert", "inv"},       {"CounterMask", "cmask"},       {"RdWrMask", "rdwrmask"},
        {"SliceId", "sliceid"},  {"ThreadMask", "threadmask"},   {"EnAllCores", "enallcores"},
        {"NodeType", "type"},    {"EnAllSlices", "enallslices"},
    };
    const char *counter = text_field(reader, "Counter"), *filter = text_field(reader, "Filter");
    const bool is_fixed = counter && psc_same_name(counter, "FIXED");
    uint64_t mask = number_field(reader, "UMask", 64);
    if (!number_field(reader, "PortMask", 64) && !number_field(reader, "FCMask", 64))
        mask |= number_field(reader, "UMaskExt", 56) << 8; /* otherwise it repeats those two */

    if (field(reader, "ConfigCode") || is_fixed)
        append_term(terms, "config", is_fixed ? 0xff : number_field(reader, "ConfigCode", 64));
    else if (field(reader, "EventidCode"))
        append_term(terms, "eventid", number_field(reader, "EventidCode", 64));
    else
        append_term(terms, "event",
                    number_field(reader, "EventCode", 32) | number_field(reader, "ExtSel", 1) << 8);
    if (mask && !is_fixed)
        append_term(terms, "umask", mask);
    for (size_t i = 0; i < PSC_COUNT_OF(fields); i++) {
        if (number_field(reader, fields[i][0], 64))
            append_term(terms, fields[i][1], number_field(reader, fields[i][0], 64));
    }
    const size_t used = strlen(terms);
    if (filter && strchr(filter, '=') &&
        (size_t)snprintf(terms + used, TERMS_SIZE - used, ",%s", filter) >= TERMS_SIZE - used)
        refuse(reader, ENAMETOOLONG, "Filter", "is too long");
    if (filter && psc_same_name(filter, "Filter1"))
        event->config[1] = number_field(reader, "FILTER_VALUE", 32) << 32;
    event->terms = terms;
}

/* The PMU's name in sysfs, or NULL for the cores. A name also matches with "uncore_" before it. */
static const char *pmu_of_unit(const struct reader *reader, const char *unit)
{
    static const char *const names[][2] = {
        {"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"}, {"QPI LL", "uncore_qpi"}, {"UPI LL", "uncore_upi"},
        {"iMPH-U", "uncore_arb"}, {"L3PMC", "amd_l3"},    {"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},
    };
    if (!unit || psc_same_name(unit, "cpu") || psc_same_name(unit, "core"))
        return reader->core_type;
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++) {
        if (psc_same_name(unit, names[i][0]))
            return names[i][1];
    }
    return unit;
}

/* "100%" or "6.1e-5MiB". */
static void read_scale_and_unit(struct reader *reader, struct psc_definition *definition)
{
    const char *text = text_field(reader, "ScaleUnit");
    if (!text)
        return;
    char *unit;
    definition->scale = psc_strtod(text, &unit);
    definition->unit = unit + strspn(unit, " ");
    if (!isfinite(definition->scale) || definition->scale <= 0)
        refuse(reader, EINVAL, "ScaleUnit", "does not start with a positive number");
}

/* Returns the formula, for free(). */
static char *read_intel_metric(struct reader *reader, struct psc_definition *metric)
{
    const char *unit = text_field(reader, "UnitOfMeasure");
    if (unit)
        metric->unit = psc_same_name(unit, "percent") ? "%" : unit;
    char *formula = psc_translate_intel_formula(reader->entry);
    if (!formula)
        reader->error = -ENOMEM;
    metric->formula = formula;
    return formula;
}

/* An Arm core's own formula for a standard metric keeps the rest of the standard's entry. */
static void inherit_from_standard(const struct reader *reader, struct psc_definition *metric)
{
    const struct psc_definition *standard = psc_catalog_find(reader->files->catalog, metric->name);
    if (!standard || !standard->is_metric || !field(reader, "ArchStdEvent"))
        return;
    metric->description = metric->description ? metric->description : standard->description;
    metric->groups = metric->groups ? metric->groups : standard->groups;
    if (!field(reader, "ScaleUnit")) {
        metric->scale = standard->scale;
        metric->unit = standard->unit;
    }
}

static void read_definition(struct reader *reader, bool is_metric)
{
    char terms[TERMS_SIZE] = "";
    struct psc_definition definition = {
        .name = reader->name, .is_metric = is_metric, .is_used_unscaled = true};
    char *translated = NULL;
    definition.description =
        text_field(reader, field(reader, "BriefDescription") ? "BriefDescription" : "PublicDescription");
    definition.pmu = pmu_of_unit(reader, text_field(reader, "Unit"));
    read_scale_and_unit(reader, &definition);

    const psc_host_facts *host = psc_host_describe(reader->files->catalog->host);
    if (is_metric) {
        definition.formula = text_field(reader, "MetricExpr");
        definition.groups = text_field(reader, "MetricGroup");
        inherit_from_standard(reader, &definition);
        definition.pmu = definition.pmu && psc_after(definition.pmu, "cpu_") ? definition.pmu : NULL;
        if (definition.formula ? psc_after(definition.name, "tma_") : text_field(reader, "Formula"))
            translated = read_intel_metric(reader, &definition);
        if (!definition.formula)
            refuse(reader, EINVAL, "MetricExpr", "is missing");
    } else if (definition.pmu && !psc_after(definition.pmu, "cpu_")) {
        read_uncore_event(reader, &definition, terms);
    } else if (!*host->architecture || strcmp(host->architecture, "x86_64") == 0 || field(reader, "UMask")) {
        read_x86_core_event(reader, &definition);
    } else {
        definition.config[0] = number_field(reader, "EventCode", 64);
        if (!field(reader, "EventCode"))
            refuse(reader, EINVAL, "EventCode", "is missing");
    }
    if (!reader->error)
        reader->error = psc_event_files_add(reader->files, &definition, reader->line);
    free(translated);
}

/* The parser keeps no positions, but entries and their keys come in the order of the text. */
static void move_to_key(struct reader *reader, const char *quoted_key)
{
    const char *found = strstr(reader->at, quoted_key);
    for (const char *end = found ? found + 1 : strchr(reader->at, '\0'); reader->at < end; reader->at++)
        reader->line += *reader->at == '\n';
}

static void read_entry(struct reader *reader, const json_t *entry, size_t index)
{
    reader->entry = entry;
    reader->name = "an entry";
    const char *event = text_field(reader, "EventName"), *metric = text_field(reader, "MetricName");
    const char *standard = text_field(reader, "ArchStdEvent");
    if (!metric && field(reader, "MetricExpr"))
        metric = standard;
    const char *counter_type = text_field(reader, "CounterType");
    if (event) {
        reader->name = event;
        move_to_key(reader, "\"EventName\"");
        /* Intel's codes for free-running counters are not the kernel's, which names them in sysfs. */
        if (!counter_type || !psc_same_name(counter_type, "FREERUN"))
            read_definition(reader, false);
    }
    if (metric) {
        reader->name = metric;
        move_to_key(reader, metric == standard ? "\"MetricExpr\"" : "\"MetricName\"");
        read_definition(reader, true);
    }
    /* These refer to an event that Arm's common table and sysfs define, or describe a PMU or the bits of a
     * register. */
    const bool is_remark = standard || field(reader, "CountersNumGeneric") ||
                           field(reader, "MATRIX_REQUEST") || field(reader, "BitName");
    reader->files->has_references |= standard != NULL;
    reader->files->has_known_references |= standard && psc_catalog_find(reader->files->catalog, standard);
    if (!event && !metric && !is_remark && !reader->error)
        reader->error =
            psc_event_files_fail(reader->files, EINVAL, reader->line,
                                 "the next entry, number %zu, has no EventName or MetricName", index + 1);
}

/* Intel publishes a table for each core type of a hybrid CPU, and only its events tell for which. */
static const char *core_type_of(const psc_host *host, const json_t *root)
{
    const json_t *events = psc_host_describe(host)->is_hybrid ? json_object_get(root, "Events") : NULL;
    /* Its metrics for a hybrid CPU are those of the big cores. */
    const char *type =
        psc_host_describe(host)->is_hybrid && json_object_get(root, "Metrics") ? "cpu_core" : NULL;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(events, i), "EventName"));
        if (name && psc_same_name(name, "TOPDOWN.SLOTS"))
            return "cpu_core";
        if (name && psc_same_name(name, "CPU_CLK_UNHALTED.CORE"))
            type = "cpu_atom";
    }
    return type;
}

int psc_read_json_events(struct psc_event_files *files, const char *text)
{
    json_error_t problem;
    errno = 0;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!root)
        return errno == ENOMEM
                   ? psc_fail_memory()
                   : psc_event_files_fail(files, EINVAL, (size_t)(problem.line > 0 ? problem.line : 1),
                                          "this is not valid JSON: %s", problem.text);
    const json_t *entries = json_is_array(root) ? root : json_object_get(root, "Events");
    if (!entries)
        entries = json_object_get(root, "Metrics");
    struct reader reader = {
        .files = files, .at = text, .line = 1, .core_type = core_type_of(files->catalog->host, root)};
    for (size_t i = 0; !reader.error && i < json_array_size(entries); i++)
        read_entry(&reader, json_array_get(entries, i), i);
    json_decref(root);
    return reader.error;
}
