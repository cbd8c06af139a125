/* Tests the clocks against the calls: no member can leave a collective before a member whose data
 * it needs has entered. Where the trace says otherwise, a clock is worse than was measured. */
#ifndef CS_CAUSALITY_H
#define CS_CAUSALITY_H

#include "analyzer/collective/waits.h"
#include "formats/runtime/team.h"

struct cs_causality {
    const struct cs_defs *defs;
    int64_t *uncertainty; /* by rank, as measured; 0 where it is unknown */
    uint64_t *excess;     /* by rank; see cs_rank_totals.clock_excess */

    /* Binary trees over the members of one call, with member i at size + i. A run of members is
     * covered by few nodes, so no call takes quadratic time. */
    CS_ARRAY(int64_t) latest_entry, earliest_exit;
};

/* The definitions must outlive the result, which the caller releases with cs_causality_free(). */
struct cs_causality cs_causality_create(const struct cs_defs *defs);
void cs_causality_free(struct cs_causality *causality);

/* Tests a call that cs_find_waits() has been through. Its members must agree on their arguments. */
void cs_causality_add(struct cs_causality *causality, const struct cs_partners *partners,
                      const struct cs_member *members, const struct cs_indexed_call *call);

/* Tests a message, whose send began at `entry` and whose receive ended at `exit`. */
void cs_causality_add_message(struct cs_causality *causality, uint32_t sender, uint64_t entry,
                              uint32_t receiver, uint64_t exit);

/* Collective. Sets `clock_excess` in the totals, which are by rank, on the team's rank 0 only. */
void cs_causality_finish(struct cs_causality *causality, const struct cs_team *team,
                         struct cs_rank_totals *totals);

#endif
