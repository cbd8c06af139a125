/* Spells how well the hosts' clocks agree. */
#ifndef CS_REPORT_CLOCKS_H
#define CS_REPORT_CLOCKS_H

#include "analyzer/analysis/clocks.h"
#include "analyzer/report/out.h"

static inline struct cs_value cs_uncertainty_value(int64_t ns)
{
    return cs_if(ns != CS_UNKNOWN, cs_ns(ns));
}

/* Writes the fields clock_uncertainty_s, clock_suspects and clock_excess_s, and says the same in
 * text unless the clocks agree exactly. */
void cs_clocks_report(struct cs_out *out, const struct cs_defs *defs,
                      const struct cs_clocks *clocks);

#endif
