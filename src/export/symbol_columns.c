#include "export/symbol_columns.h"

#include "base/quote.h"
#include "symbol/resolver.h"

struct symbol_columns {
    struct psc_column_provider provider;
    struct psc_resolver *resolver;
    uint64_t values;
};

static void write_string(struct text *text, const char *string, char delimiter)
{
    psc_text_char(text, delimiter);
    if (string)
        psc_csv_string(text, string, delimiter);
}

static void write_number(struct text *text, bool is_known, void (*write)(struct text *, uint64_t),
                         uint64_t number, char delimiter)
{
    psc_text_char(text, delimiter);
    if (is_known)
        write(text, number);
}

static int write_cells(struct psc_column_provider *provider, const psc_sample *sample, struct text *text,
                       char delimiter)
{
    struct symbol_columns *columns = (struct symbol_columns *)provider;
    struct psc_resolver *resolver = columns->resolver;
    const int64_t index = psc_resolver_sampled_site(resolver, sample);
    const int error = index < 0 ? (int)index : psc_resolver_describe(resolver, (uint32_t)index);
    if (error)
        return error;

    const struct psc_site *site = &resolver->sites.items[index];
    const psc_frame *frame = &site->frames[0];
    if (columns->values & PSC_SYMBOL) {
        const bool is_mapped = site->module != resolver->unknown;
        write_string(text, is_mapped ? frame->module : NULL, delimiter);
        write_number(text, is_mapped, psc_text_hex, frame->module_offset, delimiter);
        write_string(text, frame->function, delimiter);
        write_number(text, frame->function && !frame->is_inlined, psc_text_decimal, frame->function_offset,
                     delimiter);
    }
    if (columns->values & PSC_SOURCE_LINE) {
        write_string(text, frame->file, delimiter);
        write_number(text, frame->file != NULL, psc_text_decimal, frame->line, delimiter);
    }
    return 0;
}

static void free_columns(struct psc_column_provider *provider)
{
    free(provider);
}

static const char *const *column_names(uint64_t values)
{
    static const char *const symbol[] = {"module", "module_offset", "function", "function_offset", NULL};
    static const char *const both[] = {"module",      "module_offset", "function", "function_offset",
                                       "source_file", "source_line",   NULL};
    if (!(values & PSC_SOURCE_LINE))
        return symbol;
    return values & PSC_SYMBOL ? both : both + PSC_COUNT_OF(symbol) - 1;
}

struct psc_column_provider *psc_symbol_columns_new(struct psc_pass *pass, uint64_t values)
{
    struct symbol_columns *columns = psc_calloc(1, sizeof *columns);
    if (!columns)
        return NULL;
    *columns = (struct symbol_columns){
        {column_names(values), NULL, write_cells, free_columns}, psc_pass_resolver(pass), values};
    return &columns->provider;
}
