/* Growing arrays of any type. A zeroed one is empty; free(array.at) releases it. */
#ifndef CS_ARRAY_H
#define CS_ARRAY_H

#include "formats/base/common.h"

#include <stdlib.h>

#define CS_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        size_t count, room;                                                                        \
    }

/* Reallocates the pointer at `items` for `wanted` items. When that fails nothing changes. */
bool cs_array_grow(void *items, size_t *room, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in all; false when memory is out. New items are not cleared. */
#define CS_RESERVE(array, wanted)                                                                  \
    (CS_LIKELY((wanted) <= (array).room && (array).at) ||                                          \
     (cs_array_grow(&(array).at, &(array).room, wanted, sizeof *(array).at) && (array).at))

/* Appends a value; false when memory is out. */
#define CS_PUSH(array, ...)                                                                        \
    (CS_RESERVE(array, (array).count + 1) &&                                                       \
     ((array).at[(array).count] = (__VA_ARGS__), (array).count++, true))

/* Loops with `item` pointing at each element. */
#define CS_EACH(item, array)                                                                       \
    for (__typeof__ (&*(array).at)(item) = (array).at;                                             \
         (item) && (item) < (array).at + (array).count; (item)++)

#define CS_SORT(array, compare)                                                                    \
    ((array).count > 1 ? qsort((array).at, (array).count, sizeof *(array).at, compare) : (void)0)

/* Orders items by a leading uint64_t, for qsort and bsearch. */
int cs_compare_u64(const void *a, const void *b);

#endif
