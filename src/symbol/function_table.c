#include "symbol/function_table.h"

#include <limits.h>
#include <string.h>

struct symbol_section {
    Elf *elf;
    Elf_Data *data;
    size_t names;
};

static bool open_symbols(struct symbol_section *symbols, const struct psc_image *image, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = psc_image_section(image, name, &header);
    if (!section)
        return false;
    *symbols = (struct symbol_section){image->elf, elf_getdata(section, NULL), header.sh_link};
    return symbols->data != NULL;
}

/* Hand-written assembly often gives no type or size. Such a symbol reaches at most to its section's end. */
static bool describe(Elf *elf, const GElf_Sym *symbol, bool is_complete, struct psc_function_entry *entry)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
        return false;
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return false;

    *entry = (struct psc_function_entry){.function = {.start = symbol->st_value, .size = symbol->st_size},
                                         .binding = GELF_ST_BIND(symbol->st_info),
                                         .is_unsized = symbol->st_size == 0};
    if (entry->is_unsized)
        entry->function.size = section.sh_addr + section.sh_size - symbol->st_value;
    return is_complete || !entry->is_unsized;
}

static int add_symbols(struct psc_function_table *table, const struct psc_image *image, const char *section,
                       bool is_complete)
{
    struct symbol_section symbols;
    if (!open_symbols(&symbols, image, section))
        return 0;
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(symbols.data, i, &symbol); i++) {
        struct psc_function_entry entry;
        if (!describe(image->elf, &symbol, is_complete, &entry))
            continue;
        const char *name = entry.function.name = elf_strptr(image->elf, symbols.names, symbol.st_name);
        const bool is_marker = !name || !*name || (entry.is_unsized && strchr("$.", *name));
        if (!is_marker && psc_array_push(&table->entries, entry) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The name that the dynamic linker binds to a slot of the global offset table. Slots are in order. */
static const char *slot_name(const struct symbol_section *symbols, Elf_Data *relocations, uint64_t slot)
{
    GElf_Rela first, wanted;
    GElf_Sym symbol;
    if (!gelf_getrela(relocations, 0, &first))
        return NULL;
    const int index = (int)((slot - first.r_offset) / sizeof slot & INT_MAX);
    if (!gelf_getrela(relocations, index, &wanted) || wanted.r_offset != slot ||
        !gelf_getsym(symbols->data, (int)(GELF_R_SYM(wanted.r_info) & INT_MAX), &symbol))
        return NULL;
    return elf_strptr(symbols->elf, symbols->names, symbol.st_name);
}

/* An x86-64 PLT entry is 16 bytes around `jmp *slot(%rip)`. */
static int add_stubs(struct psc_function_table *table, const struct psc_image *image, const char *section)
{
    enum { ENTRY_SIZE = 16, JUMP_SIZE = 6 };
    GElf_Shdr header;
    struct symbol_section symbols;
    Elf_Data *relocations = elf_getdata(psc_image_section(image, ".rela.plt", &header), NULL);
    const Elf_Data *code = elf_getdata(psc_image_section(image, section, &header), NULL);
    if (!relocations || !code || !open_symbols(&symbols, image, ".dynsym"))
        return 0;

    for (size_t at = 0; at + ENTRY_SIZE <= code->d_size; at += ENTRY_SIZE) {
        const char *stub = (const char *)code->d_buf + at;
        const char *jump = memmem(stub, ENTRY_SIZE - sizeof(int32_t), "\xff\x25", 2);
        if (!jump)
            continue;
        int32_t distance;
        memcpy(&distance, jump + 2, sizeof distance);
        const uint64_t start = header.sh_addr + at;
        const char *name =
            slot_name(&symbols, relocations, start + (uint64_t)(jump - stub + JUMP_SIZE + distance));
        const struct psc_function_entry entry = {.function = {start, ENTRY_SIZE, name, .is_stub = true}};
        if (name && *name && psc_array_push(&table->entries, entry) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_function_table_add_image(struct psc_function_table *table, const struct psc_image *image)
{
    GElf_Ehdr header;
    if (!image->elf || !gelf_getehdr(image->elf, &header))
        return 0;
    if (add_symbols(table, image, ".symtab", true) < 0 || add_symbols(table, image, ".dynsym", false) < 0)
        return -ENOMEM;
    if (header.e_machine == EM_X86_64 &&
        (add_stubs(table, image, ".plt") < 0 || add_stubs(table, image, ".plt.sec") < 0))
        return -ENOMEM;
    return 0;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Among aliases the first is the one that perf shows: sized, strong, global, plain and long. */
static int compare_entries(const void *left, const void *right)
{
    const struct psc_function_entry *a = left, *b = right;
    if (a->function.start != b->function.start)
        return compare_numbers(a->function.start, b->function.start);

    const char *a_name = a->function.name, *b_name = b->function.name;
    const int preferences[] = {
        a->is_unsized - b->is_unsized,
        (a->binding == STB_WEAK) - (b->binding == STB_WEAK),
        (b->binding == STB_GLOBAL) - (a->binding == STB_GLOBAL),
        compare_numbers(strspn(a_name, "_"), strspn(b_name, "_")),
        compare_numbers(strlen(b_name), strlen(a_name)),
    };
    for (size_t i = 0; i < PSC_COUNT_OF(preferences); i++) {
        if (preferences[i])
            return preferences[i];
    }
    return strcmp(a_name, b_name);
}

void psc_function_table_finish(struct psc_function_table *table)
{
    if (!table->entries.count)
        return;
    qsort(table->entries.items, table->entries.count, sizeof *table->entries.items, compare_entries);

    struct psc_function_entry *last = table->entries.items;
    PSC_EACH (entry, &table->entries) {
        const uint64_t distance = entry->function.start - last->function.start;
        const bool is_inside = distance < last->function.size;
        const bool is_inner_label = is_inside && entry->is_unsized && !last->is_unsized;
        if (distance == 0 || is_inner_label)
            continue;
        if (is_inside && last->is_unsized)
            last->function.size = distance;
        *++last = *entry;
    }
    table->entries.count = (size_t)(last + 1 - table->entries.items);
}

const struct psc_symbol *psc_function_table_find(const struct psc_function_table *table, uint64_t address)
{
    size_t low = 0, high = table->entries.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->entries.items[middle].function.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct psc_symbol *function = low ? &table->entries.items[low - 1].function : NULL;
    return function && address - function->start < function->size ? function : NULL;
}
