#include "analyzer/indexer/channels.h"

#include "analyzer/base/xalloc.h"
#include "formats/model/peers.h"

/* These bound the memory: a rank's first so many channels count, and each has 2^SAMPLE_BITS samples
 * for every doubling of its messages. */
enum { MOST_CHANNELS = 64, SAMPLE_BITS = 5 };

static bool is_sampled(uint64_t k)
{
    const unsigned bits = cs_bin_of(k >> (SAMPLE_BITS + 1));
    return !(k & ((UINT64_C(1) << bits) - 1));
}

/* Returns its place, or CS_NONE if the two ranks share a clock. */
static uint32_t open_channel(struct cs_channels *channels, const struct cs_defs *defs,
                             uint32_t rank, const struct cs_message_mark *message,
                             enum cs_direction end)
{
    const uint32_t peer = cs_peer_rank(defs, rank, message);
    if (peer == CS_NONE || defs->ranks.at[peer].host == defs->ranks.at[rank].host)
        return CS_NONE;
    CS_ADD(channels->open, (struct cs_channel){.comm = message->comm,
                                               .sender = end == CS_SEND ? rank : peer,
                                               .receiver = end == CS_SEND ? peer : rank,
                                               .end = end});
    return (uint32_t)channels->open.count - 1;
}

void cs_channels_add(struct cs_channels *channels, const struct cs_defs *defs, uint32_t rank,
                     const struct cs_call_event *event, const struct cs_mark *mark)
{
    const bool sends = cs_mark_sends(mark);
    if (!cs_mark_has_message(mark))
        return;
    const uint64_t key =
        (uint64_t)mark->message.comm << 32 | (uint64_t)mark->message.peer << 1 | sends;
    const uint64_t *place = cs_map_find(&channels->by_peer, key);
    if (!place && channels->open.count < MOST_CHANNELS)
        place = cs_xalloc(cs_map_add(
            &channels->by_peer, key,
            open_channel(channels, defs, rank, &mark->message, sends ? CS_SEND : CS_RECV)));
    if (!place || *place == CS_NONE)
        return;
    struct cs_channel *channel = &channels->open.at[*place];
    if (!is_sampled(channel->count++))
        return;
    const uint64_t time = (sends ? event->enter : event->leave) - defs->start;
    cs_put(&channel->deltas, time - channel->last);
    channel->last = time;
}

/* An end as it travels. */
struct channel_end {
    struct {
        uint64_t comm, sender, receiver, end, count;
    } head;
    struct cs_cursor deltas;
};

static void put_end(struct cs_buf *buf, const struct channel_end *end)
{
    cs_put_numbers(buf, &end->head, sizeof end->head);
    cs_put_blob(buf, end->deltas.at, cs_left(&end->deltas));
}

static struct channel_end get_end(struct cs_cursor *in)
{
    struct channel_end end;
    cs_get_numbers(in, &end.head, sizeof end.head);
    end.deltas = cs_get_blob(in);
    return end;
}

void cs_channels_end_rank(struct cs_channels *channels, bool whole)
{
    CS_EACH (c, channels->open) {
        if (whole)
            put_end(&channels->closed,
                    &(struct channel_end){{c->comm, c->sender, c->receiver, c->end, c->count},
                                          cs_cursor_of(&c->deltas)});
        cs_xalloc_check(!c->deltas.failed && !channels->closed.failed);
        cs_buf_free(&c->deltas);
    }
    channels->open.count = 0;
    cs_map_clear(&channels->by_peer);
}

static int compare_channels(const struct channel_end *x, const struct channel_end *y)
{
    return CS_ORDER(x->head.comm, y->head.comm) ?: CS_ORDER(x->head.sender, y->head.sender) ?: CS_ORDER(x->head.receiver, y->head.receiver);
}

static int compare_ends(const void *a, const void *b)
{
    const struct channel_end *x = a, *y = b;
    return compare_channels(x, y) ?: CS_ORDER(x->head.end, y->head.end);
}

static void check_channel(struct cs_causality *causality, struct channel_end sends,
                          struct channel_end receives)
{
    for (uint64_t entry = 0, exit = 0; cs_left(&sends.deltas);) {
        entry += cs_get(&sends.deltas);
        exit += cs_get(&receives.deltas);
        cs_causality_add_message(causality, (uint32_t)sends.head.sender, entry,
                                 (uint32_t)sends.head.receiver, exit);
    }
}

int cs_channels_check(const struct cs_channels *channels, const struct cs_team *team,
                      struct cs_causality *causality, struct cs_error *err)
{
    struct cs_buf *out = CS_NEW(struct cs_buf, team->size), arrived = {0};
    CS_ARRAY(struct channel_end) ends = {0};
    for (struct cs_cursor in = cs_cursor_of(&channels->closed); cs_left(&in);) {
        const struct channel_end end = get_end(&in);
        put_end(&out[end.head.receiver % team->size], &end);
    }
    const int status = cs_team_exchange(team, out, &arrived, err);
    for (struct cs_cursor in = cs_cursor_of(&arrived); status == 0 && cs_left(&in);)
        CS_ADD(ends, get_end(&in));
    CS_SORT(ends, compare_ends);
    /* Unequal counts mean that some message went unrecorded. */
    for (size_t i = 1; i < ends.count; i++)
        if (compare_channels(&ends.at[i - 1], &ends.at[i]) == 0 &&
            ends.at[i - 1].head.end != ends.at[i].head.end &&
            ends.at[i - 1].head.count == ends.at[i].head.count)
            check_channel(causality, ends.at[i - 1], ends.at[i]);
    for (uint32_t i = 0; i < team->size; i++)
        cs_buf_free(&out[i]);
    free(out);
    free(ends.at);
    cs_buf_free(&arrived);
    return status;
}

void cs_channels_free(struct cs_channels *channels)
{
    cs_channels_end_rank(channels, false);
    free(channels->open.at);
    cs_map_free(&channels->by_peer);
    cs_buf_free(&channels->closed);
}
