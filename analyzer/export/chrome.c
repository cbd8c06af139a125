/* Turns each MPI call into a slice. The analyzer's processes share the trace's ranks. */
#include "analyzer/export/chrome.h"

#include "analyzer/base/progress.h"
#include "analyzer/base/work_queue.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/collective/classify.h"
#include "analyzer/export/chrome_flows.h"
#include "analyzer/export/chrome_parts.h"
#include "analyzer/report/names.h"
#include "analyzer/trace/held_events.h"
#include "formats/model/peers.h"

enum name_kind { REGION, SITE, CLASS, SERIES, NAME_KINDS };

struct export
{
    struct cs_event_source source;
    struct cs_chrome chrome;
    struct cs_parts parts;
    struct cs_flows flows;
    struct cs_buf json;              /* names as JSON, each with its NUL */
    struct cs_map names[NAME_KINDS]; /* their offsets */
    uint64_t slices;
};

/* Valid until the next name is made. */
static const char *quote(struct export *e, const char *text)
{
    const size_t offset = e->json.count;
    cs_value_put(&e->json, CS_JSON, cs_text(text));
    cs_put_bytes(&e->json, "", 1);
    cs_xalloc_check(!e->json.failed);
    return (const char *)e->json.at + offset;
}

static const char *name_of(struct export *e, enum name_kind kind, uint64_t key)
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
struct deed {
    const struct cs_collective_mark *collective; /* the last one */
    const struct cs_message_mark *message;       /* the last one */
    size_t collectives, messages;
    struct cs_part part; /* of the last collective, with the sums of all marks */
    bool sends, receives, completes;
};

static int add_collective(struct export *e, const struct cs_mark *mark, struct deed *deed,
                          struct cs_error *err)
{
    struct cs_part part;
    if (cs_parts_find(&e->parts, (uint32_t)e->chrome.process, mark, &part, err) < 0)
        return -1;
    const bool foreign = e->source.defs.foreign;
    const bool counted = foreign || (part.present && !(mark->collective.head.flags & CS_NO_COUNTS));
    deed->sends |= counted;
    deed->receives |= counted && cs_op_has_matrix(mark->collective.head.op);
    part.sent = deed->part.sent + (foreign ? mark->collective.head.sent : part.sent);
    part.received =
        deed->part.received + (foreign ? mark->collective.head.received : part.received);
    part.wait += deed->part.wait;
    deed->part = part;
    deed->collective = &mark->collective;
    deed->collectives++;
    return 0;
}

static int sum_up(struct export *e, const struct cs_call_event *event, struct deed *deed,
                  struct cs_error *err)
{
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        const bool sends = cs_mark_sends(mark);
        deed->completes |= mark->kind == CS_MARK_COMPLETED;
        if (cs_mark_has_message(mark)) {
            *(sends ? &deed->part.sent : &deed->part.received) += mark->message.bytes;
            *(sends ? &deed->sends : &deed->receives) = true;
            deed->message = &mark->message;
            deed->messages++;
        } else if (cs_mark_begins_collective(mark) && mark->collective.head.comm != CS_NONE &&
                   add_collective(e, mark, deed, err) < 0) {
            return -1;
        }
    }
    return 0;
}

static void put_collective(struct export *e, const struct deed *deed)
{
    struct cs_chrome *chrome = &e->chrome;
    const struct cs_head *head = &deed->collective->head;
    const struct cs_part *part = &deed->part;
    if (deed->collectives == 1)
        cs_chrome_numbered(chrome, "call",
                           name_of(e, SERIES, cs_series_key(head->comm, head->op, head->instance)),
                           deed->collective->number);
    if (deed->collectives == 1 && part->present && part->class != CS_CLASS_NONE)
        cs_chrome_json(chrome, "class", name_of(e, CLASS, part->class));
    if (part->timed)
        cs_chrome_microseconds(chrome, "wait_us", part->wait);
    if (part->timed && deed->collectives == 1 && part->wait && part->culprit != CS_NONE)
        cs_chrome_number(chrome, "waited_for", part->culprit);
    if (head->flags & CS_UNPLACED)
        cs_chrome_json(chrome, "made_up",
                       head->flags & CS_NO_TIMES ? "\"start and duration\"" : "\"start\"");
}

static int put_slice(struct export *e, const struct cs_call_event *event, uint64_t start,
                     uint64_t end, struct cs_error *err)
{
    struct cs_chrome *chrome = &e->chrome;
    struct deed deed = {0};
    if (sum_up(e, event, &deed, err) < 0)
        return -1;
    const uint16_t op = e->source.defs.regions.at[event->region].op;
    const bool p2p = deed.message || (op < CS_OPS && cs_ops[op].role == CS_ROLE_P2P);
    const char *category = deed.collective || deed.completes ? "collective" : p2p ? "p2p" : "mpi";
    cs_chrome_begin(chrome, name_of(e, REGION, event->region), category, start, end);
    if (deed.collective)
        put_collective(e, &deed);
    if (deed.sends)
        cs_chrome_number(chrome, "bytes", deed.part.sent);
    if (deed.receives)
        cs_chrome_number(chrome, "bytes_received", deed.part.received);
    const uint32_t peer =
        deed.messages == 1 ? cs_peer_rank(&e->source.defs, (uint32_t)chrome->process, deed.message)
                           : CS_NONE;
    if (peer != CS_NONE) {
        cs_chrome_number(chrome, "peer", peer);
        cs_chrome_number(chrome, "tag", deed.message->tag);
    }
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
    struct export *e = data;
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
static void select_location(struct export *e, size_t place)
{
    e->chrome.process = e->source.defs.locations.at[place].rank;
    e->chrome.thread = place + 1;
}

static int put_names(struct export *e, struct cs_error *err)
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

static int put_locations(struct export *e, const struct cs_team *team, struct cs_index *index,
                         struct cs_error *err)
{
    const struct cs_location *locations = e->source.defs.locations.at;
    const struct cs_stretch share = cs_work_queue_fixed(team, &e->source.defs);
    const size_t first = share.first, end = share.end;
    int status = team->rank ? 0 : put_names(e, err);
    if (status == 0 && first < end)
        status = cs_parts_load(&e->parts, index, &e->source.filter, locations[first].rank,
                               locations[end - 1].rank + 1, err);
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

int cs_export_chrome(const struct cs_job *job, struct cs_error *err)
{
    const struct cs_team *team = &job->team;
    const char *path = cs_args_text(job->args, "output");
    struct export e = {0};
    cs_flows_start(&e.flows, &e.source.defs, &e.source.filter, &e.chrome);
    struct cs_index *index = NULL;
    int status = -1, hold;
    const struct cs_filter_texts texts = cs_args_filter(job->args);
    if (cs_events_open_held(team, job->args->words.at[0], &texts, &e.source, &hold, err) == 0 &&
        (index = cs_index_open(team, e.source.anchor.text, CS_REUSE, err)) &&
        cs_chrome_open(&e.chrome, team, path, err) == 0)
        status = cs_chrome_close(&e.chrome, put_locations(&e, team, index, err), err);
    cs_team_fold(team, CS_FOLD_SUM, &e.slices, 1);
    /* The file may be standard output. */
    if (status == 0 && job->out->format == CS_TEXT && team->rank == 0)
        cs_note("wrote %s calls to %s", CS_WORD(cs_count(e.slices)), path);
    if (status == 0) {
        cs_out_field(job->out, "file", NULL, cs_text(path));
        cs_out_field(job->out, "slices", NULL, cs_count(e.slices));
    }
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        cs_map_free(&e.names[kind]);
    cs_buf_free(&e.json);
    cs_flows_free(&e.flows);
    cs_parts_free(&e.parts);
    cs_index_close(index);
    cs_events_close(&e.source);
    cs_trace_let_go(hold);
    return status;
}
