/* Joins the traces of runs that each recorded a window of call numbers. Such a trace is a chunk. */
#ifndef CS_MERGE_H
#define CS_MERGE_H

#include "analyzer/analysis/merged.h"
#include "analyzer/merge/chunks.h"
#include "formats/folder/claim.h"

/* Collective. Merges the recorded chunks that cs_merge_open() has opened into a new trace at
 * `output`. All processes get the same result or error. The caller frees result->chunks.at. */
int cs_merge_recorded(struct cs_merge *merge, const struct cs_team *team, const char *output,
                      struct cs_merge_result *result, struct cs_error *err);

/* Claims the folder for the merged trace, as cs_output_claim() does. It refuses the folder of a
 * chunk, which claiming would move aside. Not collective. */
int cs_merge_claim(const struct cs_merge *merge, const char *output, struct cs_claim *claim,
                   struct cs_error *err);

/* Describes the merge, which was written to `folder`. The caller frees chunks.at. */
struct cs_merge_result cs_merge_result_of(const struct cs_merge *merge, const char *folder);

#endif
