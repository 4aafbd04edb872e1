/*
 * How a program tells a recorder outside it which regions and label each of its threads has.
 *
 * The recorder makes a memory file, and names it in the environment of the programs that it starts. Each of
 * their threads claims a slot in it, and writes its changes there, overwriting the oldest. Neither side ever
 * waits for the other, and neither trusts what the other has written. sample/child_labels.c reads the slots.
 *
 * PSC_RECORDER_VARIABLE holds the path of the file under /proc, a colon, and the file's name.
 */
#ifndef PSC_REGION_SHARED_LABELS_H
#define PSC_REGION_SHARED_LABELS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Between the parts of a label, from the outermost region to what psc_label_set() was given. */
#define PSC_LABEL_SEPARATOR " > "

enum {
    PSC_SHARED_LABELS_VERSION = 1,
    PSC_SHARED_SLOTS = 4096,
    PSC_SHARED_CHANGES = 32768,
    PSC_SHARED_TEXT_SIZE = 128 * 1024,
    PSC_MAX_SHARED_TEXT = 2048,      /* with its NUL */
    PSC_SHARED_STRIDE = 1024 * 1024, /* in the file, from the header to the first slot and so on */
};

enum psc_slot_state { SLOT_FREE, SLOT_CLAIMED, SLOT_OF_LABELS, SLOT_OF_REGIONS };

struct psc_shared_header {
    uint64_t version;
    uint64_t pid_namespace;      /* the recorder's: in another, the threads have other ids */
    _Atomic uint64_t generation; /* of the states */
    _Atomic uint64_t refused;    /* threads that found no slot */
    struct psc_slot_owner {
        _Atomic uint32_t state;
        _Atomic int32_t process, thread;
        _Atomic uint64_t since;
    } owners[PSC_SHARED_SLOTS];
};

enum psc_shared_kind { SHARED_REGIONS, SHARED_LABEL, SHARED_KINDS };

/* A text is known by how many bytes had been written before it, plus one. 0 is none. */
struct psc_shared_slot {
    _Atomic uint64_t count;
    _Atomic uint32_t written[SHARED_KINDS];
    struct psc_shared_change {
        _Atomic uint64_t time;
        _Atomic uint32_t texts[SHARED_KINDS];
    } changes[PSC_SHARED_CHANGES];
    _Atomic char texts[SHARED_KINDS][PSC_SHARED_TEXT_SIZE];
};

/* The inode of this process's PID namespace, or 0. */
uint64_t psc_pid_namespace(void);

/* The writer. It keeps errno and never fails: a thread without a slot has no labels. */

/* Whether a recorder has started this program. */
bool psc_shared_labels_are_wanted(void);

void psc_shared_labels_set_label(const char *label);

/* Takes the page faults of the next changes, which a region would otherwise count. */
void psc_shared_labels_prepare(void);

/* `key` stands for the text, and 0 for none. Returns false, and changes nothing, if it needs the text. */
bool psc_shared_labels_recall_regions(uint64_t key);

/* `names` has the innermost first. */
void psc_shared_labels_set_regions(uint64_t key, const char *const *names, unsigned count);

#endif
