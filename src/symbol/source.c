/* libdw's own lookups need .debug_aranges, which clang omits, and walk a whole unit for each address. */
#include "symbol/source.h"

#include "symbol/scoped_name.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

struct scope {
    uint64_t start, end;
    Dwarf_Die entry;
    struct unit *unit; /* of a compilation unit, once its functions have been needed */
};

/* Sorted by address. Zero is an index that has not been built. */
struct scopes {
    struct scope *items;
    size_t count, capacity;
    bool is_built;
};

struct unit {
    Dwarf_Die entry; /* under split DWARF, that in the .dwo file */
    struct scopes functions;
};

struct psc_source_index {
    struct scopes ranges; /* of the units */
    PSC_ARRAY(struct unit *) units;
    struct psc_scoped_names names;
};

struct query {
    struct psc_binary *binary;
    uint64_t address;
    struct psc_source_places *places;
    bool needs_function;
    struct scope *range, *function; /* what was found */
};

static int add_ranges(struct scopes *scopes, Dwarf_Die *entry)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        const bool was_discarded = start <= 1 || start >= end; /* what linkers leave of unused code */
        if (!was_discarded && psc_array_push(scopes, (struct scope){start, end, *entry, NULL}) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_scopes(const void *left, const void *right)
{
    const struct scope *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->entry.addr < b->entry.addr) - (a->entry.addr > b->entry.addr); /* the linker kept the first */
}

static void finish(struct scopes *scopes)
{
    if (scopes->count)
        qsort(scopes->items, scopes->count, sizeof *scopes->items, compare_scopes);
    scopes->is_built = true;
}

static struct scope *find_scope(const struct scopes *scopes, uint64_t address)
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

static int index_units(struct scopes *units, Dwarf *dwarf)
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
static int add_functions(struct scopes *functions, Dwarf_Die *parent, int depth)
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
static int index_functions(struct psc_binary *binary, struct scope *range)
{
    struct psc_source_index *index = binary->source;
    if (!range->unit) {
        struct unit *unit = psc_array_reserve(&index->units, 1) < 0 ? NULL : psc_calloc(1, sizeof *unit);
        if (!unit)
            return -ENOMEM;
        range->unit = index->units.items[index->units.count++] = unit;
        PSC_EACH (other, &index->ranges) {
            if (other->entry.addr == range->entry.addr)
                other->unit = unit;
        }
    }
    struct unit *unit = range->unit;
    unit->entry = range->entry;
    unit->functions.count = 0;
    if (psc_binary_full_unit(binary, &unit->entry) < 0 ||
        add_functions(&unit->functions, &unit->entry, 0) < 0)
        return -ENOMEM;
    finish(&unit->functions);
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

static int add_calls(const struct query *query)
{
    Dwarf_Die calls[PSC_MAX_INLINE_DEPTH];
    size_t count = 0;
    for (Dwarf_Die scope = query->function->entry;
         count < PSC_COUNT_OF(calls) && descend(&scope, query->address);) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    }

    struct psc_source_places *places = query->places;
    while (count > 0) {
        Dwarf_Die *call = &calls[--count];
        if (psc_inlined_name(&query->binary->source->names, call,
                             &places->items[places->count - 1].function) < 0)
            return -ENOMEM;
        places->items[places->count] = (struct psc_source_place){0};
        /* The files of a .dwo are those of its skeleton's line table. */
        locate_call(&query->range->entry, call, &places->items[places->count++]);
    }
    return 0;
}

static int fill_places(const struct query *query)
{
    Dwarf_Attribute attribute;
    struct psc_source_places *places = query->places;
    places->directory = dwarf_formstring(dwarf_attr(&query->range->entry, DW_AT_comp_dir, &attribute));
    errno = 0;
    locate_address(&query->range->entry, query->address, &places->items[0]);
    if (errno == ENOMEM && !places->items[0].file)
        return psc_fail_memory();
    return query->function ? add_calls(query) : 0;
}

static int answer(void *context)
{
    struct query *query = context;
    struct psc_source_index *index = query->binary->source;
    if (!index->ranges.is_built && index_units(&index->ranges, query->binary->dwarf) < 0)
        return -ENOMEM;
    struct scope *range = query->range = find_scope(&index->ranges, query->address);
    if (range && query->needs_function) {
        if (!(range->unit && range->unit->functions.is_built) && index_functions(query->binary, range) < 0)
            return -ENOMEM;
        query->function = find_scope(&range->unit->functions, query->address);
    }
    return range && query->places ? fill_places(query) : 0;
}

static int ask(struct query *query)
{
    struct psc_binary *binary = query->binary;
    if (query->places) {
        query->places->items[0] = (struct psc_source_place){0};
        query->places->count = 1;
        query->places->directory = NULL;
    }
    Dwarf *dwarf;
    const int error = psc_binary_dwarf(binary, &dwarf);
    if (error || !dwarf)
        return error;
    if (!binary->source && !(binary->source = psc_calloc(1, sizeof *binary->source)))
        return -ENOMEM;
    return psc_with_dwarf(answer, query);
}

int psc_source_find(struct psc_binary *binary, uint64_t address, struct psc_source_places *places)
{
    return ask(
        &(struct query){.binary = binary, .address = address, .places = places, .needs_function = true});
}

int psc_source_find_line(struct psc_binary *binary, uint64_t address, struct psc_source_places *places)
{
    return ask(&(struct query){.binary = binary, .address = address, .places = places});
}

int psc_binary_scope(struct psc_binary *binary, uint64_t address, Dwarf_Die *unit, Dwarf_Die *function)
{
    struct query query = {.binary = binary, .address = address, .needs_function = true};
    const int error = ask(&query);
    if (error || !query.function)
        return error;
    *unit = query.range->unit->entry;
    *function = query.function->entry;
    return 1;
}

void psc_source_index_free(struct psc_source_index *index)
{
    if (!index)
        return;
    PSC_EACH (unit, &index->units) {
        psc_array_release(&(*unit)->functions);
        free(*unit);
    }
    psc_array_release(&index->units);
    psc_array_release(&index->ranges);
    psc_scoped_names_release(&index->names);
    free(index);
}
