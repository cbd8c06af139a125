#include "analyzer/replay/causes.h"

#include "analyzer/base/xalloc.h"

#include <math.h>

#define LEAST_COST 0.01 /* of the ranks' time */
#define LEAST_LEAD 0.03 /* of a rank's time in an activity */
/* A lead that chance can give a single run. It shrinks with the root of the number of runs. */
#define CHANCE_LEAD 0.25

struct member {
    uint32_t activity, slot;
    uint64_t time;
    double cost;
};

/* Members `first` to before `end`, without those that a group before it has taken. */
struct group {
    size_t first, end;
    uint32_t id; /* the slot of its costliest member */
    double cost, direct;
};

struct grouper {
    const struct cs_slot_totals *totals;
    const struct cs_cost *costs;
    CS_ARRAY(struct member) members; /* by activity, then by time */
    struct member *by_cost;          /* by activity, then by falling cost */
    uint32_t *group_of;              /* by slot: the id, plus one */
    CS_ARRAY(struct group) named;
    double least_cost, minor;
};

static int compare_times(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    if (x->activity != y->activity)
        return CS_ORDER(x->activity, y->activity);
    return x->time != y->time ? CS_ORDER(x->time, y->time) : CS_ORDER(x->slot, y->slot);
}

static int compare_costs(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    return x->cost != y->cost ? CS_ORDER(y->cost, x->cost) : CS_ORDER(x->slot, y->slot);
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *x = a, *y = b;
    return x->cost != y->cost ? CS_ORDER(y->cost, x->cost) : CS_ORDER(x->id, y->id);
}

/* Returns the first of the members from `first` to before `end` that has at least that time. */
static size_t first_with(const struct grouper *g, size_t first, size_t end, uint64_t time)
{
    while (first < end) {
        const size_t middle = first + (end - first) / 2;
        if (g->members.at[middle].time < time)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void add_group(struct grouper *g, size_t first, size_t end, const struct member *leader)
{
    const struct cs_slot_totals *own = &g->totals[leader->slot];
    const uint64_t median = g->members.at[(first + end - 1) / 2].time;
    const uint64_t lead = own->time - CS_MIN(median, own->time);
    const bool stands_out =
        (double)lead >= (double)own->time * fmax(LEAST_LEAD, CHANCE_LEAD / sqrt((double)own->runs));
    const uint64_t reach = CS_MIN(stands_out ? lead : own->delay, own->time) / 2;
    struct group group = {.first = first_with(g, first, end, own->time - reach),
                          .end = first_with(g, first, end, own->time + reach + 1),
                          .id = leader->slot};
    uint64_t delay = 0, marked = 0;
    for (size_t i = group.first; i < group.end; i++) {
        const uint32_t slot = g->members.at[i].slot;
        if (g->group_of[slot])
            continue;
        g->group_of[slot] = group.id + 1;
        group.cost += g->costs[slot].all;
        group.direct += g->costs[slot].direct;
        delay += g->totals[slot].delay;
        marked += g->totals[slot].marked_delay;
    }
    if (group.cost >= g->least_cost && (stands_out || marked >= delay - marked))
        CS_ADD(g->named, group);
    else
        g->minor += group.cost;
}

static void group_activities(struct grouper *g)
{
    CS_SORT(g->members, compare_times);
    for (size_t first = 0, end = 0; first < g->members.count; first = end) {
        size_t costly = 0;
        for (;
             end < g->members.count && g->members.at[end].activity == g->members.at[first].activity;
             end++)
            if (g->members.at[end].cost > 0)
                g->by_cost[costly++] = g->members.at[end];
        qsort(g->by_cost, costly, sizeof *g->by_cost, compare_costs);
        for (size_t i = 0; i < costly; i++)
            if (!g->group_of[g->by_cost[i].slot])
                add_group(g, first, end, &g->by_cost[i]);
    }
    CS_SORT(g->named, compare_groups);
}

/* Rounds a cost to ns, but to at most `most`. */
static uint64_t rounded(double cost, uint64_t most)
{
    return cost + 0.5 < (double)most ? (uint64_t)(cost + 0.5) : most;
}

static void add_cause(const struct grouper *g, const struct group *group,
                      struct cs_explainer *explainer, struct cs_replay_results *results,
                      struct cs_changes *changes)
{
    const struct cs_slot *slots = explainer->scripts->slots.at;
    struct cs_cause cause = {.activity =
                                 explainer->scripts->activities.at[slots[group->id].activity],
                             .rank = slots[group->id].rank,
                             .first_rank = results->cause_ranks.count,
                             .first_hop = results->hops.count,
                             .cost = rounded(group->cost, results->totals.unexplained),
                             .delay = g->totals[group->id].delay,
                             .saving = CS_NO_SAVING};
    cause.direct = rounded(group->direct, cause.cost);
    results->totals.unexplained -= cause.cost;
    const uint8_t lane = changes->lanes < CS_LANES ? (uint8_t)++changes->lanes : 0;
    for (size_t i = group->first; i < group->end; i++) {
        const uint32_t slot = g->members.at[i].slot;
        if (g->group_of[slot] == group->id + 1) {
            CS_ADD(results->cause_ranks, slots[slot].rank);
            changes->lane_of[slot] = lane;
        }
    }
    cause.rank_count = results->cause_ranks.count - cause.first_rank;
    if (cause.rank_count > 1)
        qsort(results->cause_ranks.at + cause.first_rank, cause.rank_count, sizeof(uint64_t),
              cs_compare_u64);
    cs_chains_spell(&explainer->chains, group->id, results);
    cause.hop_count = results->hops.count - cause.first_hop;
    CS_ADD(results->causes, cause);
}

void cs_causes_name(struct cs_explainer *explainer, const struct cs_cost *costs,
                    struct cs_replay_results *results, struct cs_changes *changes)
{
    const struct cs_scripts *scripts = explainer->scripts;
    struct cs_replay_totals *totals = &results->totals;
    struct grouper g = {.totals = explainer->slots,
                        .costs = costs,
                        .by_cost = CS_NEW(struct member, scripts->slots.count),
                        .group_of = CS_NEW(uint32_t, scripts->slots.count)};
    CS_EACH (rank, results->ranks)
        for (size_t kind = 0; kind < CS_TIME_KINDS; kind++)
            g.least_cost += LEAST_COST * (double)rank->time[kind];
    for (uint32_t i = 0; i < scripts->slots.count; i++) {
        const struct cs_slot *slot = &scripts->slots.at[i];
        results->ranks.at[slot->rank].cost += rounded(costs[i].all, totals->wait);
        if (explainer->slots[i].runs)
            CS_ADD(g.members,
                   (struct member){slot->activity, i, explainer->slots[i].time, costs[i].all});
    }
    group_activities(&g);
    totals->unexplained = totals->wait;
    CS_EACH (group, g.named)
        add_cause(&g, group, explainer, results, changes);
    totals->minor = rounded(g.minor, totals->unexplained);
    totals->unexplained -= totals->minor;
    free(g.members.at);
    free(g.by_cost);
    free(g.group_of);
    free(g.named.at);
}
