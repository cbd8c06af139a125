#include "analyzer/export/profiler.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/export/call_ids.h"
#include "analyzer/export/count_files.h"
#include "analyzer/export/profiler_size.h"
#include "formats/base/hash.h"
#include "formats/profiler/export.h"

/* The calls that a lead made from one site. */
struct stack_calls {
    uint32_t lead, site;
    struct cs_ranges ids;
};

/* The export of one collective. */
struct exporter {
    const struct cs_query *query;
    uint32_t op;
    struct cs_profiler_op_result result;
    struct cs_call_ids ids;
    uint64_t *comm_ids; /* by communicator; its position among its lead's, by first call */
    struct cs_count_files counts;
    struct cs_map blocks; /* by communicator and shape */
    struct cs_buf text;
    bool restoring; /* it writes the summary and the stacks too */
    CS_ARRAY(struct stack_calls) stacks;
    struct cs_map stacks_by_key; /* by lead and site */

    /* of the communicator at hand */
    uint64_t comm;
    struct cs_ranges comm_calls;
    struct cs_draft timings[2]; /* durations and barrier times; opened when first needed */
};

static struct cs_path comm_path(const struct exporter *e, enum cs_profiler_kind kind)
{
    const struct cs_defs *defs = e->query->defs;
    const struct cs_profiler_file file = {.kind = kind,
                                          .op = e->op,
                                          .lead = cs_comm_rank(defs, &defs->comms.at[e->comm], 0),
                                          .comm = e->comm_ids[e->comm]};
    return cs_profiler_path(e->result.folder.text, &file);
}

static int finish_comm(struct exporter *e, int status, struct cs_error *err)
{
    const struct cs_defs *defs = e->query->defs;
    for (size_t i = 0; i < CS_COUNT(e->timings); i++) {
        if (e->timings[i].file)
            status = cs_draft_close(&e->timings[i], status, err);
        e->timings[i].file = NULL;
    }
    if (status == 0 && e->comm_calls.count &&
        cs_profiler_can_locate(defs, &defs->comms.at[e->comm])) {
        e->text.count = 0;
        cs_ranges_sort(&e->comm_calls);
        cs_profiler_put_locations(&e->text, defs, &defs->comms.at[e->comm], e->comm_ids[e->comm],
                                  &e->comm_calls);
        cs_xalloc_check(!e->text.failed);
        status =
            cs_write_file(comm_path(e, CS_PROFILER_LOCATIONS).text, e->text.at, e->text.count, err);
    }
    e->comm_calls.count = 0;
    return status;
}

static int append_times(struct exporter *e, enum cs_profiler_kind kind, uint64_t id,
                        const uint64_t *ns, uint32_t size, struct cs_error *err)
{
    struct cs_draft *draft = &e->timings[kind == CS_PROFILER_BARRIERS];
    e->text.count = 0;
    if (!draft->file) {
        if (cs_draft_open(draft, comm_path(e, kind).text, err) < 0)
            return -1;
        cs_profiler_put_version(&e->text);
    }
    cs_profiler_put_times(&e->text, id, ns, size);
    cs_xalloc_check(!e->text.failed);
    fwrite(e->text.at, 1, e->text.count, draft->file);
    return 0;
}

/* "Late arrival" is what a barrier before the call would have taken: the wait for the last rank. */
static int write_times(struct exporter *e, struct cs_page *page, const struct cs_indexed_call *call,
                       uint64_t id, struct cs_error *err)
{
    const struct cs_matrix_summary *facts = &page->shapes.at[call->shape].facts;
    if (facts->flags & CS_NO_TIMES)
        return 0;
    const struct cs_member *members = cs_page_times(e->query->index, page, call, err);
    if (!members)
        return -1;
    uint64_t *ns = CS_NEW(uint64_t, page->size), last = 0;
    bool finished = true;
    for (uint32_t m = 0; m < page->size; m++) {
        ns[m] = members[m].times.exit - members[m].times.entry;
        last = CS_MAX(last, members[m].times.entry);
        finished = finished && !members[m].times.inside;
    }
    int status = finished ? append_times(e, CS_PROFILER_DURATIONS, id, ns, page->size, err) : 0;
    for (uint32_t m = 0; m < page->size; m++)
        ns[m] = last - members[m].times.entry;
    if (status == 0 && !(facts->flags & CS_NO_ENTRY))
        status = append_times(e, CS_PROFILER_BARRIERS, id, ns, page->size, err);
    free(ns);
    return status;
}

static int add_counts(struct exporter *e, const struct cs_page *page,
                      const struct cs_call_shape *shape, uint64_t id, struct cs_error *err)
{
    if (shape->facts.flags & CS_NO_COUNTS) {
        e->result.uncounted++;
        return 0;
    }
    const uint64_t key = cs_hash_number(shape->facts.key, e->comm);
    uint64_t *known = cs_xalloc(cs_map_at(&e->blocks, key, UINT64_MAX));
    if (*known == UINT64_MAX) {
        const struct cs_matrix *matrix = cs_page_matrix(e->query->index, page, shape, err);
        size_t block;
        if (!matrix || cs_count_files_add(&e->counts, matrix, &block, err) < 0)
            return -1;
        *known = block;
    }
    cs_xalloc_check(cs_ranges_add(&e->counts.blocks.at[*known].ids, id, id));
    return 0;
}

static void add_stack(struct exporter *e, uint32_t site, uint64_t id)
{
    const struct cs_defs *defs = e->query->defs;
    const uint32_t lead = cs_comm_rank(defs, &defs->comms.at[e->comm], 0);
    const uint64_t *place =
        cs_xalloc(cs_map_at(&e->stacks_by_key, (uint64_t)lead << 32 | site, e->stacks.count));
    if (*place == e->stacks.count)
        CS_ADD(e->stacks, (struct stack_calls){.lead = lead, .site = site});
    cs_xalloc_check(cs_ranges_add(&e->stacks.at[*place].ids, id, id));
}

static int write_text(struct exporter *e, struct cs_profiler_file file, struct cs_error *err)
{
    file.op = e->op;
    cs_xalloc_check(!e->text.failed);
    return cs_write_file(cs_profiler_path(e->result.folder.text, &file).text, e->text.at,
                         e->text.count, err);
}

static int write_summary_and_stacks(struct exporter *e, struct cs_error *err)
{
    e->text.count = 0;
    cs_profiler_put_summary(&e->text, e->query->defs);
    int status = write_text(e, (struct cs_profiler_file){.kind = CS_PROFILER_SUMMARY}, err);
    for (size_t i = 0; i < e->stacks.count && status == 0; i++) {
        const struct stack_calls *stack = &e->stacks.at[i];
        e->text.count = 0;
        cs_profiler_put_backtrace(&e->text, e->query->defs, stack->site, stack->lead, &stack->ids);
        status = write_text(e,
                            (struct cs_profiler_file){
                                .kind = CS_PROFILER_BACKTRACE, .lead = stack->lead, .number = i},
                            err);
    }
    return status;
}

static int export_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct exporter *e = data;
    if (page->entry->comm != e->comm && finish_comm(e, 0, err) < 0)
        return -1;
    e->comm = page->entry->comm;
    const bool inter = e->query->defs->comms.at[e->comm].second != CS_NONE;
    CS_EACH (call, page->calls) {
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        const struct cs_call_id *id = cs_call_id_of(&e->ids, e->comm, call->number);
        if (inter || !id || shape->facts.present < page->size) {
            e->result.left_out++;
            continue;
        }
        if (!e->result.calls++ && cs_make_folder(e->result.folder.text, err) < 0)
            return -1;
        cs_xalloc_check(cs_ranges_add(&e->comm_calls, id->id, id->id));
        if (e->restoring && cs_call_shape_site(shape) != CS_NONE)
            add_stack(e, cs_call_shape_site(shape), id->id);
        if (add_counts(e, page, shape, id->id, err) < 0 ||
            write_times(e, page, call, id->id, err) < 0)
            return -1;
    }
    return 0;
}

static int compare_by_id(const void *a, const void *b)
{
    return CS_ORDER(((const struct cs_call_id *)a)->id, ((const struct cs_call_id *)b)->id);
}

static void number_comms(struct exporter *e)
{
    const struct cs_defs *defs = e->query->defs;
    struct cs_call_ids firsts = {0};
    CS_EACH (id, e->ids)
        if (id == e->ids.at || id[-1].comm != id->comm)
            CS_ADD(firsts, *id);
    CS_SORT(firsts, compare_by_id);
    uint64_t *led = CS_NEW(uint64_t, defs->ranks.count);
    e->comm_ids = CS_NEW(uint64_t, defs->comms.count);
    CS_EACH (first, firsts)
        e->comm_ids[first->comm] = led[cs_comm_rank(defs, &defs->comms.at[first->comm], 0)]++;
    free(led);
    free(firsts.at);
}

static int export_op(struct exporter *e, struct cs_error *err)
{
    const enum cs_op op = cs_profiler_ops[e->op];
    struct cs_filter filter;
    if (!cs_filter_only_op(e->query->filter, op, &filter))
        return 0;
    e->counts = (struct cs_count_files){.spool.folder = e->result.folder.text, .op = e->op};
    int status = cs_call_ids_find(e->query->index, op, &e->ids, err);
    number_comms(e);
    if (status == 0)
        status = cs_index_scan(e->query->index, &filter, CS_WITH_CALLS, export_page, e, err);
    status = cs_count_files_close(&e->counts, finish_comm(e, status, err), err);
    if (status == 0 && e->restoring && e->result.calls)
        status = write_summary_and_stacks(e, err);
    CS_EACH (stack, e->stacks)
        cs_ranges_free(&stack->ids);
    free(e->stacks.at);
    cs_map_free(&e->stacks_by_key);
    free(e->ids.at);
    free(e->comm_ids);
    cs_map_free(&e->blocks);
    cs_buf_free(&e->text);
    cs_ranges_free(&e->comm_calls);
    return status;
}

struct cs_path cs_profiler_subfolder(const char *folder, uint32_t op)
{
    return cs_path("%s/%s", folder, cs_ops[cs_profiler_ops[op]].name);
}

static int restore_all(struct cs_index *index, void *folder, struct cs_error *err)
{
    const struct cs_filter all = {0};
    const struct cs_query query = {index, index->defs, &all};
    int status = 0;
    for (uint32_t op = 0; op < CS_PROFILER_OPS && status == 0; op++) {
        struct exporter e = {.query = &query,
                             .op = op,
                             .result.folder = cs_profiler_subfolder(*(const char **)folder, op),
                             .restoring = true};
        status = export_op(&e, err);
    }
    return status;
}

int cs_restore_dataset(const char *trace, const char *folder, struct cs_error *err)
{
    struct cs_index *index = cs_index_open(&CS_TEAM_ALONE, trace, CS_REUSE, err);
    const int status = index ? cs_index_run(&CS_TEAM_ALONE, &index, restore_all, &folder, err) : -1;
    cs_index_close(index);
    return status;
}

int cs_export_profiler(const struct cs_query *query, const char *folder,
                       struct cs_profiler_result *result, struct cs_error *err)
{
    *result = (struct cs_profiler_result){.folder = folder};
    for (uint32_t op = 0; op < CS_PROFILER_OPS; op++) {
        struct exporter e = {.query = query, .op = op};
        e.result.folder = result->calls ? cs_profiler_subfolder(folder, op) : cs_path("%s", folder);
        if (export_op(&e, err) < 0)
            return -1;
        result->ops[op] = e.result;
        result->calls += e.result.calls;
    }
    if (!result->calls)
        return cs_fail(err, "%s: no alltoallv, alltoall or allgatherv call to export",
                       query->index->anchor.text);
    return 0;
}

static int check_unused(const char *folder, struct cs_error *err)
{
    struct cs_profiler_files files = {0};
    const int status = cs_exists(folder) ? cs_profiler_list(folder, &files, err) : 0;
    free(files.at);
    return files.count ? cs_fail(err, "%s holds a data set already; name another folder", folder)
                       : status;
}

int cs_profiler_check_unused(const char *output, struct cs_error *err)
{
    int status = check_unused(output, err);
    for (uint32_t op = 1; op < CS_PROFILER_OPS && status == 0; op++)
        status = check_unused(cs_profiler_subfolder(output, op).text, err);
    return status;
}
