/* The output of `perf stat -x` and `perf stat -j`, which other people's scripts parse. */
#include "stat.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* One line, in perf's units. */
struct line {
    const psc_result_scope *scope;
    const psc_value *value;
    char event[512];
    const char *unit;
    const char *absence; /* NULL, or what stands for the count */
    double count;
    uint64_t run_time;
    double percent_running;
    double metric; /* NaN for none */
    const char *metric_unit;
    int metric_digits;
};

/* Whether the value is this event, with any modifiers. */
static bool is_event(const psc_value *value, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(value->name, name, length) == 0 && (!value->name[length] || value->name[length] == ':');
}

static bool is_clock(const psc_value *value)
{
    return is_event(value, "task-clock") || is_event(value, "cpu-clock");
}

static double count_of(const psc_result *result, const char *name, const char *alias)
{
    const psc_value *value;
    for (size_t i = 0; (value = psc_result_at(result, i)); i++) {
        if (is_event(value, name) || (alias && is_event(value, alias)))
            return value->value;
    }
    return NAN;
}

/* What perf divides an event by, in place of the time. */
static const struct ratio {
    const char *event, *base, *base_alias;
    double factor;
    int digits;
    const char *unit;
} ratios[] = {
    {"task-clock", UNSEEN_WALL_TIME, NULL, 1, 3, "CPUs utilized"},
    {"cpu-clock", UNSEEN_WALL_TIME, NULL, 1, 3, "CPUs utilized"},
    {"cycles", "task-clock", "cpu-clock", 1, 3, "GHz"},
    {"cpu-cycles", "task-clock", "cpu-clock", 1, 3, "GHz"},
    {"instructions", "cycles", "cpu-cycles", 1, 2, "insn per cycle"},
    {"stalled-cycles-frontend", "cycles", "cpu-cycles", 100, 2, "frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", "cpu-cycles", 100, 2, "backend cycles idle"},
    {"branch-misses", "branches", "branch-instructions", 100, 2, "of all branches"},
    {"cache-misses", "cache-references", NULL, 100, 3, "of all cache refs"},
    {"L1-dcache-load-misses", "L1-dcache-loads", NULL, 100, 2, "of all L1-dcache accesses"},
    {"L1-icache-load-misses", "L1-icache-loads", NULL, 100, 2, "of all L1-icache accesses"},
    {"LLC-load-misses", "LLC-loads", NULL, 100, 2, "of all LL-cache accesses"},
    {"dTLB-load-misses", "dTLB-loads", NULL, 100, 2, "of all dTLB cache accesses"},
    {"iTLB-load-misses", "iTLB-loads", NULL, 100, 2, "of all iTLB cache accesses"},
};

static void set_metric(struct line *line, const psc_result *result)
{
    static const char *const rates[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const double count = line->value->value;
    for (const struct ratio *ratio = ratios; ratio < ratios + sizeof ratios / sizeof *ratios; ratio++) {
        if (!is_event(line->value, ratio->event))
            continue;
        line->metric = ratio->factor * count / count_of(result, ratio->base, ratio->base_alias);
        line->metric_unit = ratio->unit;
        line->metric_digits = ratio->digits;
        return;
    }
    size_t prefix = 0;
    line->metric = 1e9 * count / count_of(result, "task-clock", "cpu-clock");
    for (; line->metric > 1000 && prefix + 1 < sizeof rates / sizeof *rates; prefix++)
        line->metric /= 1000;
    line->metric_unit = rates[prefix];
}

static struct line line_of(const psc_result *result, const psc_value *value,
                           const struct stat_options *options)
{
    const bool is_known = value->status <= PSC_VALUE_SCALED;
    struct line line = {
        .scope = psc_result_describe(result),
        .value = value,
        .unit = is_clock(value) ? "msec" : value->unit,
        .absence = is_known                                 ? NULL
                   : value->status == PSC_VALUE_UNAVAILABLE ? "<not supported>"
                                                            : "<not counted>",
        .count = is_clock(value) ? value->value / 1e6 : value->value,
        .run_time = value->kind == PSC_KIND_TIME ? value->raw : value->run_time,
        .percent_running = is_known ? 100 * value->coverage : 100,
        .metric_digits = 3,
    };
    /* perf marks in this way an event that the kernel has limited to user space. */
    const bool was_limited =
        value->user_only && !options->config.exclude_kernel && !strstr(value->name, ":u");
    snprintf(line.event, sizeof line.event, "%s%s", value->name,
             !was_limited                 ? ""
             : strpbrk(value->name, ":/") ? "u"
                                          : ":u");
    psc_text_make_plain(line.event);
    set_metric(&line, result);
    if (value->kind == PSC_KIND_METRIC) {
        line.metric = value->value;
        line.metric_unit = NULL;
    }
    return line;
}

static double percent_spread(const psc_value *value)
{
    const double percent = 100 * value->spread / fabs(value->value);
    return isfinite(percent) ? percent : 0;
}

static bool has_cpu_count(const struct stat_options *options)
{
    return options->config.split == PSC_SPLIT_CORE || options->config.split == PSC_SPLIT_SOCKET;
}

/* perf quotes nothing, so a name stays in its column only without the separator. */
static void print_part_name(const char *name, const char *separator, FILE *out)
{
    char plain[128];
    snprintf(plain, sizeof plain, "%s", name);
    psc_text_make_plain(plain);
    for (const char *at = plain; *at; at++)
        fputc(*at == '\n' || *at == *separator ? '_' : *at, out);
    fputs(separator, out);
}

/* A metric has a line of its own, with nothing in the columns of a count. */
static void print_csv(const struct line *line, const struct stat_options *options, FILE *out)
{
    const char *gap = options->separator;
    if (options->interval)
        fprintf(out, "%16.9f%s", line->scope->elapsed, gap);
    if (line->scope->name)
        print_part_name(line->scope->name, gap, out);
    if (has_cpu_count(options))
        fprintf(out, "%" PRIu64 "%s", line->scope->cpu_count, gap);

    if (line->value->kind == PSC_KIND_METRIC) {
        fprintf(out, "%s%s%s%s%s%s", gap, gap, gap, gap, gap, options->run_count > 1 ? gap : "");
    } else {
        const bool is_whole = !*line->unit || strcmp(line->unit, "ns") == 0;
        if (line->absence)
            fputs(line->absence, out);
        else
            fprintf(out, "%.*f", is_whole ? 0 : 2, line->count);
        fprintf(out, "%s%s%s%s%s", gap, line->unit, gap, line->event, gap);
        if (options->config.cgroup)
            fprintf(out, "%s%s", options->config.cgroup, gap);
        if (options->run_count > 1)
            fprintf(out, "%.2f%%%s", percent_spread(line->value), gap);
        fprintf(out, "%" PRIu64 "%s%.2f%s", line->run_time, gap, line->percent_running, gap);
    }
    if (isfinite(line->metric))
        fprintf(out, "%.*f", line->metric_digits, line->metric);
    fprintf(out, "%s%s\n", gap,
            !line->metric_unit       ? line->event
            : isfinite(line->metric) ? line->metric_unit
                                     : "");
}

/* With the spacing of perf's own. */
static void print_member(const char *key, const char *text, const char *end, FILE *out)
{
    fprintf(out, "\"%s\" : \"", key);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\' || *at > '~')
            fprintf(out, "\\u%04x", *at);
        else
            fputc(*at, out);
    }
    fprintf(out, "\"%s", end);
}

static void print_json_scope(const psc_result_scope *scope, const struct stat_options *options, FILE *out)
{
    static const char *const keys[] = {
        [PSC_SPLIT_CORE] = "core", [PSC_SPLIT_SOCKET] = "socket", [PSC_SPLIT_THREAD] = "thread"};
    if (options->interval)
        fprintf(out, "\"interval\" : %.9f, ", scope->elapsed);
    if (scope->name && options->config.split == PSC_SPLIT_CPU)
        fprintf(out, "\"cpu\" : \"%d\", ", scope->cpu);
    else if (scope->name)
        print_member(keys[options->config.split], scope->name, ", ", out);
    if (has_cpu_count(options))
        fprintf(out, "\"aggregate-number\" : %" PRIu64 ", ", scope->cpu_count);
}

static void print_json(const struct line *line, const struct stat_options *options, FILE *out)
{
    fputc('{', out);
    print_json_scope(line->scope, options, out);
    if (line->value->kind != PSC_KIND_METRIC) {
        char count[64];
        snprintf(count, sizeof count, "%f", line->count);
        print_member("counter-value", line->absence ? line->absence : count, ", ", out);
        print_member("unit", line->unit, ", ", out);
        print_member("event", line->event, ", ", out);
        if (options->config.cgroup)
            print_member("cgroup", options->config.cgroup, ", ", out);
        if (options->run_count > 1)
            fprintf(out, "\"variance\" : %.2f, ", percent_spread(line->value));
        fprintf(out, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f, ", line->run_time,
                line->percent_running);
    }
    const bool has_metric = isfinite(line->metric);
    if (has_metric || line->metric_unit)
        fprintf(out, "\"metric-value\" : %f, ", has_metric ? line->metric : 0);
    print_member("metric-unit",
                 !line->metric_unit ? line->event
                 : has_metric       ? line->metric_unit
                                    : "",
                 "}\n", out);
}

static void print_value(const psc_result *result, size_t index, const struct stat_options *options, FILE *out)
{
    const psc_value *value = psc_result_at(result, index);
    if (strcmp(value->name, UNSEEN_WALL_TIME) == 0)
        return;
    const struct line line = line_of(result, value, options);
    (options->separator ? print_csv : print_json)(&line, options, out);
}

/* perf goes core by core and socket by socket, but through CPUs and threads event by event. */
void print_as_perf(const psc_result *result, const struct stat_options *options, FILE *out)
{
    const size_t parts = options->config.split ? psc_result_part_count(result) : 0;
    const size_t values = psc_result_count(result);
    for (size_t i = 0; parts == 0 && i < values; i++)
        print_value(result, i, options, out);
    for (size_t i = 0; i < parts * values; i++) {
        const size_t part = has_cpu_count(options) ? i / values : i % parts;
        print_value(psc_result_part(result, part), has_cpu_count(options) ? i % values : i / parts, options,
                    out);
    }
}
