/* The analyzer treats exhausted memory as fatal: one message, and all ranks end with status 1. */
#ifndef CS_XALLOC_H
#define CS_XALLOC_H

#include "formats/base/array.h"

_Noreturn void cs_out_of_memory(void);

static inline void *cs_xalloc(void *block)
{
    if (!block)
        cs_out_of_memory();
    return block;
}

static inline void cs_xalloc_check(bool allocated)
{
    if (!allocated)
        cs_out_of_memory();
}

/* A zeroed array; never NULL, even for a count of 0. */
#define CS_NEW(type, count) ((type *)cs_xalloc(calloc((size_t)(count) + 1, sizeof(type))))

#define CS_ADD(array, ...) cs_xalloc_check(CS_PUSH(array, __VA_ARGS__))

#endif
