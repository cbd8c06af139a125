/* Open MPI 6's JSON rules. It skips keys that it does not know, so a misspelt one does nothing. */
#include "formats/rules/syntax.h"

#include "formats/base/text.h"
#include "formats/rules/json_scan.h"

#include <stdio.h>
#include <strings.h>

#define PROMISES "collscope_promises"

struct reader {
    struct cs_json_scanner json;
    const char *text;
    struct cs_rules *rules;
    struct cs_remarks *remarks;
    bool full; /* A block or rule could not be stored, which has been remarked on. */
};

/* The progress through one object. */
struct object {
    const char *const *keys; /* those that it may have, up to a NULL */
    size_t members;
    uint32_t seen; /* a bit for each key */
    size_t key;    /* of the present member, as a position in `keys` */
};

static size_t position_of(const char *const *names, const char *name)
{
    size_t i = 0;
    while (names[i] && strcmp(names[i], name) != 0)
        i++;
    return i;
}

/* Moves to the next member that Open MPI reads, and remarks on those that it skips. */
static bool next_member(struct reader *in, struct object *object)
{
    struct cs_json_string key;
    while (cs_json_member(&in->json, object->members++, &key)) {
        object->key = position_of(object->keys, key.text);
        const bool known = object->keys[object->key];
        if (known && !(object->seen & 1U << object->key)) {
            object->seen |= 1U << object->key;
            return true;
        }
        if (known)
            cs_remark(in->remarks, in->json.line, true, "\"%s\" comes a second time", key.text);
        else if (!strstr(key.text, "comment"))
            cs_remark(in->remarks, in->json.line, false, "Open MPI skips the key \"%s\"", key.text);
        cs_json_skip(&in->json);
    }
    return false;
}

static uint64_t read_number(struct reader *in, uint64_t most)
{
    uint64_t number = 0;
    if (cs_json_whole_number(&in->json, &number) && number > most)
        cs_remark(in->remarks, in->json.line, true, "this number is above %" PRIu64, most);
    return CS_MIN(number, most);
}

/* Reads an inclusive maximum, and returns the first value past it. */
static uint64_t read_limit(struct reader *in, uint64_t most)
{
    if (cs_json_peek(&in->json) != '"')
        return read_number(in, most) + 1;
    struct cs_json_string word;
    cs_json_string(&in->json, &word);
    if (strncmp(word.text, "inf", 3) != 0 && strncmp(word.text, "Inf", 3) != 0 &&
        strncmp(word.text, "INF", 3) != 0)
        cs_remark(in->remarks, in->json.line, true,
                  "\"%s\" is neither a number nor \"inf\"" CS_DROPPED, word.text);
    return UINT64_MAX;
}

static void read_algorithm(struct reader *in, struct cs_rule *rule)
{
    const bool quoted = cs_json_peek(&in->json) == '"';
    rule->start = (size_t)(in->json.at - in->text);
    uint64_t number = 0;
    struct cs_json_string name;
    if (!quoted) {
        number = read_number(in, INT32_MAX);
    } else if (cs_json_string(&in->json, &name) && strcasecmp(name.text, "ignore") != 0 &&
               (!cs_parse_number(name.text, &number) || number > INT32_MAX)) {
        rule->by_name = true;
        snprintf(rule->choice.name, sizeof rule->choice.name, "%s", name.text);
    }
    rule->choice.algorithm = rule->by_name ? 0 : (uint32_t)number;
    rule->end = (size_t)(in->json.at - in->text);
}

static bool stored(struct reader *in, bool added)
{
    in->full = !cs_rules_stored(in->rules, added, in->json.line, in->remarks);
    return !in->full || cs_json_fail(&in->json, "fewer rules");
}

static void read_rule(struct reader *in)
{
    enum { ALGORITHM, LEAST, MOST, FANOUT, SEGMENT };
    static const char *const keys[] = {
        "alg", "msg_size_min", "msg_size_max", "faninout", "seg_size", "reqs", NULL};
    cs_json_peek(&in->json);
    struct cs_rule rule = {.limit = UINT64_MAX, .line = in->json.line};
    struct object object = {.keys = keys};
    while (next_member(in, &object)) {
        if (object.key == ALGORITHM)
            read_algorithm(in, &rule);
        else if (object.key == LEAST)
            rule.from = read_number(in, INT64_MAX);
        else if (object.key == MOST)
            rule.limit = read_limit(in, INT64_MAX);
        else if (object.key == FANOUT)
            rule.choice.fanout = (uint32_t)read_number(in, INT32_MAX);
        else if (object.key == SEGMENT)
            rule.choice.segment = (uint32_t)read_number(in, INT32_MAX);
        else
            read_number(in, INT32_MAX);
    }
    if (in->json.expected)
        return;
    if (rule.limit <= rule.from)
        cs_remark(in->remarks, rule.line, true, "msg_size_max is below msg_size_min");
    if (object.seen & 1U << ALGORITHM)
        stored(in, cs_rules_add(in->rules, rule));
    else
        cs_remark(in->remarks, rule.line, true, "this rule has no \"alg\"");
}

static enum cs_distribution read_distribution(struct reader *in)
{
    static const char *const names[] = {[CS_ANY_DISTRIBUTION] = "any",
                                        [CS_ONE_PER_NODE] = "one-per-node",
                                        [CS_SINGLE_NODE] = "single-node",
                                        NULL};
    struct cs_json_string name;
    if (!cs_json_string(&in->json, &name))
        return CS_ANY_DISTRIBUTION;
    const size_t found = position_of(names, name.text);
    if (names[found])
        return (enum cs_distribution)found;
    cs_remark(in->remarks, in->json.line, true,
              "Open MPI takes \"%s\" for \"any\"; it knows \"one-per-node\" and \"single-node\"",
              name.text);
    return CS_ANY_DISTRIBUTION;
}

static uint64_t read_ranks_limit(struct reader *in)
{
    const uint64_t limit = read_limit(in, INT32_MAX);
    /* Its manual allows this, but 6.0.0rc2 then never selects the block. */
    if (limit == UINT64_MAX)
        cs_remark(
            in->remarks, in->json.line, true,
            "with \"inf\" as comm_size_max, Open MPI matches no communicator: leave the key out");
    return limit;
}

static void read_block(struct reader *in, enum cs_tuned op)
{
    enum { RULES, LEAST, MOST };
    static const char *const keys[] = {"rules", "comm_size_min", "comm_size_max",
                                       "comm_rank_distribution", NULL};
    if (!stored(in, cs_rules_add_block(in->rules, op, 0)))
        return;
    struct cs_rules_block *block = &in->rules->blocks.at[in->rules->blocks.count - 1];
    cs_json_peek(&in->json);
    block->line = in->json.line;
    block->limit = UINT64_MAX;
    struct object object = {.keys = keys};
    while (next_member(in, &object)) {
        if (object.key == RULES)
            for (size_t i = 0; cs_json_element(&in->json, i); i++)
                read_rule(in);
        else if (object.key == LEAST)
            block->ranks = (uint32_t)read_number(in, INT32_MAX);
        else if (object.key == MOST)
            block->limit = read_ranks_limit(in);
        else
            block->distribution = read_distribution(in);
    }
    if (in->json.expected)
        return;
    if (block->limit <= block->ranks)
        cs_remark(in->remarks, block->line, true, "comm_size_max is below comm_size_min");
    if (!(object.seen & 1U << RULES))
        cs_remark(in->remarks, block->line, true, "this block has no \"rules\"" CS_DROPPED);
}

static void remark_on_collective(struct reader *in, const char *name, bool repeated)
{
    static const char *const without_algorithms[] = {"alltoallw",
                                                     "gatherv",
                                                     "scatterv",
                                                     "neighbor_allgather",
                                                     "neighbor_allgatherv",
                                                     "neighbor_alltoall",
                                                     "neighbor_alltoallv",
                                                     "neighbor_alltoallw",
                                                     NULL};
    if (repeated)
        cs_remark(in->remarks, in->json.line, true, "\"%s\" comes a second time", name);
    else if (without_algorithms[position_of(without_algorithms, name)])
        cs_remark(in->remarks, in->json.line, true, "%s has no tuned algorithms to name", name);
    else
        cs_remark(in->remarks, in->json.line, true,
                  "\"%s\" is not a collective's name in lower case" CS_DROPPED, name);
}

static void read_collectives(struct reader *in)
{
    bool seen[CS_TUNED_COUNT] = {0};
    struct cs_json_string name;
    for (size_t i = 0; cs_json_member(&in->json, i, &name); i++) {
        const enum cs_tuned op = cs_tuned_named(name.text);
        const bool known = op < CS_TUNED_COUNT && strcmp(name.text, cs_tuned[op].name) == 0;
        if (!known || seen[op]) {
            remark_on_collective(in, name.text, known);
            cs_json_skip(&in->json);
            continue;
        }
        seen[op] = true;
        for (size_t j = 0; cs_json_element(&in->json, j); j++)
            read_block(in, op);
    }
}

static void read_promises(struct reader *in)
{
    struct cs_promises *promises = &in->rules->promises;
    struct cs_json_string name;
    for (size_t i = 0; cs_json_element(&in->json, i) && cs_json_string(&in->json, &name); i++) {
        promises->commutative |= strcmp(name.text, "--commutative") == 0;
        promises->regular |= strcmp(name.text, "--regular") == 0;
        promises->valid_types |= promises->regular || strcmp(name.text, "--valid-types") == 0;
    }
}

bool cs_json_rules_parse(struct cs_rules *rules, const char *text, struct cs_remarks *remarks)
{
    enum { COLLECTIVES, RELIES_ON };
    static const char *const keys[] = {"collectives", PROMISES,  "rule_file_version",
                                       "module",      "$schema", NULL};
    struct reader in = {{text + cs_bom_length(text), .line = 1}, text, rules, remarks, false};
    struct object object = {.keys = keys};
    rules->format = CS_RULES_JSON;
    while (next_member(&in, &object)) {
        if (object.key == COLLECTIVES)
            read_collectives(&in);
        else if (object.key == RELIES_ON)
            read_promises(&in);
        else
            cs_json_skip(&in.json);
    }
    if (cs_json_peek(&in.json))
        cs_json_fail(&in.json, "the end of the file");
    if (in.json.expected && !in.full)
        cs_remark(remarks, in.json.line, true, "the JSON needs %s here", in.json.expected);
    const bool has_collectives = object.seen & 1U << COLLECTIVES;
    if (!in.json.expected && !has_collectives)
        cs_remark(remarks, 1, true, "the JSON has no \"collectives\"" CS_DROPPED);
    return !in.json.expected && has_collectives;
}

/* A range without end has no maximum. */
static void print_range(struct cs_buf *text, const char *name, uint64_t least, uint64_t end)
{
    cs_buf_printf(text, "\"%s_min\": %" PRIu64 ", ", name, least);
    if (end != UINT64_MAX)
        cs_buf_printf(text, "\"%s_max\": %" PRIu64 ", ", name, end - 1);
}

/* Algorithms go by number, since Open MPI 6 has renamed one. Their names need no escapes. */
static void print_block(const struct cs_rules *rules, const struct cs_rules_block *block,
                        struct cs_buf *text)
{
    cs_buf_printf(text, "      {");
    print_range(text, "comm_size", CS_MAX(cs_rules_block_start(rules, block), 1),
                cs_rules_block_end(rules, block));
    cs_buf_printf(text, "\"rules\": [");
    for (size_t i = 0; i < block->count; i++) {
        const struct cs_rule *rule = &rules->rules.at[block->first + i];
        cs_buf_printf(text, "%s\n        {", i ? "," : "");
        print_range(text, "msg_size", rule->from, cs_rules_rule_end(rules, block, rule));
        cs_buf_printf(text, "\"alg\": %u, \"faninout\": %u, \"seg_size\": %u, \"comment\": \"%s\"}",
                      rule->choice.algorithm, rule->choice.fanout, rule->choice.segment,
                      rule->choice.name);
    }
    cs_buf_printf(text, "\n      ]}");
}

void cs_json_rules_print(const struct cs_rules *rules, struct cs_buf *text)
{
    const struct cs_promises *promises = &rules->promises;
    const char *types = promises->regular       ? "\"--regular\""
                        : promises->valid_types ? "\"--valid-types\""
                                                : "";
    cs_buf_printf(text,
                  "{\n  \"rule_file_version\": 3,\n  \"module\": \"tuned\",\n"
                  "  \"" PROMISES "\": [%s%s%s],\n  \"collectives\": {",
                  promises->commutative ? "\"--commutative\"" : "",
                  promises->commutative && *types ? ", " : "", types);
    CS_EACH (block, rules->blocks) {
        if (cs_rules_block_leads(rules, block))
            cs_buf_printf(text, "%s\n    \"%s\": [\n", block == rules->blocks.at ? "" : "\n    ],",
                          cs_tuned[block->op].name);
        else
            cs_buf_printf(text, ",\n");
        print_block(rules, block, text);
    }
    cs_buf_printf(text, "%s}\n}\n", rules->blocks.count ? "\n    ]\n  " : "");
}
