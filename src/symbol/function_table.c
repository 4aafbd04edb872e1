#include "symbol/function_table.h"

#include <limits.h>
#include <string.h>

/* Hand-written assembly often gives no type or size. Such a symbol reaches at most to its section's end. */
static bool describe(Elf *elf, const GElf_Sym *symbol, struct psc_function_entry *entry)
{
    const int type = GELF_ST_TYPE(symbol->st_info);
    const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if (symbol->st_shndx == SHN_UNDEF || !(is_function || type == STT_NOTYPE || type == STT_OBJECT))
        return false;
    *entry = (struct psc_function_entry){.function = {.start = symbol->st_value, .size = symbol->st_size},
                                         .binding = GELF_ST_BIND(symbol->st_info),
                                         .is_unsized = symbol->st_size == 0};
    if (is_function && !entry->is_unsized)
        return true;

    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) || !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return false;
    if (entry->is_unsized)
        entry->function.size = section.sh_addr + section.sh_size - symbol->st_value;
    return true;
}

int psc_function_table_add_symbols(struct psc_function_table *table, Elf *elf, Elf_Data *symbols,
                                   psc_bytes names)
{
    while (names.size && names.data[names.size - 1])
        names.size--;
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(symbols, i, &symbol); i++) {
        struct psc_function_entry entry;
        if (symbol.st_name >= names.size || !describe(elf, &symbol, &entry))
            continue;
        const char *name = entry.function.name = (const char *)names.data + symbol.st_name;
        const bool is_marker = !*name || (entry.is_unsized && strchr("$.", *name));
        if (is_marker)
            continue;
        if (psc_array_push(&table->entries, entry) < 0 ||
            (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
             psc_array_push(&table->ifuncs, entry.function) < 0))
            return -ENOMEM;
    }
    return 0;
}

int psc_function_table_add_image(struct psc_function_table *table, const struct psc_image *image)
{
    GElf_Shdr header;
    uint32_t seen = 0; /* a file has one table of each type */
    for (Elf_Scn *section = NULL; image->elf && (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) || seen >> header.sh_type & 1)
            continue;
        seen |= 1U << header.sh_type;
        const Elf_Data *names = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
        if (names && names->d_buf &&
            psc_function_table_add_symbols(table, image->elf, elf_getdata(section, NULL),
                                           (psc_bytes){names->d_buf, names->d_size}) < 0)
            return -ENOMEM;
    }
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

/* The kernel's list comes in order. */
static bool is_sorted(const struct psc_function_table *table)
{
    for (size_t i = 1; i < table->entries.count; i++) {
        if (table->entries.items[i - 1].function.start >= table->entries.items[i].function.start)
            return false;
    }
    return true;
}

/* `entry`, or the nearest function around it, that holds `address`. */
static const struct psc_function_entry *enclosing_entry(const struct psc_function_entry *entry,
                                                        uint64_t address)
{
    enum { MAX_NESTING = 16 };
    for (int i = 0; i < MAX_NESTING; i++, entry -= entry->to_enclosing) {
        if (address - entry->function.start < entry->function.size)
            return entry;
        if (!entry->to_enclosing)
            break;
    }
    return NULL;
}

void psc_function_table_finish(struct psc_function_table *table)
{
    if (!table->entries.count)
        return;
    if (!is_sorted(table))
        qsort(table->entries.items, table->entries.count, sizeof *table->entries.items, compare_entries);

    struct psc_function_entry *last = table->entries.items;
    PSC_EACH (entry, &table->entries) {
        const uint64_t distance = entry->function.start - last->function.start;
        if (distance == 0)
            continue;
        if (last->is_unsized && distance < last->function.size)
            last->function.size = distance;
        const struct psc_function_entry *outer = enclosing_entry(last, entry->function.start);
        if (outer && entry->is_unsized) /* a label within a function */
            continue;
        *++last = *entry;
        last->to_enclosing = outer ? (uint32_t)(last - outer) : 0;
    }
    table->entries.count = (size_t)(last + 1 - table->entries.items);
}

const struct psc_function_entry *psc_function_table_find(const struct psc_function_table *table,
                                                         uint64_t address)
{
    size_t low = 0, high = table->entries.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (table->entries.items[middle].function.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? enclosing_entry(&table->entries.items[low - 1], address) : NULL;
}
