/* Which CPUs make up each package, NUMA node and core of a host. One process a host records it, and
 * the converter works out every rank's binding from it. */
#ifndef CS_JOURNAL_TOPOLOGY_H
#define CS_JOURNAL_TOPOLOGY_H

#include "formats/base/ranges.h"
#include "formats/model/defs.h"

/* Appends one object. `level` is CS_RANK_PACKAGES, CS_RANK_NUMA_NODES or CS_RANK_CORES. */
void cs_topology_put(struct cs_buf *topology, enum cs_rank_text level, uint32_t index,
                     const struct cs_ranges *cpus);

/* Fills in those three texts, and the host's cores, from the rank's CPUs. What a malformed topology
 * does not tell stays unknown. */
void cs_topology_apply(struct cs_cursor topology, struct cs_rank *rank, struct cs_defs *defs);

#endif
