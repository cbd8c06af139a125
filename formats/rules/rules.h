/* The rules files of Open MPI's tuned component. doc/tuning.md describes both formats. */
#ifndef CS_RULES_RULES_H
#define CS_RULES_RULES_H

#include "formats/base/bytes.h"
#include "formats/rules/collectives.h"

/* No library has this algorithm, so a call that selects it returns MPI_ERR_ARG. That shows which
 * rule a call selects, without timing it. */
enum { CS_INVALID_ALGORITHM = 99 };

enum cs_rules_format {
    CS_RULES_CLASSIC, /* Each block and rule ends where the next one starts. */
    CS_RULES_JSON,    /* Each states its own range, and the first match wins. Open MPI 6 only. */
};

/* What the user vouches for in an application. Each promise allows rules that would break some
 * legal programs. */
struct cs_promises {
    bool commutative; /* Every reduction's operation commutes. */
    bool regular;     /* A call has one datatype, and true arguments even where they are ignored. */
    bool valid_types; /* An ignored send type is a valid handle or MPI_DATATYPE_NULL. */
};

/* Returns the promises that either side makes. */
struct cs_promises cs_promises_join(struct cs_promises a, struct cs_promises b);

struct cs_rule {
    uint64_t from;  /* the least lookup size */
    uint64_t limit; /* in JSON only; see cs_rules_rule_end() */
    struct cs_choice choice;
    bool by_name;      /* The file names the algorithm, and its number is not known yet. */
    uint32_t line;     /* in the text that was read */
    size_t start, end; /* of the algorithm in that text */
};

/* Where a communicator's ranks must be for a block to apply. Only JSON can restrict this. */
enum cs_distribution { CS_ANY_DISTRIBUTION, CS_ONE_PER_NODE, CS_SINGLE_NODE };

/* The rules for a range of communicator sizes. A collective's blocks stand together. */
struct cs_rules_block {
    enum cs_tuned op;
    uint32_t ranks; /* the least communicator size */
    uint64_t limit; /* in JSON only; see cs_rules_block_end() */
    enum cs_distribution distribution;
    size_t first, count; /* in the array of rules */
    uint32_t line;
};

/* A zeroed one is an empty classic file. Release it with cs_rules_free(). */
struct cs_rules {
    enum cs_rules_format format; /* how the ranges below are to be read */
    struct cs_promises promises; /* those that the file says it relies on */
    CS_ARRAY(struct cs_rules_block) blocks;
    CS_ARRAY(struct cs_rule) rules;
};

struct cs_remark {
    uint32_t line;
    bool fault; /* Otherwise it is a warning. */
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

/* These start a block, and add a rule to the last block. They return false when memory is out. */
bool cs_rules_add_block(struct cs_rules *rules, enum cs_tuned op, uint32_t ranks);
bool cs_rules_add(struct cs_rules *rules, struct cs_rule rule);

/* Returns the block that Open MPI picks for a communicator of `ranks` on `hosts`, or NULL. */
const struct cs_rules_block *cs_rules_block_for(const struct cs_rules *rules, enum cs_tuned op,
                                                uint32_t ranks, uint32_t hosts);

/* Returns the rule that Open MPI picks for a lookup size, or NULL. `block` may be NULL. */
const struct cs_rule *cs_rules_find(const struct cs_rules *rules,
                                    const struct cs_rules_block *block, uint64_t key);

/* Tells whether the block is its collective's first. */
static inline bool cs_rules_block_leads(const struct cs_rules *rules,
                                        const struct cs_rules_block *block)
{
    return block == rules->blocks.at || block[-1].op != block->op;
}

/* Returns the least communicator size that a block serves. In a classic file, a collective's first
 * block also serves all smaller communicators. */
uint32_t cs_rules_block_start(const struct cs_rules *rules, const struct cs_rules_block *block);

/* These return the first communicator size past a block's range, and the first lookup size past a
 * rule's. They return UINT64_MAX for a range without end. */
uint64_t cs_rules_block_end(const struct cs_rules *rules, const struct cs_rules_block *block);
uint64_t cs_rules_rule_end(const struct cs_rules *rules, const struct cs_rules_block *block,
                           const struct cs_rule *rule);

/* Appends the text of a file with these rules and their promises. The rules must be classic ones,
 * whichever format is written. */
void cs_rules_print(const struct cs_rules *rules, enum cs_rules_format format, struct cs_buf *text);

/* Reads a text of either format into the empty `rules`, and remarks on whatever Open MPI would
 * drop, skip or misread. Returns false if the text could not be read to its end. */
bool cs_rules_parse(struct cs_rules *rules, struct cs_buf *text, struct cs_remarks *remarks);

/* Appends the text that `rules` were read from to `copy`, with CS_INVALID_ALGORITHM as the
 * algorithm of each rule whose element of `invalid` is true. */
void cs_rules_copy_invalid(const struct cs_rules *rules, const char *text, const bool *invalid,
                           struct cs_buf *copy);

#endif
