/* Makes one run of the leads' separate records: its ranks and communicators. */
#include "formats/base/hash.h"
#include "formats/profiler/dataset.h"

/* Calls that only count files have are told apart by their lead and size. They belong to
 * no folder by now, so they join the first communicator that has the same members. */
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
        ranks = CS_MAX(ranks,
                       open ? origin->lead + origin->size : CS_MAX(origin->lead + 1, origin->size));
    }
    cs_dataset_add_ranks(set, CS_MIN(ranks, CS_MAX_RANKS));
    const uint32_t nowhere = (uint32_t)defs->hosts.count;
    CS_EACH (rank, defs->ranks) {
        if (rank->host == CS_NONE && defs->hosts.count == nowhere)
            CS_DEFINE(defs, hosts, CS_NO_HOST);
        rank->host = rank->host == CS_NONE ? nowhere : rank->host;
    }
    return !defs->failed;
}

/* Comm ids differ between chunks and collectives, so a communicator is known by its members, and
 * by how many with the same members its lead used before. */
static bool define_comms(struct cs_dataset *set)
{
    struct cs_defs *defs = &set->defs;
    struct cs_map repeats = {0}, comms = {0}, led = {0};
    const uint32_t world = cs_defs_consecutive_group(defs, 0, (uint32_t)defs->ranks.count);
    CS_DEFINE(defs, comms, (struct cs_comm){"world", "", world, CS_NONE, CS_NONE, 0, {0}});
    bool good = cs_map_add(&comms, world, 0);
    CS_EACH (origin, set->origins) {
        const bool located = origin->group != CS_NONE;
        const uint32_t group =
            located ? origin->group : cs_defs_consecutive_group(defs, origin->lead, origin->size);
        const uint32_t key[] = {origin->folder, origin->op, group};
        uint64_t *repeat = cs_map_at(&repeats, cs_hash(key, sizeof key, 0), 0);
        uint64_t *count = cs_map_at(&led, origin->lead, 0);
        const uint64_t *comm =
            repeat ? cs_map_at(&comms, (*repeat)++ << 32 | group, defs->comms.count) : NULL;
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
                  (struct cs_comm){id,
                                   located || group == world ? "" : CS_PROFILER_ASSUMED,
                                   group,
                                   CS_NONE,
                                   CS_NONE,
                                   0,
                                   {0}});
    }
    cs_map_free(&repeats);
    cs_map_free(&comms);
    cs_map_free(&led);
    return good && !defs->failed;
}

bool cs_dataset_join(struct cs_dataset *set)
{
    cs_map_free(&set->calls_by_key);
    return place_counted_calls(set) && define_ranks(set) && define_comms(set) &&
           cs_dataset_order(set);
}
