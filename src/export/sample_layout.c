#include "export/sample_layout.h"

#include "base/number.h"
#include "pass/options.h"
#include "recording/recording.h"

/* The events of a hybrid CPU's two types of core have one name. */
static bool has_several_events(const psc_recording *recording)
{
    const char *name = NULL;
    PSC_EACH (event, &recording->events) {
        if (event->facts.samples && name && strcmp(event->name, name) != 0)
            return true;
        name = event->facts.samples ? event->name : name;
    }
    return false;
}

uint64_t psc_sample_layout_values(const psc_recording *recording, const psc_output *output)
{
    uint64_t values = output->values ? output->values : recording->facts.values;
    if (output->all_columns)
        values |= PSC_ALL_VALUES & ~PSC_EXTRA_VALUES;
    if (has_several_events(recording))
        values |= PSC_EVENT_NAME;
    return values | (values & PSC_ADDRESS_ORIGIN ? PSC_LOGICAL_MEMORY_ADDRESS : 0);
}

static unsigned kinds_with_rows(const psc_output *output, uint64_t values)
{
    if (output->samples_only)
        return PSC_RECORD_SAMPLE;
    return PSC_RECORD_SAMPLE | PSC_RECORD_LOSS |
           (values & PSC_CONTEXT_SWITCH ? PSC_RECORD_CONTEXT_SWITCH : 0) |
           (values & PSC_THROTTLE ? PSC_RECORD_THROTTLE : 0) | (values & PSC_CGROUP ? PSC_RECORD_CGROUP : 0);
}

struct psc_pass *psc_sample_layout_open_pass(const psc_recording *recording, const psc_output *output)
{
    const uint64_t values = psc_sample_layout_values(recording, output);
    if (values & ~PSC_ALL_VALUES)
        return psc_fail_null(EINVAL, "cannot write the sample values 0x%lx: this library does not know them",
                             values & ~PSC_ALL_VALUES);
    struct psc_pass_settings settings;
    if (psc_pass_settings_of_output(&settings, output) < 0)
        return NULL;
    settings.symbols.exclude_lines = !(values & PSC_SOURCE_LINE);
    struct psc_pass_needs needs = {kinds_with_rows(output, values), values & ~PSC_BRANCH_STACK,
                                   values & PSC_PROVIDED_VALUES};
    if (values & PSC_ADDRESS_ORIGIN)
        needs.values = PSC_ALL_VALUES;
    return psc_pass_new(recording, &settings.pass, &needs);
}

static int add_column(struct psc_sample_layout *layout, struct psc_named_column named, const char *suffix)
{
    if (psc_array_reserve(&layout->columns, 1) < 0 ||
        !(named.name = psc_strprintf("%s%s", named.column->name, suffix)))
        return -ENOMEM;
    layout->columns.items[layout->columns.count++] = named;
    return 0;
}

static int add_counters(struct psc_sample_layout *layout, const psc_recording *recording,
                        const struct psc_column *column)
{
    struct psc_named_column named = {.column = column};
    PSC_EACH (counter, &recording->counters) {
        if (counter->is_hidden)
            continue;
        named.is_real = counter->kind != PSC_KIND_EVENT || counter->scale != 1;
        if (add_column(layout, named, counter->name) < 0)
            return -ENOMEM;
        named.index++;
    }
    return 0;
}

static int add_registers(struct psc_sample_layout *layout, const psc_recording *recording,
                         const struct psc_column *column)
{
    uint64_t mask = 0;
    PSC_EACH (event, &recording->events) {
        if (event->facts.values & column->value)
            mask |= column->value == PSC_USER_REGISTERS ? event->attr.sample_regs_user
                                                        : event->attr.sample_regs_intr;
    }
    for (; mask; mask &= mask - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(mask);
        const char *name = psc_register_name(recording->architecture, number);
        char digits[PSC_NUMBER_SIZE];
        *psc_put_decimal(digits, number) = '\0';
        if (add_column(layout, (struct psc_named_column){.column = column, .index = number},
                       name ? name : digits) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_provided_columns(struct psc_sample_layout *layout, struct psc_pass *pass, uint64_t values)
{
    const int error = psc_make_providers(pass, values, layout->providers);
    if (error)
        return error;
    for (size_t i = 0; i < PSC_MAX_PROVIDERS && layout->providers[i]; i++) {
        const struct psc_column_provider *provider = layout->providers[i];
        for (size_t k = 0; k < provider->column_count; k++) {
            if (psc_array_push(&layout->provided, provider->columns[k]) < 0)
                return -ENOMEM;
        }
    }
    layout->cells = psc_calloc(layout->provided.count, sizeof *layout->cells);
    return layout->cells ? 0 : -ENOMEM;
}

int psc_sample_layout_init(struct psc_sample_layout *layout, struct psc_pass *pass, const psc_output *output)
{
    const psc_recording *recording = psc_pass_recording(pass);
    const uint64_t values = psc_sample_layout_values(recording, output);
    const bool shows_losses = recording->facts.lost || recording->is_from_pipe || output->all_columns;
    const struct psc_column *column;
    for (size_t i = 0; (column = psc_column_at(i)); i++) {
        if (column->type == COLUMN_LOSS ? !shows_losses : column->value && !(column->value & values))
            continue;
        const int error = column->type == COLUMN_COUNTER ? add_counters(layout, recording, column)
                          : column->type == COLUMN_REGISTER
                              ? add_registers(layout, recording, column)
                              : add_column(layout, (struct psc_named_column){.column = column}, "");
        if (error)
            return error;
    }
    return values & PSC_PROVIDED_VALUES ? add_provided_columns(layout, pass, values) : 0;
}

void psc_sample_layout_release(struct psc_sample_layout *layout)
{
    for (size_t i = 0; i < PSC_MAX_PROVIDERS && layout->providers[i]; i++)
        layout->providers[i]->free(layout->providers[i]);
    PSC_EACH (column, &layout->columns)
        free(column->name);
    psc_array_release(&layout->columns);
    psc_array_release(&layout->provided);
    free(layout->cells);
}

const psc_sample *psc_sample_layout_provide(struct psc_sample_layout *layout, const psc_sample *record)
{
    struct psc_provided_cell *cells = layout->cells;
    if (record->kind != PSC_RECORD_SAMPLE) {
        memset(cells, 0, layout->provided.count * sizeof *cells);
        return record;
    }
    layout->completed = *record;
    for (size_t i = 0; i < PSC_MAX_PROVIDERS && layout->providers[i]; i++) {
        struct psc_column_provider *provider = layout->providers[i];
        const int error = provider->fill(provider, &layout->completed, cells);
        if (error) {
            errno = -error;
            return NULL;
        }
        cells += provider->column_count;
    }
    return &layout->completed;
}
