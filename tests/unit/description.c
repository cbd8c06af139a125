/* Descriptions: what is written comes back, as blocks and as a matrix row. */
#include "tests/unit/seeded.h"

#include "formats/model/description.h"

enum { PEERS = 200 };

struct truth {
    int64_t peers[PEERS], sizes[PEERS], counts[PEERS], displs[PEERS];
    uint64_t checksums[PEERS];
    struct cs_side side;
};

/* Zeros, runs, ramps and noise, so that every token occurs. */
static void fill(int64_t *values, uint32_t count, uint64_t limit)
{
    for (uint32_t i = 0; i < count;) {
        const uint32_t style = random_below(4), longest = random_below(4) ? 12 : 60;
        const uint64_t first = random_bits() % limit;
        for (uint32_t k = 0, length = 1 + random_below(longest); k < length && i < count; k++)
            values[i++] = (int64_t)(style == 0   ? 0
                                    : style == 1 ? first
                                    : style == 2 ? (first + k) % limit
                                                 : random_bits() % limit);
    }
}

static struct cs_integers maybe(const int64_t *array, struct cs_integers otherwise)
{
    return random_below(2) ? (struct cs_integers){.array = array, .width = 8} : otherwise;
}

static void invent(struct truth *t)
{
    const uint32_t blocks = random_below(PEERS + 1);
    fill(t->peers, blocks, PEERS + 1);
    fill(t->sizes, blocks, 64);
    fill(t->counts, blocks, random_below(2) ? 5 : (uint64_t)1 << 36);
    fill(t->displs, blocks, (uint64_t)1 << 40);
    const bool packed = random_below(2);
    for (uint32_t i = 0; i < blocks; i++) {
        t->peers[i]--;
        t->displs[i] = !packed ? t->displs[i] - 1000 : i ? t->displs[i - 1] + t->counts[i - 1] : 0;
        t->checksums[i] = random_bits();
    }
    t->side = (struct cs_side){.blocks = blocks};
    t->side.peers = maybe(t->peers, (struct cs_integers){.step = 1});
    t->side.sizes = maybe(t->sizes, (struct cs_integers){.first = 8});
    t->side.counts = maybe(t->counts, (struct cs_integers){.first = 3});
    t->side.displs = maybe(t->displs, (struct cs_integers){0});
    t->side.checksums = random_below(2) ? t->checksums : NULL;
}

static void expect_side(struct cs_cursor in, const struct cs_side *side)
{
    struct cs_blocks blocks = {0};
    uint64_t cells[PEERS] = {0}, total = 0;
    assert_true(cs_side_blocks(in, &blocks));
    assert_int_equal(blocks.count, side->blocks);
    for (uint32_t i = 0; i < blocks.count; i++) {
        const struct cs_block *block = &blocks.at[i];
        assert_int_equal(block->peer, cs_integer_at(&side->peers, i));
        assert_int_equal(block->size, cs_integer_at(&side->sizes, i));
        assert_int_equal(block->count, cs_integer_at(&side->counts, i));
        assert_true(blocks.has_displs == (side->displs.array != NULL));
        assert_true(!blocks.has_displs || block->displ == cs_integer_at(&side->displs, i));
        assert_int_equal(block->checksum, side->checksums ? side->checksums[i] : 0);
        total += (uint64_t)(block->count * block->size);
        if (block->peer >= 0)
            cells[block->peer] += (uint64_t)(block->count * block->size);
    }
    struct cs_spans spans = {0};
    struct cs_side_facts facts;
    assert_true(cs_side_spans(in, PEERS, 7, &spans, &facts));
    assert_int_equal(facts.bytes, total);
    assert_int_equal(cs_side_bytes(side, true), total);
    for (uint32_t peer = 0; peer < PEERS; peer++) {
        const struct cs_span *span = cs_span_find(spans.at, spans.count, peer + 7);
        assert_int_equal(span ? span->bytes : 0, cells[peer]);
    }
    free(spans.at);
    free(blocks.at);
}

static void sides_come_back(CS_UNUSED void **state)
{
    for (int round = 0; round < 3000; round++) {
        struct truth send, recv;
        struct cs_buf body = {0};
        invent(&send);
        invent(&recv);
        cs_body_put(&body, &send.side, &recv.side);
        expect_side(cs_body_side(cs_cursor_of(&body), CS_SEND), &send.side);
        expect_side(cs_body_side(cs_cursor_of(&body), CS_RECV), &recv.side);
        cs_buf_free(&body);
    }
}

static void a_cut_side_is_refused_and_a_damaged_one_stays_in_bounds(CS_UNUSED void **state)
{
    struct cs_blocks blocks = {0};
    struct cs_spans spans = {0};
    for (int round = 0; round < 3000; round++) {
        struct truth t;
        struct cs_buf body = {0};
        invent(&t);
        cs_body_put(&body, &(struct cs_side){0}, &t.side);
        struct cs_cursor in = cs_body_side(cs_cursor_of(&body), CS_RECV), cut = in;
        if (t.side.blocks) {
            cut.end -= 1 + random_below((uint32_t)cs_left(&in) - 1);
            assert_false(cs_side_blocks(cut, &blocks));
            body.at[1 + random_below((uint32_t)cs_left(&in))] ^= (uint8_t)(1 << random_below(8));
        }
        struct cs_side_facts facts;
        spans.count = 0;
        if (cs_side_spans(in, PEERS, 0, &spans, &facts))
            CS_EACH (span, spans)
                assert_true(span->first + span->count <= PEERS);
        cs_buf_free(&body);
    }
    free(blocks.at);
    free(spans.at);
}

static void a_regular_row_is_small_and_readable(CS_UNUSED void **state)
{
    const int32_t counts[] = {0, 1, 2, 2, 2, 3};
    const struct cs_side send = {6,   {.step = 1}, {.first = 4}, {.array = counts, .width = 4},
                                 {0}, NULL};
    const struct cs_side recv = {1000000, {.step = 1}, {.first = 4}, {.first = 9}, {0}, NULL};
    struct cs_buf body = {0}, text = {0};
    cs_body_put(&body, &send, &recv);
    cs_body_print(cs_cursor_of(&body), 100, &text);
    assert_true(body.count < 64);
    assert_string_equal(cs_buf_text(&text), "send 0 1 3*2 3; recv 1000000*9");
    cs_buf_free(&body);
    cs_buf_free(&text);
}

static void a_row_whose_sum_overflows_is_refused(CS_UNUSED void **state)
{
    for (uint32_t blocks = 1 << 15; blocks <= 1 << 18; blocks *= 2) {
        const struct cs_side side = {blocks, {.step = 1}, {.first = 1}, {.first = 1LL << 47},
                                     {0},    NULL};
        struct cs_buf body = {0};
        struct cs_spans spans = {0};
        struct cs_side_facts facts;
        cs_body_put(&body, &side, &side);
        assert_int_equal(
            cs_side_spans(cs_body_side(cs_cursor_of(&body), CS_SEND), blocks, 0, &spans, &facts),
            blocks < 1 << 16);
        free(spans.at);
        cs_buf_free(&body);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sides_come_back),
        cmocka_unit_test(a_cut_side_is_refused_and_a_damaged_one_stays_in_bounds),
        cmocka_unit_test(a_regular_row_is_small_and_readable),
        cmocka_unit_test(a_row_whose_sum_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
