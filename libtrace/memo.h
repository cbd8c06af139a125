/* Remembers the arguments of the last collective at each call site. Most calls repeat them, and
 * comparing is far cheaper than working out and hashing the description. */
#ifndef CS_MEMO_H
#define CS_MEMO_H

#include "libtrace/shape.h"

enum { CS_MEMO_ARRAYS = 4 };

static inline struct cs_memo *cs_memo_of(const struct cs_call *c)
{
    return &c->thread->memos[c->site % CS_COUNT(c->thread->memos)];
}

/* All arguments that a description depends on, but for the arrays. */
static inline void cs_memo_key(const struct cs_call *c, uint64_t key[CS_MEMO_KEY])
{
    const uint64_t in_place =
        (uint64_t)(c->send.address == MPI_IN_PLACE) << 1 | (c->recv.address == MPI_IN_PLACE);
    key[0] = (uint64_t)c->communicator->id << 32 | c->site;
    key[1] =
        (uint64_t)(uint32_t)c->root << 32 | in_place << 24 | (uint64_t)c->count_width << 16 | c->op;
    key[2] = (uint64_t)c->send.count;
    key[3] = (uint64_t)c->recv.count;
    key[4] = (uintptr_t)c->send.type;
    key[5] = (uintptr_t)c->recv.type;
    key[6] = (uintptr_t)c->reduction;
    key[7] = c->thread->era + 1;
}

static inline uint32_t cs_memo_differs(const uint32_t *kept, const void *array, size_t words)
{
    uint32_t difference = 0;
    for (size_t i = 0; i < words; i++) {
        uint32_t word;
        memcpy(&word, (const char *)array + i * sizeof word, sizeof word);
        difference |= word ^ kept[i];
    }
    return difference;
}

/* The slot of the call's description, or CS_NONE. */
static inline uint32_t cs_memo_find(const struct cs_call *c)
{
    const struct cs_memo *memo = cs_memo_of(c);
    uint64_t key[CS_MEMO_KEY], difference = 0;
    cs_memo_key(c, key);
#pragma GCC unroll 8
    for (size_t i = 0; i < CS_MEMO_KEY; i++)
        difference |= key[i] ^ memo->key[i];
    if (difference)
        return CS_NONE;
    const void *const arrays[] = {c->send.counts, c->send.displs, c->recv.counts, c->recv.displs};
#pragma GCC unroll 4
    for (size_t i = 0; i < CS_MEMO_ARRAYS; i++)
        difference |= cs_memo_differs(memo->arrays[i], arrays[i], memo->words[i]);
    return difference ? CS_NONE : memo->slot;
}

/* Remembers the call, unless it has long arrays, or handles that could be freed and reused. */
void cs_memo_keep(const struct cs_call *c, const struct cs_shape *shape, uint32_t slot);

#endif
