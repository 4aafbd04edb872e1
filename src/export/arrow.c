#include "export/arrow.h"

#include "base/utf8.h"

#include <string.h>

enum { VALIDITY, DATA, CHARACTERS, MAX_BUFFERS };

static const struct {
    const char *format;
    size_t bits;
} types[] = {
    [PSC_ARROW_BOOL] = {"b", 1},    [PSC_ARROW_INT32] = {"i", 32},  [PSC_ARROW_INT64] = {"l", 64},
    [PSC_ARROW_UINT64] = {"L", 64}, [PSC_ARROW_DOUBLE] = {"g", 64}, [PSC_ARROW_TEXT] = {"i", 32},
    [PSC_ARROW_LIST] = {"+L", 64},
};

int psc_arrow_grow(struct psc_arrow_column *column, size_t capacity, size_t wanted)
{
    uint8_t *validity = realloc(column->validity, wanted / 8);
    if (!validity)
        return psc_fail_memory();
    column->validity = validity;
    memset(validity + capacity / 8, 0xff, (wanted - capacity) / 8);

    /* A list has one offset more than rows. */
    uint8_t *data = realloc(column->data, wanted / 8 * types[column->type].bits + sizeof(int64_t));
    if (!data)
        return psc_fail_memory();
    column->data = data;
    if (column->type == PSC_ARROW_BOOL)
        memset(data + capacity / 8, 0, (wanted - capacity) / 8);
    else if (!capacity)
        memset(data, 0, sizeof(int64_t));
    return 0;
}

void psc_arrow_clear(struct psc_arrow_column *column)
{
    free(column->validity);
    free(column->data);
    psc_strset_release(&column->words);
    psc_array_release(&column->items);
    *column = (struct psc_arrow_column){.name = column->name, .type = column->type};
}

void psc_arrow_set_null(struct psc_arrow_column *column, size_t row)
{
    column->validity[row / 8] &= (uint8_t) ~(1U << row % 8);
    column->null_count++;
    if (column->type == PSC_ARROW_LIST)
        ((int64_t *)column->data)[row + 1] = (int64_t)column->items.count;
    else if (types[column->type].bits == 64)
        ((int64_t *)column->data)[row] = 0;
    else if (types[column->type].bits == 32)
        ((int32_t *)column->data)[row] = 0;
}

/* Arrow's strings must be UTF-8. The caller frees the copy. */
static char *copy_as_utf8(const char *text)
{
    const size_t replacement_size = sizeof PSC_REPLACEMENT_CHARACTER - 1;
    char *copy = psc_calloc(strlen(text) + 1, replacement_size);
    for (char *out = copy; out && *text;) {
        const size_t length = psc_utf8_decode(text, NULL);
        out = length ? mempcpy(out, text, length) : mempcpy(out, PSC_REPLACEMENT_CHARACTER, replacement_size);
        text += length ? length : 1;
    }
    return copy;
}

static int64_t find_word(struct psc_strset *words, const char *text)
{
    const uint32_t found = psc_strset_find(words, text);
    if (found != PSC_MAP_NONE)
        return found;
    char *copy = copy_as_utf8(text);
    const int64_t index = copy ? psc_strset_add(words, copy) : -ENOMEM;
    free(copy);
    return index;
}

int psc_arrow_set_text(struct psc_arrow_column *column, size_t row, const char *text)
{
    if (!column->words.strings.count || strcmp(column->words.strings.items[column->last_word], text) != 0) {
        const int64_t index = find_word(&column->words, text);
        if (index < 0)
            return (int)index;
        column->last_word = (uint32_t)index;
    }
    ((uint32_t *)column->data)[row] = column->last_word;
    return 0;
}

int psc_arrow_set_list(struct psc_arrow_column *column, size_t row, const uint64_t *items, size_t count)
{
    if (psc_array_reserve(&column->items, count) < 0)
        return -ENOMEM;
    if (count)
        memcpy(column->items.items + column->items.count, items, count * sizeof *items);
    column->items.count += count;
    ((int64_t *)column->data)[row + 1] = (int64_t)column->items.count;
    return 0;
}

/*
 * What a schema or an array owns. Its children and its dictionary own their memory themselves, since a
 * consumer may move one out and release the rest.
 */
struct schema_memory {
    char *name;
    struct ArrowSchema **pointers, dictionary, children[];
};

struct array_memory {
    void *buffers[MAX_BUFFERS];
    struct ArrowArray **pointers, dictionary, children[];
};

static void release_schema(struct ArrowSchema *schema)
{
    struct schema_memory *memory = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (memory->children[i].release)
            memory->children[i].release(&memory->children[i]);
    }
    if (memory->dictionary.release)
        memory->dictionary.release(&memory->dictionary);
    free(memory->name);
    free(memory->pointers);
    free(memory);
    schema->release = NULL;
}

static struct schema_memory *begin_schema(struct ArrowSchema *schema, const char *name, const char *format,
                                          size_t child_count)
{
    struct schema_memory *memory = psc_calloc(1, sizeof *memory + child_count * sizeof *memory->children);
    if (!memory)
        return NULL;
    memory->name = copy_as_utf8(name);
    memory->pointers = psc_calloc(child_count, sizeof(struct ArrowSchema *));
    *schema = (struct ArrowSchema){.format = format,
                                   .name = memory->name,
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = (int64_t)child_count,
                                   .children = memory->pointers,
                                   .release = release_schema,
                                   .private_data = memory};
    if (!memory->name || !memory->pointers) {
        release_schema(schema);
        return NULL;
    }
    for (size_t i = 0; i < child_count; i++)
        memory->pointers[i] = &memory->children[i];
    return memory;
}

static bool describe_column(const struct psc_arrow_column *column, struct ArrowSchema *schema)
{
    const bool is_list = column->type == PSC_ARROW_LIST;
    struct schema_memory *memory = begin_schema(schema, column->name, types[column->type].format, is_list);
    if (memory && is_list)
        return begin_schema(memory->children, "item", types[PSC_ARROW_UINT64].format, 0) != NULL;
    if (memory && column->type == PSC_ARROW_TEXT)
        return begin_schema(schema->dictionary = &memory->dictionary, "", "u", 0) != NULL;
    return memory != NULL;
}

int psc_arrow_export_schema(const struct psc_arrow_column *columns, size_t count, struct ArrowSchema *schema)
{
    struct schema_memory *memory = begin_schema(schema, "", "+s", count);
    if (!memory)
        return -ENOMEM;
    schema->flags = 0;
    for (size_t i = 0; i < count; i++) {
        if (!describe_column(&columns[i], &memory->children[i])) {
            release_schema(schema);
            return -ENOMEM;
        }
    }
    return 0;
}

static void release_array(struct ArrowArray *array)
{
    struct array_memory *memory = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) {
        if (memory->children[i].release)
            memory->children[i].release(&memory->children[i]);
    }
    if (memory->dictionary.release)
        memory->dictionary.release(&memory->dictionary);
    for (size_t i = 0; i < MAX_BUFFERS; i++)
        free(memory->buffers[i]);
    free(memory->pointers);
    free(memory);
    array->release = NULL;
}

static struct array_memory *begin_array(struct ArrowArray *array, size_t length, int64_t buffer_count,
                                        size_t child_count)
{
    struct array_memory *memory = psc_calloc(1, sizeof *memory + child_count * sizeof *memory->children);
    if (!memory || !(memory->pointers = psc_calloc(child_count, sizeof(struct ArrowArray *)))) {
        free(memory);
        return NULL;
    }
    for (size_t i = 0; i < child_count; i++)
        memory->pointers[i] = &memory->children[i];
    *array = (struct ArrowArray){.length = (int64_t)length,
                                 .n_buffers = buffer_count,
                                 .n_children = (int64_t)child_count,
                                 .buffers = (void *)memory->buffers,
                                 .children = memory->pointers,
                                 .release = release_array,
                                 .private_data = memory};
    return memory;
}

static int export_words(const struct psc_strset *words, struct ArrowArray *array)
{
    size_t size = 0;
    PSC_EACH (word, &words->strings)
        size += strlen(*word);
    if (size > INT32_MAX)
        return psc_fail(EOVERFLOW, "a column has more than 2 GiB of distinct text; ask for smaller batches");
    struct array_memory *memory = begin_array(array, words->strings.count, MAX_BUFFERS, 0);
    if (!memory || !(memory->buffers[DATA] = psc_calloc(words->strings.count + 1, sizeof(int32_t))) ||
        !(memory->buffers[CHARACTERS] = psc_calloc(size + 1, 1)))
        return -ENOMEM;
    int32_t *offset = memory->buffers[DATA];
    char *characters = memory->buffers[CHARACTERS], *end = characters;
    PSC_EACH (word, &words->strings) {
        end = stpcpy(end, *word);
        *++offset = (int32_t)(end - characters);
    }
    return 0;
}

static int export_items(struct psc_arrow_column *column, struct ArrowArray *array)
{
    struct array_memory *memory = begin_array(array, column->items.count, DATA + 1, 0);
    if (!memory ||
        psc_array_reserve(&column->items, !column->items.count) < 0) /* not all readers take NULL */
        return -ENOMEM;
    memory->buffers[DATA] = column->items.items;
    column->items.items = NULL;
    return 0;
}

static int export_column(struct psc_arrow_column *column, size_t rows, struct ArrowArray *array)
{
    struct array_memory *memory = begin_array(array, rows, DATA + 1, column->type == PSC_ARROW_LIST);
    if (!memory)
        return -ENOMEM;
    array->null_count = column->null_count;
    memory->buffers[VALIDITY] = column->validity;
    memory->buffers[DATA] = column->data;
    column->data = column->validity = NULL;
    if (column->type == PSC_ARROW_TEXT)
        return export_words(&column->words, array->dictionary = &memory->dictionary);
    return column->type == PSC_ARROW_LIST ? export_items(column, memory->children) : 0;
}

int psc_arrow_export_batch(struct psc_arrow_column *columns, size_t count, size_t rows,
                           struct ArrowArray *batch)
{
    struct array_memory *memory = begin_array(batch, rows, VALIDITY + 1, count);
    int error = memory ? 0 : -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        if (!error)
            error = export_column(&columns[i], rows, &memory->children[i]);
        psc_arrow_clear(&columns[i]);
    }
    if (error && memory)
        release_array(batch);
    return error;
}
