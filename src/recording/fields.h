/* The one table of values and their CSV columns. */
#ifndef PSC_RECORDING_FIELDS_H
#define PSC_RECORDING_FIELDS_H

#include <perfscope/recording.h>

#define PSC_ALL_VALUES ((PSC_ADDRESS_ORIGIN << 1) - 1)

/* Their columns come last, and only when they are asked for. */
#define PSC_EXTRA_VALUES \
    (PSC_INSTRUCTION_FETCH | PSC_WEIGHT | PSC_EVENT_NAME | PSC_LABEL | PSC_PROVIDED_VALUES)

/* Later folders work these out: see struct psc_column_provider. */
#define PSC_PROVIDED_VALUES (PSC_SYMBOL | PSC_SOURCE_LINE | PSC_ADDRESS_ORIGIN)

/*
 * The PERF_SAMPLE_* bits that `values` need from an event. Left to the caller: dropping PERIOD for a
 * fixed period (the decoder fills it in), and the attributes that go with a bit or stand for
 * PSC_CONTEXT_SWITCH and PSC_CGROUP.
 */
uint64_t psc_values_sample_type(uint64_t values, psc_mechanism mechanism);

/* The reverse: the values that samples with these bits can have. */
uint64_t psc_sample_type_values(uint64_t sample_type, psc_mechanism mechanism);

enum psc_column_type {
    COLUMN_DECIMAL, /* uint64_t */
    COLUMN_HEX,     /* uint64_t */
    COLUMN_ID,      /* 32 bits; -1 is a value */
    COLUMN_INT32,   /* negative is unknown */
    COLUMN_INT64,   /* negative is unknown */
    COLUMN_FLAG,    /* psc_flag */
    COLUMN_BOOL,
    COLUMN_WORD, /* an enum; 0 is unknown */
    COLUMN_TEXT, /* const char * */
    COLUMN_CALLCHAIN,
    COLUMN_LOSS,
    COLUMN_COUNTER,  /* one column for each counter, its name after the prefix */
    COLUMN_REGISTER, /* one for each register */
};

/* Of one size, so that it can be copied without a loop. */
struct psc_word {
    char text[15];
    uint8_t length;
};

#define WORD(text) \
    { \
        text, sizeof(text) - 1 \
    }

struct psc_column {
    const char *name;
    uint64_t value; /* 0 for a column that does not have to be asked for */
    enum psc_column_type type;
    uint16_t part;   /* the offset in psc_sample of the pointer to its struct; 0 for psc_sample itself */
    uint16_t offset; /* in that struct */
    const struct psc_word *words;
};

/* In the order of the CSV. NULL past the end. */
const struct psc_column *psc_column_at(size_t index);

#endif
