/* One call's figures by member, as arrays of numbers. Unlike analysis/show.h, it decodes the matrix
 * only on request, so that many calls can be read quickly. */
#ifndef CS_ANALYSIS_CALL_FIGURES_H
#define CS_ANALYSIS_CALL_FIGURES_H

#include "analyzer/query/index.h"

/* One call of a loaded page. */
struct cs_call_ref {
    struct cs_index *index;
    struct cs_page *page;
    const struct cs_indexed_call *call;
};

/* Sizes are in bytes, times in ns, and the bandwidth in bytes a second. */
enum cs_member_figure {
    CS_FIGURE_SENT, /* or reduced, in a call that has no matrix */
    CS_FIGURE_RECEIVED,
    CS_FIGURE_LATENESS,
    CS_FIGURE_WAIT,
    CS_FIGURE_NOT_TRANSFER, /* the wait, the overlap and the tool's own time together */
    CS_FIGURE_TIME,
    CS_FIGURE_BANDWIDTH,
    CS_FIGURE_COUNT
};

enum { CS_FIGURE_UNKNOWN = -1 };

/* A zeroed one is ready, and its memory is reused from call to call. The pointers stay valid until
 * the next call is analyzed, or the page is loaded again. */
struct cs_call_figures {
    const struct cs_matrix_summary *facts;
    uint32_t size;                   /* of the communicator */
    double *values[CS_FIGURE_COUNT]; /* by member; CS_FIGURE_UNKNOWN where the trace lacks one */
    const struct cs_matrix *matrix;  /* NULL unless it was asked for, and the trace has one */

    /* private */
    CS_ARRAY(double) storage;
};

/* Fills `result`. Its matrix is valid until the index is asked for another. The caller frees the
 * result with cs_call_figures_free(), also after a failure. */
int cs_call_figures_analyze(struct cs_call_ref ref, bool with_matrix,
                            struct cs_call_figures *result, struct cs_error *err);
void cs_call_figures_free(struct cs_call_figures *result);

#endif
