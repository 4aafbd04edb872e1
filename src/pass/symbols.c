/* The public face of the resolver, which can be asked about any moment. */
#include "base/guard.h"
#include "pass/pass.h"
#include "symbol/resolver.h"

struct psc_symbols {
    struct psc_pass *pass;
    struct psc_resolver *resolver; /* of the pass */
    PSC_ARRAY(struct psc_space_change) changes;
    size_t applied;
    PSC_ARRAY(const psc_frame *) frames;
    psc_stack stack;
};

static int read_changes(psc_symbols *symbols)
{
    symbols->resolver = psc_pass_resolver(symbols->pass);
    int result = 0;
    for (const psc_sample *record; result >= 0 && (record = psc_pass_next(symbols->pass));) {
        struct psc_space_change change;
        result = psc_resolver_read_change(symbols->resolver, record, &change);
        if (result > 0)
            result = psc_array_push(&symbols->changes, change);
    }
    if (result == 0)
        result = psc_pass_error(symbols->pass);
    return result ? result : psc_pass_rewind(symbols->pass);
}

psc_symbols *psc_symbols_new(const psc_recording *recording, const psc_symbols_options *options)
{
    PSC_DEFER_CANCEL();
    psc_symbols *symbols = psc_calloc(1, sizeof *symbols);
    if (!symbols)
        return NULL;
    const struct psc_pass_needs needs = {.kinds = PSC_RESOLVER_KINDS, .has_resolver = true};
    symbols->pass = psc_pass_new(recording, PSC_OPTS(psc_pass_options, .symbols = options), &needs);
    const int error = symbols->pass ? read_changes(symbols) : psc_negative_errno();
    if (!error)
        return symbols;
    psc_symbols_free(symbols);
    errno = -error;
    return NULL;
}

void psc_symbols_free(psc_symbols *symbols)
{
    PSC_DEFER_CANCEL();
    if (!symbols)
        return;
    psc_pass_free(symbols->pass);
    psc_array_release(&symbols->changes);
    psc_array_release(&symbols->frames);
    free(symbols);
}

/* Brings the mappings to the time of `sample`, starting over if that lies behind. */
static int travel_to(psc_symbols *symbols, const psc_sample *sample)
{
    if (!symbols)
        return psc_fail(EINVAL, "cannot look up frames: the symbols are NULL");
    if (!sample || sample->kind != PSC_RECORD_SAMPLE)
        return psc_fail(EINVAL, "only a sample has frames, and none was given");
    const uint64_t time = psc_sample_has(sample, PSC_TIMESTAMP) ? sample->timestamp : UINT64_MAX;
    const struct psc_space_change *changes = symbols->changes.items;
    if (symbols->applied && changes[symbols->applied - 1].time > time) {
        psc_resolver_rewind(symbols->resolver);
        symbols->applied = 0;
    }
    for (; symbols->applied < symbols->changes.count && changes[symbols->applied].time <= time;
         symbols->applied++) {
        if (psc_spaces_apply(&symbols->resolver->spaces, &changes[symbols->applied]) < 0)
            return -ENOMEM;
    }
    return 0;
}

static const psc_stack *hand_out(psc_symbols *symbols, const uint32_t *sites, size_t count, bool is_truncated)
{
    symbols->frames.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (psc_resolver_describe(symbols->resolver, sites[i]) < 0)
            return NULL;
        const struct psc_site *site = &symbols->resolver->sites.items[sites[i]];
        for (size_t j = 0; j < site->frame_count; j++) {
            if (psc_array_push(&symbols->frames, &site->frames[j]) < 0)
                return NULL;
        }
    }
    symbols->stack = (psc_stack){symbols->frames.items, symbols->frames.count, .is_truncated = is_truncated};
    return &symbols->stack;
}

const psc_stack *psc_symbols_resolve(psc_symbols *symbols, const psc_sample *sample, uint64_t address)
{
    PSC_DEFER_CANCEL();
    if (travel_to(symbols, sample) < 0)
        return NULL;
    const int64_t site =
        psc_resolver_site(symbols->resolver, sample->process_id > 0 ? sample->process_id : 0, address);
    return site < 0 ? NULL : hand_out(symbols, &(uint32_t){(uint32_t)site}, 1, false);
}

const psc_stack *psc_symbols_stack(psc_symbols *symbols, const psc_sample *sample)
{
    PSC_DEFER_CANCEL();
    if (travel_to(symbols, sample) < 0 || psc_resolver_stack(symbols->resolver, sample) < 0)
        return NULL;
    const struct psc_resolver *resolver = symbols->resolver;
    return hand_out(symbols, resolver->stack.items, resolver->stack.count, resolver->is_stack_truncated);
}

const char *psc_symbols_warning(const psc_symbols *symbols, size_t index)
{
    return symbols ? psc_warnings_at(psc_resolver_warnings(symbols->resolver), index) : NULL;
}

size_t psc_symbols_warning_count(const psc_symbols *symbols)
{
    return symbols ? psc_resolver_warnings(symbols->resolver)->count : 0;
}
