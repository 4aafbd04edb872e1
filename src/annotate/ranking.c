/* The first pass: which functions to annotate. */
#include "annotate/annotation.h"

#include "profile/profile.h"

#include <string.h>

struct function_key {
    const psc_annotation *annotation;
    const struct psc_annotated_function *wanted;
};

static bool is_function(const void *context, uint32_t index)
{
    const struct function_key *key = context;
    const struct psc_annotated_function *function = &key->annotation->functions.items[index];
    return function->module == key->wanted->module && function->start == key->wanted->start &&
           function->event == key->wanted->event;
}

static struct psc_annotated_function *add_function(psc_annotation *annotation, uint32_t hash,
                                                   struct psc_annotated_function function,
                                                   const psc_frame *frame)
{
    char *label = frame->function ? NULL : psc_frame_label(frame);
    function.name = label ? psc_pass_intern(annotation->pass, label) : frame->function;
    free(label);
    if (!function.name || psc_array_push(&annotation->functions, function) < 0 ||
        psc_map_add(&annotation->function_index, hash, annotation->functions.count - 1) < 0)
        return NULL;
    return &annotation->functions.items[annotation->functions.count - 1];
}

struct psc_annotated_function *psc_annotation_function_of(psc_annotation *annotation,
                                                          const psc_sample *sample, uint32_t *site)
{
    struct psc_resolver *resolver = psc_pass_resolver(annotation->pass);
    const int64_t index = psc_resolver_sampled_site(resolver, sample);
    if (index < 0 || psc_resolver_describe_caller(resolver, *site = (uint32_t)index) < 0)
        return NULL;
    const struct psc_site *described = &resolver->sites.items[index];
    const psc_frame *frame = &described->frames[described->frame_count - 1];
    const struct psc_annotated_function wanted = {.module = frame->module,
                                                  .event = annotation->event_indexes[sample->event_index],
                                                  .start = frame->module_offset - frame->function_offset};
    const uint32_t hash = psc_hash_u64(wanted.start, wanted.event);
    const uint32_t found = psc_map_find(&annotation->function_index, hash, is_function,
                                        &(struct function_key){annotation, &wanted});
    return found == PSC_MAP_NONE ? add_function(annotation, hash, wanted, frame)
                                 : &annotation->functions.items[found];
}

/* Template arguments may be left out of `wanted` at any point. So may parameters, and a suffix such as the
 * ".isra.0" of a compiler's copy. */
static bool starts_with_name(const char *name, const char *wanted)
{
    for (int depth = 0; *name; name++) {
        if (depth == 0 && *name == *wanted)
            wanted++;
        else if (*name == '<' || depth > 0)
            depth += (*name == '<') - (*name == '>');
        else
            break;
    }
    return !*wanted && (!*name || strchr("(.[@ ", *name));
}

/* A name starts after a scope or a return type, but not within another's arguments. */
static bool has_name(const char *name, const char *wanted)
{
    int depth = 0;
    for (const char *at = name; at && *at; at++) {
        if (depth == 0 && (at == name || at[-1] == ':' || at[-1] == ' ') && starts_with_name(at, wanted))
            return true;
        depth += (*at == '<' || *at == '(') - (depth > 0 && (*at == '>' || *at == ')'));
    }
    return false;
}

static bool is_wanted(const psc_annotation *annotation, const struct psc_annotated_function *function,
                      uint32_t index)
{
    const char *wanted = annotation->options.function;
    const struct psc_site *site = &psc_pass_resolver(annotation->pass)->sites.items[index];
    for (uint32_t i = 0; wanted && i + 1 < site->frame_count; i++)
        if (has_name(site->frames[i].function, wanted))
            return true;
    return !wanted || has_name(function->name, wanted);
}

static int count_samples(psc_annotation *annotation)
{
    for (const psc_sample *sample; (sample = psc_pass_next(annotation->pass));) {
        uint32_t site;
        struct psc_annotated_function *function = psc_annotation_function_of(annotation, sample, &site);
        if (!function)
            return psc_negative_errno();
        psc_sample_sum_add(&annotation->events.items[function->event].sampled, psc_sample_sum_of(sample));
        psc_sample_sum_add(&function->sampled, psc_sample_sum_of(sample));
        if (is_wanted(annotation, function, site))
            psc_sample_sum_add(&function->named, psc_sample_sum_of(sample));
    }
    return psc_pass_error(annotation->pass);
}

static int compare_functions(const void *left, const void *right)
{
    const struct psc_annotated_function *a = *(struct psc_annotated_function *const *)left;
    const struct psc_annotated_function *b = *(struct psc_annotated_function *const *)right;
    if (a->named.weight != b->named.weight)
        return a->named.weight > b->named.weight ? -1 : 1;
    return a < b ? -1 : 1;
}

static void choose(struct psc_annotated_event *event, size_t limit)
{
    if (event->chosen.count)
        qsort(event->chosen.items, event->chosen.count, sizeof(void *), compare_functions);
    for (; event->chosen.count > limit; event->omitted++)
        event->omitted_weight += event->chosen.items[--event->chosen.count]->sampled.weight;
    PSC_EACH (function, &event->chosen)
        (*function)->is_chosen = true;
}

int psc_annotation_rank(psc_annotation *annotation)
{
    const char *wanted = annotation->options.function;
    psc_pass_resolver(annotation->pass)->options.inlined_frames = true;
    const int error = count_samples(annotation);
    if (error)
        return error;
    bool is_found = !wanted;
    PSC_EACH (function, &annotation->functions) {
        is_found |= function->named.samples > 0;
        if (function->named.samples &&
            psc_array_push(&annotation->events.items[function->event].chosen, function) < 0)
            return -ENOMEM;
    }
    PSC_EACH (event, &annotation->events)
        choose(event, annotation->options.max_functions);
    return is_found
               ? 0
               : psc_fail(ENOENT,
                          "no sample is in a function called '%s'; `perfscope report --inline` lists those "
                          "that have samples",
                          wanted);
}
