/* Writes a connectivity map, for `connectivity` and as part of `hosts`. */
#ifndef CS_REPORT_LINKS_H
#define CS_REPORT_LINKS_H

#include "analyzer/report/out.h"
#include "formats/runtime/links/links.h"

/* Writes the text that cs_links_print() gives; or the JSON members that doc/connectivity.md lists,
 * into the open object; or the CSV tables "links", "host_ranks", "kinds" and "odd". */
void cs_links_report(struct cs_out *out, const struct cs_links *map, struct cs_links_style style);

#endif
