/* The questions that the page may ask, and their answers: the commands' own JSON. */
#ifndef CS_WEB_ANSWER_H
#define CS_WEB_ANSWER_H

#include "analyzer/cli/request.h"

/* Borrows its strings. A parameter is one of the command's options, or "call" for a further word.
 */
struct cs_question {
    const char *command;
    const struct cs_given *parameters;
    size_t count;
};

/* Replaces the contents of `json`. Only commands that read the index and nothing else answer. May
 * replace *index, as cs_index_report() does. */
int cs_web_answer(const struct cs_command *const *commands, struct cs_index **index,
                  struct cs_question question, struct cs_buf *json, struct cs_error *err);

/* Reports that only the page needs. */
extern const struct cs_command cs_web_matrix, cs_web_lanes;

/* The page with its style and code. Further elements may be appended to it. */
extern const char cs_web_page[];

#endif
