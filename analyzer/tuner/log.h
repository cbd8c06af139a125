/* What a run has found, kept on rank 0: in memory, and in the measurements file if there is one. */
#ifndef CS_TUNER_RECORD_H
#define CS_TUNER_RECORD_H

#include "formats/base/map.h"
#include "formats/rules/checkpoint.h"

/* A zeroed one is empty, and has no file. */
struct cs_tune_log {
    struct cs_measurements measurements;
    struct cs_checkpoint checkpoint;
    struct cs_map settled; /* cases that are done, and candidates that have failed */
};

/* Opens the file as cs_checkpoint_open() does, and tells the user what became of an unfinished run.
 */
int cs_tune_log_open(struct cs_tune_log *record, const char *path, uint64_t plan,
                     struct cs_error *err);
void cs_tune_log_free(struct cs_tune_log *record);

/* Adds measurements. A case's times must come in one call, since any of them marks it as done. */
void cs_tune_log_add(struct cs_tune_log *record, const struct cs_measurement *measurements,
                     size_t count);

/* Tells whether the case has been measured, in this run or in the one that it continues. */
bool cs_tune_log_is_done(const struct cs_tune_log *record, const struct cs_case *what);

/* Tells whether the algorithm has failed for this collective and number of ranks, at any size. */
bool cs_tune_log_has_failed(const struct cs_tune_log *record, const struct cs_case *what,
                            uint32_t algorithm);

#endif
