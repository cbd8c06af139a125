/* Where the ranks of an incomplete run were when it ended: the diagnosis of a hang. */
#ifndef CS_ENDING_H
#define CS_ENDING_H

#include "analyzer/query/index.h"

/* Writes the tables "unfinished" and "endings", with their prose. */
int cs_ending_out(const struct cs_query *query, struct cs_error *err);

#endif
