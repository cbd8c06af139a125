#include "formats/runtime/links/plan.h"

enum { MAX_PAIRS = 1 << 22 };

/* A round-robin schedule for an odd number of hosts, `slots`: in turn t, those whose numbers add up
 * to t are paired. The one left over is paired with host number `slots`, if there is one. */
static void plan_turn(struct cs_links_plan *plan, uint32_t hosts, uint32_t slots, uint32_t turn,
                      uint32_t round)
{
    for (uint32_t a = 0; a < slots; a++) {
        const uint32_t opposite = (turn + slots - a) % slots;
        const uint32_t b = opposite == a ? slots : opposite;
        if (a < b && b < hosts)
            plan->at[plan->count++] = (struct cs_planned_pair){round, a, b, 0};
    }
}

int cs_links_plan(struct cs_links_plan *plan, uint32_t hosts,
                  const struct cs_links_options *options, struct cs_error *err)
{
    const uint32_t slots = (hosts - 1) | 1;
    const bool all = hosts <= options->all_pairs || options->peers >= hosts - 1;
    const uint32_t turns = all ? slots : options->peers;
    const uint64_t most = hosts + (uint64_t)turns * (hosts / 2);
    if (most > MAX_PAIRS)
        return cs_fail(err, "%" PRIu64 " links are more than the limit of %d: probe fewer peers",
                       most, MAX_PAIRS);
    if (!CS_RESERVE(*plan, most))
        return cs_fail_memory(err);
    for (uint32_t a = 0; a < hosts; a++)
        plan->at[plan->count++] = (struct cs_planned_pair){.a = a, .b = a};
    /* Two turns in a row chain all hosts together; the others are spread, to reach near and far. */
    for (uint32_t i = 0; i < turns; i++)
        plan_turn(plan, hosts, slots, i < 2 ? i : (uint32_t)((uint64_t)i * slots / turns), i + 1);
    return 0;
}
