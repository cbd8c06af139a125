#include "formats/profiler/export.h"

#include "formats/base/hash.h"

static void put_count(struct cs_buf *text, uint64_t count)
{
    cs_put_decimal(text, 0, count);
    cs_put_bytes(text, " ", 1);
}

static void put_list(struct cs_buf *text, const char *before, const struct cs_ranges *list)
{
    CS_EACH (range, *list) {
        cs_buf_printf(text, "%s%" PRIu64, range == list->at ? before : ", ", range->first);
        if (range->last > range->first)
            cs_buf_printf(text, "-%" PRIu64, range->last);
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The ranks that have one row, and the first of them. */
struct distinct_row {
    struct cs_ranges ranks;
    uint32_t member;
};

struct rows {
    enum cs_direction direction;
    const struct cs_cursor *bodies;
    uint32_t size, width;
    uint64_t type_size;
    struct cs_spans spans; /* of one member */
    CS_ARRAY(struct distinct_row) distinct;
};

/* Loads as much of a member's row as the file has, and takes its datatype into rows->type_size. */
static bool load_row(struct rows *rows, uint32_t member)
{
    struct cs_side_facts facts;
    struct cs_spans *spans = &rows->spans;
    spans->count = 0;
    if (!cs_side_spans(cs_body_side(rows->bodies[member], rows->direction), rows->size, 0, spans,
                       &facts))
        return false;
    /* These collectives have one datatype for each side. */
    rows->type_size = common_divisor(rows->type_size, facts.most_size);
    if (rows->width == 1 && spans->count) {
        spans->count = spans->at->first == 0;
        spans->at->count = 1;
    }
    return true;
}

static bool merge_rows(struct rows *rows)
{
    struct cs_map by_hash = {0};
    const struct cs_spans *spans = &rows->spans;
    bool good = true;
    for (uint32_t member = 0; member < rows->size && good; member++) {
        const uint64_t *index = NULL;
        if (load_row(rows, member))
            index = cs_map_at(&by_hash, cs_hash(spans->at, spans->count * sizeof *spans->at, 0),
                              rows->distinct.count);
        good = index &&
               (*index < rows->distinct.count ||
                CS_PUSH(rows->distinct, (struct distinct_row){.member = member})) &&
               cs_ranges_add(&rows->distinct.at[*index].ranks, member, member);
    }
    cs_map_free(&by_hash);
    return good;
}

static void put_row(struct cs_buf *text, const struct rows *rows)
{
    uint32_t peer = 0;
    CS_EACH (span, rows->spans) {
        const uint64_t count = span->bytes / rows->type_size;
        for (; peer < span->first + span->count; peer++)
            put_count(text, peer < span->first ? 0 : count);
    }
    for (; peer < rows->width; peer++)
        put_count(text, 0);
}

/* What put_row() appends. */
static uint64_t size_row(const struct rows *rows)
{
    uint64_t bytes = strlen("0 ") * rows->width;
    CS_EACH (span, rows->spans)
        for (uint64_t count = span->bytes / rows->type_size; count >= 10; count /= 10)
            bytes += span->count;
    return bytes;
}

/* With `skipped`, the counts are not appended, and their length is added there. */
static bool put_rows(struct cs_buf *text, uint32_t op, enum cs_direction direction,
                     const struct cs_cursor *bodies, uint32_t size, uint64_t *type_size,
                     uint64_t *skipped)
{
    struct rows rows = {.direction = direction,
                        .bodies = bodies,
                        .size = size,
                        .width = cs_profiler_width(op, direction, size)};
    bool good = merge_rows(&rows);
    *type_size = rows.type_size = CS_MAX(rows.type_size, 1); /* its tools refuse 0 */
    CS_EACH (row, rows.distinct) {
        if ((good = good && load_row(&rows, row->member))) {
            put_list(text, "Rank(s) ", &row->ranks);
            cs_buf_printf(text, ": ");
            if (skipped)
                *skipped += size_row(&rows);
            else
                put_row(text, &rows);
            cs_buf_printf(text, "\n");
        }
        cs_ranges_free(&row->ranks);
    }
    free(rows.spans.at);
    free(rows.distinct.at);
    return good && !text->failed;
}

bool cs_profiler_put_rows(struct cs_buf *text, uint32_t op, enum cs_direction direction,
                          const struct cs_cursor *bodies, uint32_t size, uint64_t *type_size)
{
    return put_rows(text, op, direction, bodies, size, type_size, NULL);
}

bool cs_profiler_size_rows(uint64_t *bytes, uint32_t op, enum cs_direction direction,
                           const struct cs_cursor *bodies, uint32_t size)
{
    struct cs_buf labels = {0};
    uint64_t type_size;
    const bool good = put_rows(&labels, op, direction, bodies, size, &type_size, bytes);
    *bytes += labels.count;
    cs_buf_free(&labels);
    return good;
}

void cs_profiler_put_block(struct cs_buf *text, const struct cs_profiler_block *block)
{
    uint64_t calls = 0;
    CS_EACH (range, *block->ids)
        calls += range->last - range->first + 1;
    cs_buf_printf(text,
                  "# Raw counters\n\nNumber of ranks: %" PRIu32 "\nDatatype size: %" PRIu64
                  "\n%s calls %" PRIu64 "-%" PRIu64 "\nCount: %" PRIu64,
                  block->size, block->type_size, cs_profiler_title(block->op), block->first_id,
                  block->first_id + block->file_calls - 1, calls);
    put_list(text, " calls - ", block->ids);
    cs_buf_printf(text, "\n\n\nBEGINNING DATA\n");
    cs_put_bytes(text, block->rows.at, cs_left(&block->rows));
    cs_buf_printf(text, "END DATA\n");
}

void cs_profiler_put_version(struct cs_buf *text)
{
    cs_buf_printf(text, "FORMAT_VERSION: %d\n\n", CS_PROFILER_VERSION);
}

void cs_profiler_put_times(struct cs_buf *text, uint64_t id, const uint64_t *ns, uint32_t size)
{
    cs_buf_printf(text, "# Call %" PRIu64 "\n", id);
    for (uint32_t i = 0; i < size; i++) {
        const uint64_t us = (ns[i] + 500) / 1000;
        cs_buf_printf(text, "%" PRIu64 ".%06" PRIu64 "\n", us / 1000000, us % 1000000);
    }
    cs_buf_printf(text, "\n");
}

bool cs_profiler_can_locate(const struct cs_defs *defs, const struct cs_comm *comm)
{
    for (uint32_t member = 0; member < cs_comm_size(defs, comm); member++) {
        const uint32_t host = defs->ranks.at[cs_comm_rank(defs, comm, member)].host;
        if (strcmp(defs->hosts.at[host], CS_NO_HOST) == 0)
            return false;
    }
    return strcmp(comm->name, CS_PROFILER_ASSUMED) != 0;
}

void cs_profiler_put_locations(struct cs_buf *text, const struct cs_defs *defs,
                               const struct cs_comm *comm, uint64_t comm_id,
                               const struct cs_ranges *ids)
{
    const struct cs_group group = defs->groups.at[comm->group];
    struct cs_ranges ranks = {0}, pids = {0};
    for (uint32_t member = 0; member < group.size; member++) {
        const uint32_t rank = group.ranks[member];
        const uint64_t pid = (uint64_t)CS_MAX(defs->ranks.at[rank].number[CS_RANK_PID], 0);
        if (!cs_ranges_add(&ranks, rank, rank) || !cs_ranges_add(&pids, pid, pid))
            text->failed = true;
    }
    cs_profiler_put_version(text);
    cs_buf_printf(text, "Communicator ID: %" PRIu64, comm_id);
    put_list(text, "\nCalls: ", ids);
    put_list(text, "\nCOMM_WORLD ranks: ", &ranks);
    put_list(text, "\nPIDs: ", &pids);
    cs_buf_printf(text, "\nHostnames:\n");
    for (uint32_t member = 0; member < group.size; member++) {
        const char *host = defs->hosts.at[defs->ranks.at[group.ranks[member]].host];
        cs_buf_printf(text, "\tRank %" PRIu32 ": %.*s\n", member, (int)strcspn(host, "\r\n"), host);
    }
    cs_ranges_free(&ranks);
    cs_ranges_free(&pids);
}

void cs_profiler_put_summary(struct cs_buf *text, const struct cs_defs *defs)
{
    cs_buf_printf(text, "# Summary\nCOMM_WORLD size: %zu\n", defs->ranks.count);
}

void cs_profiler_put_backtrace(struct cs_buf *text, const struct cs_defs *defs, uint32_t site,
                               uint32_t lead, const struct cs_ranges *ids)
{
    const struct cs_site stack = defs->sites.at[site];
    cs_profiler_put_version(text);
    /* The first two frames are the profiler's own. */
    cs_buf_printf(text, "stack trace for %s pid=0\n\n# Trace\n\n[0x0]\n[0x0]\n",
                  cs_defs_property(defs, CS_PROPERTY_COMMAND) ?: "");
    for (uint32_t i = 0; i < stack.depth; i++) {
        const struct cs_frame *frame = &defs->frames.at[stack.first + i];
        cs_buf_printf(text, "%s(%s) [0x%" PRIx64 "]\n", frame->module, frame->function,
                      frame->offset);
    }
    cs_buf_printf(text,
                  "\n# Context 0\n\nCommunicator: 0\nCommunicator rank: 0\n"
                  "COMM_WORLD rank: %" PRIu32,
                  lead);
    put_list(text, "\nCalls: ", ids);
    cs_buf_printf(text, "\n");
}
