/* Works out an archive's communicators and their members. */
#include "formats/otf2/raw_defs.h"

/* Past this many communicators, further ones like MPI_COMM_SELF share those made before. */
enum { MOST_SELF_COMMS = 1 << 20 };

struct grouping {
    struct cs_raw_defs *r;
    uint32_t *ranks;
    uint32_t *seen; /* by rank: the stamp of the last group that had it */
    uint32_t stamp;
    uint32_t last_self; /* rank 0's of the last communicator like MPI_COMM_SELF, or CS_NONE */
    bool has_world;
};

/* NULL for a group of another paradigm. Some tools give a communicator the rank list itself. */
static struct cs_raw_def *find_group(struct cs_raw_defs *r, uint32_t id)
{
    if (!r->defs->foreign)
        return cs_raw_def_require(r, CS_DEF_GROUP, id);
    struct cs_raw_def *group = cs_raw_def_find(r, CS_DEF_GROUP, id);
    return group ? group : cs_raw_def_find(r, CS_DEF_RANK_LIST, id);
}

static bool is_global(const struct cs_raw_def *group)
{
    return group->ref[0] == OTF2_GROUP_TYPE_COMM_GROUP &&
           group->ref[1] & OTF2_GROUP_FLAG_GLOBAL_MEMBERS;
}

static uint64_t world_rank(const struct cs_raw_defs *r, const struct cs_raw_def *group,
                           size_t member)
{
    const uint64_t index = group->members[member];
    if (group->ref[0] != OTF2_GROUP_TYPE_COMM_GROUP || !r->records[CS_DEF_RANK_LIST].count)
        return index;
    const struct cs_raw_def *list = &r->records[CS_DEF_RANK_LIST].at[group->ref[2]];
    return index < list->value ? list->members[index] : CS_NONE;
}

/* Returns its index in defs, or CS_NONE after a fault. */
static uint32_t resolve_group(struct grouping *g, struct cs_raw_def *group)
{
    struct cs_raw_defs *r = g->r;
    if (group->index != CS_NONE)
        return group->index;
    g->stamp++;
    for (size_t i = 0; i < group->value; i++) {
        const uint64_t rank = world_rank(r, group, i);
        if (rank >= r->defs->ranks.count || g->seen[rank] == g->stamp) {
            CS_FAULT(r, "group %" PRIu64 " has an unknown or repeated rank", group->id);
            return CS_NONE;
        }
        g->seen[rank] = g->stamp;
        g->ranks[i] = (uint32_t)rank;
        if (is_global(group))
            cs_raw_def_tabulate(r, CS_GLOBAL_MEMBERS, group->id << 32 | group->members[i], i);
    }
    return group->index = cs_defs_group(r->defs, g->ranks, (uint32_t)group->value);
}

static void name_comm(struct grouping *g, const char *name, struct cs_comm *comm)
{
    struct cs_defs *defs = g->r->defs;
    const size_t length = defs->foreign ? strlen(name) : strcspn(name, " ");
    const bool world =
        !g->has_world && length == 14 && strncmp(name, "MPI_COMM_WORLD", length) == 0;
    if (defs->foreign) {
        comm->id = cs_defs_keep_text(defs, cs_path("comm%" PRIu32, comm->ref).text);
        comm->name = name;
    } else {
        comm->id = cs_defs_keep_text(defs, cs_path("%.*s", (int)length, name).text);
        const int inner = (int)(strlen(name) - length) - 3; /* without " (" and ")" */
        comm->name = inner > 0
                         ? cs_defs_keep_text(defs, cs_path("%.*s", inner, name + length + 2).text)
                         : "";
    }
    comm->id = world ? "world" : comm->id;
    comm->name = world && defs->foreign ? "" : comm->name;
    g->has_world = g->has_world || world;
}

/* One definition without members stands for a communicator of each rank's own. */
static void resolve_self(struct grouping *g, const struct cs_raw_def *record)
{
    struct cs_defs *defs = g->r->defs;
    if (g->last_self == CS_NONE || defs->comms.count + defs->ranks.count <= MOST_SELF_COMMS) {
        g->last_self = (uint32_t)defs->comms.count;
        const char *name = cs_raw_def_text(g->r, record->name);
        for (uint32_t rank = 0; rank < defs->ranks.count; rank++) {
            char id[32];
            snprintf(id, sizeof id, "comm%" PRIu64 "-%" PRIu32, record->id, rank);
            CS_DEFINE(defs, comms,
                      (struct cs_comm){cs_defs_keep_text(defs, id),
                                       name,
                                       cs_defs_group(defs, &rank, 1),
                                       CS_NONE,
                                       CS_NONE,
                                       (uint32_t)record->id,
                                       {0}});
        }
    }
    cs_raw_def_tabulate(g->r, CS_SELF_COMMS, record->id, g->last_self);
}

static void resolve_comm(struct grouping *g, struct cs_raw_def *record)
{
    struct cs_raw_defs *r = g->r;
    const size_t sides = record->ref[1] == CS_NONE ? 1 : 2;
    struct cs_raw_def *groups[2] = {NULL, NULL};
    uint32_t indexes[2] = {CS_NONE, CS_NONE};
    for (size_t side = 0; side < sides; side++)
        if (!(groups[side] = find_group(r, record->ref[side])) ||
            (indexes[side] = resolve_group(g, groups[side])) == CS_NONE)
            return;
    if (r->defs->foreign && sides == 1 && !groups[0]->value) {
        resolve_self(g, record);
        return;
    }
    const struct cs_raw_def *parent = cs_raw_def_find(r, CS_DEF_COMM, record->ref[2]);
    struct cs_comm comm = {.group = indexes[0],
                           .second = indexes[1],
                           .parent = parent ? parent->index : CS_NONE,
                           .ref = (uint32_t)record->id};
    name_comm(g, cs_raw_def_text(r, record->name), &comm);
    record->index = (uint32_t)r->defs->comms.count;
    CS_DEFINE(r->defs, comms, comm);
    for (size_t side = 0; side < sides; side++)
        if (is_global(groups[side]))
            cs_raw_def_tabulate(r, CS_GLOBAL_GROUPS, (uint64_t)record->index << 1 | side,
                                groups[side]->id);
}

void cs_resolve_comms(struct cs_raw_defs *r)
{
    struct grouping g = {.r = r,
                         .ranks = calloc(r->defs->ranks.count + 1, sizeof *g.ranks),
                         .seen = calloc(r->defs->ranks.count + 1, sizeof *g.seen),
                         .last_self = CS_NONE};
    r->defs->failed = r->defs->failed || !g.ranks || !g.seen;
    for (size_t i = 0; g.ranks && g.seen && i < r->records[CS_DEF_COMM].count; i++)
        resolve_comm(&g, &r->records[CS_DEF_COMM].at[i]);
    free(g.ranks);
    free(g.seen);
}
