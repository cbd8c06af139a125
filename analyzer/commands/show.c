/* `collscope show`: all about one call. */
#include "analyzer/analysis/clocks.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_MATRIX = 16, TEXT_DISPLS = 8, TEXT_MEMBERS = 32, JSON_BLOCKS = 256, TOP_CELLS = 10 };

static const struct cs_option options[] = {
    {"rank", 0, "RANGES", "only these world ranks, with their counts and displacements"},
    {"no-matrix", 0, NULL, "leave the matrices out"},
    {0},
};

struct showing {
    const struct cs_request *q;
    const struct cs_page *page;
    const struct cs_instance *call;
    const struct cs_facts *facts;
    const struct cs_matrix *matrix;
    struct cs_members members;
    bool by_rank;
    struct cs_blocks blocks;
};

static bool is_chosen(const struct showing *s, uint32_t member)
{
    return cs_filter_takes_rank(s->q->query->filter, cs_matrix_rank(s->matrix, member));
}

static void write_site(const struct showing *s)
{
    const struct cs_defs *defs = s->q->query->defs;
    const uint32_t site = cs_call_shape_site(&s->page->shapes.at[s->call->shape]);
    cs_out_field(s->q->out, "site", "site",
                 cs_if(site != CS_NONE, cs_text(cs_site_text(defs, site).text)));
    cs_out_array(s->q->out, "stack");
    for (uint32_t i = 0; site < defs->sites.count && i < defs->sites.at[site].depth; i++)
        cs_out_field(s->q->out, NULL, i ? "  called from" : NULL,
                     cs_text(cs_frame_text(&defs->frames.at[defs->sites.at[site].first + i]).text));
    cs_out_close(s->q->out);
}

static void write_facts(const struct showing *s)
{
    struct cs_out *out = s->q->out;
    const struct cs_defs *defs = s->q->query->defs;
    const struct cs_facts *facts = s->facts;
    const struct cs_page_entry *entry = s->page->entry;
    uint32_t root = CS_NONE;
    for (uint32_t member = 0; member < s->matrix->size && root == CS_NONE; member++)
        root = cs_matrix_root(s->matrix, member);
    const bool has_matrix = facts->class != CS_CLASS_NONE;
    cs_out_field(out, "id", "call", cs_text(cs_call_id(defs, entry, s->call->number).text));
    cs_out_field(out, "op", NULL, cs_text(cs_ops[entry->op].name));
    cs_out_field(out, "number", NULL, cs_id(s->call->number));
    cs_out_field(out, "comm", NULL, cs_text(s->matrix->comm->id));
    cs_out_field(out, "comm_name", NULL, cs_text(s->matrix->comm->name));
    cs_out_say(out, "%-18s %s, ranks %s", s->matrix->split ? "intercommunicator" : "communicator",
               cs_comm_text(defs, entry->comm).text, cs_comm_ranks_text(defs, entry->comm).text);
    cs_out_field(out, "size", NULL, cs_id(s->matrix->size));
    cs_out_field(out, "first_group_size", NULL, cs_if(s->matrix->split, cs_id(s->matrix->split)));
    cs_out_field(out, "root", NULL, cs_if(root != CS_NONE, cs_id(root)));
    if (root != CS_NONE)
        cs_out_field(out, "root_rank", "root", cs_id(cs_matrix_rank(s->matrix, root)));
    write_site(s);
    cs_out_field(out, "class", NULL, cs_text(cs_class_names[facts->class]));
    cs_out_field(out, "label", NULL, cs_text(cs_label_names[facts->label]));
    if (has_matrix)
        cs_out_say(out, "%-18s %s", "class", cs_class_text(facts->class, facts->label).text);
    cs_out_field(out, "pattern", "pattern", cs_text(cs_pattern_id(facts->pattern).text));
    cs_out_field(out, "bytes", has_matrix ? "bytes" : NULL,
                 cs_bytes_value(facts->flags, facts->bytes));
    cs_out_field(out, "reduced_bytes",
                 facts->payload || facts->flags & CS_NO_PAYLOAD ? "bytes reduced" : NULL,
                 cs_payload_value(facts->flags, facts->payload));
    cs_out_field(out, "in_place", facts->flags & CS_IN_PLACE ? "in place" : NULL,
                 cs_if(!defs->foreign, cs_flag(!!(facts->flags & CS_IN_PLACE))));
    cs_out_field(out, "commutative", NULL,
                 cs_if(facts->payload, cs_flag(!(facts->flags & CS_NONCOMMUTATIVE))));
    cs_out_field(out, "complete", NULL,
                 cs_flag(facts->present == s->matrix->size && !facts->inside));
    cs_out_field(out, "start_s", "start",
                 cs_if(!(facts->flags & CS_UNPLACED), cs_stamp(s->call->start)));
    cs_out_field(out, "duration_s", "duration", cs_time_value(facts->flags, s->call->span));
    cs_totals_out(out, &s->call->totals, facts->flags);
    cs_counts_note(s->q->out, s->q->query->defs);
    cs_clock_out(s->q->query->index, out);
}

static void json_matrix(struct showing *s, const char *key, enum cs_direction direction)
{
    struct cs_out *out = s->q->out;
    uint64_t *cells = CS_NEW(uint64_t, s->matrix->size);
    cs_out_array(out, key);
    for (uint32_t member = 0; member < s->matrix->size && !cs_out_broken(out); member++) {
        if (!s->matrix->rows.at[member].counted || !is_chosen(s, member)) {
            cs_out_field(out, NULL, NULL, cs_unknown());
            continue;
        }
        cs_matrix_expand(s->matrix, member, direction, cells);
        cs_out_array(out, NULL);
        for (uint32_t peer = 0; peer < s->matrix->size; peer++)
            cs_out_field(out, NULL, NULL, cs_bytes(cells[peer]));
        cs_out_close(out);
    }
    cs_out_close(out);
    free(cells);
}

static bool load_blocks(struct showing *s, uint32_t member, enum cs_direction direction)
{
    const struct cs_row *row = &s->matrix->rows.at[member];
    return row->counted && is_chosen(s, member) &&
           cs_side_blocks(cs_body_side(row->body, direction), &s->blocks);
}

/* A member's arguments, in the order of its blocks. */
static void json_arguments(struct showing *s)
{
    enum { COUNTS, SIZES, DISPLS, COLUMNS };
    static const char *const keys[2][COLUMNS] = {{"send_counts", "send_type_sizes", "send_displs"},
                                                 {"recv_counts", "recv_type_sizes", "recv_displs"}};
    struct cs_out *out = s->q->out;
    for (size_t k = 0; k < 2 * COLUMNS; k++) {
        const size_t column = k % COLUMNS;
        cs_out_array(out, keys[k / COLUMNS][column]);
        for (uint32_t member = 0; member < s->matrix->size; member++) {
            if (!load_blocks(s, member, k / COLUMNS) ||
                (column == DISPLS && !s->blocks.has_displs)) {
                cs_out_field(out, NULL, NULL, cs_unknown());
                continue;
            }
            cs_out_array(out, NULL);
            CS_EACH (b, s->blocks)
                cs_out_field(out, NULL, NULL,
                             cs_id(column == COUNTS  ? b->count
                                   : column == SIZES ? b->size
                                                     : b->displ));
            cs_out_close(out);
        }
        cs_out_close(out);
    }
}

static void text_matrix(const struct showing *s)
{
    const struct cs_matrix *matrix = s->matrix;
    uint64_t cells[TEXT_MATRIX];
    struct cs_buf columns = {0};
    cs_buf_printf(&columns, "from:from");
    for (uint32_t peer = 0; peer < matrix->size; peer++)
        cs_buf_printf(&columns, "|to:to %" PRIu32, cs_matrix_rank(matrix, peer));
    cs_out_table(s->q->out, "matrix", "Bytes sent", cs_buf_text(&columns));
    for (uint32_t member = 0; member < matrix->size; member++) {
        struct cs_value row[TEXT_MATRIX + 1] = {cs_id(cs_matrix_rank(matrix, member))};
        cs_matrix_expand(matrix, member, CS_SEND, cells);
        for (uint32_t peer = 0; peer < matrix->size; peer++)
            row[peer + 1] = cs_if(matrix->rows.at[member].counted, cs_count(cells[peer]));
        cs_out_row(s->q->out, row, matrix->size + 1);
    }
    cs_out_table_end(s->q->out);
    cs_buf_free(&columns);
}

static void text_displacements(struct showing *s, enum cs_direction direction)
{
    struct cs_buf line = {0};
    for (uint32_t member = 0; member < s->matrix->size; member++) {
        if (!load_blocks(s, member, direction) || !s->blocks.has_displs)
            continue;
        if (!line.count) {
            cs_out_gap(s->q->out);
            cs_out_say(s->q->out, "%s displacements", direction == CS_SEND ? "Send" : "Receive");
        }
        line.count = 0;
        cs_buf_printf(&line, "  %4" PRIu32 ":", cs_matrix_rank(s->matrix, member));
        for (size_t i = 0; i < CS_MIN(s->blocks.count, TEXT_MATRIX); i++)
            cs_buf_printf(&line, " %8" PRId64, s->blocks.at[i].displ);
        cs_out_say(s->q->out, "%s%s", cs_buf_text(&line),
                   s->blocks.count > TEXT_MATRIX ? " ..." : "");
    }
    cs_buf_free(&line);
}

struct cell {
    uint64_t bytes;
    uint32_t from, to;
};

/* Text shows the largest of them, and CSV all that are not zero. */
static void write_cells(const struct showing *s)
{
    struct cs_out *out = s->q->out;
    struct cell top[TOP_CELLS + 1] = {0};
    cs_out_table(out, "cells", "Largest messages ('plot' draws the matrix)",
                 "from:from|to:to|bytes:bytes");
    for (uint32_t member = 0; member < s->matrix->size && !out->muted; member++) {
        const struct cs_row_spans row = cs_matrix_row(s->matrix, member, CS_SEND);
        for (size_t k = 0; k < row.count && is_chosen(s, member); k++) {
            for (uint32_t i = 0; i < cs_out_rows(out, row.at[k].count, TOP_CELLS); i++) {
                const struct cell cell = {row.at[k].bytes, cs_matrix_rank(s->matrix, member),
                                          cs_matrix_rank(s->matrix, row.at[k].first + i)};
                size_t place = TOP_CELLS;
                for (; place && top[place - 1].bytes < cell.bytes; place--)
                    top[place] = top[place - 1];
                top[place] = cell;
                if (out->format != CS_TEXT)
                    CS_ROW(out, cs_id(cell.from), cs_id(cell.to), cs_bytes(cell.bytes));
            }
        }
    }
    for (size_t i = 0; out->format == CS_TEXT && i < TOP_CELLS && top[i].bytes; i++)
        CS_ROW(out, cs_id(top[i].from), cs_id(top[i].to), cs_bytes(top[i].bytes));
    cs_out_table_end(out);
    cs_more_note(out, s->facts->nonzero, TOP_CELLS, "message", "--table cells");
}

static void write_blocks(struct showing *s)
{
    struct cs_out *out = s->q->out;
    cs_out_table(
        out, "blocks", "Blocks",
        "rank:rank|direction:direction|peer:peer|count:count|type_size:type size|bytes:bytes|"
        "displacement:displacement|checksum");
    for (uint32_t k = 0; k < 2 * s->matrix->size && !out->muted; k++) {
        const struct cs_peers peers = cs_matrix_peers(s->matrix, k / 2);
        if (!load_blocks(s, k / 2, k % 2))
            continue;
        CS_EACH (block, s->blocks) {
            const bool somebody = block->peer >= 0 && block->peer < peers.count;
            char checksum[20];
            snprintf(checksum, sizeof checksum, "%016" PRIx64, block->checksum);
            if (block->count || s->blocks.count <= TEXT_MEMBERS || out->format != CS_TEXT)
                CS_ROW(
                    out, cs_id(cs_matrix_rank(s->matrix, k / 2)), cs_text(k % 2 ? "recv" : "send"),
                    somebody ? cs_id(cs_matrix_rank(s->matrix, peers.first + (uint32_t)block->peer))
                             : cs_unknown(),
                    cs_count(block->count), cs_id(block->size),
                    cs_bytes(block->count * block->size),
                    cs_if(s->blocks.has_displs, cs_id(block->displ)),
                    cs_if(s->blocks.has_checksums, cs_text(checksum)));
        }
    }
    cs_out_table_end(out);
}

static void write_matrices(struct showing *s)
{
    const enum cs_format format = s->q->out->format;
    const uint32_t size = s->matrix->size;
    const bool known = s->facts->cells;
    if (format == CS_JSON) {
        for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
            const char *key = d == CS_SEND ? "send_bytes" : "recv_bytes";
            if (known)
                json_matrix(s, key, d);
            else
                cs_out_field(s->q->out, key, NULL, cs_unknown());
        }
        if (size <= JSON_BLOCKS || s->by_rank)
            json_arguments(s);
    }
    if (format == CS_CSV || (format == CS_TEXT && known && !s->by_rank && size > TEXT_MATRIX))
        write_cells(s);
    else if (format == CS_TEXT && known && !s->by_rank)
        text_matrix(s);
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++)
        if (format == CS_TEXT && !s->by_rank && size <= TEXT_DISPLS)
            text_displacements(s, d);
    if (format == CS_CSV || s->by_rank)
        write_blocks(s);
}

static void write_member(const struct showing *s, uint32_t member)
{
    const struct cs_member *m = &s->members.at[member];
    const struct cs_role_in_call *role = &s->members.partners->members[member];
    const struct cs_defs *defs = s->q->query->defs;
    const uint64_t flags = s->facts->flags | (m->totals.calls ? 0 : CS_NO_TIMES);
    const bool entered = m->present && !(s->facts->flags & CS_UNPLACED);
    const bool sized = m->present && s->facts->class != CS_CLASS_NONE &&
                       (defs->foreign || s->matrix->rows.at[member].counted);
    const uint64_t transfer = cs_transfer(&m->totals);
    const uint64_t own = cs_matrix_cell(s->matrix, member, CS_RECV, member);
    const uint64_t arrived = cs_timed_bytes(s->matrix->op, role->received - own);
    CS_ROW(s->q->out, cs_id(member), cs_id(role->rank),
           cs_text(defs->hosts.at[defs->ranks.at[role->rank].host]),
           cs_text(!m->present       ? "not recorded"
                   : m->times.inside ? "never returned"
                                     : "done"),
           cs_if(entered, cs_stamp(m->times.entry)),
           cs_if(entered && m->totals.calls, cs_stamp(m->times.exit)),
           cs_if(entered, cs_ns(m->lateness)), cs_time_value(flags, m->totals.time),
           cs_wait_value(flags, m->totals.wait),
           m->totals.wait ? cs_id(cs_matrix_rank(s->matrix, m->culprit)) : cs_unknown(),
           cs_wait_value(flags, m->totals.overlap), cs_wait_value(flags, m->totals.tool),
           cs_wait_value(flags, transfer), cs_if(sized, cs_bytes(role->sent)),
           cs_if(sized, cs_bytes(role->received)),
           cs_if(entered, cs_rate(cs_bandwidth(role->away, transfer))),
           cs_if(entered && !defs->foreign, cs_rate(cs_bandwidth(arrived, transfer))),
           cs_if(role->site != CS_NONE, cs_text(cs_site_text(defs, role->site).text)));
}

static int compare_lateness(const void *a, const void *b, void *members)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    const struct cs_member *m = members;
    return m[x].lateness != m[y].lateness ? CS_ORDER(m[y].lateness, m[x].lateness) : CS_ORDER(x, y);
}

static void write_members(const struct showing *s)
{
    CS_ARRAY(uint32_t) chosen = {0};
    for (uint32_t member = 0; member < s->matrix->size; member++)
        if (is_chosen(s, member))
            CS_ADD(chosen, member);
    const size_t rows =
        s->by_rank ? chosen.count : cs_out_rows(s->q->out, chosen.count, TEXT_MEMBERS);
    if (rows < chosen.count)
        qsort_r(chosen.at, chosen.count, sizeof *chosen.at, compare_lateness,
                (void *)s->members.at);
    cs_out_table(
        s->q->out, "ranks", rows < chosen.count ? "The latest ranks" : "",
        "member|rank:rank|host:host|state:state|entry_s|exit_s|lateness_s:lateness|time_s:time|"
        "wait_s:wait|waited_for:for|overlap_s:overlap|tool_s|transfer_s:transfer|sent_bytes:sent|"
        "received_bytes:received|bandwidth:bandwidth|recv_bandwidth|site");
    for (size_t i = 0; i < rows; i++)
        write_member(s, chosen.at[i]);
    cs_out_table_end(s->q->out);
    cs_more_note(s->q->out, chosen.count, rows, "rank", "--rank or --csv");
    free(chosen.at);
}

static int show(const struct cs_request *q, struct cs_page *page, struct cs_error *err)
{
    const struct cs_instance *call = page->calls.at;
    const struct cs_call_shape *shape = &page->shapes.at[call->shape];
    struct showing s = {.q = q,
                        .page = page,
                        .call = call,
                        .facts = &shape->facts,
                        .by_rank = q->query->filter->ranks.count};
    if (s.by_rank && !q->query->filter->rank_comms[page->entry->comm])
        return cs_fail(err, "--rank: the call's communicator has only the ranks %s",
                       cs_comm_ranks_text(q->query->defs, page->entry->comm).text);
    if (cs_page_members(q->query->index, page, call, &s.members, err) < 0 ||
        !(s.matrix = cs_page_matrix(q->query->index, page, shape, err)))
        return -1;
    write_facts(&s);
    if (!cs_args_text(q->args, "no-matrix"))
        write_matrices(&s);
    write_members(&s);
    free(s.blocks.at);
    return 0;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct cs_page page = {0};
    const int status = cs_page_find(q->query->index, q->args->words.at[1], &page, err) < 0
                           ? -1
                           : show(q, &page, err);
    cs_page_free(&page);
    return status;
}

const struct cs_command cs_command_show = {
    .name = "show",
    .usage = "TRACE CALL",
    .summary = "show one call: its matrix, class, site and each rank's times",
    .least_words = 2,
    .most_words = 2,
    .options = {options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
