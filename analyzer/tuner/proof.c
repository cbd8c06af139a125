#include "analyzer/tuner/proof.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/test_call.h"

#include <unistd.h>

/* Of the calls that try one rule, the greatest of these stands. */
enum proof { UNREACHABLE, FEW_RANKS, NARROW, LARGE, OBEYED, IGNORED };
static const char *const proof_names[] = {
    "never used",
    "untested: needs more ranks",
    "untested: no call has such a size",
    "untested: over --memory",
    "obeyed",
    "ignored",
};

/* A copy wires one collective, since they call each other, and there one of four groups: every
 * second rule of every second block. So no neighbour can answer for a rule. */
enum { GROUPS = 4 };

struct trial {
    const struct cs_measuring *measure;
    const struct cs_rules *rules;
    const char *text;
    bool *invalid; /* for each rule */
    enum proof *proofs;
};

static int load_copy(const struct trial *trial, struct cs_error *err)
{
    const char *folder = cs_scratch_folder();
    struct cs_path path = cs_path("%s/collscope-rules-XXXXXX", folder);
    struct cs_buf copy = {0};
    cs_rules_copy_invalid(trial->rules, trial->text, trial->invalid, &copy);
    cs_must(!copy.failed);
    const int fd = mkstemp(path.text);
    int status = fd >= 0 && cs_write_at(fd, copy.at, copy.count, 0)
                     ? cs_library_load(path.text, err)
                     : cs_fail_errno(err, folder);
    if (fd >= 0) {
        close(fd);
        unlink(path.text);
    }
    cs_buf_free(&copy);
    return cs_team_agree(trial->measure->pool->world, status, err);
}

/* Collective over the subset. */
static enum proof try_size(const struct cs_measuring *measure, const struct cs_subset *subset,
                           MPI_Comm comm, enum cs_tuned op, uint64_t bytes)
{
    const struct cs_load load = {.what = {op, subset->ranks, .bytes = bytes}};
    struct cs_test_call call;
    if (bytes > measure->memory || !cs_test_call_open(&call, &load, &subset->team, measure->memory))
        return LARGE;
    const bool rejected = comm != MPI_COMM_NULL && cs_test_call_is_rejected(&call, comm);
    cs_test_call_close(&call);
    return rejected ? OBEYED : IGNORED;
}

/* Collective over the subset. Tries the least and the greatest block that select the rule. */
static enum proof try_rule(const struct trial *trial, const struct cs_subset *subset, MPI_Comm comm,
                           const struct cs_rules_block *block, const struct cs_rule *rule)
{
    const uint64_t step = cs_tuned_key(block->op, subset->ranks, 1, 1);
    const uint64_t end = cs_rules_rule_end(trial->rules, block, rule);
    if (end <= rule->from || (!step && rule->from))
        return UNREACHABLE;
    /* An empty call returns before it looks for a rule. */
    const uint64_t first = step ? CS_MAX((rule->from + step - 1) / step, 1) : 1;
    const uint64_t last = step && end < UINT64_MAX ? (end - 1) / step : first;
    if (last < first)
        return NARROW;
    const enum proof low = try_size(trial->measure, subset, comm, block->op, first);
    const enum proof high =
        last > first ? try_size(trial->measure, subset, comm, block->op, last) : low;
    return CS_MAX(low, high);
}

static void try_ranks(const struct trial *trial, const struct cs_rules_block *block, uint32_t ranks)
{
    struct cs_rank_pool *pool = trial->measure->pool;
    const struct cs_subset *subset = cs_rank_pool_subset(pool, ranks);
    if (!subset->member)
        return;
    MPI_Comm comm = cs_library_switch(pool->library, subset->team.comm, block->op, CS_BY_RULES);
    for (size_t i = block->first; i < block->first + block->count; i++) {
        if (!trial->invalid[i])
            continue;
        const enum proof proof = try_rule(trial, subset, comm, block, &trial->rules->rules.at[i]);
        trial->proofs[i] = CS_MAX(trial->proofs[i], proof);
    }
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
}

static void try_block(const struct trial *trial, const struct cs_rules_block *block)
{
    const uint32_t least = cs_rules_block_leads(trial->rules, block) ? 2 : CS_MAX(block->ranks, 2);
    const uint64_t end = cs_rules_block_end(trial->rules, block);
    const uint32_t pool_size = trial->measure->pool->size;
    for (size_t i = 0; least < end && least > pool_size && i < block->count; i++)
        trial->proofs[block->first + i] = FEW_RANKS;
    if (least >= end || least > pool_size)
        return;
    const uint32_t most = (uint32_t)CS_MIN(end - 1, pool_size);
    try_ranks(trial, block, least);
    if (most > least)
        try_ranks(trial, block, most);
}

/* Returns whether the block has a rule of that group. */
static bool mark_invalid(const struct trial *trial, const struct cs_rules_block *block,
                         enum cs_tuned op, size_t group)
{
    const bool chosen =
        block->op == op && (size_t)(block - trial->rules->blocks.at) % 2 == group / 2;
    for (size_t i = 0; i < block->count; i++)
        trial->invalid[block->first + i] = chosen && i % 2 == group % 2;
    return chosen && block->count > group % 2;
}

static int try_group(const struct trial *trial, enum cs_tuned op, size_t group,
                     struct cs_error *err)
{
    bool any = false;
    CS_EACH (block, trial->rules->blocks)
        any |= mark_invalid(trial, block, op, group);
    if (any && load_copy(trial, err) < 0)
        return -1;
    CS_EACH (block, trial->rules->blocks)
        if (mark_invalid(trial, block, op, group))
            try_block(trial, block);
    return 0;
}

/* On rank 0, which is in every subset. Rules that keep the built-in choice are listed only if they
 * are ignored. */
static int report(const struct trial *trial, struct cs_out *out, struct cs_error *err)
{
    size_t counts[CS_COUNT(proof_names)] = {0};
    for (size_t i = 0; i < trial->rules->rules.count; i++)
        counts[trial->proofs[i]]++;
    cs_out_field(out, "loaded", "loaded",
                 cs_if(counts[OBEYED] || counts[IGNORED], cs_flag(counts[OBEYED])));
    if (counts[IGNORED] && !counts[OBEYED])
        return cs_fail(err, "this Open MPI applies none of the rules");
    cs_out_table(
        out, "rules", "Rules",
        "line:line|collective:collective|ranks:ranks|from:from|name:algorithm|proof:proof");
    CS_EACH (block, trial->rules->blocks) {
        for (size_t i = block->first; i < block->first + block->count; i++) {
            const struct cs_rule *rule = &trial->rules->rules.at[i];
            if (rule->choice.algorithm || trial->proofs[i] == IGNORED)
                CS_ROW(out, cs_id(rule->line), cs_text(cs_tuned[block->op].name),
                       cs_count(block->ranks), cs_bytes(rule->from), cs_text(rule->choice.name),
                       cs_text(proof_names[trial->proofs[i]]));
        }
    }
    cs_out_table_end(out);
    return counts[IGNORED] ? cs_fail(err, "Open MPI ignores %zu of the rules", counts[IGNORED]) : 0;
}

int cs_proof_run(const struct cs_measuring *measure, const char *text, struct cs_out *out,
                 struct cs_error *err)
{
    const struct cs_team *world = measure->pool->world;
    const size_t count = measure->rules->rules.count;
    const struct trial trial = {measure, measure->rules, text, CS_NEW(bool, count),
                                CS_NEW(enum proof, count)};
    int status = 0;
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        for (size_t group = 0; status == 0 && group < GROUPS; group++)
            status = try_group(&trial, op, group, err);
    if (status == 0)
        status = cs_team_agree(world, world->rank ? 0 : report(&trial, out, err), err);
    free(trial.invalid);
    free(trial.proofs);
    return status;
}
