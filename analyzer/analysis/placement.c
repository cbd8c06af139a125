#include "analyzer/analysis/placement.h"

#include "analyzer/base/xalloc.h"

enum { MOST_CORES = 1 << 16 };

/* With `add`, spreads a load of 1 evenly over the rank's cores. Returns the highest load on any of
 * them, and sets *cores to their number, which is 0 if the trace does not name them. */
static double load_cores(const struct cs_rank *rank, struct cs_map *loads, bool add,
                         uint64_t *cores)
{
    enum { UNIT = 720720 }; /* divisible by 1 to 16, so that the usual shares are exact */
    struct cs_ranges set = {0};
    struct cs_error ignored;
    uint64_t most = 0;
    *cores = 0;
    if (cs_ranges_parse(&set, rank->text[CS_RANK_CORES], &ignored) == 0 &&
        set.at[set.count - 1].last < MOST_CORES)
        CS_EACH (range, set)
            *cores += range->last - range->first + 1;
    for (size_t i = 0; *cores && i < set.count; i++) {
        for (uint64_t core = set.at[i].first; core <= set.at[i].last; core++) {
            uint64_t *load = cs_xalloc(cs_map_at(loads, (uint64_t)rank->host << 32 | core, 0));
            *load += add ? UNIT / *cores : 0;
            most = CS_MAX(most, *load);
        }
    }
    cs_ranges_free(&set);
    return (double)most / UNIT;
}

uint8_t *cs_find_bindings(const struct cs_defs *defs)
{
    uint8_t *states = CS_NEW(uint8_t, defs->ranks.count);
    struct cs_map loads = {0};
    uint64_t cores;
    CS_EACH (rank, defs->ranks)
        load_cores(rank, &loads, true, &cores);
    CS_EACH (rank, defs->ranks) {
        const double load = load_cores(rank, &loads, false, &cores);
        const bool everywhere = cores > 1 && (int64_t)cores == rank->number[CS_RANK_HOST_CORES];
        states[rank - defs->ranks.at] = !cores         ? CS_BINDING_UNKNOWN
                                        : load > 1.001 ? CS_SHARING
                                        : everywhere || load * (double)cores > 1.001 ? CS_UNBOUND
                                                                                     : CS_BOUND;
    }
    cs_map_free(&loads);
    return states;
}

bool cs_hosts_known(const struct cs_defs *defs)
{
    CS_EACH (host, defs->hosts)
        if (strcmp(*host, CS_NO_HOST) == 0)
            return false;
    return true;
}
