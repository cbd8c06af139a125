#include "analyzer/analysis/call_figures.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ranks.h"

int cs_call_figures_analyze(struct cs_call_ref ref, bool with_matrix,
                            struct cs_call_figures *result, struct cs_error *err)
{
    const struct cs_call_shape *shape = &ref.page->shapes.at[ref.call->shape];
    const uint32_t size = result->size = ref.page->size;
    struct cs_members members;
    if (cs_page_members(ref.index, ref.page, ref.call, &members, err) < 0)
        return -1;
    result->facts = &shape->facts;
    cs_xalloc_check(CS_RESERVE(result->storage, (size_t)CS_FIGURE_COUNT * size));
    for (size_t s = 0; s < CS_FIGURE_COUNT; s++)
        result->values[s] = result->storage.at + s * size;
    for (uint32_t i = 0; i < size; i++) {
        const struct cs_role_in_call *role = &members.partners->members[i];
        const struct cs_member *member = &members.at[i];
        const struct cs_totals totals = member->present ? member->totals : (struct cs_totals){0};
        result->values[CS_FIGURE_SENT][i] =
            (double)(result->facts->class == CS_CLASS_NONE ? role->reduced : role->sent);
        result->values[CS_FIGURE_RECEIVED][i] = (double)role->received;
        result->values[CS_FIGURE_LATENESS][i] = member->present ? (double)member->lateness : 0;
        result->values[CS_FIGURE_WAIT][i] = (double)totals.wait;
        result->values[CS_FIGURE_NOT_TRANSFER][i] = (double)(totals.time - cs_transfer(&totals));
        result->values[CS_FIGURE_TIME][i] = (double)totals.time;
        result->values[CS_FIGURE_BANDWIDTH][i] = cs_bandwidth(role->away, cs_transfer(&totals));
        /* A member that never returned has its sizes and its entry, but no time. */
        for (size_t s = member->present ? CS_FIGURE_WAIT : CS_FIGURE_SENT;
             s < CS_FIGURE_COUNT && !totals.calls; s++)
            result->values[s][i] = CS_FIGURE_UNKNOWN;
    }
    const bool decode = with_matrix && shape->facts.class != CS_CLASS_NONE && shape->facts.rows;
    result->matrix = decode ? cs_page_matrix(ref.index, ref.page, shape, err) : NULL;
    return decode && !result->matrix ? -1 : 0;
}

void cs_call_figures_free(struct cs_call_figures *result)
{
    free(result->storage.at);
}
