#include "analyzer/analysis/matrices.h"

#include "analyzer/base/xalloc.h"

struct wanted {
    const struct cs_page_entry *entry;
    struct cs_extent descriptions;
    uint64_t key, calls;
    enum cs_wanted sides;
};

struct matrices {
    struct cs_index *index;
    struct cs_matrix_scan scan;
    CS_ARRAY(struct wanted) wanted;
    struct cs_map by_key;
};

static int visit_wanted(struct matrices *m, struct cs_error *err)
{
    CS_EACH (wanted, m->wanted) {
        const struct cs_call_shape shape = {
            .facts = {.key = wanted->key, .descriptions = wanted->descriptions}};
        const struct cs_matrix *matrix =
            (wanted->sides == CS_WANT_SENDS ? cs_page_sends : cs_page_matrix)(
                m->index, &(struct cs_page){.entry = wanted->entry}, &shape, err);
        if (!matrix)
            return -1;
        m->scan.visit(m->scan.data, matrix, wanted->calls);
    }
    m->wanted.count = 0;
    cs_map_clear(&m->by_key);
    return 0;
}

static int want_shapes(void *data, struct cs_page *page, struct cs_error *err)
{
    enum { MOST_WANTED = 1 << 16 };
    struct matrices *m = data;
    CS_EACH (shape, page->shapes) {
        const enum cs_wanted sides =
            shape->totals.calls ? m->scan.wants(m->scan.data, page, shape) : CS_WANT_NOTHING;
        if (sides == CS_WANT_NOTHING)
            continue;
        const uint64_t *place = cs_xalloc(cs_map_at(&m->by_key, shape->facts.key, m->wanted.count));
        if (*place == m->wanted.count)
            CS_ADD(m->wanted, (struct wanted){page->entry, shape->facts.descriptions,
                                              shape->facts.key, 0, sides});
        m->wanted.at[*place].calls += shape->totals.calls;
    }
    return m->wanted.count > MOST_WANTED ? visit_wanted(m, err) : 0;
}

int cs_scan_matrices(const struct cs_query *q, struct cs_matrix_scan scan, struct cs_error *err)
{
    struct matrices m = {.index = q->index, .scan = scan};
    int status = cs_index_scan(q->index, q->filter, CS_SHAPES_ONLY, want_shapes, &m, err);
    status = status < 0 ? -1 : visit_wanted(&m, err);
    free(m.wanted.at);
    cs_map_free(&m.by_key);
    return status;
}
