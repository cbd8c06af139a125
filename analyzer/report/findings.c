#include "analyzer/report/findings.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_FINDINGS = 3 };

struct sentences {
    struct cs_buf evidence, next;
};

/* "12 calls of MPI_Alltoallv" */
static struct cs_name calls_of(const struct cs_finding *found)
{
    return cs_name_of("%s of %s", cs_counted(found->calls, "call").text,
                      cs_ops[found->op].function);
}

static void spell_hot(const struct cs_finding *found, const char *verb, struct sentences *s)
{
    cs_buf_printf(&s->evidence,
                  "Rank %" PRIu32 " %s %s of the bytes that the %" PRIu32 " ranks exchange in %s.",
                  found->rank, verb, CS_WORD(cs_share(found->hot.bytes, found->hot.all_bytes)),
                  found->hot.members, calls_of(found).text);
    cs_buf_printf(&s->next, "Spread that rank's data over more ranks: its link limits the call.");
}

static void spell_counts(const struct cs_finding *found, const char *evidence, const char *next,
                         struct sentences *s)
{
    cs_buf_printf(&s->evidence, "In %s, %s.", calls_of(found).text, evidence);
    cs_buf_printf(&s->next, "%s", next);
}

static void spell_fixed(const struct cs_finding *found, struct sentences *s)
{
    cs_buf_printf(&s->evidence,
                  "The counts never change in %s. Only the set-up can be saved, "
                  "estimated at %s per rank and call.",
                  calls_of(found).text, CS_WORD(cs_ns(found->setup_ns)));
    /* The table of operations has the persistent form two entries after the blocking one. */
    cs_buf_printf(&s->next, "Set it up once with %s, and start it each time.",
                  cs_ops[cs_ops[found->op].blocking + 2].function);
}

static void spell_late(const struct cs_defs *defs, const struct cs_finding *found,
                       struct sentences *s)
{
    const struct cs_late_figures *late = &found->late;
    const struct cs_value share = cs_share(late->caused, late->all_wait);
    cs_buf_printf(&s->evidence, "%s of the time in %s is waiting for late ranks, not moving data.",
                  CS_WORD(cs_share(late->site_wait, late->site_time)), cs_ops[found->op].function);
    if (found->kind == CS_FINDING_STRAGGLER) {
        cs_buf_printf(&s->evidence,
                      " Rank %" PRIu32 " on %s causes %s of all waiting, and is last in %s.",
                      found->rank, defs->hosts.at[late->host], CS_WORD(share),
                      cs_counted(late->times_last, "call").text);
        cs_buf_printf(&s->next,
                      "Find out what rank %" PRIu32 " does before the call, and share that work.",
                      found->rank);
    } else if (found->kind == CS_FINDING_SLOW_HOST) {
        cs_buf_printf(&s->evidence, " The ranks on %s cause %s of all waiting.",
                      defs->hosts.at[late->host], CS_WORD(share));
        cs_buf_printf(
            &s->next,
            "Run without that host: if the delay stays with these ranks, it is their work.");
    } else {
        if (late->take_turns)
            cs_buf_printf(&s->evidence,
                          " They take turns; rank %" PRIu64 " causes the most, %s of all waiting.",
                          found->ranks.at->first, CS_WORD(share));
        else
            cs_buf_printf(&s->evidence, " %s %s of all waiting.",
                          cs_ranks_phrase(&found->ranks, "causes", "cause").text, CS_WORD(share));
        cs_buf_printf(&s->next,
                      "Balance the work before the call; 'timing' shows who is late, and when.");
    }
}

static void spell_binding(const struct cs_finding *found, const char *what, struct sentences *s)
{
    cs_buf_printf(&s->evidence, "%s %s.", cs_ranks_phrase(&found->ranks, "has", "have").text, what);
    cs_buf_printf(&s->next,
                  "Give each rank its own core: srun --cpu-bind=cores, or mpirun --bind-to core.");
}

/* Replaces the sentences with those of the finding. */
static void spell(const struct cs_defs *defs, const struct cs_findings *findings,
                  const struct cs_finding *found, struct sentences *s)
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
                     "Use MPI_Alltoall, for which MPI has faster algorithms.", s);
        break;
    case CS_FINDING_SPARSE:
        spell_counts(found,
                     cs_name_of("only %s of the pairs exchange anything",
                                CS_WORD(cs_share(found->sparse.used_pairs, found->sparse.pairs)))
                         .text,
                     "Use MPI_Neighbor_alltoallv on a graph communicator.", s);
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
    case CS_FINDING_STRAGGLER:
    case CS_FINDING_SLOW_HOST:
    case CS_FINDING_IMBALANCE:
        spell_late(defs, found, s);
        break;
    case CS_FINDING_SHARED_CORES:
        spell_binding(found,
                      "to share cores: a rank that is not running holds up its partners, which "
                      "counts as transfer too",
                      s);
        break;
    case CS_FINDING_UNBOUND:
        spell_binding(found, "no binding to a core, and can be moved at any time", s);
        break;
    case CS_FINDING_ODD_LINK:
        cs_oddity_print(&findings->links, findings->links.oddities.at, &s->evidence);
        cs_buf_printf(&s->next,
                      "'hosts' shows the map; check the MPI transport settings and those hosts.");
        break;
    }
}

static void say_finding(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_findings *findings, size_t place, struct sentences *s)
{
    const struct cs_finding *found = &findings->list.at[place];
    const bool sited = found->site != CS_NONE;
    const struct cs_path title =
        cs_path("%s: %s at stake (%s of the run)%s%s", cs_finding_names[found->kind],
                CS_WORD(cs_ns(found->stake)), CS_WORD(cs_share(found->stake, findings->rank_time)),
                sited ? ", at " : "", sited ? cs_site_text(defs, found->site).text : "");
    spell(defs, findings, found, s);
    cs_out_paragraph(out, cs_name_of("  %zu. ", place + 1).text, title.text);
    cs_out_paragraph(out, "     ", cs_buf_text(&s->evidence));
    cs_out_paragraph(out, "     Next: ", cs_buf_text(&s->next));
}

void cs_findings_report(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_findings *findings, const struct cs_tally *all)
{
    const size_t count = findings->list.count;
    struct sentences s = {0};
    cs_out_gap(out);
    cs_out_say(out, count                ? "Findings"
                    : !all->totals.calls ? "No findings: there is no collective to judge."
                    : all->flags & CS_NO_TIMES
                        ? "No findings: they need times, and the trace has none."
                        : "No findings: nothing stands out.");
    for (size_t i = 0; i < CS_MIN(count, TEXT_FINDINGS); i++)
        say_finding(out, defs, findings, i, &s);
    cs_more_note(out, count, TEXT_FINDINGS, "finding", "--table findings");
    cs_out_table(out, "findings", NULL, "kind|stake_s|share|op|site|rank|evidence|next_step");
    CS_EACH (found, findings->list) {
        spell(defs, findings, found, &s);
        CS_ROW(out, cs_text(cs_finding_names[found->kind]), cs_ns(found->stake),
               cs_share(found->stake, findings->rank_time),
               cs_text(found->op == CS_NONE ? NULL : cs_ops[found->op].name),
               cs_if(found->site != CS_NONE, cs_text(cs_site_text(defs, found->site).text)),
               cs_if(found->rank != CS_NONE, cs_id(found->rank)), cs_text(cs_buf_text(&s.evidence)),
               cs_text(cs_buf_text(&s.next)));
    }
    cs_out_table_end(out);
    cs_buf_free(&s.evidence);
    cs_buf_free(&s.next);
}
