#include "analyzer/merge/merge.h"

#include "analyzer/base/interrupt.h"
#include "analyzer/base/work_queue.h"
#include "analyzer/base/xalloc.h"

int cs_merge_claim(const struct cs_merge *merge, const char *output, struct cs_claim *claim,
                   struct cs_error *err)
{
    char folder[PATH_MAX], anchor[PATH_MAX];
    CS_EACH (chunk, merge->chunks) {
        if (!realpath(output, folder) || !realpath((*chunk)->anchor.text, anchor))
            continue;
        if (strcmp(anchor, cs_path("%s/" CS_ANCHOR_NAME, folder).text) == 0 ||
            strcmp(anchor, cs_path("%s/" CS_SNAPSHOT_NAME "/" CS_ANCHOR_NAME, folder).text) == 0)
            return cs_fail_usage(err, "%s: the output is one of the chunks", output);
    }
    return cs_interrupt_safe_claim(output, claim, err);
}

static int compare_overlaps(const struct cs_merge *merge, struct cs_locations own,
                            struct cs_error *err)
{
    for (size_t i = 0; merge->overlaps.count && i < own.count; i++)
        if ((!i || own.at[i].rank != own.at[i - 1].rank) &&
            cs_merge_compare(merge, own.at[i].rank, err) < 0)
            return -1;
    return 0;
}

struct cs_merge_result cs_merge_result_of(const struct cs_merge *merge, const char *folder)
{
    struct cs_merge_result result = {.folder = cs_path("%s", folder),
                                     .defs = &merge->defs,
                                     .calls = merge->calls,
                                     .overlaps = merge->overlaps,
                                     .gaps = merge->gaps,
                                     .arguments_differ = merge->arguments_differ,
                                     .hosts_differ = merge->hosts_differ};
    CS_EACH (place, merge->chunks) {
        const struct cs_chunk *chunk = *place;
        CS_ADD(result.chunks,
               (struct cs_merged_chunk){chunk->name, chunk->window, chunk->owned, chunk->complete});
    }
    return result;
}

int cs_merge_recorded(struct cs_merge *merge, const struct cs_team *team, const char *output,
                      struct cs_merge_result *result, struct cs_error *err)
{
    if (cs_merge_plan(merge, err) < 0 || cs_merge_unite(merge, err) < 0)
        return -1;
    const struct cs_location_range share = cs_work_queue_fixed(team, &merge->defs);
    const struct cs_locations own = {merge->defs.locations.at + share.first,
                                     share.end - share.first};
    if (cs_team_agree(team, compare_overlaps(merge, own, err), err) < 0)
        return -1;
    struct cs_claim claim = {.lock = -1};
    if (cs_team_agree(team, team->rank ? 0 : cs_merge_claim(merge, output, &claim, err), err) < 0)
        return -1;
    cs_team_copy(team, &claim.folder, sizeof claim.folder);
    const int status = cs_merge_write(merge, team, own, claim.folder.text, err);
    cs_output_release(&claim, status);
    if (status == 0)
        *result = cs_merge_result_of(merge, claim.folder.text);
    return status;
}
