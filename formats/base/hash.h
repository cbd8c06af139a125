/* Hashes, all from xxHash's XXH3. They are stored in files, so they must never change. */
#ifndef CS_HASH_H
#define CS_HASH_H

#include "formats/base/common.h"

struct cs_digest {
    uint64_t low, high;
};

uint64_t cs_hash(const void *bytes, size_t size, uint64_t seed);
uint64_t cs_hash_text(const char *text, uint64_t seed);
uint64_t cs_hash_number(uint64_t number, uint64_t seed);

/* Wide enough to stand for the bytes themselves. */
struct cs_digest cs_digest(const void *bytes, size_t size);

/* Hashes what `next` yields until that returns 0 bytes, however it cuts them. */
uint64_t cs_hash_pieces(size_t (*next)(void *data, const void **bytes), void *data);

#endif
