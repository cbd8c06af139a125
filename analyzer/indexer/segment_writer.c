#include "analyzer/indexer/segment_writer.h"

#include "formats/base/hash.h"

/* A page has about 2^16 member records, within these bounds on its calls. */
enum { PAGE_RECORD_BITS = 16, LEAST_TILE_BITS = 5, MOST_TILE_BITS = 12, RECORD_WEIGHT = 8 };

static uint32_t tile_bits(uint32_t members)
{
    const int bits = PAGE_RECORD_BITS - (int)cs_bin_of(members - 1);
    return (uint32_t)CS_MIN(CS_MAX(bits, LEAST_TILE_BITS), MOST_TILE_BITS);
}

void cs_segment_writer_begin_rank(struct cs_segment_writer *c, uint32_t rank, uint32_t end_rank)
{
    c->rank = rank;
    if (rank >= c->first_rank && rank < c->end_rank)
        return;
    c->first_rank = rank;
    c->end_rank = end_rank;
    cs_map_clear(&c->members);
}

/* A group is looked through once for a whole stretch of ranks. */
static uint32_t place_in_group(struct cs_segment_writer *c, uint32_t id)
{
    const struct cs_group *group = &c->defs->groups.at[id];
    if (c->rank < group->size && group->ranks[c->rank] == c->rank)
        return c->rank;
    const uint64_t key = (uint64_t)id << 32;
    if (!cs_map_find(&c->members, key | CS_NONE)) {
        cs_xalloc(cs_map_add(&c->members, key | CS_NONE, 0));
        for (uint32_t i = 0; i < group->size; i++)
            if (group->ranks[i] >= c->first_rank && group->ranks[i] < c->end_rank)
                cs_xalloc(cs_map_at(&c->members, key | group->ranks[i], i));
    }
    const uint64_t *place = cs_map_find(&c->members, key | c->rank);
    return place ? (uint32_t)*place : CS_NONE;
}

static uint32_t find_stream(struct cs_segment_writer *c, const struct cs_head *head)
{
    const uint64_t series = cs_series_key(head->comm, head->op, head->instance);
    const uint64_t key = c->thread ? cs_hash_number(series, c->thread) : series;
    if (!c->first_streams)
        c->first_streams = CS_NEW(uint32_t, c->defs->comms.count);
    const uint32_t first = c->first_streams[head->comm];
    if (first && c->streams.at[first - 1].series == series &&
        c->streams.at[first - 1].thread == c->thread)
        return first - 1;
    const uint64_t *known = first ? cs_map_find(&c->streams_by_key, key) : NULL;
    if (known)
        return (uint32_t)*known;
    const struct cs_comm *comm = &c->defs->comms.at[head->comm];
    uint32_t member = place_in_group(c, comm->group);
    if (member == CS_NONE && comm->second != CS_NONE &&
        (member = place_in_group(c, comm->second)) != CS_NONE)
        member += c->defs->groups.at[comm->group].size;
    if (member == CS_NONE)
        return CS_NONE;
    const size_t order = first ? c->streams.at[first - 1].order : c->orders.count;
    if (!first)
        CS_ADD(c->orders, (struct cs_order){head->comm, 0, c->rank});
    CS_ADD(c->streams, (struct cs_stream_cut){.series = series,
                                              .thread = c->thread,
                                              .member = member,
                                              .tile_bits = tile_bits(cs_comm_size(c->defs, comm)),
                                              .order = (uint32_t)order});
    if (first)
        cs_xalloc(cs_map_add(&c->streams_by_key, key, c->streams.count - 1));
    else
        c->first_streams[head->comm] = (uint32_t)c->streams.count;
    return (uint32_t)c->streams.count - 1;
}

uint32_t cs_segment_writer_hold(struct cs_segment_writer *c, const struct cs_head *head,
                                struct cs_cursor body)
{
    const uint32_t stream = find_stream(c, head);
    if (stream == CS_NONE)
        return CS_NONE;
    struct cs_buf *bytes = &c->out->descriptions.tail;
    const uint64_t offset = cs_spool_size(&c->out->descriptions);
    const size_t start = bytes->count;
    uint64_t hash = 0;
    cs_put_bytes(bytes, &hash, sizeof hash);
    cs_head_put(bytes, head);
    cs_put_bytes(bytes, body.at, cs_left(&body));
    cs_xalloc_check(!bytes->failed);
    hash = cs_hash(bytes->at + start, bytes->count - start, c->streams.at[stream].member);
    memcpy(bytes->at + start, &hash, sizeof hash);
    CS_ADD(c->held, (struct cs_held){.offset = offset,
                                     .size = (uint32_t)(bytes->count - start),
                                     .stream = stream});
    return (uint32_t)c->held.count - 1;
}

static size_t find_page(struct cs_segment_writer *c, uint64_t series, uint64_t tile)
{
    struct cs_collection *out = c->out;
    /* Most ranks come to their pages in the order of the rank before. */
    const size_t guess = ++c->last_page;
    if (guess < out->pages.count && out->pages.at[guess].series == series &&
        out->pages.at[guess].tile == tile)
        return guess;
    c->last_page = *(uint64_t *)cs_xalloc(
        cs_map_at(&c->pages_by_key, cs_hash_number(tile, series), out->pages.count));
    if (c->last_page == out->pages.count)
        CS_ADD(out->pages, (struct cs_page_key){series, tile, 0});
    return c->last_page;
}

static void close_segment(struct cs_segment_writer *c, struct cs_stream_cut *stream)
{
    if (!stream->times.count)
        return;
    struct cs_collection *out = c->out;
    const size_t page = find_page(c, stream->series, stream->first >> stream->tile_bits);
    const uint64_t offset = cs_spool_size(&out->segments);
    cs_put(&out->segments.tail, stream->listed);
    cs_put_bytes(&out->segments.tail, stream->list.at, stream->list.count);
    cs_put_bytes(&out->segments.tail, stream->times.at, stream->times.count);
    cs_xalloc_check(!stream->list.failed && !stream->times.failed);
    const uint32_t size = (uint32_t)(cs_spool_size(&out->segments) - offset);
    CS_ADD(out->cuts,
           (struct cs_cut){offset, stream->first, size, stream->member, (uint32_t)page, 0});
    out->pages.at[page].weight += size + stream->weight +
                                  RECORD_WEIGHT * (stream->next - stream->first) +
                                  sizeof(struct cs_segment);
    stream->list.count = stream->times.count = 0;
}

void cs_segment_writer_open(struct cs_segment_writer *c, struct cs_stream_cut *stream,
                            uint64_t number)
{
    close_segment(c, stream);
    stream->first = stream->next = number;
    stream->end = ((number >> stream->tile_bits) + 1) << stream->tile_bits;
    stream->segment = ++c->segments;
    stream->listed = 0;
    stream->entry = stream->weight = 0;
}

void cs_segment_writer_list(struct cs_stream_cut *stream, struct cs_held *held)
{
    /* Neighbouring pages mostly go to one process at one time, and then share the description. */
    const uint64_t tile = (stream->first >> stream->tile_bits) + 2;
    stream->weight += held->tile + 1 < tile ? held->size : 0;
    held->tile = tile;
    held->segment = stream->segment;
    held->place = stream->listed++;
    cs_put(&stream->list, held->offset);
    cs_put(&stream->list, held->size);
}

void cs_segment_writer_end_rank(struct cs_segment_writer *c)
{
    CS_EACH (stream, c->streams) {
        close_segment(c, stream);
        cs_buf_free(&stream->list);
        cs_buf_free(&stream->times);
    }
    CS_EACH (order, c->orders) {
        c->first_streams[order->comm] = 0;
        if (!c->thread) /* calls from several threads have no one order in the archive */
            cs_orders_add(&c->out->orders, order);
    }
    c->held.count = c->streams.count = c->orders.count = 0;
    cs_map_clear(&c->streams_by_key);
}

void cs_segment_writer_free(struct cs_segment_writer *c)
{
    cs_segment_writer_end_rank(c);
    cs_map_free(&c->streams_by_key);
    cs_map_free(&c->pages_by_key);
    cs_map_free(&c->members);
    free(c->first_streams);
    free(c->held.at);
    free(c->streams.at);
    free(c->orders.at);
}
