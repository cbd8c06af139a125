/* Writes the calls of `timeline` as they are merged. */
#ifndef CS_REPORT_TIMELINE_H
#define CS_REPORT_TIMELINE_H

#include "analyzer/analysis/timeline.h"
#include "analyzer/report/out.h"

/* Takes up to `limit` calls from the timeline, which was made from `source`. It fails if the
 * timeline's scratch file cannot be read. */
int cs_timeline_report(struct cs_out *out, const struct cs_event_source *source,
                       struct cs_timeline *timeline, uint64_t limit, struct cs_error *err);

#endif
