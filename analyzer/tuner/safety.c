#include "analyzer/tuner/safety.h"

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
 * cut the message by element count; the others mix up the send and the receive type. */
static const char *const need_one_type[CS_TUNED_COUNT] = {
    [CS_TUNED_ALLGATHER] = " sparbit ",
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
    const bool one_type = is_segmented(op, choice) || is_among(need_one_type[op], choice);
    if (one_type && !promises.regular)
        return REGULAR;
    return cs_safety_reads_type(op) && !promises.valid_types ? VALID_TYPES : NULL;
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
    const struct cs_choice *known =
        choice->algorithm ? cs_library_find(lint->library, block->op, choice->algorithm)
                          : &CS_BUILT_IN;
    const uint32_t line = rule->line;
    if (!known) {
        cs_remark(lint->remarks, line, true,
                  "this Open MPI has no %s algorithm %u: such a call fails with MPI_ERR_ARG", name,
                  choice->algorithm);
        return;
    }
    memcpy(choice->name, known->name, sizeof choice->name);
    if (cs_safety_two_only(choice) && cs_rules_block_end(lint->rules, block) > 3)
        cs_remark(lint->remarks, line, true,
                  "%s two_proc reaches more than 2 ranks, where it fails: add a block for 3", name);
    const char *needs = cs_safety_needs(block->op, choice, lint->promises);
    if (needs && strcmp(needs, VALID_TYPES) != 0) /* that is said once for the collective */
        cs_remark(lint->remarks, line, true, "%s %s is not safe %s; %s says that there are none",
                  name, choice->name,
                  strcmp(needs, REGULAR) ? "for non-commutative operations"
                                         : "in calls that mix datatypes",
                  needs);
    if (strcmp(choice->name, "chain") == 0 && choice->fanout < 2)
        cs_remark(lint->remarks, line, false, "%s chain with fan-out %u is a pipeline", name,
                  choice->fanout);
}

/* For a block's second rule. */
static void lint_sizes(const struct lint *lint, enum cs_tuned op, uint32_t line)
{
    const char *name = cs_tuned[op].name;
    if (cs_tuned[op].lookup == CS_LOOKUP_ZERO)
        cs_remark(lint->remarks, line, false, "%s uses only a block's first rule", name);
    else if (cs_tuned[op].lookup == CS_LOOKUP_TYPE)
        cs_remark(lint->remarks, line, false,
                  "%s is looked up by ranks times datatype size, not by message size", name);
    else if (!cs_safety_allows_sizes(op, lint->promises))
        cs_remark(lint->remarks, line, true,
                  "%s rules that depend on size can hang calls with in-place or ignored "
                  "arguments; " REGULAR " says that there are none",
                  name);
}

void cs_safety_lint(struct cs_rules *rules, const struct cs_library *library,
                    struct cs_promises promises, struct cs_remarks *remarks)
{
    const struct lint lint = {rules, library, promises, remarks};
    CS_EACH (block, rules->blocks) {
        bool chooses = false, varies = false;
        for (size_t i = 0; i < block->count; i++) {
            struct cs_rule *rule = &rules->rules.at[block->first + i];
            lint_algorithm(&lint, block, rule);
            chooses |= rule->choice.algorithm != 0;
            if (i && !varies && cs_choice_compare(&rule->choice, &rule[-1].choice)) {
                varies = true;
                lint_sizes(&lint, block->op, rule->line);
            }
        }
        const bool leads = cs_rules_block_leads(rules, block);
        if (leads && cs_safety_reads_type(block->op) && !promises.valid_types)
            cs_remark(
                remarks, block->line, true,
                "any %s rule crashes a call whose ignored send type is 0 or unset; " VALID_TYPES
                " says that there are none",
                cs_tuned[block->op].name);
        if (leads && library->algorithms[block->op].forced)
            cs_remark(
                remarks, block->line, false,
                "coll_tuned_%s_algorithm is set, which overrides these rules from Open MPI 5 on",
                cs_tuned[block->op].name);
        if (chooses && leads && block->ranks > 2)
            cs_remark(remarks, block->line, false,
                      "%s's first block, for %u ranks, also applies to all smaller communicators: "
                      "put the block '1 1 0 0 0 0' before it",
                      cs_tuned[block->op].name, block->ranks);
    }
}
