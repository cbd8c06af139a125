#include "analyzer/report/check.h"

#include "analyzer/report/endings.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_FAULTS = 20 };

static void print_block(const struct cs_fault *f, struct cs_buf *text)
{
    const bool sent = f->direction == CS_SEND;
    cs_buf_printf(text, "the block that rank %" PRIu32 " %s", f->rank, sent ? "sends" : "receives");
    if (f->peer != CS_NONE)
        cs_buf_printf(text, " %s rank %" PRIu32, sent ? "to" : "from", f->peer);
    if (f->kind == CS_DIFFERS_IN_CONTENTS)
        cs_buf_printf(text, " has other contents");
    else if (f->kind == CS_DIFFERS_IN_PEER)
        cs_buf_printf(text, " has another peer");
    else
        cs_buf_printf(text, " has %" PRId64 " bytes, against %" PRId64, (int64_t)f->value,
                      (int64_t)f->other);
}

static void print_cause(const struct cs_fault *f, struct cs_buf *text)
{
    switch (f->kind) {
    case CS_FAULT_NONE:
        break;
    case CS_FAULT_ARCHIVE:
        cs_buf_printf(text, "%s", f->text);
        break;
    case CS_FAULT_UNMATCHED:
        cs_buf_printf(text, "only some of its %" PRIu64 " members have it on record", f->value);
        break;
    case CS_FAULT_ROOTS:
        cs_buf_printf(text, "ranks %" PRIu32 " and %" PRIu32 " name different roots", f->rank,
                      f->peer);
        break;
    case CS_FAULT_REDUCED_SIZE:
        cs_buf_printf(text,
                      "rank %" PRIu32 " reduces %" PRIu64 " bytes, but rank %" PRIu32 " %" PRIu64,
                      f->rank, f->value, f->peer, f->other);
        break;
    case CS_FAULT_BLOCK_SIZE:
        cs_buf_printf(text,
                      "rank %" PRIu32 " sends %" PRIu64 " bytes to rank %" PRIu32
                      ", which expects %" PRIu64,
                      f->rank, f->value, f->peer, f->other);
        break;
    case CS_FAULT_DISAGREEMENT:
        cs_buf_printf(text, "its members disagree");
        break;
    case CS_FAULT_CHECKSUM:
        cs_buf_printf(text,
                      "the block that rank %" PRIu32 " sent is not the one that rank %" PRIu32
                      " received",
                      f->rank, f->peer);
        break;
    case CS_DIFFERS_IN_CALLS:
        cs_buf_printf(text, "%s does not have it", f->text);
        break;
    case CS_DIFFERS_IN_MEMBERS:
        cs_buf_printf(text, "it has %" PRIu64 " members, against %" PRIu64, f->value, f->other);
        break;
    case CS_DIFFERS_IN_RANK:
        cs_buf_printf(text, "its member %" PRIu32 " is rank %" PRIu64 ", against %" PRIu64,
                      f->member, f->value, f->other);
        break;
    case CS_DIFFERS_IN_RECORD:
        cs_buf_printf(text, "only one run has rank %" PRIu32 "'s part on record", f->rank);
        break;
    case CS_DIFFERS_IN_PEER:
    case CS_DIFFERS_IN_SIZE:
    case CS_DIFFERS_IN_CONTENTS:
        print_block(f, text);
        break;
    }
}

/* Replaces `text` with the fault's sentence, and returns that. */
static const char *spell(const struct cs_fault *fault, struct cs_buf *text)
{
    text->count = 0;
    if (fault->kind >= CS_DIFFERS_IN_CALLS)
        cs_buf_printf(text, "the runs first differ at ");
    if (fault->kind != CS_FAULT_ARCHIVE)
        cs_buf_printf(text, "%s: ", fault->call.text);
    print_cause(fault, text);
    if (fault->repeated)
        cs_buf_printf(text, "; later calls do the same");
    return cs_buf_text(text);
}

void cs_check_report(struct cs_out *out, const struct cs_defs *defs, const struct cs_check *check)
{
    const bool complete = cs_defs_complete(defs);
    cs_completeness_out(defs, out);
    cs_out_field(out, "calls", NULL, cs_count(check->calls));
    cs_out_field(out, "partial_calls", NULL, cs_count(check->partial_calls));
    cs_out_field(out, "checksummed_calls", NULL, cs_count(check->checksummed_calls));
    if (!check->fault_count)
        cs_out_say(out, "OK: %s, %s%s.", cs_counted(defs->ranks.count, "rank").text,
                   cs_counted(check->calls, "collective").text,
                   complete ? "" : "; the trace is marked incomplete");
    cs_missed_note(defs, out);
    if (check->fault_count)
        return;
    if (check->partial_calls)
        cs_out_say(out, "Not recorded to the end on all members: %s.",
                   cs_counted(check->partial_calls, "call").text);
    if (check->checksummed_calls)
        cs_out_say(out, "In %s with checksums, every block arrived as it was sent.",
                   cs_counted(check->checksummed_calls, "call").text);
    if (check->compared)
        cs_out_say(out, "The two runs have the same calls and block sizes; contents were compared "
                        "where both have checksums.");
}

void cs_check_report_faults(struct cs_out *out, const struct cs_check *check)
{
    cs_out_field(out, "ok", NULL, cs_flag(!check->fault_count));
    cs_out_field(out, "fault_count", NULL, cs_count(check->fault_count));
    const bool csv = out->format == CS_CSV;
    if (csv)
        cs_out_table(out, "faults", NULL, "fault");
    else
        cs_out_array(out, "faults");
    struct cs_buf text = {0};
    for (size_t i = 0; i < check->faults.count; i++) {
        const char *fault = spell(&check->faults.at[i], &text);
        if (csv)
            CS_ROW(out, cs_text(fault));
        cs_out_field(out, NULL, NULL, cs_text(fault));
        if (i && i < TEXT_FAULTS)
            cs_out_say(out, "%s", fault);
    }
    cs_buf_free(&text);
    (csv ? cs_out_table_end : cs_out_close)(out);
    cs_more_note(out, check->fault_count, TEXT_FAULTS, "fault",
                 "--json, which lists the first 100");
}

int cs_check_fail(const struct cs_check *check, const char *trace, struct cs_error *err)
{
    if (!check->fault_count)
        return 0;
    struct cs_buf text = {0};
    spell(check->faults.at, &text);
    if (check->fault_count > 1)
        cs_buf_printf(&text, " (and %s)", cs_counted(check->fault_count - 1, "more fault").text);
    const int status = cs_fail(err, "%s: %s", trace, cs_buf_text(&text));
    cs_buf_free(&text);
    return status;
}
