#include "memory/report.h"

#include "memory/order.h"

#include <math.h>
#include <string.h>

static size_t end_of_fields(const struct psc_report_type *type)
{
    const psc_field *last = type->fields.count ? &type->fields.items[type->fields.count - 1].public : NULL;
    return last ? last->offset + last->size : 0;
}

static int add_hole(struct psc_report_type *type, size_t end)
{
    const size_t start = end_of_fields(type);
    const psc_field hole = {.name = "/* unknown */", .offset = start, .size = end - start, .is_hole = true};
    return start >= end ? 0 : psc_array_push(&type->fields, (struct psc_report_field){.public = hole});
}

static int add_field(psc_memory_report *report, struct psc_report_type *type, const char *name, size_t offset,
                     size_t size)
{
    const psc_field field = {
        .name = psc_strset_intern(&report->strings, name), .offset = offset, .size = size};
    if (!field.name || add_hole(type, offset) < 0)
        return -ENOMEM;
    return psc_array_push(&type->fields, (struct psc_report_field){.public = field});
}

static struct psc_report_type *add_type(psc_memory_report *report, const char *type_name, const char *tag,
                                        size_t size)
{
    char *name = psc_strprintf("%s%s%s", type_name, *tag ? "::" : "", tag);
    const psc_type_usage public = {.name = name ? psc_strset_intern(&report->strings, name) : NULL,
                                   .type_name = psc_strset_intern(&report->strings, type_name),
                                   .tag = psc_strset_intern(&report->strings, tag),
                                   .size = size,
                                   .working_set = PSC_UNKNOWN,
                                   .line_offset_share = NAN,
                                   .mean_lines = NAN};
    free(name);
    if (!public.name || !public.type_name || !public.tag || psc_array_reserve(&report->types, 1) < 0)
        return NULL;
    struct psc_report_type *type = psc_calloc(1, sizeof *type);
    if (!type)
        return NULL;
    *type = (struct psc_report_type){.public = public, .position = report->types.count};
    return report->types.items[report->types.count++] = type;
}

struct psc_report_type *psc_report_add_registered(psc_memory_report *report, const psc_type *from,
                                                  const char *tag)
{
    struct psc_report_type *type = add_type(report, from->name, tag, from->size);
    const psc_member *member;
    for (size_t i = 0; type && (member = psc_type_member(from, i)); i++)
        if (add_field(report, type, member->name, member->offset, member->size) < 0)
            return NULL;
    return type && add_hole(type, from->size) == 0 ? type : NULL;
}

struct psc_report_type *psc_report_add_declared(psc_memory_report *report, const struct psc_data_type *from)
{
    struct psc_report_type *type = add_type(report, from->name, "", from->size);
    if (!type)
        return NULL;
    type->public.is_scalar = from->is_scalar;
    PSC_EACH (member, &from->layout.members)
        if (add_field(report, type, member->name, member->offset, member->size) < 0)
            return NULL;
    return add_hole(type, from->size ? from->size : 1) == 0 ? type : NULL;
}

static void free_type(struct psc_report_type *type)
{
    PSC_EACH (field, &type->fields) {
        if (field->detail) {
            psc_array_release(&field->detail->functions);
            psc_array_release(&field->detail->sources);
        }
        free(field->detail);
    }
    psc_array_release(&type->fields);
    psc_array_release(&type->hottest);
    free(type);
}

void psc_memory_report_free(psc_memory_report *report)
{
    if (!report)
        return;
    PSC_EACH (type, &report->types)
        free_type(*type);
    PSC_EACH (line, &report->lines)
        psc_array_release(&line->accesses);
    PSC_EACH (advice, &report->advice)
        psc_array_release(&advice->order);
    PSC_EACH (source, &report->sources)
        free(*source);
    psc_array_release(&report->types);
    psc_array_release(&report->ranking);
    psc_array_release(&report->lines);
    psc_array_release(&report->unplaced);
    psc_array_release(&report->advice);
    psc_array_release(&report->outcomes);
    psc_array_release(&report->counted);
    psc_array_release(&report->sources);
    psc_strset_release(&report->strings);
    psc_warnings_release(&report->warnings);
    free(report);
}

struct psc_report_field *psc_report_field_at(const struct psc_report_type *type, uint64_t offset)
{
    struct psc_report_field *field = type->fields.items;
    for (size_t range = type->fields.count; range > 1; range -= range / 2)
        field += range / 2 * (field[range / 2].public.offset <= offset);
    return field;
}

static int compare_functions(const void *left, const void *right)
{
    const psc_field_function *a = left, *b = right;
    return a->samples != b->samples ? PSC_ORDER(b->samples, a->samples) : strcmp(a->name, b->name);
}

static int compare_sources(const void *left, const void *right)
{
    const psc_source_samples *a = left, *b = right;
    if (a->samples != b->samples)
        return PSC_ORDER(b->samples, a->samples);
    const int by_name = strcmp(a->source->function, b->source->function);
    return by_name ? by_name : PSC_ORDER(a->source->line, b->source->line);
}

static int compare_types(const void *left, const void *right)
{
    const struct psc_report_type *a = *(struct psc_report_type *const *)left,
                                 *b = *(struct psc_report_type *const *)right;
    if (a->public.memory_bound != b->public.memory_bound)
        return PSC_ORDER(b->public.memory_bound, a->public.memory_bound);
    if (a->public.samples != b->public.samples)
        return PSC_ORDER(b->public.samples, a->public.samples);
    return PSC_ORDER(a->position, b->position);
}

static int compare_advice(const void *left, const void *right)
{
    const psc_advice *a = left, *b = right;
    return PSC_ORDER(b->low + b->high, a->low + a->high);
}

/* A line whose samples all count for none is left out. */
static void rank_sources(struct psc_source_list *list)
{
    psc_array_sort(list, compare_sources);
    while (list->count > 0 && list->items[list->count - 1].samples == 0)
        list->count--;
}

static void finish_field(const psc_memory_report *report, struct psc_report_field *field)
{
    struct psc_field_detail *detail = field->detail;
    const psc_access_figures *stats = detail ? detail->stats : report->untouched;
    field->public.loads = &stats[PSC_CLASS_LOADS];
    field->public.prefetches = &stats[PSC_CLASS_PREFETCHES];
    field->public.stores = &stats[PSC_CLASS_STORES];
    if (!detail)
        return;
    for (int class = 0; class < PSC_CLASSES; ++class)
        detail->stats[class] = psc_stat_sums_finish(&detail->sums[class], report->recorded[class]);
    psc_array_sort(&detail->functions, compare_functions);
    while (detail->functions.count > 0 && detail->functions.items[detail->functions.count - 1].samples == 0)
        detail->functions.count--;
    rank_sources(&detail->sources);
}

/* Where accesses are told apart at all, a class without samples has a count of 0. */
static void complete_recorded(unsigned *recorded)
{
    const unsigned count =
        (recorded[PSC_CLASS_LOADS] | recorded[PSC_CLASS_PREFETCHES] | recorded[PSC_CLASS_STORES]) &
        1U << PSC_STAT_COUNT;
    if (!recorded[PSC_CLASS_PREFETCHES])
        recorded[PSC_CLASS_PREFETCHES] = recorded[PSC_CLASS_LOADS];
    for (int class = 0; class < PSC_CLASSES; ++class)
        recorded[class] |= count;
}

static void mark_waiting_unknown(psc_memory_report *report)
{
    report->facts.memory_bound = PSC_UNKNOWN;
    PSC_EACH (unplaced, &report->unplaced)
        unplaced->memory_bound = PSC_UNKNOWN;
    PSC_EACH (type, &report->types) {
        (*type)->public.memory_bound = PSC_UNKNOWN;
        PSC_EACH (field, &(*type)->fields) {
            field->public.memory_bound = PSC_UNKNOWN;
            for (size_t i = 0; field->detail && i < field->detail->sources.count; i++)
                field->detail->sources.items[i].memory_bound = PSC_UNKNOWN;
        }
    }
}

int psc_memory_report_finish(psc_memory_report *report, bool knows_waiting)
{
    psc_memory_facts *facts = &report->facts;
    facts->unattributed = facts->no_access + facts->unresolved + facts->unregistered;
    complete_recorded(report->recorded);
    for (int class = 0; class < PSC_CLASSES; ++class)
        report->untouched[class] = psc_stat_sums_finish(&(struct psc_stat_sums){0}, report->recorded[class]);
    if (!knows_waiting)
        mark_waiting_unknown(report);

    PSC_EACH (slot, &report->types) {
        struct psc_report_type *type = *slot;
        PSC_EACH (field, &type->fields)
            finish_field(report, field);
        if ((type->is_wanted || type->public.samples > 0) && psc_array_push(&report->ranking, type) < 0)
            return -ENOMEM;
    }
    psc_array_sort(&report->ranking, compare_types);
    rank_sources(&report->unplaced);
    psc_array_sort(&report->advice, compare_advice);
    return 0;
}

const psc_memory_facts *psc_memory_report_describe(const psc_memory_report *report)
{
    return report ? &report->facts : psc_fail_null(EINVAL, "cannot describe a memory report: it is NULL");
}

const char *psc_memory_report_warning(const psc_memory_report *report, size_t index)
{
    return report ? psc_warnings_at(&report->warnings, index) : NULL;
}

size_t psc_memory_report_warning_count(const psc_memory_report *report)
{
    return report ? report->warnings.count : 0;
}

const psc_type_usage *psc_memory_report_type(const psc_memory_report *report, size_t index)
{
    return report && index < report->ranking.count ? &report->ranking.items[index]->public : NULL;
}

size_t psc_memory_report_type_count(const psc_memory_report *report)
{
    return report ? report->ranking.count : 0;
}

const psc_type_usage *psc_memory_report_find_type(const psc_memory_report *report, const char *name)
{
    if (!report)
        return psc_fail_null(EINVAL, "cannot find a type: the report is NULL");
    if (psc_check_name("type", name) < 0)
        return NULL;
    PSC_EACH (type, &report->ranking)
        if (strcmp((*type)->public.name, name) == 0)
            return &(*type)->public;
    if (report->ranking.count == 0)
        return psc_fail_null(ENOENT, "the report has no type '%.300s', nor any other", name);
    return psc_fail_null(ENOENT, "the report has no instances of '%.300s'; its first type is '%.300s'", name,
                         report->ranking.items[0]->public.name);
}

const psc_field *psc_type_usage_field(const psc_type_usage *type, size_t index)
{
    const struct psc_report_type *own = (const struct psc_report_type *)type;
    return own && index < own->fields.count ? &own->fields.items[index].public : NULL;
}

size_t psc_type_usage_field_count(const psc_type_usage *type)
{
    const struct psc_report_type *own = (const struct psc_report_type *)type;
    return own ? own->fields.count : 0;
}

const psc_field *psc_type_usage_find_field(const psc_type_usage *type, const char *name)
{
    if (!type)
        return psc_fail_null(EINVAL, "cannot find a member: the type is NULL");
    if (psc_check_name("member", name) < 0)
        return NULL;
    PSC_EACH (field, &((const struct psc_report_type *)type)->fields)
        if (strcmp(field->public.name, name) == 0)
            return &field->public;
    return psc_fail_null(ENOENT, "type '%.300s' has no member '%.300s'", type->name, name);
}

const psc_hot_instance *psc_type_usage_instance(const psc_type_usage *type, size_t index)
{
    const struct psc_report_type *own = (const struct psc_report_type *)type;
    return own && index < own->hottest.count ? &own->hottest.items[index] : NULL;
}

size_t psc_type_usage_instance_count(const psc_type_usage *type)
{
    const struct psc_report_type *own = (const struct psc_report_type *)type;
    return own ? own->hottest.count : 0;
}

const psc_field_function *psc_field_function_at(const psc_field *field, size_t index)
{
    const struct psc_field_detail *detail = field ? ((const struct psc_report_field *)field)->detail : NULL;
    return detail && index < detail->functions.count ? &detail->functions.items[index] : NULL;
}

size_t psc_field_function_count(const psc_field *field)
{
    const struct psc_field_detail *detail = field ? ((const struct psc_report_field *)field)->detail : NULL;
    return detail ? detail->functions.count : 0;
}

const psc_source_samples *psc_field_source(const psc_field *field, size_t index)
{
    const struct psc_field_detail *detail = field ? ((const struct psc_report_field *)field)->detail : NULL;
    return detail && index < detail->sources.count ? &detail->sources.items[index] : NULL;
}

size_t psc_field_source_count(const psc_field *field)
{
    const struct psc_field_detail *detail = field ? ((const struct psc_report_field *)field)->detail : NULL;
    return detail ? detail->sources.count : 0;
}

const psc_source_samples *psc_memory_report_unplaced(const psc_memory_report *report, size_t index)
{
    return report && index < report->unplaced.count ? &report->unplaced.items[index] : NULL;
}

size_t psc_memory_report_unplaced_count(const psc_memory_report *report)
{
    return report ? report->unplaced.count : 0;
}

const psc_advice *psc_memory_report_advice(const psc_memory_report *report, size_t index)
{
    return report && index < report->advice.count ? &report->advice.items[index].public : NULL;
}

size_t psc_memory_report_advice_count(const psc_memory_report *report)
{
    return report ? report->advice.count : 0;
}

const psc_shared_line *psc_memory_report_shared_line(const psc_memory_report *report, size_t index)
{
    return report && index < report->lines.count ? &report->lines.items[index].public : NULL;
}

size_t psc_memory_report_shared_line_count(const psc_memory_report *report)
{
    return report ? report->lines.count : 0;
}

const psc_line_access *psc_shared_line_access(const psc_shared_line *line, size_t index)
{
    const struct psc_report_line *shared = (const struct psc_report_line *)line;
    return shared && index < shared->accesses.count ? &shared->accesses.items[index] : NULL;
}

size_t psc_shared_line_access_count(const psc_shared_line *line)
{
    const struct psc_report_line *shared = (const struct psc_report_line *)line;
    return shared ? shared->accesses.count : 0;
}
