/* Cuts the collectives of one rank into segments. Private to collecting. */
#ifndef CS_SEGMENT_WRITER_H
#define CS_SEGMENT_WRITER_H

#include "analyzer/base/xalloc.h"
#include "analyzer/indexer/collect.h"

/* A description of the rank. */
struct cs_held {
    uint64_t offset;
    uint64_t segment; /* the last one whose list has it */
    uint64_t tile;    /* that one's, plus 2 */
    uint32_t size, place, stream;
};

/* The calls of one series on one thread. */
struct cs_stream_cut {
    uint64_t series;
    uint32_t thread, member, tile_bits;
    uint32_t order; /* in cs_segment_writer.orders */
    uint32_t listed;
    uint64_t first, next,
        end; /* call numbers: the open segment takes `next` while it is below `end` */
    uint64_t segment, entry, weight;
    struct cs_buf list, times;
};

struct cs_segment_writer {
    const struct cs_defs *defs;
    struct cs_collection *out;
    uint32_t rank, thread;
    uint32_t first_rank, end_rank; /* those that `members` covers */
    CS_ARRAY(struct cs_held) held;
    CS_ARRAY(struct cs_stream_cut) streams;
    CS_ARRAY(struct cs_order) orders;
    /* By communicator: the rank's first stream, plus one. That one needs no entry in
     * streams_by_key, which spares a run with many communicators a cache miss for each. */
    uint32_t *first_streams;
    struct cs_map streams_by_key, pages_by_key, members;
    uint64_t segments;
    size_t last_page; /* of the segment that was closed last */
};

/* `end_rank` is where the ranks end that are likely to follow this one. */
void cs_segment_writer_begin_rank(struct cs_segment_writer *segment_writer, uint32_t rank,
                                  uint32_t end_rank);

/* Adds a description, and returns its place in `held`; CS_NONE if the rank is no member. */
uint32_t cs_segment_writer_hold(struct cs_segment_writer *segment_writer,
                                const struct cs_head *head, struct cs_cursor body);

void cs_segment_writer_open(struct cs_segment_writer *segment_writer, struct cs_stream_cut *stream,
                            uint64_t number);
void cs_segment_writer_list(struct cs_stream_cut *stream, struct cs_held *held);

/* Appends a call; times->description is set here. */
static inline void cs_segment_writer_add(struct cs_segment_writer *segment_writer,
                                         struct cs_stream_cut *stream, struct cs_held *held,
                                         uint64_t number, struct cs_times *times)
{
    if (CS_UNLIKELY(number != stream->next || number >= stream->end))
        cs_segment_writer_open(segment_writer, stream, number);
    if (CS_UNLIKELY(held->segment != stream->segment))
        cs_segment_writer_list(stream, held);
    times->description = held->place;
    cs_times_put(&stream->times, times, stream->entry);
    stream->entry = times->entry;
    stream->next++;
}

/* Closes the rank's segments, and forgets its descriptions. */
void cs_segment_writer_end_rank(struct cs_segment_writer *segment_writer);
void cs_segment_writer_free(struct cs_segment_writer *segment_writer);

#endif
