/* The classic rules format. Open MPI reads it as a stream of C integers, and skips all else. */
#include "formats/rules/syntax.h"

#include "formats/base/text.h"

#include <ctype.h>
#include <errno.h>

#define HEADER "rule-file-version-2"
#define COMMUTATIVE_LINE "# Only for programs whose reductions commute (--commutative)."
#define REGULAR_LINE "# Only for programs with plain, complete arguments (--regular)."
#define VALID_TYPES_LINE "# Only for programs whose ignored send types are valid (--valid-types)."

enum { COLLECTIVE_IDS = 22 };

struct place {
    uint32_t line;
    size_t start, end;
};

struct reader {
    const char *text, *at;
    struct cs_rules *rules;
    struct cs_remarks *remarks;
    struct place place; /* of the last number */
    uint32_t line;
    bool fifth_column;
    bool seen[COLLECTIVE_IDS];
};

static bool at_number(const char *at)
{
    return isdigit((unsigned char)at[*at == '-' || *at == '+']);
}

/* Moves to the next number. Returns false at the end of the text. */
static bool skip_to_number(struct reader *in)
{
    while (*in->at && !at_number(in->at)) {
        if (*in->at == '#') {
            in->at += strcspn(in->at, "\n");
        } else if (isspace((unsigned char)*in->at)) {
            in->line += *in->at++ == '\n';
        } else {
            const int length = (int)CS_MAX(strcspn(in->at + 1, "0123456789-+# \t\r\n") + 1, 1);
            const bool attached =
                in->place.end && in->at == in->text + in->place.end && !strchr(",;", *in->at);
            cs_remark(in->remarks, in->line, attached, "Open MPI skips '%.*s'%s",
                      CS_MIN(length, 40), in->at,
                      attached ? ": write plain whole numbers" : "; comments start with #");
            in->at += length;
        }
    }
    return *in->at;
}

static bool take(struct reader *in, const char *what, uint64_t most, uint64_t *number)
{
    if (!skip_to_number(in)) {
        cs_remark(in->remarks, in->place.line, true, "the file ends before %s" CS_DROPPED, what);
        return false;
    }
    char *end;
    errno = 0;
    const long long value = strtoll(in->at, &end, 0);
    if (errno || value < 0 || (uint64_t)value > most) {
        cs_remark(in->remarks, in->line, true, "%s is %.*s, not a number from 0 to %" PRIu64, what,
                  (int)CS_MIN(end - in->at, 40), in->at, most);
        return false;
    }
    if (in->at[0] == '0' && isdigit((unsigned char)in->at[1]) && value != strtoll(in->at, NULL, 10))
        cs_remark(in->remarks, in->line, true, "with its leading 0, %s is read as octal: %lld",
                  what, value);
    in->place = (struct place){in->line, (size_t)(in->at - in->text), (size_t)(end - in->text)};
    in->at = end;
    *number = (uint64_t)value;
    return true;
}

static bool stored(struct reader *in, bool added)
{
    return cs_rules_stored(in->rules, added, in->line, in->remarks);
}

static bool read_rule(struct reader *in, struct cs_rule *rule)
{
    uint64_t algorithm, fanout, segment, requests;
    if (!take(in, "a rule's message size", INT64_MAX, &rule->from))
        return false;
    rule->line = in->place.line;
    if (!take(in, "a rule's algorithm", INT32_MAX, &algorithm))
        return false;
    rule->start = in->place.start;
    rule->end = in->place.end;
    if (!take(in, "a rule's fan-out", INT32_MAX, &fanout) ||
        !take(in, "a rule's segment size", INT32_MAX, &segment))
        return false;
    if (in->fifth_column && at_number(in->at + strspn(in->at, " \t")) &&
        !take(in, "a rule's request limit", INT32_MAX, &requests))
        return false;
    rule->choice = (struct cs_choice){(uint32_t)algorithm, (uint32_t)fanout, (uint32_t)segment, ""};
    return true;
}

static bool read_block(struct reader *in, enum cs_tuned op, uint32_t ranks)
{
    uint64_t count, before = 0;
    if (!take(in, "a number of rules", CS_MOST_RULES, &count))
        return false;
    const bool kept = op != CS_TUNED_COUNT;
    if (kept) {
        if (!stored(in, cs_rules_add_block(in->rules, op, ranks)))
            return false;
        in->rules->blocks.at[in->rules->blocks.count - 1].line = in->place.line;
    }
    for (uint64_t i = 0; i < count; i++) {
        struct cs_rule rule = {0};
        if (!read_rule(in, &rule) || (kept && !stored(in, cs_rules_add(in->rules, rule))))
            return false;
        if (i == 0 && rule.from)
            cs_remark(in->remarks, rule.line, true,
                      "a block's first rule has message size %" PRIu64 ", not 0" CS_DROPPED,
                      rule.from);
        else if (i && rule.from <= before)
            cs_remark(in->remarks, rule.line, rule.from < before,
                      "message size %" PRIu64 " follows %" PRIu64 ": sizes must rise", rule.from,
                      before);
        before = rule.from;
    }
    return true;
}

static bool read_section(struct reader *in)
{
    uint64_t id, count, ranks, before = 0;
    if (!take(in, "a collective's id", COLLECTIVE_IDS - 1, &id))
        return false;
    const enum cs_tuned op = cs_tuned_numbered(id);
    if (in->seen[id]) {
        cs_remark(in->remarks, in->line, true, "collective %" PRIu64 " comes a second time", id);
        return false;
    }
    in->seen[id] = true;
    if (op == CS_TUNED_COUNT)
        cs_remark(in->remarks, in->line, false,
                  "collective %" PRIu64 " has no tuned algorithms, so its rules do nothing", id);
    if (!take(in, "a number of communicator sizes", CS_MOST_RULES, &count))
        return false;
    for (uint64_t i = 0; i < count; before = ranks, i++) {
        if (!take(in, "a communicator size", INT32_MAX, &ranks))
            return false;
        if (i && ranks <= before)
            cs_remark(in->remarks, in->line, ranks < before,
                      "communicator size %" PRIu64 " follows %" PRIu64 ": sizes must rise", ranks,
                      before);
        if (!read_block(in, op, (uint32_t)ranks))
            return false;
    }
    return true;
}

static void read_start(struct reader *in)
{
    in->at += cs_bom_length(in->at);
    if (strchr(in->at, '\r') && !strchr(in->at, '\n') && strchr(in->at, '#'))
        cs_remark(in->remarks, 1, false,
                  "lines end in CR alone, so the first comment hides the rest");
    if (strncmp(in->at, HEADER, strlen(HEADER)) == 0) {
        in->at += strlen(HEADER);
        in->fifth_column = true;
        cs_remark(in->remarks, 1, false,
                  "with this header, Open MPI before 4.1.8 and 5.0.7 applies no rule");
    }
}

static struct cs_promises promises_in(const char *text)
{
    const bool regular = strstr(text, REGULAR_LINE);
    return (struct cs_promises){strstr(text, COMMUTATIVE_LINE), regular,
                                regular || strstr(text, VALID_TYPES_LINE)};
}

bool cs_classic_rules_parse(struct cs_rules *rules, const char *text, struct cs_remarks *remarks)
{
    struct reader in = {text, text, rules, remarks, .place.line = 1, .line = 1};
    rules->promises = promises_in(text);
    read_start(&in);
    uint64_t sections;
    if (!take(&in, "the number of collectives", COLLECTIVE_IDS, &sections))
        return false;
    for (uint64_t i = 0; i < sections; i++)
        if (!read_section(&in))
            return false;
    if (skip_to_number(&in))
        cs_remark(remarks, in.line, true,
                  "Open MPI stops reading before this line: a count above is too small");
    return true;
}

void cs_classic_rules_print(const struct cs_rules *rules, struct cs_buf *text)
{
    size_t blocks[CS_TUNED_COUNT] = {0}, sections = 0;
    CS_EACH (block, rules->blocks)
        sections += blocks[block->op]++ == 0;
    cs_buf_printf(text, "# Rules for Open MPI's tuned collectives, from collscope tune.\n");
    if (rules->promises.commutative)
        cs_buf_printf(text, COMMUTATIVE_LINE "\n");
    if (rules->promises.regular)
        cs_buf_printf(text, REGULAR_LINE "\n");
    else if (rules->promises.valid_types)
        cs_buf_printf(text, VALID_TYPES_LINE "\n");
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
