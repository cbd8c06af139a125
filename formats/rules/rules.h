/* Open MPI's classic rules file for the tuned component. doc/tuning.md has the grammar. */
#ifndef CS_RULES_RULES_H
#define CS_RULES_RULES_H

#include "formats/base/bytes.h"
#include "formats/rules/collectives.h"

/* An algorithm that no library has: a call that reaches it returns MPI_ERR_ARG. */
enum { CS_INVALID_ALGORITHM = 99 };

struct cs_rule {
    uint64_t from; /* lookup size */
    struct cs_choice choice;
    uint32_t line;     /* in the text that was read */
    size_t start, end; /* of the algorithm's number in that text */
};

/* The rules for communicators of `ranks` and more. A collective's blocks stand together. */
struct cs_rules_block {
    enum cs_tuned op;
    uint32_t ranks;
    size_t first, count; /* in the array of rules */
    uint32_t line;
};

/* A zeroed one is empty. */
struct cs_rules {
    CS_ARRAY(struct cs_rules_block) blocks;
    CS_ARRAY(struct cs_rule) rules;
};

struct cs_remark {
    uint32_t line;
    bool fault; /* else a warning */
    char text[200];
};

/* What is wrong with a file. Only the first hundred remarks are kept; all faults are counted. */
struct cs_remarks {
    struct cs_remark at[100];
    size_t count, faults;
};
void cs_remark(struct cs_remarks *remarks, uint32_t line, bool fault, const char *format, ...)
    CS_PRINTF(4, 5);

void cs_rules_free(struct cs_rules *rules);

/* Start a block, and add a rule to the last block. False when memory is out. */
bool cs_rules_add_block(struct cs_rules *rules, enum cs_tuned op, uint32_t ranks);
bool cs_rules_add(struct cs_rules *rules, struct cs_rule rule);

/* The block that Open MPI picks, or NULL. */
const struct cs_rules_block *cs_rules_block_for(const struct cs_rules *rules, enum cs_tuned op,
                                                uint32_t ranks);

/* The rule that Open MPI picks, or NULL. */
const struct cs_rule *cs_rules_find(const struct cs_rules *rules, enum cs_tuned op, uint32_t ranks,
                                    uint64_t key);

/* Whether it is its collective's first block, which also serves all smaller communicators. */
static inline bool cs_rules_block_leads(const struct cs_rules *rules,
                                        const struct cs_rules_block *block)
{
    return block == rules->blocks.at || block[-1].op != block->op;
}

/* The first communicator size, and lookup size, past a block's or rule's reach; else UINT64_MAX. */
uint64_t cs_rules_block_end(const struct cs_rules *rules, const struct cs_rules_block *block);
uint64_t cs_rules_rule_end(const struct cs_rules *rules, const struct cs_rules_block *block,
                           const struct cs_rule *rule);

/* Appends the file's text. */
void cs_rules_print(const struct cs_rules *rules, struct cs_buf *text);

/* Reads a text as Open MPI does, and remarks on whatever that would drop, skip or misread.
 * False if the text could not be read to its end. */
bool cs_rules_parse(struct cs_rules *rules, struct cs_buf *text, struct cs_remarks *remarks);

/* Copies the text that `rules` came from, with a tripwire as the algorithm of each rule that is
 * marked in `invalid`. */
void cs_rules_copy_invalid(const struct cs_rules *rules, const char *text, const bool *invalid,
                           struct cs_buf *copy);

#endif
