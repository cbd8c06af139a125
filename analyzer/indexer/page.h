/* The second half of indexing: analyzes one page, whose segments are all here, and stores it. */
#ifndef CS_INDEXER_PAGE_H
#define CS_INDEXER_PAGE_H

#include "analyzer/collective/causality.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/collective/walk.h"
#include "formats/index/store.h"

/* A description in a segment's list. It borrows its bytes from the message that brought it. */
struct cs_listed_description {
    uint64_t hash;
    struct cs_cursor bytes;
};

struct cs_page_shape {
    size_t offset, size; /* in cs_page_builder.shape_bytes */
    bool agreed;         /* its members agree on their arguments */
    struct cs_totals totals;
};

/* Set the first three members, and zero the rest. */
struct cs_page_builder {
    const struct cs_defs *defs;
    struct cs_part_writer *part;
    struct cs_rank_stats *stats;

    struct cs_causality causality; /* cs_shuffle() creates it */

    /* The call shapes met so far, so that each is classified and stored once. */
    struct cs_map shapes_by_key;
    struct cs_buf shape_bytes;
    struct cs_partner_cache partners;
    struct cs_partners
        *uncached_partners; /* of the last shape read, unless the cache has taken them */

    struct cs_map page_shapes_by_key;
    CS_ARRAY(struct cs_page_shape) page_shapes;
    struct cs_walk walk;
    struct cs_arrivals arrivals;
    struct cs_classifier classifier;
    struct cs_matrix matrix;
    struct cs_buf bytes;
};

/* Fills `page`, whose comm, op and instance are set. The segments are ordered for cs_walk_start(),
 * and their `descriptions` are places in `listed`. It fails if a description is malformed. */
int cs_page_build(struct cs_page_builder *builder, const struct cs_segment *segments, size_t count,
                  const struct cs_listed_description *listed, struct cs_page_entry *page,
                  struct cs_error *err);
void cs_page_builder_free(struct cs_page_builder *builder);

#endif
