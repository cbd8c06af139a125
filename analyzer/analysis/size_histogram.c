#include "analyzer/analysis/size_histogram.h"

#include "analyzer/query/messages.h"

static int add_sizes(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_size_histogram *h = data;
    CS_EACH (shape, page->shapes) {
        const enum cs_size_group first = shape->facts.cells ? CS_SIZES_OF_PAIRS : CS_SIZES_OF_ALL;
        for (struct cs_cursor in = shape->bins; shape->totals.calls && cs_left(&in);) {
            const uint64_t bin = cs_get(&in), messages = cs_get(&in), bytes = cs_get(&in);
            for (size_t group = first; group < CS_SIZE_GROUPS && bin < CS_BINS; group++) {
                h->counts[group][bin] += (double)shape->totals.calls * (double)messages;
                h->bytes[group][bin] += (double)shape->totals.calls * (double)bytes;
            }
        }
    }
    return 0;
}

static void add_messages(void *data, const struct cs_message_batch *batch)
{
    struct cs_size_histogram *h = data;
    for (size_t group = CS_SIZES_OF_MESSAGES; group < CS_SIZE_GROUPS && !batch->repeated; group++) {
        h->counts[group][batch->key->bin] += (double)batch->sums.count;
        h->bytes[group][batch->key->bin] += (double)batch->sums.bytes;
    }
}

int cs_size_histogram_analyze(const struct cs_query *query, struct cs_size_histogram *result,
                              struct cs_error *err)
{
    *result = (struct cs_size_histogram){.used_bins = CS_BINS};
    int status = cs_index_scan(query->index, query->filter, CS_SHAPES_ONLY, add_sizes, result, err);
    if (status == 0)
        status = cs_scan_messages(query, CS_SHAPES_ONLY, add_messages, result, err);
    while (result->used_bins && result->counts[CS_SIZES_OF_ALL][result->used_bins - 1] <= 0)
        result->used_bins--;
    return status;
}
