#include "analyzer/web/bundle.h"

#include "analyzer/analysis/notable_calls.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/web/answer.h"
#include "formats/base/base64.h"

#include <zlib.h>

/* Answers are added by importance, and one that would pass MOST_BYTES is left out. FIRST_CALLS of
 * the notable calls come before the larger overviews. */
enum { MOST_BYTES = 4000000, FIRST_CALLS = 1 };

struct builder {
    const struct cs_command *const *commands;
    struct cs_index **index;
    struct cs_bundle *bundle;
    struct cs_buf json; /* the answer at hand */
    struct cs_notable_calls calls;
};

/* Appends [command, {parameters}, deflated answer]. */
static int add_answer(struct builder *b, struct cs_question question, struct cs_error *err)
{
    if (cs_web_answer(b->commands, b->index, question, &b->json, err) < 0)
        return -1;
    uLongf size = compressBound(b->json.count);
    uint8_t *packed = CS_NEW(uint8_t, size);
    cs_xalloc_check(compress(packed, &size, b->json.at, b->json.count) == Z_OK);
    struct cs_buf *html = &b->bundle->html;
    const size_t before = html->count;
    cs_buf_printf(html, "<script type=\"application/json\" class=\"answer\">[\"%s\", {",
                  question.command);
    for (size_t i = 0; i < question.count; i++) {
        cs_buf_printf(html, "%s\"%s\": ", i ? ", " : "", question.parameters[i].name);
        cs_value_put(html, CS_JSON, cs_text(question.parameters[i].value));
    }
    cs_buf_printf(html, "}, \"");
    cs_base64_put(html, packed, size);
    cs_buf_printf(html, "\"]</script>\n");
    free(packed);
    if (html->count > MOST_BYTES) {
        html->count = before;
        b->bundle->left_out++;
    }
    return 0;
}

/* Adds the answers about the calls from `first` to before `end`, up to one that does not fit. */
static int add_calls(struct builder *b, size_t first, size_t end, struct cs_error *err)
{
    const size_t left_out = b->bundle->left_out;
    for (size_t i = first; i < CS_MIN(end, b->calls.count) && b->bundle->left_out == left_out;
         i++) {
        const size_t before = b->bundle->html.count;
        const struct cs_given given[] = {{"call", b->calls.at[i].text}, {"no-matrix", "1"}};
        if (add_answer(b, (struct cs_question){"show", given, 2}, err) < 0 ||
            add_answer(b, (struct cs_question){"matrix", given, 1}, err) < 0)
            return -1;
        if (b->bundle->left_out != left_out)
            b->bundle->html.count = before;
    }
    b->bundle->left_out = left_out;
    return 0;
}

static int choose_calls(struct builder *b, struct cs_error *err)
{
    const struct cs_query all = {*b->index, (*b->index)->defs, &(struct cs_filter){0}};
    return cs_notable_calls_analyze(&all, &b->calls, err);
}

/* The page finds an answer only if its parameters are those that the page asks with. */
static int fill(struct builder *b, struct cs_error *err)
{
    static const struct cs_given limit[] = {{"limit", "50"}}, threshold[] = {{"threshold", "0"}};
    static const struct cs_question first[] = {
        {"analyze", NULL, 0}, {"bins", threshold, 1}, {"patterns", limit, 1}};
    static const struct cs_question later[] = {
        {"sites", NULL, 0}, {"timing", NULL, 0}, {"hosts", NULL, 0}, {"lanes", NULL, 0}};
    cs_buf_printf(&b->bundle->html, "%s", cs_web_page);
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

int cs_web_bundle(const struct cs_command *const *commands, struct cs_index **index,
                  struct cs_bundle *bundle, struct cs_error *err)
{
    *bundle = (struct cs_bundle){0};
    struct builder b = {.commands = commands, .index = index, .bundle = bundle};
    const int status = fill(&b, err);
    cs_xalloc_check(!bundle->html.failed);
    cs_buf_free(&b.json);
    free(b.calls.at);
    return status;
}
