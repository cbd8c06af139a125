#include "analyzer/indexer/indexer.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/indexer/shuffle.h"
#include "analyzer/replay/replay.h"
#include "analyzer/trace/crash.h"
#include "analyzer/trace/find.h"
#include "formats/folder/claim.h"
#include "formats/runtime/symbols.h"

static int compare_pages(const void *a, const void *b)
{
    const struct cs_page_entry *x = a, *y = b;
    const uint64_t left = cs_entry_series(x);
    const uint64_t right = cs_entry_series(y);
    return left != right ? CS_ORDER(left, right) : CS_ORDER(x->first, y->first);
}

static int compare_others(const void *a, const void *b)
{
    const struct cs_noncollective_totals *x = a, *y = b;
    return x->region != y->region ? CS_ORDER(x->region, y->region) : CS_ORDER(x->site, y->site);
}

static void take_others(struct cs_index_head *head, struct cs_cursor in)
{
    for (struct cs_noncollective_totals other; cs_left(&in);) {
        cs_get_numbers(&in, &other, sizeof other);
        CS_ADD(head->others, other);
    }
    CS_SORT(head->others, compare_others);
    size_t kept = 0;
    CS_EACH (other, head->others) {
        struct cs_noncollective_totals *last = kept ? &head->others.at[kept - 1] : NULL;
        if (last && compare_others(last, other) == 0) {
            last->calls += other->calls;
            last->time += other->time;
            last->bytes += other->bytes;
        } else {
            head->others.at[kept++] = *other;
        }
    }
    head->others.count = kept;
}

static void report_unstarted(struct cs_index_head *head, struct cs_cursor in)
{
    CS_ARRAY(uint64_t) ranks = {0};
    while (cs_left(&in))
        CS_ADD(ranks, cs_get(&in));
    CS_SORT(ranks, cs_compare_u64);
    CS_EACH (rank, ranks) {
        cs_buf_printf(&head->flaws, "rank %" PRIu64 " completes a collective that it never started",
                      *rank);
        cs_put_text(&head->flaws, "");
    }
    free(ranks.at);
}

/* Collective. Gathers what the processes have found into rank 0's head. */
static int assemble(const struct cs_team *team, struct cs_collection *collection,
                    struct cs_rank_stats *stats, struct cs_buf *directory,
                    struct cs_index_head *head, struct cs_error *err)
{
    const size_t ranks = head->defs.ranks.count;
    cs_rank_stats_fold(stats, team);
    cs_team_fold(team, CS_FOLD_SUM, (uint64_t *)collection->spans.at,
                 ranks * sizeof *collection->spans.at / sizeof(uint64_t));
    struct cs_buf others = {0}, orders = {0};
    cs_put_numbers(&others, collection->others.at,
                   collection->others.count * sizeof(struct cs_noncollective_totals));
    cs_orders_put(&orders, &collection->orders);
    int status = 0;
    struct cs_buf *const gathered[] = {directory, &others, &orders, &collection->unstarted};
    for (size_t i = 0; i < CS_COUNT(gathered) && status == 0; i++)
        status = cs_team_gather(team, gathered[i], err);
    if (status == 0 && team->rank == 0) {
        struct cs_page_entry page;
        for (struct cs_cursor in = cs_cursor_of(directory); cs_left(&in);) {
            cs_get_numbers(&in, &page, sizeof page);
            CS_ADD(head->pages, page);
        }
        CS_SORT(head->pages, compare_pages);
        for (size_t i = 0; i < ranks; i++) {
            CS_ADD(head->ranks, stats->totals[i]);
            CS_ADD(head->spans, collection->spans.at[i]);
        }
        head->percentiles.at = CS_NEW(struct cs_percentiles, head->percentiles.count = ranks + 1);
        cs_rank_stats_percentiles(stats, head->percentiles.at);
        take_others(head, cs_cursor_of(&others));
        report_unstarted(head, cs_cursor_of(&collection->unstarted));
        cs_orders_get(cs_cursor_of(&orders), &collection->orders);
        cs_orders_report(&collection->orders, &head->flaws);
    }
    cs_buf_free(&others);
    cs_buf_free(&orders);
    return status;
}

static int analyze(const struct cs_team *team, struct cs_part_writer *part,
                   struct cs_collection *collection, struct cs_index_head *head,
                   struct cs_error *err)
{
    struct cs_rank_stats stats = cs_rank_stats_create((uint32_t)head->defs.ranks.count);
    struct cs_page_builder builder = {.defs = &head->defs, .part = part, .stats = &stats};
    struct cs_buf directory = {0};
    int status = cs_shuffle(team, collection, &builder, &directory, err);
    cs_page_builder_free(&builder);
    if ((status = cs_team_agree(team, status, err)) == 0)
        status = assemble(team, collection, &stats, &directory, head, err);
    cs_buf_free(&directory);
    cs_rank_stats_free(&stats);
    return status;
}

/* Collective. Reads the archive, writes this process's part, and completes rank 0's head. */
static int write_part(const struct cs_team *team, const char *anchor, const char *folder,
                      bool strict, struct cs_index_head *head, struct cs_error *err)
{
    struct cs_reader *reader = cs_reader_open(team, anchor, strict, &head->defs, err);
    if (!reader)
        return -1;
    struct cs_part_writer part = {0};
    struct cs_message_writer messages = cs_message_writer_create(&head->defs, &part, team->rank);
    const struct cs_message_sink sink = cs_message_writer_sink(&messages);
    struct cs_collection collection = {.segments.folder = folder,
                                       .descriptions.folder = folder,
                                       .recording.spool.folder = folder,
                                       .transfers = &messages};
    int status =
        cs_team_agree(team, cs_part_open(&part, folder, head->generation, team->rank, err), err);
    if (status == 0)
        status = cs_collect(team, reader, &head->defs, &collection, err);
    cs_reader_close(reader);
    if (status == 0)
        status = analyze(team, &part, &collection, head, err);
    if (status == 0)
        status = cs_replay_run(team, &head->defs, &collection.recording, &sink, &head->replay, err);
    if ((status = cs_team_agree(team, status, err)) == 0)
        status = cs_message_writer_finish(&messages, team, head, err);
    if (part.draft.file)
        status = cs_draft_close(&part.draft, status, err);
    cs_message_writer_free(&messages);
    cs_collection_free(&collection);
    return cs_team_agree(team, status, err);
}

int cs_index_build(const struct cs_team *team, const char *anchor, const char *folder,
                   uint64_t stamp, bool strict, struct cs_error *err)
{
    struct cs_index_head head = {.stamp = stamp, .generation = cs_fresh_id()};
    cs_team_copy(team, &head.generation, sizeof head.generation);
    cs_trace_guard(anchor);
    int status = write_part(team, anchor, folder, strict, &head, err);
    if (status == 0 && team->rank == 0) /* for sites that the archive has no names for */
        cs_symbols_look_up(&head.defs);
    if (status == 0 && team->rank == 0)
        status = cs_index_publish(folder, &head, err);
    if (status < 0 && err->text[0] != '/')
        cs_error_prefix(err, "%s", anchor);
    status = cs_team_agree(team, status, err);
    cs_part_settle(folder, head.generation, team->rank, status);
    cs_index_head_free(&head);
    cs_trace_guard(NULL);
    return status;
}
