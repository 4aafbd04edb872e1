/* A listing as aligned columns or CSV, and the choice among the layouts. */
#include "inspect/write.h"
#include "base/guard.h"
#include "base/table.h"

#include <string.h>

static void add_strings(struct psc_table *table, const char *const *strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        psc_table_string(table, strings[i]);
}

static void add_attributes(struct psc_table *table, const psc_entry *entry, bool wants_masks)
{
    char names[8192] = "";
    for (size_t i = 0, used = 0; i < entry->attribute_count && used < sizeof names; i++) {
        if (entry->attributes[i]->is_mask == wants_masks)
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? " " : "",
                                     entry->attributes[i]->name);
    }
    psc_table_string(table, names);
}

static void add_names(struct psc_table *table, const psc_listing *listing, bool is_csv)
{
    static const char *const header[] = {"name",    "pmu",     "opens",      "description",
                                         "kind",    "unit",    "unit_masks", "modifiers",
                                         "same_as", "formula", "note",       "problem"};
    table->columns = is_csv ? PSC_COUNT_OF(header) : 4;
    add_strings(table, header, table->columns);
    PSC_EACH (item, &listing->entries) {
        const psc_entry *entry = *item;
        const char *opens = entry->opens.yes ? "yes" : entry->opens.no || !entry->is_available ? "no" : "";
        add_strings(table, (const char *[]){entry->name, entry->pmu, opens, entry->description}, 4);
        if (!is_csv)
            continue;
        add_strings(table, (const char *[]){psc_kind_word(entry->kind), entry->unit}, 2);
        add_attributes(table, entry, true);
        add_attributes(table, entry, false);
        add_strings(table, (const char *[]){entry->same_as, entry->formula, entry->note, entry->problem}, 4);
    }
}

static void add_hex(struct psc_table *table, const uint64_t *values, size_t count)
{
    char text[MAX_VENDOR_CODES * PSC_NUMBER_SIZE], *end = text;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            *end++ = ' ';
        end = psc_put_hex(end, values[i]);
    }
    *end = '\0';
    psc_table_string(table, text);
}

static void add_encoding(struct psc_table *table, const psc_encoding *encoding)
{
    add_strings(table, (const char *[]){encoding->event, encoding->pmu}, 2);
    psc_table_number(table, "%u", encoding->type);
    add_hex(table, &encoding->config, 1);
    add_hex(table, &encoding->config1, 1);
    add_hex(table, &encoding->config2, 1);
    psc_table_number(table, "%d", encoding->exclude_user);
    psc_table_number(table, "%d", encoding->exclude_kernel);
    psc_table_number(table, "%d", encoding->precise_ip);
    add_hex(table, encoding->codes, encoding->code_count);
    psc_table_string(table, encoding->native);
}

static void add_encodings(struct psc_table *table, const psc_listing *listing)
{
    static const char *const header[] = {"name",    "pmu",          "type",           "config",     "config1",
                                         "config2", "exclude_user", "exclude_kernel", "precise_ip", "codes",
                                         "native",  "note",         "history",        "problem"};
    enum { OF_ENCODING = PSC_COUNT_OF(header) - 3 };
    table->columns = PSC_COUNT_OF(header);
    add_strings(table, header, table->columns);
    PSC_EACH (item, &listing->entries) {
        const psc_entry *entry = *item;
        for (size_t i = 0; i == 0 || i < entry->encoding_count; i++) {
            if (entry->encoding_count)
                add_encoding(table, entry->encodings[i]);
            else
                for (size_t column = 0; column < OF_ENCODING; column++)
                    psc_table_string(table, column ? "" : entry->name);
            add_strings(table, (const char *[]){entry->note, entry->history, entry->problem}, 3);
        }
    }
}

static int write_rows(const psc_listing *listing, struct psc_text *text, const psc_output *output)
{
    struct psc_table table = {0};
    if (listing->view == VIEW_LIST)
        add_names(&table, listing, output->format == PSC_FORMAT_CSV);
    else
        add_encodings(&table, listing);
    return psc_table_write(&table, text, output);
}

int psc_listing_write(const psc_listing *listing, FILE *stream, const psc_output *output)
{
    PSC_DEFER_CANCEL();
    psc_output own;
    int error =
        listing ? psc_output_read(&own, output) : psc_fail(EINVAL, "cannot write: the listing is NULL");
    if (error)
        return error;
    if (own.format > PSC_FORMAT_JSON)
        return psc_fail(EINVAL, "a listing is written as a table, CSV or JSON");
    struct psc_text *text = psc_text_new(stream);
    if (!text)
        return psc_negative_errno();
    if (listing->is_whole_list && own.format != PSC_FORMAT_JSON && own.format != PSC_FORMAT_CSV)
        psc_listing_write_models(listing, text);
    if (own.format == PSC_FORMAT_JSON)
        psc_listing_write_json(listing, text);
    else if (own.format == PSC_FORMAT_CSV || (listing->view == VIEW_LIST && !own.details))
        error = write_rows(listing, text, &own);
    else
        psc_listing_write_blocks(listing, text);
    if (!error)
        return psc_text_finish(text);
    psc_text_abandon(text);
    return error;
}
