#include "formats/base/map.h"

#include <stdlib.h>
#include <string.h>

void cs_map_free(struct cs_map *map)
{
    free(map->slots);
    *map = (struct cs_map){0};
}

void cs_map_clear(struct cs_map *map)
{
    /* Or else one use with many keys would make every later clearing as slow. */
    enum { SMALL = 1024, SPARSE = 64 };
    if (map->count && map->mask >= SMALL && map->count < map->mask / SPARSE)
        cs_map_free(map);
    if (map->count)
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = 0;
}

static uint64_t *place(struct cs_map *map, uint64_t key, uint64_t value)
{
    size_t i = cs_map_home(map, key);
    while (map->slots[i].used)
        i = (i + 1) & map->mask;
    map->slots[i] = (struct cs_map_slot){key, value, true};
    map->count++;
    return &map->slots[i].value;
}

static bool grow(struct cs_map *map)
{
    const size_t size = map->slots ? map->mask + 1 : 0;
    struct cs_map next = {.mask = size ? 2 * size - 1 : 7};
    next.slots = calloc(next.mask + 1, sizeof *next.slots);
    if (!next.slots)
        return false;
    for (size_t i = 0; i < size; i++)
        if (map->slots[i].used)
            place(&next, map->slots[i].key, map->slots[i].value);
    free(map->slots);
    *map = next;
    return true;
}

uint64_t *cs_map_add(struct cs_map *map, uint64_t key, uint64_t value)
{
    if ((!map->slots || 2 * map->count > map->mask) && !grow(map))
        return NULL;
    return place(map, key, value);
}

void cs_map_remove(struct cs_map *map, const uint64_t *value)
{
    size_t hole = (size_t)((const char *)value - (const char *)map->slots) / sizeof *map->slots;
    /* Later keys of the same probe run move up, so that no tombstone is needed. */
    for (size_t i = (hole + 1) & map->mask; map->slots[i].used; i = (i + 1) & map->mask) {
        const size_t home = cs_map_home(map, map->slots[i].key);
        if (((i - home) & map->mask) >= ((i - hole) & map->mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].used = false;
    map->count--;
}
