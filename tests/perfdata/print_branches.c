/* Prints the branches of each sample on a line, and saves a copy if a second path is given. */
#include <perfscope/perfscope.h>

static void print_branches(const psc_branch_stack *stack)
{
    for (size_t i = 0; stack && i < stack->count; i++) {
        const psc_branch *branch = stack->branches[i];
        printf("0x%lx/0x%lx/%c/%c/%c/%d ", branch->from, branch->to,
               "-PM"[branch->is_mispredicted.no + 2 * branch->is_mispredicted.yes],
               branch -> is_in_transaction.yes ? 'X' : '-', branch->is_transaction_abort.yes ? 'A' : '-',
               branch->cycles == PSC_UNKNOWN ? 0 : branch->cycles);
    }
}

int main(int argc, char **argv)
{
    psc_recording *recording = psc_recording_open(argv[1]);
    psc_cursor *cursor = recording ? psc_cursor_new(recording) : NULL;
    for (const psc_sample *sample; cursor && (sample = psc_cursor_next(cursor));) {
        print_branches(sample->branch_stack);
        putchar('\n');
    }
    const bool failed =
        !cursor || psc_cursor_error(cursor) || (argc > 2 && psc_recording_save(recording, argv[2]));
    fputs(failed ? psc_last_error() : "", stderr);
    psc_cursor_free(cursor);
    psc_recording_free(recording);
    return failed;
}
