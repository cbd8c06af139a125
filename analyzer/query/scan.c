/* Reading the pages of an index. */
#include "analyzer/base/xalloc.h"
#include "analyzer/query/index.h"

static int read_section(struct cs_index *index, struct cs_page *page, enum cs_section section,
                        struct cs_cursor *in, struct cs_error *err)
{
    const int status = cs_store_read(&index->store, page->entry->part,
                                     page->entry->sections[section], &page->bytes[section], err);
    *in = cs_cursor_of(&page->bytes[section]);
    return status;
}

/* Lists the calls that pass, and counts the shapes' totals anew from them. */
static int load_calls(struct cs_index *index, const struct cs_filter *filter, struct cs_page *page,
                      struct cs_error *err)
{
    struct cs_cursor in;
    if (read_section(index, page, CS_CALLS, &in, err) < 0)
        return -1;
    bool *wanted = CS_NEW(bool, page->shapes.count);
    for (size_t i = 0; i < page->shapes.count; i++) {
        wanted[i] = page->shapes.at[i].totals.calls;
        page->shapes.at[i].totals = (struct cs_totals){0};
    }
    for (struct cs_indexed_call call = {0}; cs_left(&in);) {
        cs_indexed_call_get(&in, &call);
        if (call.shape >= page->shapes.count || call.last >= index->defs->ranks.count) {
            cs_cursor_fail(&in);
        } else if (wanted[call.shape] && cs_filter_takes_number(filter, call.number) &&
                   cs_filter_takes_time(filter, call.start, call.start + call.span)) {
            cs_totals_add(&page->shapes.at[call.shape].totals, &call.totals);
            CS_ADD(page->calls, call);
        }
    }
    free(wanted);
    return in.failed ? cs_store_fail(&index->store, err) : page->calls.count > 0;
}

int cs_page_load(struct cs_index *index, const struct cs_page_entry *entry,
                 const struct cs_filter *filter, enum cs_depth depth, struct cs_page *page,
                 struct cs_error *err)
{
    if (!cs_filter_takes_page(filter, entry))
        return 0;
    page->entry = entry;
    page->size = cs_comm_size(index->defs, &index->defs->comms.at[entry->comm]);
    page->shapes.count = page->calls.count = page->segments.count = 0;
    page->walking = false;
    struct cs_cursor in;
    if (read_section(index, page, CS_SHAPES, &in, err) < 0)
        return -1;
    bool any = false;
    while (cs_left(&in)) {
        cs_xalloc_check(CS_RESERVE(page->shapes, page->shapes.count + 1));
        struct cs_call_shape *shape = &page->shapes.at[page->shapes.count++];
        cs_call_shape_get(&in, shape);
        cs_get_numbers(&in, &shape->totals, sizeof shape->totals);
        if (in.failed)
            return cs_store_fail(&index->store, err);
        if (cs_filter_takes_shape(filter, shape))
            any = true;
        else
            shape->totals = (struct cs_totals){0};
    }
    const bool by_call = depth == CS_WITH_CALLS || filter->calls.count || filter->by_time;
    return any && by_call ? load_calls(index, filter, page, err) : any;
}

void cs_page_free(struct cs_page *page)
{
    for (size_t i = 0; i < CS_SECTIONS; i++)
        cs_buf_free(&page->bytes[i]);
    free(page->shapes.at);
    free(page->calls.at);
    free(page->segments.at);
    cs_walk_free(&page->walk);
    *page = (struct cs_page){0};
}

int cs_index_scan(struct cs_index *index, const struct cs_filter *filter, enum cs_depth depth,
                  cs_page_visitor *visitor, void *data, struct cs_error *err)
{
    struct cs_page page = {0};
    int status = 0;
    for (size_t i = 0; i < index->head->pages.count && status == 0; i++)
        if ((status = cs_page_load(index, &index->head->pages.at[i], filter, depth, &page, err)) >
            0)
            status = visitor(data, &page, err);
    cs_page_free(&page);
    return CS_MIN(status, 0);
}

int cs_page_find(struct cs_index *index, const char *id, struct cs_page *page, struct cs_error *err)
{
    struct cs_filter filter;
    int status = cs_filter_parse_id(&filter, id, index->defs, err);
    if (status == 0 && (filter.calls.count > 1 || filter.calls.at->first != filter.calls.at->last))
        status = cs_fail_usage(err, "%s: name one call, not a range", id);
    size_t comms = 0;
    for (size_t i = 0; status == 0 && i < index->defs->comms.count; i++)
        comms += filter.comms[i];
    if (comms > 1)
        status =
            cs_fail(err, "%s: %zu communicators have that name; use an id from 'calls'", id, comms);
    for (size_t i = 0; i < index->head->pages.count && status == 0; i++)
        status = cs_page_load(index, &index->head->pages.at[i], &filter, CS_WITH_CALLS, page, err);
    cs_filter_free(&filter);
    if (status == 0)
        return cs_fail(err, "%s: the trace has no call %s; 'calls' lists them", index->anchor.text,
                       id);
    return CS_MIN(status, 0);
}

static const struct cs_matrix *load_matrix(struct cs_index *index, const struct cs_page *page,
                                           const struct cs_call_shape *shape, bool sends_only,
                                           struct cs_error *err)
{
    const struct cs_page_entry *entry = page->entry;
    if (index->matrix_key == shape->facts.key && index->matrix.defs &&
        index->matrix.sends_only == sends_only)
        return &index->matrix;
    index->matrix.sends_only = sends_only;
    index->matrix.defs = NULL;
    if (cs_store_read(&index->store, entry->part, shape->facts.descriptions, &index->matrix.bytes,
                      err) < 0)
        return NULL;
    index->matrix_key = shape->facts.key;
    if (cs_matrix_decode(&index->matrix, index->defs, (uint32_t)entry->comm, (uint32_t)entry->op))
        return &index->matrix;
    index->matrix.defs = NULL;
    cs_store_fail(&index->store, err);
    return NULL;
}

const struct cs_matrix *cs_page_matrix(struct cs_index *index, const struct cs_page *page,
                                       const struct cs_call_shape *shape, struct cs_error *err)
{
    return load_matrix(index, page, shape, false, err);
}

const struct cs_matrix *cs_page_sends(struct cs_index *index, const struct cs_page *page,
                                      const struct cs_call_shape *shape, struct cs_error *err)
{
    return load_matrix(index, page, shape, true, err);
}

const struct cs_member *cs_page_times(struct cs_index *index, struct cs_page *page,
                                      const struct cs_indexed_call *call, struct cs_error *err)
{
    if (!page->segments.count) {
        struct cs_cursor in;
        if (read_section(index, page, CS_SEGMENTS, &in, err) < 0)
            return NULL;
        while (cs_left(&in))
            CS_ADD(page->segments, cs_segment_get(&in, page->size));
    }
    if (!page->walking || page->walk.number > call->number) {
        cs_walk_start(&page->walk, page->segments.at, page->segments.count, page->size);
        page->walking = cs_walk_step(&page->walk);
    }
    while (page->walk.number < call->number)
        cs_walk_step(&page->walk);
    if (page->walk.number == call->number)
        return page->walk.members.at;
    cs_store_fail(&index->store, err);
    return NULL;
}

int cs_page_members(struct cs_index *index, struct cs_page *page,
                    const struct cs_indexed_call *call, struct cs_members *members,
                    struct cs_error *err)
{
    const struct cs_call_shape *shape = &page->shapes.at[call->shape];
    if (!(members->at = cs_page_times(index, page, call, err)))
        return -1;
    if (!(members->partners = cs_partners_find(&index->partners, shape->facts.key))) {
        const struct cs_matrix *matrix = cs_page_matrix(index, page, shape, err);
        if (!matrix)
            return -1;
        members->partners =
            cs_partners_keep(&index->partners, shape->facts.key, cs_partners_create(matrix));
    }
    struct cs_indexed_call unused;
    cs_find_waits(members->partners, page->walk.members.at, &index->arrivals, &unused);
    return 0;
}
