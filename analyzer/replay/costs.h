/* Goes back through the explained waits, and passes each one's cost on to its causes. */
#ifndef CS_COSTS_H
#define CS_COSTS_H

#include "analyzer/replay/explainer.h"
#include "analyzer/replay/path.h"

/* The waiting that one slot causes, in ns. */
struct cs_cost {
    double all, direct;
};

/* Reads explainer->waits, and adds to `costs`, which has one for each slot. It shows each wait to
 * `path` on the way. */
int cs_costs_find(struct cs_explainer *explainer, struct cs_cost *costs,
                  struct cs_path_finder *path, struct cs_error *err);

#endif
