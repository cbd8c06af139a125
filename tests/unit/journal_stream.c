/* Whatever happens to a host's journal, each stream reads as a prefix of what was committed, and
 * says so. */
#include "formats/journal/mapping.h"
#include "formats/journal/stream_reader.h"
#include "tests/unit/seeded.h"

#include <unistd.h>

enum { ROUNDS = 100, WINDOW = CS_PROCESS_WINDOW, BLOCK_BYTES = 8 * (WINDOW + CS_END_WORDS) };

static struct cs_host_journal host;
static struct cs_stream stream, other;

static uint64_t word_at(uint64_t place)
{
    return cs_hash_number(place, 5);
}

/* Up to three windows, often ending right at the edge of one. */
static uint64_t some_length(void)
{
    return random_below(2) ? random_below(3 * WINDOW)
                           : (1 + random_below(2)) * WINDOW + random_below(3) - 1;
}

/* Another stream has the same words, and puts its blocks between this one's. */
static void begin(uint64_t words)
{
    struct cs_error err;
    cs_stream_close(&stream);
    cs_stream_close(&other);
    cs_host_close(&host);
    unlink(host.path.text);
    assert_int_equal(cs_host_open(&host, ".", &(struct cs_run){1, 1, 1}, 0, 0, &err), 0);
    assert_int_equal(cs_stream_create(&stream, &host, WINDOW, NULL, &err), 0);
    assert_int_equal(cs_stream_create(&other, &host, WINDOW, NULL, &err), 0);
    for (uint64_t i = 0; i < words; i++) {
        cs_stream_put(&other, word_at(i));
        cs_stream_put(&stream, word_at(i));
    }
    cs_stream_commit(&stream);
}

struct reading {
    uint64_t words;
    bool damaged, refused;
};

/* Fails the test on any word that was not written at its place. */
static struct reading read_back(void)
{
    struct cs_stream_reader reader;
    struct cs_error err;
    struct reading got = {
        .refused = cs_stream_open(&reader, host.descriptor.fd, stream.offset, "", &err) < 0};
    if (got.refused)
        return got;
    while (cs_stream_need(&reader, 1))
        if (*reader.at++ != word_at(got.words++))
            fail_msg("word %" PRIu64 " is wrong", got.words - 1);
    got.damaged = reader.damaged;
    cs_stream_reader_close(&reader);
    return got;
}

static uint32_t file_size(void)
{
    return (uint32_t)lseek(host.descriptor.fd, 0, SEEK_END);
}

static void committed_words_need_no_close(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        const uint64_t words = some_length();
        begin(words);
        if (stream.used < WINDOW)
            cs_stream_put(&stream, 0); /* never committed */
        const struct reading got = read_back();
        assert_false(got.damaged || got.refused);
        assert_int_equal(got.words, words);
    }
}

static void a_death_while_spilling_loses_nothing(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        const uint64_t words = (1 + random_below(2)) * WINDOW;
        begin(words);
        const uint64_t blocks = stream.header->blocks, before = stream.header->state;
        cs_stream_spill(&stream);
        stream.header->blocks = blocks;
        if (round % 3)
            stream.header->state = before;
        if (round % 3 == 2) {
            const off_t cut = (off_t)(stream.header->last_block + random_below(BLOCK_BYTES));
            assert_int_equal(ftruncate(host.descriptor.fd, cut), 0);
        }
        const struct reading got = read_back();
        assert_false(got.damaged || got.refused);
        assert_int_equal(got.words, words);
    }
}

static void a_cut_file_keeps_its_whole_blocks(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t words = some_length();
        begin(words);
        const uint64_t ends[] = {stream.header->first_block + BLOCK_BYTES,
                                 stream.header->last_block + BLOCK_BYTES};
        const uint64_t size =
            stream.offset + random_below(round % 4 ? file_size() - (uint32_t)stream.offset : 100);
        const uint64_t blocks = size >= ends[1] ? stream.spills : size >= ends[0];
        assert_int_equal(ftruncate(host.descriptor.fd, (off_t)size), 0);
        const struct reading got = read_back();
        assert_false(got.refused);
        assert_in_range(got.words, blocks * WINDOW, words);
        assert_int_equal(got.damaged, got.words < words);
    }
}

static void a_flipped_bit_never_goes_unnoticed(CS_UNUSED void **state)
{
    enum { FIELDS = offsetof(struct cs_stream_header, arguments) };
    enum { ENTRY = offsetof(struct cs_stream_header, entry) };
    for (uint64_t round = 0; round < ROUNDS + FIELDS; round++) {
        const uint64_t words = round < FIELDS ? WINDOW + 9 : some_length();
        if (round >= ENTRY && round < ENTRY + sizeof(struct cs_open_call))
            continue; /* journal_entry.c has those */
        begin(words);
        const uint64_t rest = stream.offset + FIELDS;
        const uint64_t place = round < FIELDS ? stream.offset + round
                                              : rest + random_below(file_size() - (uint32_t)rest);
        uint8_t byte;
        assert_true(cs_read_at(host.descriptor.fd, &byte, 1, place));
        byte ^= (uint8_t)(1U << (round < FIELDS ? 0 : random_below(8)));
        assert_true(cs_write_at(host.descriptor.fd, &byte, 1, place));
        const struct reading got = read_back();
        assert_int_equal(got.damaged || got.refused, got.words != words);
    }
}

static void a_repaired_fault_ends_the_stream_at_its_last_commit(CS_UNUSED void **state)
{
    const uint64_t words = WINDOW + 9;
    begin(words);
    assert_false(cs_mapping_repair(&host));
    assert_true(cs_mapping_repair(stream.window + stream.used));
    for (uint64_t i = 0; i < 2 * WINDOW; i++)
        cs_stream_put(&stream, 0);
    cs_stream_commit(&stream);
    assert_int_equal(stream.error, EFAULT);
    const struct reading got = read_back();
    assert_false(got.damaged || got.refused);
    assert_int_equal(got.words, words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(committed_words_need_no_close),
        cmocka_unit_test(a_death_while_spilling_loses_nothing),
        cmocka_unit_test(a_cut_file_keeps_its_whole_blocks),
        cmocka_unit_test(a_flipped_bit_never_goes_unnoticed),
        cmocka_unit_test(a_repaired_fault_ends_the_stream_at_its_last_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
