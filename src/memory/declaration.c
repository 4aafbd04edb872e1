/* Moving the members of a declaration, and printing it again. */
#include "memory/advice.h"

#include <stdio.h>
#include <string.h>

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static void add_bit_field(struct psc_movable *part, const struct psc_declared_member *member)
{
    part->member_count++;
    part->size = member->offset + member->size - part->offset;
    part->alignment = member->alignment > part->alignment ? member->alignment : part->alignment;
}

int psc_plan_list_parts(struct psc_layout_plan *plan)
{
    const struct psc_declared_member *first = plan->declaration.members.items;
    PSC_EACH (member, &plan->declaration.members) {
        /* C programs cast between a struct and the one that it begins with. */
        const bool is_header = member == first && member->is_struct && !plan->declaration.is_cpp;
        const struct psc_movable part = {.members = member,
                                         .member_count = 1,
                                         .offset = member->offset,
                                         .size = member->size,
                                         .alignment = member->alignment ? member->alignment : 1,
                                         .stays_first =
                                             member->is_base || member->is_vtable_pointer || is_header,
                                         .stays_last = member->is_flexible};
        if (member > first && member->bit_size && member[-1].bit_size)
            add_bit_field(&plan->parts.items[plan->parts.count - 1], member);
        else if (psc_array_push(&plan->parts, part) < 0)
            return -ENOMEM;
    }
    PSC_EACH (part, &plan->parts)
        if (psc_array_push(&plan->order, part) < 0)
            return -ENOMEM;
    return 0;
}

uint64_t psc_plan_lay_out(struct psc_layout_plan *plan, size_t count)
{
    uint64_t end = 0, alignment = count == plan->order.count && plan->declaration.alignment
                                      ? plan->declaration.alignment
                                      : 1;
    for (size_t i = 0; i < plan->order.count; i++) {
        struct psc_movable *part = plan->order.items[i];
        if (i >= count) {
            part->new_offset = UINT32_MAX + part->offset; /* in another array */
            continue;
        }
        part->new_offset = part->stays_first ? part->offset : round_up(end, part->alignment);
        end = part->new_offset + (part->stays_last ? 0 : part->size);
        alignment = part->alignment > alignment ? part->alignment : alignment;
    }
    return round_up(end, alignment);
}

static int compare_parts(const void *left, const void *right)
{
    const struct psc_movable *a = *(struct psc_movable *const *)left,
                             *b = *(struct psc_movable *const *)right;
    if (a->stays_first != b->stays_first || a->stays_last != b->stays_last)
        return a->stays_first || b->stays_last ? -1 : 1;
    return !a->stays_first && a->rank != b->rank ? PSC_ORDER(a->rank, b->rank) : PSC_ORDER(a, b);
}

void psc_plan_sort(struct psc_layout_plan *plan,
                   uint64_t (*rank)(const struct psc_movable *part, const void *context), const void *context)
{
    PSC_EACH (part, &plan->parts)
        part->rank = rank(part, context);
    psc_array_sort(&plan->order, compare_parts);
}

/* Without scopes and template arguments. */
static int find_own_name(const char *name, const char **own)
{
    size_t depth = 0;
    *own = name;
    for (const char *at = name; *at; at++) {
        depth += *at == '<' || *at == '(';
        depth -= depth > 0 && (*at == '>' || *at == ')');
        if (depth == 0 && *at == ':')
            *own = at + 1;
    }
    return (int)strcspn(*own, "<");
}

static const char *alignas_of(const struct psc_layout_plan *plan)
{
    return plan->declaration.is_cpp ? "alignas(64)" : "_Alignas(64)";
}

/* Turns "long counts[8]" into an array of structs that hold one number each. */
static void print_padded_elements(const struct psc_layout_plan *plan, FILE *out, const char *declaration,
                                  const char *name)
{
    fprintf(out, "struct { %s %.*svalue; } %s;\n", alignas_of(plan), (int)(name - declaration), declaration,
            name);
}

/* Where the name of an array begins in its declaration, or NULL for anything else. */
static const char *array_name(const char *declaration)
{
    const char *name = strchr(declaration, '[');
    if (!name || strchr(declaration, '('))
        return NULL;
    while (name > declaration && name[-1] != ' ' && name[-1] != '*')
        name--;
    return name;
}

static void print_part(const struct psc_layout_plan *plan, FILE *out, const struct psc_movable *part)
{
    const bool is_bits = part->members->bit_size > 0; /* which cannot be given an alignment */
    const bool has_shared_elements =
        plan->state.false_sharing.is_in_array && (part->writers & (part->writers - 1));
    if (part->members->is_base || part->members->is_vtable_pointer)
        return;
    if (part->begins_line && is_bits)
        fprintf(out, "    %s char before_%s;\n", alignas_of(plan), part->members->name);
    for (const struct psc_declared_member *member = part->members;
         member < part->members + part->member_count; member++) {
        const char *name = has_shared_elements ? array_name(member->declaration) : NULL;
        fputs("    ", out);
        if (name)
            print_padded_elements(plan, out, member->declaration, name);
        else if (part->begins_line && !is_bits && member->alignment < PSC_LINE_SIZE)
            fprintf(out, "%s %s;\n", alignas_of(plan), member->declaration);
        else
            fprintf(out, "%s;\n", member->declaration);
    }
}

/* An alignment that the members do not explain was given to the struct itself. */
static void print_alignment(const struct psc_layout_plan *plan, FILE *out)
{
    PSC_EACH (part, &plan->parts)
        if (part->alignment >= plan->declaration.alignment)
            return;
    fprintf(out, " __attribute__((aligned(%lu)))", (unsigned long)plan->declaration.alignment);
}

static void print_struct(const struct psc_layout_plan *plan, FILE *out, size_t from, size_t until,
                         const char *suffix)
{
    const struct psc_declaration *declaration = &plan->declaration;
    const char *name, *separator = " :";
    const int length = find_own_name(plan->declared->name, &name);
    fprintf(out, "%s%s", declaration->is_typedef ? "typedef " : "",
            from == 0 ? declaration->keyword : "struct");
    if (from == 0 && until == plan->order.count)
        print_alignment(plan, out);
    if (!declaration->is_typedef)
        fprintf(out, " %.*s%s", length, name, suffix);
    for (size_t i = from; i < until; i++) {
        const struct psc_declared_member *member = plan->order.items[i]->members;
        if (member->is_base)
            fprintf(out, "%s public %s", separator, member->declaration);
        separator = member->is_base ? "," : separator;
    }
    fputs(" {\n", out);
    for (size_t i = from; i < until; i++)
        print_part(plan, out, plan->order.items[i]);
    if (declaration->is_typedef)
        fprintf(out, "} %.*s%s;\n", length, name, suffix);
    else
        fputs("};\n", out);
}

static char *finish(FILE *out, char **text)
{
    const bool failed = !out || ferror(out);
    if ((out && fclose(out) != 0) || failed || !*text) {
        free(*text);
        return psc_fail_null(ENOMEM, "out of memory");
    }
    return *text;
}

char *psc_plan_declare(const struct psc_layout_plan *plan, size_t kept)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out && plan->declaration.is_cpp)
        fputs("// The data members. Keep any functions, access specifiers and initializers.\n", out);
    if (out)
        print_struct(plan, out, 0, kept, "");
    if (out && kept < plan->order.count) {
        fputs("\n/* In a second array, under the same index. */\n", out);
        print_struct(plan, out, kept, plan->order.count, "_cold");
    }
    return finish(out, &text);
}

char *psc_plan_declare_padded_scalar(const struct psc_layout_plan *plan)
{
    const char *declaration = plan->declared->name, *name = array_name(declaration);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out && name)
        print_padded_elements(plan, out, declaration, name);
    else if (out)
        fprintf(out, "%s %s;\n", alignas_of(plan), declaration);
    return finish(out, &text);
}

char *psc_plan_declare_padded_variables(const struct psc_layout_plan *plan)
{
    const char *const *variables = plan->state.false_sharing.variables;
    const char *type = plan->declared->name, *aligned = alignas_of(plan);
    if (variables[1])
        return psc_strprintf("%s %s %s;\n%s %s %s;\n", aligned, type, variables[0], aligned, type,
                             variables[1]);
    if (plan->state.spacing == 0) /* one instance, beside something else */
        return psc_strprintf("%s %s %s;\n", aligned, type, variables[0]);
    return psc_strprintf("struct { %s %s value; } %s[];\n", aligned, type, variables[0]);
}
