/* Makes one run of the leads' separate records: its ranks, communicators and order of calls. */
#include "formats/base/hash.h"
#include "formats/profiler/dataset.h"

/* Calls that only count files have are told apart by their lead and size. */
static bool place_counted_calls(struct cs_dataset *set)
{
    CS_EACH (call, set->calls) {
        if (call->origin != CS_NONE)
            continue;
        const struct cs_profiler_file file = {.op = call->op, .lead = call->lead};
        const struct cs_dataset_origin *origin = cs_dataset_origin(set, &file, false, call->size);
        if (!origin)
            return false;
        call->origin = (uint32_t)(origin - set->origins.at);
    }
    return true;
}

static bool define_ranks(struct cs_dataset *set)
{
    struct cs_defs *defs = &set->defs;
    uint64_t ranks = set->world;
    CS_EACH (origin, set->origins) {
        const bool open = !set->world && origin->group == CS_NONE;
        ranks = CS_MAX(ranks, open ? origin->lead + origin->size
                                   : CS_MAX(origin->lead + 1, origin->size));
    }
    cs_dataset_reach(set, CS_MIN(ranks, CS_MAX_RANKS));
    const uint32_t nowhere = (uint32_t)defs->hosts.count;
    CS_EACH (rank, defs->ranks) {
        if (rank->host == CS_NONE && defs->hosts.count == nowhere)
            CS_DEFINE(defs, hosts, CS_PROFILER_NO_HOST);
        rank->host = rank->host == CS_NONE ? nowhere : rank->host;
    }
    return !defs->failed;
}

/* The lead and the ranks after it. */
static uint32_t consecutive_group(struct cs_defs *defs, uint32_t lead, uint32_t size)
{
    uint32_t *ranks = calloc(size + 1, sizeof *ranks);
    if (!ranks) {
        defs->failed = true;
        return 0;
    }
    for (uint32_t i = 0; i < size; i++)
        ranks[i] = (uint32_t)((lead + i) % defs->ranks.count);
    const uint32_t group = cs_defs_group(defs, ranks, size);
    free(ranks);
    return group;
}

/* Comm ids differ between chunks and collectives, so a communicator is known by its members, and
 * by how many with the same members its lead used before. */
static bool define_comms(struct cs_dataset *set)
{
    struct cs_defs *defs = &set->defs;
    struct cs_map twins = {0}, comms = {0}, led = {0};
    const uint32_t world = consecutive_group(defs, 0, (uint32_t)defs->ranks.count);
    CS_DEFINE(defs, comms, (struct cs_comm){"world", "", world, CS_NONE, CS_NONE, 0});
    bool good = cs_map_add(&comms, world, 0);
    CS_EACH (origin, set->origins) {
        const bool located = origin->group != CS_NONE;
        const uint32_t group =
            located ? origin->group : consecutive_group(defs, origin->lead, origin->size);
        const uint32_t key[] = {origin->folder, origin->op, group};
        uint64_t *twin = cs_map_at(&twins, cs_hash(key, sizeof key, 0), 0);
        uint64_t *count = cs_map_at(&led, origin->lead, 0);
        const uint64_t *comm =
            twin ? cs_map_at(&comms, (*twin)++ << 32 | group, defs->comms.count) : NULL;
        if (!good || !comm || !count) {
            good = false;
            break;
        }
        origin->comm = (uint32_t)*comm;
        if (*comm < defs->comms.count)
            continue;
        const char *id = cs_defs_keep_text(
            defs, cs_path("lead%" PRIu32 "_%" PRIu64, origin->lead, (*count)++).text);
        CS_DEFINE(defs, comms,
                  (struct cs_comm){id, located || group == world ? "" : CS_PROFILER_ASSUMED, group,
                                   CS_NONE, CS_NONE, 0});
    }
    cs_map_free(&twins);
    cs_map_free(&comms);
    cs_map_free(&led);
    return good && !defs->failed;
}

/* One rank's progress through the calls of one collective. */
struct runner {
    uint64_t entered;
    size_t next;     /* the next call that it leads, plus one */
    uint32_t member; /* of that call, up to which none has to go first */
    uint32_t caller; /* the rank that waits for it, plus one; its own for the first */
};

struct order {
    struct cs_dataset *set;
    struct runner *runners; /* by collective and rank */
    uint64_t *numbers;      /* the next, by collective and communicator */
    size_t *following;      /* for each call, the next of its lead, plus one */
    CS_ARRAY(struct cs_dataset_call) done;
};

/* By how much a call raises its members' ids: one, and the calls before it that no file has. */
static uint64_t advance_of(const struct cs_dataset_call *call, const struct runner *lead)
{
    return call->id > lead->entered ? call->id - lead->entered + 1 : 1;
}

/* A member that must first make a call of its own, or else that would get too high an id. */
static uint32_t find_blocker(const struct order *o, struct runner *runners, uint32_t rank,
                             struct cs_group group)
{
    struct runner *lead = &runners[rank];
    const uint64_t advance = advance_of(&o->set->calls.at[lead->next - 1], lead);
    for (; lead->member < group.size; lead->member++) {
        const struct runner *other = &runners[group.ranks[lead->member]];
        if (other->next && !other->caller &&
            o->set->calls.at[other->next - 1].id < other->entered + advance)
            return group.ranks[lead->member];
    }
    return CS_NONE;
}

/* Makes the rank's next call, after all that must come before it. */
static void make_call(struct order *o, uint32_t op, uint32_t rank)
{
    const struct cs_defs *defs = &o->set->defs;
    struct runner *runners = o->runners + op * defs->ranks.count;
    runners[rank].caller = rank + 1;
    while (runners[rank].caller) {
        struct runner *lead = &runners[rank];
        struct cs_dataset_call call = o->set->calls.at[lead->next - 1];
        const uint32_t comm = o->set->origins.at[call.origin].comm;
        const struct cs_group group = defs->groups.at[defs->comms.at[comm].group];
        const uint32_t blocker = find_blocker(o, runners, rank, group);
        if (blocker != CS_NONE) {
            runners[blocker].caller = rank + 1;
            rank = blocker;
            continue;
        }
        const uint64_t advance = advance_of(&call, lead);
        call.number = (o->numbers[op * defs->comms.count + comm] += advance) - 1;
        o->done.at[o->done.count++] = call;
        for (uint32_t i = 0; i < group.size; i++)
            runners[group.ranks[i]].entered += advance;
        rank = lead->caller - 1;
        *lead = (struct runner){lead->entered, o->following[lead->next - 1], 0, 0};
    }
}

static int compare_calls(const void *left, const void *right)
{
    const struct cs_dataset_call *a = left, *b = right;
    return CS_ORDER(a->op, b->op) ?: CS_ORDER(a->id, b->id) ?: CS_ORDER(a->lead, b->lead);
}

/* Orders and numbers the calls so that counting them on each lead gives their ids again. */
static bool order_calls(struct cs_dataset *set)
{
    const size_t ranks = set->defs.ranks.count, count = set->calls.count;
    struct order o = {set,
                      calloc(CS_PROFILER_OPS * ranks + 1, sizeof *o.runners),
                      calloc(CS_PROFILER_OPS * set->defs.comms.count + 1, sizeof *o.numbers),
                      calloc(count + 1, sizeof *o.following),
                      {0}};
    const bool good = o.runners && o.numbers && o.following && CS_RESERVE(o.done, count + 1);
    CS_SORT(set->calls, compare_calls);
    for (size_t i = count; good && i--;) {
        struct runner *lead = &o.runners[set->calls.at[i].op * ranks + set->calls.at[i].lead];
        o.following[i] = lead->next;
        lead->next = i + 1;
    }
    for (size_t i = 0; good && i < count; i++) {
        const struct cs_dataset_call *call = &set->calls.at[i];
        if (o.runners[call->op * ranks + call->lead].next == i + 1)
            make_call(&o, call->op, call->lead);
    }
    if (good && count)
        memcpy(set->calls.at, o.done.at, count * sizeof *o.done.at);
    free(o.runners);
    free(o.numbers);
    free(o.following);
    free(o.done.at);
    return good;
}

bool cs_dataset_join(struct cs_dataset *set)
{
    cs_map_free(&set->calls_by_key);
    return place_counted_calls(set) && define_ranks(set) && define_comms(set) && order_calls(set);
}
