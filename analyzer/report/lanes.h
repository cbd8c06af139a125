/* Writes a window of the ranks' timeline as JSON for the web page. */
#ifndef CS_REPORT_LANES_H
#define CS_REPORT_LANES_H

#include "analyzer/analysis/lanes.h"
#include "analyzer/report/out.h"

/* Each row of the grid becomes two texts with a letter per column. In "busy", A is none of the time
 * and Z is all of it. In "op", the letter counts from A into the list "ops", and Z stands for all
 * further operations. */
void cs_lanes_report(struct cs_out *out, const struct cs_lanes *lanes);

#endif
