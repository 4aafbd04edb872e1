/* A sample's callchain: as the kernel wrote it, with its deferred part, or from an LBR call stack. */
#include "kernel/abi.h"
#include "recording/decode.h"

static void give_to_sample(struct psc_decoder *decoder)
{
    decoder->callchain.addresses = decoder->addresses.items;
    decoder->sample.callchain = &decoder->callchain;
    decoder->sample.values |= PSC_CALLCHAIN;
}

static int append_deferred(struct psc_decoder *decoder, uint64_t cookie)
{
    const struct psc_deferred_callchain *deferred = psc_recording_find_deferred(decoder->recording, cookie);
    if (!deferred)
        return 0;
    if (psc_array_reserve(&decoder->addresses, decoder->callchain.count + deferred->count) < 0)
        return -ENOMEM;
    const int error = psc_store_read(&decoder->recording->store, deferred->offset,
                                     decoder->addresses.items + decoder->callchain.count,
                                     deferred->count * sizeof(uint64_t));
    decoder->callchain.count += deferred->count;
    return error;
}

int psc_decode_callchain(struct psc_decoder *decoder, struct psc_span *tail)
{
    const uint64_t count = take_u64(tail);
    const uint8_t *entries = take_array(tail, count, sizeof(uint64_t));
    if (!entries || !(decoder->wanted & PSC_CALLCHAIN))
        return 0;
    if (psc_array_reserve(&decoder->addresses, count) < 0)
        return -ENOMEM;

    uint64_t *addresses = decoder->addresses.items;
    size_t length = 0, kernel_count = 0, i = 0;
    bool is_user = decoder->sample.mode == PSC_MODE_USER || decoder->sample.mode == PSC_MODE_GUEST_USER;
    for (; i < count; i++) {
        const uint64_t entry = load_u64(entries + i * sizeof entry);
        if (entry < (uint64_t)PERF_CONTEXT_MAX) {
            kernel_count += !is_user && kernel_count == length;
            addresses[length++] = entry;
        } else if (entry == PSC_PERF_CONTEXT_USER_DEFERRED) {
            break;
        } else {
            is_user = entry == (uint64_t)PERF_CONTEXT_USER || entry == (uint64_t)PERF_CONTEXT_GUEST_USER;
        }
    }
    decoder->callchain = (psc_callchain){.count = length, .kernel_count = kernel_count};
    const int error =
        i + 1 < count ? append_deferred(decoder, load_u64(entries + (i + 1) * sizeof(uint64_t))) : 0;
    give_to_sample(decoder);
    return error;
}

/* Where the thread was in user space: at worst, the start of the function that it called last. */
static uint64_t user_address(const struct psc_decoder *decoder, const uint8_t *latest_call)
{
    const psc_callchain *chain = &decoder->callchain;
    if (chain->count > chain->kernel_count)
        return decoder->addresses.items[chain->kernel_count];
    if (decoder->sample.mode == PSC_MODE_USER &&
        psc_sample_has(&decoder->sample, PSC_LOGICAL_INSTRUCTION_POINTER))
        return decoder->sample.logical_instruction_pointer;
    return load_u64(latest_call + sizeof(uint64_t));
}

int psc_decode_lbr_stack(struct psc_decoder *decoder, const uint8_t *calls, size_t count)
{
    psc_callchain *chain = &decoder->callchain;
    if (!count || !decoder->sample.callchain)
        return 0;
    const uint64_t innermost = user_address(decoder, calls);
    if (psc_array_reserve(&decoder->addresses, chain->kernel_count + 1 + count) < 0)
        return -ENOMEM;
    chain->count = chain->kernel_count;
    decoder->addresses.items[chain->count++] = innermost;
    for (size_t i = 0; i < count; i++)
        decoder->addresses.items[chain->count++] = load_u64(calls + i * BRANCH_SIZE);
    chain->has_call_sites = true;
    give_to_sample(decoder);
    return 0;
}
