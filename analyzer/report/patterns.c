#include "analyzer/report/patterns.h"

#include "analyzer/collective/classify.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_DETAILS = 3, TEXT_COMMS = 12, TEXT_RANGES = 3, TEXT_DIFFERENCES = 2 };
enum { MOST_DIFFERENCES = 100 };

static void print_degrees(const struct cs_degrees *degrees, bool json, struct cs_buf *text)
{
    const uint64_t count = degrees->count;
    cs_buf_printf(text, "%s", json ? "[" : count ? "" : "none");
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t peers = degrees->at[i].peers, ranks = degrees->at[i].ranks;
        if (json)
            cs_buf_printf(text, "%s{\"peers\": %" PRIu64 ", \"ranks\": %" PRIu64 "}", i ? ", " : "",
                          peers, ranks);
        else if (i < 2 * TEXT_RANGES)
            cs_buf_printf(text, "%s%s with %" PRIu64, i ? ", " : "", cs_counted(ranks, "rank").text,
                          peers);
        else if (i == 2 * TEXT_RANGES)
            cs_buf_printf(text, ", ...");
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

static void print_bins(const struct cs_pattern *pattern, bool json, struct cs_buf *text)
{
    cs_buf_printf(text, "%s", json ? "[" : "");
    CS_EACH (bin, pattern->bins) {
        const uint64_t to = (uint64_t)1 << CS_MIN(bin->bin, 62), from = to / 2;
        cs_buf_printf(text, "%s", bin == pattern->bins.at ? "" : ", ");
        if (json)
            cs_buf_printf(text,
                          "{\"from\": %" PRIu64 ", \"to\": %" PRIu64 ", \"messages\": %" PRIu64 "}",
                          from, to, bin->messages);
        else
            cs_buf_printf(text, "%s %s%s", CS_WORD(cs_count(bin->messages)),
                          from ? "from " : "empty", from ? CS_WORD(cs_bytes(from)) : "");
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

/* The cells of a pattern that hold lists. CSV gets them as JSON. */
enum { IDS, RANGES, SENDS, RECEIVES, BINS, TEXTS };

static void describe(const struct cs_out *out, const struct cs_defs *defs,
                     const struct cs_pattern *pattern, struct cs_buf texts[TEXTS])
{
    const bool json = !cs_out_for_people(out);
    for (size_t i = 0; i < TEXTS; i++)
        texts[i].count = 0;
    cs_call_set_print(&pattern->calls, defs, json ? SIZE_MAX : TEXT_RANGES, &texts[IDS]);
    struct cs_ranges numbers = cs_call_set_numbers(&pattern->calls);
    cs_ranges_print(&numbers, json ? SIZE_MAX : TEXT_RANGES, &texts[RANGES]);
    cs_ranges_free(&numbers);
    print_degrees(&pattern->degrees[CS_SEND], json, &texts[SENDS]);
    print_degrees(&pattern->degrees[CS_RECV], json, &texts[RECEIVES]);
    print_bins(pattern, json, &texts[BINS]);
}

static void write_patterns(struct cs_out *out, const struct cs_defs *defs,
                           const struct cs_patterns *p, size_t rows)
{
    struct cs_buf texts[TEXTS] = {0};
    cs_out_table(
        out, "patterns", "",
        "id:pattern|op:operation|size:ranks|class:class|label:label|calls:calls|time_s:time|"
        "time_share:share|wait_s|bytes:bytes|byte_share:share|ranges:numbers|call_ids|"
        "send_peers|recv_peers|bins");
    for (const struct cs_tally *t = p->sums.at; t < p->sums.at + rows; t++) {
        describe(out, defs, cs_pattern_of(p, t), texts);
        CS_ROW(out, cs_text(cs_pattern_id(cs_pattern_of(p, t)->hash).text),
               cs_text(cs_ops[t->op].name), cs_id(t->size), cs_text(cs_class_names[t->class]),
               cs_text(cs_label_names[t->label]), cs_count(t->totals.calls),
               cs_time_value(t->flags, t->totals.time),
               cs_share(t->totals.time, p->all.totals.time),
               cs_wait_value(t->flags, t->totals.wait), cs_bytes_value(t->flags, t->bytes),
               cs_share(t->bytes, p->all.bytes), cs_text(cs_buf_text(&texts[RANGES])),
               cs_text(cs_buf_text(&texts[IDS])), cs_json(cs_buf_text(&texts[SENDS])),
               cs_json(cs_buf_text(&texts[RECEIVES])), cs_json(cs_buf_text(&texts[BINS])));
    }
    cs_out_table_end(out);
    cs_more_note(out, p->sums.count, rows, "pattern", "--limit 0");
    for (size_t i = 0, told = 0; cs_out_for_people(out) && i < rows && told < TEXT_DETAILS; i++) {
        const struct cs_tally *t = &p->sums.at[i];
        if (t->class >= CS_CLASS_NONE)
            continue;
        told++;
        describe(out, defs, cs_pattern_of(p, t), texts);
        cs_out_gap(out);
        cs_out_say(out, "%s: %s", cs_pattern_id(cs_pattern_of(p, t)->hash).text,
                   cs_buf_text(&texts[IDS]));
        cs_out_paragraph(out, "  peers sent to:  ", cs_buf_text(&texts[SENDS]));
        cs_out_paragraph(out, "  received from:  ", cs_buf_text(&texts[RECEIVES]));
        cs_out_paragraph(out, "  messages:       ", cs_buf_text(&texts[BINS]));
    }
    for (size_t i = 0; i < TEXTS; i++)
        cs_buf_free(&texts[i]);
}

static void print_differences(const struct cs_patterns *p, const struct cs_comm_patterns *comm,
                              size_t most, struct cs_buf *text)
{
    struct cs_pattern_difference found[MOST_DIFFERENCES + 1];
    const size_t count = cs_pattern_differences(p, comm, found, most + 1);
    for (size_t i = 0; i < CS_MIN(count, most); i++)
        cs_buf_printf(text, "%s%s: %s, not %" PRIu64, i ? "; " : "",
                      cs_pattern_id(found[i].hash).text, cs_counted(found[i].calls, "call").text,
                      found[i].reference_calls);
    if (count > most)
        cs_buf_printf(text, "; ...");
}

static void write_communicators(struct cs_out *out, const struct cs_defs *defs,
                                const struct cs_patterns *p)
{
    struct cs_buf text = {0};
    cs_out_table(
        out, "communicators", p->comms.count > 1 ? "By communicator" : NULL,
        "id:communicator|name:name|size:ranks|patterns:patterns|calls:calls|compared_with:against|"
        "same:same|differences:differences");
    for (size_t i = 0; i < cs_out_rows(out, p->comms.count, TEXT_COMMS); i++) {
        const struct cs_comm_patterns *own = &p->comms.at[i];
        const struct cs_comm *comm = &defs->comms.at[own->comm];
        const struct cs_comm *reference = &defs->comms.at[p->comms.at[own->reference].comm];
        text.count = 0;
        print_differences(p, own, cs_out_rows(out, MOST_DIFFERENCES, TEXT_DIFFERENCES), &text);
        CS_ROW(out, cs_text(comm->id), cs_text(comm->name), cs_id(own->size),
               cs_count(own->use_count), cs_count(own->calls),
               cs_if(comm != reference, cs_text(reference->id)),
               cs_if(comm != reference, cs_flag(!text.count)), cs_text(cs_buf_text(&text)));
    }
    cs_out_table_end(out);
    cs_more_note(out, p->comms.count, TEXT_COMMS, "communicator", "--table communicators");
    cs_buf_free(&text);
}

static void write_uses(struct cs_out *out, const struct cs_defs *defs, const struct cs_patterns *p)
{
    cs_out_table(out, "by_communicator", NULL, "comm|pattern|op|class|calls|time_s|bytes");
    for (size_t i = 0; i < cs_out_rows(out, p->uses.count, 0); i++) {
        const struct cs_tally *t = &p->uses.at[i];
        CS_ROW(out, cs_text(defs->comms.at[t->comm].id),
               cs_text(cs_pattern_id(cs_pattern_of(p, t)->hash).text), cs_text(cs_ops[t->op].name),
               cs_text(cs_class_names[t->class]), cs_count(t->totals.calls),
               cs_time_value(t->flags, t->totals.time), cs_bytes_value(t->flags, t->bytes));
    }
    cs_out_table_end(out);
}

void cs_patterns_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_patterns *patterns, uint64_t limit)
{
    const size_t count = patterns->sums.count;
    const uint64_t calls = patterns->all.totals.calls;
    if (!cs_no_match_note(out, query->filter, calls))
        cs_out_say(out, "%s in %s.", cs_counted(calls, "call").text,
                   cs_counted(count, "pattern").text);
    cs_out_field(out, "total", NULL, cs_count(count));
    cs_counts_note(out, query->defs);
    write_patterns(out, query->defs, patterns, limit ? CS_MIN(limit, count) : count);
    write_communicators(out, query->defs, patterns);
    write_uses(out, query->defs, patterns);
}
