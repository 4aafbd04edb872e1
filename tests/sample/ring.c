/* The ring's reader against a writer of our own. */
#include "kernel/ring.h"
#include "support/testing.h"

enum { SIZE = 4096 };

static struct perf_event_mmap_page page;
static _Alignas(8) unsigned char data[SIZE];
static struct psc_ring_scratch scratch;

static struct psc_ring ring_at(uint64_t position)
{
    page.data_head = page.data_tail = position;
    return (struct psc_ring){.page = &page, .data = data, .size = SIZE, .head = position, .tail = position};
}

static void make_record(unsigned char *record, uint16_t size, unsigned seed)
{
    for (size_t i = 0; i < size; i++)
        record[i] = (unsigned char)rand_r(&seed);
    memcpy(record, &(struct perf_event_header){.type = PERF_RECORD_SAMPLE, .size = size}, 8);
}

static void put(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[page.data_head++ % SIZE] = ((const unsigned char *)bytes)[i];
}

/* Fills the ring to its last byte with records of random sizes, and reads them back. */
static void fill_and_read(uint64_t position, unsigned seed)
{
    struct psc_ring ring = ring_at(position);
    unsigned char record[SIZE];
    uint16_t sizes[SIZE / 8];
    unsigned count = 0;
    for (size_t left = SIZE; left; left -= sizes[count++]) {
        sizes[count] = (uint16_t)(8 + 8 * ((size_t)rand_r(&seed) % (left / 8)));
        make_record(record, sizes[count], count);
        put(record, sizes[count]);
    }

    assert_true(psc_ring_refresh(&ring));
    for (unsigned i = 0; i < count; i++) {
        const void *read = psc_ring_next(&ring, &scratch);
        assert_non_null(read);
        make_record(record, sizes[i], i);
        assert_memory_equal(read, record, sizes[i]);
    }
    assert_null(psc_ring_next(&ring, &scratch));
    assert_int_equal(page.data_tail, position);
    psc_ring_release(&ring);
    assert_int_equal(page.data_tail, position + SIZE);
    assert_false(psc_ring_refresh(&ring));
}

TEST(records_wrap_at_every_offset)
{
    for (uint64_t offset = 0; offset < SIZE; offset += 8) {
        for (unsigned seed = 0; seed < 4; seed++)
            fill_and_read(offset, (unsigned)offset + seed);
        fill_and_read(-offset, (unsigned)offset); /* the positions themselves wrap too */
    }
}

TEST(what_is_written_after_a_refresh_waits_for_the_next)
{
    struct psc_ring ring = ring_at(0);
    put(&(struct perf_event_header){.size = 8}, 8);
    assert_null(psc_ring_next(&ring, &scratch));
    assert_true(psc_ring_refresh(&ring));
    assert_non_null(psc_ring_next(&ring, &scratch));
}

TEST(a_damaged_size_does_not_hang_the_reader)
{
    static const uint16_t sizes[] = {0, 4, 16};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        struct psc_ring ring = ring_at(SIZE - 8);
        put(&(struct perf_event_header){.size = sizes[i]}, 8);
        assert_true(psc_ring_refresh(&ring));
        assert_null(psc_ring_next(&ring, &scratch));
        assert_false(psc_ring_refresh(&ring));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_wrap_at_every_offset),
        cmocka_unit_test(what_is_written_after_a_refresh_waits_for_the_next),
        cmocka_unit_test(a_damaged_size_does_not_hang_the_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
