#include "analyzer/indexer/message_samples.h"

#include "analyzer/base/xalloc.h"

/* These bound the memory. Only the first MOST_CHANNELS of a rank are sampled, and each has
 * 2^SAMPLE_BITS samples for every doubling of its messages. */
enum { MOST_CHANNELS = 64, SAMPLE_BITS = 5 };

/* All sends or all receives of one channel. */
struct cs_sampled_end {
    struct cs_channel channel;
    enum cs_direction direction;
    uint64_t count;       /* of all its messages */
    uint64_t last;        /* the time of the last sample */
    struct cs_buf deltas; /* from each sample's time to the next */
};

/* The same, as it is sent to another process. */
struct encoded_end {
    struct cs_channel channel;
    enum cs_direction direction;
    uint64_t count;
    struct cs_cursor deltas;
};

static bool is_sampled(uint64_t k)
{
    const unsigned bits = cs_bin_of(k >> (SAMPLE_BITS + 1));
    return !(k & ((UINT64_C(1) << bits) - 1));
}

static bool open_channel(void *data, const struct cs_channel *channel, enum cs_direction direction)
{
    struct cs_message_samples *samples = data;
    const struct cs_rank *ranks = samples->matcher.defs->ranks.at;
    if (samples->open.count == MOST_CHANNELS || channel->sender == CS_NONE ||
        channel->receiver == CS_NONE ||
        ranks[channel->sender].host == ranks[channel->receiver].host)
        return false;
    CS_ADD(samples->open, (struct cs_sampled_end){.channel = *channel, .direction = direction});
    return true;
}

static void add_end(void *data, const struct cs_message_end *end)
{
    struct cs_message_samples *samples = data;
    struct cs_sampled_end *sampled = &samples->open.at[end->channel_index];
    sampled->count++;
    if (!is_sampled(end->number))
        return;
    const uint64_t time =
        (end->direction == CS_SEND ? end->enter : end->leave) - samples->matcher.defs->start;
    cs_put(&sampled->deltas, time - sampled->last);
    sampled->last = time;
}

void cs_message_samples_start(struct cs_message_samples *samples, const struct cs_defs *defs)
{
    *samples = (struct cs_message_samples){.matcher = {.defs = defs,
                                                       .rule = CS_MATCH_COMPLETED,
                                                       .accept = open_channel,
                                                       .handle = add_end,
                                                       .data = samples}};
}

static void put_end(struct cs_buf *buf, const struct encoded_end *end)
{
    cs_put(buf, end->channel.comm);
    cs_put(buf, end->channel.sender);
    cs_put(buf, end->channel.receiver);
    cs_put(buf, end->direction);
    cs_put(buf, end->count);
    cs_put_blob(buf, end->deltas.at, cs_left(&end->deltas));
}

static struct encoded_end get_end(struct cs_cursor *in)
{
    struct encoded_end end = {0};
    end.channel.comm = (uint32_t)cs_get(in);
    end.channel.sender = (uint32_t)cs_get(in);
    end.channel.receiver = (uint32_t)cs_get(in);
    end.direction = (enum cs_direction)cs_get(in);
    end.count = cs_get(in);
    end.deltas = cs_get_blob(in);
    return end;
}

void cs_message_samples_end_rank(struct cs_message_samples *samples, bool whole)
{
    cs_matcher_end_rank(&samples->matcher);
    CS_EACH (end, samples->open) {
        if (whole)
            put_end(&samples->closed,
                    &(struct encoded_end){end->channel, end->direction, end->count,
                                          cs_cursor_of(&end->deltas)});
        cs_xalloc_check(!end->deltas.failed && !samples->closed.failed);
        cs_buf_free(&end->deltas);
    }
    samples->open.count = 0;
}

static int compare_ends(const void *a, const void *b)
{
    const struct encoded_end *x = a, *y = b;
    return cs_channel_compare(&x->channel, &y->channel) ?: CS_ORDER(x->direction, y->direction);
}

static void check_channel(struct cs_causality *causality, struct encoded_end sends,
                          struct encoded_end receives)
{
    for (uint64_t sent = 0, received = 0; cs_left(&sends.deltas);) {
        sent += cs_get(&sends.deltas);
        received += cs_get(&receives.deltas);
        cs_causality_add_message(causality, sends.channel.sender, sent, sends.channel.receiver,
                                 received);
    }
}

int cs_message_samples_check(const struct cs_message_samples *samples, const struct cs_team *team,
                             struct cs_causality *causality, struct cs_error *err)
{
    struct cs_buf *out = CS_NEW(struct cs_buf, team->size), arrived = {0};
    CS_ARRAY(struct encoded_end) ends = {0};
    for (struct cs_cursor in = cs_cursor_of(&samples->closed); cs_left(&in);) {
        const struct encoded_end end = get_end(&in);
        put_end(&out[end.channel.receiver % team->size], &end);
    }
    const int status = cs_team_exchange(team, out, &arrived, err);
    for (struct cs_cursor in = cs_cursor_of(&arrived); status == 0 && cs_left(&in);)
        CS_ADD(ends, get_end(&in));
    CS_SORT(ends, compare_ends);
    /* Unequal counts mean that some message went unrecorded. */
    for (size_t i = 1; i < ends.count; i++)
        if (cs_channel_compare(&ends.at[i - 1].channel, &ends.at[i].channel) == 0 &&
            ends.at[i - 1].direction != ends.at[i].direction &&
            ends.at[i - 1].count == ends.at[i].count)
            check_channel(causality, ends.at[i - 1], ends.at[i]);
    for (uint32_t i = 0; i < team->size; i++)
        cs_buf_free(&out[i]);
    free(out);
    free(ends.at);
    cs_buf_free(&arrived);
    return status;
}

void cs_message_samples_free(struct cs_message_samples *samples)
{
    cs_message_samples_end_rank(samples, false);
    free(samples->open.at);
    cs_matcher_free(&samples->matcher);
    cs_buf_free(&samples->closed);
}
