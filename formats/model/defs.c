#include "formats/model/defs.h"

#include "formats/base/hash.h"
#include "formats/base/text.h"

const char *const cs_ending_names[CS_ENDINGS] = {"finished", "cut off", "capture failed",
                                                 "no journal", "damaged journal"};

const char *const cs_rank_number_names[CS_RANK_NUMBERS] = {
    "collscope::pid",
    "collscope::ending",
    "collscope::host_cores",
    "collscope::slurm_procid",
    "collscope::slurm_nodeid",
    "collscope::slurm_localid",
    "collscope::clock_offset_ns",
    "collscope::clock_drift_ppb",
    "collscope::clock_error_ns",
};

const char *const cs_rank_text_names[CS_RANK_TEXTS] = {
    "collscope::packages", "collscope::numa_nodes", "collscope::cores",
    "collscope::cpus",     "collscope::job_id",     "collscope::step_id",
};

struct cs_rank cs_rank_unknown(uint32_t host)
{
    struct cs_rank rank = {.host = host};
    for (size_t i = 0; i < CS_RANK_NUMBERS; i++)
        rank.number[i] = CS_UNKNOWN;
    for (size_t i = 0; i < CS_RANK_TEXTS; i++)
        rank.text[i] = "";
    return rank;
}

int cs_location_compare(const void *a, const void *b)
{
    const struct cs_location *x = a, *y = b;
    return x->rank != y->rank ? CS_ORDER(x->rank, y->rank) : CS_ORDER(x->id, y->id);
}

bool cs_group_has(const struct cs_group *group, uint32_t rank)
{
    for (uint32_t i = 0; i < group->size; i++)
        if (group->ranks[i] == rank)
            return true;
    return false;
}

void cs_defs_free(struct cs_defs *defs)
{
    CS_EACH (block, defs->kept)
        free(*block);
    void *const arrays[] = {defs->properties.at, defs->hosts.at,  defs->ranks.at,
                            defs->locations.at,  defs->groups.at, defs->comms.at,
                            defs->frames.at,     defs->sites.at,  defs->regions.at,
                            defs->kept.at,       defs->handles.at};
    for (size_t i = 0; i < CS_COUNT(arrays); i++)
        free(arrays[i]);
    cs_map_free(&defs->groups_by_hash);
    *defs = (struct cs_defs){0};
}

void *cs_defs_keep(struct cs_defs *defs, const void *bytes, size_t size)
{
    void *copy = malloc(size + 1);
    if (!copy || !CS_PUSH(defs->kept, copy)) {
        free(copy);
        defs->failed = true;
        return NULL;
    }
    return size ? memcpy(copy, bytes, size) : copy;
}

const char *cs_defs_keep_text(struct cs_defs *defs, const char *text)
{
    const char *copy = text && *text ? cs_defs_keep(defs, text, strlen(text) + 1) : NULL;
    return copy ? copy : "";
}

uint32_t cs_defs_group(struct cs_defs *defs, const uint32_t *ranks, uint32_t size)
{
    const uint64_t *group = cs_map_at(&defs->groups_by_hash,
                                      cs_hash(ranks, size * sizeof *ranks, 0), defs->groups.count);
    if (group && *group == defs->groups.count) {
        const uint32_t *copy = cs_defs_keep(defs, ranks, size * sizeof *ranks);
        CS_DEFINE(defs, groups, (struct cs_group){copy ? size : 0, copy});
    }
    defs->failed = defs->failed || !group;
    return group ? (uint32_t)*group : 0;
}

uint32_t cs_defs_consecutive_group(struct cs_defs *defs, uint32_t lead, uint32_t size)
{
    uint32_t *ranks = calloc(size + 1, sizeof *ranks);
    if (!ranks) {
        defs->failed = true;
        return 0;
    }
    for (uint32_t i = 0; i < size; i++)
        ranks[i] = (uint32_t)((lead + i) % defs->ranks.count);
    const uint32_t group = cs_defs_group(defs, ranks, size);
    free(ranks);
    return group;
}

void cs_defs_add_world(struct cs_defs *defs)
{
    const uint32_t group = cs_defs_consecutive_group(defs, 0, (uint32_t)defs->ranks.count);
    CS_DEFINE(defs, comms, (struct cs_comm){"world", "", group, CS_NONE, CS_NONE, 0, {0}});
}

static struct cs_property *find_property(const struct cs_defs *defs, const char *name)
{
    CS_EACH (property, defs->properties)
        if (strcmp(property->name, name) == 0)
            return property;
    return NULL;
}

void cs_defs_set(struct cs_defs *defs, const char *name, const char *value)
{
    const size_t size = value ? 4 * strlen(value) + 1 : 1;
    char *valid = malloc(size);
    if (valid)
        cs_utf8_escape(valid, size, value ? value : "");
    defs->failed = defs->failed || !valid;
    const struct cs_property copy = {cs_defs_keep_text(defs, name), cs_defs_keep_text(defs, valid)};
    free(valid);
    struct cs_property *earlier = find_property(defs, name);
    if (earlier)
        *earlier = copy;
    else
        CS_DEFINE(defs, properties, copy);
}

const char *cs_defs_property(const struct cs_defs *defs, const char *name)
{
    const struct cs_property *property = find_property(defs, name);
    return property && *property->value ? property->value : NULL;
}

bool cs_defs_imported(const struct cs_defs *defs)
{
    const char *note = cs_defs_property(defs, CS_PROPERTY_NOTE);
    return note && strncmp(note, CS_IMPORTED_NOTE, strlen(CS_IMPORTED_NOTE)) == 0;
}

bool cs_defs_complete(const struct cs_defs *defs)
{
    CS_EACH (rank, defs->ranks)
        if (rank->number[CS_RANK_ENDING] > CS_FINISHED)
            return false;
    return !cs_defs_property(defs, CS_PROPERTY_MISSED);
}
