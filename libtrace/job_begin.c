/* The start of a job: finds out whether all ranks have the library, and opens the journals. */
#include "formats/runtime/agreement.h"
#include "formats/runtime/launch.h"
#include "libtrace/job.h"
#include "libtrace/placement.h"
#include "libtrace/properties.h"
#include "libtrace/thread.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct cs_job_state cs_job = {.claim.lock = -1};

static struct cs_team team;
static struct cs_launch launch;
static uint64_t launch_id;
static struct cs_path wanted;
static struct cs_agreement agreement;
static bool announced;
static struct cs_error bad_settings;

/* The core is loaded before MPI_Init, which in a lone process sets launcher variables itself. */
__attribute__((constructor)) static void read_launch(void)
{
    launch = cs_launch();
    launch_id = cs_launch_id();
}

/* Equal for processes of one kernel that Slurm does not hold to be on different nodes. */
static uint64_t node_key(void)
{
    static uint64_t key;
    if (!key)
        key = cs_hash_text(getenv("SLURMD_NODENAME"), cs_clock_key());
    return key;
}

/* Two mounts of a network file system do not share their page caches. */
static uint64_t file_key(const char *folder)
{
    struct stat about = {0};
    stat(folder, &about);
    return cs_hash_number(about.st_dev, node_key());
}

/* Without messages and without a folder, a name among the host's sockets keeps a failure that all
 * ranks have from being told by each. Nothing can connect to it. */
static void tell_failure_once_a_host(const char *cause)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "collscope-%" PRIx64 "-%" PRIx64,
             launch_id, cs_hash_text(wanted.text, 0));
    const int fd = cs_capture.size > 1 ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    const bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof name) == 0;
    const bool told = fd >= 0 && !bound && errno == EADDRINUSE;
    if (fd >= 0 && (!bound || fd <= STDERR_FILENO))
        close(fd);
    if (!told)
        cs_note("nothing is captured: %s", cause);
}

void cs_job_announce(void)
{
    if (cs_settings_read(&cs_capture.settings, &bad_settings) < 0)
        return;
    const char *output = cs_capture.settings.output;
    wanted = cs_path_absolute(output ?: cs_folder_default(launch_id ?: cs_fresh_id()).text);
    if (cs_capture.settings.no_messages || !launch_id || launch.size == 1)
        return;
    struct cs_error ignored;
    if (!cs_exists(wanted.text))
        cs_make_folder(wanted.text, &ignored);
    cs_agreement_announce(&agreement,
                          cs_path("%s/" CS_START_PREFIX "%016" PRIx64, wanted.text, launch_id).text,
                          file_key(wanted.text), launch.rank, true);
    announced = true;
}

void cs_job_withdraw(void)
{
    if (announced)
        cs_agreement_withdraw(&agreement);
}

/* MPI_Init returns on all ranks at about one time, and all have announced themselves before it. */
static bool has_waited_enough(CS_UNUSED void *data, uint64_t waited_ns)
{
    enum { NS_PER_RANK = 200000 };
    return waited_ns > 2 * (uint64_t)CS_SECOND + (uint64_t)cs_capture.size * NS_PER_RANK;
}

static bool was_spawned(void)
{
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    return parent != MPI_COMM_NULL;
}

static enum cs_job_mode choose_mode(void)
{
    const struct cs_waiting waiting = {.ranks = cs_capture.size, .gives_up = has_waited_enough};
    if (cs_capture.size > 1 && announced &&
        cs_agreement_decide(&agreement, &waiting) == CS_ALL_PRESENT)
        return CS_TOGETHER;
    cs_job_withdraw();
    announced = false;
    if (cs_capture.size == 1 && launch.size > 1 && launch_id && !was_spawned()) {
        cs_capture.rank = cs_capture.rank_base = launch.rank;
        cs_capture.size = launch.size;
        return CS_SEPARATE;
    }
    return cs_capture.size == 1 && !cs_capture.settings.no_messages ? CS_TOGETHER : CS_SILENT;
}

static int claim_folder(uint64_t id, uint64_t stale, struct cs_error *err)
{
    if (!was_spawned())
        return cs_folder_claim(wanted.text, id, stale, &cs_job.claim, err);
    const struct cs_path own = cs_path("%s-spawned-%08" PRIx32, wanted.text, (uint32_t)id);
    const int status = cs_folder_claim(own.text, id, stale, &cs_job.claim, err);
    if (!cs_capture.settings.output)
        rmdir(wanted.text); /* only the announcements were in it */
    else if (status == 0 && cs_job.claim.first)
        cs_folder_copy_access(cs_job.claim.folder.text, wanted.text);
    return status;
}

static int open_journal(uint64_t key, struct cs_error *err)
{
    cs_job.claim.run.ranks = cs_capture.size;
    return cs_host_open(&cs_capture.journal, cs_journals_folder(cs_job.claim.folder.text).text,
                        &cs_job.claim.run, key, cs_capture.rank, err);
}

static void tell_of_mapping(void)
{
    cs_note("%s: the file system cannot map files, so a kill would lose the last calls",
            cs_journals_folder(cs_job.claim.folder.text).text);
}

/* An unknown launcher gives no id, and all of its jobs of one size then seem the same launch. */
static uint64_t silent_launch_id(void)
{
    return cs_capture.size == 1 ? cs_fresh_id()
                                : launch_id ?: cs_hash_text(cs_job_id(), cs_capture.size) | 1;
}

/* A journal that has this rank already is that of an earlier launch with the same id. */
static int claim_silently(struct cs_error *err)
{
    enum { MOST_TRIES = 4 };
    const uint64_t id = silent_launch_id();
    if (!launch_id && !cs_capture.settings.output)
        wanted = cs_path_absolute(cs_folder_default(id).text);
    for (uint64_t tries = 0, stale = 0; tries < MOST_TRIES; tries++) {
        if (claim_folder(id, stale, err) < 0 ||
            open_journal(file_key(cs_job.claim.folder.text), err) < 0)
            return -1;
        stale = cs_job.claim.run.id;
        if (!cs_host_has_rank(&cs_capture.journal) &&
            cs_folder_run(cs_job.claim.folder.text) == stale)
            return 0;
        cs_host_close(&cs_capture.journal);
        cs_folder_release(&cs_job.claim, false);
    }
    return cs_fail(err, "%s: other jobs keep taking this folder", wanted.text);
}

static void explain_silence(void)
{
    const char *folder = cs_job.claim.folder.text;
    if (cs_job.mode == CS_SEPARATE)
        cs_note("each of the %" PRIu32 " tasks is rank 0 of 1, so they are not one MPI job; srun "
                "probably needs --mpi=pmix (Open MPI) or --mpi=pmi2 (MPICH). They are traced under "
                "their SLURM_PROCID",
                cs_capture.size);
    else if (!cs_capture.settings.no_messages)
        cs_note(
            "%s, so collscope sends no messages, and leaves journals in %s. 'collscope recover' "
            "or any report builds the archive; if ranks wrote to several folders, gather those "
            "and name them all",
            launch_id ? "not every rank announced itself in this folder"
                      : "the launcher gives the job no id",
            folder);
}

static bool begin_silently(struct cs_identity *identity)
{
    struct cs_error err;
    identity->host_key = cs_hash_text(identity->host, cs_hash_text(getenv("SLURMD_NODENAME"), 0));
    const bool open = claim_silently(&err) == 0 && cs_capture_open(identity, &err) == 0;
    if (!open) {
        tell_failure_once_a_host(err.text);
        cs_host_close(&cs_capture.journal);
    }
    cs_folder_release(&cs_job.claim, false); /* the journal's lock now says that the job lives */
    cs_job.explained = cs_job.mode == CS_SILENT && !cs_capture.settings.no_messages;
    if (open && cs_job.claim.first) /* rank 0 may lack the library */
        explain_silence();
    if (open && cs_job.claim.first && !cs_capture.journal.mapped)
        tell_of_mapping();
    return open;
}

/* Returns whether any rank records. A failure on many ranks gets one message. */
static bool open_together(const struct cs_identity *identity)
{
    struct cs_error err;
    const bool open =
        open_journal(cs_job.group.journal_key, &err) == 0 && cs_capture_open(identity, &err) == 0;
    if (!open)
        cs_host_close(&cs_capture.journal);
    uint64_t counts[] = {!open, open && !cs_capture.journal.mapped};
    cs_team_fold(&team, CS_FOLD_SUM, counts, CS_COUNT(counts));
    const uint64_t failures = counts[0], unmapped = counts[1];
    if (unmapped && team.rank == 0)
        tell_of_mapping();
    if (cs_team_agree(&team, open ? 0 : -1, &err) < 0 && team.rank == 0) {
        if (failures == team.size)
            cs_note("nothing is captured: %s", err.text);
        else
            cs_note("%" PRIu64 " of %" PRIu32 " ranks cannot record, so the trace will be "
                    "incomplete: %s",
                    failures, team.size, err.text);
    }
    cs_folder_release(&cs_job.claim, failures == team.size && team.rank == 0);
    cs_job.all_record = !failures;
    cs_job.next_key = cs_world_from_next(&team, cs_capture.journal.key);
    return failures < team.size;
}

static bool begin_together(struct cs_identity *identity)
{
    struct cs_error err;
    struct cs_sync sync;
    int status = cs_world_open(CS_AT_INIT, &team, &err);
    if (announced) /* all ranks have the verdict by now */
        cs_agreement_close(&agreement, cs_capture.rank == 0);
    if (status == 0 && (status = cs_world_share_settings(&team, &err)) == 0)
        status = cs_team_agree(&team, team.rank ? 0 : claim_folder(cs_fresh_id(), 0, &err), &err);
    if (status < 0) {
        if (cs_capture.rank == 0)
            cs_note("nothing is captured: %s", err.text);
        return false;
    }
    cs_team_copy(&team, &cs_job.claim.folder, sizeof cs_job.claim.folder);
    cs_team_copy(&team, &cs_job.claim.run, sizeof cs_job.claim.run);
    cs_world_group(&team, file_key(cs_job.claim.folder.text), &cs_job.group, &cs_job.clock_tree,
                   &sync);
    identity->host_key = cs_job.group.host_key;
    identity->settings = 0; /* all have rank 0's */
    if (!open_together(identity))
        return false;
    CS_TELL(sync, sync);
    return true;
}

bool cs_job_begin(struct cs_clock_reading before_init)
{
    const struct cs_team world = cs_team_of(MPI_COMM_WORLD);
    cs_capture.rank = world.rank;
    cs_capture.size = world.size;
    if (world.rank == 0 && launch.rank == 0 && cs_env_number(CS_RUN_PID_VARIABLE) < 0)
        cs_settings_warn_unknown(); /* or else `run` has warned */
    if (bad_settings.text[0]) {
        tell_failure_once_a_host(bad_settings.text);
        return false;
    }
    cs_job.mode = choose_mode();
    cs_capture.alone = cs_job.mode != CS_TOGETHER;
    struct cs_buf texts = {0};
    struct cs_identity identity = {.rank = cs_capture.rank,
                                   .size = cs_capture.size,
                                   .clock_key = cs_clock_key(),
                                   .settings = cs_settings_hash(&cs_capture.settings)};
    cs_placement_find(&identity, &texts);
    const bool open = (cs_capture.alone ? begin_silently : begin_together)(&identity);
    cs_buf_free(&texts);
    if (!open) {
        cs_world_close(&team);
        return false;
    }
    CS_TELL(reading, before_init);
    if (cs_capture.rank == 0 || cs_capture.alone)
        cs_properties_tell();
    if (cs_job.mode == CS_SEPARATE)
        CS_TELL(property, CS_PROPERTY_NOTE,
                "The tasks were not one MPI job: each was rank 0 of 1, and is shown by its "
                "SLURM_PROCID.");
    if (cs_capture.alone)
        cs_capture_note_gaps();
    if (cs_capture.first_on_host)
        cs_placement_tell_host();
    cs_properties_map_links(cs_capture.alone ? NULL : &team, CS_AT_INIT);
    CS_TELL(reading, cs_clock_read());
    return true;
}

void cs_job_align(void)
{
    if (team.size)
        PMPI_Barrier(team.comm);
    cs_world_close(&team);
}
