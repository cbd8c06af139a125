/* No flipped bit changes or hides the call that a thread was in, without the reader saying so. */
#include "formats/journal/events.h"
#include "formats/journal/stream_reader.h"
#include "tests/unit/seeded.h"

static void every_flipped_bit_is_noticed(CS_UNUSED void **state)
{
    struct cs_host_journal host;
    struct cs_journal journal = {0};
    struct cs_error err;
    assert_int_equal(cs_host_open(&host, ".", &(struct cs_run){2, 2, 1}, 0, 0, &err), 0);
    assert_int_equal(cs_stream_create(&journal.stream, &host, CS_THREAD_WINDOW, NULL, &err), 0);
    const size_t bits = 8 * sizeof(struct cs_open_call);
    for (size_t bit = 0; bit <= bits; bit++) {
        cs_journal_enter(&journal, CS_OP_allreduce, 2, 3, 4, 1234567);
        if (bit < bits)
            ((uint8_t *)&journal.stream.header->entry)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        cs_stream_sync(&journal.stream);
        struct cs_stream_reader reader;
        assert_int_equal(
            cs_stream_open(&reader, host.descriptor.fd, journal.stream.offset, "", &err), 0);
        assert_false(cs_stream_need(&reader, 1));
        assert_int_equal(reader.damaged, bit < bits);
        assert_int_equal(reader.entry.ticks, bit < bits ? 0 : 1234567);
        cs_stream_reader_close(&reader);
    }
    cs_stream_close(&journal.stream);
    cs_host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_flipped_bit_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
