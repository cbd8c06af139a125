#include "analyzer/report/timeline.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

/* By site. A name is spelled when it is first needed, since that is slow next to writing a row. */
struct site_names {
    struct cs_name **at;
    size_t count, room;
};

static const char *site_name(struct site_names *names, const struct cs_defs *defs, uint32_t site)
{
    if (site == CS_NONE)
        return NULL;
    while (names->count <= site)
        CS_ADD(*names, NULL);
    if (!names->at[site]) {
        names->at[site] = CS_NEW(struct cs_name, 0);
        *names->at[site] = cs_site_text(defs, site);
    }
    return names->at[site]->text;
}

/* The column "bytes" has what was sent, or else what was received. */
static void write_call(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_timeline_call *call, const char *site)
{
    const struct cs_value sent = cs_if(call->bytes_known[CS_SEND], cs_bytes(call->bytes[CS_SEND]));
    const struct cs_value received =
        cs_if(call->bytes_known[CS_RECV], cs_bytes(call->bytes[CS_RECV]));
    struct cs_name id;
    if (call->collective)
        id = cs_call_id(defs, &call->series, call->number);
    CS_ROW(out, cs_if(!call->flags, cs_stamp(call->start)), cs_id(call->rank), cs_id(call->thread),
           cs_text(defs->regions.at[call->region].name),
           cs_if(call->finished, cs_time_value(call->flags, call->duration)),
           cs_if(call->peer != CS_NONE, cs_id(call->peer)), call->bytes[CS_SEND] ? sent : received,
           sent, received, cs_text(call->collective ? id.text : NULL), cs_text(site));
}

static int write_calls(struct cs_out *out, const struct cs_defs *defs, struct cs_timeline *timeline,
                       uint64_t limit, struct cs_error *err)
{
    struct site_names names = {0};
    struct cs_timeline_call call;
    int status = 0;
    cs_out_table(out, "events", "",
                 "start_s:start|rank:rank|thread|function:function|duration_s:duration|peer:peer|"
                 "bytes|sent_bytes:sent|received_bytes:received|call:call|caller:caller");
    for (; limit && !cs_out_broken(out) && (status = cs_timeline_next(timeline, &call, err)) > 0;
         limit--)
        write_call(out, defs, &call, site_name(&names, defs, call.site));
    cs_out_table_end(out);
    CS_EACH (name, names)
        free(*name);
    free(names.at);
    return CS_MIN(status, 0);
}

int cs_timeline_report(struct cs_out *out, const struct cs_event_source *source,
                       struct cs_timeline *timeline, uint64_t limit, struct cs_error *err)
{
    if (write_calls(out, &source->defs, timeline, limit, err) < 0)
        return -1;
    const uint64_t calls = cs_timeline_count(timeline);
    cs_more_note(out, calls, limit, "call", "a higher --limit");
    if (!cs_no_match_note(out, &source->filter, calls) && !calls)
        cs_out_say(out, "No calls.");
    return 0;
}
