#include "analyzer/analysis/wait_findings.h"

#include "analyzer/analysis/efficiency.h"
#include "analyzer/analysis/places.h"
#include "analyzer/base/xalloc.h"
#include "formats/model/event.h"

struct judging {
    const struct cs_query *query;
    const struct cs_defs *defs;
    const struct cs_replay_results *replay;
    struct cs_findings *findings;
    bool *told;         /* by cause: a finding stands for it */
    uint64_t told_cost; /* the waiting that the findings stand for */
};

static void set_place(const struct cs_defs *defs, struct cs_place place, struct cs_finding *found)
{
    const uint32_t op = cs_place_op(defs, place);
    found->op = op < CS_OPS ? op : CS_NONE;
    found->site = (uint32_t)place.site;
}

static void tell(struct judging *j, const struct cs_cause *cause)
{
    j->told[cause - j->replay->causes.at] = true;
}

static bool is_told(const struct judging *j, const struct cs_cause *cause)
{
    return j->told[cause - j->replay->causes.at];
}

static void add_ranks(const struct judging *j, const struct cs_cause *cause, struct cs_ranges *set)
{
    for (uint64_t i = 0; i < cause->rank_count; i++) {
        const uint64_t rank = j->replay->cause_ranks.at[cause->first_rank + i];
        cs_xalloc_check(cs_ranges_add(set, rank, rank));
    }
    cs_ranges_sort(set);
}

static void find_serial_chain(struct judging *j)
{
    struct cs_serial_chain chain;
    if (!cs_serial_chain_find(j->query->index->head, &chain))
        return;
    uint64_t cost = 0;
    CS_EACH (cause, j->replay->causes)
        cost += cs_serial_chain_has(&chain, &cause->activity) ? cause->cost : 0;
    struct cs_finding *found =
        cs_finding_add(j->findings, CS_FINDING_SERIAL_CHAIN,
                       CS_MAX(cost, j->replay->totals.late_sender), CS_WAIT_PERCENT, NULL);
    if (!found) {
        cs_ranges_free(&chain.ranks);
        return;
    }
    CS_EACH (cause, j->replay->causes)
        if (cs_serial_chain_has(&chain, &cause->activity))
            tell(j, cause);
    j->told_cost += found->stake;
    set_place(j->defs, chain.work.before, found);
    found->ranks = chain.ranks;
    found->serial.work = chain.work;
    found->serial.time = chain.time;
}

/* The causes that one finding stands for. */
struct group {
    const struct cs_cause *first; /* the costliest */
    bool any_rank;                /* or only those whose rank is one of the first's */
    uint64_t cost, delay, saving;
    struct cs_ranges ranks;
};

/* A loop's first round comes after another call than the rest, so only the second call counts. */
static bool belongs(const struct judging *j, const struct group *g, const struct cs_cause *cause)
{
    return !is_told(j, cause) && cause->activity.in_call == g->first->activity.in_call &&
           cs_same_place(cause->activity.before, g->first->activity.before) &&
           (g->any_rank || cs_ranges_have(&g->ranks, cause->rank));
}

/* The caller frees the group's ranks. Savings add up only for the same ranks in different rounds.
 */
static struct group gather(const struct judging *j, const struct cs_cause *first, bool any_rank)
{
    struct group g = {first, any_rank, .saving = any_rank ? CS_NO_SAVING : first->saving};
    add_ranks(j, first, &g.ranks);
    CS_EACH (cause, j->replay->causes) {
        if (!belongs(j, &g, cause))
            continue;
        g.cost += cause->cost;
        g.delay += cause->rank == first->rank ? cause->delay : 0;
        if (cause != first && g.saving != CS_NO_SAVING && cause->saving != CS_NO_SAVING)
            g.saving += cause->saving;
        if (any_rank)
            add_ranks(j, cause, &g.ranks);
    }
    return g;
}

static uint64_t rank_count(const struct group *g)
{
    uint64_t count = 0;
    CS_EACH (range, g->ranks)
        count += range->last - range->first + 1;
    return count;
}

/* Whether the group's ranks are most of those of one host among several, and of no other. */
static bool is_host(const struct judging *j, const struct group *g)
{
    const struct cs_rank *ranks = j->defs->ranks.at;
    uint64_t on_host = 0, members = 0;
    for (uint32_t rank = 0; rank < j->defs->ranks.count; rank++) {
        const bool there = ranks[rank].host == ranks[g->first->rank].host;
        on_host += there;
        members += there && cs_ranges_have(&g->ranks, rank);
    }
    return members == rank_count(g) && on_host < j->defs->ranks.count && 2 * members > on_host;
}

/* Where most ranks, or those of one host, are late before one call, that is one fault. */
static struct group choose_group(const struct judging *j, const struct cs_cause *first)
{
    struct group own = gather(j, first, false), all = gather(j, first, true);
    const double dominant = first->rank_count == 1 ? 2.0 / 3 : 0.9;
    const bool shared = !first->activity.in_call &&
                        (double)own.cost < dominant * (double)all.cost &&
                        (2 * rank_count(&all) > j->defs->ranks.count || is_host(j, &all));
    cs_ranges_free(shared ? &own.ranks : &all.ranks);
    return shared ? all : own;
}

/* Whether the delay spreads only through messages, starting at a receive. */
static bool delays_only_messages(const struct judging *j, const struct cs_cause *cause)
{
    for (uint64_t i = 0; i < cause->hop_count; i++) {
        const struct cs_hop *hop = &j->replay->hops.at[cause->first_hop + i];
        const uint32_t op = cs_place_op(j->defs, hop->place);
        if (op != CS_OP_finalize && (hop->rank == CS_NONE || (!i && !cs_op_awaits_message(op))))
            return false;
    }
    return cause->hop_count && j->replay->totals.late_sender >= cause->direct / 2;
}

static enum cs_finding_kind kind_of(const struct judging *j, const struct group *g)
{
    const struct cs_cause *cause = g->first;
    if (cause->activity.in_call)
        return cs_region_kind(j->defs, (uint32_t)cause->activity.before.region) == CS_KIND_IO
                   ? CS_FINDING_RANK_IO
                   : CS_FINDING_SLOW_TRANSFER;
    if (rank_count(g) > 1)
        return is_host(j, g) ? CS_FINDING_SLOW_HOST
               : g->any_rank ? CS_FINDING_TURNS
                             : CS_FINDING_IMBALANCE;
    return delays_only_messages(j, cause) ? CS_FINDING_LATE_SENDER : CS_FINDING_STRAGGLER;
}

/* A hot rank stays long in its call, and the finding about its bytes says why. */
static bool is_hot_rank(const struct judging *j, const struct cs_cause *cause)
{
    CS_EACH (found, j->findings->list)
        if ((found->kind == CS_FINDING_HOT_RECEIVER || found->kind == CS_FINDING_HOT_SENDER) &&
            cause->activity.in_call && found->site == cause->activity.before.site &&
            cause->rank == found->rank)
            return true;
    return false;
}

/* Whether the cause makes calls wait that pass the filter. */
static bool passes_filter(const struct judging *j, const struct cs_cause *cause)
{
    const struct cs_filter *f = j->query->filter;
    for (uint64_t i = 0; i < cause->hop_count; i++) {
        const struct cs_hop *hop = &j->replay->hops.at[cause->first_hop + i];
        const uint32_t op = cs_place_op(j->defs, hop->place);
        if ((!f->by_op || (op < CS_OPS && f->ops[op])) &&
            cs_filter_takes_site(f, hop->place.site) &&
            (!f->comms || (hop->comm < j->defs->comms.count && f->comms[hop->comm])))
            return true;
    }
    return !f->narrows;
}

static void judge_cause(struct judging *j, const struct cs_cause *first)
{
    if (is_told(j, first) || !passes_filter(j, first))
        return;
    struct group g = choose_group(j, first);
    CS_EACH (cause, j->replay->causes)
        if (belongs(j, &g, cause))
            tell(j, cause);
    const bool hot = is_hot_rank(j, first);
    struct cs_finding *found =
        hot || 100 * (double)g.cost < CS_WAIT_PERCENT * (double)j->replay->totals.wait
            ? NULL
            : cs_finding_add(j->findings, kind_of(j, &g), g.cost, CS_STAKE_PERCENT, NULL);
    j->told_cost += found || hot ? g.cost : 0;
    if (!found) {
        cs_ranges_free(&g.ranks);
        return;
    }
    found->cause = first;
    found->saving = g.saving;
    found->delay = g.delay;
    found->ranks = g.ranks;
    if (found->kind != CS_FINDING_SLOW_HOST && found->kind != CS_FINDING_TURNS)
        found->rank = (uint32_t)first->rank;
    set_place(j->defs, first->activity.before, found);
}

static bool is_io(const struct cs_defs *defs, struct cs_place place)
{
    return cs_region_kind(defs, (uint32_t)place.region) == CS_KIND_IO;
}

static bool awaits_message(const struct cs_defs *defs, struct cs_place place)
{
    return cs_op_awaits_message(cs_place_op(defs, place));
}

/* The function and site with the most time among those that are no collective and pass the test. */
static const struct cs_noncollective_totals *
longest_calls(const struct judging *j, bool (*test)(const struct cs_defs *, struct cs_place))
{
    const struct cs_noncollective_totals *longest = NULL;
    CS_EACH (other, j->query->index->head->others)
        if (test(j->defs, (struct cs_place){other->region, other->site}) &&
            (!longest || other->time > longest->time))
            longest = other;
    return longest;
}

static void add_at_calls(struct judging *j, enum cs_finding_kind kind, uint64_t stake,
                         const struct cs_noncollective_totals *calls)
{
    struct cs_finding *found = cs_finding_add(j->findings, kind, stake, CS_WAIT_PERCENT, NULL);
    if (found && calls) {
        set_place(j->defs, (struct cs_place){calls->region, calls->site}, found);
        found->longest = calls;
    }
}

static void find_slow_io(struct judging *j)
{
    const struct cs_efficiency split = cs_efficiency_of(j->replay);
    const struct cs_noncollective_totals *calls = longest_calls(j, is_io);
    CS_EACH (found, j->findings->list)
        if (calls && found->kind == CS_FINDING_RANK_IO && found->site == calls->site)
            return;
    if (calls)
        add_at_calls(j, CS_FINDING_SLOW_IO, split.time[CS_TIME_IO] - split.wait[CS_TIME_IO], calls);
}

/* Tells of the waiting that has many small causes, if it is more than that of the named ones. */
static void find_scattered(struct judging *j, const struct cs_tally *worst)
{
    const struct cs_replay_totals *totals = &j->replay->totals;
    const uint64_t explained = totals->wait - totals->unexplained;
    if (explained <= 2 * j->told_cost)
        return;
    const uint64_t rest = explained - j->told_cost;
    const struct cs_noncollective_totals *receives = longest_calls(j, awaits_message);
    if (receives && 2 * totals->late_sender >= totals->wait)
        add_at_calls(j, CS_FINDING_LATE_SENDERS, CS_MIN(rest, totals->late_sender), receives);
    else
        cs_finding_add(j->findings, CS_FINDING_SCATTERED, rest, CS_WAIT_PERCENT,
                       worst && worst->totals.wait ? worst : NULL);
}

/* The culprits are the fewest ranks that cause two thirds of the waiting. */
static void find_culprits(struct cs_finding *found, const struct cs_blame *blame, size_t ranks)
{
    size_t count = 0;
    for (uint64_t caused = 0; 3 * (double)caused < 2 * (double)blame->wait; count++)
        caused += blame->ranks[blame->order[count]].caused;
    found->late.take_turns = 2 * count > ranks;
    for (size_t i = 0; i < (found->late.take_turns ? 1 : count); i++) {
        const uint32_t rank = blame->order[i];
        found->late.caused += blame->ranks[rank].caused;
        cs_xalloc_check(cs_ranges_add(&found->ranks, rank, rank));
    }
    cs_ranges_sort(&found->ranks);
}

/* Says who comes last to the chosen collectives, where the replay cannot say why. */
static void find_last(struct cs_findings *f, const struct cs_defs *defs,
                      const struct cs_tally *worst, const struct cs_blame *blame)
{
    if (!worst || blame->culprit == CS_BLAME_NONE)
        return;
    struct cs_finding *found =
        blame->culprit == CS_BLAME_RANK
            ? cs_finding_add(f, CS_FINDING_LAST_RANK, blame->by_rank, CS_WAIT_PERCENT, worst)
        : blame->culprit == CS_BLAME_HOST
            ? cs_finding_add(f, CS_FINDING_LAST_HOST, blame->by_host, CS_WAIT_PERCENT, worst)
            : cs_finding_add(f, CS_FINDING_LAST_RANKS, blame->wait, CS_WAIT_PERCENT, worst);
    if (!found)
        return;
    found->late = (struct cs_late_figures){.site_time = worst->totals.time,
                                           .site_wait = worst->totals.wait,
                                           .all_wait = blame->wait,
                                           .host = CS_NONE};
    if (found->kind == CS_FINDING_LAST_RANK) {
        found->rank = blame->rank;
        found->late.host = defs->ranks.at[blame->rank].host;
        found->late.caused = blame->by_rank;
        found->late.times_last = blame->ranks[blame->rank].last;
    } else if (found->kind == CS_FINDING_LAST_HOST) {
        found->late.host = blame->host;
        found->late.caused = blame->by_host;
    } else {
        find_culprits(found, blame, defs->ranks.count);
    }
}

void cs_wait_findings_add(const struct cs_query *query, const struct cs_tally *worst,
                          const struct cs_blame *blame, struct cs_findings *findings)
{
    const struct cs_filter *f = query->filter;
    const struct cs_replay_results *replay = &query->index->head->replay;
    if (!replay->totals.known || cs_filter_picks_calls(f) || f->ranks.count) {
        find_last(findings, query->defs, worst, blame);
        return;
    }
    struct judging j = {query, query->defs, replay, findings, CS_NEW(bool, replay->causes.count),
                        0};
    if (!f->narrows)
        find_serial_chain(&j);
    if (worst || !f->narrows)
        CS_EACH (cause, replay->causes)
            judge_cause(&j, cause);
    if (!f->narrows) {
        find_slow_io(&j);
        find_scattered(&j, worst);
    } else if (!j.told_cost) {
        find_last(findings, query->defs, worst, blame);
    }
    free(j.told);
}
