/* Rank 0's part in unifying: the definitions, and the numbers by which all will refer to them. */
#include "formats/base/mask.h"
#include "formats/journal/topology.h"
#include "formats/journal/unify_items.h"

static void put_number(struct cs_buf *results, enum cs_item_kind kind, uint64_t key,
                       uint64_t number)
{
    struct cs_buf bytes = {0};
    cs_put(&bytes, number);
    cs_item_put(results, kind, key, 0, &bytes);
}

/* The place of a key in the map, which is `next` if it is new. */
static uint64_t place_of(struct cs_defs *defs, struct cs_map *map, uint64_t key, uint64_t next)
{
    const uint64_t *place = cs_map_at(map, key, next);
    defs->failed = defs->failed || !place;
    return place ? *place : 0;
}

struct clocks {
    CS_ARRAY(struct cs_clock) list;
    struct cs_map by_key;
    uint32_t *of_rank; /* plus one */
};

struct hosts {
    struct cs_map by_key;
    CS_ARRAY(struct cs_cursor) topologies;
};

/* The first rank that has a journal, and what it was told to record. */
struct first_settings {
    uint32_t rank;
    uint64_t hash;
};

static void compare_settings(struct cs_defs *defs, struct first_settings *first, uint32_t rank,
                             uint64_t hash)
{
    char cause[128];
    if (first->rank == CS_NONE)
        *first = (struct first_settings){rank, hash};
    if (hash == first->hash || cs_defs_property(defs, CS_PROPERTY_MISSED))
        return;
    snprintf(cause, sizeof cause,
             "ranks %" PRIu32 " and %" PRIu32 " had different settings for what to record",
             first->rank, rank);
    cs_defs_set(defs, CS_PROPERTY_MISSED, cause);
}

static void define_process(struct cs_defs *defs, struct cs_cursor *in, struct hosts *hosts,
                           struct clocks *clocks, struct first_settings *settings)
{
    const uint32_t rank = cs_get_below(in, defs->ranks.count);
    struct cs_rank about = cs_rank_get(in);
    const char *host = cs_get_text(in);
    about.host = (uint32_t)place_of(defs, &hosts->by_key, cs_get(in), defs->hosts.count);
    if (about.host == defs->hosts.count) {
        CS_DEFINE(defs, hosts, host);
        defs->failed = defs->failed || !CS_PUSH(hosts->topologies, cs_cursor_over(NULL, 0));
    }
    defs->ranks.at[rank] = about;
    const uint64_t clock = place_of(defs, &clocks->by_key, cs_get(in), clocks->list.count);
    if (clock == clocks->list.count && !CS_PUSH(clocks->list, (struct cs_clock){0}))
        defs->failed = true;
    if (defs->failed)
        return;
    clocks->of_rank[rank] = (uint32_t)clock + 1;
    cs_clock_add(&clocks->list.at[clock], in);
    compare_settings(defs, settings, rank, cs_get(in));
    const struct cs_cursor topology = cs_get_blob(in);
    if (cs_left(&topology) && hosts->topologies.at)
        hosts->topologies.at[about.host] = topology;
    for (uint64_t left = cs_get(in); left; left--) {
        const char *name = cs_get_text(in), *value = cs_get_text(in);
        struct cs_buf masked = {0}; /* version 1 recorded the command as it was */
        if (strcmp(name, CS_PROPERTY_COMMAND) == 0) {
            cs_mask_line(&masked, value);
            value = cs_buf_text(&masked);
        }
        if (!cs_defs_property(defs, name))
            cs_defs_set(defs, name, value);
        cs_buf_free(&masked);
    }
}

static void define_clocks(struct cs_defs *defs, const struct clocks *clocks, struct cs_buf *results)
{
    defs->date = cs_clocks_solve(clocks->list.at, clocks->list.count);
    for (size_t i = 0; clocks->by_key.slots && i <= clocks->by_key.mask; i++) {
        const struct cs_map_slot *slot = &clocks->by_key.slots[i];
        struct cs_buf bytes = {0};
        if (!slot->used)
            continue;
        cs_put_bytes(&bytes, &clocks->list.at[slot->value].line, sizeof(struct cs_clock_line));
        cs_item_put(results, CS_ITEM_CLOCK, slot->key, 0, &bytes);
    }
    uint32_t nowhere = CS_NONE;
    for (size_t i = 0; i < defs->ranks.count; i++) {
        struct cs_rank *rank = &defs->ranks.at[i];
        if (clocks->of_rank[i]) {
            const struct cs_clock *clock = &clocks->list.at[clocks->of_rank[i] - 1];
            rank->number[CS_RANK_CLOCK_OFFSET] = clock->offset_ns;
            rank->number[CS_RANK_CLOCK_DRIFT] = clock->drift_ppb;
            rank->number[CS_RANK_CLOCK_ERROR] = clock->error_ns;
            continue;
        }
        if (nowhere == CS_NONE) {
            nowhere = (uint32_t)defs->hosts.count;
            CS_DEFINE(defs, hosts, CS_NO_HOST);
        }
        rank->host = nowhere;
        rank->number[CS_RANK_ENDING] = CS_ABSENT;
    }
}

static void define_processes(struct cs_unifier *u, struct cs_defs *defs, struct cs_buf *results)
{
    struct hosts hosts = {0};
    struct first_settings settings = {.rank = CS_NONE};
    struct clocks clocks = {.of_rank = calloc(u->ranks, sizeof *clocks.of_rank)};
    defs->failed = !clocks.of_rank;
    for (uint32_t i = 0; i < u->ranks; i++)
        CS_DEFINE(defs, ranks, cs_rank_unknown(0));
    for (struct cs_cursor in = cs_cursor_of(&u->processes); cs_left(&in) && !defs->failed;)
        define_process(defs, &in, &hosts, &clocks, &settings);
    for (uint32_t i = 0; i < u->ranks && !defs->failed && hosts.topologies.at; i++) {
        const struct cs_cursor topology = hosts.topologies.at[defs->ranks.at[i].host];
        if (cs_left(&topology))
            cs_topology_apply(topology, &defs->ranks.at[i], defs);
    }
    if (!defs->failed)
        define_clocks(defs, &clocks, results);
    cs_defs_add_world(defs);
    cs_map_free(&hosts.by_key);
    free(hosts.topologies.at);
    cs_map_free(&clocks.by_key);
    free(clocks.list.at);
    free(clocks.of_rank);
}

/* Eight digits of the key, or all sixteen where those are taken. */
static const char *comm_id(struct cs_defs *defs, const struct cs_comm_fact *fact, uint32_t group,
                           struct cs_map *ids)
{
    char id[32];
    if (fact->kind != CS_COMM_MADE)
        snprintf(id, sizeof id, "%s%" PRIu32, fact->kind == CS_COMM_SELF ? "self" : "world",
                 defs->groups.at[group].ranks[0]);
    else if (place_of(defs, ids, fact->key >> 32, fact->key) == fact->key)
        snprintf(id, sizeof id, "c%08" PRIx64, fact->key >> 32);
    else
        snprintf(id, sizeof id, "c%016" PRIx64, fact->key);
    return cs_defs_keep_text(defs, id);
}

static void define_comm(struct cs_unifier *u, struct cs_defs *defs, struct cs_cursor in,
                        struct cs_map *ids, struct cs_buf *results)
{
    const struct cs_comm_label label = cs_comm_label_get(&in);
    const struct cs_comm_fact fact = cs_comm_fact_get(&in);
    if (fact.kind == CS_COMM_WORLD) {
        defs->comms.at[0].name = label.name;
        return;
    }
    const uint64_t *parent = cs_map_find(&u->comms, fact.parent);
    struct cs_comm comm = {.name = label.name, .group = cs_defs_get_group(defs, &in)};
    comm.second = fact.sizes[1] ? cs_defs_get_group(defs, &in) : CS_NONE;
    comm.parent = parent ? (uint32_t)*parent : CS_NONE;
    const uint64_t *site = label.op == CS_OPS ? NULL : cs_map_find(&u->sites, label.site_key);
    if (site)
        comm.origin = (struct cs_comm_origin){true, label.op, (uint32_t)*site};
    if (in.failed || defs->failed || !fact.sizes[0])
        return;
    comm.id = comm_id(defs, &fact, comm.group, ids);
    put_number(results, CS_ITEM_COMM, fact.key,
               place_of(defs, &u->comms, fact.key, defs->comms.count));
    CS_DEFINE(defs, comms, comm);
}

static void define_handle(const struct cs_unifier *u, struct cs_defs *defs, struct cs_item item,
                          struct cs_buf *results)
{
    const uint64_t *comm = cs_map_find(&u->comms, cs_get(&item.bytes));
    if (!comm)
        return;
    struct cs_buf index = {0};
    cs_put(&index, defs->handles.count);
    cs_item_put(results, CS_ITEM_HANDLE, item.key, item.depth, &index);
    CS_DEFINE(defs, handles,
              (struct cs_handle){cs_get_text(&item.bytes), (uint32_t)*comm, item.depth});
}

void cs_unifier_define(struct cs_unifier *u, const struct cs_items *items, struct cs_defs *defs,
                       struct cs_buf *results)
{
    struct cs_map ids = {0};
    define_processes(u, defs, results);
    put_number(results, CS_ITEM_COMM, CS_WORLD_KEY, place_of(defs, &u->comms, CS_WORLD_KEY, 0));
    for (size_t i = 0; i < items->count && !defs->failed; i++) {
        struct cs_item item = items->at[i];
        if (item.kind == CS_ITEM_COMM) {
            define_comm(u, defs, item.bytes, &ids, results);
        } else if (item.kind == CS_ITEM_HANDLE) {
            define_handle(u, defs, item, results);
        } else if (item.kind == CS_ITEM_SITE) {
            put_number(results, CS_ITEM_SITE, item.key,
                       place_of(defs, &u->sites, item.key, defs->sites.count));
            cs_defs_get_site(defs, &item.bytes);
            defs->failed = defs->failed || item.bytes.failed;
        } else {
            struct cs_buf bytes = {0};
            cs_put_bytes(&bytes, item.bytes.at, cs_left(&item.bytes));
            cs_item_put(results, CS_ITEM_SERIES, item.key, 0, &bytes);
        }
    }
    results->failed = results->failed || defs->failed;
    cs_map_free(&ids);
}
