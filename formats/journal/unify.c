#include "formats/journal/unify.h"

#include "formats/base/hash.h"
#include "formats/column.h"

enum kind { COMM, SITE, SERIES, CLOCK };

struct item {
    uint64_t key;
    uint32_t kind, depth;
    struct cs_cursor bytes;
};

struct items {
    struct item *at;
    size_t count, room;
};

bool cs_unifier_init(struct cs_unifier *u, const struct cs_team *team, uint32_t ranks)
{
    *u = (struct cs_unifier){.team = *team, .ranks = ranks};
    u->items = calloc(team->size, sizeof *u->items);
    return u->items;
}

void cs_unifier_free(struct cs_unifier *u)
{
    for (uint32_t i = 0; u->items && i < u->team.size; i++)
        cs_buf_free(&u->items[i]);
    CS_EACH (calls, u->whole)
        cs_ranges_free(calls);
    struct cs_map *maps[] = {&u->sites_offered, &u->comms, &u->sites, &u->clocks, &u->series};
    for (size_t i = 0; i < CS_COUNT(maps); i++)
        cs_map_free(maps[i]);
    cs_buf_free(&u->people);
    cs_buf_free(&u->merged);
    free(u->items);
    free(u->lines.at);
    free(u->whole.at);
}

/* Appends an item, and empties `bytes`. */
static void put_item(struct cs_buf *to, enum kind kind, uint64_t key, uint32_t depth,
                     struct cs_buf *bytes)
{
    cs_put(to, key);
    cs_put(to, kind);
    cs_put(to, depth);
    cs_put_blob(to, bytes->at, bytes->count);
    to->failed = to->failed || bytes->failed;
    cs_buf_free(bytes);
}

/* Parents before children, and otherwise an order that does not depend on the team's size. */
static int compare_items(const void *a, const void *b)
{
    const struct item *x = a, *y = b;
    if (x->kind != y->kind || x->depth != y->depth)
        return x->kind != y->kind ? CS_ORDER(x->kind, y->kind) : CS_ORDER(x->depth, y->depth);
    return x->key != y->key ? CS_ORDER(x->key, y->key) : CS_ORDER(x->bytes.at, y->bytes.at);
}

static bool list_items(const struct cs_buf *bytes, struct items *items)
{
    items->count = 0;
    for (struct cs_cursor in = cs_cursor_of(bytes); cs_left(&in);) {
        struct item item = {.key = cs_get(&in)};
        item.kind = (uint32_t)cs_get(&in);
        item.depth = (uint32_t)cs_get(&in);
        item.bytes = cs_get_blob(&in);
        if (!CS_PUSH(*items, item))
            return false;
    }
    CS_SORT(*items, compare_items);
    return true;
}

static struct cs_buf *owner(struct cs_unifier *u, uint64_t key)
{
    return &u->items[key % u->team.size];
}

uint64_t cs_unifier_site_key(struct cs_cursor site)
{
    return cs_hash(site.at, cs_left(&site), 0);
}

uint64_t cs_unifier_series_key(uint64_t comm_key, uint32_t op, uint32_t instance)
{
    return cs_hash_number((uint64_t)instance << 32 | op, comm_key);
}

static void add_comm(struct cs_unifier *u, struct cs_cursor fact, const char *name, bool witnesses)
{
    struct cs_cursor in = fact;
    struct cs_comm_fact comm = cs_comm_fact_get(&in);
    const struct cs_witness self = cs_witness_run_get(&in, &comm, u->ranks).first;
    if (in.failed || (comm.kind == CS_COMM_WORLD && !*name))
        return;
    struct cs_buf bytes = {0};
    cs_put_text(&bytes, name);
    comm.witness_count = 1;
    comm.witnesses = &self;
    if (witnesses)
        cs_put_bytes(&bytes, fact.at, cs_left(&fact));
    else
        cs_comm_fact_put(&bytes, &comm);
    put_item(owner(u, comm.key), COMM, comm.key, comm.depth, &bytes);
}

void cs_unifier_add(struct cs_unifier *u, uint32_t rank, const struct cs_process *process,
                    bool witnesses)
{
    if (process->ending == CS_ABSENT)
        return;
    struct cs_rank about = process->identity.about;
    about.number[CS_RANK_ENDING] = process->ending;
    cs_put(&u->people, rank);
    cs_rank_put(&u->people, &about);
    cs_put_text(&u->people, process->identity.host);
    cs_put(&u->people, process->identity.host_key);
    cs_put(&u->people, process->identity.clock_key);
    cs_clock_put(&u->people, process);
    cs_put(&u->people, process->properties.count);
    CS_EACH (property, process->properties) {
        cs_put_text(&u->people, property->name);
        cs_put_text(&u->people, property->value);
    }
    for (size_t i = 0; i < process->comms.count; i++)
        add_comm(u, process->comms.at[i], process->names.at[i], witnesses);
    CS_EACH (site, process->sites) {
        const uint64_t key = cs_unifier_site_key(*site);
        if (cs_map_find(&u->sites_offered, key))
            continue;
        struct cs_buf bytes = {.failed = !cs_map_add(&u->sites_offered, key, 0)};
        cs_put_bytes(&bytes, site->at, cs_left(site));
        put_item(owner(u, key), SITE, key, 0, &bytes);
    }
}

void cs_unifier_add_calls(struct cs_unifier *u, uint64_t series_key, uint32_t members,
                          const struct cs_ranges *calls)
{
    struct cs_buf bytes = {0};
    cs_put(&bytes, members);
    cs_ranges_put(&bytes, calls);
    put_item(owner(u, series_key), SERIES, series_key, 0, &bytes);
}

/* `ranks` has each member's rank plus 1, or 0. False if the run contradicts it. */
static bool enter_run(struct cs_witness_run run, uint32_t *ranks, uint32_t *known)
{
    for (uint32_t i = 0; i < run.count; i++) {
        uint32_t *place = &ranks[run.first.member + i];
        const uint32_t rank = run.first.rank + i * (uint32_t)run.step + 1;
        if (*place && *place != rank)
            return false;
        *known += !*place;
        *place = rank;
    }
    return true;
}

/* Writes nothing, and returns false, unless every member is known beyond doubt. */
static bool merge_comm(const struct cs_unifier *u, const struct item *items, size_t count,
                       struct cs_buf *merged)
{
    const char *name = "";
    struct cs_comm_fact comm = {0};
    uint32_t *ranks = NULL, known = 0;
    bool good = true;
    for (size_t i = 0; i < count && good; i++) {
        struct cs_cursor in = items[i].bytes;
        const char *given = cs_get_text(&in);
        const struct cs_comm_fact told = cs_comm_fact_get(&in);
        name = *name ? name : given;
        if (!ranks) {
            comm = told;
            ranks = calloc((size_t)comm.sizes[0] + comm.sizes[1] + 1, sizeof *ranks);
            merged->failed = !ranks;
        }
        good = ranks && told.sizes[0] == comm.sizes[0] && told.sizes[1] == comm.sizes[1];
        while (good && cs_left(&in)) {
            struct cs_witness_run run = cs_witness_run_get(&in, &comm, u->ranks);
            /* Every member may name all others, and to hear them all out would be quadratic. */
            run.count = known == comm.sizes[0] + comm.sizes[1] ? 1 : run.count;
            good = !in.failed && enter_run(run, ranks, &known);
        }
    }
    good = good && (comm.kind == CS_COMM_WORLD || known == comm.sizes[0] + comm.sizes[1]);
    if (good) {
        cs_put_text(merged, name);
        cs_comm_fact_put(merged, &comm);
    }
    if (good && ranks && comm.kind != CS_COMM_WORLD) {
        for (uint32_t i = 0; i < known; i++)
            ranks[i]--;
        cs_group_put(merged, (struct cs_group){comm.sizes[0], ranks});
        cs_group_put(merged, (struct cs_group){comm.sizes[1], ranks + comm.sizes[0]});
    }
    free(ranks);
    return good || merged->failed;
}

/* The calls that as many threads have as the communicator has members. */
static void merge_series(const struct item *items, size_t count, struct cs_buf *merged)
{
    struct cs_ranges offered = {0}, whole = {0};
    CS_ARRAY(uint64_t) edges = {0}; /* twice a number, plus 1 where a range starts */
    uint64_t members = 0, covered = 0, first = 0;
    bool good = true;
    for (size_t i = 0; i < count; i++) {
        struct cs_cursor in = items[i].bytes;
        members = cs_get(&in);
        cs_ranges_get(&in, &offered);
        good = good && !in.failed;
    }
    CS_EACH (range, offered)
        good = good && CS_PUSH(edges, 2 * range->first + 1) && CS_PUSH(edges, 2 * range->last + 2);
    CS_SORT(edges, cs_compare_u64);
    CS_EACH (edge, edges) {
        if (*edge & 1)
            first = ++covered == members ? *edge / 2 : first;
        else if (covered-- == members)
            good = good && cs_ranges_add(&whole, first, *edge / 2 - 1);
    }
    cs_ranges_put(merged, &whole);
    merged->failed = merged->failed || !good;
    cs_ranges_free(&offered);
    cs_ranges_free(&whole);
    free(edges.at);
}

static void merge_items(struct cs_unifier *u, const struct items *items)
{
    for (size_t first = 0, end = 0; first < items->count; first = end) {
        const struct item *item = &items->at[first];
        while (end < items->count && items->at[end].key == item->key &&
               items->at[end].kind == item->kind)
            end++;
        struct cs_buf bytes = {0};
        if (item->kind == SITE)
            cs_put_bytes(&bytes, item->bytes.at, cs_left(&item->bytes));
        if (item->kind == SERIES)
            merge_series(item, end - first, &bytes);
        if (item->kind != COMM || merge_comm(u, item, end - first, &bytes))
            put_item(&u->merged, item->kind, item->key, item->depth, &bytes);
    }
}

static void put_number(struct cs_buf *results, enum kind kind, uint64_t key, uint64_t number)
{
    struct cs_buf bytes = {0};
    cs_put(&bytes, number);
    put_item(results, kind, key, 0, &bytes);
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

static void define_person(struct cs_defs *defs, struct cs_cursor *in, struct cs_map *hosts,
                          struct clocks *clocks)
{
    const uint32_t rank = cs_get_below(in, defs->ranks.count);
    struct cs_rank about = cs_rank_get(in);
    const char *host = cs_get_text(in);
    about.host = (uint32_t)place_of(defs, hosts, cs_get(in), defs->hosts.count);
    if (about.host == defs->hosts.count)
        CS_DEFINE(defs, hosts, host);
    defs->ranks.at[rank] = about;
    const uint64_t clock = place_of(defs, &clocks->by_key, cs_get(in), clocks->list.count);
    if (clock == clocks->list.count && !CS_PUSH(clocks->list, (struct cs_clock){0}))
        defs->failed = true;
    if (defs->failed)
        return;
    clocks->of_rank[rank] = (uint32_t)clock + 1;
    cs_clock_add(&clocks->list.at[clock], in);
    for (uint64_t left = cs_get(in); left; left--) {
        const char *name = cs_get_text(in), *value = cs_get_text(in);
        if (!cs_defs_property(defs, name))
            cs_defs_set(defs, name, value);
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
        put_item(results, CLOCK, slot->key, 0, &bytes);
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

static void define_people(struct cs_unifier *u, struct cs_defs *defs, struct cs_buf *results)
{
    struct cs_map hosts = {0};
    struct clocks clocks = {.of_rank = calloc(u->ranks, sizeof *clocks.of_rank)};
    defs->failed = !clocks.of_rank;
    for (uint32_t i = 0; i < u->ranks; i++)
        CS_DEFINE(defs, ranks, cs_rank_unknown(0));
    for (struct cs_cursor in = cs_cursor_of(&u->people); cs_left(&in) && !defs->failed;)
        define_person(defs, &in, &hosts, &clocks);
    if (!defs->failed)
        define_clocks(defs, &clocks, results);
    cs_defs_add_world(defs);
    cs_map_free(&hosts);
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
    const char *name = cs_get_text(&in);
    const struct cs_comm_fact fact = cs_comm_fact_get(&in);
    if (fact.kind == CS_COMM_WORLD) {
        defs->comms.at[0].name = name;
        return;
    }
    const uint64_t *parent = cs_map_find(&u->comms, fact.parent);
    struct cs_comm comm = {.name = name, .group = cs_defs_get_group(defs, &in)};
    comm.second = fact.sizes[1] ? cs_defs_get_group(defs, &in) : CS_NONE;
    comm.parent = parent ? (uint32_t)*parent : CS_NONE;
    if (in.failed || defs->failed || !fact.sizes[0])
        return;
    comm.id = comm_id(defs, &fact, comm.group, ids);
    put_number(results, COMM, fact.key, place_of(defs, &u->comms, fact.key, defs->comms.count));
    CS_DEFINE(defs, comms, comm);
}

static void define_all(struct cs_unifier *u, const struct items *items, struct cs_defs *defs,
                       struct cs_buf *results)
{
    struct cs_map ids = {0};
    define_people(u, defs, results);
    put_number(results, COMM, CS_WORLD_KEY, place_of(defs, &u->comms, CS_WORLD_KEY, 0));
    for (size_t i = 0; i < items->count && !defs->failed; i++) {
        struct item item = items->at[i];
        if (item.kind == COMM) {
            define_comm(u, defs, item.bytes, &ids, results);
        } else if (item.kind == SITE) {
            put_number(results, SITE, item.key, defs->sites.count);
            cs_defs_get_site(defs, &item.bytes);
            defs->failed = defs->failed || item.bytes.failed;
        } else {
            struct cs_buf bytes = {0};
            cs_put_bytes(&bytes, item.bytes.at, cs_left(&item.bytes));
            put_item(results, SERIES, item.key, 0, &bytes);
        }
    }
    results->failed = results->failed || defs->failed;
    cs_map_free(&ids);
}

static bool learn_result(struct cs_unifier *u, struct item item)
{
    if (item.kind == COMM || item.kind == SITE)
        return cs_map_at(item.kind == COMM ? &u->comms : &u->sites, item.key, cs_get(&item.bytes));
    if (item.kind == CLOCK) {
        struct cs_clock_line line;
        memcpy(&line, item.bytes.at, sizeof line);
        return cs_map_at(&u->clocks, item.key, u->lines.count) && CS_PUSH(u->lines, line);
    }
    if (!cs_map_at(&u->series, item.key, u->whole.count) ||
        !CS_PUSH(u->whole, (struct cs_ranges){0}))
        return false;
    cs_ranges_get(&item.bytes, &u->whole.at[u->whole.count - 1]);
    return !item.bytes.failed;
}

int cs_unifier_run(struct cs_unifier *u, struct cs_defs *defs, struct cs_error *err)
{
    struct cs_buf bytes = {0};
    struct items items = {0};
    int status = cs_team_exchange(&u->team, u->items, &bytes, err);
    if (status == 0) {
        u->merged.failed = !list_items(&bytes, &items);
        merge_items(u, &items);
        bytes.count = 0;
        if (cs_team_gather(&u->team, &u->merged, err) < 0 ||
            cs_team_gather(&u->team, &u->people, err) < 0)
            status = -1;
    }
    if (status == 0 && u->team.rank == 0) {
        bytes.failed = !list_items(&u->merged, &items);
        define_all(u, &items, defs, &bytes);
    }
    if (status == 0 && (status = cs_team_spread(&u->team, &bytes, err)) == 0) {
        bool good = list_items(&bytes, &items);
        for (size_t i = 0; i < items.count && good; i++)
            good = learn_result(u, items.at[i]);
        status = cs_team_agree(&u->team, good ? 0 : cs_fail_memory(err), err);
    }
    cs_buf_free(&bytes);
    free(items.at);
    return status;
}
