#include "analyzer/tuner/workload.h"

#include "analyzer/base/xalloc.h"

void cs_workload_free(struct cs_workload *workload)
{
    CS_EACH (load, workload->loads)
        free(load->flows.at);
    free(workload->loads.at);
    *workload = (struct cs_workload){0};
}

void cs_workload_add(struct cs_workload *workload, struct cs_case what)
{
    if (cs_tuned[what.op].reduces)
        what.bytes = (what.bytes + CS_ELEMENT - 1) / CS_ELEMENT * CS_ELEMENT;
    CS_ADD(workload->loads, (struct cs_load){.what = what});
}

static int by_case(const void *a, const void *b)
{
    return cs_case_compare(a, b);
}

void cs_workload_tidy(struct cs_workload *workload)
{
    size_t kept = 0;
    CS_SORT(workload->loads, by_case);
    CS_EACH (load, workload->loads) {
        if (kept && by_case(load, &workload->loads.at[kept - 1]) == 0)
            free(load->flows.at);
        else
            workload->loads.at[kept++] = *load;
    }
    workload->loads.count = kept;
}

int cs_workload_share(struct cs_workload *workload, const struct cs_team *team,
                      struct cs_error *err)
{
    struct cs_buf cases = {0};
    CS_EACH (load, workload->loads)
        cs_put_bytes(&cases, &load->what, sizeof load->what);
    const int status = cs_team_spread(team, &cases, err);
    for (size_t at = 0; status == 0 && team->rank && at < cases.count;
         at += sizeof(struct cs_case)) {
        struct cs_load load = {0};
        memcpy(&load.what, cases.at + at, sizeof load.what);
        CS_ADD(workload->loads, load);
    }
    cs_buf_free(&cases);
    cs_team_copy(team, &workload->known, sizeof workload->known);
    return status;
}

/* `holders` gives the team rank of each rank of the pool. */
static int route_flows(struct cs_load *load, const struct cs_team *team, const uint64_t *holders,
                       struct cs_error *err)
{
    struct cs_buf *out = CS_NEW(struct cs_buf, team->size), in = {0};
    CS_EACH (flow, load->flows) {
        cs_put_bytes(&out[holders[flow->from]], flow, sizeof *flow);
        if (flow->to != flow->from)
            cs_put_bytes(&out[holders[flow->to]], flow, sizeof *flow);
    }
    const int status = cs_team_exchange(team, out, &in, err);
    free(load->flows.at);
    load->flows.at = (struct cs_load_cell *)in.at;
    load->flows.count = load->flows.room = in.count / sizeof(struct cs_load_cell);
    for (uint32_t r = 0; r < team->size; r++)
        cs_buf_free(&out[r]);
    free(out);
    return status;
}

int cs_workload_route(struct cs_workload *workload, const struct cs_team *team, uint32_t pool_rank,
                      struct cs_error *err)
{
    uint64_t *holders = CS_NEW(uint64_t, team->size);
    if (pool_rank != CS_NONE)
        holders[pool_rank] = team->rank;
    cs_team_fold(team, CS_FOLD_SUM, holders, team->size);
    int status = 0;
    CS_EACH (load, workload->loads)
        if (status == 0 && load->what.matrix)
            status = route_flows(load, team, holders, err);
    free(holders);
    return status;
}
