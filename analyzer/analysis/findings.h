/* What is worth changing in a run, ranked by the time to gain. doc/analyses.md has the rules. */
#ifndef CS_ANALYSIS_FINDINGS_H
#define CS_ANALYSIS_FINDINGS_H

#include "analyzer/analysis/blame.h"
#include "analyzer/analysis/serial_chain.h"
#include "analyzer/analysis/tally.h"
#include "formats/runtime/links/links.h"

/* Shares of all ranks' time below which nothing is worth telling. No run is free of waiting and few
 * of I/O, so without a named cause those need more. */
enum { CS_STAKE_PERCENT = 2, CS_WAIT_PERCENT = 5 };

enum cs_finding_kind {
    CS_FINDING_HOT_RECEIVER,
    CS_FINDING_HOT_SENDER,
    CS_FINDING_EMPTY,
    CS_FINDING_UNIFORM,
    CS_FINDING_SPARSE,
    CS_FINDING_TINY_MESSAGES,
    CS_FINDING_FIXED_COUNTS,

    /* These three have no figure. */
    CS_FINDING_SHARED_CORES,
    CS_FINDING_UNBOUND,
    CS_FINDING_ODD_LINK,

    /* These have a `cause`. */
    CS_FINDING_STRAGGLER,
    CS_FINDING_LATE_SENDER,
    CS_FINDING_SLOW_HOST,
    CS_FINDING_IMBALANCE,
    CS_FINDING_TURNS, /* most ranks are late before one call, each now and then */
    CS_FINDING_SLOW_TRANSFER,
    CS_FINDING_RANK_IO,

    /* These are about all ranks. */
    CS_FINDING_SERIAL_CHAIN,
    CS_FINDING_SLOW_IO,
    CS_FINDING_LATE_SENDERS,
    CS_FINDING_SCATTERED, /* waiting that has many small causes */

    /* These say who comes last to collectives, where root causes are not known. */
    CS_FINDING_LAST_RANK,
    CS_FINDING_LAST_HOST,
    CS_FINDING_LAST_RANKS,
};

/* The kinds as doc/analyses.md names them. Several share a name. */
extern const char *const cs_finding_names[];

/* The figures of those who come last. Times are in ns. */
struct cs_late_figures {
    uint64_t site_time, site_wait; /* at the finding's site, which has the most waiting */
    uint64_t caused, all_wait;     /* what the culprits caused of the waiting at all sites */
    uint64_t times_last;           /* of the one rank */
    uint32_t host;                 /* the last one, or the last rank's */
    bool take_turns; /* no minority of the ranks is to blame; `ranks` holds only the worst one */
};

struct cs_finding {
    enum cs_finding_kind kind;
    uint64_t stake;               /* the ns, summed over ranks, that the fault has a part in */
    uint64_t saving;              /* the predicted ns of wall time, or CS_NO_SAVING */
    uint32_t op, site, rank;      /* each is CS_NONE where the finding has none */
    uint64_t calls;               /* the collectives that it rests on */
    uint64_t site_calls;          /* all of the operation at its site, for a finding about counts */
    struct cs_ranges ranks;       /* the culprits, or the badly bound ranks */
    const struct cs_cause *cause; /* the costliest that it stands for, in the index; or NULL */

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
        uint64_t delay; /* the ns that the rank of a cause spends too much before or in the call */
        struct cs_late_figures late;
        struct {
            struct cs_activity work;
            uint64_t time;
        } serial; /* as in a cs_serial_chain */
        const struct cs_noncollective_totals
            *longest; /* the calls at the site of slow I/O or of late senders */
    };
};

/* The trace does not measure what the others cost, so their `stake` is 0 and means nothing. */
static inline bool cs_finding_has_stake(const struct cs_finding *found)
{
    return found->kind < CS_FINDING_SHARED_CORES || found->kind > CS_FINDING_ODD_LINK;
}

struct cs_findings {
    CS_ARRAY(struct cs_finding) list; /* the most to gain first, and last those without a stake */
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
 * and the caller frees the result, which is valid while the index is open. */
void cs_findings_analyze(const struct cs_query *query, const struct cs_evidence_sums *evidence,
                         const struct cs_tally *all, const struct cs_blame *blame,
                         uint64_t rank_time, struct cs_findings *findings);
void cs_findings_free(struct cs_findings *findings);

#endif
