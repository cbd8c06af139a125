/* Properties of deciding, and of writing and reading rules, on seeded random measurements. */
#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/decide.h"
#include "analyzer/tuner/workload.h"
#include "formats/base/hash.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static uint64_t draws;

static double uniform(void)
{
    return (double)(cs_hash_number(draws++, 8) >> 11) / (double)(1ULL << 53);
}

/* Times scatter around `ns` by about `noise` of it. */
static void add_rounds(struct cs_measurements *measurements, struct cs_case what,
                       uint32_t algorithm, double ns, double noise)
{
    for (uint32_t round = 0; round < 21; round++) {
        const double scatter = 2 * noise * (uniform() + uniform() + uniform() - 1.5);
        CS_ADD(*measurements,
               (struct cs_measurement){what, .choice = {algorithm, .name = "linear"}, .hosts = 1,
                                       .round = round, .ns = ns * exp(scatter)});
    }
}

struct outcome {
    struct cs_measurements measurements;
    struct cs_results results;
    struct cs_decision decision;
};

static void decide(struct outcome *outcome, bool promised)
{
    struct cs_error err;
    assert_int_equal(cs_results_build(&outcome->results, &outcome->measurements, &err), 0);
    outcome->decision =
        cs_decide(&outcome->results, (struct cs_promises){promised, promised, true});
}

static void release(struct outcome *outcome)
{
    cs_rules_free(&outcome->decision.rules);
    cs_results_free(&outcome->results);
    free(outcome->measurements.at);
}

static void written_rules_select_what_was_chosen(CS_UNUSED void **state)
{
    size_t chosen = 0;
    for (int trial = 0; trial < 40; trial++) {
        struct outcome outcome = {0};
        for (int i = 0; i < 60; i++) {
            const struct cs_case what = {(enum cs_tuned)(uniform() * 4 + trial % 11),
                                         2 + (uint32_t)(uniform() * 9),
                                         .bytes = (uint64_t)exp2(uniform() * 10)};
            for (uint32_t algorithm = 0; algorithm < 4; algorithm++)
                add_rounds(&outcome.measurements, what, algorithm, 1000 + 2000 * uniform(), 0.02);
        }
        decide(&outcome, trial % 2);
        struct cs_buf text = {0};
        struct cs_rules read = {0};
        struct cs_remarks remarks = {0};
        cs_rules_print(&outcome.decision.rules, trial % 4 < 2 ? CS_RULES_CLASSIC : CS_RULES_JSON,
                       &text);
        assert_true(cs_rules_parse(&read, &text, &remarks));
        assert_int_equal(remarks.count, 0);
        assert_memory_equal(&read.promises, &outcome.decision.rules.promises, sizeof read.promises);
        CS_EACH (point, outcome.results.points) {
            const struct cs_case *what = &point->what;
            const uint64_t key = cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT);
            const struct cs_rule *rule =
                cs_rules_find(&read, cs_rules_block_for(&read, what->op, what->ranks, 1), key);
            assert_int_equal(rule ? rule->choice.algorithm : 0,
                             point->chosen ? point->chosen->choice.algorithm : 0);
            assert_false(point->chosen && cs_slower(point->chosen->contrast));
            rule = cs_rules_find(&read, cs_rules_block_for(&read, what->op, 16, 1), key);
            assert_false(rule && rule->choice.algorithm);
            chosen += point->chosen != NULL;
        }
        cs_rules_free(&read);
        cs_buf_free(&text);
        release(&outcome);
    }
    assert_true(chosen > 500);
}

/* Of 500 cases with 10% noise, how many get a rule if the one candidate takes `ratio` as long. */
static size_t wins_at(double ratio)
{
    struct outcome outcome = {0};
    for (uint32_t ranks = 2; ranks < 502; ranks++) {
        const struct cs_case what = {CS_TUNED_BCAST, ranks, .bytes = 64};
        add_rounds(&outcome.measurements, what, 0, 1000, 0.1);
        add_rounds(&outcome.measurements, what, 1, 1000 * ratio, 0.1);
    }
    decide(&outcome, false);
    size_t wins = 0;
    CS_EACH (point, outcome.results.points)
        wins += point->chosen != NULL;
    release(&outcome);
    return wins;
}

static void noise_makes_no_rules_but_gains_do(CS_UNUSED void **state)
{
    assert_in_range(wins_at(1), 0, 5);
    assert_in_range(wins_at(0.7), 495, 500);
}

/* Alltoallv has one rule for all matrices. Algorithm 1 halves the first and doubles the second. */
static double saving_for(uint64_t first_calls, uint64_t second_calls)
{
    struct outcome outcome = {0};
    for (uint32_t matrix = 1; matrix <= 2; matrix++) {
        const uint64_t calls = matrix == 1 ? first_calls : second_calls;
        const struct cs_case what = {CS_TUNED_ALLTOALLV, 4, 64, matrix, calls, calls * 5000};
        add_rounds(&outcome.measurements, what, 0, 1000, 0);
        add_rounds(&outcome.measurements, what, 1, matrix == 1 ? 500 : 2000, 0);
    }
    decide(&outcome, false);
    const double saving = outcome.decision.saving_ns;
    release(&outcome);
    return saving;
}

static void a_trace_weighs_the_cases(CS_UNUSED void **state)
{
    assert_int_equal(llround(saving_for(1000, 10)), 1000 * 500 - 10 * 1000);
    assert_int_equal(llround(saving_for(10, 1000)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_rules_select_what_was_chosen),
        cmocka_unit_test(noise_makes_no_rules_but_gains_do),
        cmocka_unit_test(a_trace_weighs_the_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
