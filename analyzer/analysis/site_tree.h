/* Rolls the sums of call sites up by line, function or caller, as a list or as a tree of callers.
 */
#ifndef CS_ANALYSIS_SITE_TREE_H
#define CS_ANALYSIS_SITE_TREE_H

#include "analyzer/analysis/sites.h"

enum cs_site_grouping {
    CS_GROUP_BY_LINE,
    CS_GROUP_BY_FUNCTION,
    CS_GROUP_BY_CALLER, /* the line that called the function that called MPI */
};

struct cs_site_tree_options {
    enum cs_site_grouping by;
    enum cs_site_order order;
    bool callers;  /* each row is followed by those of its callers */
    uint64_t most; /* the number of rows to keep, which are the largest */
};

/* The calls whose stacks start alike. Callers that all of them have in common are in the row. */
struct cs_site_node {
    struct cs_site_sum sum; /* its `site` is one of them */
    bool mixed;             /* they are of several MPI functions, and `sum` names only one */
    uint32_t stacks;        /* how many sums of cs_sites it adds up */
    uint32_t depth;         /* in the tree; 0 for a root */
    uint32_t level, frames; /* which frames of the site it stands for */
};

struct cs_site_tree {
    struct cs_site_tree_options options;
    CS_ARRAY(struct cs_site_node) rows; /* a parent first, then its children, the largest first */
    uint64_t row_count;                 /* before `most` was applied */
};

/* Whether some site has more than one frame. */
static inline bool cs_has_callers(const struct cs_defs *defs)
{
    return defs->frames.count > defs->sites.count;
}

/* It cannot fail. The caller frees the result, which is valid while the index is open. */
void cs_site_tree_build(const struct cs_defs *defs, const struct cs_sites *sites,
                        struct cs_site_tree_options options, struct cs_site_tree *tree);
void cs_site_tree_free(struct cs_site_tree *tree);

#endif
