#include "analyzer/tuner/decide.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/workload.h"

#include <math.h>

/* Neighbouring points. */
struct span {
    struct cs_case_result *at, *end;
};

struct decider {
    struct cs_promises promises;
    struct cs_rules *rules;
    struct span block; /* one collective on one number of ranks */
};

static const struct cs_algorithm_result *entry_for(const struct cs_case_result *point,
                                                   const struct cs_choice *choice)
{
    CS_EACH (entry, point->entries)
        if (cs_choice_compare(&entry->choice, choice) == 0)
            return entry;
    return NULL;
}

static bool is_eligible(const struct decider *decider, const struct cs_choice *choice)
{
    const struct cs_case *what = &decider->block.at->what;
    if (!choice->algorithm || choice->algorithm == CS_OTHER_COMPONENT ||
        cs_safety_needs(what->op, choice, decider->promises) ||
        (cs_safety_two_only(choice) && what->ranks > 2))
        return false;
    for (const struct cs_case_result *point = decider->block.at; point < decider->block.end;
         point++) {
        const struct cs_algorithm_result *entry = entry_for(point, choice);
        if (entry && entry->failure)
            return false;
    }
    return true;
}

/* The time that a traced application spends on the collective itself, without waiting. */
static double cost_ns(const struct cs_case_result *point)
{
    const struct cs_algorithm_result *built_in = cs_case_result_timed(point, 0);
    return built_in ? fmin((double)point->what.calls * built_in->ns.median,
                           (double)point->what.traced_ns)
                    : 0;
}

/* The saving is negative where a rule that spans several cases loses in this one. */
static double saving_ns(const struct cs_case_result *point)
{
    return point->chosen ? -cost_ns(point) * expm1(point->chosen->contrast.log) : 0;
}

/* Compares one choice with the built-in one over all the points that a rule must serve. A trace
 * says how much each point counts; without one any may matter, so the choice must have been timed
 * at all, and lose at none. */
static struct cs_contrast judge(struct span group, const struct cs_choice *choice)
{
    const struct cs_contrast refused = {0, INFINITY};
    double weights = 0, ratios = 0, variance = 0;
    for (const struct cs_case_result *point = group.at; point < group.end; point++) {
        const struct cs_algorithm_result *built_in = cs_case_result_timed(point, 0);
        const struct cs_algorithm_result *entry = entry_for(point, choice);
        if (point->what.calls && (!built_in || built_in->rounds < CS_LEAST_ROUNDS))
            continue;
        if (!entry || isinf(entry->contrast.noise) ||
            (!point->what.calls && cs_slower(entry->contrast)))
            return refused;
        const double weight = point->what.calls ? cost_ns(point) + 1 : 1;
        const double ratio = weight * exp(entry->contrast.log);
        weights += weight;
        ratios += ratio;
        variance += pow(ratio * entry->contrast.noise, 2);
    }
    return weights ? (struct cs_contrast){log(ratios / weights), sqrt(variance) / ratios} : refused;
}

static struct cs_choice choose(const struct decider *decider, struct span group)
{
    struct cs_choice best = CS_BUILT_IN;
    double best_log = 0;
    CS_EACH (entry, group.at->entries) {
        const struct cs_contrast contrast = judge(group, &entry->choice);
        if (cs_faster(contrast) && contrast.log < best_log &&
            is_eligible(decider, &entry->choice)) {
            best = entry->choice;
            best_log = contrast.log;
        }
    }
    for (struct cs_case_result *point = group.at; point < group.end; point++) {
        const struct cs_algorithm_result *entry = best.algorithm ? entry_for(point, &best) : NULL;
        point->chosen = entry && isfinite(entry->contrast.log) ? entry : NULL;
    }
    return best;
}

/* Returns the largest power of two that is not above the number, or 1 for 0. */
static uint64_t power_of_two(uint64_t number)
{
    return 1ULL << (63 - __builtin_clzll(number | 1));
}

/* A rule serves the lookup sizes from one power of two to the next, as the built-in choice does.
 * This is the start of the point's range, or 0 where one rule must serve all sizes. */
static uint64_t range_of(const struct decider *decider, const struct cs_case_result *point)
{
    const struct cs_case *what = &point->what;
    if (!cs_safety_allows_sizes(what->op, decider->promises))
        return 0;
    return power_of_two(cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT));
}

/* Makes the last block use `choice` from a size on, with no rule that changes nothing. */
static void switch_to(struct cs_rules *rules, uint64_t from, struct cs_choice choice)
{
    struct cs_rules_block *block = &rules->blocks.at[rules->blocks.count - 1];
    if (block->count && rules->rules.at[rules->rules.count - 1].from == from) {
        block->count--;
        rules->rules.count--;
    }
    if (!block->count ||
        cs_choice_compare(&rules->rules.at[rules->rules.count - 1].choice, &choice))
        cs_xalloc_check(cs_rules_add(rules, (struct cs_rule){.from = from, .choice = choice}));
}

static void add_plain_block(struct cs_rules *rules, enum cs_tuned op, uint32_t ranks)
{
    cs_xalloc_check(cs_rules_add_block(rules, op, ranks));
    switch_to(rules, 0, CS_BUILT_IN);
}

static bool is_plain(const struct cs_rules *rules, const struct cs_rules_block *block)
{
    return block->count == 1 && !rules->rules.at[block->first].choice.algorithm;
}

static void drop_last_block(struct cs_rules *rules)
{
    rules->rules.count = rules->blocks.at[--rules->blocks.count].first;
}

/* Adds the block, and returns the first communicator size that it must not reach, if any. */
static uint32_t decide_block(const struct decider *decider)
{
    const struct cs_case *what = &decider->block.at->what;
    struct cs_rules *rules = decider->rules;
    uint32_t reach = 2 * (uint32_t)power_of_two(what->ranks);
    add_plain_block(rules, what->op, what->ranks);
    for (struct span group = {decider->block.at, decider->block.at}; group.at < decider->block.end;
         group.at = group.end) {
        const uint64_t from = range_of(decider, group.at);
        while (group.end < decider->block.end && range_of(decider, group.end) == from)
            group.end++;
        const struct cs_choice choice = choose(decider, group);
        const bool smallest = group.at == decider->block.at && what->bytes <= CS_ELEMENT;
        switch_to(rules, smallest ? 0 : from, choice);
        if (from)
            switch_to(rules, 2 * from, CS_BUILT_IN);
        reach = cs_safety_two_only(&choice) ? 3 : reach;
    }
    const struct cs_rules_block *block = &rules->blocks.at[rules->blocks.count - 1];
    if (!is_plain(rules, block))
        return reach;
    if (is_plain(rules, block - 1))
        drop_last_block(rules);
    return 0;
}

/* Decides the collective of the point at `at`, and returns the next one's first point. */
static struct cs_case_result *decide_collective(struct decider *decider, struct cs_case_result *at,
                                                const struct cs_case_result *end)
{
    const enum cs_tuned op = at->what.op;
    const size_t first = decider->rules->blocks.count;
    add_plain_block(decider->rules, op, 1); /* smaller communicators would use the first block */
    while (at < end && at->what.op == op) {
        decider->block.at = at;
        while (at < end && at->what.op == op && at->what.ranks == decider->block.at->what.ranks)
            at++;
        decider->block.end = at;
        const uint32_t reach = decide_block(decider);
        if (reach && (at == end || at->what.op != op || at->what.ranks > reach))
            add_plain_block(decider->rules, op, reach);
    }
    if (decider->rules->blocks.count == first + 1)
        drop_last_block(decider->rules);
    return at;
}

static void make_rules(struct cs_results *results, struct cs_promises promises,
                       struct cs_rules *rules)
{
    struct decider decider = {.promises = promises, .rules = rules};
    for (size_t i = 0; i < results->points.count;) {
        struct cs_case_result *points = results->points.at;
        i = (size_t)(decide_collective(&decider, points + i, points + results->points.count) -
                     points);
    }
}

static size_t count_choices(const struct cs_rules *rules, enum cs_tuned op)
{
    size_t count = 0;
    CS_EACH (block, rules->blocks)
        for (size_t i = 0; block->op == op && i < block->count; i++)
            count += rules->rules.at[block->first + i].choice.algorithm != 0;
    return count;
}

struct cs_decision cs_decide(struct cs_results *results, struct cs_promises promises)
{
    struct cs_decision decision = {.rules.promises = promises};
    struct cs_rules possible = {0};
    if (!promises.valid_types)
        make_rules(results, (struct cs_promises){.valid_types = true}, &possible);
    make_rules(results, promises, &decision.rules);
    cs_safety_mark(results, promises);
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        decision.rule_count += count_choices(&decision.rules, op);
        decision.withheld[op] = cs_safety_reads_type(op) ? count_choices(&possible, op) : 0;
    }
    cs_rules_free(&possible);
    CS_EACH (point, results->points) {
        decision.traced_ns += (double)point->what.traced_ns;
        decision.saving_ns += saving_ns(point);
    }
    return decision;
}
