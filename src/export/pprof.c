/* Google's profile.proto. Its lists may be written interleaved, so each entry goes out when first needed. */
#include "export/profile.h"
#include "export/protobuf.h"

#include <string.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* Something that has been written, known by up to two words. Its id is its index plus one. */
struct identity {
    uint64_t first, second;
};

struct written {
    PSC_ARRAY(struct identity) all;
    struct psc_map index;
};

struct encoder {
    const psc_profile *profile;
    struct psc_message out;
    struct psc_message entry, sample, location, part; /* under construction; `entry` only for a moment */
    struct written mappings, functions, locations;
    uint64_t string_count;
    struct written texts;             /* of labels */
    PSC_ARRAY(uint64_t) text_strings; /* the index of each among the strings */
};

struct identity_key {
    const struct identity *all;
    struct identity identity;
};

static bool has_identity(const void *key, uint32_t index)
{
    const struct identity_key *wanted = key;
    return wanted->all[index].first == wanted->identity.first &&
           wanted->all[index].second == wanted->identity.second;
}

/* Sets `*id`, and returns whether this is the first sight. */
static bool is_new(struct encoder *encoder, struct written *written, struct identity identity, uint64_t *id)
{
    const uint32_t hash = psc_hash_u64(identity.first, psc_hash_u64(identity.second, 0));
    const uint32_t index = psc_map_find(&written->index, hash, has_identity,
                                        &(struct identity_key){written->all.items, identity});
    *id = (index == PSC_MAP_NONE ? written->all.count : index) + 1;
    if (index != PSC_MAP_NONE)
        return false;
    if (psc_array_push(&written->all, identity) < 0 || psc_map_add(&written->index, hash, *id - 1) < 0)
        encoder->out.is_incomplete = true;
    return true;
}

static uint64_t add_string(struct encoder *encoder, const char *string)
{
    psc_message_string(&encoder->out, PROFILE_STRING, string);
    return encoder->string_count++;
}

/* Takes `string`, which is NULL if it could not be made. */
static uint64_t add_made_string(struct encoder *encoder, char *string)
{
    encoder->out.is_incomplete |= !string;
    const uint64_t index = add_string(encoder, string ? string : "");
    free(string);
    return index;
}

/* A mapping starts at 0, so that an address is an offset in the file, whichever process ran it. */
static uint64_t add_mapping(struct encoder *encoder, const struct psc_module *module)
{
    uint64_t id;
    if (!is_new(encoder, &encoder->mappings, (struct identity){(uintptr_t)module, 0}, &id))
        return id;
    struct psc_message *entry = &encoder->entry;
    const struct psc_build_id *build_id =
        module->binary ? &module->binary->image.build_id : &module->build_id;
    psc_message_number(entry, MAPPING_ID, id);
    psc_message_number(entry, MAPPING_LIMIT, UINT64_MAX);
    psc_message_number(entry, MAPPING_FILE, add_string(encoder, module->path));
    psc_message_number(entry, MAPPING_BUILD_ID, add_string(encoder, psc_build_id_text(build_id).digits));
    psc_message_number(entry, MAPPING_HAS_FUNCTIONS, true);
    psc_message_move(&encoder->out, PROFILE_MAPPING, entry);
    return id;
}

static uint64_t add_function(struct encoder *encoder, const psc_frame *frame)
{
    const struct identity identity =
        frame->function
            ? (struct identity){(uintptr_t)frame->function, (uintptr_t)frame->file}
            : (struct identity){(uintptr_t)frame->module, frame->module_offset - frame->function_offset};
    uint64_t id;
    if (!is_new(encoder, &encoder->functions, identity, &id))
        return id;
    struct psc_message *entry = &encoder->entry;
    psc_message_number(entry, FUNCTION_ID, id);
    psc_message_number(entry, FUNCTION_NAME,
                       frame->function ? add_string(encoder, frame->function)
                                       : add_made_string(encoder, psc_frame_label(frame)));
    if (frame->file)
        psc_message_number(entry, FUNCTION_FILE, add_string(encoder, frame->file));
    psc_message_move(&encoder->out, PROFILE_FUNCTION, entry);
    return id;
}

static uint64_t add_location(struct encoder *encoder, uint32_t index)
{
    uint64_t id;
    if (!is_new(encoder, &encoder->locations, (struct identity){index, 0}, &id))
        return id;
    const struct psc_site *site = &encoder->profile->resolver->sites.items[index];
    struct psc_message *location = &encoder->location;
    psc_message_number(location, LOCATION_ID, id);
    psc_message_number(location, LOCATION_MAPPING, add_mapping(encoder, site->module));
    psc_message_number(location, LOCATION_ADDRESS, site->offset);
    for (size_t i = 0; i < site->frame_count; i++) {
        const uint64_t function = add_function(encoder, &site->frames[i]);
        psc_message_number(&encoder->entry, LINE_FUNCTION, function);
        psc_message_number(&encoder->entry, LINE_NUMBER, site->frames[i].line);
        psc_message_move(location, LOCATION_LINE, &encoder->entry);
    }
    psc_message_move(&encoder->out, PROFILE_LOCATION, location);
    return id;
}

/* `text` is known by its address. */
static uint64_t add_text(struct encoder *encoder, const char *text)
{
    uint64_t id;
    if (is_new(encoder, &encoder->texts, (struct identity){(uintptr_t)text, 0}, &id) &&
        psc_array_push(&encoder->text_strings, add_string(encoder, text)) < 0)
        encoder->out.is_incomplete = true;
    return encoder->out.is_incomplete ? 0 : encoder->text_strings.items[id - 1];
}

/* It has the text, or else the number, or is left out if that is not known. */
static void add_label(struct encoder *encoder, const char *key, const char *text, int32_t number)
{
    if (!text && number < 0)
        return;
    psc_message_number(&encoder->entry, LABEL_KEY, add_text(encoder, key));
    psc_message_number(&encoder->entry, text ? LABEL_TEXT : LABEL_NUMBER,
                       text ? add_text(encoder, text) : (uint64_t)number);
    psc_message_move(&encoder->sample, SAMPLE_LABEL, &encoder->entry);
}

static void add_labels(struct encoder *encoder, const struct psc_context *context)
{
    add_label(encoder, "comm", context->command, PSC_UNKNOWN);
    add_label(encoder, "label", context->label, PSC_UNKNOWN);
    add_label(encoder, "pid", NULL, context->process);
    add_label(encoder, "tid", NULL, context->thread);
    add_label(encoder, "cpu", NULL, context->cpu);
}

static void add_sample(struct encoder *encoder, const struct psc_profile_view *view,
                       const struct psc_event_profile *event, const struct psc_stack_node *leaf)
{
    for (const struct psc_stack_node *node = leaf; node != event->stacks.items;
         node = &event->stacks.items[node->parent]) {
        if (node->site & PSC_CONTEXT_SITE)
            add_labels(encoder, &encoder->profile->contexts.items[node->site & ~PSC_CONTEXT_SITE]);
        else
            psc_message_varint(&encoder->part, add_location(encoder, node->site));
    }
    psc_message_move(&encoder->sample, SAMPLE_LOCATIONS, &encoder->part);

    PSC_EACH (other, view) {
        if (other->weighting != PSC_WEIGH_SAMPLES)
            psc_message_varint(&encoder->part, other == event ? leaf->samples : 0);
        psc_message_varint(&encoder->part, other == event ? leaf->weight : 0);
    }
    psc_message_move(&encoder->sample, SAMPLE_VALUES, &encoder->part);
    psc_message_move(&encoder->out, PROFILE_SAMPLE, &encoder->sample);
}

static void add_type(struct encoder *encoder, unsigned field, uint64_t name, const char *unit)
{
    psc_message_number(&encoder->entry, TYPE_NAME, name);
    psc_message_number(&encoder->entry, TYPE_UNIT, add_string(encoder, unit));
    psc_message_move(&encoder->out, field, &encoder->entry);
}

/* Each event has its count of samples and then, under its own name, its weight. */
static void add_types(struct encoder *encoder, const struct psc_profile_view *view)
{
    if (!view->count)
        add_type(encoder, PROFILE_SAMPLE_TYPE, add_string(encoder, "samples"), "count");
    PSC_EACH (event, view) {
        const psc_profile_event *summary = &event->summary;
        if (event->weighting != PSC_WEIGH_SAMPLES) {
            char *name = view->count > 1 ? psc_strprintf("%s_samples", summary->name) : psc_strdup("samples");
            add_type(encoder, PROFILE_SAMPLE_TYPE, add_made_string(encoder, name), "count");
        }
        const uint64_t name = add_string(encoder, summary->name);
        const bool is_count = strcmp(summary->unit, "samples") == 0 || strcmp(summary->unit, "events") == 0;
        const char *unit = is_count ? "count" : summary->unit;
        add_type(encoder, PROFILE_SAMPLE_TYPE, name, unit);
        if (event != view->items)
            continue;
        psc_message_number(&encoder->out, PROFILE_DEFAULT_SAMPLE_TYPE, name);
        add_type(encoder, PROFILE_PERIOD_TYPE, name, unit); /* profile stores file their series under it */
        psc_message_number(&encoder->out, PROFILE_PERIOD, summary->weight / summary->samples);
    }
}

/* Viewers take the first mapping for the program, so that of the top function in a program goes first. */
static void add_main_mapping(struct encoder *encoder, const struct psc_event_profile *event)
{
    const psc_function *top = NULL;
    PSC_EACH (row, &event->tree.rows) {
        const psc_function *function = &row->function;
        if (psc_code_kind(function) == CODE_PROGRAM && (!top || function->self > top->self))
            top = function;
    }
    const char *path = top ? top->module : NULL;
    PSC_EACH (module, &encoder->profile->resolver->modules.all) {
        if ((*module)->path == path)
            add_mapping(encoder, *module);
    }
}

static void encode(struct encoder *encoder, const struct psc_profile_view *view)
{
    const psc_recording_facts *facts = psc_recording_describe(view->profile->recording);
    add_string(encoder, "");
    add_types(encoder, view);
    if (view->count)
        add_main_mapping(encoder, view->items);
    psc_message_number(&encoder->out, PROFILE_DURATION, facts->last_time - facts->first_time);
    if (facts->lost) {
        char *comment = psc_strprintf("records lost: %llu", (unsigned long long)facts->lost);
        psc_message_number(&encoder->out, PROFILE_COMMENT, add_made_string(encoder, comment));
    }
    PSC_EACH (event, view) {
        PSC_EACH (node, &event->stacks) {
            if (node->samples && !encoder->out.is_incomplete)
                add_sample(encoder, view, event, node);
        }
    }
}

int psc_write_pprof(const struct psc_profile_view *view, struct psc_text *text)
{
    struct encoder encoder = {.profile = view->profile};
    encode(&encoder, view);
    const int error = psc_message_write_gzip(&encoder.out, text);

    struct psc_message *messages[] = {&encoder.out, &encoder.entry, &encoder.sample, &encoder.location,
                                      &encoder.part};
    for (size_t i = 0; i < PSC_COUNT_OF(messages); i++)
        psc_array_release(messages[i]);
    struct written *lists[] = {&encoder.mappings, &encoder.functions, &encoder.locations, &encoder.texts};
    psc_array_release(&encoder.text_strings);
    for (size_t i = 0; i < PSC_COUNT_OF(lists); i++) {
        psc_array_release(&lists[i]->all);
        psc_map_release(&lists[i]->index);
    }
    return error;
}
