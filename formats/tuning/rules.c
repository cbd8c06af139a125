/* Building, searching and writing rules. */
#include "formats/tuning/rules.h"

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

static void print_rule(uint64_t from, const struct cs_choice *choice, struct cs_buf *text)
{
    cs_buf_printf(text, "\n    %" PRIu64 " %u %u %u", from, choice->algorithm, choice->fanout,
                  choice->segment);
}

void cs_rules_print(const struct cs_rules *rules, struct cs_buf *text)
{
    size_t blocks[CS_TUNED_COUNT] = {0}, sections = 0;
    CS_EACH (block, rules->blocks)
        sections += blocks[block->op]++ == 0;
    cs_buf_printf(text, "# A rule is: lookup size, algorithm, fan-out, segment size.\n");
    cs_buf_printf(text, "%zu # collectives", sections);
    CS_EACH (block, rules->blocks) {
        if (block == rules->blocks.at || block[-1].op != block->op)
            cs_buf_printf(text, "\n%u # %s\n%zu # communicator sizes", cs_tuned[block->op].id,
                          cs_tuned[block->op].name, blocks[block->op]);
        cs_buf_printf(text, "\n  %u # ranks and more\n  %zu # rules", block->ranks, block->count);
        for (size_t i = 0; i < block->count; i++) {
            const struct cs_rule *rule = &rules->rules.at[block->first + i];
            print_rule(rule->from, &rule->choice, text);
            cs_buf_printf(text, " # %s", rule->choice.name);
        }
    }
    cs_buf_printf(text, "\n");
}

struct splice {
    const char *text;
    size_t done;
    struct cs_buf *copy;
};

static void copy_up_to(struct splice *splice, size_t end)
{
    cs_put_bytes(splice->copy, splice->text + splice->done, end - splice->done);
    splice->done = end;
}

static void replace_number(struct splice *splice, struct cs_rules_place place, uint64_t number)
{
    copy_up_to(splice, place.start);
    cs_buf_printf(splice->copy, "%" PRIu64, number);
    splice->done = place.end;
}

static void print_tripwire(uint64_t key, const struct cs_choice *around, struct cs_buf *text)
{
    print_rule(key, &(struct cs_choice){.algorithm = CS_TRIPWIRE}, text);
    print_rule(key + 1, around, text);
}

void cs_rules_wire(const struct cs_rules *rules, const char *text, struct cs_buf *copy)
{
    struct splice splice = {text, 0, copy};
    const bool add_bcast = !cs_rules_block_for(rules, CS_TUNED_BCAST, 2);
    replace_number(&splice, rules->place, rules->sections + add_bcast);
    CS_EACH (block, rules->blocks) {
        size_t count = block->count;
        for (size_t i = 0; i < block->count; i++)
            count += rules->rules.at[block->first + i].trip ? 2 : 0;
        replace_number(&splice, block->place, count);
        for (size_t i = 0; i < block->count; i++) {
            const struct cs_rule *rule = &rules->rules.at[block->first + i];
            copy_up_to(&splice, rule->place.end);
            if (rule->trip)
                print_tripwire(rule->trip, &rule->choice, copy);
        }
    }
    copy_up_to(&splice, rules->end);
    if (add_bcast) {
        cs_buf_printf(copy, "\n%u\n1\n1\n3", cs_tuned[CS_TUNED_BCAST].id);
        print_rule(0, &CS_BUILT_IN, copy);
        print_tripwire(1, &CS_BUILT_IN, copy);
    }
    cs_buf_printf(copy, "%s", text + splice.done);
}
