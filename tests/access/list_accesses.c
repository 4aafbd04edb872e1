/* For the tests in Python: prints accesses as tab-separated lines.
 *
 *     list_accesses RECORDING              the candidates of each sample
 *     list_accesses BINARY ADDRESS...      every access of the functions at these addresses
 *     list_accesses --layout TYPE BINARY   the members of a type, and their offsets */
#include "access/site.h"
#include "pass/pass.h"

#include <inttypes.h>
#include <perfscope/perfscope.h>
#include <stdio.h>
#include <string.h>

static const char *member_at(const struct psc_data_type *type, uint64_t offset)
{
    const char *name = psc_data_type_member(type, offset);
    return name ? name : "?";
}

static void print_access(const struct psc_access *access)
{
    static const char *const storages[] = {"pointer", "global", "thread", "stack"};
    const struct psc_data_ref *data = &access->data;
    printf("%s%s%s\t%u\t%s\t%#" PRIx64 "\t%s", access->reads ? "r" : "", access->writes ? "w" : "",
           access->is_atomic ? "a" : "", access->width, storages[data->storage],
           access->has_address ? access->address : 0, psc_untyped_text(data->cause));
    const uint64_t last_word = access->width > 8 && !access->is_block && data->type && !data->type->is_scalar
                                   ? access->width - 8
                                   : 0;
    if (data->type)
        printf("\t%s\t%s\t%s\t%" PRIu64 "\t%s\t%" PRIu64, data->type->name,
               member_at(data->type, data->offset), member_at(data->type, data->other_offset + last_word),
               data->offset, data->outer->name, data->outer_offset);
    putchar('\n');
}

static int print_line(struct psc_access_finder *finder, const psc_sample *sample, uint64_t number,
                      size_t candidates, const struct psc_access *access)
{
    struct psc_code code;
    uint64_t address = 0;
    if (psc_resolver_code(finder->resolver, sample->process_id, access->instruction, &code) < 0)
        return -1;
    if (code.binary)
        psc_binary_address(code.binary, code.offset, &address);
    printf("%" PRIu64 "\t%zu\t%s\t%s\t%#" PRIx64 "\t", number, candidates, code.module,
           code.function ? code.function : "?", address);
    print_access(access);
    return 0;
}

static int print_sample(struct psc_access_finder *finder, const psc_sample *sample, uint64_t number,
                        bool is_exact)
{
    struct psc_candidates candidates;
    if ((is_exact ? psc_access_at : psc_access_before)(finder, sample, &candidates) < 0)
        return -1;
    int error = 0;
    if (!candidates.is_decoded)
        fprintf(stderr, "not decoded: %#" PRIx64 "\n", sample->logical_instruction_pointer);
    for (size_t i = 0; i < candidates.count; i++)
        if (candidates.items[i].has_access)
            error |= print_line(finder, sample, number, candidates.count, &candidates.items[i].access);
    return error;
}

static int list_samples(const char *path)
{
    psc_recording *recording = psc_recording_open(path);
    const struct psc_pass_needs needs = {PSC_RECORD_SAMPLE, UINT64_MAX, true};
    struct psc_pass *pass = recording ? psc_pass_new(recording, NULL, &needs) : NULL;
    struct psc_access_finder *finder = pass ? psc_access_finder_new(psc_pass_resolver(pass), true) : NULL;
    int error = finder ? 0 : -1;
    uint64_t number = 0;
    for (const psc_sample *sample; error == 0 && (sample = psc_pass_next(pass));)
        if (sample->mode == PSC_MODE_USER)
            error = print_sample(finder, sample, number++,
                                 psc_recording_event(recording, sample->event_index)->mechanism !=
                                     PSC_MECHANISM_TIMER);
    psc_access_finder_free(finder);
    psc_pass_free(pass);
    psc_recording_free(recording);
    return error;
}

struct listing {
    struct psc_access_finder *finder;
    struct psc_binary *binary;
    char **addresses;
};

static int list_functions(void *context)
{
    const struct listing *listing = context;
    for (char **address = listing->addresses; *address; address++) {
        struct psc_typed_function *function =
            psc_finder_function(listing->finder, listing->binary, strtoull(*address, NULL, 16));
        for (uint32_t i = 0; function && i < function->cfg.insns.count; i++) {
            const struct psc_insn *insn = &function->cfg.insns.items[i];
            for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count; op++) {
                if (function->cfg.ops.items[op].code != PSC_OP_ACCESS)
                    continue;
                const struct psc_access access = psc_operand_access((struct psc_operand){function, i, op});
                printf("0\t1\t%s\t%s\t%#" PRIx64 "\t", listing->binary->path, function->name, insn->address);
                print_access(&access);
            }
        }
    }
    return 0;
}

static int list_binary(const char *path, char **addresses)
{
    struct listing listing = {psc_access_finder_new(NULL, true), psc_binary_open(path, NULL), addresses};
    const int error =
        listing.finder && listing.binary ? psc_finder_run(listing.finder, list_functions, &listing) : -1;
    psc_access_finder_free(listing.finder);
    psc_binary_free(listing.binary);
    return error;
}

static int list_layout(const char *type, const char *path)
{
    struct psc_layout layout = {0};
    const int error = psc_layout_read(&layout, type, path);
    PSC_EACH (member, &layout.members)
        printf("%s\t%" PRIu64 "\n", member->name, member->offset);
    psc_layout_release(&layout);
    return error;
}

static int list(int count, char **arguments)
{
    if (count == 4 && strcmp(arguments[1], "--layout") == 0)
        return list_layout(arguments[2], arguments[3]);
    if (count < 2)
        return psc_fail(EINVAL, "name a recording, or a binary and addresses");
    return count == 2 ? list_samples(arguments[1]) : list_binary(arguments[1], arguments + 2);
}

int main(int count, char **arguments)
{
    if (list(count, arguments) >= 0)
        return 0;
    fprintf(stderr, "list_accesses: %s\n", psc_last_error());
    return 1;
}
