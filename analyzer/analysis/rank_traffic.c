#include "analyzer/analysis/rank_traffic.h"

#include "analyzer/analysis/matrices.h"
#include "analyzer/analysis/tally.h"
#include "analyzer/query/messages.h"

struct summing {
    const struct cs_filter *filter;
    struct cs_rank_traffic *result;
};

static enum cs_wanted has_cells(void *data, CS_UNUSED const struct cs_page *page,
                                const struct cs_call_shape *shape)
{
    if (shape->facts.class == CS_CLASS_UNKNOWN)
        ((struct summing *)data)->result->uncounted += shape->totals.calls;
    return shape->facts.class != CS_CLASS_NONE && shape->facts.nonzero ? CS_WANT_SENDS
                                                                       : CS_WANT_NOTHING;
}

static void add_matrix(void *data, const struct cs_matrix *matrix, uint64_t calls)
{
    struct summing *s = data;
    for (uint32_t member = 0; member < matrix->size; member++)
        if (cs_filter_takes_rank(s->filter, cs_matrix_rank(matrix, member)))
            cs_matrix_sum_add_member(&s->result->sum, matrix, member, calls);
}

static void add_messages(void *data, const struct cs_message_batch *batch)
{
    struct summing *s = data;
    const uint32_t *ranks = batch->key->ranks;
    if (!batch->repeated && cs_filter_takes_rank(s->filter, ranks[CS_SEND]))
        cs_matrix_sum_add(&s->result->sum, ranks[CS_SEND],
                          (struct cs_span){ranks[CS_RECV], 1, batch->sums.bytes});
}

int cs_rank_traffic_analyze(const struct cs_query *query, struct cs_rank_traffic *result,
                            struct cs_error *err)
{
    *result =
        (struct cs_rank_traffic){.sum = cs_matrix_sum_create((uint32_t)query->defs->ranks.count)};
    struct summing summing = {query->filter, result};
    if (cs_scan_matrices(query, (struct cs_matrix_scan){has_cells, add_matrix, &summing}, err) < 0)
        return -1;
    return cs_scan_messages(query, CS_SHAPES_ONLY, add_messages, &summing, err);
}

void cs_rank_traffic_free(struct cs_rank_traffic *result)
{
    cs_matrix_sum_free(&result->sum);
}
