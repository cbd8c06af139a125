#include "analyzer/replay/replay.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/replay/causes.h"

/* Reads the delayed runs of the causes that have a lane. */
static int find_cuts(struct cs_explainer *explainer, struct cs_changes *changes,
                     struct cs_error *err)
{
    struct cs_cursor in;
    int status;
    while ((status = cs_log_previous(&explainer->delays, &in, err)) > 0) {
        const size_t lane = changes->lane_of[cs_get(&in)];
        if (!lane)
            continue;
        struct cs_cut_lengths *cuts = &changes->cuts[lane - 1];
        const uint64_t run = cs_get(&in), length = cs_get(&in);
        while (cuts->count <= run)
            CS_ADD(*cuts, UINT64_MAX);
        cuts->at[run] = CS_MIN(cuts->at[run], length);
    }
    return status;
}

static int find_savings(struct cs_explainer *explainer, struct cs_changes *changes,
                        struct cs_replay_results *results, struct cs_error *err)
{
    struct cs_run_end end;
    if (find_cuts(explainer, changes, err) < 0 ||
        cs_sweep_changes(explainer->scripts, changes, &end, err) < 0)
        return -1;
    for (size_t i = 0; i < changes->lanes; i++)
        results->causes.at[i].saving = end.length - CS_MIN(end.lanes[i], end.length);
    return 0;
}

static int find_causes(struct cs_explainer *explainer, const struct cs_run_end *end,
                       struct cs_replay_results *results, struct cs_error *err)
{
    const struct cs_scripts *scripts = explainer->scripts;
    struct cs_cost *costs = CS_NEW(struct cs_cost, scripts->slots.count);
    struct cs_changes changes = {.lane_of = CS_NEW(uint8_t, scripts->slots.count)};
    struct cs_path_finder path;
    cs_path_finder_start(&path, scripts, end->thread, end->call);
    int status = cs_costs_find(explainer, costs, &path, err);
    if (status == 0)
        status = cs_path_finder_finish(&path, results, err);
    cs_path_finder_free(&path);
    if (status == 0)
        cs_causes_name(explainer, costs, results, &changes);
    if (changes.lanes)
        status = find_savings(explainer, &changes, results, err);
    for (size_t i = 0; i < CS_LANES; i++)
        free(changes.cuts[i].at);
    free(changes.lane_of);
    free(costs);
    return status;
}

static int replay(const struct cs_scripts *scripts, const struct cs_message_sink *sink,
                  struct cs_replay_results *results, struct cs_error *err)
{
    struct cs_explainer explainer;
    struct cs_run_end end;
    cs_explainer_start(&explainer, scripts);
    int status = cs_sweep_waits(scripts, &explainer, sink, results, &end, err);
    cs_explainer_finish(&explainer);
    results->totals.known = true;
    results->totals.run = end.length;
    results->totals.ideal = end.lanes[0];
    if (status == 0)
        status = find_causes(&explainer, &end, results, err);
    cs_explainer_free(&explainer);
    return status;
}

int cs_replay_run(const struct cs_team *team, const struct cs_defs *defs,
                  struct cs_recording *recording, const struct cs_message_sink *sink,
                  struct cs_replay_results *results, struct cs_error *err)
{
    results->ranks.at = CS_NEW(struct cs_rank_replay, results->ranks.count = defs->ranks.count);
    if (cs_defs_imported(defs))
        return 0;
    struct cs_scripts scripts = {0};
    int status = cs_scripts_gather(team, defs, recording, &scripts, err);
    if (status == 0 && team->rank == 0)
        status = replay(&scripts, sink, results, err);
    cs_scripts_free(&scripts);
    return cs_team_agree(team, status, err);
}
