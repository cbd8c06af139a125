/* cmocka, and a small seeded generator so that a failure repeats. */
#ifndef CS_TESTS_SEEDED_H
#define CS_TESTS_SEEDED_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/base/hash.h"

static inline uint64_t random_bits(void)
{
    static uint64_t counter;
    return cs_hash_number(counter++, 4711);
}

static inline uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(random_bits() % limit);
}

#endif
