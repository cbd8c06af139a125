#include "analyzer/export/profiler.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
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
struct export
{
    const struct cs_request *request;
    struct cs_path folder;
    uint32_t op;
    uint64_t calls, left_out, uncounted;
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

static struct cs_path comm_path(const struct export *e, enum cs_profiler_kind kind)
{
    const struct cs_defs *defs = e->request->query->defs;
    const struct cs_profiler_file file = {.kind = kind,
                                          .op = e->op,
                                          .lead = cs_comm_rank(defs, &defs->comms.at[e->comm], 0),
                                          .comm = e->comm_ids[e->comm]};
    return cs_profiler_path(e->folder.text, &file);
}

static int finish_comm(struct export *e, int status, struct cs_error *err)
{
    const struct cs_defs *defs = e->request->query->defs;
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

static int append_times(struct export *e, enum cs_profiler_kind shape, uint64_t id,
                        const uint64_t *ns, uint32_t size, struct cs_error *err)
{
    struct cs_draft *draft = &e->timings[shape == CS_PROFILER_BARRIERS];
    e->text.count = 0;
    if (!draft->file) {
        if (cs_draft_open(draft, comm_path(e, shape).text, err) < 0)
            return -1;
        cs_profiler_put_version(&e->text);
    }
    cs_profiler_put_times(&e->text, id, ns, size);
    cs_xalloc_check(!e->text.failed);
    fwrite(e->text.at, 1, e->text.count, draft->file);
    return 0;
}

/* "Late arrival" is what a barrier before the call would have taken: the wait for the last rank. */
static int write_times(struct export *e, struct cs_page *page, const struct cs_instance *call,
                       uint64_t id, struct cs_error *err)
{
    const struct cs_facts *facts = &page->shapes.at[call->shape].facts;
    if (facts->flags & CS_NO_TIMES)
        return 0;
    const struct cs_member *members = cs_page_times(e->request->query->index, page, call, err);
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

static int add_counts(struct export *e, const struct cs_page *page,
                      const struct cs_call_shape *shape, uint64_t id, struct cs_error *err)
{
    if (shape->facts.flags & CS_NO_COUNTS) {
        e->uncounted++;
        return 0;
    }
    const uint64_t key = cs_hash_number(shape->facts.key, e->comm);
    uint64_t *known = cs_xalloc(cs_map_at(&e->blocks, key, UINT64_MAX));
    if (*known == UINT64_MAX) {
        const struct cs_matrix *matrix = cs_page_matrix(e->request->query->index, page, shape, err);
        size_t block;
        if (!matrix || cs_count_files_add(&e->counts, matrix, &block, err) < 0)
            return -1;
        *known = block;
    }
    cs_xalloc_check(cs_ranges_add(&e->counts.blocks.at[*known].ids, id, id));
    return 0;
}

static void add_stack(struct export *e, uint32_t site, uint64_t id)
{
    const struct cs_defs *defs = e->request->query->defs;
    const uint32_t lead = cs_comm_rank(defs, &defs->comms.at[e->comm], 0);
    const uint64_t *place =
        cs_xalloc(cs_map_at(&e->stacks_by_key, (uint64_t)lead << 32 | site, e->stacks.count));
    if (*place == e->stacks.count)
        CS_ADD(e->stacks, (struct stack_calls){.lead = lead, .site = site});
    cs_xalloc_check(cs_ranges_add(&e->stacks.at[*place].ids, id, id));
}

static int write_text(struct export *e, struct cs_profiler_file file, struct cs_error *err)
{
    file.op = e->op;
    cs_xalloc_check(!e->text.failed);
    return cs_write_file(cs_profiler_path(e->folder.text, &file).text, e->text.at, e->text.count,
                         err);
}

static int write_summary_and_stacks(struct export *e, struct cs_error *err)
{
    e->text.count = 0;
    cs_profiler_put_summary(&e->text, e->request->query->defs);
    int status = write_text(e, (struct cs_profiler_file){.kind = CS_PROFILER_SUMMARY}, err);
    for (size_t i = 0; i < e->stacks.count && status == 0; i++) {
        const struct stack_calls *stack = &e->stacks.at[i];
        e->text.count = 0;
        cs_profiler_put_backtrace(&e->text, e->request->query->defs, stack->site, stack->lead,
                                  &stack->ids);
        status = write_text(e,
                            (struct cs_profiler_file){
                                .kind = CS_PROFILER_BACKTRACE, .lead = stack->lead, .number = i},
                            err);
    }
    return status;
}

static int export_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct export *e = data;
    if (page->entry->comm != e->comm && finish_comm(e, 0, err) < 0)
        return -1;
    e->comm = page->entry->comm;
    const bool inter = e->request->query->defs->comms.at[e->comm].second != CS_NONE;
    CS_EACH (call, page->calls) {
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        const struct cs_call_id *id = cs_call_id_of(&e->ids, e->comm, call->number);
        if (inter || !id || shape->facts.present < page->size) {
            e->left_out++;
            continue;
        }
        if (!e->calls++ && cs_make_folder(e->folder.text, err) < 0)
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

static void number_comms(struct export *e)
{
    const struct cs_defs *defs = e->request->query->defs;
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

static int export_op(struct export *e, struct cs_error *err)
{
    const enum cs_op op = cs_profiler_ops[e->op];
    struct cs_filter filter;
    if (!cs_filter_only_op(e->request->query->filter, op, &filter))
        return 0;
    e->counts = (struct cs_count_files){.spool.folder = e->folder.text, .op = e->op};
    int status = cs_call_ids_find(e->request->query->index, op, &e->ids, err);
    number_comms(e);
    if (status == 0)
        status =
            cs_index_scan(e->request->query->index, &filter, CS_WITH_CALLS, export_page, e, err);
    status = cs_count_files_close(&e->counts, finish_comm(e, status, err), err);
    if (status == 0 && e->restoring && e->calls)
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

static void report(const struct export *e)
{
    struct cs_out *out = e->request->out;
    const char *name = cs_ops[cs_profiler_ops[e->op]].name;
    if (e->calls)
        cs_out_say(out, "%s: %s %s call%s.", e->folder.text, CS_WORD(cs_count(e->calls)), name,
                   e->calls == 1 ? "" : "s");
    if (e->uncounted)
        cs_note("%s calls that are in no count file, since the trace lacks their counts: %" PRIu64,
                name, e->uncounted);
    if (e->left_out)
        cs_note("%s calls left out, on intercommunicators or not recorded by all members: %" PRIu64,
                name, e->left_out);
}

struct cs_path cs_profiler_subfolder(const char *folder, uint32_t op)
{
    return cs_path("%s/%s", folder, cs_ops[cs_profiler_ops[op]].name);
}

static int restore_all(const struct cs_request *request, struct cs_error *err)
{
    const char *output = cs_args_text(request->args, "output");
    int status = 0;
    for (uint32_t op = 0; op < CS_PROFILER_OPS && status == 0; op++) {
        struct export e = {.request = request,
                           .folder = cs_profiler_subfolder(output, op),
                           .op = op,
                           .restoring = true};
        status = export_op(&e, err);
    }
    return status;
}

int cs_restore_dataset(const char *trace, const char *folder, struct cs_error *err)
{
    struct cs_args args = {0};
    CS_ADD(args.words, trace);
    CS_ADD(args.options, (struct cs_given){"output", folder});
    struct cs_out unused = {0};
    struct cs_index *index = cs_index_open(&CS_TEAM_ALONE, trace, CS_REUSE, err);
    const int status = index ? cs_index_report(&index, restore_all, &args, &unused, err) : -1;
    cs_index_close(index);
    cs_buf_free(&unused.buf);
    cs_args_free(&args);
    return status;
}

static int export_all(const struct cs_request *request, struct cs_error *err)
{
    const char *output = cs_args_text(request->args, "output");
    if (cs_profiler_check_room(request->query, output, err) < 0)
        return -1;
    uint64_t calls = 0;
    for (uint32_t op = 0; op < CS_PROFILER_OPS; op++) {
        struct export e = {.request = request,
                           .folder =
                               calls ? cs_profiler_subfolder(output, op) : cs_path("%s", output),
                           .op = op};
        if (export_op(&e, err) < 0)
            return -1;
        report(&e);
        calls += e.calls;
    }
    cs_out_field(request->out, "folder", NULL, cs_text(output));
    cs_out_field(request->out, "calls", NULL, cs_count(calls));
    return calls ? 0
                 : cs_fail(err, "%s: no alltoallv, alltoall or allgatherv call to export",
                           request->query->index->anchor.text);
}

/* Files that are left from another data set would be read as part of this one. */
static int check_unused(const char *folder, struct cs_error *err)
{
    struct cs_profiler_files files = {0};
    const int status = cs_exists(folder) ? cs_profiler_list(folder, &files, err) : 0;
    free(files.at);
    return files.count ? cs_fail(err, "%s holds a data set already; name another folder", folder)
                       : status;
}

static int check_output(const char *output, struct cs_error *err)
{
    int status = check_unused(output, err);
    for (uint32_t op = 1; op < CS_PROFILER_OPS && status == 0; op++)
        status = check_unused(cs_profiler_subfolder(output, op).text, err);
    return status;
}

int cs_export_profiler(const struct cs_job *job, struct cs_error *err)
{
    const char *output = cs_args_text(job->args, "output");
    if (cs_team_agree(&job->team, job->team.rank ? 0 : check_output(output, err), err) < 0)
        return -1;
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], CS_REUSE, err);
    int status = index ? 0 : -1;
    if (index && job->team.rank == 0)
        status = cs_index_report(&index, export_all, job->args, job->out, err);
    cs_index_close(index);
    return status;
}
