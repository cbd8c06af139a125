/* The chains of waits through which delays spread, as a forest. A root is a slot, each node below
 * it is a wait, and a chain is known by its last node. */
#ifndef CS_CHAINS_H
#define CS_CHAINS_H

#include "analyzer/replay/scripts.h"

/* Set `scripts`, and zero the rest. */
struct cs_chains {
    const struct cs_scripts *scripts;

    /* private */
    CS_ARRAY(struct cs_chain_node) nodes; /* a parent stands before its children */
    struct cs_map by_key;
};

void cs_chains_free(struct cs_chains *chains);

/* Returns the chain that starts at a slot, and has no wait yet. */
uint32_t cs_chains_root(struct cs_chains *chains, uint32_t slot);

/* Returns the chain that goes on from `chain` to a wait in the call whose own time is `slot`, and
 * adds `weight` to it. */
uint32_t cs_chains_extend(struct cs_chains *chains, uint32_t chain, uint32_t slot, uint32_t comm,
                          bool in_collective, uint64_t weight);

/* Call this once, after the last extension. */
void cs_chains_finish(struct cs_chains *chains);

/* Appends the hops of the heaviest chain from the slot to results->hops. */
void cs_chains_spell(struct cs_chains *chains, uint32_t slot, struct cs_replay_results *results);

#endif
