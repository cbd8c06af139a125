#include "analyzer/report/show_matrices.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/report/matrix.h"
#include "analyzer/report/tally.h"

/* The most members for which text has the matrix and the displacements, and JSON all arguments. */
enum { TEXT_MATRIX = 16, TEXT_DISPLS = 8, JSON_ARGUMENTS = 256 };

/* Text lists this many of the largest messages, and empty blocks only of a list this short. */
enum { TEXT_MESSAGES = 10, TEXT_BLOCKS = 32 };

enum block_field { COUNTS, TYPE_SIZES, DISPLS, BLOCK_FIELDS };

static void json_matrix(struct cs_out *out, const struct cs_show *show, const char *key,
                        enum cs_direction direction)
{
    if (!show->facts->rows) {
        cs_out_field(out, key, NULL, cs_unknown());
        return;
    }
    const uint32_t size = show->matrix->size;
    uint64_t *cells = CS_NEW(uint64_t, size);
    cs_out_array(out, key);
    for (uint32_t member = 0; member < size && !cs_out_broken(out); member++) {
        const bool known = cs_show_has_row(show, member);
        if (known)
            cs_matrix_expand(show->matrix, member, direction, cells);
        cs_matrix_row_out(out, known ? cells : NULL, size);
    }
    cs_out_close(out);
    free(cells);
}

/* One array for each member, in the order of its blocks. */
static void json_arguments(struct cs_out *out, const struct cs_show *show,
                           enum cs_direction direction, enum block_field field)
{
    static const char *const keys[2][BLOCK_FIELDS] = {
        {"send_counts", "send_type_sizes", "send_displs"},
        {"recv_counts", "recv_type_sizes", "recv_displs"}};
    struct cs_blocks blocks = {0};
    cs_out_array(out, keys[direction][field]);
    for (uint32_t member = 0; member < show->matrix->size; member++) {
        if (!cs_show_blocks(show, member, direction, &blocks) ||
            (field == DISPLS && !blocks.has_displs)) {
            cs_out_field(out, NULL, NULL, cs_unknown());
            continue;
        }
        cs_out_array(out, NULL);
        CS_EACH (b, blocks)
            cs_out_field(out, NULL, NULL,
                         cs_id(field == COUNTS       ? b->count
                               : field == TYPE_SIZES ? b->size
                                                     : b->displ));
        cs_out_close(out);
    }
    cs_out_close(out);
    free(blocks.at);
}

static void write_json(struct cs_out *out, const struct cs_show *show, bool by_rank)
{
    json_matrix(out, show, "send_bytes", CS_SEND);
    json_matrix(out, show, "recv_bytes", CS_RECV);
    if (show->matrix->size > JSON_ARGUMENTS && !by_rank)
        return;
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++)
        for (enum block_field field = COUNTS; field < BLOCK_FIELDS; field++)
            json_arguments(out, show, d, field);
}

static void text_matrix(struct cs_out *out, const struct cs_matrix *matrix)
{
    uint64_t cells[TEXT_MATRIX];
    struct cs_buf columns = {0};
    cs_buf_printf(&columns, "from:from");
    for (uint32_t peer = 0; peer < matrix->size; peer++)
        cs_buf_printf(&columns, "|to:to %" PRIu32, cs_matrix_rank(matrix, peer));
    cs_out_table(out, "matrix", "Bytes sent", cs_buf_text(&columns));
    for (uint32_t member = 0; member < matrix->size; member++) {
        struct cs_value row[TEXT_MATRIX + 1] = {cs_id(cs_matrix_rank(matrix, member))};
        cs_matrix_expand(matrix, member, CS_SEND, cells);
        for (uint32_t peer = 0; peer < matrix->size; peer++)
            row[peer + 1] = cs_if(matrix->rows.at[member].counted, cs_count(cells[peer]));
        cs_out_row(out, row, matrix->size + 1);
    }
    cs_out_table_end(out);
    cs_buf_free(&columns);
}

static void text_largest(struct cs_out *out, const struct cs_show *show)
{
    struct cs_shown_message largest[TEXT_MESSAGES];
    const size_t count = cs_show_largest_messages(show, largest, TEXT_MESSAGES);
    cs_out_table(out, "cells", "Largest messages ('plot' draws the matrix)",
                 "from:from|to:to|bytes:bytes");
    for (size_t i = 0; i < count; i++)
        CS_ROW(out, cs_id(largest[i].from), cs_id(largest[i].to), cs_bytes(largest[i].bytes));
    cs_out_table_end(out);
    cs_more_note(out, show->facts->nonzero, TEXT_MESSAGES, "message", "--table cells");
}

static void text_displacements(struct cs_out *out, const struct cs_show *show,
                               enum cs_direction direction)
{
    struct cs_blocks blocks = {0};
    struct cs_buf line = {0};
    CS_EACH (m, show->members) {
        if (!cs_show_blocks(show, m->member, direction, &blocks) || !blocks.has_displs)
            continue;
        if (!line.count) {
            cs_out_gap(out);
            cs_out_say(out, "%s displacements", direction == CS_SEND ? "Send" : "Receive");
        }
        line.count = 0;
        cs_buf_printf(&line, "  %4" PRIu32 ":", m->rank);
        for (size_t i = 0; i < CS_MIN(blocks.count, TEXT_MATRIX); i++)
            cs_buf_printf(&line, " %8" PRId64, blocks.at[i].displ);
        cs_out_say(out, "%s%s", cs_buf_text(&line), blocks.count > TEXT_MATRIX ? " ..." : "");
    }
    cs_buf_free(&line);
    free(blocks.at);
}

static void write_text(struct cs_out *out, const struct cs_show *show)
{
    const uint32_t size = show->matrix->size;
    if (show->facts->rows && size > TEXT_MATRIX)
        text_largest(out, show);
    else if (show->facts->rows)
        text_matrix(out, show->matrix);
    for (enum cs_direction d = CS_SEND; d <= CS_RECV && size <= TEXT_DISPLS; d++)
        text_displacements(out, show, d);
}

/* Lists every message that is not empty. */
static void csv_cells(struct cs_out *out, const struct cs_show *show)
{
    cs_out_table(out, "cells", NULL, "from|to|bytes");
    for (size_t k = 0; k < show->members.count && !out->muted; k++) {
        const struct cs_shown_member *sender = &show->members.at[k];
        const struct cs_row_spans row = cs_matrix_row(show->matrix, sender->member, CS_SEND);
        CS_EACH (span, row)
            for (uint32_t i = 0; i < span->count; i++)
                CS_ROW(out, cs_id(sender->rank),
                       cs_id(cs_matrix_rank(show->matrix, span->first + i)), cs_bytes(span->bytes));
    }
    cs_out_table_end(out);
}

static void write_side(struct cs_out *out, const struct cs_show *show,
                       const struct cs_shown_member *m, enum cs_direction direction,
                       const struct cs_blocks *blocks)
{
    const bool all_fit = cs_out_rows(out, blocks->count, TEXT_BLOCKS) == blocks->count;
    CS_EACH (block, *blocks) {
        if (!block->count && !all_fit)
            continue;
        const uint32_t peer = cs_show_block_peer(show, m->member, block);
        char checksum[20];
        snprintf(checksum, sizeof checksum, "%016" PRIx64, block->checksum);
        CS_ROW(out, cs_id(m->rank), cs_text(direction == CS_SEND ? "send" : "recv"),
               cs_if(peer != CS_NONE, cs_id(peer)), cs_count(block->count), cs_id(block->size),
               cs_bytes(block->count * block->size), cs_if(blocks->has_displs, cs_id(block->displ)),
               cs_if(blocks->has_checksums, cs_text(checksum)));
    }
}

static void write_blocks(struct cs_out *out, const struct cs_show *show)
{
    struct cs_blocks blocks = {0};
    cs_out_table(
        out, "blocks", "Blocks",
        "rank:rank|direction:direction|peer:peer|count:count|type_size:type size|bytes:bytes|"
        "displacement:displacement|checksum");
    CS_EACH (m, show->members)
        for (enum cs_direction d = CS_SEND; d <= CS_RECV && !out->muted; d++)
            if (cs_show_blocks(show, m->member, d, &blocks))
                write_side(out, show, m, d, &blocks);
    cs_out_table_end(out);
    free(blocks.at);
}

void cs_show_matrices_out(struct cs_out *out, const struct cs_show *show)
{
    const bool by_rank = show->filter->ranks.count;
    if (out->format == CS_JSON)
        write_json(out, show, by_rank);
    else if (out->format == CS_CSV)
        csv_cells(out, show);
    else if (!by_rank)
        write_text(out, show);
    if (out->format == CS_CSV || by_rank)
        write_blocks(out, show);
}
