/* The fields of one type, a row each. */
#include "export/memory.h"

#include "base/table.h"

#include <inttypes.h>

/* Scripts written for perf-cpp know the micro-op latency of a store by Intel's name. */
static const char *csv_name(const struct psc_stat_column *key, enum psc_access_class class)
{
    return class == PSC_CLASS_STORES && key->stat == PSC_STAT_INSTRUCTION_LATENCY ? "instruction" : key->name;
}

/* Without a field, their names. */
static void add_stats(struct psc_table *table, const psc_memory_report *report, const psc_field *field)
{
    for (enum psc_access_class class = 0; class < PSC_CLASSES; ++class) {
        for (const struct psc_stat_column *key = psc_stat_keys(report, class); key->name; key++) {
            char name[64];
            if (field) {
                psc_table_double(table, psc_stat_value(psc_field_stats(field, class), key->stat));
            } else {
                psc_snprintf(name, sizeof name, "%s-%s%s%s", psc_class_key(class), key->group,
                             *key->group ? "-" : "", csv_name(key, class));
                psc_table_string(table, name);
            }
        }
    }
}

static void add_fields(struct psc_table *table, const psc_memory_report *report, const psc_type_usage *type,
                       bool names_type)
{
    const psc_field *field;
    for (size_t i = 0; (field = psc_type_usage_field(type, i)); i++) {
        if (names_type)
            psc_table_string(table, type->name);
        psc_table_string(table, field->name);
        psc_table_number(table, "%zu", field->offset);
        psc_table_number(table, "%zu", field->size);
        psc_table_number(table, "%" PRIu64, field->samples);
        add_stats(table, report, field);
    }
}

/* The type that was selected, or else the one that was registered. NULL stands for all. */
static int choose_type(const struct psc_memory_view *view, const psc_type_usage **chosen)
{
    const psc_type_usage *type;
    *chosen = view->selected;
    for (size_t i = 0; !view->selected && (type = psc_view_type(view, i)); i++) {
        if (type->instances > 0 && *chosen)
            return psc_fail(EINVAL,
                            "CSV holds one registered type, and the report has several; name one, such as "
                            "'%.300s', in psc_output.select",
                            (*chosen)->name);
        *chosen = type->instances > 0 ? type : *chosen;
    }
    return 0;
}

int psc_memory_write_csv(const struct psc_memory_view *view)
{
    static const char *const names[] = {"type", "name", "offset", "size", "samples"};
    struct psc_table table = {0};
    const psc_type_usage *chosen;
    if (choose_type(view, &chosen) < 0)
        return -EINVAL;
    for (size_t i = chosen != NULL; i < PSC_COUNT_OF(names); i++)
        psc_table_string(&table, names[i]);
    add_stats(&table, view->report, NULL);
    table.columns = table.cells.count;

    if (chosen)
        add_fields(&table, view->report, chosen, false);
    for (size_t i = 0; !chosen && psc_view_type(view, i); i++)
        add_fields(&table, view->report, psc_view_type(view, i), true);
    return psc_table_write(&table, view->text, view->output);
}
