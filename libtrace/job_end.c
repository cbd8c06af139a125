/* In MPI_Finalize a rank may be missing, so the ranks first meet through files again. On any doubt
 * the journals stay, and the job ends as it would without us. */
#include "formats/runtime/agreement.h"
#include "formats/runtime/guest.h"
#include "libtrace/isolated.h"
#include "libtrace/job.h"
#include "libtrace/properties.h"
#include "libtrace/thread.h"

#include <unistd.h>

/* One rank converts for all only if that will not hold up the end of the job. */
enum { MOST_RANKS_FOR_ONE = 256 };

/* The archive of a journal is no larger than this. */
enum { ARCHIVE_BYTES_PER_JOURNAL_BYTE = 7, ARCHIVE_BYTES_PER_RANK = 1 << 14 };

static struct cs_path folder;

static void find_folder(void)
{
    folder = cs_job.claim.folder;
    if (cs_capture.journal.header) {
        cs_host_follow(&cs_capture.journal);
        folder = cs_path_folder(cs_path_folder(cs_capture.journal.path.text).text);
    }
}

static void tell_journals_stay(const char *cause)
{
    cs_note("cannot write the archive: %s. The journals are kept for 'collscope recover %s', which "
            "can also write elsewhere with -o",
            cause, folder.text);
}

static void tell_written(void)
{
    if (!cs_capture.settings.output)
        cs_note("the trace is in %s", folder.text);
}

static void close_streams(void)
{
    CS_TELL(reading, cs_clock_read());
    cs_threads_close();
    cs_capture_close();
}

/* Ranks reach MPI_Finalize any time apart, so there is no timeout. Instead each rank watches the
 * lock of the next one, which goes when that ends or gives up. Locks may not reach other hosts, so
 * a rank there gets some time in any case. */
static bool next_rank_is_gone(void *data, uint64_t waited_ns)
{
    enum { PROBES = 16, FIRST_LOOK_NS = 20000000 };
    /* The application may have buffered sends that others still wait for. */
    for (int i = 0, found; i < PROBES; i++)
        PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    cs_guest_deliver_signals();
    uint64_t *last_look = data;
    const bool certain = cs_capture.journal.locked && cs_job.next_key == cs_capture.journal.key;
    const uint64_t first_look = certain ? FIRST_LOOK_NS : 3 * (uint64_t)CS_SECOND;
    if (waited_ns < first_look ||
        waited_ns < *last_look + CS_MIN(*last_look / 2, 10 * (uint64_t)CS_SECOND))
        return false;
    *last_look = waited_ns;
    return !cs_host_sees_alive(&cs_capture.journal, cs_job.next_key,
                               (cs_capture.rank + 1) % cs_capture.size);
}

/* Returns whether all ranks are in MPI_Finalize. If they are not, one of them says so. */
static bool meet(struct cs_agreement *agreement)
{
    const struct cs_path journals = cs_journals_folder(folder.text);
    if (!cs_exists(cs_capture.journal.path.text)) {
        if (cs_job.group.leads)
            cs_note("%s is gone, so there is no archive; if it was moved, 'collscope recover' "
                    "builds one there",
                    cs_capture.journal.path.text);
        return false;
    }
    if (cs_capture.size == 1)
        return true;
    cs_agreement_announce(
        agreement, cs_path("%s/%016" PRIx64 CS_END_SUFFIX, journals.text, cs_job.claim.run.id).text,
        cs_job.group.journal_key, cs_capture.rank, false);
    const int cause = errno;
    const struct cs_waiting waiting = {cs_capture.size, cs_job.group.size, next_rank_is_gone,
                                       &(uint64_t){0}};
    const bool announced = agreement->file.fd >= 0;
    const enum cs_verdict verdict = cs_agreement_decide(agreement, &waiting);
    find_folder(); /* the wait may have been long */
    if (verdict == CS_ALL_PRESENT)
        return true;
    if (agreement->published || (!announced && cs_capture.rank == 0))
        tell_journals_stay(announced ? "the ranks could not all meet in MPI_Finalize"
                                     : strerror(cause));
    return false;
}

static int check_room(uint64_t journal_bytes, struct cs_error *err)
{
    const uint64_t bytes = journal_bytes * ARCHIVE_BYTES_PER_JOURNAL_BYTE +
                           (uint64_t)cs_capture.size * ARCHIVE_BYTES_PER_RANK;
    return cs_host_has_room(&cs_capture.journal, bytes)
               ? 0
               : cs_fail(err, "it might leave the application too little of the disk");
}

static int convert_together(const struct cs_team *team, struct cs_error *err)
{
    uint64_t bytes = cs_threads_bytes();
    cs_team_fold(team, CS_FOLD_SUM, &bytes, 1);
    const struct cs_isolated *isolated = cs_isolated_load(err);
    if (cs_team_agree(team,
                      !isolated    ? -1
                      : team->rank ? 0
                                   : check_room(bytes, err),
                      err) < 0 ||
        !isolated)
        return -1;
    const struct cs_journal_place own = {cs_capture.rank, cs_capture.first_stream,
                                         cs_capture.journal.path.text};
    return isolated->convert(team, &cs_job.claim.run, &own, environ, folder.text, err);
}

/* The run file goes first, so that a kill cannot leave some journals looking like all. Each host
 * then removes its own, once no process has it open: NFS would keep it under another name. */
static void remove_journals(const struct cs_team *team)
{
    if (team->rank == 0)
        cs_run_file_remove(cs_journals_folder(folder.text).text, cs_job.claim.run.id);
    PMPI_Barrier(team->comm);
    cs_host_close(&cs_capture.journal);
    PMPI_Barrier(team->comm);
    if (cs_capture.first_on_host)
        unlink(cs_capture.journal.path.text);
    PMPI_Barrier(team->comm);
    if (team->rank == 0)
        cs_journals_remove(folder.text, cs_job.claim.run.id);
}

static void end_together(void)
{
    struct cs_agreement agreement = {.file = CS_NO_DESCRIPTOR, .folder = CS_NO_DESCRIPTOR};
    struct cs_team team = {0};
    struct cs_error err;
    const bool met = cs_job.all_record && meet(&agreement);
    int status = met ? cs_world_open(CS_AT_FINALIZE, &team, &err) : -1;
    cs_agreement_close(&agreement, met && cs_capture.rank == 0);
    cs_properties_map_links(status == 0 ? &team : NULL, CS_AT_FINALIZE);
    if (status == 0) {
        const struct cs_sync sync = cs_clock_sync(&cs_job.clock_tree, &team);
        if (cs_job.group.leads)
            CS_TELL(sync, sync);
    }
    close_streams();
    if (status == 0 && (status = convert_together(&team, &err)) == 0)
        remove_journals(&team);
    if (cs_capture.rank == 0 && status == 0)
        tell_written();
    else if (cs_capture.rank == 0 && (met || !cs_job.all_record))
        tell_journals_stay(met ? err.text : "not every rank has a journal");
    cs_world_close(&team);
}

/* The last task of each host looks whether it is the last of all. Two may both find so. */
static void convert_if_last(void)
{
    const struct cs_path all = cs_journals_folder(folder.text);
    struct cs_journals journals;
    struct cs_error err;
    const int turn = cs_folder_take_turn(all.text, CS_RECOVERY);
    const bool last =
        cs_journals_find(&CS_TEAM_ALONE, (const char *[]){all.text}, 1, &journals, &err) == 0 &&
        journals.run.id == cs_job.claim.run.id && journals.finished == cs_capture.size;
    const struct cs_isolated *isolated = last ? cs_isolated_load(&err) : NULL;
    const bool written =
        isolated && check_room(cs_threads_bytes() * cs_capture.size, &err) == 0 &&
        isolated->convert(&CS_TEAM_ALONE, &journals.run, NULL, environ, folder.text, &err) == 0;
    cs_journals_free(&journals);
    cs_host_close(&cs_capture.journal);
    if (written)
        cs_journals_remove(folder.text, cs_job.claim.run.id);
    if (turn >= 0)
        close(turn);
    if (written)
        tell_written();
    else if (last)
        tell_journals_stay(err.text);
}

static void end_silently(void)
{
    cs_properties_map_links(NULL, CS_AT_FINALIZE);
    close_streams();
    const bool last_on_host = cs_host_finish(&cs_capture.journal);
    if (cs_job.mode == CS_SEPARATE && cs_capture.size <= MOST_RANKS_FOR_ONE) {
        if (last_on_host)
            convert_if_last();
    } else if (cs_job.claim.first && !cs_job.explained) {
        cs_note("the journals are in %s; 'collscope recover' or any report builds the archive",
                folder.text);
    }
}

void cs_job_end(void)
{
    find_folder();
    if (cs_job.mode == CS_TOGETHER)
        end_together();
    else
        end_silently();
    cs_host_close(&cs_capture.journal);
}
