/* The function at an address: from symbol tables wherever they are, PLT stubs, or else the unwind tables. */
#include "symbol/binary.h"

static bool has_symbol_table(const struct psc_image *image)
{
    GElf_Shdr header;
    return psc_image_section(image, ".symtab", &header);
}

static Elf_Data *dynamic_entries(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC)
            return elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_DYN);
    }
    return NULL;
}

/* Without section headers, the dynamic symbols are found as the loader does. They end at the next table. */
static int add_dynamic_symbols(struct psc_binary *binary)
{
    Elf *elf = binary->image.elf;
    Elf_Data *entries = dynamic_entries(elf);
    uint64_t values[DT_STRSZ + 1] = {0}, size = 0;
    GElf_Dyn entry;
    for (int i = 0; i < INT_MAX && gelf_getdyn(entries, i, &entry) && entry.d_tag; i++) {
        if ((uint64_t)entry.d_tag < PSC_COUNT_OF(values))
            values[entry.d_tag] = entry.d_un.d_val;
    }
    const uint8_t *symbols = psc_binary_bytes_from(binary, values[DT_SYMTAB], &size);
    const psc_bytes names = {psc_binary_bytes(binary, values[DT_STRTAB], values[DT_STRSZ]), values[DT_STRSZ]};
    if (!values[DT_SYMTAB] || !symbols || !names.data)
        return 0;
    for (int i = 0; i < INT_MAX && gelf_getdyn(entries, i, &entry) && entry.d_tag; i++) {
        const bool is_table = entry.d_tag == DT_STRTAB || entry.d_tag == DT_HASH ||
                              entry.d_tag == DT_GNU_HASH || entry.d_tag == DT_VERSYM;
        if (is_table && entry.d_un.d_ptr - values[DT_SYMTAB] < size)
            size = entry.d_un.d_ptr - values[DT_SYMTAB];
    }
    Elf_Data *table = elf_getdata_rawchunk(elf, symbols - binary->image.bytes, size, ELF_T_SYM);
    return psc_function_table_add_symbols(&binary->functions, elf, table, names);
}

static int open_symbol_tables(struct psc_binary *binary)
{
    const bool has_own = has_symbol_table(&binary->image);
    const int error = has_own ? psc_binary_seek_debug_file(binary) : psc_binary_fetch_debug_file(binary);
    if (error || has_own || has_symbol_table(&binary->debug) || binary->mini_debug.elf)
        return error;
    return psc_image_open_mini_debug(&binary->mini_debug, &binary->image);
}

static int read_functions(struct psc_binary *binary)
{
    const int error = open_symbol_tables(binary);
    if (error)
        return error;

    const struct psc_image *const images[] = {&binary->image, &binary->debug, &binary->mini_debug};
    binary->functions.entries.count = binary->functions.ifuncs.count = 0;
    binary->is_stripped = true;
    errno = 0; /* for libelf, a section that it has no memory for is simply not there */
    for (size_t i = 0; i < PSC_COUNT_OF(images); i++) {
        binary->is_stripped &= !has_symbol_table(images[i]);
        if (psc_function_table_add_image(&binary->functions, images[i]) < 0)
            return -ENOMEM;
    }
    if (!binary->functions.entries.count && add_dynamic_symbols(binary) < 0)
        return -ENOMEM;
    if (errno == ENOMEM)
        return psc_fail_memory();
    psc_function_table_finish(&binary->functions);
    binary->has_read_functions = true;
    return 0;
}

/* The vDSO exports functions that are one jump into their nameless bodies. */
static const char *name_of_jump_to(const struct psc_binary *binary, uint64_t target)
{
    const bool is_arm64 = binary->machine == EM_AARCH64;
    PSC_EACH (entry, &binary->functions.entries) {
        const struct psc_symbol *function = &entry->function;
        const uint8_t *code = psc_binary_bytes(binary, function->start, function->size);
        if (!code || function->size < 5 - (uint64_t)is_arm64 || function->size > 9)
            continue;
        int32_t word;
        memcpy(&word, code + function->size - 4, sizeof word);
        const uint64_t end = function->start + function->size;
        if (is_arm64
                ? word >> 26 == 5 && end - 4 + (uint64_t)psc_sign_extend((uint64_t)word, 26) * 4 == target
                : code[function->size - 5] == 0xe9 && end + (uint64_t)word == target)
            return function->name;
    }
    return NULL;
}

static const char *name_without_symbol(const struct psc_binary *binary, const struct psc_fde *fde)
{
    /* A signal handler returns to a function that nobody called, whose entry begins a byte early. */
    const struct psc_function_entry *next =
        fde->is_signal_frame ? psc_function_table_find(&binary->functions, fde->start + 1) : NULL;
    if (next)
        return next->function.name;
    return strcmp(binary->path, "[vdso]") == 0 ? name_of_jump_to(binary, fde->start) : NULL;
}

int psc_binary_function(struct psc_binary *binary, uint64_t address, struct psc_symbol *function)
{
    int found = binary->has_read_functions ? 0 : read_functions(binary);
    if (!found)
        found = psc_plt_find(binary, address, function);
    if (found)
        return found;

    /* In a stripped file, a symbol without a size would also take in the nameless functions after it. */
    const struct psc_function_entry *named = psc_function_table_find(&binary->functions, address);
    struct psc_fde fde;
    if (!named || (named->is_unsized && binary->is_stripped))
        found = psc_eh_frame_find(binary, address, &fde);
    if (found < 0)
        return found;
    if (found && !(named && named->function.start >= fde.start))
        *function = (struct psc_symbol){fde.start, fde.size, name_without_symbol(binary, &fde), false};
    else if (named)
        *function = named->function;
    return found || named;
}
