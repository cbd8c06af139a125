#include "formats/profiler/export.h"

#include "formats/base/hash.h"

/* Faster than printf, which matters for the counts. */
static void put_count(struct cs_buf *text, uint64_t count)
{
    char digits[24], *at = digits + sizeof digits;
    *--at = ' ';
    do
        *--at = (char)('0' + count % 10);
    while (count /= 10);
    cs_put_bytes(text, at, (size_t)(digits + sizeof digits - at));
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
    uint32_t width;
    uint64_t type_size, *counts;
    struct cs_blocks blocks;
    CS_ARRAY(struct distinct_row) distinct;
};

static bool load_blocks(struct rows *rows, uint32_t member)
{
    return cs_side_blocks(cs_body_side(rows->bodies[member], rows->direction), &rows->blocks);
}

static bool load_counts(struct rows *rows, uint32_t member)
{
    if (!load_blocks(rows, member))
        return false;
    memset(rows->counts, 0, rows->width * sizeof *rows->counts);
    CS_EACH (block, rows->blocks)
        if ((uint64_t)block->peer < rows->width)
            rows->counts[block->peer] =
                (uint64_t)block->count *
                ((uint64_t)block->size == rows->type_size ? 1 : block->size / rows->type_size);
    return true;
}

static bool find_type_size(struct rows *rows, uint32_t size)
{
    for (uint32_t member = 0; member < size; member++) {
        if (!load_blocks(rows, member))
            return false;
        CS_EACH (block, rows->blocks)
            if ((uint64_t)block->size != rows->type_size)
                rows->type_size = common_divisor(rows->type_size, (uint64_t)block->size);
    }
    rows->type_size = CS_MAX(rows->type_size, 1); /* its tools refuse 0 */
    return true;
}

static bool merge_rows(struct rows *rows, uint32_t size)
{
    struct cs_map by_hash = {0};
    bool good = true;
    for (uint32_t member = 0; member < size && good; member++) {
        const uint64_t *index = NULL;
        if (load_counts(rows, member))
            index =
                cs_map_at(&by_hash, cs_hash(rows->counts, rows->width * sizeof *rows->counts, 0),
                          rows->distinct.count);
        good = index &&
               (*index < rows->distinct.count ||
                CS_PUSH(rows->distinct, (struct distinct_row){.member = member})) &&
               cs_ranges_add(&rows->distinct.at[*index].ranks, member, member);
    }
    cs_map_free(&by_hash);
    return good;
}

bool cs_profiler_put_rows(struct cs_buf *text, uint32_t op, enum cs_direction direction,
                          const struct cs_cursor *bodies, uint32_t size, uint64_t *type_size)
{
    struct rows rows = {
        .direction = direction, .bodies = bodies, .width = cs_profiler_width(op, direction, size)};
    rows.counts = calloc(rows.width + 1, sizeof *rows.counts);
    bool good = rows.counts && find_type_size(&rows, size) && merge_rows(&rows, size);
    CS_EACH (row, rows.distinct) {
        good = good && load_counts(&rows, row->member);
        put_list(text, "Rank(s) ", &row->ranks);
        cs_buf_printf(text, ": ");
        for (uint32_t i = 0; i < rows.width && good; i++)
            put_count(text, rows.counts[i]);
        cs_buf_printf(text, "\n");
        cs_ranges_free(&row->ranks);
    }
    *type_size = rows.type_size;
    free(rows.counts);
    free(rows.blocks.at);
    free(rows.distinct.at);
    return good && !text->failed;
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
