#include "formats/links/plan.h"

enum { MAX_MEETINGS = 1 << 22 };

/* A round-robin tournament on an odd number of seats: in turn t, those whose seats add up to t
 * meet. The one left over meets the host without a seat, if there is one. */
static void plan_turn(struct cs_links_plan *plan, uint32_t hosts, uint32_t seats, uint32_t turn,
                      uint32_t round)
{
    for (uint32_t a = 0; a < seats; a++) {
        const uint32_t opposite = (turn + seats - a) % seats;
        const uint32_t b = opposite == a ? seats : opposite;
        if (a < b && b < hosts)
            plan->at[plan->count++] = (struct cs_meeting){round, a, b, 0};
    }
}

int cs_links_plan(struct cs_links_plan *plan, uint32_t hosts,
                  const struct cs_links_options *options, struct cs_error *err)
{
    const uint32_t seats = (hosts - 1) | 1;
    const bool all = hosts <= options->all_pairs || options->peers >= hosts - 1;
    const uint32_t turns = all ? seats : options->peers;
    const uint64_t most = hosts + (uint64_t)turns * (hosts / 2);
    if (most > MAX_MEETINGS)
        return cs_fail(err, "%" PRIu64 " links are more than the limit of %d: probe fewer peers",
                       most, MAX_MEETINGS);
    if (!CS_RESERVE(*plan, most))
        return cs_fail_memory(err);
    for (uint32_t a = 0; a < hosts; a++)
        plan->at[plan->count++] = (struct cs_meeting){.a = a, .b = a};
    /* Two turns in a row chain all hosts together; the others are spread, to reach near and far. */
    for (uint32_t i = 0; i < turns; i++)
        plan_turn(plan, hosts, seats, i < 2 ? i : (uint32_t)((uint64_t)i * seats / turns), i + 1);
    return 0;
}
