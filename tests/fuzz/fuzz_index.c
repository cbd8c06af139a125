/* An index: its head as a blob, then its one part. Every call is read with all its members. */
#include "tests/fuzz/support.h"

#include "analyzer/analysis/check.h"
#include "analyzer/report/endings.h"
#include "analyzer/report/names.h"

static int read_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct cs_index *index = data;
    CS_EACH (call, page->calls) {
        struct cs_members members;
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        cs_call_id(index->defs, page->entry, call->number);
        cs_site_text(index->defs, cs_call_shape_site(shape));
        if (!cs_page_matrix(index, page, shape, err) ||
            cs_page_members(index, page, call, &members, err) < 0)
            return -1;
    }
    return 0;
}

static void read_all(struct cs_index *index)
{
    const struct cs_filter all = {0};
    struct cs_error err;
    if (cs_index_scan(index, &all, CS_WITH_CALLS, read_page, index, &err) < 0)
        return;
    struct cs_check check = {0};
    cs_check_analyze(index, &check, &err);
    cs_check_free(&check);
    struct cs_out out = {.format = CS_JSON};
    struct cs_endings endings;
    if (cs_endings_analyze(index, &endings, &err) == 0)
        cs_endings_report(&out, index->defs, &endings);
    cs_endings_free(&endings);
    cs_out_finish(&out, &err);
    cs_buf_free(&out.buf);
}

FUZZ_TARGET
{
    struct cs_cursor in = cs_cursor_over(data, size);
    struct cs_index *index = calloc(1, sizeof *index);
    REQUIRE(index);
    index->store.folder = cs_path("no-folder");
    index->head = &index->store.head;
    index->defs = &index->store.head.defs;
    if (cs_index_head_get(cs_get_blob(&in), &index->store.head)) {
        fuzz_serve_part(in);
        read_all(index);
    }
    cs_index_close(index);
    return 0;
}
