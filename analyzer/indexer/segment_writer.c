#include "analyzer/indexer/segment_writer.h"

#include "formats/base/hash.h"

/* A page has about 2^16 member records, within these bounds on its calls. */
enum { PAGE_RECORD_BITS = 16, LEAST_PAGE_BITS = 5, MOST_PAGE_BITS = 12, RECORD_WEIGHT = 8 };

static uint32_t page_bits(uint32_t members)
{
    const int bits = PAGE_RECORD_BITS - (int)cs_bin_of(members - 1);
    return (uint32_t)CS_MIN(CS_MAX(bits, LEAST_PAGE_BITS), MOST_PAGE_BITS);
}

void cs_segment_writer_begin_rank(struct cs_segment_writer *w, uint32_t rank, uint32_t end_rank)
{
    w->rank = rank;
    if (rank >= w->first_rank && rank < w->end_rank)
        return;
    w->first_rank = rank;
    w->end_rank = end_rank;
    cs_map_clear(&w->members);
}

/* Returns the rank's place in the group, or CS_NONE. The group is searched only once for all ranks
 * from first_rank to end_rank. */
static uint32_t place_in_group(struct cs_segment_writer *w, uint32_t id)
{
    const struct cs_group *group = &w->defs->groups.at[id];
    if (w->rank < group->size && group->ranks[w->rank] == w->rank)
        return w->rank;
    const uint64_t key = (uint64_t)id << 32;
    if (!cs_map_find(&w->members, key | CS_NONE)) {
        cs_xalloc(cs_map_add(&w->members, key | CS_NONE, 0));
        for (uint32_t i = 0; i < group->size; i++)
            if (group->ranks[i] >= w->first_rank && group->ranks[i] < w->end_rank)
                cs_xalloc(cs_map_at(&w->members, key | group->ranks[i], i));
    }
    const uint64_t *place = cs_map_find(&w->members, key | w->rank);
    return place ? (uint32_t)*place : CS_NONE;
}

static uint32_t find_stream(struct cs_segment_writer *w, const struct cs_head *head)
{
    const uint64_t series = cs_series_key(head->comm, head->op, head->instance);
    const uint64_t key = w->thread ? cs_hash_number(series, w->thread) : series;
    if (!w->first_series_writers)
        w->first_series_writers = CS_NEW(uint32_t, w->defs->comms.count);
    const uint32_t first = w->first_series_writers[head->comm];
    if (first && w->series_writers.at[first - 1].series == series &&
        w->series_writers.at[first - 1].thread == w->thread)
        return first - 1;
    const uint64_t *known = first ? cs_map_find(&w->series_writers_by_key, key) : NULL;
    if (known)
        return (uint32_t)*known;
    const struct cs_comm *comm = &w->defs->comms.at[head->comm];
    uint32_t member = place_in_group(w, comm->group);
    if (member == CS_NONE && comm->second != CS_NONE &&
        (member = place_in_group(w, comm->second)) != CS_NONE)
        member += w->defs->groups.at[comm->group].size;
    if (member == CS_NONE)
        return CS_NONE;
    const size_t order = first ? w->series_writers.at[first - 1].order : w->orders.count;
    if (!first)
        CS_ADD(w->orders, (struct cs_order){head->comm, 0, w->rank});
    CS_ADD(w->series_writers,
           (struct cs_series_writer){.series = series,
                                     .thread = w->thread,
                                     .member = member,
                                     .page_bits = page_bits(cs_comm_size(w->defs, comm)),
                                     .order = (uint32_t)order});
    if (first)
        cs_xalloc(cs_map_add(&w->series_writers_by_key, key, w->series_writers.count - 1));
    else
        w->first_series_writers[head->comm] = (uint32_t)w->series_writers.count;
    return (uint32_t)w->series_writers.count - 1;
}

uint32_t cs_segment_writer_describe(struct cs_segment_writer *w, const struct cs_head *head,
                                    struct cs_cursor body)
{
    const uint32_t series_writer = find_stream(w, head);
    if (series_writer == CS_NONE)
        return CS_NONE;
    struct cs_buf *bytes = &w->out->descriptions.tail;
    const uint64_t offset = cs_spool_size(&w->out->descriptions);
    const size_t start = bytes->count;
    uint64_t hash = 0;
    cs_put_bytes(bytes, &hash, sizeof hash);
    cs_head_put(bytes, head);
    cs_put_bytes(bytes, body.at, cs_left(&body));
    cs_xalloc_check(!bytes->failed);
    hash = cs_hash(bytes->at + start, bytes->count - start,
                   w->series_writers.at[series_writer].member);
    memcpy(bytes->at + start, &hash, sizeof hash);
    CS_ADD(w->descriptions, (struct cs_rank_description){.offset = offset,
                                                         .size = (uint32_t)(bytes->count - start),
                                                         .series_writer = series_writer});
    return (uint32_t)w->descriptions.count - 1;
}

static size_t find_page(struct cs_segment_writer *w, uint64_t series, uint64_t page_number)
{
    struct cs_collection *out = w->out;
    /* Most ranks come to their pages in the order of the rank before. */
    const size_t guess = ++w->last_page;
    if (guess < out->pages.count && out->pages.at[guess].series == series &&
        out->pages.at[guess].page_number == page_number)
        return guess;
    w->last_page = *(uint64_t *)cs_xalloc(
        cs_map_at(&w->pages_by_key, cs_hash_number(page_number, series), out->pages.count));
    if (w->last_page == out->pages.count)
        CS_ADD(out->pages, (struct cs_page_key){series, page_number, 0});
    return w->last_page;
}

static void close_segment(struct cs_segment_writer *w, struct cs_series_writer *series_writer)
{
    if (!series_writer->times.count)
        return;
    struct cs_collection *out = w->out;
    const size_t page =
        find_page(w, series_writer->series, series_writer->first >> series_writer->page_bits);
    const uint64_t offset = cs_spool_size(&out->segments);
    cs_put(&out->segments.tail, series_writer->listed);
    cs_put_bytes(&out->segments.tail, series_writer->list.at, series_writer->list.count);
    cs_put_bytes(&out->segments.tail, series_writer->times.at, series_writer->times.count);
    cs_xalloc_check(!series_writer->list.failed && !series_writer->times.failed);
    const uint32_t size = (uint32_t)(cs_spool_size(&out->segments) - offset);
    CS_ADD(out->spooled, (struct cs_spooled_segment){offset, series_writer->first, size,
                                                     series_writer->member, (uint32_t)page, 0});
    out->pages.at[page].weight += size + series_writer->weight +
                                  RECORD_WEIGHT * (series_writer->next - series_writer->first) +
                                  sizeof(struct cs_segment);
    series_writer->list.count = series_writer->times.count = 0;
}

void cs_segment_writer_open(struct cs_segment_writer *w, struct cs_series_writer *series_writer,
                            uint64_t number)
{
    close_segment(w, series_writer);
    series_writer->first = series_writer->next = number;
    series_writer->end = ((number >> series_writer->page_bits) + 1) << series_writer->page_bits;
    series_writer->segment = ++w->segments;
    series_writer->listed = 0;
    series_writer->entry = series_writer->weight = 0;
}

void cs_segment_writer_list(struct cs_series_writer *series_writer,
                            struct cs_rank_description *description)
{
    /* Neighbouring pages mostly go to one process at one time, and then share the description. */
    const uint64_t page_number = (series_writer->first >> series_writer->page_bits) + 2;
    series_writer->weight += description->page_number + 1 < page_number ? description->size : 0;
    description->page_number = page_number;
    description->segment = series_writer->segment;
    description->place = series_writer->listed++;
    cs_put(&series_writer->list, description->offset);
    cs_put(&series_writer->list, description->size);
}

void cs_segment_writer_end_rank(struct cs_segment_writer *w)
{
    CS_EACH (series_writer, w->series_writers) {
        close_segment(w, series_writer);
        cs_buf_free(&series_writer->list);
        cs_buf_free(&series_writer->times);
    }
    CS_EACH (order, w->orders) {
        w->first_series_writers[order->comm] = 0;
        if (!w->thread) /* calls from several threads have no one order in the archive */
            cs_orders_add(&w->out->orders, order);
    }
    w->descriptions.count = w->series_writers.count = w->orders.count = 0;
    cs_map_clear(&w->series_writers_by_key);
}

void cs_segment_writer_free(struct cs_segment_writer *w)
{
    cs_segment_writer_end_rank(w);
    cs_map_free(&w->series_writers_by_key);
    cs_map_free(&w->pages_by_key);
    cs_map_free(&w->members);
    free(w->first_series_writers);
    free(w->descriptions.at);
    free(w->series_writers.at);
    free(w->orders.at);
}
