#include "analyzer/trace/find.h"

#include "analyzer/base/interrupt.h"
#include "analyzer/base/progress.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/trace/cache.h"
#include "formats/base/text.h"
#include "formats/base/undo.h"
#include "formats/folder/claim.h"
#include "formats/journal/convert.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

struct recovery {
    struct cs_path target;
    bool live, done;
};

static int plan_recovery(const struct cs_recovery *wish, const char *output, struct recovery *plan,
                         struct cs_claim *claim, struct cs_error *err)
{
    const char *folder = wish->folders[0];
    for (size_t i = 0; i < wish->count; i++)
        plan->live = plan->live || cs_folder_is_live(wish->folders[i]);
    plan->target = cs_path("%s", folder);
    if (output) {
        if (cs_interrupt_safe_claim(output, claim, err) < 0)
            return -1;
        if (claim->made)
            cs_folder_copy_access(claim->folder.text, folder);
        plan->target = claim->folder;
        return 0;
    }
    if (!plan->live &&
        !cs_folder_has_journals(folder)) { /* the job has written its archive since */
        plan->done = true;
        return 0;
    }
    const bool apart = plan->live || !cs_is_writable(folder);
    /* What is kept in the cache must not pass for a later moment, or for the next run here. */
    const struct cs_path beside =
        plan->live ? cs_path("%s/" CS_SNAPSHOT_NAME, folder)
                   : cs_path("%s/" CS_SNAPSHOT_NAME "-%" PRIx64, folder, cs_folder_run(folder));
    if (apart && cs_make_derived(beside.text, &plan->target, err) < 0)
        return -1;
    claim->lock = cs_folder_take_turn(apart ? plan->target.text : cs_journals_folder(folder).text,
                                      CS_RECOVERY);
    plan->done = !wish->again && !plan->live &&
                 cs_exists(cs_path("%s/" CS_ANCHOR_NAME, plan->target.text).text);
    return 0;
}

static void show_progress(void *progress, uint32_t done)
{
    cs_progress_show(progress, done);
}

static int find_journals(const struct cs_team *team, const struct cs_recovery *wish,
                         struct cs_journals *journals, struct cs_error *err)
{
    struct cs_path *paths = CS_NEW(struct cs_path, wish->count);
    const char **folders = CS_NEW(const char *, wish->count);
    for (size_t i = 0; i < wish->count; i++) {
        paths[i] = cs_journals_folder(wish->folders[i]);
        folders[i] = paths[i].text;
    }
    const int status = cs_journals_find(team, folders, wish->count, journals, err);
    free(folders);
    free(paths);
    return status;
}

/* Replaces the journals of a running job with a copy in `copy`. */
static int freeze(const struct cs_team *team, const char *folder, const char *copy,
                  struct cs_journals *journals, struct cs_error *err)
{
    int status = 0;
    if (team->rank == 0 && (status = cs_remove_tree(copy, err)) == 0)
        status = cs_make_folder(copy, err);
    if ((status = cs_team_agree(team, status, err)) == 0)
        status = cs_journals_copy(team, journals, copy, err);
    const bool gone = team->rank == 0 && cs_folder_run(folder) != journals->run.id;
    if (cs_team_agree(team,
                      gone ? cs_fail(err, "%s: the job has just ended; try again", folder) : status,
                      err) < 0)
        return -1;
    cs_journals_free(journals);
    return cs_journals_find(team, &copy, 1, journals, err);
}

static int convert(const struct cs_team *team, const struct cs_recovery *wish,
                   struct cs_journals *journals, const struct recovery *plan, struct cs_error *err)
{
    const char *folder = wish->folders[0];
    const struct cs_path copy =
        cs_path("%s/traces.copy-%016" PRIx64, plan->target.text, journals->run.id);
    if (plan->live && team->rank == 0)
        cs_undo_add(copy.text, CS_UNDO_TREE);
    int status = plan->live ? freeze(team, folder, copy.text, journals, err) : 0;
    struct cs_progress progress = cs_progress_start(
        "recovering ranks", cs_team_share(team, 1, journals->run.ranks), team->rank == 0);
    if (status == 0)
        status = cs_convert(
            team, journals,
            &(struct cs_conversion){plan->target.text, false, show_progress, &progress}, err);
    cs_progress_end(&progress);
    struct cs_error ignored;
    if (plan->live && team->rank == 0) {
        cs_remove_tree(copy.text, &ignored);
        cs_undo_drop(copy.text);
    }
    if (status == 0 && team->rank == 0)
        cs_note(plan->live ? "the job in %s%s may still be running; a snapshot of it is in %s"
                           : "recovered the journals of %s%s into %s",
                folder, wish->count > 1 ? " and the other folders" : "", plan->target.text);
    return status;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

int cs_trace_recover(const struct cs_team *team, const struct cs_recovery *wish,
                     struct cs_path *anchor, struct cs_error *err)
{
    struct recovery plan = {0};
    struct cs_claim claim = {.lock = -1};
    struct cs_journals journals;
    const char *output = wish->output;
    for (size_t i = 0; output && i < wish->count; i++) {
        if (i && is_same_file(output, wish->folders[i]))
            return cs_fail_usage(err, "%s: the output is one of the folders to read", output);
        output = is_same_file(output, wish->folders[i]) ? NULL : output;
    }
    int status = find_journals(team, wish, &journals, err);
    if (status == 0)
        status = cs_team_agree(
            team, team->rank == 0 ? plan_recovery(wish, output, &plan, &claim, err) : 0, err);
    cs_team_copy(team, &plan, sizeof plan);
    if (status == 0 && !plan.done)
        status = convert(team, wish, &journals, &plan, err);
    cs_journals_free(&journals);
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
    const int snapshot = cs_folder_hold_off(folder.text, CS_RECOVERY);
    return snapshot >= 0
               ? snapshot
               : cs_folder_hold_off(cs_path("%s/" CS_JOURNAL_NAME, folder.text).text, CS_RECOVERY);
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
    if ((found->journals = cs_folder_has_journals(folder))) {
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
    const struct cs_recovery wish = {.folders = (const char *[]){found.path.text}, .count = 1};
    return found.journals ? cs_trace_recover(team, &wish, anchor, err) : 0;
}
