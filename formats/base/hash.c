#include "formats/base/hash.h"

#include <endian.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t cs_hash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes ? bytes : "", bytes ? size : 0, seed);
}

uint64_t cs_hash_text(const char *text, uint64_t seed)
{
    return cs_hash(text, text ? strlen(text) : 0, seed);
}

uint64_t cs_hash_number(uint64_t number, uint64_t seed)
{
    const uint64_t words[2] = {htole64(number), htole64(seed)};
    return XXH3_64bits(words, sizeof words);
}

struct cs_digest cs_digest(const void *bytes, size_t size)
{
    const XXH128_hash_t hash = XXH3_128bits(bytes ? bytes : "", bytes ? size : 0);
    return (struct cs_digest){hash.low64, hash.high64};
}

uint64_t cs_hash_pieces(size_t (*next)(void *data, const void **bytes), void *data)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    const void *bytes;
    for (size_t size; (size = next(data, &bytes));)
        XXH3_64bits_update(&state, bytes, size);
    return XXH3_64bits_digest(&state);
}
