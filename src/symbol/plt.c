#include "symbol/binary.h"

enum { STUB_SIZE = 16 };

static int read_sections(struct psc_binary *binary)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"};
    struct psc_plt *plt = &binary->plt;
    GElf_Shdr header;
    plt->sections.count = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++) {
        if (psc_image_section(&binary->image, names[i], &header) &&
            psc_array_push(&plt->sections, (struct psc_plt_section){header.sh_addr, header.sh_size}) < 0)
            return -ENOMEM;
    }
    plt->has_read_sections = true;
    return 0;
}

struct relocations {
    const struct psc_binary *binary;
    Elf_Data *data, *symbols;
    size_t names;
    bool has_addends;
};

static bool open_relocations(struct relocations *table, const struct psc_binary *binary, Elf_Scn *section)
{
    GElf_Shdr header, symbols_header = {0};
    if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
        !(header.sh_flags & SHF_ALLOC))
        return false;
    Elf_Scn *symbols = elf_getscn(binary->image.elf, header.sh_link);
    gelf_getshdr(symbols, &symbols_header);
    *table = (struct relocations){binary, elf_getdata(section, NULL), elf_getdata(symbols, NULL),
                                  symbols_header.sh_link, header.sh_type == SHT_RELA};
    return true;
}

/* False past the last. A relocation of no interest gives neither name nor resolver. */
static bool read_slot(const struct relocations *table, int index, struct psc_got_slot *slot)
{
    const struct psc_binary *binary = table->binary;
    GElf_Rela entry = {0};
    GElf_Rel plain;
    if (table->has_addends ? !gelf_getrela(table->data, index, &entry)
                           : !gelf_getrel(table->data, index, &plain))
        return false;
    if (!table->has_addends) {
        const uint8_t *addend = psc_binary_bytes(binary, plain.r_offset, binary->word_size);
        entry = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
        if (addend)
            memcpy(&entry.r_addend, addend, binary->word_size);
    }

    const uint32_t ifunc_type = binary->machine == EM_AARCH64 ? R_AARCH64_IRELATIVE
                                : binary->machine == EM_386   ? R_386_IRELATIVE
                                                              : R_X86_64_IRELATIVE;
    const int number = (int)(GELF_R_SYM(entry.r_info) & INT_MAX);
    GElf_Sym symbol;
    *slot = (struct psc_got_slot){.address = entry.r_offset};
    if (GELF_R_TYPE(entry.r_info) == ifunc_type)
        slot->resolver = (uint64_t)entry.r_addend;
    else if (number && gelf_getsym(table->symbols, number, &symbol))
        slot->name = elf_strptr(binary->image.elf, table->names, symbol.st_name);
    return true;
}

static int compare_slots(const void *left, const void *right)
{
    const struct psc_got_slot *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static int read_slots(struct psc_binary *binary)
{
    enum { MAX_TABLES = 8 };
    struct psc_plt *plt = &binary->plt;
    struct relocations table;
    struct psc_got_slot slot;
    plt->slots.count = 0;
    int tables = 0;
    for (Elf_Scn *section = NULL;
         tables < MAX_TABLES && (section = elf_nextscn(binary->image.elf, section));) {
        if (!open_relocations(&table, binary, section))
            continue;
        tables++;
        for (int i = 0; i < INT_MAX && read_slot(&table, i, &slot); i++) {
            if ((slot.name || slot.resolver) && psc_array_push(&plt->slots, slot) < 0)
                return -ENOMEM;
        }
    }
    if (plt->slots.count)
        qsort(plt->slots.items, plt->slots.count, sizeof slot, compare_slots);
    plt->has_read_slots = true;
    return 0;
}

static bool take(struct psc_dwarf_reader *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    const bool matches = (size_t)(code->end - code->at) >= size && memcmp(code->at, bytes, size) == 0;
    code->at += matches ? size : 0;
    return matches;
}

/* With indirect branch tracking, the half of a stub that binds it only pushes its relocation's number. */
static uint64_t slot_by_number(const struct psc_binary *binary, uint64_t number)
{
    const bool is_i386 = binary->machine == EM_386;
    GElf_Shdr header;
    struct relocations table;
    struct psc_got_slot slot;
    const int index = (int)((is_i386 ? number / sizeof(Elf32_Rel) : number) & INT_MAX);
    return open_relocations(&table, binary,
                            psc_image_section(&binary->image, is_i386 ? ".rel.plt" : ".rela.plt", &header)) &&
                   read_slot(&table, index, &slot)
               ? slot.address
               : 0;
}

/* These set the stub's start and size, and return the address of its slot or 0. */
static uint64_t decode_x86(const struct psc_binary *binary, uint64_t section, uint64_t address,
                           struct psc_symbol *stub)
{
    const uint8_t *bytes = psc_binary_bytes(binary, address & ~UINT64_C(7), 8);
    const bool is_short = bytes && bytes[7] == 0x90 && (bytes[0] == 0xff || bytes[0] == 0xf2);
    stub->size = is_short ? STUB_SIZE / 2 : STUB_SIZE;
    stub->start = address - (address - section) % stub->size;
    if (!(bytes = psc_binary_bytes(binary, stub->start, stub->size)))
        return 0;

    struct psc_dwarf_reader code = {bytes, bytes + stub->size, false};
    if (take(&code, "\xf3\x0f\x1e")) /* endbr */
        psc_dwarf_block(&code, 1);
    if (take(&code, "\x41\xbb") || take(&code, "\xb9")) /* mold passes the number in a register */
        psc_dwarf_block(&code, 4);
    take(&code, "\xf2"); /* bnd */
    if (take(&code, "\x68"))
        return slot_by_number(binary, psc_dwarf_unsigned(&code, 4));
    GElf_Shdr got;
    if (take(&code, "\xff\xa3") && (psc_image_section(&binary->image, ".got.plt", &got) ||
                                    psc_image_section(&binary->image, ".got", &got)))
        return got.sh_addr + (uint64_t)psc_dwarf_signed(&code, 4);
    if (!take(&code, "\xff\x25") && !take(&code, "\x4c\x8b\x1d")) /* a jump, or a retpoline's load */
        return 0;
    if (binary->machine == EM_386)
        return psc_dwarf_unsigned(&code, 4);
    const uint64_t distance = (uint64_t)psc_dwarf_signed(&code, 4);
    return stub->start + (uint64_t)(code.at - bytes) + distance;
}

static uint32_t word_at(const struct psc_binary *binary, uint64_t address)
{
    uint32_t word = 0;
    const uint8_t *bytes = psc_binary_bytes(binary, address, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word;
}

/* `adrp x16; ldr x17, [x16, #slot]; add; br x17`, perhaps with a landing pad and an authentication. */
static uint64_t decode_arm64(const struct psc_binary *binary, uint64_t address, struct psc_symbol *stub)
{
    const uint32_t landing_pad = 0xd503245f;
    uint64_t at = (address & ~UINT64_C(3)) + (word_at(binary, address) == landing_pad ? 4 : 0);
    for (int i = 0; i < 5 && (word_at(binary, at) & 0x9f00001f) != 0x90000010; i++)
        at -= 4;
    const uint32_t page = word_at(binary, at), load = word_at(binary, at + 4);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    stub->start = word_at(binary, at - 4) == landing_pad ? at - 4 : at;
    stub->size = stub->start == at && word_at(binary, at + 12) == 0xd61f0220 ? STUB_SIZE : STUB_SIZE + 8;
    const int64_t pages = psc_sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return (at & ~UINT64_C(0xfff)) + ((uint64_t)pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* NULL if the stub has no slot, as the first of a table, which calls the dynamic linker. */
static const char *slot_name(const struct psc_binary *binary, uint64_t address)
{
    const struct psc_plt *plt = &binary->plt;
    const struct psc_got_slot key = {.address = address};
    const struct psc_got_slot *slot =
        plt->slots.count ? bsearch(&key, plt->slots.items, plt->slots.count, sizeof key, compare_slots)
                         : NULL;
    if (!slot || slot->name)
        return slot ? slot->name : NULL;
    const char *name = NULL;
    PSC_EACH (ifunc, &binary->functions.ifuncs) {
        if (ifunc->start == slot->resolver && (!name || strspn(ifunc->name, "_") < strspn(name, "_")))
            name = ifunc->name;
    }
    return name ? name : "*ABS*"; /* as objdump calls it */
}

int psc_plt_find(struct psc_binary *binary, uint64_t address, struct psc_symbol *stub)
{
    struct psc_plt *plt = &binary->plt;
    if (!plt->has_read_sections && read_sections(binary) < 0)
        return -ENOMEM;
    PSC_EACH (section, &plt->sections) {
        if (address - section->start >= section->size)
            continue;
        if (!plt->has_read_slots && read_slots(binary) < 0)
            return -ENOMEM;
        *stub = (struct psc_symbol){.is_stub = true};
        stub->name = slot_name(binary, binary->machine == EM_AARCH64
                                           ? decode_arm64(binary, address, stub)
                                           : decode_x86(binary, section->start, address, stub));
        if (!stub->name && address - section->start < 2 * (uint64_t)STUB_SIZE)
            *stub = (struct psc_symbol){section->start + (address - section->start) / STUB_SIZE * STUB_SIZE,
                                        STUB_SIZE, "_dl_runtime_resolve", true};
        return stub->name && *stub->name;
    }
    return 0;
}
