/* The calls that differ between Zydis 3, which Ubuntu 22.04 has, and Zydis 4. */
#ifndef PSC_INSN_ZYDIS_H
#define PSC_INSN_ZYDIS_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <string.h>

#ifdef ZYDIS_MAX_OPERAND_COUNT_VISIBLE /* new in 4 */

#define PSC_ZYDIS_WIDTH_64 ZYDIS_STACK_WIDTH_64

static inline bool psc_zydis_decode(const ZydisDecoder *decoder, const uint8_t *code, size_t size,
                                    ZydisDecodedInstruction *info, ZydisDecodedOperand *operands)
{
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, code, size, info, operands));
}

static inline bool psc_zydis_format(const ZydisFormatter *formatter, const ZydisDecodedInstruction *info,
                                    const ZydisDecodedOperand *operands, uint64_t address, char *text,
                                    size_t room)
{
    return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
        formatter, info, operands, info->operand_count_visible, text, room, address, NULL));
}

static inline size_t psc_zydis_visible_operands(const ZydisDecodedInstruction *info)
{
    return info->operand_count_visible;
}

static inline bool psc_zydis_writes_flags(const ZydisDecodedInstruction *info)
{
    const ZydisAccessedFlags *flags = info->cpu_flags;
    return flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
}

#else

#define PSC_ZYDIS_WIDTH_64 ZYDIS_ADDRESS_WIDTH_64

typedef struct ZydisDecodedOperandMem_ ZydisDecodedOperandMem;

static inline bool psc_zydis_decode(const ZydisDecoder *decoder, const uint8_t *code, size_t size,
                                    ZydisDecodedInstruction *info, ZydisDecodedOperand *operands)
{
    if (ZYAN_FAILED(ZydisDecoderDecodeBuffer(decoder, code, size, info)))
        return false;
    memcpy(operands, info->operands, sizeof info->operands);
    return true;
}

static inline bool psc_zydis_format(const ZydisFormatter *formatter, const ZydisDecodedInstruction *info,
                                    const ZydisDecodedOperand *operands, uint64_t address, char *text,
                                    size_t room)
{
    (void)operands;
    return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(formatter, info, text, room, address));
}

static inline size_t psc_zydis_visible_operands(const ZydisDecodedInstruction *info)
{
    size_t count = 0;
    while (count < info->operand_count && info->operands[count].visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        count++;
    return count;
}

static inline bool psc_zydis_writes_flags(const ZydisDecodedInstruction *info)
{
    return info->cpu_flags_written != 0;
}

#endif

#endif
