/* Spells the report of `recover`. */
#ifndef CS_REPORT_RECOVER_H
#define CS_REPORT_RECOVER_H

#include "analyzer/report/out.h"
#include "formats/model/defs.h"

/* `journals` tells whether the archive was built from journals, or was found as it is. */
void cs_recovery_report(struct cs_out *out, const struct cs_defs *defs, const char *anchor,
                        bool journals);

#endif
