/* The first half of indexing: each process reads its share of the ranks, and cuts their
 * collectives into segments that each lie in one page. */
#ifndef CS_COLLECT_H
#define CS_COLLECT_H

#include "formats/index/records.h"
#include "formats/index/spool.h"
#include "formats/otf2/reader.h"

/* In the spool, a segment is the length of its list, the list, and its times. The list has the
 * offset and size of each description that the times refer to. */
struct cs_cut {
    uint64_t offset, first;
    uint32_t size, member;
    uint32_t page; /* in cs_collection.pages */
    uint32_t next; /* free for the second half */
};

struct cs_page_key {
    uint64_t series; /* from cs_series_key() */
    uint64_t tile;   /* the call number over the page's length */
    uint64_t weight; /* about the bytes that analyzing it takes */
};

/* The order in which the members of a communicator made their blocking collectives. */
struct cs_order {
    uint64_t comm, hash, rank;
};

struct cs_collection {
    struct cs_spool segments;
    struct cs_spool descriptions; /* each a hash for its kind's key, then its head and body */
    CS_ARRAY(struct cs_cut) cuts;
    CS_ARRAY(size_t) rank_ends; /* in `cuts`, for each of this process's ranks */
    CS_ARRAY(struct cs_page_key) pages;
    CS_ARRAY(struct cs_rank_span) spans; /* by rank; zeros for those of other processes */
    CS_ARRAY(struct cs_other) others;
    CS_ARRAY(struct cs_order) orders; /* at most two per communicator */
    struct cs_buf flaws;
};

/* `collection` starts zeroed but for its spools' folders. Not collective. */
int cs_collect(const struct cs_team *team, struct cs_reader *reader, const struct cs_defs *defs,
               struct cs_collection *collection, struct cs_error *err);
void cs_collection_free(struct cs_collection *collection);

/* The locations from *first to before *end fall to this process: whole ranks, about as many events
 * for each process. Returns their events. */
uint64_t cs_share_locations(const struct cs_team *team, const struct cs_defs *defs, size_t *first,
                            size_t *end);

#endif
