/* Opening chunks, and planning what is taken from which. */
#include "analyzer/merge/chunks.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/trace/crash.h"
#include "analyzer/trace/find.h"

/* A chunk is read once for each pass, so windows that take turns finely would take for ever. */
enum { MOST_PASSES_EACH = 64, SEAM_NS = 1000 };

static int open_chunk(struct cs_chunk *chunk, const struct cs_team *team, struct cs_error *err)
{
    const char *name = chunk->name;
    chunk->hold = cs_trace_hold(team, chunk->anchor.text);
    cs_trace_guard(chunk->anchor.text);
    chunk->reader = cs_reader_open(team, chunk->anchor.text, false, &chunk->defs, err);
    cs_trace_guard(NULL);
    if (!chunk->reader)
        return -1;
    if (chunk->defs.foreign)
        return cs_fail(err, "%s: another tool wrote it, so it is no chunk of 'run --calls'", name);
    cs_reader_keep_stored(chunk->reader);
    chunk->complete = cs_defs_complete(&chunk->defs);
    CS_EACH (location, chunk->defs.locations)
        chunk->events += location->events;
    const char *window = cs_defs_property(&chunk->defs, CS_PROPERTY_CALLS);
    if (cs_ranges_parse(&chunk->window, window ? window : "0-", err) == 0)
        return 0;
    cs_xalloc_check(err->usage); /* or else this rank would fail alone */
    return cs_fail(err, "%s: its window has more ranges than a trace stores", name);
}

int cs_merge_open(struct cs_merge *merge, const struct cs_team *team, const char *const *names,
                  size_t count, struct cs_error *err)
{
    /* Finding may recover, which would wait for our own hold on a trace that is named twice. */
    for (size_t i = 0; i < count; i++) {
        struct cs_chunk *chunk = CS_NEW(struct cs_chunk, 1);
        CS_ADD(merge->chunks, chunk);
        chunk->name = names[i];
        chunk->hold = -1;
        if (cs_trace_find(team, names[i], &chunk->anchor, err) < 0)
            return -1;
    }
    CS_EACH (chunk, merge->chunks) {
        if (open_chunk(*chunk, team, err) < 0)
            return -1;
        merge->imported = cs_defs_imported(&merge->chunks.at[0]->defs);
        if (cs_defs_imported(&(*chunk)->defs) != merge->imported)
            return cs_fail(err, "%s was imported and %s was recorded, so they are not of one run",
                           merge->imported ? names[0] : (*chunk)->name,
                           merge->imported ? (*chunk)->name : names[0]);
    }
    return 0;
}

void cs_merge_free(struct cs_merge *merge)
{
    CS_EACH (place, merge->chunks) {
        struct cs_chunk *chunk = *place;
        cs_reader_close(chunk->reader);
        cs_trace_let_go(chunk->hold);
        cs_defs_free(&chunk->defs);
        cs_ranges_free(&chunk->window);
        cs_ranges_free(&chunk->owned);
        free(chunk->comms);
        free(chunk->sites);
        free(chunk);
    }
    free(merge->chunks.at);
    free(merge->passes.at);
    cs_defs_free(&merge->defs);
    cs_ranges_free(&merge->calls);
    cs_ranges_free(&merge->overlaps);
    cs_ranges_free(&merge->gaps);
}

struct cs_locations cs_chunk_threads(const struct cs_chunk *chunk, uint32_t rank)
{
    const struct cs_location *all = chunk->defs.locations.at;
    size_t first = 0, end = chunk->defs.locations.count;
    while (first < end) {
        const size_t middle = (first + end) / 2;
        if (all[middle].rank < rank)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < chunk->defs.locations.count && all[end].rank == rank)
        end++;
    return (struct cs_locations){all + first, end - first};
}

/* A killed run may lack calls of its window, so complete chunks go first. */
static int by_trust(const void *left, const void *right)
{
    const struct cs_chunk *a = *(struct cs_chunk *const *)left,
                          *b = *(struct cs_chunk *const *)right;
    if (a->complete != b->complete)
        return CS_ORDER(b->complete, a->complete);
    if (a->window.at->first != b->window.at->first)
        return CS_ORDER(a->window.at->first, b->window.at->first);
    return a->events != b->events ? CS_ORDER(b->events, a->events)
                                  : strcmp(a->anchor.text, b->anchor.text);
}

/* All of these numbers are in the same chunks. */
static void assign(struct cs_merge *merge, struct cs_range numbers)
{
    struct cs_chunk *owner = NULL;
    size_t holders = 0;
    CS_EACH (chunk, merge->chunks)
        if (cs_ranges_have(&(*chunk)->window, numbers.first) && !holders++)
            owner = *chunk;
    if (holders > 1)
        cs_xalloc_check(cs_ranges_add(&merge->overlaps, numbers.first, numbers.last));
    if (!owner) {
        if (numbers.last != UINT64_MAX)
            cs_xalloc_check(cs_ranges_add(&merge->gaps, numbers.first, numbers.last));
        return;
    }
    cs_xalloc_check(cs_ranges_add(&merge->calls, numbers.first, numbers.last));
    cs_xalloc_check(cs_ranges_add(&owner->owned, numbers.first, numbers.last));
    if (merge->passes.count && merge->passes.at[merge->passes.count - 1].chunk == owner)
        merge->passes.at[merge->passes.count - 1].numbers.last = numbers.last;
    else
        CS_ADD(merge->passes, (struct cs_merge_pass){.chunk = owner, .numbers = numbers});
}

static void assign_all(struct cs_merge *merge)
{
    CS_ARRAY(uint64_t) edges = {0};
    CS_EACH (chunk, merge->chunks) {
        CS_EACH (range, (*chunk)->window) {
            CS_ADD(edges, range->first);
            CS_ADD(edges, range->last + 1); /* an open end gives 0, which cuts nothing */
        }
    }
    CS_SORT(edges, cs_compare_u64);
    uint64_t first = 0;
    CS_EACH (edge, edges) {
        if (*edge > first)
            assign(merge, (struct cs_range){first, *edge - 1});
        first = *edge;
    }
    assign(merge, (struct cs_range){first, UINT64_MAX});
    free(edges.at);
}

/* Rates how much a chunk has of the program's calls that are no collective. */
static int coverage(const struct cs_chunk *chunk)
{
    return 2 * (cs_defs_property(&chunk->defs, CS_PROPERTY_P2P) != NULL) + chunk->complete;
}

int cs_merge_plan(struct cs_merge *merge, struct cs_error *err)
{
    CS_SORT(merge->chunks, by_trust);
    assign_all(merge);
    if (merge->passes.count > MOST_PASSES_EACH * merge->chunks.count)
        return cs_fail(err,
                       "the windows of %s and the other chunks take turns %zu times; "
                       "the limit is %d times for each chunk",
                       merge->chunks.at[0]->name, merge->passes.count, MOST_PASSES_EACH);
    struct cs_merge_pass *fullest = merge->passes.at;
    uint64_t start = 0;
    CS_EACH (pass, merge->passes) {
        const struct cs_chunk *chunk = pass->chunk;
        pass->partial = chunk->window.at->first < pass->numbers.first ||
                        chunk->window.at[chunk->window.count - 1].last > pass->numbers.last;
        pass->shift = start - chunk->defs.start;
        start += chunk->defs.length + SEAM_NS;
        fullest = coverage(chunk) > coverage(fullest->chunk) ? pass : fullest;
    }
    if (fullest)
        fullest->others = true;
    return 0;
}
