#include "export/symbol_columns.h"

#include "symbol/resolver.h"

enum { SYMBOL_COLUMN_COUNT = 4, LINE_COLUMN_COUNT = 2 };

static const struct psc_provided_column known_columns[SYMBOL_COLUMN_COUNT + LINE_COLUMN_COUNT] = {
    {"module", COLUMN_TEXT},      {"module_offset", COLUMN_HEX},
    {"function", COLUMN_TEXT},    {"function_offset", COLUMN_DECIMAL},
    {"source_file", COLUMN_TEXT}, {"source_line", COLUMN_DECIMAL},
};

struct symbol_columns {
    struct psc_column_provider provider;
    struct psc_resolver *resolver;
    uint64_t values;
};

static int fill_cells(struct psc_column_provider *provider, psc_sample *sample,
                      struct psc_provided_cell *cells)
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
        *cells++ = psc_text_cell(is_mapped ? frame->module : NULL);
        *cells++ = psc_number_cell(is_mapped, frame->module_offset);
        *cells++ = psc_text_cell(frame->function);
        *cells++ = psc_number_cell(frame->function && !frame->is_inlined, frame->function_offset);
    }
    if (columns->values & PSC_SOURCE_LINE) {
        *cells++ = psc_text_cell(frame->file);
        *cells = psc_number_cell(frame->file != NULL, frame->line);
    }
    return 0;
}

static void free_columns(struct psc_column_provider *provider)
{
    free(provider);
}

struct psc_column_provider *psc_symbol_columns_new(struct psc_pass *pass, uint64_t values)
{
    struct symbol_columns *columns = psc_calloc(1, sizeof *columns);
    if (!columns)
        return NULL;
    const size_t first = values & PSC_SYMBOL ? 0 : SYMBOL_COLUMN_COUNT;
    const size_t end = SYMBOL_COLUMN_COUNT + (values & PSC_SOURCE_LINE ? LINE_COLUMN_COUNT : 0);
    *columns = (struct symbol_columns){
        {known_columns + first, end - first, fill_cells, free_columns}, psc_pass_resolver(pass), values};
    return &columns->provider;
}
