/* The head of a full list: the tables of libpfm4 that apply to the host, and the kernel's PMUs. */
#include "event/vendor.h"
#include "inspect/write.h"

struct writer {
    const psc_host *host;
    struct psc_text *text;
};

static int write_model(void *context, const struct psc_vendor_table *table)
{
    const struct writer *writer = context;
    struct psc_text *text = writer->text;
    psc_text_printf(text, "  %-20s %s: %d events", table->name, table->description, table->event_count);
    if (table->counters > 0)
        psc_text_printf(text, ", %d counters", table->counters);
    psc_text_printf(text, ", %s",
                    table->is_core ? "core PMU "
                    : table->pmu   ? "uncore PMU "
                                   : "the kernel's generic events");
    psc_plain_string(text, table->pmu ? table->pmu->name : "");
    psc_text_string(text, table->is_core && !psc_host_describe(writer->host)->has_core_pmu
                              ? " (which the kernel does not offer)\n"
                              : "\n");
    return 0;
}

void psc_listing_write_models(const psc_listing *listing, struct psc_text *text)
{
    const psc_host *host = psc_catalog_host(listing->catalog);
    psc_text_string(text, "Detected PMU models:\n");
    const struct psc_cpu_model *model = psc_host_model(host);
    if (model)
        psc_text_printf(text, "  %-20s %s: the CPU, by its name for --cpu\n", model->name,
                        model->description);
    psc_each_vendor_table(host, write_model, &(struct writer){host, text});
    psc_text_string(text, "PMUs of the kernel:");
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(host, i)); i++) {
        psc_text_string(text, i % 6 ? " " : "\n  ");
        psc_plain_string(text, pmu->name);
    }
    psc_text_string(text, "\n\n");
}
