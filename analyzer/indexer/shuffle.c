#include "analyzer/indexer/shuffle.h"

#include "analyzer/base/progress.h"
#include "analyzer/base/xalloc.h"

enum { ROUND_WEIGHT = 32 << 20 };

/* A page, and the batch of neighbouring pages that it is in. Batch k goes to process k % size, in
 * round k / size. */
struct planned {
    uint64_t series, page_number, batch;
};

struct arrived {
    uint64_t page; /* in the plan */
    struct cs_segment segment;
};

struct shuffle {
    const struct cs_team *team;
    struct cs_collection *from;
    CS_ARRAY(struct planned) plan;
    uint32_t *places;         /* in the plan, by the collection's page */
    uint32_t *first_segments; /* by round; the rest are linked through `next` */
    uint64_t rounds;

    struct cs_buf *out, in;
    struct cs_buf own;     /* the message to this process, which an exchange would only copy */
    uint64_t *sent_counts; /* descriptions, by destination */
    struct cs_map sent;
    CS_ARRAY(struct cs_listed_description) distinct, listed;
    CS_ARRAY(struct arrived) arrived;
    CS_ARRAY(struct cs_segment) segments;
    CS_ARRAY(size_t) ends;
};

_Static_assert(sizeof(struct planned) == sizeof(struct cs_page_key), "the plan replaces the keys");

static int compare_pages(const void *a, const void *b)
{
    const uint64_t *x = a, *y = b;
    return x[0] != y[0] ? CS_ORDER(x[0], y[0]) : CS_ORDER(x[1], y[1]);
}

/* Replaces the page keys of all processes with the plan. Batches have about equal weight, and each
 * process gets as many. A key's `weight` becomes the plan's `batch`. */
static void make_plan(struct cs_buf *bytes, uint32_t processes)
{
    struct cs_page_key *keys = (struct cs_page_key *)bytes->at;
    const size_t count = bytes->count / sizeof *keys;
    if (count)
        qsort(keys, count, sizeof *keys, compare_pages);
    size_t kept = 0;
    uint64_t total = 0, before = 0;
    for (size_t i = 0; i < count; i++) {
        total += keys[i].weight;
        if (kept && compare_pages(&keys[kept - 1], &keys[i]) == 0)
            keys[kept - 1].weight += keys[i].weight;
        else
            keys[kept++] = keys[i];
    }
    const uint64_t batches = (total / ROUND_WEIGHT / processes + 1) * processes;
    /* Pages heavier than a batch would leave gaps, in which processes idle. */
    for (uint64_t i = 0, batch = 0, wanted = 0; i < kept; i++) {
        const uint64_t weight = keys[i].weight, last = wanted;
        wanted =
            (uint64_t)(((double)before + (double)weight / 2) / (double)total * (double)batches);
        batch += i && wanted != last;
        keys[i].weight = batch;
        before += weight;
    }
    bytes->count = kept * sizeof *keys;
}

static int agree_on_plan(struct shuffle *s, struct cs_error *err)
{
    struct cs_buf bytes = {0};
    cs_put_bytes(&bytes, s->from->pages.at, s->from->pages.count * sizeof *s->from->pages.at);
    int status = cs_team_gather(s->team, &bytes, err);
    if (status == 0 && s->team->rank == 0)
        make_plan(&bytes, s->team->size);
    status = status < 0 ? -1 : cs_team_spread(s->team, &bytes, err);
    s->plan.at = (struct planned *)bytes.at;
    s->plan.count = bytes.count / sizeof *s->plan.at;
    return status;
}

static void sort_into_rounds(struct shuffle *s)
{
    s->rounds = s->plan.count ? s->plan.at[s->plan.count - 1].batch / s->team->size + 1 : 0;
    s->places = CS_NEW(uint32_t, s->from->pages.count);
    s->first_segments = CS_NEW(uint32_t, s->rounds);
    memset(s->first_segments, 0xff, s->rounds * sizeof *s->first_segments);
    for (size_t i = 0; i < s->from->pages.count; i++)
        s->places[i] = (uint32_t)((const struct planned *)bsearch(&s->from->pages.at[i], s->plan.at,
                                                                  s->plan.count, sizeof *s->plan.at,
                                                                  compare_pages) -
                                  s->plan.at);
    for (size_t i = s->from->spooled.count; i--;) {
        struct cs_spooled_segment *segment = &s->from->spooled.at[i];
        uint32_t *first =
            &s->first_segments[s->plan.at[s->places[segment->page]].batch / s->team->size];
        segment->next = *first;
        *first = (uint32_t)i;
    }
}

/* A message is a 0, and for each segment: its page plus one, its list, and the segment. An item
 * of the list is a new description, or refers to one earlier in the message. */
static int pack_segment(struct shuffle *s, const struct cs_spooled_segment *segment,
                        struct cs_error *err)
{
    const uint32_t page = s->places[segment->page];
    const uint64_t destination = s->plan.at[page].batch % s->team->size;
    struct cs_buf *to = destination == s->team->rank ? &s->own : &s->out[destination];
    const uint8_t *bytes = cs_spool_view(&s->from->segments, segment->offset, segment->size, err);
    if (!bytes)
        return -1;
    if (!to->count) {
        cs_put(to, 0);
        s->sent_counts[destination] = 0;
    }
    struct cs_cursor in = cs_cursor_over(bytes, segment->size);
    uint64_t left = cs_get(&in);
    cs_put(to, page + 1ULL);
    for (cs_put(to, left); left; left--) {
        const uint64_t offset = cs_get(&in), size = cs_get(&in);
        uint64_t *known = cs_xalloc(cs_map_at(&s->sent, offset * s->team->size + destination, 0));
        cs_put(to, *known);
        if (*known)
            continue;
        *known = ++s->sent_counts[destination];
        if (!(bytes = cs_spool_view(&s->from->descriptions, offset, size, err)))
            return -1;
        cs_put_blob(to, bytes, size);
    }
    cs_segment_put(
        to, &(struct cs_segment){.first = segment->first, .member = segment->member, .times = in});
    return 0;
}

static int pack_round(struct shuffle *s, uint64_t round, struct cs_error *err)
{
    const size_t *rank_end = s->from->rank_ends.at;
    cs_map_clear(&s->sent);
    s->own.count = 0;
    for (uint32_t i = s->first_segments[round]; i != CS_NONE; i = s->from->spooled.at[i].next) {
        /* No rank refers to another's descriptions, so the map can stay small enough for the
         * cache. */
        if (i >= *rank_end && 4 * s->sent.count > s->sent.mask)
            cs_map_clear(&s->sent);
        while (i >= *rank_end)
            rank_end++;
        if (pack_segment(s, &s->from->spooled.at[i], err) < 0)
            return -1;
    }
    cs_xalloc_check(!s->own.failed);
    return 0;
}

static void unpack(struct shuffle *s, const struct cs_buf *messages)
{
    for (struct cs_cursor in = cs_cursor_of(messages); cs_left(&in);) {
        const uint64_t page = cs_get(&in);
        if (!page) {
            s->distinct.count = 0;
            continue;
        }
        const uint32_t list = (uint32_t)s->listed.count;
        for (uint64_t left = cs_get(&in); left; left--) {
            uint64_t known = cs_get(&in);
            if (!known) {
                struct cs_listed_description fresh = {.bytes = cs_get_blob(&in)};
                memcpy(&fresh.hash, cs_get_bytes(&fresh.bytes, sizeof fresh.hash).at,
                       sizeof fresh.hash);
                CS_ADD(s->distinct, fresh);
                known = s->distinct.count;
            }
            CS_ADD(s->listed, s->distinct.at[known - 1]);
        }
        struct arrived arrived = {page - 1, cs_segment_get(&in, UINT32_MAX)};
        arrived.segment.descriptions = list;
        CS_ADD(s->arrived, arrived);
    }
}

static int compare_segments(const void *a, const void *b)
{
    const struct cs_segment *x = a, *y = b;
    return x->member != y->member ? CS_ORDER(x->member, y->member) : CS_ORDER(x->first, y->first);
}

/* A counting sort; returns the first page. Afterwards ends[i] is where page i's segments end. */
static uint64_t sort_by_page(struct shuffle *s)
{
    uint64_t first = UINT64_MAX, last = 0;
    CS_EACH (arrived, s->arrived) {
        first = CS_MIN(first, arrived->page);
        last = CS_MAX(last, arrived->page);
    }
    s->ends.count = s->arrived.count ? last - first + 1 : 0;
    cs_xalloc_check(CS_RESERVE(s->ends, s->ends.count + 1) &&
                    CS_RESERVE(s->segments, s->arrived.count));
    memset(s->ends.at, 0, (s->ends.count + 1) * sizeof *s->ends.at);
    CS_EACH (arrived, s->arrived)
        s->ends.at[arrived->page - first + 1]++;
    for (size_t i = 1; i < s->ends.count; i++)
        s->ends.at[i] += s->ends.at[i - 1];
    CS_EACH (arrived, s->arrived)
        s->segments.at[s->ends.at[arrived->page - first]++] = arrived->segment;
    return first;
}

static int analyze_batch(struct shuffle *s, struct cs_page_builder *builder,
                         struct cs_buf *directory, struct cs_error *err)
{
    s->listed.count = s->arrived.count = 0;
    unpack(s, &s->own);
    unpack(s, &s->in);
    const uint64_t first = sort_by_page(s);
    for (size_t i = 0, start = 0; i < s->ends.count; start = s->ends.at[i++]) {
        struct cs_segment *segments = &s->segments.at[start];
        const size_t count = s->ends.at[i] - start;
        size_t ordered = 1;
        while (ordered < count && compare_segments(&segments[ordered - 1], &segments[ordered]) < 0)
            ordered++;
        if (ordered < count)
            qsort(segments, count, sizeof *segments, compare_segments);
        struct cs_page_entry entry = cs_series_entry(s->plan.at[first + i].series);
        entry.part = s->team->rank;
        if (cs_page_build(builder, segments, count, s->listed.at, &entry, err) < 0)
            return -1;
        cs_put_numbers(directory, &entry, sizeof entry);
    }
    return 0;
}

int cs_shuffle(const struct cs_team *team, struct cs_collection *collection,
               struct cs_page_builder *builder, struct cs_buf *directory, struct cs_error *err)
{
    struct shuffle s = {.team = team,
                        .from = collection,
                        .out = CS_NEW(struct cs_buf, team->size),
                        .sent_counts = CS_NEW(uint64_t, team->size)};
    builder->causality = cs_causality_create(builder->defs);
    int status = agree_on_plan(&s, err);
    if (status == 0)
        sort_into_rounds(&s);
    struct cs_progress progress = cs_progress_start("analyzing, round", s.rounds, team->rank == 0);
    for (uint64_t round = 0; round < s.rounds; round++) {
        status = status < 0 ? -1 : pack_round(&s, round, err);
        if ((status = cs_team_agree(team, status, err)) < 0 ||
            (status = cs_team_exchange(team, s.out, &s.in, err)) < 0)
            break;
        status = analyze_batch(&s, builder, directory, err);
        cs_progress_show(&progress, round + 1);
    }
    cs_progress_end(&progress);
    for (uint32_t i = 0; i < team->size; i++)
        cs_buf_free(&s.out[i]);
    void *const blocks[] = {s.plan.at,    s.places,      s.first_segments, s.out,
                            s.in.at,      s.sent_counts, s.distinct.at,    s.listed.at,
                            s.arrived.at, s.segments.at, s.ends.at,        s.own.at};
    for (size_t i = 0; i < CS_COUNT(blocks); i++)
        free(blocks[i]);
    cs_map_free(&s.sent);
    if (cs_team_agree(team, status, err) < 0 ||
        cs_message_samples_check(&collection->messages, team, &builder->causality, err) < 0)
        return -1;
    cs_causality_finish(&builder->causality, team, builder->stats->totals);
    return 0;
}
