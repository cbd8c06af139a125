#include "analyzer/tuner/safety.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/file.h"

#define COMMUTATIVE "--commutative"
#define REGULAR "--regular"
#define VALID_TYPES "--valid-types"

/* Algorithms that keep the order of operands, or fall back to one that does. Any other, such as
 * one from a newer library, counts as unsafe. */
static const char *const keep_order[CS_TUNED_COUNT] = {
    [CS_TUNED_ALLREDUCE] = " basic_linear nonoverlapping recursive_doubling rabenseifner ",
    [CS_TUNED_EXSCAN] = " linear recursive_doubling ",
    [CS_TUNED_REDUCE] = " linear in-order_binary rabenseifner ",
    [CS_TUNED_REDUCE_SCATTER] = " non-overlapping butterfly ",
    [CS_TUNED_REDUCE_SCATTER_BLOCK] =
        " basic_linear recursive_doubling recursive_halving butterfly ",
    [CS_TUNED_SCAN] = " linear recursive_doubling ",
};

/* Algorithms that go wrong when matching data is described by different datatypes. Those of bcast
 * cut the message by element count; direct-messaging sends with the ignored count and type of
 * an in-place call; the others mix up the send and the receive type. */
static const char *const need_regular[CS_TUNED_COUNT] = {
    [CS_TUNED_ALLGATHER] = " sparbit direct-messaging ",
    [CS_TUNED_ALLGATHERV] = " sparbit ",
    [CS_TUNED_ALLTOALL] = " modified_bruck ",
    [CS_TUNED_BCAST] = " split_binary_tree scatter_allgather scatter_allgather_ring ",
};

static bool is_among(const char *names, const struct cs_choice *choice)
{
    return names && strstr(names, cs_path(" %s ", choice->name).text);
}

/* A segment is a whole number of the rank's own elements, so ranks can disagree on its length. */
static bool is_segmented(enum cs_tuned op, const struct cs_choice *choice)
{
    return choice->segment &&
           (op == CS_TUNED_BCAST || (op == CS_TUNED_GATHER && is_among(" linear_sync ", choice)));
}

bool cs_safety_reads_type(enum cs_tuned op)
{
    return cs_tuned[op].key_can_differ || op == CS_TUNED_ALLTOALL;
}

const char *cs_safety_needs(enum cs_tuned op, const struct cs_choice *choice,
                            struct cs_promises promises)
{
    if (!choice->algorithm)
        return NULL;
    if (keep_order[op] && !promises.commutative && !is_among(keep_order[op], choice))
        return COMMUTATIVE;
    const bool one_type = is_segmented(op, choice) || is_among(need_regular[op], choice);
    if (one_type && !promises.regular)
        return REGULAR;
    return cs_safety_reads_type(op) && !promises.valid_types ? VALID_TYPES : NULL;
}

void cs_safety_mark(struct cs_results *results, struct cs_promises promises)
{
    CS_EACH (point, results->points)
        CS_EACH (entry, point->entries)
            if (entry->choice.algorithm != CS_OTHER_COMPONENT)
                entry->needs = cs_safety_needs(point->what.op, &entry->choice, promises);
}

struct cs_algorithms cs_safety_list(const struct cs_library *library,
                                    const bool ops[CS_TUNED_COUNT], struct cs_promises promises)
{
    struct cs_algorithms list = {0};
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        if (ops[op])
            CS_EACH (choice, library->algorithms[op])
                CS_ADD(list,
                       (struct cs_algorithm){op, *choice, cs_safety_needs(op, choice, promises)});
    return list;
}

bool cs_safety_allows_sizes(enum cs_tuned op, struct cs_promises promises)
{
    const enum cs_lookup lookup = cs_tuned[op].lookup;
    return (lookup == CS_LOOKUP_BLOCK || lookup == CS_LOOKUP_TOTAL) &&
           (promises.regular || !cs_tuned[op].key_can_differ);
}

bool cs_safety_two_only(const struct cs_choice *choice)
{
    return strcmp(choice->name, "two_proc") == 0;
}

struct lint {
    const struct cs_rules *rules;
    const struct cs_library *library;
    struct cs_promises promises;
    struct cs_remarks *remarks;
};

static void lint_algorithm(const struct lint *lint, const struct cs_rules_block *block,
                           struct cs_rule *rule)
{
    const char *name = cs_tuned[block->op].name;
    struct cs_choice *choice = &rule->choice;
    const struct cs_choice *known = cs_library_find(lint->library, block->op, rule);
    const uint32_t line = rule->line;
    if (!known) {
        cs_remark(lint->remarks, line, true, "this Open MPI has no %s algorithm %s: %s", name,
                  rule->by_name ? choice->name : cs_path("%u", choice->algorithm).text,
                  lint->rules->format == CS_RULES_JSON ? "it skips this rule"
                                                       : "such a call fails with MPI_ERR_ARG");
        return;
    }
    choice->algorithm = known->algorithm;
    rule->by_name = false;
    memcpy(choice->name, known->name, sizeof choice->name);
    if (cs_safety_two_only(choice) && cs_rules_block_end(lint->rules, block) > 3)
        cs_remark(lint->remarks, line, true,
                  "%s two_proc reaches more than 2 ranks, where it fails: %s", name,
                  lint->rules->format == CS_RULES_JSON ? "set comm_size_max to 2"
                                                       : "add a block for 3");
    const char *needs = cs_safety_needs(block->op, choice, lint->promises);
    if (needs && strcmp(needs, VALID_TYPES) != 0) /* that is said once for the collective */
        cs_remark(lint->remarks, line, true, "%s %s is not safe %s; %s says that there are none",
                  name, choice->name,
                  strcmp(needs, REGULAR) ? "for non-commutative operations"
                                         : "in calls that mix datatypes or omit ignored arguments",
                  needs);
    if (strcmp(choice->name, "chain") == 0 && choice->fanout < 2)
        cs_remark(lint->remarks, line, false, "%s chain with fan-out %u is a pipeline", name,
                  choice->fanout);
}

/* Remarks on a block whose algorithm depends on the lookup size. */
static void lint_sizes(const struct lint *lint, enum cs_tuned op, uint32_t line)
{
    const char *name = cs_tuned[op].name;
    if (cs_tuned[op].lookup == CS_LOOKUP_ZERO)
        cs_remark(lint->remarks, line, false, "%s uses only %s", name,
                  lint->rules->format == CS_RULES_JSON ? "the rule for size 0"
                                                       : "a block's first rule");
    else if (cs_tuned[op].lookup == CS_LOOKUP_TYPE)
        cs_remark(lint->remarks, line, false,
                  "%s is looked up by ranks times datatype size, not by message size", name);
    else if (!cs_safety_allows_sizes(op, lint->promises))
        cs_remark(lint->remarks, line, true,
                  "%s rules that depend on size can hang calls with in-place or ignored "
                  "arguments; " REGULAR " says that there are none",
                  name);
}

/* Tells whether a neighbouring size gets another choice than the block's rule number `i`. In JSON,
 * the sizes that no rule covers get the built-in choice. */
static bool changes_at(const struct cs_rules *rules, const struct cs_rules_block *block, size_t i)
{
    const struct cs_rule *rule = &rules->rules.at[block->first + i];
    if (i && cs_choice_compare(&rule->choice, &rule[-1].choice))
        return true;
    const bool gap_before = rule->from > (i ? cs_rules_rule_end(rules, block, rule - 1) : 0);
    const bool gap_after =
        i + 1 == block->count && cs_rules_rule_end(rules, block, rule) <= INT64_MAX;
    return rules->format == CS_RULES_JSON && rule->choice.algorithm && (gap_before || gap_after);
}

/* Remarks on what holds for all rules of the collective whose first block this is. */
static void lint_collective(const struct lint *lint, const struct cs_rules_block *block,
                            bool chooses)
{
    const char *name = cs_tuned[block->op].name;
    const bool classic = lint->rules->format == CS_RULES_CLASSIC;
    if (cs_safety_reads_type(block->op) && !lint->promises.valid_types)
        cs_remark(lint->remarks, block->line, true,
                  "any %s rule crashes a call whose ignored send type is 0 or unset; " VALID_TYPES
                  " says that there are none",
                  name);
    if (lint->library->algorithms[block->op].forced)
        cs_remark(lint->remarks, block->line, false,
                  "coll_tuned_%s_algorithm is set, which overrides these rules from Open MPI 5 on",
                  name);
    if (classic && chooses && block->ranks > 2)
        cs_remark(lint->remarks, block->line, false,
                  "%s's first block, for %u ranks, also applies to all smaller communicators: "
                  "put the block '1 1 0 0 0 0' before it",
                  name, block->ranks);
    if (classic && lint->library->format == CS_RULES_JSON &&
        cs_rules_block_end(lint->rules, block) != UINT64_MAX)
        cs_remark(
            lint->remarks, block->line, true,
            "Open MPI 6 applies each classic block of %s to the communicator sizes of the one "
            "before it; for JSON rules, run: collscope tune -o RULES MEASUREMENTS.csv",
            name);
}

void cs_safety_lint(struct cs_rules *rules, const struct cs_library *library,
                    struct cs_promises promises, struct cs_remarks *remarks)
{
    if (rules->format == CS_RULES_JSON && library->format != CS_RULES_JSON) {
        cs_remark(remarks, 1, true, "this is JSON, which Open MPI reads only from version 6 on");
        return;
    }
    const struct lint lint = {rules, library, promises, remarks};
    CS_EACH (block, rules->blocks) {
        bool chooses = false, varies = false;
        for (size_t i = 0; i < block->count; i++) {
            struct cs_rule *rule = &rules->rules.at[block->first + i];
            lint_algorithm(&lint, block, rule);
            chooses |= rule->choice.algorithm != 0;
            if (!varies && changes_at(rules, block, i)) {
                varies = true;
                lint_sizes(&lint, block->op, rule->line);
            }
        }
        if (cs_rules_block_leads(rules, block))
            lint_collective(&lint, block, chooses);
    }
}
