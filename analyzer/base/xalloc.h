/* The analyzer treats exhausted memory as fatal: one message, and all ranks end with status 1. */
#ifndef CS_XALLOC_H
#define CS_XALLOC_H

#include "formats/base/array.h"

/* Prints the message, removes unfinished output, and ends the job. Any one rank may call it. */
_Noreturn void cs_out_of_memory(void);

/* Takes the result of a function that returns NULL when memory is out, and returns it if it is not.
 */
static inline void *cs_xalloc(void *block)
{
    if (!block)
        cs_out_of_memory();
    return block;
}

/* The same for a function that returns false. */
static inline void cs_xalloc_check(bool allocated)
{
    if (!allocated)
        cs_out_of_memory();
}

/* Allocates a zeroed array, which the caller frees. It is never NULL, even for a count of 0. */
#define CS_NEW(type, count) ((type *)cs_xalloc(calloc((size_t)(count) + 1, sizeof(type))))

/* Appends a value to a CS_ARRAY. */
#define CS_ADD(array, ...) cs_xalloc_check(CS_PUSH(array, __VA_ARGS__))

#endif
