#include "analyzer/tuner/proof.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/test_call.h"

#include <unistd.h>

/* Collectives call each other, so a copy has invalid rules for only one of them. These are one of
 * four groups: every second rule of every second block. A call that selects a neighbour of the
 * intended rule therefore does not fail. */
enum { GROUPS = 4 };

struct trial {
    const struct cs_measuring *measure;
    const struct cs_rules *rules;
    const char *text;
    bool *invalid; /* for each rule */
    enum cs_proof *proofs;
};

static int load_copy(const struct trial *trial, struct cs_error *err)
{
    const char *folder = cs_scratch_folder();
    struct cs_path path = cs_path("%s/collscope-rules-XXXXXX", folder);
    struct cs_buf copy = {0};
    cs_rules_copy_invalid(trial->rules, trial->text, trial->invalid, &copy);
    cs_xalloc_check(!copy.failed);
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

/* Collective over the subset. Makes one call that should select the rule. */
static enum cs_proof try_size(const struct trial *trial, const struct cs_subset *subset,
                              MPI_Comm comm, const struct cs_rules_block *block,
                              const struct cs_rule *rule, uint64_t bytes)
{
    const struct cs_measuring *measure = trial->measure;
    if (cs_rules_block_for(trial->rules, block->op, subset->ranks, subset->hosts) != block ||
        cs_rules_find(trial->rules, block, cs_tuned_key(block->op, subset->ranks, bytes, bytes)) !=
            rule)
        return CS_PROOF_NOT_MATCHED;
    const struct cs_load load = {.what = {block->op, subset->ranks, .bytes = bytes}};
    struct cs_test_call call;
    if (bytes > measure->memory || !cs_test_call_open(&call, &load, &subset->team, measure->memory))
        return CS_PROOF_OVER_MEMORY;
    const bool rejected = comm != MPI_COMM_NULL && cs_test_call_is_rejected(&call, comm);
    cs_test_call_close(&call);
    return rejected ? CS_PROOF_OBEYED : CS_PROOF_IGNORED;
}

/* Collective over the subset. Tries the least and the greatest block that select the rule. */
static enum cs_proof try_rule(const struct trial *trial, const struct cs_subset *subset,
                              MPI_Comm comm, const struct cs_rules_block *block,
                              const struct cs_rule *rule)
{
    const uint64_t step = cs_tuned_key(block->op, subset->ranks, 1, 1);
    const uint64_t end = cs_rules_rule_end(trial->rules, block, rule);
    if (end <= rule->from || (!step && rule->from))
        return CS_PROOF_NEVER_USED;
    /* An empty call returns before it looks for a rule. */
    const uint64_t first = step ? CS_MAX((rule->from + step - 1) / step, 1) : 1;
    const uint64_t last = step && end < UINT64_MAX ? (end - 1) / step : first;
    if (last < first)
        return CS_PROOF_NO_SIZE;
    const enum cs_proof low = try_size(trial, subset, comm, block, rule, first);
    const enum cs_proof high =
        last > first ? try_size(trial, subset, comm, block, rule, last) : low;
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
        const enum cs_proof proof =
            try_rule(trial, subset, comm, block, &trial->rules->rules.at[i]);
        trial->proofs[i] = CS_MAX(trial->proofs[i], proof);
    }
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
}

static void try_block(const struct trial *trial, const struct cs_rules_block *block)
{
    const uint32_t least = CS_MAX(cs_rules_block_start(trial->rules, block), 2);
    const uint64_t end = cs_rules_block_end(trial->rules, block);
    const uint32_t pool_size = trial->measure->pool->size;
    for (size_t i = 0; least < end && least > pool_size && i < block->count; i++)
        trial->proofs[block->first + i] = CS_PROOF_FEW_RANKS;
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

/* Only rank 0 is in every subset, so it alone has every proof. */
static int count_proofs(struct cs_proofs *proofs, size_t count, struct cs_error *err)
{
    for (size_t i = 0; i < count; i++) {
        proofs->obeyed += proofs->at[i] == CS_PROOF_OBEYED;
        proofs->ignored += proofs->at[i] == CS_PROOF_IGNORED;
    }
    if (proofs->ignored && !proofs->obeyed)
        return cs_fail(err, "this Open MPI applies none of the rules");
    return proofs->ignored ? cs_fail(err, "Open MPI ignores %zu of the rules", proofs->ignored) : 0;
}

int cs_proof_run(const struct cs_measuring *measure, const char *text, struct cs_proofs *proofs,
                 struct cs_error *err)
{
    const struct cs_team *world = measure->pool->world;
    const size_t count = measure->rules->rules.count;
    const struct trial trial = {measure, measure->rules, text, CS_NEW(bool, count),
                                CS_NEW(enum cs_proof, count)};
    int status = 0;
    if (measure->rules->format == CS_RULES_JSON)
        status = cs_team_agree(world, cs_library_accept_invalid(measure->pool->library, err), err);
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        for (size_t group = 0; status == 0 && group < GROUPS; group++)
            status = try_group(&trial, op, group, err);
    free(trial.invalid);
    *proofs = (struct cs_proofs){.at = status == 0 ? trial.proofs : NULL};
    if (status < 0) {
        free(trial.proofs);
        return -1;
    }
    return cs_team_agree(world, world->rank ? 0 : count_proofs(proofs, count, err), err);
}
