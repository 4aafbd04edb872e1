/* One instruction for a listing: its text, and what it accesses. */
#include "access/site.h"

struct request {
    struct psc_access_finder *finder;
    struct psc_binary *binary;
    uint64_t address;
    struct psc_disassembly *out;
};

static int find_accesses(void *context)
{
    const struct request *request = context;
    struct psc_disassembly *out = request->out;
    struct psc_typed_function *function =
        psc_finder_function(request->finder, request->binary, request->address);
    const uint32_t index = function ? psc_cfg_find(&function->cfg, request->address) : PSC_NO_INDEX;
    if (index == PSC_NO_INDEX)
        return 0;
    const struct psc_insn *insn = &function->cfg.insns.items[index];
    out->target = insn->target;
    for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count; op++)
        if (function->cfg.ops.items[op].code == PSC_OP_ACCESS &&
            out->access_count < PSC_MAX_INSTRUCTION_ACCESSES)
            out->accesses[out->access_count++] =
                psc_operand_access((struct psc_operand){function, index, op});
    return 0;
}

int psc_access_disassemble(struct psc_access_finder *finder, struct psc_binary *binary, uint64_t address,
                           struct psc_disassembly *out)
{
    uint64_t size;
    const uint8_t *code = psc_binary_bytes_from(binary, address, &size);
    *out = (struct psc_disassembly){0};
    if (code && binary->machine == finder->arch->machine)
        out->length = finder->arch->format(finder->decoder, code, size, address, out->text, sizeof out->text);
    return out->length
               ? psc_finder_run(finder, find_accesses, &(struct request){finder, binary, address, out})
               : 0;
}
