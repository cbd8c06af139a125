/* The reader and writer of each rules format. Other folders call them through rules.h. */
#ifndef CS_RULES_SYNTAX_H
#define CS_RULES_SYNTAX_H

#include "formats/rules/rules.h"

/* A file may hold this many blocks and rules together. */
enum { CS_MOST_RULES = 100000 };

/* This ends a remark on a fault that Open MPI itself notices. */
#define CS_DROPPED ", so Open MPI drops the whole file"

/* Takes the result of adding a block or rule. Remarks and returns false if that failed, or if the
 * file now has too many. */
bool cs_rules_stored(const struct cs_rules *rules, bool added, uint32_t line,
                     struct cs_remarks *remarks);

/* These work as cs_rules_parse() and cs_rules_print() do. */
bool cs_classic_rules_parse(struct cs_rules *rules, const char *text, struct cs_remarks *remarks);
bool cs_json_rules_parse(struct cs_rules *rules, const char *text, struct cs_remarks *remarks);
void cs_classic_rules_print(const struct cs_rules *rules, struct cs_buf *text);
void cs_json_rules_print(const struct cs_rules *rules, struct cs_buf *text);

#endif
