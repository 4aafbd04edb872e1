/* Finding the entry of .eh_frame or .debug_frame that covers an address. */
#include "symbol/binary.h"

#include <dwarf.h>

enum { SEARCH_ROW_SIZE = 8 };

/* `address` is that of the reader's position, which most pointers count from. */
static uint64_t read_pointer(struct psc_dwarf_reader *reader, uint8_t encoding, uint64_t address,
                             uint8_t word_size)
{
    const uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return base + psc_dwarf_unsigned(reader, word_size);
    case DW_EH_PE_uleb128:
        return base + psc_dwarf_uleb(reader);
    case DW_EH_PE_sleb128:
        return base + (uint64_t)psc_dwarf_sleb(reader);
    case DW_EH_PE_udata2:
    case DW_EH_PE_udata4:
    case DW_EH_PE_udata8:
        return base + psc_dwarf_unsigned(reader, (size_t)1 << ((encoding & 7) - 1));
    case DW_EH_PE_sdata2:
    case DW_EH_PE_sdata4:
    case DW_EH_PE_sdata8:
        return base + (uint64_t)psc_dwarf_signed(reader, (size_t)1 << ((encoding & 7) - 1));
    default:
        psc_dwarf_reject(reader);
        return 0;
    }
}

struct entry {
    struct psc_dwarf_reader body;
    uint64_t cie_offset;
    bool is_cie;
};

/* False at the end of the table. */
static bool read_entry(const struct psc_cfi_table *table, uint64_t offset, struct entry *entry)
{
    if (offset >= table->size)
        return false;
    struct psc_dwarf_reader reader = {table->bytes + offset, table->bytes + table->size, false};
    uint64_t length = psc_dwarf_unsigned(&reader, 4);
    const bool is_long = length == UINT32_MAX;
    if (is_long)
        length = psc_dwarf_unsigned(&reader, 8);
    const uint64_t id_offset = (uint64_t)(reader.at - table->bytes);
    entry->body = psc_dwarf_block(&reader, length);
    const int64_t id = psc_dwarf_signed(&entry->body, is_long && table->is_debug_frame ? 8 : 4);
    entry->is_cie = id == (table->is_debug_frame ? -1 : 0);
    entry->cie_offset = table->is_debug_frame ? (uint64_t)id : id_offset - (uint64_t)id;
    return !entry->body.has_failed;
}

struct augmentation {
    uint8_t pointer_encoding;
    bool has_data;
};

static void read_augmentation(const struct psc_cfi_table *table, const char *letters,
                              struct psc_dwarf_reader *cie, struct augmentation *out, struct psc_fde *fde)
{
    *out = (struct augmentation){DW_EH_PE_absptr, *letters == 'z'};
    struct psc_dwarf_reader data = psc_dwarf_block(cie, out->has_data ? psc_dwarf_uleb(cie) : 0);
    for (const char *letter = letters + out->has_data; *letter && !data.has_failed; letter++) {
        if (*letter == 'R')
            out->pointer_encoding = (uint8_t)psc_dwarf_unsigned(&data, 1);
        else if (*letter == 'L')
            psc_dwarf_block(&data, 1);
        else if (*letter == 'P')
            read_pointer(&data, (uint8_t)psc_dwarf_unsigned(&data, 1), 0, table->word_size);
        else if (*letter == 'S')
            fde->is_signal_frame = true;
        else if (*letter != 'B' && *letter != 'G') /* arm64's signing key and memory tags */
            psc_dwarf_reject(&data);
    }
    if (data.has_failed)
        psc_dwarf_reject(cie);
}

static bool read_cie(const struct psc_cfi_table *table, uint64_t offset, struct augmentation *augmentation,
                     struct psc_fde *fde)
{
    enum { MAX_LETTERS = 8 };
    struct entry entry;
    if (!read_entry(table, offset, &entry) || !entry.is_cie)
        return false;
    struct psc_dwarf_reader *cie = &entry.body;
    const uint64_t version = psc_dwarf_unsigned(cie, 1);
    if (!memchr(cie->at, 0, cie->end - cie->at < MAX_LETTERS ? (size_t)(cie->end - cie->at) : MAX_LETTERS))
        return false;
    const char *letters = psc_dwarf_string(cie);
    if (version >= 4)
        psc_dwarf_block(cie, 2); /* the sizes of an address and of a segment selector */
    *fde = (struct psc_fde){.code_alignment = psc_dwarf_uleb(cie)};
    fde->data_alignment = psc_dwarf_sleb(cie);
    const uint64_t return_column = version == 1 ? psc_dwarf_unsigned(cie, 1) : psc_dwarf_uleb(cie);
    fde->return_column = (uint8_t)return_column;
    read_augmentation(table, letters, cie, augmentation, fde);
    fde->initial_instructions = *cie;
    return !cie->has_failed && version >= 1 && version <= 4 && return_column < PSC_CFI_REGISTERS;
}

static bool read_fde(const struct psc_cfi_table *table, struct entry entry, struct psc_fde *fde)
{
    struct augmentation augmentation;
    if (entry.is_cie || !read_cie(table, entry.cie_offset, &augmentation, fde))
        return false;
    struct psc_dwarf_reader *body = &entry.body;
    const uint64_t address = table->address + (uint64_t)(body->at - table->bytes);
    fde->start = read_pointer(body, augmentation.pointer_encoding, address, table->word_size);
    fde->size = read_pointer(body, augmentation.pointer_encoding, 0, table->word_size);
    if (augmentation.has_data)
        psc_dwarf_block(body, psc_dwarf_uleb(body));
    fde->instructions = *body;
    return !body->has_failed;
}

static int compare_places(const void *left, const void *right)
{
    const struct psc_fde_place *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int build_index(struct psc_cfi_table *table)
{
    struct entry entry;
    struct psc_fde fde;
    table->index.count = 0;
    for (uint64_t at = 0; read_entry(table, at, &entry); at = (uint64_t)(entry.body.end - table->bytes)) {
        if (entry.is_cie)
            continue;
        if (!read_fde(table, entry, &fde))
            table->is_damaged = true;
        else if (fde.start && fde.size &&
                 psc_array_push(&table->index, (struct psc_fde_place){fde.start, at}) < 0)
            return -ENOMEM;
    }
    if (table->index.count)
        qsort(table->index.items, table->index.count, sizeof *table->index.items, compare_places);
    return 0;
}

static struct psc_fde_place place_at(const struct psc_cfi_table *table, uint64_t index)
{
    if (!table->search_rows)
        return table->index.items[index];
    int32_t row[2];
    memcpy(row, table->search_rows + index * SEARCH_ROW_SIZE, sizeof row);
    return (struct psc_fde_place){table->search_base + (uint64_t)row[0],
                                  table->search_base + (uint64_t)row[1] - table->address};
}

static bool find(struct psc_cfi_table *table, uint64_t address, struct psc_fde *fde)
{
    uint64_t low = 0, high = table->search_rows ? table->search_count : table->index.count;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (place_at(table, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    const struct psc_fde_place place = place_at(table, low - 1);
    struct entry entry;
    if (read_entry(table, place.offset, &entry) && read_fde(table, entry, fde) && fde->start == place.start)
        return address - fde->start < fde->size;
    table->is_damaged = true;
    return false;
}

/* Every linker writes the index in the same encoding. For any other we make our own. */
static void read_header(const struct psc_binary *binary, struct psc_cfi_table *table)
{
    const uint64_t address = binary->eh_frame_header;
    uint64_t size;
    const uint8_t *bytes = address ? psc_binary_bytes_from(binary, address, &size) : NULL;
    if (!bytes || size < 4 || bytes[0] != 1)
        return;
    struct psc_dwarf_reader reader = {bytes + 4, bytes + size, false};
    table->address = read_pointer(&reader, bytes[1], address + 4, table->word_size);
    table->bytes = psc_binary_bytes_from(binary, table->address, &table->size);
    const uint64_t count = read_pointer(&reader, bytes[2], 0, table->word_size);
    if (table->bytes && count && bytes[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
        count <= (uint64_t)(reader.end - reader.at) / SEARCH_ROW_SIZE) {
        table->search_rows = reader.at;
        table->search_count = count;
        table->search_base = address;
    }
}

static int open_eh_frame(const struct psc_binary *binary, struct psc_cfi_table *table)
{
    table->word_size = binary->word_size;
    read_header(binary, table);
    if (table->search_rows)
        return 0;
    GElf_Shdr section;
    if (psc_image_section(&binary->image, ".eh_frame", &section)) {
        table->address = section.sh_addr;
        table->size = section.sh_size;
        table->bytes = psc_binary_bytes(binary, section.sh_addr, section.sh_size);
    }
    return table->bytes ? build_index(table) : 0;
}

static int open_debug_frame(struct psc_binary *binary, struct psc_cfi_table *table)
{
    psc_bytes contents;
    int error = psc_image_contents(&binary->image, ".debug_frame", &contents);
    if (!error && !contents.size)
        error = psc_binary_seek_debug_file(binary);
    if (!error && !contents.size)
        error = psc_image_contents(&binary->debug, ".debug_frame", &contents);
    if (error)
        return error;
    table->bytes = contents.data;
    table->size = contents.size;
    table->word_size = binary->word_size;
    table->is_debug_frame = true;
    return build_index(table);
}

int psc_eh_frame_find(struct psc_binary *binary, uint64_t address, struct psc_fde *fde)
{
    struct psc_cfi_table *table = &binary->eh_frame;
    const int error = table->is_open ? 0 : open_eh_frame(binary, table);
    table->is_open = !error;
    return error ? error : find(table, address, fde);
}

int psc_debug_frame_find(struct psc_binary *binary, uint64_t address, struct psc_fde *fde)
{
    struct psc_cfi_table *table = &binary->debug_frame;
    const int error = table->is_open ? 0 : open_debug_frame(binary, table);
    table->is_open = !error;
    return error ? error : find(table, address, fde);
}
