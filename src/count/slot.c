#include "count/slot.h"

enum { READINGS = 5 }; /* begin, end, sum, lap and view */

static size_t size_of_reading(const struct psc_slot *slot)
{
    return slot->set.word_count * sizeof *slot->sum;
}

static int keep_earlier_counts(struct psc_slot *slot)
{
    if (!slot->accumulates || !slot->has_sum)
        return 0;
    const size_t row = slot->set.plan->evlist->entries.count;
    if (!slot->earlier) {
        slot->earlier_parts = slot->set.parts.count;
        slot->earlier = psc_calloc((1 + slot->earlier_parts) * row, sizeof *slot->earlier);
    }
    if (!slot->earlier)
        return -ENOMEM;
    const bool has_same_parts = slot->set.parts.count == slot->earlier_parts;
    psc_counts_add(&slot->set, slot->sum, slot->earlier, has_same_parts ? slot->earlier + row : NULL);
    return 0;
}

static int allocate_readings(struct psc_slot *slot)
{
    const size_t words = slot->set.word_count;
    slot->begin = psc_calloc(READINGS, size_of_reading(slot));
    if (!slot->begin)
        return -ENOMEM;
    slot->end = slot->begin + words;
    slot->sum = slot->end + words;
    slot->lap = slot->sum + words;
    slot->view = slot->lap + words;
    return 0;
}

int psc_slot_open(struct psc_slot *slot, const struct psc_count_plan *plan)
{
    int error = keep_earlier_counts(slot);
    if (error)
        return error;
    const uint64_t earlier_time = slot->earlier && slot->sum ? slot->sum[CLOCK_WORD] : 0;
    psc_event_set_release(&slot->set);
    free(slot->begin);
    slot->begin = slot->sum = NULL;
    slot->has_sum = false;
    slot->accumulates = plan->config->accumulate;

    error = psc_event_set_open(&slot->set, plan, &slot->refusals);
    if (!error)
        error = allocate_readings(slot);
    /* A rehearsal takes the page faults of code and buffers that the first interval would count. */
    if (!error && !(error = psc_event_set_read_outward(&slot->set, slot->begin, 0)))
        error = psc_event_set_read_outward(&slot->set, slot->end, 0);
    if (error)
        psc_event_set_release(&slot->set);
    else
        slot->sum[CLOCK_WORD] = earlier_time; /* the threads of one slot follow each other */
    return error;
}

void psc_slot_release(struct psc_slot *slot)
{
    psc_event_set_release(&slot->set);
    free(slot->begin);
    free(slot->earlier);
    psc_strset_release(&slot->refusals);
    *slot = PSC_CLOSED_SLOT;
}

int psc_slot_abandon(struct psc_slot *slot, int error)
{
    slot->runner = NOBODY;
    slot->has_sum &= slot->accumulates;
    return error;
}

static PSC_RARE int finish_rarely(struct psc_slot *slot)
{
    const int error = slot->set.disables_at_stop ? psc_event_set_disable(&slot->set, false) : 0;
    if (slot->others) {
        psc_other_threads_end(slot->others);
        slot->others = NULL;
        slot->has_end_time = true;
    }
    return error;
}

PSC_ALWAYS_INLINE int conclude(struct psc_slot *slot, int error)
{
    if (error)
        return psc_slot_abandon(slot, error);
    if (slot->accumulates) /* otherwise the two readings keep until somebody asks */
        psc_event_set_add_interval(&slot->set, slot->sum, slot->begin, slot->end);
    slot->runner = NOBODY;
    slot->has_sum = true;
    slot->has_end_time = false;
    return slot->set.disables_at_stop || slot->others ? finish_rarely(slot) : 0;
}

int psc_slot_finish(struct psc_slot *slot, bool has_registers)
{
    return conclude(slot, psc_event_set_end(&slot->set, slot->end, has_registers));
}

int psc_slot_start_anywhere(struct psc_slot *slot)
{
    psc_slot_prepare(slot);
    const int error = psc_event_set_read_inward(&slot->set, slot->begin, 0);
    return error ? psc_slot_abandon(slot, error) : 0;
}

int psc_slot_stop_anywhere(struct psc_slot *slot)
{
    return conclude(slot, psc_event_set_read_outward(&slot->set, slot->end, 0));
}

int psc_slot_reset(struct psc_slot *slot)
{
    free(slot->earlier);
    slot->earlier = NULL;
    slot->has_sum = false;
    if (!slot->set.plan)
        return 0;
    memset(slot->sum, 0, size_of_reading(slot));
    return psc_slot_is_running(slot) ? psc_slot_start_anywhere(slot) : 0;
}

void psc_slot_add_earlier(const struct psc_slot *slot, const struct psc_event_list *evlist,
                          struct psc_counts *total, struct psc_counts *parts)
{
    const size_t row = evlist->entries.count;
    if (!slot->earlier)
        return;
    psc_counts_merge(evlist, total, slot->earlier);
    for (size_t i = 0; parts && i < slot->earlier_parts && i < slot->set.parts.count; i++)
        psc_counts_merge(evlist, parts + i * row, slot->earlier + (1 + i) * row);
}

int psc_slot_add_counts(struct psc_slot *slot, struct psc_counts *total, struct psc_counts *parts)
{
    const uint64_t *sum = slot->has_sum ? slot->sum : NULL;
    const int error = psc_slot_is_running(slot) ? psc_event_set_read_outward(&slot->set, slot->end, 0) : 0;
    if (error)
        return error;
    if (psc_slot_is_running(slot) || (slot->has_sum && !slot->accumulates)) {
        sum = memcpy(slot->view, slot->sum, size_of_reading(slot));
        psc_event_set_add_interval(&slot->set, slot->view, slot->begin, slot->end);
    }
    if (slot->set.plan)
        psc_counts_add(&slot->set, sum, total, parts);
    return 0;
}

int psc_slot_add_lap(struct psc_slot *slot, struct psc_counts *total, struct psc_counts *parts,
                     uint64_t *elapsed)
{
    const int error = psc_event_set_read_outward(&slot->set, slot->end, 0);
    if (error)
        return error;
    memset(slot->view, 0, size_of_reading(slot));
    psc_event_set_add_interval(&slot->set, slot->view, slot->has_lap ? slot->lap : slot->begin, slot->end);
    memcpy(slot->lap, slot->end, size_of_reading(slot));
    slot->has_lap = slot->set.command.has_laps = true;
    psc_counts_add(&slot->set, slot->view, total, parts);
    *elapsed = slot->end[CLOCK_WORD] - slot->begin[CLOCK_WORD];
    return 0;
}
