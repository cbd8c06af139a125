/* Spells a list of calls. */
#ifndef CS_REPORT_LISTING_H
#define CS_REPORT_LISTING_H

#include "analyzer/analysis/listing.h"
#include "analyzer/report/out.h"

/* Writes the report of `calls`, leaving out the first `skip` calls. */
void cs_listing_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_listing *listing, uint64_t skip);

/* Writes only the table. `key` and `heading` are those of cs_out_table(). */
void cs_listing_table(struct cs_out *out, const struct cs_defs *defs,
                      const struct cs_listing *listing, const char *key, const char *heading,
                      uint64_t skip);

#endif
