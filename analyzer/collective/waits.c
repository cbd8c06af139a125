#include "analyzer/collective/waits.h"

#include "analyzer/base/xalloc.h"

/* An arrival is a lateness above a member's number, so that one integer sorts both. */
enum { MEMBER_BITS = 22, DIGIT_BITS = 8, FEW = 32 };

/* Partners in runs this long on average are found by the tree, after so many tries without it. */
enum { LONG_RUN = 128, TRIES_BEFORE_TREE = 16 };
#define MOST_LATENESS (UINT64_MAX >> MEMBER_BITS)
_Static_assert(CS_MAX_RANKS <= 1U << MEMBER_BITS, "a member must fit an arrival");

struct search {
    const struct cs_partners *partners;
    const struct cs_member *members;
    struct cs_arrivals *scratch;
    const uint64_t *sorted; /* NULL until it is needed */
    const uint64_t *tree;   /* likewise; see build_tree() */
    size_t present;
    uint64_t first_entry;
    unsigned shift; /* coarsens a lateness of more than an hour until it fits */
    uint32_t last;
};

static uint32_t member_of(uint64_t arrival)
{
    return arrival & ((1U << MEMBER_BITS) - 1);
}

static uint64_t *radix_sort(uint64_t *from, uint64_t *to, size_t count, uint64_t greatest)
{
    for (unsigned bit = MEMBER_BITS; bit < 64 && greatest >> bit; bit += DIGIT_BITS) {
        uint32_t starts[1 << DIGIT_BITS] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(from[i] >> bit)]++;
        for (uint32_t digit = 0, sum = 0; digit < CS_COUNT(starts); digit++)
            sum += starts[digit], starts[digit] = sum - starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i] >> bit)]++] = from[i];
        uint64_t *const done = to;
        to = from;
        from = done;
    }
    return from;
}

static size_t levels_for(uint32_t size)
{
    return cs_bin_of(size);
}

static void sort_arrivals(struct search *s)
{
    const uint32_t size = s->partners->size;
    cs_xalloc_check(
        CS_RESERVE(*s->scratch, (2 + (size > LONG_RUN ? levels_for(size) + 1 : 0)) * (size_t)size));
    uint64_t *arrivals = s->scratch->at;
    const uint64_t latest = s->members[s->last].times.entry - s->first_entry;
    while (latest >> s->shift > MOST_LATENESS)
        s->shift++;
    for (uint32_t member = 0; member < size; member++) {
        if (!s->members[member].present)
            continue;
        const uint64_t arrival =
            (s->members[member].times.entry - s->first_entry) >> s->shift << MEMBER_BITS | member;
        size_t place = s->present++;
        for (; size <= FEW && place && arrivals[place - 1] > arrival; place--)
            arrivals[place] = arrivals[place - 1];
        arrivals[place] = arrival;
    }
    s->sorted = size <= FEW ? arrivals
                            : radix_sort(arrivals, arrivals + size, s->present,
                                         latest >> s->shift << MEMBER_BITS);
}

/* How many of these rising arrivals, at least one, are below the limit. */
static size_t count_below(const uint64_t *arrivals, size_t count, uint64_t limit)
{
    const uint64_t *at = arrivals;
    for (; count > 1; count -= count / 2)
        at += at[count / 2] < limit ? count / 2 : 0;
    return (size_t)(at - arrivals) + (*at < limit);
}

/* How many entered before a time that is no later than the last entry. */
static size_t count_before(const struct search *s, uint64_t time)
{
    return count_below(s->sorted, s->present, (time - s->first_entry) >> s->shift << MEMBER_BITS);
}

/* Level k of the tree has the arrivals of each 2^k members in rising order, with UINT64_MAX for the
 * absent. It lies behind the arrivals, in scratch that sort_arrivals() has reserved. */
static void build_tree(struct search *s)
{
    const size_t size = s->partners->size, levels = levels_for(s->partners->size);
    uint64_t *const tree = s->scratch->at + 2 * size, *const next = tree + levels * size;
    memset(tree, 0xff, levels * size * sizeof *tree);
    for (size_t level = 0; level < levels; level++) {
        for (size_t node = 0; node << level < size; node++)
            next[node] = level * size + (node << level);
        for (size_t i = 0; i < s->present; i++)
            tree[next[member_of(s->sorted[i]) >> level]++] = s->sorted[i];
    }
    s->tree = tree;
}

/* The latest of the member's partners among the first `count` to enter, or CS_NONE. It takes about
 * log^2(members) steps a run, where looking at each partner would make a scan quadratic. */
static uint32_t search_tree(struct search *s, uint32_t member, size_t count)
{
    if (!s->tree)
        build_tree(s);
    const struct cs_role_in_call *role = &s->partners->members[member];
    const uint64_t limit = s->sorted[count - 1] + 1;
    uint64_t best = 0; /* an arrival plus one */
    for (uint32_t i = 0; i < role->count; i++) {
        const struct cs_span *span = &s->partners->spans.at[role->first + i];
        for (uint32_t at = span->first, end = at + span->count, level; at < end;
             at += 1U << level) {
            level = (uint32_t)__builtin_ctz(at | 1U << (31 - __builtin_clz(end - at)));
            const uint64_t *node = s->tree + (size_t)level * s->partners->size + at;
            const size_t below = count_below(node, (size_t)1 << level, limit);
            best = below ? CS_MAX(best, node[below - 1] + 1) : best;
        }
    }
    const bool awaited =
        best && s->members[member_of(best - 1)].times.entry > s->members[member].times.begin;
    return awaited ? member_of(best - 1) : CS_NONE;
}

static inline bool is_partner(const struct search *s, uint32_t member, uint32_t other)
{
    const struct cs_role_in_call *role = &s->partners->members[member];
    return role->degree == s->partners->size ||
           cs_span_find(s->partners->spans.at + role->first, role->count, other);
}

static uint32_t scan_partners(const struct search *s, uint32_t member)
{
    const struct cs_role_in_call *role = &s->partners->members[member];
    const struct cs_times *own = &s->members[member].times;
    uint64_t latest = own->begin + 1;
    uint32_t culprit = CS_NONE;
    for (uint32_t i = 0; i < role->count; i++) {
        const struct cs_span *span = &s->partners->spans.at[role->first + i];
        for (uint32_t other = span->first; other < span->first + span->count; other++) {
            const uint64_t entry = s->members[other].times.entry;
            const bool later = s->members[other].present & (entry >= latest) & (entry < own->exit);
            latest = later ? entry : latest;
            culprit = later ? other : culprit;
        }
    }
    return culprit;
}

/* Returns the latest partner that entered while the member was in the call, or CS_NONE; of equals,
 * the highest. Sets *anyone to the latest such entry of any member. */
static inline uint32_t find_culprit(struct search *s, uint32_t member, uint64_t *anyone)
{
    const struct cs_times *own = &s->members[member].times;
    const bool saw_all = s->members[s->last].times.entry < own->exit;
    *anyone = s->members[s->last].times.entry;
    if (*anyone <= own->begin)
        return CS_NONE;
    if (saw_all && is_partner(s, member, s->last))
        return s->last;
    /* Going back from the exit finds one of many partners soon; a few are quicker to look at. */
    const struct cs_role_in_call *role = &s->partners->members[member];
    const bool long_runs = role->degree > LONG_RUN * (uint64_t)role->count;
    uint32_t tries = long_runs ? TRIES_BEFORE_TREE : role->degree / 8;
    if (saw_all && tries < 4)
        return scan_partners(s, member);
    if (!s->sorted)
        sort_arrivals(s);
    size_t place = saw_all ? s->present : count_before(s, own->exit);
    *anyone = place ? s->members[member_of(s->sorted[place - 1])].times.entry : 0;
    for (; place; place--, tries--) {
        const uint32_t other = member_of(s->sorted[place - 1]);
        if (s->members[other].times.entry <= own->begin)
            break;
        if (is_partner(s, member, other))
            return other;
        if (!tries)
            return long_runs ? search_tree(s, member, place) : scan_partners(s, member);
    }
    return CS_NONE;
}

static inline void time_member(struct search *s, uint32_t member, struct cs_member *m)
{
    const struct cs_times *own = &m->times;
    uint64_t anyone = 0;
    m->culprit = s->partners->flags & CS_NO_ENTRY ? CS_NONE : find_culprit(s, member, &anyone);
    const struct cs_times *awaited = m->culprit == CS_NONE ? NULL : &s->members[m->culprit].times;
    const uint64_t ready = awaited ? awaited->entry : own->begin;
    const uint64_t tool = awaited ? CS_MIN(ready - own->begin, awaited->excused) : 0;
    m->totals = (struct cs_totals){1, own->exit - own->begin, ready - own->begin - tool,
                                   anyone > ready ? anyone - ready : 0, tool};
    /* One call that completes several collectives has its time split among them. */
    if (CS_UNLIKELY(own->shared)) {
        const uint64_t parts = own->shared + 1ULL;
        m->totals = (struct cs_totals){1, m->totals.time / parts, m->totals.wait / parts,
                                       m->totals.overlap / parts, tool / parts};
    }
}

void cs_find_waits(const struct cs_partners *partners, struct cs_member *members,
                   struct cs_arrivals *scratch, struct cs_indexed_call *call)
{
    uint64_t first = UINT64_MAX, latest = 0, end = 0;
    uint32_t last = 0;
    for (uint32_t i = 0; i < partners->size; i++) {
        if (!members[i].present)
            continue;
        const uint64_t entry = members[i].times.entry;
        first = CS_MIN(first, entry);
        last = entry >= latest ? i : last;
        latest = CS_MAX(latest, entry);
        end = CS_MAX(end, members[i].times.exit);
    }
    const bool timed = !(partners->flags & CS_NO_TIMES);
    const bool entered = !(partners->flags & CS_UNPLACED);
    struct search search = {partners, members, scratch, .first_entry = first, .last = last};
    struct cs_totals totals = {0};
    for (uint32_t i = 0; i < partners->size; i++) {
        struct cs_member *member = &members[i];
        member->lateness = member->present && entered ? member->times.entry - first : 0;
        if (CS_LIKELY(member->present && !member->times.inside && timed)) {
            time_member(&search, i, member);
            cs_totals_add(&totals, &member->totals);
        } else {
            member->culprit = CS_NONE;
            member->totals = (struct cs_totals){0};
        }
    }
    totals.calls = 1;
    call->totals = totals;
    call->start = first;
    call->span = timed ? end - first : 0;
    call->lateness = members[last].lateness;
    call->last = partners->members[last].rank;
}
