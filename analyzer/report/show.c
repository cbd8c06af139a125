#include "analyzer/report/show.h"

#include "analyzer/collective/classify.h"
#include "analyzer/report/clocks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/show_matrices.h"
#include "analyzer/report/tally.h"

enum { TEXT_MEMBERS = 32 };

static void write_identity(struct cs_out *out, const struct cs_defs *defs,
                           const struct cs_show *show)
{
    const struct cs_page_entry *entry = show->page.entry;
    const struct cs_matrix *matrix = show->matrix;
    cs_out_field(out, "id", "call", cs_text(cs_call_id(defs, entry, show->call->number).text));
    cs_out_field(out, "op", NULL, cs_text(cs_ops[entry->op].name));
    cs_out_field(out, "number", NULL, cs_id(show->call->number));
    cs_out_field(out, "comm", NULL, cs_text(matrix->comm->id));
    cs_out_field(out, "comm_name", NULL, cs_text(matrix->comm->name));
    cs_out_say(out, "%-18s %s, ranks %s", matrix->split ? "intercommunicator" : "communicator",
               cs_comm_text(defs, entry->comm).text, cs_comm_ranks_text(defs, entry->comm).text);
    cs_out_field(
        out, "comm_origin", matrix->comm->origin.known ? "  made by" : NULL,
        cs_if(matrix->comm->origin.known, cs_text(cs_comm_origin_text(defs, entry->comm).text)));
    cs_out_field(out, "size", NULL, cs_id(matrix->size));
    cs_out_field(out, "first_group_size", NULL, cs_if(matrix->split, cs_id(matrix->split)));
    cs_out_field(out, "root", NULL, cs_if(show->root != CS_NONE, cs_id(show->root)));
    if (show->root != CS_NONE)
        cs_out_field(out, "root_rank", "root", cs_id(cs_matrix_rank(matrix, show->root)));
}

static void write_site(struct cs_out *out, const struct cs_defs *defs, uint32_t site)
{
    cs_out_field(out, "site", "site",
                 cs_if(site != CS_NONE, cs_text(cs_site_text(defs, site).text)));
    cs_out_array(out, "stack");
    for (uint32_t i = 0; site < defs->sites.count && i < defs->sites.at[site].depth; i++)
        cs_out_field(out, NULL, i ? "  called from" : NULL,
                     cs_text(cs_frame_text(&defs->frames.at[defs->sites.at[site].first + i]).text));
    cs_out_close(out);
}

static void write_facts(struct cs_out *out, const struct cs_defs *defs, const struct cs_show *show)
{
    const struct cs_matrix_summary *facts = show->facts;
    const bool has_matrix = facts->class != CS_CLASS_NONE;
    cs_out_field(out, "class", NULL, cs_text(cs_class_names[facts->class]));
    cs_out_field(out, "label", NULL, cs_text(cs_label_names[facts->label]));
    if (has_matrix)
        cs_out_say(out, "%-18s %s", "class", cs_class_text(facts->class, facts->label).text);
    cs_out_field(out, "pattern", "pattern", cs_text(cs_pattern_id(facts->pattern).text));
    cs_out_field(out, "bytes", has_matrix ? "bytes" : NULL,
                 cs_bytes_value(facts->flags, facts->bytes));
    cs_out_field(out, "reduced_bytes",
                 facts->payload || facts->flags & CS_NO_PAYLOAD ? "bytes reduced" : NULL,
                 cs_payload_value(facts->flags, facts->payload));
    cs_out_field(out, "in_place", facts->flags & CS_IN_PLACE ? "in place" : NULL,
                 cs_if(!defs->foreign, cs_flag(!!(facts->flags & CS_IN_PLACE))));
    cs_out_field(out, "commutative", NULL,
                 cs_if(facts->payload, cs_flag(!(facts->flags & CS_NONCOMMUTATIVE))));
    cs_out_field(out, "complete", NULL, cs_flag(show->complete));
    cs_out_field(out, "start_s", "start",
                 cs_if(!(facts->flags & CS_UNPLACED), cs_stamp(show->call->start)));
    cs_out_field(out, "duration_s", "duration", cs_time_value(facts->flags, show->call->span));
    cs_totals_out(out, &show->call->totals, facts->flags);
}

static void write_member(struct cs_out *out, const struct cs_defs *defs,
                         const struct cs_shown_member *m)
{
    static const char *const states[] = {[CS_MEMBER_NOT_RECORDED] = "not recorded",
                                         [CS_MEMBER_NEVER_RETURNED] = "never returned",
                                         [CS_MEMBER_DONE] = "done"};
    CS_ROW(out, cs_id(m->member), cs_id(m->rank),
           cs_text(defs->hosts.at[defs->ranks.at[m->rank].host]), cs_text(states[m->state]),
           cs_if(m->entry_known, cs_stamp(m->entry)), cs_if(m->exit_known, cs_stamp(m->exit)),
           cs_if(m->entry_known, cs_ns(m->lateness)), cs_time_value(m->flags, m->totals.time),
           cs_wait_value(m->flags, m->totals.wait),
           cs_if(m->waited_for != CS_NONE, cs_id(m->waited_for)),
           cs_wait_value(m->flags, m->totals.overlap), cs_wait_value(m->flags, m->totals.tool),
           cs_wait_value(m->flags, cs_transfer(&m->totals)),
           cs_if(m->bytes_known, cs_bytes(m->sent)), cs_if(m->bytes_known, cs_bytes(m->received)),
           cs_rate(m->send_bandwidth), cs_rate(m->recv_bandwidth),
           cs_if(m->site != CS_NONE, cs_text(cs_site_text(defs, m->site).text)));
}

/* Where text has no room for all members, it shows the latest. */
static void write_members(struct cs_out *out, const struct cs_defs *defs,
                          const struct cs_show *show)
{
    const size_t count = show->members.count;
    const size_t rows = show->filter->ranks.count ? count : cs_out_rows(out, count, TEXT_MEMBERS);
    struct cs_shown_member *latest = rows < count ? cs_show_latest_members(show) : NULL;
    cs_out_table(
        out, "ranks", latest ? "The latest ranks" : "",
        "member|rank:rank|host:host|state:state|entry_s|exit_s|lateness_s:lateness|time_s:time|"
        "wait_s:wait|waited_for:for|overlap_s:overlap|tool_s|transfer_s:transfer|sent_bytes:sent|"
        "received_bytes:received|bandwidth:bandwidth|recv_bandwidth|site");
    for (size_t i = 0; i < rows; i++)
        write_member(out, defs, latest ? &latest[i] : &show->members.at[i]);
    cs_out_table_end(out);
    cs_more_note(out, count, rows, "rank", "--rank or --csv");
    free(latest);
}

void cs_show_report(struct cs_out *out, const struct cs_query *query, const struct cs_show *show,
                    bool with_matrices)
{
    write_identity(out, query->defs, show);
    write_site(out, query->defs, show->site);
    write_facts(out, query->defs, show);
    cs_counts_note(out, query->defs);
    cs_clocks_report(out, query->defs, &show->clocks);
    if (with_matrices)
        cs_show_matrices_out(out, show);
    write_members(out, query->defs, show);
}
