/* Finding the instances of each type that have the most samples. */
#include "memory/mapper.h"

#include <unistd.h>

/* In an array, or not registered. Only those with samples take memory. */
struct element {
    uint64_t address, samples;
    uint32_t type;
    int32_t process_id;
};

struct counts {
    uint32_t **singles; /* for each log, by position */
    PSC_ARRAY(struct element) elements;
    struct psc_map element_map;
};

struct element_key {
    const struct counts *counts;
    struct element element;
};

static bool is_element(const void *context, uint32_t index)
{
    const struct element_key *key = context;
    const struct element *a = &key->counts->elements.items[index], *b = &key->element;
    return a->address == b->address && a->type == b->type && a->process_id == b->process_id;
}

static int count_element(struct counts *counts, struct element element)
{
    const uint32_t hash =
        psc_hash_u64(element.address, psc_hash_u64(element.type, (uint32_t)element.process_id));
    const uint32_t found =
        psc_map_find(&counts->element_map, hash, is_element, &(struct element_key){counts, element});
    if (found != PSC_MAP_NONE) {
        counts->elements.items[found].samples += element.samples;
        return 0;
    }
    if (psc_array_push(&counts->elements, element) < 0)
        return -ENOMEM;
    return psc_map_add(&counts->element_map, hash, counts->elements.count - 1);
}

static int count_sample(const struct psc_mapper *mapper, struct counts *counts,
                        const struct psc_observed_sample *sample)
{
    const struct psc_observation *seen = psc_waited_for(mapper, sample);
    const uint32_t weight = psc_weight_of(mapper, sample);
    if (!seen || weight == 0 || seen->address_kind != PSC_ADDRESS_EXACT)
        return 0;
    if (seen->instance != PSC_NOWHERE) {
        const uint32_t log = psc_log_of(mapper, sample, seen);
        const struct psc_instance_index *index = &mapper->indexes.items[log];
        const bool has_only_singles = index->log->details.count == 1; /* so that no entry need be read */
        if (has_only_singles || psc_entry_count(index, &index->entries[seen->instance]) == 1) {
            counts->singles[log][seen->instance] += weight;
            return 0;
        }
    }
    const struct psc_place place = psc_place_of(mapper, sample, seen);
    const int32_t process_id =
        seen->is_in_every_process ? PSC_EVERY_PROCESS : mapper->threads.items[sample->thread].process_id;
    return place.start ? count_element(counts, (struct element){place.start, weight, place.type, process_id})
                       : 0;
}

static bool is_hotter(const psc_hot_instance *a, const psc_hot_instance *b)
{
    return a->samples != b->samples ? a->samples > b->samples : a->address < b->address;
}

static int offer(struct psc_report_type *type, psc_hot_instance instance)
{
    if (type->hottest.count < PSC_HOT_INSTANCES) {
        if (psc_array_push(&type->hottest, instance) < 0)
            return -ENOMEM;
    } else if (!is_hotter(&instance, &type->hottest.items[PSC_HOT_INSTANCES - 1])) {
        return 0;
    }
    size_t at = type->hottest.count - 1;
    for (; at > 0 && is_hotter(&instance, &type->hottest.items[at - 1]); at--)
        type->hottest.items[at] = type->hottest.items[at - 1];
    type->hottest.items[at] = instance;
    return 0;
}

static int offer_singles(const struct psc_mapper *mapper, size_t log, const uint32_t *singles)
{
    const struct psc_instance_index *index = &mapper->indexes.items[log];
    const int32_t process_id = log == 0 ? getpid() : index->log->process_id;
    for (size_t i = 0; i < index->count; i++) {
        const psc_hot_instance instance = {
            .address = index->entries[i].start, .samples = singles[i], .process_id = process_id};
        if (singles[i] > 0 && offer(mapper->report->types.items[index->entries[i].tagged], instance) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int rank(const struct psc_mapper *mapper, struct counts *counts)
{
    for (size_t i = 0; i < mapper->indexes.count; i++) {
        counts->singles[i] = psc_calloc(mapper->indexes.items[i].count, sizeof **counts->singles);
        if (!counts->singles[i])
            return -ENOMEM;
    }
    PSC_EACH (sample, &mapper->samples)
        if (count_sample(mapper, counts, sample) < 0)
            return -ENOMEM;
    for (size_t i = 0; i < mapper->indexes.count; i++)
        if (offer_singles(mapper, i, counts->singles[i]) < 0)
            return -ENOMEM;
    PSC_EACH (element, &counts->elements) {
        const psc_hot_instance instance = {
            .address = element->address, .samples = element->samples, .process_id = element->process_id};
        if (offer(mapper->report->types.items[element->type], instance) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_mapper_rank_instances(struct psc_mapper *mapper)
{
    struct counts counts = {.singles = psc_calloc(mapper->indexes.count, sizeof *counts.singles)};
    if (!counts.singles)
        return -ENOMEM;
    const int error = rank(mapper, &counts);
    for (size_t i = 0; i < mapper->indexes.count; i++)
        free(counts.singles[i]);
    free(counts.singles);
    psc_array_release(&counts.elements);
    psc_map_release(&counts.element_map);
    return error;
}
