#include "analyzer/collective/causality.h"

#include "analyzer/base/xalloc.h"

/* A run of up to this many members is quicker to look at than the trees are to build. */
enum { SHORT_RUN = 16 };

/* Times and uncertainties are capped here, so that the sums of a damaged archive do not overflow.
 */
#define MOST_NS (INT64_MAX / 8)

struct check {
    struct cs_causality *causality;
    const struct cs_partners *partners;
    const struct cs_member *members;
    bool has_entries, has_exits; /* whether the trees are of this call */
};

struct cs_causality cs_causality_create(const struct cs_defs *defs)
{
    struct cs_causality c = {.defs = defs,
                             .uncertainty = CS_NEW(int64_t, defs->ranks.count),
                             .excess = CS_NEW(uint64_t, defs->ranks.count)};
    for (size_t rank = 0; rank < defs->ranks.count; rank++)
        c.uncertainty[rank] =
            CS_MIN(CS_MAX(defs->ranks.at[rank].number[CS_RANK_CLOCK_ERROR], 0), MOST_NS);
    return c;
}

void cs_causality_free(struct cs_causality *c)
{
    free(c->uncertainty);
    free(c->excess);
    free(c->latest_entry.at);
    free(c->earliest_exit.at);
    *c = (struct cs_causality){0};
}

static inline int64_t uncertainty_of(const struct check *k, size_t member)
{
    return k->causality->uncertainty[k->partners->members[member].rank];
}

/* The soonest that the member can have entered, if its clock is as good as was measured. */
static inline int64_t entry_of(const struct check *k, size_t member)
{
    const struct cs_member *m = &k->members[member];
    return m->present ? (int64_t)CS_MIN(m->times.entry, MOST_NS) - uncertainty_of(k, member) : 0;
}

static void build_entries(struct check *k)
{
    const size_t size = k->partners->size;
    cs_xalloc_check(CS_RESERVE(k->causality->latest_entry, 2 * size));
    int64_t *const tree = k->causality->latest_entry.at;
    for (size_t member = 0; member < size; member++)
        tree[size + member] = entry_of(k, member);
    for (size_t node = size - 1; node; node--)
        tree[node] = CS_MAX(tree[2 * node], tree[2 * node + 1]);
    k->has_entries = true;
}

static inline int64_t latest_entry(struct check *k, struct cs_span run)
{
    int64_t latest = 0;
    if (run.count <= SHORT_RUN) {
        for (uint32_t i = 0; i < run.count; i++)
            latest = CS_MAX(latest, entry_of(k, run.first + i));
        return latest;
    }
    if (!k->has_entries)
        build_entries(k);
    const int64_t *const tree = k->causality->latest_entry.at;
    for (size_t from = k->partners->size + run.first, to = from + run.count; from < to;
         from = (from + 1) / 2, to /= 2)
        latest = CS_MAX(latest, CS_MAX(from & 1 ? tree[from] : 0, to & 1 ? tree[to - 1] : 0));
    return latest;
}

/* Notes that a member that depends on the run had left by `exit`. */
static void note_exit(struct check *k, struct cs_span run, int64_t exit)
{
    const size_t size = k->partners->size;
    cs_xalloc_check(CS_RESERVE(k->causality->earliest_exit, 2 * size));
    int64_t *const tree = k->causality->earliest_exit.at;
    for (size_t node = 0; !k->has_exits && node < 2 * size; node++)
        tree[node] = 2 * MOST_NS;
    k->has_exits = true;
    for (size_t from = size + run.first, to = from + run.count; from < to;
         from = (from + 1) / 2, to /= 2) {
        if (from & 1)
            tree[from] = CS_MIN(tree[from], exit);
        if (to & 1)
            tree[to - 1] = CS_MIN(tree[to - 1], exit);
    }
}

static void raise_excess(struct cs_causality *causality, uint32_t rank, int64_t excess)
{
    causality->excess[rank] = CS_MAX(causality->excess[rank], (uint64_t)CS_MAX(excess, 0));
}

static inline void check_exit(struct check *k, uint32_t member)
{
    const struct cs_role_in_call *role = &k->partners->members[member];
    const int64_t exit =
        (int64_t)CS_MIN(k->members[member].times.exit, MOST_NS) + uncertainty_of(k, member);
    for (uint32_t i = 0; i < role->source_count; i++) {
        const struct cs_span run = k->partners->sources.at[role->first_source + i];
        const int64_t entry = latest_entry(k, run);
        if (CS_UNLIKELY(entry > exit)) {
            raise_excess(k->causality, role->rank, entry - exit);
            note_exit(k, run, exit);
        }
    }
}

/* Either clock of a pair may be the wrong one, so those that entered too late count as well. */
static void check_entries(const struct check *k)
{
    const size_t size = k->partners->size;
    int64_t *const tree = k->causality->earliest_exit.at;
    for (size_t node = 2; node < 2 * size; node++)
        tree[node] = CS_MIN(tree[node], tree[node / 2]);
    for (size_t member = 0; member < size; member++)
        raise_excess(k->causality, k->partners->members[member].rank,
                     entry_of(k, member) - tree[size + member]);
}

void cs_causality_add(struct cs_causality *causality, const struct cs_partners *partners,
                      const struct cs_member *members, const struct cs_indexed_call *call)
{
    if (causality->defs->hosts.count < 2 || partners->flags & CS_UNPLACED)
        return;
    struct check k = {causality, partners, members, false, false};
    const uint64_t last_entry = call->start + call->lateness;
    for (uint32_t member = 0, size = partners->size; member < size; member++)
        if (members[member].times.exit < last_entry && members[member].totals.calls)
            check_exit(&k, member);
    if (k.has_exits)
        check_entries(&k);
}

void cs_causality_add_message(struct cs_causality *c, uint32_t sender, uint64_t entry,
                              uint32_t receiver, uint64_t exit)
{
    const int64_t excess = (int64_t)CS_MIN(entry, MOST_NS) - (int64_t)CS_MIN(exit, MOST_NS) -
                           c->uncertainty[sender] - c->uncertainty[receiver];
    raise_excess(c, sender, excess);
    raise_excess(c, receiver, excess);
}

void cs_causality_finish(struct cs_causality *c, const struct cs_team *team,
                         struct cs_rank_totals *totals)
{
    const struct cs_defs *defs = c->defs;
    cs_team_fold(team, CS_FOLD_MAX, c->excess, defs->ranks.count);
    if (team->rank != 0 || !defs->ranks.count)
        return;
    uint64_t *by_host = CS_NEW(uint64_t, defs->hosts.count);
    for (size_t rank = 0; rank < defs->ranks.count; rank++) {
        uint64_t *const most = &by_host[defs->ranks.at[rank].host];
        *most = CS_MAX(*most, c->excess[rank]);
    }
    by_host[defs->ranks.at[0].host] = 0; /* the others are measured against this clock */
    for (size_t rank = 0; rank < defs->ranks.count; rank++)
        totals[rank].clock_excess = by_host[defs->ranks.at[rank].host];
    free(by_host);
}
