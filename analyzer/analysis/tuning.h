/* What the tuner hands to the report. analyzer/tuner/ fills these structs, by running collectives.
 */
#ifndef CS_ANALYSIS_TUNING_H
#define CS_ANALYSIS_TUNING_H

#include "analyzer/analysis/tune_results.h"
#include "formats/rules/rules.h"

/* One of the library's algorithms. */
struct cs_algorithm {
    enum cs_tuned op;
    struct cs_choice choice;
    const char *needs; /* the option that a rule for it would need, or NULL */
};

/* The caller frees `at`. */
struct cs_algorithms {
    struct cs_algorithm *at;
    size_t count, room;
};

/* Whether a traced call is tuned, or why it is not. */
enum cs_treatment {
    CS_CALL_TUNED,
    CS_CALL_NO_RULES,   /* Rules do not apply to such a call. */
    CS_CALL_NOT_CHOSEN, /* The settings leave it out. */
    CS_CALL_TOO_WIDE,   /* Its communicator is larger than the pool. */
    CS_CALL_NO_COUNTS,  /* It is empty, or the trace lacks its counts. */
    CS_TREATMENTS
};

struct cs_traced_calls {
    uint64_t calls[CS_TREATMENTS];
    uint64_t time_ns[CS_TREATMENTS]; /* of an average rank */
};

/* What became of a workload's cases. */
struct cs_coverage {
    size_t measured, out_of_time, out_of_memory;
    size_t ruled; /* of those measured, the ones that selected a rule's algorithm */
};

/* The rules that the results justify. Release `rules` with cs_rules_free(). */
struct cs_decision {
    struct cs_rules rules;
    size_t rule_count;               /* the rules that replace the built-in choice */
    size_t withheld[CS_TUNED_COUNT]; /* the rules that --valid-types would add */
    double traced_ns; /* what a rank of the traced application spent in the cases; else 0 */
    double saving_ns; /* how much of that the rules should save */
};

/* What became of a rule. Where several calls try it, the greatest of their values stands. */
enum cs_proof {
    CS_PROOF_NEVER_USED,
    CS_PROOF_FEW_RANKS,   /* Its communicators are larger than the pool. */
    CS_PROOF_NOT_MATCHED, /* The calls tried match an earlier rule, or have another placement. */
    CS_PROOF_NO_SIZE,     /* No whole number of bytes per rank gives a size in its range. */
    CS_PROOF_OVER_MEMORY,
    CS_PROOF_OBEYED,
    CS_PROOF_IGNORED,
};

/* The caller frees `at`. */
struct cs_proofs {
    enum cs_proof *at; /* one for each rule; NULL if the rules could not be tried */
    size_t obeyed, ignored;
};

/* What checking a rules file has found. Its three steps follow each other until one fails. */
struct cs_verification {
    const char *path;

    bool read; /* The file has been read, and the next four are set. */
    struct cs_buf text;
    struct cs_rules rules;
    struct cs_remarks remarks;   /* by line */
    struct cs_promises promises; /* those of the file and of the options together */

    bool launched; /* The job has several ranks, so a file without faults is also run. */
    struct cs_proofs proofs;

    bool run; /* The collectives have been run under the rules, and the rest is set. */
    struct cs_coverage coverage;
    struct cs_measurements measurements;
    struct cs_results results;
    const char
        *other_component; /* what outranks tuned in this job, or ""; owned by the cs_library */
};

#endif
