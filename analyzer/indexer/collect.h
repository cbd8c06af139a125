/* The first half of indexing: each process reads its share of the ranks, and cuts their
 * collectives into segments that each lie in one page. */
#ifndef CS_COLLECT_H
#define CS_COLLECT_H

#include "analyzer/indexer/message_samples.h"
#include "analyzer/indexer/message_writer.h"
#include "analyzer/indexer/orders.h"
#include "analyzer/replay/recorder.h"
#include "formats/index/records.h"
#include "formats/index/spool.h"
#include "formats/otf2/reader.h"

/* Where a segment lies in the spool. There it consists of the length of its list, the list, and its
 * times. The list has the offset and size of each description that the times refer to. */
struct cs_spooled_segment {
    uint64_t offset, first;
    uint32_t size, member;
    uint32_t page; /* in cs_collection.pages */
    uint32_t next; /* for cs_shuffle(), which links the segments of a round */
};

struct cs_page_key {
    uint64_t series;      /* from cs_series_key() */
    uint64_t page_number; /* the number of any of its calls, divided by the page's length */
    uint64_t weight;      /* about the bytes that analyzing it takes */
};

struct cs_collection {
    struct cs_spool segments;
    struct cs_spool
        descriptions; /* each a hash for the key of its call's shape, then its head and body */
    CS_ARRAY(struct cs_spooled_segment) spooled;
    CS_ARRAY(size_t) rank_ends; /* in `spooled`, for each of this process's ranks */
    CS_ARRAY(struct cs_page_key) pages;
    CS_ARRAY(struct cs_rank_span) spans; /* by rank; zeros for those of other processes */
    CS_ARRAY(struct cs_noncollective_totals) others;
    struct cs_orders orders;
    struct cs_recording recording;
    struct cs_message_samples messages;
    struct cs_message_writer *transfers; /* borrowed; it gets the one-sided transfers */
    struct cs_buf unstarted; /* as numbers: the ranks that complete a collective without a start */
};

/* Collective. `collection` must be zeroed but for its spools' folders and `transfers`; the caller
 * frees it, also after a failure. All ranks fail with the error of the first location that has one.
 */
int cs_collect(const struct cs_team *team, struct cs_reader *reader, const struct cs_defs *defs,
               struct cs_collection *collection, struct cs_error *err);
void cs_collection_free(struct cs_collection *collection);

#endif
