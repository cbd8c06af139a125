/* Joins the chunks' definitions, and refuses those of another program. */
#include "analyzer/base/xalloc.h"
#include "analyzer/merge/chunks.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

/* The maps lead to numbers in the joined definitions. An origin is the chunk that came first. */
struct uniting {
    struct cs_merge *merge;
    struct cs_map comms, sites, modules, locations;
    CS_ARRAY(const struct cs_chunk *) comm_origins, frame_origins;
};

static const char *command_of(const struct cs_chunk *chunk)
{
    return cs_defs_property(&chunk->defs, CS_PROPERTY_COMMAND) ?: "";
}

/* The command's first word without its folder; for Python, the script. */
static struct cs_path program_of(const struct cs_chunk *chunk)
{
    const char *at = command_of(chunk);
    struct cs_path word;
    bool script = false;
    do {
        const size_t length = strcspn(at, " ");
        word = cs_path("%s", cs_base_name(cs_path("%.*s", (int)length, at).text));
        at += length + (at[length] != '\0');
        script = (script && word.text[0] == '-') || strncmp(word.text, "python", 6) == 0 ||
                 (script && strcmp(word.text, "mpi4py") == 0);
    } while (script && *at);
    return word;
}

static int check_alike(const struct cs_chunk *first, const struct cs_chunk *chunk,
                       struct cs_error *err)
{
    if (chunk->defs.ranks.count != first->defs.ranks.count)
        return cs_fail(err, "%s has %zu ranks, but %s has %zu", chunk->name,
                       chunk->defs.ranks.count, first->name, first->defs.ranks.count);
    if (strcmp(program_of(chunk).text, program_of(first).text) != 0)
        return cs_fail(err, "%s and %s are of different programs: '%s' and '%s'", first->name,
                       chunk->name, command_of(first), command_of(chunk));
    return 0;
}

static uint32_t group_of(struct cs_defs *defs, const struct cs_chunk *chunk, uint32_t group)
{
    return group == CS_NONE ? CS_NONE
                            : cs_defs_group(defs, chunk->defs.groups.at[group].ranks,
                                            chunk->defs.groups.at[group].size);
}

static int add_comms(struct uniting *u, struct cs_chunk *chunk, struct cs_error *err)
{
    struct cs_defs *defs = &u->merge->defs;
    cs_xalloc_check(CS_RESERVE(u->comm_origins, defs->comms.count + chunk->defs.comms.count));
    chunk->comms = CS_NEW(uint32_t, chunk->defs.comms.count);
    for (size_t i = 0; i < chunk->defs.comms.count; i++) {
        struct cs_comm comm = chunk->defs.comms.at[i];
        comm.group = group_of(defs, chunk, comm.group);
        comm.second = group_of(defs, chunk, comm.second);
        cs_xalloc_check(!defs->failed);
        comm.parent = comm.parent == CS_NONE ? CS_NONE : chunk->comms[comm.parent];
        if (comm.origin.known)
            comm.origin.site = chunk->sites[comm.origin.site];
        const uint64_t *id =
            cs_xalloc(cs_map_at(&u->comms, cs_hash_text(comm.id, 0), defs->comms.count));
        if (*id == defs->comms.count) {
            CS_ADD(defs->comms, comm);
            u->comm_origins.at[*id] = chunk;
        }
        struct cs_comm *known = &defs->comms.at[chunk->comms[i] = (uint32_t)*id];
        if (known->group != comm.group || known->second != comm.second)
            return cs_fail(err, "%s and %s conflict: communicator %s has other members",
                           u->comm_origins.at[*id]->name, chunk->name, comm.id);
        known->name = *known->name ? known->name : comm.name;
        known->origin = known->origin.known ? known->origin : comm.origin;
    }
    return 0;
}

static int add_frame(struct uniting *u, const struct cs_chunk *chunk, const struct cs_frame *frame,
                     struct cs_error *err)
{
    struct cs_defs *defs = &u->merge->defs;
    CS_ADD(defs->frames, *frame);
    CS_ADD(u->frame_origins, chunk);
    if (!*frame->build_id)
        return 0;
    const uint64_t *first =
        cs_xalloc(cs_map_at(&u->modules, cs_hash_text(frame->module, 0), defs->frames.count - 1));
    if (u->frame_origins.at[*first] != chunk &&
        strcmp(defs->frames.at[*first].build_id, frame->build_id) != 0)
        return cs_fail(err, "%s and %s are of different programs: %s was built anew between them",
                       u->frame_origins.at[*first]->name, chunk->name, frame->module);
    return 0;
}

static int add_sites(struct uniting *u, struct cs_chunk *chunk, struct cs_error *err)
{
    struct cs_defs *defs = &u->merge->defs;
    chunk->sites = CS_NEW(uint32_t, chunk->defs.sites.count);
    for (size_t i = 0; i < chunk->defs.sites.count; i++) {
        const struct cs_site site = chunk->defs.sites.at[i];
        const struct cs_frame *frames = &chunk->defs.frames.at[site.first];
        uint64_t key = 0;
        for (const struct cs_frame *frame = frames; frame < frames + site.depth; frame++)
            key = cs_hash_text(cs_base_name(frame->module),
                               cs_hash_text(frame->build_id, cs_hash_number(frame->offset, key)));
        const uint64_t *id = cs_xalloc(cs_map_at(&u->sites, key, defs->sites.count));
        if ((chunk->sites[i] = (uint32_t)*id) < defs->sites.count)
            continue;
        CS_ADD(defs->sites, (struct cs_site){(uint32_t)defs->frames.count, site.depth});
        for (uint32_t k = 0; k < site.depth; k++)
            if (add_frame(u, chunk, &frames[k], err) < 0)
                return -1;
    }
    return 0;
}

/* A rank gets its worst ending and its greatest clock error over all chunks. Calls that a chunk
 * missed are missing from the result too. */
static void add_ranks(struct uniting *u, const struct cs_chunk *chunk)
{
    struct cs_defs *defs = &u->merge->defs;
    const char *missed = cs_defs_property(&chunk->defs, CS_PROPERTY_MISSED);
    if (missed && !cs_defs_property(defs, CS_PROPERTY_MISSED))
        cs_defs_set(defs, CS_PROPERTY_MISSED, missed);
    for (size_t i = 0; i < defs->ranks.count; i++) {
        const struct cs_rank *own = &chunk->defs.ranks.at[i];
        int64_t *number = defs->ranks.at[i].number;
        const int64_t error = own->number[CS_RANK_CLOCK_ERROR];
        number[CS_RANK_ENDING] = CS_MAX(number[CS_RANK_ENDING], own->number[CS_RANK_ENDING]);
        number[CS_RANK_CLOCK_ERROR] =
            error == CS_UNKNOWN || number[CS_RANK_CLOCK_ERROR] == CS_UNKNOWN
                ? CS_UNKNOWN
                : CS_MAX(number[CS_RANK_CLOCK_ERROR], error);
        u->merge->hosts_differ |=
            strcmp(chunk->defs.hosts.at[own->host], defs->hosts.at[defs->ranks.at[i].host]) != 0;
    }
    CS_EACH (location, chunk->defs.locations) {
        const uint64_t *id =
            cs_xalloc(cs_map_at(&u->locations, location->id, defs->locations.count));
        if (*id == defs->locations.count)
            CS_ADD(defs->locations, *location);
        else
            defs->locations.at[*id].events += location->events;
    }
}

static void start_from(struct cs_merge *merge, const struct cs_defs *first)
{
    struct cs_defs *defs = &merge->defs;
    CS_EACH (property, first->properties)
        CS_ADD(defs->properties, *property);
    CS_EACH (host, first->hosts)
        CS_ADD(defs->hosts, *host);
    CS_EACH (rank, first->ranks)
        CS_ADD(defs->ranks, *rank);
    defs->date = first->date;
    struct cs_buf window = {0};
    if (merge->calls.at->first || merge->calls.at->last != UINT64_MAX)
        cs_ranges_print(&merge->calls, SIZE_MAX, &window);
    cs_defs_set(defs, CS_PROPERTY_CALLS, cs_buf_text(&window));
    cs_buf_free(&window);
    CS_EACH (pass, merge->passes)
        if (pass->others)
            cs_defs_set(defs, CS_PROPERTY_P2P,
                        cs_defs_property(&pass->chunk->defs, CS_PROPERTY_P2P));
}

/* Windows and files are those of the chunk that gives the calls on them. */
static void add_handles(struct cs_merge *merge)
{
    CS_EACH (pass, merge->passes) {
        if (!pass->others)
            continue;
        CS_EACH (handle, pass->chunk->defs.handles)
            CS_ADD(merge->defs.handles,
                   (struct cs_handle){handle->name, pass->chunk->comms[handle->comm],
                                      handle->is_file});
        return;
    }
}

int cs_merge_unite(struct cs_merge *merge, struct cs_error *err)
{
    const struct cs_chunk *first = merge->passes.at->chunk;
    struct uniting u = {.merge = merge};
    start_from(merge, &first->defs);
    int status = 0;
    for (size_t i = 0; i < merge->chunks.count && status == 0; i++) {
        struct cs_chunk *chunk = merge->chunks.at[i];
        if (check_alike(first, chunk, err) < 0 || add_sites(&u, chunk, err) < 0 ||
            add_comms(&u, chunk, err) < 0)
            status = -1;
        else if (chunk->owned.count)
            add_ranks(&u, chunk);
        merge->arguments_differ |= strcmp(command_of(chunk), command_of(first)) != 0;
    }
    if (status == 0)
        add_handles(merge);
    CS_SORT(merge->defs.locations, cs_location_compare);
    cs_xalloc_check(!merge->defs.failed);
    cs_map_free(&u.comms);
    cs_map_free(&u.sites);
    cs_map_free(&u.modules);
    cs_map_free(&u.locations);
    free(u.comm_origins.at);
    free(u.frame_origins.at);
    return status;
}
