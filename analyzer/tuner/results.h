/* Raw measurements, summed up: each candidate's latency in each case. Tables, plots and rules all
 * come from this. */
#ifndef CS_TUNER_RESULTS_H
#define CS_TUNER_RESULTS_H

#include "analyzer/tuner/stats.h"
#include "formats/rules/measurements.h"

struct cs_algorithm_result {
    struct cs_choice choice;
    size_t rounds;
    struct cs_spread ns;         /* NaN without rounds */
    struct cs_contrast contrast; /* against the built-in choice in the same rounds */
    const char *failure;         /* or NULL; points into the measurements */
};

struct cs_case_result {
    struct cs_case what;
    uint32_t hosts;
    CS_ARRAY(struct cs_algorithm_result) entries; /* by algorithm */
    bool left_out;                                /* by the budget, in every run that came to it */
    const struct cs_algorithm_result
        *chosen; /* what the rules select; NULL for the built-in choice */
};

struct cs_results {
    CS_ARRAY(struct cs_case_result) points; /* in the order of cs_case_compare() */
};

/* Sorts the measurements, which must outlive the results. Fails if they come from runs that cannot
 * be combined. Free the results in any case. */
int cs_results_build(struct cs_results *results, struct cs_measurements *measurements,
                     struct cs_error *err);
void cs_results_free(struct cs_results *results);

/* The point's timed entry for an algorithm, whatever its settings, or NULL. */
const struct cs_algorithm_result *cs_case_result_timed(const struct cs_case_result *point,
                                                       uint32_t algorithm);

#endif
