/* One description. Its two readers, by block and by run, must tell the same. */
#include "tests/fuzz/support.h"

enum { PEERS = 512, MOST_BLOCKS = 2048 };

static void compare(const struct cs_blocks *blocks, const struct cs_spans *spans,
                    const struct cs_side_facts *facts)
{
    uint64_t cells[PEERS] = {0}, bytes = 0, next = 0;
    CS_EACH (block, *blocks) {
        const uint64_t own = (uint64_t)block->count * (uint64_t)block->size;
        REQUIRE(!own || block->peer < PEERS);
        REQUIRE(!__builtin_add_overflow(bytes, own, &bytes));
        if (own && block->peer != CS_NO_PEER)
            cells[block->peer] += own;
    }
    REQUIRE(bytes == facts->bytes);
    CS_EACH (span, *spans) {
        REQUIRE(span->first >= next && span->count && span->bytes);
        REQUIRE((next = (uint64_t)span->first + span->count) <= PEERS);
    }
    for (uint32_t peer = 0; peer < PEERS; peer++) {
        const struct cs_span *span = cs_span_find(spans->at, spans->count, peer);
        REQUIRE(cells[peer] == (span ? span->bytes : 0));
    }
}

static void read_side(struct cs_cursor side)
{
    struct cs_blocks blocks = {0};
    struct cs_spans spans = {0};
    struct cs_side_facts facts;
    const bool listed = cs_side_blocks(side, &blocks);
    if (cs_side_spans(side, PEERS, 0, &spans, &facts) && listed)
        compare(&blocks, &spans, &facts);
    free(blocks.at);
    free(spans.at);
}

/* Millions of blocks take a few bytes to state, and are no fault, but slow. */
static bool is_small(struct cs_cursor side)
{
    const uint64_t blocks = cs_get(&side);
    return blocks <= MOST_BLOCKS || blocks > CS_MAX_RANKS;
}

FUZZ_TARGET
{
    struct cs_cursor in = cs_cursor_over(data, size);
    struct cs_head head;
    cs_head_get(&in, 100, 100, &head);
    if (!is_small(cs_body_side(in, CS_SEND)) || !is_small(cs_body_side(in, CS_RECV)))
        return 0;
    read_side(cs_body_side(in, CS_SEND));
    read_side(cs_body_side(in, CS_RECV));
    struct cs_buf text = {0};
    cs_body_print(in, 240, &text);
    cs_buf_free(&text);
    return 0;
}
