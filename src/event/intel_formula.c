#include "event/intel_formula.h"

#include "base/alloc.h"
#include "base/ascii.h"
#include "base/text.h"

#include <perfscope/catalog.h>

#include <string.h>

/*
 * What top-down formulas mean by SYSTEM_TSC_FREQ, or in perf's tables by TSC: the ticks of the interval. The
 * event msr/tsc/ would add them up over threads and CPUs, and is closed to most users.
 */
static const char ticks[] = "(#system_tsc_freq * seconds)";

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *translate(const char *const (*table)[2], const char *word)
{
    for (; **table; table++) {
        if (psc_same_name(word, (*table)[0]))
            return (*table)[1];
    }
    return NULL;
}

static void write_modifier(struct psc_text *out, const char *word)
{
    static const char *const words[][2] = {
        {"SUP", ":k"}, {"USER", ":u"}, {"perf_metrics", ""}, {"one_unit", ""}, {NULL}};
    static const char *const fields[][2] = {
        {"ocr_msr_val=", ":offcore_rsp="}, {"u0x", ":umask=0x"}, {"eq", ":eq="}};
    const char *known = translate(words, word), *value;
    for (size_t i = 0; !known && i < PSC_COUNT_OF(fields); i++) {
        if ((value = psc_after(word, fields[i][0]))) {
            psc_text_printf(out, "%s%s", fields[i][1], value);
            return;
        }
    }
    psc_text_printf(out, "%s%s", known ? "" : ":", known ? known : word);
}

static void write_event(struct psc_text *out, const char *name)
{
    static const char *const slot_classes[][2] = {
        {"PERF_METRICS.RETIRING", "topdown-retiring"},
        {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
        {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
        {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
        {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
        {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
        {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
        {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"},
        {"TSC", "msr/tsc/"},
        {NULL},
    };
    /* No count of a thread or CPU gives these. As unknown constants they make a metric unavailable, not
     * wrong. */
    if (strstr(name, ":percore") || strstr(name, ":retire_latency")) {
        psc_text_printf(out, "#'%.*s'", PSC_MAX_NAME_LENGTH, name);
        return;
    }
    char words[PSC_MAX_NAME_LENGTH + 1], *rest = words;
    snprintf(words, sizeof words, "%s", name);
    const char *event = strsep(&rest, ":"), *class = translate(slot_classes, event);
    const bool is_one_box = strstr(name, ":one_unit");
    psc_text_printf(out, "%s'%s", is_one_box ? "(" : "", class ? class : event);
    while (rest)
        write_modifier(out, strsep(&rest, ":"));
    psc_text_char(out, '\'');
    if (is_one_box)
        psc_text_printf(out, " / source_count('%s'))", event);
}

static const char *constant_of(const json_t *entry, const char *name)
{
    static const char *const constants[][2] = {
        {"DURATIONTIMEINSECONDS", "seconds"},
        {"DURATIONTIMEINMILLISECONDS", "milliseconds"},
        {"HYPERTHREADING_ON", "#smt_on"},
        {"THREADS_PER_CORE", "(1 + #smt_on)"},
        {"SYSTEM_TSC_FREQ", "#system_tsc_freq"},
        {"SOCKET_COUNT", "#num_packages"},
        {"CORES_PER_SOCKET", "(#num_cores / #num_packages)"},
        {"CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)"},
        {"system.sockets[0].cpus.count * system.socket_count", "#num_cpus"},
        {NULL},
    };
    if (psc_same_name(name, "SYSTEM_TSC_FREQ") && psc_same_name(text_of(entry, "Category"), "TMA"))
        return ticks;
    return psc_is_digit(*name) ? name : translate(constants, name);
}

static const char *name_of_alias(const json_t *entry, const char *list, const char *alias)
{
    const json_t *items = json_object_get(entry, list);
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (strcmp(text_of(json_array_get(items, i), "Alias"), alias) == 0)
            return text_of(json_array_get(items, i), "Name");
    }
    return NULL;
}

static void write_word(struct psc_text *out, const json_t *entry, const char *word)
{
    const char *event = name_of_alias(entry, "Events", word),
               *constant = name_of_alias(entry, "Constants", word);
    const char *known = constant_of(entry, constant ? constant : word);
    if (event)
        write_event(out, event);
    else if (constant && !known)
        psc_text_printf(out, "#'%.*s'", PSC_MAX_NAME_LENGTH, constant);
    else
        psc_text_string(out, known ? known : word);
}

static void write_formula(struct psc_text *out, const json_t *entry)
{
    const bool has_aliases = !json_object_get(entry, "MetricExpr");
    for (const char *at = text_of(entry, has_aliases ? "Formula" : "MetricExpr"); *at;) {
        char word[PSC_MAX_NAME_LENGTH + 1];
        size_t length = 0;
        while (length < PSC_MAX_NAME_LENGTH && (psc_is_letter(*at) || psc_is_digit(*at) || *at == '_'))
            word[length++] = *at++;
        word[length] = '\0';
        if (!length)
            psc_text_char(out, *at++);
        else if (has_aliases)
            write_word(out, entry, word);
        else
            psc_text_string(out, strcmp(word, "TSC") == 0 ? ticks : word);
    }
}

char *psc_translate_intel_formula(const json_t *entry)
{
    char *formula = NULL;
    size_t size;
    FILE *stream = open_memstream(&formula, &size);
    struct psc_text *out = stream ? psc_text_new(stream) : NULL;
    if (out)
        write_formula(out, entry);
    const bool is_written = out && psc_text_finish(out) == 0;
    if (stream && fclose(stream) == 0 && is_written && formula)
        return formula;
    free(formula);
    return psc_fail_null(ENOMEM, "out of memory");
}
