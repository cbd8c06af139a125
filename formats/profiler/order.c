/* Orders and numbers the calls so that counting them on each lead gives their ids again. */
#include "formats/profiler/dataset.h"

/* One rank's progress through the calls of one collective. */
struct runner {
    uint64_t entered;
    size_t next;     /* the next call that it leads, plus one */
    uint32_t member; /* of that call, up to which none has to go first */
    uint32_t caller; /* the rank that waits for it, plus one; its own for the first */
    bool listed;     /* in order.due */
};

struct order {
    struct cs_dataset *set;
    struct runner *runners; /* by collective and rank */
    uint64_t *numbers;      /* the next, by collective and communicator */
    size_t *following;      /* for each call, the next of its lead, plus one */
    uint32_t *due;          /* ranks whose next call may have no other before it */
    struct cs_dataset_call *done;
    size_t due_count, done_count;
    bool overtaken;  /* some lead had entered more calls than an id of its own says */
    bool leads_only; /* a call counts on its lead alone, so that none can be overtaken */
};

static bool is_due(const struct order *o, const struct runner *runner)
{
    return runner->next && o->set->calls.at[runner->next - 1].id <= runner->entered;
}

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

static void enter_call(struct order *o, struct runner *runners, struct cs_group group,
                       uint64_t advance)
{
    for (uint32_t i = 0; i < group.size; i++) {
        struct runner *runner = &runners[group.ranks[i]];
        runner->entered += advance;
        if (!runner->listed && is_due(o, runner)) {
            runner->listed = true;
            o->due[o->due_count++] = group.ranks[i];
        }
    }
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
        struct cs_group group = defs->groups.at[defs->comms.at[comm].group];
        group.size = o->leads_only ? 1 : group.size;
        const uint32_t blocker = find_blocker(o, runners, rank, group);
        if (blocker != CS_NONE) {
            runners[blocker].caller = rank + 1;
            rank = blocker;
            continue;
        }
        const uint64_t advance = advance_of(&call, lead);
        call.number = (o->numbers[op * defs->comms.count + comm] += advance) - 1;
        o->done[o->done_count++] = call;
        o->overtaken = o->overtaken || call.id < lead->entered;
        rank = lead->caller - 1;
        *lead = (struct runner){lead->entered, o->following[lead->next - 1], 0, 0, lead->listed};
        enter_call(o, runners, group, advance);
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
        struct runner *runner = &o->runners[op * o->set->defs.ranks.count + rank];
        runner->listed = false;
        if (is_due(o, runner))
            make_call(o, op, rank);
    }
}

static void make_calls(struct order *o)
{
    const struct cs_dataset *set = o->set;
    const size_t ranks = set->defs.ranks.count;
    memset(o->runners, 0, CS_PROFILER_OPS * ranks * sizeof *o->runners);
    memset(o->numbers, 0, CS_PROFILER_OPS * set->defs.comms.count * sizeof *o->numbers);
    o->done_count = 0;
    for (size_t i = set->calls.count; i--;) {
        struct runner *lead = &o->runners[set->calls.at[i].op * ranks + set->calls.at[i].lead];
        o->following[i] = lead->next;
        lead->next = i + 1;
    }
    /* Only when no call is due are some taken to be missing from the files. */
    for (size_t i = 0; i < set->calls.count; i++) {
        const struct cs_dataset_call *call = &set->calls.at[i];
        if (o->runners[call->op * ranks + call->lead].next == i + 1)
            make_call(o, call->op, call->lead);
        make_due_calls(o, call->op);
    }
}

bool cs_dataset_order(struct cs_dataset *set)
{
    const size_t ranks = set->defs.ranks.count, count = set->calls.count;
    struct order o = {.set = set,
                      .runners = calloc(CS_PROFILER_OPS * ranks + 1, sizeof *o.runners),
                      .numbers =
                          calloc(CS_PROFILER_OPS * set->defs.comms.count + 1, sizeof *o.numbers),
                      .following = calloc(count + 1, sizeof *o.following),
                      .due = calloc(ranks + 1, sizeof *o.due),
                      .done = calloc(count + 1, sizeof *o.done)};
    const bool good = o.runners && o.numbers && o.following && o.due && o.done;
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
    free(o.runners);
    free(o.numbers);
    free(o.following);
    free(o.due);
    free(o.done);
    return good;
}
