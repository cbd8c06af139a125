/* An open index (index.c), and the ways of reading it (scan.c). Every analysis is built on these.
 */
#ifndef CS_INDEX_H
#define CS_INDEX_H

#include "analyzer/collective/walk.h"
#include "analyzer/query/filter.h"
#include "formats/index/store.h"
#include "formats/runtime/team.h"

/* Reading changes its caches, so only one thread may use it at a time. Any number of indexes can be
 * open, and each can have a thread of its own. */
struct cs_index {
    const struct cs_defs *defs;
    const struct cs_index_head *head;
    struct cs_path anchor;

    /* private */
    struct cs_store store;
    struct cs_matrix matrix;
    uint64_t matrix_key;
    struct cs_partner_cache partners;
    struct cs_arrivals arrivals;
};

enum cs_freshness {
    CS_REUSE, /* build the index only if it is missing or stale */
    CS_REBUILD,
    CS_STRICT, /* rebuild, and fail on every fault in another tool's archive */
};

/* Collective. Finds the trace, and opens its index on every rank. The caller closes it. On failure
 * all get NULL. */
struct cs_index *cs_index_open(const struct cs_team *team, const char *trace,
                               enum cs_freshness freshness, struct cs_error *err);

/* Not collective. It accepts NULL. */
void cs_index_close(struct cs_index *index);

/* Returns 0, or -1 on failure. It must be able to start over on a new index of the same trace. */
typedef int cs_index_task(struct cs_index *index, void *data, struct cs_error *err);

/* Collective. Runs the task on every rank; if it fails on any, all get -1 and the same error.
 * Damage to an index shows only when it is read. If damage was the cause, the index is built again,
 * *index is closed and replaced, and the task runs again. *index stays open in any case. */
int cs_index_run(const struct cs_team *team, struct cs_index **index, cs_index_task *task,
                 void *data, struct cs_error *err);

/* The calls that an analysis works on: those of an index that pass a filter. It owns nothing. */
struct cs_query {
    struct cs_index *index;
    const struct cs_defs *defs;
    const struct cs_filter *filter;
};

/* A page as a scan hands it out. A shape's totals are those of its calls that pass the filter, so
 * `totals.calls` is 0 for a shape to skip. */
struct cs_page {
    const struct cs_page_entry *entry;
    uint32_t size; /* of the communicator */
    CS_ARRAY(struct cs_call_shape) shapes;
    CS_ARRAY(struct cs_indexed_call)
    calls; /* those that pass, by number; only with CS_WITH_CALLS */

    /* private */
    struct cs_buf bytes[CS_SECTIONS];
    CS_ARRAY(struct cs_segment) segments;
    struct cs_walk walk;
    bool walking;
};

/* Whether the call's entries, and so its waits, are known. */
static inline bool cs_call_is_placed(const struct cs_page *page, const struct cs_indexed_call *call)
{
    return !(page->shapes.at[call->shape].facts.flags & CS_UNPLACED);
}

enum cs_depth { CS_SHAPES_ONLY, CS_WITH_CALLS };

/* Returns 0 to go on, 1 to stop, or -1 on failure. */
typedef int cs_page_visitor(void *data, struct cs_page *page, struct cs_error *err);

/* Visits the pages that have a call that passes, by communicator, operation and number. A page is
 * valid only during its visit. Returns 0, or -1 if reading or the visitor failed. */
int cs_index_scan(struct cs_index *index, const struct cs_filter *filter, enum cs_depth depth,
                  cs_page_visitor *visitor, void *data, struct cs_error *err);

/* Loads one page as a scan would. `page` starts zeroed and can be reused; the caller frees it.
 * Returns 1 if a call passes, 0 if none does, or -1. */
int cs_page_load(struct cs_index *index, const struct cs_page_entry *entry,
                 const struct cs_filter *filter, enum cs_depth depth, struct cs_page *page,
                 struct cs_error *err);
void cs_page_free(struct cs_page *page);

/* Loads the page of the one call that `id` names, with that call alone in page->calls. The
 * caller frees the page, also after a failure. */
int cs_page_find(struct cs_index *index, const char *id, struct cs_page *page,
                 struct cs_error *err);

/* Returns the matrix of one of the page's shapes, or NULL on failure. It belongs to the index, and
 * is valid until the index is asked for another matrix or for members. */
const struct cs_matrix *cs_page_matrix(struct cs_index *index, const struct cs_page *page,
                                       const struct cs_call_shape *shape, struct cs_error *err);

/* The same, with the receives left empty. */
const struct cs_matrix *cs_page_sends(struct cs_index *index, const struct cs_page *page,
                                      const struct cs_call_shape *shape, struct cs_error *err);

/* Finds every member's times and waits in one of page->calls, with its rank, site and bytes. They
 * are valid until the next are asked for. Taking a page's calls in order is cheapest. */
struct cs_members {
    const struct cs_member *at;
    const struct cs_partners *partners;
};
int cs_page_members(struct cs_index *index, struct cs_page *page,
                    const struct cs_indexed_call *call, struct cs_members *members,
                    struct cs_error *err);

/* Finds only `present` and `times` of the members, which is several times quicker. Returns NULL on
 * failure. */
const struct cs_member *cs_page_times(struct cs_index *index, struct cs_page *page,
                                      const struct cs_indexed_call *call, struct cs_error *err);

#endif
