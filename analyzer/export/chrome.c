#include "analyzer/export/chrome.h"

#include "analyzer/base/progress.h"
#include "analyzer/base/work_queue.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ids.h"
#include "analyzer/export/chrome_flows.h"
#include "analyzer/export/chrome_parts.h"
#include "analyzer/query/events.h"
#include "analyzer/report/value.h"
#include "formats/model/peers.h"

enum name_kind { REGION, SITE, CLASS, SERIES, NAME_KINDS };

struct exporter {
    const struct cs_team *team;
    struct cs_location_range share; /* the locations that this process exports */
    struct cs_event_source source;
    struct cs_chrome chrome;
    struct cs_parts parts;
    struct cs_flows flows;
    struct cs_buf json;              /* names as JSON, each with its NUL */
    struct cs_map names[NAME_KINDS]; /* their offsets */
    uint64_t slices;
};

/* Valid until the next name is made. */
static const char *quote(struct exporter *e, const char *text)
{
    const size_t offset = e->json.count;
    cs_value_put(&e->json, CS_JSON, cs_text(text));
    cs_put_bytes(&e->json, "", 1);
    cs_xalloc_check(!e->json.failed);
    return (const char *)e->json.at + offset;
}

static const char *name_of(struct exporter *e, enum name_kind kind, uint64_t key)
{
    const uint64_t *offset = cs_xalloc(cs_map_at(&e->names[kind], key, e->json.count));
    if (*offset < e->json.count)
        return (const char *)e->json.at + *offset;
    const struct cs_defs *defs = &e->source.defs;
    const struct cs_page_entry series = cs_series_entry(key);
    switch (kind) {
    case REGION:
        return quote(e, defs->regions.at[key].name);
    case SITE:
        return quote(e, cs_site_text(defs, (uint32_t)key).text);
    case CLASS:
        return quote(e, cs_class_names[key]);
    default:
        return quote(e, cs_series_id(defs, series.comm, series.op, series.instance).text);
    }
}

/* What one event did, over all its marks. */
struct totals {
    const struct cs_collective_mark *collective; /* the last one */
    const struct cs_mark *message;               /* the last one that may have a peer */
    size_t collectives, messages;
    struct cs_part part; /* of the last collective, with the sums of all marks */
    bool sends, receives;
};

static int add_collective(struct exporter *e, const struct cs_mark *mark, struct totals *totals,
                          struct cs_error *err)
{
    struct cs_part part;
    if (cs_parts_find(&e->parts, (uint32_t)e->chrome.process, mark, &part, err) < 0)
        return -1;
    const bool foreign = e->source.defs.foreign;
    const bool counted = foreign || (part.present && !(mark->collective.head.flags & CS_NO_COUNTS));
    totals->sends |= counted;
    totals->receives |= counted && cs_op_has_matrix(mark->collective.head.op);
    part.sent = totals->part.sent + (foreign ? mark->collective.head.sent : part.sent);
    part.received =
        totals->part.received + (foreign ? mark->collective.head.received : part.received);
    part.wait += totals->part.wait;
    totals->part = part;
    totals->collective = &mark->collective;
    totals->collectives++;
    return 0;
}

static int sum_up(struct exporter *e, const struct cs_call_event *event, struct totals *totals,
                  struct cs_error *err)
{
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        enum cs_direction direction;
        uint64_t bytes;
        if (cs_mark_bytes(mark, &direction, &bytes)) {
            *(direction == CS_SEND ? &totals->part.sent : &totals->part.received) += bytes;
            *(direction == CS_SEND ? &totals->sends : &totals->receives) = true;
        }
        if (cs_mark_has_message(mark) || mark->kind == CS_MARK_PROBED || cs_mark_has_epoch(mark) ||
            (cs_mark_has_transfer(mark) && mark->kind != CS_MARK_FETCH)) {
            totals->message = mark;
            totals->messages++;
        } else if (cs_mark_begins_collective(mark) && mark->collective.head.comm != CS_NONE &&
                   add_collective(e, mark, totals, err) < 0) {
            return -1;
        }
    }
    return 0;
}

static void put_collective(struct exporter *e, const struct totals *totals)
{
    struct cs_chrome *chrome = &e->chrome;
    const struct cs_head *head = &totals->collective->head;
    const struct cs_part *part = &totals->part;
    if (totals->collectives == 1)
        cs_chrome_numbered(chrome, "call",
                           name_of(e, SERIES, cs_series_key(head->comm, head->op, head->instance)),
                           totals->collective->number);
    if (totals->collectives == 1 && part->present && part->class != CS_CLASS_NONE)
        cs_chrome_json(chrome, "class", name_of(e, CLASS, part->class));
    if (part->timed)
        cs_chrome_microseconds(chrome, "wait_us", part->wait);
    if (part->timed && totals->collectives == 1 && part->wait && part->culprit != CS_NONE)
        cs_chrome_number(chrome, "waited_for", part->culprit);
    if (head->flags & CS_UNPLACED)
        cs_chrome_json(chrome, "made_up",
                       head->flags & CS_NO_TIMES ? "\"start and duration\"" : "\"start\"");
}

static int put_slice(struct exporter *e, const struct cs_call_event *event, uint64_t start,
                     uint64_t end, struct cs_error *err)
{
    struct cs_chrome *chrome = &e->chrome;
    struct totals totals = {0};
    if (sum_up(e, event, &totals, err) < 0)
        return -1;
    static const char *const categories[CS_KINDS] = {"collective", "p2p", "one-sided", "io", "mpi"};
    const char *category = categories[cs_event_kind(&e->source.defs, event)];
    cs_chrome_begin(chrome, name_of(e, REGION, event->region), category, start, end);
    if (totals.collective)
        put_collective(e, &totals);
    if (totals.sends)
        cs_chrome_number(chrome, "bytes", totals.part.sent);
    if (totals.receives)
        cs_chrome_number(chrome, "bytes_received", totals.part.received);
    const uint32_t peer =
        totals.messages == 1
            ? cs_mark_peer_rank(&e->source.defs, (uint32_t)chrome->process, totals.message)
            : CS_NONE;
    if (peer != CS_NONE)
        cs_chrome_number(chrome, "peer", peer);
    if (peer != CS_NONE && totals.message->kind <= CS_MARK_PROBED)
        cs_chrome_number(chrome, "tag", totals.message->message.tag & ~CS_PARTITIONED_TAG);
    static const char *const pollings[CS_POLLINGS] = {NULL, "\"spinning\"", "\"working\"",
                                                      "\"unknown\""};
    if (event->polling)
        cs_chrome_json(chrome, "polling", pollings[event->polling]);
    const uint32_t site = cs_event_site(e->source.descriptions, event);
    if (site != CS_NONE)
        cs_chrome_json(chrome, "site", name_of(e, SITE, site));
    if (event->unfinished)
        cs_chrome_json(chrome, "unfinished", "true");
    cs_chrome_end(chrome);
    e->slices++;
    return 0;
}

static int put_call_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct exporter *e = data;
    const uint64_t start = cs_chrome_time(&e->source.defs, event->enter);
    const uint64_t end = cs_chrome_time(&e->source.defs, event->leave);
    const bool shown = e->source.passes;
    if (shown && event->region >= CS_REGION_SEAM)
        cs_chrome_instant(
            &e->chrome, event->region == CS_REGION_SEAM ? "\"next chunk\"" : "\"collscope pause\"",
            event->region == CS_REGION_SEAM ? end : start);
    else if (shown && put_slice(e, event, start, end, err) < 0)
        return -1;
    cs_flows_add(&e->flows, event, shown);
    return cs_text_stream_settle(&e->chrome.stream, err);
}

/* Thread numbers are unique in the file and never 0, as an operating system's are. */
static void select_location(struct exporter *e, size_t place)
{
    e->chrome.process = e->source.defs.locations.at[place].rank;
    e->chrome.thread = place + 1;
}

static int put_names(struct exporter *e, struct cs_error *err)
{
    const struct cs_defs *defs = &e->source.defs;
    for (size_t i = 0, thread = 0; i < defs->locations.count; i++) {
        const uint32_t rank = defs->locations.at[i].rank;
        thread = i && defs->locations.at[i - 1].rank == rank ? thread + 1 : 0;
        if (!cs_filter_takes_rank(&e->source.filter, rank))
            continue;
        select_location(e, i);
        const char *host = defs->hosts.at[defs->ranks.at[rank].host];
        if (!thread)
            cs_chrome_name_process(&e->chrome,
                                   quote(e, cs_path("rank %" PRIu32 " (%s)", rank, host).text));
        cs_chrome_name_thread(&e->chrome, quote(e, cs_path("thread %zu", thread).text));
        e->json.count = 0;
        if (cs_text_stream_settle(&e->chrome.stream, err) < 0)
            return -1;
    }
    return 0;
}

static int load_parts(struct cs_index *index, void *data, struct cs_error *err)
{
    struct exporter *e = data;
    const struct cs_location *locations = e->source.defs.locations.at;
    if (e->share.first == e->share.end)
        return 0;
    cs_parts_free(&e->parts); /* of an earlier try, on an index that was damaged */
    return cs_parts_load(&e->parts, index, &e->source.filter, locations[e->share.first].rank,
                         locations[e->share.end - 1].rank + 1, err);
}

static int put_locations(struct exporter *e, struct cs_error *err)
{
    const struct cs_team *team = e->team;
    const struct cs_location *locations = e->source.defs.locations.at;
    const size_t first = e->share.first, end = e->share.end;
    int status = team->rank ? 0 : put_names(e, err);
    struct cs_progress progress = cs_progress_start("exporting threads", end - first, !team->rank);
    for (size_t i = first; i < end && status == 0; i++) {
        select_location(e, i);
        status = cs_events_read_all(&e->source, &locations[i], put_call_event, e, err);
        if (i + 1 == end || locations[i + 1].rank != locations[i].rank)
            cs_flows_end_rank(&e->flows);
        cs_progress_show(&progress, i + 1 - first);
    }
    cs_progress_end(&progress);
    return status;
}

/* The index is read to the end before the file is opened, so that it can be rebuilt if it is
 * damaged: what has gone into a pipe cannot be taken back. */
static int write_file(struct exporter *e, const char *path, struct cs_error *err)
{
    e->share = cs_work_queue_fixed(e->team, &e->source.defs);
    struct cs_index *index = cs_index_open(e->team, e->source.anchor.text, CS_REUSE, err);
    int status = -1;
    if (index && cs_index_run(e->team, &index, load_parts, e, err) == 0 &&
        cs_chrome_open(&e->chrome, e->team, path, err) == 0)
        status = cs_chrome_close(&e->chrome, put_locations(e, err), err);
    cs_index_close(index);
    return status;
}

int cs_export_chrome(const struct cs_team *team, const struct cs_chrome_options *options,
                     struct cs_chrome_result *result, struct cs_error *err)
{
    struct exporter e = {.team = team};
    cs_flows_start(&e.flows, &e.source.defs, &e.source.filter, &e.chrome);
    int status = cs_events_open(team, options->trace, &options->filter, &e.source, err);
    if ((status = cs_team_agree(team, status, err)) == 0)
        status = write_file(&e, options->output, err);
    cs_team_fold(team, CS_FOLD_SUM, &e.slices, 1);
    *result = (struct cs_chrome_result){options->output, e.slices};
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        cs_map_free(&e.names[kind]);
    cs_buf_free(&e.json);
    cs_flows_free(&e.flows);
    cs_parts_free(&e.parts);
    cs_events_close(&e.source);
    return status;
}
