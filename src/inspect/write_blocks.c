/* A listing for people to read: a block of labelled lines for each name. */
#include "inspect/write.h"

static void begin_line(struct psc_text *text, const char *label)
{
    psc_text_printf(text, "  %-13s", label);
}

static void write_line(struct psc_text *text, const char *label, const char *value)
{
    if (!*value)
        return;
    begin_line(text, label);
    psc_plain_string(text, value);
    psc_text_char(text, '\n');
}

static void write_attr(struct psc_text *text, const psc_encoding *encoding)
{
    begin_line(text, "kernel");
    psc_text_printf(text, "type=%u config=0x%jx", encoding->type, (uintmax_t)encoding->config);
    if (encoding->config1)
        psc_text_printf(text, " config1=0x%jx", (uintmax_t)encoding->config1);
    if (encoding->config2)
        psc_text_printf(text, " config2=0x%jx", (uintmax_t)encoding->config2);
    if (encoding->precise_ip)
        psc_text_printf(text, " precise_ip=%d", encoding->precise_ip);
    psc_text_printf(text, "%s%s%s\n", encoding->exclude_user ? " exclude_user" : "",
                    encoding->exclude_kernel ? " exclude_kernel" : "",
                    encoding->exclude_hypervisor ? " exclude_hv" : "");
}

static void write_pmu(struct psc_text *text, const psc_encoding *encoding)
{
    begin_line(text, "PMU");
    psc_plain_string(text, encoding->pmu);
    if (*encoding->pmu_description)
        psc_text_printf(text, " (%s)", encoding->pmu_description);
    psc_text_char(text, '\n');
}

static void write_encoding(struct psc_text *text, const psc_entry *entry, const psc_encoding *encoding)
{
    write_line(text, "input", entry->kind == PSC_KIND_METRIC ? encoding->event : "");
    write_pmu(text, encoding);
    write_line(text, "CPUs", encoding->cpus);
    write_line(text, "native event", encoding->native);
    if (encoding->index != PSC_UNKNOWN) {
        begin_line(text, "index");
        psc_text_printf(text, "%d\n", encoding->index);
    }
    if (encoding->code_count)
        begin_line(text, "codes");
    for (size_t i = 0; i < encoding->code_count; i++) {
        psc_text_hex(text, encoding->codes[i]);
        psc_text_char(text, i + 1 < encoding->code_count ? ' ' : '\n');
    }
    write_attr(text, encoding);
    if (encoding->scale != 1) {
        begin_line(text, "scale");
        psc_text_double(text, encoding->scale);
        psc_text_char(text, '\n');
    }
}

static void write_attribute(struct psc_text *text, const psc_attribute *attribute)
{
    begin_line(text, attribute->is_mask ? "unit mask" : "modifier");
    psc_text_printf(text, "%s%s", attribute->name, attribute->takes_number ? "=N" : "");
    if (attribute->is_mask)
        psc_text_printf(text, " (0x%jx%s%s%s%s)", (uintmax_t)attribute->code,
                        attribute->is_default ? ", default" : "", attribute->is_precise ? ", precise" : "",
                        *attribute->same_as ? ", same as " : "", attribute->same_as);
    psc_text_string(text, ": ");
    psc_plain_string(text, attribute->description);
    psc_text_char(text, '\n');
}

static void write_block(struct psc_text *text, const psc_entry *entry)
{
    psc_plain_string(text, entry->name);
    psc_text_char(text, '\n');
    write_line(text, "description", entry->description);
    write_line(text, "formula", entry->formula);
    write_line(text, "unit", entry->unit);
    if (entry->attribute_count) {
        write_line(text, "table", entry->pmu);
        begin_line(text, "event code");
        psc_text_printf(text, "0x%jx%s\n", (uintmax_t)entry->code, entry->is_precise ? " (precise)" : "");
    }
    for (size_t i = 0; i < entry->encoding_count; i++)
        write_encoding(text, entry, entry->encodings[i]);
    for (size_t i = 0; i < entry->attribute_count; i++)
        write_attribute(text, entry->attributes[i]);
    write_line(text, "same as", entry->same_as);
    write_line(text, "warning", entry->note);
    write_line(text, "history", entry->history);
    write_line(text, "opens", entry->opens.yes ? "yes" : entry->opens.no ? "no" : "");
    write_line(text, entry->opens.no && entry->is_available ? "because" : "unavailable", entry->problem);
}

void psc_listing_write_blocks(const psc_listing *listing, struct psc_text *text)
{
    for (size_t i = 0; i < listing->entries.count; i++) {
        psc_text_string(text, i ? "\n" : "");
        write_block(text, listing->entries.items[i]);
    }
}
