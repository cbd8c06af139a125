#include "libtrace/job.h"

#include "formats/base/launch.h"
#include "formats/folder.h"
#include "formats/journal/convert.h"
#include "formats/links/links.h"
#include "libtrace/placement.h"
#include "libtrace/thread.h"

#include <fcntl.h>
#include <unistd.h>

/* One rank converts for all only if that will not hold up the end of the job. */
enum { MOST_RANKS_FOR_ONE = 256 };

enum mode {
    TOGETHER,
    SILENT,   /* --no-messages */
    COUPLED,  /* several programs, of which some may not be instrumented */
    SEPARATE, /* srun started tasks that each are rank 0 of 1 */
};

static enum mode mode;
static struct cs_team team, same_clock;
static struct cs_team leaders; /* its size is 0 unless this rank speaks for its clock */
static struct cs_claim claim = {.lock = -1};

static struct cs_launch launch;
static uint64_t launch_id;

/* The core is loaded before MPI_Init, which in a lone process sets launcher variables itself. */
__attribute__((constructor)) static void read_launch(void)
{
    launch = cs_launch();
    launch_id = cs_launch_id();
}

static bool was_spawned(void)
{
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    return parent != MPI_COMM_NULL;
}

static int claim_folder(uint64_t run_id, struct cs_error *err)
{
    const char *output = cs_capture.settings.output;
    struct cs_path wanted = output ? cs_path_absolute(output) : cs_folder_default(run_id);
    if (was_spawned())
        wanted = cs_path("%s-spawned-%08" PRIx32, wanted.text, (uint32_t)run_id);
    return cs_folder_claim(wanted.text, run_id, &claim, err);
}

static void choose_mode(void)
{
    const struct cs_team world = cs_team_of(MPI_COMM_WORLD);
    cs_capture.rank = world.rank;
    cs_capture.size = world.size;
    if (world.size == 1 && launch.size > 1 && launch_id && !was_spawned()) {
        mode = SEPARATE;
        cs_capture.rank = cs_capture.rank_base = launch.rank;
        cs_capture.size = launch.size;
    } else if (cs_capture.settings.no_messages) {
        mode = SILENT;
    } else if (cs_env_number("OMPI_NUM_APP_CTX") > 1 && launch_id) {
        mode = COUPLED;
    }
    cs_capture.alone = mode != TOGETHER;
}

static int join_silently(struct cs_identity *identity, struct cs_error *err)
{
    const uint64_t run_id = cs_capture.size > 1 ? launch_id : cs_fresh_id();
    if (!run_id)
        return cs_fail(err, "without messages, ranks find each other only under srun, Open MPI's "
                            "mpirun or MPICH's mpiexec");
    identity->host_key = cs_hash_text(identity->host, cs_hash_text(getenv("SLURMD_NODENAME"), 0));
    if (mode == SEPARATE && cs_capture.rank == 0)
        cs_note("each of the %" PRIu32 " tasks is rank 0 of 1, so they are not one MPI job; srun "
                "probably needs --mpi=pmix (Open MPI) or --mpi=pmi2 (MPICH). They are traced under "
                "their SLURM_PROCID",
                cs_capture.size);
    return claim_folder(run_id, err);
}

/* Hosts are told apart by what MPI knows of shared memory, since two may have one name. */
static void find_leaders(struct cs_identity *identity)
{
    MPI_Comm host, comm;
    PMPI_Comm_split_type(team.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    const struct cs_team neighbors = cs_team_of(host);
    identity->host_key = team.rank;
    cs_team_copy(&neighbors, &identity->host_key, sizeof identity->host_key);
    PMPI_Comm_split(host, (int)(identity->clock_key >> 33), 0, &comm);
    same_clock = cs_team_of(comm);
    PMPI_Comm_split(team.comm, same_clock.rank ? MPI_UNDEFINED : 0, 0, &comm);
    if (comm != MPI_COMM_NULL)
        leaders = cs_team_of(comm);
    PMPI_Comm_free(&host);
}

static void dissolve(struct cs_team *group)
{
    if (group->size)
        PMPI_Comm_free(&group->comm);
    group->size = 0;
}

static void leave_team(void)
{
    dissolve(&leaders);
    dissolve(&same_clock);
    dissolve(&team);
}

static int join_together(struct cs_identity *identity, struct cs_error *err)
{
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    team = cs_team_of(comm);
    if (cs_team_agree(&team, team.rank ? 0 : claim_folder(cs_fresh_id(), err), err) < 0)
        return -1;
    cs_team_copy(&team, &claim.folder, sizeof claim.folder);
    cs_team_copy(&team, &cs_capture.settings.connectivity, sizeof cs_capture.settings.connectivity);
    find_leaders(identity);
    return 0;
}

static void tell_properties(void)
{
    struct cs_buf text = {0};
    struct cs_error ignored;
    cs_read_file("/proc/self/cmdline", 1 << 16, &text, &ignored);
    text.count = CS_MIN(text.count - (text.count > 0), 1024);
    for (size_t i = 0; i < text.count; i++)
        text.at[i] = text.at[i] ? text.at[i] : ' ';
    CS_TELL(property, CS_PROPERTY_COMMAND, cs_buf_text(&text));
    text.count = 0;
    cs_ranges_print(&cs_capture.settings.calls, 1000, &text);
    CS_TELL(property, CS_PROPERTY_CALLS, cs_buf_text(&text));
    cs_buf_free(&text);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    PMPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    for (char *tab; (tab = strchr(library, '\t'));)
        *tab = ' ';
    CS_TELL(property, CS_PROPERTY_MPI, library);
    CS_TELL(property, CS_PROPERTY_JOB, cs_job_id());
    CS_TELL(property, CS_PROPERTY_STEP, cs_step_id());
    CS_TELL(property, CS_PROPERTY_P2P, cs_capture.settings.p2p ? "true" : "");
    CS_TELL(property, CS_PROPERTY_OPS,
            cs_capture.settings.ops_given ? getenv("COLLSCOPE_OPS") : "");
    if (mode == SEPARATE)
        CS_TELL(property, CS_PROPERTY_NOTE,
                "The tasks were not one MPI job: each was rank 0 of 1, and is shown by its "
                "SLURM_PROCID.");
}

static void map_links(enum cs_moment now)
{
    struct cs_links map = {0};
    struct cs_buf text = {0};
    struct cs_error err;
    if (cs_capture.settings.connectivity != now)
        return;
    const int status = mode == TOGETHER
                           ? cs_links_probe(&team, &CS_LINKS_OPTIONS, &map, &err)
                           : cs_fail(&err, "this job is several programs, so no message is sent");
    if (status < 0) {
        if (cs_capture.rank == 0)
            cs_note("no connectivity map: %s", err.text);
    } else if (team.rank == 0) {
        cs_links_print(&map, CS_LINKS_STYLE, &text);
        fputs(cs_buf_text(&text), stderr);
        text.count = 0;
        cs_links_encode(&map, &text);
        if (!text.failed)
            CS_TELL(property, CS_PROPERTY_CONNECTIVITY, cs_buf_text(&text));
    }
    cs_links_free(&map);
    cs_buf_free(&text);
}

/* All ranks of a clock get its first offset, so that it outlasts the loss of any one journal. */
static void sync_clocks(void)
{
    struct cs_sync sync = leaders.size ? cs_clock_sync(&leaders) : (struct cs_sync){0};
    if (same_clock.size)
        cs_team_copy(&same_clock, &sync, sizeof sync);
    dissolve(&same_clock);
    if (sync.ticks)
        CS_TELL(sync, sync);
    CS_TELL(sample, cs_clock_sample());
}

/* Ranks that were told to record different things have different calls. */
static void compare_settings(void)
{
    const struct cs_settings *s = &cs_capture.settings;
    const uint64_t own = cs_hash(s->calls.at, s->calls.count * sizeof *s->calls.at,
                                 cs_hash(s->ops, sizeof s->ops, 0));
    uint64_t first = own;
    if (mode == TOGETHER)
        cs_team_copy(&team, &first, sizeof first);
    if (mode != TOGETHER || first != own)
        cs_capture_note_gaps();
}

/* Returns whether any rank records. A failure on many ranks gets one message. */
static bool open_journals(const struct cs_identity *identity, struct cs_sample before_init)
{
    struct cs_error err;
    cs_capture.journals = cs_path("%s/" CS_JOURNAL_NAME, claim.folder.text);
    int status = cs_capture_open(identity, &err);
    if (status < 0 && !cs_exists(cs_capture.journals.text))
        status = cs_fail(&err,
                         "%s: not there on %s; the folder must be on a file system that all "
                         "hosts share",
                         cs_capture.journals.text, identity->host);
    CS_TELL(sample, before_init);
    const struct cs_team group = mode == TOGETHER ? team : CS_TEAM_ALONE;
    uint64_t counts[] = {status < 0, cs_capture.unmapped};
    cs_team_fold(&group, CS_FOLD_SUM, counts, CS_COUNT(counts));
    const uint64_t failures = counts[0], unmapped = counts[1];
    if (unmapped && claim.first)
        cs_note("%s: the file system cannot map files, so a kill would lose the last calls",
                cs_capture.journals.text);
    if (cs_team_agree(&group, status, &err) < 0 && group.rank == 0) {
        if (failures == cs_capture.size)
            cs_note("nothing is captured: %s", err.text);
        else
            cs_note("%" PRIu64 " of %" PRIu32 " ranks cannot record, so the trace will be "
                    "incomplete: %s",
                    failures, cs_capture.size, err.text);
    }
    if (failures == group.size)
        cs_folder_release(&claim, failures == cs_capture.size && group.rank == 0);
    return failures < group.size;
}

bool cs_job_begin(struct cs_sample before_init)
{
    choose_mode();
    struct cs_buf texts = {0};
    struct cs_error err;
    struct cs_identity identity = {
        .rank = cs_capture.rank, .size = cs_capture.size, .clock_key = cs_clock_key()};
    cs_placement_find(&identity, &texts);
    const int status = (mode == TOGETHER ? join_together : join_silently)(&identity, &err);
    if (status < 0 && (cs_capture.rank == 0 || mode == SILENT || mode == COUPLED))
        cs_note("nothing is captured: %s", err.text);
    const bool open = status == 0 && open_journals(&identity, before_init);
    cs_buf_free(&texts);
    if (!open) {
        leave_team();
        return false;
    }
    if (cs_capture.rank == 0 || mode != TOGETHER)
        tell_properties();
    compare_settings();
    map_links(CS_AT_INIT);
    sync_clocks();
    return true;
}

void cs_job_align(void)
{
    if (mode == TOGETHER)
        PMPI_Barrier(team.comm);
}

/* Each rank appends a byte; the one whose byte is the last may convert. */
static bool finishes_last(void)
{
    const int fd = open(cs_path("%s/finished", cs_capture.journals.text).text,
                        O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    const bool last =
        fd >= 0 && write(fd, ".", 1) == 1 && lseek(fd, 0, SEEK_CUR) == cs_capture.size;
    if (fd >= 0)
        close(fd);
    return last;
}

void cs_job_end(void)
{
    map_links(CS_AT_FINALIZE);
    sync_clocks();
    cs_threads_close();
    cs_capture_close();
    const char *folder = claim.folder.text;
    const bool deferred =
        mode == SILENT || (mode != TOGETHER && cs_capture.size > MOST_RANKS_FOR_ONE);
    if (deferred && claim.first) /* rank 0 may not be instrumented */
        cs_note("the journals are in %s; 'collscope recover' or any report builds the archive",
                folder);
    const struct cs_team writers = mode == TOGETHER ? team : CS_TEAM_ALONE;
    bool written = false;
    if (mode == TOGETHER || (!deferred && finishes_last())) {
        struct cs_error err;
        written = cs_convert(&writers, cs_capture.journals.text, cs_capture.size, folder, NULL,
                             NULL, &err) == 0;
        if (writers.rank == 0 && !written)
            cs_note(
                "cannot write the archive: %s. The journals are kept for 'collscope recover %s'",
                err.text, folder);
        else if (writers.rank == 0 && !cs_capture.settings.output)
            cs_note("the trace is in %s", folder);
    }
    cs_folder_release(&claim, written && writers.rank == 0);
    leave_team();
}

void cs_job_disown(void)
{
    if (claim.lock >= 0)
        close(claim.lock);
    claim.lock = -1;
}
