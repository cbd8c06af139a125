/* Visits each distinct matrix among a query's calls, so that none is decoded once per call. */
#ifndef CS_ANALYSIS_MATRICES_H
#define CS_ANALYSIS_MATRICES_H

#include "analyzer/query/index.h"

enum cs_wanted { CS_WANT_NOTHING, CS_WANT_SENDS, CS_WANT_BOTH };

struct cs_matrix_scan {
    /* Sees every shape that passes the filter, and tells which sides of its matrix are needed. */
    enum cs_wanted (*wants)(void *data, const struct cs_page *page,
                            const struct cs_call_shape *shape);

    /* Gets a matrix, which is valid only during the call, with its number of calls. To bound
     * memory, one matrix may come several times, each time with a part of its calls. */
    void (*visit)(void *data, const struct cs_matrix *matrix, uint64_t calls);
    void *data;
};

int cs_scan_matrices(const struct cs_query *query, struct cs_matrix_scan scan,
                     struct cs_error *err);

#endif
