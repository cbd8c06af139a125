#include "analyzer/report/findings.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"
#include "analyzer/report/wait_findings.h"

enum { TEXT_FINDINGS = 3 };

static bool is_partial(const struct cs_finding *found)
{
    return found->calls < found->site_calls;
}

/* "12 calls of MPI_Alltoallv", or "12 of the 60 calls of MPI_Alltoallv" */
static struct cs_name calls_of(const struct cs_finding *found)
{
    if (is_partial(found))
        return cs_name_of("%s of the %s of %s", CS_WORD(cs_count(found->calls)),
                          cs_counted(found->site_calls, "call").text, cs_ops[found->op].function);
    return cs_name_of("%s of %s", cs_counted(found->calls, "call").text,
                      cs_ops[found->op].function);
}

/* The function that is to `blocking` as the finding's is to its own blocking form. */
static const char *form_of(enum cs_op blocking, const struct cs_finding *found)
{
    return cs_ops[blocking + found->op - cs_ops[found->op].blocking].function;
}

static void spell_hot(const struct cs_finding *found, const char *verb, struct cs_sentences *s)
{
    cs_buf_printf(&s->evidence,
                  "Rank %" PRIu32 " %s %s of the bytes that the %" PRIu32 " ranks exchange in %s.",
                  found->rank, verb, CS_WORD(cs_share(found->hot.bytes, found->hot.all_bytes)),
                  found->hot.members, calls_of(found).text);
    cs_buf_printf(&s->next, "Spread that rank's data over more ranks: its link limits the call.");
}

static void spell_counts(const struct cs_finding *found, const char *evidence, const char *next,
                         struct cs_sentences *s)
{
    cs_buf_printf(&s->evidence, "In %s, %s.", calls_of(found).text, evidence);
    cs_buf_printf(&s->next, "%s", next);
}

static void spell_fixed(const struct cs_finding *found, struct cs_sentences *s)
{
    cs_buf_printf(&s->evidence,
                  "The counts never change in %s. Only the set-up can be saved, "
                  "estimated at %s per rank and call.",
                  calls_of(found).text, CS_WORD(cs_ns(found->setup_ns)));
    /* The table of operations has the persistent form two entries after the blocking one. */
    cs_buf_printf(&s->next, "Set it up once with %s, and start it each time.",
                  cs_ops[cs_ops[found->op].blocking + 2].function);
}

static void spell_binding(const struct cs_finding *found, const char *what, struct cs_sentences *s)
{
    cs_buf_printf(&s->evidence, "%s %s.", cs_ranks_phrase(&found->ranks, "has", "have").text, what);
    cs_buf_printf(&s->next,
                  "Give each rank its own core: srun --cpu-bind=cores, or mpirun --bind-to core.");
}

/* Replaces the sentences with those of the finding. */
static void spell(const struct cs_query *query, const struct cs_findings *findings,
                  const struct cs_finding *found, struct cs_sentences *s)
{
    s->evidence.count = s->next.count = 0;
    switch (found->kind) {
    case CS_FINDING_HOT_RECEIVER:
        spell_hot(found, "receives", s);
        break;
    case CS_FINDING_HOT_SENDER:
        spell_hot(found, "sends", s);
        break;
    case CS_FINDING_EMPTY:
        spell_counts(found, "no rank sends a byte to another",
                     "Skip the call when there is nothing to exchange.", s);
        break;
    case CS_FINDING_UNIFORM:
        spell_counts(found, "all messages have one size",
                     cs_name_of("Use %s, for which MPI has faster algorithms.",
                                form_of(CS_OP_alltoall, found))
                         .text,
                     s);
        break;
    case CS_FINDING_SPARSE:
        spell_counts(found,
                     cs_name_of("only %s of the pairs exchange anything",
                                CS_WORD(cs_share(found->sparse.used_pairs, found->sparse.pairs)))
                         .text,
                     cs_name_of("Use %s on a graph communicator.",
                                form_of(cs_ops[found->op].blocking == CS_OP_alltoallw
                                            ? CS_OP_neighbor_alltoallw
                                            : CS_OP_neighbor_alltoallv,
                                        found))
                         .text,
                     s);
        break;
    case CS_FINDING_TINY_MESSAGES:
        spell_counts(found,
                     cs_name_of("a message has %s on average, so latency sets the time",
                                CS_WORD(cs_bytes(found->mean_bytes)))
                         .text,
                     "Combine several exchanges into one.", s);
        break;
    case CS_FINDING_FIXED_COUNTS:
        spell_fixed(found, s);
        break;
    case CS_FINDING_SHARED_CORES:
        spell_binding(found, "to share cores, so any time here may include waiting for a core", s);
        break;
    case CS_FINDING_UNBOUND:
        spell_binding(found, "no binding to a core, and can be moved at any time", s);
        break;
    case CS_FINDING_ODD_LINK:
        cs_oddity_print(&findings->links, findings->links.oddities.at, &s->evidence);
        cs_buf_printf(&s->next,
                      "'hosts' shows the map; check the MPI transport settings and those hosts.");
        break;
    default:
        cs_wait_finding_spell(query->index->head, found, s);
    }
    if (found->site_calls && (is_partial(found) || cs_filter_picks_calls(query->filter)))
        cs_buf_printf(&s->next, " That holds for those calls only.");
}

static void put_title(struct cs_buf *title, const struct cs_query *query,
                      const struct cs_findings *findings, const struct cs_finding *found)
{
    const struct cs_defs *defs = query->defs;
    cs_buf_printf(title, "%s: ", cs_finding_names[found->kind]);
    if (found->saving != CS_NO_SAVING)
        cs_buf_printf(title, "a fix would save %s (%s of the run)", CS_WORD(cs_ns(found->saving)),
                      CS_WORD(cs_share(found->saving, query->index->head->replay.totals.run)));
    else
        cs_buf_printf(title, "%s at stake (%s of the ranks' time)", CS_WORD(cs_ns(found->stake)),
                      CS_WORD(cs_share(found->stake, findings->rank_time)));
    if (found->site == CS_NONE)
        return;
    cs_buf_printf(title, ", at %s", cs_site_distinct_text(defs, found->site).text);
    if (cs_site_distinct_level(defs, found->site))
        cs_buf_printf(title, " via %s", cs_site_text(defs, found->site).text);
}

/* Numbers the first few that have a stake. The others are notes, which are always told. */
static void say_findings(struct cs_out *out, const struct cs_query *query,
                         const struct cs_findings *findings, struct cs_sentences *s)
{
    struct cs_buf text = {0};
    const struct cs_frame *bare = NULL;
    size_t ranked = 0;
    CS_EACH (found, findings->list) {
        if (!cs_finding_has_stake(found) || ++ranked > TEXT_FINDINGS)
            continue;
        const struct cs_frame *frame = cs_site_frame(
            query->defs, found->site, cs_site_distinct_level(query->defs, found->site));
        bare = !bare && cs_frame_is_bare(frame) ? frame : bare;
        text.count = 0;
        put_title(&text, query, findings, found);
        spell(query, findings, found, s);
        cs_out_paragraph(out, cs_name_of("  %zu. ", ranked).text, cs_buf_text(&text));
        cs_out_paragraph(out, "     ", cs_buf_text(&s->evidence));
        cs_out_paragraph(out, "     Next: ", cs_buf_text(&s->next));
    }
    cs_more_note(out, ranked, TEXT_FINDINGS, "finding", "--table findings");
    CS_EACH (found, findings->list) {
        if (cs_finding_has_stake(found))
            continue;
        spell(query, findings, found, s);
        cs_buf_printf(&s->evidence, " %s", cs_buf_text(&s->next));
        cs_out_paragraph(out, cs_name_of("  %s: ", cs_finding_names[found->kind]).text,
                         cs_buf_text(&s->evidence));
    }
    cs_bare_frame_note(out, bare);
    cs_buf_free(&text);
}

void cs_findings_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_findings *findings, const struct cs_tally *all)
{
    struct cs_sentences s = {0};
    cs_out_gap(out);
    cs_out_say(out, findings->list.count ? "Findings"
                    : all->totals.calls && all->flags & CS_NO_TIMES
                        ? "No findings: they need times, and the trace has none."
                        : "No findings: nothing stands out.");
    say_findings(out, query, findings, &s);
    cs_out_table(out, "findings", NULL,
                 "kind|stake_s|share|op|site|rank|evidence|next_step|saving_s|ranks");
    CS_EACH (found, findings->list) {
        const bool staked = cs_finding_has_stake(found);
        spell(query, findings, found, &s);
        CS_ROW(out, cs_text(cs_finding_names[found->kind]), cs_if(staked, cs_ns(found->stake)),
               cs_if(staked, cs_share(found->stake, findings->rank_time)),
               cs_text(found->op == CS_NONE ? NULL : cs_ops[found->op].name),
               cs_if(found->site != CS_NONE,
                     cs_text(cs_site_distinct_text(query->defs, found->site).text)),
               cs_if(found->rank != CS_NONE, cs_id(found->rank)), cs_text(cs_buf_text(&s.evidence)),
               cs_text(cs_buf_text(&s.next)),
               cs_if(found->saving != CS_NO_SAVING, cs_ns(found->saving)),
               cs_if(found->ranks.count, cs_text(cs_ranges_text(&found->ranks).text)));
    }
    cs_out_table_end(out);
    cs_buf_free(&s.evidence);
    cs_buf_free(&s.next);
}
