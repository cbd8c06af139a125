#include "formats/rules/rules.h"

#include "formats/base/text.h"
#include "formats/rules/syntax.h"

#include <stdio.h>

struct cs_promises cs_promises_join(struct cs_promises a, struct cs_promises b)
{
    return (struct cs_promises){a.commutative || b.commutative, a.regular || b.regular,
                                a.valid_types || b.valid_types};
}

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

bool cs_rules_stored(const struct cs_rules *rules, bool added, uint32_t line,
                     struct cs_remarks *remarks)
{
    if (added && rules->rules.count + rules->blocks.count <= CS_MOST_RULES)
        return true;
    cs_remark(remarks, line, true, "too many rules: the limit is %d", CS_MOST_RULES);
    return false;
}

static bool fits_placement(enum cs_distribution distribution, uint32_t ranks, uint32_t hosts)
{
    return distribution == CS_ANY_DISTRIBUTION ||
           hosts == (distribution == CS_SINGLE_NODE ? 1 : ranks);
}

const struct cs_rules_block *cs_rules_block_for(const struct cs_rules *rules, enum cs_tuned op,
                                                uint32_t ranks, uint32_t hosts)
{
    CS_EACH (block, rules->blocks)
        if (block->op == op && cs_rules_block_start(rules, block) <= ranks &&
            ranks < cs_rules_block_end(rules, block) &&
            fits_placement(block->distribution, ranks, hosts))
            return block;
    return NULL;
}

const struct cs_rule *cs_rules_find(const struct cs_rules *rules,
                                    const struct cs_rules_block *block, uint64_t key)
{
    for (size_t i = 0; block && i < block->count; i++) {
        const struct cs_rule *rule = &rules->rules.at[block->first + i];
        if (rule->from <= key && key < cs_rules_rule_end(rules, block, rule))
            return rule;
    }
    return NULL;
}

uint32_t cs_rules_block_start(const struct cs_rules *rules, const struct cs_rules_block *block)
{
    const bool serves_smaller =
        rules->format == CS_RULES_CLASSIC && cs_rules_block_leads(rules, block);
    return serves_smaller ? 0 : block->ranks;
}

uint64_t cs_rules_block_end(const struct cs_rules *rules, const struct cs_rules_block *block)
{
    if (rules->format == CS_RULES_JSON)
        return block->limit;
    const bool more = block + 1 < rules->blocks.at + rules->blocks.count;
    return more && block[1].op == block->op ? block[1].ranks : UINT64_MAX;
}

uint64_t cs_rules_rule_end(const struct cs_rules *rules, const struct cs_rules_block *block,
                           const struct cs_rule *rule)
{
    if (rules->format == CS_RULES_JSON)
        return rule->limit;
    return rule + 1 < rules->rules.at + block->first + block->count ? rule[1].from : UINT64_MAX;
}

void cs_rules_print(const struct cs_rules *rules, enum cs_rules_format format, struct cs_buf *text)
{
    if (format == CS_RULES_JSON)
        cs_json_rules_print(rules, text);
    else
        cs_classic_rules_print(rules, text);
}

bool cs_rules_parse(struct cs_rules *rules, struct cs_buf *text, struct cs_remarks *remarks)
{
    const char *start = cs_buf_text(text), *body = start + cs_bom_length(start);
    if (strlen(start) != text->count) {
        cs_remark(remarks, 1, true, "this is not plain text: it holds zero bytes, as UTF-16 does");
        return false;
    }
    const bool json = body[strspn(body, " \t\r\n")] == '{';
    return json ? cs_json_rules_parse(rules, start, remarks)
                : cs_classic_rules_parse(rules, start, remarks);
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
