#include "analyzer/export/chrome_flows.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"
#include "formats/model/peers.h"

/* A receive that stays open while this many later ones are posted holds them up no longer. */
enum { MOST_WAITING = 1 << 14 };

static uint64_t channel_of(const struct cs_mark *mark, uint64_t from, uint64_t to)
{
    return cs_hash_number((uint64_t)mark->message.comm << 32 | mark->message.tag,
                          cs_hash_number(from << 32 | to, 0));
}

static uint64_t next_id(struct cs_flows *f, enum cs_direction direction, uint64_t channel)
{
    uint64_t *count = cs_xalloc(cs_map_at(&f->counts[direction], channel, 0));
    return channel + (*count)++;
}

/* Draws the receives whose place in their channel is settled, and more if over `most` wait. */
static void draw_receives(struct cs_flows *f, size_t most)
{
    const uint64_t thread = f->chrome->thread;
    for (; f->next < f->waiting.count; f->next++) {
        const struct cs_receive *receive = &f->waiting.at[f->next];
        if (!receive->done && f->waiting.count - f->next <= most)
            break;
        const uint64_t *open = receive->done ? NULL : cs_map_find(&f->posted, receive->request);
        if (open && *open == f->dropped + f->next)
            cs_map_remove(&f->posted, open);
        if (!receive->matched)
            continue;
        const uint64_t id = next_id(f, CS_RECV, receive->channel);
        f->chrome->thread = receive->thread;
        if (receive->shown)
            cs_chrome_flow(f->chrome, true, id, receive->time);
    }
    f->chrome->thread = thread;
    if (f->next && 2 * f->next >= f->waiting.count) {
        f->waiting.count -= f->next;
        memmove(f->waiting.at, f->waiting.at + f->next, f->waiting.count * sizeof *f->waiting.at);
        f->dropped += f->next;
        f->next = 0;
    }
}

/* Puts a finished receive in the place that it got when it was posted, or else last. */
static void finish_receive(struct cs_flows *f, const struct cs_mark *mark,
                           struct cs_receive receive)
{
    const uint64_t *place =
        mark->kind == CS_MARK_RECV ? NULL : cs_map_find(&f->posted, mark->request);
    if (place) {
        f->waiting.at[*place - f->dropped] = receive;
        cs_map_remove(&f->posted, place);
    } else {
        CS_ADD(f->waiting, receive);
    }
}

void cs_flows_add(struct cs_flows *f, const struct cs_call_event *event, bool shown, uint64_t start,
                  uint64_t end)
{
    const uint32_t rank = (uint32_t)f->chrome->process;
    bool has_head = false;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        const bool sends = mark->kind == CS_MARK_SEND || mark->kind == CS_MARK_ISEND;
        if (mark->kind == CS_MARK_IRECV_POSTED) {
            *(uint64_t *)cs_xalloc(cs_map_at(&f->posted, mark->request, 0)) =
                f->dropped + f->waiting.count;
            CS_ADD(f->waiting, (struct cs_receive){.request = mark->request});
        } else if (mark->kind == CS_MARK_CANCELLED) {
            finish_receive(f, mark, (struct cs_receive){.done = true});
        }
        if (!sends && mark->kind != CS_MARK_RECV && mark->kind != CS_MARK_IRECV)
            continue;
        const uint32_t peer = cs_peer_rank(&f->source->defs, rank, &mark->message);
        const bool drawn =
            shown && peer != CS_NONE && cs_filter_takes_rank(&f->source->filter, peer);
        if (sends) {
            const uint64_t id = next_id(f, CS_SEND, channel_of(mark, rank, peer));
            if (drawn)
                cs_chrome_flow(f->chrome, false, id, start);
        } else { /* the slice's last moment, since its end may be the start of the next */
            has_head |= drawn;
            finish_receive(f, mark,
                           (struct cs_receive){0, channel_of(mark, peer, rank), end - (end > start),
                                               f->chrome->thread, true, true, drawn});
        }
    }
    /* Perfetto starts an arrow at the slice that began first. A receive that waited for its sender
     * began before the send, so the heads get a slice of their own at its end. */
    if (has_head && end - start > 1) {
        cs_chrome_begin(f->chrome, "\"received\"", "arrow", end - 1, end);
        cs_chrome_end(f->chrome);
    }
    draw_receives(f, MOST_WAITING);
}

void cs_flows_end_rank(struct cs_flows *f)
{
    draw_receives(f, 0);
    cs_map_clear(&f->counts[CS_SEND]);
    cs_map_clear(&f->counts[CS_RECV]);
}

void cs_flows_free(struct cs_flows *f)
{
    cs_map_free(&f->counts[CS_SEND]);
    cs_map_free(&f->counts[CS_RECV]);
    cs_map_free(&f->posted);
    free(f->waiting.at);
}
