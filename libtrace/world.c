#include "libtrace/world.h"

#include "formats/base/hash.h"
#include "libtrace/capture.h"

/* MPI_Comm_dup would call the copy callbacks of the application's attributes. At the start no
 * collective may run on the world at all: Open MPI 4 would shift the tags of its later ones onto
 * those of MPI_Dist_graph_create, which then hangs. At the end no message may be sent there, as
 * MPI_Comm_create_group does, since the application may have left a wildcard receive. */
static bool create(enum cs_moment now, MPI_Group all, MPI_Comm *comm)
{
    if (now == CS_AT_INIT)
        return PMPI_Comm_create_group(MPI_COMM_WORLD, all, 0, comm) == MPI_SUCCESS;
    const bool made = PMPI_Comm_create(MPI_COMM_WORLD, all, comm) == MPI_SUCCESS;
    int everywhere = made;
    if (PMPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD))
        everywhere = false;
    if (made && !everywhere)
        PMPI_Comm_free(comm);
    return everywhere;
}

int cs_world_open(enum cs_moment now, struct cs_team *team, struct cs_error *err)
{
    MPI_Errhandler theirs;
    MPI_Group all;
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &theirs);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    PMPI_Comm_group(MPI_COMM_WORLD, &all);
    const bool made = create(now, all, &comm);
    PMPI_Group_free(&all);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, theirs);
    PMPI_Errhandler_free(&theirs);
    *team = made ? cs_team_of(comm) : (struct cs_team){0};
    return made ? 0 : cs_fail(err, "MPI has no communicator left for collscope");
}

void cs_world_close(struct cs_team *team)
{
    if (team->size)
        PMPI_Comm_free(&team->comm);
    team->size = 0;
}

static struct cs_team split(const struct cs_team *team, int color)
{
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_split(team->comm, color, 0, &comm);
    return comm == MPI_COMM_NULL ? (struct cs_team){0} : cs_team_of(comm);
}

/* Hosts are told apart by what MPI knows of shared memory, since two may have one name. */
void cs_world_group(const struct cs_team *team, uint64_t key, struct cs_host_group *group,
                    struct cs_clock_tree *tree, struct cs_sync *sync)
{
    MPI_Comm comm;
    PMPI_Comm_split_type(team->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    struct cs_team host = cs_team_of(comm);
    group->host_key = team->rank;
    cs_team_copy(&host, &group->host_key, sizeof group->host_key);
    struct cs_team members = split(&host, (int)(key >> 33));
    group->journal_key = cs_hash_number(group->host_key, key);
    group->size = members.size;
    group->leads = members.rank == 0;
    struct cs_team leaders = split(team, group->leads ? 0 : MPI_UNDEFINED);
    *tree = cs_clock_tree_of(&leaders, team);
    /* All members get the first offset, so that it outlasts the loss of any one stream. */
    *sync = cs_clock_sync(tree, team);
    cs_team_copy(&members, sync, sizeof *sync);
    cs_world_close(&leaders);
    cs_world_close(&members);
    cs_world_close(&host);
}

uint64_t cs_world_from_next(const struct cs_team *team, uint64_t value)
{
    PMPI_Sendrecv_replace(
        &value, 1, MPI_UINT64_T, (int)((team->rank + team->size - 1) % team->size), CS_TAG_NEIGHBOR,
        (int)((team->rank + 1) % team->size), CS_TAG_NEIGHBOR, team->comm, MPI_STATUS_IGNORE);
    return value;
}

int cs_world_share_settings(const struct cs_team *team, struct cs_error *err)
{
    struct cs_settings *settings = &cs_capture.settings;
    struct cs_buf own = {0}, first = {0};
    cs_settings_put(&own, settings);
    cs_settings_put(&first, settings);
    const int status = cs_team_spread(team, &first, err);
    uint64_t differing = own.failed || own.count != first.count ||
                         (status == 0 && memcmp(own.at, first.at, own.count) != 0);
    if (status == 0 && differing)
        cs_settings_get(settings, cs_cursor_of(&first));
    cs_team_fold(team, CS_FOLD_SUM, &differing, 1);
    if (status == 0 && differing && team->rank == 0)
        cs_note("%" PRIu64 " of %" PRIu32 " ranks had other settings than rank 0; all follow its",
                differing, team->size);
    cs_buf_free(&own);
    cs_buf_free(&first);
    return status;
}
