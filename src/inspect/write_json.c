/* A listing as a JSON array, with one object on each line. Codes are strings: they need all 64 bits. */
#include "base/flag.h"
#include "base/json.h"
#include "inspect/write.h"

#include <string.h>

/* "a, b" as an array. */
static void write_names(struct psc_json *json, const char *key, const char *names)
{
    psc_json_begin_array(json, key, PSC_JSON_INLINE);
    for (const char *at = names, *end; *at; at = end + strspn(end, ", ")) {
        char name[PSC_MAX_NAME_LENGTH + 1];
        end = strchrnul(at, ',');
        snprintf(name, sizeof name, "%.*s", (int)(end - at), at);
        psc_json_put_string(json, NULL, name);
    }
    psc_json_end(json);
}

static void write_flag(struct psc_json *json, const char *key, psc_flag value)
{
    if (psc_flag_is_known(value))
        psc_json_put_bool(json, key, value.yes);
    else
        psc_json_put_null(json, key);
}

static void begin_named_object(struct psc_json *json, const char *name)
{
    psc_json_begin_object(json, NULL, PSC_JSON_INLINE);
    psc_json_put_string(json, "name", name);
}

static void write_encoding(struct psc_json *json, const psc_encoding *encoding)
{
    begin_named_object(json, encoding->event);
    psc_json_put_string(json, "pmu", encoding->pmu);
    psc_json_put_unsigned(json, "type", encoding->type);
    psc_json_put_hex(json, "config", encoding->config);
    psc_json_put_hex(json, "config1", encoding->config1);
    psc_json_put_hex(json, "config2", encoding->config2);
    psc_json_put_bool(json, "exclude_user", encoding->exclude_user);
    psc_json_put_bool(json, "exclude_kernel", encoding->exclude_kernel);
    psc_json_put_bool(json, "exclude_hypervisor", encoding->exclude_hypervisor);
    psc_json_put_unsigned(json, "precise_ip", (uint64_t)encoding->precise_ip);
    psc_json_begin_array(json, "codes", PSC_JSON_INLINE);
    for (size_t i = 0; i < encoding->code_count; i++)
        psc_json_put_hex(json, NULL, encoding->codes[i]);
    psc_json_end(json);
    psc_json_put_string(json, "native", encoding->native);
    if (encoding->index == PSC_UNKNOWN)
        psc_json_put_null(json, "index");
    else
        psc_json_put_unsigned(json, "index", (uint64_t)encoding->index);
    psc_json_put_string(json, "pmu_description", encoding->pmu_description);
    psc_json_put_string(json, "cpus", encoding->cpus);
    psc_json_put_number(json, "scale", encoding->scale);
    psc_json_end(json);
}

static void write_attributes(struct psc_json *json, const psc_entry *entry, bool wants_masks)
{
    psc_json_begin_array(json, wants_masks ? "unit_masks" : "modifiers", PSC_JSON_INLINE);
    for (size_t i = 0; i < entry->attribute_count; i++) {
        const psc_attribute *attribute = entry->attributes[i];
        if (attribute->is_mask != wants_masks)
            continue;
        begin_named_object(json, attribute->name);
        psc_json_put_string(json, "description", attribute->description);
        if (wants_masks) {
            psc_json_put_hex(json, "code", attribute->code);
            psc_json_put_string(json, "same_as", attribute->same_as);
            psc_json_put_bool(json, "default", attribute->is_default);
            psc_json_put_bool(json, "precise", attribute->is_precise);
        } else {
            psc_json_put_bool(json, "takes_number", attribute->takes_number);
        }
        psc_json_end(json);
    }
    psc_json_end(json);
}

static void write_encodings(struct psc_json *json, const psc_entry *entry)
{
    for (size_t i = 0; i < entry->encoding_count; i++)
        write_encoding(json, entry->encodings[i]);
}

static void write_entry(struct psc_json *json, const psc_entry *entry)
{
    begin_named_object(json, entry->name);
    psc_json_put_string(json, "kind", psc_kind_word(entry->kind));
    psc_json_put_string(json, "pmu", entry->pmu);
    psc_json_put_string(json, "description", entry->description);
    write_names(json, "same_as", entry->same_as);
    psc_json_put_string(json, "unit", entry->unit);
    psc_json_put_string(json, "formula", entry->formula);
    psc_json_put_string(json, "note", entry->note);
    psc_json_put_string(json, "history", entry->history);
    psc_json_put_string(json, "problem", entry->problem);
    psc_json_put_bool(json, "available", entry->is_available);
    write_flag(json, "opens", entry->opens);
    psc_json_put_bool(json, "precise", entry->is_precise);
    psc_json_put_hex(json, "code", entry->code);
    write_attributes(json, entry, true);
    write_attributes(json, entry, false);
    psc_json_begin_array(json, "encodings", PSC_JSON_INLINE);
    write_encodings(json, entry);
    psc_json_end(json);
    psc_json_end(json);
}

void psc_listing_write_json(const psc_listing *listing, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_json_begin_array(&json, NULL, PSC_JSON_LINES);
    PSC_EACH (entry, &listing->entries) {
        if (listing->view == VIEW_ENCODE)
            write_encodings(&json, *entry);
        else
            write_entry(&json, *entry);
    }
    psc_json_end(&json);
}
