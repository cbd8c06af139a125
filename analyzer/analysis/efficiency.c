#include "analyzer/analysis/efficiency.h"

#include <math.h>

static double ratio(double part, double whole)
{
    return whole > 0 ? CS_MIN(part / whole, 1) : NAN;
}

struct cs_efficiency cs_efficiency_of(const struct cs_replay_results *replay)
{
    struct cs_efficiency result = {.known = replay->totals.known};
    uint64_t most = 0, recorded = 0;
    CS_EACH (rank, replay->ranks) {
        uint64_t all = 0;
        for (size_t kind = 0; kind < CS_TIME_KINDS; kind++) {
            result.time[kind] += rank->time[kind];
            result.wait[kind] += rank->wait[kind];
            all += rank->time[kind];
        }
        if (rank->time[CS_TIME_COMPUTATION] > most)
            result.busiest = (uint32_t)(rank - replay->ranks.at);
        most = CS_MAX(most, rank->time[CS_TIME_COMPUTATION]);
        recorded += all > 0;
    }
    const double mean = recorded ? (double)result.time[CS_TIME_COMPUTATION] / (double)recorded : 0;
    result.parallel = ratio(mean, (double)replay->totals.run);
    result.load_balance = ratio(mean, (double)most);
    result.serialization = ratio((double)most, (double)replay->totals.ideal);
    result.transfer = ratio((double)replay->totals.ideal, (double)replay->totals.run);
    return result;
}
