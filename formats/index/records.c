#include "formats/index/records.h"

void cs_call_shape_put(struct cs_buf *buf, const struct cs_call_shape *shape)
{
    cs_put_numbers(buf, &shape->facts, sizeof shape->facts);
    cs_put_blob(buf, shape->bins.at, cs_left(&shape->bins));
    cs_put_blob(buf, shape->degrees.at, cs_left(&shape->degrees));
    cs_put_blob(buf, shape->sites.at, cs_left(&shape->sites));
}

void cs_call_shape_get(struct cs_cursor *in, struct cs_call_shape *shape)
{
    cs_get_numbers(in, &shape->facts, sizeof shape->facts);
    shape->bins = cs_get_blob(in);
    shape->degrees = cs_get_blob(in);
    shape->sites = cs_get_blob(in);
    if (shape->facts.class >= CS_CLASSES || shape->facts.label >= CS_LABELS)
        cs_cursor_fail(in);
}

void cs_segment_put(struct cs_buf *buf, const struct cs_segment *segment)
{
    cs_put(buf, segment->member);
    cs_put(buf, segment->first);
    cs_put_blob(buf, segment->times.at, cs_left(&segment->times));
}

struct cs_segment cs_segment_get(struct cs_cursor *in, uint32_t members)
{
    struct cs_segment segment = {.member = cs_get_below(in, members)};
    segment.first = cs_get(in);
    segment.times = cs_get_blob(in);
    return segment;
}

/* The arrays of the head, whose items are all numbers. */
/* clang-format off */
#define TABLES(X) \
    X(pages) X(message_pages) X(ranks) X(percentiles) X(spans) X(others) \
    X(replay.ranks) X(replay.causes) X(replay.cause_ranks) X(replay.hops) X(replay.path)
/* clang-format on */

void cs_index_head_put(struct cs_buf *buf, const struct cs_index_head *head)
{
    struct cs_buf defs = {0};
    cs_defs_put(&defs, &head->defs);
    cs_put(buf, head->stamp);
    cs_put(buf, head->generation);
    cs_put_blob(buf, defs.at, defs.count);
    buf->failed = buf->failed || defs.failed;
    cs_buf_free(&defs);
#define PUT(name)                                                                                  \
    cs_put(buf, head->name.count);                                                                 \
    cs_put_numbers(buf, head->name.at, head->name.count * sizeof *head->name.at);
    TABLES(PUT)
    cs_put_numbers(buf, &head->replay.totals, sizeof head->replay.totals);
    cs_put_bytes(buf, head->flaws.at, head->flaws.count);
}

static bool lies_within(uint64_t first, uint64_t count, size_t all)
{
    return first <= all && count <= all - first;
}

static bool is_place(const struct cs_defs *defs, struct cs_place place)
{
    return place.region < defs->regions.count;
}

static bool is_activity(const struct cs_defs *defs, const struct cs_activity *activity)
{
    return is_place(defs, activity->after) && is_place(defs, activity->before);
}

static bool replay_is_valid(const struct cs_index_head *head)
{
    const struct cs_replay_results *replay = &head->replay;
    const size_t ranks = head->defs.ranks.count;
    bool good = replay->ranks.count == ranks;
    CS_EACH (cause, replay->causes)
        good = good && cause->rank < ranks && is_activity(&head->defs, &cause->activity) &&
               lies_within(cause->first_rank, cause->rank_count, replay->cause_ranks.count) &&
               lies_within(cause->first_hop, cause->hop_count, replay->hops.count);
    CS_EACH (rank, replay->cause_ranks)
        good = good && *rank < ranks;
    CS_EACH (hop, replay->hops)
        good = good && is_place(&head->defs, hop->place) &&
               (hop->comm == CS_NONE || hop->comm < head->defs.comms.count);
    CS_EACH (part, replay->path)
        good = good && part->rank < ranks && is_activity(&head->defs, &part->activity);
    return good;
}

bool cs_index_head_get(struct cs_cursor in, struct cs_index_head *head)
{
    head->stamp = cs_get(&in);
    head->generation = cs_get(&in);
    bool good = cs_defs_get(&head->defs, cs_get_blob(&in));
#define GET(name)                                                                                  \
    head->name.count = cs_get_count(&in);                                                          \
    if ((good = good && CS_RESERVE(head->name, head->name.count)))                                 \
        cs_get_numbers(&in, head->name.at, head->name.count * sizeof *head->name.at);
    TABLES(GET)
    cs_get_numbers(&in, &head->replay.totals, sizeof head->replay.totals);
    cs_put_bytes(&head->flaws, in.at, cs_left(&in));
    const size_t ranks = head->defs.ranks.count;
    good = good && !in.failed && head->ranks.count == ranks && head->spans.count == ranks &&
           head->percentiles.count == ranks + 1 && replay_is_valid(head);
    for (size_t i = 0; good && i < head->pages.count; i++)
        good = head->pages.at[i].comm < head->defs.comms.count && head->pages.at[i].op < CS_OPS;
    return good;
}

void cs_index_head_free(struct cs_index_head *head)
{
#define FREE(name) free(head->name.at);
    TABLES(FREE)
    cs_buf_free(&head->flaws);
    cs_defs_free(&head->defs);
    *head = (struct cs_index_head){0};
}
