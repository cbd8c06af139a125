/* The containers and the number encoding, against plain arrays. */
#include "tests/unit/seeded.h"

#include "analyzer/report/value.h"
#include "formats/base/base64.h"
#include "formats/base/map.h"
#include "formats/base/ranges.h"
#include "formats/base/text.h"

static void numbers_come_back_and_a_cut_one_fails(CS_UNUSED void **state)
{
    for (unsigned i = 0; i < 20000; i++) {
        const uint64_t edge = (uint64_t)1 << i % 64;
        const uint64_t value = i < 64 ? edge : i < 128 ? edge - 1 : random_bits() >> i % 64;
        struct cs_buf buf = {0};
        cs_put(&buf, value);
        const size_t size = buf.count;
        unsigned bits = 1;
        while (bits < 64 && value >> bits)
            bits++;
        assert_int_equal(size, bits > 56 ? 9 : (bits + 6) / 7);
        cs_put_signed(&buf, (int64_t)-value);
        struct cs_cursor in = cs_cursor_of(&buf), cut = cs_cursor_over(buf.at, size - 1);
        assert_int_equal(cs_get(&in), value);
        assert_int_equal(cs_get_signed(&in), -value);
        assert_true(!in.failed && !cs_left(&in));
        assert_true(cs_get(&cut) == 0 && cut.failed);
        cs_buf_free(&buf);
    }
}

static void a_map_agrees_with_an_array(CS_UNUSED void **state)
{
    enum { KEYS = 500 };
    uint64_t truth[KEYS] = {0};
    struct cs_map map = {0};
    for (uint64_t step = 1; step < 100000; step++) {
        const uint64_t key = random_below(KEYS), spread = key << key % 3 * 24;
        const uint64_t *found = cs_map_find(&map, spread);
        assert_int_equal(found ? *found : 0, truth[key]);
        if (found)
            cs_map_remove(&map, found);
        else
            assert_non_null(cs_map_add(&map, spread, step));
        truth[key] = found ? 0 : step;
    }
    cs_map_free(&map);
}

static void ranges_survive_their_text(CS_UNUSED void **state)
{
    enum { NUMBERS = 80 };
    for (int round = 0; round < 500; round++) {
        bool truth[NUMBERS] = {0};
        struct cs_ranges set = {0}, parsed = {0};
        for (uint32_t left = 1 + random_below(8); left; left--) {
            const uint32_t first = random_below(NUMBERS - 8), last = first + random_below(8);
            memset(truth + first, true, last - first + 1);
            assert_true(cs_ranges_add(&set, first, last));
        }
        struct cs_buf text = {0};
        struct cs_error err;
        cs_ranges_print(&set, SIZE_MAX, &text);
        assert_int_equal(cs_ranges_parse(&parsed, cs_buf_text(&text), &err), 0);
        for (uint64_t n = 0; n < NUMBERS; n++)
            assert_int_equal(cs_ranges_have(&parsed, n), truth[n]);
        cs_buf_free(&text);
        cs_ranges_free(&set);
        cs_ranges_free(&parsed);
    }
    const char *const bad[] = {"", "3-1", "1,,2", "-5", "a", "1 2", "99999999999999999999"};
    for (size_t i = 0; i < CS_COUNT(bad); i++) {
        struct cs_ranges set = {0};
        struct cs_error err;
        assert_int_equal(cs_ranges_parse(&set, bad[i], &err), -1);
        cs_ranges_free(&set);
    }
}

static void expect(enum cs_format format, struct cs_value value, const char *text)
{
    struct cs_buf buf = {0};
    cs_value_put(&buf, format, value);
    assert_string_equal(cs_buf_text(&buf), text);
    cs_buf_free(&buf);
}

static void values_scale_and_stay_text(CS_UNUSED void **state)
{
    expect(CS_TEXT, cs_count(1234567), "1,234,567");
    expect(CS_TEXT, cs_bytes(1536), "1.50 KiB");
    expect(CS_TEXT, cs_bytes(5ULL << 32), "20.0 GiB");
    expect(CS_TEXT, cs_ns(999), "999 ns");
    expect(CS_TEXT, cs_ns(999999), "1.00 ms");
    expect(CS_JSON, cs_ns(1500000001), "1.500000001");
    expect(CS_JSON, cs_ns(0), "0.0");
    expect(CS_JSON, cs_share(1, 0), "null");
    expect(CS_JSON, cs_text("</a>\"\n\xff"), "\"\\u003c/a>\\\"\\u000a\xef\xbf\xbd\"");
    expect(CS_CSV, cs_text("=1,\"2\""), "\"'=1,\"\"2\"\"\"");
    expect(CS_TEXT, cs_text("\033[2J\xc3\xa9"), "?[2J\xc3\xa9");
}

static void base64_comes_back_and_refuses_strays(CS_UNUSED void **state)
{
    struct cs_buf text = {0}, back = {0};
    cs_base64_put(&text, (const uint8_t *)"fooba", 5); /* from RFC 4648 */
    assert_string_equal(cs_buf_text(&text), "Zm9vYmE=");
    for (size_t size = 1; size < 100; size++) {
        uint8_t bytes[100];
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_bits();
        text.count = back.count = 0;
        cs_base64_put(&text, bytes, size);
        assert_true(cs_base64_get(cs_buf_text(&text), &back));
        assert_int_equal(back.count, size);
        assert_memory_equal(back.at, bytes, size);
        assert_false(cs_base64_get(cs_buf_text(&text) + 1, &back));
        text.at[random_below((uint32_t)text.count)] = '!';
        assert_false(cs_base64_get(cs_buf_text(&text), &back));
    }
    cs_buf_free(&text);
    cs_buf_free(&back);
}

static void sizes_take_units(CS_UNUSED void **state)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"0", 0},
                {"512B", 512},
                {"64k", 65536},
                {" 1.5 MiB", 1572864},
                {"2TB", 2199023255552},
                {"9223372036854775807", INT64_MAX}};
    static const char *const bad[] = {"",   "K",   "-1",       "1.5",
                                      "1X", "1KK", "8388608T", "9223372036854775808"};
    uint64_t bytes;
    for (size_t i = 0; i < CS_COUNT(good); i++) {
        assert_true(cs_parse_size(good[i].text, &bytes));
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < CS_COUNT(bad); i++)
        assert_false(cs_parse_size(bad[i], &bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_back_and_a_cut_one_fails),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(ranges_survive_their_text),
        cmocka_unit_test(values_scale_and_stay_text),
        cmocka_unit_test(base64_comes_back_and_refuses_strays),
        cmocka_unit_test(sizes_take_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
