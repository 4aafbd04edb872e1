/* A module's ELF tables. */
#include "access/module.h"

#include <string.h>

void psc_debug_module_init(struct psc_debug_module *module)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    Elf *elf = module->binary->image.elf;
    module->is_position_dependent = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
    module->start = UINT64_MAX;
    for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_TLS)
            module->tls_start =
                module->arch->tls_start(segment.p_memsz, segment.p_align ? segment.p_align : 1);
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr < module->start)
            module->start = segment.p_vaddr;
        if (segment.p_vaddr + segment.p_memsz > module->end)
            module->end = segment.p_vaddr + segment.p_memsz;
    }
}

void psc_debug_module_release(struct psc_debug_module *module)
{
    psc_debug_release_units(module);
    psc_array_release(&module->symbols);
    psc_array_release(&module->relocations);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct psc_data_symbol *a = left, *b = right;
    if (a->is_thread_local != b->is_thread_local)
        return a->is_thread_local - b->is_thread_local;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

/* The compiler's own tables, virtual ones among them, have no variables. */
static bool is_compiler_data(const char *name)
{
    return !name || strncmp(name, "_ZT", 3) == 0 || strncmp(name, "CSWTCH", 6) == 0 || name[0] == '.';
}

static bool add_symbols(struct psc_debug_module *module, const struct psc_image *image)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = image->elf ? psc_image_section(image, ".symtab", &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
        if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0 ||
            is_compiler_data(name))
            continue;
        *module->has_failed |=
            psc_array_push(&module->symbols,
                           (struct psc_data_symbol){symbol.st_value, symbol.st_size, type == STT_TLS,
                                                    GELF_ST_BIND(symbol.st_info) == STB_LOCAL, name}) < 0;
    }
    return data != NULL;
}

const struct psc_data_symbol *psc_debug_symbol(struct psc_debug_module *module, uint64_t address,
                                               bool is_thread_local)
{
    if (!module->has_read_symbols) {
        module->has_read_symbols = true;
        if (!add_symbols(module, &module->binary->debug))
            add_symbols(module, &module->binary->image);
        if (module->symbols.count)
            qsort(module->symbols.items, module->symbols.count, sizeof *module->symbols.items,
                  compare_symbols);
    }
    const struct psc_data_symbol key = {
        .address = address, .size = UINT64_MAX, .is_thread_local = is_thread_local};
    size_t low = 0, high = module->symbols.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_symbols(&module->symbols.items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct psc_data_symbol *found = low ? &module->symbols.items[low - 1] : NULL;
    return found && found->is_thread_local == is_thread_local && address - found->address < found->size
               ? found
               : NULL;
}

static int compare_relocations(const void *left, const void *right)
{
    const struct psc_relocation *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static struct psc_relocation read_relocation(const struct psc_debug_module *module, const GElf_Rela *entry,
                                             Elf_Data *symbols, size_t names)
{
    struct psc_relocation relocation = {
        entry->r_offset, (uint64_t)entry->r_addend, NULL,
        (uint8_t)module->arch->relocation_kind((uint32_t)GELF_R_TYPE(entry->r_info))};
    GElf_Sym symbol;
    if (GELF_R_SYM(entry->r_info) && gelf_getsym(symbols, (int)GELF_R_SYM(entry->r_info), &symbol)) {
        relocation.name = elf_strptr(module->binary->image.elf, names, symbol.st_name);
        relocation.value += symbol.st_value;
        if (symbol.st_shndx == SHN_UNDEF)
            relocation.kind = PSC_RELOCATION_OTHER;
    } else if (relocation.kind == PSC_RELOCATION_TLS_MODULE) {
        /* The linker has written the offset into the next slot. */
        const uint8_t *offset = psc_binary_bytes(module->binary, entry->r_offset + 8, 8);
        if (offset)
            memcpy(&relocation.value, offset, 8);
    }
    return relocation;
}

static void read_relocations(struct psc_debug_module *module)
{
    const struct psc_image *image = &module->binary->image;
    GElf_Shdr table, header, symbols_header;
    GElf_Rela entry;
    Elf_Scn *section = psc_image_section(image, ".rela.dyn", &header);
    Elf_Scn *symbols = psc_image_section(image, ".dynsym", &symbols_header);
    if (!section || !symbols || !psc_image_section(image, ".got", &table))
        return;
    Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
        if (entry.r_offset - table.sh_addr < table.sh_size)
            *module->has_failed |=
                psc_array_push(&module->relocations,
                               read_relocation(module, &entry, symbol_data, symbols_header.sh_link)) < 0;
    if (module->relocations.count)
        qsort(module->relocations.items, module->relocations.count, sizeof *module->relocations.items,
              compare_relocations);
}

const struct psc_relocation *psc_debug_relocation(struct psc_debug_module *module, uint64_t address)
{
    if (!module->has_read_relocations)
        read_relocations(module);
    module->has_read_relocations = true;
    if (module->relocations.count == 0)
        return NULL;
    return bsearch(&(struct psc_relocation){.address = address}, module->relocations.items,
                   module->relocations.count, sizeof *module->relocations.items, compare_relocations);
}
