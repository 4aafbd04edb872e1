/* Types whose layout comes from debug information. */
#include "memory/analyzer.h"

#include "base/guard.h"
#include "symbol/type.h"

#include <inttypes.h>

/* A class can inherit one name twice. The offset then tells them apart. */
static int add_member(psc_type *type, const struct psc_layout_member *member)
{
    int error = psc_type_add_member(type, member->name, member->offset, member->size);
    if (error != -EEXIST)
        return error;
    char *name = psc_strprintf("%s@%" PRIu64, member->name, member->offset);
    error = name ? psc_type_add_member(type, name, member->offset, member->size) : -ENOMEM;
    free(name);
    return error;
}

static psc_type *make_type(const char *name, const struct psc_layout *layout)
{
    psc_type *type = psc_type_new(name, layout->size);
    if (!type)
        return NULL;
    type->is_from_dwarf = true;
    PSC_EACH (member, &layout->members) {
        if (add_member(type, member) < 0) {
            psc_type_free(type);
            return NULL;
        }
    }
    return type;
}

static psc_type *load_type(psc_analyzer *analyzer, const char *name, const char *path)
{
    PSC_DEFER_CANCEL();
    struct psc_layout layout = {0};
    if (psc_check_name("type", name) < 0 || psc_layout_read(&layout, name, path) < 0)
        return NULL;
    psc_type *type = make_type(name, &layout);
    psc_layout_release(&layout);
    return type ? psc_analyzer_adopt(analyzer, type) : NULL;
}

psc_type *psc_analyzer_load_type(psc_analyzer *analyzer, const char *name)
{
    return load_type(analyzer, name, NULL);
}

psc_type *psc_analyzer_load_type_from(psc_analyzer *analyzer, const char *name, const char *path)
{
    return path ? load_type(analyzer, name, path)
                : psc_fail_null(EINVAL, "cannot load a type from a file: the path is NULL");
}
