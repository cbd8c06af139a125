/* What is worth changing in a run, ranked by the time at stake. doc/analyses.md has the rules. */
#ifndef CS_ANALYSIS_FINDINGS_H
#define CS_ANALYSIS_FINDINGS_H

#include "analyzer/analysis/blame.h"
#include "analyzer/analysis/tally.h"
#include "formats/runtime/links/links.h"

enum cs_finding_kind {
    CS_FINDING_HOT_RECEIVER,
    CS_FINDING_HOT_SENDER,
    CS_FINDING_EMPTY,
    CS_FINDING_UNIFORM,
    CS_FINDING_SPARSE,
    CS_FINDING_TINY_MESSAGES,
    CS_FINDING_FIXED_COUNTS,
    CS_FINDING_STRAGGLER,
    CS_FINDING_SLOW_HOST,
    CS_FINDING_IMBALANCE,
    CS_FINDING_SHARED_CORES,
    CS_FINDING_UNBOUND,
    CS_FINDING_ODD_LINK,
};

/* The kinds as doc/analyses.md names them. The two about cores share the name "binding". */
extern const char *const cs_finding_names[];

/* The figures of a straggler, a slow host or an imbalance. Times are in ns. */
struct cs_late_figures {
    uint64_t site_time, site_wait; /* at the finding's site, which has the most waiting */
    uint64_t caused, all_wait;     /* what the culprits caused of the waiting at all sites */
    uint64_t times_last;           /* of a straggler */
    uint32_t host;                 /* the slow one, or the straggler's */
    bool take_turns; /* no minority of the ranks is to blame; `ranks` holds only the worst one */
};

struct cs_finding {
    enum cs_finding_kind kind;
    uint64_t stake;          /* the ns, summed over ranks, that a change could save */
    uint32_t op, site, rank; /* each is CS_NONE where the finding has none */
    uint64_t calls;          /* that it rests on, if it has a site */
    struct cs_ranges ranks;  /* the culprits of an imbalance, or the badly bound ranks */

    /* The kind tells which of these is set, if any. */
    union {
        struct {
            uint64_t bytes, all_bytes; /* off the diagonal: the hot rank's, and all members' */
            uint32_t members;
        } hot;
        struct {
            uint64_t used_pairs, pairs;
        } sparse;
        uint64_t mean_bytes; /* of tiny messages */
        uint64_t setup_ns;   /* per rank and call, which fixed counts would let MPI save */
        struct cs_late_figures late;
    };
};

struct cs_findings {
    CS_ARRAY(struct cs_finding) list; /* the largest stake first */
    uint64_t rank_time;               /* all ranks' time in the run, which stakes are judged by */
    struct cs_links links;            /* a finding of an odd link is about the first oddity here */
};

/* The sums that the rules need, gathered during a scan. A zeroed one is empty. */
struct cs_evidence_sums {
    /* private */
    struct cs_tallies by_site; /* by operation and site */
    struct cs_tallies by_kind; /* by the place in `by_site`, the hot rank and the kind of finding */
    struct cs_map hot_bytes;   /* by the same key */
    struct cs_map matrices;    /* by site and communicator, the hash of the first matrix */
    struct cs_map fixed; /* by site, its number of communicators; 0 once a matrix has changed */
};

void cs_evidence_add(struct cs_evidence_sums *evidence, const struct cs_page *page,
                     const struct cs_call_shape *shape);
void cs_evidence_free(struct cs_evidence_sums *evidence);

/* Applies the rules. `evidence`, `all` and `blame` must cover the query's calls. It cannot fail,
 * and the caller frees the result. */
void cs_findings_analyze(const struct cs_query *query, const struct cs_evidence_sums *evidence,
                         const struct cs_tally *all, const struct cs_blame *blame,
                         uint64_t rank_time, struct cs_findings *findings);
void cs_findings_free(struct cs_findings *findings);

#endif
