/* Telling what two files hold, and comparing them. */
#include "base/guard.h"
#include "compare/sources.h"

#include <string.h>
#include <sys/stat.h>

enum kind { RECORDING, REGIONS, COUNTS };
enum { MAX_JSON_SIZE = 256 << 20 };

static const char *const kind_names[] = {"a recording", "a region report", "a result of `stat`"};

struct input {
    enum kind kind;
    json_t *json;
    const char *machine;
};

static int parse(struct input *input, FILE *file, const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char start[9] = "";
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return psc_fail(EINVAL, "cannot compare '%s': it is not a regular file", path);
    if (fread(start, 1, sizeof start - 1, file) > 0 && strcmp(start, "PERFILE2") == 0)
        return 0;
    if (status.st_size > MAX_JSON_SIZE)
        return psc_fail(EFBIG, "cannot compare '%s': it is no recording, and too large for a report", path);
    fseek(file, strncmp(start, byte_order_mark, 3) == 0 ? 3 : 0, SEEK_SET);
    json_error_t problem;
    input->json = json_loadf(file, JSON_DECODE_INT_AS_REAL, &problem);
    if (!json_is_object(input->json))
        return psc_fail(EINVAL,
                        "cannot compare '%s': it is neither a recording nor a JSON object (%s); "
                        "`stat -r 10 -o FILE.json` saves counts that can be compared",
                        path, input->json ? "it is a list" : problem.text);
    input->kind = json_is_string(json_object_get(input->json, "format")) ? REGIONS : COUNTS;
    return 0;
}

static int read_input(struct input *input, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return psc_fail(errno, "cannot open '%s': %m", path);
    const int error = parse(input, file, path);
    fclose(file);
    return error;
}

static int add_report(psc_comparison *comparison, struct input *input)
{
    const json_t *process = json_array_get(json_object_get(input->json, "processes"), 0);
    input->machine = json_string_value(json_object_get(process, "host"));
    psc_region_report *report = psc_region_report_read(&comparison->labels[comparison->side], 1);
    const int error = report ? psc_compare_add_regions(comparison, report, false) : psc_negative_errno();
    psc_region_report_free(report);
    return error;
}

static int compare_json(psc_comparison *comparison, struct input *inputs)
{
    const bool has_regions = inputs->kind == REGIONS;
    comparison->method =
        has_regions ? "one run each, taking runs to differ by 7% in time and 1% in exact counts"
                    : "the runs in each file, taking the machine to drift by 2% or more between them";
    comparison->more_data = has_regions
                                ? "more calls, or longer ones, may settle it; or compare the two commands"
                                : "more runs may settle it: use `stat -r 20`, or compare the two commands";
    json_t *const files[PSC_SIDES] = {inputs[PSC_BEFORE].json, inputs[PSC_AFTER].json};
    int error = 0;
    for (comparison->side = PSC_BEFORE; !error && comparison->side < PSC_SIDES; comparison->side++) {
        struct input *input = &inputs[comparison->side];
        error = has_regions ? add_report(comparison, input)
                            : psc_compare_add_stat(comparison, files, &input->machine);
    }
    return error ? error
                 : psc_comparison_check_machines(comparison, inputs[PSC_BEFORE].machine,
                                                 inputs[PSC_AFTER].machine);
}

static bool has_common_row(const psc_comparison *comparison)
{
    PSC_EACH (row, &comparison->rows) {
        if (row->sides[PSC_BEFORE].unit && row->sides[PSC_AFTER].unit)
            return true;
    }
    return false;
}

/* A misspelled name must not leave a gate open. A row is named by its value, or by "region: value". */
static int check_chosen_names(psc_comparison *comparison)
{
    const char *list = comparison->options.events;
    for (const char *at = list, *end; at && *at; at = end + (*end == ',')) {
        end = strchrnul(at, ',');
        const char *name = psc_comparison_format(comparison, "%.*s", (int)(end - at), at);
        if (!name)
            return -ENOMEM;
        bool is_found = false;
        PSC_EACH (row, &comparison->rows) {
            const char *last_space = strrchr(row->change.name, ' ');
            is_found |= psc_is_listed(last_space ? last_space + 1 : row->change.name, name);
        }
        if (!is_found)
            return psc_fail(ENOENT, "cannot compare '%s': neither file has a count of it", name);
    }
    return 0;
}

static int compare_inputs(psc_comparison *comparison, struct input *inputs)
{
    const char *before = comparison->labels[PSC_BEFORE], *after = comparison->labels[PSC_AFTER];
    int error = read_input(&inputs[PSC_BEFORE], before);
    if (error || (error = read_input(&inputs[PSC_AFTER], after)))
        return error;
    if (inputs[PSC_BEFORE].kind != inputs[PSC_AFTER].kind)
        return psc_fail(EINVAL, "cannot compare '%s', %s, with '%s', %s", before,
                        kind_names[inputs[PSC_BEFORE].kind], after, kind_names[inputs[PSC_AFTER].kind]);
    if (inputs->kind != RECORDING && comparison->options.pass)
        return psc_fail(EINVAL, "cannot filter '%s': it is %s, and has no samples", before,
                        kind_names[inputs->kind]);
    error = inputs->kind == RECORDING ? psc_compare_recordings(comparison) : compare_json(comparison, inputs);
    if (!error && inputs->kind != RECORDING)
        error = check_chosen_names(comparison);
    if (!error && !has_common_row(comparison))
        return psc_fail(ENODATA, "cannot compare '%s' with '%s': they measured nothing in common", before,
                        after);
    return error ? error : psc_comparison_conclude(comparison, PSC_COMPARE_ALPHA);
}

psc_comparison *psc_compare_files(const char *before, const char *after, const psc_compare_options *options)
{
    PSC_DEFER_CANCEL();
    psc_comparison *comparison = psc_comparison_new(before, after, options);
    if (!comparison)
        return NULL;
    struct input inputs[PSC_SIDES] = {0};
    const psc_compare_options *given = &comparison->options;
    const int error =
        given->prepare || given->time_limit > 0 || given->max_pairs
            ? psc_fail(EINVAL, "cannot compare files with `prepare` or a limit, which are for commands")
            : compare_inputs(comparison, inputs);
    json_decref(inputs[PSC_BEFORE].json);
    json_decref(inputs[PSC_AFTER].json);
    return psc_comparison_or_null(comparison, error);
}
