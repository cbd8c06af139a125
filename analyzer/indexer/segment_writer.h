/* Cuts the collectives of one rank into segments. Only collect.c uses it. */
#ifndef CS_SEGMENT_WRITER_H
#define CS_SEGMENT_WRITER_H

#include "analyzer/base/xalloc.h"
#include "analyzer/indexer/collect.h"

/* One of the rank's descriptions. Its bytes are in the collection's spool. */
struct cs_rank_description {
    uint64_t offset;
    uint64_t segment;     /* the last one whose list has it */
    uint64_t page_number; /* that segment's, plus 2, so that 0 is next to no page */
    uint32_t size, place, series_writer;
};

/* Writes the calls of one series on one thread into their open segment. */
struct cs_series_writer {
    uint64_t series;
    uint32_t thread, member, page_bits;
    uint32_t order; /* in cs_segment_writer.orders */
    uint32_t listed;
    /* Call numbers: the open segment starts at `first`, and takes `next` while that is below `end`.
     */
    uint64_t first, next, end;
    uint64_t segment, weight;
    uint64_t entry; /* the time at which the last call was entered */
    struct cs_buf list, times;
};

struct cs_segment_writer {
    const struct cs_defs *defs;
    struct cs_collection *out;
    uint32_t rank, thread;
    uint32_t first_rank, end_rank; /* those that `members` covers */
    CS_ARRAY(struct cs_rank_description) descriptions;
    CS_ARRAY(struct cs_series_writer) series_writers;
    CS_ARRAY(struct cs_order) orders;
    /* By communicator: the rank's first series writer, plus one. That one needs no key in
     * series_writers_by_key, which spares a run with many communicators a cache miss for each. */
    uint32_t *first_series_writers;
    struct cs_map series_writers_by_key, pages_by_key, members;
    uint64_t segments;
    size_t last_page; /* of the segment that was closed last */
};

/* Begins a rank. The ranks below `end_rank` are likely to follow it, which only affects speed. */
void cs_segment_writer_begin_rank(struct cs_segment_writer *writer, uint32_t rank,
                                  uint32_t end_rank);

/* Adds a description, and returns its place in `descriptions`; CS_NONE if the rank is no member. */
uint32_t cs_segment_writer_describe(struct cs_segment_writer *writer, const struct cs_head *head,
                                    struct cs_cursor body);

/* These two are the slow paths of cs_segment_writer_add(). The first starts a new segment at a call
 * number, and the second adds a description to the list of the open segment. */
void cs_segment_writer_open(struct cs_segment_writer *writer,
                            struct cs_series_writer *series_writer, uint64_t number);
void cs_segment_writer_list(struct cs_series_writer *series_writer,
                            struct cs_rank_description *description);

/* Appends a call; times->description is set here. */
static inline void cs_segment_writer_add(struct cs_segment_writer *writer,
                                         struct cs_series_writer *series_writer,
                                         struct cs_rank_description *description, uint64_t number,
                                         struct cs_times *times)
{
    if (CS_UNLIKELY(number != series_writer->next || number >= series_writer->end))
        cs_segment_writer_open(writer, series_writer, number);
    if (CS_UNLIKELY(description->segment != series_writer->segment))
        cs_segment_writer_list(series_writer, description);
    times->description = description->place;
    cs_times_put(&series_writer->times, times, series_writer->entry);
    series_writer->entry = times->entry;
    series_writer->next++;
}

/* Closes the rank's segments, and forgets its descriptions. */
void cs_segment_writer_end_rank(struct cs_segment_writer *writer);
void cs_segment_writer_free(struct cs_segment_writer *writer);

#endif
