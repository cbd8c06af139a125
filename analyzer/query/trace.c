#include "analyzer/query/trace.h"

#include "analyzer/cli/progress.h"
#include "analyzer/query/cache.h"
#include "formats/base/text.h"
#include "formats/folder.h"
#include "formats/journal/convert.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECOVERY "recover" /* the name of its turn */

struct recovery {
    struct cs_path target;
    uint32_t ranks;
    bool live, done;
};

static int plan_recovery(const char *folder, const char *output, bool again, struct recovery *plan,
                         struct cs_claim *claim, struct cs_error *err)
{
    if (cs_journal_ranks(cs_path("%s/" CS_JOURNAL_NAME, folder).text, &plan->ranks, err) < 0)
        return -1;
    plan->live = cs_folder_is_live(folder);
    plan->target = cs_path("%s", folder);
    if (output) {
        if (cs_output_claim(output, claim, err) < 0)
            return -1;
        plan->target = claim->folder;
        return 0;
    }
    const bool apart = plan->live || !cs_is_writable(folder);
    /* What is kept in the cache must not pass for a later moment, or for the next run here. */
    const struct cs_path beside =
        plan->live ? cs_path("%s/" CS_SNAPSHOT_NAME, folder)
                   : cs_path("%s/" CS_SNAPSHOT_NAME "-%" PRIx64, folder, cs_folder_run(folder));
    if (apart && cs_make_derived(beside.text, &plan->target, err) < 0)
        return -1;
    claim->lock = cs_folder_take_turn(
        apart ? plan->target.text : cs_path("%s/" CS_JOURNAL_NAME, folder).text, RECOVERY);
    plan->done =
        !again && !plan->live && cs_exists(cs_path("%s/" CS_ANCHOR_NAME, plan->target.text).text);
    return 0;
}

static void show_progress(void *progress, uint32_t done)
{
    cs_progress_show(progress, done);
}

static int convert(const struct cs_team *team, const char *folder, const struct recovery *plan,
                   struct cs_error *err)
{
    const struct cs_path journals = cs_path("%s/" CS_JOURNAL_NAME, folder);
    const struct cs_path copy = cs_path("%s/traces.copy", plan->target.text);
    int status = 0;
    if (plan->live) {
        if (team->rank == 0 && (status = cs_remove_tree(copy.text, err)) == 0)
            status = cs_make_folder(copy.text, err);
        if ((status = cs_team_agree(team, status, err)) == 0)
            status = cs_journal_copy(team, journals.text, plan->ranks, copy.text, err);
        const bool gone = team->rank == 0 && !cs_exists(journals.text);
        status = cs_team_agree(
            team, gone ? cs_fail(err, "%s: the job has just ended; try again", folder) : status,
            err);
    }
    struct cs_progress progress =
        cs_progress_start("recovering ranks", cs_team_share(team, 1, plan->ranks), team->rank == 0);
    if (status == 0)
        status = cs_convert(team, plan->live ? copy.text : journals.text, plan->ranks,
                            plan->target.text, show_progress, &progress, err);
    cs_progress_end(&progress);
    struct cs_error ignored;
    if (plan->live && team->rank == 0)
        cs_remove_tree(copy.text, &ignored);
    if (status == 0 && team->rank == 0)
        cs_note(plan->live ? "the job in %s may still be running; a snapshot of it is in %s"
                           : "recovered the journals of %s into %s",
                folder, plan->target.text);
    return status;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int cs_trace_recover(const struct cs_team *team, const char *folder, const char *output, bool again,
                     struct cs_path *anchor, struct cs_error *err)
{
    struct recovery plan = {0};
    struct cs_claim claim = {.lock = -1};
    output = output && !is_same_file(output, folder) ? output : NULL;
    int status = cs_team_agree(
        team, team->rank == 0 ? plan_recovery(folder, output, again, &plan, &claim, err) : 0, err);
    cs_team_copy(team, &plan, sizeof plan);
    if (status == 0 && !plan.done)
        status = convert(team, folder, &plan, err);
    if (output)
        cs_output_release(&claim, status);
    else
        cs_folder_release(&claim, false);
    *anchor = cs_path("%s/" CS_ANCHOR_NAME, plan.target.text);
    return status;
}

static int hold_off_recovery(const char *anchor)
{
    const struct cs_path folder = cs_path_folder(anchor);
    const int snapshot = cs_folder_hold_off(folder.text, RECOVERY);
    return snapshot >= 0
               ? snapshot
               : cs_folder_hold_off(cs_path("%s/" CS_JOURNAL_NAME, folder.text).text, RECOVERY);
}

int cs_trace_hold(const struct cs_team *team, const char *anchor)
{
    const int hold = team->rank == 0 ? hold_off_recovery(anchor) : -1;
    cs_team_copy(team, &(char){0}, 1); /* nobody starts to read before rank 0 has it */
    return hold;
}

void cs_trace_let_go(int hold)
{
    if (hold >= 0)
        close(hold);
}

struct found {
    struct cs_path path;
    bool journals; /* the path is a folder that has only those */
};

static int look_in(const char *folder, struct found *found, struct cs_error *err)
{
    found->path = cs_path("%s/" CS_ANCHOR_NAME, folder);
    if (cs_exists(found->path.text))
        return 0;
    if ((found->journals = cs_exists(cs_path("%s/" CS_JOURNAL_NAME, folder).text))) {
        found->path = cs_path("%s", folder);
        return 0;
    }
    DIR *listing = opendir(folder);
    if (!listing)
        return cs_fail_errno(err, folder);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (suffix && strcmp(suffix, ".otf2") == 0 && !count++)
            found->path = cs_path("%s/%s", folder, entry->d_name);
    }
    closedir(listing);
    if (count > 1)
        return cs_fail(err, "%s: there are several .otf2 files; name the one to read", folder);
    return count ? 0
                 : cs_fail(err,
                           "%s: no trace here: " CS_ANCHOR_NAME
                           " is missing, and there are no journals",
                           folder);
}

static int look(const char *given, struct found *found, struct cs_error *err)
{
    found->path = cs_path_absolute(given);
    const struct cs_path path = found->path, folder = cs_path_folder(path.text);
    struct stat about;
    if (stat(path.text, &about) == 0 && S_ISDIR(about.st_mode))
        return look_in(path.text, found, err);
    if (strcmp(cs_base_name(path.text), CS_ANCHOR_NAME) == 0 && cs_exists(folder.text))
        return look_in(folder.text, found, err);
    if (access(path.text, R_OK) < 0)
        return cs_fail_errno(err, given);
    const char *suffix = strrchr(cs_base_name(path.text), '.');
    if (!suffix || strcmp(suffix, ".otf2") != 0)
        return cs_fail(err, "%s: neither a trace's folder nor an .otf2 file", given);
    return 0;
}

int cs_trace_find(const struct cs_team *team, const char *path, struct cs_path *anchor,
                  struct cs_error *err)
{
    struct found found = {0};
    if (cs_team_agree(team, team->rank == 0 ? look(path, &found, err) : 0, err) < 0)
        return -1;
    cs_team_copy(team, &found, sizeof found);
    *anchor = found.path;
    return found.journals ? cs_trace_recover(team, found.path.text, NULL, false, anchor, err) : 0;
}
