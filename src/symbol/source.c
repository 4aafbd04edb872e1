/* libdw's own lookups need .debug_aranges, which clang omits, and walk a whole unit for each address. */
#include "symbol/source.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

struct query {
    struct psc_source_index *index;
    Dwarf *dwarf;
    uint64_t address;
    struct psc_source_places *places;
};

static int add_ranges(struct psc_scopes *scopes, Dwarf_Die *entry)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        const bool was_discarded = start <= 1 || start >= end; /* what linkers leave of unused code */
        if (!was_discarded && psc_array_push(scopes, (struct psc_scope){start, end, *entry, NULL}) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_scopes(const void *left, const void *right)
{
    const struct psc_scope *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->entry.addr < b->entry.addr) - (a->entry.addr > b->entry.addr); /* the linker kept the first */
}

static void finish(struct psc_scopes *scopes)
{
    if (scopes->count)
        qsort(scopes->items, scopes->count, sizeof *scopes->items, compare_scopes);
    scopes->is_built = true;
}

static struct psc_scope *find_scope(const struct psc_scopes *scopes, uint64_t address)
{
    size_t low = 0, high = scopes->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (scopes->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < scopes->items[low - 1].end ? &scopes->items[low - 1] : NULL;
}

static int index_units(struct psc_scopes *units, Dwarf *dwarf)
{
    units->count = 0;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        if (entry.addr && add_ranges(units, &entry) < 0)
            return -ENOMEM;
    }
    finish(units);
    return 0;
}

/* Functions are defined inside namespaces, classes and other functions too. */
static int add_functions(struct psc_scopes *functions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(parent, &child) != 0)
        return 0;
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram && add_ranges(functions, &child) < 0)
            return -ENOMEM;
        if (add_functions(functions, &child, depth + 1) < 0)
            return -ENOMEM;
    } while (dwarf_siblingof(&child, &child) == 0);
    return 0;
}

/* A unit can have many ranges, which all share one list. */
static int index_functions(struct psc_source_index *index, struct psc_scope *unit)
{
    if (!unit->functions) {
        if (psc_array_reserve(&index->function_lists, 1) < 0)
            return -ENOMEM;
        struct psc_scopes *functions = psc_calloc(1, sizeof *functions);
        if (!functions)
            return -ENOMEM;
        unit->functions = index->function_lists.items[index->function_lists.count++] = functions;
        PSC_EACH (other, &index->units) {
            if (other->entry.addr == unit->entry.addr)
                other->functions = functions;
        }
    }
    unit->functions->count = 0;
    if (add_functions(unit->functions, &unit->entry, 0) < 0)
        return -ENOMEM;
    finish(unit->functions);
    return 0;
}

/* Moves `scope` to its inlined call or block that holds `address`. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    do {
        if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *linker_name(Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    if (!name) /* before DWARF 4 */
        name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_MIPS_linkage_name, &attribute));
    return name ? name : dwarf_diename(call);
}

static void locate_call(Dwarf_Die *unit, Dwarf_Die *call, struct psc_source_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        place->file = dwarf_filesrc(files, file, NULL, NULL);
        place->line = (uint32_t)line;
    }
}

static void locate_address(Dwarf_Die *unit, uint64_t address, struct psc_source_place *place)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0) {
        place->file = dwarf_linesrc(row, NULL, NULL);
        place->line = (uint32_t)line;
    }
}

static void fill_places(struct psc_scope *unit, uint64_t address, struct psc_source_places *places)
{
    Dwarf_Die calls[PSC_MAX_INLINE_DEPTH];
    size_t count = 0;
    const struct psc_scope *function = find_scope(unit->functions, address);
    if (function) {
        for (Dwarf_Die scope = function->entry; count < PSC_COUNT_OF(calls) && descend(&scope, address);) {
            if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
                calls[count++] = scope;
        }
    }

    Dwarf_Attribute attribute;
    places->directory = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &attribute));
    locate_address(&unit->entry, address, &places->items[0]);
    while (count > 0) {
        Dwarf_Die *call = &calls[--count];
        places->items[places->count - 1].function = linker_name(call);
        places->items[places->count] = (struct psc_source_place){0};
        locate_call(&unit->entry, call, &places->items[places->count++]);
    }
}

static int answer(void *context)
{
    const struct query *query = context;
    struct psc_source_index *index = query->index;
    if (!index->units.is_built && index_units(&index->units, query->dwarf) < 0)
        return -ENOMEM;
    struct psc_scope *unit = find_scope(&index->units, query->address);
    if (!unit)
        return 0;
    if (!(unit->functions && unit->functions->is_built) && index_functions(index, unit) < 0)
        return -ENOMEM;
    errno = 0;
    fill_places(unit, query->address, query->places);
    const bool lacks_line_table = errno == ENOMEM && !query->places->items[0].file;
    return lacks_line_table ? psc_fail_memory() : 0;
}

int psc_source_find(struct psc_source_index *index, struct psc_binary *binary, uint64_t address,
                    struct psc_source_places *places)
{
    places->items[0] = (struct psc_source_place){0};
    places->count = 1;
    places->directory = NULL;
    struct query query = {index, NULL, address, places};
    const int error = psc_binary_dwarf(binary, &query.dwarf);
    return error || !query.dwarf ? error : psc_with_dwarf(answer, &query);
}

void psc_source_index_release(struct psc_source_index *index)
{
    PSC_EACH (functions, &index->function_lists) {
        psc_array_release(*functions);
        free(*functions);
    }
    psc_array_release(&index->function_lists);
    psc_array_release(&index->units);
}
