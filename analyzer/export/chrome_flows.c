#include "analyzer/export/chrome_flows.h"

#include "formats/model/peers.h"

/* An end's label is the thread that it is drawn on, or this. No thread has the number 0. */
enum { HIDDEN = 0 };

static bool takes_peer(const struct cs_flows *f, uint32_t peer)
{
    return peer != CS_NONE && cs_filter_takes_rank(f->filter, peer);
}

static void draw_end(void *data, const struct cs_message_end *end)
{
    struct cs_flows *f = data;
    const bool receives = end->direction == CS_RECV;
    if (end->label == HIDDEN ||
        !takes_peer(f, receives ? end->channel.sender : end->channel.receiver))
        return;
    const uint64_t start = cs_chrome_time(f->matcher.defs, end->enter);
    const uint64_t stop = cs_chrome_time(f->matcher.defs, end->leave);
    const uint64_t thread = f->chrome->thread;
    f->chrome->thread = end->label;
    /* An arrow ends in the slice's last moment, since its end may be the start of the next. */
    cs_chrome_flow(f->chrome, receives, cs_message_id(end),
                   receives ? stop - (stop > start) : start);
    f->chrome->thread = thread;
}

void cs_flows_start(struct cs_flows *f, const struct cs_defs *defs, const struct cs_filter *filter,
                    struct cs_chrome *chrome)
{
    *f = (struct cs_flows){
        filter, chrome, {.defs = defs, .rule = CS_MATCH_POSTED, .handle = draw_end, .data = f}};
}

static bool has_arrowhead(const struct cs_flows *f, const struct cs_call_event *event)
{
    const uint32_t rank = (uint32_t)f->chrome->process;
    for (size_t i = 0; i < event->mark_count; i++)
        if (cs_mark_receives(&event->marks[i]) &&
            takes_peer(f, cs_peer_rank(f->matcher.defs, rank, &event->marks[i].message)))
            return true;
    return false;
}

void cs_flows_add(struct cs_flows *f, const struct cs_call_event *event, bool shown)
{
    cs_matcher_add(&f->matcher, (uint32_t)f->chrome->process, event,
                   shown ? f->chrome->thread : HIDDEN);
    /* Perfetto starts an arrow at the slice that began first. A receive that waited for its sender
     * began before the send, so the arrowheads get a slice of their own at its end. */
    const uint64_t stop = cs_chrome_time(f->matcher.defs, event->leave);
    if (shown && stop - cs_chrome_time(f->matcher.defs, event->enter) > 1 &&
        has_arrowhead(f, event)) {
        cs_chrome_begin(f->chrome, "\"received\"", "arrow", stop - 1, stop);
        cs_chrome_end(f->chrome);
    }
    cs_matcher_flush(&f->matcher);
}

void cs_flows_end_rank(struct cs_flows *f)
{
    cs_matcher_end_rank(&f->matcher);
}

void cs_flows_free(struct cs_flows *f)
{
    cs_matcher_free(&f->matcher);
}
