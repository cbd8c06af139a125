/* Who waited for whom in one call. doc/definitions.md has the rules. */
#ifndef CS_WAITS_H
#define CS_WAITS_H

#include "analyzer/collective/matrix.h"

/* What timing needs to know of one member. */
struct cs_role_in_call {
    uint32_t rank, site;
    uint32_t first, count, degree;       /* its partners, as runs in cs_partners.spans */
    uint32_t first_source, source_count; /* those that must enter before it can leave, as runs in
                                            cs_partners.sources */
    uint64_t sent, received, reduced;
    uint64_t away; /* to other members, as far as cs_timed_bytes() has them */
};

/* The bytes that count for bandwidth. Those of a nonblocking call may move at any time after its
 * start, so the time inside the completing call says nothing of their speed. */
static inline uint64_t cs_timed_bytes(uint64_t op, uint64_t bytes)
{
    return cs_ops[op].traits & (CS_NONBLOCKING | CS_PERSISTENT) ? 0 : bytes;
}

/* What timing needs of one call shape. It is much smaller than the matrix. */
struct cs_partners {
    uint32_t size, flags; /* the union of the members' enum cs_head_flag bits */
    struct cs_role_in_call *members;
    struct cs_spans spans, sources;
};

/* Returns the partners of a decoded matrix. The caller frees them with cs_partners_free(). */
struct cs_partners *cs_partners_create(const struct cs_matrix *matrix);

/* The same in steps, for a matrix that is decoded row by row. Members come in order. */
struct cs_partners *cs_partners_start(const struct cs_matrix *matrix);
void cs_partners_add_row(struct cs_partners *partners, const struct cs_matrix *matrix,
                         uint32_t member);

/* Accepts NULL. */
void cs_partners_free(struct cs_partners *partners);

/* Keeps partners by the key of their call shape. A zeroed one is empty. */
struct cs_partner_cache {
    struct cs_map by_key;
    size_t bytes;
};

/* Returns NULL if the cache has none. The result is valid until the next cs_partners_keep(). */
const struct cs_partners *cs_partners_find(const struct cs_partner_cache *cache, uint64_t key);

/* Takes ownership of the partners, and returns them. A full cache first frees all earlier ones. */
const struct cs_partners *cs_partners_keep(struct cs_partner_cache *cache, uint64_t key,
                                           struct cs_partners *partners);
void cs_partner_cache_free(struct cs_partner_cache *cache);

/* One member's times in one call, and what cs_find_waits() makes of them. */
struct cs_member {
    struct cs_times times;
    bool present;
    uint32_t culprit; /* the member that it waited for, or CS_NONE */
    uint64_t lateness;
    struct cs_totals totals; /* `calls` is 1 if it finished the call, and its times are real */
};

/* Memory that is reused from call to call. A zeroed one is ready; free(at) releases it. */
struct cs_arrivals {
    uint64_t *at;
    size_t count, room;
};

/* From the members' `present` and `times`, sets the rest of them, and all of `call` but its number
 * and shape. */
void cs_find_waits(const struct cs_partners *partners, struct cs_member *members,
                   struct cs_arrivals *scratch, struct cs_indexed_call *call);

#endif
