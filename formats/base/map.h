/* A growing hash table from any 64-bit key to a 64-bit value. A zeroed one is empty. */
#ifndef CS_MAP_H
#define CS_MAP_H

#include "formats/base/common.h"

struct cs_map_slot {
    uint64_t key, value;
    bool used;
};

struct cs_map {
    struct cs_map_slot *slots;
    size_t count, mask;
};

void cs_map_free(struct cs_map *map);

/* Forgets all keys, and keeps the memory unless it was hardly used. */
void cs_map_clear(struct cs_map *map);

static inline size_t cs_map_home(const struct cs_map *map, uint64_t key)
{
    return (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 32) & map->mask;
}

/* The key's value, or NULL. Valid until the map next gains or loses a key. */
static inline uint64_t *cs_map_find(const struct cs_map *map, uint64_t key)
{
    if (!map->slots)
        return NULL;
    for (size_t i = cs_map_home(map, key); map->slots[i].used; i = (i + 1) & map->mask)
        if (map->slots[i].key == key)
            return &map->slots[i].value;
    return NULL;
}

/* Adds a key that is not there yet. NULL when memory is out. */
uint64_t *cs_map_add(struct cs_map *map, uint64_t key, uint64_t value);

/* The key's value, which is `initial` if the key is new. NULL when memory is out. */
static inline uint64_t *cs_map_at(struct cs_map *map, uint64_t key, uint64_t initial)
{
    uint64_t *value = cs_map_find(map, key);
    return value ? value : cs_map_add(map, key, initial);
}

/* Removes the key whose value cs_map_find() returned. */
void cs_map_remove(struct cs_map *map, const uint64_t *value);

#endif
