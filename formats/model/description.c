#include "formats/model/description.h"

enum { LISTED_DISPLS = 1, PACKED_DISPLS = 2, CHECKSUMS = 4, SIDE_FLAGS = 8 };

_Static_assert(CS_OPS < 256, "cs_series_key() has 8 bits for the operation");

void cs_head_put(struct cs_buf *buf, const struct cs_head *head)
{
    cs_put(buf, head->op);
    cs_put(buf, head->flags);
    cs_put_ref(buf, head->comm);
    cs_put_ref(buf, head->site);
    cs_put(buf, head->instance);
    cs_put_signed(buf, head->root);
    cs_put(buf, head->sent);
    cs_put(buf, head->received);
}

void cs_head_get(struct cs_cursor *in, uint32_t comms, uint32_t sites, struct cs_head *head)
{
    head->op = (uint16_t)cs_get_below(in, CS_OPS);
    head->flags = (uint16_t)cs_get_below(in, CS_HEAD_FLAGS);
    head->comm = cs_get_ref(in, comms);
    head->site = cs_get_ref(in, sites);
    head->instance = cs_get_below(in, UINT32_MAX);
    const int64_t root = cs_get_signed(in);
    if (root < CS_ROOT_THIS_GROUP || root >= CS_MAX_RANKS)
        cs_cursor_fail(in);
    head->root = (int32_t)root;
    head->sent = cs_get(in);
    head->received = cs_get(in);
}

/* Whether each block starts where the one before it ends, as in most programs. */
static bool is_packed(const struct cs_side *side)
{
    uint64_t next = 0;
    for (size_t i = 0; i < side->blocks; i++) {
        if ((uint64_t)cs_integer_at(&side->displs, i) != next)
            return false;
        next += (uint64_t)cs_integer_at(&side->counts, i);
    }
    return true;
}

static void put_side(struct cs_buf *buf, const struct cs_side *side)
{
    if (!side->blocks)
        return;
    const unsigned displs = !side->displs.array ? 0
                            : is_packed(side)   ? PACKED_DISPLS
                                                : LISTED_DISPLS;
    cs_put(buf, side->blocks);
    cs_put(buf, displs | (side->checksums ? CHECKSUMS : 0));
    cs_column_put(buf, &side->peers, side->blocks);
    cs_column_put(buf, &side->sizes, side->blocks);
    cs_column_put(buf, &side->counts, side->blocks);
    if (displs == LISTED_DISPLS)
        cs_column_put(buf, &side->displs, side->blocks);
    for (size_t i = 0; side->checksums && i < side->blocks; i++)
        cs_put(buf, side->checksums[i]);
}

void cs_body_put(struct cs_buf *buf, const struct cs_side *send, const struct cs_side *recv)
{
    const size_t start = buf->count;
    put_side(buf, send);
    const size_t size = buf->count - start;
    uint8_t length[CS_NUMBER_MAX];
    const size_t gap = (size_t)(cs_number_store(length, size) - length);
    if (!cs_buf_room(buf, gap))
        return;
    memmove(buf->at + start + gap, buf->at + start, size);
    memcpy(buf->at + start, length, gap);
    buf->count += gap;
    put_side(buf, recv);
}

uint64_t cs_side_bytes(const struct cs_side *side, bool reduced)
{
    const bool gaps = side->peers.array && !reduced;
    if (!side->counts.array && !side->sizes.array && !gaps)
        return side->blocks * (uint64_t)side->counts.first * (uint64_t)side->sizes.first;
    uint64_t bytes = 0;
    for (size_t i = 0; i < side->blocks; i++)
        if (!gaps || cs_integer_at(&side->peers, i) != CS_NO_PEER)
            bytes += (uint64_t)cs_integer_at(&side->counts, i) *
                     (uint64_t)cs_integer_at(&side->sizes, i);
    return bytes;
}

struct cs_cursor cs_body_side(struct cs_cursor body, enum cs_direction direction)
{
    if (!cs_left(&body))
        return body;
    const struct cs_cursor send = cs_get_blob(&body);
    return direction == CS_SEND ? send : body;
}

struct side_reader {
    uint32_t blocks, flags;
    struct cs_column_reader peers, sizes, counts;
};

/* Leaves `in` behind the counts. */
static struct side_reader open_side(struct cs_cursor *in)
{
    struct side_reader side = {0};
    if (!cs_left(in))
        return side;
    side.blocks = cs_get_below(in, CS_MAX_RANKS + 1);
    side.flags = cs_get_below(in, SIDE_FLAGS);
    side.peers = cs_column_get(in);
    side.sizes = cs_column_get(in);
    side.counts = cs_column_get(in);
    return side;
}

static bool side_done(const struct side_reader *side)
{
    return cs_column_done(&side->peers) && cs_column_done(&side->sizes) &&
           cs_column_done(&side->counts);
}

static bool block_bytes(uint64_t count, uint64_t size, uint64_t *bytes)
{
    return !__builtin_mul_overflow(count, size, bytes) && (int64_t)(count | size) >= 0 &&
           *bytes < CS_MAX_BLOCK_BYTES;
}

bool cs_side_blocks(struct cs_cursor in, struct cs_blocks *blocks)
{
    struct side_reader side = open_side(&in);
    struct cs_column_reader displs = {0};
    if (side.flags & LISTED_DISPLS)
        displs = cs_column_get(&in);
    blocks->count = 0;
    blocks->has_displs = side.flags & (LISTED_DISPLS | PACKED_DISPLS);
    blocks->has_checksums = side.flags & CHECKSUMS;
    if (!CS_RESERVE(*blocks, side.blocks))
        return false;
    for (uint64_t next = 0, bytes; blocks->count < side.blocks;) {
        struct cs_block *block = &blocks->at[blocks->count++];
        block->peer = cs_column_next(&side.peers);
        block->size = cs_column_next(&side.sizes);
        block->count = cs_column_next(&side.counts);
        block->displ = side.flags & LISTED_DISPLS ? cs_column_next(&displs) : (int64_t)next;
        block->checksum = blocks->has_checksums ? cs_get(&in) : 0;
        next += (uint64_t)block->count;
        if (!block_bytes((uint64_t)block->count, (uint64_t)block->size, &bytes) ||
            block->peer < CS_NO_PEER || block->peer >= CS_MAX_RANKS)
            return false;
    }
    return !in.failed && !cs_left(&in) && side_done(&side) && cs_column_done(&displs);
}

/* The row being built is spans->at[start..]. */
static inline bool add_span(struct cs_spans *spans, size_t start, struct cs_span span)
{
    struct cs_span *last = spans->count > start ? &spans->at[spans->count - 1] : NULL;
    if (last && last->bytes == span.bytes && last->first + last->count == span.first) {
        last->count += span.count;
        return true;
    }
    return CS_PUSH(*spans, span);
}

static int compare_spans(const void *a, const void *b)
{
    return CS_ORDER(((const struct cs_span *)a)->first, ((const struct cs_span *)b)->first);
}

/* Sorts a short row where it is. False if it is long, or two of its spans share a peer. */
static bool sort_few(struct cs_spans *spans, size_t start)
{
    enum { FEW = 32 };
    struct cs_span *const row = spans->at + start;
    const size_t count = spans->count - start;
    if (count > FEW)
        return false;
    for (size_t i = 1, k; i < count; i++) {
        const struct cs_span span = row[i];
        for (k = i; k && row[k - 1].first > span.first; k--)
            row[k] = row[k - 1];
        row[k] = span;
    }
    for (size_t i = 1; i < count; i++)
        if (row[i - 1].first + row[i - 1].count > row[i].first)
            return false;
    spans->count = start;
    for (size_t i = 0; i < count; i++)
        add_span(spans, start, row[i]); /* has the room */
    return true;
}

/* Neighbours come in any order, and may repeat. */
static bool sort_row(struct cs_spans *spans, size_t start)
{
    struct cs_spans cells = {0};
    bool good = true;
    for (size_t i = start; i < spans->count; i++)
        for (uint32_t k = 0; k < spans->at[i].count && good; k++)
            good = CS_PUSH(cells, (struct cs_span){spans->at[i].first + k, 1, spans->at[i].bytes});
    CS_SORT(cells, compare_spans);
    spans->count = start;
    for (size_t i = 0; i < cells.count && good; i++) {
        if (i + 1 < cells.count && cells.at[i + 1].first == cells.at[i].first)
            cells.at[i + 1].bytes += cells.at[i].bytes;
        else
            good = add_span(spans, start, cells.at[i]);
    }
    free(cells.at);
    return good;
}

/* How many of the next blocks are alike, and go to one peer after another or all to none. */
static inline uint64_t load_alike(struct side_reader *side, uint64_t most)
{
    cs_column_load(&side->peers);
    cs_column_load(&side->sizes);
    cs_column_load(&side->counts);
    const int64_t peer = (int64_t)side->peers.value;
    if (side->counts.left == 1 || side->counts.step || side->sizes.step || peer < CS_NO_PEER ||
        side->peers.step != (peer != CS_NO_PEER))
        return 1;
    return CS_MIN(CS_MIN(side->peers.left, side->sizes.left), CS_MIN(side->counts.left, most));
}

/* The common stretch of a dense row: literal counts of one type, for one peer after another. It
 * takes all but the last of them, and returns how many; the present value must be a literal. */
static inline uint64_t take_literals(struct side_reader *side, uint64_t most, uint32_t offset,
                                     struct cs_spans *spans, size_t start, uint64_t *total)
{
    const uint64_t count = CS_MIN(CS_MIN(side->counts.literals, most - 1),
                                  CS_MIN(side->peers.left, side->sizes.left) - 1);
    if (!CS_RESERVE(*spans, spans->count + count))
        return 0;
    struct cs_cursor in = side->counts.in;
    struct cs_span *to = spans->at + spans->count, *const first = spans->at + start;
    const uint64_t size = side->sizes.value;
    uint64_t value = side->counts.value, done = 0, sum = 0;
    for (uint32_t peer = (uint32_t)side->peers.value + offset; done < count && !(value >> 32);
         done++, peer++, value = (uint64_t)cs_get_signed(&in)) {
        const uint64_t bytes = value * size;
        sum += bytes;
        if (to > first && to[-1].bytes == bytes && to[-1].first + to[-1].count == peer)
            to[-1].count++;
        else if (bytes)
            *to++ = (struct cs_span){peer, 1, bytes};
    }
    spans->count = (size_t)(to - spans->at);
    side->counts.in = in;
    side->counts.value = value;
    side->counts.literals -= done;
    cs_column_skip(&side->peers, done);
    cs_column_skip(&side->sizes, done);
    *total += sum;
    return done;
}

bool cs_side_spans(struct cs_cursor in, uint32_t peers, uint32_t offset, struct cs_spans *spans,
                   struct cs_side_facts *facts)
{
    struct side_reader side = open_side(&in);
    struct cs_side_facts found = {0, UINT64_MAX, 0, side.flags & CHECKSUMS};
    const size_t start = spans->count;
    uint64_t next = 0;
    bool rising = true;
    for (uint64_t left = side.blocks, count, bytes; left; left -= count) {
        count = load_alike(&side, left);
        if (side.counts.literals > 8 && side.peers.step == 1 && !side.sizes.step &&
            side.sizes.value < CS_MAX_BLOCK_BYTES >> 32 && side.peers.value >= next &&
            side.peers.value < peers) {
            left -= take_literals(&side, CS_MIN(left, peers - side.peers.value), offset, spans,
                                  start, &found.bytes);
            next = side.peers.value;
        }
        const uint64_t peer = side.peers.value, size = side.sizes.value;
        uint64_t together;
        if (!block_bytes(side.counts.value, size, &bytes) ||
            __builtin_mul_overflow(count, bytes, &together) ||
            (together | found.bytes | (found.bytes + together)) > INT64_MAX)
            return false;
        found.bytes += together;
        if (size) {
            found.least_size = CS_MIN(found.least_size, size);
            found.most_size = CS_MAX(found.most_size, size);
        }
        if (bytes && (int64_t)peer != CS_NO_PEER) {
            if (peer >= peers || count > peers - peer ||
                !add_span(spans, start,
                          (struct cs_span){(uint32_t)peer + offset, (uint32_t)count, bytes}))
                return false;
            rising = rising && peer >= next;
            next = peer + count;
        }
        cs_column_skip(&side.peers, count);
        cs_column_skip(&side.sizes, count);
        cs_column_skip(&side.counts, count);
    }
    *facts = found;
    return !in.failed && side_done(&side) &&
           (rising || sort_few(spans, start) || sort_row(spans, start));
}

/* Takes the next counts for as long as they are equal, and returns how many. */
static uint64_t take_equal(struct cs_column_reader *counts, uint64_t most, uint64_t *count)
{
    cs_column_load(counts);
    *count = counts->value;
    uint64_t taken = 0;
    while (taken < most && counts->value == *count && !counts->in.failed) {
        const uint64_t run = counts->step ? 1 : CS_MIN(counts->left, most - taken);
        cs_column_skip(counts, run);
        if ((taken += run) < most)
            cs_column_load(counts);
    }
    return taken;
}

static void print_counts(struct cs_cursor in, size_t most, struct cs_buf *text)
{
    struct side_reader side = open_side(&in);
    const size_t end = text->count + most;
    if (!side.blocks)
        cs_buf_printf(text, " none");
    for (uint64_t left = side.blocks, repeats, count; left; left -= repeats) {
        if (text->count >= end || !(repeats = take_equal(&side.counts, left, &count))) {
            cs_buf_printf(text, " ...");
            return;
        }
        if (repeats > 1)
            cs_put_decimal(text, ' ', repeats);
        cs_put_decimal(text, repeats > 1 ? '*' : ' ', count);
    }
}

void cs_body_print(struct cs_cursor body, size_t most, struct cs_buf *text)
{
    cs_buf_printf(text, "send");
    print_counts(cs_body_side(body, CS_SEND), most / 2, text);
    cs_buf_printf(text, "; recv");
    print_counts(cs_body_side(body, CS_RECV), most / 2, text);
}
