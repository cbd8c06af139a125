/* Groups the ranks that are slow together into causes, and names those that matter. */
#ifndef CS_REPLAY_CAUSES_H
#define CS_REPLAY_CAUSES_H

#include "analyzer/replay/costs.h"
#include "analyzer/replay/sweep.h"

/* Fills the causes of `results`, without their savings, and the costs in its ranks and totals. Its
 * times and its waiting must be there. Gives the costliest causes the lanes of `changes`, whose
 * `lane_of` must be zeroed. */
void cs_causes_name(struct cs_explainer *explainer, const struct cs_cost *costs,
                    struct cs_replay_results *results, struct cs_changes *changes);

#endif
