#include "formats/base/array.h"

#include <string.h>

bool cs_array_grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
    const size_t next = CS_MAX(CS_MAX(wanted, *room + *room / 2), 4);
    void *block;
    memcpy(&block, items, sizeof block);
    block = reallocarray(block, next, item_size);
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *room = next;
    return true;
}

int cs_compare_u64(const void *a, const void *b)
{
    return CS_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}
