/* The tuner's measurements, summed up as each algorithm's latency in each case. Tables, plots and
 * rules all come from this. */
#ifndef CS_ANALYSIS_TUNE_RESULTS_H
#define CS_ANALYSIS_TUNE_RESULTS_H

#include "analyzer/analysis/tune_stats.h"
#include "formats/rules/measurements.h"

/* Reductions are measured on elements of this many bytes. */
enum { CS_ELEMENT = 4 };

struct cs_algorithm_result {
    struct cs_choice choice;
    size_t rounds;
    struct cs_spread ns;         /* NaN without rounds */
    struct cs_contrast contrast; /* against the built-in choice in the same rounds */
    const char *failure;         /* It points into the measurements, or is NULL. */
    const char *needs; /* as cs_safety_mark() sets it: the option that a rule would need, or NULL */
};

struct cs_case_result {
    struct cs_case what;
    uint32_t hosts;
    CS_ARRAY(struct cs_algorithm_result) entries; /* by algorithm */
    bool left_out;                            /* The budget ended before this case in every run. */
    const struct cs_algorithm_result *chosen; /* by the rules; NULL for the built-in choice */
};

struct cs_results {
    CS_ARRAY(struct cs_case_result) points; /* in the order of cs_case_compare() */
    size_t failures;                        /* the number of entries that have one */
};

/* Sums up the measurements, which it sorts and which must outlive the results. Fails if they come
 * from runs that cannot be combined. Free the results even then. */
int cs_results_build(struct cs_results *results, struct cs_measurements *measurements,
                     struct cs_error *err);
void cs_results_free(struct cs_results *results);

/* Returns the case's timed entry for an algorithm, whatever its settings, or NULL. */
const struct cs_algorithm_result *cs_case_result_timed(const struct cs_case_result *point,
                                                       uint32_t algorithm);

/* Returns the entry that runs under the rules: the chosen one, or else the built-in choice. It is
 * NULL if that was not timed. */
const struct cs_algorithm_result *cs_case_result_used(const struct cs_case_result *point);

/* Tells whether the component that outranks tuned is clearly faster here than the rules. */
bool cs_case_result_other_wins(const struct cs_case_result *point);

/* Returns the name of the components that outranked tuned in the timed cases, or NULL. */
const char *cs_results_other_component(const struct cs_results *results);

#endif
