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
static void add_stats(struct table *table, const psc_memory_report *report, const psc_field *field)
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

int psc_memory_write_csv(const struct psc_memory_view *view)
{
    static const char *const names[] = {"name", "offset", "size", "samples"};
    struct table table = {0};
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++)
        psc_table_string(&table, names[i]);
    add_stats(&table, view->report, NULL);
    table.columns = table.cells.count;

    const psc_type_usage *type = psc_view_type(view, 0);
    const psc_field *field;
    for (size_t i = 0; type && (field = psc_type_usage_field(type, i)); i++) {
        psc_table_string(&table, field->name);
        psc_table_number(&table, "%zu", field->offset);
        psc_table_number(&table, "%zu", field->size);
        psc_table_number(&table, "%" PRIu64, field->samples);
        add_stats(&table, view->report, field);
    }
    return psc_table_write(&table, view->text, view->output);
}
