/* Whatever happens to a stream's file, it reads as a prefix of what was committed, and says so. */
#include "formats/journal/stream.h"
#include "tests/unit/seeded.h"

#include <fcntl.h>
#include <unistd.h>

enum { ROUNDS = 100, WINDOW_END = CS_HEADER_BYTES + 8 * CS_WINDOW_WORDS };

static const char path[] = "stream";

static uint64_t word_at(uint64_t place)
{
    return cs_hash_number(place, 5);
}

/* Up to three windows, often ending right at the edge of one. */
static uint64_t some_length(void)
{
    return random_below(2) ? random_below(3 * CS_WINDOW_WORDS)
                           : (1 + random_below(2)) * CS_WINDOW_WORDS + random_below(3) - 1;
}

static void begin(struct cs_stream *stream, uint64_t words)
{
    struct cs_error err;
    unlink(path);
    assert_int_equal(cs_stream_create(stream, path, &err), 0);
    for (uint64_t i = 0; i < words; i++)
        cs_stream_put(stream, word_at(i));
    cs_stream_commit(stream);
}

/* Returns the file, open. */
static int written(uint64_t words)
{
    struct cs_stream stream;
    begin(&stream, words);
    cs_stream_close(&stream);
    return open(path, O_RDWR | O_CLOEXEC);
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
    struct reading got = {.refused = cs_stream_open(&reader, path, &err) < 0};
    if (got.refused)
        return got;
    while (cs_stream_need(&reader, 1))
        if (*reader.at++ != word_at(got.words++))
            fail_msg("word %" PRIu64 " is wrong", got.words - 1);
    got.damaged = reader.damaged;
    cs_stream_reader_close(&reader);
    return got;
}

static void committed_words_need_no_close(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        struct cs_stream stream;
        const uint64_t words = some_length();
        begin(&stream, words);
        if (stream.used < CS_WINDOW_WORDS)
            cs_stream_put(&stream, 0); /* never committed */
        const struct reading got = read_back();
        assert_false(got.damaged || got.refused);
        assert_int_equal(got.words, words);
        cs_stream_close(&stream);
    }
}

static void a_death_while_spilling_loses_nothing(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS / 5; round++) {
        struct cs_stream stream;
        const uint64_t words = (1 + random_below(2)) * CS_WINDOW_WORDS;
        begin(&stream, words);
        const uint64_t blocks = stream.header->blocks, before = stream.header->state;
        const off_t size = lseek(stream.fd, 0, SEEK_END);
        cs_stream_spill(&stream);
        stream.header->blocks = blocks;
        if (round % 3)
            stream.header->state = before;
        if (round % 3 == 2)
            assert_int_equal(
                ftruncate(stream.fd, size + (off_t)random_below(8 * CS_WINDOW_WORDS + 8)), 0);
        const struct reading got = read_back();
        assert_false(got.damaged || got.refused);
        assert_int_equal(got.words, words);
        cs_stream_close(&stream);
    }
}

static void a_cut_file_keeps_its_whole_blocks(CS_UNUSED void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t words = some_length();
        const int fd = written(words);
        const uint64_t size = random_below(round % 4 ? (uint32_t)lseek(fd, 0, SEEK_END) : 100);
        assert_int_equal(ftruncate(fd, (off_t)size), 0);
        close(fd);
        const struct reading got = read_back();
        const uint64_t blocks = (CS_MAX(size, WINDOW_END) - WINDOW_END) / (8 * CS_WINDOW_WORDS + 8);
        assert_false(got.refused);
        assert_in_range(got.words, blocks * CS_WINDOW_WORDS, words);
        assert_int_equal(got.damaged, got.words < words);
    }
}

static void a_flipped_bit_never_goes_unnoticed(CS_UNUSED void **state)
{
    enum { FIELDS = offsetof(struct cs_stream_header, entry) };
    for (int round = 0; round < ROUNDS + FIELDS; round++) {
        const uint64_t words = round < FIELDS ? CS_WINDOW_WORDS + 9 : some_length();
        const int fd = written(words);
        const uint64_t place =
            round < FIELDS ? (uint64_t)round
                           : FIELDS + random_below((uint32_t)lseek(fd, 0, SEEK_END) - FIELDS);
        uint8_t byte;
        assert_true(cs_read_at(fd, &byte, 1, place));
        byte ^= (uint8_t)(1U << (round < FIELDS ? 0 : random_below(8)));
        assert_true(cs_write_at(fd, &byte, 1, place));
        close(fd);
        const struct reading got = read_back();
        assert_int_equal(got.damaged || got.refused, got.words != words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(committed_words_need_no_close),
        cmocka_unit_test(a_death_while_spilling_loses_nothing),
        cmocka_unit_test(a_cut_file_keeps_its_whole_blocks),
        cmocka_unit_test(a_flipped_bit_never_goes_unnoticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
