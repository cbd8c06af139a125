#include "analyzer/replay/chains.h"

#include "analyzer/base/xalloc.h"

/* Beyond MOST_NODES only chains of one wait are added. A chain is followed while the next wait
 * carries at least one in LEAST_SHARE of its weight. */
enum { MOST_HOPS = 8, MOST_NODES = 1 << 19, LEAST_SHARE = 4 };

struct cs_chain_node {
    uint32_t parent, heaviest_child; /* or CS_NONE */
    uint32_t slot, comm;
    uint8_t hops;
    bool in_collective, skipped;
    uint64_t weight; /* in the end, with that of the nodes below */
};

void cs_chains_free(struct cs_chains *chains)
{
    free(chains->nodes.at);
    cs_map_free(&chains->by_key);
}

uint32_t cs_chains_root(struct cs_chains *chains, uint32_t slot)
{
    const uint64_t index = *(uint64_t *)cs_xalloc(
        cs_map_at(&chains->by_key, (uint64_t)CS_NONE << 32 | slot, chains->nodes.count));
    if (index == chains->nodes.count)
        CS_ADD(chains->nodes, (struct cs_chain_node){.parent = CS_NONE, .heaviest_child = CS_NONE});
    return (uint32_t)index;
}

uint32_t cs_chains_extend(struct cs_chains *chains, uint32_t chain, uint32_t slot, uint32_t comm,
                          bool in_collective, uint64_t weight)
{
    /* A chain that is full keeps its first hops and its last. */
    const bool skipped = chains->nodes.at[chain].hops == MOST_HOPS;
    const uint32_t parent = skipped ? chains->nodes.at[chain].parent : chain;
    const uint32_t place = in_collective ? chains->scripts->slots.at[slot].activity : slot;
    const uint64_t key = (uint64_t)parent << 32 | place << 2 | in_collective << 1 | skipped;
    const uint64_t *known = cs_map_find(&chains->by_key, key);
    const uint8_t hops = chains->nodes.at[parent].hops;
    if (known) {
        chain = (uint32_t)*known;
    } else if (chains->nodes.count < MOST_NODES || !hops) {
        chain = (uint32_t)chains->nodes.count;
        cs_xalloc(cs_map_add(&chains->by_key, key, chain));
        CS_ADD(chains->nodes,
               (struct cs_chain_node){parent, CS_NONE, slot, comm, (uint8_t)(hops + 1),
                                      in_collective, skipped, 0});
    }
    chains->nodes.at[chain].weight += weight;
    return chain;
}

void cs_chains_finish(struct cs_chains *chains)
{
    struct cs_chain_node *nodes = chains->nodes.at;
    for (size_t i = chains->nodes.count; i--;) {
        if (nodes[i].parent == CS_NONE)
            continue;
        struct cs_chain_node *parent = &nodes[nodes[i].parent];
        parent->weight += nodes[i].weight;
        if (parent->heaviest_child == CS_NONE ||
            nodes[i].weight >= nodes[parent->heaviest_child].weight)
            parent->heaviest_child = (uint32_t)i;
    }
}

void cs_chains_spell(struct cs_chains *chains, uint32_t slot, struct cs_replay_results *results)
{
    const uint32_t root = cs_chains_root(chains, slot);
    for (const struct cs_chain_node *node = &chains->nodes.at[root];
         node->heaviest_child != CS_NONE;) {
        const struct cs_chain_node *next = &chains->nodes.at[node->heaviest_child];
        if (node->hops && next->weight < node->weight / LEAST_SHARE)
            break;
        const struct cs_slot *waiter = &chains->scripts->slots.at[next->slot];
        CS_ADD(results->hops,
               (struct cs_hop){.place = chains->scripts->activities.at[waiter->activity].before,
                               .rank = next->in_collective ? CS_NONE : waiter->rank,
                               .comm = next->comm,
                               .skipped = next->skipped});
        node = next;
    }
}
