/* The questions that the page may ask, and their answers: the commands' own JSON. */
#ifndef CS_WEB_ANSWER_H
#define CS_WEB_ANSWER_H

#include "analyzer/cli/request.h"

/* A question borrows its strings. Each parameter is one of the command's options, or has the name
 * "call" and stands for a word after the trace on the command line. */
struct cs_question {
    const char *command;
    const struct cs_given *parameters;
    size_t count;
};

/* Replaces the contents of `json` with the answer. Of `commands`, which ends with NULL, only those
 * that read nothing but the index answer; any other question fails as a usage error. It may replace
 * *index, as cs_index_report() does. */
int cs_web_answer(const struct cs_command *const *commands, struct cs_index **index,
                  struct cs_question question, struct cs_buf *json, struct cs_error *err);

/* These two are asked like commands, but only by the page. */
extern const struct cs_command cs_web_matrix, cs_web_lanes;

/* The page with its style and code. Further elements may be appended to it. */
extern const char cs_web_page[];

#endif
