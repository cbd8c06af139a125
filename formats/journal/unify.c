#include "formats/base/hash.h"
#include "formats/journal/unify_items.h"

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
    struct cs_map *maps[] = {&u->sites_offered, &u->comms,  &u->sites,
                             &u->clocks,        &u->series, &u->handles};
    for (size_t i = 0; i < CS_COUNT(maps); i++)
        cs_map_free(maps[i]);
    cs_buf_free(&u->processes);
    cs_buf_free(&u->merged);
    free(u->items);
    free(u->lines.at);
    free(u->whole.at);
}

void cs_item_put(struct cs_buf *to, enum cs_item_kind kind, uint64_t key, uint32_t depth,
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
    const struct cs_item *x = a, *y = b;
    if (x->kind != y->kind || x->depth != y->depth)
        return x->kind != y->kind ? CS_ORDER(x->kind, y->kind) : CS_ORDER(x->depth, y->depth);
    return x->key != y->key ? CS_ORDER(x->key, y->key) : CS_ORDER(x->bytes.at, y->bytes.at);
}

static bool list_items(const struct cs_buf *bytes, struct cs_items *items)
{
    items->count = 0;
    for (struct cs_cursor in = cs_cursor_of(bytes); cs_left(&in);) {
        struct cs_item item = {.key = cs_get(&in)};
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

static void put_label(struct cs_buf *buf, struct cs_comm_label label)
{
    cs_put_text(buf, label.name);
    cs_put(buf, label.op);
    cs_put(buf, label.site_key);
}

struct cs_comm_label cs_comm_label_get(struct cs_cursor *in)
{
    struct cs_comm_label label = {.name = cs_get_text(in)};
    label.op = (uint16_t)cs_get_below(in, CS_OPS + 1);
    label.site_key = cs_get(in);
    return label;
}

static struct cs_comm_label label_of(const struct cs_process *process, size_t comm)
{
    const struct cs_comm_origin origin = process->origins.at[comm];
    return (struct cs_comm_label){process->names.at[comm], origin.known ? origin.op : CS_OPS,
                                  origin.known ? cs_unifier_site_key(process->sites.at[origin.site])
                                               : 0};
}

static void add_comm(struct cs_unifier *u, struct cs_cursor fact, struct cs_comm_label label,
                     bool all_members)
{
    struct cs_cursor in = fact;
    struct cs_comm_fact comm = cs_comm_fact_get(&in);
    const struct cs_named_member self = cs_member_run_get(&in, &comm, u->ranks).first;
    if (in.failed || (comm.kind == CS_COMM_WORLD && !*label.name))
        return;
    struct cs_buf bytes = {0};
    put_label(&bytes, label);
    comm.named_count = 1;
    comm.named = &self;
    if (all_members)
        cs_put_bytes(&bytes, fact.at, cs_left(&fact));
    else
        cs_comm_fact_put(&bytes, &comm);
    cs_item_put(owner(u, comm.key), CS_ITEM_COMM, comm.key, comm.depth, &bytes);
}

static uint64_t comm_key(const struct cs_process *process, uint32_t comm)
{
    struct cs_cursor in = process->comms.at[comm];
    return cs_comm_fact_get(&in).key;
}

uint64_t cs_unifier_handle_key(const struct cs_process *process,
                               const struct cs_handle_fact *handle)
{
    return cs_hash_number(2 * handle->instance + handle->is_file, comm_key(process, handle->comm));
}

/* The depth puts the windows before the files. */
static void add_handle(struct cs_unifier *u, const struct cs_process *process,
                       const struct cs_handle_fact *handle)
{
    const uint64_t key = cs_unifier_handle_key(process, handle);
    struct cs_buf bytes = {0};
    cs_put(&bytes, comm_key(process, handle->comm));
    cs_put_text(&bytes, handle->name);
    cs_item_put(owner(u, key), CS_ITEM_HANDLE, key, handle->is_file, &bytes);
}

void cs_unifier_add(struct cs_unifier *u, uint32_t rank, const struct cs_process *process,
                    bool all_members)
{
    if (process->ending == CS_ABSENT)
        return;
    struct cs_rank about = process->identity.about;
    about.number[CS_RANK_ENDING] = process->ending;
    cs_put(&u->processes, rank);
    cs_rank_put(&u->processes, &about);
    cs_put_text(&u->processes, process->identity.host);
    cs_put(&u->processes, process->identity.host_key);
    cs_put(&u->processes, process->identity.clock_key);
    cs_clock_put(&u->processes, process);
    cs_put(&u->processes, process->identity.settings);
    cs_put_blob(&u->processes, process->topology.at, cs_left(&process->topology));
    cs_put(&u->processes, process->properties.count);
    CS_EACH (property, process->properties) {
        cs_put_text(&u->processes, property->name);
        cs_put_text(&u->processes, property->value);
    }
    for (size_t i = 0; i < process->comms.count; i++)
        add_comm(u, process->comms.at[i], label_of(process, i), all_members);
    CS_EACH (handle, process->handles)
        add_handle(u, process, handle);
    CS_EACH (site, process->sites) {
        const uint64_t key = cs_unifier_site_key(*site);
        if (cs_map_find(&u->sites_offered, key))
            continue;
        struct cs_buf bytes = {.failed = !cs_map_add(&u->sites_offered, key, 0)};
        cs_put_bytes(&bytes, site->at, cs_left(site));
        cs_item_put(owner(u, key), CS_ITEM_SITE, key, 0, &bytes);
    }
}

void cs_unifier_add_calls(struct cs_unifier *u, uint64_t series_key, uint32_t members,
                          const struct cs_ranges *calls)
{
    struct cs_buf bytes = {0};
    cs_put(&bytes, members);
    cs_ranges_put(&bytes, calls);
    cs_item_put(owner(u, series_key), CS_ITEM_SERIES, series_key, 0, &bytes);
}

/* `ranks` has each member's rank plus 1, or 0. False if the run contradicts it. */
static bool enter_run(struct cs_member_run run, uint32_t *ranks, uint32_t *known)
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

/* Writes nothing, and returns false, if a member is unknown or disputed. */
static bool merge_comm(const struct cs_unifier *u, const struct cs_item *items, size_t count,
                       struct cs_buf *merged)
{
    struct cs_comm_label label = {"", CS_OPS, 0};
    struct cs_comm_fact comm = {0};
    uint32_t *ranks = NULL, known = 0;
    bool good = true;
    for (size_t i = 0; i < count && good; i++) {
        struct cs_cursor in = items[i].bytes;
        const struct cs_comm_label given = cs_comm_label_get(&in);
        const struct cs_comm_fact told = cs_comm_fact_get(&in);
        label.name = *label.name ? label.name : given.name;
        if (label.op == CS_OPS)
            label = (struct cs_comm_label){label.name, given.op, given.site_key};
        if (!ranks) {
            comm = told;
            ranks = calloc((size_t)comm.sizes[0] + comm.sizes[1] + 1, sizeof *ranks);
            merged->failed = !ranks;
        }
        good = ranks && told.sizes[0] == comm.sizes[0] && told.sizes[1] == comm.sizes[1];
        while (good && cs_left(&in)) {
            struct cs_member_run run = cs_member_run_get(&in, &comm, u->ranks);
            /* Every member may name all others, and to hear them all out would be quadratic. */
            run.count = known == comm.sizes[0] + comm.sizes[1] ? 1 : run.count;
            good = !in.failed && enter_run(run, ranks, &known);
        }
    }
    good = good && (comm.kind == CS_COMM_WORLD || known == comm.sizes[0] + comm.sizes[1]);
    if (good) {
        put_label(merged, label);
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
static void merge_series(const struct cs_item *items, size_t count, struct cs_buf *merged)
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

static void merge_items(struct cs_unifier *u, const struct cs_items *items)
{
    for (size_t first = 0, end = 0; first < items->count; first = end) {
        const struct cs_item *item = &items->at[first];
        while (end < items->count && items->at[end].key == item->key &&
               items->at[end].kind == item->kind)
            end++;
        struct cs_buf bytes = {0};
        if (item->kind == CS_ITEM_SITE || item->kind == CS_ITEM_HANDLE)
            cs_put_bytes(&bytes, item->bytes.at, cs_left(&item->bytes));
        if (item->kind == CS_ITEM_SERIES)
            merge_series(item, end - first, &bytes);
        if (item->kind != CS_ITEM_COMM || merge_comm(u, item, end - first, &bytes))
            cs_item_put(&u->merged, item->kind, item->key, item->depth, &bytes);
    }
}

static bool learn_result(struct cs_unifier *u, struct cs_item item)
{
    if (item.kind == CS_ITEM_COMM || item.kind == CS_ITEM_SITE)
        return cs_map_at(item.kind == CS_ITEM_COMM ? &u->comms : &u->sites, item.key,
                         cs_get(&item.bytes));
    if (item.kind == CS_ITEM_HANDLE) {
        const uint64_t index = cs_get(&item.bytes);
        u->windows += !item.depth;
        return cs_map_at(&u->handles, item.key, index);
    }
    if (item.kind == CS_ITEM_CLOCK) {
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
    struct cs_items items = {0};
    int status = cs_team_exchange(&u->team, u->items, &bytes, err);
    if (status == 0) {
        u->merged.failed = !list_items(&bytes, &items);
        merge_items(u, &items);
        bytes.count = 0;
        if (cs_team_gather(&u->team, &u->merged, err) < 0 ||
            cs_team_gather(&u->team, &u->processes, err) < 0)
            status = -1;
    }
    if (status == 0 && u->team.rank == 0) {
        bytes.failed = !list_items(&u->merged, &items);
        cs_unifier_define(u, &items, defs, &bytes);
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
