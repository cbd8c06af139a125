#include "analyzer/report/wait_findings.h"

#include "analyzer/report/causes.h"
#include "analyzer/report/names.h"

enum { SMALL_IO_BYTES = 1 << 20 };

static struct cs_name site_at(const struct cs_defs *defs, struct cs_place place)
{
    return cs_site_distinct_text(defs, (uint32_t)place.site);
}

/* A finding's title has the site of the second call. */
static void put_activity(struct cs_buf *text, const struct cs_defs *defs,
                         const struct cs_activity *activity)
{
    if (activity->in_call)
        cs_buf_printf(text, "inside %s", cs_place_function(defs, activity->before));
    else
        cs_buf_printf(
            text, "before this %s, after %s at %s", cs_place_function(defs, activity->before),
            cs_place_function(defs, activity->after), site_at(defs, activity->after).text);
}

static void spell_cause(const struct cs_index_head *head, const struct cs_finding *found,
                        struct cs_sentences *s)
{
    const struct cs_cause *cause = found->cause;
    const struct cs_defs *defs = &head->defs;
    const char *host = defs->hosts.at[defs->ranks.at[cause->rank].host];
    const struct cs_word delay = cs_word(cs_ns(found->delay));
    if (found->kind == CS_FINDING_TURNS)
        cs_buf_printf(&s->evidence, "%s turns at being late ",
                      cs_ranks_phrase(&found->ranks, "takes", "take").text);
    else if (cause->rank_count == 1 && found->kind != CS_FINDING_SLOW_HOST)
        cs_buf_printf(&s->evidence, "Rank %" PRIu64 " on %s spends %s too long ", cause->rank, host,
                      delay.text);
    else if (found->kind == CS_FINDING_SLOW_HOST)
        cs_buf_printf(&s->evidence, "Ranks %s on %s spend up to %s too long ",
                      cs_ranges_text(&found->ranks).text, host, delay.text);
    else
        cs_buf_printf(&s->evidence, "Ranks %s spend too long (rank %" PRIu64 " by %s) ",
                      cs_ranges_text(&found->ranks).text, cause->rank, delay.text);
    put_activity(&s->evidence, defs, &cause->activity);
    cs_buf_printf(&s->evidence, ". That causes %s of all waiting",
                  CS_WORD(cs_share(found->stake, head->replay.totals.wait)));
    if (cause->hop_count)
        cs_buf_printf(&s->evidence, ": rank %" PRIu64, cause->rank);
    cs_hops_print(head, cause, &s->evidence);
    cs_buf_printf(&s->evidence, ".");
}

static const char *io_advice(const struct cs_finding *found)
{
    const struct cs_noncollective_totals *calls = found->longest;
    const unsigned traits = found->op == CS_NONE ? 0 : cs_ops[found->op].traits;
    if (!(traits & (CS_SENDS | CS_RECEIVES)))
        return "Make that call less often: keep files open, and sync only where it is needed.";
    if (calls->bytes && calls->bytes / calls->calls < SMALL_IO_BYTES)
        return traits & CS_SYNCS
                   ? "Move more data in each call: small ones pay mostly for latency."
                   : "Move more data in each call, or use the collective form, which joins them.";
    return "Move less data, overlap it with work by nonblocking calls, or stripe the file wider.";
}

static void spell_longest(const struct cs_defs *defs, const struct cs_noncollective_totals *calls,
                          struct cs_buf *text)
{
    cs_buf_printf(text, " %s of %s here take %s", cs_counted(calls->calls, "call").text,
                  defs->regions.at[calls->region].name, CS_WORD(cs_ns(calls->time)));
    if (calls->bytes)
        cs_buf_printf(text, ", for %s each", CS_WORD(cs_bytes(calls->bytes / calls->calls)));
    cs_buf_printf(text, ".");
}

static void spell_serial_chain(const struct cs_index_head *head, const struct cs_finding *found,
                               struct cs_sentences *s)
{
    const struct cs_activity *work = &found->serial.work;
    cs_buf_printf(&s->evidence,
                  "%s one after another: each waits in %s at %s, works, and only then calls %s. "
                  "That is %s of the critical path.",
                  cs_ranks_phrase(&found->ranks, "works", "work").text,
                  cs_place_function(&head->defs, work->after),
                  site_at(&head->defs, work->after).text,
                  cs_place_function(&head->defs, work->before),
                  CS_WORD(cs_share(found->serial.time, head->replay.totals.critical)));
}

static void spell_last(const struct cs_defs *defs, const struct cs_finding *found,
                       struct cs_buf *text)
{
    const struct cs_late_figures *late = &found->late;
    const struct cs_value share = cs_share(late->caused, late->all_wait);
    cs_buf_printf(text, "%s of the time in %s is waiting for late ranks, not moving data. ",
                  CS_WORD(cs_share(late->site_wait, late->site_time)), cs_ops[found->op].function);
    if (found->kind == CS_FINDING_LAST_RANK)
        cs_buf_printf(text, "Rank %" PRIu32 " on %s is last in %s, for %s of the waiting.",
                      found->rank, defs->hosts.at[late->host],
                      cs_counted(late->times_last, "call").text, CS_WORD(share));
    else if (found->kind == CS_FINDING_LAST_HOST)
        cs_buf_printf(text, "The ranks on %s are last for %s of the waiting.",
                      defs->hosts.at[late->host], CS_WORD(share));
    else
        cs_buf_printf(text, "%s%s last for %s of the waiting.",
                      late->take_turns ? "They take turns. " : "",
                      cs_ranks_phrase(&found->ranks, "is", "are").text, CS_WORD(share));
}

static struct cs_name next_step(const struct cs_finding *found)
{
    const char *fixed = "The last rank may itself have waited: 'causes' names the root causes.";
    switch (found->kind) {
    case CS_FINDING_STRAGGLER:
        return cs_name_of("Find out what rank %" PRIu32 " does there, and share that work.",
                          found->rank);
    case CS_FINDING_LATE_SENDER:
        return cs_name_of("Let rank %" PRIu32 " send before that work, or share the work.",
                          found->rank);
    case CS_FINDING_SLOW_HOST:
        fixed = "Run without that host: if the delay stays with these ranks, it is their work.";
        break;
    case CS_FINDING_IMBALANCE:
    case CS_FINDING_TURNS:
        fixed = "Balance the work between those two calls.";
        break;
    case CS_FINDING_SLOW_TRANSFER:
        fixed = "See in 'hosts' whether more data, or a slower link, holds that call up.";
        break;
    case CS_FINDING_RANK_IO:
        fixed = "Share that I/O among the ranks, or overlap it with work by nonblocking calls.";
        break;
    case CS_FINDING_SLOW_IO:
        fixed = io_advice(found);
        break;
    case CS_FINDING_SERIAL_CHAIN:
        fixed = "Send before working, pass the data on in smaller pieces, or use a collective.";
        break;
    case CS_FINDING_LATE_SENDERS:
        fixed = "Send earlier, and work between posting a receive and waiting; see 'messages'.";
        break;
    case CS_FINDING_SCATTERED:
        fixed = "Balance the work, or synchronise less often; 'causes' has each rank's part.";
        break;
    default:
        break;
    }
    return cs_name_of("%s", fixed);
}

void cs_wait_finding_spell(const struct cs_index_head *head, const struct cs_finding *found,
                           struct cs_sentences *s)
{
    const struct cs_replay_totals *totals = &head->replay.totals;
    if (found->cause) {
        spell_cause(head, found, s);
    } else if (found->kind == CS_FINDING_SERIAL_CHAIN) {
        spell_serial_chain(head, found, s);
    } else if (found->kind == CS_FINDING_SLOW_IO) {
        cs_buf_printf(&s->evidence, "That is the time in MPI-IO, without waiting for other ranks.");
        spell_longest(&head->defs, found->longest, &s->evidence);
    } else if (found->kind == CS_FINDING_LATE_SENDERS) {
        cs_buf_printf(&s->evidence, "%s of all waiting is for late senders, with no one cause.",
                      CS_WORD(cs_share(totals->late_sender, totals->wait)));
        spell_longest(&head->defs, found->longest, &s->evidence);
    } else if (found->kind == CS_FINDING_SCATTERED) {
        cs_buf_printf(&s->evidence,
                      "%s of all waiting is for ranks that are late by many small delays.",
                      CS_WORD(cs_share(found->stake, totals->wait)));
    } else {
        spell_last(&head->defs, found, &s->evidence);
    }
    cs_buf_printf(&s->next, "%s", next_step(found).text);
}
