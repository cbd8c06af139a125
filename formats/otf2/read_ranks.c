/* Works out an archive's ranks, and their hosts and threads. */
#include "formats/otf2/raw_defs.h"

struct ranking {
    struct cs_raw_defs *r;
    uint32_t no_host;           /* the host of ranks that have none, or CS_NONE */
    struct cs_map listed_ranks; /* by the id of a location that a rank list names */
};

/* The nearest ancestor of class "node", or else the process's own parent. */
static uint32_t resolve_host(struct ranking *k, uint32_t id)
{
    struct cs_raw_defs *r = k->r;
    struct cs_raw_def *host =
        id == OTF2_UNDEFINED_SYSTEM_TREE_NODE ? NULL : cs_raw_def_require(r, CS_DEF_NODE, id);
    struct cs_raw_def *node = host;
    for (size_t steps = 0; node && steps < r->records[CS_DEF_NODE].count; steps++) {
        if (strcmp(cs_raw_def_text(r, node->ref[1]), "node") == 0) {
            host = node;
            break;
        }
        node = cs_raw_def_find(r, CS_DEF_NODE, node->ref[0]);
    }
    uint32_t *index = host ? &host->index : &k->no_host;
    if (*index == CS_NONE) {
        *index = (uint32_t)r->defs->hosts.count;
        CS_DEFINE(r->defs, hosts, host ? cs_raw_def_text(r, host->name) : CS_NO_HOST);
    }
    return *index;
}

/* A process's index is its first rank. */
static uint32_t add_rank(struct ranking *k, struct cs_raw_def *process)
{
    const uint32_t rank = (uint32_t)k->r->defs->ranks.count;
    process->index = CS_MIN(process->index, rank);
    CS_DEFINE(k->r->defs, ranks, cs_rank_unknown(resolve_host(k, process->ref[0])));
    return rank;
}

/* The ranks below `earlier` come from other lists, and one of those may be the same process. Within
 * one list, several threads of a process are as many ranks. */
static uint32_t resolve_member(struct ranking *k, bool is_process, uint64_t id, size_t earlier)
{
    struct cs_raw_defs *r = k->r;
    const struct cs_raw_def *location =
        is_process ? NULL : cs_raw_def_require(r, CS_DEF_LOCATION, id);
    if (!is_process && !location)
        return CS_NONE;
    struct cs_raw_def *process =
        cs_raw_def_require(r, CS_DEF_PROCESS, location ? location->ref[0] : id);
    if (!process)
        return CS_NONE;
    const uint64_t *listed = location ? cs_map_find(&k->listed_ranks, id) : NULL;
    const uint32_t known = listed ? (uint32_t)*listed : process->index;
    if (known < earlier)
        return known;
    if (known != CS_NONE && (listed || is_process || !r->defs->foreign))
        CS_FAULT(r, "ranks %" PRIu32 " and %zu are one process", known, r->defs->ranks.count);
    const uint32_t rank = add_rank(k, process);
    if (location && !cs_map_at(&k->listed_ranks, id, rank))
        r->defs->failed = true;
    return rank;
}

static void check_count(struct cs_raw_defs *r, uint64_t ranks)
{
    if (!ranks || ranks > CS_MAX_RANKS)
        CS_FAULT(r, "it has %" PRIu64 " MPI ranks; collscope reads from 1 to %u", ranks,
                 CS_MAX_RANKS);
}

static void resolve_list(struct ranking *k, struct cs_raw_def *list)
{
    const size_t earlier = k->r->defs->ranks.count;
    if (list->value)
        check_count(k->r, list->value);
    for (uint64_t i = 0; i < list->value; i++)
        list->members[i] = k->r->fault.text[0]
                               ? CS_NONE
                               : resolve_member(k, list->ref[0] != OTF2_GROUP_TYPE_COMM_LOCATIONS,
                                                list->members[i], earlier);
}

/* Accelerator streams and metric locations make no MPI calls, unless they are listed as ranks. */
static void resolve_location(struct ranking *k, struct cs_raw_def *location)
{
    struct cs_raw_defs *r = k->r;
    const uint64_t *listed = cs_map_find(&k->listed_ranks, location->id);
    if (!listed && (location->ref[1] != OTF2_LOCATION_TYPE_CPU_THREAD ||
                    location->ref[0] == OTF2_UNDEFINED_LOCATION_GROUP))
        return;
    const struct cs_raw_def *process = cs_raw_def_require(r, CS_DEF_PROCESS, location->ref[0]);
    if (!process || process->index == CS_NONE)
        return;
    location->index = (uint32_t)r->defs->locations.count;
    CS_DEFINE(r->defs, locations,
              (struct cs_location){.id = location->id,
                                   .events = location->value,
                                   .rank = listed ? (uint32_t)*listed : process->index});
}

void cs_resolve_ranks(struct cs_raw_defs *r, bool calls_mpi)
{
    struct ranking k = {.r = r, .no_host = CS_NONE};
    CS_EACH (list, r->records[CS_DEF_RANK_LIST])
        resolve_list(&k, list);
    if (!r->records[CS_DEF_RANK_LIST].count && calls_mpi && r->defs->foreign)
        CS_EACH (process, r->records[CS_DEF_PROCESS])
            if (process->ref[1] == OTF2_LOCATION_GROUP_TYPE_PROCESS)
                add_rank(&k, process);
    check_count(r, r->defs->ranks.count);
    CS_EACH (location, r->records[CS_DEF_LOCATION])
        resolve_location(&k, location);
    if (!r->defs->locations.count)
        CS_FAULT(r, "its MPI ranks have no threads");
    cs_map_free(&k.listed_ranks);
}
