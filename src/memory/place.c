/* Which type of the report an access belongs to: that of its registered instance, or the code's own. */
#include "memory/mapper.h"

#include <inttypes.h>
#include <string.h>

enum { FEWEST_VOTES = 3 };

/* Where some addresses fell. The leader is found as in Boyer and Moore's majority vote. */
struct vote {
    uint32_t type;
    uint64_t offset;
    uint64_t lead, count;
};

/* Which members one site reaches in the instances. */
struct member_vote {
    struct vote vote;
    uint64_t words, all_words; /* a bit for each of the first 16 numbers that fit into the instance */
};

struct placer {
    struct psc_mapper *mapper;
    struct vote *site_votes; /* for the instance's type and the offset in it */
    struct member_vote *member_votes;
    struct vote *type_votes; /* by declared type: for the instance's, and how far into it that begins */
    uint32_t *declared;      /* by declared type: its own in the report, plus 1 */
    uint32_t *untagged;      /* by tagged type: the one without a tag in the report, plus 1 */
};

static void cast(struct vote *vote, uint32_t type, uint64_t offset)
{
    if (vote->lead == 0)
        *vote = (struct vote){type, offset, 0, vote->count};
    vote->lead += vote->type == type && vote->offset == offset ? 1 : (uint64_t)-1;
    vote->count++;
}

static bool is_unanimous(const struct vote *vote)
{
    return vote->count >= FEWEST_VOTES && 10 * vote->lead >= 9 * vote->count;
}

static const psc_type *registered_type(const struct psc_mapper *mapper, uint32_t type)
{
    return mapper->analyzer->tagged.items[type].type;
}

static const char *innermost_name(const char *name)
{
    const char *last = name;
    for (const char *at = name; *at; at++)
        if (*at == '.' || *at == ':')
            last = at + 1;
    return last;
}

static const struct psc_layout_member *member_at(const struct psc_data_type *type, uint64_t offset)
{
    const struct psc_layout_member *member = type->layout.members.items;
    for (size_t range = type->layout.members.count; range > 1; range -= range / 2)
        member += range / 2 * (member[range / 2].offset <= offset);
    return member;
}

/* Whether one of the two can lie within the other, with the accessed byte where both have it. */
static bool can_nest(const struct psc_mapper *mapper, struct psc_place place,
                     const struct psc_data_type *type, uint64_t offset, bool is_indexed)
{
    const psc_type *registered = registered_type(mapper, place.type);
    const psc_field *field =
        &psc_report_field_at(mapper->report->types.items[place.type], place.offset)->public;
    const struct psc_layout_member *member = member_at(type, offset);
    if (!member || field->is_hole || field->size >= type->size || member->size >= registered->size ||
        offset >= type->size)
        return true;
    if (registered->is_from_dwarf)
        return strstr(field->name, innermost_name(member->name)) ||
               strstr(member->name, innermost_name(field->name));
    const uint64_t after = type->size - offset, registered_after = registered->size - place.offset;
    return is_indexed || (offset <= place.offset && after <= registered_after) ||
           (offset >= place.offset && after >= registered_after);
}

static bool agrees(const struct psc_mapper *mapper, const struct psc_access_site *site,
                   struct psc_place place)
{
    const struct psc_data_ref *data = &site->data;
    if (!data->type || data->type->is_scalar || site->is_block)
        return true;
    return can_nest(mapper, place, data->type, data->offset, data->is_indexed) ||
           can_nest(mapper, place, data->type, data->other_offset, data->is_indexed) ||
           (data->outer && can_nest(mapper, place, data->outer, data->outer_offset, data->is_indexed));
}

/* With its index lost, an access has a field if the stride steps over whole instances or stays in one member.
 */
static bool base_tells_field(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                             const struct psc_observation *seen, struct psc_place place)
{
    const struct psc_access_site *site = psc_site_of(mapper, seen);
    const psc_type *type = registered_type(mapper, place.type);
    const psc_field *field =
        &psc_report_field_at(mapper->report->types.items[place.type], place.offset)->public;
    if (site->stride % type->size != 0)
        return !field->is_hole && site->stride >= site->width && field->size > site->stride &&
               field->size % site->stride == 0;
    const struct psc_instance_index *index = &mapper->indexes.items[psc_log_of(mapper, sample, seen)];
    const struct psc_log_entry *entry = &index->entries[seen->instance];
    const bool has_sequel =
        seen->instance + 1 < index->count && entry[1].start == psc_entry_end(index, entry) &&
        entry[1].tagged != PSC_RETIREMENT && registered_type(mapper, entry[1].tagged) == type;
    return has_sequel ? type->tag_count == 1 : psc_entry_count(index, entry) > 1;
}

static void vote_on_member(struct member_vote *members, const struct psc_report_type *type, uint64_t offset,
                           uint32_t width)
{
    const uint64_t words = type->public.size / width;
    cast(&members->vote, 0, psc_report_field_at(type, offset)->public.offset);
    members->words |= UINT64_C(1) << offset / width % 16;
    members->all_words |= (UINT64_C(1) << (words < 16 ? words : 16)) - 1;
}

static void hold_vote(struct placer *placer, const struct psc_observed_sample *sample,
                      struct psc_observation *seen)
{
    const struct psc_mapper *mapper = placer->mapper;
    const struct psc_access_site *site = psc_site_of(mapper, seen);
    struct psc_place place = {.type = PSC_NOWHERE};
    if (seen->instance != PSC_NOWHERE) {
        place = psc_instance_place(mapper, sample, seen);
        if (seen->address_kind == PSC_ADDRESS_BASE && !base_tells_field(mapper, sample, seen, place)) {
            seen->instance = PSC_NOWHERE;
            return;
        }
        if (site->data.type && site->width)
            vote_on_member(&placer->member_votes[seen->site], mapper->report->types.items[place.type],
                           place.offset, site->width);
        if (!agrees(mapper, site, place))
            place = (struct psc_place){.type = PSC_NOWHERE};
    } else if (seen->address_kind < PSC_ADDRESS_NEXT) {
        return;
    }
    cast(&placer->site_votes[seen->site], place.type, place.offset);
    if (site->data.type && !site->data.type->is_scalar && !site->data.is_indexed && !site->is_block &&
        site->data.offset == site->data.other_offset)
        cast(&placer->type_votes[site->data.type->id], place.type,
             place.type == PSC_NOWHERE ? 0 : place.offset - site->data.offset);
}

static int64_t note_type(struct psc_mapper *mapper, const struct psc_report_type *type)
{
    if (!type || psc_array_push(&mapper->types, (struct psc_type_state){0}) < 0)
        return -ENOMEM;
    return (int64_t)type->position;
}

static int add_registered_types(struct placer *placer)
{
    struct psc_mapper *mapper = placer->mapper;
    PSC_EACH (tagged, &mapper->analyzer->tagged) {
        struct psc_report_type *type = psc_report_add_registered(mapper->report, tagged->type, tagged->tag);
        if (note_type(mapper, type) < 0)
            return -ENOMEM;
        type->public.instances = tagged->instances;
        type->is_wanted = tagged->instances > 0;
    }
    return 0;
}

/* Instances whose tag is not known count for the bare type. */
static int64_t untagged_type(struct placer *placer, uint32_t tagged)
{
    struct psc_mapper *mapper = placer->mapper;
    const psc_type *type = registered_type(mapper, tagged);
    uint32_t first = PSC_NOWHERE;
    if (placer->untagged[tagged])
        return placer->untagged[tagged] - 1;
    for (uint32_t i = 0; i < mapper->analyzer->tagged.count; i++)
        if (registered_type(mapper, i) == type && !*mapper->analyzer->tagged.items[i].tag)
            first = i;
    const int64_t found =
        first != PSC_NOWHERE ? first : note_type(mapper, psc_report_add_registered(mapper->report, type, ""));
    for (uint32_t i = 0; found >= 0 && i < mapper->analyzer->tagged.count; i++)
        if (registered_type(mapper, i) == type)
            placer->untagged[i] = (uint32_t)found + 1;
    return found;
}

static bool has_name(const psc_type *registered, const struct psc_data_type *type)
{
    const char *space = strchr(registered->name, ' ');
    return strcmp(registered->name, type->name) == 0 || (space && strcmp(space + 1, type->name) == 0);
}

/* The tagged type that is `type` under the same name or another, or PSC_NOWHERE. */
static uint32_t registered_as(const struct placer *placer, const struct psc_data_type *type)
{
    const struct psc_mapper *mapper = placer->mapper;
    const struct vote *vote = &placer->type_votes[type->id];
    if (!mapper->analyzer || type->is_scalar)
        return PSC_NOWHERE;
    if (is_unanimous(vote) && vote->type != PSC_NOWHERE && vote->offset == 0 &&
        registered_type(mapper, vote->type)->size == type->size)
        return vote->type;
    for (uint32_t i = 0; i < mapper->analyzer->tagged.count; i++)
        if (registered_type(mapper, i)->size == type->size && has_name(registered_type(mapper, i), type))
            return i;
    return PSC_NOWHERE;
}

static int describe_declaration(struct psc_mapper *mapper, uint32_t position,
                                const struct psc_data_type *declared)
{
    psc_type_usage *type = &mapper->report->types.items[position]->public;
    mapper->types.items[position].declared = declared;
    type->line = declared->line;
    type->file = declared->file ? psc_strset_intern(&mapper->report->strings, declared->file) : NULL;
    return declared->file && !type->file ? -ENOMEM : 0;
}

static int64_t declared_type(struct placer *placer, const struct psc_data_type *type)
{
    struct psc_mapper *mapper = placer->mapper;
    if (placer->declared[type->id])
        return placer->declared[type->id] - 1;
    const uint32_t tagged = registered_as(placer, type);
    const int64_t found = tagged != PSC_NOWHERE
                              ? untagged_type(placer, tagged)
                              : note_type(mapper, psc_report_add_declared(mapper->report, type));
    if (found < 0 || describe_declaration(mapper, (uint32_t)found, type) < 0)
        return -ENOMEM;
    for (uint32_t i = 0; tagged != PSC_NOWHERE && i < mapper->analyzer->tagged.count; i++)
        if (placer->untagged[i] == found + 1 && describe_declaration(mapper, i, type) < 0)
            return -ENOMEM;
    placer->declared[type->id] = (uint32_t)found + 1;
    return found;
}

/* A copy of several members counts for the one that it has most of. */
static uint64_t bulk_of_block(const struct psc_report_type *type, const struct psc_access_site *site)
{
    const uint64_t start = site->data.offset, end = start + site->width;
    uint64_t best = start, most = 0;
    for (const struct psc_report_field *field = psc_report_field_at(type, start);
         field < type->fields.items + type->fields.count && field->public.offset < end; field++) {
        const uint64_t from = field->public.offset > start ? field->public.offset : start;
        const uint64_t until =
            field->public.offset + field->public.size < end ? field->public.offset + field->public.size : end;
        if (!field->public.is_hole && until > from && until - from > most) {
            best = from;
            most = until - from;
        }
    }
    return best;
}

/* An array of numbers does not lie across the members of a struct. Without an index, the instruction may be
 * that of a function which is handed one member or another, unless it reaches every word. */
static bool indexes_across_members(const struct psc_access_site *site, const struct member_vote *members)
{
    const struct psc_data_type *type = site->data.type;
    const bool reaches_all =
        members->all_words && members->words == members->all_words && members->words >= 0xf;
    return type && type->is_scalar && !type->is_bytes && !site->is_block && site->width == type->size &&
           (site->has_index || reaches_all) && members->vote.count >= 20 &&
           100 * members->vote.lead < 96 * members->vote.count;
}

static int place_site(struct placer *placer, uint32_t index)
{
    struct psc_mapper *mapper = placer->mapper;
    struct psc_access_site *site = &mapper->sites.items[index];
    const struct psc_data_type *type = site->data.type;
    const int64_t own = type ? declared_type(placer, type) : PSC_NOWHERE;
    if (own < 0)
        return -ENOMEM;
    site->type = site->type_if_lost = (uint32_t)own;
    site->offset =
        type && site->is_block ? bulk_of_block(mapper->report->types.items[own], site) : site->data.offset;
    site->offset_if_lost = site->offset;
    site->distrusts_instances = indexes_across_members(site, &placer->member_votes[index]);
    if (site->distrusts_instances)
        return 0;

    const struct vote *vote = &placer->site_votes[index],
                      *of_type = type ? &placer->type_votes[type->id] : NULL;
    if (is_unanimous(vote) && vote->type != PSC_NOWHERE) {
        site->type_if_lost = vote->type;
        site->offset_if_lost = vote->offset;
    } else if (of_type && is_unanimous(of_type) && of_type->type != PSC_NOWHERE &&
               registered_type(mapper, of_type->type)->tag_count == 1 &&
               site->offset + of_type->offset < registered_type(mapper, of_type->type)->size) {
        site->type_if_lost = of_type->type;
        site->offset_if_lost += of_type->offset;
    }
    return 0;
}

/* Takes an observation out of an instance that the code's own type contradicts. */
static int check_registration(struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                              struct psc_observation *seen)
{
    const struct psc_access_site *site = psc_site_of(mapper, seen);
    if (!site->data.type || seen->instance == PSC_NOWHERE)
        return 0;
    const struct psc_place place = psc_instance_place(mapper, sample, seen);
    const bool is_believed = !site->distrusts_instances && agrees(mapper, site, place);
    psc_memory_facts *facts = &mapper->report->facts;
    if (!is_believed) {
        seen->instance = PSC_NOWHERE;
        seen->is_in_every_process = false;
    }
    if (seen != psc_waited_for(mapper, sample))
        return 0;
    facts->confirmed += is_believed;
    if (is_believed || ++facts->contradicted != 1 + facts->samples / 100)
        return 0;
    return psc_warn(
        &mapper->report->warnings,
        "memory that is registered as '%.200s' is used by the code as '%.200s', and is counted as that; "
        "retire instances before their memory is freed",
        registered_type(mapper, place.type)->name, site->data.type->name);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void note_start(struct psc_type_state *type, uint64_t start)
{
    if (type->start_count++ == 0)
        type->first_start = start;
    const uint64_t distance =
        start > type->first_start ? start - type->first_start : type->first_start - start;
    type->spacing = greatest_common_divisor(distance, type->spacing);
    type->starts[start % PSC_LINE_SIZE]++;
}

static void describe_starts(psc_type_usage *type, const struct psc_type_state *state)
{
    double lines = 0;
    for (uint32_t offset = 0; offset < PSC_LINE_SIZE; offset++) {
        const uint64_t spanned = (offset + type->size + PSC_LINE_SIZE - 1) / PSC_LINE_SIZE;
        lines += (double)state->starts[offset] * (double)spanned;
        if (state->starts[offset] > state->starts[type->line_offset])
            type->line_offset = offset;
    }
    type->line_offset_share = state->starts[type->line_offset] / (double)state->start_count;
    type->mean_lines = lines / (double)state->start_count;
}

/* Some thousands of instances tell how all of them lie. */
static void find_starts(struct psc_mapper *mapper)
{
    enum { ENOUGH = 4096 };
    const size_t step = 1 + mapper->samples.count / (16 * (size_t)ENOUGH);
    for (size_t i = 0; i < mapper->samples.count; i += step) {
        const struct psc_observed_sample *sample = &mapper->samples.items[i];
        psc_prefetch_instance(mapper, i, step);
        PSC_EACH_OBSERVATION (seen, mapper, sample) {
            const struct psc_place place = psc_place_of(mapper, sample, seen);
            const struct psc_data_ref *data = &psc_site_of(mapper, seen)->data;
            if (place.start && seen->role != PSC_ROLE_SOMETIMES &&
                (seen->instance != PSC_NOWHERE || data->offset == data->other_offset))
                note_start(&mapper->types.items[place.type], place.start);
        }
    }
    for (size_t i = 0; i < mapper->types.count; i++)
        if (mapper->types.items[i].start_count > 0)
            describe_starts(&mapper->report->types.items[i]->public, &mapper->types.items[i]);
}

static int place_all(struct placer *placer)
{
    struct psc_mapper *mapper = placer->mapper;
    bool has_types = false;
    if (mapper->analyzer && add_registered_types(placer) < 0)
        return -ENOMEM;
    PSC_EACH (site, &mapper->sites)
        has_types |= site->data.type != NULL;
    /* Addresses from the hardware are never lost, so without types there is nothing to vote on. */
    const bool votes = mapper->analyzer && (has_types || mapper->joins.count > 0);
    for (size_t i = 0; votes && i < mapper->samples.count; i++)
        PSC_EACH_OBSERVATION (seen, mapper, &mapper->samples.items[i])
            hold_vote(placer, &mapper->samples.items[i], seen);
    for (uint32_t i = 0; i < mapper->sites.count; i++)
        if (place_site(placer, i) < 0)
            return -ENOMEM;
    for (size_t i = 0; votes && i < mapper->samples.count; i++)
        PSC_EACH_OBSERVATION (seen, mapper, &mapper->samples.items[i])
            if (check_registration(mapper, &mapper->samples.items[i], seen) < 0)
                return -ENOMEM;
    find_starts(mapper);
    return 0;
}

int psc_mapper_place(struct psc_mapper *mapper)
{
    size_t declared = 0;
    PSC_EACH (site, &mapper->sites)
        if (site->data.type && site->data.type->id >= declared)
            declared = site->data.type->id + 1;
    struct placer placer = {
        mapper,
        psc_calloc(mapper->sites.count, sizeof(struct vote)),
        psc_calloc(mapper->sites.count, sizeof(struct member_vote)),
        psc_calloc(declared, sizeof(struct vote)),
        psc_calloc(declared, sizeof(uint32_t)),
        psc_calloc(mapper->analyzer ? mapper->analyzer->tagged.count : 0, sizeof(uint32_t))};
    const bool has_all =
        placer.site_votes && placer.member_votes && placer.type_votes && placer.declared && placer.untagged;
    const int error = has_all ? place_all(&placer) : -ENOMEM;
    free(placer.site_votes);
    free(placer.member_votes);
    free(placer.type_votes);
    free(placer.declared);
    free(placer.untagged);
    return error;
}

static bool can_start_at(const struct psc_type_state *type, uint64_t start)
{
    const uint64_t distance =
        start > type->first_start ? start - type->first_start : type->first_start - start;
    return type->start_count < 16 || type->spacing == 0 || distance % type->spacing == 0;
}

struct psc_place psc_place_of(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                              const struct psc_observation *seen)
{
    if (seen->instance != PSC_NOWHERE)
        return psc_instance_place(mapper, sample, seen);
    const struct psc_access_site *site = psc_site_of(mapper, seen);
    const uint64_t apart = site->data.other_offset - site->data.offset;
    if (seen->address_kind < PSC_ADDRESS_NEXT)
        return (struct psc_place){site->type_if_lost, site->offset_if_lost, site->offset_if_lost + apart, 0};

    struct psc_place place = {site->type, site->offset, site->offset + apart, 0};
    if (site->type == PSC_NOWHERE || site->data.is_indexed || site->is_block)
        return place;
    /* Where one instruction serves two members, the way that the instances lie may rule one out. */
    const struct psc_type_state *type = &mapper->types.items[site->type];
    if (apart && !can_start_at(type, seen->address - place.offset))
        place.offset = place.other_offset;
    else if (apart && !can_start_at(type, seen->address - place.other_offset))
        place.other_offset = place.offset;
    place.start = place.offset == place.other_offset ? seen->address - place.offset : 0;
    return place;
}
