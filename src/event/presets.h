/* PAPI's portable names. A preset is one native event, or is added up from several. */
#ifndef PSC_EVENT_PRESETS_H
#define PSC_EVENT_PRESETS_H

#include "host/host.h"

struct psc_preset {
    const char *name, *description;
    const char *generic; /* stands in on a core that no table knows */
};

/* What a preset is where psc_preset_at() has no row for it, or where PAPI defines it otherwise. */
struct psc_preset_definition {
    const char *name;
    const char *models;  /* NULL, or the CPU models that it is for, between spaces */
    const char *formula; /* without spaces and quotes, it is the name of one event */
    const char *warning;
    uint32_t cores; /* without `models`: every core type has to be one of these */
};

/* NULL past the end. Of the definitions, the first that fits counts. */
const struct psc_preset *psc_preset_name_at(size_t index);
const struct psc_preset_definition *psc_preset_definition_at(size_t index);

struct psc_derived_preset {
    const char *name, *description, *formula, *warning;
};

/* Whether `name`, up to any colon, is a preset that takes a formula on this host. */
bool psc_find_derived_preset(const psc_host *host, const char *name, struct psc_derived_preset *derived);

#endif
