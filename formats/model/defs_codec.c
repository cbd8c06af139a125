/* Definitions as bytes: for the index, the journal, and passing them between ranks. */
#include "formats/model/column.h"
#include "formats/model/defs.h"

void cs_rank_put(struct cs_buf *buf, const struct cs_rank *rank)
{
    cs_put(buf, rank->host);
    for (size_t i = 0; i < CS_RANK_NUMBERS; i++)
        cs_put_signed(buf, rank->number[i]);
    for (size_t i = 0; i < CS_RANK_TEXTS; i++)
        cs_put_text(buf, rank->text[i]);
}

struct cs_rank cs_rank_get(struct cs_cursor *in)
{
    struct cs_rank rank = {.host = cs_get_below(in, CS_MAX_RANKS)};
    for (size_t i = 0; i < CS_RANK_NUMBERS; i++)
        rank.number[i] = cs_get_signed(in);
    for (size_t i = 0; i < CS_RANK_TEXTS; i++)
        rank.text[i] = cs_get_text(in);
    if (rank.number[CS_RANK_ENDING] >= CS_ENDINGS)
        cs_cursor_fail(in);
    return rank;
}

void cs_location_put(struct cs_buf *buf, const struct cs_location *location)
{
    cs_put(buf, location->id);
    cs_put(buf, location->events);
    cs_put(buf, location->rank);
    for (size_t i = 0; i < CS_COUNT(location->seals); i++) {
        cs_put(buf, location->seals[i].size);
        cs_put(buf, location->seals[i].hash);
    }
}

struct cs_location cs_location_get(struct cs_cursor *in, size_t ranks)
{
    struct cs_location location = {.id = cs_get(in)};
    location.events = cs_get(in);
    location.rank = cs_get_below(in, ranks);
    for (size_t i = 0; i < CS_COUNT(location.seals); i++) {
        location.seals[i].size = cs_get(in);
        location.seals[i].hash = cs_get(in);
    }
    return location;
}

void cs_group_put(struct cs_buf *buf, struct cs_group group)
{
    cs_put(buf, group.size);
    cs_column_put(buf, &(struct cs_integers){.array = group.ranks, .width = 4}, group.size);
}

uint32_t cs_defs_get_group(struct cs_defs *defs, struct cs_cursor *in)
{
    const uint32_t size = cs_get_below(in, defs->ranks.count + 1);
    struct cs_column_reader column = cs_column_get(in);
    uint32_t *ranks = calloc(size + 1, sizeof *ranks);
    bool good = ranks;
    for (uint32_t i = 0; i < size && good; i++) {
        const uint64_t rank = (uint64_t)cs_column_next(&column);
        good = rank < defs->ranks.count;
        ranks[i] = (uint32_t)rank;
    }
    const uint32_t group = good && cs_column_done(&column) ? cs_defs_group(defs, ranks, size)
                                                           : (uint32_t)cs_cursor_fail(in);
    free(ranks);
    return group;
}

void cs_site_put(struct cs_buf *buf, const struct cs_frame *frames, uint32_t depth)
{
    cs_put(buf, depth);
    for (const struct cs_frame *frame = frames; frame < frames + depth; frame++) {
        cs_put_text(buf, frame->module);
        cs_put_text(buf, frame->build_id);
        cs_put(buf, frame->offset);
        cs_put_text(buf, frame->function);
        cs_put_text(buf, frame->file);
        cs_put(buf, frame->line);
    }
}

void cs_defs_get_site(struct cs_defs *defs, struct cs_cursor *in)
{
    const struct cs_site site = {(uint32_t)defs->frames.count, cs_get_below(in, CS_MAX_DEPTH + 1)};
    if (!site.depth)
        cs_cursor_fail(in);
    for (uint32_t i = 0; i < site.depth; i++) {
        struct cs_frame frame = {.module = cs_get_text(in)};
        frame.build_id = cs_get_text(in);
        frame.offset = cs_get(in);
        frame.function = cs_get_text(in);
        frame.file = cs_get_text(in);
        frame.line = (uint32_t)cs_get(in);
        CS_DEFINE(defs, frames, frame);
    }
    CS_DEFINE(defs, sites, site);
}

/* Writes the array's length, then loops over it. */
#define PUT_EACH(item, array)                                                                      \
    cs_put(buf, (array).count);                                                                    \
    CS_EACH (item, array)

#define GET_EACH(in) for (uint32_t left = cs_get_count(&(in)); left && !(in).failed; left--)

void cs_defs_put(struct cs_buf *buf, const struct cs_defs *defs)
{
    const uint64_t numbers[] = {defs->foreign, defs->start, defs->length, defs->date,
                                defs->ticks_per_second};
    for (size_t i = 0; i < CS_COUNT(numbers); i++)
        cs_put(buf, numbers[i]);
    PUT_EACH (property, defs->properties) {
        cs_put_text(buf, property->name);
        cs_put_text(buf, property->value);
    }
    PUT_EACH (host, defs->hosts)
        cs_put_text(buf, *host);
    PUT_EACH (rank, defs->ranks)
        cs_rank_put(buf, rank);
    PUT_EACH (location, defs->locations)
        cs_location_put(buf, location);
    PUT_EACH (group, defs->groups)
        cs_group_put(buf, *group);
    PUT_EACH (site, defs->sites)
        cs_site_put(buf, &defs->frames.at[site->first], site->depth);
    PUT_EACH (comm, defs->comms) {
        cs_put_text(buf, comm->id);
        cs_put_text(buf, comm->name);
        cs_put(buf, comm->group);
        cs_put_ref(buf, comm->second);
        cs_put_ref(buf, comm->parent);
        cs_put(buf, comm->ref);
        cs_put_ref(buf, comm->origin.known ? comm->origin.site : CS_NONE);
        cs_put(buf, comm->origin.op);
    }
    PUT_EACH (handle, defs->handles) {
        cs_put_text(buf, handle->name);
        cs_put(buf, handle->comm);
        cs_put(buf, handle->is_file);
    }
    PUT_EACH (region, defs->regions) {
        cs_put_text(buf, region->name);
        cs_put(buf, region->ref);
        cs_put(buf, region->op);
        cs_put(buf, region->mpi);
    }
}

static void get_comm(struct cs_defs *defs, struct cs_cursor *in)
{
    struct cs_comm comm = {.id = cs_get_text(in)};
    comm.name = cs_get_text(in);
    comm.group = cs_get_below(in, defs->groups.count);
    comm.second = cs_get_ref(in, defs->groups.count);
    comm.parent = cs_get_ref(in, defs->comms.count);
    comm.ref = (uint32_t)cs_get(in);
    comm.origin.site = cs_get_ref(in, defs->sites.count);
    comm.origin.op = (uint16_t)cs_get_below(in, CS_OPS);
    comm.origin.known = comm.origin.site != CS_NONE;
    CS_DEFINE(defs, comms, comm);
}

static void get_handle(struct cs_defs *defs, struct cs_cursor *in)
{
    struct cs_handle handle = {.name = cs_get_text(in)};
    handle.comm = cs_get_below(in, defs->comms.count);
    handle.is_file = cs_get(in);
    CS_DEFINE(defs, handles, handle);
}

static void get_region(struct cs_defs *defs, struct cs_cursor *in)
{
    struct cs_region region = {.name = cs_get_text(in)};
    region.ref = (uint32_t)cs_get(in);
    region.op = (uint16_t)cs_get_below(in, CS_OPS + 1);
    region.mpi = cs_get(in);
    CS_DEFINE(defs, regions, region);
}

bool cs_defs_get(struct cs_defs *defs, struct cs_cursor in)
{
    in = cs_cursor_over(cs_defs_keep(defs, in.at, cs_left(&in)), cs_left(&in));
    defs->foreign = cs_get(&in);
    defs->start = cs_get(&in);
    defs->length = cs_get(&in);
    defs->date = cs_get(&in);
    defs->ticks_per_second = cs_get(&in);
    GET_EACH (in) {
        struct cs_property property = {.name = cs_get_text(&in)};
        property.value = cs_get_text(&in);
        CS_DEFINE(defs, properties, property);
    }
    GET_EACH (in)
        CS_DEFINE(defs, hosts, cs_get_text(&in));
    GET_EACH (in) {
        const struct cs_rank rank = cs_rank_get(&in);
        if (rank.host >= defs->hosts.count)
            cs_cursor_fail(&in);
        CS_DEFINE(defs, ranks, rank);
    }
    GET_EACH (in)
        CS_DEFINE(defs, locations, cs_location_get(&in, defs->ranks.count));
    GET_EACH (in)
        cs_defs_get_group(defs, &in);
    GET_EACH (in)
        cs_defs_get_site(defs, &in);
    GET_EACH (in)
        get_comm(defs, &in);
    GET_EACH (in)
        get_handle(defs, &in);
    GET_EACH (in)
        get_region(defs, &in);
    return !in.failed && !cs_left(&in) && !defs->failed;
}
