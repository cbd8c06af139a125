#include "analyzer/plots/batch.h"

#include "analyzer/analysis/tally.h"
#include "analyzer/base/interrupt.h"
#include "analyzer/base/team_progress.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/plots/overview.h"
#include "analyzer/query/messages.h"
#include "analyzer/report/names.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_IN_A_ROW = 64, LEAST_TURNS = 16 };

static int check_interrupt(struct cs_error *err)
{
    return cs_interrupt_is_pending()
               ? cs_fail(err, "interrupted; the same command goes on from here")
               : 0;
}

static int prepare_folder(const struct cs_batch *b, struct cs_error *err)
{
    if (cs_make_folder(b->pictures.folder, err) < 0)
        return -1;
    DIR *folder = opendir(b->pictures.folder);
    if (!folder)
        return cs_fail_errno(err, b->pictures.folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!strstr(entry->d_name, ".part"))
            continue;
        const struct cs_path path = cs_path("%s/%s", b->pictures.folder, entry->d_name);
        if (cs_draft_is_abandoned(path.text, cs_picture_suffix(b->spec)))
            unlink(path.text);
    }
    closedir(folder);
    return 0;
}

int cs_batch_open(struct cs_batch *b, struct cs_error *err)
{
    if ((b->canvas = cs_canvas_open(b->spec, err)))
        cs_interrupt_defer(true);
    return cs_team_agree(b->team,
                         !b->canvas      ? -1
                         : b->team->rank ? 0
                                         : prepare_folder(b, err),
                         err);
}

void cs_batch_close(struct cs_batch *b)
{
    if (b->canvas)
        cs_interrupt_defer(false);
    cs_canvas_close(b->canvas);
}

struct task {
    uint64_t page, number;
};

struct work {
    struct cs_batch *batch;
    CS_ARRAY(struct task) tasks;
    struct cs_call_plotter plotter;
    struct cs_scales widest;
    uint64_t fingerprint;
};

static int compare_tasks(const void *a, const void *b)
{
    const struct task *x = a, *y = b;
    return CS_ORDER(x->page, y->page) ?: CS_ORDER(x->number, y->number);
}

static int add_tasks(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct work *w = data;
    const uint64_t place =
        (uint64_t)(page->entry - w->batch->request->query->index->head->pages.at);
    CS_EACH (call, page->calls)
        CS_ADD(w->tasks, (struct task){place, call->number});
    return 0;
}

static int add_named_tasks(struct work *w, const char *id, struct cs_error *err)
{
    const struct cs_request *request = w->batch->request;
    struct cs_filter filter;
    int status = cs_request_filter(request, id, &filter, err);
    if (status == 0)
        status = cs_index_scan(request->query->index, &filter, CS_WITH_CALLS, add_tasks, w, err);
    cs_filter_free(&filter);
    return status;
}

static int fail_no_call(const struct cs_request *q, struct cs_error *err)
{
    return cs_fail(err, "%s: %s", q->query->index->anchor.text,
                   q->query->filter->narrows ? "no call matches the filters; 'calls' lists them"
                                             : "the trace has no call to draw");
}

/* Lists the calls in the order of the index, each once. */
static int list_tasks(struct work *w, struct cs_error *err)
{
    const struct cs_query *query = w->batch->request->query;
    const struct cs_args *args = w->batch->request->args;
    int status = 0;
    if (args->words.count == 1)
        status = cs_index_scan(query->index, query->filter, CS_WITH_CALLS, add_tasks, w, err);
    for (size_t i = 1; i < args->words.count && status == 0; i++)
        status = add_named_tasks(w, args->words.at[i], err);
    CS_SORT(w->tasks, compare_tasks);
    size_t kept = 0;
    CS_EACH (task, w->tasks)
        if (!kept || compare_tasks(task, &w->tasks.at[kept - 1]))
            w->tasks.at[kept++] = *task;
    w->tasks.count = kept;
    return status == 0 && !kept ? fail_no_call(w->batch->request, err) : status;
}

/* Ranks take turns at short stretches, which evens out cheap and costly calls. */
static void take_share(struct work *w)
{
    const struct cs_team *team = w->batch->team;
    const size_t stretch = CS_MIN(w->tasks.count / team->size / LEAST_TURNS + 1, MOST_IN_A_ROW);
    size_t kept = 0;
    for (size_t i = 0; i < w->tasks.count; i++)
        if (i / stretch % team->size == team->rank)
            w->tasks.at[kept++] = w->tasks.at[i];
    w->tasks.count = kept;
}

/* Colons are trouble for scp, make and LaTeX, and a foreign archive may put anything in an id. */
static struct cs_path file_of(const struct cs_batch *b, struct task task)
{
    const struct cs_index *index = b->request->query->index;
    struct cs_name id = cs_call_id(index->defs, &index->head->pages.at[task.page], task.number);
    for (char *at = id.text; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && (*at != '.' || at == id.text))
            *at = *at == ':' ? '-' : '_';
    return cs_path("%s/%s.%s", b->pictures.folder, id.text, cs_picture_suffix(b->spec));
}

static int measure_task(struct work *w, CS_UNUSED struct task task, struct cs_call_ref ref,
                        struct cs_error *err)
{
    return cs_call_measure(&w->plotter, ref, &w->widest, err);
}

static int draw_task(struct work *w, struct task task, struct cs_call_ref ref, struct cs_error *err)
{
    struct cs_batch *b = w->batch;
    if (cs_call_draw(&w->plotter, ref, &b->scales, b->canvas, err) < 0)
        return -1;
    return cs_canvas_save(b->canvas, file_of(b, task).text, w->fingerprint, err);
}

typedef int task_function(struct work *w, struct task task, struct cs_call_ref ref,
                          struct cs_error *err);

static int find_call(struct cs_call_ref *ref, struct task task, struct cs_error *err)
{
    const struct cs_page_entry *entry = &ref->index->head->pages.at[task.page];
    if (ref->page->entry != entry &&
        cs_page_load(ref->index, entry, &(struct cs_filter){0}, CS_WITH_CALLS, ref->page, err) < 0)
        return -1;
    const struct cs_indexed_call *calls = ref->page->calls.at;
    ref->call =
        calls ? bsearch(&task.number, calls, ref->page->calls.count, sizeof *calls, cs_compare_u64)
              : NULL;
    return ref->call ? 0 : cs_store_fail(&ref->index->store, err);
}

/* Collective. Sets *done to the number of tasks that the team did. */
static int do_tasks(struct work *w, const char *what, task_function *function, uint64_t *done,
                    struct cs_error *err)
{
    struct cs_page page = {0};
    struct cs_call_ref ref = {.index = w->batch->request->query->index, .page = &page};
    struct cs_team_progress progress;
    int status = 0;
    cs_team_progress_start(&progress, w->batch->team, what, w->tasks.count);
    for (size_t i = 0; i < w->tasks.count && status == 0; i++) {
        const struct task task = w->tasks.at[i];
        if (check_interrupt(err) < 0 || find_call(&ref, task, err) < 0 ||
            function(w, task, ref, err) < 0)
            status = -1;
        else
            cs_team_progress_tick(&progress);
    }
    *done = cs_team_progress_finish(&progress);
    cs_page_free(&page);
    return cs_team_agree(w->batch->team, status, err);
}

static int share_scales(struct work *w, struct cs_error *err)
{
    struct cs_batch *b = w->batch;
    uint64_t measured;
    w->widest.least_message = INT64_MAX;
    if (do_tasks(w, "finding scales", measure_task, &measured, err) < 0)
        return -1;
    cs_team_fold(b->team, CS_FOLD_MAX, w->widest.most, CS_LIMITS);
    cs_team_fold(b->team, CS_FOLD_MIN, &w->widest.least_message, 1);
    if (!b->scales.most[CS_LIMIT_MESSAGE])
        b->scales.least_message = w->widest.least_message;
    for (size_t i = 0; i < CS_LIMITS; i++)
        b->scales.most[i] = b->scales.most[i] ?: w->widest.most[i];
    return 0;
}

/* Drops the tasks whose file is up to date. The fingerprint covers all that decides how a call's
 * picture looks. */
static void drop_finished(struct work *w)
{
    struct cs_batch *b = w->batch;
    w->fingerprint = cs_hash_text(CS_VERSION, b->request->query->index->head->stamp);
    w->fingerprint =
        cs_hash(&b->scales, sizeof b->scales, cs_hash(&b->spec, sizeof b->spec, w->fingerprint));
    size_t left = 0;
    CS_EACH (task, w->tasks)
        if (cs_interrupt_is_pending() ||
            !cs_picture_has_fingerprint(file_of(b, *task).text, w->fingerprint))
            w->tasks.at[left++] = *task;
    b->pictures.kept = w->tasks.count - left;
    w->tasks.count = left;
    cs_team_fold(b->team, CS_FOLD_SUM, &b->pictures.kept, 1);
}

int cs_batch_calls(struct cs_batch *b, struct cs_error *err)
{
    struct work w = {.batch = b};
    int status = cs_team_agree(b->team, list_tasks(&w, err), err);
    if (status == 0 && w.tasks.count) {
        b->pictures.first = file_of(b, w.tasks.at[0]);
        take_share(&w);
        status = b->same_scales ? share_scales(&w, err) : 0;
    }
    if (status == 0) {
        drop_finished(&w);
        status = do_tasks(&w, "drawing", draw_task, &b->pictures.drawn, err);
    }
    free(w.tasks.at);
    cs_call_plotter_free(&w.plotter);
    return status;
}

static struct cs_path describe_run(const struct cs_request *q)
{
    const size_t ranks = q->query->defs->ranks.count, hosts = q->query->defs->hosts.count;
    const char *command = cs_defs_property(q->query->defs, CS_PROPERTY_COMMAND);
    struct cs_path line = cs_path("%s rank%s on %s host%s", CS_WORD(cs_count(ranks)),
                                  cs_plural(ranks), CS_WORD(cs_count(hosts)), cs_plural(hosts));
    for (const struct cs_option *option = cs_filter_options; option->name; option++)
        if (cs_args_text(q->args, option->name))
            line = cs_path("%s, --%s %s", line.text, option->name,
                           cs_args_text(q->args, option->name));
    return command ? cs_path("%s: %s", line.text, command) : line;
}

static void count_messages(void *count, const struct cs_message_batch *batch)
{
    *(uint64_t *)count += batch->sums.count;
}

static int expect_calls(const struct cs_request *q, struct cs_error *err)
{
    uint64_t calls;
    if (cs_count_calls(q->query->index, q->query->filter, &calls, err) < 0 ||
        (!calls && cs_scan_messages(q->query, CS_SHAPES_ONLY, count_messages, &calls, err) < 0))
        return -1;
    return calls ? 0 : fail_no_call(q, err);
}

int cs_batch_run(struct cs_batch *b, struct cs_error *err)
{
    static const struct {
        const char *name;
        cs_overview_drawer *draw;
    } pictures[] = {{"waits", cs_draw_waits},
                    {"ranks", cs_draw_ranks},
                    {"hosts", cs_draw_hosts},
                    {"sizes", cs_draw_sizes},
                    {"durations", cs_draw_durations}};
    if (cs_team_agree(b->team, b->team->rank ? 0 : expect_calls(b->request, err), err) < 0)
        return -1;
    const struct cs_path subtitle = describe_run(b->request);
    const struct cs_overview overview = {b->request->query, &b->scales, subtitle.text, b->canvas};
    struct cs_team_progress progress;
    int status = 0;
    cs_team_progress_start(&progress, b->team, "drawing", b->team->rank ? 0 : CS_COUNT(pictures));
    for (size_t i = b->team->rank; i < CS_COUNT(pictures) && status == 0; i += b->team->size) {
        const struct cs_path path =
            cs_path("%s/%s.%s", b->pictures.folder, pictures[i].name, cs_picture_suffix(b->spec));
        if (check_interrupt(err) < 0 || pictures[i].draw(&overview, err) < 0 ||
            cs_canvas_save(b->canvas, path.text, 0, err) < 0)
            status = -1;
        else
            cs_team_progress_tick(&progress);
    }
    b->pictures.drawn = cs_team_progress_finish(&progress);
    return cs_team_agree(b->team, status, err);
}
