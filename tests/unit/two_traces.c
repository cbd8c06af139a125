/* Two traces can be open at once, and two threads can index and analyse one each. */
#include "analyzer/report/check.h"
#include "analyzer/report/listing.h"
#include "analyzer/report/patterns.h"
#include "analyzer/report/sites.h"
#include "analyzer/report/summary.h"
#include "analyzer/report/timing.h"
#include "formats/otf2/writer.h"

#include <pthread.h>
#include <setjmp.h>

#include <cmocka.h>

enum { TRACES = 2, MOST_RANKS = 12, CALLS = 400, ROUNDS = 3 };
enum { STEP_NS = 1000000, LATE_NS = 500000, TRANSFER_NS = 20000 };

/* In every call one rank is late by LATE_NS, and all others wait for it. */
static const struct trace {
    const char *folder;
    uint32_t ranks, late_rank;
} traces[TRACES] = {{"narrow", 5, 3}, {"wide", MOST_RANKS, 7}};

/* No count is 0, because a rank waits only for those that it exchanges data with. */
static int32_t count_of(uint32_t call, uint32_t from, uint32_t to)
{
    return (int32_t)((call + 3 * from + to) % 7 * 100 + 1);
}

static struct cs_collective_mark describe_call(struct cs_writer *writer, const struct trace *trace,
                                               uint32_t rank, uint32_t call)
{
    int32_t counts[2][MOST_RANKS];
    for (uint32_t peer = 0; peer < trace->ranks; peer++) {
        counts[CS_SEND][peer] = count_of(call, rank, peer);
        counts[CS_RECV][peer] = count_of(call, peer, rank);
    }
    struct cs_side sides[2];
    for (size_t i = 0; i < 2; i++)
        sides[i] = (struct cs_side){.blocks = trace->ranks,
                                    .peers.step = 1,
                                    .sizes.first = 8,
                                    .counts = {.array = counts[i], .width = sizeof(int32_t)}};
    struct cs_collective_mark mark = {.follows = true, .head = cs_head_plain(CS_OP_alltoallv, 0)};
    mark.head.comm = 0;
    mark.head.sent = cs_side_bytes(&sides[CS_SEND], false);
    mark.head.received = cs_side_bytes(&sides[CS_RECV], false);
    struct cs_buf body = {0};
    cs_body_put(&body, &sides[CS_SEND], &sides[CS_RECV]);
    mark.description = cs_writer_describe(writer, &mark.head, cs_cursor_of(&body));
    cs_buf_free(&body);
    return mark;
}

static void write_trace(const struct trace *trace)
{
    struct cs_error err;
    struct cs_defs defs = {0};
    assert_int_equal(cs_make_folder(trace->folder, &err), 0);
    struct cs_writer *writer = cs_writer_open(&CS_TEAM_ALONE, trace->folder, trace->ranks, &err);
    assert_non_null(writer);
    CS_DEFINE(&defs, hosts, "node");
    for (uint32_t rank = 0; rank < trace->ranks; rank++) {
        CS_DEFINE(&defs, ranks, cs_rank_unknown(0));
        assert_int_equal(cs_writer_begin(writer, rank, 0, &err), 0);
        for (uint32_t call = 0; call < CALLS; call++) {
            const struct cs_collective_mark mark = describe_call(writer, trace, rank, call);
            const uint64_t start = (call + 1) * (uint64_t)STEP_NS;
            const struct cs_interval times = {start + (rank == trace->late_rank ? LATE_NS : 0),
                                              start + LATE_NS + TRANSFER_NS};
            assert_int_equal(cs_writer_repeats(writer, &mark, &times, 1, &err), 0);
        }
        assert_int_equal(cs_writer_end(writer, &err), 0);
    }
    cs_defs_add_world(&defs);
    CS_DEFINE(&defs, frames, (struct cs_frame){"solver", "", "exchange", "solver.c", 0, 1});
    CS_DEFINE(&defs, sites, (struct cs_site){0, 1});
    assert_int_equal(cs_writer_close(writer, &defs, 0, &err), 0);
    cs_defs_free(&defs);
}

static int write_traces(CS_UNUSED void **state)
{
    for (size_t i = 0; i < TRACES; i++)
        write_trace(&traces[i]);
    return 0;
}

/* Only the main thread may assert, so failures are returned. */
static int write_reports(const struct cs_query *query, struct cs_out *out, struct cs_error *err)
{
    struct cs_summary summary = {0};
    struct cs_listing listing = {.sort = CS_BY_BYTES, .most = UINT64_MAX};
    struct cs_timing timing = {0};
    struct cs_sites sites = {0};
    struct cs_patterns patterns = {0};
    struct cs_check check = {0};
    const bool failed = cs_summary_analyze(query, &summary, err) < 0 ||
                        cs_listing_analyze(query, &listing, err) < 0 ||
                        cs_timing_analyze(query, CALLS, &timing, err) < 0 ||
                        cs_sites_analyze(query, CS_SITES_BY_TIME, &sites, err) < 0 ||
                        cs_patterns_analyze(query, &patterns, err) < 0 ||
                        cs_check_analyze(query->index, &check, err) < 0 ||
                        cs_check_fail(&check, query->index->anchor.text, err) < 0;
    if (!failed) {
        cs_summary_report(out, query, &summary);
        cs_listing_report(out, query, &listing, 0);
        cs_timing_report(out, query, &timing);
        cs_sites_report(out, query, &sites, UINT64_MAX);
        cs_patterns_report(out, query, &patterns, 0);
        cs_check_report(out, query->defs, &check);
    }
    cs_summary_free(&summary);
    cs_listing_free(&listing);
    cs_timing_free(&timing);
    cs_sites_free(&sites);
    cs_patterns_free(&patterns);
    cs_check_free(&check);
    return failed ? -1 : 0;
}

struct work {
    const struct trace *trace;
    pthread_barrier_t *start; /* NULL for work that is done alone */
    struct cs_out out;
    struct cs_error err;
};

/* The filter makes the analyses read every member's times, and not only the index's sums. */
static void *index_and_report(void *data)
{
    struct work *work = data;
    struct cs_error *err = &work->err;
    if (work->start)
        pthread_barrier_wait(work->start);
    struct cs_index *index = cs_index_open(&CS_TEAM_ALONE, work->trace->folder, CS_REBUILD, err);
    if (!index)
        return NULL;
    const struct cs_filter_texts texts = {.calls = "10-299", .rank = "1-3"};
    struct cs_filter some;
    work->out.format = CS_JSON;
    if (cs_filter_parse(&some, &texts, index->defs, err) == 0 &&
        write_reports(&(struct cs_query){index, index->defs, &(struct cs_filter){0}}, &work->out,
                      err) == 0)
        write_reports(&(struct cs_query){index, index->defs, &some}, &work->out, err);
    cs_out_finish(&work->out, err);
    cs_filter_free(&some);
    cs_index_close(index);
    return NULL;
}

static void test_each_of_two_open_traces_has_its_own_straggler(CS_UNUSED void **state)
{
    struct cs_error err;
    struct cs_index *indexes[TRACES];
    struct cs_summary summaries[TRACES];
    for (size_t i = 0; i < TRACES; i++) {
        indexes[i] = cs_index_open(&CS_TEAM_ALONE, traces[i].folder, CS_REUSE, &err);
        assert_non_null(indexes[i]);
    }
    for (size_t i = 0; i < TRACES; i++) {
        const struct cs_query query = {indexes[i], indexes[i]->defs, &(struct cs_filter){0}};
        assert_int_equal(cs_summary_analyze(&query, &summaries[i], &err), 0);
    }
    for (size_t i = 0; i < TRACES; i++) {
        assert_true(summaries[i].findings.list.count > 0);
        const struct cs_finding *first = summaries[i].findings.list.at;
        assert_int_equal(first->kind, CS_FINDING_STRAGGLER);
        assert_int_equal(first->rank, traces[i].late_rank);
        /* The delay before the first call is in another stretch. */
        assert_int_equal(first->stake, (uint64_t)(CALLS - 1) * LATE_NS * (traces[i].ranks - 1));
        assert_int_equal(first->saving, (uint64_t)(CALLS - 1) * LATE_NS);
        cs_summary_free(&summaries[i]);
        cs_index_close(indexes[i]);
    }
}

static void compare_threads_with(const struct work alone[TRACES])
{
    pthread_barrier_t start;
    pthread_t threads[TRACES];
    struct work together[TRACES];
    assert_int_equal(pthread_barrier_init(&start, NULL, TRACES), 0);
    for (size_t i = 0; i < TRACES; i++) {
        together[i] = (struct work){.trace = &traces[i], .start = &start};
        assert_int_equal(pthread_create(&threads[i], NULL, index_and_report, &together[i]), 0);
    }
    for (size_t i = 0; i < TRACES; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    for (size_t i = 0; i < TRACES; i++) {
        const struct cs_buf *json = &together[i].out.buf;
        assert_string_equal(together[i].err.text, "");
        assert_int_equal(json->count, alone[i].out.buf.count);
        assert_memory_equal(json->at, alone[i].out.buf.at, json->count);
        cs_buf_free(&together[i].out.buf);
    }
}

static void test_two_threads_report_what_one_thread_does(CS_UNUSED void **state)
{
    struct work alone[TRACES];
    for (size_t i = 0; i < TRACES; i++) {
        alone[i] = (struct work){.trace = &traces[i]};
        index_and_report(&alone[i]);
        assert_string_equal(alone[i].err.text, "");
        assert_true(alone[i].out.buf.count > 0);
    }
    for (int round = 0; round < ROUNDS; round++)
        compare_threads_with(alone);
    for (size_t i = 0; i < TRACES; i++)
        cs_buf_free(&alone[i].out.buf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_of_two_open_traces_has_its_own_straggler),
        cmocka_unit_test(test_two_threads_report_what_one_thread_does),
    };
    return cmocka_run_group_tests(tests, write_traces, NULL);
}
