#include "analyzer/analysis/summary.h"

struct summing {
    struct cs_summary *summary;
    struct cs_evidence_sums evidence;
    uint64_t bin_bytes[CS_BINS];
};

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct summing *summing = data;
    struct cs_summary *s = summing->summary;
    CS_EACH (shape, page->shapes) {
        if (!shape->totals.calls)
            continue;
        cs_tally_add(&s->all, page, shape);
        cs_tally_add(cs_tallies_at(&s->ops, page->entry->op), page, shape);
        cs_tally_add(cs_tallies_at(&s->comms, page->entry->comm), page, shape);
        cs_evidence_add(&summing->evidence, page, shape);
        if (shape->facts.class == CS_CLASS_NONE)
            continue;
        cs_tally_add(cs_tallies_at(&s->classes, shape->facts.class), page, shape);
        for (struct cs_cursor in = shape->bins; cs_left(&in);) {
            const uint64_t bin = cs_get_below(&in, CS_BINS);
            cs_get(&in); /* the number of messages */
            summing->bin_bytes[bin] += cs_get(&in) * shape->totals.calls;
        }
    }
    return 0;
}

static void find_top_bin(const uint64_t bytes[CS_BINS], struct cs_summary *s)
{
    s->top_bin = 1;
    for (unsigned bin = 1; bin < CS_BINS - 2; bin++)
        s->top_bin = bytes[bin] > bytes[s->top_bin] ? bin : s->top_bin;
    s->top_bin_bytes = bytes[s->top_bin];
}

static void sum_others(const struct cs_index_head *head, struct cs_tallies *functions)
{
    CS_EACH (other, head->others) {
        struct cs_tally *t = cs_tallies_at(functions, other->region);
        cs_totals_add(&t->totals, &(struct cs_totals){.calls = other->calls, .time = other->time});
        t->bytes += other->bytes;
        t->flags = cs_other_flags(&head->defs, other->region);
    }
    cs_tallies_sort(functions);
}

static void find_recorded(const struct cs_defs *defs, struct cs_summary *s)
{
    const bool all_ops = !cs_defs_property(defs, CS_PROPERTY_OPS);
    /* An archive from before one-sided calls and I/O were recorded does not define them. */
    const bool defined =
        CS_OP_file_open < defs->regions.count && defs->regions.at[CS_OP_file_open].mpi;
    for (size_t kind = 0; kind < CS_TIME_KINDS; kind++) {
        const bool wanted = kind == CS_TIME_POINT_TO_POINT
                                ? all_ops && cs_defs_property(defs, CS_PROPERTY_P2P)
                            : kind == CS_TIME_ONE_SIDED || kind == CS_TIME_IO ? all_ops && defined
                                                                              : true;
        s->recorded[kind] = wanted || defs->foreign || s->efficiency.time[kind];
    }
}

static void find_costliest(const struct cs_replay_results *replay, uint32_t *top)
{
    for (size_t place = 0; place < CS_COSTLIEST_RANKS; place++)
        top[place] = CS_NONE;
    for (uint32_t rank = 0; rank < replay->ranks.count; rank++) {
        uint32_t moving = replay->ranks.at[rank].cost ? rank : CS_NONE;
        for (size_t place = 0; place < CS_COSTLIEST_RANKS && moving != CS_NONE; place++) {
            const uint32_t there = top[place];
            if (there == CS_NONE || moving != rank ||
                replay->ranks.at[rank].cost > replay->ranks.at[there].cost) {
                top[place] = moving;
                moving = there;
            }
        }
    }
}

static int summarize(const struct cs_query *query, struct summing *summing, struct cs_error *err)
{
    struct cs_summary *s = summing->summary;
    if (cs_index_scan(query->index, query->filter, CS_SHAPES_ONLY, add_page, summing, err) < 0 ||
        cs_blame_analyze(query, &s->blame, err) < 0 ||
        cs_endings_analyze(query->index, &s->endings, err) < 0)
        return -1;
    CS_EACH (span, query->index->head->spans)
        s->rank_time += span->active;
    s->rank_time = CS_MAX(s->rank_time, s->all.totals.time);
    cs_tallies_sort(&s->ops);
    cs_tallies_sort(&s->comms);
    cs_tallies_sort(&s->classes);
    find_top_bin(summing->bin_bytes, s);
    if (!query->filter->narrows) /* the index has these only for the whole run */
        sum_others(query->index->head, &s->others);
    s->efficiency = cs_efficiency_of(&query->index->head->replay);
    find_recorded(query->defs, s);
    find_costliest(&query->index->head->replay, s->costliest);
    cs_clocks_analyze(query->index, &s->clocks);
    cs_findings_analyze(query, &summing->evidence, &s->all, &s->blame, s->rank_time, &s->findings);
    return 0;
}

int cs_summary_analyze(const struct cs_query *query, struct cs_summary *summary,
                       struct cs_error *err)
{
    *summary = (struct cs_summary){0};
    struct summing summing = {.summary = summary};
    const int status = summarize(query, &summing, err);
    cs_evidence_free(&summing.evidence);
    return status;
}

void cs_summary_free(struct cs_summary *summary)
{
    cs_tallies_free(&summary->ops);
    cs_tallies_free(&summary->comms);
    cs_tallies_free(&summary->classes);
    cs_tallies_free(&summary->others);
    cs_blame_free(&summary->blame);
    cs_clocks_free(&summary->clocks);
    cs_endings_free(&summary->endings);
    cs_findings_free(&summary->findings);
}
