/* `collscope report`: the web page and the answers that it needs most, in one file. */
#include "analyzer/analysis/listing.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/commands/list.h"
#include "analyzer/report/names.h"
#include "analyzer/web/answer.h"
#include "formats/base/base64.h"

#include <zlib.h>

/* Answers are added by importance, and one that would pass MOST_BYTES is left out. */
enum { MOST_BYTES = 4000000, RANKED_CALLS = 8, PATTERN_CALLS = 16, FIRST_CALLS = 1 };

static const struct cs_option options[] = {
    {"output", 'o', "FILE", "the HTML file to write; - is standard output"}, {0}};

struct bundle {
    struct cs_index *index;
    struct cs_buf html, json;
    CS_ARRAY(struct cs_name) calls; /* the most important first */
    size_t left_out;
};

/* Appends [command, {parameters}, deflated answer]. */
static int add_answer(struct bundle *b, struct cs_question question, struct cs_error *err)
{
    if (cs_web_answer(cs_commands, &b->index, question, &b->json, err) < 0)
        return -1;
    uLongf size = compressBound(b->json.count);
    uint8_t *packed = CS_NEW(uint8_t, size);
    cs_xalloc_check(compress(packed, &size, b->json.at, b->json.count) == Z_OK);
    const size_t before = b->html.count;
    cs_buf_printf(&b->html, "<script type=\"application/json\" class=\"answer\">[\"%s\", {",
                  question.command);
    for (size_t i = 0; i < question.count; i++) {
        cs_buf_printf(&b->html, "%s\"%s\": ", i ? ", " : "", question.parameters[i].name);
        cs_value_put(&b->html, CS_JSON, cs_text(question.parameters[i].value));
    }
    cs_buf_printf(&b->html, "}, \"");
    cs_base64_put(&b->html, packed, size);
    cs_buf_printf(&b->html, "\"]</script>\n");
    free(packed);
    if (b->html.count > MOST_BYTES) {
        b->html.count = before;
        b->left_out++;
    }
    return 0;
}

/* Stops at the first call that does not fit. */
static int add_calls(struct bundle *b, size_t first, size_t end, struct cs_error *err)
{
    const size_t left_out = b->left_out;
    for (size_t i = first; i < CS_MIN(end, b->calls.count) && b->left_out == left_out; i++) {
        const size_t before = b->html.count;
        const struct cs_given given[] = {{"call", b->calls.at[i].text}, {"no-matrix", "1"}};
        if (add_answer(b, (struct cs_question){"show", given, 2}, err) < 0 ||
            add_answer(b, (struct cs_question){"matrix", given, 1}, err) < 0)
            return -1;
        if (b->left_out != left_out)
            b->html.count = before;
    }
    b->left_out = left_out;
    return 0;
}

static void choose(struct bundle *b, const struct cs_page_entry *page, uint64_t number)
{
    const struct cs_name id = cs_call_id(b->index->defs, page, number);
    CS_EACH (chosen, b->calls)
        if (strcmp(chosen->text, id.text) == 0)
            return;
    CS_ADD(b->calls, id);
}

/* The worst calls by three measures, and the longest call of each pattern. */
enum { RANKINGS = 3 };
struct candidate {
    uint64_t key;
    const struct cs_page_entry *page;
    uint64_t number;
};
struct search {
    struct cs_listing rankings[RANKINGS];
    struct cs_map by_pattern;
    CS_ARRAY(struct candidate) longest;
};

static int search_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct search *s = data;
    for (size_t i = 0; i < RANKINGS; i++)
        cs_listing_add(&s->rankings[i], page, err);
    CS_EACH (call, page->calls) {
        const struct candidate own = {~call->totals.time, page->entry, call->number};
        const uint64_t *place = cs_xalloc(cs_map_at(
            &s->by_pattern, page->shapes.at[call->shape].facts.pattern, s->longest.count));
        if (*place == s->longest.count)
            CS_ADD(s->longest, own);
        else if (own.key < s->longest.at[*place].key)
            s->longest.at[*place] = own;
    }
    return 0;
}

static int choose_calls(struct bundle *b, struct cs_error *err)
{
    struct search s = {.rankings = {{.sort = CS_BY_WAIT, .most = RANKED_CALLS},
                                    {.sort = CS_BY_TIME, .most = RANKED_CALLS},
                                    {.sort = CS_BY_BYTES, .most = RANKED_CALLS}}};
    const int status =
        cs_index_scan(b->index, &(struct cs_filter){0}, CS_WITH_CALLS, search_page, &s, err);
    CS_SORT(s.longest, cs_compare_u64);
    for (size_t k = 0; k < RANKINGS; k++)
        CS_SORT(s.rankings[k].calls, cs_listed_compare);
    for (size_t i = 0; i < PATTERN_CALLS; i++) {
        for (size_t k = 0; k < RANKINGS; k++)
            if (i < CS_MIN(s.rankings[k].calls.count, RANKED_CALLS))
                choose(b, s.rankings[k].calls.at[i].page, s.rankings[k].calls.at[i].call.number);
        if (i < s.longest.count)
            choose(b, s.longest.at[i].page, s.longest.at[i].number);
    }
    for (size_t k = 0; k < RANKINGS; k++)
        free(s.rankings[k].calls.at);
    free(s.longest.at);
    cs_map_free(&s.by_pattern);
    return status;
}

/* The parameters are those that the page asks with. */
static int fill(struct bundle *b, struct cs_error *err)
{
    static const struct cs_given limit[] = {{"limit", "50"}}, threshold[] = {{"threshold", "0"}};
    static const struct cs_question first[] = {
        {"analyze", NULL, 0}, {"bins", threshold, 1}, {"patterns", limit, 1}};
    static const struct cs_question later[] = {
        {"sites", NULL, 0}, {"timing", NULL, 0}, {"hosts", NULL, 0}, {"lanes", NULL, 0}};
    cs_buf_printf(&b->html, "%s", cs_web_page);
    for (size_t i = 0; i < CS_COUNT(first); i++)
        if (add_answer(b, first[i], err) < 0)
            return -1;
    if (choose_calls(b, err) < 0 || add_calls(b, 0, FIRST_CALLS, err) < 0)
        return -1;
    for (size_t i = 0; i < CS_COUNT(later); i++)
        if (add_answer(b, later[i], err) < 0)
            return -1;
    return add_calls(b, FIRST_CALLS, SIZE_MAX, err);
}

static int write_report(struct bundle *b, const char *path, struct cs_out *out,
                        struct cs_error *err)
{
    struct cs_draft draft;
    if (cs_draft_open(&draft, path, err) < 0)
        return -1;
    const int status = fill(b, err);
    cs_xalloc_check(!b->html.failed);
    if (status == 0)
        fwrite(b->html.at, 1, b->html.count, draft.file);
    if (cs_draft_close(&draft, status, err) < 0)
        return -1;
    if (b->left_out)
        cs_note("%zu of the views did not fit into the file; 'serve' has them all", b->left_out);
    if (strcmp(path, CS_STDOUT_PATH) != 0)
        cs_out_say(out, "Wrote %s (%s).", path, CS_WORD(cs_bytes(b->html.count)));
    return 0;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const char *path = cs_args_text(job->args, "output");
    if (!path || !*path)
        return cs_fail_usage(err, "name the file to write with -o FILE");
    path = strcmp(path, "-") == 0 ? CS_STDOUT_PATH : path;
    struct bundle b = {.index = cs_index_open(&job->team, job->args->words.at[0], CS_REUSE, err)};
    const int status = !b.index ? -1 : job->team.rank ? 0 : write_report(&b, path, job->out, err);
    cs_index_close(b.index);
    cs_buf_free(&b.html);
    cs_buf_free(&b.json);
    free(b.calls.at);
    return status;
}

const struct cs_command cs_command_report = {
    .name = "report",
    .usage = "TRACE -o FILE",
    .summary = "write one HTML file with the overview, patterns and most important calls",
    .least_words = 1,
    .most_words = 1,
    .options = {options},
    .dash_is_stdout = true,
    .run = run,
};
