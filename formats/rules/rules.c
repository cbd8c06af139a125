/* Building, searching and writing rules. */
#include "formats/rules/rules.h"

#include <stdio.h>

void cs_remark(struct cs_remarks *remarks, uint32_t line, bool fault, const char *format, ...)
{
    remarks->faults += fault;
    if (remarks->count == CS_COUNT(remarks->at))
        return;
    struct cs_remark *remark = &remarks->at[remarks->count++];
    *remark = (struct cs_remark){.line = line, .fault = fault};
    va_list list;
    va_start(list, format);
    vsnprintf(remark->text, sizeof remark->text, format, list);
    va_end(list);
}

void cs_rules_free(struct cs_rules *rules)
{
    free(rules->blocks.at);
    free(rules->rules.at);
    *rules = (struct cs_rules){0};
}

bool cs_rules_add_block(struct cs_rules *rules, enum cs_tuned op, uint32_t ranks)
{
    return CS_PUSH(rules->blocks, (struct cs_rules_block){op, ranks, .first = rules->rules.count});
}

bool cs_rules_add(struct cs_rules *rules, struct cs_rule rule)
{
    if (!rules->blocks.count || !CS_PUSH(rules->rules, rule))
        return false;
    rules->blocks.at[rules->blocks.count - 1].count++;
    return true;
}

const struct cs_rules_block *cs_rules_block_for(const struct cs_rules *rules, enum cs_tuned op,
                                                uint32_t ranks)
{
    const struct cs_rules_block *found = NULL;
    CS_EACH (block, rules->blocks) {
        if (block->op != op)
            continue;
        if (block->ranks > ranks)
            return found ? found : block;
        found = block;
    }
    return found;
}

const struct cs_rule *cs_rules_find(const struct cs_rules *rules, enum cs_tuned op, uint32_t ranks,
                                    uint64_t key)
{
    const struct cs_rules_block *block = cs_rules_block_for(rules, op, ranks);
    const struct cs_rule *found = NULL;
    for (size_t i = 0; block && i < block->count; i++) {
        if (rules->rules.at[block->first + i].from > key)
            break;
        found = &rules->rules.at[block->first + i];
    }
    return found;
}

uint64_t cs_rules_block_end(const struct cs_rules *rules, const struct cs_rules_block *block)
{
    const bool more = block + 1 < rules->blocks.at + rules->blocks.count;
    return more && block[1].op == block->op ? block[1].ranks : UINT64_MAX;
}

uint64_t cs_rules_rule_end(const struct cs_rules *rules, const struct cs_rules_block *block,
                           const struct cs_rule *rule)
{
    return rule + 1 < rules->rules.at + block->first + block->count ? rule[1].from : UINT64_MAX;
}

void cs_rules_print(const struct cs_rules *rules, struct cs_buf *text)
{
    size_t blocks[CS_TUNED_COUNT] = {0}, sections = 0;
    CS_EACH (block, rules->blocks)
        sections += blocks[block->op]++ == 0;
    cs_buf_printf(text, "# A rule is: lookup size, algorithm, fan-out, segment size.\n");
    cs_buf_printf(text, "%zu # collectives", sections);
    CS_EACH (block, rules->blocks) {
        if (cs_rules_block_leads(rules, block))
            cs_buf_printf(text, "\n%u # %s\n%zu # communicator sizes", cs_tuned[block->op].id,
                          cs_tuned[block->op].name, blocks[block->op]);
        cs_buf_printf(text, "\n  %u # ranks and more\n  %zu # rules", block->ranks, block->count);
        for (size_t i = 0; i < block->count; i++) {
            const struct cs_rule *rule = &rules->rules.at[block->first + i];
            cs_buf_printf(text, "\n    %" PRIu64 " %u %u %u # %s", rule->from,
                          rule->choice.algorithm, rule->choice.fanout, rule->choice.segment,
                          rule->choice.name);
        }
    }
    cs_buf_printf(text, "\n");
}

void cs_rules_copy_invalid(const struct cs_rules *rules, const char *text, const bool *invalid,
                           struct cs_buf *copy)
{
    size_t done = 0;
    for (size_t i = 0; i < rules->rules.count; i++) {
        if (!invalid[i])
            continue;
        cs_put_bytes(copy, text + done, rules->rules.at[i].start - done);
        cs_buf_printf(copy, "%d", CS_INVALID_ALGORITHM);
        done = rules->rules.at[i].end;
    }
    cs_buf_printf(copy, "%s", text + done);
}
