#include "formats/journal/topology.h"

enum { LEVELS = CS_RANK_CORES + 1, MOST_RANGES = 256 };

void cs_topology_put(struct cs_buf *topology, enum cs_rank_text level, uint32_t index,
                     const struct cs_ranges *cpus)
{
    cs_put(topology, level);
    cs_put(topology, index);
    cs_ranges_put(topology, cpus);
}

void cs_topology_apply(struct cs_cursor topology, struct cs_rank *rank, struct cs_defs *defs)
{
    struct cs_ranges bound = {0}, cpus = {0}, objects[LEVELS] = {0};
    struct cs_error ignored;
    int64_t cores = 0;
    bool good = *rank->text[CS_RANK_CPUS] &&
                cs_ranges_parse(&bound, rank->text[CS_RANK_CPUS], &ignored) == 0;
    while (good && cs_left(&topology)) {
        const uint32_t level = cs_get_below(&topology, LEVELS);
        const uint32_t index = cs_get_below(&topology, UINT32_MAX);
        bool meets = false;
        cpus.count = 0;
        cs_ranges_get(&topology, &cpus);
        CS_EACH (range, cpus)
            meets = meets || cs_ranges_meet(&bound, range->first, range->last);
        good = !topology.failed && (!meets || cs_ranges_add(&objects[level], index, index));
        cores += level == CS_RANK_CORES;
    }
    for (size_t level = 0; level < LEVELS; level++) {
        struct cs_buf text = {0};
        cs_ranges_sort(&objects[level]);
        cs_ranges_print(&objects[level], MOST_RANGES, &text);
        if (good)
            rank->text[level] = cs_defs_keep_text(defs, cs_buf_text(&text));
        cs_buf_free(&text);
        cs_ranges_free(&objects[level]);
    }
    if (good && cores)
        rank->number[CS_RANK_HOST_CORES] = cores;
    cs_ranges_free(&bound);
    cs_ranges_free(&cpus);
}
