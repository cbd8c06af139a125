/* Each rank's part in each collective: its bytes, its wait and whom it waited for. A wait is known
 * only from all members of a call, so the index has these call by call. The export writes rank by
 * rank, so they are transposed through a spool; reading a page again for each of its members would
 * take quadratic time. */
#ifndef CS_CHROME_PARTS_H
#define CS_CHROME_PARTS_H

#include "analyzer/query/index.h"
#include "formats/index/spool.h"
#include "formats/model/event.h"

struct cs_part {
    uint64_t wait, sent, received;
    uint32_t culprit; /* a world rank, or CS_NONE */
    uint8_t class;
    bool present, timed;
};

/* One page in the spool: for each of our members, a row with a part for each call. */
struct cs_part_page {
    uint64_t series, first, calls, offset;
    uint32_t rows;
};

struct cs_part_row {
    const struct cs_part_page *page;
    struct cs_part *at;
};

/* A zeroed one is empty. */
struct cs_parts {
    struct cs_index *index;
    uint32_t first_rank, end_rank;
    struct cs_spool spool;
    CS_ARRAY(struct cs_part_page) pages; /* by series and number */
    struct cs_map places;                /* a rank's row, by the groups of a communicator */

    /* The last row that was read of each series of one rank. */
    uint32_t rank;
    struct cs_map row_of;
    CS_ARRAY(struct cs_part_row) rows;
};

/* Gathers the parts of the ranks from `first_rank` to below `end_rank`. The index must stay open
 * while they are looked up. The caller frees the parts, also after a failure. */
int cs_parts_load(struct cs_parts *parts, struct cs_index *index, const struct cs_filter *filter,
                  uint32_t first_rank, uint32_t end_rank, struct cs_error *err);
void cs_parts_free(struct cs_parts *parts);

/* Sets *part to the rank's part in the call that the mark begins. It is not `present` if the index
 * has none. It fails if the spool cannot be read. */
int cs_parts_find(struct cs_parts *parts, uint32_t rank, const struct cs_mark *mark,
                  struct cs_part *part, struct cs_error *err);

#endif
