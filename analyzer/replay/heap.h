/* A priority queue that yields the least key first, and of equal keys the least value. */
#ifndef CS_HEAP_H
#define CS_HEAP_H

#include "analyzer/base/xalloc.h"

struct cs_heap_item {
    uint64_t key, value;
};

/* A zeroed one is empty; free(heap.at) releases it. at[0] is the least item. */
struct cs_heap {
    struct cs_heap_item *at;
    size_t count, room;
};

static inline bool cs_heap_precedes(struct cs_heap_item a, struct cs_heap_item b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.value < b.value));
}

static inline void cs_heap_push(struct cs_heap *heap, uint64_t key, uint64_t value)
{
    const struct cs_heap_item item = {key, value};
    cs_xalloc_check(CS_RESERVE(*heap, heap->count + 1));
    size_t at = heap->count++;
    for (; at && cs_heap_precedes(item, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
        heap->at[at] = heap->at[(at - 1) / 2];
    heap->at[at] = item;
}

/* The heap must not be empty. */
static inline struct cs_heap_item cs_heap_pop(struct cs_heap *heap)
{
    const struct cs_heap_item least = heap->at[0], last = heap->at[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += cs_heap_precedes(heap->at[child + 1], heap->at[child]) & (child + 1 < heap->count);
        if (!cs_heap_precedes(heap->at[child], last))
            break;
        heap->at[at] = heap->at[child];
    }
    heap->at[at] = last;
    return least;
}

#endif
