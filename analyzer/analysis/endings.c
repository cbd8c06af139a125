#include "analyzer/analysis/endings.h"

#include "analyzer/base/xalloc.h"

struct search {
    struct cs_index *index;
    struct cs_endings *endings;
};

static enum cs_progress_in_call progress_of(const struct cs_member *member,
                                            const struct cs_rank *rank)
{
    if (member->present)
        return member->times.inside ? CS_STILL_INSIDE : CS_RETURNED;
    return rank->number[CS_RANK_ENDING] > CS_CUT ? CS_NOT_ON_RECORD : CS_NEVER_REACHED;
}

static struct cs_unfinished_call describe_call(const struct cs_defs *defs,
                                               const struct cs_page *page,
                                               const struct cs_indexed_call *call,
                                               const struct cs_member *members)
{
    struct cs_unfinished_call found = {.page = page->entry,
                                       .number = call->number,
                                       .site = cs_call_shape_site(&page->shapes.at[call->shape])};
    for (uint32_t i = 0; i < page->size; i++) {
        const uint32_t rank = cs_comm_rank(defs, &defs->comms.at[page->entry->comm], i);
        struct cs_ranges *ranks = &found.ranks[progress_of(&members[i], &defs->ranks.at[rank])];
        cs_xalloc_check(cs_ranges_add(ranks, rank, rank));
    }
    for (size_t i = 0; i < CS_PROGRESS_STATES; i++)
        cs_ranges_sort(&found.ranks[i]);
    return found;
}

static int find_unfinished(void *data, struct cs_page *page, struct cs_error *err)
{
    const struct search *search = data;
    bool any = false;
    CS_EACH (shape, page->shapes)
        any = any || shape->facts.inside;
    if (any && cs_page_load(search->index, page->entry, &(struct cs_filter){0}, CS_WITH_CALLS, page,
                            err) < 0)
        return -1;
    CS_EACH (call, page->calls) {
        if (!page->shapes.at[call->shape].facts.inside)
            continue;
        const struct cs_member *members = cs_page_times(search->index, page, call, err);
        if (!members)
            return -1;
        CS_ADD(search->endings->calls, describe_call(search->index->defs, page, call, members));
    }
    return 0;
}

static void group_ranks(const struct cs_index *index, struct cs_endings *endings)
{
    const struct cs_defs *defs = index->defs;
    struct cs_map places = {0};
    for (uint32_t rank = 0; rank < defs->ranks.count; rank++) {
        const struct cs_rank_span last = index->head->spans.at[rank];
        const enum cs_ending ending =
            CS_MAX(defs->ranks.at[rank].number[CS_RANK_ENDING], CS_FINISHED);
        const uint64_t key = last.site << 32 | last.region << 8 | last.inside << 4 | ending;
        const uint64_t *place = cs_xalloc(cs_map_at(&places, key, endings->groups.count));
        const bool named = last.region && last.region <= defs->regions.count;
        if (*place >= endings->groups.count)
            CS_ADD(endings->groups,
                   (struct cs_ending_group){.ending = ending,
                                            .function =
                                                named ? &defs->regions.at[last.region - 1] : NULL,
                                            .site = (uint32_t)last.site - 1,
                                            .inside = last.inside});
        cs_xalloc_check(cs_ranges_add(&endings->groups.at[*place].ranks, rank, rank));
    }
    cs_map_free(&places);
}

static bool all_ranks_finished(const struct cs_defs *defs)
{
    CS_EACH (rank, defs->ranks)
        if (rank->number[CS_RANK_ENDING] > CS_FINISHED)
            return false;
    return true;
}

int cs_endings_analyze(struct cs_index *index, struct cs_endings *endings, struct cs_error *err)
{
    *endings = (struct cs_endings){0};
    if (all_ranks_finished(index->defs))
        return 0;
    group_ranks(index, endings);
    struct search search = {index, endings};
    return cs_index_scan(index, &(struct cs_filter){0}, CS_SHAPES_ONLY, find_unfinished, &search,
                         err);
}

void cs_endings_free(struct cs_endings *endings)
{
    CS_EACH (call, endings->calls)
        for (size_t i = 0; i < CS_PROGRESS_STATES; i++)
            cs_ranges_free(&call->ranks[i]);
    CS_EACH (group, endings->groups)
        cs_ranges_free(&group->ranks);
    free(endings->calls.at);
    free(endings->groups.at);
    *endings = (struct cs_endings){0};
}
