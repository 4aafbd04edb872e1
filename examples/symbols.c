/* Print the stack of each sample with files and lines, unwound without frame pointers. */
#include "check.h"

#include <perfscope/perfscope.h>

__attribute__((noinline)) static long collatz_steps(long limit)
{
    long steps = 0;
    for (long start = 1; start < limit; start++) {
        for (long number = start; number != 1; steps++)
            number = number % 2 ? 3 * number + 1 : number / 2;
    }
    return steps;
}

static void print_stack(const psc_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const psc_frame *frame = stack->frames[i];
        printf("%s%s", i ? "    from " : "", frame->function ? frame->function : frame->module);
        if (frame->file)
            printf(" at %s:%u", frame->file, frame->line);
        printf("\n");
    }
}

int main(void)
{
    static volatile long limit = 300000;
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(sampler != NULL);
    check(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .frequency = 200)) == 0);
    check(psc_sampler_values(sampler,
                             PSC_LOGICAL_INSTRUCTION_POINTER | PSC_USER_REGISTERS | PSC_USER_STACK) == 0);

    check(psc_sampler_start(sampler) == 0);
    printf("%ld steps\n", collatz_steps(limit));
    check(psc_sampler_stop(sampler) == 0);

    psc_recording *recording = psc_sampler_result(sampler);
    check(recording != NULL);
    psc_symbols *symbols = psc_symbols_new(recording, PSC_OPTS(psc_symbols_options, .inlined_frames = true));
    psc_cursor *cursor = psc_cursor_new(recording);
    check(symbols && cursor);
    const psc_sample *sample;
    psc_cursor_for_each (sample, cursor) {
        const psc_stack *stack = psc_symbols_stack(symbols, sample);
        check(stack != NULL);
        print_stack(stack);
    }
    check(psc_cursor_error(cursor) == 0);

    psc_cursor_free(cursor);
    psc_symbols_free(symbols);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
    return 0;
}
