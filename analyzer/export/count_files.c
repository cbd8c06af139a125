#include "analyzer/export/count_files.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"
#include "formats/profiler/export.h"

static struct cs_cursor *bodies_of(const struct cs_matrix *matrix)
{
    struct cs_cursor *bodies = CS_NEW(struct cs_cursor, matrix->size);
    for (uint32_t member = 0; member < matrix->size; member++)
        bodies[member] = matrix->rows.at[member].body;
    return bodies;
}

static int fail_rows(struct cs_error *err)
{
    return cs_fail(err, "the counts of a call are damaged, or memory is out");
}

int cs_count_files_size(uint32_t op, const struct cs_matrix *matrix, uint64_t *bytes,
                        struct cs_error *err)
{
    struct cs_cursor *bodies = bodies_of(matrix);
    const bool good = cs_profiler_size_rows(bytes, op, CS_SEND, bodies, matrix->size) &&
                      cs_profiler_size_rows(bytes, op, CS_RECV, bodies, matrix->size);
    free(bodies);
    return good ? 0 : fail_rows(err);
}

int cs_count_files_add(struct cs_count_files *files, const struct cs_matrix *matrix, size_t *block,
                       struct cs_error *err)
{
    struct cs_count_block fresh = {.lead = cs_matrix_rank(matrix, 0),
                                   .size = matrix->size,
                                   .bounds = {cs_spool_size(&files->spool)}};
    struct cs_cursor *bodies = bodies_of(matrix);
    bool good = true;
    files->text.count = 0;
    for (enum cs_direction d = CS_SEND; d <= CS_RECV && good; d++) {
        good = cs_profiler_put_rows(&files->text, files->op, d, bodies, matrix->size,
                                    &fresh.type_sizes[d]);
        fresh.bounds[d + 1] = cs_spool_size(&files->spool) + files->text.count;
    }
    free(bodies);
    if (!good)
        return fail_rows(err);
    const uint64_t seed = cs_hash(fresh.type_sizes, sizeof fresh.type_sizes, fresh.lead);
    *block = *(uint64_t *)cs_xalloc(cs_map_at(
        &files->by_hash, cs_hash(files->text.at, files->text.count, seed), files->blocks.count));
    if (*block < files->blocks.count)
        return 0;
    CS_ADD(files->blocks, fresh);
    cs_put_bytes(&files->spool.tail, files->text.at, files->text.count);
    return cs_spool_settle(&files->spool, err);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct cs_count_block *a = left, *b = right;
    return CS_ORDER(a->lead, b->lead) ?: CS_ORDER(a->ids.at->first, b->ids.at->first);
}

/* The blocks from `first` to before `end` are all of one lead's. */
static int write_file(struct cs_count_files *files, const struct cs_count_block *first,
                      const struct cs_count_block *end, enum cs_direction d, uint64_t first_id,
                      struct cs_error *err)
{
    const struct cs_profiler_file file = {
        .kind = d == CS_SEND ? CS_PROFILER_SENDS : CS_PROFILER_RECEIVES, .lead = first->lead};
    struct cs_draft draft;
    if (cs_draft_open(&draft, cs_profiler_path(files->spool.folder, &file).text, err) < 0)
        return -1;
    uint64_t calls = 0;
    for (const struct cs_count_block *b = first; b < end; b++)
        CS_EACH (range, b->ids)
            calls += range->last - range->first + 1;
    struct cs_buf rows = {0};
    int status = 0;
    for (const struct cs_count_block *b = first; b < end && status == 0; b++) {
        const size_t size = b->bounds[d + 1] - b->bounds[d];
        status = cs_spool_read(&files->spool, b->bounds[d], size,
                               cs_xalloc(cs_buf_room(&rows, size)), err);
        const struct cs_profiler_block block = {files->op,
                                                b->size,
                                                b->type_sizes[d],
                                                first_id,
                                                calls,
                                                &b->ids,
                                                cs_cursor_over(rows.at, size)};
        files->text.count = 0;
        cs_profiler_put_block(&files->text, &block);
        cs_xalloc_check(!files->text.failed);
        fwrite(files->text.at, 1, files->text.count, draft.file);
    }
    cs_buf_free(&rows);
    return cs_draft_close(&draft, status, err);
}

static int write_files(struct cs_count_files *files, struct cs_error *err)
{
    uint64_t first_id = UINT64_MAX;
    CS_EACH (block, files->blocks) {
        cs_ranges_sort(&block->ids);
        first_id = CS_MIN(first_id, block->ids.at->first);
    }
    CS_SORT(files->blocks, compare_blocks);
    const struct cs_count_block *blocks = files->blocks.at;
    for (size_t first = 0, end = 0; first < files->blocks.count; first = end) {
        while (end < files->blocks.count && blocks[end].lead == blocks[first].lead)
            end++;
        for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++)
            if (write_file(files, blocks + first, blocks + end, d, first_id, err) < 0)
                return -1;
    }
    return 0;
}

int cs_count_files_close(struct cs_count_files *files, int status, struct cs_error *err)
{
    if (status == 0)
        status = write_files(files, err);
    cs_spool_free(&files->spool);
    CS_EACH (block, files->blocks)
        cs_ranges_free(&block->ids);
    free(files->blocks.at);
    cs_map_free(&files->by_hash);
    cs_buf_free(&files->text);
    return status;
}
