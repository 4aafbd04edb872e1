/* The second pass: the instructions of the chosen functions, their samples, and what they access. */
#include "annotate/annotation.h"

#include "base/number.h"
#include "insn/cfg.h"
#include "recording/access.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

enum { TEXT_SIZE = 1024 };

struct lister {
    psc_annotation *annotation;
    struct psc_resolver *resolver;
    struct psc_access_finder *finder;
    const psc_sample *sample;
    struct psc_annotated_function *function;
    uint64_t start; /* of the function, in the sample's process */
};

static int keep(const struct lister *lister, const char *text, const char **kept)
{
    *kept = text && *text ? psc_pass_intern(lister->annotation->pass, text) : NULL;
    return *kept || !text || !*text ? 0 : -ENOMEM;
}

/* "left|right" for either of two members, and "x..z" for all that one access covers. */
static void name_fields(const struct psc_access *access, char *text)
{
    const struct psc_data_ref *data = &access->data;
    const bool is_either = data->other_offset != data->offset;
    const char *first = psc_data_type_member(data->type, data->offset);
    const char *last = psc_data_type_member(
        data->type, is_either || access->width == 0 ? data->other_offset : data->offset + access->width - 1);
    first = first ? first : "?";
    const bool is_one = !last || strcmp(first, last) == 0;
    psc_snprintf(text, TEXT_SIZE, "%s%s%s", first, is_one ? "" : is_either ? "|" : "..", is_one ? "" : last);
}

static int describe_access(const struct lister *lister, const struct psc_access *access,
                           struct psc_annotated_access *described)
{
    const struct psc_data_type *type = access->data.type;
    const char *variable = access->data.variable;
    char field[TEXT_SIZE] = "", label[2 * TEXT_SIZE];
    if (!type) {
        psc_snprintf(label, sizeof label, "(%s)", psc_untyped_text(access->data.cause));
    } else if (type->is_scalar) {
        psc_snprintf(label, sizeof label, "%s", type->name);
    } else {
        name_fields(access, field);
        psc_snprintf(label, sizeof label, "%s.%s%s%s", type->name, field, variable ? " of " : "",
                     variable ? variable : "");
    }
    *described = (struct psc_annotated_access){.reads = access->reads, .writes = access->writes};
    return keep(lister, type ? type->name : NULL, &described->type) ||
                   keep(lister, field, &described->field) || keep(lister, variable, &described->variable) ||
                   keep(lister, label, &described->label)
               ? -ENOMEM
               : 0;
}

static int find_origin(const struct lister *lister, uint64_t offset, struct psc_code_origin *origin)
{
    const int64_t index =
        psc_resolver_site(lister->resolver, lister->sample->process_id, lister->start + offset);
    const int error = index < 0 ? (int)index : psc_resolver_describe(lister->resolver, (uint32_t)index);
    if (error)
        return error;
    const struct psc_site *site = &lister->resolver->sites.items[index];
    const psc_frame *own = site->frames, *caller = own, *end = own + site->frame_count;
    while (caller < end && psc_is_system_header(caller->file))
        caller++;
    caller = caller < end && caller->file ? caller : own;
    *origin = (struct psc_code_origin){.own.line = own->line,
                                       .caller.line = caller->line,
                                       .inlined = own->is_inlined ? own->function : NULL};
    return keep(lister, own->file, &origin->own.file) || keep(lister, caller->file, &origin->caller.file)
               ? -ENOMEM
               : 0;
}

/* Adds the instruction at `*offset` and moves on. 1, 0 if there is none, or a negative errno. */
static int add_decoded(const struct lister *lister, struct psc_binary *binary, uint64_t address,
                       uint64_t *offset)
{
    struct psc_disassembly decoded;
    struct psc_annotated_instruction added = {.address = address, .offset = *offset};
    int error = psc_access_disassemble(lister->finder, binary, address, &decoded);
    if (error || decoded.length == 0)
        return error;
    char text[TEXT_SIZE];
    struct psc_code callee = {0};
    if (decoded.target &&
        (error = psc_resolver_code(lister->resolver, lister->sample->process_id,
                                   lister->start + *offset + decoded.target - address, &callee)))
        return error;
    if (callee.function && callee.start != lister->start)
        psc_snprintf(text, sizeof text, "%s <%s>", decoded.text, callee.function);
    else
        psc_snprintf(text, sizeof text, "%s", decoded.text);
    for (; added.access_count < decoded.access_count; added.access_count++)
        if (describe_access(lister, &decoded.accesses[added.access_count],
                            &added.accesses[added.access_count]) < 0)
            return -ENOMEM;
    if ((error = keep(lister, text, &added.text)) || (error = find_origin(lister, *offset, &added.origin)))
        return error;
    *offset += decoded.length;
    return psc_array_push(&lister->function->instructions, added) < 0 ? -ENOMEM : 1;
}

static int list_function(const struct lister *lister)
{
    struct psc_code code;
    uint64_t address, offset = 0;
    int result = psc_resolver_code(lister->resolver, lister->sample->process_id, lister->start, &code);
    lister->function->is_listed = true;
    if (result == 0 && code.bytes && code.size <= PSC_MAX_FUNCTION_SIZE &&
        psc_binary_address(code.binary, code.offset, &address))
        while (offset < code.size &&
               (result = add_decoded(lister, code.binary, address + offset, &offset)) > 0)
            continue;
    if (result < 0 || offset > 0)
        return result < 0 ? result : 0;
    return psc_warn(&lister->annotation->warnings, "only the sampled addresses of %s are shown: %s",
                    code.module,
                    code.bytes ? "this build does not decode its instructions" : "its code is not at hand");
}

/* The first instruction at or after `offset`. */
static size_t lower_bound(const struct psc_annotated_function *function, uint64_t offset)
{
    size_t low = 0, high = function->instructions.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (function->instructions.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct psc_annotated_instruction *find_instruction(const struct psc_annotated_function *function,
                                                          uint64_t offset)
{
    const size_t at = lower_bound(function, offset);
    return at < function->instructions.count && function->instructions.items[at].offset == offset
               ? &function->instructions.items[at]
               : NULL;
}

/* Code that was not decoded still has its samples. */
static int add_undecoded(const struct lister *lister, const struct psc_site *site, uint64_t offset)
{
    struct psc_annotated_function *function = lister->function;
    struct psc_annotated_instruction added = {.address = site->offset, .offset = offset};
    if (site->module->binary)
        psc_binary_address(site->module->binary, site->offset, &added.address);
    const int error = find_origin(lister, offset, &added.origin);
    if (error || psc_array_reserve(&function->instructions, 1) < 0)
        return error ? error : -ENOMEM;
    const size_t at = lower_bound(function, offset);
    struct psc_annotated_instruction *items = function->instructions.items;
    memmove(items + at + 1, items + at, (function->instructions.count++ - at) * sizeof added);
    items[at] = added;
    return 0;
}

/* A timer, and a counter that is not precise, stop after the instruction that stalled. */
static bool comes_after(const psc_recording *recording, uint32_t index)
{
    const psc_recorded_event *event = psc_recording_event(recording, index);
    if (psc_recording_attr(recording, index)->type == PERF_TYPE_BREAKPOINT)
        return psc_recording_architecture(recording) == PSC_ARCHITECTURE_X86 &&
               psc_recording_attr(recording, index)->bp_type != HW_BREAKPOINT_X;
    return event->mechanism == PSC_MECHANISM_TIMER ||
           ((event->mechanism == PSC_MECHANISM_COUNTER || event->mechanism == PSC_MECHANISM_PEBS) &&
            event->precise_ip < 2);
}

/* The one instruction that can have run last, or NULL. The way into a loop is too rare to count. */
static const struct psc_access *sure_access(const struct psc_candidates *candidates)
{
    const struct psc_access *found = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct psc_candidate *candidate = &candidates->items[i];
        if (candidate->enters_loop && candidates->count > 1)
            continue;
        if (!candidate->has_access || (found && found->instruction != candidate->access.instruction))
            return NULL;
        found = &candidate->access;
    }
    return found;
}

static int credit_access(const struct lister *lister)
{
    struct psc_candidates candidates;
    const bool is_after =
        comes_after(psc_pass_recording(lister->annotation->pass), lister->sample->event_index);
    const int error =
        (is_after ? psc_access_before : psc_access_at)(lister->finder, lister->sample, &candidates);
    const struct psc_access *access = error ? NULL : sure_access(&candidates);
    struct psc_annotated_instruction *instruction =
        access ? find_instruction(lister->function, access->own_instruction - lister->start) : NULL;
    if (!instruction)
        return error;
    psc_sample_sum_add(&instruction->waited, psc_sample_sum_of(lister->sample));
    /* A sample's address can show that a pointer leads into a global. */
    const bool knows_more = instruction->access_count == 1 && !instruction->accesses->type &&
                            access->data.type && access->data.storage == PSC_STORAGE_GLOBAL &&
                            !access->is_in_callee;
    return knows_more ? describe_access(lister, access, instruction->accesses) : 0;
}

static int add_sample(struct lister *lister, const psc_sample *sample)
{
    uint32_t index;
    lister->sample = sample;
    if (!(lister->function = psc_annotation_function_of(lister->annotation, sample, &index)))
        return psc_negative_errno();
    if (!lister->function->is_chosen)
        return 0;
    const struct psc_site site = lister->resolver->sites.items[index];
    const uint64_t offset = site.offset - lister->function->start;
    lister->start = sample->logical_instruction_pointer - offset;
    int error = lister->function->is_listed ? 0 : list_function(lister);
    if (!error && !find_instruction(lister->function, offset))
        error = add_undecoded(lister, &site, offset);
    struct psc_annotated_instruction *instruction = find_instruction(lister->function, offset);
    if (error || !instruction)
        return error;
    psc_sample_sum_add(&instruction->sampled, psc_sample_sum_of(sample));
    return instruction->text && sample->mode == PSC_MODE_USER ? credit_access(lister) : 0;
}

int psc_annotation_list_instructions(psc_annotation *annotation)
{
    struct lister lister = {.annotation = annotation, .resolver = psc_pass_resolver(annotation->pass)};
    if (!(lister.finder = psc_access_finder_new(lister.resolver, true)))
        return psc_negative_errno();
    int error = 0;
    for (const psc_sample *sample; !error && (sample = psc_pass_next(annotation->pass));)
        error = add_sample(&lister, sample);
    psc_access_finder_free(lister.finder);
    return error ? error : psc_pass_error(annotation->pass);
}
