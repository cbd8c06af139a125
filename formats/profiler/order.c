/* Orders and numbers the calls so that counting them on each lead gives their ids again. */
#include "formats/profiler/dataset.h"

/* One rank's progress through the calls of one collective. */
struct rank_state {
    uint64_t entered;
    size_t next;     /* the next call that it leads, plus one */
    uint32_t member; /* the first of that call's members that may have to make a call before it */
    uint32_t caller; /* the rank that waits for it, plus one; its own for the first */
    bool listed;     /* in order.due */
};

struct order {
    struct cs_dataset *set;
    struct rank_state *states; /* by collective and rank */
    uint64_t *numbers;         /* the next, by collective and communicator */
    size_t *following;         /* for each call, the next of its lead, plus one */
    uint32_t *due;             /* ranks whose next call may have no other before it */
    struct cs_dataset_call *done;
    size_t due_count, done_count;
    bool overtaken;  /* some lead had entered more calls than an id of its own says */
    bool leads_only; /* a call counts on its lead alone, so that none can be overtaken */
};

static bool is_due(const struct order *o, const struct rank_state *state)
{
    return state->next && o->set->calls.at[state->next - 1].id <= state->entered;
}

/* By how much a call raises its members' ids: one, and the calls before it that no file has. */
static uint64_t advance_of(const struct cs_dataset_call *call, const struct rank_state *lead)
{
    return call->id > lead->entered ? call->id - lead->entered + 1 : 1;
}

/* A member that must first make a call of its own, or else that would get too high an id. */
static uint32_t find_blocker(const struct order *o, struct rank_state *states, uint32_t rank,
                             struct cs_group group)
{
    struct rank_state *lead = &states[rank];
    const uint64_t advance = advance_of(&o->set->calls.at[lead->next - 1], lead);
    for (; lead->member < group.size; lead->member++) {
        const struct rank_state *other = &states[group.ranks[lead->member]];
        if (other->next && !other->caller &&
            o->set->calls.at[other->next - 1].id < other->entered + advance)
            return group.ranks[lead->member];
    }
    return CS_NONE;
}

static void enter_call(struct order *o, struct rank_state *states, struct cs_group group,
                       uint64_t advance)
{
    for (uint32_t i = 0; i < group.size; i++) {
        struct rank_state *state = &states[group.ranks[i]];
        state->entered += advance;
        if (!state->listed && is_due(o, state)) {
            state->listed = true;
            o->due[o->due_count++] = group.ranks[i];
        }
    }
}

/* Makes the rank's next call, after all that must come before it. */
static void make_call(struct order *o, uint32_t op, uint32_t rank)
{
    const struct cs_defs *defs = &o->set->defs;
    struct rank_state *states = o->states + op * defs->ranks.count;
    states[rank].caller = rank + 1;
    while (states[rank].caller) {
        struct rank_state *lead = &states[rank];
        struct cs_dataset_call call = o->set->calls.at[lead->next - 1];
        const uint32_t comm = o->set->origins.at[call.origin].comm;
        struct cs_group group = defs->groups.at[defs->comms.at[comm].group];
        group.size = o->leads_only ? 1 : group.size;
        const uint32_t blocker = find_blocker(o, states, rank, group);
        if (blocker != CS_NONE) {
            states[blocker].caller = rank + 1;
            rank = blocker;
            continue;
        }
        const uint64_t advance = advance_of(&call, lead);
        call.number = (o->numbers[op * defs->comms.count + comm] += advance) - 1;
        o->done[o->done_count++] = call;
        o->overtaken = o->overtaken || call.id < lead->entered;
        rank = lead->caller - 1;
        *lead =
            (struct rank_state){lead->entered, o->following[lead->next - 1], 0, 0, lead->listed};
        enter_call(o, states, group, advance);
    }
}

static int compare_calls(const void *left, const void *right)
{
    const struct cs_dataset_call *a = left, *b = right;
    return CS_ORDER(a->op, b->op) ?: CS_ORDER(a->id, b->id) ?: CS_ORDER(a->lead, b->lead);
}

static void make_due_calls(struct order *o, uint32_t op)
{
    while (o->due_count) {
        const uint32_t rank = o->due[--o->due_count];
        struct rank_state *state = &o->states[op * o->set->defs.ranks.count + rank];
        state->listed = false;
        if (is_due(o, state))
            make_call(o, op, rank);
    }
}

static void make_calls(struct order *o)
{
    const struct cs_dataset *set = o->set;
    const size_t ranks = set->defs.ranks.count;
    memset(o->states, 0, CS_PROFILER_OPS * ranks * sizeof *o->states);
    memset(o->numbers, 0, CS_PROFILER_OPS * set->defs.comms.count * sizeof *o->numbers);
    o->done_count = 0;
    for (size_t i = set->calls.count; i--;) {
        struct rank_state *lead = &o->states[set->calls.at[i].op * ranks + set->calls.at[i].lead];
        o->following[i] = lead->next;
        lead->next = i + 1;
    }
    /* Only when no call is due are some taken to be missing from the files. */
    for (size_t i = 0; i < set->calls.count; i++) {
        const struct cs_dataset_call *call = &set->calls.at[i];
        if (o->states[call->op * ranks + call->lead].next == i + 1)
            make_call(o, call->op, call->lead);
        make_due_calls(o, call->op);
    }
}

bool cs_dataset_order(struct cs_dataset *set)
{
    const size_t ranks = set->defs.ranks.count, count = set->calls.count;
    struct order o = {.set = set,
                      .states = calloc(CS_PROFILER_OPS * ranks + 1, sizeof *o.states),
                      .numbers =
                          calloc(CS_PROFILER_OPS * set->defs.comms.count + 1, sizeof *o.numbers),
                      .following = calloc(count + 1, sizeof *o.following),
                      .due = calloc(ranks + 1, sizeof *o.due),
                      .done = calloc(count + 1, sizeof *o.done)};
    const bool good = o.states && o.numbers && o.following && o.due && o.done;
    if (good && count) {
        CS_SORT(set->calls, compare_calls);
        make_calls(&o);
        if (o.overtaken) {
            o.leads_only = true;
            make_calls(&o);
            cs_defs_set(&set->defs, CS_PROFILER_LEADS_ONLY, "true");
        }
        memcpy(set->calls.at, o.done, count * sizeof *o.done);
    }
    free(o.states);
    free(o.numbers);
    free(o.following);
    free(o.due);
    free(o.done);
    return good;
}
