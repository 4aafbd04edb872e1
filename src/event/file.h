/* Reading event files into definitions. */
#ifndef PSC_EVENT_FILE_H
#define PSC_EVENT_FILE_H

#include "event/catalog.h"

struct psc_definition_origin {
    size_t path, line;
};

/* Set `catalog` and leave the rest zero. */
struct psc_event_files {
    const psc_catalog *catalog;
    struct psc_definitions definitions;
    PSC_ARRAY(struct psc_definition_origin) origins; /* of each definition */
    PSC_ARRAY(char *) paths;                         /* the last is being read */
    bool has_references;                             /* to Arm's standard events */
    bool has_known_references;                       /* to those that the catalog has */
};

/* A file, or the JSON files of a directory. */
int psc_event_files_read(struct psc_event_files *files, const char *path);
void psc_event_files_release(struct psc_event_files *files);

/* Puts the file and line of a definition before the thread's message. Returns `error`. */
int psc_event_files_blame(const struct psc_event_files *files, size_t definition, int error);

/* For the readers, whose text ends in its only NUL. */
int psc_event_files_add(struct psc_event_files *files, const struct psc_definition *definition, size_t line);
void psc_event_files_set_error(const struct psc_event_files *files, int code, size_t line, const char *format,
                               ...) PSC_PRINTF(4);
#define psc_event_files_fail(...) (psc_event_files_set_error(__VA_ARGS__), psc_negative_errno())

int psc_read_csv_events(struct psc_event_files *files, const char *text);
int psc_read_json_events(struct psc_event_files *files, const char *text);

#endif
