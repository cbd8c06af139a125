/* A window of the ranks' timeline, as a grid: how much of each cell is spent in collectives, and
 * the operation that has the longest stretch of it. Beside it goes a profile of the whole run. */
#include "analyzer/base/xalloc.h"
#include "analyzer/web/answer.h"

enum { COLUMNS = 1000, MOST_ROWS = 256, PROFILE_COLUMNS = 500, LEVELS = 25 };

/* Without --to, the window is the whole run if that has few visits (one rank in one call), and
 * otherwise a stretch short enough to tell its calls apart. */
enum { WHOLE_RUN_EVENTS = 1000000, OPENING_EVENTS = 30000 };

static const struct cs_option options[] = {
    {"from", 0, "NS", "the window's start"},
    {"to", 0, "NS", "the window's end"},
    {"top", 0, "RANK", "the first rank"},
    {"height", 0, "N", "how many ranks (default: all)"},
    {0},
};

struct cell {
    float busy, longest; /* in columns */
    uint32_t op;
};

struct lanes {
    struct cs_index *index;
    uint64_t length, from, to, top, height, step, rows;
    double scale; /* columns per ns */
    double time[PROFILE_COLUMNS], wait[PROFILE_COLUMNS];
    uint64_t visits[PROFILE_COLUMNS], all_events;
    struct cell *cells; /* [column * rows + row] */
};

/* How much of a column lies between two positions. */
static double covered(size_t column, double from, double to)
{
    return CS_MIN(to, (double)column + 1) - CS_MAX(from, (double)column);
}

/* A call's sums are spread evenly over its duration, so a column can get more than fits into it. */
static int add_to_profile(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct lanes *l = data;
    const double scale = PROFILE_COLUMNS / (double)l->length;
    CS_EACH (call, page->calls) {
        if (!cs_call_is_placed(page, call))
            continue;
        const double from = scale * (double)call->start, to = from + scale * (double)call->span;
        const size_t first = (size_t)CS_MIN(from, PROFILE_COLUMNS - 1);
        l->visits[first] += page->size;
        l->all_events += page->size;
        for (size_t i = first; to > from && (double)i < to && i < PROFILE_COLUMNS; i++) {
            const double part = covered(i, from, to) / (to - from);
            l->time[i] += part * (double)call->totals.time;
            l->wait[i] += part * (double)call->totals.wait;
        }
    }
    return 0;
}

static uint64_t opening_end(const struct lanes *l)
{
    if (l->all_events <= WHOLE_RUN_EVENTS)
        return l->length;
    uint64_t visits = 0;
    for (size_t i = l->from * PROFILE_COLUMNS / l->length; i < PROFILE_COLUMNS; i++)
        if ((visits += l->visits[i]) > OPENING_EVENTS)
            return CS_MAX(l->length * (i + 1) / PROFILE_COLUMNS, l->from + 1);
    return l->length;
}

static inline void fill(struct cell *cell, float part, uint32_t op)
{
    cell->busy += part;
    if (part > cell->longest) {
        cell->longest = part;
        cell->op = op;
    }
}

static inline void paint(struct lanes *l, uint64_t row, const struct cs_times *times, uint32_t op)
{
    if (times->exit <= l->from || times->begin >= l->to)
        return;
    const double from = l->scale * (double)(int64_t)(CS_MAX(times->begin, l->from) - l->from);
    const double to = l->scale * (double)(int64_t)(times->exit - l->from);
    const int first = (int)from;
    /* Zoomed out, where the calls are many, nearly each lies within a column. */
    if (CS_LIKELY(to <= first + 1 && !times->shared && first < COLUMNS)) {
        fill(&l->cells[first * l->rows + row], (float)CS_MAX(to - from, 0), op);
        return;
    }
    for (size_t i = first; (double)i < to && i < COLUMNS; i++)
        fill(&l->cells[i * l->rows + row], (float)covered(i, from, to) / (float)(times->shared + 1),
             op);
}

static int paint_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct lanes *l = data;
    const struct cs_defs *defs = l->index->defs;
    uint32_t *rows = CS_NEW(uint32_t, page->size);
    for (uint32_t i = 0; i < page->size; i++) {
        const uint64_t place = cs_comm_rank(defs, &defs->comms.at[page->entry->comm], i) - l->top;
        rows[i] = place < l->height ? (uint32_t)(place / l->step) : CS_NONE;
    }
    int status = 0;
    for (size_t k = 0; k < page->calls.count && status == 0; k++) {
        if (!cs_call_is_placed(page, &page->calls.at[k]))
            continue;
        const struct cs_member *members = cs_page_times(l->index, page, &page->calls.at[k], err);
        status = members ? 0 : -1;
        for (uint32_t i = 0; members && i < page->size; i++)
            if (members[i].present && rows[i] != CS_NONE)
                paint(l, rows[i], &members[i].times, (uint32_t)page->entry->op);
    }
    free(rows);
    return status;
}

/* Each row is two texts with a letter per column. In `busy`, A is nothing and Z all of the time; in
 * `op`, the letter counts from A into the list `ops`, whose last letter stands for all further. */
static void write_rows(struct cs_out *out, const struct lanes *l)
{
    char letters[CS_OPS] = {0}, busy[COLUMNS + 1] = "", ops[COLUMNS + 1] = "";
    int used = 0;
    cs_out_array(out, "ops");
    for (const struct cell *cell = l->cells; cell < l->cells + COLUMNS * l->rows; cell++) {
        if (!(cell->busy > 0) || letters[cell->op])
            continue;
        letters[cell->op] = (char)('A' + CS_MIN(used, LEVELS));
        if (used++ <= LEVELS)
            cs_out_field(out, NULL, NULL, cs_text(used > LEVELS ? "other" : cs_ops[cell->op].name));
    }
    cs_out_close(out);
    cs_out_table(out, "rows", NULL, "busy|op");
    for (uint64_t row = 0; row < l->rows; row++) {
        const float ranks = (float)CS_MIN(l->step, l->height - row * l->step);
        for (size_t i = 0; i < COLUMNS; i++) {
            const struct cell *cell = &l->cells[i * l->rows + row];
            const int level = (int)(CS_MIN(cell->busy / ranks, 1.0F) * LEVELS + 0.5F);
            busy[i] = (char)('A' + (cell->busy > 0 ? CS_MAX(level, 1) : 0));
            ops[i] = (char)(cell->busy > 0 ? letters[cell->op] : 'A');
        }
        CS_ROW(out, cs_text(busy), cs_text(ops));
    }
    cs_out_table_end(out);
}

static void write_lanes(const struct cs_request *q, const struct lanes *l)
{
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {{"length", l->length},
                   {"from", l->from},
                   {"to", l->to},
                   {"top", l->top},
                   {"height", l->height},
                   {"step", l->step},
                   {"ranks", q->query->defs->ranks.count}};
    for (size_t i = 0; i < CS_COUNT(numbers); i++)
        cs_out_field(q->out, numbers[i].key, NULL, cs_id(numbers[i].value));
    const double column = (double)l->length * (double)q->query->defs->ranks.count / PROFILE_COLUMNS;
    cs_out_table(q->out, "profile", NULL, "time_share|wait_share");
    for (size_t i = 0; i < PROFILE_COLUMNS; i++)
        CS_ROW(q->out, cs_share(CS_MIN(l->time[i], column), column),
               cs_share(CS_MIN(l->wait[i], column), column));
    cs_out_table_end(q->out);
    write_rows(q->out, l);
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    const uint64_t ranks = CS_MAX(q->query->defs->ranks.count, 1);
    struct lanes l = {
        .index = q->query->index, .length = CS_MAX(q->query->defs->length, 1), .height = ranks};
    if (cs_args_number(q->args, "from", 0, l.length - 1, &l.from, err) < 0 ||
        cs_args_number(q->args, "to", l.from + 1, INT64_MAX, &l.to, err) < 0 ||
        cs_args_number(q->args, "top", 0, ranks - 1, &l.top, err) < 0 ||
        cs_args_number(q->args, "height", 1, ranks, &l.height, err) < 0 ||
        cs_index_scan(q->query->index, q->query->filter, CS_WITH_CALLS, add_to_profile, &l, err) <
            0)
        return -1;
    l.to = l.to ? CS_MIN(l.to, l.length) : opening_end(&l);
    l.height = CS_MIN(l.height, ranks - l.top);
    l.step = (l.height + MOST_ROWS - 1) / MOST_ROWS;
    l.rows = (l.height + l.step - 1) / l.step;
    l.scale = COLUMNS / (double)(l.to - l.from);
    l.cells = CS_NEW(struct cell, COLUMNS * l.rows);
    struct cs_filter window = *q->query->filter;
    window.from = window.by_time ? CS_MAX(window.from, l.from) : l.from;
    window.to = window.by_time ? CS_MIN(window.to, l.to) : l.to;
    window.by_time = window.narrows = true;
    const int status = cs_index_scan(q->query->index, &window, CS_WITH_CALLS, paint_page, &l, err);
    if (status == 0)
        write_lanes(q, &l);
    free(l.cells);
    return status;
}

const struct cs_command cs_web_lanes = {
    .name = "lanes",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options},
    .report = report,
};
