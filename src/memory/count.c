/* Adding each sample to its field and source line, or to what could not be placed. */
#include "memory/mapper.h"

#include <stdio.h>
#include <string.h>

static const char undecoded[] = "the code is missing or cannot be decoded";
static const char assembly[] = "assembly code, whose caller shows no type";
static const char in_doubt[] = "several accesses lead here";
static const char either_member[] = "one instruction serves two members";

/* Where an item is in one of the report's lists. */
struct slot {
    const void *owner, *item; /* a field or a cause; a source line or a function's name */
    size_t position;
    uint32_t outcome; /* of a source line, in the report */
};

struct counter {
    struct psc_mapper *mapper;
    PSC_ARRAY(struct slot) slots;
    struct psc_map slot_map;
    struct psc_stat_values no_stats;
    uint32_t weight; /* of the sample at hand */
};

struct slot_key {
    const struct counter *counter;
    struct slot slot;
};

static bool is_slot(const void *context, uint32_t index)
{
    const struct slot_key *key = context;
    const struct slot *slot = &key->counter->slots.items[index];
    return slot->owner == key->slot.owner && slot->item == key->slot.item;
}

/* A new slot has the position `count`. NULL for lack of memory; valid until the next call. */
static const struct slot *find_slot(struct counter *counter, const void *owner, const void *item,
                                    size_t count)
{
    const struct slot_key key = {counter,
                                 {owner, item, count, (uint32_t)counter->mapper->report->outcomes.count}};
    const uint32_t hash = psc_hash_u64((uintptr_t)owner, (uint32_t)(uintptr_t)item);
    const uint32_t found = psc_map_find(&counter->slot_map, hash, is_slot, &key);
    if (found != PSC_MAP_NONE)
        return &counter->slots.items[found];
    if (psc_array_push(&counter->slots, key.slot) < 0 ||
        psc_map_add(&counter->slot_map, hash, counter->slots.count - 1) < 0)
        return NULL;
    return &counter->slots.items[counter->slots.count - 1];
}

/* Adds the sample, which is NULL for undecoded code, to its source line in `list`. */
static int count_line(struct counter *counter, struct psc_source_list *list,
                      struct psc_sample_outcome outcome, const struct psc_observed_sample *sample)
{
    psc_memory_report *report = counter->mapper->report;
    const void *owner = outcome.cause ? (const void *)outcome.cause : list;
    const struct slot *slot = find_slot(counter, owner, outcome.source, list->count);
    if (!slot ||
        (slot->position == list->count &&
         (psc_array_push(list, (psc_source_samples){.source = outcome.source, .cause = outcome.cause}) < 0 ||
          psc_array_push(&report->outcomes, outcome) < 0)))
        return -ENOMEM;
    list->items[slot->position].samples += counter->weight;
    if (!sample)
        return 0;
    list->items[slot->position].memory_bound += sample->is_waiting ? counter->weight : 0;
    counter->mapper->outcomes[sample - counter->mapper->samples.items] = slot->outcome + 1;
    return 0;
}

static int count_unplaced(struct counter *counter, uint32_t code, const char *cause,
                          const struct psc_observed_sample *sample)
{
    const struct psc_code_source *source = psc_source_of(counter->mapper, code);
    if (!source)
        return psc_negative_errno();
    const char *extension = source->line->file ? strrchr(source->line->file, '.') : NULL;
    if (extension && strcasecmp(extension, ".s") == 0 && cause == psc_untyped_text(PSC_UNTYPED_NO_DEBUG_INFO))
        cause = assembly;
    return count_line(counter, &counter->mapper->report->unplaced,
                      (struct psc_sample_outcome){.source = source->line, .cause = cause}, sample);
}

static int count_function(struct counter *counter, struct psc_field_detail *detail, const char *name)
{
    const struct slot *slot = find_slot(counter, &detail->functions, name, detail->functions.count);
    if (!slot || (slot->position == detail->functions.count &&
                  psc_array_push(&detail->functions, (psc_field_function){.name = name}) < 0))
        return -ENOMEM;
    detail->functions.items[slot->position].samples += counter->weight;
    return 0;
}

static void count_stats(struct counter *counter, struct psc_field_detail *detail,
                        const struct psc_observed_sample *sample, const struct psc_access_site *site)
{
    const struct psc_mapper *mapper = counter->mapper;
    const bool tells_kind = !site->is_from_hardware || mapper->method != PSC_METHOD_PAGE_FAULTS;
    if (!tells_kind || (mapper->is_paired && !site->is_from_hardware) ||
        (!site->reads && !site->writes && !site->is_prefetch))
        return;
    /* The hardware calls a locked load a load, with a load's latency. Otherwise, to modify is to store. */
    const bool is_store = site->writes && !(site->reads && site->is_from_hardware && mapper->stats.count);
    const enum psc_access_class class = site->is_prefetch ? PSC_CLASS_PREFETCHES
                                        : is_store        ? PSC_CLASS_STORES
                                                          : PSC_CLASS_LOADS;
    const struct psc_stat_values *values =
        mapper->stats.count ? &mapper->stats.items[sample - mapper->samples.items] : &counter->no_stats;
    for (uint32_t i = 0; i < counter->weight; i++)
        mapper->report->recorded[class] |= psc_stat_sums_add(&detail->sums[class], values);
}

static struct psc_field_detail *detail_of(struct psc_report_field *field)
{
    return field->detail = field->detail ? field->detail : psc_calloc(1, sizeof *field->detail);
}

/* For a sample of the hardware beside a timer. */
static int count_figures(struct counter *counter, const struct psc_observed_sample *sample)
{
    const struct psc_mapper *mapper = counter->mapper;
    const struct psc_observation *seen = psc_observations_of(mapper, sample);
    const struct psc_place place = psc_place_of(mapper, sample, seen);
    if (place.type == PSC_NOWHERE || place.offset != place.other_offset)
        return 0;
    struct psc_report_type *type = mapper->report->types.items[place.type];
    struct psc_field_detail *detail = detail_of(psc_report_field_at(type, place.offset));
    if (!detail)
        return -ENOMEM;
    type->is_wanted = true;
    count_stats(counter, detail, sample, psc_site_of(mapper, seen));
    return 0;
}

static int count_field(struct counter *counter, const struct psc_observed_sample *sample,
                       const struct psc_observation *seen, struct psc_place place)
{
    psc_memory_report *report = counter->mapper->report;
    const struct psc_access_site *site = psc_site_of(counter->mapper, seen);
    struct psc_report_type *type = report->types.items[place.type];
    struct psc_report_field *field = psc_report_field_at(type, place.offset);
    if (!detail_of(field))
        return -ENOMEM;

    const uint32_t waiting = sample->is_waiting ? counter->weight : 0;
    type->public.samples += counter->weight;
    type->public.memory_bound += waiting;
    field->public.samples += counter->weight;
    field->public.memory_bound += waiting;
    if (sample->is_from_hardware)
        report->facts.from_hardware += counter->weight;
    else if (seen->address_kind == PSC_ADDRESS_EXACT)
        report->facts.reconstructed += counter->weight;
    else
        report->facts.inferred += counter->weight;
    counter->mapper->types.items[place.type].lacks_addresses |= seen->address_kind < PSC_ADDRESS_NEXT;
    count_stats(counter, field->detail, sample, site);
    const struct psc_code_source *source = psc_source_of(counter->mapper, site->code);
    if (!source || count_function(counter, field->detail, source->function) < 0)
        return psc_negative_errno();
    return count_line(counter, &field->detail->sources,
                      (struct psc_sample_outcome){&type->public, &field->public, source->line, NULL}, sample);
}

/* Each field is marked once, however many of a sample's accesses it has. */
static void count_doubt(const struct psc_mapper *mapper, const struct psc_observed_sample *sample)
{
    struct psc_report_field *marked[2 * PSC_MAX_CANDIDATES + 1];
    size_t count = 0;
    const struct psc_observation *chosen = psc_chosen(mapper, sample);
    PSC_EACH_OBSERVATION (seen, mapper, sample) {
        const struct psc_place place = psc_place_of(mapper, sample, seen);
        if ((chosen ? seen != chosen : seen->role != PSC_ROLE_CANDIDATE) || place.type == PSC_NOWHERE)
            continue;
        struct psc_report_type *type = mapper->report->types.items[place.type];
        type->is_wanted = true;
        for (int side = 0; side < 2; side++) {
            size_t at = 0;
            marked[count] = psc_report_field_at(type, side ? place.other_offset : place.offset);
            while (marked[at] != marked[count])
                at++;
            if (at == count)
                marked[count++]->public.doubtful += psc_weight_of(mapper, sample);
        }
    }
}

static int count_sample(struct counter *counter, const struct psc_observed_sample *sample)
{
    const struct psc_mapper *mapper = counter->mapper;
    psc_memory_facts *facts = &mapper->report->facts;
    const struct psc_observation *seen = psc_chosen(mapper, sample);
    facts->memory_bound += sample->is_waiting ? counter->weight : 0;
    if (sample->choice == PSC_NO_CHOICE) {
        facts->no_access += counter->weight;
        return 0;
    }
    const struct psc_access_site *site =
        psc_site_of(mapper, seen ? seen : psc_observations_of(mapper, sample));
    const struct psc_place place = seen ? psc_place_of(mapper, sample, seen) : (struct psc_place){0};
    if (seen && place.type == PSC_NOWHERE && !sample->is_waiting &&
        (site->data.cause == PSC_UNTYPED_SPILL || site->data.cause == PSC_UNTYPED_CONSTANT)) {
        facts->no_access += counter->weight;
        facts->compiler_data += counter->weight;
        return 0;
    }
    if (seen && place.type == PSC_NOWHERE) {
        *(seen->address_kind == PSC_ADDRESS_EXACT ? &facts->unregistered : &facts->unresolved) +=
            counter->weight;
        return count_unplaced(counter, site->code, psc_untyped_text(site->data.cause), sample);
    }
    if (seen && (place.offset == place.other_offset ||
                 psc_report_field_at(mapper->report->types.items[place.type], place.offset) ==
                     psc_report_field_at(mapper->report->types.items[place.type], place.other_offset)))
        return count_field(counter, sample, seen, place);
    facts->unresolved += counter->weight;
    count_doubt(mapper, sample);
    return count_unplaced(counter, site->code, seen ? either_member : in_doubt, sample);
}

/* Samples of a type whose tag could not be told may be those of any of its tags. */
static void spread_doubt_over_tags(const struct psc_mapper *mapper)
{
    const psc_memory_report *report = mapper->report;
    for (size_t bare = mapper->analyzer ? mapper->analyzer->tagged.count : SIZE_MAX;
         bare < report->types.count; bare++) {
        const struct psc_report_type *from = report->types.items[bare];
        for (size_t i = 0; mapper->types.items[bare].lacks_addresses && i < mapper->analyzer->tagged.count;
             i++) {
            struct psc_report_type *to = report->types.items[i];
            for (size_t j = 0; to->public.type_name == from->public.type_name &&
                               to->fields.count == from->fields.count && j < to->fields.count;
                 j++)
                to->fields.items[j].public.doubtful += from->fields.items[j].public.samples;
        }
    }
}

/* One warning names the files that have a hundredth of the samples. */
static int warn_of_missing_debug_information(psc_memory_report *report)
{
    enum { MOST_NAMED = 5, LONGEST_PATH = 200 };
    char paths[MOST_NAMED * (LONGEST_PATH + sizeof ", ")];
    size_t named = 0, length = 0;
    const uint64_t enough = (report->facts.samples + 99) / 100;
    uint64_t *samples = psc_calloc(report->strings.strings.count, sizeof *samples);
    if (!samples)
        return -ENOMEM;
    PSC_EACH (unplaced, &report->unplaced) {
        const char *module = unplaced->source->module;
        uint64_t *sum = &samples[psc_strset_find(&report->strings, module)];
        if (unplaced->cause == psc_untyped_text(PSC_UNTYPED_NO_DEBUG_INFO) && *module == '/' &&
            *sum < enough && (*sum += unplaced->samples) >= enough && named < MOST_NAMED)
            length += (size_t)snprintf(paths + length, sizeof paths - length, "%s%.*s", named++ ? ", " : "",
                                       LONGEST_PATH, module);
    }
    free(samples);
    if (named == 0)
        return 0;
    return psc_warn(
        &report->warnings,
        "no types for code in %s, which has no debug information. Compile your own code with -g and "
        "do not strip it. For the rest, install the -dbgsym or -dbg package that `find-dbgsym-packages FILE` "
        "names, or on Fedora run `dnf debuginfo-install`",
        paths);
}

int psc_mapper_count(struct psc_mapper *mapper)
{
    struct counter counter = {.mapper = mapper};
    mapper->outcomes = psc_calloc(mapper->samples.count, sizeof *mapper->outcomes);
    int error = mapper->outcomes ? 0 : -ENOMEM;
    psc_stat_values_read(&counter.no_stats, NULL);
    for (size_t i = 0; error == 0 && i < mapper->samples.count; i++) {
        const struct psc_observed_sample *sample = &mapper->samples.items[i];
        psc_prefetch_instance(mapper, i, 1);
        counter.weight = psc_weight_of(mapper, sample);
        error =
            psc_is_counted(mapper, sample) ? count_sample(&counter, sample) : count_figures(&counter, sample);
    }
    for (size_t i = 0; error == 0 && i < mapper->undecoded.count; i++) {
        counter.weight = mapper->undecoded.items[i].weight;
        mapper->report->facts.unresolved += counter.weight;
        error = count_unplaced(&counter, mapper->undecoded.items[i].code, undecoded, NULL);
    }
    spread_doubt_over_tags(mapper);
    psc_array_release(&counter.slots);
    psc_map_release(&counter.slot_map);
    return error < 0 ? error : warn_of_missing_debug_information(mapper->report);
}

/* The observations go first, so that the list does not add to the peak of memory. */
int psc_mapper_list_counted(struct psc_mapper *mapper)
{
    psc_memory_report *report = mapper->report;
    psc_array_release(&mapper->observations);
    if (psc_array_reserve(&report->counted, mapper->samples.count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < mapper->samples.count; i++) {
        const struct psc_observed_sample *sample = &mapper->samples.items[i];
        if (mapper->outcomes[i])
            report->counted.items[report->counted.count++] =
                (struct psc_counted_sample){sample->time, mapper->threads.items[sample->thread].thread_id,
                                            (mapper->outcomes[i] - 1) & INT32_MAX, sample->is_waiting};
    }
    return 0;
}
