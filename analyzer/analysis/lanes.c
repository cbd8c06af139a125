#include "analyzer/analysis/lanes.h"

#include "analyzer/base/xalloc.h"

enum { MOST_ROWS = 256 };

/* A member call is one rank in one call. A window without a given end holds the whole run if that
 * has at most WHOLE_RUN_MEMBER_CALLS, and otherwise about OPENING_MEMBER_CALLS. */
enum { WHOLE_RUN_MEMBER_CALLS = 1000000, OPENING_MEMBER_CALLS = 30000 };

/* Sums over the whole run, by column of the profile. */
struct profile_sums {
    double scale; /* columns per ns */
    double time[CS_PROFILE_COLUMNS], wait[CS_PROFILE_COLUMNS];
    uint64_t events[CS_PROFILE_COLUMNS], all_events;
};

struct grid {
    struct cs_index *index;
    struct cs_lanes_window window;
    uint64_t step, rows;
    double scale; /* columns per ns */
    struct cs_lane_cell *cells;
};

/* How much of a column lies between two positions. */
static double covered(size_t column, double from, double to)
{
    return CS_MIN(to, (double)column + 1) - CS_MAX(from, (double)column);
}

/* A call's sums are spread evenly over its duration, so a column can get more than fits into it. */
static int add_to_profile(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct profile_sums *sums = data;
    const double scale = sums->scale;
    CS_EACH (call, page->calls) {
        if (!cs_call_is_placed(page, call))
            continue;
        const double from = scale * (double)call->start, to = from + scale * (double)call->span;
        const size_t first = (size_t)CS_MIN(from, CS_PROFILE_COLUMNS - 1);
        sums->events[first] += page->size;
        sums->all_events += page->size;
        for (size_t i = first; to > from && (double)i < to && i < CS_PROFILE_COLUMNS; i++) {
            const double part = covered(i, from, to) / (to - from);
            sums->time[i] += part * (double)call->totals.time;
            sums->wait[i] += part * (double)call->totals.wait;
        }
    }
    return 0;
}

static void set_profile(struct cs_lanes *result, const struct profile_sums *sums)
{
    const double column = (double)result->length * (double)result->ranks / CS_PROFILE_COLUMNS;
    for (size_t i = 0; i < CS_PROFILE_COLUMNS; i++)
        result->profile[i] = (struct cs_profile_column){CS_MIN(sums->time[i], column) / column,
                                                        CS_MIN(sums->wait[i], column) / column};
}

/* Where a window from `from` ends, if no end was given. */
static uint64_t default_end(const struct profile_sums *sums, uint64_t from, uint64_t length)
{
    if (sums->all_events <= WHOLE_RUN_MEMBER_CALLS)
        return length;
    uint64_t events = 0;
    for (size_t i = from * CS_PROFILE_COLUMNS / length; i < CS_PROFILE_COLUMNS; i++)
        if ((events += sums->events[i]) > OPENING_MEMBER_CALLS)
            return CS_MAX(length * (i + 1) / CS_PROFILE_COLUMNS, from + 1);
    return length;
}

static inline void add_to_cell(struct cs_lane_cell *cell, float part, uint32_t op)
{
    cell->busy += part;
    if (part > cell->longest) {
        cell->longest = part;
        cell->op = op;
    }
}

static inline void add_to_row(struct grid *g, uint64_t row, const struct cs_times *times,
                              uint32_t op)
{
    const uint64_t start = g->window.from;
    if (times->exit <= start || times->begin >= g->window.to)
        return;
    const double from = g->scale * (double)(int64_t)(CS_MAX(times->begin, start) - start);
    const double to = g->scale * (double)(int64_t)(times->exit - start);
    const int first = (int)from;
    /* In a wide window, which has the most calls, nearly every call lies within one column. */
    if (CS_LIKELY(to <= first + 1 && !times->shared && first < CS_LANE_COLUMNS)) {
        add_to_cell(&g->cells[first * g->rows + row], (float)CS_MAX(to - from, 0), op);
        return;
    }
    for (size_t i = first; (double)i < to && i < CS_LANE_COLUMNS; i++)
        add_to_cell(&g->cells[i * g->rows + row],
                    (float)covered(i, from, to) / (float)(times->shared + 1), op);
}

static int add_to_grid(void *data, struct cs_page *page, struct cs_error *err)
{
    struct grid *g = data;
    const struct cs_defs *defs = g->index->defs;
    uint32_t *rows = CS_NEW(uint32_t, page->size);
    for (uint32_t i = 0; i < page->size; i++) {
        const uint64_t place =
            cs_comm_rank(defs, &defs->comms.at[page->entry->comm], i) - g->window.top;
        rows[i] = place < g->window.height ? (uint32_t)(place / g->step) : CS_NONE;
    }
    int status = 0;
    for (size_t k = 0; k < page->calls.count && status == 0; k++) {
        if (!cs_call_is_placed(page, &page->calls.at[k]))
            continue;
        const struct cs_member *members = cs_page_times(g->index, page, &page->calls.at[k], err);
        status = members ? 0 : -1;
        for (uint32_t i = 0; members && i < page->size; i++)
            if (members[i].present && rows[i] != CS_NONE)
                add_to_row(g, rows[i], &members[i].times, (uint32_t)page->entry->op);
    }
    free(rows);
    return status;
}

static int fill_grid(const struct cs_query *q, struct cs_lanes *result, struct cs_error *err)
{
    const struct cs_lanes_window window = result->window;
    result->step = (window.height + MOST_ROWS - 1) / MOST_ROWS;
    result->rows = (window.height + result->step - 1) / result->step;
    result->cells = CS_NEW(struct cs_lane_cell, CS_LANE_COLUMNS * result->rows);
    const double scale = CS_LANE_COLUMNS / (double)(window.to - window.from);
    struct grid g = {q->index, window, result->step, result->rows, scale, result->cells};
    struct cs_filter filter = *q->filter;
    filter.from = filter.by_time ? CS_MAX(filter.from, window.from) : window.from;
    filter.to = filter.by_time ? CS_MIN(filter.to, window.to) : window.to;
    filter.by_time = filter.narrows = true;
    if (cs_index_scan(q->index, &filter, CS_WITH_CALLS, add_to_grid, &g, err) < 0)
        return -1;
    /* So far `busy` is a sum over the ranks of a row. */
    for (size_t i = 0; i < CS_LANE_COLUMNS * g.rows; i++) {
        const float ranks = (float)CS_MIN(g.step, window.height - i % g.rows * g.step);
        g.cells[i].busy = CS_MIN(g.cells[i].busy / ranks, 1.0F);
    }
    return 0;
}

struct cs_lanes_window cs_lanes_whole_run(const struct cs_defs *defs)
{
    return (struct cs_lanes_window){.to = CS_MAX(defs->length, 1),
                                    .height = CS_MAX(defs->ranks.count, 1)};
}

int cs_lanes_analyze(const struct cs_query *q, struct cs_lanes_window window,
                     struct cs_lanes *result, struct cs_error *err)
{
    const struct cs_lanes_window whole = cs_lanes_whole_run(q->defs);
    *result = (struct cs_lanes){.length = whole.to, .ranks = q->defs->ranks.count};
    struct profile_sums sums = {.scale = CS_PROFILE_COLUMNS / (double)whole.to};
    if (cs_index_scan(q->index, q->filter, CS_WITH_CALLS, add_to_profile, &sums, err) < 0)
        return -1;
    set_profile(result, &sums);
    window.to = window.to ? CS_MIN(window.to, whole.to) : default_end(&sums, window.from, whole.to);
    window.height = CS_MIN(window.height, whole.height - window.top);
    result->window = window;
    return fill_grid(q, result, err);
}

void cs_lanes_free(struct cs_lanes *result)
{
    free(result->cells);
    result->cells = NULL;
}
