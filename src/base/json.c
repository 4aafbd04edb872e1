#include "base/json.h"

#include "base/quote.h"

static void begin_line(const struct psc_json *json)
{
    psc_text_char(json->text, '\n');
    psc_text_repeat(json->text, ' ', 2 * (size_t)__builtin_popcountll(json->has_lines));
}

static void begin_item(struct psc_json *json, const char *key)
{
    const bool is_dense = json->is_dense & 1;
    if (json->has_items)
        psc_text_char(json->text, ',');
    if (json->has_lines & 1)
        begin_line(json);
    else if (json->has_items && !is_dense)
        psc_text_char(json->text, ' ');
    json->has_items = json->depth > 0;
    if (key) {
        psc_json_string(json->text, key);
        psc_text_string(json->text, is_dense ? ":" : ": ");
    }
}

static void begin_container(struct psc_json *json, const char *key, enum psc_json_layout layout,
                            bool is_array)
{
    begin_item(json, key);
    psc_text_char(json->text, is_array ? '[' : '{');
    json->is_array = json->is_array << 1 | is_array;
    json->has_lines = json->has_lines << 1 | (layout == PSC_JSON_LINES);
    json->is_dense = json->is_dense << 1 | (layout == PSC_JSON_DENSE);
    json->depth++;
    json->has_items = false;
}

void psc_json_begin_object(struct psc_json *json, const char *key, enum psc_json_layout layout)
{
    begin_container(json, key, layout, false);
}

void psc_json_begin_array(struct psc_json *json, const char *key, enum psc_json_layout layout)
{
    begin_container(json, key, layout, true);
}

void psc_json_end(struct psc_json *json)
{
    const bool is_array = json->is_array & 1, ends_on_new_line = json->has_lines & 1 && json->has_items;
    json->is_array >>= 1;
    json->has_lines >>= 1;
    json->is_dense >>= 1;
    json->has_items = --json->depth > 0;
    if (ends_on_new_line)
        begin_line(json);
    psc_text_char(json->text, is_array ? ']' : '}');
    if (json->depth == 0)
        psc_text_char(json->text, '\n');
}

void psc_json_put_string(struct psc_json *json, const char *key, const char *string)
{
    begin_item(json, key);
    if (string)
        psc_json_string(json->text, string);
    else
        psc_text_string(json->text, "null");
}

void psc_json_put_number(struct psc_json *json, const char *key, double value)
{
    begin_item(json, key);
    psc_json_number(json->text, value);
}

void psc_json_put_unsigned(struct psc_json *json, const char *key, uint64_t value)
{
    begin_item(json, key);
    psc_text_decimal(json->text, value);
}

void psc_json_put_bool(struct psc_json *json, const char *key, bool value)
{
    begin_item(json, key);
    psc_text_string(json->text, value ? "true" : "false");
}

void psc_json_put_null(struct psc_json *json, const char *key)
{
    psc_json_put_string(json, key, NULL);
}

void psc_json_put_hex(struct psc_json *json, const char *key, uint64_t value)
{
    begin_item(json, key);
    psc_text_char(json->text, '"');
    psc_text_hex(json->text, value);
    psc_text_char(json->text, '"');
}
