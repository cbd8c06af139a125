/* Where the ranks of an incomplete run were when it ended: the diagnosis of a hang. */
#ifndef CS_ANALYSIS_ENDINGS_H
#define CS_ANALYSIS_ENDINGS_H

#include "analyzer/query/index.h"

enum cs_progress_in_call {
    CS_STILL_INSIDE,
    CS_RETURNED,
    CS_NEVER_REACHED,
    CS_NOT_ON_RECORD, /* the rank's record stopped before the rank did */
    CS_PROGRESS_STATES,
};

/* A collective that some member never came back from. */
struct cs_unfinished_call {
    const struct cs_page_entry *page; /* it belongs to the index */
    uint64_t number;
    uint32_t site;
    struct cs_ranges ranks[CS_PROGRESS_STATES]; /* world ranks, sorted */
};

/* The ranks whose records end in the same way and at the same place. */
struct cs_ending_group {
    struct cs_ranges ranks;
    enum cs_ending ending;
    const struct cs_region *function; /* of their last MPI call, or NULL */
    uint32_t site;                    /* of that call, or CS_NONE */
    bool inside;                      /* they never left it */
};

/* Both lists are empty if all ranks finished. */
struct cs_endings {
    CS_ARRAY(struct cs_unfinished_call) calls;
    CS_ARRAY(struct cs_ending_group) groups;
};

/* Looks at the whole run, so it takes no filter. The caller frees the result, also after a failure.
 */
int cs_endings_analyze(struct cs_index *index, struct cs_endings *endings, struct cs_error *err);
void cs_endings_free(struct cs_endings *endings);

#endif
