/* Checks that the chunks agree on the calls that several of them have. */
#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ids.h"
#include "analyzer/merge/chunks.h"
#include "formats/base/hash.h"

/* A call in an overlap, as the first chunk that has it recorded it. */
struct recorded_call {
    uint64_t series, number, counts;
    const struct cs_chunk *chunk;
};

struct comparison {
    const struct cs_merge *merge;
    uint32_t rank;
    const struct cs_chunk *chunk;
    const struct cs_descriptions *descriptions;
    uint64_t *counts; /* a hash for each description; 0 until it is needed */
    struct cs_spans spans;
    struct cs_map by_call;
    CS_ARRAY(struct recorded_call) calls;
};

/* Of the root and the bytes for each peer. Addresses and checksums may change from run to run. */
static uint64_t hash_counts(struct comparison *c, const struct cs_description *description)
{
    uint64_t hash = (uint32_t)description->head.root;
    for (enum cs_direction direction = CS_SEND; direction <= CS_RECV; direction++) {
        struct cs_side_facts facts = {0};
        c->spans.count = 0;
        cs_side_spans(cs_body_side(description->body, direction), CS_MAX_RANKS, 0, &c->spans,
                      &facts);
        hash = cs_hash_number(facts.bytes, hash);
        if (c->spans.count)
            hash = cs_hash(c->spans.at, c->spans.count * sizeof *c->spans.at, hash);
    }
    return hash | 1;
}

static const struct cs_chunk *owner_of(const struct cs_merge *merge, uint64_t number)
{
    size_t i = 0;
    while (i + 1 < merge->chunks.count && !cs_ranges_have(&merge->chunks.at[i]->owned, number))
        i++;
    return merge->chunks.at[i];
}

static int fail_conflict(const struct comparison *c, const struct cs_chunk *other,
                         const struct recorded_call *call, const char *fault, struct cs_error *err)
{
    const struct cs_page_entry entry = cs_series_entry(call->series);
    return cs_fail(err, "%s and %s conflict: on rank %" PRIu32 ", call %s %s", other->name,
                   c->chunk->name, c->rank, cs_call_id(&c->merge->defs, &entry, call->number).text,
                   fault);
}

/* Chunks are read in the order of trust, so a call's owner comes first. */
static int compare_call(struct comparison *c, const struct cs_collective_mark *part,
                        struct cs_error *err)
{
    uint64_t *counts = &c->counts[part->description];
    *counts = *counts ? *counts : hash_counts(c, &c->descriptions->at[part->description]);
    const struct recorded_call call = {
        cs_series_key(c->chunk->comms[part->head.comm], part->head.op, part->head.instance),
        part->number, part->head.flags & CS_NO_COUNTS ? 0 : *counts, c->chunk};
    const uint64_t key = cs_hash_number(call.number, call.series);
    if (cs_ranges_have(&c->chunk->owned, call.number)) {
        cs_xalloc(cs_map_at(&c->by_call, key, c->calls.count));
        CS_ADD(c->calls, call);
        return 0;
    }
    const uint64_t *place = cs_map_find(&c->by_call, key);
    if (!place)
        return fail_conflict(c, owner_of(c->merge, call.number), &call,
                             "is in both windows, but only the second has it", err);
    const struct recorded_call *kept = &c->calls.at[*place];
    if (kept->counts && call.counts && kept->counts != call.counts)
        return fail_conflict(c, kept->chunk, &call, "has different counts", err);
    return 0;
}

static int compare_call_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct comparison *c = data;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (cs_mark_begins_collective(mark) &&
            cs_ranges_have(&c->merge->overlaps, mark->collective.number) &&
            compare_call(c, &mark->collective, err) < 0)
            return -1;
    }
    return 0;
}

static int compare_chunk(struct comparison *c, struct cs_error *err)
{
    bool overlaps = false;
    CS_EACH (range, c->chunk->window)
        overlaps = overlaps || cs_ranges_meet(&c->merge->overlaps, range->first, range->last);
    const struct cs_locations threads = cs_chunk_threads(c->chunk, c->rank);
    int status = 0;
    for (size_t i = 0; overlaps && i < threads.count && status == 0; i++) {
        if (!(c->descriptions = cs_reader_begin(c->chunk->reader, &threads.at[i], err)))
            return -1;
        c->counts = CS_NEW(uint64_t, c->descriptions->count);
        status = cs_reader_events(c->chunk->reader, compare_call_event, c, err);
        free(c->counts);
    }
    return status;
}

int cs_merge_compare(const struct cs_merge *merge, uint32_t rank, struct cs_error *err)
{
    struct comparison c = {.merge = merge, .rank = rank};
    int status = 0;
    for (size_t i = 0; i < merge->chunks.count && status == 0; i++) {
        c.chunk = merge->chunks.at[i];
        status = compare_chunk(&c, err);
    }
    cs_map_free(&c.by_call);
    free(c.spans.at);
    free(c.calls.at);
    return status;
}
